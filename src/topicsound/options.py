"""The options of each step, with their defaults, bounds and help.

The command line's flags, the keyword arguments of `topicsound.read` and `Study`, and the report's reproduction
commands are all derived from these fields. Hyperparameters are declared in the same way, on the models.
"""

from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from topicsound._internal.devices import validate_device_name
from topicsound._internal.parallel import MAX_JOBS
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.option_fields import Option
from topicsound.option_parsers import format_seeds, parse_duration, parse_seeds, parse_topic_counts
from topicsound.validation import Choice, Range, define_validated_dataclass, to_tuple, validate_integer

DEFAULT_GRAPH_SAMPLE = 20_000
MAX_SEED = 2**63 - 1
SEEDS_PER_RANDOM_STATE = 1000
_MAX_SEED_COUNT = SEEDS_PER_RANDOM_STATE
_MAX_COUNT = 10**9

Names = Annotated[tuple[str, ...] | None, BeforeValidator(to_tuple)]
"""One name or several."""


def resolve_seeds(seeds: int | Iterable[int]) -> list[int]:
    """Convert a list of seeds, or a count that stands for 0, 1, ..., to a validated list."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(validate_integer("seeds", seeds, 1, _MAX_SEED_COUNT)))
    return [validate_integer("seeds", seed, 0, MAX_SEED) for seed in seeds]


def require_values(parameter: str, values: Any) -> tuple[Any, ...] | None:
    """Convert one value or several to a tuple, which must not be empty. None stays None."""
    if (items := to_tuple(values)) == ():
        message = Message("{param:{name}} is empty. Pass at least one value, or omit it.", name=parameter)
        raise InputError(message, parameter=parameter)
    return items


def _validate_seeds(seeds: Any) -> tuple[int, ...] | None:
    return None if seeds is None else require_values("seeds", sorted(set(resolve_seeds(seeds))))


def _validate_stop_words(stop_words: Any) -> PathLike[str] | tuple[str, ...]:
    if isinstance(stop_words, PathLike):
        return stop_words
    words = to_tuple(stop_words) or ()
    if isinstance(stop_words, str) or not all(isinstance(word, str) for word in words):
        message = Message("{param:stop_words} must be a list of strings, or the pathlib.Path of a file of words.")
        raise InputError(message, parameter="stop_words")
    return words


def validate_list_source(parameter: str, source: Any) -> PathLike[str] | tuple[str, ...] | None:
    """Accept a file or a list, and convert "none" to an empty list."""
    if source is None or isinstance(source, PathLike):
        return source
    if isinstance(source, str):
        return () if source.casefold() == "none" else Path(source)
    if not all(isinstance(entry, str | Integral) for entry in to_tuple(source)):
        message = Message("{param:{name}} must be a list of strings, or the path of a file.", name=parameter)
        raise InputError(message, parameter=parameter)
    return tuple(map(str, to_tuple(source)))


def _validate_synonyms(synonyms: Any) -> PathLike[str] | Mapping[str, str] | None:
    if synonyms is None or isinstance(synonyms, PathLike):
        return synonyms
    if not isinstance(synonyms, Mapping) or not all(isinstance(term, str) for term in (*synonyms, *synonyms.values())):
        message = Message(
            "{param:synonyms} must be a dict from each variant to its preferred term, both strings, "
            "or the pathlib.Path of a file."
        )
        raise InputError(message, parameter="synonyms")
    return dict(synonyms)


@define_validated_dataclass
class SourceOptions:
    """How to find the records in files and data frames."""

    text: Annotated[
        Names,
        Option("The column to model, or several to concatenate.", "COL", "the title and the abstract", "repeated"),
    ] = None
    id: Annotated[
        str | None,
        Option("The column that identifies a record.", "COL", "the database's identifier, id, or the record's number"),
    ] = None
    join: Annotated[
        Any, Option("Side tables to join to the records by id.", "FILE", "the files without text", "repeated", Path)
    ] = None
    encoding: Annotated[str | None, Option("The encoding of text files.", "NAME", "detected from the bytes")] = None


@define_validated_dataclass
class TextOptions:
    """How to convert texts to terms."""

    language: Annotated[
        Names,
        Option(
            "ISO 639-1 codes, such as en or en,es, or none. Documents in other languages are dropped.",
            "CODE",
            "detected from the text",
            format=",".join,
        ),
    ] = None
    lemmas: Annotated[bool, Option("Merge the inflections of a word into one term.")] = True
    phrases: Annotated[bool, Option("Model phrases, such as bronze_age, as single terms.")] = True
    stop_words: Annotated[
        PathLike[str] | tuple[str, ...],
        PlainValidator(_validate_stop_words),
        Option("A file of additional stop words.", "FILE", parse=Path),
    ] = ()
    synonyms: Annotated[
        PathLike[str] | Mapping[str, str] | None,
        PlainValidator(_validate_synonyms),
        Option("A file with a preferred term and its variants on each line.", "FILE", parse=Path),
    ] = None
    pruning: Annotated[
        Annotated[int, Range(1, 2)] | None,
        Option(
            "Prune as Koltcov et al. (2024) do, instead of by document frequency: 1 drops words of up to three "
            "letters, and 2 also those that occur fewer than five times.",
            "LEVEL",
        ),
    ] = None
    min_docs: Annotated[
        Annotated[int, Range(1, _MAX_COUNT)] | None,
        Option("Keep terms that occur in at least this many documents.", "N", "10, or fewer below 2,000 documents"),
    ] = None
    max_share: Annotated[
        Annotated[float, Range(0.001, 1)] | None,
        Option("Keep terms that occur in at most this fraction of the documents.", "X", "0.6"),
    ] = None
    min_words: Annotated[
        Annotated[int, Range(1, _MAX_COUNT)] | None,
        Option("Drop documents with fewer content words than this.", "N", "5, or fewer if most documents are short"),
    ] = None


@define_validated_dataclass
class ReadOptions(TextOptions, SourceOptions):
    """The options of `topicsound.read`."""


@define_validated_dataclass
class FilterOptions:
    """The words and the records of a prepared corpus that models ignore. None keeps the current value."""

    generic_words: Annotated[
        Annotated[str, Choice(("remove", "keep"))] | None,
        Option(
            "Whether to remove or keep the words that are found with every subject, such as propose or embodiment.",
            "remove|keep",
            "remove",
        ),
    ] = None
    keep_words: Annotated[
        Names,
        AfterValidator(lambda words: () if words and [word.casefold() for word in words] == ["none"] else words),
        Option("Generic words to keep, or none.", "LIST", arity="list"),
    ] = None
    stop_words: Annotated[
        PathLike[str] | tuple[str, ...] | None,
        PlainValidator(partial(validate_list_source, "stop_words")),
        Option("A file of words to remove from the prepared corpus, or none.", "FILE"),
    ] = None
    exclude: Annotated[
        PathLike[str] | tuple[str, ...] | None,
        PlainValidator(partial(validate_list_source, "exclude")),
        Option("A file of the ids of records to exclude, or none.", "FILE"),
    ] = None


@define_validated_dataclass
class SweepOptions:
    """The options of `Study.sweep`. `hyperparameters` maps each name to the values to try."""

    models: Annotated[
        tuple[Any, ...] | None,
        BeforeValidator(lambda models: require_values("models", models)),
        Option("The models to train.", "LIST", "lda", "list"),
    ] = None
    topics: Annotated[
        tuple[Any, ...] | None,
        BeforeValidator(lambda topics: require_values("topics", topics)),
        Option(
            "The numbers of topics, as in 10,20,50 or 2..50 or 10..100:10.",
            "LIST",
            "search for the best",
            parse=parse_topic_counts,
            format=lambda topics: ",".join(map(str, topics)),
        ),
    ] = None
    seeds: Annotated[
        tuple[int, ...] | None,
        PlainValidator(_validate_seeds),
        Option(
            "The number of runs of each configuration, or a list of seeds, as in 3,7.",
            "N",
            "8; in a search 2, and 8 for the leading configuration",
            parse=parse_seeds,
            format=format_seeds,
        ),
    ] = None
    random_state: Annotated[
        Annotated[int, Range(0, 2**32)] | None,
        Option(
            "Add 1,000 times this number to every seed, so that new studies with different values are independent.",
            "N",
            "the study's last value, or 0",
        ),
    ] = None
    budget: Annotated[
        float | None,
        PlainValidator(lambda budget: None if budget is None else parse_duration(budget)),
        Option(
            "A time limit, such as 90s, 10m or 2h. After the first two, no run starts that would exceed it.", "TIME"
        ),
    ] = None
    dry_run: Annotated[bool, Option("Estimate the time, memory and disk space of the runs, and train none.")] = False
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)


@define_validated_dataclass
class ScoreOptions:
    """The options of `Study.score`."""

    reference: Annotated[
        Names,
        Option(
            "The metadata columns to compare the graphs with, or none. The first one is used for selection. "
            "The suffix :jaccard or :dot sets a column's edge weights.",
            "COL",
            "cited references, else keywords, else classes",
            "repeated",
        ),
    ] = None
    sample: Annotated[
        Annotated[int, Range(20, _MAX_COUNT)] | None,
        BeforeValidator(lambda sample: None if sample == "all" else sample),
        Option(
            "Build the graphs on at most this many documents, or on all.",
            "N",
            format=lambda sample: "all" if sample is None else str(sample),
        ),
    ] = DEFAULT_GRAPH_SAMPLE
    edges_per_node: Annotated[
        Annotated[float, Range(0.01, 10_000)] | None,
        Option("The number of edges per document in the graphs.", "X", "100, or fewer below 5,000 documents"),
    ] = None
    min_share: Annotated[float, Range(0, 1), Option("Ignore topic proportions below this in the graphs.", "X")] = 0.0
    perplexity: Annotated[bool, Option("Also compute held-out perplexity, which trains every run again.")] = False


@define_validated_dataclass
class ReportOptions:
    """The columns by which reports and exports divide and weight the records. None keeps the saved column."""

    year: Annotated[
        str | None, Option("The column of years or dates, or none.", "COL", "a column with a common name for it")
    ] = None
    group: Annotated[
        Names, Option("Columns to show topic prevalence by, such as countries, or none.", "COL", arity="repeated")
    ] = None
    weight: Annotated[str | None, Option("A numeric column to weight the records by, or none.", "COL")] = None


@define_validated_dataclass
class ExecutionOptions:
    """Where a study computes."""

    jobs: Annotated[
        Annotated[int, Range(1, MAX_JOBS)] | None,
        Option("The number of cores to use, or of concurrent tasks on a cluster. It changes no result.", "N", "all"),
    ] = None
    scheduler: Annotated[Any, Option("The Dask scheduler to train and score on.", "ADDRESS")] = None
    device: Annotated[
        str | None,
        AfterValidator(lambda device: None if device is None else validate_device_name(device)),
        Option("cuda or cuda:N, to train the neural models and build the graphs on a GPU.", "NAME", "cpu"),
    ] = None
