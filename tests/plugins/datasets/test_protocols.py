import gzip

import numpy as np
import pytest

from fdframe.studies.cases import trials_of
from fdframe.studies.graphs import equivalence_class
from fdframe.studies.study import load_study
from fdframe.wiring.registry import installed
from fdframe_plugins.datasets import downloads, networks


@pytest.fixture(autouse=True)
def never_download(public_data, monkeypatch):
    monkeypatch.setattr(downloads, "_download", lambda name, *_: pytest.skip(f"FDFRAME_DATA lacks {name}"))


def trials(step):
    (entry,) = load_study({"recipes": ["pca"], "datasets": [step]}, installed()).data
    assert entry.dataset.credit and entry.dataset.licence
    return list(trials_of(entry, (0,)))


@pytest.mark.parametrize(
    ("step", "cases", "fits", "training", "faults", "faulty", "normal"),
    [
        ("tennessee", 21, 1, (960, 52), 21, 21 * 800, 21 * 160),
        (
            {"tennessee": {"training": "short", "tags": 33, "faults": [0, 6], "library": True}},
            2,
            1,
            (500, 33),
            1,
            800,
            1120,
        ),
        ({"tennessee": {"training": "short", "faults": [1, 6], "upsets": 3}}, 6, 3, (500, 52), 6, 4800, 960),
        ("petrobras", 1, 1, (2160, 108), 1, 36, 288),
        ("batadal", 2, 1, (8761, 43), 14, 899, 4177 + 2089 - 899),
        ("cracker", 5, 1, None, 5, 0, 0),
        ({"quiet-windows": {"plant": "water"}}, 8, 8, (1000, 43), 0, 0, 8 * 500),
    ],
)
def test_protocols(step, cases, fits, training, faults, faulty, normal):
    found = trials(step)
    assert (len(found), len({one.fitted_on for one in found})) == (cases, fits)
    assert training in (None, found[0].case.training.shape)
    assert sum(len(one.case.faults) for one in found) == faults
    assert (sum(one.truth.faulty.sum() for one in found), sum(one.truth.normal.sum() for one in found)) == (
        faulty,
        normal,
    )


def test_always_alarming_on_skab_scores_the_published_f1():
    found = trials("skab")
    faulty, normal = (sum(getattr(one.truth, kind).sum() for one in found) for kind in ("faulty", "normal"))
    assert (len(found), round(2 * faulty / (2 * faulty + normal), 3)) == (34, 0.698)


def test_a_well_is_judged_on_its_labelled_later_rows(public_data):
    import pandas as pd

    for trial in trials("wells"):
        label = pd.read_csv(public_data / "wells" / f"{trial.case.name}.csv", usecols=["class"])["class"].to_numpy()
        first = len(trial.case.training)
        assert (label[:first] == 0).sum() == int(0.6 * (label == 0).sum())
        np.testing.assert_array_equal([trial.truth.normal, trial.truth.faulty], [label[first:] == 0, label[first:] > 0])


def test_cluster_sets_have_their_published_classes():
    for step, sizes in (({"aggregation": {"classes": 3}}, [34, 34, 273]), ("new-thyroid", [30, 35, 150])):
        assert sorted(np.unique(trials(step)[0].case.labels, return_counts=True)[1]) == sizes


@pytest.mark.parametrize("name", ["asia", "alarm", "insurance", "hepar2", "andes"])
def test_networks_and_their_equivalence_classes_are_pyagrums(name, public_data, tmp_path):
    import pyagrum

    (tmp_path / "n.bif").write_bytes(gzip.decompress((public_data / "networks" / f"{name}.bif.gz").read_bytes()))
    ours, theirs = networks.load(name), pyagrum.loadBN(str(tmp_path / "n.bif"))
    for node, table in ours.tables.items():
        order = theirs.cpt(node).names[::-1]
        axes = [order.index(one) for one in (*ours.parents[node], node)]
        np.testing.assert_allclose(table, theirs.cpt(node).toarray().transpose(axes), atol=1e-6)
    essential = pyagrum.EssentialGraph(theirs)
    pairs = essential.arcs() | essential.edges() | {(b, a) for a, b in essential.edges()}
    assert equivalence_class(ours.graph().edges) == {tuple(theirs.variable(n).name() for n in pair) for pair in pairs}


def test_the_crackers_drifting_sensor_is_the_tag_that_moves():
    case = trials("cracker")[-1].case
    moved = (case.test[-200:].mean() - case.training.mean()).abs() / case.training.std()
    assert moved[case.faults[0].tags[0]] > 3
