"""A model file that is truncated, foreign, too large or inconsistent gets a clear error."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topicsound as ts
from topicsound.io.arrays import write_arrays

FIXTURE_PATH = Path(__file__).parents[1] / "fixtures" / "model_file_1" / "model.npz"
TEXTS = ["Lithium batteries with graphite anodes", "Bronze Age pottery from a burial"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.npz"


def load_modified(path, changes, compression=zipfile.ZIP_STORED):
    """Load the fixture after applying a function to some of its arrays. A function of None removes the array."""
    with np.load(FIXTURE_PATH) as archive:
        arrays = {name: changes.get(name, np.copy)(archive[name]) for name in archive if changes.get(name, True)}
    write_arrays(path, arrays, compression)
    return ts.load_model(path)


def set_header_value(key_path, value):
    def modify_header(array):
        header = record = json.loads(array.tobytes())
        *parents, key = key_path.split(".")
        for parent in parents:
            record = record[parent]
        record[key] = value
        return np.frombuffer(json.dumps(header).encode(), np.uint8)

    return {"header": modify_header}


def replace_member(path, name, data):
    with zipfile.ZipFile(FIXTURE_PATH) as source, zipfile.ZipFile(path, "w") as target:
        for entry in source.namelist():
            target.writestr(entry, data if entry == f"{name}.npy" else source.read(entry))


def test_rewritten_file_loads(path):
    assert np.array_equal(load_modified(path, {}).transform(TEXTS), ts.load_model(FIXTURE_PATH).transform(TEXTS))


def test_later_version_is_refused_before_its_header_is_read(path):
    with pytest.raises(ts.InputError, match=r"format version 2, but .* up to 1\. Upgrade topicsound"):
        load_modified(path, {"topicsound_model_version": lambda version: version + 1, "header": None})


def test_foreign_files_are_named(tmp_path):
    np.savez(tmp_path / "other.npz", header=np.zeros(3))
    (tmp_path / "empty.npz").touch()
    (tmp_path / "papers.csv").write_text("id,abstract\n")
    problems = dict.fromkeys(("other.npz", "empty.npz", "papers.csv"), "is not a model file")
    for name, problem in {**problems, "missing.npz": "does not exist", "": "is not a regular file"}.items():
        with pytest.raises(ts.InputError, match=f"{name} {problem}. A model file is the model.npz"):
            ts.load_model(tmp_path / name)


@pytest.mark.parametrize(
    ("changes", "detail"),
    [
        ({"run_1/alpha": None}, "lacks the array 'run_1/alpha'"),
        ({"run_0/alpha": lambda array: array[1:]}, "'run_0/alpha' has the shape"),
        ({"run_0/alpha": lambda array: array * np.nan}, "'run_0/alpha' has a value"),
        ({"run_0/values": lambda array: array[1:]}, "'run_0/values' has the shape"),
        ({"run_0/mask": lambda array: array[:, 1:]}, "'run_0/mask' has the shape"),
        ({"run_0/minima": lambda array: array.astype(">f8")}, "'run_0/minima' has the type"),
        ({"consensus_topics": lambda array: array + 1}, "'consensus_topics' has a value"),
        ({"curation/targets": lambda array: array.clip(max=0)}, "omits a topic"),
        ({"split_0/columns": lambda array: array + 100}, "'split_0/columns' has a value"),
        ({"split_0/topic_word": lambda array: array[1:]}, "'split_0/topic_word' has the shape"),
        ({"domain/lengths": lambda array: array[::-1]}, "not increasing"),
        ({"header": lambda array: array[:-1]}, "Invalid JSON"),
        (set_header_value("vocabulary", ["a", "b"]), "'ignored_words' has the shape"),
        (set_header_value("vocabulary", ["a", "a"]), "repeats a word"),
        (set_header_value("inference.method", "other.module"), "header.inference.method"),
        (set_header_value("inference.method", "nmf"), "lacks the array 'run_0/idf'"),
        (set_header_value("model.is_consensus", False), "several seeds"),
        (set_header_value("pipeline.languages", ["../en"]), "two-letter code"),
        (set_header_value("pipeline.segmenter", "other"), "segmenter"),
        (set_header_value("pipeline.phrase_rules", [[["term"]]]), "no n-gram"),
        (set_header_value("pipeline.label_rules", [["a", "b"]]), "three terms"),
        (set_header_value("pipeline.lemma_by_word", {"a": 1}), "header.pipeline.lemma_by_word.a"),
    ],
)
def test_inconsistent_file_is_refused(path, changes, detail):
    with pytest.raises(ts.InputError, match=f"corrupt model file .*{detail}"):
        load_modified(path, changes)


def test_pickled_array_is_refused(path):
    np.save(buffer := io.BytesIO(), np.array([{}], object))
    replace_member(path, "topic_shares", buffer.getvalue())
    with pytest.raises(ts.InputError, match="'topic_shares' has the type object"):
        ts.load_model(path)


def test_array_is_not_allocated_for_a_shape_that_the_file_lacks(path):
    header = {"descr": "|u1", "fortran_order": False, "shape": (10**8,)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    replace_member(path, "header", buffer.getvalue())
    with pytest.raises(ts.InputError, match="size of the array 'header' does not match its shape"):
        ts.load_model(path)


def test_other_compression_is_refused(path):
    with pytest.raises(ts.InputError, match="not compressed with Deflate"):
        load_modified(path, {}, zipfile.ZIP_BZIP2)


@pytest.mark.parametrize("extra_bytes", [-1, 1], ids=["compressed", "decompressed"])
def test_size_limit(monkeypatch, extra_bytes):
    limit = FIXTURE_PATH.stat().st_size + extra_bytes
    monkeypatch.setattr("topicsound.storage.model_file.reading.MAX_ARCHIVE_BYTES", limit)
    with pytest.raises(ts.InputError, match=f"a model file has at most {limit:,}"):
        ts.load_model(FIXTURE_PATH)


@pytest.mark.parametrize("size", [4, 100, 5000, -30, -1])
def test_truncated_file_is_refused(path, size):
    path.write_bytes(FIXTURE_PATH.read_bytes()[:size])
    with pytest.raises(ts.InputError, match="truncated or corrupt"):
        ts.load_model(path)


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_modified_byte_is_refused_or_has_no_effect(path, random):
    data = bytearray(FIXTURE_PATH.read_bytes())
    data[random.randrange(len(data))] ^= random.randrange(1, 256)
    path.write_bytes(data)
    try:
        fit = ts.load_model(path)
    except ts.InputError:
        return
    word_lists = [text.lower().split() for text in TEXTS]
    assert np.array_equal(fit.transform(word_lists), ts.load_model(FIXTURE_PATH).transform(word_lists))
