"""The entry point, and the conversion of exceptions to messages and exit codes."""

import gc
import os
import sys
import warnings
from typing import NoReturn

from topicsound.cli.app import create_app
from topicsound.cli.interrupts import install_sigint_watchdog
from topicsound.cli.printing import print_lines
from topicsound.diagnostics import Message
from topicsound.errors import InputError, TrainingError
from topicsound.io.write_errors import WriteError

_EXIT_FAILURE = 1
_EXIT_INVALID_INPUT = 2


def launch() -> None:
    """Run `main` as a process of its own, which may change process-wide settings."""
    install_sigint_watchdog()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # finding them reads every installed package's metadata
    try:
        main()
    finally:
        if "torch" not in sys.modules:  # its extensions report every uncollected object as a leak
            gc.freeze()  # skips the garbage collection at exit


def main() -> None:
    """Exit with 0 on success, 1 if runs failed or a file could not be written, 2 on invalid input, 130 on Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            create_app(sys.argv[1:])(prog_name="topicsound")
    except InputError as error:
        _exit_with_error(error.message, _EXIT_INVALID_INPUT)
    except ConnectionError as error:
        _exit_with_error(f"{error}. Check the cluster, and repeat the command; finished runs are kept.", _EXIT_FAILURE)
    except MemoryError:
        _exit_with_error("Out of memory. Lower --jobs, or close other programs; finished runs are kept.", _EXIT_FAILURE)
    except (TrainingError, WriteError) as error:
        _exit_with_error(error.args[0], _EXIT_FAILURE)
    except OSError as error:
        message = f"{error}. Check the directory's permissions and free space; finished runs are kept."
        _exit_with_error(message, _EXIT_FAILURE)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    # The first argument of a warning keeps its `Message` type, which `str` would discard.
    text = message.args[0] if isinstance(message, Warning) and len(message.args) == 1 else message
    print_lines([Message("Warning: {text}", text=text)], to_stderr=True)


def _exit_with_error(message: str, exit_code: int) -> NoReturn:
    print_lines([Message("Error: {text}", text=message)], to_stderr=True)
    sys.exit(exit_code)
