"""A real `wmk serve`, on a free port of this machine."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support import CONFIG

ROOT = Path(__file__).parents[2]
WATERMARKS = ("--config", CONFIG, "--watermark", "synthid", "--watermark", "gumbel")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def counters(address):
    """What `--metrics` gives, by verdict, watermark and group."""
    (family,) = text_string_to_metric_families(httpx2.get(address, trust_env=False).text)
    return {
        (sample.labels["verdict"], sample.labels["watermark"], sample.labels["group"]): sample.value
        for sample in family.samples
    }


class Server:
    def __init__(self, folder, *flags, tokens=None, program=("-m", "wmk")):
        self.folder, self.tokens = folder, tokens or {}
        self.temporary = folder / "temporary"
        self.temporary.mkdir()
        self.log_path = folder / "log"
        modules = os.pathsep.join([str(ROOT), *sys.path])
        environment = os.environ | {"PYTHONPATH": modules, "TMPDIR": str(self.temporary)}
        environment.pop("WMK_KEY", None)
        command = [sys.executable, *program, "serve", "--port", "0", *map(str, flags)]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=log, stderr=log
            )
        self.http = httpx2.Client(timeout=120, trust_env=False)

    @property
    def log(self):
        return self.log_path.read_text()

    def wait(self):
        wait_until(lambda: "Listening on " in self.log or self.process.poll() is not None, 300)
        assert self.process.poll() is None, self.log
        self.url = self.log.split("Listening on ")[1].split()[0]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def logged(self):
        return [json.loads(line) for line in self.log.splitlines() if line.startswith("{")]

    def workers(self):
        """Oldest first, which is the one for short texts."""
        children = psutil.Process(self.process.pid).children()
        return sorted(children, key=lambda child: (child.create_time(), child.pid))

    def get(self, route, **options):
        return self.http.get(self.url + route, **options)

    def post(self, route="/v1/check", *, client="trusted", headers=None, **options):
        token = {"Authorization": f"Bearer {self.tokens[client]}"} if client in self.tokens else {}
        return self.http.post(self.url + route, headers=token | (headers or {}), **options)

    def check(self, text, route="/v1/check", **options):
        return self.post(route, json={"text": text}, **options)

    def upload(self, name, data, route="/v1/check", **options):
        return self.post(route, files={"file": (name, data)}, **options)

    def stop(self):
        self.http.close()
        self.process.terminate()
        self.process.wait(60)
