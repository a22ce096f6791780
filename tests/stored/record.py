"""Writes a model, a watch's state and what they gave, from simulated rows: ``python -m tests.stored.record FOLDER``.

Run it once for each new format, into a new folder. A folder that has been released never changes.
"""

import subprocess
import sys
from pathlib import Path

import fdframe
from fdframe_plugins.plants import Boiler

WATCHED = 270
"""The watch stops after so many rows, in the middle of the first fault."""


def main(folder):
    folder.mkdir(parents=True)
    (case,), (other,) = Boiler().cases(0), Boiler().cases(1)
    examples = {fault.name: other.test.iloc[fault.start : fault.stop] for fault in other.faults[:2]}
    model = fdframe.fit("default", case.training, faults=examples)
    model.save(folder / "model.fdm")
    rows = case.test.iloc[:360]
    rows.to_csv(folder / "rows.csv")
    model.score(rows).to_csv(folder / "scores.csv", columns=["score", "status"], float_format="%.9g")
    watch = [sys.executable, "-m", "fdframe", "watch", folder / "model.fdm", "--state", folder / "watch.state"]
    subprocess.run(watch, input=rows.iloc[:WATCHED].to_csv(), text=True, check=True, stdout=subprocess.DEVNULL)
    (folder / "watch.state.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
