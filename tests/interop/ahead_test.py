"""Exports the kernel of examples/ahead_of_time, and launches it from programs that do not link Cubelet."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parents[1] / "examples/ahead_of_time"
KEPT = HERE / "format-1"
PROGRAM, COMPILER = os.environ["PROGRAM"], os.environ["COMPILER"]


class ExportTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.call(os.environ["KERNEL"], CUBELET_DUMP="dump")
        (self.ir,) = self.folder.glob("dump/row_sums-*.ir")

    def call(self, *command: str | Path, status: int = 0, **changes: str) -> str:
        environment = os.environ | changes
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def export(self, target: str, *options: str, name: str = "row_sums") -> Any:  # noqa: ANN401
        self.call(PROGRAM, "export", self.ir, "--target", target, "-o", "out", *options)
        return json.loads((self.folder / "out" / f"{name}.json").read_text())

    def expect_launches(self, folder: str | Path, **changes: str) -> None:
        self.assertNotIn("libcubelet", self.call("ldd", "launcher", status=0, **changes))
        for first_column in ("0", "97"):
            self.assertEqual(self.call("./launcher", folder, first_column, status=0, **changes), "the sums are right\n")
        self.assertIn("the first column is -3\n", self.call("./launcher", folder, "-3", status=1, **changes))


class OnCpu(ExportTest):
    def test_the_object_files_run_in_a_program_of_their_own(self) -> None:
        objects = [f"out/{file}" for file in self.export("cpu")["files"]]
        self.call(COMPILER, "-std=c++20", EXAMPLE / "on_cpu.cpp", *objects, "-o", "launcher")
        self.expect_launches("out")

    def test_two_names_keep_two_exports_apart_in_one_library(self) -> None:
        layouts = [self.export("cpu"), self.export("cpu", "--name", "other/one", name="other_one")]
        objects = [f"out/{file}" for layout in layouts for file in layout["files"]]
        self.call(COMPILER, "-shared", *objects, "-Wl,--no-undefined", "-o", "both.so")
        for layout in layouts:
            self.assertIn(f" T {layout['entryPoint']}\n", self.call("nm", "both.so"))


class OnCuda(ExportTest):
    def test_the_source_runs_on_the_driver_and_so_does_that_of_format_1(self) -> None:
        self.export("sm_90")
        shim = Path(os.environ["SHIM"])
        libraries = [shim / "libcuda.so.1", shim / "libnvrtc.so.13"]
        headers = f"-I{os.environ['CUDA_HEADERS']}"
        self.call(COMPILER, "-std=c++20", headers, EXAMPLE / "on_cuda.cpp", *libraries, "-o", "launcher")
        for folder in ("out", KEPT):
            self.expect_launches(folder, LD_LIBRARY_PATH=str(shim))


class Layout(ExportTest):
    def test_every_key_of_format_1_keeps_its_value(self) -> None:
        self.ir = KEPT / "row_sums.ir"
        kept, layout = json.loads((KEPT / "row_sums.json").read_text()), self.export("sm_90")
        del kept["sharedBytes"]  # That is the compiler's choice.
        self.assertEqual({key: layout[key] for key in kept}, kept)

    def test_it_says_what_the_traced_launch_let_the_compiler_assume(self) -> None:
        layout = self.export("gfx942")
        x, sums = layout["buffers"]
        self.assertEqual((x["unitAxis"], x["alignment"], x["writable"], sums["writable"]), (1, 4, False, True))
        self.assertNotEqual(x["overlapGroup"], sums["overlapGroup"])
        self.assertIn(f"{layout['entryPoint']}(", (self.folder / "out/row_sums.hip").read_text())

    def test_no_target_takes_a_tensor_map(self) -> None:
        tiled = "map tiled swizzle none l2_promotion none fill zero [4 1 0 0]"
        self.ir.write_text(f'cubelet ir 1\nmemory #0 global f32 "x" rank 1 {tiled}\nkernel "tiles" {{\n}}\n')
        for target in ("cpu", "sm_80", "sm_90a", "gfx942"):
            said = self.call(PROGRAM, "export", self.ir, "--target", target, "-o", "out", status=1)
            self.assertIn('kernel "tiles" takes a tensor map', said)

    def test_a_wrong_target_or_folder_is_a_message(self) -> None:
        export = (PROGRAM, "export", self.ir, "--target")
        self.assertIn("cubelet compile", self.call(*export, "wgsl", "-o", "out", status=1))
        self.assertIn("sm_12", self.call(*export, "sm_12", "-o", "out", status=1))
        self.assertFalse((self.folder / "out").exists())
        self.assertIn("cannot be written", self.call(*export, "cuda", "-o", self.ir, status=1))


if __name__ == "__main__":
    unittest.main()
