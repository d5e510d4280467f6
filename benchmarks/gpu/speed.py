"""Speed and peak memory on a device, beside the baselines of the other benchmarks."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from rich.filesize import decimal

from affexp.lm.in_memory import adopt
from affexp.settings import make_settings
from benchmarks.gpu.equality import Check
from benchmarks.gpu.workload import Size, demo_tokenizer, joined_texts, random_gemma
from benchmarks.plain_probes import started_workers
from benchmarks.probes import compare, synthetic
from benchmarks.timed_reading import (
    Timed,
    beside_batched,
    beside_single,
    product_limit,
    time_affexp,
)
from benchmarks.timing import Result

# Over 42 blocks, the rounding of bfloat16 grows to about 0.012.
_DEEP_LIMIT = 0.05


def reading_speed(size: Size, device: str) -> tuple[dict[str, Any], list[Check]]:
    """The whole model's row of the table, and the checks that the timed reading is right."""
    network = random_gemma(size, device)
    with adopt(network, demo_tokenizer()) as model:
        work = make_settings(model=model), joined_texts([2] * size.timed)
        timed, ours = _with_peak(partial(time_affexp, *work), device)
        row, theirs = _with_peak(partial(beside_baselines, timed, size), device)
    row |= {"weights": decimal(network.get_memory_footprint())}
    return row | {"GPU peak": ours, "baselines' GPU peak": theirs}, [
        Check("All blocks beside a plain pass, bfloat16", timed.gaps.max(), _DEEP_LIMIT),
        Check("Packing is refused, all blocks", int(not timed.reader.packing_limit), 0),
    ]


def beside_baselines(timed: Timed, size: Size) -> dict[str, Any]:
    row = {"affexp, items/s": timed.speed} | beside_single(timed, size.tokens // 2)
    row |= beside_batched(timed, size.tokens, size.batch_sizes)
    return row | {"share of limit": timed.speed / product_limit(timed)}


def probe_speed(size: Size, device: str) -> list[dict[str, Any]]:
    """A row for standardised features, and one for fewer classes of unscaled ones."""
    cases = {"standardised": (size.classes, True), "unscaled": (size.few_classes, False)}
    rows = []
    with started_workers(size.workers) as parallel:
        for name, case in cases.items():
            study = synthetic(*case, device, size.width, size.largest)
            row, peak = _with_peak(partial(compare, study, parallel, repeats=1), device)
            rows.append({"work": name} | row | {"GPU peak": peak})
    return rows


def _with_peak(work: Callable[[], Result], device: str) -> tuple[Result, str]:
    """What `work` returns, and the most memory that tensors on the GPU held meanwhile."""
    if device == "cpu":
        return work(), "unmeasured"
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    return work(), decimal(torch.cuda.max_memory_allocated())
