"""How long commands take to start, whether a read-only install compiles again, and ``monitor`` on a long file.

``python -m benchmarks.startup`` runs the first two, and ``python -m benchmarks.startup long`` the last, which needs
4 GB of disk. All data is simulated.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import fdframe
import fdframe_plugins
import fdframe_recipes
from benchmarks.processes import COMMAND, run
from benchmarks.timing import race

COMPILED = ("default", "mi-block-pca", "per-mode", "ihc-bn", "lof")
"""Between them, these recipes use every module of compiled loops."""


def simulated(rows: int, first: int = 0, tags: int = 20) -> pd.DataFrame:
    """A row a second, with a bias on one tag for 300 of every 500,000 rows."""
    rng, places = np.random.default_rng(first), first + np.arange(rows)
    values = rng.normal(size=(rows, 4)) @ np.random.default_rng(0).normal(size=(4, tags))
    values += 0.3 * rng.normal(size=(rows, tags))
    values[:, 3] += 4 * ((places + 300) % 500_000 < 300)
    times = pd.DatetimeIndex(np.datetime64("2026-01-01", "s") + places, name="time")
    return pd.DataFrame(values.round(3), times, [f"tag{j}" for j in range(tags)])


def starting(folder: Path) -> None:
    bare = partial(run, [sys.executable, "-c", "pass"])
    print(f"  --help takes {1 / race('--help', partial(run, [COMMAND, '--help']), bare, 'Python', 20):.2f}x as long")
    simulated(1000, 5000).to_csv(folder / "new.csv")
    imports = partial(run, [sys.executable, "-c", "import pandas, sklearn.decomposition"])
    for recipe in ("pca", "default"):
        fdframe.fit(recipe, simulated(5000)).save(folder / "model.fdm")
        ours = partial(run, [COMMAND, "monitor", folder / "model.fdm", folder / "new.csv", "-o", folder, "--no-report"])
        ratio = race(f"monitor, {recipe}, 1,000 rows", ours, imports, "importing pandas and scikit-learn")
        print(f"  it takes {1 / ratio:.2f}x as long")


def read_only(folder: Path) -> None:
    """Counts what numba saves in two runs from a copy of the packages in which no cache can be made."""
    for package in (fdframe, fdframe_plugins, fdframe_recipes):
        source = Path(package.__path__[0])
        shutil.copytree(source, folder / "site" / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    for module in (folder / "site").rglob("__init__.py"):
        (module.parent / "__pycache__").touch()  # A file in the folder's place stops root too.
    simulated(1000).to_csv(folder / "normal.csv")
    told = {"PYTHONPATH": str(folder / "site"), "XDG_CACHE_HOME": str(folder / "cache"), "NUMBA_DEBUG_CACHE": "1"}
    call = partial(subprocess.run, env=os.environ | told, cwd=folder, capture_output=True, text=True, check=True)
    for recipe in COMPILED:
        use = ["diagnose"] if recipe == "ihc-bn" else ["monitor", "-o", "out"]
        commands = (["fit", recipe, "normal.csv", "-o", "m.fdm"], [*use, "m.fdm", "normal.csv"])
        first, second = ("".join(call([COMMAND, *one]).stdout for one in commands) for _ in range(2))
        print(
            f"read-only install, {recipe}: {first.count('data saved')} loops compiled in the first run and "
            f"{second.count('data saved')} in the second, which loaded {second.count('data loaded')}, "
            f"{second.count(f'data loaded from {str(folder)!r}'[:-1] + '/cache')} of them from the user's cache"
        )


def long_file(folder: Path) -> None:
    fdframe.fit("pca", simulated(20_000)).save(folder / "model.fdm")
    for name, writer in (("long.csv", pyarrow.csv.CSVWriter), ("long.parquet", pyarrow.parquet.ParquetWriter)):
        for rows in (2_000_000, 10_000_000):
            tables = (pa.table(simulated(250_000, first).reset_index()) for first in range(0, rows, 250_000))
            with writer(folder / name, pa.table(simulated(1).reset_index()).schema) as file:
                for table in tables:
                    file.write_table(table)
            cost = run([COMMAND, "monitor", folder / "model.fdm", folder / name, "-o", folder / "out"])
            print(
                f"monitor, pca, {name} of {rows:,} x 20 ({(folder / name).stat().st_size / 1e9:.2f} GB): "
                f"{cost.seconds:.1f} s, {cost.cpu:.1f} s of CPU, peak {cost.megabytes:.0f} MB",
                flush=True,
            )
        (folder / name).unlink()


if __name__ == "__main__":
    parts = {"start": starting, "read-only": read_only, "long": long_file}
    for part in sys.argv[1:] or ["start", "read-only"]:
        with tempfile.TemporaryDirectory() as temporary:
            parts[part](Path(temporary))
