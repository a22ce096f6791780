import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import FastICA

import fdframe
from benchmarks.tennessee import ONSET, TAGS, rates, run
from fdframe.plugin import Context, FitError, Table
from fdframe.plugin import run as apply
from fdframe_plugins.dic_ocsvm.dica import Dica, Ica
from tests.support import assert_one_scoring_path, biased, plant


def over(model, rows):
    return (model.score(rows)["score"] > 1).mean()


def test_ica_finds_the_sources_that_scikit_learn_finds():
    rng = np.random.default_rng(0)
    sources = np.column_stack([rng.laplace(size=(4000, 2)), rng.uniform(size=(4000, 2))])
    table = Table.of(sources @ rng.normal(size=(4, 4)))
    found = apply(Ica().fit(table, Context()), table).values
    for other in (sources, FastICA(random_state=0).fit_transform(table.values)):
        assert np.abs(np.corrcoef(found.T, other.T)[:4, 4:]).max(axis=0).min() > 0.995


def test_components_are_white_ordered_and_never_lag_across_a_seam():
    table = Table.of(plant(600, 5).to_numpy(), starts=np.arange(600) % 300 == 0)
    fitted = Dica(2, 0.4).fit(table, Context())
    found = apply(fitted, table)
    unscored = np.isnan(found.values).any(axis=1)
    assert np.flatnonzero(unscored).tolist() == [0, 1, 300, 301]
    np.testing.assert_allclose(np.cov(found.values[~unscored].T), np.eye(15), atol=1e-9)
    assert [len(tags) for tags in found.blocks.values()] == [6, 9]
    assert np.all(np.diff(np.linalg.norm(fitted.unmixing * fitted.window.relations.spread[:, None], axis=0)) <= 0)


def test_constant_and_duplicate_columns_are_left_out_and_exact_sums_are_watched():
    def widened(frame):
        return frame.assign(flat=3.0, copy=frame["t0"], total=frame["t1"] + frame["t2"])

    model, new = fdframe.fit("dic-ocsvm", widened(plant())), widened(plant(seed=1))
    notes = " ".join(model.notes)
    assert "flat" in notes and "copy" in notes and "3 directions" in notes
    assert over(model, new) < 0.025 and over(model, new.drop(columns="total")) < 0.025
    assert over(model, biased(new, 0, 1000, total=0.1)) > 0.99


def test_ica_itself_takes_constant_and_duplicate_columns():
    x = plant(300, 3).to_numpy()
    table = Table.of(np.column_stack([x, x[:, 0], np.full(300, 0.1)]))
    found = apply(Ica().fit(table, Context()), table).values
    np.testing.assert_allclose(found.var(axis=0, ddof=1), [1, 1, 1, 0, 0], atol=1e-9)


def test_more_lagged_columns_than_rows():
    with pytest.raises(FitError, match=r"120 columns \(40 tags, 2 lags\) and only 98 rows.*fewer lags"):
        fdframe.fit("dic-ocsvm", plant(100, 40))


def test_ica_that_does_not_converge_says_so_and_still_works():
    model = fdframe.fit("dic-ocsvm", plant(), settings={"features.dica.iterations": 1})
    assert any("did not converge" in note for note in model.notes)
    assert over(model, plant(seed=1)) < 0.025 and over(model, biased(plant(seed=1), 0, 1000, t1=3)) > 0.99


@pytest.mark.parametrize("recipe", ["ocsvm", "ic-ocsvm", "dic-ocsvm"])
@pytest.mark.parametrize("tags", [1, 2])
def test_very_few_tags(recipe, tags):
    model, new = fdframe.fit(recipe, plant(600, tags)), plant(seed=1, tags=tags)
    assert over(model, new) < 0.03 and over(model, biased(new, 0, 1000, t0=50)) > 0.99


@pytest.mark.parametrize("recipe", ["ocsvm", "dic-ocsvm", "dic-ocsvm-paper"])
def test_one_scoring_path(recipe, tmp_path):
    model = fdframe.fit(recipe, plant(500), faults={"leak": biased(plant(80, seed=2), 0, 80, t3=15)})
    data = biased(plant(200, seed=1), 60, 120, t3=15)
    data.iloc[[20, 21, 70, 150], 1] = np.nan
    events = assert_one_scoring_path(model, data.drop(data.index[160:175]), tmp_path).events
    assert [event.diagnosis.fault for event in events if event.start <= data.index[90] <= event.end] == ["leak"]


def test_the_twin_alarms_on_the_sixth_exceedance_in_a_row():
    model = fdframe.fit("dic-ocsvm-paper", plant(), settings={"features.dica.lags": 0})
    calm = plant().mean() + 0.1 * (plant(100, seed=1) - plant().mean())
    status = model.score(biased(biased(calm, 10, 15, t1=9), 50, 56, t1=9))["status"]
    assert np.flatnonzero(status == "alarm")[0] == 55
    assert (model.score(plant())[["dominant", "residual"]] > 1).mean().between(0.035, 0.06).all()


@pytest.mark.parametrize(
    "recipe",
    [
        {"features": ["dica"], "detector": "pca", "fusion": "max", "isolation": "rbc"},
        {"features": ["lag", "ica"], "detector": "mahalanobis"},
        {
            "features": ["standardize", {"dica": {"lags": 2, "dominant": 0.3}}],
            "detector": {"ocsvm": {"nu": 0.1}},
            "isolation": "hyperplane_similarity",
        },
        {"features": ["ica"], "detector": "kpca"},
        {"features": ["whiten"], "detector": {"ensemble": {"members": ["ocsvm", "kpca", "pca"]}}},
    ],
)
def test_crossings(recipe):
    model, new = fdframe.fit(recipe, plant(600)), plant(seed=1)
    faulty = biased(new, 0, 1000, t3=4)
    assert over(model, new) < 0.03 and over(model, faulty) > 0.95
    assert model.diagnose(faulty[:100]).tags[0].name == "t3"


@pytest.fixture(scope="module")
def tennessee(public_data):
    return fdframe.fit("dic-ocsvm", run("d00_te"))


def test_tennessee_eastman(tennessee):
    got = rates(tennessee)
    assert got.false_alarms <= 2.5 and got.detection_18 >= 92
    assert got.by_fault[6] >= 99.5 and got.by_fault[18] >= 89


def test_tennessee_eastman_with_each_tag_absent(tennessee):
    for tag in TAGS:
        assert over(tennessee, run("d00").drop(columns=tag)) <= 0.04
        assert over(tennessee, run("d01_te")[ONSET:].drop(columns=tag)) >= 0.95


def test_column_order_and_units_change_nothing(tennessee):
    rng = np.random.default_rng(0)
    gains = pd.Series(rng.choice([-1, 1], 52) * 10 ** rng.uniform(-3, 3, 52), TAGS)
    other = fdframe.fit("dic-ocsvm", ((run("d00_te") + 5) * gains)[rng.permutation(TAGS)])
    test = run("d10_te")
    np.testing.assert_allclose(other.score((test + 5) * gains)["score"], tennessee.score(test)["score"], rtol=1e-6)


def test_training_rows_beyond_the_kernels_reach_do_not_blind_the_safe_recipe():
    model = fdframe.fit("dic-ocsvm", biased(plant(500), 430, 460, t1=12))
    assert over(model, plant(seed=1)) < 0.025 and over(model, biased(plant(seed=1), 0, 1000, t4=40)) > 0.99
