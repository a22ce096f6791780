import numpy as np
import pandas as pd
import pytest

from fdframe.plugin import Context, Table
from fdframe_plugins.ihc_bn.features import Discretize, robust_cuts

NOISE = np.random.default_rng(0).normal(size=20_000)


def test_noise_is_cut_at_two_deviations_and_upsets_midway():
    np.testing.assert_allclose(robust_cuts(50 + 5 * NOISE, None), [40, 60], atol=0.3)
    np.testing.assert_allclose(robust_cuts(50 + 5 * NOISE, 3), [35, 65], atol=0.4)
    assert robust_cuts(NOISE + 7 * (np.arange(len(NOISE)) % 20 == 0), None)[1] == pytest.approx(3.5, abs=0.2)


def test_gross_upsets_do_not_make_a_large_fault_normal():
    assert robust_cuts(NOISE + 1000 * (np.arange(len(NOISE)) % 20 == 0), None)[1] < 4.5


def test_a_tag_that_mostly_holds_one_value_has_a_band_around_it():
    low, high = robust_cuts(np.r_[np.full(90, 2.5), np.full(10, 9.5)], None)
    assert low < 2.5 < high < 9.5


def test_limits_count_as_normal_and_may_be_open():
    table = Table.of(np.array([[0.9, -50], [1, 0], [2, 5], [2.1, 5.5]]), ["a", "b"])
    states = Discretize({"a": (1, 2), "b": (None, 5)}).fit(table, Context()).transform(table)
    assert states.values.T.tolist() == [[0, 1, 1, 2], [1, 1, 1, 2]]
    assert states.states["a"] == ("low", "normal", "high")


def test_whole_numbers_keep_their_states_and_a_new_one_is_missing():
    fitted = Discretize().fit(Table.of(np.array([[-1.0], [3], [10]])), Context())
    states = fitted.transform(Table.of(np.array([[10.0], [-1], [3], [4], [11], [-2]])))
    assert states.states["0"] == ("-1", "3", "10")
    assert states.values[:3, 0].tolist() == [2, 0, 1]
    assert states.filled[:, 0].tolist() == [False] * 3 + [True] * 3


def test_choice_by_correlation(fit, normal, tmp_path):
    frame = normal.assign(noise=NOISE[:4000], spare=NOISE[-4000:], crew=np.resize(["a", "b"], 4000))
    frame["flame"] = np.select([frame["T"] > 1420, frame["T"] < 1380], ["bright", "dull"], "clear")
    settings = {"features.correlated": {"target": "T", "keep": ["spare", "O2", "CO"], "least": 0.2}}
    model = fit(frame, "ihc-bn-paper", settings)
    model.export(tmp_path)
    found = pd.read_csv(tmp_path / "correlations.csv", index_col="tag")["correlation"]
    assert list(found.index) == [*normal, "spare", "flame"] == list(model.trained.isolators[0].network.names)
    np.testing.assert_allclose(found[list(normal)], normal.corr()["T"].abs())
    assert any("noise, crew" in note for note in model.notes)
