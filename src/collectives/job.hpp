// This process among the ranks. Before data moves, the ranks tell each other in words what they are about to do, and at
// exit that they leave. So a mistake or a failure ends the job with a message, where MPI or NCCL would hang.
#pragma once

#include <mpi.h>

#include <cubelet/core/location.hpp>
#include <string>
#include <vector>

namespace cubelet::collectives {

/// A call in words, such as "all_reduce (sum) of 4 f32 over MPI", and its line.
struct Intent {
  char what[128] = {}, where[64] = {};

  Intent() = default;
  Intent(std::string_view text, detail::Location location);
};

class Job {
 public:
  /// Starts MPI, unless the program has.
  explicit Job(detail::Location where);

  /// Every rank calls it with the same words, or the job ends.
  void agree(const Intent& intent) const;
  /// Precedes a message. `intent` must live until the request is complete.
  MPI_Request announce(const Intent& intent, int to) const;
  /// Waits for that rank's next announcement, which must have the same words, or the job ends.
  void expect(const Intent& intent, int from) const;
  /// Waits until all ranks leave, and ends the job if one still needs this.
  void leave() const;

  /// The first text that is not empty, of all ranks', after that rank's number.
  std::string first_complaint(const std::string& own) const;
  [[noreturn]] void end(const std::string& why) const;

  int rank = 0, size = 0;
  int rank_on_machine = 0;
  bool has_started_mpi = false;
  MPI_Comm data = MPI_COMM_NULL;

 private:
  struct Vote;
  void settle(const Vote& vote, const Intent& intent) const;

  MPI_Comm words_ = MPI_COMM_NULL;
};

}  // namespace cubelet::collectives
