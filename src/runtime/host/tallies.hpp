// An atomic takes a lock, and threads that count into the same bins take turns for each cache line. So a thread that
// has made enough updates of a tally goes on with a copy of its own, and the last to finish adds the copies up.
//
// The kernel gets one more buffer for each tally: an i64 in which it counts its locked updates, or null if no other
// thread has the tally's address, and it needs no lock.
#pragma once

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

/// The copies of those threads that have finished their part of a launch.
struct HandedIn {
  std::mutex mutex;
  std::int64_t items = 0;
  std::unique_ptr<TallyCopy> copies;
};

/// One thread's part of a launch.
class Tallier {
 public:
  /// `threads` may share the launch. Both arguments must outlive this.
  Tallier(std::span<const passes::Tally> tallies, const backend::Launch& launch, int threads);
  Tallier(const Tallier&) = delete;
  Tallier& operator=(const Tallier&) = delete;

  /// As this thread is to run its next items.
  const backend::Launch& launch() const { return own_; }
  /// How many of `wanted` items it should run before it calls `count`.
  std::int64_t next_piece(std::int64_t wanted) const;
  void count(std::int64_t items);
  /// After its last items, of `all_items` in the launch.
  void finish(HandedIn& others, std::int64_t all_items);

 private:
  std::int64_t bytes_of(std::size_t tally) const { return launch_.sizes[tallies_[tally].binding]; }
  /// Null unless it still takes locks.
  backend::Address& counter_of(std::size_t tally) { return buffers_[launch_.buffers.size() + tally]; }

  std::span<const passes::Tally> tallies_;
  const backend::Launch& launch_;
  int threads_;
  backend::Launch own_;
  detail::SmallVector<backend::Address, 16> buffers_;
  std::int64_t locked_[passes::most_tallies] = {}, items_ = 0;
  bool may_copy_ = false;
  std::unique_ptr<TallyCopy> copies_;
};

}  // namespace cubelet::host
