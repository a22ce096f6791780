"""The default recipe on public data, under each set's protocol."""

import numpy as np
import pandas as pd
import pytest

import fdframe
from benchmarks import tennessee
from benchmarks.default_accuracy import cracker
from fdframe_plugins.datasets.plants import Petrobras

pytestmark = pytest.mark.usefixtures("public_data")


@pytest.mark.parametrize(
    ("dataset", "metric", "least", "most_false_alarms"),
    [
        ({"tennessee": {"training": "short"}}, "detection", 0.88, 0.015),
        ({"tennessee": {"training": ["short", "long"]}}, "detection", 0.918, 0.015),
        ({"tennessee": {"training": "short", "upsets": 5}}, "detection", 0.85, 0.015),
        ("skab", "f1", 0.82, 0.08),
        ("batadal", "f1", 0.87, 0.03),
        ("wells", "detection", 0.85, 0.05),
        ("petrobras", "detection", 0.5, 0.05),
    ],
)
def test_faults_are_found_within_the_bound_on_false_alarms(dataset, metric, least, most_false_alarms):
    found = figures(dataset)
    assert found[metric] >= least
    assert found["false_alarms"] <= most_false_alarms


def figures(dataset):
    study = {"recipes": ["default"], "datasets": [dataset], "metrics": ["detection", "f1"]}
    result = fdframe.compare(study, jobs=1)
    assert result.failures.empty
    return result.summary.set_index(["recipe", "metric"])["value"]["default"]


def test_tennessee_eastman_with_each_tag_absent():
    model = fdframe.fit("default", tennessee.run("d00_te"))
    for tag in tennessee.TAGS:
        normal, faulty = (model.score(tennessee.run(run).assign(**{tag: np.nan})) for run in ("d00", "d01_te"))
        assert (normal["score"] > 1).mean() <= 0.04, tag
        assert (faulty["score"].iloc[tennessee.ONSET :] > 1).mean() >= 0.95, tag
    found = tennessee.rates(model).by_fault
    assert found[6] > 99
    assert found[18] > 89


@pytest.mark.parametrize("plant", ["cracker", "pump", "water"])
def test_quiet_windows(plant):
    assert figures({"quiet-windows": {"plant": plant}})["false_alarms"] <= 0.03


def test_the_petrobras_event_begins_with_its_fault_and_blames_its_tag():
    (case,) = Petrobras().cases(0)
    result = fdframe.fit("default", case.training).monitor(pd.concat([case.training, case.test]))
    (event,) = [one for one in result.events if one.kind == "process" and one.end >= case.test.index[0]]
    assert event.start - case.test.index[case.faults[0].start] == pd.Timedelta("5min")
    assert "tag100" in [name for tag in event.diagnosis.tags for name in (tag.name, *tag.alike)]


def test_each_of_the_crackers_faults_is_found_with_one_of_its_authors_tags():
    found = {name: (blamed, right) for name, _, blamed, right in cracker("default")}
    assert [bool(right) for _, right in found.values()] == [True] * 5
    assert found["Fhn_sensorDrift"][0] == ["s36"]
