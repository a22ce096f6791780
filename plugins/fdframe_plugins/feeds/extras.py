"""What the sources that connect must have before they start."""

from importlib.util import find_spec
from pathlib import Path

from fdframe.plugin import Link, RecipeError


def require(module: str, extra: str, link: Link, *files: str | None) -> None:
    if find_spec(module) is None:
        raise RecipeError(f'{link.parts.scheme} needs an extra; install it with: pip install "fdframe[{extra}]"')
    if not link.parts.hostname:
        raise RecipeError(f"the URL names no host; write it like {link.parts.scheme}://host:port")
    for file in filter(None, files):
        if not Path(file).is_file():
            raise RecipeError(f"there is no file {file}; give the path of the certificate or key")
