"""Fixtures for the tests of `--profile`, `--trace` and `tern report`."""

import json
import re

import pytest


@pytest.fixture(scope="session")
def scenario(compile_c, root):
    return compile_c(root / "tests/trace/scenario.c", "-pthread")


@pytest.fixture(scope="session")
def pitfalls(compile_c, root):
    return compile_c(root / "examples/pitfalls.c")


@pytest.fixture(scope="session")
def place(root):
    """place("text") is "file.c:12" for the line of scenario.c, or of another source, that has the text."""

    def find(text, source="tests/trace/scenario.c"):
        lines = (root / source).read_text().splitlines()
        (number,) = [number for number, line in enumerate(lines, 1) if text in line]
        return f"{source.split('/')[-1]}:{number}"

    return find


@pytest.fixture(scope="session")
def report(tern):
    """report(folder, *options) runs `tern report` and returns the data in the page."""

    def make(folder, *options):
        tern("report", folder, *options, check=True)
        page = (folder / "report.html").read_text()
        return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page)[1])

    return make


@pytest.fixture(scope="session")
def every_way(mpiexec, scenario, tmp_path_factory):
    """The folder and the profile of scenario.c's every_way on three ranks and two hosts."""
    folder = tmp_path_factory.mktemp("every-way") / "new" / "trace"
    arguments = ["-n", 3, "--profile", "--trace", folder, scenario, "every-way"]
    return folder, mpiexec(*arguments, env={"TERN_FAKE_HOSTS": "2,1"}, check=True).stderr
