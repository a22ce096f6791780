"""What a diagnosis says, and the figures with which components show themselves."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs


@attrs.frozen(eq=False)
class Figure:
    """A chart for the report, as plain plotly traces and layout. Its text is shown as text, never as markup."""

    title: str
    traces: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any] = attrs.field(factory=dict)
    caption: str = ""


@attrs.frozen
class Blame:
    """One tag that is to blame."""

    name: str
    weight: float
    """Its share of the blame; the weights of a diagnosis add up to 1."""
    amplitude: float | None = None
    """Measured less expected, in the tag's unit: the mean, or for noise and relations the root mean square."""
    unit: str = ""
    alike: tuple[str, ...] = ()
    """Tags that the data cannot tell from this one."""
    change: str = "shift"
    """``shift``, ``drift``, ``noise`` or a broken ``relation``; in a sensor event, ``missing`` or ``frozen``."""
    onset: int = 0
    """How many rows after the first it began to move."""


@attrs.frozen
class Match:
    """A fault of the library, and how like it the rows are: 1 is the same."""

    name: str
    weight: float


@attrs.frozen
class Cause:
    """A root cause: a variable, measured or not, and the state that it is thought to be in."""

    name: str
    state: str
    weight: float


@attrs.frozen
class Diagnosis:
    """Why some rows are faulty. Every list is best first."""

    tags: Sequence[Blame] = attrs.field(factory=list)
    faults: Sequence[Match] = attrs.field(factory=list)
    fault: str | None = None
    """The library's name for the fault, or None for "unknown"."""
    causes: Sequence[Cause] = attrs.field(factory=list)
    shares: Mapping[str, float] = attrs.field(factory=dict)
    """How much of the fault each block of tags holds."""
    figures: Sequence[Figure] = attrs.field(factory=list, eq=False, repr=False)

    @property
    def order(self) -> list[str]:
        """The blamed tags, in the order in which they began to move."""
        return [tag.name for tag in sorted(self.tags, key=lambda tag: tag.onset)]

    def completed_by(self, other: "Diagnosis") -> "Diagnosis":
        """This diagnosis, with what it leaves open taken from another."""
        namer = self if self.faults else other
        return Diagnosis(
            self.tags or other.tags,
            namer.faults,
            namer.fault,
            self.causes or other.causes,
            self.shares or other.shares,
            [*self.figures, *other.figures],
        )

    def as_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return attrs.asdict(self, filter=lambda field, _: field.name != "figures")
