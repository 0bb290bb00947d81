"""The command line as a separate process: signals, imports and the kernel cache."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from small_grid import SMALL_GRID_FLAGS

COMMAND = [sys.executable, "-m", "topicsound"]
UNINTERRUPTIBLE_SCRIPT = """
import hashlib, signal
from topicsound.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
main.main = lambda: print(flush=True) or hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
main.launch()
"""

requires_posix_signals = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")


@requires_posix_signals
@pytest.mark.parametrize(
    ("signal_name", "exit_code"), [("SIGKILL", -9), pytest.param("SIGINT", 130, marks=pytest.mark.extended)]
)
def test_signalled_run_resumes_to_same_scores(signal_name, exit_code, run_cli, papers_csv, tmp_path):
    grid_flags = ["--topics", "4,8", "--alpha-sum", "1", "--seeds", "6", "--iterations", "1000"]
    arguments = ["run", papers_csv, *grid_flags, "--json", "-o"]
    with subprocess.Popen(
        [*COMMAND, *arguments, tmp_path / "signalled", "--jobs", "1"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores SIGINT
    ) as process:
        while not any(tmp_path.glob("signalled/runs/*/seed-*.npz")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(getattr(signal, signal_name))
    assert process.returncode == exit_code
    resumed = json.loads(run_cli(*arguments, tmp_path / "signalled", "--jobs", "3")[1])
    expected = json.loads(run_cli(*arguments, tmp_path / "baseline", "--jobs", "1")[1])
    assert 0 < resumed["sweep"]["reused"] < 12
    assert (resumed["settings"], resumed["recommended"]) == (expected["settings"], expected["recommended"])


@requires_posix_signals
def test_sigint_ends_uninterruptible_call():
    with subprocess.Popen([sys.executable, "-c", UNINTERRUPTIBLE_SCRIPT], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(60) == 130
        finally:
            process.kill()


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"]])
def test_help_imports_no_numerical_library(arguments):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
    )
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert process.returncode == 0
    assert "typer" in imported_modules
    assert not imported_modules & {"numpy", "numba", "polars", "scipy", "torch"}


@pytest.mark.extended
def test_kernels_are_cached_between_processes(run_cli, papers_csv, tmp_path):
    run_cli("run", papers_csv, "-o", tmp_path / "first", *SMALL_GRID_FLAGS)
    command = [*COMMAND, "run", papers_csv, "-o", tmp_path / "second", *SMALL_GRID_FLAGS]
    log = subprocess.check_output(command, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}, text=True)
    assert "data loaded" in log
    assert "data saved" not in log


@pytest.mark.extended
def test_kernels_run_without_writable_cache_directory(tmp_path):
    (tmp_path / "file").touch()
    variables = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": str(tmp_path / "file")}
    script = "import topicsound as ts; print(ts.metrics.coherence([['a', 'b']], [['a', 'b'], ['a']], 'u_mass')[0])"
    stdout = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    assert float(stdout) == pytest.approx(-0.693147)
