import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from pyomo_drlr.experiments.benchmark.isolation import Stopped, isolated, peak_memory

JOBS = """
import multiprocessing, os, signal, tempfile, time

def slow_start(start_clock):
    time.sleep(0.7)
    start_clock()
    return 42

def endless(start_clock):
    start_clock()
    time.sleep(600)

def stubborn(start_clock):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    endless(start_clock)

def untidy(start_clock, report):
    lock = multiprocessing.get_context("spawn").Lock()
    with open(report, "w") as file:
        print("/dev/shm/sem." + lock._semlock.name[1:], tempfile.mkstemp()[1], file=file)
    endless(start_clock)

def greedy(start_clock):
    held = b"x" * 300_000_000
    time.sleep(600)

def crash(start_clock):
    os._exit(7)

def error(start_clock):
    raise ValueError("no\\ngood")
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "benchmark_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("benchmark_jobs")


def test_work_before_the_clock_starts_is_not_limited(jobs):
    assert isolated(jobs.slow_start, (), 0.3, 1e12) == 42


@pytest.mark.parametrize(
    ("job", "status", "reason"),
    [
        ("endless", "time-out", "over 0.3 s"),
        ("stubborn", "time-out", "over 0.3 s"),
        ("greedy", "memory", "over 0.25 GB"),
        ("crash", "failed", "status 7"),
        ("error", "failed", "ValueError: no good"),
    ],
)
def test_a_child_without_a_result_is_explained_and_gone(jobs, job, status, reason):
    before = set(psutil.Process().children())
    with pytest.raises(Stopped, match=reason) as stop:
        isolated(getattr(jobs, job), (), 0.3, 2.5e8)
    assert stop.value.status == status
    assert set(psutil.Process().children()) <= before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports a resettable peak")
def test_peak_memory_sees_a_temporary_but_not_an_earlier_one():
    np.ones(40_000_000)
    with peak_memory() as peak:
        np.ones(12_500_000)
    assert peak[0] == pytest.approx(1e8, rel=0.2)


def test_a_stopped_child_leaves_no_warning_semaphore_or_file(jobs, tmp_path):
    program = (
        "import benchmark_jobs, contextlib\n"
        "from pyomo_drlr.experiments.benchmark.isolation import Stopped, isolated\n"
        "with contextlib.suppress(Stopped): isolated(benchmark_jobs.untidy, ('held',), 0.1, 1e12)"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert [Path(name).exists() for name in (tmp_path / "held").read_text().split()] == [False, False]
