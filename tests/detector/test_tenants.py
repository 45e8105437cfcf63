import hmac
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import wmk
from tests.schemes.promise import marked_ids
from tests.support import MODEL, batch_of, random_ids, write_lines
from wmk.cli.output import progress
from wmk.detector import examiner_of
from wmk.detector.readings.readings import Alternative, Readings
from wmk.detector.scorer.dispatch import Scorer
from wmk.detector.settings import Settings
from wmk.inputs.document import Document
from wmk.schemes.tenants import TENANT_SCHEMES, Tenants, tenant_key, tenant_keys
from wmk.schemes.watermark import keyed_scheme
from wmk.service.worker.redaction import verdict_only

IDS = [f"acct-{number}" for number in range(1000)]


def written(watermark, passages=3):
    return marked_ids(keyed_scheme(watermark), passages).tolist()


@pytest.fixture
def config():
    """The list is as a spreadsheet on Windows saves it."""
    Path("tenants.txt").write_text("\ufeff" + " \r\n".join([*IDS, "", IDS[0]]), newline="")
    entry = f'name = "prod"\nkey = "42"\ntokenizer = "{MODEL}"\ntenants = "tenants.txt"'
    Path("wmk.toml").write_text(f"[[watermark]]\n{entry}\n")


def test_a_tenants_key_is_an_hmac_of_its_id():
    assert tenant_key(42, "acme") == 6173834284512539181
    assert tenant_key(2**64 - 1, "Zoë") == 3843826797862277422
    for tenant in (*IDS[:20], "x" * 100):
        digest = hmac.digest((7).to_bytes(8, "big"), b"wmk-tenant-1\0" + tenant.encode(), "sha256")
        assert tenant_key(7, tenant) == int.from_bytes(digest[:8], "big")


@pytest.mark.parametrize("width", [1, 4, 7])
@pytest.mark.parametrize("scheme", ["synthid", "gumbel", "sglang-gumbel"])
def test_the_kernel_ranks_keys_as_their_own_sums_do(scheme, width):
    ids, keys = random_ids(0, 60), tenant_keys(1, IDS[:600])
    batch = batch_of(ids, [], np.append(ids[:40], ids[:9:-1]))

    def hypothesis(key):
        mark = wmk.Watermark(int(key) % 2**64, scheme=scheme, context_width=width)
        return examiner_of(wmk.Detector(mark)).setup.hypotheses[0]

    first = hypothesis(0)
    readings = Readings(first.tokenizer, [Document()] * 2, batch, [True] * 2, [Alternative(0)])
    ranked = Scorer(Settings(locate=False)).best_keys(first, readings, keys, 4)
    scores = np.array([hypothesis(key).token_scores(batch)[0] for key in keys])
    for reading in (0, 2):
        sums = scores[:, batch.offsets[reading] : batch.offsets[reading + 1]].sum(1)
        if scheme == "synthid":
            assert ranked[reading].tolist() == np.argsort(-sums, kind="stable")[:4].tolist()
        else:  # by a rounded score
            assert sums.argmax() in ranked[reading]


@pytest.mark.parametrize("scheme", TENANT_SCHEMES)
def test_the_search_names_the_tenant_and_pays_for_all(scheme):
    entry = wmk.Watermark(42, scheme=scheme, tenants=IDS)
    tenant = entry.for_tenant("acct-617")
    texts = [written(tenant), written(entry), written(entry.for_tenant("unlisted"))]
    found, own, missed = pickle.loads(pickle.dumps(wmk.Detector(entry))).detect_many(texts)
    alone = wmk.Detector(tenant).detect(texts[0])
    assert (found.tenant, alone.tenant, len(found.tried)) == ("acct-617", "acct-617", 1)
    assert found.log10_p == pytest.approx(alone.log10_p + math.log10(len(IDS) / 0.9))
    assert (own.verdict, own.tenant) == ("detected", None)
    assert (missed.verdict, missed.tenant) == ("not_detected", None)


