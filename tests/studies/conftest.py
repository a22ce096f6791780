import pytest

from tests.support import biased, plant

PLUGIN = '''
import os, time
from pathlib import Path

import attrs
import numpy as np

from fdframe.plugin import FitError, Score, provides


@attrs.frozen(eq=False)
class FittedProbe:
    centre: np.ndarray
    limit: float

    def score(self, table):
        return Score(np.abs(table.values - self.centre).sum(axis=1), self.limit)


@provides("detector", "probe")
@attrs.frozen
class Probe:
    """Logs each fit, and misbehaves to order."""

    log: str
    number: int = 0
    does: str = "work"

    def fit(self, data, context, /):
        with open(self.log, "a") as file:
            print(self.number, os.getppid(), file=file)
        print("a plugin may print")
        while self.does == "hang" or (self.does == "wait" and not Path(self.log + ".go").exists()):
            time.sleep(0.02)
        if self.does == "die":
            os._exit(3)
        if self.does == "refuse":
            raise FitError("no good")
        centre = data.values.mean(axis=0) + 0.01 * self.number
        return FittedProbe(centre, float(np.quantile(np.abs(data.values - centre).sum(axis=1), 0.95)))
'''


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A normal run, three labelled runs of the same simulated plant, and a plugin."""
    folder = tmp_path_factory.mktemp("files")
    plant(400).to_csv(folder / "normal.csv")
    for number in (1, 2, 3):
        rows = biased(plant(300, seed=number), 150, 250, t1=0.5 * number).shift(10 * number, freq="D")
        rows.assign(state=[0] * 150 + [1] * 100 + [0] * 50).to_csv(folder / f"run{number}.csv")
    (folder / "probe.py").write_text(PLUGIN)
    return folder


@pytest.fixture(scope="session")
def own(files):
    return {"name": "own", "train": str(files / "normal.csv"), "test": str(files / "run*.csv"), "label": "state"}
