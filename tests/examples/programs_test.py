"""Usage: programs_test.py PROGRAM

Runs one of the programs in examples/ at small sizes, on the device that CUBELET_DEVICE names. Each checks its own
numbers, and this sees to its files, its options and its errors.
"""

import os
import random
import re
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import tiny_gpt2

PROGRAM = Path(sys.argv[1]).resolve()
WITH_RANKS = Path(__file__).resolve().parents[2] / "tools/with-ranks"
# What does not depend on the device, or is too large for an interpreter, is tested on the CPU.
ON_CPU = os.environ.get("CUBELET_DEVICE") == "cpu"


class Program(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *arguments: str | bytes, ranks: int = 0, error: str = "") -> str:
        """It must succeed, or else fail with these words."""
        command: list[str | bytes | Path] = [*([str(WITH_RANKS), str(ranks)] if ranks else []), PROGRAM, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=600)
        self.said = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, 1 if error else 0, self.said)
        self.assertIn(error, self.said)
        return done.stdout.decode(errors="replace")

    def size_of(self, png: str) -> tuple[int, ...]:
        return struct.unpack(">II", (self.folder / png).read_bytes()[16:24])

    def paint(self, width: int, height: int, levels: range = range(60, 140)) -> str:
        pixels = bytes(random.Random(1).choices(levels, k=3 * width * height))
        (self.folder / "in.ppm").write_bytes(f"P6 {width} {height} 255\n".encode() + pixels)
        return "in.ppm"


class Demo(Program):
    def test_it_outlines_a_fractal_or_a_picture(self) -> None:
        self.call("out.png", *([] if ON_CPU else [self.paint(37, 21)]))
        self.assertEqual(self.size_of("out.png"), (1920, 1080) if ON_CPU else (37, 21))


class Image(Program):
    def test_it_reads_and_writes_png_and_jpeg(self) -> None:
        self.call(self.paint(37, 21), "a.JPG", "equalise")
        self.assertEqual((self.folder / "a.JPG").read_bytes()[:2], b"\xff\xd8")
        self.call("a.JPG", "b.png", "blur")
        self.assertEqual(self.call("b.png", "c.png").count("equal those of plain loops"), 3)
        self.assertEqual(self.size_of("c.png"), (37, 21))

    def test_any_size_works_and_so_does_one_colour(self) -> None:
        for size in [(1, 1), (1, 70), *([(70_001, 2), (641, 479)] if ON_CPU else [])]:
            self.call(self.paint(*size), "out.png")
            self.assertEqual(self.size_of("out.png"), size)
        self.call(self.paint(5, 3, range(9, 10)), "out.png", "equalise")

    def test_a_bad_file_or_step_is_an_error(self) -> None:
        self.call(self.paint(9, 9), "whole.png", "blur")
        (self.folder / "cut.png").write_bytes((self.folder / "whole.png").read_bytes()[:100])
        for name in ["cut.png", "absent.png"]:
            self.call(name, "out.png", error=f"cannot read the picture {name}")
        self.call("in.ppm", "absent/out.png", "blur", error="cannot write the picture absent/out.png")
        self.call("in.ppm", "out.gif", "blur", error="must end in .png or .jpg")
        self.call("in.ppm", "out.png", "sharpen", error='not "sharpen"')


class PathTracer(Program):
    def test_it_agrees_with_optics_and_writes_a_picture(self) -> None:
        self.assertEqual(self.call("-w", "20", "-p", "2", "out.png").count("where optics gives"), 3)
        self.assertEqual(self.size_of("out.png"), (20, 8))
        self.call("-p", "0", "out.png", error='-p takes a number from 1 to 1048576, not "0"')


class Heat(Program):
    def result(self, ranks: int, cells: int, steps: int) -> tuple[str, float, bytes]:
        said = self.call("-n", str(cells), "-s", str(steps), "out.png", ranks=ranks)
        found = re.search(rf" {ranks} rank.*\nchecksum (\w+), error ([^,]+)", said)
        assert found, said
        return found[1], float(found[2]), (self.folder / "out.png").read_bytes()

    def test_1_2_and_4_ranks_give_the_same_bits(self) -> None:
        self.assertEqual(len({self.result(ranks, 18, 5) for ranks in [1, 2, 4]}), 1)


