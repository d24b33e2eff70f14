"""The other MPIs whose headers and libraries the fronts are held against."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from jobs import require

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "gen"))

DEBIAN_SUFFIXES = {"mpich": ".mpich", "ompi": ".openmpi"}
# More installations to test, as in "mpich=/opt/mpich/bin/mpicc ompi=/opt/openmpi/bin/mpicc".
OTHERS = os.environ.get("PEER_COMPILERS", "").split()


@dataclass
class Peer:
    abi: str
    mpicc: str

    def compiler(self, name):
        return self.mpicc.replace("mpicc", name)

    def library(self, *names):
        """The first of these files in the folders that the peer links from, or None."""
        shown = subprocess.run([self.mpicc, "-show"], capture_output=True, text=True, check=True).stdout
        folders = [Path(word[2:]) for word in shown.split() if word.startswith("-L")]
        return next((folder / name for folder in folders for name in names if (folder / name).exists()), None)


@pytest.fixture(
    scope="session", params=[f"{abi}=mpicc{suffix}" for abi, suffix in DEBIAN_SUFFIXES.items()] + OTHERS
)
def peer(request, prefix):
    abi, _, mpicc = request.param.partition("=")
    if not (prefix / "lib" / abi).is_dir():
        pytest.skip(f"this build has no {abi} front")
    require(shutil.which(mpicc), f"{mpicc} is not installed")
    return Peer(abi, mpicc)
