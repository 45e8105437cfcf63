"""docs/walkthroughs/deploy.md, against a real `transformers serve`."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import MODEL


@contextmanager
def serving(model, engines, *flags):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model, *flags]
    command += ["--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    environment = os.environ | {"PYTHONPATH": str(engines / "serve")}
    with open("serve.log", "wb") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        while not listens(port):
            assert server.poll() is None, Path("serve.log").read_text()
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_the_probe_fails_without_the_mark_and_passes_with_it(run, local_model, engines):
    run("init", "--engine", "transformers", "--tokenizer", MODEL)
    with serving(local_model, engines) as url:
        ran = run("probe", url)
    sys.__stderr__.write(f"\n{ran.out}")
    assert ran.status == 1

    assert run("export", "-o", local_model / "generation_config.json").status == 0
    with serving(local_model, engines) as url:
        # transformers' mark is slow on a CPU, and a hit needs less text than a miss.
        ran = run("probe", url, "--max-tokens=50", "--format=json")
    ways = {way["way"]: way["outcome"] for way in json.loads(ran.out)["ways"]}
    sys.__stderr__.write(f"\n{ways}\n")
    assert (ran.status, ways["stream"], ways["vLLM opt-out"]) == (0, "marked", "refused")
    assert ways["transformers opt-out"] != "marked"


def test_continuous_batching_fails_only_with_a_mark(run, local_model, engines):
    def probed():
        # By default its cache takes most of the machine's memory.
        flags = "--continuous-batching", "--cb-num-blocks=8", "--cb-max-batch-tokens=64"
        with serving(local_model, engines, *flags) as url:
            return run("probe", url, "--max-tokens=3", "--timeout=120")

    run("init", "--engine", "transformers", "--tokenizer", MODEL)
    path = local_model / "generation_config.json"
    assert "--continuous-batching" in run("export", "-o", path).out
    said, log = probed().err, Path("serve.log").read_text()
    sys.__stderr__.write(f"\n{said}{log[-600:]}")
    assert ("cannot probe" in said, "Traceback" in log) == (True, True)

    config = json.loads(path.read_text())
    del config["watermarking_config"]
    path.write_text(json.dumps(config))
    assert "plain" in probed().out
