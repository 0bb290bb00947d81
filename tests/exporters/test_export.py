import csv
import json

import networkx
import numpy as np
import openpyxl
import polars as pl
import pytest
from oracles import build_hybrid_graph, build_semantic_graph, count_words

import topicsound as ts

EDGES_PER_NODE = 6  # the default for 300 documents
NON_FORMULA_CELL_TYPES = {"s", "n", "b", "inlineStr"}


def list_edges(adjacency_matrix):
    return set(zip(*adjacency_matrix.nonzero(), strict=True))


def create_single_run_study(directory, corpus):
    study = ts.Study(directory, corpus)
    study.sweep(topics=2, alpha_sum=1, seeds=1, iterations=5)
    return study


def test_exported_tables_match_selected_run(study, tmp_path):
    study.export(tmp_path)
    fit = study.fit()
    ids = study.corpus.ids

    doc_topic = pl.read_csv(tmp_path / "doc_topic.csv")
    assert doc_topic["id"].to_list() == pl.read_csv(tmp_path / "metadata.csv")["id"].to_list() == ids
    assert np.array_equal(doc_topic.drop("id").to_numpy(), fit.doc_topic)
    words = pl.read_csv(tmp_path / "topic_word.csv").sort("topic_3", descending=True, maintain_order=True)["word"]
    topics = pl.read_csv(tmp_path / "topics.csv")
    assert topics["top_words"][3] == ", ".join(words[:10])
    assert topics["record_share"].to_list() == pytest.approx(fit.doc_topic.mean(axis=0))
    edges = {(ids.index(source), ids.index(target)) for source, target, _ in pl.read_csv(tmp_path / "graph.csv").rows()}
    assert edges == list_edges(build_semantic_graph(fit.doc_topic, EDGES_PER_NODE))


def test_export_overwrites_only_its_unmodified_files(study, tmp_path):
    paths = study.export(tmp_path)
    assert study.export(tmp_path) == paths

    (tmp_path / "topics.csv").write_text("my labels")
    with pytest.raises(ts.InputError, match=r"topics\.csv.*modified"):
        study.export(tmp_path)
    assert (tmp_path / "topics.csv").read_text() == "my labels"


def test_export_keeps_user_text_inert_in_every_format(injection_study, tmp_path):
    study, payloads = injection_study
    paths = {name: study.export(tmp_path / name, format=name) for name in ("csv", "parquet", "xlsx")}

    for path in filter(lambda path: path.suffix == ".csv", paths["csv"]):
        cells = [cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row]
        assert [cell for cell in cells if cell.startswith(("=", "@"))] == [], path
    for path in filter(lambda path: path.suffix == ".xlsx", paths["xlsx"]):
        cell_types = {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row}
        assert cell_types <= NON_FORMULA_CELL_TYPES, path
    assert pl.read_parquet(tmp_path / "parquet/topics.parquet")["name"].to_list() == payloads
    assert pl.read_excel(tmp_path / "xlsx/topics.xlsx")["name"].to_list() == payloads
    assert pl.read_excel(tmp_path / "xlsx/doc_topic.xlsx")["id"].to_list() == study.corpus.ids

    nodes = networkx.read_gexf(tmp_path / "csv/graph.gexf").nodes.values()
    expected_ids = [document_id.replace("\x01", "\ufffd") for document_id in study.corpus.ids]
    assert [node["document"] for node in nodes] == expected_ids
    items = json.loads((tmp_path / "csv/vosviewer.json").read_text("utf-8"))["network"]["items"]
    assert [item["label"] for item in items] == study.corpus.titles
    assert not any("description" in item for item in items)


def test_network_files_and_edge_table_contain_hybrid_graph(study, tmp_path):
    study.export(tmp_path, only=["gephi", "vosviewer", "hybrid_graph"])
    doc_topic = study.fit().doc_topic
    expected_graph = build_hybrid_graph(doc_topic, count_words(study.corpus.token_lists()), EDGES_PER_NODE)

    ids = study.corpus.ids
    edges = sorted(list_edges(expected_graph))
    assert pl.read_csv(tmp_path / "hybrid_graph.csv").to_dicts() == [
        {"source": ids[row], "target": ids[column], "weight": pytest.approx(expected_graph[row, column])}
        for row, column in edges
    ]
    graph = networkx.read_gexf(tmp_path / "graph.gexf")
    assert np.triu(networkx.to_numpy_array(graph)) == pytest.approx(expected_graph, abs=1e-6)
    assert [node["topic"] for node in graph.nodes.values()] == doc_topic.argmax(axis=1).tolist()
    links = json.loads((tmp_path / "vosviewer.json").read_text())["network"]["links"]
    assert {(link["source_id"] - 1, link["target_id"] - 1) for link in links} == list_edges(expected_graph)


