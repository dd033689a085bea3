// An atomic takes a lock, and threads that count into the same bins take turns for each cache line. So a thread that
// has made enough updates of a tally goes on with a copy of its own, and the last to get that far has the tally to
// itself. When all have finished, they add the copies up together.
//
// The kernel gets one more buffer for each tally: a `TallyUse`, or null if no other thread has the tally's address, and
// it needs no lock.
#pragma once

#include <atomic>
#include <cubelet/core/small_vector.hpp>
#include <mutex>

#include "passes/tallies.hpp"
#include "runtime/backend.hpp"

namespace cubelet::host {

/// A thread's copy of one tally.
struct TallyCopy {
  struct Free {
    void operator()(void* address) const;
  };

  std::size_t tally = 0;
  std::unique_ptr<void, Free> elements;
  std::unique_ptr<TallyCopy> next;
};

/// What the threads of one launch have in common.
class SharedTallies {
 public:
  /// Before any thread takes part in a launch.
  void start();
  /// Notes that one of so many threads takes no more locks on a tally. True for the last.
  bool stop_locking(std::size_t tally, int threads) { return ++stopped_[tally] == threads; }
  void hand_in(std::unique_ptr<TallyCopy> copies);

  // Once all threads have handed their copies in.

  /// How many blocks there are to add up, each of which one thread may do.
  std::int64_t count_blocks(std::span<const passes::Tally> tallies, const backend::Launch& launch) const;
  void add_up(std::span<const passes::Tally> tallies, const backend::Launch& launch, std::int64_t first_block,
              std::int64_t end_block) const;
  bool has_copies() const { return copies_ != nullptr; }
  void free_copies();

 private:
  std::atomic<int> stopped_[passes::most_tallies] = {};
  std::mutex mutex_;
  std::unique_ptr<TallyCopy> copies_;
};

/// One thread's part of a launch.
class Tallier {
 public:
  /// So many `threads` may run items of the launch. Several need `shared`. All must outlive this.
  Tallier(std::span<const passes::Tally> tallies, const backend::Launch& launch, int threads = 1,
          SharedTallies* shared = nullptr);
  Tallier(const Tallier&) = delete;
  Tallier& operator=(const Tallier&) = delete;

  /// As this thread is to run its next items.
  const backend::Launch& launch() const { return own_; }
  /// How many of `wanted` items it should run before it calls `count`.
  std::int64_t next_piece(std::int64_t wanted) const;
  void count(std::int64_t items);
  /// After its last items.
  void finish();

 private:
  std::int64_t bytes_of(std::size_t tally) const { return launch_.sizes[tallies_[tally].binding]; }
  /// Null unless it still takes locks.
  backend::Address& use_of(std::size_t tally) { return buffers_[launch_.buffers.size() + tally]; }

  void stop_locking(std::size_t tally);

  std::span<const passes::Tally> tallies_;
  const backend::Launch& launch_;
  int threads_;
  SharedTallies* shared_;
  backend::Launch own_;
  detail::SmallVector<backend::Address, 16> buffers_;
  passes::TallyUse uses_[passes::most_tallies];
  std::int64_t items_ = 0;
  bool may_copy_ = false;
  std::unique_ptr<TallyCopy> copies_;
};

}  // namespace cubelet::host
