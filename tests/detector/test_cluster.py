import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import COMPLETIONS, KEY, write_lines
from wmk.core.devices import STAND_IN

pytest.importorskip("ray")
LOOPBACK = "127.0.0.2"  # Ray would swap 127.0.0.1 for an outside address
BIN = Path(sys.executable).parent


@contextmanager
def node(environment, *flags):
    flags = ["--block", "--disable-usage-stats", "--object-store-memory=200000000", *flags]
    command = [BIN / "ray", "start", f"--node-ip-address={LOOPBACK}", *flags]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            assert any("runtime started" in line for line in process.stdout)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def environment(tmp_path):
    # Without this file, Ray's head asks cloud metadata services where it runs, even with usage
    # reporting off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    from huggingface_hub.constants import HF_HOME

    with tempfile.TemporaryDirectory() as short_path:  # socket paths have a length limit
        yield os.environ | {
            "HOME": str(tmp_path),
            "HF_HOME": HF_HOME,
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": short_path,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_health_check_period_ms": "500",
            "PYTHONUNBUFFERED": "1",
            # On a busy machine, gRPC's fork handlers often crash the server that Ray starts for
            # a client.
            "GRPC_ENABLE_FORK_SUPPORT": "0",
        }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until_it_listens(port):
    for _ in range(600):
        with suppress(OSError):
            return socket.create_connection((LOOPBACK, port)).close()
        time.sleep(0.1)
    pytest.fail("Ray's client server did not start")


def test_a_cluster_equals_one_machine_when_a_worker_is_killed(run, tmp_path, environment):
    rows = [{"id": i, "text": f"{i} {COMPLETIONS[i % 33]['text']}"} for i in range(16_000)]
    rows[9000] = {"unknown": 1}
    path = write_lines(tmp_path / "a.jsonl", rows)
    flags = ["detect", path, "--format", "jsonl", "--expect", "unwatermarked"]
    local, port = run(*flags, "--key", KEY), free_port()
    address = f"{LOOPBACK}:{port}"
    worker = (environment, f"--address={address}", "--num-cpus=1")
    with (
        node(environment, "--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false"),
        node(*worker) as doomed,
        subprocess.Popen(
            [BIN / "wmk", *flags, "--ray", address],
            env=environment | {"WMK_KEY": KEY},
            stdout=subprocess.PIPE,
            text=True,
        ) as driver,
    ):
        first = driver.stdout.readline()
        os.killpg(doomed.pid, signal.SIGKILL)  # the only node with a CPU, with batches in flight
        with node(*worker):
            lines = [first, *driver.stdout]
    assert list(map(json.loads, lines)) == local.records
    assert driver.returncode == local.status == 2
    logs = [p for p in Path(environment["RAY_TMPDIR"]).rglob("*") if p.is_file()]
    assert logs
    assert not [log for log in logs if KEY.encode() in log.read_bytes()]


def test_a_client_sends_the_bytes_that_workers_cannot_see(run, tmp_path, environment):
    rows = [{"id": i, "text": f"{i} {COMPLETIONS[i % 33]['text']}"} for i in range(8000)]
    port, client_port = free_port(), free_port()
    head = ("--head", f"--port={port}", f"--ray-client-server-port={client_port}", "--num-cpus=1")
    with (
        write_lines(tmp_path / "a.jsonl", rows).open() as file,
        node(environment, *head, "--include-dashboard=false"),
    ):
        wait_until_it_listens(client_port)
        # Only a process that has this descriptor can follow the link.
        Path("private.jsonl").symlink_to(f"/dev/fd/{file.fileno()}")
        flags = ["detect", "private.jsonl", "--format", "jsonl"]
        lines = subprocess.check_output(
            [BIN / "wmk", *flags, "--ray", f"ray://{LOOPBACK}:{client_port}"],
            env=environment | {"WMK_KEY": KEY},
            pass_fds=[file.fileno()],
        ).splitlines()
        assert list(map(json.loads, lines)) == run(*flags, "--key", KEY).records
        Path("suspect.txt").write_text(rows[7777]["text"])
        flags = ["trace", "suspect.txt", "--in", "a.jsonl", "--format", "jsonl"]
        traced = subprocess.check_output(
            [BIN / "wmk", *flags, "--ray", f"ray://{LOOPBACK}:{client_port}"], env=environment
        )
        assert [json.loads(traced)] == run(*flags).records
    assert len(lines) == len(rows)


def test_one_worker_keeps_a_gpu_for_every_shard(run, tmp_path, environment):
    """Only the node has a card, for which torch's CPU device stands in."""
    rows = [{"token_ids": COMPLETIONS[i % 33]["token_ids"]} for i in range(10_000)]
    flags = ["detect", write_lines(tmp_path / "a.jsonl", rows), "--format", "jsonl"]
    port = free_port()
    head = ("--head", f"--port={port}", "--num-cpus=1", "--num-gpus=1", "--include-dashboard=false")
    with node(environment | {STAND_IN: "1"}, *head):
        ran = subprocess.run(
            [BIN / "wmk", *flags, "--ray", f"{LOOPBACK}:{port}", "--device", "cuda"],
            env=environment | {"WMK_KEY": KEY},
            capture_output=True,
            text=True,
        )
    assert ran.stdout == run(*flags, "--key", KEY).out
    assert "Using the cluster's GPUs (1)." in ran.stderr
    logs = Path(environment["RAY_TMPDIR"]).glob("ray/session_2*/logs/worker-*.out")
    assert sum("task_name" in log.read_text() for log in logs) == 1


def test_a_dead_address_is_refused_at_once(run, tmp_path):
    (tmp_path / "a.txt").write_text("words")
    ran = run("detect", "a.txt", "--key", 1, "--ray", f"127.0.0.1:{free_port()}")
    assert (ran.status, "cannot join Ray" in ran.err) == (2, True)
