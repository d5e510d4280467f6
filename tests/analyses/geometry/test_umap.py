import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from affexp.analyses.geometry import umap
from affexp.errors import AffexpError, Undefined
from tests.support.answers import altered
from tests.support.worlds import plane_study

installed = pytest.mark.skipif(find_spec("umap") is None, reason="needs the umap extra")

REAL = """
import numpy as np
from affexp.analyses.geometry import umap
from tests.support.distances import noise, reordered
from tests.support.worlds import plane_study

umap.NEIGHBORS = (4, 6)
found = umap.analyse(plane_study(classes=10, layers=1, analysis={"distance": "crossnobis"}))
assert found.metrics["umap/custom/best_p"] < 0.05, found.metrics
assert found.metrics["umap/trust"] > 0.8, found.metrics
order = [3, 0, 5, 1, 4, 2]
moved = umap._embed(reordered(noise(6), order), 3, 0)
assert np.array_equal(moved, umap._embed(noise(6), 3, 0)[order])
"""


@installed
def test_the_real_umap_finds_a_planted_plane_in_any_label_order(pytestconfig):
    # Compiling takes far longer than these few points do, and is settled when numba is imported.
    done = subprocess.run(
        [sys.executable, "-c", REAL],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@installed
def test_the_search_keeps_the_most_trustworthy_map(monkeypatch):
    study, tried = plane_study(layers=1, analysis={"distance": "crossnobis"}), []
    truth = np.array([r.values for r in study.norms[0].ratings.values()])

    def embed(distances, neighbors, seed):
        tried.append(neighbors)
        return np.roll(truth, neighbors - 5, axis=0)

    monkeypatch.setattr(umap, "_embed", embed)
    found = umap.analyse(study)
    assert (tried, found.series["umap_neighbors"]) == ([3, 4, 5, 6, 7], {0: 5})
    assert found.metrics["umap/custom/best_r2"] == pytest.approx(1)


@installed
def test_few_classes_or_equal_distances_give_no_map():
    with pytest.raises(Undefined, match="needs 5 classes"):
        umap.analyse(plane_study(classes=4))
    study = plane_study()
    with pytest.raises(Undefined, match="all equal"):
        umap.analyse(altered(study, features=np.eye(8, dtype="f4")[study.source.gold][None]))


@pytest.mark.parametrize(("setting", "error"), [("auto", Undefined), (True, AffexpError)])
def test_a_missing_extra_says_how_to_install_it(monkeypatch, setting, error):
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(error, match=r'pip install "\.\[umap\]"'):
        umap.check(study := plane_study(analysis={"umap": setting}))
        umap.analyse(study)
