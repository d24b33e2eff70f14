"""The compiler wrappers, and the build systems that find Tern through them."""

import os
import re
import shlex
import shutil

import pytest

HELLO = """
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    int rank, sum;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_Comm_f2c(MPI_Comm_c2f(MPI_COMM_WORLD)), &rank);
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("sum %d\\n", sum);
    return MPI_Finalize();
}
"""


@pytest.fixture
def show(prefix, run):
    def words_for_a_shell(name, *arguments, **options):
        line = run(prefix / "bin" / name, *arguments, check=True, **options).stdout
        return run("sh", "-c", f"printf '%s\\n' {line}", check=True).stdout.splitlines()

    return words_for_a_shell


@pytest.fixture
def project(tmp_path):
    (tmp_path / "hello.c").write_text(HELLO)
    return tmp_path


@pytest.fixture
def check_program(prefix, run, mpiexec):
    def check(program):
        library = re.search(r"libmpi_abi.so.1 => (\S+)", run("ldd", program).stdout)[1]
        assert os.path.samefile(library, prefix / "lib/libmpi_abi.so.1")
        assert mpiexec("-n", 3, program, check=True).stdout == "sum 3\n"

    return check


def test_show_keeps_arguments_whole(prefix, show):
    arguments = ["my file.c", '-DTEXT="a $b"', ""]
    words = show("mpicc", "-show", *arguments)
    assert words[:5] == ["cc", f"-I{prefix}/include", *arguments]
    assert words[5:8] == [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi_abi"]


@pytest.mark.parametrize("option", ["-c", "-E", "-S", "-MM", "-fsyntax-only"])
def test_no_libraries_without_linking(prefix, show, option):
    assert show("mpicc", "-show", option, "a.c") == ["cc", f"-I{prefix}/include", option, "a.c"]


def test_queries(prefix, show):
    assert show("mpicxx", "--showme:command") == ["c++"]
    assert show("mpicc", "-showme:compile") == [f"-I{prefix}/include"]
    assert show("mpicc", "--showme:incdirs") == [f"{prefix}/include"]
    assert show("mpicc", "--showme:libdirs") == [f"{prefix}/lib"]
    assert show("mpicc", "--showme:libs") == ["mpi_abi"]
    assert show("mpicc", "-compile-info") == ["cc", f"-I{prefix}/include"]


def test_choice_of_compiler(show):
    assert show("mpicc", "--showme:command", env={"OMPI_CC": "icx"}) == ["icx"]
    both = {"OMPI_CC": "icx", "TERN_CC": " ccache  gcc"}
    assert show("mpicc", "--showme:command", env=both) == ["ccache", "gcc"]
    assert show("mpicc", "--showme:command", "-cc=clang", env=both) == ["clang"]


def test_asking_for_the_version_links_nothing(prefix, run):
    run(prefix / "bin/mpicc", "-v", check=True)


@pytest.mark.parametrize(
    "argument, message",
    [("-cc=no-such-cc", "cannot run no-such-cc"), ("-cc=", "is empty"), ("--showme:colour", "unknown query")],
)
def test_mistakes_are_named(prefix, run, argument, message):
    result = run(prefix / "bin/mpicc", argument, "a.c")
    assert result.returncode == 1 and message in result.stderr


def test_cxx(prefix, run, project, check_program):
    source = shutil.copy(project / "hello.c", project / "hello.cpp")
    run(prefix / "bin/mpicxx", "-Wall", "-Werror", source, "-o", project / "hello", check=True)
    check_program(project / "hello")


def test_cmake(prefix, run, project, check_program):
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(hello C)\nfind_package(MPI 5.0 REQUIRED)\n"
        "add_executable(hello hello.c)\ntarget_link_libraries(hello MPI::MPI_C)\n"
    )
    run(
        "cmake",
        "-S",
        project,
        "-B",
        project / "out",
        env={"PATH": f"{prefix}/bin:{os.environ['PATH']}"},
        check=True,
    )
    run("cmake", "--build", project / "out", check=True)
    check_program(project / "out/hello")


def test_meson(prefix, run, project, check_program):
    (project / "meson.build").write_text(
        "project('hello', 'c')\nexecutable('hello', 'hello.c', dependencies: dependency('mpi'))\n"
    )
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "PKG_CONFIG_LIBDIR": project}
    run("meson", "setup", "out", cwd=project, env=environment, check=True)
    run("ninja", "-C", project / "out", check=True)
    check_program(project / "out/hello")


def test_pkg_config(prefix, run, project, check_program):
    environment = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "mpi", env=environment, check=True).stdout
    run("cc", project / "hello.c", "-o", project / "hello", *shlex.split(flags), check=True)
    check_program(project / "hello")
