import subprocess
import sys
import threading

import numpy as np
import pytest

from nnflow.numerics import threads


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 3)


def test_work_is_shared_and_comes_back_in_order():
    together = threading.Barrier(3, timeout=30)

    def square(number):
        together.wait()
        return number**2

    assert threads.parallel(square, range(6)) == [0, 1, 4, 9, 16, 25]


def test_a_thread_is_kept_for_more_even_after_an_error():
    used = []

    def fail():
        used.append(threading.current_thread())
        raise LookupError

    for _ in range(3):
        with pytest.raises(LookupError):
            threads.started(fail).result(30)
    assert len(set(used)) == 1


def test_work_may_share_out_work_of_its_own():
    sums = threads.parallel(lambda n: sum(threads.parallel(abs, range(n))), range(6))
    assert sums == [0, 0, 1, 3, 6, 10]


def test_threads_start_in_a_fork_and_after_the_main_thread_has_ended():
    program = """
import os, threading
from nnflow.numerics.threads import started
def say(word):
    started(lambda: print(word, flush=True)).result(30)
say("first")
if not os.fork():
    say("fork")
    os._exit(0)
os.wait()
threading.Thread(target=lambda: (threading.main_thread().join(), say("late"))).start()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=100)
    assert done.stdout.split() == [b"first", b"fork", b"late"]


def test_the_first_items_error_is_raised_though_a_later_one_came_sooner():
    failed = threading.Event()

    def fail(number):
        if number == 0:
            failed.wait(30)
        failed.set()
        raise IndexError(number)

    with pytest.raises(IndexError, match="0"):
        threads.parallel(fail, range(100))


def test_an_interruption_outranks_an_error():
    together = threading.Barrier(2, timeout=30)

    def fail(error):
        together.wait()
        raise error

    with pytest.raises(KeyboardInterrupt):
        threads.parallel(fail, [ValueError, KeyboardInterrupt])


def test_every_thread_has_the_callers_numpy_settings():
    together = threading.Barrier(3, timeout=30)

    def setting(_):
        together.wait()
        return np.geterr()["divide"]

    with np.errstate(divide="raise"):
        assert threads.parallel(setting, range(3)) == ["raise"] * 3


def test_stages_that_run_at_once_leave_each_other_their_cores():
    with threads.one_blas_thread:
        assert threads.spare_cores() == 3
        with threads.one_blas_thread:
            assert threads.spare_cores() == 1
        with threads.beside(1):
            assert threads.spare_cores() == 1
        assert threads.spare_cores() == 3
