"""A pytest plugin for CI, where a test that lacks a library, a program or the data must fail."""

import pytest


def failed_if_lacking(report):
    if report.skipped and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason.startswith(("needs ", "could not import ")):
            report.outcome, report.longrepr = "failed", f"CI must run this test, but it {reason}."
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_lacking((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_lacking((yield))
