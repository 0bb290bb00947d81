"""Stop words, kept words and exclusions in an existing study."""

import json
import shlex

import numpy as np
import polars as pl
import pytest
from phrasing import PHRASING_WORDS, generate_phrasing_corpus
from small_grid import SMALL_GRID, SMALL_GRID_FLAGS

import topicsound as ts
from topicsound.analysis.splits import compute_token_flows
from topicsound.io.tables import write_table


@pytest.fixture
def phrasing_study(tmp_path):
    study = ts.Study(tmp_path / "study", generate_phrasing_corpus())
    study.sweep(**SMALL_GRID)
    return study


def count_tokens(corpus, word):
    return np.count_nonzero(corpus.tokens == corpus.vocabulary.index(word))


def test_generic_words_are_listed_and_searchable(phrasing_study, tmp_path):
    assert sorted(phrasing_study.sweep().generic_words) == sorted(PHRASING_WORDS)
    (path,) = phrasing_study.export(tmp_path / "tables", only="generic_words")
    assert path.read_bytes() == (phrasing_study.path / "generic_words.csv").read_bytes()
    assert sorted(pl.read_csv(path)["word"]) == sorted(PHRASING_WORDS)
    html = phrasing_study.report().read_text("utf-8")
    assert "The model ignores 40 generic words, which are 33% of the tokens" in html
    assert '["phrasing7",' in html.split('"wordTopicIndex":')[1].split('"genericWords":')[0]
    corpus = phrasing_study.corpus
    matching_ids = {corpus.ids[index] for index, words in enumerate(corpus.token_lists()) if "phrasing1" in words}
    assert set(phrasing_study.similar("phrasing1", len(corpus))["id"]) == matching_ids
    inference = phrasing_study.infer({"text": [" ".join(PHRASING_WORDS), "s0w1 s0w2 s0w3"]})
    assert inference.has_proportions.tolist() == [False, True]


@pytest.mark.parametrize(
    ("change", "reversal"),
    [
        ({"stop_words": ["s0w1"]}, {"stop_words": "none"}),
        ({"exclude": ["d3", "d4"]}, {"exclude": []}),
        ({"keep_words": ["phrasing0"]}, {"keep_words": "none"}),
        ({"generic_words": "keep"}, {"generic_words": "remove"}),
    ],
)
def test_new_filter_equals_new_study_and_is_reversible(phrasing_study, tmp_path, change, reversal):
    original = phrasing_study.fit()
    other_handle = ts.Study(phrasing_study.path)
    other_handle.fit()
    assert phrasing_study.sweep(**change).trained == 4

    fresh = ts.Study(tmp_path / "fresh", ts.filter_corpus(generate_phrasing_corpus(), **change))
    fresh.sweep(**SMALL_GRID)
    assert other_handle.score().to_dict() == fresh.score().to_dict()
    assert np.array_equal(other_handle.fit().doc_topic, fresh.fit().doc_topic)
    assert not np.array_equal(fresh.fit().doc_topic, original.doc_topic)
    assert phrasing_study.sweep().trained == 0

    assert phrasing_study.sweep(**reversal).trained == 0
    assert np.array_equal(phrasing_study.fit().doc_topic, original.doc_topic)


def test_reopening_with_filtered_corpus_applies_its_filter(phrasing_study):
    study = ts.Study(phrasing_study.path, ts.filter_corpus(generate_phrasing_corpus(), generic_words="keep"))
    assert study.sweep().trained == 4
    assert study.fit().ignored_words == []
    assert pl.read_csv(study.path / "generic_words.csv")["kept"].all()


def test_untrained_filter_is_explained(phrasing_study):
    phrasing_study.filter(exclude=["d1"], keep_words="None")
    with pytest.raises(ts.InputError, match="no trained runs with its current words and records"):
        phrasing_study.fit()


def test_names_and_choice_survive_new_filter(tmp_path):
    study = ts.Study(tmp_path, generate_phrasing_corpus())
    study.sweep(topics=[6, 8], alpha_sum=1, iterations=100, seeds=2)
    study.topics([words[0][:2] for words in study.choose(n_topics=6).top_words()])
    study.sweep(exclude=[f"d{index}" for index in range(0, 200, 6)])
    fit = study.fit()
    assert list(fit.names.values()) == [words[0][:2] for words in fit.top_words()]
    assert fit.names[5] == "s0"
    assert pl.read_csv(study.path / "dropped.csv")["reason"].to_list() == ["excluded"] * 34
    study.sweep(topics=4, alpha_sum=1, iterations=50, seeds=2, exclude=["d1"])
    with pytest.warns(UserWarning, match="chosen model has no runs"):
        assert study.fit().model.n_topics == 4


