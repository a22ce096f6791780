import json

import numpy as np
import pandas as pd
import pytest

import fdframe
from fdframe_plugins.ihc_bn import kiln
from tests.support import assert_one_scoring_path

CAUSES = ["M", "C", "B"]
DESIGN = "features: [discretize]\nisolation: {bn_posterior: {target: T, causes: [M, C, B]}}\n"


def named(diagnosis):
    return [f"{cause.name} {cause.state}" for cause in diagnosis.causes]


@pytest.fixture(scope="module")
def valves():
    """An open valve always gives flow, and a shut one never. The pump has a say in the pressure."""
    rng = np.random.default_rng(0)
    valve, pump = rng.random((2, 1000)) < 0.2
    columns = {"valve": ("shut", "open", valve), "flow": ("none", "some", valve), "drip": ("dry", "wet", valve)}
    columns |= {"pump": ("on", "off", pump), "pressure": ("full", "low", valve | pump)}
    return pd.DataFrame({tag: np.where(marked, yes, no) for tag, (no, yes, marked) in columns.items()})


@pytest.mark.parametrize("hidden", [CAUSES, []])
def test_the_kiln_has_93_percent_of_its_causes_named(model, hidden):
    rng = np.random.default_rng(5)
    test, truth = kiln.simulate(kiln.random_slips(2500, rng), rng)
    rows = test.drop(columns=hidden)
    assert np.mean([named(model.diagnose(rows[i : i + 1]))[:1] == [one] for i, one in enumerate(truth) if one]) >= 0.93


def test_from_a_recipe_file_to_a_cause_on_the_command_line(cli, tmp_path, normal, upset):
    (tmp_path / "kiln.yaml").write_text(DESIGN)
    normal.to_csv("normal.csv")
    upset(0, 0, -1).drop(columns=CAUSES).to_csv("upset.csv")
    cli("fit", "kiln.yaml", "normal.csv", "-o", "kiln.fdm")
    first = json.loads(cli("diagnose", "kiln.fdm", "upset.csv", "--json").stdout)["causes"][0]
    assert (first["name"], first["state"]) == ("B", "low")
    cli("show", "kiln.fdm", "-o", "out")
    assert "The learnt network" in (tmp_path / "out/report.html").read_text()


def test_a_measured_cause_that_works_against_the_fault_is_not_named(fit, normal, upset):
    model = fit(normal, target="T", causes=CAUSES)
    assert named(model.diagnose(upset(0, 1, 0)))[0] == "C high"
    assert set(named(model.diagnose(upset(-1, 1, -1).assign(T=1440.0)))) == {"M low", "C high"}


def test_a_measured_cause_weighs_its_effect_on_the_target(fit, valves):
    model = fit(valves, target="pressure", causes=["valve", "pump"], smoothing=0, required=[["valve", "pressure"]])
    row = pd.DataFrame({"valve": ["open"], "pressure": ["low"]})
    valve = next(cause for cause in model.diagnose(row).causes if cause.name == "valve")
    assert valve.weight == pytest.approx(1 - (valves["pump"] == "off").mean())


def test_empty_cells_are_no_evidence_and_rows_are_averaged(model, upset):
    def weights(rows):
        return pd.Series(
            {(cause.name, cause.state): cause.weight for cause in model.diagnose(rows).causes}
        ).sort_index()

    rows = upset(1, 0, 0, rows=3).assign(M=np.nan, C=np.nan, B=np.nan)
    rows.loc[rows.index[1], "I"] = np.nan
    np.testing.assert_allclose(weights(rows), sum(weights(rows[i : i + 1].dropna(axis=1)) for i in range(3)) / 3)


def test_a_state_never_seen_is_no_evidence(fit, valves):
    for frame, strange in (valves, "flooded"), (valves.assign(drip=2 * (valves["drip"] == "wet")), 7):
        model = fit(frame, target="pressure", causes=["valve", "pump"])
        row = pd.DataFrame({"pressure": ["low"]})
        assert model.diagnose(row.assign(drip=strange)).causes == model.diagnose(row).causes != []


def test_impossible_evidence_is_smoothed_or_else_explained(fit, valves):
    row = pd.DataFrame({"flow": ["some"], "drip": ["dry"], "pressure": ["low"]})
    settings = {"target": "pressure", "causes": ["valve"], "required": [["valve", "flow"], ["valve", "drip"]]}
    assert 0 < fit(valves, **settings).diagnose(row).causes[0].weight < 1
    with pytest.raises(fdframe.FdframeError, match=r"evidence is impossible.*smoothing"):
        fit(valves, smoothing=0, **settings).diagnose(row)


def test_the_normal_state_may_be_given(fit, valves):
    model = fit(valves, target="pressure", causes=["valve"], normal={"valve": "open"})
    assert named(model.diagnose(pd.DataFrame({"pressure": ["full"]}))) == ["valve shut"]


def test_the_paper_looks_at_the_target_alone(fit, normal, upset):
    model = fit(normal, "ihc-bn-paper", target="T", causes=CAUSES)
    coal, feed = upset(0, 1, 0).assign(T=1440.0), upset(-1, 0, 0).assign(T=1440.0)
    assert model.diagnose(coal).causes == model.diagnose(feed).causes != []


