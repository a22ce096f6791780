"""Steps without a package, and what the user reads when a plugin is at fault."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import fdframe
from fdframe.errors import PluginError
from fdframe.wiring.registry import installed
from tests.support import plant

PEAK = '''
import attrs
import numpy as np
from fdframe.plugin import Score, provides, setting


@attrs.frozen(eq=False)
class FittedPeak:
    centre: np.ndarray

    def score(self, table):
        return Score(np.abs(table.values - self.centre).max(axis=1))


@provides("detector", "peak")
@attrs.frozen
class Peak:
    """The furthest column."""

    share: float = setting(0.5, "The quantile that is the centre.", above=0, below=1)

    def fit(self, data, context):
        return FittedPeak(np.quantile(data.values, self.share, axis=0))
'''


@pytest.fixture
def folder(cli):
    plant().to_csv("normal.csv")
    Path("peak.yaml").write_text("detector: peak\nclustering: kmeans")
    Path("mine.py").write_text(PEAK)


def test_every_command_that_needs_a_step_takes_a_file(cli, folder):
    mine = ("--plugin", "mine.py")
    cli("fit", "peak.yaml", "normal.csv", "-o", "m.fdm", *mine)
    cli("monitor", "m.fdm", "normal.csv", "-o", "out", "--no-report", *mine)
    cli("diagnose", "m.fdm", "normal.csv", *mine)
    cli("learn", "m.fdm", "fouling", "normal.csv", *mine)
    cli("show", "m.fdm", "-o", "shown", *mine)
    cli("cluster", "peak.yaml", "normal.csv", "-o", "groups", *mine)
    assert "peak" not in installed().names("detector")
    assert "--plugin FILE" in cli("monitor", "m.fdm", "normal.csv", "-o", "out", status=2).stderr


def test_the_listing_and_the_schema_cover_a_third_party(cli, folder):
    listed = [" ".join(line.split()) for line in cli("plugins", "--plugin", "mine.py").stdout.splitlines()]
    assert "detector peak mine - The furthest column. Settings: share." in listed
    assert any(line.startswith(f"detector pca baseline {fdframe.__version__} ") for line in listed)
    shown = " ".join(cli("plugins", "peak", "--plugin", "mine.py").stdout.split())
    assert "share 0.5 The quantile that is the centre. (above 0, below 1)" in shown
    assert 'did you mean "pca"' in cli("plugins", "pcaa", status=2).stderr
    schema = json.loads(cli("schema", "--plugin", "mine.py").stdout)
    jsonschema.validate({"detector": {"peak": {"share": 0.2}}}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"detector": {"peak": {"share": 2}}}, schema)


def test_every_shipped_plugin_can_be_shown(cli):
    for owner in {entry.owner for entry in installed().entries if entry.kind != "recipe"}:
        assert f"of the plugin {owner} (fdframe " in cli("plugins", owner).stdout


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("import attrs", "import absent", 2, "did not load: ModuleNotFoundError: No module named 'absent' (mine.py,"),
        ("import attrs", "import", 2, '"mine" did not load: SyntaxError'),
        ("import attrs", "raise SystemExit(3)", 2, '"mine" did not load: SystemExit'),
        ('"detector", "peak"', '"detecter", "peak"', 2, 'did you mean "fdframe_detectors"'),
        ("share: float", "share: 'Absent'", 2, 'the settings of the detector "peak" need their types'),
        (".max(axis=1)", "", 1, 'detector "peak" (FittedPeak) of the plugin "mine": score must give an array of'),
        (".max(axis=1)", ".most()", 1, '"peak" (FittedPeak) of the plugin "mine" failed in score: AttributeError'),
        (".max(axis=1)", ".most()", 1, "(mine.py, line 12)"),
        ("return FittedPeak", "FittedPeak", 1, '"peak" (Peak) of the plugin "mine": fit must return the fitted step'),
    ],
)  # fmt: skip
def test_a_faulty_plugin_is_named_and_the_others_still_work(cli, folder, old, new, status, message):
    Path("mine.py").write_text(PEAK.replace(old, new))
    assert message in cli("fit", "peak.yaml", "normal.csv", "-o", "m.fdm", "--plugin", "mine.py", status=status).stderr
    cli("fit", "pca", "normal.csv", "-o", "m.fdm", "--plugin", "mine.py")
    cli("schema", "--plugin", "mine.py")


def test_a_step_that_raises_in_the_middle_of_a_stream_is_named_and_the_stream_goes_on(folder):
    Path("mine.py").write_text(PEAK.replace("return Score(", "assert table.values.min() != 0\n        return Score("))
    stream = fdframe.fit("peak.yaml", plant(), plugins="mine.py").stream()
    with pytest.raises(PluginError, match=r"FittedPeak.* failed in score: AssertionError"):
        stream.push([0.0] * 8)
    assert stream.push(plant().to_numpy()[0]).status == "normal"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_a_file_is_read_as_editors_save_it(folder, encoding, newline):
    Path("my peak.v2.py").write_text(f"# °C\n{PEAK}", encoding, newline=newline)
    fdframe.fit("peak.yaml", plant(), plugins=["my peak.v2.py"]).save("m.fdm")
    assert fdframe.load("m.fdm", plugins=["my peak.v2.py"]).tags


def test_a_file_may_have_the_name_of_an_installed_plugin(cli, folder):
    Path("mine.py").rename("core.py")
    cli("fit", "peak.yaml", "normal.csv", "-o", "m.fdm", "--plugin", "core.py", "--plugin", "core.py")
    assert fdframe.load("m.fdm", plugins=["core.py"]).tags
    assert "cannot open the plugin mine.py" in cli("plugins", "--plugin", "mine.py", status=2).stderr
    assert "not a Python file" in cli("plugins", "--plugin", "normal.csv", status=2).stderr


def python(code, *paths):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_model_follows_its_class_from_a_notebook_to_a_file_to_a_package(folder):
    fit = "import fdframe\nmodel = fdframe.fit({'detector': 'peak'}, fdframe.read('normal.csv'), plugins=[Peak])\n"
    python(PEAK + fit + PEAK + "model.save('m.fdm')")  # The cell is run again before the model is saved.
    assert fdframe.load("m.fdm", plugins=["mine.py"]).recipe["detector"] == {"peak": {"share": 0.5}}

    info = Path("site/peak_watch-2.1.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: peak-watch\nVersion: 2.1\n")
    (info / "entry_points.txt").write_text("[fdframe]\nwatcher = mine\n")
    Path("mine.py").rename("site/mine.py")
    python("import fdframe; fdframe.load('m.fdm').save('packaged.fdm')", "site")
    with pytest.raises(fdframe.ModelFileError, match=r'"watcher" is not installed.*pip install peak-watch==2\.1'):
        fdframe.load("packaged.fdm")
