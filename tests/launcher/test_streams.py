"""Standard input and output."""

import os
import pty
import random
import sys

from jobs import lines

PIECEWISE = """
import os, time
letter = "abcd"[int(os.environ["PMI_RANK"])].encode()
for length in [1, 3000, 700000]:
    for piece in range(3):
        os.write(1, letter * length)
        time.sleep(0.06 if length == 1 else 0)
    os.write(1, b"\\n")
"""


# While rank 0 holds the output, ranks 1 and 2 start long lines, and then end them in the same order.
STAGGERED = """
import os, time
rank = int(os.environ["PMI_RANK"])
time.sleep(0.2 * rank)
os.write(1, "abc"[rank].encode() * (1500000 if rank else 1))
time.sleep(0.4 if rank else 1.2)
os.write(1, b"\\n")
"""


def test_held_pieces_keep_their_order(mpiexec):
    printed = lines(mpiexec("-n", 3, sys.executable, "-c", STAGGERED))
    assert [(set(line), len(line)) for line in printed] == [({"a"}, 1), ({"b"}, 1500000), ({"c"}, 1500000)]


def test_lines_stay_whole(mpiexec):
    expected = sorted(letter * 3 * length for letter in "abcd" for length in [1, 3000, 700000])
    assert lines(mpiexec("-n", 4, sys.executable, "-c", PIECEWISE)) == expected


def test_labels(mpiexec):
    script = ["-n", 2, "sh", "-c", "printf 'a\\nb'; echo c >&2"]
    short = mpiexec("-l", *script)
    assert sorted(short.stdout.splitlines()) == ["[0] a", "[0] b", "[1] a", "[1] b"]
    full = mpiexec("--tag-output", *script)
    assert sorted(full.stderr.splitlines()) == ["[1,0]<stderr>: c", "[1,1]<stderr>: c"]


def test_input_reaches_rank_0_byte_for_byte(mpiexec):
    data = random.Random(1).randbytes(650_000)
    assert mpiexec("-n", 3, "cat", input=data, text=False).stdout == data


def test_a_prompt_and_an_answer_on_a_terminal(start, launcher):
    keyboard, terminal = pty.openpty()
    script = 'test $PMI_RANK = 0 || exit 0; printf "name? "; read name; echo "hello $name"'
    job = start("setsid", "--ctty", "--wait", launcher, "-n", 2, "sh", "-c", script, stdin=terminal)
    assert job.stdout.read(6) == "name? "
    os.write(keyboard, b"tern\n")
    assert job.communicate(timeout=30) == ("hello tern\n", "")
    os.close(keyboard)
    os.close(terminal)


def test_a_reader_that_leaves_ends_the_job(start, launcher):
    job = start(launcher, "-n", 2, "yes")
    assert job.stdout.readline() == "y\n"
    job.stdout.close()
    assert job.wait(30) == 141
    assert job.stderr.read() == ""


def test_a_full_disk_is_an_error(run, launcher):
    result = run("sh", "-c", '"$0" -n 2 echo result >/dev/full', launcher)
    assert result.returncode == 1
    assert "No space left on device" in result.stderr


def test_closed_streams(run, launcher):
    assert run("sh", "-c", '"$0" -n 2 sh -c "cat; echo a" <&- >&- 2>&-', launcher).returncode == 0


def test_the_shells_own_children_are_left_alone(run, launcher):
    result = run("bash", "-c", 'exec "$0" -n 1 echo kept > >(sleep 0.1; cat)', launcher)
    assert result.stdout == "kept\n"
