"""The alarm of --healthy: its false alarms, its delays and its cost."""

import argparse
import json
import math
import resource
import subprocess
import tempfile
from functools import cache, partial
from itertools import count
from pathlib import Path

import numpy as np
from common import WMK, in_turns, read_rows, run_sections, spread, write_rows

import wmk
from wmk.core.arrays import offsets_of
from wmk.detector.gate.cusum import LOG10_CUTS
from wmk.detector.gate.reference import Saved
from wmk.detector.gate.watch import Watch
from wmk.schemes.base import Candidates
from wmk.schemes.watermark import keyed_scheme

EXAMPLES = Path(__file__).parents[1] / "examples" / "data"
MARK = ("--key", "7", "--scheme", "gumbel")
CHOICES, LONGEST, KINDS = 4, 114, np.linspace(0.5, 1.5, 10)
FOLDER = tempfile.TemporaryDirectory()
random, serial = np.random.default_rng(0), count()


def traffic(size: int, *, marked: bool = True) -> list[dict]:
    """Token ids of ten kinds, at two temperatures, from ten alike servers.

    A token is either forced, or is chosen by the mark among four that are equally likely.
    """
    scheme = keyed_scheme(wmk.Watermark(7, scheme="gumbel"))
    kinds = random.integers(len(KINDS), size=size)
    freedom = KINDS[kinds] * random.choice([0.1, 0.75], size) * random.lognormal(0, 0.3, size)
    ids = random.integers(1, 40_000, (size, LONGEST), dtype=np.uint32)
    for at in range(4, LONGEST) if marked else ():
        free = np.flatnonzero(random.random(size) < freedom)
        tokens = random.integers(1, 40_000, (len(free), CHOICES))
        probs, offsets = np.full(tokens.size, 1 / CHOICES), offsets_of([CHOICES] * len(free))
        chosen = scheme.embed(Candidates(ids[free, at - 4 : at], tokens.ravel(), probs, offsets))
        ids[free, at] = tokens[np.arange(len(free)), chosen.reshape(tokens.shape).argmax(1)]
    lengths = random.integers(10, LONGEST + 1, size)
    return [
        {"token_ids": row[:length].tolist(), "kind": int(kind), "server": int(random.integers(10))}
        for row, length, kind in zip(ids, lengths, kinds, strict=True)
    ]


def detect(log: Path, *flags) -> subprocess.CompletedProcess:
    return subprocess.run([WMK, "detect", log, *flags], capture_output=True, text=True)


@cache
def log_of(size: int, marked: bool = True) -> Path:
    return write_rows(traffic(size, marked=marked), Path(FOLDER.name, f"{size}-{marked}.jsonl"))


@cache
def population(marked: bool = True) -> np.ndarray:
    """Rows of log10_p, whether it is judged, kind and server, from which the trials resample."""
    log = log_of(20_000, marked)
    results = detect(log, *MARK, "--no-locate", "--format", "jsonl").stdout.splitlines()
    pairs = zip(map(json.loads, results), read_rows(log), strict=True)
    return np.array(
        [(r["log10_p"], r["scored_tokens"] >= 25, row["kind"], row["server"]) for r, row in pairs]
    )


def draw(size: int, marked: bool = True) -> np.ndarray:
    return population(marked)[random.integers(20_000, size=size)]


def groups_of(rows: np.ndarray, by: str | None) -> np.ndarray:
    return rows[:, {"kind": 2, "server": 3}[by]] if by else np.zeros(len(rows))


def new_watch(size: int, by: str | None) -> Watch:
    """A serial number stands for the length, so that no draw is taken for a copy."""
    rows = draw(size)
    reference = [
        Saved(row[0], None, next(serial), 25, (), group=str(group))
        for row, group in zip(rows.tolist(), groups_of(rows, by), strict=True)
        if row[1]
    ]
    return Watch(reference, 0.001, grouped=bool(by))


def healthy_log(arguments):
    """Through the command."""
    for by in ("kind", "server"):
        flags, reference = (*MARK, "--group-by", by), Path(FOLDER.name, "reference.jsonl")
        detect(log_of(2000), *flags, "--no-locate", "--format", "jsonl", "-o", reference)
        gate = ("--expect", "watermarked", "--healthy", reference, "--format", "json", "--quiet")
        ran = detect(log_of(20_000), *flags, *gate)
        found = json.loads(ran.stdout)["summary"]["gate"]["healthy"]
        yield (
            f"20,000 replies by {by}: status {ran.returncode}, with "
            f"{len(found['watched_groups'])} groups watched and {found['reference_rate']:.0%} of "
            "the reference's judged replies detected alone"
        )