def test_dry_run_and_invalid_sweep_keep_the_filter(phrasing_study):
    contents = (phrasing_study.path / "filters.json").read_bytes()
    assert phrasing_study.sweep(exclude=["d1"], dry_run=True).to_train == 4
    for arguments, message in (
        ({"exclude": [f"d{index}" for index in range(395)]}, "too small"),
        ({"exclude": ["d1"], "topics": 5000}, "only 399 documents"),
        ({"exclude": ["x"]}, "No id in `exclude`"),
    ):
        with pytest.raises(ts.InputError, match=message):
            phrasing_study.sweep(**arguments)
    assert (phrasing_study.path / "filters.json").read_bytes() == contents


def test_stop_word_removes_inflections_phrases_and_long_forms():
    texts = [f"Convolutional neural network (CNN) models of bronze tools in region{index % 7}." for index in range(40)]
    texts += [f"Pottery and a tool near glaciers in region{index % 7}, number {index}." for index in range(40)]
    corpus = ts.read({"text": [f"{text} Sample{index}" for index, text in enumerate(texts)]}, max_share=1)
    filtered = ts.filter_corpus(corpus, stop_words=["Tools", "cnn"])
    removed = {corpus.vocabulary[word] for word in filtered.word_filter.removed}
    assert removed == {word for word in corpus.vocabulary if "tool" in word or "neural" in word}
    assert len(removed) >= 2
    assert not removed & {word for words in filtered.token_lists() for word in words}


def test_documents_of_only_stop_words_are_counted_as_dropped():
    corpus = ts.filter_corpus(ts.Corpus.from_tokens([["a"], ["a", "b"], []]), stop_words=["a"])
    assert (corpus.token_lists(), corpus.summary()["dropped"]) == ([["b"], []], {"only stop words": 1})


def test_record_with_repeated_text_is_excluded_alone_or_with_its_document(records):
    frame = pl.concat(
        [records, records[:2].with_columns(id=pl.Series(["renewal 0", "renewal 1"]), year=pl.col("year") + 1)]
    )
    corpus = ts.read(frame)
    first_id, second_id = records["id"][:2]
    assert list(corpus.copies.ids) == ["renewal 0", "renewal 1"]
    filtered = ts.filter_corpus(corpus, exclude=["renewal 0", second_id])
    assert set(corpus.with_copies()[0]) - set(filtered.with_copies()[0]) == {"renewal 0", "renewal 1", second_id}
    assert first_id in filtered.ids
    assert filtered.account.records == len(filtered) + len(filtered.account.dropped)


@pytest.mark.parametrize(
    ("file_name", "contents"),
    [
        ("ids.txt", "007\nAb,1\n"),
        ("ids.txt", "\ufeffID\r\n\r\n 7 \r\naB,1\r\n"),
        ("ids.csv", 'title,id\nx,7.0\ny,"Ab,1"\n'),
        ("ids.csv", '007\n"Ab,1"\n'),
        ("ids.csv", "Id;note\n007;x\nAb,1;y\n"),
        ("ids.xlsx", None),
    ],
)
def test_ids_are_read_as_people_save_them(tmp_path, file_name, contents):
    corpus = ts.Corpus.from_tokens([["a"]] * 3, ids=["007", "Ab,1", "c"])
    path = tmp_path / file_name
    if contents is None:
        write_table(pl.DataFrame({"id": ["007", "Ab,1"]}), path)
    else:
        path.write_text(contents, "utf-8", newline="")
    assert ts.filter_corpus(corpus, exclude=path).ids == ["c"]


def test_unknown_ids_are_reported():
    corpus = ts.Corpus.from_tokens([["a"]] * 2)
    with pytest.warns(UserWarning, match="1 are not in the corpus: x"):
        assert ts.filter_corpus(corpus, exclude=[1, "x"]).ids == ["0"]


