"""Checks the Promela models with spin. Each has a broken twin, which shows that the check can fail."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("model", sorted(Path(__file__).parent.glob("*.pml")), ids=lambda path: path.stem)
@pytest.mark.parametrize(("flags", "errors"), [([], 0), (["-DBROKEN"], 1)], ids=["sound", "broken"])
def test_model(run, tmp_path, model, flags, errors):
    run("spin", *flags, "-a", model, cwd=tmp_path, check=True)
    run("cc", "-w", "-DSAFETY", "-o", "pan", "pan.c", cwd=tmp_path, check=True)
    report = run(tmp_path / "pan", "-m100000", cwd=tmp_path).stdout
    assert "max search depth too small" not in report
    assert int(re.search(r"errors: (\d+)", report)[1]) == errors, report
