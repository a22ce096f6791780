"""Each check fails a plugin that is broken in its own way, and passes the same plugin unbroken."""

from itertools import count

import attrs
import numpy as np
import pytest

from fdframe import RecipeError
from fdframe.plugin import Blame, Diagnosis, HeldOut, Score, provides
from fdframe.testing import checks, verify

CALLS = count(1)


@attrs.frozen(eq=False)
class Fitted:
    """The same flaws for a feature, a detector and a clusterer."""

    flaw: str
    centre: np.ndarray
    extra: object = None

    def moved(self, table):
        x, flaw = table.values, self.flaw
        if flaw == "writes":
            x -= self.centre
            return x
        if flaw == "keeps":
            self.centre[:] += 1e-12
        if flaw == "holes" and table.filled is not None:
            return x * np.nan
        if flaw == "short":
            x = x[1:]
        if flaw == "ahead":
            x = x + x[-1]
        if flaw == "chunks":
            x = x + 3 * x[0]
        if flaw == "seams":
            x = x + 3 * np.cumsum(table.starts)[:, None] - 3
        return x - self.centre


@attrs.frozen(eq=False)
class FittedFeature(Fitted):
    def transform(self, table):
        return table.with_values(self.moved(table))


@attrs.frozen(eq=False)
class FittedDetector(Fitted):
    def score(self, table):
        value = np.abs(self.moved(table)).max(axis=1)
        if self.flaw == "direction":
            value = 1 / (1 + value)
        if self.flaw == "folds back":
            value = np.where((value > 30) & (value < 300), 0, value)
        return Score(value - 9 * (self.flaw == "under its floor"))


@attrs.frozen(eq=False)
class FittedClusterer(Fitted):
    def assign(self, table):
        x = self.moved(table)
        labels = np.where(np.isnan(x[:, 0]), -1, (x[:, :3] > 0) @ [1, 2, 4])
        return {"one label": labels * 0, "floats": labels * 1.0}.get(self.flaw, labels)


@attrs.frozen(eq=False)
class Remembering:
    flaw: str

    def start(self):
        return np.zeros(1)

    def advance(self, table, state):
        state += 1
        return Score(np.abs(table.values).max(axis=1)), state


def fitted(cls, flaw, data):
    centre = data.values.mean(axis=0) + (np.random.default_rng(next(CALLS)).normal() if flaw == "unseeded" else 0)
    if flaw == "fit writes":
        data.values[0] = centre
    return cls(flaw, centre, object() if flaw == "unstorable" else None)


@provides("feature", "flawed")
@attrs.frozen
class Feature:
    flaw: str = ""

    def fit(self, data, context):
        return fitted(FittedFeature, self.flaw, data)


@provides("detector", "flawed")
@attrs.frozen
class Detector:
    flaw: str = ""

    def fit(self, data, context):
        step = Remembering(self.flaw) if self.flaw == "writes its state" else fitted(FittedDetector, self.flaw, data)
        return HeldOut(step, Score(step.score(data).value / 2)) if self.flaw == "flatters itself" else step


@provides("clusterer", "flawed")
@attrs.frozen
class Clusterer:
    flaw: str = ""

    def fit(self, data, context):
        return fitted(FittedClusterer, self.flaw, data)


@provides("fusion", "flawed")
@attrs.frozen
class Fusion:
    flaw: str = ""

    def fuse(self, parts, context):
        first = next(iter(parts.values())).value
        value = np.max([part.scaled for part in parts.values()], axis=0)
        if self.flaw == "writes":
            first[:] = 0
        changes = {
            "short": lambda: value[1:],
            "unseeded": lambda: value * (1 + np.random.default_rng(next(CALLS)).random()),
            "ahead": lambda: value + value[-1],
            "chunks": lambda: value + value[0],
            "holes": lambda: np.nan_to_num(value),
            "direction": lambda: 1 / (1 + value),
            "folds back": lambda: np.where(value > 30, 0, value),
        }
        return Score(changes.get(self.flaw, lambda: value)())


