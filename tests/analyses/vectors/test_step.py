import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA

from affexp.analyses.vectors import steering, step
from affexp.analyses.vectors.extraction import emotion_vectors, token_scale
from affexp.api.checks import prepare
from affexp.api.running import run
from affexp.cache import Cache
from affexp.data.corpus import Corpus
from affexp.data.unlabelled import neutral_texts
from affexp.errors import AffexpError
from affexp.report.folder import write_run
from affexp.settings import make_settings
from affexp.settings.schema import VectorsSettings
from affexp.study.prompted import PromptedModel
from tests.support.definitions import never_produced, without_definition
from tests.support.models import load_tiny_model
from tests.support.vectors import (
    LABELS,
    marked_corpus,
    neutral_file,
    plain_states,
    save_copying_model,
    vectors_study,
)
from tests.support.worlds import plane_study


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return save_copying_model(tmp_path_factory.mktemp("planted"))


def verdicts(findings):
    return {verdict.claim: verdict.supported for verdict in findings.verdicts}


def test_vectors_and_scale_follow_the_recipe_with_plain_passes(tiny_model):
    # GPT-2's tokenizer adds no start token, so affexp must.
    study = vectors_study(tiny_model("gpt2"), marked_corpus(items=8))
    network, tokenizer = load_tiny_model(tiny_model("gpt2"))

    def states(text):
        return plain_states(network, [1, *tokenizer(text).input_ids])[1, 1:]

    texts = list(map(states, study.source.texts))
    pooled = np.array([one[len(one) // 2 :].mean(axis=0) for one in texts])
    means = np.array([pooled[study.source.gold == label].mean(axis=0) for label in range(9)])
    axes = PCA(0.5).fit(np.vstack(list(map(states, neutral_texts(neutral_file()))))).components_
    expected = (means - means.mean(axis=0)) @ (np.eye(32) - axes.T @ axes)
    assert emotion_vectors(study)[1] == pytest.approx(expected, abs=1e-3)

    tokens, scale = np.vstack(texts), token_scale(study)
    projections = tokens @ expected.T / np.linalg.norm(expected, axis=1)
    assert scale.mean[1] == pytest.approx(projections.mean(axis=0), abs=1e-3)
    assert scale.deviation[1] == pytest.approx(projections.std(axis=0), rel=1e-3)
    assert scale.norms[1] == pytest.approx(np.median(np.linalg.norm(tokens, axis=1)), rel=1e-4)


def test_a_whole_run_is_documented_drawn_and_repeated_with_no_model(planted, tmp_path, monkeypatch):
    findings = step.analyse(vectors_study(planted))
    assert without_definition(findings) == never_produced(findings, "Emotion vectors") == set()
    assert verdicts(findings)["vector steering"]
    assert findings.metrics["vectors/steering_top3"] == 1
    assert findings.metrics["vectors/steering_top3_random"] == pytest.approx(3 / 9)
    matrix = findings.tables["vector_steering"].pivot(index="steered", columns="word")["shift"]
    own = findings.tables["vector_own_words"].set_index("label")["shift"]
    assert np.diagonal(matrix).tolist() == own[matrix.index].tolist()
    for label, tokens in findings.tables["vector_tokens"][["label", "tokens"]].to_numpy():
        assert f"' {label}'" in tokens

    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("a model was loaded"))
    write_run(run(vectors_study(planted)), tmp_path / "run")
    assert (
        json.loads((tmp_path / "run/metrics.json").read_text()).items() >= findings.metrics.items()
    )
    assert len(list(tmp_path.glob("run/figures/vector_*.png"))) == 4


def test_no_key_meets_the_numbers_of_another(planted, tmp_path):
    (tmp_path / "other.txt").write_text("you are not going to believe it\nthe day went well")
    changes = {
        "layer": 1,
        "neutral": str(tmp_path / "other.txt"),
        "neutral_variance": 0,
        "top_tokens": 2,
        "steer": False,
        "strength": 0.1,
        "prompts": ["I was"],
        "random_directions": 3,
    }
    assert {*changes, "gguf"} == set(VectorsSettings.model_fields)

    def found(study):
        findings = step.analyse(study)
        return findings.metrics, findings.tables["vector_tokens"]["tokens"].tolist()

    first = found(vectors_study(planted))
    for key, value in changes.items():
        study = vectors_study(planted, vectors={key: value})
        assert first != found(study) == found(replace(study, cache=Cache.temporary())), key


def test_strength_0_changes_nothing(planted):
    findings = step.analyse(vectors_study(planted, vectors={"strength": 0}))
    assert not findings.tables["vector_steering"]["shift"].any()
    assert findings.metrics["vectors/perplexity_ratio"] == 1
    assert findings.metrics["vectors/steering_p"] == 1


def test_shuffled_labels_earn_no_verdict(planted):
    corpus = marked_corpus()
    shuffled = replace(corpus, gold=np.random.default_rng(0).permutation(corpus.gold))
    assert list(verdicts(step.analyse(vectors_study(planted, shuffled))).values()) == [False] * 4


def test_an_untrained_model_that_repeats_its_texts_labels_earns_no_verdict(tmp_path):
    model = save_copying_model(tmp_path, planted=False)
    naming, marked = marked_corpus(marks=LABELS), marked_corpus(seed=1)
    both = Corpus.of(naming.texts + marked.texts, LABELS * 20)
    findings = step.analyse(vectors_study(model, both))
    assert findings.metrics["vectors/steering_top3"] > 0.8
    assert findings.metrics["vectors/accuracy_low"] > findings.metrics["vectors/chance"]
    assert list(verdicts(findings).values()) == [False] * 4
    always = step.analyse(vectors_study(model, naming))
    assert verdicts(always)["vector steering"] is None
    assert "mask_emotion_words" in always.omitted["vectors/steering_p"]


def test_steering_that_breaks_the_model_or_has_few_controls_earns_no_verdict():
    random = np.random.default_rng(0).normal(size=(19, 9))
    works = steering.Shifts(5 * np.eye(9), 5 * np.eye(9), random, 9, np.ones(9), np.ones(19))
    cases = works, replace(works, fitted_cost=np.full(9, 6)), replace(works, random=random[:18])
    found = [steering.judge(one, make_settings()).verdicts[0].supported for one in cases]
    assert found == [True, False, None]


@pytest.mark.parametrize("architecture", ["distilbert", "t5"])
def test_an_encoder_gets_what_is_defined_and_a_reason_for_the_rest(tiny_model, architecture):
    findings = step.analyse(vectors_study(tiny_model(architecture)))
    assert findings.metrics["vectors/neutral_components"] > 0
    assert list(findings.files) == ["vectors.safetensors"]
    assert findings.omitted.keys() == {"vector_tokens", "vectors/steering", "vectors/gguf"}
    assert all("causal model" in reason for reason in findings.omitted.values())


def test_ready_made_vectors_get_what_is_defined_and_a_reason_for_the_rest():
    findings = step.analyse(plane_study(classes=12, items=15, signal=3))
    assert findings.metrics["vectors/accuracy_low"] > 2 * findings.metrics["vectors/chance"]
    assert findings.metrics["vectors/custom/valence_p"] < 0.05
    assert set(verdicts(findings).values()) == {None}
    assert "without a model" in findings.omitted["vectors/neutral_components"]
    assert "without texts" in findings.omitted["vectors/words_accuracy"]


@pytest.mark.parametrize(
    ("architecture", "keys", "message"),
    [
        ("llama", {"layer": 3}, "there are 3"),
        ("llama", {"layer": 0}, "Add it to analysis.layers"),
        ("llama", {"neutral": "absent.txt"}, "vectors.neutral: there is no file"),
        ("llama", {"prompts": [" "]}, "empty prompt"),
        ("llama", {"gguf": True}, "pip install"),
        ("t5", {"steer": True}, "causal model"),
    ],
)
def test_mistakes_are_named_before_the_model_loads(
    tiny_model, monkeypatch, architecture, keys, message
):
    monkeypatch.setattr(PromptedModel, "load", lambda _: pytest.fail("a model was loaded"))
    monkeypatch.setattr(step, "find_spec", lambda _: None)
    settings = make_settings(
        model=tiny_model(architecture),
        analysis={"preset": "vectors", "layers": [1, 2]},
        vectors={"neutral": neutral_file()} | keys,
    )
    with pytest.raises(AffexpError, match=message):
        prepare(settings, marked_corpus())
