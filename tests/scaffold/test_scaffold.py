"""``.ci/scaffolds`` installs each kind in a fresh environment. These are the quick checks, and the tutorial."""

import json
import os
import re
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import fdframe
from benchmarks.tennessee import rates, run
from fdframe.testing import verify


@pytest.mark.parametrize("kind", ["detector", "feature", "fusion", "isolator", "clusterer"])
def test_each_kind_conforms(cli, kind):
    cli("new-plugin", "my-step", "--kind", kind)
    verify(kind, "my-step", plugins=[f"my-step/fdframe_my_step/{kind}.py"])


def test_the_detector_is_short_and_finds_fault_6(cli, public_data):
    cli("new-plugin", "mine")
    step = Path("mine/fdframe_mine/detector.py")
    assert len(step.read_text().splitlines()) <= 30
    assert rates(fdframe.fit({"detector": "mine"}, run("d00_te"), plugins=[step])).by_fault[6] >= 95


@pytest.mark.parametrize("name", ["../up", "My Step", "9lives", "a" * 31, "a--b", "mine\n", "pca", "core", "plugins"])
def test_a_name_that_cannot_work_is_refused_and_nothing_is_written(cli, name):
    assert "name" in cli("new-plugin", name, status=2).stderr
    assert not list(Path().iterdir())


def test_an_authors_work_is_never_written_over(cli):
    cli("new-plugin", "mine")
    Path("mine/README.md").write_text("my own")
    assert "already exists" in cli("new-plugin", "mine", status=2).stderr
    assert Path("mine/README.md").read_text() == "my own"


def test_the_tutorial_runs_as_it_is_written(tmp_path):
    """In an environment that sees this one's packages, so that ``pip install`` leaves no trace here."""
    home, work = tmp_path / "env", tmp_path / "work"
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (packages / "outer.pth").write_text(
        "".join(f"import site; site.addsitedir({p!r})\n" for p in site.getsitepackages())
    )
    for command in ("fdframe", "pip", "pytest"):
        (home / "bin" / command).write_text(f'#!/bin/sh\nexec "{home}/bin/python" -m {command} "$@"\n')
        (home / "bin" / command).chmod(0o755)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    env |= {"PATH": f"{home}/bin{os.pathsep}{env['PATH']}", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    work.mkdir()

    guide = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    blocks = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', guide, re.MULTILINE | re.DOTALL)
    blamed = []
    for language, title, text in blocks:
        if title:
            (work / title).write_text(text)
        elif language == "sh":
            done = subprocess.run(["sh", "-ec", text], cwd=work, env=env, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stdout + done.stderr
            if "monitor plant.fdm" in text:
                blamed.append(json.loads((work / "out/events.json").read_text())[-1]["diagnosis"]["tags"][0]["name"])
        else:
            assert language == "text", "a block of the guide is neither run nor written to a file"
    assert blamed == ["tag3"]
