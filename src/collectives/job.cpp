#include "collectives/job.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "support/fail.hpp"

namespace cubelet::collectives {
namespace {

constexpr std::string_view leaving = "exit";

MPI_Comm copy_of_world() {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
  return copy;
}

std::string told(int rank, std::string_view verb, const Intent& intent) {
  if (intent.what == leaving) return fmt::format("rank {} has exited", rank);
  return fmt::format("rank {} {} {} at {}", rank, verb, intent.what, intent.where);
}

}  // namespace

Intent::Intent(std::string_view text, detail::Location location) {
  text.copy(what, sizeof what - 1);
  if (location.line > 0) describe(location).copy(where, sizeof where - 1);
}

/// The OR of all ranks' words, and that of their complements. The ranks agree if no bit is in both.
struct Job::Vote {
  static constexpr std::size_t length = sizeof(Intent::what);
  std::array<unsigned char, 2 * length> bits;

  MPI_Request start(const Intent& intent, MPI_Comm ranks) {
    for (std::size_t i = 0; i < length; ++i) bits[length + i] = ~(bits[i] = intent.what[i]);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, bits.data(), 2 * length, MPI_UNSIGNED_CHAR, MPI_BOR, ranks, &request);
    return request;
  }
  bool is_unanimous() const {
    return std::equal(&bits[0], &bits[length], &bits[length], [](int ones, int zeros) { return (ones & zeros) == 0; });
  }
};

Job::Job(detail::Location where) {
  int is_started = 0, is_finished = 0, threading = 0;
  MPI_Initialized(&is_started);
  MPI_Finalized(&is_finished);
  if (is_finished != 0) fail(ErrorKind::argument, where, "there are no ranks after MPI_Finalize.");
  has_started_mpi = is_started == 0;
  if (has_started_mpi) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  data = copy_of_world();
  words_ = copy_of_world();
  MPI_Comm_rank(data, &rank);
  MPI_Comm_size(data, &size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(data, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &rank_on_machine);
  MPI_Comm_free(&machine);
}

void Job::agree(const Intent& intent) const {
  Vote vote;
  MPI_Request request = vote.start(intent, words_);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  settle(vote, intent);
}

void Job::settle(const Vote& vote, const Intent& intent) const {
  if (vote.is_unanimous()) return;
  std::vector<Intent> all(size);
  MPI_Gather(&intent, sizeof intent, MPI_BYTE, all.data(), sizeof intent, MPI_BYTE, 0, words_);
  if (rank > 0) MPI_Barrier(words_);  // Rank 0 never comes.
  int other = 1;
  while (other + 1 < size && std::string_view(all[other].what) == intent.what) ++other;
  end(told(0, "calls", intent) + ", but " + told(other, "calls", all[other]));
}

MPI_Request Job::announce(const Intent& intent, int to) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(&intent, sizeof intent, MPI_BYTE, to, 0, words_, &request);
  return request;
}

void Job::expect(const Intent& intent, int from) const {
  Intent theirs;
  MPI_Recv(&theirs, sizeof theirs, MPI_BYTE, from, 0, words_, MPI_STATUS_IGNORE);
  if (std::string_view(theirs.what) != intent.what)
    end(told(rank, "waits for", intent) + ", but " + told(from, "sends", theirs));
}

void Job::leave() const {
  std::fflush(nullptr);
  const Intent intent(leaving, {});
  std::vector<MPI_Request> farewells;
  for (int other = 0; other < size; ++other) farewells.push_back(announce(intent, other));

  Vote vote;
  Intent theirs;
  std::array<MPI_Request, 2> requests = {vote.start(intent, words_), MPI_REQUEST_NULL};
  for (int awaited = size; awaited > 0 || requests[0] != MPI_REQUEST_NULL;) {
    if (awaited > 0 && requests[1] == MPI_REQUEST_NULL)
      MPI_Irecv(&theirs, sizeof theirs, MPI_BYTE, MPI_ANY_SOURCE, 0, words_, &requests[1]);
    int which = 0;
    MPI_Status status;
    MPI_Waitany(2, requests.data(), &which, &status);
    if (which == 0) {
      settle(vote, intent);
    } else if (theirs.what == leaving) {
      --awaited;
    } else {
      end(told(status.MPI_SOURCE, "sends", theirs) + ", but " + told(rank, "", intent));
    }
  }
  MPI_Waitall(size, farewells.data(), MPI_STATUSES_IGNORE);
}

std::string Job::first_complaint(const std::string& own) const {
  int first = own.empty() ? size : rank;
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, words_);
  if (first == size) return "";
  char text[512] = {};
  own.copy(text, sizeof text - 1);
  MPI_Bcast(text, sizeof text, MPI_CHAR, first, words_);
  return fmt::format("on rank {} {}", first, text);
}

void Job::end(const std::string& why) const {
  std::fprintf(stderr, "cubelet: the job ends, since %s.\n", why.c_str());
  std::fflush(nullptr);
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

}  // namespace cubelet::collectives
