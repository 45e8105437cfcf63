"""Every view lays out one conclusion, and it says no more than the evidence shows."""

import json
import re
import shutil
from copy import deepcopy
from email.message import EmailMessage
from html import escape
from itertools import combinations
from pathlib import Path

import pytest

import wmk
from tests.inputs import files
from tests.inputs.containers.test_ocr import picture, saved
from tests.reports.test_statement import quotes, visible
from tests.support import DATA, KEY, MARKED, MODEL, UNMARKED, json_lines, write_lines
from wmk.detector import examiner_of
from wmk.inputs.containers.pages import ocr
from wmk.inputs.options import ReadOptions
from wmk.service.messages import Task
from wmk.service.worker.handler import TaskHandler, WorkerSettings

YES, NO = MARKED[0]["text"], [row["text"] for row in UNMARKED]
BY_KEY = {(KEY, None): YES} | {
    (row["key"], row["tenant"]): row["text"]
    for row in json_lines((DATA / "other-keys.jsonl").read_text())
}
# What a feature makes a view say, whether the view is of one document or of several.
SAID = {
    "tenants": "stands for a key, and not for who used it",
    "passages": r"Part of this text|\bin part\b",
    "labels": "Microsoft's invisible mark for AI|label: microsoft",
    "ocr": "read by OCR",
    "baseline": "baseline accepts",
    "background": "known to be unmarked were not counted",
    "published": "is a published example",
    "restored": "(?i)possible tampering",
}
ONLY_OF_DETECTIONS = {"tenants", "passages", "published"}
OF_EVERY_DETECTION = ["spliced with no key: wmk trace can tell", "does not show who used a model"]
OF_EVERY_MISS = ["says nothing about who wrote", "short marked passage can be missed"]


def codes(page):
    return set(re.findall(r'data-limit="(\w+)"', page))


def served(name, route, *, scores=True, with_ocr=False, **options):
    """The service's own answer, with no server around it."""
    detector = wmk.Detector(wmk.load_watermarks("wmk.toml"), **options)
    settings = WorkerSettings(
        examiner=examiner_of(detector), read_options=ReadOptions(ocr=with_ocr)
    )
    head = f'--b\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
    body = head.encode() + Path(name).read_bytes() + b"\r\n--b--\r\n"
    (reply,) = TaskHandler(settings).replies([Task(route, body, b"b", scores)])
    return reply.body.decode()


def write_config(key=KEY, *, tenants=False):
    Path("tenants.txt").write_text("globex\nacme\ninitech\n")
    listed = 'tenants = "tenants.txt"' if tenants else ""
    entry = f'name = "prod"\nscheme = "synthid"\nkey = "{key}"\ntokenizer = "{MODEL}"\n{listed}'
    Path("wmk.toml").write_text(f"[[watermark]]\n{entry}\n")


@pytest.fixture(scope="module")
def one_run_of_tesseract():
    """It takes longer than all else, and the picture never changes."""
    pages, page_of = [], ocr.page_of

    def once(*arguments):
        pages[:] = pages or [page_of(*arguments)]
        return deepcopy(pages[0])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ocr, "page_of", once)
        yield


def exhibit(features, *, marked):
    key = "42" if "published" in features else KEY
    write_config(key, tenants="tenants" in features)
    text = BY_KEY[key, "acme" if "tenants" in features else None] if marked else NO[0]
    if "passages" in features:
        text = f"{NO[1]}\n\n{text}\n\n{NO[2]}"
    if "restored" in features:
        text = text.replace("o", "\u043e")
    if "labels" in features:
        text = text.replace(" ", "\u200b\u034f\u2060\u200b ", 1)
    body = "".join(files.paragraph(escape(line)) for line in text.split("\n\n"))
    if "ocr" not in features:
        return files.docx(body)
    screenshot = saved(picture(NO[5][:150]))
    return files.docx_with_picture(body + files.shown_in_word(4, 1), screenshot)


