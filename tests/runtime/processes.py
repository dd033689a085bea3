"""Runs the workload and the `cubelet` program in a folder and with a home of their own."""

import os
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

WORKLOAD = os.environ["WORKLOAD"]
PROGRAM = os.environ["PROGRAM"]
DEVICE = os.environ["CUBELET_DEVICE"]


class ProcessTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.cache = self.folder / "odd #?% name" / "cache-1.sqlite"

    def environment(self, **changes: str) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("CUBELET_", "XDG_"))}
        own = {"HOME": str(self.folder), "CUBELET_DEVICE": DEVICE, "CUBELET_CACHE_DIR": str(self.cache.parent)}
        return kept | own | changes

    def call(
        self, *command: str | Path, status: int = 0, before: Callable[[], None] | None = None, **changes: str
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment(**changes),
            preexec_fn=before,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def kernels(
        self, first: int = 0, last: int = 3, before: Callable[[], None] | None = None, **changes: str
    ) -> tuple[int, int]:
        """Runs kernels that check their own result, and gives the compilations and the tunings."""
        words = self.call(WORKLOAD, "kernels", str(first), str(last), status=0, before=before, **changes).stdout.split()
        return int(words[1]), int(words[3])
