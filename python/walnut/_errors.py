import functools
import re
import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import TYPE_CHECKING

from walnut import _native

if TYPE_CHECKING:
    from walnut._results import Summary


class Error(Exception):
    """What every failure raises. A call that raises has changed nothing.

    `code` is one of InvalidArgument, FailedPrecondition, NotFound, OutOfRange, Aborted, Unimplemented, Io, DataLoss,
    ResourceExhausted and Cancelled.
    """

    def __init__(self, message: str, code: str = "InvalidArgument") -> None:
        super().__init__(message)
        self.code = code


class Refused(Error):
    """What Model.retrain raises if its gate refuses the new model. `summary["gate"]` says why."""

    summary: "Summary"


class WalnutWarning(UserWarning):
    """Something that the command would print as a warning, such as a model that does not beat popularity."""


def not_picklable(kind: str, mend: str) -> TypeError:
    """Of the class that pickle and copy raise themselves."""
    return TypeError(f"a walnut.{kind} cannot be pickled or copied; {mend}")


@functools.cache
def _options_by_flag() -> dict[str, _native.Option]:
    options = (option for job in _native.Job for option in _native.options_of(job))
    return {("-" if len(one.name) == 1 else "--") + one.name.replace("_", "-"): one for one in options}


def _as_keyword(found: re.Match[str]) -> str:
    option, word = _options_by_flag().get(found["flag"]), found["word"]
    if option is None:
        return found[0]
    rest = found[0].removeprefix(found["flag"])
    if option.type is _native.OptionType.SWITCH:
        return f"{option.name.removeprefix('no_')}={not option.name.startswith('no_')}{rest}"
    return f'{option.name}="{word}"' if word in (*option.value.split("|"), "none") else option.name + rest


def in_python_terms(message: str) -> str:
    """Respells the flags that a message names: `--weighting log` becomes `weighting="log"`."""
    quoted = r'"(?:\\.|[^"\\])*"'  # The user's own text, which stays as it is.
    return re.sub(quoted + r"|(?<![^\s(])(?P<flag>--?[a-z][a-z-]*)(?: (?P<word>[a-z][a-z-]*))?", _as_keyword, message)


def from_library(message: str, code: str) -> Error:
    return Error(in_python_terms(message), code)


def warn(messages: Iterable[str], category: type[Warning] = WalnutWarning) -> None:
    """Blames the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("walnut."):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(in_python_terms(message), category, stacklevel=level)
