import io
import os
import signal
import sys

import joblib
import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_info, threadpool_limits

from pyomo_drlr import DRLRError, InputError, Problem, cross_validate, dask_cluster, guarantee
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.support import blas as threads
from pyomo_drlr.support import parallel


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def outcome(n_jobs=None):
    X, y = logistic_sample(60, np.array([2.0, -1.0, 0.0]), np.random.default_rng(0))
    scores = cross_validate(X, y, radii=3, kappas=[2], n_jobs=n_jobs).fold_scores
    return scores.tolist(), guarantee(Problem(X, y, 0.02), n_jobs=n_jobs).to_dict()


def test_results_stream_in_order():
    started = []
    results = parallel.run(lambda task: started.append(task) or task**2, range(50))
    assert next(results) == 0
    assert len(started) < 50
    assert list(results) == [task**2 for task in range(1, 50)]


def test_results_do_not_depend_on_the_workers():
    assert outcome(2) == outcome(1)
    assert os.getpid() not in set(parallel.run(lambda _: os.getpid(), range(4), 2))


def test_a_backend_that_cannot_stream_works():
    with joblib.parallel_config("multiprocessing"):
        assert outcome(2) == outcome(1)


def test_a_killed_worker_is_named():
    with pytest.raises(DRLRError, match="worker process ended"):
        list(parallel.run(os._exit, [1, 1], 2))
    assert list(parallel.run(abs, [-1, -2], 2)) == [1, 2]


def test_a_lost_scheduler_is_named():
    distributed = pytest.importorskip("distributed")

    def results():
        yield 1
        raise distributed.client.FutureCancelledError("task", "scheduler-connection-lost")

    with pytest.raises(DRLRError, match="Dask scheduler"):
        list(parallel._streamed(results()))


def test_ctrl_c_is_left_to_the_parent():
    get_reusable_executor().shutdown()
    before = signal.getsignal(signal.SIGINT)
    results = parallel.run(signal.getsignal, [signal.SIGINT] * 4, 2)
    assert signal.getsignal(signal.SIGINT) == before
    assert set(results) == {signal.SIG_IGN}


def test_stopping_early_is_silent(recwarn):
    with joblib.parallel_config("threading"):
        results = parallel.run(abs, range(1000), 2)
        assert next(results) == 0
        results.close()
    assert not recwarn.list


def test_a_nested_run_stays_in_its_process():
    def task(_):
        return set(parallel.run(lambda _: os.getpid(), range(3), n_jobs=2))

    assert list(parallel.run(task, [0])) == [{os.getpid()}]


def test_a_task_has_one_blas_thread_and_the_limit_is_lifted_afterwards():
    def task(_):
        return {pool.num_threads for pool in threads._pools()}

    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert list(parallel.run(task, [0])) == [{1}]
        assert blas_threads() == before


@pytest.mark.parametrize(
    ("terminal", "quiet", "shown"), [(True, 0, True), (False, 0, False), (True, 600, False)]
)
def test_the_bar_is_for_long_work_on_a_terminal(monkeypatch, terminal, quiet, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(parallel, "QUIET_SECONDS", quiet)
    assert list(parallel.run(abs, [-1, -2], progress="Folds")) == [1, 2]
    assert ("Folds" in stream.getvalue()) == shown


@pytest.mark.parametrize("n_jobs", [0, 1.5, "two"])
def test_a_bad_number_of_workers_is_refused(n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        parallel.run(abs, [1], n_jobs)


def test_a_dask_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster,
        dask_cluster(cluster.scheduler_address),
    ):
        workers = set(parallel.run(lambda _: distributed.get_worker().address, range(8)))
        remote = outcome()
        with pytest.raises(InputError, match="radius"):
            list(parallel.run(lambda radius: Problem([[0], [1]], [0, 1], radius), [-1]))
    assert all(address.startswith("tcp://127.0.0.1") for address in workers)
    assert remote == outcome()


def test_an_unreachable_scheduler_is_named(monkeypatch):
    distributed = pytest.importorskip("distributed")

    def refuse(*_, **__):
        raise OSError("Timed out")

    monkeypatch.setattr(distributed, "Client", refuse)
    with pytest.raises(InputError, match="No Dask scheduler answers at nowhere"), dask_cluster("nowhere"):
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install distributed"), dask_cluster("nowhere"):
        pass