def alarms_in(steps: np.ndarray) -> int:
    """`steps` is [replies, charts]. As in `Watch`, an alarm lasts until the levels are 0 again."""
    sums = np.vstack([[0, 0], steps]).T.cumsum(1)
    level = (sums - np.minimum.accumulate(sums, 1)).max(0)
    return len(np.unique(np.cumsum(level == 0)[level >= 1])) if level.max() >= 1 else 0


def false_alarms(arguments):
    judged = population()[population()[:, 1] > 0]
    bins = np.searchsorted(LOG10_CUTS, judged[:, 0])
    for size, by in ((100, None), (500, "kind"), (2000, None), (2000, "kind"), (2000, "server")):
        groups, alarms, misleading = groups_of(judged, by).astype(int), [], 0
        for _ in range(arguments.references):
            watch, names = new_watch(size, by), [str(float(group)) for group in range(10)]
            whole = np.array([watch.steps_in_whole(name).by_bin for name in names])[groups, bins]
            streams = [(whole, 1_000_000)] + [
                (np.array(stream.steps.by_bin)[bins[groups == float(name)]], 100_000)
                for name, stream in watch.groups.items()
            ]
            h = math.log(4e6 if by else 2e6)
            misleading += any((np.exp(h * steps).mean(0) > 1).any() for steps, _ in streams)
            alarms.append(sum(alarms_in(s[random.integers(len(s), size=n)]) for s, n in streams))
        yield (
            f"reference of {size:,} by {by}: the bound fails for {misleading} of {len(alarms)} "
            f"references; in a million judged replies each, {np.count_nonzero(alarms)} had a false "
            f"alarm, and there were {sum(alarms)} in all"
        )


def delay(size: int, by: str | None, share: float, group: int | None = None) -> float:
    """Replies, judged or not, from an outage's start to the alarm; for a group, its own."""
    watch, rows, start = new_watch(size, by), draw(10_000), 200
    groups = groups_of(rows, by)
    affected = (np.arange(len(rows)) >= start) & (True if group is None else groups == group)
    unmarked = affected & (random.random(len(rows)) < share)
    rows[unmarked, :2] = draw(unmarked.sum(), marked=False)[:, :2]
    for line in np.flatnonzero(rows[:, 1]).tolist():
        watch.add([((rows[line, 0], 0, next(serial), 25), str(groups[line]), None, line)])
        if watch.alarms:
            return int(affected[: line + 1].sum())
    return math.inf


def delays(arguments):
    def measured(*case) -> str:
        found = sorted(delay(*case) for _ in range(arguments.outages))
        return f"{found[len(found) // 2]} ({found[len(found) * 9 // 10]})"

    yield "The median, and the 90th percentile"
    for size, by in ((100, None), (2000, None), (2000, "kind"), (2000, "server")):
        whole, half = measured(size, by, 1), measured(size, by, 0.5)
        yield f"reference of {size:,} by {by}: whole {whole}, half {half}"
    yield f"one server: {measured(2000, 'server', 1, 0)}"
    for kind in range(len(KINDS)):
        yield f"kind {kind}: {measured(2000, 'kind', 1, kind)}"


def cpu_seconds(log: Path, *flags) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert detect(log, *flags).returncode == 0
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def cost(arguments):
    """The walk-through's healthy log, 200 times over, beside a gate that takes any rate."""
    log, reference = Path(FOLDER.name, "long.jsonl"), Path(FOLDER.name, "results.jsonl")
    log.write_bytes((EXAMPLES / "last-week.jsonl").read_bytes() * 200)
    flags = ("--config", EXAMPLES / "wmk.toml", "--watermark", "synthid", "--group-by", "server")
    reference.write_text(
        detect(EXAMPLES / "last-week.jsonl", *flags, "--no-locate", "--format", "jsonl").stdout * 8
    )
    run = partial(cpu_seconds, log, *flags, "--expect", "watermarked", "--format", "jsonl")
    gates = {"with": partial(run, "--healthy", reference), "without": partial(run, "--min-rate=0")}
    seconds = in_turns(gates, arguments.runs)
    yield f"CPU time, as a multiple: {spread(seconds['with'] / seconds['without'])}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--references", type=int, default=200)
    parser.add_argument("--outages", type=int, default=200)
    parser.add_argument("--runs", type=int, default=5)
    sections = (healthy_log, false_alarms, delays, cost)
    run_sections({section.__name__: section for section in sections}, parser)
