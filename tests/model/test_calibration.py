import attrs
import numpy as np
import pytest

import fdframe
from benchmarks import tennessee
from fdframe.plugin import HeldOut, Score, hookimpl
from tests.support import biased, plant


@pytest.mark.parametrize("recipe", ["pca", "dpca", "mahalanobis"])
@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_rate_asked_is_the_rate_obtained_on_slow_heavy_tailed_data(recipe, rate):
    def rows(count, seed):
        return plant(count, 12, seed, memory=0.9) + 0.2 * np.random.default_rng(seed).standard_t(4, (count, 12))

    fresh = rows(10_000, 99)
    obtained = [
        (fdframe.fit(recipe, rows(1500, seed), false_alarms=rate).score(fresh)["score"] > 1).mean() for seed in range(8)
    ]
    assert 0.5 * rate < np.mean(obtained) < 1.3 * rate


@pytest.mark.parametrize("recipe", ["pca", "mahalanobis"])
@pytest.mark.parametrize("rows", [50, 90, 150])
def test_the_rate_holds_with_more_tags_than_rows(recipe, rows):
    model = fdframe.fit(recipe, plant(rows, 60))
    assert (model.score(plant(2000, 60, seed=1))["score"] > 1).mean() < 0.03
    assert (model.score(plant(100, 60, seed=1).add(np.arange(60) % 2 * 3))["score"] > 1).all()


def test_too_few_rows_for_the_rate_are_said_with_how_many_would_do():
    assert "5,000 rows would support it" in fdframe.fit("pca", plant(1000), false_alarms=0.001).notes[0]
    assert fdframe.fit("pca", plant(500)).notes == ()


def test_under_fifty_rows_are_refused():
    with pytest.raises(fdframe.DataError, match="there are 49, and a fit needs at least 50"):
        fdframe.fit("pca", plant(49))


def test_an_upset_in_training_is_pointed_out_and_can_be_excluded():
    normal = biased(plant(2000), 900, 1000, t1=30.0)
    assert "2026-01-01 15:00:00 to 2026-01-01 16:39:00" in fdframe.fit("mahalanobis", normal).notes[0]
    model = fdframe.fit("mahalanobis", normal, exclude=["2026-01-01 15:00..2026-01-01 16:40"])
    assert model.trained.record.rows == 1900
    assert (model.score(biased(plant(100, seed=1), 0, 100, t1=3.0))["score"] > 1).all()


@attrs.frozen
class Odd:
    """Scores each row by its first tag, squashed so that it never passes ``cap``."""

    cap: float = 1e9
    own: bool = False

    def fit(self, data, context):
        FITS.append(data)
        return HeldOut(self, Score(np.full(len(data), 250.0))) if self.own else self

    def score(self, table):
        return Score(np.minimum(np.abs(table.values[:, 0]), self.cap))

    @staticmethod
    @hookimpl
    def fdframe_detectors():
        return {"odd": Odd}


FITS = []


def test_a_fold_is_fitted_without_its_rows_and_a_gap():
    FITS.clear()
    fdframe.fit({"detector": "odd"}, plant(500).to_numpy(), plugins=[Odd])
    assert [len(data) for data in FITS] == [500, 390, 380, 380, 380, 390]
    assert FITS[2].times[FITS[2].starts].tolist() == [0, 210]


def test_a_detectors_own_held_out_scores_spare_the_folds():
    FITS.clear()
    model = fdframe.fit({"detector": {"odd": {"own": True}}}, plant(500), plugins=[Odd])
    assert (len(FITS), model.trained.pipeline.factor) == (1, 250)


def test_a_model_that_cannot_alarm_is_refused():
    with pytest.raises(fdframe.FitError, match="blind"):
        fdframe.fit({"detector": {"odd": {"cap": 100}}}, plant(), plugins=[Odd])


@pytest.mark.usefixtures("public_data")
@pytest.mark.parametrize(("recipe", "least"), [("default", 90), ("mahalanobis", 90), ("pca", 65), ("dpca", 65)])
def test_tennessee_eastman(recipe, least):
    rates = tennessee.rates(fdframe.fit(recipe, tennessee.run("d00_te")))
    assert rates.false_alarms <= 2.5
    assert rates.detection_18 >= least


@pytest.mark.usefixtures("public_data")
def test_folds_are_regularised_as_the_final_model_is():
    model = fdframe.fit({"features": "lag", "detector": "mahalanobis"}, tennessee.run("d00"))
    assert tennessee.rates(model).false_alarms <= 2.5
