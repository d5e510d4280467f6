"""One configuration of `analysis=geometry` as a plain script, with figures and MLflow tracking.

    python -m benchmarks.plain_analysis VECTORS.npz RATINGS.json DISTANCE ISOMAP_K MIN_CLASS_COUNT

Imports nothing of affexp, and keeps nothing from one invocation to the next.
"""

import json
import sys
from itertools import combinations
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from benchmarks.plain_geometry import alignment, eigengaps, isomap, mds

PERMUTATIONS = 2000


def pair_accuracy(z: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    size = min(len(first), len(second))
    rows = np.concatenate([first[:size], second[:size]])
    probe = LogisticRegression(max_iter=10_000)
    return cross_val_score(probe, z[rows], np.arange(2 * size) >= size, cv=5).mean()


def main(vectors: str, ratings_file: str, distance: str, k: str, min_count: str) -> None:
    data, ratings = np.load(vectors), json.loads(Path(ratings_file).read_text())
    labels, draw = data["labels"], np.random.default_rng(0)
    correct = labels == data["predictions"]
    members = {name: np.flatnonzero(correct & (labels == name)) for name in np.unique(labels)}
    members = {n: draw.permutation(m) for n, m in members.items() if len(m) >= int(min_count)}
    rated = np.array([name in ratings for name in members])
    target = np.array([ratings[name] for name in members if name in ratings])

    rows = []
    for x in data["features"]:
        z, pairs = scale(x), combinations(members.values(), 2)
        accuracies = Parallel(n_jobs=-1)(delayed(pair_accuracy)(z, *pair) for pair in pairs)
        means = [x[items].mean(axis=0) for items in members.values()]
        distances = squareform(accuracies if distance == "probe" else pdist(means, "cosine"))
        fit, p = alignment(distances, target, PERMUTATIONS, rated=rated)
        gaps, gap_p = eigengaps(distances, PERMUTATIONS)
        curved = isomap(distances, k)
        gain = curved[1][0] - curved[2][0] if curved else np.nan
        rows.append((np.mean(accuracies), fit[0], p[0], gaps[0], gap_p[0], gain))
    table = pd.DataFrame(rows, columns=["accuracy", "r2", "p", "gap", "gap_p", "trust_gain"])

    figures = {name: Figure() for name in ("map", "accuracy", "r2", "gap", "gap_p", "trust_gain")}
    axes = figures["map"].subplots()
    for name, point in zip(members, mds(distances)[:, :2], strict=True):
        axes.plot(*point, "o")
        axes.annotate(name, point)
    for name in list(figures)[1:]:
        figures[name].subplots().plot(table[name])
    with mlflow.start_run():
        mlflow.log_params({"distance": distance, "isomap_k": k, "min_class_count": min_count})
        for layer, row in table.iterrows():
            mlflow.log_metrics(row.dropna().to_dict(), step=layer)
        for name, figure in figures.items():
            mlflow.log_figure(figure, f"{name}.png")
            mlflow.log_figure(figure, f"{name}.pdf")
    print(table["accuracy"].max())


if __name__ == "__main__":
    main(*sys.argv[1:])
