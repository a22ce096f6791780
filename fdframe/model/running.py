"""The rule that tells a running plant from a stopped one."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence

import attrs
import numpy as np

from fdframe.contract.table import Bools, Floats
from fdframe.errors import DataError, RecipeError, suggest

_TESTS = {">=": operator.ge, "<=": operator.le, "!=": operator.ne, "=": operator.eq, ">": operator.gt, "<": operator.lt}
_RULE = re.compile(r"(.+?)(>=|<=|!=|==|=|>|<) *([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")


@attrs.frozen
class Running:
    tag: str
    test: str
    value: float

    @classmethod
    def parse(cls, rule: str) -> Running:
        match = _RULE.fullmatch(rule.strip()[:1000])
        if match is None:
            raise RecipeError(f'"{rule[:80]}" is no rule for a running plant; write it like "load>50", in quotes')
        return cls(match[1].strip(), match[2].replace("==", "="), float(match[3]))

    def column(self, tags: Sequence[str]) -> int:
        if self.tag not in tags:
            raise DataError(f'the rule {self} needs a numeric tag "{self.tag}"; {suggest(self.tag, tags)}')
        return tags.index(self.tag)

    def stopped(self, values: Floats) -> Bools:
        """A row without the tag is not taken as stopped: that would hide a fault behind one dead sensor."""
        return np.asarray(~_TESTS[self.test](values, self.value) & ~np.isnan(values))

    def __str__(self) -> str:
        return f"{self.tag}{self.test}{self.value:g}"
