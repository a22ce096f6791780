"""Fills an HTML template. Each page is one file that opens offline, and users' text in it stays text."""

from functools import cache
from typing import Any

import jinja2

from fdframe.errors import counted, listing
from fdframe.output import charts, wording


def render(package: str, template: str, /, **values: Any) -> str:
    """``template`` is one of ``package``'s, and may extend this package's."""
    return _environment(package).get_template(template).render(**values)


@cache
def _environment(package: str) -> jinja2.Environment:
    """Kept, since compiling the templates takes longer than filling them."""
    from plotly.offline import get_plotlyjs

    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, "fdframe.output")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"wording": wording, "counted": counted, "listing": listing, "spec": charts.plotly_spec}
    environment.globals["plotly"] = get_plotlyjs
    return environment