@pytest.mark.parametrize("pair", list(combinations(SAID, 2)), ids="+".join)
def test_every_view_gives_each_limit_that_applies(run, one_run_of_tesseract, pair):
    if "ocr" in pair and not shutil.which("tesseract"):
        pytest.skip("needs Tesseract")
    for marked in (True,) if ONLY_OF_DETECTIONS & set(pair) else (True, False):
        Path("a.docx").write_bytes(exhibit(pair, marked=marked))
        Path("short.txt").write_text("Too short.")
        flags, options = [], {"with_ocr": "ocr" in pair}
        if "ocr" in pair:
            flags.append("--ocr")
        if "background" in pair:
            options["background"] = write_lines(Path("old.jsonl"), UNMARKED[3:5])
            flags += ["--background", "old.jsonl"]
        if "baseline" in pair:
            flags += ["--expect", "unwatermarked" if marked else "watermarked"]
            run("detect", "a.docx", *flags, "--write-baseline", "known.json")
            flags += ["--baseline", "known.json"]

        def view(form, *others, flags=flags):
            return run("detect", "a.docx", *others, *flags, "--format", form).out

        statement, report = view("statement"), view("html")
        answer = served("a.docx", "/v1/check", **options)
        (told,) = json.loads(answer)["conclusions"]
        views = {
            "terminal": view("text"),
            "table": view("text", "short.txt"),
            "statement": visible(statement),
            "report": visible(report),
            "service": json.dumps(told),
        }
        for name, said in views.items():
            applies = set(pair) - ({"baseline"} if name == "service" else set())  # it has no gate
            assert {own for own in SAID if re.search(SAID[own], said)} == applies, name
            assert all(own in said for own in (OF_EVERY_DETECTION if marked else OF_EVERY_MISS))
            assert "secret" not in said
        inspected = run("inspect", "a.docx", *["--ocr"] * ("ocr" in pair)).out
        needs_no_key = set(pair) & {"labels", "ocr", "restored"}
        assert {own for own in SAID if re.search(SAID[own], inspected)} == needs_no_key
        banded = visible(served("a.docx", "/v1/statement", scores=False, **options))
        told_to_anyone = set(pair) - {"baseline", "tenants", "passages"}
        assert {own for own in SAID if re.search(SAID[own], banded)} == told_to_anyone
        assert codes(statement) == codes(report)
        of_the_gate = {"baseline", "not_searched"}
        assert {own["code"] for own in told["limits"]} == codes(statement) - of_the_gate


@pytest.fixture
def views(run):
    """Of one text: the terminal's, the two pages' words, and the service's."""

    def of(text, **options):
        write_config()
        Path("a.txt").write_text(text)
        flags = [f"--{name}={value}" for name, value in options.items()]
        shown = [run("detect", "a.txt", *flags, "--format", f).out for f in ("html", "statement")]
        told = json.loads(served("a.txt", "/v1/check", **options))["conclusions"]
        return [run("detect", "a.txt", *flags).out, *map(visible, shown), json.dumps(told)]

    return of


def test_a_plain_result_is_a_few_lines_and_leads_with_the_verdict(run):
    for text, verdict in ((YES, "Watermark detected"), (NO[0], "No watermark found")):
        Path("a.txt").write_text(text)
        first, *rest = run(
            "detect", "a.txt", "--config", DATA / "wmk.toml", "--watermark", "synthid"
        ).out.splitlines()
        assert (first, len(rest) <= 4) == (f"{verdict}: a.txt", True)


def test_a_near_miss_gets_its_figure_except_without_scores(views):
    result = wmk.Detector(key=KEY).detect(YES[:300])
    alpha, figure = result.p_value / 10, f"{result.p_value:.1e}".replace("e-0", "e-")
    for said in views(YES[:300], alpha=alpha):
        assert f"short of the threshold: the p-value is {figure}" in said
        assert not re.search("no evidence|what chance gives", said)
    for route in ("/v1/check", "/v1/statement"):
        said = served("a.txt", route, alpha=alpha, scores=False)
        assert "No watermark was found" in said
        assert not re.search(f"no evidence|what chance gives|threshold|{figure}", said)


def test_a_program_that_is_missed_is_not_cleared(views):
    program = "\n".join(Path(json.__file__).read_text().split("\n")[-60:])
    for said in views(f"```python\n{program}\n```"):
        assert "but one cannot be ruled out" in said


def test_a_mark_too_thin_to_place_is_not_called_a_passage(run, views):
    words, filler = " ".join(row["text"] for row in MARKED).split(), " ".join(NO).split()
    text = " ".join(" ".join(words[20 * n :][:9] + filler[15 * n :][:15]) for n in range(40))
    alpha = wmk.Detector(key=KEY).detect(text).p_value * 1.01
    for said in views(text, alpha=alpha):
        assert "No passage could be placed" in said
        assert not re.search(r"Marked passages|Passage:|make up \d+% of the text", said)


