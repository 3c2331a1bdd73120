"""One comparison, and its line in the printed table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.ceilings import Share, Work

Unit = Literal["seconds", "bytes", "score"]

_LAYOUT = "{:44} {:>9} {:>9}  {:22} {:>7} {:>7}  {:5}  {:22}  {}"
HEADING = _LAYOUT.format("job", "Walnut", "other", "", "ratio", "target", "", "share of ceiling", "").rstrip()


def spelled(value: float, unit: Unit) -> str:
    if unit == "bytes":
        return f"{value / 1e6:.0f} MB"
    if unit == "score":
        return f"{value:.4f}"
    factor, name = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "us")
    return f"{value * factor:.3g} {name}" if value < 100 else f"{value:.0f} s"


@dataclass(frozen=True)
class Row:
    job: str
    unit: Unit
    walnut: float
    other: float
    against: str  # Whose figure `other` is.
    target: float | None = None  # The least ratio that Walnut aims for.
    losses: tuple[float, float] | None = None  # Walnut's and the other's.
    is_approximate: bool = False  # If so, its speed counts only at a loss no higher.
    parts: dict[str, tuple[float, float]] = field(default_factory=dict)  # The pairs that this one is the mean of.
    work: Sequence[Work] = ()  # Walnut's: one, or one for each part.

    @property
    def ratio(self) -> float:
        """Above 1 where Walnut is ahead."""
        return self.walnut / self.other if self.unit == "score" else self.other / self.walnut

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        cut_short = self.is_approximate and self.losses is not None and self.losses[0] > self.losses[1]
        return self.ratio >= self.target and not cut_short

    def line(self, share: Share | None) -> str:
        verdict = {True: "met", False: "SHORT", None: ""}[self.met]
        losses = "loss {:.5f} against {:.5f}".format(*self.losses) if self.losses else ""
        figures = (spelled(value, self.unit) for value in (self.walnut, self.other))
        target = "" if self.target is None else f"{self.target:.3g}x"
        return _LAYOUT.format(
            self.job, *figures, self.against, f"{self.ratio:.2f}x", target, verdict, str(share or ""), losses
        ).rstrip()
