import array

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

import wmk
from tests.support import KEY, MARKED, UNMARKED
from wmk.detector import as_documents

ROWS = [*MARKED[:2], UNMARKED[0]]
TEXTS = [*(row["text"] for row in ROWS), None, ""]
IDS = [*(row["token_ids"] for row in ROWS), None, [], [5, None, 8]]
EVEN_IDS = [row["token_ids"][:60] for row in ROWS]


def chunked(values, kind=None):
    whole = pa.array(values, kind)
    return pa.chunked_array([whole[:1], whole[1:1], whole[1:]])


TEXT_COLUMNS = {
    "arrow": pa.array,
    "arrow, chunked": chunked,
    "arrow, large": lambda texts: pa.array(texts, pa.large_string()),
    "arrow, views": lambda texts: pa.array(texts, pa.string_view()),
    "arrow, dictionary": lambda texts: chunked(texts).dictionary_encode(),
    "arrow, scalars in a list": lambda texts: list(pa.array(texts)),
    "pandas": lambda texts: pd.Series(texts, index=range(9, 9 - len(texts), -1)),
    "pandas, nullable": lambda texts: pd.Series(texts, dtype="string"),
    "pandas, arrow": lambda texts: pd.Series(texts, dtype=pd.ArrowDtype(pa.string())),
    "pandas, categories": lambda texts: pd.Series(texts, dtype="category"),
    "polars": pl.Series,
    "polars, categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "numpy, objects": lambda texts: np.array(texts, object),
    "numpy, strings": lambda texts: np.array(texts, np.dtypes.StringDType(na_object=None)),
}
ID_COLUMNS = {
    "arrow": chunked,
    "arrow, large": lambda ids: pa.array(ids, pa.large_list(pa.uint16())),
    "pandas": pd.Series,
    "pandas, from arrow": lambda ids: pa.array(ids).to_pandas(integer_object_nulls=True),
    "pandas, arrow": lambda ids: pd.Series(ids, dtype=pd.ArrowDtype(pa.list_(pa.int32()))),
    "polars": pl.Series,
    "numpy, objects": lambda ids: np.array(ids, object),
}


@pytest.fixture(scope="module")
def detector():
    return wmk.Detector(key=KEY)


@pytest.mark.parametrize("column", TEXT_COLUMNS)
def test_a_column_of_texts_gives_what_a_list_does(detector, column):
    results = detector.detect_many(TEXT_COLUMNS[column](TEXTS))
    assert results == detector.detect_many(TEXTS)
    assert [r.verdict for r in results[:4]] == ["detected", "detected", "not_detected", "error"]
    assert detector.detect_pooled(TEXT_COLUMNS[column](TEXTS[:2])).verdict == "detected"


@pytest.mark.parametrize("column", ID_COLUMNS)
def test_a_column_of_ids_gives_what_a_list_does(detector, column):
    for ids in (IDS, EVEN_IDS):
        assert detector.detect_many(ID_COLUMNS[column](ids)) == detector.detect_many(ids)


def test_any_array_of_whole_numbers_is_ids(detector):
    expected = detector.detect_many(EVEN_IDS)
    assert expected[0].verdict == "detected"
    for given in (
        np.array(EVEN_IDS),
        torch.tensor(EVEN_IDS),
        pa.array(EVEN_IDS, pa.list_(pa.int64(), 60)),
        pl.Series(EVEN_IDS, dtype=pl.Array(pl.UInt32, 60)),
        *(map(kind, EVEN_IDS) for kind in (tuple, pa.array, pd.Series, pl.Series)),
        (memoryview(array.array("i", ids)) for ids in EVEN_IDS),
    ):
        assert detector.detect_many(given) == expected
    small = [np.uint8([1, 2]), torch.tensor([1, 2], dtype=torch.uint8), array.array("B", [1, 2])]
    assert [result.tokens for result in detector.detect_many(small)] == [2, 2, 2]


def test_what_is_neither_text_nor_whole_numbers_is_an_error(detector):
    data = TEXTS[0].encode()
    encoded = [data, bytearray(data), memoryview(data), pa.scalar(data), pa.py_buffer(data)]
    others = [np.bytes_(data), 7, pa.scalar(7), [1.0, 2.0], np.array([True]), [TEXTS[0]], {"a": 1}]
    assert {result.verdict for result in detector.detect_many(encoded + others)} == {"error"}


@pytest.mark.parametrize("column", [pa.array, pd.Series, pl.Series])
def test_a_column_of_prompts_gives_what_a_list_does(column):
    for prompt in ("Why?", [{"role": "user", "content": "Why?"}]):
        documents = as_documents(["a", "b"], column([prompt, None]))
        assert [document.prompt for document in documents] == [prompt, None]
    assert all(document.error for document in as_documents(["a"], column([7])))
