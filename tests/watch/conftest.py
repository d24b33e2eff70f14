import subprocess

import pytest


@pytest.fixture(scope="module")
def program(request, prefix, root, tmp_path_factory):
    """The test module's SOURCE, built with debug information."""
    source = request.module.SOURCE
    path = tmp_path_factory.mktemp("watch") / source.stem
    subprocess.run(
        [prefix / "bin/mpicc", "-g", "-pthread", "-I", root / "tests/support", source, "-o", path], check=True
    )
    return path
