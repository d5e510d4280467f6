import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.data import features as feature_files
from affexp.data import npz
from affexp.data.corpus import NO_ANSWER
from affexp.data.sources import from_arrays
from affexp.errors import AffexpError
from tests.support.sources import load, section

VECTORS = np.random.default_rng(0).normal(size=(3, 6, 4))
LABELS = ["joy", "Fear ", "joy", "fear", "awe", "awe"]
SAVERS = [np.savez, np.savez_compressed]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "features.npz"


@given(
    st.sampled_from(SAVERS),
    st.sampled_from(["f2", "f4", ">f8", "i1"]),
    st.sampled_from("CF"),
    st.booleans(),
)
def test_every_storage_gives_the_same_layers_and_digest(tmp_path_factory, save, dtype, order, flat):
    path = tmp_path_factory.mktemp("features") / "features.npz"
    stored = np.array(10 * (VECTORS[0] if flat else VECTORS), dtype, order=order)
    save(path, labels=LABELS, features=stored)
    found, expected = load("features", path), stored.astype("f4").reshape(-1, 6, 4)
    np.testing.assert_array_equal(list(reversed(found.layers)), expected[::-1])
    assert found.digest == from_arrays(expected, LABELS, None, section("dataset")).digest
    assert (found.labels, found.answers) == (("awe", "fear", "joy"), None)


@pytest.mark.parametrize("save", SAVERS)
def test_one_layer_is_held_at_a_time(path, save):
    vectors = np.ones((40, 60, 1000), "f4")
    save(path, features=vectors, labels=LABELS * 10)
    tracemalloc.start()
    total = sum(layer.sum() for layer in load("features", path).layers)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == vectors.size
    assert peak < vectors.nbytes / 4


def test_a_file_is_scanned_once_until_it_changes(path):
    np.savez(path, features=VECTORS, labels=LABELS)
    before, scans = load("features", path), feature_files.read_vectors.cache_info().misses
    assert load("features", path, max_per_class=1).digest != before.digest
    assert feature_files.read_vectors.cache_info().misses == scans
    changed = VECTORS.copy()
    changed[1, 3, 2] += 1
    np.savez(path, features=changed, labels=LABELS)
    assert load("features", path).digest != before.digest
    with pytest.raises(AffexpError, match="changed while it was in use"):
        before.layers[0]


def test_copies_in_every_layer_share_a_group():
    vectors = VECTORS.copy()
    vectors[:, 4] = vectors[:, 1]
    vectors[1:, 5] = vectors[1:, 0]
    groups = from_arrays(vectors, LABELS, None, section("dataset")).groups
    assert groups.tolist() == [0, 1, 2, 3, 1, 4]


def test_predictions_follow_their_labels_through_map_and_gaps():
    labels = pd.Series([None, *LABELS[1:]], dtype="string")
    predictions = ["joy", "FEAR", "awe", "banana", None, "fear"]
    found = from_arrays(VECTORS, labels, predictions, section("dataset", label_map={"awe": "joy"}))
    assert found.gold.tolist() == [0, 1, 0, 1, 1]
    assert found.answers.tolist() == [0, 1, NO_ANSWER, NO_ANSWER, 0]
    np.testing.assert_array_equal(found.layers[2], VECTORS[2, 1:].astype("f4"))
    assert "2 predictions name no label" in found.notices[-1]


def spoiled(value):
    vectors = VECTORS.copy()
    vectors[2, 4, 0] = value
    return {"features": vectors}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (spoiled(np.nan), "layer 2, item 4"),
        (spoiled(1e300), "layer 2, item 4"),
        ({"features": VECTORS.transpose(1, 0, 2)}, "read as layers × items × width"),
        ({"features": VECTORS[0, 0]}, "must be real numbers"),
        ({"features": VECTORS * 1j}, "must be real numbers"),
        ({"labels": np.array(LABELS, dtype=object)}, "`labels` holds Python objects"),
        ({"predictions": LABELS[1:]}, "`predictions` has shape"),
        ({"predictions": np.arange(6)}, "No prediction"),
    ],
)
def test_bad_arrays_are_refused(path, change, message):
    np.savez(path, **{"features": VECTORS, "labels": LABELS} | change)
    with pytest.raises(AffexpError, match=message):
        load("features", path)


def test_bad_files_are_refused(path, monkeypatch):
    np.savez(path, VECTORS, labels=LABELS)
    with pytest.raises(AffexpError, match="lacks features; it holds labels, arr_0"):
        load("features", path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(AffexpError, match="not a whole"):
        load("features", path)
    monkeypatch.setattr(npz, "HELD_BYTES", 10)
    np.savez_compressed(path, features=np.asfortranarray(VECTORS), labels=LABELS)
    with pytest.raises(AffexpError, match="Fortran order"):
        load("features", path)
