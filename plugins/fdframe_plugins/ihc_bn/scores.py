"""Scores of families (a node and its parents), counted once and remembered."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np

from fdframe.plugin import Bools, Floats, Ints
from fdframe_plugins.ihc_bn.problem import MOST_CELLS, Problem

if TYPE_CHECKING:
    from fdframe_plugins.ihc_bn.kernels import Memory, Rule, Tally

ScoreName = Literal["bic", "bdeu", "adaptive"]

BDEU_STRENGTH = 5.0
ADAPTIVE_STRENGTHS = (0.25, 1.0, 4.0, 16.0, 64.0)
"""From a node that its parents all but fix, to one that they barely move. No one strength suits both."""


@attrs.frozen(eq=False)
class Scorer:
    tally: Tally
    rule: Rule
    memory: Memory

    @classmethod
    def of(cls, problem: Problem, score: ScoreName, room: int = 16) -> Scorer:
        """It remembers about ``room`` scores for each pair of variables."""
        from fdframe_plugins.ihc_bn import kernels

        variables, rows = problem.codes.shape
        first = np.cumsum(problem.sizes) - problem.sizes
        packed = np.zeros((problem.sizes.sum() + 10, -(-rows // 64) * 8), np.uint8)
        for column, size, at in zip(problem.codes, problem.sizes, first, strict=True):
            packed[at : at + size, : -(-rows // 8)] = np.packbits(column == np.arange(size, dtype=np.uint8)[:, None], 1)
        bits, masks = np.split(packed.view(np.uint64), [-10])
        masks[0] = ~np.uint64(0)
        shares = (np.bitwise_count(bits).sum(axis=1) + 1) / (rows + np.repeat(problem.sizes, problem.sizes))
        scratch = np.empty(rows, np.uint32), np.empty(MOST_CELLS, np.int64)
        slots = 1 << min(room * variables**2, 1 << 22).bit_length()
        words = np.random.default_rng(0).integers(0, 2**64, (3, variables), np.uint64)
        rules = {
            "bic": kernels.Rule(kernels.BIC, 0.0, np.empty(0)),
            "bdeu": kernels.Rule(kernels.BDEU, math.log(variables), np.array([BDEU_STRENGTH])),
            "adaptive": kernels.Rule(kernels.ADAPTIVE, math.log(variables), np.array(ADAPTIVE_STRENGTHS)),
        }
        return cls(
            kernels.Tally(problem.codes, problem.sizes, bits, first, shares, masks, *scratch),
            rules[score],
            kernels.Memory(words, np.zeros(slots, np.uint64), np.empty(slots)),
        )

    def toggled(self, node: int, is_parent: Bools, options: Ints) -> Floats:
        """The family's score with each of ``options`` added or dropped. The node itself stands for no change."""
        from fdframe_plugins.ihc_bn.kernels import toggled

        return np.asarray(toggled(self.tally, self.rule, self.memory, node, is_parent, options))

    def gains(self, node: int, is_parent: Bools, is_option: Bools) -> Floats:
        """For each variable, the rise in score from adding or dropping it as a parent; -inf if it is no option."""
        options = np.append(np.flatnonzero(is_option), node)
        scores = self.toggled(node, is_parent, options)
        gains = np.full(len(is_parent), -np.inf)
        gains[options[:-1]] = scores[:-1] - scores[-1]
        return gains

    def families(self, parents: Bools) -> Floats:
        """Each node's score in a graph."""
        return np.array([self.toggled(node, row, np.array([node]))[0] for node, row in enumerate(parents)])
