"""Usage: endings_test.py WITH_RANKS PROGRAM

A job in which something goes wrong must end, and say why.
"""

import subprocess
import sys
import unittest

WITH_RANKS, PROGRAM = sys.argv[1:]


class Endings(unittest.TestCase):
    def ends(self, rank_1: str, others: str, message: str | None, ranks: int = 2) -> None:
        command = [WITH_RANKS, str(ranks), PROGRAM, rank_1, others]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode == 0, message is None, done.stderr)
        self.assertRegex(done.stderr, message or "^$")

    def test_a_rank_that_throws_ends_those_in_a_collective(self) -> None:
        self.ends("throw", "all_reduce", r"rank 0 calls all_reduce .* at endings.cpp:\d+, but rank 1 has exited", 3)

    def test_a_rank_that_leaves_ends_one_that_receives_from_it(self) -> None:
        self.ends("nothing", "receive", "rank 0 waits for 65536 f32 .*, but rank 1 has exited")

    def test_a_rank_that_leaves_ends_one_that_sends_to_it(self) -> None:
        self.ends("nothing", "send", "rank 0 sends 65536 f32 .*, but rank 1 has exited")

    def test_a_rank_that_is_killed_ends_the_job(self) -> None:
        self.ends("die", "all_reduce", "(?i)signal 9|killed")

    def test_collectives_of_different_sizes_end_the_job(self) -> None:
        self.ends("all_reduce_less", "all_reduce", r"of 65536 f32 .*, but rank 1 calls all_reduce \(sum\) of 5 f32")

    def test_a_message_of_the_wrong_size_ends_the_job(self) -> None:
        self.ends("receive_less", "send", "rank 1 waits for 5 f32 .*, but rank 0 sends 65536 f32")

    def test_a_program_may_start_and_finish_mpi_itself(self) -> None:
        self.ends("own_mpi_all_reduce", "all_reduce", None)
        self.ends("own_mpi", "all_reduce", "but rank 1 has exited")
        self.ends("own_mpi_too_late", "nothing", "there are no ranks after MPI_Finalize")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
