from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from affexp.analyses.geometry import alignment, isomap, separability, spectrum
from affexp.analyses.geometry.distances import accuracies
from affexp.analyses.geometry.maps import align, map_findings
from affexp.data.goemotions import SENTIMENT
from affexp.data.norms import MatchedNorms
from affexp.report.figures.canvas import png_and_pdf, styled
from affexp.report.figures.gallery import draw_figures
from affexp.report.figures.geometry import draw_alignment, draw_map
from affexp.report.figures.isomap import draw_line
from affexp.report.figures.labels import MAX_NAMES
from affexp.report.figures.rows import MOST_ROWS
from affexp.report.figures.text import short
from affexp.report.folder import read_run, write_run
from affexp.results import Findings, Outcome
from tests.support.answers import altered
from tests.support.worlds import plane_study

HOSTILE = [
    r"$\frac{$",
    "two\nlines\x00",
    "喜び",
    "<b>",
    "_hidden",
    "x" * 500 + "1",
    "x" * 500 + "2",
]
ALL = {"map", "probe_accuracy", "alignment", "spectrum", "isomap_line", "trustworthiness"}


def analysed(study, analyses=(separability, alignment, spectrum, isomap)):
    found = Findings()
    for analysis in analyses:
        found |= analysis.analyse(study)
    return found


def clusters(labels, seed=0):
    """Two crowds, as real emotions form."""
    draw = np.random.default_rng(seed)
    x, y = draw.normal(scale=0.7, size=(2, len(labels)))
    return pd.DataFrame({"layer": 3, "label": labels, "x": x + draw.choice([0, 5], len(x)), "y": y})


