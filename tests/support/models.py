"""Tiny random models of real architectures, with a tokenizer that needs no download."""

import copy
import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

WINDOW = 96
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "{% if message.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is not false %}<think>{% endif %}{% endif %}"
)
_TRAINING = [
    "Classify this text into exactly one emotion from this list: Text: Emotion: user assistant",
    "anger, joy, fear, love, pride, sadness, surprise, neutral, grief, relief, desire, caring",
    "I was so happy that the day went well, and you are not going to believe what they said to me",
    "dis, dis, this is the one thing in my life we have been waiting for since it all started",
]
_DECODER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 1024,
    "initializer_range": 0.2,
}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
# As deep as the text model, so that its blocks could be taken for the text model's.
_TOWER = _VISION | {"num_hidden_layers": 3, "image_size": 8, "patch_size": 4}
_QWEN_TOWER = _VISION | {"depth": 3, "num_heads": 2, "out_hidden_size": 32}
_MROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
_GPT = {"hidden_size": 32, "num_hidden_layers": 3, "initializer_range": 0.2}
_CONFIGS = {
    "llama": _DECODER,
    "qwen2": _DECODER,
    "qwen3": _DECODER,
    "granite": _DECODER | {"residual_multiplier": 0.5, "logits_scaling": 3.0},
    "mistral": _DECODER | {"sliding_window": WINDOW},
    # Caps this low change the result, so a path that drops them fails.
    "gemma2": _DECODER
    | {
        "sliding_window": WINDOW,
        "attn_logit_softcapping": 1.0,
        "final_logit_softcapping": 2.0,
        "query_pre_attn_scalar": 8,
    },
    "gpt2": {"n_embd": 32, "n_layer": 3, "n_head": 4, "n_positions": 400, "initializer_range": 0.2},
    "bloom": {"hidden_size": 32, "n_layer": 3, "n_head": 4, "initializer_range": 0.2},
    "t5": {
        "d_model": 32,
        "d_kv": 8,
        "d_ff": 48,
        "num_layers": 3,
        "num_heads": 4,
        "decoder_start_token_id": 0,
    },
    "distilbert": {"dim": 32, "hidden_dim": 48, "n_layers": 3, "n_heads": 4},
    "gpt_neox": _GPT | {"num_attention_heads": 4, "intermediate_size": 48},
    "mixtral": _DECODER | _EXPERTS,
    "gpt_oss": _DECODER | _EXPERTS | {"sliding_window": 16},
    "phi3": _DECODER
    | {
        "original_max_position_embeddings": WINDOW,
        "rope_parameters": {
            "rope_type": "longrope",
            "rope_theta": 1e4,
            "short_factor": [1.0] * 4,
            "long_factor": [4.0] * 4,
        },
    },
    "falcon": _GPT | {"num_attention_heads": 4},
    "gpt_neo": _GPT
    | {
        "num_layers": 3,
        "num_heads": 4,
        "attention_types": [[["global", "local", "global"], 1]],
        "window_size": 16,
    },
    "mamba": _GPT | {"state_size": 4},
    "rwkv": _GPT | {"context_length": 1024},
    "lfm2": _DECODER | {"layer_types": ["conv", "full_attention", "conv"]},
    "llama4": {
        "text_config": _DECODER
        | _EXPERTS
        | {"intermediate_size_mlp": 48, "attention_chunk_size": 16, "no_rope_layers": [1, 0, 1]},
        "vision_config": _TOWER
        | {"vision_output_dim": 16, "projector_input_dim": 16, "projector_output_dim": 16},
    },
    "qwen3_5": {
        "text_config": _DECODER
        | {
            "layer_types": ["linear_attention", "full_attention", "linear_attention"],
            "linear_key_head_dim": 8,
            "linear_value_head_dim": 8,
            "linear_num_key_heads": 2,
            "linear_num_value_heads": 4,
            "rope_parameters": _MROPE | {"partial_rotary_factor": 1.0},
        },
        "vision_config": _QWEN_TOWER,
    },
    "qwen3_vl": {
        "text_config": _DECODER | {"rope_parameters": _MROPE},
        "vision_config": _QWEN_TOWER | {"deepstack_visual_indexes": [1]},
    },
    "mistral3": {
        "text_config": _DECODER | {"model_type": "mistral", "sliding_window": None},
        "vision_config": _TOWER | {"model_type": "pixtral"},
    },
    "gemma3": {
        "text_config": _DECODER | {"sliding_window": WINDOW},
        "vision_config": _TOWER,
        "mm_tokens_per_image": 4,
    },
    "t5gemma": {"encoder": _DECODER, "decoder": _DECODER | {"num_hidden_layers": 2}},
}


def tiny_tokenizer(architecture):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.train_from_iterator(
        _TRAINING,
        trainers.BpeTrainer(
            vocab_size=420,
            show_progress=False,
            special_tokens=["<pad>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        ),
    )
    frames = {"gpt2": "$A", "t5": "$A </s>", "distilbert": "<s> $A </s>"}
    frame = frames.get(architecture, "<s> $A")
    backend.post_processor = processors.TemplateProcessing(
        single=frame, special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="</s>",
        pad_token=None if architecture in ("mistral", "gpt2") else "<pad>",
        chat_template=CHAT_TEMPLATE if architecture in ("llama", "qwen2", "qwen3") else None,
    )


def save_tiny_model(architecture, folder, seed=0, **changes):
    tokenizer = tiny_tokenizer(architecture)
    tokens = {
        "vocab_size": len(tokenizer),
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": tokenizer.pad_token_id,
    }
    values = copy.deepcopy(_CONFIGS[architecture]) | changes
    for part in values.keys() & {"text_config", "encoder", "decoder"}:
        values[part] |= tokens
    wrapped = "text_config" in values
    config = AutoConfig.for_model(architecture, **values | ({} if wrapped else tokens))
    loader = AutoModelForImageTextToText if wrapped else AutoModelForCausalLM
    if config.is_encoder_decoder:
        loader = AutoModelForSeq2SeqLM
    torch.manual_seed(seed)
    (AutoModel if architecture == "distilbert" else loader).from_config(config).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)


def edit_config(folder, name="config.json", **changes):
    (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | changes))


def load_tiny_model(folder):
    """The network and the tokenizer, as a user would load them."""
    loader = getattr(transformers, AutoConfig.from_pretrained(folder).architectures[0])
    return loader.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
