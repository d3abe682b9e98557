import threading

from threadpoolctl import threadpool_info, threadpool_limits

from skipthought.system.threads import _blas, one_blas_thread


def test_blas_gets_its_threads_back_when_two_users_overlap():
    entered, may_leave = threading.Event(), threading.Event()

    def use_for_longer():
        with one_blas_thread():
            entered.set()
            may_leave.wait()

    _blas.cache_clear()  # other tests may have loaded more libraries since
    with threadpool_limits(2, "blas"):
        before, other = threadpool_info(), threading.Thread(target=use_for_longer)
        with one_blas_thread():
            other.start()
            entered.wait()
        may_leave.set()
        other.join()
        assert threadpool_info() == before
