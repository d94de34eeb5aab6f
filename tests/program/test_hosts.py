"""Three hosts, each in network, UTS and mount namespaces of its own, that talk over TCP."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import h5py
import pytest
from runs import differences, get_repetitions_for_duration, medium, saved, simulated, wait_until

HOST_NAMES = ("host0", "host1", "host2")
# The bridge is in host0's namespace, so no interface of the machine is involved.
SUBNET = "10.0.0.0/24"
ADDRESSES = ("10.0.0.1", "10.0.0.2", "10.0.0.3")


class Hosts:
    def __init__(self, pids, directory, working_directory):
        self.pids = pids
        self.working_directory = working_directory
        # mpirun calls this in place of ssh.
        agent = directory / "agent"
        cases = "".join(f"{name}) pid={pid};; " for name, pid in zip(HOST_NAMES, pids))
        agent.write_text(f'#!/bin/sh\ncase $1 in {cases}esac\nshift\n'
                         'exec nsenter --target="$pid" --net --uts --mount sh -c "$*"\n')
        agent.chmod(0o755)
        self.environment = os.environ | dict(
            OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include=SUBNET,
            OMPI_MCA_oob_tcp_if_include=SUBNET, PRTE_MCA_prte_if_include=SUBNET,
            OMPI_MCA_plm_rsh_agent=str(agent), PRTE_MCA_plm_ssh_agent=str(agent),
            OMPI_MCA_rtc="^hwloc", TMPDIR=str(directory))

    def make_command(self, index, *command):
        return ["nsenter", f"--target={self.pids[index]}", "--net", "--uts", "--mount",
                f"--wdns={self.working_directory}", *map(str, command)]

    def run_shell(self, index, script):
        done = subprocess.run(self.make_command(index, "sh", "-ec", script), capture_output=True,
                              text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get_processes(self, index):
        """The processes of a host, apart from the one that holds its namespaces."""
        namespace = os.readlink(f"/proc/{self.pids[index]}/ns/net")
        pids = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(path / "ns/net") == namespace:
                    pids.append(int(path.name))
        return [pid for pid in pids if pid != self.pids[index]]

    @contextmanager
    def start_mpirun(self, program, *arguments, host_count=3):
        command = self.make_command(0, "mpirun", "--host", ",".join(HOST_NAMES[:host_count]),
                                    "--map-by", "node", "-n", host_count, program, *arguments)
        # A file, since the ranks of an unreachable host would keep a pipe open.
        with open(self.working_directory / "mpirun.log", "w") as log:
            process = subprocess.Popen(command, env=self.environment, stdin=subprocess.DEVNULL,
                                       stdout=subprocess.DEVNULL, stderr=log)
        try:
            yield process
        finally:
            for index in range(len(self.pids)):
                for pid in self.get_processes(index):
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            process.wait()

    def read_log(self):
        return (self.working_directory / "mpirun.log").read_text()

    def run_mpirun(self, *command, **options):
        with self.start_mpirun(*command, **options) as process:
            assert process.wait(timeout=600) == 0, self.read_log()
        return subprocess.CompletedProcess(command, 0, stderr=self.read_log())


@pytest.fixture
def hosts(sotto, tmp_path_factory):
    """Only host0 sees the files of the working directory."""
    for program in ("unshare", "nsenter", "ip"):
        if not shutil.which(program):
            pytest.skip(f"needs {program} (Debian: util-linux, iproute2)")
    directory = tmp_path_factory.mktemp("hosts")
    entries = zip(("127.0.0.1", *ADDRESSES), ("localhost", *HOST_NAMES))
    (directory / "hosts").write_text("".join(f"{address} {name}\n" for address, name in entries))
    with ExitStack() as cleanup:
        pids = []
        for index, name in enumerate(HOST_NAMES):
            script = f"""hostname {name}; mount --bind "$0" /etc/hosts; ip link set lo up
              if [ {index} = 0 ]; then ip link add eth0 type bridge
              else
                ip link add eth0 type veth peer name port{index} netns {pids[0] if pids else ""}
                mount -t tmpfs none "$1"
              fi
              ip address add {ADDRESSES[index]}/24 dev eth0; ip link set eth0 up
              echo ready; exec cat"""
            # It lives until its input is closed.
            holder = cleanup.enter_context(subprocess.Popen(
                ["unshare", "--net", "--uts", "--mount", "sh", "-ec", script, directory / "hosts",
                 sotto.directory], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                stderr=subprocess.PIPE, text=True))
            if not holder.stdout.readline():
                pytest.skip(f"cannot make a host's namespaces: {holder.stderr.read().strip()}")
            pids.append(holder.pid)
        network = Hosts(pids, directory, sotto.directory)
        network.run_shell(0, "for port in port1 port2; do ip link set $port master eth0 up; done")
        yield network


def test_three_hosts_give_the_bits_of_one_process(sotto, hosts):
    shutil.copytree(sotto.root / "examples/pilot", sotto.directory / "pilot")
    shutil.copy(sotto.root / "examples/pilot.toml", sotto.directory)
    assert "pilot.toml" in hosts.run_shell(0, "ls") and hosts.run_shell(2, "ls") == ""
    hosts.run_mpirun("sh", "-c", "echo $OMPI_COMM_WORLD_RANK $(hostname) >&2")
    assert sorted(hosts.read_log().splitlines()) == ["0 host0", "1 host1", "2 host2"]
    # A team splits the repetitions of the first study, and the machines of the second.
    for study, team_size in ((["pilot.toml", "repetitions=200"], 1), (medium(200), 3)):
        sotto("run", *study, "-o", "one.h5", "--overwrite")
        hosts.run_mpirun(sotto.program, "run", *study, "-o", "three.h5", "--overwrite",
                         "--team-size", team_size)
        assert not differences(sotto.directory / "one.h5", sotto.directory / "three.h5")
        with h5py.File(sotto.directory / "three.h5") as file:
            assert file["provenance"].attrs["ranks"] == 3


def test_a_run_that_loses_a_host_saves_stops_and_resumes(sotto, hosts):
    (sotto.directory / "sites.csv").write_text("count,samples\n1500,1\n2500,2\n")
    repetitions = get_repetitions_for_duration(sotto, 2)
    study = ["protocol=fisher", "machines_file=sites.csv", "dimension=3", "rho=0.2",
             f"repetitions={repetitions}"]
    arguments = [sotto.program, "run", *study, "-o", "out.h5", "--team-size", 1]
    with hosts.start_mpirun(*arguments, "--checkpoint-every=0.05") as mpirun:
        def has_saved():
            assert mpirun.poll() is None, hosts.read_log()
            return (sotto.directory / "out.h5").exists() and saved(sotto, "out.h5") > 0

        wait_until(has_saved, interval=0.05)
        hosts.run_shell(0, "ip link set port2 down")
        first_rank = int((sotto.directory / "out.h5.lock").read_text().split()[1])
        os.kill(first_rank, signal.SIGUSR1)
        wait_until(lambda: "rank 2 did not respond" in hosts.read_log(), interval=0.2)
        # mpirun itself waits for its daemon on host2 until TCP gives up.
        wait_until(lambda: first_rank not in hosts.get_processes(0), seconds=30, interval=0.2)
    saved_count = saved(sotto, "out.h5")
    resumed_count = simulated(hosts.run_mpirun(*arguments, host_count=2))
    assert resumed_count > 0
    assert saved_count + resumed_count == simulated(sotto("run", *study, "-o", "one.h5"))
    assert not differences(sotto.directory / "one.h5", sotto.directory / "out.h5")
