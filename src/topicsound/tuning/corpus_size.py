"""The minimum size of a corpus that a sweep accepts."""

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.ingestion_report import DROP_REASON_HINTS, NO_TEXT
from topicsound.diagnostics import Message
from topicsound.errors import InputError

MIN_DOCUMENTS = 20
MIN_WORDS = 10


def check_corpus_size(corpus: Corpus) -> None:
    """Raise an `InputError` if the corpus is too small to model, or if the word filters emptied most documents."""
    dropped_counts = corpus.account.count_dropped_by_reason()
    record_count = corpus.account.records
    summary = f"{len(corpus):,} documents and {corpus.n_words:,} words remain of {record_count:,} records"
    if dropped_counts:
        summary += "; dropped: " + ", ".join(f"{count:,} ({reason})" for reason, count in dropped_counts.items())

    filtered_counts = {reason: count for reason, count in dropped_counts.items() if reason in DROP_REASON_HINTS}
    if sum(filtered_counts.values()) > len(corpus):
        template = "The word filters emptied most documents: {summary}. To keep more, {hint}."
        raise InputError(Message(template, summary=summary, hint=DROP_REASON_HINTS[next(iter(filtered_counts))]))

    if (corpus.lengths > 0).sum() < MIN_DOCUMENTS:
        requirement = f"{MIN_DOCUMENTS} documents with text"
        hint: str = "add records"
        if 2 * dropped_counts.get(NO_TEXT, 0) > record_count:
            hint = Message("export the abstracts too, or include the titles with {param:text=['title', 'abstract']}")
    elif corpus.n_words < MIN_WORDS:
        requirement = f"{MIN_WORDS} distinct words"
        hint = Message("check {param:text}, lower {param:min_docs} or raise {param:max_share}")
    else:
        return
    template = "The corpus is too small to model: {summary}. It needs {requirement}; {hint}."
    raise InputError(Message(template, summary=summary, requirement=requirement, hint=hint))
