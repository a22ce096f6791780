import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import fdframe


def probes(log, *behaviours):
    steps = [{"probe": {"log": str(log), "number": number, "does": does}} for number, does in enumerate(behaviours)]
    return [{"name": f"p{i}", "recipe": {"detector": step, "calibration": "none"}} for i, step in enumerate(steps)]


def figures(results):
    return results[~results["metric"].str.endswith("_seconds")].reset_index(drop=True)


def fits(log):
    """Each fit's number, and the process that ordered it."""
    return [tuple(map(int, line.split())) for line in log.read_text().splitlines()] if log.exists() else []


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def expected(own, files, tmp_path_factory):
    log = tmp_path_factory.mktemp("one") / "log"
    study = {"recipes": probes(log, *["work"] * 4), "datasets": [own]}
    result = fdframe.compare(study, jobs=1, plugins=[files / "probe.py"])
    assert result.failures.empty, result.failures["reason"].tolist()
    assert [number for number, _ in fits(log)] == [0, 1, 2, 3]  # Three cases, and one fit.
    return figures(result.results)


def test_two_processes_agree_with_one_and_a_rerun_does_only_what_changed(own, files, expected, tmp_path):
    study, how = (
        {"recipes": probes(tmp_path / "log", *["work"] * 4), "datasets": [own]},
        {"plugins": [files / "probe.py"]},
    )
    first = fdframe.compare(study, tmp_path, jobs=2, **how)
    pd.testing.assert_frame_equal(figures(first.results), expected, check_exact=True)
    again = fdframe.compare(study, tmp_path, **how)
    assert (again.ran, again.reused) == (0, 15)
    pd.testing.assert_frame_equal(again.results, first.results, check_exact=True)
    next((tmp_path / "cells").iterdir()).write_bytes(b"damaged")
    study["recipes"][0]["settings"] = {"detector.probe.number": 9}
    study["seeds"] = [0]
    assert fdframe.compare(study, tmp_path, jobs=1, **how).ran in (3, 6)  # The damaged file may be that recipe's.


def test_a_killed_study_loses_and_redoes_no_finished_cell(own, files, expected, tmp_path):
    log = tmp_path / "log"
    (tmp_path / "s.yaml").write_text(
        json.dumps({"recipes": probes(log, "work", "work", "wait", "work"), "datasets": [own]})
    )
    command = [
        sys.executable,
        "-m",
        "fdframe",
        "compare",
        "s.yaml",
        "-o",
        "out",
        "-j",
        "1",
        "--plugin",
        files / "probe.py",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        try:
            until(lambda: len(fits(log)) == 3)
        finally:
            process.kill()
        process.communicate(timeout=30)  # The pipe closes only once the child has gone too.
    (tmp_path / "log.go").touch()
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert [number for number, _ in fits(log)] == [0, 1, 2, 2, 3]
    pd.testing.assert_frame_equal(figures(pd.read_csv(tmp_path / "out" / "results.csv")), expected)


def test_cells_that_fail_die_or_hang_are_recorded_and_the_rest_go_on(own, files, tmp_path):
    study = {"recipes": probes(tmp_path / "log", "refuse", "die", "hang", "work"), "datasets": [own], "time_limit": 3}
    result = fdframe.compare(study, tmp_path, jobs=1, plugins=[files / "probe.py"])
    reasons = pd.read_csv(tmp_path / "failures.csv").groupby("recipe")["reason"].first()
    assert ["no good" in reasons["p0"], "status 3" in reasons["p1"], "out of time" in reasons["p2"]] == [True] * 3
    assert set(result.results["recipe"]) == {"p3", "mahalanobis", "always alarm"}
    assert fdframe.compare(study, tmp_path, jobs=1, plugins=[files / "probe.py"]).ran == 3  # Only the crash.


def test_dask_gives_the_same_table_though_a_worker_is_killed(own, files, expected, tmp_path):
    from distributed import LocalCluster

    log = tmp_path / "log"
    study = {"recipes": probes(log, "work", "wait", "work", "work"), "datasets": [own]}
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as cluster:
        address = cluster.scheduler_address
        options = [
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
            "--local-directory",
            tmp_path,
        ]
        options += ["--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
        workers = [subprocess.Popen(command) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            with ThreadPoolExecutor(1) as pool:
                running = pool.submit(fdframe.compare, study, scheduler=address, plugins=[files / "probe.py"])
                try:
                    until(lambda: 1 in dict(fits(log)) or running.done())
                    (busy,) = [worker for worker in workers if worker.pid == dict(fits(log))[1]]
                    os.kill(busy.pid, signal.SIGKILL)
                    busy.wait()
                    time.sleep(0.3)
                finally:
                    (tmp_path / "log.go").touch()
                result = running.result(120)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert len({parent for number, parent in fits(log) if number == 1}) == 2
    pd.testing.assert_frame_equal(figures(result.results), expected, check_exact=True)