@pytest.mark.parametrize("form", ["statement", "html"])
@pytest.mark.parametrize("between", [200, 500, 2000])
def test_each_part_is_quoted_once_and_in_order(run, form, between):
    human = " ".join(" ".join(NO[1:]).split())[:between] + "."
    text = f"{NO[0]}\n\n{YES}\n\n{human}\n\n{MARKED[1]['text']}".replace("'", "\u2019")
    Path("a.txt").write_text(text)
    page = run("detect", "a.txt", "--key", KEY, "--format", form).out.partition("<figure")[0]
    rest, found = " ".join(text.split()), quotes(page, r"\w+")
    for quote in found:
        for part in re.sub("<b>.*</b> ", "", quote).split(" [\u2026] "):
            _, is_there, rest = rest.partition(part)
            assert is_there
    assert len(found) > 2 and "inserted" not in visible(page + "</body>")
    if between == 2000:
        assert "Outside the marked passages" in page and "long stretch" not in page


@pytest.mark.parametrize(
    ("name", "heading", "proves"),
    [
        ("c2pa-valid.txt", "with a valid signature was found", "but not who signed it"),
        ("c2pa-edited.txt", "that is not valid was found", "vouches for nothing"),
        ("microsoft.txt", "Microsoft's invisible mark", "anyone could have put it there"),
        ("tags.txt", "A message in invisible characters", "no sign of who or what wrote"),
    ],
)
def test_a_label_is_named_with_what_it_proves(run, name, heading, proves):
    shutil.copy(DATA / "labels" / name, "a.txt")
    ran = run("inspect", "a.txt")
    page = run("inspect", "a.txt", "--format", "statement").out
    assert heading in ran.out.splitlines()[0] and heading in visible(page).partition(" is in ")[0]
    for said in (ran.out + ran.err, visible(page)):
        assert proves in said and "shows nothing" not in said


@pytest.mark.parametrize("form", ["text", "html", "statement"])
def test_a_batch_of_short_texts_is_not_headed_as_clean(run, form):
    write_lines(Path("a.jsonl"), [{"text": text[:250]} for text in NO[:3]])
    said = run("detect", "a.jsonl", "--key", KEY, "--format", form).out
    assert "A watermark cannot be ruled out in 3 of 3 texts" in said
    assert "No watermark was found in these" not in said


@pytest.mark.parametrize("form", ["text", "html", "statement"])
def test_every_view_counts_the_same_files_as_not_checked(run, form):
    mail, photo = EmailMessage(), saved(picture("An essay"))
    mail["From"], mail["Subject"] = "ann@example.org", "Essay"
    mail.set_content(NO[0])
    mail.add_attachment(photo, maintype="image", subtype="png", filename="page.png")
    members = {"ann.eml": bytes(mail), "bo.png": photo, "cy.txt": NO[1], ".DS_Store": b"\0\0\0\1"}
    for more, heading in (({}, "2 of these 4"), ({"di.txt": YES}, "in 1 of 3 texts; 2 more")):
        Path("class.zip").write_bytes(files.zipped(members | more))
        said = run("detect", "class.zip", "--key", KEY, "--format", form).out
        assert f"{heading} could not be checked" in said


def test_an_overview_without_scores_warns_of_a_published_key_and_of_no_tenant():
    write_config("42", tenants=True)
    Path("a.zip").write_bytes(files.zipped({"a.txt": BY_KEY["42", "acme"], "b.txt": NO[0]}))
    for scores, told in ((True, {"published_key", "tenant"}), (False, {"published_key"})):
        overview = served("a.zip", "/v1/statement", scores=scores).partition("<article>")[0]
        assert codes(overview) & {"published_key", "tenant"} == told


def test_no_method_is_claimed_for_a_file_that_was_not_read(run):
    Path("a.docx").write_bytes(b"PK\3\4\0")
    page = run("detect", "a.docx", "--key", KEY, "--format", "statement").out
    assert "could not be checked" in page and "This check used" not in page


@pytest.mark.parametrize("form", ["text", "html"])
def test_a_pool_speaks_for_none_of_its_documents(run, form):
    Path("a.txt").write_text(YES)
    Path("b.txt").write_text(NO[0])
    Path("c.docx").write_bytes(exhibit({"ocr"}, marked=False))
    found, missed = (
        run("detect", *names, "--key", KEY, "--pool", "--format", form).out
        for names in (("a.txt", "b.txt"), ("b.txt", "c.docx"))
    )
    assert "Watermark detected" in found and "not show which of its documents are marked" in found
    assert "found in the part that could be read" in missed and "no search for passages" in missed


def test_a_pool_of_programs_is_not_cleared():
    lines, detector = Path(json.__file__).read_text().split("\n"), wmk.Detector(key=KEY)
    programs = ["```\n" + "\n".join(lines[start:][:30]) for start in (-30, -60, -90)]
    assert detector.detect_pooled(programs).power < 0.5
    assert detector.detect_pooled(NO[:3]).power > 0.9
