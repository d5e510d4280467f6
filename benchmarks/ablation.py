"""A 12-job ablation on cached readings and probes, beside twelve runs of a plain script.

Both start from saved SmolLM2-135M activations of GoEmotions with `dataset.max_per_class=400`.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from affexp.api.checks import prepare
from affexp.cache import Cache
from affexp.settings import make_settings
from affexp.study.stages import Study
from benchmarks.processes import run_module
from benchmarks.timing import print_table

SWEPT = {
    "distance": ("probe", "cosine"),
    "isomap_k": ("3", "5", "auto"),
    "min_class_count": ("50", "100"),
}


def save_inputs(folder: Path, layer_step: int) -> int:
    """Write the activations and ratings, fit the probes into the cache, and count the layers."""
    study = prepare(make_settings(dataset={"max_per_class": 400}))
    readings, names = study.readings, np.array(study.readings.labels)
    layers = [readings.layer(layer) for layer in study.layers[::layer_step]]
    vectors = folder / "vectors.npz"
    np.savez(
        vectors, features=layers, labels=names[readings.gold], predictions=names[readings.answers]
    )
    ratings = study.primary_norms.on(("valence", "arousal"))
    (folder / "ratings.json").write_text(json.dumps(ratings))
    settings = make_settings(
        dataset={"preset": "features", "path": vectors},
        analysis={"items": "correct", "min_class_count": 50},
    )
    saved = Study(settings, prepare(settings).source, cache=Cache(folder / "cache"))
    saved.probes.fit(saved.layers)
    return len(layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layer-step", type=int, default=1, help="take every n-th layer")
    parser.add_argument(
        "--plain-jobs", type=int, choices=(2, 4, 12), default=12, help="time these and scale to 12"
    )
    options = parser.parse_args()
    jobs = list(product(*SWEPT.values()))
    # Both class counts are timed equally often, since they decide the script's time.
    timed = [jobs[index] for index in (0, 11, 3, 8, 1, 2, 4, 5, 6, 7, 9, 10)[: options.plain_jobs]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        layers = save_inputs(folder, options.layer_step)
        data = ("dataset=features", "dataset.path=vectors.npz", "analysis=geometry")
        data += ("analysis.items=correct",)
        sweep = [f"analysis.{key}={','.join(values)}" for key, values in SWEPT.items()]
        ours = run_module(folder, "affexp", "-m", *data, *sweep)
        script = ("benchmarks.plain_analysis", "vectors.npz", "ratings.json")
        plain = len(jobs) * np.mean([run_module(folder, *script, *job) for job in timed])
    print_table([{"layers": layers, "plain (s)": plain, "affexp (s)": ours, "ratio": plain / ours}])


if __name__ == "__main__":
    main()
