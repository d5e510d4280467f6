"""Peak private memory of the real command: analysis at Gemma's shape, and reading at two sizes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from rich.filesize import decimal

from affexp.data.goemotions import SENTIMENT
from benchmarks.timing import print_table, seconds
from tests.support.models import save_tiny_model
from tests.support.reading import random_texts

ITEMS, WIDTH, LATENT = 45_446, 3584, 64


def peak_memory(folder: Path, *arguments: str) -> str:
    """Resident memory that no file backs, sampled 20 times a second."""
    environment = os.environ | {"AFFEXP_CACHE": str(folder / "cache")}
    command = [sys.executable, "-m", "affexp", *arguments]
    process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return decimal(peak, precision=2)


def write_features(path: Path, layers: int) -> None:
    """20 classes with 100 to 2,200 correct answers each, written a layer at a time."""
    draw = np.random.default_rng(0)
    names = np.array(sorted(SENTIMENT)[:20])
    right = np.repeat(np.arange(20), np.geomspace(100, 2200, 20).astype(int))
    missed = draw.integers(20, size=ITEMS - len(right))
    gold = np.concatenate([right, missed])
    answers = np.concatenate([right, (missed + draw.integers(1, 20, len(missed))) % 20])
    means = draw.normal(size=(20, LATENT)) * 0.4
    latent = (means[gold] + means[answers]) / 2 + draw.normal(size=(ITEMS, LATENT))
    noise = draw.standard_normal((ITEMS, WIDTH), np.float32)
    np.savez(path, labels=names[gold], predictions=names[answers])
    header = {"descr": "<f2", "fortran_order": False, "shape": (layers, ITEMS, WIDTH)}
    with (
        zipfile.ZipFile(path, "a") as archive,
        archive.open("features.npy", "w", force_zip64=True) as file,
    ):
        np.lib.format.write_array_header_1_0(file, header)
        for layer in range(layers):
            vectors = latent.astype("f4") @ draw.standard_normal((LATENT, WIDTH), np.float32) / 4
            vectors += np.roll(noise, layer, axis=0)
            file.write(vectors.astype("<f2").tobytes())


def analysis(folder: Path, layers: int) -> list[dict[str, object]]:
    write_features(folder / "features.npz", layers)
    elapsed, peak = seconds(
        lambda: peak_memory(folder, "dataset=features", "dataset.path=features.npz")
    )
    return [{"work": f"analysis of {ITEMS} x {layers} x {WIDTH}", "peak": peak, "seconds": elapsed}]


def reading(folder: Path) -> list[dict[str, object]]:
    """A wide model with next to no weights, so that its vectors would show if they piled up."""
    save_tiny_model(
        "llama", folder / "model", hidden_size=1024, num_hidden_layers=8, intermediate_size=8
    )
    rows = []
    for items in (2048, 20480):
        labels = np.resize(["anger", "joy"], items)
        pd.DataFrame({"text": random_texts([4] * items), "label": labels}).to_csv(
            folder / "texts.csv"
        )
        chosen = ("model=hf", "model.name=model", "dataset=file", "dataset.path=texts.csv")
        peak = peak_memory(folder, *chosen, "analysis.steps=[]")
        rows.append({"work": f"reading {items} x 8 x 1024", "peak": peak})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=("analysis", "reading"))
    parser.add_argument("--layers", type=int, default=42, help="each takes 0.33 GB of disk")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(
            reading(folder) if options.work == "reading" else analysis(folder, options.layers)
        )


if __name__ == "__main__":
    main()
