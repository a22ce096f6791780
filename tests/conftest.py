import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from fdframe.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets."""
    folder = os.environ.get("FDFRAME_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FDFRAME_DATA does not name a folder with the public data sets")
    return Path(folder)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command line in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI has all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("FDFRAME_NO_SKIP"):
        report.outcome = "failed"
    return report
