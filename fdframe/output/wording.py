"""How events are put in words, for the report and the terminal alike."""

from collections.abc import Sequence
from typing import Any

from fdframe.contract.findings import Blame, Diagnosis
from fdframe.errors import counted, listing
from fdframe.output.events import Event

LIKELY = 0.25
"""The least weight at which the first cause is called likely."""


def foremost(events: Sequence[Event], most: int) -> list[Event]:
    """Process events by their peak, then sensor events by their length. Many of one cannot crowd out the other."""
    process = sorted((event for event in events if event.kind == "process"), key=lambda event: -(event.peak or 0))
    sensor = sorted((event for event in events if event.kind != "process"), key=lambda event: event.start - event.end)
    return [*process[: most - min(len(sensor), most // 4)], *sensor][:most]


def number(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"


def when(at: Any) -> str:
    if isinstance(at, int):
        return f"row {at}"
    return str(at.strftime("%Y-%m-%d %H:%M:%S" if at.second or at.microsecond else "%Y-%m-%d %H:%M"))


def lasting(start: Any, end: Any) -> str:
    if isinstance(start, int):
        return counted(end - start + 1, "row")
    return _duration(max(round((end - start).total_seconds()), 0))


def delay(rows: int, step: int | None) -> str:
    """When in an event a tag began to move. ``step`` is in nanoseconds."""
    if not rows:
        return "at the start"
    return f"after {_duration(round(rows * step / 1e9)) if step and step >= 1e9 else counted(rows, 'row')}"


def _duration(seconds: int) -> str:
    amounts = [(seconds // 86_400, "d"), (seconds // 3600 % 24, "h"), (seconds // 60 % 60, "min"), (seconds % 60, "s")]
    first = next((place for place, (amount, _) in enumerate(amounts) if amount), 3)
    return " ".join(f"{amount} {unit}" for amount, unit in amounts[first : first + 2] if amount) or "0 s"


def change(blame: Blame) -> str:
    """``6.9 degC high``, ``drifting up, 0.9 mm/s high on average``, ``frozen``."""
    if blame.amplitude is None:
        return blame.change
    size = f"{number(abs(blame.amplitude))} {blame.unit}".strip()
    side = "high" if blame.amplitude > 0 else "low"
    phrases = {
        "shift": f"{size} {side}",
        "drift": f"drifting, {size} {side} on average",
        "noise": f"swinging by {size}",
        "relation": f"no longer follows the others, off by {size}",
    }
    return phrases.get(blame.change, f"{blame.change}, {size}")


def _named(blame: Blame) -> str:
    """A file with no header has numbers for names, which would run into the amplitude."""
    name = f"tag {blame.name}" if blame.name.isdigit() else blame.name
    return name + (f" (or {listing(blame.alike, 2)})" if blame.alike else "") + ":" * blame.name.isdigit()


def summary(diagnosis: Diagnosis, most: int = 3) -> str:
    """The fault's name, its likeliest cause and the first tags to blame, as far as each is known."""
    said = [diagnosis.fault or "unknown fault"] if diagnosis.faults or diagnosis.fault else []
    said += [f"likely cause: {cause.name} {cause.state}" for cause in diagnosis.causes[:1] if cause.weight >= LIKELY]
    tags = [f"{_named(blame)} {change(blame)}" for blame in diagnosis.tags[:most]]
    rest = len(diagnosis.tags) - len(tags)
    return "; ".join([*said, *tags, *([f"and {counted(rest, 'more tag')}"] if rest else [])]) or "no finding"
