"""A study's tables for reading, as text that the terminal, Markdown, LaTeX and the report all show."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import attrs

from fdframe.errors import counted
from fdframe.studies.findings import Comparison
from fdframe.studies.metrics import EQUAL_RATE_MARK, METRICS
from fdframe.studies.study import ALWAYS, MAHALANOBIS, Stated

LEADING = ("detection_at_equal_rate", "ari", "wrong_edges", "root_cause", "naming", "isolation", "false_alarms")
"""A data set's recipes are ranked by the first of these that it has."""


@attrs.frozen
class Text:
    """A table's cell: a figure or a name, and what qualifies it."""

    main: str
    aside: str = ""

    def __str__(self) -> str:
        return f"{self.main} ({self.aside})" if self.aside else self.main


@attrs.frozen
class Listing:
    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[Text]]
    caption: str = ""
    words: int = 1
    """How many columns, from the left, hold words and not figures."""


@attrs.frozen(eq=False)
class Standing:
    """The summary of one data set."""

    dataset: str
    figures: dict[tuple[str, str], Any]
    """By recipe and metric."""
    metrics: list[str]
    lead: str | None
    recipes: list[str]
    """Best first."""
    failed: dict[str, int]

    def rank(self, recipe: str) -> float:
        found = self.figures.get((recipe, self.lead or ""))
        return math.inf if found is None or math.isnan(found.rank) else float(found.rank)

    def shown(self, recipe: str, metric: str, interval: bool = True) -> Text:
        if (found := self.figures.get((recipe, metric))) is None:
            return Text("–")
        show = METRICS[metric].shown
        plain = not (interval and found.high - found.low > 1e-12) or METRICS[metric].task == "cost"
        return Text(show(found.value), "" if plain else f"{show(found.low)}–{show(found.high)}".replace("–-", " to -"))


def standings(result: Comparison) -> list[Standing]:
    found = []
    for entry in result.study.data:
        rows = result.summary[result.summary["dataset"] == entry.name]
        figures: dict[tuple[Any, Any], Any] = {(row.recipe, row.metric): row for row in rows.itertuples()}
        failed: Any = result.failures.loc[result.failures["dataset"] == entry.name, "recipe"].value_counts().to_dict()
        present = {*rows["metric"]} - (set() if rows["value"][rows["metric"] == "unjudged"].any() else {"unjudged"})
        metrics = [name for name in result.study.metrics if name in present]
        lead = next((name for name in (*LEADING, *metrics) if name in present), None)
        names = {*rows["recipe"], *failed}
        recipes = [variant.name for variant in result.study.variants if variant.name in names]
        standing = Standing(entry.name, figures, metrics, lead, recipes, failed)
        found.append(attrs.evolve(standing, recipes=sorted(recipes, key=standing.rank)))
    return found


def _mark(result: Comparison) -> str:
    return EQUAL_RATE_MARK.format(100 * result.study.settings.rate)


def ranking(result: Comparison, standing: Standing, brief: bool = False) -> Listing:
    """``brief`` keeps what fits a terminal."""
    metrics = standing.metrics
    if brief:
        metrics = [name for name in metrics if name in (*LEADING, "detection", standing.lead)]
    rows = []
    for recipe in standing.recipes:
        failed, rank = standing.failed.get(recipe), standing.rank(recipe)
        aside = f"{counted(failed, 'cell')} failed" if failed else "floor" if recipe in (ALWAYS, MAHALANOBIS) else ""
        figures = [standing.shown(recipe, name, not brief) for name in metrics]
        rows.append([Text("–" if math.isinf(rank) else f"{rank:.0f}"), Text(recipe, aside), *figures])
    said = [f"Ranked by: {METRICS[standing.lead].title}." if standing.lead else "No cell gave a figure."]
    if not brief and any(cell.aside for row in rows for cell in row[2:]):
        said.append("With 95% intervals across cases.")
    if standing.failed:
        said.append("A recipe with a failed cell is not ranked, and its figures cover only the other cells.")
    if "detection_at_equal_rate" in metrics:
        said.append(_mark(result))
    heads = ["Rank", "Recipe", *(METRICS[name].heading for name in metrics)]
    return Listing(standing.dataset, heads, rows, " ".join(said), 2)


