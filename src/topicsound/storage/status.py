"""A summary of what a study contains."""

from typing import Any, TypedDict

from topicsound.corpus.corpus import Corpus, CorpusSummary
from topicsound.storage.state import REPORT_FILE
from topicsound.storage.store import Store


class StudyStatus(TypedDict):
    corpus: CorpusSummary
    settings: list[dict[str, Any]]
    """Each configuration's hyperparameters, with its numbers of trained "seeds" and "missing" seeds."""
    trained: int
    missing: int
    failures: dict[str, str]
    """The last error of each missing run, by run name."""
    searching: bool
    report: str | None


def get_study_status(store: Store, corpus: Corpus) -> StudyStatus:
    records = store.list_configurations()
    report_path = store.path / REPORT_FILE
    return StudyStatus(
        corpus=corpus.summary(),
        settings=[
            {**record.model.describe(), "seeds": len(record.trained_seeds), "missing": len(record.missing_seeds)}
            for record in records
        ],
        trained=sum(len(record.trained_seeds) for record in records),
        missing=sum(len(record.missing_seeds) for record in records),
        failures=store.runs.load_failures(),
        searching=store.state.has_unfinished_search(),
        report=str(report_path) if report_path.exists() else None,
    )