def test_pyldavis_arguments_match_selected_run(study, tmp_path):
    (path,) = study.export(tmp_path, only="pyldavis")
    fit = study.fit()

    with np.load(path) as arguments:
        top_words = arguments["vocab"][arguments["topic_term_dists"].argmax(axis=1)]
        assert top_words.tolist() == [word for (word,) in fit.top_words(1)]
        assert arguments["term_frequency"].sum() == arguments["doc_lengths"].sum() == fit.training_corpus.n_tokens


def test_xlsx_export_falls_back_to_csv_for_oversized_cell(records, tmp_path):
    long_text = "x" * 40_000
    corpus = ts.read(records.with_columns(note=pl.lit(long_text)), text="abstract")
    study = create_single_run_study(tmp_path / "study", corpus)

    (path,) = study.export(tmp_path / "out", format="xlsx", only="metadata")

    assert pl.read_csv(path)["note"][0] == long_text
    # The CSV file of an earlier run is replaced, and is not reported as stale.
    study.sweep(topics=3, alpha_sum=1, seeds=1, iterations=5)
    for n_topics in (3, 2):
        study.choose(n_topics=n_topics)
        assert study.export(tmp_path / "out", format="xlsx", only="metadata") == [path]


def test_unavailable_part_is_skipped_unless_requested(corpus, tmp_path):
    study = create_single_run_study(tmp_path / "study", corpus)

    assert "doc_certainty.csv" not in [path.name for path in study.export(tmp_path / "out")]
    with pytest.raises(ts.InputError, match=r"'doc_certainty' requires two seeds.*`only`"):
        study.export(tmp_path / "out", only="doc_certainty")


def test_xlsx_export_casts_only_lossless_numeric_strings(records, tmp_path):
    cells = {"cost": "1250", "rate": "0.25", "zip": "02139", "section": "1.10"}
    corpus = ts.read(records.with_columns(**{name: pl.lit(text) for name, text in cells.items()}))
    study = create_single_run_study(tmp_path / "study", corpus)

    (path,) = study.export(tmp_path / "out", format="xlsx", only="metadata")

    assert [cell.value for cell in openpyxl.load_workbook(path).active[2]][-4:] == [1250, 0.25, "02139", "1.10"]


def test_export_does_not_mix_files_of_two_runs(study, tmp_path):
    output_directory = tmp_path / "tables"
    study.export(output_directory, only=["doc_topic", "topics", "corpus"])
    study.choose(n_topics=3)

    with pytest.raises(ts.InputError, match=r"another model.*: doc_topic\.csv\."):
        study.export(output_directory, only="topics")
    assert pl.read_csv(output_directory / "topics.csv").height == 8

    study.export(output_directory, only=["doc_topic", "topics"])
    mean_proportions = pl.read_csv(output_directory / "doc_topic.csv").drop("id").mean().row(0)
    assert pl.read_csv(output_directory / "topics.csv")["record_share"].to_list() == pytest.approx(mean_proportions)


def test_export_rejects_table_file_as_output_directory(run_cli, study, tmp_path):
    with pytest.raises(ts.InputError, match=r"tables\.xlsx.*`format='xlsx'`"):
        study.export(tmp_path / "tables.xlsx")
    assert "--format xlsx" in run_cli("export", study.path, "-o", tmp_path / "tables.xlsx")[2]


def test_large_export_omits_graphs_until_they_are_requested(study, tmp_path, monkeypatch, run_cli):
    monkeypatch.setattr("topicsound.exporters.export._MAX_DEFAULT_EDGE_COUNT", 1000)
    output_directory = tmp_path / "tables"
    exit_code, _, errors = run_cli("export", study.path, "-o", output_directory)
    assert exit_code == 0
    assert "--only graph --only consensus_graph --only hybrid_graph --only gephi --only vosviewer" in errors
    assert not list(output_directory.glob("*graph*"))

    run_cli("export", study.path, "-o", output_directory, "--only", "gephi", "--only", "topics")
    study.choose(n_topics=3)
    with pytest.warns(UserWarning, match="'graph', 'consensus_graph', 'hybrid_graph', 'vosviewer'"):
        paths = study.export(output_directory)
    assert [path.name for path in paths if "graph" in path.name] == ["graph.gexf"]
