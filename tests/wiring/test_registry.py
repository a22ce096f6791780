import os
import subprocess
import sys
from types import SimpleNamespace
from typing import Protocol

import attrs
import numpy as np
import pytest

import fdframe
from fdframe.errors import PluginError
from fdframe.plugin import Score, hookimpl
from fdframe.wiring.registry import installed
from tests.support import biased, plant


def plugin(name, **hooks):
    def returning(offer):
        return hookimpl(lambda: offer() if callable(offer) else offer)

    return SimpleNamespace(__name__=name, **{hook: returning(offer) for hook, offer in hooks.items()})


@attrs.frozen(eq=False)
class FittedRange:
    middle: np.ndarray
    half: np.ndarray

    def score(self, table):
        return Score(np.abs((table.values - self.middle) / self.half).max(axis=1))


@attrs.frozen
class Range:
    def fit(self, data, context):
        return FittedRange(data.values.mean(axis=0), data.values.std(axis=0))


class Picker(Protocol):
    def pick(self): ...


@attrs.frozen
class First:
    def pick(self):
        return 0


@attrs.frozen
class Picking(Range):
    picker: Picker | None = None


def test_the_shipped_plugins_all_load():
    assert installed().problems() == []


def test_a_third_partys_detector_is_calibrated_blamed_and_stored(tmp_path):
    mine = [plugin("mine", fdframe_detectors={"range": Range})]
    fdframe.fit({"detector": "range"}, plant(3000), plugins=mine).save(tmp_path / "m.fdm")
    model = fdframe.load(tmp_path / "m.fdm", plugins=mine)
    assert 0.002 < (model.score(plant(5000, seed=1))["score"] > 1).mean() < 0.025
    event = max(model.monitor(biased(plant(seed=2), 400, 500, t4=20.0)).events, key=lambda event: event.peak)
    assert [(tag.name, round(tag.amplitude)) for tag in event.diagnosis.tags] == [("t4", 20)]
    with pytest.raises(fdframe.ModelFileError, match='the plugin "mine" is not installed'):
        fdframe.load(tmp_path / "m.fdm")


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"fdframe_detectors": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"fdframe_detector": {"range": Range}}, 'did you mean "fdframe_detectors"'),
        ({"fdframe_detectors": {"range": Range()}}, "must be a class"),
        ({"fdframe_detectors": {"range": First}}, 'has no method "fit"'),
        ({"fdframe_detectors": {"a.b": Range}}, "without a dot"),
        ({}, "implements no hook"),
    ],
)
def test_a_broken_plugin_is_reported_and_the_rest_load(hooks, message):
    registry = installed().extended([plugin("bad", **hooks), plugin("good", fdframe_detectors={"fine": Range})])
    (problem,) = registry.problems()
    assert '"bad"' in problem
    assert message in problem
    assert registry.find("detector", "fine") is Range
    with pytest.raises(fdframe.RecipeError, match='"bad" did not load'):
        registry.find("detector", "range")


def test_a_name_given_twice_is_an_error_that_names_both_owners():
    rival = [plugin("rival", fdframe_detectors={"pca": Range})]
    with pytest.raises(fdframe.RecipeError, match='"baseline" and "rival" both give a detector called "pca"'):
        fdframe.fit("pca", plant(), plugins=rival)
    assert fdframe.fit("mahalanobis", plant(), plugins=rival).tags


def test_a_set_may_open_a_hook_of_its_own():
    host = plugin("host", fdframe_kinds={"picker": Picker}, fdframe_detectors={"picking": Picking})
    guest = plugin("guest", fdframe_pickers={"first": First})
    model = fdframe.fit({"detector": {"picking": {"picker": "first"}}}, plant(), plugins=[guest, host])
    assert model.recipe["detector"] == {"picking": {"picker": "first"}}


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda table: Score(np.zeros(3)), "must give an array of shape"),
        (lambda table: table.values[:, 0], "must give a Score"),
        (lambda table: {}["key"], "failed in score: KeyError"),
    ],
)
def test_a_step_that_misbehaves_is_named(score, message):
    @attrs.frozen
    class Wrong:
        def fit(self, data, context):
            return self

        def score(self, table):
            return score(table)

    with pytest.raises(PluginError, match=f"the step Wrong of the plugin .*{message}"):
        fdframe.fit({"detector": "wrong"}, plant(), plugins=[plugin("mine", fdframe_detectors={"wrong": Wrong})])


def test_an_entry_point_that_cannot_be_imported_is_reported(tmp_path):
    (tmp_path / "shaky.py").write_text("raise ImportError('needs a library')")
    (tmp_path / "shaky-1.dist-info").mkdir()
    (tmp_path / "shaky-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: shaky\nVersion: 1\n")
    (tmp_path / "shaky-1.dist-info/entry_points.txt").write_text("[fdframe]\nshaky = shaky\n")
    done = subprocess.run(
        [sys.executable, "-m", "fdframe", "plugins"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "mahalanobis" in done.stdout
    assert '"shaky" did not load: ImportError: needs a library' in done.stderr
