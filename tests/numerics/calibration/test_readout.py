import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from affexp.numerics.calibration import readout
from affexp.numerics.calibration.readout import fit_readouts


def world(items=300, width=6):
    draw = np.random.default_rng(0)
    gold = draw.choice(3, items, p=[0.6, 0.3, 0.1])
    x = (draw.normal(size=(items, width)) + np.eye(width)[gold]) @ draw.normal(size=(width, width))
    return x - x.mean(axis=0), gold, np.arange(items) % 3


def test_without_shrinkage_each_fold_gets_scikit_learns_discriminants(monkeypatch):
    for name in ("SHRINKAGE", "FLOOR", "PRIOR_ITEMS"):
        monkeypatch.setattr(readout, name, 0)
    x, gold, folds = world()
    for fold, fit in enumerate(fit_readouts(x, gold, 3, folds, [0, 1, 2])):
        train = folds != fold
        reference = LinearDiscriminantAnalysis(solver="lsqr").fit(x[train], gold[train])
        np.testing.assert_allclose(fit.weights.T, reference.coef_)
        np.testing.assert_allclose(fit.offsets + np.log(reference.priors_), reference.intercept_)


def test_constant_features_and_absent_labels_and_an_empty_fold_give_finite_readouts():
    x, gold, folds = world(items=12, width=40)
    for features in (x, 0 * x):
        (fit,) = fit_readouts(features.astype(np.float32), gold, 5, 2 * folds, [0])
        assert all(np.isfinite(values).all() for values in vars(fit).values())
