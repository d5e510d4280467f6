"""Batches that are read at once, on a core each."""

import threading
import time

import numpy as np
import pytest
import torch

from affexp.lm.in_memory import adopt
from affexp.lm.workers import across_cores
from tests.support.models import WINDOW, load_tiny_model
from tests.support.reading import make_reader, random_texts

TEXTS = random_texts([1, 3, 4, 6, 2, 9, 5, 3, WINDOW + 20, WINDOW + 30])


@pytest.fixture
def two_cores():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


def read_noting_threads(reader):
    threads = set()
    with reader.task.sites[0].register_forward_pre_hook(
        lambda *_: threads.add((threading.current_thread(), torch.get_num_threads()))
    ):
        output = reader.read(TEXTS)
    return output, [cores for thread, cores in threads if thread is not threading.main_thread()]


# One row, dense masks, a model's own state, frequencies that it keeps, and plain batches.
@pytest.mark.parametrize(
    ("architecture", "answer"),
    [
        ("llama", "score"),
        ("gemma2", "generate"),
        ("lfm2", "score"),
        ("phi3", "score"),
        ("t5", "generate"),
    ],
)
def test_workers_read_what_one_thread_reads(tiny_model, request, architecture, answer):
    protocol = {"answer": answer, "label_orders": 2, "max_new_tokens": 2}
    reader = make_reader(tiny_model(architecture), model={"batch_tokens": 64}, protocol=protocol)
    expected = reader.read(TEXTS)
    request.getfixturevalue("two_cores")
    output, workers = read_noting_threads(reader)
    assert len(workers) >= 2 and set(workers) == {1} and torch.get_num_threads() == 2
    np.testing.assert_allclose(output.features, expected.features, atol=1e-5)
    np.testing.assert_allclose(output.scores, expected.scores, atol=1e-5)
    assert output.written == expected.written


def test_a_users_own_model_stays_in_their_thread(tiny_model, two_cores):
    with adopt(*load_tiny_model(tiny_model("llama"))) as model:
        reader = make_reader(None, model=model)
        assert read_noting_threads(reader)[1] == []


def test_workers_have_their_own_modules_and_share_the_weights(tiny_model, two_cores):
    task, both = make_reader(tiny_model("llama")).task, threading.Barrier(2, timeout=60)

    def block(own, _):
        both.wait()
        return own.sites[0]

    blocks = [task.sites[0], *across_cores(task, block, range(2))]
    assert len(set(blocks)) == 3
    assert len({one.mlp.up_proj.weight.data_ptr() for one in blocks}) == 1


def test_an_interrupt_stops_the_passes_under_way(tiny_model, two_cores):
    task, finished = make_reader(tiny_model("llama")).task, []

    def work(own, job):
        end = time.monotonic() + 20
        while job and time.monotonic() < end:
            own.model.network(torch.tensor([[1, 2]]))
        finished.append(job)

    before, results = threading.active_count(), across_cores(task, work, range(4))
    next(results)
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt)
    assert finished == [0] and threading.active_count() == before
