"""Test hosts h1..hN and a host `head`: network namespaces on one switch, which may be shaped.

All live inside private mount, PID and network namespaces, so nothing shows on the machine, nothing can
reach its network, and closing the cluster ends every process in it. The hosts share the machine's files. An
`ssh` in PATH starts a command on a host, with a fresh environment as the real one does.

Tests use the `cluster` fixture. From a shell, as root, this runs a command on `head`:

    python3 tests/support/cluster.py --rate 100mbit --queue 32kb 4 mpiexec -hosts h1,h2,h3,h4 ./program
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HEAD = "head"
HOST_LIMIT = 250

SSH = """#!/bin/sh
while :; do
    case $1 in
    -[bcDEeFIiJLlmOopQRSWw]) shift 2 ;;
    -*) shift ;;
    *) break ;;
    esac
done
host=${1#*@}
shift
[ "$1" = -- ] && shift
if [ ! -e "/run/netns/$host" ]; then
    echo "ssh: Could not resolve hostname $host: Name or service not known" >&2
    exit 255
fi
cd && exec env -i PATH="$PATH" HOME="$HOME" "${0%/*}/on-host" "$host" sh -c "$*"
"""

ON_HOST = """#!/bin/sh
exec nsenter --net="/run/netns/$1" unshare --uts --ipc --mount \\
    sh -c 'echo "$0" >/proc/sys/kernel/hostname && mount -t tmpfs none /dev/shm && exec "$@"' "$@"
"""

# The first process of the PID namespace. It reaps orphans, and leaves when its standard input closes.
KEEPER = (
    "import signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); print(flush=True); sys.stdin.read()"
)


class UnavailableError(Exception):
    """This machine cannot make test hosts."""


class Cluster:
    """`rate` limits each link, and `queue` each port of the switch, in the words of tc-tbf.

    Hosts have IPv4 addresses, or with `ipv6` only IPv6 ones. With `docker`, each also has a docker0 bridge,
    all with one address. `folder` is scratch space, and `hostfile` lists the hosts.
    """

    def __init__(
        self,
        count: int,
        *,
        rate: str | None = None,
        queue: str = "32kb",
        ipv6: bool = False,
        docker: bool = False,
    ) -> None:
        if not 1 <= count <= HOST_LIMIT:
            raise ValueError(f"a cluster has 1 to {HOST_LIMIT} hosts, not {count}")
        self.hosts = [f"h{number}" for number in range(1, count + 1)]
        self.ipv6 = ipv6
        self._keeper = _start_keeper()
        self.folder = Path(tempfile.mkdtemp(prefix="tern-cluster-"))
        self.hostfile = self.folder / "hostfile"
        try:
            self._write_files()
            self._make_switch(rate, queue)
            self._script([line for host in self.hosts for line in self._host_lines(host, rate, docker)])
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._keeper.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def address(self, host: str) -> str:
        return f"fd77::{self._number(host)}" if self.ipv6 else f"10.77.0.{self._number(host)}"

    def command(self, *words: object, host: str = HEAD) -> list[str]:
        """The words that run a command on a host, in the caller's directory and environment."""
        spaces = f"/proc/{self._keeper.pid}/ns"
        enter = ["nsenter", "-t", str(self._keeper.pid), "-m", "-n", "-u", f"--pid={spaces}/pid_for_children"]
        stay = ["sh", "-c", 'PATH="$0:$PATH" exec "$@"', str(self.folder / "bin")]
        on_host = [] if host == HEAD else ["on-host", host]
        return [*enter, "--wd=.", *stay, *on_host, *(str(word) for word in words)]

    def start(
        self, *words: object, host: str = HEAD, env: dict[str, str] | None = None, **options: Any
    ) -> subprocess.Popen[str]:
        """Starts a command, with the options of Popen. `env` adds to the environment."""
        options.setdefault("stdin", subprocess.DEVNULL)
        environment = {**os.environ, **(env or {})}
        return subprocess.Popen(self.command(*words, host=host), env=environment, text=True, **options)

    def run(self, *words: object, timeout: float = 60, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs a command, with the options of `start`, and captures its output."""
        process = self.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        stdout, stderr = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def set_link(self, host: str, *, up: bool) -> None:
        """Cuts or mends a host's link inside the switch: its packets vanish, and nothing tells it so."""
        self._script([f"ip link set port-{host} {'master switch' if up else 'nomaster'}"])

    def dropped(self) -> int:
        """Packets that the switch has dropped because a queue was full."""
        return sum(queue["drops"] for queue in json.loads(self.run("tc", "-s", "-j", "qdisc", "show").stdout))

    def _number(self, host: str) -> int:
        return 254 if host == HEAD else int(host[1:])

    def _hardware_address(self, host: str) -> str:
        return f"02:77:00:00:00:{self._number(host):02x}"

    def _script(self, lines: list[str]) -> None:
        script = "\n".join(lines)
        result = subprocess.run(
            self.command("sh", "-e"), input=script, text=True, capture_output=True, check=False
        )
        if result.returncode:
            raise UnavailableError(f"cannot set up test hosts: {result.stderr.strip()}")

    def _write_files(self) -> None:
        self.hostfile.write_text("".join(f"{host}\n" for host in self.hosts))
        names = "".join(f"{self.address(host)} {host}\n" for host in [HEAD, *self.hosts])
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        (self.folder / "bin").mkdir()
        for name, text in [("ssh", SSH), ("on-host", ON_HOST)]:
            (self.folder / "bin" / name).write_text(text)
            (self.folder / "bin" / name).chmod(0o755)

    def _interface_lines(self, host: str, device: str) -> list[str]:
        """Neighbours are fixed, because all namespaces share the kernel's room for 1,024 learned ones."""
        prefix = "64 nodad" if self.ipv6 else "24"
        return [
            "link set lo up",
            f"link set {device} address {self._hardware_address(host)} addrgenmode none",
            f"link set {device} up",
            f"address add dev {device} {self.address(host)}/{prefix}",
            *(
                f"neighbour add {self.address(other)} lladdr {self._hardware_address(other)} dev {device}"
                for other in [HEAD, *self.hosts]
                if other != host
            ),
        ]

    def _make_switch(self, rate: str | None, queue: str) -> None:
        links = ["link add switch type bridge", *self._interface_lines(HEAD, "switch")]
        shaping = []
        for host in self.hosts:
            links += [
                f"netns add {host}",
                f"link add port-{host} type veth peer name eth0 netns {host}",
                f"link set port-{host} addrgenmode none",
                f"link set port-{host} master switch up",
            ]
            shaping += (
                [f"qdisc add dev port-{host} root tbf rate {rate} burst 4kb limit {queue}"] if rate else []
            )
        forwarding = [
            f"fdb add {self._hardware_address(host)} dev port-{host} master static" for host in self.hosts
        ]
        self._script(
            [
                "mkdir -p /run/netns && mount -t tmpfs none /run/netns",
                f"mount --bind {self.folder}/hosts /etc/hosts",
                f"echo {HEAD} >/proc/sys/kernel/hostname",
                # Where the bridge would hand each packet to iptables, that only takes time.
                "for f in /proc/sys/net/bridge/bridge-nf-call-*; do [ ! -w $f ] || echo 0 >$f; done",
                *_batch("ip", links),
                *_batch("bridge", forwarding),
                *_batch("tc", shaping),
            ]
        )

    def _host_lines(self, host: str, rate: str | None, docker: bool) -> list[str]:
        lines = self._interface_lines(host, "eth0")
        if docker:
            lines += ["link add docker0 up type bridge", "address add 172.17.0.1/16 dev docker0"]
        if not rate:
            return _batch(f"ip -n {host}", lines)
        # The switch must see packets of the size that a wire carries, not the kernel's 64 KiB bundles.
        lines += ["link set eth0 gso_max_segs 1"]
        shape = f"tc -n {host} qdisc add dev eth0 root tbf rate {rate} burst 4kb limit 8mb"
        return [*_batch(f"ip -n {host}", lines), shape]


def _batch(program: str, lines: list[str]) -> list[str]:
    return [f"{program} -batch - <<END", *lines, "END"]


def _start_keeper() -> subprocess.Popen[str]:
    for program in ["unshare", "nsenter", "ip", "tc", "bridge"]:
        if not shutil.which(program):
            raise UnavailableError(f"test hosts need the program {program}, from util-linux or iproute2")
    unshare = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    pipe = subprocess.PIPE
    keeper = subprocess.Popen(
        [*unshare, sys.executable, "-c", KEEPER], stdin=pipe, stdout=pipe, stderr=pipe, text=True
    )
    if not (keeper.stdout and keeper.stdout.readline()):
        raise UnavailableError(
            f"test hosts need the privilege to make namespaces: {keeper.communicate()[1].strip()}"
        )
    return keeper


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Runs a command beside test hosts h1..hN, listed in $HOSTFILE."
    )
    parser.add_argument("--rate", help="of each link, such as 100mbit (default: no limit)")
    parser.add_argument("--queue", default="32kb", help="of each port of a shaped switch (default: 32kb)")
    parser.add_argument("hosts", type=int)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    try:
        with Cluster(arguments.hosts, rate=arguments.rate, queue=arguments.queue) as cluster:
            return cluster.start(
                *arguments.command, env={"HOSTFILE": str(cluster.hostfile)}, stdin=None
            ).wait()
    except (UnavailableError, ValueError) as error:
        print(f"cluster: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