@provides("isolator", "flawed")
@attrs.frozen(eq=False)
class Isolator:
    flaw: str = ""
    noise: float = 0.0

    def fit(self, data, model, context):
        if self.flaw == "unstorable":
            return Isolator(self.flaw, object())
        return Isolator(self.flaw, next(CALLS) / 1000 * (self.flaw == "unseeded"))

    def isolate(self, rows, model):
        flaw, sizes = self.flaw, np.abs(rows.values.mean(axis=0) - model.centre) / model.spread
        if flaw == "writes":
            rows.values[:] = 0
        if (flaw == "seams" and rows.starts[1:].any()) or (flaw == "holes" and rows.filled is not None):
            sizes *= np.nan
        sizes = {"direction": -sizes, "unseeded": sizes + (flaw == "unseeded" and self.noise)}.get(flaw, sizes)
        order = np.argsort(sizes if flaw == "unsorted" else -sizes)
        return Diagnosis([Blame(rows.tags[j], sizes[j]) for j in order])


PLUGINS = [Feature, Detector, Clusterer, Fusion, Isolator]
BY_ROW = [
    ("short", "rows_in_equal_rows_out", "must give an array of shape"),
    ("unseeded", "same_for_a_seed", "context.seed"),
    ("ahead", "no_looking_ahead", "use only that row and earlier ones"),
    ("chunks", "any_chunking", "advance(table, state)"),
    ("writes", "input_unchanged", "work on a copy"),
]
FITTED = [
    ("seams", "seams", "table.starts"),
    ("fit writes", "input_unchanged", "fit writes into its table"),
    ("keeps", "nothing_kept_while_scoring", "threads share it"),
    ("holes", "missing_cells", ""),
    ("unstorable", "save_and_load", ".extra: a fitted step may hold only arrays"),
]
BROKEN = [
    *((kind, *case) for kind in ("feature", "detector", "clusterer") for case in BY_ROW + FITTED),
    *(("fusion", *case) for case in BY_ROW),
    ("detector", "direction", "larger_is_worse", "negate a likelihood"),
    ("detector", "under its floor", "larger_is_worse", "floor="),
    ("detector", "folds back", "gross_fault_alarms", "saturates or falls again"),
    ("detector", "flatters itself", "false_alarm_rate", "did not see the row"),
    ("detector", "writes its state", "nothing_kept_while_scoring", "return a new one"),
    ("clusterer", "one label", "modes_are_told_apart", "all get one label"),
    ("clusterer", "floats", "rows_in_equal_rows_out", "whole numbers"),
    ("fusion", "holes", "missing_parts", "give NaN there"),
    ("fusion", "direction", "larger_is_worse", "larger must be worse"),
    ("fusion", "folds back", "gross_fault_alarms", "blind"),
    ("fusion", "unseeded", "save_and_load", "no longer gives the scores"),
    ("isolator", "unsorted", "findings_in_order", "sort by falling weight"),
    ("isolator", "unseeded", "same_for_a_seed", "context.seed"),
    ("isolator", "writes", "input_unchanged", "work on a copy"),
    ("isolator", "seams", "seams", "several stretches"),
    ("isolator", "holes", "missing_cells", "with cells missing"),
    ("isolator", "unstorable", "save_and_load", "may hold only arrays"),
    ("isolator", "direction", "gross_fault_is_found", "check columns and signs"),
]
KINDS = sorted({case[0] for case in BROKEN})


@pytest.mark.parametrize(("kind", "flaw", "name", "advice"), BROKEN)
def test_a_check_fails_its_broken_plugin_and_says_how_to_mend_it(kind, flaw, name, advice):
    (check,) = (one for one in checks(kind, {"flawed": {"flaw": flaw}}, plugins=PLUGINS) if str(one) == name)
    with pytest.raises(AssertionError, match=f'the {kind} "flawed" fails {name}: ') as failure:
        check()
    assert advice in str(failure.value)


@pytest.mark.parametrize("kind", KINDS)
def test_the_unbroken_plugin_passes_and_every_check_has_a_broken_one(kind):
    verify(kind, "flawed", plugins=PLUGINS)
    assert {str(check) for check in checks(kind, "flawed")} == {case[2] for case in BROKEN if case[0] == kind}


def test_verify_lists_every_failure():
    with pytest.raises(AssertionError, match=r"(?s)fails no_looking_ahead.*fails any_chunking"):
        verify("detector", {"flawed": {"flaw": "ahead"}}, plugins=PLUGINS)
    with pytest.raises(RecipeError, match='did you mean "detector"'):
        checks("detecter", "pca")
