"""What every reader takes and gives, and how its failures are worded."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from walnut._errors import Error

# A stream yields its Arrow schema, and then its batches. It closes what it has opened when it is dropped.
Stream = Iterator[Any]

BATCH_ROWS = 1 << 16


class Source(NamedTuple):
    location: str  # A file, or a URL with *** for its password.
    part: str  # The sheet or table that followed a `#`, or empty.
    query: str


@dataclasses.dataclass
class Opened:
    """A table as the extension reads it: a stream, or else comma-separated text."""

    source: Source
    format: str
    stream: Stream | None = None
    text: str = ""
    notes: list[str] = dataclasses.field(default_factory=list)
    bytes_per_row: float = 0
    stream_of: Callable[[list[int]], Stream] | None = None  # Starts again with only the columns at these positions.

    def take(self) -> Any:
        """Returns the stream's next element, or None after its last."""
        assert self.stream is not None
        with explaining(self.source):
            return next(self.stream, None)

    def restart_with(self, columns: list[int]) -> bool:
        if self.stream_of is not None:
            self.stream = self.stream_of(columns)
        return self.stream_of is not None


@contextlib.contextmanager
def explaining(source: Source) -> Iterator[None]:
    """Turns whatever a reader's package raises into a walnut.Error that names the source."""
    try:
        yield
    except (Error, KeyboardInterrupt, SystemExit):
        raise
    except ImportError as error:
        advice = "pip install 'walnut-rec[formats]'"
        raise Error(f"reading {source.location} takes the package {error.name}: {advice}", "Unimplemented") from None
    except BaseException as error:  # A panic in a Rust package is not an Exception.
        code = "ResourceExhausted" if isinstance(error, MemoryError) else "DataLoss"
        raise Error(f"cannot read {source.location}: {str(error).strip() or type(error).__name__}", code) from None


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def choose_part(source: Source, names: Sequence[str], noun: str, other_way: str = "") -> str:
    """Returns the sheet or table that the source names, or else the only one that there is."""
    if source.part:
        found = [name for name in names if name == source.part]
        found = found or [name for name in names if name.casefold() == source.part.casefold()]
    else:
        found = list(names)
    if len(found) == 1:
        return found[0]
    if not names:
        raise Error(f"{source.location} has no {noun} to read")
    shown = 30
    listed = ", ".join(map(quoted, names[:shown])) + (", ..." if len(names) > shown else "")
    problem = f"has no {noun} {quoted(source.part)}" if source.part else f"has several {noun}s"
    example = quoted(f"{source.location}#{names[0]}")
    raise Error(f"{source.location} {problem}. Name one of {listed} after a #, as in {example}{other_way}")
