import numpy as np
import pytest
from scipy.linalg import subspace_angles

import fdframe
from benchmarks.tennessee import rates, run
from fdframe.plugin import Context, Table
from fdframe_plugins.cva import Cva
from tests.support import assert_one_scoring_path, biased, plant


def test_the_correlations_are_the_cosines_of_the_angles_between_past_and_future():
    x = plant(memory=0.9).to_numpy()
    past, future = np.hstack([x[1:-2], x[:-3]]), np.hstack([x[2:-1], x[3:]])
    angles = subspace_angles(past - past.mean(axis=0), future - future.mean(axis=0))
    fitted = Cva(lags=1, ridge=1e-12).fit(Table.of(x), Context())
    np.testing.assert_allclose(fitted.correlations, np.cos(angles)[::-1], atol=1e-7)
    assert fitted.states == 3  # The plant's hidden factors.

    parts = fitted.advance(Table.of(x[:-2]), fitted.start())[0].parts
    centred = past - past.mean(axis=0)
    distances = np.sum(centred @ np.linalg.inv(np.cov(past.T)) * centred, axis=1)
    np.testing.assert_allclose((parts["T2"].value + parts["Q"].value)[1:], distances, rtol=1e-6)


def test_it_streams_saves_and_blames(tmp_path):
    result = assert_one_scoring_path(
        fdframe.fit("cva", plant()), biased(plant(300, seed=1), 100, 200, t4=5.0), tmp_path
    )
    assert max(result.events, key=lambda event: event.peak).diagnosis.tags[0].name == "t4"


def test_too_few_rows_for_the_lags_are_refused():
    with pytest.raises(fdframe.FitError, match="use fewer lags"):
        fdframe.fit("cva", plant(100), settings={"detector.cva.lags": 20})


@pytest.mark.parametrize("training", ["d00_te", "d00"])
def test_tennessee_eastman(public_data, training):
    got = rates(fdframe.fit("cva", run(training)))
    assert got.false_alarms <= 2.5
    assert got.detection_18 >= 90
