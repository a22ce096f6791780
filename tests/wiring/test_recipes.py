import json

import jsonschema
import pytest
import yaml

import fdframe
from fdframe.model.recipe import Recipe, load_recipe
from fdframe.wiring import documents
from fdframe.wiring.overrides import vary
from fdframe.wiring.registry import installed
from fdframe.wiring.schema import schema
from fdframe.wiring.settings import plain

SHIPPED = installed().names("recipe")


def load(source, settings=None):
    return load_recipe(documents.parse(source, "r.yaml") if ":" in source else source, settings or {}, installed())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "detector: {pca: {varience: 0.9}}",
            'detector.pca.varience: no such setting (set to 0.9); did you mean "variance"?',
        ),
        ("detector: pac", 'detector: no detector is called "pac"; did you mean "pca"?'),
        ("detecter: pca", 'detecter: no such setting (set to "pca"); did you mean "detector"?'),
        ("detector: standardize", '"standardize" is among the features'),
        ("detector: {pca: {variance: 90}}", "detector.pca.variance: must be above 0 and at most 1, but is 90"),
        ("detector: {pca: {variance: high}}", 'detector.pca.variance: expected a number, but found "high"'),
        ("detector: {pca: {components: 2.7}}", "components: expected a whole number or null, but found 2.7"),
        ("detector: {pca: {components: true}}", "but found true"),
        ("detector: {pca: {statistics: [spe]}}", 'did you mean "SPE"?'),
        ("detector: {pca: 0.9}", "detector.pca: expected settings written as {name: value}, but found 0.9"),
        ("detector: {pca: , variance: 0.9}", 'detector: a step has one name, but found ["pca", "variance"]'),
        ("detector: [pca, mahalanobis]", "detector: expected the name of a detector"),
        ("{features: [{lag: {lags: -1}}], detector: pca}", "features.lag.lags: must be at least 0"),
        ("detector: {ensemble: {}}", "detector.ensemble.members: this setting is required"),
        (
            "detector: {ensemble: {members: [{pipeline: {detector: pcb}}]}}",
            "detector.ensemble.members.pipeline.detector:",
        ),
        ("detector: {pipeline: {features: [lag]}}", "detector.pipeline: a pipeline needs a detector"),
        ("{detector: pca, alarm: {exceedances: 6}}", "alarm: 6 exceedances cannot fall in 5 rows"),
        ("{detector: pca, false_alarms: 1}", "false_alarms: must be"),
        ("features: [standardize]", "it does nothing"),
        ("detector: pca\ndetector: mahalanobis", 'line 2 is not valid YAML: "detector" is given twice'),
        ("detector: [pca", "r.yaml, line 1 is not valid YAML"),
        ("detector: os.system", 'no detector is called "os.system"'),
        ("defualt", 'no recipe is called "defualt"; did you mean "default"?'),
        ("nowhere.yaml", "cannot open the recipe nowhere.yaml"),
    ],
)
def test_a_mistake_is_named_with_its_path_and_value(text, message):
    with pytest.raises(fdframe.RecipeError) as caught:
        load(text)
    assert message in str(caught.value)


def test_yaml_has_no_surprises():
    found = documents.parse("[1e-3, NO, on, 010, 12:30, 2026-01-01, true, null, -4, .5]", "r")
    assert found == [0.001, "NO", "on", "010", "12:30", "2026-01-01", True, None, -4, 0.5]


def test_a_recipe_is_checked_before_the_data():
    with pytest.raises(fdframe.RecipeError, match="varience"):
        fdframe.fit("pca", object(), settings={"detector.pca.varience": 0.5})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_file_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "mine.yaml"
    path.write_bytes("description: 锅炉\r\ndetector:\r\n  pca: {variance: 8e-1}\r\n".encode(encoding))
    assert load_recipe(path, {}, installed()).detector.variance == 0.8


def test_loading_runs_no_code(tmp_path):
    with pytest.raises(fdframe.RecipeError, match="plain data"):
        load(f"detector: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("detector: " + "[" * 100_000, "nested"),
        ("detector: &a [*a]", "nested"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)), "values"),
        ("description: " + "x" * 300_000, "too large"),
    ],
    ids=["deep", "circular", "aliases", "large"],
)
def test_a_nested_or_oversized_recipe_is_refused(text, message):
    with pytest.raises(fdframe.RecipeError, match=message):
        load(text)


def test_overrides_reach_every_setting():
    changes = {
        "detector.pca.variance": 0.5,
        "features.lag.lags": 3,
        "alarm.window": 7,
        "calibration.folds.count": 4,
        "isolation": "rbc",
    }
    recipe = load("dpca", changes)
    assert (recipe.detector.variance, recipe.features[1].lags, recipe.alarm.window) == (0.5, 3, 7)
    assert (recipe.calibration.count, len(recipe.isolation), recipe.alarm.exceedances) == (4, 1, 3)
    assert load("dpca", {"features.1.lag.lags": 1}).features[1].lags == 1
    assert load("mahalanobis", {"detector.mahalanobis.ridge": 0.1}).detector.ridge == 0.1


@pytest.mark.parametrize(
    ("path", "message"),
    [("detector.pac.variance", 'did you mean "pca"'), ("features.lga.lags", 'did you mean "lag"'), ("a..b", "path")],
)
def test_a_wrong_override_is_named(path, message):
    with pytest.raises(fdframe.RecipeError, match=message):
        load("dpca", {path: 1})


def test_overrides_leave_the_callers_dict_alone():
    recipe = {"detector": {"pca": {"variance": 0.7}}}
    load_recipe(recipe, {"detector.pca.variance": 0.5}, installed())
    assert recipe == {"detector": {"pca": {"variance": 0.7}}}


def test_vary_changes_one_nested_setting():
    step = load("detector: {pipeline: {features: [lag], detector: pca}}").detector
    changed = vary(step, "pipeline.detector.pca.variance", 0.3, installed())
    assert (changed.detector.variance, changed.features, step.detector.variance) == (0.3, step.features, 0.9)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_recipe_meets_the_schema_and_survives_being_filled_in(name):
    registry, recipe = installed(), load(name)
    filled = json.loads(json.dumps(plain(recipe, Recipe, registry)))
    assert recipe.description
    assert load(yaml.safe_dump(filled)) == recipe
    for document in (filled, documents.parse(registry.find("recipe", name).read_bytes(), name)):
        jsonschema.Draft202012Validator(schema(Recipe, registry)).validate(document)


@pytest.mark.parametrize("wrong", [{"detector": "pac"}, {"detector": {"pca": {"variance": 2}}}, {"detecter": "pca"}])
def test_the_schema_refuses_what_the_loader_does(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(wrong, schema(Recipe, installed()))
