"""A sheet is a table: it gives what the same rows give as CSV."""

import csv
import io
import json
import random
import zipfile
from pathlib import Path

import pytest

from tests.inputs.containers.test_office import OFFICE
from tests.inputs.files import xlsx, zipped
from tests.inputs.test_containers import JOINED, PROSE, error_of, read
from tests.support import KEY, MARKED, UNMARKED
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader

FLAGS = [
    [],
    ["--expect", "watermarked"],
    ["--expect", "unwatermarked"],
    ["--field", "answer"],
    ["--field", "text", "--expect", "watermarked", "--min-rate", "0.5"],
    ["--where", "id != '1'"],
]


def random_table(chance):
    def text():
        return chance.choice([*[MARKED] * 4, UNMARKED, [{"text": "Yes."}, {"text": ""}]])

    heading = [
        "id",
        chance.choice(["text", "Text", "completion", "answer", "Final Draft"]),
        "score",
    ]
    rows = [[n, chance.choice(text())["text"], n / 4] for n in range(chance.randint(1, 5))]
    if chance.random() < 0.3:
        rows.insert(chance.randrange(len(rows)), ["", "", ""])
    titles = chance.choice([[], [["Weekly export"]], [["Run 7", "", "2026"], []], [[], []]])
    rows = [*titles, *[heading] * (chance.random() < 0.9), *rows]
    return [row + [""] * (3 - len(row)) for row in rows]


@pytest.mark.parametrize("seed", range(36))
def test_a_workbook_gives_the_results_and_the_status_of_its_csv(seed, run):
    chance = random.Random(seed)
    rows = random_table(chance)
    csv.writer(saved := io.StringIO()).writerows(
        [f"{cell:g}" if isinstance(cell, float) else cell for cell in row] for row in rows
    )
    Path("a.csv").write_bytes(saved.getvalue().encode())
    hidden = [at for at in range(len(rows)) if chance.random() < 0.4]
    Path("a.xlsx").write_bytes(xlsx(rows, hidden_rows=hidden))

    def outcome(name):
        ran = run("detect", name, "--key", KEY, "--format", "jsonl", *FLAGS[seed % len(FLAGS)])
        return ran.status, [record | {"source": None, "line": None} for record in ran.records]

    assert outcome("a.xlsx") == outcome("a.csv")


def test_rows_that_a_filter_hides_under_a_title_fail_a_gate(run):
    rows = [["Weekly export"], ["id", "text"], [1, MARKED[0]["text"]], [2, UNMARKED[0]["text"]]]
    Path("a.xlsx").write_bytes(xlsx(rows, hidden_rows=[3]))
    ran = run("detect", "a.xlsx", "--key", KEY, "--expect", "watermarked", "--format", "jsonl")
    found = [(record["line"], record["id"], record["verdict"]) for record in ran.records]
    assert (ran.status, found) == (1, [(3, "1", "detected"), (4, "2", "not_detected")])


def test_a_gate_asks_for_a_header_where_there_is_none(run):
    Path("a.xlsx").write_bytes(xlsx([[1, MARKED[0]["text"]], [2, MARKED[1]["text"]]]))
    ran = run("detect", "a.xlsx", "--key", KEY, "--expect", "watermarked")
    assert (ran.status, "does not look like a header" in ran.err) == (2, True)


def test_a_cell_in_a_column_with_no_name_is_one_of_the_rows_other_strings(run):
    rows = [["id", "text"], [1, UNMARKED[0]["text"], "", MARKED[0]["text"]]]
    Path("a.xlsx").write_bytes(xlsx(rows))
    ran = run("detect", "a.xlsx", "--key", KEY, "--expect", "unwatermarked", "--format", "jsonl")
    found = [(record["part"], record["verdict"]) for record in ran.records]
    assert (ran.status, found) == (1, [("answer", "not_detected"), ("other", "detected")])


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_each_format_gives_its_hidden_rows_as_they_were_typed(kind):
    documents = read("a", (OFFICE / f"table.{kind}").read_bytes())
    assert [(d.source, d.line, d.id, d.text) for d in documents] == [
        ("a/sheet-1", 3, "1", f"{PROSE}\n\n-  {JOINED}"),
        ("a/sheet-1", 4, "2", f"\u200b{PROSE}\xad"),
        ("a/sheet-2", 2, None, JOINED),
    ]


def test_a_result_names_its_row_and_expressions_see_the_columns():
    rows = [["ID", "Text", "Final Draft"], ["a", f"{PROSE}\n\n{PROSE}", "x"], ["b", "y", JOINED]]
    assert [(d.source, d.line) for d in read("a.xlsx", xlsx([[], *rows]))] == [
        ("a.xlsx/sheet-1", 3),
        ("a.xlsx/sheet-1", 4),
    ]
    chosen = read("a.xlsx", xlsx(rows), field="final_draft", where="ID == 'b'")
    assert [document.text for document in chosen] == [JOINED]


@pytest.mark.parametrize(
    "options", [{}, {"needs_answers": True}, {"field": "text"}], ids=json.dumps
)
def test_a_sheet_of_totals_is_passed_over_but_one_of_prose_is_not(options):
    data, totals = [["text"], [PROSE]], [["name", "value"], ["rows", 1]]
    reader = Reader(ReadOptions(**options))
    assert [d.text for d in reader.read_bytes("a.xlsx", xlsx(data, totals))] == [PROSE]
    assert reader.passed_over.files == {"textless_sheets": ["a.xlsx/sheet-2"]}
    assert "name, value" in str(read("a.xlsx", xlsx(totals), **options)[0].error)
    _, other = read("a.xlsx", xlsx(data, [["id", "essay"], [1, JOINED]]), **options)
    assert "id, essay" in str(other.error) if options else other.text == JOINED


@pytest.mark.parametrize("far_cell", ["J60000", "CA1000000", "XFD1048576"])
def test_a_small_file_with_a_vast_sheet_is_refused(far_cell):
    book = zipfile.ZipFile(io.BytesIO(xlsx([["text"], [1]])))
    parts = {name: book.read(name).decode() for name in book.namelist()}
    parts["xl/1.xml"] = parts["xl/1.xml"].replace("<c>", f'<c r="{far_cell}">')
    assert "limit" in error_of("a.xlsx", zipped(parts))
