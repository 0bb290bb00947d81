"""Loading of word vectors. The test files are written by each format's library or by gensim."""

import gzip
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts

CORPUS = ts.Corpus.from_tokens([["axe", "bronze", "ёлка"], ["axe", "absent"]])
WORDS = ["other", "ёлка", "axe", "bronze"]
MATRIX = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
EXPECTED_MATRIX = np.array([np.zeros(6), MATRIX[2], MATRIX[3], MATRIX[1]])  # in the order of CORPUS.vocabulary


def write_and_load_vectors(directory, content):
    path = directory / "vectors"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return ts.word_vectors(CORPUS, path)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("format_options", [{"binary": True}, {"binary": False}, {"write_header": False}], ids=str)
def test_word_vectors_reads_word2vec_and_glove(format_options, compress, tmp_path):
    keyed_vectors = pytest.importorskip("gensim").models.KeyedVectors(6)
    keyed_vectors.add_vectors(WORDS, MATRIX)
    keyed_vectors.save_word2vec_format(str(tmp_path / "exported"), **format_options)
    vectors = write_and_load_vectors(tmp_path, compress((tmp_path / "exported").read_bytes()))
    assert np.array_equal(vectors.matrix, EXPECTED_MATRIX)
    assert vectors.coverage(CORPUS) == {"name": "vectors", "words": 0.75, "tokens": 0.8}


@given(seed=st.integers(0, 10**6), dimension=st.integers(2, 9), terminator=st.sampled_from([b"", b"\n"]))
def test_word_vectors_detects_binary_format(tmp_path, seed, dimension, terminator):
    vector = np.random.default_rng(seed).normal(size=dimension).astype("<f4")
    content = b"1 %d\naxe " % dimension + vector.tobytes() + terminator
    assert np.array_equal(write_and_load_vectors(tmp_path, content).matrix[1], vector)


