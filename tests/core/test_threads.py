from threadpoolctl import threadpool_info, threadpool_limits

from resolvent.core.threads import one_blas_thread


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_the_users_threads_come_back_after_nested_blocks():
    with one_blas_thread():
        pass  # loads SciPy's BLAS
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        with one_blas_thread():
            with one_blas_thread():
                assert blas_threads() == {1}
            assert blas_threads() == {1}
        assert blas_threads() == before
