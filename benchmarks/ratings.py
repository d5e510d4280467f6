"""The ridge of rated texts beside scikit-learn's RidgeCV: python -m benchmarks.ratings"""

import argparse
import tracemalloc
from statistics import median

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affexp.api.checks import prepare
from affexp.numerics.ridge.fits import nested_fit
from affexp.numerics.ridge.path import PENALTIES
from affexp.settings import make_settings
from benchmarks.timing import print_table, seconds


def ours(x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    fit = nested_fit(x, y, folds)
    return (fit.predictions[:, folds, np.arange(len(folds))] + fit.means[:, folds]).T


def baseline(x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """RidgeCV at its fastest: all ratings at once, with its closed-form leave-one-out."""
    found, y = np.empty_like(y), y.astype(x.dtype)
    for fold in np.unique(folds):
        ridge = RidgeCV(PENALTIES * x.shape[1], alpha_per_target=True)
        fitted = make_pipeline(StandardScaler(), ridge).fit(x[folds != fold], y[folds != fold])
        found[folds == fold] = fitted.predict(x[folds == fold])
    return found


def speed(model: str, step: int, repeats: int) -> None:
    study = prepare(make_settings(model=model, dataset="emobank"))
    y, layers = np.column_stack(list(study.readings.ratings.values())), study.layers[::step]
    times = {fit: [0.0] * repeats for fit in (ours, baseline)}
    r: dict[object, list[float]] = {fit: [] for fit in times}
    for layer in layers:
        x = study.readings.layer(layer)
        for repeat in range(repeats):
            for fit, spent in times.items():
                took, found = seconds(lambda: fit(x, y, study.folds))  # noqa: B023
                spent[repeat] += took
                r[fit] += [np.corrcoef(*pair)[0, 1] for pair in zip(found.T, y.T, strict=True)]
    print_table(
        [
            {
                "Fit": name,
                "Layers": len(layers),
                "Seconds": median(times[fit]),
                "Against RidgeCV": median(times[baseline]) / median(times[fit]),
                "Mean r": float(np.mean(r[fit])),
            }
            for name, fit in (("affexp", ours), ("RidgeCV", baseline))
        ]
    )


def memory(items: int, width: int) -> None:
    draw = np.random.default_rng(0)
    x = draw.standard_normal((items, width), np.float32)
    y = x[:, :3] + draw.standard_normal((items, 3))
    tracemalloc.start()
    took, _ = seconds(lambda: ours(x, y, np.arange(items) % 5))
    peak = tracemalloc.get_traced_memory()[1]
    row = {"Layer, MB": x.nbytes / 1e6, "Peak beside it, MB": peak / 1e6, "Seconds": took}
    print_table([{"Items": items, "Width": width} | row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-135m")
    parser.add_argument("--step", type=int, default=1, help="take every so many layers")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--memory", type=int, metavar="WIDTH", help="measure memory instead")
    options = parser.parse_args()
    if options.memory:
        memory(10_000, options.memory)
    else:
        speed(options.model, options.step, options.repeats)
