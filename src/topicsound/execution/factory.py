"""The executor for a set of execution options."""

from topicsound._internal.dependencies import import_optional_dependency
from topicsound._internal.parallel import ProgressCallback
from topicsound.execution.executor import Executor
from topicsound.execution.local import LocalExecutor
from topicsound.options import ExecutionOptions
lazy from topicsound.execution.dask import DaskExecutor


def create_executor(options: ExecutionOptions, on_progress: ProgressCallback | None = None) -> Executor:
    device = options.device or "cpu"
    if options.scheduler is None:
        return LocalExecutor(options.jobs, device)
    import_optional_dependency("distributed", "cluster", "Running on a cluster")
    return DaskExecutor(options.scheduler, options.jobs, device, on_progress)
