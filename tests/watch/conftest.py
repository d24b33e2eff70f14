"""Fixtures for the tests of deadlock reports and `--check`."""

import pytest


@pytest.fixture(scope="module")
def program(request, compile_c):
    """The test module's SOURCE, built with debug information."""
    return compile_c(request.module.SOURCE, "-pthread")
