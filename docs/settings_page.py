"""Writes settings.md from the installed steps. Run it with ``make docs``."""

from pathlib import Path

from fdframe.model.alarm import AlarmRule
from fdframe.model.recipe import Recipe
from fdframe.wiring.registry import installed
from fdframe.wiring.settings import described, summary_of

PAGE = Path(__file__).with_name("settings.md")
LEAD = "# Settings\n\nWritten from the code by `make docs`. `fdframe plugins NAME` prints the same for one step."


def section(title: str, cls: type, aside: str = "") -> str:
    lines = [title, "", summary_of(cls) + aside]
    if rows := described(cls, installed()):
        lines += ["", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{name}` | `{default}` | {meaning.replace('|', '&#124;')} |" for name, default, meaning in rows]
    return "\n".join(lines)


def text() -> str:
    parts = [LEAD, section("## A recipe", Recipe), section("### `alarm`", AlarmRule)]
    for kind in installed().kinds:
        entries = sorted((one for one in installed().entries if one.kind == kind), key=lambda one: one.name)
        parts.append(f"## {kind.capitalize()}s")
        parts += [section(f"### `{one.name}`", one.item, f" From the set `{one.owner}`.") for one in entries]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
