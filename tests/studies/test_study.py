import json
import re

import numpy as np
import pandas as pd
import pytest

import fdframe
from fdframe.studies.cases import trials_of
from fdframe.studies.labelled import FaultPeriod, LabelledFiles
from fdframe.studies.metrics import Truth
from fdframe.studies.study import DataEntry, load_study, shipped
from fdframe.wiring.registry import installed
from fdframe_plugins.ca_s.simulated import MultiDensity
from tests.support import biased, plant

ODD_NAME = "=a_b|<script>x</script>&"


def test_a_study_gives_the_figures_of_plain_fits(own, files, cli, tmp_path):
    recipes = [{"recipe": "pca", "name": ODD_NAME}, {"recipe": "dpca", "grid": {"detector.pca.variance": [0.8, 0.9]}}]
    (tmp_path / "s.yaml").write_text(
        json.dumps({"recipes": recipes, "datasets": [own], "metrics": ["f1", "peak_memory"]})
    )
    assert "Ran 12 cells" in cli("compare", "s.yaml", "-o", "out", "-j", 1).stdout
    results, summary = (pd.read_csv(f"out/{name}.csv") for name in ("results", "summary"))
    assert list(results) == ["recipe", "dataset", "case", "seed", "metric", "value"]
    assert list(results["recipe"].unique()) == [
        f"'{ODD_NAME}", "dpca (variance=0.8)", "dpca (variance=0.9)", "mahalanobis", "always alarm",
    ]  # fmt: skip
    model = fdframe.fit("mahalanobis", fdframe.read(files / "normal.csv"))
    runs = [fdframe.read(files / f"run{number}.csv") for number in (1, 2, 3)]
    scores, faulty = np.array([model.score(run)["score"] for run in runs]), runs[0]["state"].to_numpy() == 1
    limit = np.sort(scores[:, ~faulty].ravel())[-7]
    pooled = summary.set_index(["recipe", "metric"])["value"]
    assert pooled["mahalanobis", "detection"] == pytest.approx((scores[:, faulty] > 1).mean())
    assert pooled["mahalanobis", "false_alarms"] == pytest.approx((scores[:, ~faulty] > 1).mean())
    assert pooled["mahalanobis", "detection_at_equal_rate"] == pytest.approx((scores[:, faulty] > limit).mean())
    assert (pooled["always alarm", "f1"], pooled["always alarm", "false_alarms"]) == (0.5, 1)
    assert 0.01 < pooled["mahalanobis", "peak_memory"] < 200
    page, text, latex = ((tmp_path / "out" / name).read_text() for name in ("report.html", "tables.md", "tables.tex"))
    assert "<script>x" not in page and "Detection against false alarms" in page and "by recipe and fault" in page
    assert r"\|\<script\>" in text and "Uses test rows" in text and r"a\_b\textbar{}" in latex
    record = json.loads((tmp_path / "out" / "record.json").read_text())
    assert record["versions"]["numpy"] == np.__version__ and len(record["datasets"]["own"]["cases"]) == 3


