import threading
import time

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from affexp.numerics import parallel
from affexp.numerics.parallel import side_by_side, stop_if_abandoned


def thread_names(count, size=0):
    return set(side_by_side(lambda _: threading.current_thread().name, range(count), size))


def test_pieces_run_together_on_a_thread_each_and_return_in_order(several_threads):
    meeting, before = threading.Barrier(3, timeout=20), (threadpool_info(), torch.get_num_threads())

    def piece(item):
        meeting.wait()
        blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        return item, torch.get_num_threads(), blas, len(thread_names(3))

    assert list(side_by_side(piece, range(6))) == [(item, 1, {1}, 1) for item in range(6)]
    assert (threadpool_info(), torch.get_num_threads()) == before


def test_a_limit_of_one_thread_holds():
    with threadpool_limits(1):
        assert thread_names(4) == {threading.current_thread().name}


def test_pieces_too_large_to_hold_twice_run_in_turn(several_threads):
    own = threading.current_thread().name
    assert thread_names(4, parallel.MEMORY // 2 + 1) == {own}
    assert own not in thread_names(4, parallel.MEMORY // 3)


def test_an_error_ends_the_running_pieces_and_starts_no_others(several_threads):
    started, deadline = [], time.monotonic() + 60

    def piece(item):
        started.append(item)
        while item and time.monotonic() < deadline:
            stop_if_abandoned()
            time.sleep(0.001)
        raise ValueError(item)

    with pytest.raises(ValueError, match="0"):
        list(side_by_side(piece, range(50)))
    assert len(started) <= 7
    assert time.monotonic() < deadline