class HeatOnCpu(Heat):
    def test_cells_of_half_the_size_give_a_quarter_of_the_error(self) -> None:
        self.assertAlmostEqual(self.result(1, 32, 16)[1] / self.result(2, 64, 64)[1], 4, delta=0.5)


class Gpt2(Program):
    def setUp(self) -> None:
        super().setUp()
        tiny_gpt2.write(self.folder)

    def test_float_and_8_bit_logits_are_those_of_plain_loops(self) -> None:
        count = 80 if ON_CPU else 13
        for options in [[], ["-8"]]:
            self.assertEqual(
                len(self.call(*options, "-i", "-n", str(count), "-c", str(count), ".", "x").split()), count + 1
            )
            self.assertIn("The logits are those of plain loops", self.said)


class Gpt2OnCpu(Gpt2):
    def test_text_of_any_script_becomes_the_right_tokens_and_back(self) -> None:
        for text in [tiny_gpt2.TEXT, f"a{tiny_gpt2.END} b  {tiny_gpt2.END}", " ", "мир世界's'S"]:
            self.assertEqual(list(map(int, self.call("-i", "-n0", ".", text).split())), tiny_gpt2.encode(text))
            self.assertEqual(self.call("-n0", ".", text), text + "\n")

    def test_16_bit_files_give_the_same_tokens_up_to_the_last_position(self) -> None:
        expected = self.call("-i", "-n999", ".", "The")
        self.assertEqual(len(expected.split()), tiny_gpt2.POSITIONS)
        for dtype in ["F16", "BF16"]:
            (self.folder / "model.safetensors").write_bytes(tiny_gpt2.weights(dtype, "transformer."))
            self.assertEqual(self.call("-i", "-n999", ".", "The"), expected)

    def test_it_stops_at_the_token_that_ends_a_text(self) -> None:
        tokens = self.call("-i", "-n9", ".", "x").split()
        (self.folder / "config.json").write_bytes(tiny_gpt2.config(eos_token_id=int(tokens[1])))
        self.assertEqual(self.call("-i", "-n9", ".", "x").split(), tokens[:2])

    def test_a_bad_prompt_is_an_error(self) -> None:
        self.call(".", "", error="the prompt has 0 tokens")
        self.call(".", "~" * 97, error="the prompt has 97 tokens, and the model takes 1 to 96")
        self.call(".", b"caf\xe9", error="UTF-8")

    def test_a_truncated_or_foreign_file_is_an_error(self) -> None:
        good = tiny_gpt2.weights()
        for name, content, error in [
            *[("model.safetensors", good[:end], "model.safetensors: it is truncated") for end in [0, 8, 100, -1]],
            ("model.safetensors", b"PK\x03\x04" + good[4:].replace(b"{", b"\0"), "it is not a safetensors file"),
            ("model.safetensors", tiny_gpt2.weights(prefix="bert."), "it has no tensor wte.weight"),
            ("model.safetensors", tiny_gpt2.weights("I32"), "wte.weight holds I32"),
            ("config.json", tiny_gpt2.config(n_embd=64), "but config.json asks for"),
            ("config.json", tiny_gpt2.config(n_head=0), "n_head is 0"),
            ("config.json", tiny_gpt2.config(vocab_size=99), "but the model has 99"),
            ("config.json", tiny_gpt2.config(model_type="bert"), 'config.json: model_type is "bert"'),
            ("config.json", tiny_gpt2.config()[:30], "config.json: "),
            ("tokenizer.json", b'{"model": {"type": "WordPiece"}}', "tokenizer.json: it is not GPT-2's"),
        ]:
            kept = (self.folder / name).read_bytes()
            (self.folder / name).write_bytes(content)
            self.call(".", "x", error=error)
            (self.folder / name).write_bytes(kept)
        self.call("absent", "x", error="absent/config.json: there is no such file")


if __name__ == "__main__":
    suite = PROGRAM.name.title().replace("_", "")
    unittest.main(argv=[sys.argv[0], f"{suite}OnCpu" if ON_CPU and f"{suite}OnCpu" in globals() else suite])
