"""Finished cells, in a file for each fit. A file is whole or absent, so a killed run loses only unfinished work."""

import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from fdframe.output.files import write_all
from fdframe.studies.measuring import Job, Outcome


@attrs.frozen
class Store:
    folder: Path

    def path(self, job: Job) -> Path:
        return self.folder / f"{job.key}.npz"

    def load(self, job: Job) -> dict[str, Outcome]:
        """The outcomes that still hold, by cell. A file that cannot be read is work to do again."""
        try:
            with self.path(job).open("rb") as handle, np.load(handle) as file:
                facts, scores = json.loads(file["cells"].tobytes()), file["scores"]
            found = {}
            for key, fields in facts.items():
                rows = fields.pop("rows")
                found[key] = Outcome(scores=scores[slice(*rows)] if rows else None, **fields)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return {}
        allowed = job.time_limit or math.inf
        return {key: one for key, one in found.items() if one.lasts and (one.time_limit or math.inf) >= allowed}

    def save(self, job: Job, outcomes: Mapping[str, Outcome]) -> None:
        facts: dict[str, Any] = {}
        scores, first = [np.empty(0)], 0
        for key, outcome in outcomes.items():
            facts[key] = attrs.asdict(outcome, filter=lambda field, _: field.name != "scores") | {"rows": None}
            if outcome.scores is not None:
                facts[key]["rows"] = [first, first := first + len(outcome.scores)]
                scores.append(outcome.scores)
        cells = np.frombuffer(json.dumps(facts).encode(), np.uint8)
        write_all({self.path(job): lambda file: np.savez(file, cells=cells, scores=np.concatenate(scores))})
