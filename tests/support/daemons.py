"""A real sshd and a real Slurm on test hosts. They end with the cluster."""

from __future__ import annotations

import shutil
import subprocess

from cluster import Cluster
from jobs import eventually, require

SSHD_CONFIG = """HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
PasswordAuthentication no
"""

SSH_CONFIG = """IdentityFile {folder}/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
KexAlgorithms curve25519-sha256
"""

SLURM_CONFIG = """ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n/slurmd.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
NodeName={hosts} CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


def _start_daemon(cluster: Cluster, host: str, *words: object, env: dict[str, str] | None = None) -> None:
    require(shutil.which(str(words[0])), f"this needs {words[0]}")
    log = cluster.folder / "daemons.log"
    cluster.run("sh", "-c", '"$@" >>"$0" 2>&1 &', log, *words, host=host, env=env)


def start_sshd(cluster: Cluster) -> dict[str, str]:
    """Returns the environment in which mpiexec uses the real ssh."""
    folder = cluster.folder
    require(shutil.which("ssh-keygen"), "this needs ssh-keygen")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "known_hosts").write_text("* " + (folder / "key.pub").read_text())
    (folder / "sshd_config").write_text(SSHD_CONFIG.format(folder=folder))
    (folder / "ssh_config").write_text(SSH_CONFIG.format(folder=folder))
    cluster.run("mkdir", "-p", "/run/sshd")
    for host in cluster.hosts:
        _start_daemon(cluster, host, "/usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config")

    def all_listen() -> bool:
        return all(cluster.run("ss", "-Hltn", host=host).stdout for host in cluster.hosts)

    assert eventually(all_listen), (folder / "daemons.log").read_text()
    return {"TERN_SSH": f"/usr/bin/ssh -F {folder}/ssh_config"}


def start_slurm(cluster: Cluster) -> dict[str, str]:
    """Gives each host two CPUs. Returns the environment for Slurm's commands."""
    folder = cluster.folder
    env = {"SLURM_CONF": str(folder / "slurm.conf")}
    (folder / "slurm.conf").write_text(SLURM_CONFIG.format(folder=folder, hosts=",".join(cluster.hosts)))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "munge.key").write_bytes((folder.name * 8).encode())
    (folder / "munge.key").chmod(0o600)
    files = [f"--{name}-file={folder}/munge.{name}" for name in ["key", "pid", "seed"]]
    _start_daemon(
        cluster, "head", "/usr/sbin/munged", "-F", "--force", f"--socket={folder}/munge.socket", *files
    )
    assert eventually((folder / "munge.socket").exists)
    _start_daemon(cluster, "head", "/usr/sbin/slurmctld", "-D", env=env)
    assert eventually(lambda: cluster.run("ss", "-Hltn").stdout), (folder / "daemons.log").read_text()
    for host in cluster.hosts:
        (folder / host).mkdir()
        _start_daemon(cluster, host, "/usr/sbin/slurmd", "-D", env=env)

    def all_idle() -> bool:
        return cluster.run("sinfo", "-h", "-o", "%D %t", env=env).stdout == f"{len(cluster.hosts)} idle\n"

    assert eventually(all_idle), (folder / "daemons.log").read_text()
    return env
