"""Shares jobs among this machine's cores, or among the workers of a Dask cluster."""

from __future__ import annotations

import itertools
import pickle
import secrets
from collections.abc import Generator, Sequence
from importlib.metadata import version

from fdframe.errors import FdframeError
from fdframe.studies.measuring import Job, Outcome
from fdframe.studies.processes import Crew

Done = Generator[tuple[str, dict[str, Outcome]], None, None]
"""Each job's key and its cells' outcomes, in the order in which they finish."""

PATIENCE = 30
"""Seconds to wait for a cluster's first worker."""

_CREWS: dict[str, Crew] = {}
"""On a Dask worker, the children of each study under way."""


def on_this_machine(jobs: Sequence[Job], plugins: bytes, cores: int | None) -> Done:
    import joblib

    crew = Crew()
    threads = min(cores or joblib.cpu_count(), len(jobs))
    parallel = joblib.Parallel(threads, backend="threading", batch_size=1, return_as="generator_unordered")
    try:
        yield from parallel(joblib.delayed(crew.run)(job, plugins) for job in jobs)
    finally:
        crew.close()


def on_cluster(jobs: Sequence[Job], plugins: bytes, address: str) -> Done:
    """Jobs carry their data, so workers need no files. Dask gives a lost worker's jobs to the others."""
    try:
        import distributed
    except ImportError:
        raise FdframeError('a cluster needs Dask; install it with: pip install "fdframe[dask]"') from None
    try:
        client = distributed.Client(address, set_as_default=False, timeout=PATIENCE // 3)
    except (OSError, ValueError) as error:
        raise FdframeError(f"cannot reach a Dask scheduler at {address} ({error}); start one, or correct it") from None
    run, waiting, under_way = secrets.token_hex(8), iter(jobs), dict[str, Job]()
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise FdframeError(f"the scheduler at {address} has no worker; start one: dask worker {address}") from None
        finished = distributed.as_completed(loop=client.loop, with_results=True, raise_errors=False)

        def top_up() -> None:
            """A few jobs a thread, so that the scheduler never holds all the data at once."""
            room = 3 * max(sum(client.nthreads().values()), 1) - len(under_way)
            for job in itertools.islice(waiting, max(room, 0)):
                arguments = (run, version("fdframe"), pickle.dumps(job, 5), plugins)
                future = client.submit(_on_worker, *arguments, key=f"fdframe-{run}-{job.key}")
                under_way[future.key] = job
                finished.add(future)

        try:
            top_up()
            for future, result in finished:
                job = under_way.pop(future.key)
                if future.status == "error":
                    failure = Outcome(failure=f"its Dask worker failed: {result[1]}", lasts=False)
                    result = job.key, {cell.key: failure for cell in job.cells}
                elif not isinstance(result, tuple):
                    raise OSError("it cancelled a job")
                yield result
                future.release()
                top_up()
        except OSError as error:
            raise FdframeError(
                f"lost the scheduler at {address} ({error}); finished cells are kept, so run again"
            ) from None
        finally:
            if client.status == "running":
                client.run(_dismiss, run, on_error="ignore")


def _on_worker(run: str, wanted: str, job: bytes, plugins: bytes) -> tuple[str, dict[str, Outcome]]:
    if version("fdframe") != wanted:
        raise FdframeError(f"it has fdframe {version('fdframe')}, and the study runs {wanted}; install the same")
    return _CREWS.setdefault(run, Crew()).run(pickle.loads(job), plugins)


def _dismiss(run: str) -> None:
    _CREWS.pop(run, Crew()).close()
