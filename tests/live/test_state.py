import json
import zipfile

import pytest

import fdframe
from fdframe.live import links
from fdframe.live.watch import Plan, Watch
from tests.live.rig import (
    Running,
    as_json,
    assert_as_monitor,
    events_of,
    faulty,
    killed_at_random,
    parsed,
    until,
    without_repeats,
)
from tests.support import plant

DATA = faulty()


def test_the_state_of_another_model_is_refused_and_kept(cli, model_file, tmp_path):
    cli("watch", model_file, "--state", "state", input=DATA.to_csv())
    before = (tmp_path / "state").read_bytes()
    fdframe.fit("dpca", plant(2000, seed=5)).save("other")
    assert "another model" in cli("watch", "other", "--state", "state", input="", status=2).stderr
    assert (tmp_path / "state").read_bytes() == before


def test_learning_a_fault_keeps_the_state_valid(cli, model, model_file):
    cli("watch", model_file, "--state", "state", input=DATA.iloc[:190].to_csv())
    model.with_faults({"stuck valve": DATA.iloc[200:230]}).save("wiser")
    lines = parsed(cli("watch", "wiser", "--state", "state", input=DATA.to_csv()).stdout)
    assert events_of(lines, "closed")[0]["diagnosis"]["fault"] == "stuck valve"


def test_a_state_that_is_held_is_refused(cli, model, model_file, tmp_path):
    with Running(model, tmp_path / "plant.csv", state=tmp_path / "state"):
        until((tmp_path / "state").exists)
        (tmp_path / "link").symlink_to("state")
        assert "another process holds" in cli("watch", model_file, "--state", "link", input="", status=2).stderr


@pytest.mark.parametrize("recipe", ["kpca", "mi-block-pca", "dic-ocsvm", "per-mode", "cva"])
def test_other_recipes_go_on_from_their_state(cli, recipe):
    (model := fdframe.fit(recipe, plant(500))).save("model")
    texts = [cli("watch", "model", "--state", "state", input=DATA.iloc[:stop].to_csv()).stdout for stop in (60, 300)]
    assert_as_monitor(parsed("".join(texts)), model, DATA)


def test_other_files_are_never_taken_for_a_state(cli, model_file, tmp_path):
    cli("watch", model_file, "--state", "state", input=DATA.to_csv())
    with zipfile.ZipFile(tmp_path / "state") as old, zipfile.ZipFile(tmp_path / "newer", "w") as new:
        name = old.namelist()[0]
        new.writestr(name, json.dumps(json.loads(old.read(name)) | {"version": 2}))
    (tmp_path / "cut").write_bytes((tmp_path / "state").read_bytes()[:500])
    (tmp_path / "model").write_bytes(model_file.read_bytes())
    for name, message in (("newer", "upgrade fdframe"), ("cut", "damaged"), ("model", "not an fdframe state")):
        before = (tmp_path / name).read_bytes()
        assert message in cli("watch", model_file, "--state", name, input="", status=2).stderr
        assert (tmp_path / name).read_bytes() == before
    assert "reads that file" in cli("watch", "model", "--state", "model", input="", status=2).stderr


def test_an_event_survives_a_crash_even_if_its_rows_never_come_again(cli, model, model_file, tmp_path):
    def crash(_):
        raise BrokenPipeError

    (tmp_path / "plant.csv").write_text(DATA.iloc[:60].to_csv())
    source, _ = links.ends("plant.csv", None, links.Map(), model.registry)
    with pytest.raises(BrokenPipeError):
        Watch(model, Plan(source, state=tmp_path / "state"), crash, print).run()
    lines = parsed(cli("watch", model_file, "--state", "state", input=DATA.iloc[60:].to_csv()).stdout)
    assert_as_monitor(lines, model, DATA)


def test_a_state_that_cannot_be_saved_does_not_stop_the_watch(model, tmp_path):
    with Running(model, tmp_path / "plant.csv", state=tmp_path / "state") as running:
        until((tmp_path / "state").exists)
        until(lambda: running.watch.inbox.down_since and running.watch.inbox.saved)
        until(lambda: _blocked(tmp_path / "state.part"))
        (tmp_path / "plant.csv").write_text(DATA.to_csv())
        running.scored(300)
        running.noted("cannot write")
        (tmp_path / "state.part").rmdir()
    assert_as_monitor(running.lines, model, DATA, ids=False)


def _blocked(draft):
    try:
        draft.mkdir()
    except FileExistsError:
        return False
    return True


@pytest.mark.parametrize("source", ["file", "mqtt"])
def test_sigkill_loses_no_row_and_no_event(models, tmp_path, request, source):
    model, file = models("default" if source == "file" else "dpca")
    data = faulty(480)
    texts, path = as_json(data), tmp_path / "plant.jsonl"
    path.touch()
    broker = request.getfixturevalue("broker") if source == "mqtt" else None

    def feed(first, stop):
        if broker:
            broker.send(("plant", text) for text in texts[first:stop])
        else:
            with path.open("a") as file:
                file.writelines(f"{text}\n" for text in texts[first:stop])

    lines = killed_at_random(file, tmp_path, f"{broker.url}/plant" if broker else path, feed, len(data), 3)
    assert_as_monitor(without_repeats(lines), model, data)
