"""The clock and the table that all benchmarks use."""

import platform
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any, TypeVar

Result = TypeVar("Result")
REPEATS = 3


def seconds(function: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def alternate(*sides: Callable[[], Any], repeats: int = REPEATS) -> list[tuple[float, Any]]:
    """Each side's median seconds and last result. They take turns, so a slow spell hits all."""
    rounds = [[seconds(side) for side in sides] for _ in range(repeats)]
    return [(median(one[0] for one in runs), runs[-1][1]) for runs in zip(*rounds, strict=True)]


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """A Markdown table, and the hardware that it was measured on."""
    import torch
    from joblib import cpu_count

    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[_cell(row.get(column, "")) for column in columns] for row in rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))
    cpu = f"{platform.machine()} with {torch.backends.cpu.get_cpu_capability()}"
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    print(f"\n{cpu}, {cpu_count()} cores, {gpu}, torch {torch.__version__}\n", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)
