import io
import json
import pickle
import zipfile

import attrs
import numpy as np
import pytest

import fdframe
from fdframe.plugin import Score, hookimpl
from tests.support import plant


@pytest.fixture
def saved(tmp_path):
    fdframe.fit("pca", plant()).save(tmp_path / "m.fdm")
    return tmp_path / "m.fdm"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (members | change(members)).items():
            archive.writestr(name, content)


def replacing(old, new):
    def change(members):
        assert old in members["model.json"]
        return {"model.json": members["model.json"].replace(old, new, 1)}

    return change


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_model_file_is_json_and_arrays_with_its_recipe_filled_in(saved):
    with zipfile.ZipFile(saved) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}
        assert json.loads(archive.read("model.json"))["version"] == 1
    assert fdframe.load(saved).recipe["calibration"] == {"folds": {"count": 5, "gap": 10}}


def test_saving_a_loaded_model_gives_the_same_bytes(saved):
    fdframe.load(saved).save(saved.with_name("again.fdm"))
    assert saved.with_name("again.fdm").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (replacing(b'"version": 1', b'"version": 99'), "format version is 99.*upgrade fdframe"),
        (replacing(b'"baseline.FittedPca"', b'"os.system"'), 'the plugin "os" is not installed'),
        (replacing(b'"baseline.FittedPca", "version": 1', b'"baseline.FittedPca", "version": 2'), "upgrade the plugin"),
        (replacing(b'"factor": ', b'"factor": 9'), "no longer gives the scores"),
        (replacing(b'"loadings"', b'"other"'), "damaged"),
        (replacing(b'"model": ', b'"model": ' + b"[" * 200 + b"]" * 200 + b', "x": '), "nested"),
        (lambda _: {"model.json": b"[" * 1_000_000}, "damaged"),
        (lambda _: {"model.json": b" " * (33 << 20)}, "too large"),
        (lambda _: {"padding": bytes(100 << 20)}, "too large for its size"),
        (lambda _: {"0.npy": npy(np.zeros(1)).replace(b"(1,), }          ", b"(99999999999,), }")}, "damaged"),
    ],
)
def test_an_altered_file_is_refused_with_the_cause(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(fdframe.ModelFileError, match=message):
        fdframe.load(saved)


def test_a_file_cut_off_or_flipped_anywhere_never_loads_wrong(saved):
    whole, rows = saved.read_bytes(), plant(20, seed=1)
    wanted = fdframe.load(saved).score(rows)
    for place in np.linspace(0, len(whole) - 1, 60).astype(int):
        saved.write_bytes(whole[:place])
        with pytest.raises(fdframe.ModelFileError, match="cut off"):
            fdframe.load(saved)
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            assert fdframe.load(saved).score(rows).equals(wanted)
        except fdframe.ModelFileError:
            continue


def test_loading_runs_no_pickle(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    rewrite(saved, lambda _: {"0.npy": npy(np.array([Trap()], object))})
    (tmp_path / "foreign.fdm").write_bytes(pickle.dumps(Trap()))
    for path in (saved, tmp_path / "foreign.fdm"):
        with pytest.raises(fdframe.ModelFileError, match="not an fdframe model"):
            fdframe.load(path)
    assert not (tmp_path / "ran").exists()


@attrs.frozen(eq=False)
class Holder:
    held: object = None

    def fit(self, data, context):
        return Holder(HELD[0])

    def score(self, table):
        return Score(np.abs(table.values[:, 0] - 200))

    @staticmethod
    @hookimpl
    def fdframe_detectors():
        return {"holder": Holder}


HELD = [None]


def test_plain_values_come_back_as_they_were(tmp_path):
    HELD[0] = {"a": (1, 2.5, None, True), 3: [float("inf"), "文"], ("x", "y"): {"type": "text"}}
    fdframe.fit({"detector": "holder"}, plant(), plugins=[Holder]).save(tmp_path / "m.fdm")
    assert fdframe.load(tmp_path / "m.fdm", plugins=[Holder]).trained.pipeline.detector.held == HELD[0]


def test_a_package_is_named_only_if_its_name_is_safe_to_paste(saved):
    rewrite(saved, replacing(b'"baseline.FittedPca"', b'"gone.Fitted"'))
    rewrite(saved, replacing(b'"packages": {', b'"packages": {"gone": ["two words", "1"], '))
    with pytest.raises(fdframe.ModelFileError, match=r"is not installed; install it$"):
        fdframe.load(saved)


def test_a_save_that_fails_leaves_the_earlier_file(saved):
    HELD[0], before = object(), saved.read_bytes()
    with pytest.raises(fdframe.ModelFileError, match=r"cannot store a builtins\.object"):
        fdframe.fit({"detector": "holder"}, plant(), plugins=[Holder]).save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def test_an_older_version_goes_through_its_plugins_upgrade(tmp_path, monkeypatch):
    HELD[0] = 5
    fdframe.fit({"detector": "holder"}, plant(), plugins=[Holder]).save(tmp_path / "m.fdm")
    monkeypatch.setattr(Holder, "VERSION", 2, raising=False)
    with pytest.raises(fdframe.ModelFileError, match="no upgrade from version 1"):
        fdframe.load(tmp_path / "m.fdm", plugins=[Holder])
    monkeypatch.setattr(Holder, "upgrade", lambda state, version: state["absent"], raising=False)
    with pytest.raises(fdframe.ModelFileError, match=r"upgrade of Holder\.Holder from version 1 failed: KeyError"):
        fdframe.load(tmp_path / "m.fdm", plugins=[Holder])
    monkeypatch.setattr(Holder, "upgrade", lambda state, version: {"held": (state["held"], version)}, raising=False)
    assert fdframe.load(tmp_path / "m.fdm", plugins=[Holder]).trained.pipeline.detector.held == (5, 1)
