"""A Dask cluster on one machine, each of whose workers has its own network namespace and scratch folder.

It needs root, and runs inside `ISOLATED`: that network reaches nothing else, and nothing in it outlives the command.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

ISOLATED = ("unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")
GATEWAY, PORT = "10.77.0.1", 8786
MASTER = f"dask://{GATEWAY}:{PORT}"

_START_SECONDS = 120
_QUIET = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_ENTER = """
echo; read _
mount --bind "$1" "$2"
ip link set lo up; ip address add "$3/24" dev eth0; ip link set eth0 up
shift 3; exec "$@" >&2
"""


def _ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


def check_isolated() -> None:
    """Refuses a network that has any route."""
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        sys.exit(f"Run this inside: {' '.join(ISOLATED)}")
    _ip("link set lo up")


class Host:
    """A worker. It sees a scratch folder of its own at the path that all use."""

    def __init__(self, number: int, folder: Path, options: Sequence[str]) -> None:
        self.address, self._cable, own = f"10.77.0.{number}", f"cable{number}", folder / f"disk{number}"
        self.scratch, self.log = own, folder / f"worker{number}.log"
        own.mkdir()
        scratch = str(folder / "scratch")
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", f"tcp://{GATEWAY}:{PORT}", "--no-nanny"]
        worker += ["--host", self.address, *_QUIET, *options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["unshare", "--net", "--mount", "sh", "-ec", _ENTER, "sh", str(own), scratch, self.address, *worker],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=os.environ | {"TMPDIR": scratch},
            )
        assert self.process.stdin and self.process.stdout
        self.process.stdout.readline()
        _ip(f"link add {self._cable} type veth peer name eth0 netns {self.process.pid}")
        _ip(f"link set {self._cable} master switch up")
        self.process.stdin.write(b"\n")
        self.process.stdin.close()

    def kill(self) -> None:
        self.process.kill()

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def cut(self) -> None:
        """Packets vanish, in both directions."""
        _ip(f"link set {self._cable} nomaster")

    def isolate(self) -> None:
        """Packets vanish between it and other isolated hosts. The driver still reaches all."""
        _ip(f"link set {self._cable} type bridge_slave isolated on")

    def mend(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        _ip(f"link set {self._cable} master switch")
        _ip(f"link set {self._cable} type bridge_slave isolated off")


class Hosts:
    def __init__(self, folder: Path, options: Sequence[str]) -> None:
        self.folder, self._options = folder, options
        self.all: list[Host] = []
        self._numbers = itertools.count(2)

    def add(self) -> Host:
        self.all.append(Host(next(self._numbers), self.folder, self._options))
        return self.all[-1]

    def wait_until_registered(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        for host in self.all:
            while "Registered to" not in (log := host.log.read_text()):
                if host.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"A worker did not start:\n{log}")
                time.sleep(0.05)


@contextlib.contextmanager
def running(workers: int, threads: int = 1, memory: str = "4GiB") -> Iterator[Hosts]:
    """The scheduler is at `MASTER`, in this process's namespace."""
    check_isolated()
    _ip("link add switch address 02:00:00:00:00:01 type bridge")
    _ip(f"address add {GATEWAY}/24 dev switch")
    _ip("link set switch up")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, open(f"{name}/scheduler.log", "w") as log:
        os.mkdir(f"{name}/scratch")
        command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--host", GATEWAY, "--port", str(PORT)]
        scheduler = subprocess.Popen([*command, *_QUIET], stderr=log)
        hosts = Hosts(Path(name), ["--nthreads", str(threads), "--memory-limit", memory])
        try:
            for _ in range(workers):
                hosts.add()
            hosts.wait_until_registered()
            yield hosts
        finally:
            for process in (scheduler, *(host.process for host in hosts.all)):
                process.kill()
                process.wait()
            _ip("link delete switch")
