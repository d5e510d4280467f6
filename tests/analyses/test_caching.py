import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import affexp
from affexp.analyses.geometry import alignment, isomap, spectrum
from affexp.analyses.geometry.distances import DISTANCES, MeanDistance, dissimilarities
from affexp.analyses.registry import chosen_analyses, run_analyses
from affexp.cache import Cache
from affexp.cache.code import Code
from affexp.numerics.geometry.means import squared_distances
from affexp.settings import CONF, AnalysisSettings
from affexp.study.probes import Probes
from tests.support.worlds import plane_study

PACKAGE = Path(affexp.__file__).parent
SCRIPT = """
import numpy as np
from affexp.analyses.geometry import spectrum
from affexp.study.stages import Study
from affexp.data.sources import from_arrays
from affexp.settings import make_settings

settings = make_settings(analysis={"distance": "cosine", "min_class_count": 5})
vectors = np.random.default_rng(0).normal(size=(50, 4))
study = Study(settings, from_arrays(vectors, [*"abcde"] * 10, None, settings.dataset))
print(spectrum.analyse(study).metrics["spectrum/negative_mass"])
"""
# Another value for every key of the analysis that changes what it finds.
CHANGES = {
    "steps": ("shape", "intervals"),
    "layers": (1,),
    "items": "incorrect",
    "classes": tuple(f"class0{index}" for index in range(7)),
    "items_per_class": 15,
    "min_class_count": 25,
    "probe_c": 0.001,
    "distance": "cosine",
    "pair_filter": True,
    "permutations": 39,
    "alpha": 0.3,
    "isomap_distance": "cosine",
    "isomap_k": 6,
    "trust_neighbors": 1,
    "max_rank": 1,
    "residual_drop": 0.9,
    "bootstrap": 39,
    "min_pair_count": 4,
    "ece_bins": 2,
}


def test_an_edit_of_an_analysis_or_of_what_it_imports_changes_the_number(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "affexp")
    shutil.copytree(CONF, tmp_path / "conf")

    def number(file=None, old="", new=""):
        if file:
            path = tmp_path / "affexp" / file
            path.write_text(path.read_text().replace(old, new))
        return float(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path))

    first = number()
    edit = ("analyses/geometry/spectrum.py", "negative_mass(values)", "negative_mass(values) + 1")
    assert number(*edit) == pytest.approx(first + 1)
    edit = ("numerics/geometry/spectrum.py", "return sizes.sum(", "return 2 + sizes.sum(")
    assert number(*edit) == pytest.approx(first + 3)


def test_code_that_was_edited_after_its_import_has_no_lasting_key(tmp_path):
    path = tmp_path / "module.py"
    path.write_text("x = 1")
    code = Code(str(path))
    before = code.key
    assert code.key == before
    path.write_text("x = 22")
    assert len({before, code.key, code.key, Code(str(path)).key}) == 4


def test_no_setting_meets_the_number_of_another():
    assert {*CHANGES, "match_models", "umap"} == set(AnalysisSettings.model_fields)
    quick = {"permutations": 19, "bootstrap": 19, "max_rank": 2, "min_pair_count": 3}
    study = plane_study(layers=2, width=4, errors=0.4, analysis=quick)
    norms = study.settings.norms.model_copy(update={"min_classes": 9})
    others = {key: study.with_analysis(**{key: value}) for key, value in CHANGES.items()} | {
        "seed": replace(study, settings=study.settings.model_copy(update={"seed": 1})),
        "min_classes": replace(study, settings=study.settings.model_copy(update={"norms": norms})),
        "ratings": replace(study, norms=plane_study(seed=1).norms),
    }

    def found(one):
        findings = run_analyses(one, chosen_analyses(one.settings))
        points = {(name, at): y for name, row in findings.series.items() for at, y in row.items()}
        return findings.metrics | points

    first = found(study)
    for key, other in others.items():
        fresh = replace(other, cache=Cache.temporary())
        # Probes that were fitted in another batch agree to the solver's tolerance.
        expected = pytest.approx(found(fresh), abs=1e-3)
        assert found(other) == expected, key
        assert first != expected, key


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"isomap_k": 6}, {isomap}),
        ({"distance": "probe_rescaled"}, {alignment, spectrum, isomap}),
        ({"ece_bins": 3}, set()),
    ],
)
def test_a_setting_recomputes_only_what_it_decides(monkeypatch, change, expected):
    study, recomputed = plane_study(layers=1, analysis={"preset": "geometry"}), set()
    analyses = chosen_analyses(study.settings)
    run_analyses(study, analyses)
    monkeypatch.setattr(Probes, "_fit_batch", lambda *_: pytest.fail("a probe was fitted"))
    for module in (alignment, spectrum, isomap):

        def noted(distances, module=module, real=module.classical_mds):
            recomputed.add(module)
            return real(distances)

        monkeypatch.setattr(module, "classical_mds", noted)
    run_analyses(study.with_analysis(**change), analyses)
    assert recomputed == expected


def test_without_the_cache_nothing_derived_is_read_or_kept():
    def run(cache):
        vectors = np.random.default_rng(0).normal(size=(40, 3))
        analysis = {"preset": "geometry", "min_class_count": 5}
        return affexp.analyse_features(vectors, ["a", "b"] * 20, cache=cache, analysis=analysis)

    run(False)
    assert not list(Cache().root.glob("[ap]*/*"))
    assert run(True).metrics["time/probe_s"] > 0 == run(True).metrics["time/probe_s"]
    assert run(False).metrics["time/probe_s"] > 0


def test_a_distance_is_one_entry(monkeypatch):
    squared = MeanDistance(lambda means: squared_distances(means.gram()), folds=2)
    monkeypatch.setitem(DISTANCES, "squared", squared)
    study = plane_study(layers=1, analysis={"distance": "squared"})
    root = dissimilarities(study.with_analysis(distance="crossnobis")).values
    assert dissimilarities(study).values == pytest.approx(root**2)
    found = run_analyses(study, chosen_analyses(study.settings))
    assert {"alignment/custom/best_r2", "reliability/split_half"} <= found.metrics.keys()
