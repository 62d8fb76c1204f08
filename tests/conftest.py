import os

import pytest
from hypothesis import settings

from tests.support import BEYOND_CI

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every tool is installed, so a skip is a failure, unless it is for want of what CI cannot install."""
    report = yield
    if report.skipped and os.environ.get("CI") and not report.longrepr[-1].endswith(BEYOND_CI):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[-1]}"
    return report
