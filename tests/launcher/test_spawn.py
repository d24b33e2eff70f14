"""The launcher's side of spawn and of the name service."""

import socket

import pytest
from jobs import eventually, lines, states_of


@pytest.fixture(params=["mpiexec", "alone"])
def parent(request, launcher, spawner):
    return [launcher, "-n", 1, spawner] if request.param == "mpiexec" else [spawner]


def test_children_outlive_their_parent(run, parent, spawner, tmp_path):
    result = run(*parent, "spawn", 2, spawner, "child", "wdir", tmp_path)
    assert lines(result) == [f"child {rank} on {socket.gethostname()} in {tmp_path}" for rank in range(2)]


def test_a_missing_program_is_an_error_that_returns(run, parent):
    (line,) = lines(run(*parent, "spawn", 3, "no-such-program", "child"))
    assert line.startswith("MPI_ERR_SPAWN")


@pytest.mark.parametrize(("program", "cause"), [("true", "before calling MPI_Init"), (None, "signal 9")])
def test_a_child_that_fails_ends_the_parent(run, parent, spawner, mark, program, cause):
    result = run(*parent, "spawn", 1, program or spawner, "crash", env={"TEST_MARK": mark})
    assert result.returncode != 0
    assert "rank 0 of spawned job 1" in result.stderr.splitlines()[0]
    assert cause in result.stderr
    assert eventually(lambda: states_of(mark) == [])


def test_a_name_lasts_as_long_as_its_job(run, start, parent, spawner, mark):
    publisher = start(*parent, "publish", f"ocean {mark}", "the port")
    assert publisher.stdout.readline() == "published\n"
    assert lines(run(spawner, "lookup", f"ocean {mark}")) == ["the port"]
    assert lines(run(*parent, "publish", f"ocean {mark}", "another")) == ["refused"]
    publisher.kill()
    assert eventually(lambda: states_of(mark) == [])
    assert lines(run(*parent, "lookup", f"ocean {mark}"))[0].startswith("MPI_ERR_NAME")
