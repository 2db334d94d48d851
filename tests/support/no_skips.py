"""A pytest plug-in for CI, where everything is installed: a skipped test fails the run.

Only the sample files cannot be installed, so their tests may skip.
"""

import pytest

from tests.support.samples import ABSENT


def _fail_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail") and ABSENT not in report.longrepr[2]:
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
