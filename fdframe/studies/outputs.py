"""The files that a study writes."""

from __future__ import annotations

import platform
from typing import Any

import yaml

from fdframe.errors import counted, listing
from fdframe.output.files import Content, csv_of, json_of
from fdframe.output.pages import render
from fdframe.studies import charts, tables
from fdframe.studies.cases import digest
from fdframe.studies.findings import Comparison
from fdframe.studies.plan import Plan
from fdframe.studies.study import Study
from fdframe.wiring.registry import Registry
from fdframe.wiring.settings import plain, summary_of

OUTPUTS = (
    "results.csv", "summary.csv", "comparisons.csv", "failures.csv", "tables.md", "tables.tex", "record.json",
    "report.html",
)  # fmt: skip


def record_of(study: Study, plan: Plan, registry: Registry) -> dict[str, Any]:
    """All that is needed to run the study again, and to tell whether the data was the same."""
    owners, datasets = {id(entry.item): entry.owner for entry in registry.entries}, {}
    for entry in study.data:
        trials, kind = [trial for trial in plan.trials if trial.dataset == entry.name], type(entry.dataset)
        cases = [
            {"case": one.case.name, "seed": one.seed, "training_sha256": one.fitted_on, "test_sha256": one.tested_on}
            for one in trials
        ]
        datasets[entry.name] = {
            "description": summary_of(kind),
            "credit": str(getattr(entry.dataset, "credit", f"the plugin {owners.get(id(kind))}")),
            "licence": str(getattr(entry.dataset, "licence", "that of its plugin")),
            "settings": plain(entry.dataset, kind, registry),
            "sha256": digest(cases),
            "cases": cases,
        }
    record = {
        "study": study.name,
        "versions": plan.versions,
        "platform": platform.platform(),
        "seeds": study.settings.seeds,
        "metrics": study.metrics,
        "recipes": {variant.name: variant.document for variant in study.variants if variant.document},
        "datasets": datasets,
        "source": study.document,
    }
    return dict(_as_json(record))


def _as_json(value: Any) -> Any:
    """JSON has no infinity, which a setting may be."""
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    is_plain = value is None or isinstance(value, str | int) or (isinstance(value, float) and value - value == 0)
    return value if is_plain else str(value)


def contents(result: Comparison) -> dict[str, Content]:
    standings, settings = tables.standings(result), result.study.settings
    first = [one for one in (tables.stated(result), len(standings) > 1 and tables.overview(result, standings)) if one]
    sections = [(one, tables.ranking(result, one), tables.paired(result, one)) for one in standings]
    every = [*first, *(table for _, *both in sections for table in both if table)]
    credits = [
        f"{name}: {one['credit']}. Licence: {one['licence']}." for name, one in result.record["datasets"].items()
    ]
    text = [f"# {tables.markdown_text(result.study.name)}\n"]
    text += [f"{tables.markdown_text(line)}\n" for line in (settings.description, *settings.notes) if line]
    text += [*map(tables.markdown, every), "## Data\n", *(f"- {tables.markdown_text(line)}" for line in credits), ""]
    frames = (result.results, result.summary, result.comparisons, result.failures)
    files = [
        *(csv_of(frame, index=False) for frame in frames),
        "\n".join(text),
        "\n".join(["% These tables need \\usepackage{booktabs}.", *map(tables.latex, every)]),
        json_of(result.record),
        _page(result, first, sections),
    ]
    return dict(zip(OUTPUTS, files, strict=True))


def failure_lines(result: Comparison) -> list[str]:
    """One for each recipe and data set, with the first reason."""
    lines = []
    for (recipe, dataset), rows in result.failures.groupby(["recipe", "dataset"], sort=False):
        cases = listing(rows["case"].unique(), 3)
        lines.append(
            f"{recipe} failed in {counted(len(rows), 'cell')} of {dataset} ({cases}): {rows['reason'].iloc[0]}"
        )
    return lines


def _page(result: Comparison, first: list[tables.Listing], sections: list[Any]) -> str:
    return render(
        "fdframe.studies",
        "study.html",
        result=result,
        first=first,
        sections=[(*section, charts.figures(result, section[0])) for section in sections],
        failures=failure_lines(result),
        source=yaml.safe_dump(result.record["source"], sort_keys=False, allow_unicode=True, width=110),
    )
