"""The loops that numpy cannot vectorise. Importing them loads numba, so that is done where they are called.

Tags are in training deviations. A loop that needs the past updates its ``state`` in place, and clears it at a seam.
"""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])

TINY = 1e-30
"""Averages fade to this and no further, since arithmetic on denormal numbers is slow."""


def loop(function: Function) -> Function:
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For a step of a loop that takes arrays, whose reference counts would cost more than its work."""
    return cast(Function, njit(inline="always", error_model="numpy")(function))
