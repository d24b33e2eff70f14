"""What tests of jobs share: skipping, watching processes, and what tests/launcher/scenario.c prints."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pytest

DESCRIBE = ["init", "describe", "finalize"]


def described(*local_sizes: int) -> list[str]:
    """The sorted lines of DESCRIBE, given for each rank how many ranks its host has."""
    size = len(local_sizes)
    total = sum(range(size))
    return sorted(f"{rank}/{size} app=0 local={local} sum={total}" for rank, local in enumerate(local_sizes))


def lines(result: subprocess.CompletedProcess[str]) -> list[str]:
    """The sorted output of a command that must have succeeded in silence."""
    assert (result.returncode, result.stderr) == (0, ""), result
    return sorted(result.stdout.splitlines())


def states_of(mark: str) -> list[str]:
    """The states, such as S or T, of the live processes whose environment has TEST_MARK=mark."""
    states = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TEST_MARK={mark}".encode() in (folder / "environ").read_bytes().split(b"\0"):
                states.append((folder / "stat").read_text().rsplit(")", 1)[1].split()[0])
    return states


def eventually(condition: Callable[[], object], seconds: float = 30) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def require(condition: object, reason: str) -> None:
    """Skips the test, or in CI fails it."""
    if not condition and os.environ.get("CI") == "true":
        pytest.fail(reason)
    if not condition:
        pytest.skip(reason)