@pytest.mark.parametrize(
    "text",
    [
        "axe 1 2\nbronze 3 4",
        "\ufeff2 2\r\n\r\naxe 1.0 2.0 \r\nbronze 3e0 +4 \r\n",
        "axe\t1\t2\nbronze\t3\t4\n",
        "axe  1  2\n. . . 9 9\nbronze age 9 9\nbronze 3 4\n",
        "Axe 9 9\naxe 1 2\naxe 9 9\nBronze 3 4\nBRONZE 9 9\n",
        "axe_NOUN 1 2\naxe_VERB 9 9\nbronze_ADJ 3 4\n",
    ],
)
def test_word_vectors_reads_text_variants(text, tmp_path):
    assert write_and_load_vectors(tmp_path, text).matrix.tolist() == [[0, 0], [1, 2], [3, 4], [0, 0]]


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        ("", "does not start with a word"),
        ("A letter to the editor\n", "line 1: expected numbers"),
        ("axe 1,5 2,5\n", "decimal points"),
        ("axe 1 2\nbronze 3", "line 2: expected a word and 2 numbers"),
        ("3 2\naxe 1 2\n", "1 of the 3 vectors"),
        (b"2 2\naxe \x00\x00\x80\x3f\x00\x00\x80\x3fbronze \x00", "1 of the 2 vectors"),
        ("1 999999999\naxe 1", "2 to 10,000 numbers"),
        ("axe nan 2\n", "'axe' has a NaN"),
        ("hache 1 2\n", "cover only 0%"),
        (gzip.compress(b"axe 1 2\n" * 999, mtime=0)[:-12], "cannot be read"),
        (b"PK\x03\x04", "zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_word_vectors_rejects_invalid_file(content, pattern, tmp_path):
    with pytest.raises(ts.InputError, match=pattern):
        write_and_load_vectors(tmp_path, content)


def test_word_vectors_lists_valid_sources_for_missing_file():
    with pytest.raises(ts.InputError, match=r"no file data/glove.*spacy:NAME or hf:NAME"):
        ts.word_vectors(CORPUS, "data/glove")


def test_word_vectors_streams_large_file(tmp_path):
    unused_lines = "".join(f"w{index}{' 0.25' * 100}\n" for index in range(20_000))
    (tmp_path / "large").write_text(unused_lines + "axe" + " 1" * 100)
    write_and_load_vectors(tmp_path, "axe 1 2")  # keeps the lazy imports out of the measurement
    tracemalloc.start()
    try:
        vectors = ts.word_vectors(CORPUS, tmp_path / "large")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert vectors.matrix.sum() == 100
    assert peak_bytes < 1e6


def test_word_vectors_reads_navec_archive(tmp_path):
    from navec import Navec
    from navec.meta import Meta
    from navec.pq import PQ
    from navec.vocab import Vocab

    quantized_vectors = PQ(4, 6, 1, 4, np.arange(4, dtype=np.uint8)[:, None], MATRIX[None])
    vocabulary = Vocab([word.replace("ё", "е") for word in WORDS], [1] * 4)
    Navec(Meta("test"), vocabulary, quantized_vectors).dump(tmp_path / "navec.tar")
    assert np.array_equal(ts.word_vectors(CORPUS, tmp_path / "navec.tar").matrix, EXPECTED_MATRIX)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_word_vectors_reads_fasttext_with_out_of_vocabulary_words(compress, tmp_path):
    pytest.importorskip("fasttext")
    gensim_models = pytest.importorskip("gensim").models
    model = gensim_models.FastText([WORDS] * 5, vector_size=6, min_count=1, bucket=100, workers=1)
    gensim_models.fasttext.save_facebook_model(model, str(tmp_path / "model.bin"))
    vectors = write_and_load_vectors(tmp_path, compress((tmp_path / "model.bin").read_bytes()))
    assert vectors.matrix == pytest.approx(model.wv[CORPUS.vocabulary], abs=1e-6)


def test_word_vectors_loads_spacy_model(tmp_path):
    pipeline = pytest.importorskip("spacy").blank("en")
    for word, vector in zip(WORDS, MATRIX, strict=True):
        pipeline.vocab.set_vector(word, vector)
    pipeline.to_disk(tmp_path)
    assert np.array_equal(ts.word_vectors(CORPUS, f"spacy:{tmp_path}").matrix, EXPECTED_MATRIX)


def test_word_vectors_rejects_missing_or_vectorless_spacy_model(tmp_path):
    pytest.importorskip("spacy").blank("en").to_disk(tmp_path)
    with pytest.raises(ts.InputError, match="no word vectors"):
        ts.word_vectors(CORPUS, f"spacy:{tmp_path}")
    with pytest.raises(ts.InputError, match="spacy download xx_core_none"):
        ts.word_vectors(CORPUS, "xx_core_none")


def test_word_vectors_loads_sentence_transformer(tmp_path):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    tokenizers = pytest.importorskip("tokenizers")
    index_by_word = {word: index for index, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(index_by_word, "other"))
    embedding = sentence_transformers.sentence_transformer.modules.StaticEmbedding(tokenizer, MATRIX)
    model = sentence_transformers.SentenceTransformer(modules=[embedding], device="cpu")
    model.save(str(tmp_path), create_model_card=False)
    assert ts.word_vectors(CORPUS, f"hf:{tmp_path}").matrix == pytest.approx(MATRIX[[0, 2, 3, 1]])


@pytest.mark.parametrize(
    ("module", "source", "extra"), [("spacy", "spacy:x", "spacy"), ("sentence_transformers", "hf:x", "transformers")]
)
def test_word_vectors_names_extra_of_missing_library(module, source, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ts.InputError, match=rf'pip install "\.\[{extra}\]"'):
        ts.word_vectors(CORPUS, source)


def test_word_vectors_learns_once_per_corpus():
    assert ts.word_vectors(CORPUS) is ts.word_vectors(CORPUS, "corpus")


def test_validate_vector_source_imports_no_numerical_library():
    script = (
        "import sys; from topicsound.embeddings.sources import validate_vector_source; "
        "validate_vector_source('corpus'); print(sorted({'numba', 'numpy', 'polars', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
