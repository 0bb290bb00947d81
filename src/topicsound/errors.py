"""The exceptions that the public interface raises."""


class InputError(ValueError):
    """An argument or an input file cannot be used. The message names the cause and the remedy.

    Attributes
    ----------
    message
        The text. It is a `topicsound.diagnostics.Message` if it names a parameter or a command.
    parameter
        The name of the invalid parameter, or None if the error concerns no single parameter.
    """

    def __init__(self, message: str, *, parameter: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.parameter = parameter


class UndefinedScoreError(InputError):
    """A metric has no value for these inputs. A study records the message in place of the score."""


class TrainingError(RuntimeError):
    """A run failed although its input was valid. A sweep reports the failure and continues with the other runs."""
