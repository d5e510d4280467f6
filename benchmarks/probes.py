"""All pair probes of four layers, beside scikit-learn on every core: python -m benchmarks.probes

The real cases, GoEmotions' correct items and all of them, take the default run's readings
from the cache, and read the model if they are not there. Both sides start from vectors in memory,
and affexp's time includes writing its cache.
"""

import argparse
from dataclasses import replace
from importlib import import_module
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
from benchmarks.plain_probes import DEFAULT_TOLERANCE, PlainFit, fit_pair, started_workers
from benchmarks.timing import REPEATS, alternate, print_table

CASES = ("standardised", "unscaled", "correct", "all")
WIDTH = 3584


def synthetic(
    classes: int,
    standardize: bool,
    device: str = "auto",
    width: int = WIDTH,
    largest: int = 2200,
    layers: int = 1,
) -> Study:
    """Classes of 100 to `largest` items, with the 1/k spectrum of real activations."""
    draw = np.random.default_rng(0)
    gold = np.repeat(np.arange(classes), np.geomspace(100, largest, classes).round().astype(int))
    x = draw.standard_normal((layers, len(gold), width), np.float32)
    x += 0.1 * draw.standard_normal((layers, classes, width), np.float32)[:, gold]
    x = dct(x / np.sqrt(np.arange(1, width + 1, dtype=np.float32)), norm="ortho")
    x /= x.std()
    x[..., :4] = 50 * x[..., :4] + 1000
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


def compare(
    study: Study, parallel: Parallel, tolerance: float = DEFAULT_TOLERANCE, repeats: int = REPEATS
) -> dict[str, Any]:
    """The table's row for the study's layers."""
    selection, layers = study.selection, study.layers
    vectors = {layer: study.readings.layer(layer) for layer in layers}
    samples = [np.concatenate(selection.pair_sample(*pair)) for pair in selection.pairs]
    scaled = study.settings.protocol.standardize
    scalers = {layer: StandardScaler(with_mean=scaled, with_std=scaled) for layer in layers}

    def baseline(layer: int) -> list[PlainFit]:
        z = scalers[layer].fit_transform(vectors[layer])
        return parallel(
            delayed(fit_pair)(z, items, selection.folds[items], tolerance) for items in samples
        )

    def fitted() -> Probes:
        readings = replace(study.readings, layer=vectors.__getitem__)
        probes = Probes(readings, selection, study.settings, Cache.temporary())
        probes.fit(layers)
        return probes

    (baseline_seconds, theirs), (our_seconds, probes) = alternate(
        lambda: [baseline(layer) for layer in layers], fitted, repeats=repeats
    )
    probes.fit(layers, weights=True)
    excess = []
    for layer, fits in zip(layers, theirs, strict=True):
        x, scaler, ours = vectors[layer], scalers[layer], probes.at(layer)
        mean, scale = (scaler.mean_, scaler.scale_) if scaled else (np.zeros(x.shape[1]), 1)
        for items, fit, weights, intercepts in zip(
            samples, fits, ours.weights, ours.intercepts, strict=True
        ):
            data = (x[items] - mean) / scale, selection.folds[items]
            reached = objectives(*data, weights * scale, intercepts + weights @ mean)
            excess.append(objectives(*data, *fit[:2]) / reached - 1)
    accuracy = np.array([probes.accuracy(layer) for layer in layers])
    return {
        "fits": np.size(excess),
        "width": x.shape[1],
        "scikit-learn (s)": baseline_seconds,
        "affexp (s)": our_seconds,
        "ratio": baseline_seconds / our_seconds,
        "scikit-learn's objective above ours": f"{np.min(excess):.1e} to {np.max(excess):.1e}",
        "mean accuracy": accuracy.mean(),
        "largest accuracy gap": np.abs(
            accuracy - [[fit[2] for fit in fits] for fits in theirs]
        ).max(),
    }


def workload(case: str, options: argparse.Namespace) -> Study:
    if case in ("standardised", "unscaled"):
        classes = options.classes if case == "standardised" else options.unscaled_classes
        return synthetic(classes, case == "standardised", layers=len(options.layers))
    analysis = {"items": case, "min_class_count": 100, "layers": options.layers}
    return prepare(make_settings(analysis=analysis))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--layers", nargs="+", type=int, default=[4, 10, 18, 26])
    parser.add_argument("--classes", type=int, default=20, help="of the standardised case")
    parser.add_argument("--unscaled-classes", type=int, default=4, help="scikit-learn is slow here")
    parser.add_argument("--tol", type=float, default=DEFAULT_TOLERANCE, help="scikit-learn's")
    parser.add_argument("--repeats", type=int, default=REPEATS)
    options = parser.parse_args()
    with started_workers() as parallel:
        # Neither side is charged for its imports or for starting workers.
        import_module("affexp.numerics.logistic.pairs")
        print_table(
            [
                {"work": case}
                | compare(workload(case, options), parallel, options.tol, options.repeats)
                for case in options.cases
            ]
        )


if __name__ == "__main__":
    main()
