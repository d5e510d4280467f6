import numpy as np
import pytest

from affexp.analyses.geometry.distances import dissimilarities, pair_p_values
from affexp.data.sources import load_source
from affexp.errors import AffexpError
from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.procrustes import procrustes_r2
from affexp.settings import make_settings
from affexp.study.stages import Study
from tests.support.sources import load

RATE = 100
PLANE = np.array([[-1, -1], [-1, 1], [0, -1.5], [0, 1.5], [1, -0.5], [1, 0.5]])


def recording(effect, subjects=20, repeats=3, samples=300, seed=0):
    """A class's place on PLANE sets alpha in one channel and beta in another. Subjects differ."""
    draw = np.random.default_rng(seed)
    subject, label = np.divmod(np.arange(subjects * len(PLANE)).repeat(repeats), len(PLANE))
    traits = draw.normal(0, 0.2, (subjects, 2))[subject] + draw.normal(0, 0.2, (len(label), 2))
    phases = draw.uniform(0, 2 * np.pi, (len(label), 2, 1))
    waves = np.sin(2 * np.pi * np.array([[10], [20]]) * np.arange(samples) / RATE + phases)
    epochs = 3 * np.exp(effect * PLANE[label] + traits)[..., None] * waves
    return {
        "epochs": epochs + draw.normal(size=epochs.shape),
        "sampling_rate": RATE,
        "labels": [f"class{index}" for index in label],
        "subjects": subject,
    }


def study_of(path, arrays):
    np.savez(path, **arrays)
    settings = make_settings(
        dataset={"name": "eeg", "path": path},
        analysis={"min_class_count": 10, "permutations": 199, "distance": "probe_rescaled"},
    )
    return Study(settings, load_source(settings.dataset))


def test_planted_band_effects_give_back_their_geometry(tmp_path):
    arrays = recording(effect=0.25)
    study = study_of(tmp_path / "eeg.npz", arrays)
    points = classical_mds(dissimilarities(study).values[0]).coordinates[:, :2]
    assert procrustes_r2(points, PLANE) > 0.85
    assert len(set(zip(arrays["subjects"], study.selection.folds, strict=True))) == 20


@pytest.mark.parametrize("one_class_each", [False, True])
def test_effects_of_subject_alone_give_none(tmp_path, one_class_each):
    arrays = recording(effect=0, subjects=60 if one_class_each else 20, repeats=1, seed=1)
    arrays["epochs"] *= np.random.default_rng(2).lognormal(0, 1, (60, 2, 1))[arrays["subjects"]]
    if one_class_each:
        arrays["labels"] = [f"class{subject % 6}" for subject in arrays["subjects"]]
    study = study_of(tmp_path / "eeg.npz", arrays)
    # Of 15 pairs tested at 5%, a few may pass by chance.
    assert np.count_nonzero(pair_p_values(study) < 0.05) <= 3
    assert np.count_nonzero(dissimilarities(study).values) <= 6


@pytest.fixture
def small(tmp_path):
    def features(edit=np.asarray, save=np.savez, **changes):
        arrays = recording(0.3, subjects=2, repeats=1) | changes
        save(tmp_path / "eeg.npz", **arrays | {"epochs": edit(arrays["epochs"])})
        return load("eeg", tmp_path / "eeg.npz")

    return features


def test_features_depend_on_neither_unit_nor_offset_nor_storage(small):
    microvolts = small().layers[0]
    assert microvolts.shape == (12, 2 * 2 * 5)
    volts = small(lambda epochs: np.asfortranarray(1e-6 * epochs + 1e-3), np.savez_compressed)
    np.testing.assert_allclose(volts.layers[0], microvolts, atol=1e-5)


def test_what_cannot_be_measured_is_left_out_with_a_notice(small):
    for found, width, notice in [
        (small(sampling_rate=64), 16, "Left out gamma"),
        (small(lambda epochs: epochs[..., :RATE]), 10, "no variances"),
        (small(lambda epochs: epochs * [[1], [0]] + 0.1), 10, "always flat: 1"),
    ]:
        assert found.layers[0].shape == (12, width)
        assert notice in found.notices[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edit": lambda epochs: epochs.swapaxes(1, 2)}, "needs one second"),
        ({"edit": lambda epochs: epochs[0]}, "trials × channels × samples"),
        ({"edit": lambda epochs: epochs * np.nan}, "trial 0 holds NaN"),
        ({"edit": lambda epochs: epochs * (np.arange(300) < 200)}, "channel 0 is flat"),
        ({"edit": np.zeros_like}, "channel 0 is flat"),
        ({"sampling_rate": 0.25}, "in Hz"),
        ({"subjects": np.zeros(12)}, "at least two"),
        ({"subjects": [1, 2]}, "`subjects` has shape"),
    ],
)
def test_bad_recordings_are_refused(small, changes, message):
    with pytest.raises(AffexpError, match=message):
        small(**changes)
