"""The options of all steps of a study together, validated before any step runs."""

import warnings
from dataclasses import dataclass, field, replace

from topicsound.analysis.facets import build_facets, resolve_report_options
from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Diagnostic
from topicsound.embeddings.learned import LEARNED_SOURCE
from topicsound.embeddings.sources import word_vectors
from topicsound.evaluation.references import ReferenceBuilder
from topicsound.execution.factory import create_executor
from topicsound.models.document_embeddings import load_given_embeddings
from topicsound.option_fields import get_option_values
from topicsound.options import ExecutionOptions, FilterOptions, ReportOptions, ScoreOptions, SweepOptions
from topicsound.readers.filters import filter_corpus
from topicsound.tuning.grid import Grid


@dataclass(frozen=True)
class Job:
    sweep: SweepOptions
    scoring: ScoreOptions
    reporting: ReportOptions
    execution: ExecutionOptions
    filtering: FilterOptions = field(default_factory=FilterOptions)


def validate_job(corpus: Corpus, job: Job) -> tuple[Job, list[Diagnostic]]:
    """Raise any `InputError` that sweeping, scoring or reporting would raise for these options.

    Returns the job with its files of vectors loaded, so that no file is read twice, and the references' diagnostics.
    """
    executor = create_executor(job.execution)
    executor.check_device()
    with warnings.catch_warnings(action="ignore"):  # the study issues them when it applies the filter
        filtered_corpus = filter_corpus(corpus, **get_option_values(job.filtering))
    Grid(job.sweep, is_local=executor.is_local).list_models(filtered_corpus)
    build_facets(corpus, resolve_report_options(corpus, ReportOptions(), job.reporting))
    scoring = job.scoring
    _, diagnostics = ReferenceBuilder(corpus).select_references(
        scoring.reference, scoring.sample, scoring.edges_per_node
    )
    values = dict(job.sweep.hyperparameters)
    if sources := values.get("vectors"):
        values["vectors"] = [source if source == LEARNED_SOURCE else word_vectors(corpus, source) for source in sources]
    if sources := values.get("document_embeddings"):
        values["document_embeddings"] = [load_given_embeddings(filtered_corpus, source) for source in sources]
    return replace(job, sweep=replace(job.sweep, hyperparameters=values)), diagnostics
