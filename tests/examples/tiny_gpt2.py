"""Makes the folder of a tiny GPT-2 with random weights, and splits text into its tokens with no regular expression."""

import json
import math
import random
import struct
import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path

END = "<|endoftext|>"
TEXT = "The théâtre's 12 doors  weren't shut,\n\n\tso\u00a0世界 и мир ٣½ 🙂🙂 I'LL… say\u180e e\u0301 the the  "
WIDTH, LAYERS, HEADS, POSITIONS = 40, 2, 2, 96

VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
LETTERS = {byte: chr(byte) for byte in VISIBLE} | {
    byte: chr(256 + n) for n, byte in enumerate(sorted(set(range(256)) - set(VISIBLE)))
}


def kind(character: str) -> str:
    category = unicodedata.category(character)[0]
    return " " if category == "Z" or character in "\t\n\v\f\r\x85" else category if category in "LN" else "other"


def words(text: str) -> list[list[str]]:
    found = []
    while text:
        end = next((len(c) for c in ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"] if text.startswith(c)), 0)
        if end == 0:
            end = int(text[0] == " " and len(text) > 1)
            run = kind(text[end])
            while end < len(text) and kind(text[end]) == run:
                end += 1
            end -= run == " " and 1 < end < len(text)
        found.append([LETTERS[byte] for byte in text[:end].encode()])
        text = text[end:]
    return found


def merged(word: list[str], pair: tuple[str, str]) -> list[str]:
    result: list[str] = []
    for part in word:
        if result and (result[-1], part) == pair:
            result[-1] += part
        else:
            result.append(part)
    return result


def learn() -> list[tuple[str, str]]:
    """Some merges reach across words, where a tokenizer must not use them."""
    corpus, merges = [*words(TEXT), [LETTERS[byte] for byte in TEXT.encode()]], []
    for _ in range(70):
        merges.append(Counter(pair for word in corpus for pair in pairwise(word)).most_common(1)[0][0])
        corpus = [merged(word, merges[-1]) for word in corpus]
    return merges


MERGES = learn()
VOCABULARY = list(dict.fromkeys([*LETTERS.values(), *map("".join, MERGES), END]))


def encode(text: str) -> list[int]:
    tokens: list[int] = []
    for piece in text.split(END):
        for word in words(piece):
            for pair in MERGES:
                word = merged(word, pair)
            tokens += map(VOCABULARY.index, word)
        tokens.append(VOCABULARY.index(END))
    return tokens[:-1]


def weights(dtype: str = "F32", prefix: str = "") -> bytes:
    """The values are the same in every type."""
    shapes = {"wte.weight": [len(VOCABULARY), WIDTH], "wpe.weight": [POSITIONS, WIDTH]}
    layer = {
        "ln_1": [1],
        "attn.c_attn": [1, 3],
        "attn.c_proj": [1, 1],
        "ln_2": [1],
        "mlp.c_fc": [1, 4],
        "mlp.c_proj": [4, 1],
    }
    for name, sides in (
        {f"h.{n}.{part}": layer[part] for n in range(LAYERS) for part in layer} | {"ln_f": [1]}
    ).items():
        shapes |= {f"{name}.weight": [WIDTH * side for side in sides], f"{name}.bias": [WIDTH * sides[-1]]}
    numbers, header, data = random.Random(1), {}, b""
    for name, shape in shapes.items():
        middle = 1 if "ln_" in name and name.endswith("weight") else 0
        values = [middle + numbers.randint(-40, 40) / 128 for _ in range(math.prod(shape))]
        packed = struct.pack(f"<{len(values)}{'e' if dtype == 'F16' else 'f'}", *values)
        if dtype == "BF16":
            packed = memoryview(packed).cast("H")[1::2].tobytes()
        header[prefix + name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(packed)]}
        data += packed
    text = json.dumps(header | {"__metadata__": {"format": "pt"}}).encode()
    return struct.pack("<Q", len(text)) + text + data


def config(**changes: object) -> bytes:
    sizes = {
        "n_embd": WIDTH,
        "n_layer": LAYERS,
        "n_head": HEADS,
        "n_positions": POSITIONS,
        "vocab_size": len(VOCABULARY),
    }
    return json.dumps({"model_type": "gpt2", "eos_token_id": VOCABULARY.index(END)} | sizes | changes).encode()


def write(folder: Path) -> None:
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel"},
        "added_tokens": [{"id": VOCABULARY.index(END), "content": END}],
        "model": {
            "vocab": {token: number for number, token in enumerate(VOCABULARY)},
            "merges": [
                " ".join(pair) if number % 2 else pair for number, pair in enumerate(MERGES)
            ],  # Both are in use.
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_bytes(config())
    (folder / "model.safetensors").write_bytes(weights())
