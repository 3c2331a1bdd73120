"""What the machine can do in a second at best, and how near a job comes to that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

# The kinds of work that native/ceilings.cc times, each with its name and the unit of its rate.
_KINDS = {
    "flops": ("float", "GFLOP/s"),
    "int8_ops": ("int8", "GOP/s"),
    "l2_bytes": ("L2", "GB/s"),
    "l3_bytes": ("L3", "GB/s"),
    "memory_bytes": ("memory", "GB/s"),
    "misses": ("cache misses", "M/s"),
}


@dataclass(frozen=True)
class Work:
    """What Walnut's method cannot do without in one run of a job. A product and its sum are two operations."""

    flops: float = 0
    int8_ops: float = 0
    l2_bytes: float = 0  # Read from a working set of 256 kB for each thread,
    l3_bytes: float = 0  # from one of 8 MB in all,
    memory_bytes: float = 0  # and from one that no cache holds.
    misses: float = 0  # Independent reads at random places in memory.
    is_serial: bool = False  # If so, the ceilings of one thread apply.


@dataclass(frozen=True)
class Share:
    value: float
    ceiling: str

    def __str__(self) -> str:
        return f"{self.value:.0%} of {self.ceiling}"


@dataclass(frozen=True)
class Ceilings:
    one_thread: Mapping[str, float]
    all_threads: Mapping[str, float]

    def share(self, parts: Sequence[Work], seconds: float) -> Share | None:
        """Each part is bound by its slowest kind of work. `seconds` is the geometric mean of their times."""
        if not parts:
            return None
        least_seconds, kinds = zip(*map(self._bound, parts), strict=True)
        return Share(geometric_mean(least_seconds) / seconds, ", ".join(_KINDS[k][0] for k in _KINDS if k in kinds))

    def _bound(self, work: Work) -> tuple[float, str]:
        rates = self.one_thread if work.is_serial else self.all_threads
        return max((getattr(work, kind) / rates[kind], kind) for kind in _KINDS)

    def __str__(self) -> str:
        lines = [f"{'ceiling':22} {'one thread':>11} {'all threads':>11}"]
        for kind, (name, unit) in _KINDS.items():
            one, every = (
                rates[kind] / (1e6 if unit == "M/s" else 1e9) for rates in (self.one_thread, self.all_threads)
            )
            lines.append(f"{f'{name}, {unit}':22} {one:11.1f} {every:11.1f}")
        return "\n".join(lines)
