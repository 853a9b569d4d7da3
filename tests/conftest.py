import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from fermsense.cli.program import build

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public measurements and instruments' files, beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public data in ../shared is absent")
    return folder


def _runner(name, package):
    program = build(name, package, "")

    def run(*arguments, expect=0):
        result = CliRunner().invoke(program, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result

    return run


@pytest.fixture(scope="session")
def cli():
    """Runs `fermsense ...` in this process and checks its exit code."""
    return _runner("fermsense", "fermsense.cli")


@pytest.fixture(scope="session")
def lab():
    """Runs `fermsense-lab ...` in this process and checks its exit code."""
    return _runner("fermsense-lab", "fermsense_lab.cli")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may skip in CI: {report.longrepr}"
    return report
