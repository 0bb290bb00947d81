"""The result of `Study.curate`."""

from typing import Any, TypedDict

from topicsound.analysis.curation.description import describe_edits
from topicsound.analysis.curation.model import CuratedModel
from topicsound.storage.edits import serialize_edit


class CurationSummary(TypedDict):
    edits: list[dict[str, Any]]
    """The keys of each edit, as in curation.toml, and its "description"."""
    topics: dict[int, str]
    """The label of each topic, by number."""
    themes: dict[int, str]
    records: int
    excluded_records: int
    notes: list[str]


def summarize_curation(model: CuratedModel) -> CurationSummary:
    state = model.state
    corpus = state.topic_fit.corpus
    return CurationSummary(
        edits=[
            {**serialize_edit(edit), "description": description}
            for edit, description in zip(state.edits, describe_edits(state), strict=True)
        ],
        topics=dict(model.labels.topics),
        themes=dict(model.labels.themes),
        records=corpus.kept_record_count,
        excluded_records=sum(state.exclusion_counts.values()),
        notes=list(model.notes),
    )
