"""Models that only pass their embeddings on must earn nothing."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from affexp.analyses.vectors import accuracy, steering
from affexp.data.corpus import Corpus
from tests.support.models import load_tiny_model, save_tiny_model
from tests.support.vectors import LABELS, MARKS, marked_corpus, vectors_study


@pytest.fixture(scope="module")
def idle_model(tmp_path_factory):
    """Its blocks add nothing, and a few loud dimensions drown the marks unless it is denoised."""
    folder = tmp_path_factory.mktemp("idle")
    save_tiny_model("llama", folder)
    network, tokenizer = load_tiny_model(folder)
    with torch.no_grad():
        network.get_input_embeddings().weight[:, :2] *= 100
        for block in network.model.layers:
            block.self_attn.o_proj.weight.zero_()
            block.mlp.down_proj.weight.zero_()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def test_the_embeddings_are_denoised_as_the_layer_is(idle_model):
    def metrics(share):
        study = vectors_study(
            idle_model, protocol={"pooling": "text"}, vectors={"neutral_variance": share}
        )
        return accuracy.analyse(study).metrics

    raw, denoised = metrics(0), metrics(0.95)
    assert denoised["vectors/accuracy"] > raw["vectors/accuracy"] + 0.2
    assert denoised["vectors/embeddings_accuracy"] == pytest.approx(denoised["vectors/accuracy"])


def test_the_embeddings_see_the_whole_text_wherever_the_layer_is_pooled(tiny_model):
    corpus = marked_corpus()
    corpus = replace(corpus, texts=tuple(f"{text} it" for text in corpus.texts))
    study = vectors_study(tiny_model("llama"), corpus, protocol={"pooling": "last"})
    assert accuracy.analyse(study).metrics["vectors/embeddings_accuracy"] > 0.8


def test_one_tested_group_gives_no_interval_and_no_verdict(tiny_model):
    corpus = marked_corpus()
    corpus = replace(corpus, user_groups=np.arange(len(corpus.texts)) // len(MARKS) % 5)
    found = accuracy.analyse(
        vectors_study(tiny_model("llama"), corpus, protocol={"cross_validate": False})
    )
    assert "vectors/accuracy" in found.metrics and "vectors/accuracy_low" not in found.metrics
    assert found.verdicts[0].supported is None


def test_steering_is_not_judged_on_texts_that_hold_another_form_of_the_label(tiny_model):
    corpus = marked_corpus()
    labels = [LABELS[label] for label in corpus.gold]
    texts = [
        text + " so sad" * (label == "sadness")
        for text, label in zip(corpus.texts, labels, strict=True)
    ]
    study = vectors_study(tiny_model("llama"), Corpus.of(texts, labels))
    [verdict] = steering.analyse(study, np.arange(len(LABELS))).verdicts
    assert verdict.supported is None and "every text of sadness names" in verdict.evidence
