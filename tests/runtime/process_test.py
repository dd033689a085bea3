"""What shows only from outside a process: exit, the profile, dumps, settings, and the `cubelet` program."""

import json
import os
import pty
import subprocess
import unittest

from processes import DEVICE, PROGRAM, WORKLOAD, ProcessTest


class Processes(ProcessTest):
    def test_work_in_flight_at_exit_is_finished_and_its_error_shown(self) -> None:
        run = self.call(WORKLOAD, "exit")
        self.assertEqual(run.stdout, "counted to 100000\n")
        self.assertIn("nobody waited", run.stderr)

    def test_a_forked_child_can_go_on(self) -> None:
        run = self.call(WORKLOAD, "fork", TSAN_OPTIONS="die_after_fork=0")
        self.assertEqual(run.stdout.count("compilations"), 2)

    def test_a_warm_launch_and_a_pooled_buffer_allocate_nothing(self) -> None:
        sight, count = self.call(WORKLOAD, "allocations").stdout.split()
        if sight == "blind":
            self.skipTest("a sanitizer has the allocator")
        self.assertEqual(count, "0")

    def test_slow_tuning_shows_progress_only_on_a_terminal(self) -> None:
        reader, terminal = pty.openpty()
        environment = self.environment(CUBELET_CACHE="0")
        with subprocess.Popen([WORKLOAD, "tune_slowly"], env=environment, stderr=terminal):
            self.assertEqual(self.call(WORKLOAD, "tune_slowly").stderr, "")
        os.close(terminal)
        self.assertIn(f'tuning "dawdling" on {DEVICE}: candidate 1 of 1', os.read(reader, 1000).decode())
        os.close(reader)

    def test_code_overrides_the_environment_which_overrides_the_file(self) -> None:
        def settings(*words: str, **changes: str) -> str:
            return self.call(WORKLOAD, "settings", *words, status=0, before=None, CUBELET_DEVICE="", **changes).stdout

        (self.folder / ".config/cubelet").mkdir(parents=True)
        (self.folder / ".config/cubelet/cubelet.toml").write_text("device = 'reference'\nplane_dim = 2")
        self.assertEqual(settings(), "reference 2\n")
        (self.folder / "cubelet.toml").write_text("device = 'Reference:0'\nplane_dim = 4")
        self.assertEqual(settings(), "reference 4\n")
        self.assertEqual(settings(CUBELET_PLANE_DIM="8"), "reference 8\n")
        self.assertEqual(settings("in code", CUBELET_PLANE_DIM="8"), "reference 64\n")
        self.assertIn("missing.toml", self.call(WORKLOAD, "settings", status=3, CUBELET_CONFIG="missing.toml").stderr)
        self.assertIn("CUBELET_DEVICE: ", self.call(WORKLOAD, "settings", status=3, CUBELET_DEVICE="cup").stderr)


class Profiles(ProcessTest):
    def test_the_table_counts_each_kernels_launches(self) -> None:
        lines = self.call(WORKLOAD, "kernels", "0", "3", CUBELET_PROFILE="1").stderr.splitlines()
        _, launches, total, _, compiling = next(line for line in lines if line.startswith("add_known")).split()
        self.assertEqual(int(launches), 6)
        self.assertGreater(float(total), 0)
        self.assertGreater(float(compiling), 0)

    def test_the_trace_has_launches_in_order_after_their_compilation(self) -> None:
        self.kernels(CUBELET_PROFILE="run.json")
        events = json.loads((self.folder / "run.json").read_text())["traceEvents"]
        spans = sorted((event for event in events if event["name"] == "add_known"), key=lambda event: event["ts"])
        self.assertEqual([span["cat"] for span in spans].count("compile"), 3)
        launches = [span for span in spans if span["cat"] == "launch"]
        self.assertEqual((spans[0]["cat"], len(launches)), ("compile", 6))
        for earlier, later in zip(launches, launches[1:], strict=False):
            self.assertLessEqual(earlier["ts"] + earlier["dur"], later["ts"] + 1e-3)
        self.assertIn("stream 0", [event["args"]["name"] for event in events if event["ph"] == "M"])

    def test_neither_the_profile_nor_tuning_times_the_compiling_of_a_second_variant(self) -> None:
        self.call(WORKLOAD, "variant", CUBELET_PROFILE="run.json")
        events = json.loads((self.folder / "run.json").read_text())["traceEvents"]
        spans = sorted((event for event in events if event["name"] == "shift_image"), key=lambda event: event["ts"])
        variants = 2 if DEVICE == "cpu" else 1
        self.assertEqual([span["cat"] for span in spans], ["compile"] * variants + ["launch"] * variants)

    def test_a_trace_that_cannot_be_written_is_a_warning(self) -> None:
        run = self.call(WORKLOAD, "kernels", "0", "1", CUBELET_PROFILE="no/folder/run.json")
        self.assertIn("cannot be written", run.stderr)


class Program(ProcessTest):
    def test_devices_lists_every_back_end_as_present_or_absent(self) -> None:
        found = json.loads(self.call(PROGRAM, "devices", "--json").stdout)
        names = [entry["name"] for entry in found["devices"] + found["absent"]]
        self.assertLessEqual({"cpu", "reference"}, set(names))
        self.assertTrue(all(entry["reason"] for entry in found["absent"]))
        self.assertEqual(found["devices"][-1]["plane_dim"], 32)
        text = self.call(PROGRAM, "devices").stdout
        self.assertTrue(all(name in text for name in names))

    def test_bench_measures_the_named_device(self) -> None:
        figures = json.loads(self.call(PROGRAM, "bench", "--device", "reference", "--json").stdout)
        self.assertEqual(figures.pop("device"), "reference")
        self.assertEqual(len(figures), 4)
        self.assertTrue(all(0 < figure < 1e15 for figure in figures.values()))

    def test_the_checker_finds_no_stray_store_in_bench(self) -> None:
        self.assertEqual(self.call(PROGRAM, "bench", "--device", "check").stderr, "")

    def test_a_dumped_kernel_compiles_to_the_dumped_assembly(self) -> None:
        self.kernels(1, 2, CUBELET_DUMP="dump", CUBELET_PLANE_DIM="32")
        (source,) = (self.folder / "dump").glob("add_known-*.ir")
        self.assertIn("store", self.call(PROGRAM, "compile", source, "--target", "ir").stdout)
        self.assertIn('"ir"', self.call(PROGRAM, "compile", source, "--target", "ri", status=1).stderr)
        self.assertIn("__global__", self.call(PROGRAM, "compile", source, "--target", "sm_90a").stdout)
        if DEVICE == "cpu":
            self.call(PROGRAM, "compile", source, "--target", "cpu", "-o", "again.s")
            self.assertEqual((self.folder / "again.s").read_text(), source.with_suffix(".s").read_text())
            self.assertIn(".4s", self.call(PROGRAM, "compile", source, "--target", "NEON").stdout)

    def test_a_mistake_is_a_message_and_a_status(self) -> None:
        (self.folder / "bad.ir").write_text("no kernel")
        self.assertIn("bad.ir:1", self.call(PROGRAM, "compile", "bad.ir", "--target", "ir", status=1).stderr)
        self.assertIn("gone.ir", self.call(PROGRAM, "compile", "gone.ir", "--target", "ir", status=2).stderr)
        self.assertIn("cpu", self.call(PROGRAM, "bench", "--device", "cup", status=1).stderr)
        self.assertIn("no/app", self.call(PROGRAM, "cache", "export", "no/app", status=1).stderr)
        self.call(PROGRAM, status=2)


if __name__ == "__main__":
    unittest.main()
