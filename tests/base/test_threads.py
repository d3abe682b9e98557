import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skipthought.base.threads import in_parallel, one_blas_thread


def test_blas_gets_its_threads_back_when_two_users_overlap():
    entered = threading.Event()
    may_leave = threading.Event()

    def use_for_longer():
        with one_blas_thread():
            entered.set()
            may_leave.wait()

    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        other = threading.Thread(target=use_for_longer)
        with one_blas_thread():
            other.start()
            entered.wait()
        may_leave.set()
        other.join()
        assert threadpool_info() == before


def test_jobs_keep_their_order_even_when_they_start_jobs_of_their_own():
    def multiples(number):
        return in_parallel(lambda factor: number * factor, range(3))

    with threadpool_limits(2, "blas"):
        assert in_parallel(multiples, range(50)) == [[0, n, 2 * n] for n in range(50)]


def test_an_error_in_a_job_is_raised_and_ends_the_rest():
    done = []

    def fail_at_the_second(number):
        time.sleep(0.001)
        done.append(1 / (number - 1))

    with threadpool_limits(2, "blas"), pytest.raises(ZeroDivisionError):
        in_parallel(fail_at_the_second, range(5000))
    assert len(done) < 4000