@pytest.mark.parametrize("scheme", TENANT_SCHEMES)
@pytest.mark.parametrize(("length", "fewest"), [(40, 30), (360, 15)], ids=["whole", "searched"])
def test_unmarked_text_is_flagged_at_no_more_than_alpha(scheme, length, fewest):
    detector = wmk.Detector(wmk.Watermark(42, scheme=scheme, tenants=IDS[:200]), alpha=0.1)
    results = detector.detect_many(random_ids(1, 600, length))
    assert fewest < sum(result.verdict == "detected" for result in results) < 78


def test_two_tenants_in_one_text_are_both_found_and_placed():
    entry = wmk.Watermark(42, tenants=IDS)
    one, other = written(entry.for_tenant("acct-1"), 5), written(entry.for_tenant("acct-2"))
    result = wmk.Detector(entry).detect([*random_ids(0, 200).tolist(), *one, *other])
    assert (result.tenant, [match.tenant for match in result.also_detected]) == (
        "acct-1",
        ["acct-2"],
    )
    (span,) = result.spans
    assert (span.start, span.end) == pytest.approx((200, 200 + len(one)), abs=12)
    (span,) = result.also_detected[0].spans
    assert (span.start, span.end) == pytest.approx((200 + len(one), result.tokens), abs=12)


@pytest.mark.parametrize("scheme", TENANT_SCHEMES)
def test_a_tenants_passage_in_a_long_text_is_found_and_placed(scheme):
    entry = wmk.Watermark(42, scheme=scheme, tenants=IDS)
    own = written(entry.for_tenant("acct-7"))
    text = [*random_ids(0, 9001).tolist(), *own, *random_ids(1, 9000).tolist()]
    result = wmk.Detector(entry).detect(text)
    assert result.tenant == "acct-7"
    assert (result.spans[0].start, result.spans[0].end) == pytest.approx(
        (9001, 9001 + len(own)), abs=20
    )
    assert wmk.Detector(entry, locate=False).detect(text).verdict == "not_detected"


@pytest.mark.parametrize("mix", [0, 0.25, 1])
def test_dual_gumbel_is_ranked_by_the_key_that_marks_more(mix):
    entry = wmk.Watermark(42, scheme="dual-gumbel", mix=mix, tenants=IDS)
    result = wmk.Detector(entry).detect(written(entry.for_tenant("acct-5")))
    assert (result.verdict, result.tenant) == ("detected", "acct-5")


def test_sglangs_shared_key_b_does_not_make_text_another_tenants():
    entry = wmk.Watermark([42, 43], scheme="sglang-gumbel", tenants=IDS)
    text = written(entry.for_tenant("acct-5"), 12)
    assert keyed_scheme(entry.for_tenant("acct-5")).key.numbers == (tenant_key(42, "acct-5"), 43)
    result = wmk.Detector(entry).detect(text)
    assert {result.tenant, *(match.tenant for match in result.also_detected)} == {"acct-5", None}
    assert wmk.Detector(entry.for_tenant("acct-6")).detect(text).verdict == "not_detected"


def test_tenants_with_one_mark_are_not_told_apart():
    """SGLang's hash keeps 32 bits of a key, and these two ids' keys have the same."""
    twins = ["t70591", "t187909"]
    entry = wmk.Watermark(42, scheme="sglang-gumbel", name="prod", tenants=[*IDS, *twins])
    result = wmk.Detector(entry).detect(written(entry.for_tenant(twins[1])))
    assert (result.verdict, result.tenant) == ("detected", None)
    assert result.ambiguous_with == tuple(f"prod (tenant {twin})" for twin in twins)


def test_a_long_list_of_entries_gives_what_each_alone_does():
    entries = [wmk.Watermark(key, name=f"entry-{key}") for key in range(300)]
    text = written(entries[123]) + written(entries[7], 2)
    result, alone = wmk.Detector(entries).detect(text), wmk.Detector(entries[123]).detect(text)
    assert examiner_of(wmk.Detector(entries)).setup.searched_keys == 300
    assert (result.watermark, result.tenant, len(result.tried)) == ("entry-123", None, 300)
    assert [match.name for match in result.also_detected] == ["entry-7"]
    assert result.log10_p == pytest.approx(alone.log10_p + math.log10(300))


