import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fdframe.model.alarm import AlarmRule, AlarmState


def by_hand(rule, over, starts):
    """The rule as it is worded, a row at a time."""
    states, recent, quiet, on = [], [], 0, False
    for hit, seam in zip(over, starts, strict=True):
        if seam:
            recent, on = [], False
        recent, quiet = [*recent, hit][-rule.window :], 0 if hit else quiet + 1
        on = (hit and sum(recent) >= rule.exceedances) or (on and quiet < rule.clear_after)
        states.append(bool(on))
    return states


@settings(max_examples=400)
@given(st.integers(1, 4), st.integers(0, 4), st.integers(1, 6), st.floats(0.05, 0.8), st.integers(0, 10**6))
def test_any_chunking_gives_the_rule_as_worded(exceedances, slack, later, share, seed):
    rule, rng = AlarmRule(exceedances, exceedances + slack, slack + later), np.random.default_rng(seed)
    over, starts = rng.random(120) < share, rng.random(120) < 0.04
    alarm, state = np.zeros(120, bool), AlarmState()
    for rows in np.split(np.arange(120), np.sort(rng.integers(0, 120, rng.integers(0, 90)))):
        spans, state = rule.advance(over[rows], starts[rows], state)
        for span in spans:
            alarm[rows[max(span.raised, 0) : span.stop]] = True
    assert alarm.tolist() == by_hand(rule, over, starts)


def test_the_default_is_three_in_five_and_clears_after_ten():
    over = np.isin(np.arange(40), [2, 10, 12, 14])
    (span,), _ = AlarmRule().advance(over, np.zeros(40, bool), AlarmState())
    assert span == (10, 14, 14, 24)
