"""The manual's examples run, its links lead somewhere, and its reference is that of the code.

The plugin tutorial has a test of its own, and so have the live sources and Dask, which need a broker or a server.
"""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fdframe
from docs import settings_page
from fdframe.model.recipe import load_recipe
from fdframe.studies.study import load_study
from fdframe.wiring.documents import parse
from fdframe.wiring.registry import installed

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def simulated(name):
    return installed().find("dataset", name)().cases(0)[0]


def lay_out_files():
    """The files that the examples name, from the simulated boiler."""
    boiler = simulated("demo-boiler")
    normal, faulty = boiler.training.iloc[-1200:], boiler.test.iloc[:700]
    first, second = normal.iloc[:600], normal.iloc[600:]
    files = {
        "plant.csv": pd.concat([normal, faulty]), "normal.csv": normal, "export.csv": normal, "today.csv": faulty,
        "fouling.csv": faulty.iloc[560:680], "january.csv": first, "february.csv": second, "march.csv": first,
        "april.csv": second, "april.csv.gz": second,
    }  # fmt: skip
    for name, frame in files.items():
        frame.to_csv(name)
    first.to_excel("march.xlsx")
    state = np.full(len(boiler.test), "normal", object)
    for fault in boiler.faults:
        state[fault.start : fault.stop] = fault.name
    Path("runs").mkdir()
    for name, rows in {"monday": slice(400), "tuesday": slice(400, 700)}.items():
        boiler.test.assign(state=state).iloc[rows].to_csv(f"runs/{name}.csv")
    fdframe.fit("mahalanobis", normal).save("plant.fdm")


def given(page):
    """The variables that a page's Python takes for granted."""
    if page.name == "ihc-bn.md":
        kiln = simulated("kiln")
        return {"history": kiln.training, "rows": kiln.test.iloc[:5]}
    if page.name == "bridges.md":
        rows = fdframe.read("plant.csv").iloc[:1600]
        place = np.arange(len(rows))
        return {"rows": rows, "labels": np.where((place >= 1430) & (place < 1510), -1, 1), "fold": (place >= 1200) - 1}
    if page.name == "hooks.md":
        import typing

        import attrs

        return {"attrs": attrs, "Floats": np.ndarray, "Any": typing.Any, "np": np}
    return {}


RUNNABLE = [page for page in PAGES if page.name != "plugins.md" and blocks(page, "(?:sh|python)")]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_commands_and_programs_run(page, cli):
    lay_out_files()
    for name, body in re.findall(r'^```yaml title="(.*?)"\n(.*?)^```', page.read_text(encoding="utf-8"), re.S | re.M):
        Path(name).write_text(body)
    commands = "".join(block for block in blocks(page, "sh") if not block.startswith("dask scheduler"))
    for line in commands.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True) or ["make"]
        assert program in ("fdframe", "make", "pip"), line  # CI runs make and pip on a bare machine.
        if program == "fdframe":
            cli(*arguments)
    variables = {"fdframe": fdframe, "__name__": "example", **given(page)}
    for program in blocks(page, "python"):
        exec(program, variables)


def test_the_recipes_are_valid():
    found = [parse(block, page.name) for page in PAGES for block in blocks(page, "yaml")]
    recipes = [document for document in found if {"detector", "isolation", "clustering"} & set(document)]
    assert len(recipes) >= 4
    for recipe in recipes:
        load_recipe(recipe, {}, installed())


def test_the_studies_are_valid():
    studies = [parse(block, "studies.md") for block in blocks(ROOT / "docs/studies.md", "yaml")]
    assert studies
    for study in studies:
        load_study(study, installed())


@pages
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            heads = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", head.lower()).replace(" ", "-") for head in heads], anchor


def test_the_settings_page_is_that_of_the_code():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.text(), "run: make docs"
