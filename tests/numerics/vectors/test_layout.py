import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

from affexp.numerics.vectors.layout import clusters, component_p, correlations, principal_scores


def test_planted_clusters_are_found_and_lie_side_by_side():
    draw = np.random.default_rng(0)
    truth = draw.permutation(20) % 4
    vectors = draw.normal(size=(4, 30))[truth] + 0.3 * draw.normal(size=(20, 30))
    order, numbers = clusters(cosine_similarity(vectors))
    assert adjusted_rand_score(truth, numbers) == 1
    assert numbers[order].tolist() == sorted(truth + 1)
    assert clusters(np.array([[1.0, -1], [-1, 1]]))[1].tolist() == [1, 1]


def test_scores_and_correlations_are_the_usual_ones():
    vectors, target = np.split(np.random.default_rng(1).normal(size=(9, 7)), [6], axis=1)
    scores, shares = principal_scores(vectors, 4)
    pca = PCA(4).fit(vectors)
    assert np.abs(scores) == pytest.approx(np.abs(pca.transform(vectors)))
    assert shares == pytest.approx(pca.explained_variance_ratio_)
    r = correlations(scores.T, target.T, target[:, :0])[:, 0]
    assert r == pytest.approx(np.corrcoef(scores.T, target.T)[-1, :4])
    assert not principal_scores(vectors[:3], 4)[0][:, 2:].any()


def test_the_best_of_many_components_and_layers_keeps_the_level():
    draw, none = np.random.default_rng(2), np.empty((20, 0))
    worlds = [(draw.normal(size=(10, 4, 20)), draw.normal(size=20)) for _ in range(200)]
    corrected = [component_p(s, t, none, 99, 0).min() <= 0.05 for s, t in worlds]
    assert 0.01 <= np.mean(corrected) <= 0.09
    scores, target = worlds[0]
    scores[7, 2] -= 2 * target
    assert np.argwhere(component_p(scores, target, none, 99, 0) < 0.05).tolist() == [[7, 2]]
    rival = target + 0.3 * draw.normal(size=20)
    assert component_p(scores, rival, none, 99, 0).min() < 0.05
    assert component_p(scores, rival, target[:, None], 99, 0).min() > 0.05
