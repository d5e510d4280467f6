import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import norm

from affexp.analyses.geometry import separability
from affexp.analyses.geometry.distances import dissimilarities, filters_pairs
from affexp.settings import make_settings
from tests.support.answers import altered
from tests.support.worlds import plane_study


def test_each_distance_follows_its_definition():
    study = plane_study(classes=5, layers=2, signal=0.2, analysis={"layers": [1]})
    accuracy = study.probes.accuracy(1)
    assert accuracy.min() < 0.5
    means = study.readings.layer(1).reshape(5, 40, -1).mean(axis=1)
    expected = {
        "probe": accuracy,
        "probe_rescaled": np.maximum(0, 2 * accuracy - 1),
        "d_prime": 2 * np.abs(norm.ppf(accuracy)),
        "cosine": pdist(means, "cosine"),
    }
    for distance, pairs in expected.items():
        found = dissimilarities(study.with_analysis(distance=distance)).values
        assert found == pytest.approx(squareform(pairs)[None], abs=1e-5)


def test_the_peak_is_named_by_its_layer():
    study = plane_study(classes=4, signal=0, analysis={"layers": [1, 2]})
    features = study.source.layers.copy()
    features[2, :, :4] += 9 * np.eye(4)[study.source.gold]
    found = separability.analyse(altered(study, features=features))
    assert found.metrics == {"probe/classes": 4, "probe/peak_accuracy": 1, "probe/peak_layer": 2}
    assert found.series["probe_accuracy"][1] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("cross_validate", [True, False])
def test_the_filter_keeps_a_real_difference_and_drops_those_of_subjects(cross_validate):
    study = plane_study(
        items=120,
        layers=1,
        signal=0,
        analysis={"pair_filter": True},
        protocol={"cross_validate": cross_validate},
    )
    subjects = np.arange(960) // 6
    features = study.source.layers + np.random.default_rng(1).normal(size=(160, 12))[subjects]
    features[:, :120, 0] += 9
    study = altered(study, features=features.astype("f4"), groups=subjects)
    for distance, chance in (("probe", 0.5), ("crossnobis", 0)):
        filtered, whole = (
            dissimilarities(study.with_analysis(distance=distance, pair_filter=on)).values[0]
            for on in (True, False)
        )
        assert np.array_equal(filtered[0], whole[0])
        assert np.count_nonzero(squareform(filtered[1:, 1:]) != chance) <= 3
        assert np.count_nonzero(squareform(whole[1:, 1:]) != chance) > 10


def test_the_filter_is_on_by_default_for_eeg_alone():
    assert filters_pairs(make_settings(dataset={"name": "eeg", "path": "epochs.npz"}))
    assert not filters_pairs(make_settings())
