"""`Study`, with the methods of all steps."""

from topicsound.study.curation import CurationMethods
from topicsound.study.findings import FindingMethods
from topicsound.study.outputs import OutputMethods
from topicsound.study.training import TrainingMethods


class Study(TrainingMethods, CurationMethods, FindingMethods, OutputMethods):
    """A directory of runs on one corpus. Every step can be interrupted, and repeats only what is missing.

    Parameters
    ----------
    path
        The directory. For a new study, it must be absent or empty.
    corpus
        Omit it to open an existing study. For an existing study, it must be the corpus that the study was created
        with, before any `filter`.
    jobs
        The number of cores to use; by default all. It changes no result.
    scheduler
        The address of a Dask scheduler, or a ``distributed.Client``, to train and score on. `jobs` then limits the
        number of concurrent tasks.
    device
        "cuda" or "cuda:N", to train the neural models and build the graphs on a GPU.
    progress
        Called with the name of a stage and its completed fraction.

    Raises
    ------
    InputError
        If `path` holds no study, a study of another corpus, or other files.
    """
