"""The default recipe on simulated plants with the habits that real ones have."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import fdframe
from fdframe_plugins.residual_bank import LoadSteps
from tests.support import assert_one_scoring_path, assert_same_scores, biased, plant


def over(model, data):
    return model.score(data)["score"].to_numpy() > 1


def split(data, rows=1000):
    return fdframe.fit("default", data.iloc[:rows]), data.iloc[rows:]


def upsets(model):
    return [note for note in model.notes if "upset" in note]


def follows_demand(demand, seed=0):
    """Eight tags, each a straight line in the demand."""
    noise = 0.02 * np.random.default_rng(seed).normal(size=(len(demand), 8))
    return pd.DataFrame(np.outer(demand, np.linspace(-2, 2, 8)) + noise).add_prefix("t")


@pytest.mark.parametrize("memory", [0.0, 0.9])
@pytest.mark.parametrize(("rate", "rows"), [(0.05, 1000), (0.01, 2000), (0.001, 10_000)])
def test_the_rate_obtained_is_the_rate_asked(rate, rows, memory):
    models = (fdframe.fit("default", plant(rows, seed=seed, memory=memory), false_alarms=rate) for seed in range(4))
    found = np.mean([over(one, plant(20_000, seed=9 + k, memory=memory)).mean() for k, one in enumerate(models)])
    assert rate / 2 < found < 1.7 * rate


@pytest.mark.parametrize(("rows", "tags"), [(50, 8), (1000, 1), (1000, 2), (120, 200)])
def test_few_rows_few_tags_and_more_tags_than_rows(rows, tags):
    model, data = fdframe.fit("default", plant(rows, tags)), plant(1500, tags, seed=1)
    found = over(model, biased(data, 1000, 1500, t0=10 * data["t0"].std()))
    assert found[:1000].mean() < 0.03
    assert found[1000:].mean() > 0.95


def test_every_row_has_a_score():
    model, data = fdframe.fit("default", plant()), plant(100, seed=1)
    assert model.score(data.drop(data.index[40:60]))["score"].notna().all()
    assert model.score(biased(data, 0, 1, t2=5.0).iloc[:1])["score"].item() > 1


def test_rows_that_never_follow_each_other_still_fit():
    model = fdframe.fit("default", [row for _, row in plant(300).groupby(np.arange(300) // 2)])
    found = over(model, biased(plant(seed=1), 500, 1000, t2=3.0))
    assert found[:500].mean() < 0.05 < 0.95 < found[500:].mean()


def test_a_bias_within_the_noise_and_more_noise_are_found():
    model, data = fdframe.fit("default", plant(3000)), plant(seed=1)
    assert over(model, biased(data, 0, 1000, t2=0.2))[200:].mean() > 0.9
    assert over(model, data.assign(t2=data["t2"] + 0.3 * np.random.default_rng(0).normal(size=1000)))[200:].mean() > 0.9


@pytest.mark.parametrize(("size", "rows"), [(50.0, 3), (3.0, 5), (0.6, 30)])
def test_an_event_ends_soon_after_its_fault(size, rows):
    found = over(fdframe.fit("default", plant(3000)), biased(plant(seed=1), 100, 700, t2=size))
    assert found[150:700].mean() > 0.9
    assert found[700 + rows : 800].mean() < 0.1


@pytest.mark.parametrize("tags", [["t3"], [f"t{j}" for j in range(8)]])
@pytest.mark.parametrize("first", [0, 395])
def test_an_upset_in_training_is_listed_and_costs_nothing(tags, first):
    normal, data = plant(), biased(plant(seed=1), 500, 1000, t3=0.6)
    model = fdframe.fit("default", biased(normal, first, first + 10, **(10 * normal[tags].std())))
    (note,) = upsets(model)
    assert f"{normal.index[first]} to {normal.index[first + 9]}" in note
    assert over(model, data)[:500].mean() < 0.03
    assert over(model, data)[550:].mean() > 0.9


def test_clean_rows_have_no_upset_and_the_search_can_be_switched_off():
    assert not any(upsets(fdframe.fit("default", plant(seed=seed))) for seed in range(5))
    kept = {"detector.residual_bank.leave_out_upsets": False}
    assert not upsets(fdframe.fit("default", biased(plant(), 400, 410, t3=30.0), settings=kept))


def test_on_off_equipment_is_normal_and_its_broken_relation_is_not():
    data, rng = plant(6000), np.random.default_rng(0)
    on = (np.cumsum(rng.random(6000) < 0.02) % 2).astype(float)
    model, new = split(data.assign(on=on, flow=on * (50 + rng.normal(size=6000)), t1=data["t1"] + 4 * on), 3000)
    assert not upsets(model)
    assert over(model, new).mean() < 0.03
    assert over(model, new.assign(flow=0.0))[new["on"] == 1].mean() > 0.95


def test_counters_count_on_and_may_be_reset():
    data, rng = plant(6000), np.random.default_rng(0)
    total = np.cumsum(rng.uniform(0.5, 1.5, 6000))
    data = data.assign(hours=np.arange(6000) / 60, total=total - total[4000] * (np.arange(6000) > 4000))
    model, new = split(data.assign(starts=np.cumsum(rng.random(6000) < 0.1)))
    assert any("Counters" in note and "hours, total, starts" in note for note in model.notes)
    assert over(model, new).mean() < 0.02
    assert over(model, biased(new, 0, 5000, t2=1.0))[50:].mean() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_drifting_tags_drift_on(seed):
    rng = np.random.default_rng(seed)
    drifts = {"walk": rng.normal(size=3000).cumsum(), "ramp": np.arange(3000) / 30 + rng.normal(size=3000)}
    model, new = split(plant(3000, seed=seed).assign(**drifts))
    assert over(model, new).mean() < 0.03
    assert over(model, biased(new, 0, 2000, t2=1.5))[50:].mean() > 0.95


def test_coarser_rounding_later_on_is_no_fault():
    data = plant(3000)
    model, new = split(data.assign(sum=data["t0"] + data["t1"] + 1e-4 * np.random.default_rng(0).normal(size=3000)))
    assert over(model, new.round(1)).mean() < 0.02
    assert over(model, biased(new, 500, 2000, sum=0.5).round(1))[500:].mean() > 0.95


def test_missing_cells_raise_no_alarm_in_training_or_later():
    data = plant(4000, memory=0.95)
    holed = data.mask(np.random.default_rng(0).random(data.shape) < 0.02)
    for model in split(data, 2000)[0], split(holed, 2000)[0]:
        whole = over(model, data.iloc[2000:]).mean()
        assert whole < 0.025
        for lacking in holed, data.assign(t4=np.nan):
            assert over(model, lacking.iloc[2000:]).mean() < whole + 0.005


@pytest.mark.parametrize("kind", ["steps", "daily"])
def test_a_new_load_is_no_fault_but_a_bias_there_is(kind):
    rows = np.arange(5000)
    demand = np.repeat([0.0, 1, 0.4, 0.8, 0.2], 1000) if kind == "steps" else 0.5 + 0.5 * np.sin(rows / 46)
    demand = lfilter([0.05], [1, -0.95], demand + 1.6 * (rows > 4200))
    model, new = split(follows_demand(demand), 4000)
    scores = model.score(new)
    assert (scores["score"] > 1).mean() < 0.03
    assert not scores["outside_range"].iloc[:200].any()
    assert scores["outside_range"].iloc[300:].all()
    assert over(model, biased(new, 600, 800, t1=0.25))[605:800].mean() > 0.95
    assert over(model, biased(new, 600, 800, t1=0.25))[820:].mean() < 0.05


def new_load():
    """Tags on curves, so that the training relations are all off at the load from row 4,200."""
    demand = lfilter([0.05], [1, -0.95], np.r_[np.repeat([0.0, 1, 0.4, 0.8, 0.2, 0.6], 700), np.full(800, 2.0)])
    return split(follows_demand(demand) + np.outer(demand**2, [0.3, -0.2, 0, 0.2, -0.3, 0.1, 0, 0.2]), 4000)


@pytest.mark.parametrize("biases", [{"t1": 0.25}, {"t2": -0.3, "t5": 0.2, "t6": 0.25}])
def test_at_a_new_load_only_the_biased_tags_are_blamed(biases, tmp_path):
    model, new = new_load()
    event, *later = assert_one_scoring_path(model, biased(new, 600, 800, **biases), tmp_path).events
    assert event.end - new.index[800] < 5
    assert all(one.end - one.start < 10 and len(one.diagnosis.tags) < 3 for one in later)
    assert {tag.name: tag.amplitude for tag in event.diagnosis.tags} == pytest.approx(biases, abs=0.03)


def test_no_lead_in_crosses_a_seam_in_any_chunking(tmp_path):
    model, new = new_load()
    faulty = biased(new, 600, 800, t1=0.25).drop(new.index[560:580])
    faulty.index = pd.date_range("2026-01-01", periods=len(new), freq="min")[faulty.index - new.index[0]]
    assert assert_one_scoring_path(model, faulty, tmp_path).events


def test_a_lone_step_is_held_in_a_tag_that_no_other_explains():
    rng, demand = np.random.default_rng(3), lfilter([0.05], [1, -0.95], np.repeat([0.0, 1, 1, 1], 500))
    own = lfilter([0.05], [1, -0.95], np.repeat([0.0, 0, 1, 0.3, 0.3, 0.3, 0.3, 0.3], 250))
    model, new = split(follows_demand(demand).assign(own=own + 0.02 * rng.normal(size=2000)))
    found = over(model, biased(new, 400, 700, own=0.2))
    assert found[405:700].mean() > 0.95
    assert found[720:].mean() < 0.03


def rig(seed, rows):
    """Fourteen tags that follow two set points through lags and curves. The set points step among eight levels."""
    rng = np.random.default_rng(seed)
    set_points = rng.choice(np.linspace(0.3, 1, 8), (rows, 2))[np.cumsum(rng.random(rows) < 1 / 200)]
    tags = {}
    for j, (lag, share, power) in enumerate(rng.uniform([1.5, 0, 0.5], [10, 1, 2], (14, 3))):
        moved = set_points[0] + lfilter([1 / lag], [1, 1 / lag - 1], set_points - set_points[0], axis=0)
        tags[f"t{j}"] = 10 * (moved @ [share, 1 - share]) ** power + 0.04 * rng.normal(size=rows)
    return pd.DataFrame(tags)


@pytest.mark.parametrize("seed", range(3))
def test_on_a_rig_an_alarm_ends_once_its_fault_is_mended(seed):
    model, new = split(rig(seed, 3500), 2000)
    for tag in ("t1", "t3", "t8"):
        for size in (1.0, 5.0, np.linspace(3, 0, 300)):
            assert over(model, biased(new, 400, 700, **{tag: size * new[tag].std()}))[900:].mean() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_on_a_rig_a_gross_fault_of_all_tags_is_no_load_and_a_blank_row_erases_no_fault(seed):
    model, new = split(rig(seed, 7000), 6000)
    assert over(model, biased(new, 400, 700, **(15 * new.std() * np.resize([1, -1], 14))))[400:700].mean() > 0.95
    faulty = biased(new, 400, 700, t1=3 * new["t1"].std())
    faulty.iloc[450] = np.nan
    assert over(model, faulty)[460:700].mean() > 0.9


def test_on_a_rig_a_later_fault_is_blamed_beside_the_first():
    model, new = split(rig(0, 7200), 6000)
    events = model.monitor(biased(biased(new, 300, 900, t1=3.0), 700, 900, t11=15.0)).events
    assert {tag.name for tag in max(events, key=lambda event: event.peak).diagnosis.tags} == {"t1", "t11"}


def test_a_move_of_every_tag_that_breaks_the_relations_is_a_fault():
    model, new = split(follows_demand(np.sin(np.arange(7000) / 46)), 6000)
    moves = 4 * new.std() * np.random.default_rng(1).choice([-1, 1], 8)
    assert over(model, new + np.outer(np.clip(np.arange(1000) / 50 - 8, 0, 1), moves))[500:].mean() > 0.95


@pytest.mark.parametrize(("fault", "least"), [("one_tag", 0.7), ("ramp", 0.45), ("three_tags", 0.7)])
def test_load_steps(fault, least):
    cases = LoadSteps(fault, 32).cases(1)
    found = np.array([over(fdframe.fit("default", c.training), pd.concat([c.training, c.test]))[1000:] for c in cases])
    assert found[:, :250].mean() < 0.05
    assert found[:, 250:].mean() > least


def test_the_load_steps_faults_lie_where_their_truth_says():
    clean, faulty = (LoadSteps(fault, 1).cases(5)[0] for fault in ("none", "three_tags"))
    (fault,) = faulty.faults
    assert not clean.faults
    assert len(fault.tags) == 3
    assert_same_scores(faulty.test, biased(clean.test, fault.start, fault.stop, **dict.fromkeys(fault.tags, 0.2)))


def test_one_scoring_path_and_any_layout_with_load_counters_and_rounding(tmp_path):
    (case,) = LoadSteps("one_tag", 1).cases(2)
    data = pd.concat([case.training, case.test]).assign(total=np.random.default_rng(0).random(1500).cumsum())
    normal, new = biased(data.iloc[:1000], 150, 155, x4=3.0), data.iloc[1000:].round({"x2": 2})
    new.iloc[[20, 21, 300], 5] = np.nan
    model = fdframe.fit("default", normal)
    wanted = assert_one_scoring_path(model, new, tmp_path).scores
    assert_same_scores(fdframe.fit("default", normal.iloc[:, ::-1]).score(new), wanted)
    assert_same_scores(fdframe.fit("default", normal * 1.8 + 32).score(new * 1.8 + 32), wanted)


def test_the_smallest_bias_is_where_the_score_reaches_its_limit(tmp_path):
    model, data = fdframe.fit("default", plant(3000)), plant(3000, seed=1)
    model.export(tmp_path)
    (path,) = tmp_path.rglob("*sensitivity.csv")
    bias = pd.read_csv(path, index_col="tag")["smallest_bias"]["t2"]
    below, above = (over(model, biased(data, 0, 3000, t2=share * bias))[500:].mean() for share in (0.4, 1.8))
    assert below < 0.2 < 0.8 < above


def test_two_threads_give_what_one_does(monkeypatch):
    data, scores = rig(0, 32_000), []
    for count in (1, 2):
        monkeypatch.setattr("fdframe.numerics.threads._threads", lambda count=count: count)
        scores.append(fdframe.fit("default", data.iloc[:20_000]).score(biased(data, 25_000, 26_000, t1=2.0)))
    assert_same_scores(*scores)
