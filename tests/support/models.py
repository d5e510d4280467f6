"""Tiny random models of real architectures, with a tokenizer that needs no download."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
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
    frame = {"gpt2": "$A", "t5": "$A </s>", "distilbert": "<s> $A </s>"}.get(architecture, "<s> $A")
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
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        bos_token_id=1,
        eos_token_id=2,
        pad_token_id=tokenizer.pad_token_id,
        **_CONFIGS[architecture] | changes,
    )
    loader = {"t5": AutoModelForSeq2SeqLM, "distilbert": AutoModel}.get(
        architecture, AutoModelForCausalLM
    )
    torch.manual_seed(seed)
    loader.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def load_tiny_model(folder):
    """The network and the tokenizer, as a user would load them."""
    loader = getattr(transformers, AutoConfig.from_pretrained(folder).architectures[0])
    return loader.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
