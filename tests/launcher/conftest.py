"""Fixtures for the launcher's tests."""

import os
import subprocess
import uuid

import pytest


@pytest.fixture(scope="session")
def scenario(prefix):
    return prefix / "tests/launcher/scenario"


@pytest.fixture(scope="session")
def spawner(prefix):
    return prefix / "tests/launcher/spawner"


@pytest.fixture(scope="session")
def launcher(prefix):
    return prefix / "bin/mpiexec"


@pytest.fixture
def mark():
    """A value for TEST_MARK, by which `states_of` finds one test's processes."""
    return uuid.uuid4().hex


@pytest.fixture
def start(mark):
    """Starts a marked command with pipes for all its streams. It is killed when the test ends."""
    processes = []

    def start_command(*words, env=None, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = {**os.environ, "TEST_MARK": mark, **(env or {})}
        command = [str(word) for word in words]
        processes.append(subprocess.Popen(command, env=environment, text=True, **{**pipes, **options}))
        return processes[-1]

    yield start_command
    for process in processes:
        with process:
            process.kill()
