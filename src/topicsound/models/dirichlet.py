"""The base class of the models that have a symmetric Dirichlet prior on topic proportions."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import model_validator
from pydantic_core import ArgsKwargs

from topicsound.models.alpha import resolve_alpha_sum
from topicsound.models.base import COMPUTED_DEFAULT, validate_topic_count
from topicsound.models.trainable import TrainableModel
from topicsound.option_fields import Option, OptionField
from topicsound.validation import define_validated_dataclass

ALPHA_SUM_OPTION = Option("The Dirichlet prior on topic proportions, as its sum over topics.", "LIST", arity="list")
_ALPHA_PER_TOPIC_OPTION = Option("The Dirichlet prior on topic proportions, per topic.", "LIST", arity="list")


@define_validated_dataclass
class DirichletPriorModel(TrainableModel):
    """A model whose constructor takes `alpha_sum` or `alpha_per_topic`. Only the sum is stored and compared."""

    alpha_sum: Annotated[float, ALPHA_SUM_OPTION] = COMPUTED_DEFAULT

    if TYPE_CHECKING:  # to a type checker, a field is what is both a keyword argument and a read-only attribute
        alpha_per_topic: float = COMPUTED_DEFAULT
    else:

        @property
        def alpha_per_topic(self) -> float:
            """The prior of each topic: `alpha_sum` divided by `n_topics`."""
            return self.alpha_sum / self.n_topics

    @classmethod
    @abstractmethod
    def get_default_alpha_sum(cls, n_topics: int) -> float:
        """Get the `alpha_sum` of a model that is constructed without an alpha."""

    @model_validator(mode="before")
    @classmethod
    def _resolve_alpha(cls, arguments: ArgsKwargs) -> ArgsKwargs:
        keywords = dict(arguments.kwargs or {})
        if not arguments.args and "n_topics" not in keywords:
            return arguments  # pydantic reports the missing argument
        n_topics = validate_topic_count(arguments.args[0] if arguments.args else keywords["n_topics"])
        alpha_per_topic = keywords.pop("alpha_per_topic", None)
        keywords["alpha_sum"] = resolve_alpha_sum(
            n_topics, keywords.get("alpha_sum"), alpha_per_topic, cls.get_default_alpha_sum(n_topics)
        )
        return ArgsKwargs(arguments.args, keywords)

    @classmethod
    def get_hyperparameters(cls) -> dict[str, OptionField]:
        hyperparameters = {}
        for name, option_field in super().get_hyperparameters().items():
            hyperparameters[name] = option_field
            if name == "alpha_sum":
                hyperparameters["alpha_per_topic"] = OptionField(
                    "alpha_per_topic", float, None, _ALPHA_PER_TOPIC_OPTION
                )
        return hyperparameters

    def replace(self, **values: Any) -> Self:
        if values.get("alpha_per_topic") is not None:
            values.setdefault("alpha_sum", None)  # the current sum would conflict with the new value
        return super().replace(**values)
