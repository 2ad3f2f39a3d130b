"""A real Slurm of two nodes on this machine, in namespaces of its own. Needs root.

`head` runs the controller, and a bridge joins it to `n1` and `n2`. Users' commands run on `login`,
which has a link to `head` and no route to the nodes. All hosts share the file system.
"""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import Self

import psutil
from waiting import is_gone, wait_until

NODES = ["n1", "n2"]
ADDRESSES = {"head": "10.77.0.1", "n1": "10.77.0.11", "n2": "10.77.0.12"}
LOGIN_LINK = {"head": "10.78.0.1", "login": "10.78.0.2"}

CONFIG = """
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/head.pid
SlurmctldLogFile={folder}/head.log
SlurmdSpoolDir={folder}/%n/spool
SlurmdPidFile={folder}/%n/pid
SlurmdLogFile={folder}/%n.log
TmpFS={folder}/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MessageTimeout=10
KillWait=20
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
GresTypes=gpu
NodeName=n[1-2] CPUs=2 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=spare Nodes=ALL PriorityTier=1 PreemptMode=CANCEL
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def obstacle() -> str | None:
    """Returns why this machine cannot run the cluster, or None if it can."""
    if os.geteuid() != 0:
        return "a Slurm cluster in network namespaces needs root"
    for program in ["slurmctld", "slurmd", "sbatch", "munged", "ip", "nsenter"]:
        if not shutil.which(program):
            return f"{program} is not installed; .ci/run lists the packages"
    if subprocess.run(["unshare", "--net", "true"], check=False).returncode != 0:
        return "this machine does not allow network namespaces"
    return None


class Cluster:
    """The cluster, which runs inside a `with` block. `program` is the drover that it tests.

    `folder` gets Slurm's configuration, logs and sockets, so its path must be short.
    """

    def __init__(self, folder: Path, program: Path) -> None:
        self.folder = folder
        self.program = program
        self.holders: dict[str, psutil.Popen] = {}
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SLURM_")}
        self.environment["SLURM_CONF"] = str(folder / "slurm.conf")
        (folder / "state").mkdir(parents=True)
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder))
        # Each node has one pretended GPU.
        (folder / "gpu0").touch()
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu0\n")
        if not Path("/sys/fs/cgroup/cgroup.controllers").exists():
            (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for host in list(self.holders):
            self.power_off(host)

    def _start(self) -> None:
        self._boot("head")
        self._shell("head", "ip link add hub type bridge && ip link set hub up")
        self._shell("head", f"ip address add {ADDRESSES['head']}/24 dev hub")
        files = [
            f"--{name}-file={self.folder}/munge.{name}" for name in ["key", "pid", "log", "seed"]
        ]
        self.run("head", "munged", "--force", f"--socket={self.folder}/munge.socket", *files)
        self.run("head", "slurmctld", "-c")
        self._boot("login")
        self._connect("login", LOGIN_LINK["login"])
        self._shell("head", f"ip address add {LOGIN_LINK['head']}/24 dev login")
        for node in NODES:
            self.power_on(node)
        wait_until(
            lambda: self.slurm("sinfo", "-hp", "main", "-o", "%D %t") == "2 idle", "the nodes"
        )

    def _boot(self, host: str) -> None:
        """Starts `host` as a process in new namespaces, called its holder.

        The holder's shell is PID 1 of the host, so all the host's processes end when it does.
        """
        known = (
            {"head": LOGIN_LINK["head"], "login": LOGIN_LINK["login"]}
            if host == "login"
            else ADDRESSES
        )
        hosts = self.folder / f"{host}.hosts"
        hosts.write_text("127.0.0.1 localhost\n" + "".join(f"{a} {h}\n" for h, a in known.items()))
        script = """hostname "$0" && mount --bind "$1" /etc/hosts && mount -t tmpfs shm /dev/shm &&
            ip link set lo up && echo up && while read -r -t 1 || (($? > 128)); do :; done"""
        spaces = [
            "--net",
            "--uts",
            "--mount",
            "--ipc",
            "--pid",
            "--fork",
            "--mount-proc",
            "--kill-child",
        ]
        holder = psutil.Popen(
            ["unshare", *spaces, "bash", "-c", script, host, hosts],
            stdin=subprocess.PIPE,  # The holder exits when this closes, even if we are killed.
            stdout=subprocess.PIPE,
            text=True,
        )
        self.holders[host] = holder
        assert holder.stdout.readline() == "up\n"

    def _init(self, host: str) -> psutil.Process:
        return self.holders[host].children()[0]

    def _connect(self, host: str, address: str) -> None:
        """Joins `host` to `head` by a veth pair, whose end on `head` is named after the host."""
        self._shell("head", f"ip link delete {host} 2>/dev/null || true")
        head, other = (str(self._init(name).pid) for name in ["head", host])
        link = ["ip", "link", "add", host, "type", "veth", "peer", "name", "eth0", "netns", other]
        subprocess.run(["nsenter", "--net", "--target", head, *link], check=True)
        self._shell("head", f"ip link set {host} up")
        self._shell(host, f"ip address add {address}/24 dev eth0 && ip link set eth0 up")

    def power_on(self, node: str) -> None:
        shutil.rmtree(self.folder / node, ignore_errors=True)
        (self.folder / node / "spool").mkdir(parents=True)
        self._boot(node)
        self._connect(node, ADDRESSES[node])
        self._shell("head", f"ip link set {node} master hub")
        self.run(node, "slurmd", "-N", node)

    def cut_link(self, node: str) -> None:
        self._shell("head", f"ip link set {node} down")

    def power_off(self, host: str) -> None:
        """Kills all of the host's processes. A node's link is cut first, so no peer is told."""
        if host in NODES and "head" in self.holders:
            self.cut_link(host)
        processes = self.holders[host].children(recursive=True)
        self.holders.pop(host).communicate()
        wait_until(lambda: all(map(is_gone, processes)), f"{host} to go down")

    def stop_controller(self) -> None:
        processes = self.programs("head")["slurmctld"]
        self.run("head", "scontrol", "shutdown", "slurmctld")
        wait_until(lambda: all(map(is_gone, processes)), "the controller to stop")
        # Slurm's commands try for this long to reach the controller.
        config = self.folder / "slurm.conf"
        config.write_text(config.read_text().replace("MessageTimeout=10", "MessageTimeout=2"))

    def start_controller(self) -> None:
        (self.folder / "slurm.conf").write_text(CONFIG.format(folder=self.folder))
        self.run("head", "slurmctld")

    def mark_down(self, node: str) -> None:
        """Tells Slurm that `node` is dead, which it would notice only after SlurmdTimeout."""
        self.slurm("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=powered off")

    def programs(self, host: str) -> dict[str, list[psutil.Process]]:
        """Returns the host's running processes, grouped by program name."""
        found: dict[str, list[psutil.Process]] = {}
        for process in self._init(host).children(recursive=True):
            if not is_gone(process):
                with contextlib.suppress(psutil.NoSuchProcess):
                    found.setdefault(process.name(), []).append(process)
        return found

    def run(
        self, host: str, *command: object, code: int | None = 0, cwd: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs `command` on `host`, and asserts that it exits with `code` unless that is None."""
        enter = [
            "nsenter",
            "--all",
            "--target",
            self._init(host).pid,
            "env",
            "-C",
            cwd or self.folder,
        ]
        result = subprocess.run(
            [str(word) for word in [*enter, *command]],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert code in (None, result.returncode), result.stdout + result.stderr
        return result

    def _shell(self, host: str, script: str) -> None:
        self.run(host, "sh", "-c", script)

    def slurm(self, *command: object) -> str:
        return self.run("login", *command).stdout.strip()

    def drover(
        self, *arguments: object, code: int | None = 0, cwd: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        return self.run("login", self.program, *arguments, code=code, cwd=cwd)

    def job(self, job_id: str) -> dict[str, str]:
        """Returns the fields of `scontrol show job`. The first occurrence of a key wins."""
        words = self.slurm("scontrol", "show", "job", "--oneliner", job_id).split()
        return dict(reversed([word.partition("=")[::2] for word in words]))
