"""A document graph as tables of nodes and links, and in the file format of Gephi."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from topicsound.io.atomic import open_atomic
from topicsound.metrics.inputs import Graph
from topicsound.models.fit import Fit

_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_INVALID_XML_CHARACTER_PATTERN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\u{FFFE}\u{FFFF}]"
# The GEXF type of each node attribute, by its title. Gephi reserves the title "id".
_GEXF_ATTRIBUTE_TYPES = {
    "document": "string",
    "topic": "integer",
    "topic_label": "string",
    "share": "float",
    "year": "integer",
}


class Network(NamedTuple):
    nodes: pl.DataFrame
    """The result of `build_node_table`."""
    graph: Graph


def build_node_table(fit: Fit, topic_labels: Sequence[str], years: pl.Series | None) -> pl.DataFrame:
    """List each document with its dominant topic and that topic's proportion. Nodes are numbered from 1."""
    corpus = fit.corpus
    dominant_columns = fit.doc_topic.argmax(axis=1)
    columns = {
        "document": corpus.ids,
        "title": [title or document_id for title, document_id in zip(corpus.titles, corpus.ids, strict=True)],
        "topic": np.array(fit.topic_numbers)[dominant_columns],
        "topic_label": pl.Series(topic_labels).gather(dominant_columns),
        "share": fit.doc_topic.max(axis=1).astype(np.float32),
        "year": pl.Series([None] * len(corpus), dtype=pl.Int64) if years is None else years,
    }
    return pl.DataFrame(columns).with_row_index("node", 1)


def build_link_table(graph: Graph) -> pl.DataFrame:
    """List the edges by the numbers of their nodes."""
    edges = graph.tocoo()
    return pl.DataFrame({"source": edges.row + 1, "target": edges.col + 1, "weight": edges.data.astype(np.float32)})


def write_gexf(network: Network, path: Path) -> None:
    """Write GEXF 1.2. Characters that XML cannot hold become U+FFFD."""
    escaped_strings = pl.col(pl.String).str.replace_many(_XML_ESCAPES)
    nodes = network.nodes.with_columns(escaped_strings.str.replace_all(_INVALID_XML_CHARACTER_PATTERN, "\ufffd"))
    attribute_declarations = "".join(
        f'<attribute id="{index}" title="{title}" type="{gexf_type}"/>'
        for index, (title, gexf_type) in enumerate(_GEXF_ATTRIBUTE_TYPES.items())
    )
    attribute_values = pl.concat_str(
        (
            pl.format(f'<attvalue for="{index}" value="{{}}"/>', name)
            for index, name in enumerate(_GEXF_ATTRIBUTE_TYPES)
        ),
        ignore_nulls=True,
    )
    node_line = pl.format(
        '<node id="{}" label="{}"><attvalues>{}</attvalues></node>', "node", "title", attribute_values
    )
    edge_line = pl.format('<edge id="{}" source="{}" target="{}" weight="{}"/>', "index", "source", "target", "weight")
    with open_atomic(path) as file:
        file.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
            f'<graph defaultedgetype="undirected">\n<attributes class="node">{attribute_declarations}</attributes>\n'
            "<nodes>\n".encode()
        )
        _write_lines(nodes.select(node_line), file)
        file.write(b"</nodes>\n<edges>\n")
        _write_lines(build_link_table(network.graph).with_row_index().select(edge_line), file)
        file.write(b"</edges>\n</graph>\n</gexf>\n")


def _write_lines(lines: pl.DataFrame, file: IO[bytes]) -> None:
    lines.write_csv(file, include_header=False, quote_style="never")
