"""Usage: beside_peers.py PROGRAM [tokens|speed]

Compares the GPT-2 example's tokens with those of `transformers`, and times it beside that and llama.cpp. The model is
in the folder CUBELET_GPT2, or else is openai-community/gpt2, which the hub's client fetches. tools/bench runs this.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from convert import write_gguf
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer, GPT2LMHeadModel, logging

PROMPTS = [
    "The meaning of life is",
    "In 1969, Neil Armstrong said: \"That's one small step",
    "def fibonacci(n):\n    if n < 2:\n\t",
    "Le café où j'ai déjeuné s'appelle 東京 — Привет 🙂",
    "It was the best of times, it was the worst of times, it was the age of wisdom, it was the age of foolishness, "
    "it was the epoch of belief, it was the epoch of incredulity,<|endoftext|>Scientists have  found",
]
# Every character of many scripts and of all kinds of space, in changing company.
SCRIPTS = [(1, 0x700), (0x900, 0x980), (0xE00, 0xE60), (0x1800, 0x1820), (0x2000, 0x2190), (0x3000, 0x3100)]
SCRIPTS += [(0x4E00, 0x4E80), (0xAC00, 0xAC80), (0xFE00, 0x10000), (0x1F600, 0x1F650)]
COMPANY = ["", " ", "a", "  ", "1", "'s", "\n"]
COMPARED, TIMED, ROUNDS = 40, 32, 2
THREADS = int(os.environ.get("CUBELET_CPU_THREADS", len(os.sched_getaffinity(0))))
HOME = Path(sys.prefix)


def run(*command: str | int | Path) -> subprocess.CompletedProcess[str]:
    settings = {"CUBELET_DEVICE": "cpu", "CUBELET_CPU_THREADS": str(THREADS), "OMP_THREAD_LIMIT": str(THREADS)}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | settings)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr[-2000:]}")
    return done


class Comparison:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()

    def ours(self, prompt: str, count: int) -> list[int]:
        return list(map(int, run(self.program, "-i", "-c0", "-n", count, "--", self.folder, prompt).stdout.split()))

    def theirs(self, prompt: str) -> list[int]:
        given = self.tokenizer(prompt, return_tensors="pt")
        return list(self.model.generate(**given, max_new_tokens=COMPARED, do_sample=False, pad_token_id=0)[0].tolist())

    def compare_tokens(self) -> bool:
        equal = sum(self.ours(prompt, COMPARED) == self.theirs(prompt) for prompt in PROMPTS)
        print(f"{equal} of {len(PROMPTS)} prompts give the {COMPARED} greedy tokens of transformers.")
        text = "".join(chr(point) + COMPANY[point % len(COMPANY)] for script in SCRIPTS for point in range(*script))
        is_split_alike = self.ours(text, 0) == self.tokenizer.encode(text, verbose=False)
        print(f"{len(text)} characters of many scripts give {'its' if is_split_alike else 'OTHER'} tokens.")
        text = run(HOME / "bin/llama-simple", "-m", self.converted("F32"), "-n", 8, PROMPTS[0]).stdout.strip()
        is_converted = text == self.tokenizer.decode(self.ours(PROMPTS[0], 8)).strip()
        print(f"llama.cpp gives {'the same' if is_converted else 'ANOTHER'} text from the converted weights.")
        return equal == len(PROMPTS) and is_split_alike and is_converted

    def cubelet_rate(self, *options: str) -> float:
        return float(
            re.findall(
                r"(\S+) tokens a second", run(self.program, *options, "-c0", "-n", TIMED + 1, self.folder, "The").stderr
            )[0]
        )

    def pytorch_rate(self) -> float:
        """A bare loop with a cache, which is quicker than `generate`. As in the example, the prompt is not timed."""
        with torch.inference_mode():
            result = self.model(self.tokenizer("The", return_tensors="pt").input_ids)
            start = time.perf_counter()
            for _ in range(TIMED):
                result = self.model(result.logits[:, -1:].argmax(-1), past_key_values=result.past_key_values)
            return TIMED / (time.perf_counter() - start)

    def llama_rate(self, kind: str) -> float:
        said = run(
            HOME / "bin/llama-bench",
            "-m",
            self.converted(kind),
            "-p",
            0,
            "-n",
            TIMED,
            "-r",
            1,
            "-t",
            THREADS,
            "-ngl",
            0,
            "-o",
            "json",
        )
        return float(json.loads(said.stdout)[0]["avg_ts"])

    def converted(self, kind: str) -> Path:
        """It is kept for later runs."""
        source = self.folder / "model.safetensors"
        key = hashlib.sha256(f"{source.resolve()} {source.stat().st_mtime}".encode()).hexdigest()[:16]
        path = HOME / f"share/gpt2-{key}-{kind}.gguf"
        if not path.exists():
            merges = json.loads((self.folder / "tokenizer.json").read_text())["model"]["merges"]
            merges = [pair if isinstance(pair, str) else " ".join(pair) for pair in merges]
            write_gguf(path.with_suffix(".part"), self.model, self.tokenizer, merges, kind)
            path.with_suffix(".part").rename(path)
        return path

    def compare_speed(self) -> None:
        contestants: dict[str, Callable[[], float]] = {
            "Cubelet, float": self.cubelet_rate,
            "PyTorch, float": self.pytorch_rate,
            "llama.cpp, float": lambda: self.llama_rate("F32"),
            "Cubelet, 8 bits": lambda: self.cubelet_rate("-8"),
            "llama.cpp, 8 bits": lambda: self.llama_rate("Q8_0"),
        }
        best = dict.fromkeys(contestants, 0.0)
        for _ in range(ROUNDS):
            best = {name: max(best[name], rate()) for name, rate in contestants.items()}
        print(f"GPT-2 on {THREADS} threads    tokens/s  x PyTorch  x llama.cpp")
        for name, rate in best.items():
            ratio, peer = rate / best["PyTorch, float"], best["llama.cpp," + name.split(",")[1]]
            target = f"  >= 1.5 x PyTorch: {'met' if ratio >= 1.5 else 'MISSED'}" if name.startswith("Cubelet") else ""
            print(f"{name:<22}{rate:8.1f}{ratio:11.2f}{rate / peer:13.2f}{target}")


def main() -> int:
    program, *only = sys.argv[1:]
    torch.set_num_threads(THREADS)
    logging.disable_progress_bar()
    files = ["*config.json", "tokenizer.json", "model.safetensors"]
    folder = os.environ.get("CUBELET_GPT2") or snapshot_download(
        "openai-community/gpt2", allow_patterns=files, ignore_patterns="*/*"
    )
    comparison = Comparison(Path(program), Path(folder).resolve())
    is_right = only == ["speed"] or comparison.compare_tokens()
    if only != ["tokens"]:
        comparison.compare_speed()
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
