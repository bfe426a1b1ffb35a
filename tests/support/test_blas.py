import scipy.linalg  # noqa: F401 (loads SciPy's own BLAS)
from threadpoolctl import threadpool_limits

from pyomo_drlr.support.blas import _pools, one_blas_thread


def counts():
    return [pool.num_threads for pool in _pools()]


def test_the_last_to_leave_lifts_the_limit_in_any_order():
    with threadpool_limits(2):
        before, first, second = counts(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == [1] * len(before)
        second.__exit__(None, None, None)
        assert counts() == before