def test_a_client_without_scores_never_sees_the_tenant():
    entry = wmk.Watermark(42, tenants=IDS)
    document = Document(token_ids=np.array(written(entry.for_tenant("acct-9")), np.uint32))
    (finding,) = examiner_of(wmk.Detector(entry)).findings([document])
    assert finding.result.tenant == "acct-9"
    assert "acct" not in repr(verdict_only(document, finding))


def test_a_gate_tries_each_records_own_tenant_alone(run, config):
    entry = wmk.Watermark(42)
    text = written(entry.for_tenant("acct-3"))
    rows = [{"token_ids": text, "org": {"id": name}} for name in ("acct-3", "acct-4", 7, None)]
    write_lines(Path("log.jsonl"), rows)
    ran = run("detect", "log.jsonl", "--tenant-field", "org.id", "--format", "jsonl")
    right, wrong, unlisted, unnamed = ran.records
    assert (right["tenant"], wrong["verdict"], ran.status) == ("acct-3", "not_detected", 2)
    assert "not among" in unlisted["notes"][0]
    assert "names no tenant" in unnamed["error"]
    named = run("detect", "log.jsonl", "--tenant", "acct-3", "--format", "jsonl").records[0]
    assert named["log10_p"] == pytest.approx(right["log10_p"])
    assert "not in" in run("detect", "log.jsonl", "--tenant", "acct3").err


def test_the_command_shows_the_tenant_and_the_cost_of_a_long_search(run, config, monkeypatch):
    write_lines(Path("one.jsonl"), [{"token_ids": written(wmk.Watermark(42).for_tenant("acct-0"))}])
    ran = run("detect", "one.jsonl")
    assert ("prod (tenant acct-0)" in ran.out, "Searching" in ran.err) == (True, False)
    monkeypatch.setattr(progress, "HASHES_A_SECOND", 1000)
    assert "1,000 keys takes about 17 CPU-minutes for each 1,000" in run("detect", "one.jsonl").err


@pytest.mark.parametrize(
    ("listed", "flags", "cause"),
    [
        (b"\n", (), "is empty"),
        ("a\nb\n".encode("utf-16"), (), "not UTF-8"),
        (b"a\n", ("--scheme", "kgw"), "kgw has no tenants"),
        (b"a\n", ("--tenant", " a"), "no space around it"),
        (b"a\n", ("--tenant", "a", "--tenant-field", "org"), "not both"),
    ],
)
def test_a_wrong_set_up_names_its_cause(run, config, listed, flags, cause):
    Path("tenants.txt").write_bytes(listed)
    ran = run("detect", "wmk.toml", *flags)
    assert (ran.status, cause in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("\ufeffid,name\r\na,Acme\r\n\r\nb,Bolt\r\n", "commas"),
        ('id,name\na,"Acme, Inc."\n', "commas"),
        ("a;Acme, Inc.\nb;Bolt\n", "semicolons"),
        ("a\tAcme\nb\t\n", "tabs"),
    ],
)
def test_a_table_is_not_taken_for_a_list_of_ids(tmp_path, listed, cause):
    (tmp_path / "tenants").write_bytes(listed.encode())
    with pytest.raises(wmk.WmkError, match=f"is a table, since {cause}"):
        wmk.Detector(wmk.Watermark(7, tenants=tmp_path / "tenants"))


@pytest.mark.parametrize(
    "listed",
    ['"id"\r\n"a"\r\n"b"\r\n', '[\n  "a",\n  "b"\n]\n', '["a", "b"]'],
    ids=["R's write.csv", "jq", "json.dump"],
)
def test_quotes_are_not_taken_for_a_part_of_each_id(tmp_path, listed):
    (tmp_path / "tenants").write_bytes(listed.encode())
    with pytest.raises(wmk.WmkError, match="has its ids in quotes"):
        wmk.Detector(wmk.Watermark(7, tenants=tmp_path / "tenants"))


@pytest.mark.parametrize("ids", [["Acme, Inc."], ["Acme, Inc.", "b"], ["id", "a"], ["a\t", "b\t"]])
def test_an_id_may_have_a_comma_and_a_list_a_header(tmp_path, ids):
    (tmp_path / "tenants").write_text("\n".join(ids))
    assert Tenants(tmp_path / "tenants").ids == [tenant.strip() for tenant in ids]
