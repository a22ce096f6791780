"""Errors for users, and the phrases that their messages share."""

from collections.abc import Iterable


class FdframeError(Exception):
    """Something that the user can put right. The message names the cause and the fix."""


class RecipeError(FdframeError):
    """A recipe, a setting or an argument is wrong."""


class DataError(FdframeError):
    """The data cannot be read, or does not suit the model."""


class FitError(FdframeError):
    """The method gives no usable model on this data."""


class ModelFileError(FdframeError):
    """A model file cannot be opened, or a model cannot be stored."""


class PluginError(FdframeError):
    """A plugin crashed or broke its protocol. The fault is its author's, not the user's."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """``a, b, c``, or the first few of many and a count of the rest."""
    every = [str(name) for name in names]
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def counted(count: int, noun: str) -> str:
    """``1 row``, ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(found: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest choice, or else the choices."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(str(found)[:200].casefold(), by_folded, n=1)
    if close:
        return f'did you mean "{by_folded[close[0]]}"?'
    return f"the choices are {listing(by_folded.values(), 24)}" if by_folded else "there are none to choose"
