"""What crosses between the ranks: over TCP, in how many bytes, and past 2^31 of them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ADDRESSES = ("192.0.2.1", "192.0.2.2")  # They exist within the two namespaces alone.
SEGMENT_BYTES = 1448  # What TCP carries in a frame of 1,500.


@pytest.fixture
def hosts():
    """Two network namespaces, joined by a virtual cable and to nothing else."""
    names = [f"walnut-{os.getpid()}-{end}" for end in "ab"]

    def ip(*words):
        subprocess.run(["ip", *words], check=True, capture_output=True)

    try:
        try:
            for name in names:
                ip("netns", "add", name)
            ip("link", "add", "cable", "netns", names[0], "type", "veth", "peer", "name", "cable", "netns", names[1])
            ip("netns", "exec", names[1], "unshare", "--uts", "true")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces need root and iproute2")
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "cable")
            ip("-n", name, "link", "set", "cable", "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield names
    finally:
        for name in names:
            subprocess.run(f"ip netns delete {name}", shell=True, capture_output=True, check=False)


def bytes_on_cable(hosts):
    """Without the segments that TCP sent again, as it does whenever a busy machine is late to acknowledge them."""

    def ask(host, command):
        return json.loads(subprocess.check_output(["ip", "netns", "exec", host, *command.split()]))

    counters = ask(hosts[0], "ip -json -stats link show cable")[0]["stats64"]
    resent = sum(ask(host, "nstat --json --ignore --noupdate --zeros")["kernel"]["TcpRetransSegs"] for host in hosts)
    return counters["rx"]["bytes"] + counters["tx"]["bytes"] - resent * SEGMENT_BYTES


def test_over_tcp_between_two_hosts(command, mpirun, hosts):
    users, items, factors = 20_000, 2_000, 64
    command("sample", "-o", "log.csv", "--users", users, "--items", items, "--events", 400_000)
    in_place_of_ssh = Path("enter").resolve()
    in_place_of_ssh.write_text(
        f'#!/bin/sh\nshift\nexec ip netns exec {hosts[1]} unshare --uts sh -c "hostname second; $*"\n'
    )
    in_place_of_ssh.chmod(0o755)

    def train(epochs):
        before = bytes_on_cable(hosts)
        job = mpirun.launch(
            *("--host", ",".join(ADDRESSES), "--bind-to", "none", "-n", 2, mpirun.program, "train", "log.csv"),
            *("-o", "m.walnut", "--no-tune", "--factors", factors, "--epochs", epochs, "--threads", 1, "--json"),
            prefix=("ip", "netns", "exec", hosts[0]),
            OMPI_MCA_plm_rsh_agent=str(in_place_of_ssh),
            PRTE_MCA_plm_ssh_agent=str(in_place_of_ssh),  # The same, for Open MPI 5.
            OMPI_MCA_btl="self,tcp",
            OMPI_MCA_btl_tcp_if_include="cable",
            OMPI_MCA_oob_tcp_if_include="cable",
        )
        return json.loads(mpirun.finish(job)), bytes_on_cable(hosts) - before

    (_, fewer_bytes), (summary, more_bytes) = train(1), train(5)
    alone = json.loads(command("train", "log.csv", "-o", "m.walnut", "--no-tune", "--epochs", 5, "--json"))
    assert summary["losses"] == pytest.approx(alone["losses"], rel=2e-3)
    on_cable = (more_bytes - fewer_bytes) / 4
    assert summary["cluster"]["epoch_bytes"] == pytest.approx(on_cable, rel=0.05)
    assert 2 * factors * (users + items) == pytest.approx(on_cable, rel=0.1)  # The formula in docs/cluster.md.


def test_memory_and_traffic_in_many_blocks(command, mpirun):
    """Against the formulas in docs/cluster.md."""
    users, items, events, k, ranks, block_rows = 400_000, 5_000, 1_600_000, 128, 4, 20_000
    command("sample", "-o", "log.csv", "--users", users, "--items", items, "--events", events)
    flags = ("--no-tune", "--factors", k, "--epochs", 1, "--block-rows", block_rows)
    measured = mpirun.json(ranks, "log.csv", "-o", "/dev/null", *flags)["cluster"]
    training = (28 * events + (6 * k + 30) * users + 6 * k * items) / ranks + 30 * items + 2 * block_rows * 2 * k
    assert max(measured["peak_bytes"]) < 1.3 * (30e6 + training) < 4 * k * users
    popular = events / (block_rows / 4)
    most = 2 * k * (events + ranks * items) * (ranks - 1) / ranks + ranks * (16 * k * k + 4 * k * (k + 3) * popular)
    assert most / 2 < measured["epoch_bytes"] < most


@pytest.mark.skipif(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 8e9, reason="it needs 8 GB of memory")
def test_counts_past_two_to_the_31(mpirun):
    assert "all arrived" in mpirun.finish(mpirun.launch("-n", 2, mpirun.program.with_name("large_exchange")))