def test_without_causes_the_learnt_parents_stand_in_and_the_user_is_told(fit, valves):
    model = fit(valves[["valve", "pump", "pressure"]], target="pressure")
    assert sorted(named(model.diagnose(pd.DataFrame({"pressure": ["low"]})))) == ["pump off", "valve open"]
    assert any("learnt parents of pressure: valve, pump" in note for note in model.notes)


def test_without_a_target_it_only_learns(fit, normal, upset, tmp_path):
    model = fit(normal)
    assert model.diagnose(upset(1, 0, 0)).causes == []
    assert {"network.bif", "network.graphml", "limits.csv"} <= {path.name for path in model.export(tmp_path)}


def test_a_saved_model_diagnoses_alike(model, upset, tmp_path):
    model.save(tmp_path / "kiln.fdm")
    rows = upset(0, -1, 0).drop(columns=CAUSES)
    assert fdframe.load(tmp_path / "kiln.fdm").diagnose(rows) == model.diagnose(rows)


@pytest.mark.parametrize("hidden", [CAUSES, []])
def test_a_detector_raises_each_event_and_the_network_names_it(fit, hidden, tmp_path):
    (case,) = kiln.Kiln().cases(0)
    model = fit(case.training, "root-cause", target="T", causes=CAUSES)
    result = model.monitor(case.test.drop(columns=hidden))
    for fault in case.faults:
        middle = case.test.index[(fault.start + fault.stop) // 2]
        (event,) = [one for one in result.events if one.kind == "process" and one.start <= middle <= one.end]
        assert named(event.diagnosis)[0] == fault.name
    result.report(tmp_path / "report.html")
    assert "Root causes in the network" in (tmp_path / "report.html").read_text()
    assert_one_scoring_path(model, case.test.drop(columns=hidden)[220:330], tmp_path)


def test_the_network_may_have_limits_of_its_own_beside_a_detector(fit, normal, upset):
    model = fit(normal, "root-cause", target="T", causes=CAUSES, features=[{"discretize": {"limits": kiln.LIMITS}}])
    assert model.trained.isolators[0].features[0].cuts["T"].tolist() == [1377.5, 1422.5]
    assert named(model.diagnose(upset(1, 0, 0, rows=1)))[0] == "M high"


def test_constant_and_crowded_columns_are_left_out_with_a_note(fit, normal, model, upset):
    cluttered = fit(normal.assign(speed=3.5, batch=[f"b{i}" for i in range(4000)]), target="T", causes=CAUSES)
    assert cluttered.diagnose(upset(0, 1, 0).assign(batch="b7")) == model.diagnose(upset(0, 1, 0))
    assert "speed" in " ".join(cluttered.notes)
    assert "over 100 states: batch (4,000)" in " ".join(cluttered.notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "NOX2"}, r'target: there is no tag "NOX2".*did you mean "NOx"'),
        ({"target": "T", "causes": ["M", "speed"]}, r'causes: there is no tag "speed", or it was left out as constant'),
        ({"target": "T", "causes": ["T"]}, r'"T" is the target and also a cause'),
        ({"target": "batch"}, r'"batch" is not in the network, since it has 4,000 states'),
        ({"required": [["M", "T"], ["T", "I"], ["I", "M"]]}, r"make a cycle, T -> I -> M -> T"),
        ({"required": [["M", "M"]]}, r"make a cycle, M -> M"),
        ({"required": [["M", "T"]], "forbidden": [["M", "T"]]}, r"M -> T is both required and forbidden"),
        ({"forbidden": [["M", "t"]]}, r'forbidden: there is no tag "t"'),
        ({"normal": {"T": "norml"}}, r'"T" has no state "norml"; did you mean "normal"'),
        ({"learner": "ihcc"}, r'no learner is called "ihcc"; did you mean "ihc"'),
        ({"features": ["standardize"]}, r"end them with discretize"),
        ({"settings": {"features.discretize.limits": {"T": [5, 1]}}}, r"give the lower one first"),
        ({"settings": {"features.discretize.limits": {"Tt": [1, 5]}}}, r'limits: there is no tag "Tt"'),
        ({"target": "T", "settings": {"features.discretize.limits": {"T": [0, 5000]}}}, r"normal in every training"),
    ],
)
def test_a_mistake_gets_a_message_with_its_cause(fit, normal, settings, message):
    with pytest.raises(fdframe.FdframeError, match=message):
        fit(normal.assign(speed=3.5, batch=[f"b{i}" for i in range(4000)]), **settings)


def test_limits_of_size(fit):
    rng = np.random.default_rng(0)
    with pytest.raises(fdframe.FdframeError, match=r'too dense: the required edges give "0" 29 parents'):
        fit(rng.integers(0, 3, (100, 30)), required=[[j, 0] for j in range(1, 30)])
    with pytest.raises(fdframe.FdframeError, match="at most 1,000 tags"):
        fit(rng.integers(0, 3, (60, 1001)))


@pytest.mark.parametrize("learner", ["order_search", "ihc", "hc", "mi_hc", "shc"])
def test_one_column_is_a_network(fit, normal, learner):
    assert fit(normal[["T"]], learner=learner).trained.isolators[0].network.parents == ((),)
