"""Writes a new plugin package from the templates beside this file."""

import re
from importlib.metadata import version
from pathlib import Path

import jinja2

from fdframe.errors import RecipeError
from fdframe.output.files import Content, write_all
from fdframe.wiring.registry import installed

LONGEST_NAME = 30


def write_package(name: str, kind: str, folder: Path) -> Path:
    """Write the package into a new or empty folder, and give the file that holds its step."""
    _check(name, kind, folder)
    words = re.split("[-_]", name)
    module = "_".join(["fdframe", *words])
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    values = {
        "name": name,
        "kind": kind,
        "module": module,
        "package": module.replace("_", "-"),
        "cls": "".join(word.capitalize() for word in [*words, *([] if words[-1] == kind else [kind])]),
        "version": version("fdframe"),
    }
    step = folder / module / f"{kind}.py"
    sources = {
        folder / "pyproject.toml": "pyproject.toml",
        folder / "README.md": "README.md",
        folder / module / "__init__.py": "init.py",
        folder / module / "recipe.yaml": "recipe.yaml",
        step: step.name,
        folder / "tests" / f"test_{module}.py": "tests.py",
    }
    contents: dict[Path, Content] = {
        path: templates.get_template(f"{source}.jinja").render(values) for path, source in sources.items()
    }
    write_all({**contents, folder / module / "py.typed": ""})
    return step


def _check(name: str, kind: str, folder: Path) -> None:
    if len(name) > LONGEST_NAME or not re.fullmatch("[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise RecipeError(
            f'"{name[:80]}" cannot name a plugin; use up to {LONGEST_NAME} small letters, digits, - and _, '
            "starting with a letter, like slow-features"
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise RecipeError(f"{folder} already exists; choose another name, or move it away")
    registry = installed()
    if name in {"plugins", *registry.plugins, *registry.broken, *registry.names(kind), *registry.names("recipe")}:
        raise RecipeError(f'an installed plugin, {kind} or recipe is already called "{name}"; choose another name')
