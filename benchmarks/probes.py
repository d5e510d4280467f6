"""All pair probes of a layer, beside scikit-learn on every core: python -m benchmarks.probes

The real case takes the default run's readings from the cache, and reads the model if they are not
there. Both sides start from vectors in memory, and affexp's time includes writing its cache.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.fft import dct
from sklearn.preprocessing import StandardScaler

from affexp.api.checks import prepare
from affexp.cache import Cache
from affexp.data.sources import from_arrays
from affexp.settings import make_settings
from affexp.study.probes import Probes
from affexp.study.stages import Study
from benchmarks.plain_probes import DEFAULT_TOLERANCE, fit_pair, started_workers
from benchmarks.timing import print_table, seconds

CASES = ("standardised", "unscaled", "real")
WIDTH = 3584


def synthetic(
    classes: int, standardize: bool, device: str = "auto", width: int = WIDTH, largest: int = 2200
) -> Study:
    """Classes of 100 to `largest` items, with the 1/k spectrum of real activations."""
    draw = np.random.default_rng(0)
    gold = np.repeat(np.arange(classes), np.geomspace(100, largest, classes).round().astype(int))
    x = draw.standard_normal((len(gold), width), np.float32)
    x += 0.1 * draw.standard_normal((classes, width), np.float32)[gold]
    x = dct(x / np.sqrt(np.arange(1, width + 1, dtype=np.float32)), norm="ortho")
    x /= x.std()
    x[:, :4] = 50 * x[:, :4] + 1000
    settings = make_settings(model={"device": device}, protocol={"standardize": standardize})
    labels = [f"class{index:02d}" for index in gold]
    return Study(settings, from_arrays(x, labels, None, settings.dataset))


def objectives(
    rows: np.ndarray, folds: np.ndarray, weights: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    """One pair's objective at C = 1 in each fold, in float64."""
    weights = weights.astype(float)
    signs = np.repeat([-1, 1], len(rows) // 2)[:, None]
    losses = np.logaddexp(0, -signs * (rows @ weights.T + intercepts))
    return (losses * (folds[:, None] != np.unique(folds))).sum(0) + (weights**2).sum(1) / 2


def compare(study: Study, layer: int, parallel: Parallel, tolerance: float) -> dict[str, Any]:
    selection, x = study.selection, study.readings.layer(layer)
    samples = [np.concatenate(selection.pair_sample(*pair)) for pair in selection.pairs]
    scaled = study.settings.protocol.standardize
    scaler = StandardScaler(with_mean=scaled, with_std=scaled)

    def baseline() -> list[tuple[np.ndarray, np.ndarray, float]]:
        z = scaler.fit_transform(x)
        return parallel(
            delayed(fit_pair)(z, items, selection.folds[items], tolerance) for items in samples
        )

    baseline_seconds, theirs = seconds(baseline)
    with TemporaryDirectory() as folder:
        readings = replace(study.readings, layer=lambda _: x)
        probes = Probes(readings, selection, study.settings, Cache(Path(folder)))
        our_seconds, accuracy = seconds(lambda: probes.accuracy(layer))
        ours = probes.at(layer)
    mean, scale = (scaler.mean_, scaler.scale_) if scaled else (np.zeros(x.shape[1]), 1)
    excess = []
    for items, fit, weights, intercepts in zip(
        samples, theirs, ours.weights, ours.intercepts, strict=True
    ):
        data = (x[items] - mean) / scale, selection.folds[items]
        reached = objectives(*data, weights * scale, intercepts + weights @ mean)
        excess.append(objectives(*data, *fit[:2]) / reached - 1)
    return {
        "fits": np.size(excess),
        "width": x.shape[1],
        "scikit-learn (s)": baseline_seconds,
        "affexp (s)": our_seconds,
        "ratio": baseline_seconds / our_seconds,
        "scikit-learn's objective above ours": f"{np.min(excess):.1e} to {np.max(excess):.1e}",
        "mean accuracy": accuracy.mean(),
        "largest accuracy gap": np.abs(accuracy - [fit[2] for fit in theirs]).max(),
    }


def workloads(options: argparse.Namespace) -> Iterator[tuple[str, Study, int]]:
    if "standardised" in options.cases:
        yield "synthetic, standardised", synthetic(options.classes, True), 0
    if "unscaled" in options.cases:
        yield "synthetic, unscaled", synthetic(options.unscaled_classes, False), 0
    if "real" in options.cases:
        study = prepare(make_settings(analysis={"items": "correct", "min_class_count": 100}))
        for layer in options.layers:
            yield f"SmolLM2-135M, layer {layer}", study, layer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--layers", nargs="+", type=int, default=[15], help="of the real case")
    parser.add_argument("--classes", type=int, default=20, help="of the standardised case")
    parser.add_argument("--unscaled-classes", type=int, default=6, help="scikit-learn is slow here")
    parser.add_argument("--tol", type=float, default=DEFAULT_TOLERANCE, help="scikit-learn's")
    options = parser.parse_args()
    with started_workers() as parallel:
        # Neither side is charged for its imports or for starting workers.
        import_module("affexp.numerics.logistic.pairs")
        print_table(
            [
                {"work": name} | compare(study, layer, parallel, options.tol)
                for name, study, layer in workloads(options)
            ]
        )


if __name__ == "__main__":
    main()