def test_diagnosis_clusters_and_networks_are_measured(files, tmp_path):
    from sklearn.metrics import adjusted_rand_score

    biased(biased(plant(400, seed=5), 100, 200, t1=4), 300, 400, t5=4).to_csv(tmp_path / "test.csv")
    biased(plant(100, seed=6), 0, 100, t1=4).to_csv(tmp_path / "leak.csv")
    faults = [
        {"name": "leak", "period": "2026-01-01 01:40..2026-01-01 03:20", "tags": "t1"},
        {"name": "new", "period": "2026-01-01 05:00..", "tags": "t2"},  # Not the tag that moved.
    ]
    own = {"train": files / "normal.csv", "test": tmp_path / "test.csv", "library": {"leak": tmp_path / "leak.csv"}}
    datasets = [own | {"faults": faults}, "multi-density", {"network": {"name": "car"}}]
    result = fdframe.compare({"recipes": ["kmeans", "ihc-bn"], "datasets": datasets}, tmp_path / "out", jobs=1)
    found = result.summary.set_index(["recipe", "metric"])["value"]
    assert [found["mahalanobis", name] for name in ("isolation", "exact_isolation", "naming", "best_match")] == [
        0.5,
        0.5,
        1,
        1,
    ]
    (case,) = MultiDensity().cases(0)
    labels = fdframe.fit("kmeans", case.training).assign(case.test)
    assert found["kmeans", "ari"] == pytest.approx(adjusted_rand_score(case.labels, labels))
    assert found["ihc-bn", "wrong_edges"] <= 2


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"recipes": ["pcaa"]}, 'did you mean "pca"'),
        ({"datasets": ["skap"]}, 'did you mean "skab"'),
        ({"metrics": ["detecton"]}, 'did you mean "detection"'),
        ({"seed": 1}, 'did you mean "seeds"'),
        ({"recipes": ["pca", "pca"]}, 'two are called "pca"'),
        ({"recipes": ["kmeans"]}, "applies to kmeans"),
        ({"recipes": [{"recipe": "pca", "grid": {"detector.pca.variance": [0.9, 7]}}]}, "variance: must be"),
        ({"recipes": [{"recipe": "pca", "grid": {"gap": {"first": 1, "last": 1e9}}}]}, "fewer than 2,000"),
        ({"recipes": [{"recipe": "pca", "name": "mahalanobis"}]}, "name of a floor"),
        ({"own": {"label": "stat"}}, '"state"'),
        ({"own": {"labels": "short.csv", "label": None, "test": "run1.csv"}}, "has 299 labels, but"),
        ({"own": {"labels": "late.csv", "label": None, "test": "run1.csv"}}, "has a label for"),
        ({"own": {"test": "signs.csv"}}, 'say with "normal"'),
        ({"own": {"label": None, "normal": [0]}}, 'name it with "label"'),
        ({"datasets": ["run1.csv"]}, "test: run1.csv, label"),
        ({"own": {"train": "run2.csv"}}, "overlap its test rows"),
        ({"own": {"train": "rounded.csv"}}, "overlap its test rows"),
        ({"own": {"train": "untimed.csv"}}, "overlap its test rows"),
        (
            {"own": {"train": "run1.csv", "train_period": "..2026-01-11 01:00", "test_period": "2026-01-11 00:59.."}},
            "overlap its test rows: both hold 1 row",
        ),
    ],
)  # fmt: skip
def test_mistakes_are_refused_before_any_cell_runs(own, files, change, said, cli, tmp_path):
    run = pd.read_csv(files / "run1.csv", index_col=0, parse_dates=True)
    made = {
        "run1": run,
        "short": run[["state"]][1:],
        "late": run[["state"]].shift(1, freq="h"),
        "rounded": run.round(1),
    }
    made |= {"signs": run.assign(state=2 * run["state"] - 1), "run2": pd.read_csv(files / "run2.csv", index_col=0)}
    for name, frame in made.items():
        frame.to_csv(f"{name}.csv")
    run[20:].to_csv("untimed.csv", index=False)
    change = dict(change)
    (tmp_path / "s.yaml").write_text(
        json.dumps({"recipes": ["pca"], "datasets": [own | change.pop("own", {})], **change})
    )
    assert said in cli("compare", "s.yaml", "-o", "out", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("words", [(0, 1), ("normal", "leak"), (False, True), ("no", "yes"), ("Normal", "Fault")])
def test_labels_are_read_however_they_are_spelt(words, tmp_path):
    plant(50).assign(y=[words[0]] * 30 + [words[1]] * 4 + [None] + [words[1]] * 5 + [words[0]] * 10).to_csv(
        tmp_path / "a.csv"
    )
    (case,) = LabelledFiles((str(tmp_path / "a.csv"),), train_period="..2026-01-01 00:20", label="y").cases(0)
    assert ([(fault.start, fault.stop) for fault in case.faults], Truth.of(case).faulty.sum()) == ([(10, 20)], 9)
    assert "y" not in {*case.training, *case.test} and len(case.training) == 20


@pytest.mark.parametrize(
    ("words", "truth"),
    [
        (("good", "bad"), {"label": "y"}),
        (("OK", "Error"), {"label": "y"}),
        (("", "leak"), {"label": "y", "normal": ("",)}),
        ((0, 1), {"ignore": ("y",), "faults": (FaultPeriod("30..40"),)}),
    ],
)
def test_status_words_gaps_and_row_numbers_give_the_same_truth(words, truth, tmp_path):
    plant(50).assign(y=np.repeat([*words, words[0]], [30, 10, 10])).to_csv(tmp_path / "a.csv")
    (case,) = LabelledFiles((str(tmp_path / "a.csv"),), train_period="..20", **truth).cases(0)
    assert [(fault.start, fault.stop) for fault in case.faults] == [(10, 20)]
    assert (len(case.training), Truth.of(case).normal.sum()) == (20, 20)


def test_a_status_word_among_numbered_labels_is_refused(tmp_path):
    plant(50).assign(y=[0] * 30 + ["Bad"] + [1] * 19).to_csv(tmp_path / "a.csv")
    with pytest.raises(fdframe.FdframeError, match="status words"):
        LabelledFiles((str(tmp_path / "a.csv"),), train_period="..20", label="y").cases(0)


def test_runs_that_only_start_from_the_same_state_do_not_overlap(tmp_path):
    normal, test = plant(100), plant(100, seed=1)
    test.iloc[0] = normal.iloc[0]
    normal.to_csv(tmp_path / "a.csv", index=False)
    test.to_csv(tmp_path / "b.csv", index=False)
    files = LabelledFiles((str(tmp_path / "b.csv"),), (str(tmp_path / "a.csv"),), normal=("all",))
    (trial,) = trials_of(DataEntry(files), (0,))
    assert trial.truth.normal.sum() == 100


def test_a_missing_extra_fails_its_cells_and_refuses_nothing(own, monkeypatch):
    monkeypatch.setattr("fdframe_plugins.bridges.estimators.is_installed", lambda _: False)
    result = fdframe.compare({"recipes": ["pyod-knn"], "datasets": [own]}, jobs=1)
    assert result.failures["reason"].str.contains(re.escape("fdframe[pyod]")).tolist() == [True] * 3


def test_the_shipped_studies_load_and_the_leaderboard_has_every_detection_recipe():
    registry = installed()
    studies = {name: load_study(name, registry) for name in shipped(registry).names("study")}
    assert set(studies) >= {"ca-s", "dic-ocsvm", "dkps-kpca", "ihc-bn", "mi-block-pca", "leaderboard"}
    ours = [entry for entry in registry.entries if (entry.kind, entry.owner) == ("recipe", "recipes")]
    detecting = {entry.name for entry in ours if re.search("^detector:", entry.item.read_text(), re.MULTILINE)}
    absent = detecting - {variant.name for variant in studies["leaderboard"].variants}
    assert all(name.endswith("-paper") or name == "root-cause" for name in absent), absent
