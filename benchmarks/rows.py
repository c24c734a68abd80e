"""What a benchmark finds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Unit = Literal["seconds", "per second", "bytes"]

# Objectives that agree to this share are the same: some peers keep their centres in float32.
SAME_OBJECTIVE = 1e-6


class Skip(Exception):
    """The row cannot run here. The message says what is missing."""


@dataclass
class Measure:
    """One side of a row."""

    name: str
    value: float
    unit: Unit = "seconds"
    first: float | None = None  # seconds of Partita's first fit on a dataset, which also builds the kernels' layout
    objective: float | None = None
    memory: int | None = None  # bytes by which the resident set grew, at its peak
    seeds: int | None = None  # how many ran, where that is fewer than were asked for


@dataclass
class Row:
    partita: Measure | None = None  # None if the row was skipped or failed; the note then says why
    peers: list[Measure] = field(default_factory=list)
    target: str = ""
    met: bool | None = None
    note: str = ""
    objective_is_gap: bool = False  # objectives are shares above a known optimum

    @property
    def best_peer(self) -> Measure | None:
        return min(self.peers, key=_cost, default=None)

    @property
    def ratio(self) -> float | None:
        """How many times faster Partita is than the fastest peer."""
        peer = self.best_peer
        return _cost(peer) / _cost(self.partita) if peer and self.partita else None


Cases = Iterator[tuple[str, Callable[[], Row]]]


def _cost(measure: Measure) -> float:
    return 1 / measure.value if measure.unit == "per second" else measure.value


def race(partita: Measure, peers: list[Measure], ratio: float, *, slack: float | None = None, note: str = "") -> Row:
    """A row whose target is `ratio` times the fastest peer's speed.

    With `slack`, Partita's objective must also be at most that share above every peer's.
    """
    row = Row(partita, peers, "no slower" if ratio == 1 else f"{ratio:g}x", note=note)
    if slack is not None:
        row.target += f", objective within {slack:.1%}" if slack else ", objective no higher"
    if row.ratio is not None:
        row.met = row.ratio >= ratio and (
            slack is None or all(partita.objective <= peer.objective * (1 + slack + SAME_OBJECTIVE) for peer in peers)
        )
    return row


def within(seconds: float, partita: Measure, note: str = "") -> Row:
    """A row whose target is a time."""
    return Row(partita, target=f"within {seconds:g} s", met=partita.value <= seconds, note=note)
