"""Writes a GPT-2's weights as llama.cpp reads them."""

from pathlib import Path

import gguf
from transformers import GPT2LMHeadModel, PreTrainedTokenizerBase


def write_gguf(
    path: Path, model: GPT2LMHeadModel, tokenizer: PreTrainedTokenizerBase, merges: list[str], kind: str
) -> None:
    """`kind` is that of the matrices: F32, or Q8_0, in which 32 weights share a scale as they do in the example."""
    config, writer = model.config, gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(config.n_inner or 4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(range(config.vocab_size))))
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config.n_layer)
    for name, tensor in model.transformer.named_parameters(prefix="transformer"):
        values = (tensor.T if ".h." in name and tensor.dim() == 2 else tensor).detach().contiguous().numpy()
        stored = gguf.GGMLQuantizationType[kind if tensor.dim() == 2 and ".wpe." not in name else "F32"]
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), gguf.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
