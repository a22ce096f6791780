import numpy as np
import pandas as pd
import pytest

import fdframe
from tests.support import plant


def test_a_stretch_at_another_step_is_scored_as_in_a_batch(model):
    data = plant(400, seed=1).iloc[np.r_[:100, 100:200:2, 200:400]]
    stream = model.stream()
    np.testing.assert_allclose([stream.push(row).score for _, row in data.iterrows()], model.score(data)["score"], 1e-8)


def test_a_stream_that_starts_at_another_step_is_refused_at_its_twentieth_pause(model):
    data, stream = plant(100, seed=1).iloc[::3], model.stream()
    stream.feed(data.iloc[:20])
    with pytest.raises(fdframe.DataError, match=r"every 3 min.*every 1 min"):
        stream.push(data.iloc[20])


def test_a_series_in_another_unit_is_refused():
    normal = plant()
    normal.attrs["units"] = {"t0": "degC"}
    stream, row = fdframe.fit("pca", normal).stream(), normal.iloc[0]
    assert stream.push(row).status == "normal"
    kelvin = row + pd.Series({tag: 273 * (tag == "t0") for tag in normal})
    kelvin.attrs["units"] = {"t0": "K"}
    with pytest.raises(fdframe.DataError, match='"t0" is in K'):
        stream.push(kelvin, normal.index[1])
