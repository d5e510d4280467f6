import numpy as np
import pytest
from torch import nn

from affexp.errors import AffexpError
from affexp.lm.sites import find_blocks
from tests.support.reading import make_reader, random_texts


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gpt2", "t5", "falcon", "t5gemma"])
def test_attention_and_mlp_sum_to_the_change_in_the_residual_stream(tiny_model, architecture):
    texts = random_texts([3, 8, 120])
    block, attention, mlp = (
        make_reader(tiny_model(architecture), protocol={"site": site}).read(texts).features
        for site in ("block", "attention", "mlp")
    )
    assert np.abs(attention - mlp).mean() > 0.01
    np.testing.assert_allclose((attention + mlp)[1:], np.diff(block, axis=0), atol=1e-4)


@pytest.mark.parametrize("architecture", ["granite", "bloom", "distilbert", "mamba"])
def test_outputs_that_are_not_what_a_block_adds_are_refused(tiny_model, architecture):
    with pytest.raises(AffexpError, match=r"model\.attention_module"):
        make_reader(tiny_model(architecture), protocol={"site": "mlp"})


def test_a_hybrids_blocks_give_their_attention_or_recurrent_layer(tiny_model):
    def sites(**model):
        reader = make_reader(tiny_model("qwen3_5"), model=model, protocol={"site": "attention"})
        blocks = reader.task.model.network.model.layers
        assert reader.task.sites == [
            blocks[0].linear_attn,
            blocks[1].self_attn,
            blocks[2].linear_attn,
        ]

    sites()
    sites(attention_module="linear_attn")
    with pytest.raises(AffexpError, match="No block has a module 'atn'"):
        sites(attention_module="atn")


def test_ambiguous_blocks_are_refused_with_the_setting_that_locates_them(tiny_model):
    network = make_reader(tiny_model("llama")).task.model.network
    network.twin = nn.ModuleList(nn.Identity() for _ in range(3))
    try:
        with pytest.raises(AffexpError, match=r"model\.blocks.*model\.layers, twin"):
            find_blocks(network, None)
        assert find_blocks(network, "model.layers") == list(network.model.layers)
    finally:
        del network.twin
