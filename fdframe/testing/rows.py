"""Checks that call a feature, detector, fusion or clusterer directly."""

from itertools import pairwise

import attrs
import numpy as np

from fdframe.contract.table import Table
from fdframe.model import steps
from fdframe.testing.trial import Trial, copied, require, same, snapshot


def rows_in_equal_rows_out(trial: Trial) -> None:
    table = trial.table()
    for length in (1, 2, len(table.tags)):
        trial.run(table.take(slice(length)))
    output = trial.run(table)
    unknown = output < 0 if trial.kind == "clusterer" else ~np.isfinite(output)
    require(
        unknown.any(axis=1).mean() <= 0.5,
        "it cannot tell most normal rows; look for a division by zero, or a window that never fills",
    )
    if trial.kind == "feature":
        out = steps.run(trial.fitted, table)
        require(
            np.array_equal(out.starts, table.starts) and np.array_equal(out.times, table.times),
            "its output has other times or seams than its input; make it with table.with_values",
        )
        require(len(set(out.tags)) == len(out.tags), "two of its columns have one name; give each its own")


def same_for_a_seed(trial: Trial) -> None:
    one, other = (trial.run(trial.table(), trial.fit_step(trial.training)) for _ in range(2))
    require(
        same(one, other),
        "two fits on the same rows with the same seed differ; draw random numbers only in fit, and only from "
        "np.random.default_rng(context.seed)",
    )


def no_looking_ahead(trial: Trial) -> None:
    table, other = trial.table(), trial.table(2, shift=3)
    whole = trial.run(table)
    for cut in (len(table) // 3, len(table) - 1):
        changed = table.with_values(np.vstack([table.values[:cut], other.values[cut:]]))
        require(
            same(whole[:cut], trial.run(changed)[:cut]),
            "the output for a row changes when later rows do; use only that row and earlier ones, and take means "
            "and scales from the training rows in fit",
        )


def any_chunking(trial: Trial) -> None:
    table = _with_seam(trial)
    middle = len(table) // 2
    state, pieces = steps.start(trial.fitted), []
    for first, last in pairwise([0, 1, 2, 3, 10, 11, 47, middle - 1, middle + 1, middle + 2, len(table)]):
        chunk = attrs.evolve(table.take(slice(first, last)), starts=table.starts[first:last])
        piece, state = trial.advance(trial.fitted, copied(chunk), state)
        pieces.append(piece)
    require(
        same(np.vstack(pieces), trial.run(table)),
        "rows given in chunks come out differently from the same rows given at once; treat each row on its own, "
        "or carry what is needed of past rows through start() and advance(table, state)",
    )


def seams(trial: Trial) -> None:
    table = _with_seam(trial)
    middle = len(table) // 2
    require(
        same(trial.run(table)[middle:], trial.run(table.take(slice(middle, None)))),
        "rows before a seam change the output after it; forget the past wherever table.starts is true",
    )


def _with_seam(trial: Trial) -> Table:
    table = trial.table()
    return attrs.evolve(table, starts=np.isin(np.arange(len(table)), [0, len(table) // 2]))


def input_unchanged(trial: Trial) -> None:
    training, table = trial.training, trial.table()
    before = snapshot(training), snapshot(table)
    fitted = trial.fit_step(training)
    require(snapshot(training) == before[0], "fit writes into its table; work on a copy: x = x - mean, not x -= mean")
    trial.advance(fitted, table, steps.start(fitted))
    require(snapshot(table) == before[1], "it writes into its input; work on a copy: x = x - mean, not x -= mean")


def nothing_kept_while_scoring(trial: Trial) -> None:
    fitted = trial.fit_step(trial.training)
    before = snapshot(fitted)
    state = trial.advance(fitted, trial.table(), steps.start(fitted))[1]
    require(
        snapshot(fitted) == before,
        "the fitted step changes as it is used, but streams and threads share it; keep what it must remember in "
        "the state of advance(table, state)",
    )
    before, table = snapshot(state), trial.table(2)
    trial.advance(fitted, attrs.evolve(table, starts=np.zeros(len(table), bool)), state)
    require(snapshot(state) == before, "advance writes into the state that it is given; return a new one")


def larger_is_worse(trial: Trial) -> None:
    normal, faulty = (trial.run(trial.table(shift=shift)) for shift in (0, 6))
    normal = normal[np.isfinite(normal)]
    require(
        len(normal) and np.mean(faulty > np.median(normal)) > 0.5,
        "faulty rows score no higher than normal ones; larger must be worse, so negate a likelihood or a similarity",
    )
    require(
        normal.min() >= -1e-9, "its value goes under its floor; give the least that it can be, as Score(..., floor=...)"
    )


def missing_parts(trial: Trial) -> None:
    table = trial.table()
    whole = trial.run(table)
    table.values[::3] = np.nan
    table.values[1::3, 0] = np.nan
    fused = trial.run(table)
    require(
        np.isnan(fused[::3]).all(),
        "it gives a number for a row that no part can tell, which would read as normal; give NaN there",
    )
    require(same(fused[2::3], whole[2::3]), "NaN in one row changes other rows; fuse each row on its own")
