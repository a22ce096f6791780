"""Simulated data and checks that tests of any recipe can use."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import fdframe


def plant(rows=1000, tags=8, seed=0, memory=0.5):
    """Rows a minute apart from three hidden factors. Every seed gives a new run of the same plant."""
    fixed, rng = np.random.default_rng(tags), np.random.default_rng([seed, 1])
    factors = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(rows + 100, 3)), axis=0)[100:]
    values = factors @ fixed.normal(size=(3, tags)) + 0.2 * rng.normal(size=(rows, tags))
    index = pd.date_range("2026-01-01", periods=rows, freq="min", name="time")
    return pd.DataFrame(values + 200 + 10 * np.arange(tags), index, [f"t{j}" for j in range(tags)])


def biased(frame, start, stop, **amounts):
    """A copy with these amounts added to tags, from row ``start`` up to ``stop``."""
    frame = frame.copy()
    for tag, amount in amounts.items():
        frame.iloc[start:stop, frame.columns.get_loc(tag)] += amount
    return frame


def assert_same_scores(one, other):
    pd.testing.assert_frame_equal(one, other, rtol=1e-8, atol=1e-8, check_freq=False)


def assert_same_events(one, other):
    def outline(event):
        tags = [(tag.name, tag.change, tag.alike) for tag in event.diagnosis.tags]
        return event.id, event.kind, event.start, event.end, event.ongoing, event.diagnosis.fault, tags

    def numbers(events):
        found = [[e.peak, *(x for tag in e.diagnosis.tags for x in (tag.weight, tag.amplitude))] for e in events]
        return np.array([x for row in found for x in row], float)

    assert [outline(event) for event in one] == [outline(event) for event in other]
    np.testing.assert_allclose(numbers(one), numbers(other), rtol=1e-6, atol=1e-8)


def assert_one_scoring_path(model, data, folder, seed=0):
    """Batch, row by row, random chunks and a reloaded model give the same scores and events."""
    batch = model.monitor(data)

    stream = model.stream()
    readings = [stream.push(row) for _, row in data.iterrows()]
    np.testing.assert_allclose([one.score for one in readings], batch.scores["score"], rtol=1e-8, atol=1e-8)
    assert [one.status for one in readings] == batch.scores["status"].tolist()
    assert_same_events(stream.events, batch.events)

    stream = model.stream()
    cuts = [0, *np.sort(np.random.default_rng(seed).integers(0, len(data), 12)), len(data)]
    chunks = [stream.feed(data.iloc[first:last]) for first, last in zip(cuts, cuts[1:])]  # noqa: B905, RUF007
    assert_same_scores(pd.concat(chunks), batch.scores)
    assert_same_events(stream.events, batch.events)

    model.save(folder / "model.fdm")
    again = fdframe.load(folder / "model.fdm").monitor(data)
    assert_same_scores(again.scores, batch.scores)
    assert_same_events(again.events, batch.events)
    return batch
