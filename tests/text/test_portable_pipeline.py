from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topicsound as ts
from topicsound.corpus.new_documents import encode_documents
from topicsound.text.portable_pipeline import create_portable_pipeline

BOILERPLATE = "Supplied under licence number Zorblat"
COMMON_TEXTS = [
    "Magnetic resonance imaging (MRI) of tumours in mice with hepatitis B shows a follow-up response",
    "The WHO studies AIDS and hearing aids, and tumors grow in children with type 2 diabetes",
    "Neural networks classify galaxies and quasars, as CNNs and a CNN do on iPhones",
]
RARE_TEXT = "Quuxlings and a quuxling met QuuxCorp, QuuxCorps and QUUXCORP, whose geese neighbour the neighbors"


@pytest.fixture(scope="module")
def text_corpus(records):
    texts = [f"{COMMON_TEXTS[index % 3]}. {text}\n{BOILERPLATE}" for index, text in enumerate(records["abstract"][:90])]
    return ts.read({"text": [*texts, f"{texts[0]}\n{RARE_TEXT}"]}, stop_words=["quasar"], synonyms={"kids": "child"})


@pytest.fixture(scope="module")
def portable_corpus(text_corpus):
    return replace(text_corpus, pipeline=create_portable_pipeline(text_corpus.pipeline, text_corpus.vocabulary))


@pytest.mark.parametrize("secret", ["zorblat", "quuxling"])
def test_text_of_individual_documents_is_removed(text_corpus, portable_corpus, secret):
    assert secret in str(vars(text_corpus.pipeline)).lower()
    assert secret not in str(vars(portable_corpus.pipeline)).lower()


FRAGMENTS = [*" ".join([*COMMON_TEXTS, RARE_TEXT, "kids mouse goose"]).split(), f"\n {BOILERPLATE} \n", "\n"]


@settings(max_examples=10)
@given(st.lists(st.lists(st.sampled_from([*FRAGMENTS, *COMMON_TEXTS]), max_size=40).map(" ".join), max_size=8))
def test_texts_have_the_same_tokens_and_lengths(text_corpus, portable_corpus, texts):
    texts = [*texts, " ".join(FRAGMENTS), None]
    encoded, expected = (encode_documents(corpus, texts) for corpus in (portable_corpus, text_corpus))
    assert [array.tolist() for array in encoded[:4]] == [array.tolist() for array in expected[:4]]
