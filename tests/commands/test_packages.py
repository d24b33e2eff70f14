"""Installed from either package, in a folder of any name, Tern runs the demo outside the checkout."""

import shutil

import pytest


@pytest.fixture(scope="module")
def packages(root, prefix, run):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("the packages are made with Debian's tools")
    return run(root / "tools/package", prefix, timeout=300, check=True).stdout.splitlines()


def run_demo(run, installed, folder, mpicc, mpiexec):
    run(mpicc, "-O2", installed / "share/tern/examples/heat.c", "-o", "heat", "-lm", cwd=folder, check=True)
    assert f"{installed}/lib/libmpi_abi.so.1" in run("ldd", folder / "heat").stdout
    output = run(mpiexec, "-n", 4, "./heat", cwd=folder, check=True).stdout
    assert "Mean temperature: 33.6843\n5007 iterations on 4 ranks" in output


def test_tarball(packages, run, tmp_path):
    installed = tmp_path / "moved here"
    installed.mkdir()
    run("tar", "-xf", packages[0], "-C", installed, "--strip-components=1", check=True)
    run_demo(run, installed, tmp_path, installed / "bin/mpicc", installed / "bin/mpiexec")
    assert str(installed) in run("ldd", installed / "bin/tern-benchmark").stdout
    for program in (installed / "bin").iterdir():
        page = run("man", "--warnings", "-l", installed / f"share/man/man1/{program.name}.1", check=True)
        assert "SYNOPSIS" in page.stdout and page.stderr == ""


def test_deb_takes_no_name_of_another_mpi(packages, run, tmp_path):
    run("dpkg-deb", "--extract", packages[1], tmp_path, check=True)
    programs = tmp_path / "usr/bin"
    assert all("tern" in program.name for program in programs.iterdir())
    assert [folder.name for folder in (tmp_path / "usr/lib").iterdir()] == ["tern"]
    run_demo(run, tmp_path / "usr/lib/tern", tmp_path, programs / "mpicc.tern", programs / "mpiexec.tern")
