"""Train topic models over many configurations and seeds, score them, and get one that you can defend."""

# Names load on first use, so that the command line can answer --help without NumPy or Numba.
lazy from importlib.metadata import version as _version

lazy import topicsound.metrics as metrics
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.corpus.generic_words import list_generic_words
lazy from topicsound.corpus.synthetic import synthetic_corpus
lazy from topicsound.embeddings.documents import DocumentEmbeddings
lazy from topicsound.embeddings.sources import word_vectors
lazy from topicsound.embeddings.word_vectors import WordVectors
lazy from topicsound.errors import InputError, TrainingError, UndefinedScoreError
lazy from topicsound.evaluation.consensus import build_consensus
lazy from topicsound.exporters.model_file import infer, save_model
lazy from topicsound.models.embedding_clusters import EmbeddingClusters
lazy from topicsound.models.fit import Fit
lazy from topicsound.models.glda import GLDA
lazy from topicsound.models.gldaw import GLDAW
lazy from topicsound.models.lda import LDA
lazy from topicsound.models.neural.models import ETM, GSM, WLDA, WTMGMM
lazy from topicsound.models.nmf import NMF
lazy from topicsound.readers.filters import filter_corpus
lazy from topicsound.readers.read import read
lazy from topicsound.storage.model_file.reading import load_model
lazy from topicsound.study.study import Study

__all__ = [
    "ETM",
    "GLDA",
    "GLDAW",
    "GSM",
    "LDA",
    "NMF",
    "WLDA",
    "WTMGMM",
    "Corpus",
    "DocumentEmbeddings",
    "EmbeddingClusters",
    "Fit",
    "InputError",
    "Study",
    "TrainingError",
    "UndefinedScoreError",
    "WordVectors",
    "build_consensus",
    "filter_corpus",
    "infer",
    "list_generic_words",
    "load_model",
    "metrics",
    "read",
    "save_model",
    "synthetic_corpus",
    "word_vectors",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return _version("topicsound")
    raise AttributeError(f"module 'topicsound' has no attribute {name!r}")
