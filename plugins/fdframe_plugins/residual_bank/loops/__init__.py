"""The loops that numpy cannot vectorise. Importing them loads numba, so that is done where they are called.

Tags are in training deviations. A loop that needs the past updates its ``state`` in place, and clears it at a seam.
"""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def loop(function: Function) -> Function:
    return cast(Function, njit(cache=True, error_model="numpy")(function))