def overview(result: Comparison, every: Sequence[Standing]) -> Listing:
    """Each recipe on each data set: detection beside the false alarms that it took, or else the leading metric."""
    rows, heads = [], ["Recipe", "Mean rank"]
    for one in every:
        is_pair = {"detection", "false_alarms"} <= {*one.metrics}
        heads.append(one.dataset if is_pair or not one.lead else f"{one.dataset}: {METRICS[one.lead].heading}")
    for variant in result.study.variants:
        recipe, cells, ranks = variant.name, [], []
        for one in every:
            names = (
                ["detection", "false_alarms"] if {"detection", "false_alarms"} <= {*one.metrics} else [one.lead or ""]
            )
            text = " / ".join(one.shown(recipe, name, False).main for name in names)
            cells.append(Text(text, f"{one.failed[recipe]} failed" if recipe in one.failed else ""))
            if recipe in one.failed or (recipe, one.lead) in one.figures:
                tied = sum(one.rank(other) == one.rank(recipe) for other in one.recipes)
                ranks.append(min(one.rank(recipe) + (tied - 1) / 2, len(one.recipes)))
        if ranks:
            rows.append((sum(ranks) / len(ranks), recipe, cells))
    caption = (
        "A pair of figures is detection / false alarms obtained, in per cent. The mean rank is over the data sets "
        "that a recipe ran on, each ranked as in its own table: for detection at an equal rate, which uses test rows. "
        "Ties share their places, and a failure counts as last."
    )
    rows.sort(key=lambda row: row[0])
    return Listing(
        "All data sets", heads, [[Text(name), Text(f"{rank:.1f}"), *cells] for rank, name, cells in rows], caption
    )


def paired(result: Comparison, standing: Standing) -> Listing | None:
    """The leader against each of the others."""
    table, best = result.comparisons, standing.recipes[0] if standing.recipes else ""
    table = table[(table["dataset"] == standing.dataset) & (table["metric"] == standing.lead) & table["p"].notna()]
    if standing.lead is None or table.empty:
        return None
    metric, rows = METRICS[standing.lead], {}
    for row in table[(table["recipe"] == best) | (table["against"] == best)].to_dict("records"):
        sign, other = (1, row["against"]) if row["recipe"] == best else (-1, row["recipe"])
        low, high = map(metric.shown, sorted([sign * row["low"], sign * row["high"]]))
        score = "{} / {} / {}".format(*[row["wins"], row["ties"], row["losses"]][::sign])
        lead = Text(metric.shown(sign * row["difference"] + 0.0), f"{low} to {high}")
        rows[other] = [Text(other), lead, Text(score), Text(f"{row['p']:.2g}"), Text(f"{row['p_holm']:.2g}")]
    heads = ["Against", f"Difference in: {metric.heading}", "Cases won / tied / lost", "p", "p, Holm"]
    caption = "Paired by case, with 95% intervals. Holm's correction covers all the pairs of recipes that were tested."
    ordered = [rows[name] for name in standing.recipes if name in rows]
    return Listing(f"{standing.dataset}: {best} against the others", heads, ordered, caption)


def stated(result: Comparison) -> Listing | None:
    rows = [
        [Text(claim.what), Text(str(claim.paper)), Text(_ours(result, claim)), Text(claim.remark)]
        for claim in result.study.settings.stated
    ]
    return (
        Listing("The paper's figures beside ours", ["What", "Stated", "Ours", "Remark"], rows, "", 4) if rows else None
    )


def _ours(result: Comparison, claim: Stated) -> str:
    said = []
    for recipe in claim.recipe:
        metric, counts, failures = METRICS[claim.metric], result.counts, result.failures
        rows, failed = (
            table[(table["recipe"] == recipe) & (table["dataset"] == claim.dataset)] for table in (counts, failures)
        )
        if claim.case:
            rows, failed = (table[table["case"] == claim.case] for table in (rows, failed))
        part, whole = rows.loc[rows["metric"] == claim.metric, ["part", "whole"]].sum()
        figure = f"{metric.shown(part / whole)}{' ' * (metric.unit != '%')}{metric.unit}".strip() if whole else "none"
        figure += f" ({counted(len(failed), 'cell')} failed)" if len(failed) else ""
        said.append(f"{recipe}: {figure}" if len(claim.recipe) > 1 else figure)
    return "; ".join(said) or "–"


def markdown(listing: Listing) -> str:
    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = f"|{'|'.join('---' if j < listing.words else '--:' for j in range(len(listing.heads)))}|"
    lines = [f"## {markdown_text(listing.title)}", "", line(listing.heads), rule, *map(line, listing.rows)]
    return "\n".join([*lines, *(["", markdown_text(listing.caption)] if listing.caption else []), ""])


def markdown_text(text: object) -> str:
    return re.sub(r"[\\`*\[\]<>|&#~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
}


def latex(listing: Listing) -> str:
    """It needs the package booktabs."""

    def text(cell: object) -> str:
        return " ".join(str(cell).split()).translate(str.maketrans(_LATEX))

    def line(cells: Sequence[object]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    count = len(listing.heads)
    columns = (
        r"p{0.22\linewidth}" * count if listing.words == count else "l" * listing.words + "r" * (count - listing.words)
    )
    head = [r"\begin{table}", r"\centering", rf"\caption{{{text(listing.title)}. {text(listing.caption)}}}"]
    body = [r"\toprule", line(listing.heads), r"\midrule", *map(line, listing.rows), r"\bottomrule"]
    return "\n".join([*head, rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}", r"\end{table}", ""])