def names_in(draw):
    """The names in the first panel, once they are seen to be whole and clear of each other."""
    with styled():
        figure = draw()
        renderer = FigureCanvasAgg(figure).get_renderer()
        figure.draw_without_rendering()
        texts = figure.axes[0].texts or figure.axes[0].get_yticklabels()
        boxes = [text.get_window_extent(renderer) for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    return sorted(text.get_text() for text in texts)


@pytest.mark.parametrize("layers", [1, 3])
def test_a_plane_gives_every_figure(layers):
    found = analysed(plane_study(classes=12, layers=layers))
    assert set(draw_figures(found)) == ALL


def test_the_map_is_the_most_separable_layer_beside_the_primary_norms():
    study = plane_study(classes=14, layers=4, signal=0.5)
    features = study.source.layers.copy()
    features[2] += np.random.default_rng(0).normal(size=(14, 12))[study.source.gold] / 2
    ratings = list(study.norms[0].ratings.items())
    norms = MatchedNorms("most", dict(ratings[1:])), *study.norms
    found = alignment.analyse(replace(altered(study, features=features), norms=norms))
    r2, table = found.series["most_r2"], found.tables["map"]
    assert max(r2, key=r2.get) != 2
    coordinates = found.tables["coordinates"]
    assert np.array_equal(table[["x", "y"]], coordinates[coordinates["layer"] == 2][["x", "y"]])
    model, human, _ = draw_map("MDS", table).axes
    assert model.get_title() == f"MDS map of layer 2, R² = {r2[2]:.2f}"
    assert human.get_title() == "most ratings, 13 of 14 classes"
    expected = [rating.values for _, rating in ratings[1:]]
    assert np.array_equal(human.collections[0].get_offsets(), expected)


def test_a_umap_map_survives_the_folder_with_an_unrated_class(tmp_path):
    study = plane_study(classes=12)
    ratings = study.norms[0].ratings
    study = replace(study, norms=(MatchedNorms("most", dict(list(ratings.items())[1:])),))
    planted = np.array([[(rating.values[1], -rating.values[0]) for rating in ratings.values()]])
    found = map_findings(study, align(study, (2,), planted), "umap", "umap_")
    write_run(Outcome(found, study.settings.model_dump(mode="json"), {}), tmp_path)
    assert [path.name for path in tmp_path.glob("figures/*.png")] == ["umap_map.png"]
    model, human, _ = draw_figures(read_run(tmp_path).findings)["umap_map"].axes
    assert model.get_title().startswith("UMAP map of layer 2, R² = 1.00")
    assert np.allclose(model.collections[0].get_offsets(), human.collections[0].get_offsets())


def test_without_ratings_the_map_stands_alone():
    figures = draw_figures(analysed(replace(plane_study(), norms=(MatchedNorms("custom", {}),))))
    assert set(figures) == ALL - {"alignment"}
    assert len(figures["map"].axes) == 1
    assert len(figures["isomap_line"].axes) == 1


def test_two_classes_give_the_figures_that_are_defined():
    found = analysed(plane_study(classes=2), (separability, alignment, spectrum))
    assert {"probe_accuracy", "spectrum"} <= set(draw_figures(found)) <= ALL - {"alignment"}


def test_equal_distances_offer_no_map():
    found = analysed(plane_study(signal=1000), (alignment, isomap))
    assert found.tables["coordinates"].empty
    assert not {"map", "alignment"} & set(draw_figures(found))


def test_the_tables_summarise_the_series():
    study = plane_study(classes=10, signal=0.6)
    found = analysed(study)
    accuracy = found.tables["probe_accuracy"]
    assert list(accuracy["mean"]) == list(found.series["probe_accuracy"].values())
    assert np.allclose(accuracy["p10"], pd.DataFrame(accuracies(study)).quantile(0.1, axis=1))
    trust = found.tables["trustworthiness"].set_index(["method", "rank"])["median"]
    for method in ("isomap", "mds"):
        assert trust[method, 2] == pytest.approx(found.layers[f"trust_{method}_2"].median())


def test_layers_are_marked_by_their_significance():
    p = {"p": [0.001, 0.01, 0.05], "p_corrected": [0.01, 0.05, 0.5]}
    tests = pd.DataFrame({"norms": "a", "layer": [0, 1, 2], "r2": 0.4, "alpha": 0.05} | p)
    first, _ = draw_alignment(pd.concat([tests, tests.assign(norms="b")])).axes
    marked = {line.get_label(): list(line.get_xdata()) for line in first.lines}
    assert marked == {"corrected p < 0.05": [0], "uncorrected only": [1], "neither": [2]}


@pytest.mark.parametrize("seed", range(4))
def test_all_28_emotions_are_named(seed):
    labels = sorted([*SENTIMENT, "neutral"])
    table = clusters(labels, seed)
    assert names_in(lambda: draw_map("MDS", table)) == labels


def test_a_map_is_coloured_by_valence_even_where_too_few_classes_are_rated_for_a_test():
    ratings = {"label": ["triste", "feliz"], "valence": [2.0, 8.0], "arousal": 5.0}
    norms = pd.DataFrame({"norms": "custom"} | ratings)
    tables = {"map": clusters(["feliz", "saudade", "triste"]), "norms": norms}
    figure = draw_figures(Findings(tables=tables))["map"]
    rated, unrated, _ = figure.axes[0].collections
    (red_high, _, blue_high, _), (red_low, _, blue_low, _) = rated.get_facecolors()
    assert blue_high > 2 * red_high
    assert red_low > 2 * blue_low
    assert np.array_equal(unrated.get_offsets(), tables["map"][["x", "y"]][1:2])
    assert figure.axes[1].get_xlim() == (2, 8)
    assert [text.get_text() for text in figure.legends[0].texts] == ["not rated"]


@pytest.mark.parametrize("draw", [draw_line, lambda table: draw_map("MDS", table)])
class TestHardLabels:
    def test_hostile_labels_stay_text(self, draw):
        table = clusters(HOSTILE)
        names = names_in(lambda: draw(table))
        assert {short(label) for label in HOSTILE[:5]} < set(names)
        assert "two lines" in names
        assert [name[-2:] for name in names if "…" in name] == ["x1", "x2"]
        assert png_and_pdf(lambda: draw(table))[1].startswith(b"%PDF")

    def test_two_classes_may_coincide(self, draw):
        table = clusters(["a", "b"]).assign(x=0.0, y=0.0)
        assert names_in(lambda: draw(table)) == ["a", "b"]

    def test_of_200_classes_some_are_named_and_the_figure_says_so(self, draw):
        table = clusters([f"class {index}" for index in range(200)])
        with styled(6.5):
            (axes,) = draw(table).axes
        named = len(axes.texts or axes.get_yticklabels())
        assert 20 < named <= max(MAX_NAMES, MOST_ROWS)
        assert f"{named} of 200" in axes.get_xlabel() + axes.get_ylabel()
