"""Each stretch's record, and shared wording that is no copy."""

import random
import re
from pathlib import Path

import pytest

from tests.support import write_lines
from tests.tracing.logs import REPLY, TEXTS, call

STOCK = "Please note that this is general information and not a substitute for professional advice."
QUOTATION = REPLY[83:343].rsplit(".", 1)[0] + "."
OWN = (
    "My aunt took us to the coast every August, and we hated it: the wind, the sandwiches, and the "
    "long drive home behind a caravan. Last week I found her guidebook in a drawer."
)


def sentences(text):
    return [one for one in re.split(r"(?<=[.!?])\s+|\n+", text) if len(one.split()) >= 14]


def test_each_sentence_of_a_spliced_text_gets_its_record(run):
    rng = random.Random(0)
    unique = [[s for s in sentences(text) if "".join(TEXTS).count(s[:60]) == 1] for text in TEXTS]
    usable = [number for number, own in enumerate(unique) if own]
    spliced = [[(n, rng.choice(unique[n])) for n in rng.sample(usable, 8)] for _ in range(20)]
    texts = [" ".join(sentence for _, sentence in parts) for parts in spliced]
    write_lines(Path("log.jsonl"), [{"id": n, "text": text} for n, text in enumerate(TEXTS)])
    write_lines(Path("spliced.jsonl"), [{"text": text} for text in texts])
    records = run("trace", "spliced.jsonl", "--in", "log.jsonl", "--format", "jsonl").records
    for parts, text, record in zip(spliced, texts, records, strict=True):
        assert (record["finding"], record["covered"] > 0.95) == ("put_together", True)
        assert [source["id"] for source in record["sources"]] == [number for number, _ in parts]
        for source, (_, sentence) in zip(record["sources"], parts, strict=True):
            assert sentence[5:-5] in text[source["start"] : source["end"]]
    shown = run("trace", "spliced.jsonl", "--in", "log.jsonl").out
    assert shown.startswith("Put together from 8 records")
    assert re.search(r"\n  8\. characters \d+ to [\d,]+: log.jsonl:\d+", shown)


def test_a_phrase_that_many_records_share_names_none(trace):
    rows = [{"text": f"{text} {STOCK}"} for text in TEXTS[:4]]
    rows.append({"text": f"{STOCK} My cat is asleep."})  # it also has the next word, by chance
    record = trace(f"{STOCK} {OWN}", *rows)
    assert (record["sources"], record["covered"], record["finding"]) == ([], 0, "none")
    assert record["common"] == [{"start": 0, "end": len(STOCK) - 1, "records": 5}]


def test_a_stock_phrase_does_not_hide_the_reply_that_holds_it(trace):
    rows = [{"text": f"{text} {STOCK}"} for text in TEXTS[:4]]
    record = trace(f"{REPLY} {STOCK}", *rows, {"id": "it", "text": f"{REPLY} {STOCK}"})
    assert ([source["id"] for source in record["sources"]], record["covered"]) == (["it"], 1)


def test_a_sentence_is_not_set_against_an_earlier_one_that_is_nearly_the_same(trace):
    record = trace(
        f"{OWN} {STOCK}", {"text": f"{STOCK.replace('general', 'basic')} {REPLY} {STOCK}"}
    )
    assert [source["changes"] for source in record["sources"]] == [[]]


def test_an_item_without_its_number_is_a_whole_sentence(trace):
    record = trace(f"{OWN} {STOCK}", {"text": f"{REPLY}\n\n1. {STOCK}\n2. That is all."})
    assert [source["notes"] for source in record["sources"]] == [[]]


def test_a_stretch_that_a_prompt_supplied_says_so(trace):
    record = trace(f"{OWN} {QUOTATION} {OWN[::-1]}", call(REPLY, f"Expand this: {QUOTATION}"))
    assert "also in a prompt" in record["sources"][0]["notes"][-1]


@pytest.mark.parametrize(
    "suspect",
    [
        f"{OWN} It says: {QUOTATION} Well, we never saw it.",
        f'Her book says "{QUOTATION}" I doubt it.',
    ],
    ids=["in an essay", "in quotation marks"],
)
def test_one_shared_quotation_is_no_edit(run, trace, suspect):
    record = trace(
        suspect, {"id": "it", "text": f"Here is the passage:\n\n{QUOTATION}\n\nIt is old."}
    )
    assert (record["finding"], record["matches"][0]["kind"]) == ("shared", "similar")
    (source,) = record["sources"]
    assert (suspect[source["start"] : source["end"]], source["changes"]) == (QUOTATION, [])
    shown = " ".join(run("trace", "suspect.txt", "--in", "log.jsonl").out.split())
    assert shown.startswith("No copy found, but 1 shared passage")
    assert "both may quote a third" in shown


@pytest.mark.parametrize(
    ("cells", "rows"),
    [("01", 10), ("01", 3), ("0001", 30), (("yes", "no", "n/a"), 10), (("0.0", "1.0"), 20)],
)
def test_independent_tables_are_no_copies_but_the_same_table_is(trace, cells, rows):
    rng = random.Random(0)
    tables = [
        "\n".join(" ".join(rng.choices(cells, k=12)) for _ in range(rows)) for _ in range(100)
    ]
    log = [{"id": f"table-{number}", "text": table} for number, table in enumerate(tables[1:], 1)]
    record = trace(tables[0], *log)
    assert (record["finding"], record["sources"]) == ("none", [])
    if rows > 3:  # so few cells are too little to single one out
        first = trace(tables[7], *log)["matches"][0]
        assert (first["id"], first["kind"]) == ("table-7", "copy")