def test_run_adds_stop_words_and_exclusions_to_its_study(records, run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records.write_parquet("papers.parquet")
    command = "run", "papers.parquet", "-o", "first", *SMALL_GRID_FLAGS, "--json"
    assert run_cli(*command)[0] == 0
    word = ts.Study("first").fit().top_words()[0][0]
    (tmp_path / "added-stop-words.txt").write_text(word)
    (tmp_path / "exclude.txt").write_text("\n".join(records["id"][:5]))
    code, output, _ = run_cli(*command, "--stop-words", "added-stop-words.txt", "--exclude", "exclude.txt")
    result = json.loads(output)
    assert (code, result["sweep"]["trained"], result["corpus"]["dropped"]) == (0, 4, {"excluded": 5})
    study = ts.Study("first")
    assert count_tokens(study.corpus, word) == 0
    assert word in study.fit().ignored_words

    html = study.report().read_text("utf-8")
    for line in html.split('<pre id="commands">')[1].split("</pre>")[0].splitlines():
        assert run_cli(*shlex.split(line)[1:])[0] == 0
    assert np.array_equal(ts.Study("study").fit().doc_topic, study.fit().doc_topic)


def test_splits_relate_plain_runs_and_runs_without_generic_words():
    corpus = generate_phrasing_corpus()
    fits = [ts.LDA(3, iterations=20, plain=True).fit(corpus), ts.LDA(6, iterations=20).fit(corpus)]
    (flows,) = compute_token_flows(fits)
    assert flows.sum() == pytest.approx(1)
    assert flows.sum(axis=0) == pytest.approx(fits[1].topic_shares, abs=0.03)


def test_search_after_new_filter_trains_the_chosen_configuration(tmp_path):
    study = ts.Study(tmp_path, generate_phrasing_corpus(), jobs=1)
    study.sweep(iterations=20, seeds=2)
    study.sweep(topics=7, alpha_sum=5, iterations=20, seeds=3)
    study.sweep(topics=2, alpha_sum=5, iterations=20, seeds=1, plain=True)
    study.choose(n_topics=7)
    assert study.sweep(exclude=["d1"]).searched
    fit = study.fit()
    assert (fit.model.n_topics, len(fit.members), len(fit.doc_topic)) == (7, 3, 399)
    result = study.sweep()
    assert (result.searched, result.trained) == (False, 1)


def test_new_filter_trains_the_seeds_of_all_earlier_filters(tmp_path):
    study = ts.Study(tmp_path, generate_phrasing_corpus(), jobs=1)
    study.sweep(topics=3, alpha_sum=1, iterations=10, seeds=[0, 1])
    study.sweep(seeds=[1, 2], exclude=["d1"])
    assert study.sweep(exclude=["d2"]).trained == 3


def test_prepare_keeps_original_stop_words_and_clears_added_ones(records, run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records.write_parquet("papers.parquet")
    original_word, added_word = ts.read(records).vocabulary[:2]
    (tmp_path / "original.txt").write_text(original_word)
    (tmp_path / "all.txt").write_text(f"{original_word}\n{added_word}")
    command = "prepare", "papers.parquet", "-o", "study"
    for flags, has_added_word in (
        (["--stop-words", "original.txt"], True),
        (["--stop-words", "all.txt"], False),
        ([], False),
        (["--stop-words", "none"], True),
    ):
        assert run_cli(*command, *flags)[0] == 0
        corpus = ts.Study("study").corpus
        assert original_word not in corpus.vocabulary
        assert bool(count_tokens(corpus, added_word)) == has_added_word
        assert corpus.account.origin["stop_words"] == ["original.txt"]


def test_reproduction_commands_filter_the_corpus_before_importing(tmp_path):
    corpus = ts.filter_corpus(generate_phrasing_corpus(), exclude=["d1"], stop_words=["s0w1"])
    study = ts.Study(tmp_path, corpus, jobs=1)
    study.sweep(topics=3, alpha_sum=1, iterations=10, seeds=2)
    fit = study.fit()
    study.import_run(fit.doc_topic, ids=corpus.ids, topic_word=fit.topic_word)
    html = study.report().read_text("utf-8")
    commands = html.split('<pre id="commands">')[1].split("</pre>")[0]
    assert commands.index("--exclude") < commands.index("--stop-words") < commands.index("topicsound import")
    assert "<code>exclude.txt</code>" in html
