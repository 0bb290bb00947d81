"""A document graph in the file format of VOSviewer."""

from pathlib import Path

import polars as pl

from topicsound.exporters.networks import Network, build_link_table
from topicsound.io.atomic import open_atomic_buffered

_MAX_CLUSTER = 1000  # VOSviewer rejects a file with a higher cluster number
_MERGED_CLUSTER_LABEL = "Other topics"


def write_vosviewer(network: Network, path: Path) -> None:
    """Write VOSviewer's JSON, whose clusters are numbered from 1.

    Only ``label`` contains the user's text, because VOSviewer would render a ``description`` as HTML.
    """
    nodes = _assign_clusters(network.nodes)
    items = nodes.select(id="node", label="title", cluster="cluster", weights=pl.struct(Share="share"))
    if nodes["year"].count():
        items = items.with_columns(scores=nodes.select(pl.struct(Year="year")).to_series())
    tables = {
        "items": items,
        "links": build_link_table(network.graph).select(source_id="source", target_id="target", strength="weight"),
        "clusters": nodes.select("cluster", label="cluster_label").unique().sort("cluster"),
    }
    with open_atomic_buffered(path) as file:
        file.write(b'{"network":')
        for separator, (name, table) in zip("{,,", tables.items(), strict=True):
            file.write(f'{separator}"{name}":'.encode())
            table.write_json(file)
        file.write(b"}}")


def _assign_clusters(nodes: pl.DataFrame) -> pl.DataFrame:
    """Add each node's cluster, which is its topic plus 1, and that cluster's label.

    If a number would exceed `_MAX_CLUSTER`, the topics that occur are numbered consecutively. If they are still too
    many, the least prevalent ones share the last cluster.
    """
    topic = pl.col("topic")
    cluster = pl.when(topic.max() < _MAX_CLUSTER).then(topic + 1).otherwise(topic.rank("dense"))
    is_merged = (topic.n_unique() > _MAX_CLUSTER) & (cluster >= _MAX_CLUSTER)
    return nodes.with_columns(
        cluster=cluster.clip(upper_bound=_MAX_CLUSTER),
        cluster_label=pl.when(is_merged).then(pl.lit(_MERGED_CLUSTER_LABEL)).otherwise("topic_label"),
    )
