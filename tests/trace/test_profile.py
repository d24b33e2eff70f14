"""The table that `mpiexec --profile` prints."""

import re


def rows_of(profile):
    """Calls and bytes by function and place."""
    found = re.findall(r"^  (MPI_\w+) +(\S+) +(\d+) +(\d+) ", profile, re.MULTILINE)
    return {(function, where): (int(calls), int(size)) for function, where, calls, size in found}


def test_messages_by_protocol_equal_what_was_sent(every_way):
    _, profile = every_way
    assert re.findall(r"^  ([a-z]+) +(\d+ \w+) +(\d+) +(\d+)$", profile, re.MULTILINE) == [
        ("eager", "16 B", "30", "360"),
        ("eager", "512 B", "3", "900"),
        ("eager", "1 KiB", "9", "9000"),
        ("rendezvous", "128 KiB", "3", "300000"),
        ("synchronous", "64 B", "3", "150"),
        ("put", "32 B", "3", "51"),
    ]
    # Each rank sent 103,487 bytes to one other, and only one of the three pairs shares a host.
    assert "101 KiB went through shared memory and 202 KiB through a network" in profile


def test_the_table_accounts_for_every_byte(every_way):
    _, profile = every_way
    rest = re.search(r"more places: \d+ calls, (\d+) bytes", profile)
    sent_and_received = 2 * (120 + 100000 + 50 + 3000 + 300)
    assert sum(size for _, size in rows_of(profile).values()) + int(rest[1]) == 3 * (
        sent_and_received + 40 + 24 + 17
    )
    assert len(profile.splitlines()) < 35


def test_it_is_a_setting_too_and_sums_threads(run, scenario, place):
    profile = run(scenario, "threads", env={"TERN_PROFILE": "on"}, check=True).stderr
    assert rows_of(profile)["MPI_Sendrecv_replace", place("MPI_Sendrecv_replace")] == (80000, 640000)


def test_it_tells_waiting_from_moving_data(mpiexec, pitfalls):
    profile = mpiexec("-n", 2, "--profile", pitfalls, "late-sender", check=True).stderr
    waiting, moving, asleep = map(int, re.search(r"MPI_Recv .* (\d+)% +(\d+)% +(\d+)%", profile).groups())
    assert asleep > moving
    assert 98 <= waiting + moving + asleep <= 102
    assert re.search(r"rank 1 spent least in MPI .* and rank 0 most", profile)


def test_it_names_a_poll_loop(mpiexec, pitfalls, place):
    profile = mpiexec("-n", 2, "--profile", pitfalls, "poll-loop", check=True).stderr
    where = place("MPI_Test(", "examples/pitfalls.c")
    empty, calls = re.search(
        rf"MPI_Test at {where} is a poll loop: (\d+) of its (\d+) calls", profile
    ).groups()
    assert int(calls) - int(empty) == 10


def test_nothing_is_printed_or_written_unasked(mpiexec, scenario, tmp_path):
    result = mpiexec("-n", 2, scenario, "every-way", cwd=tmp_path, check=True)
    assert result.stderr == ""
    assert not list(tmp_path.iterdir())


def test_calls_through_a_binding_have_the_programs_places(compile_c, run):
    binding = compile_c(
        "#include <mpi.h>\nint barrier(void) { return !MPI_Barrier(MPI_COMM_WORLD); }", "-shared", "-fPIC"
    )
    library = binding.rename(binding.with_name("libmpi_binding.so"))
    lines = [
        "#include <mpi.h>",
        "int barrier(void);",
        "int main(void) { MPI_Init(0, 0); for (int i = 0; i < 100; i++) {",
        "    barrier();",
        "    if (i % 4 == 0) barrier();",
        "} return MPI_Finalize(); }",
    ]
    profile = run(compile_c("\n".join(lines), library), env={"TERN_PROFILE": "on"}, check=True).stderr
    assert rows_of(profile) == {
        ("MPI_Barrier", "program.c:4"): (100, 0),
        ("MPI_Barrier", "program.c:5"): (25, 0),
    }
