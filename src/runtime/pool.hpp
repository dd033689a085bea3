// Device memory in blocks that are kept for reuse.
//
// A block remembers the work that last used it, also while it is idle. So it can be handed out again at once: on the
// same stream the order is already right, and another stream waits as it would for any buffer.
#pragma once

#include <atomic>
#include <cubelet/core/small_vector.hpp>
#include <cubelet/runtime/device.hpp>
#include <list>
#include <mutex>
#include <thread>

#include "runtime/backend.hpp"

namespace cubelet::detail {

struct DeviceState;

/// A stream's submission number `ticket`. No stream means none.
struct Use {
  StreamState* stream;
  std::uint64_t ticket;
};

struct Block {
  static constexpr int unpooled = -1, wrapped = -2;

  DeviceState* device = nullptr;
  char* address = nullptr;
  std::int64_t bytes = 0;
  int size_class = unpooled;
  std::atomic<int> references = 1;
  std::uint64_t serial = 0;                ///< Rises with each allocation.
  std::optional<Location> filled_at = {};  ///< If `zeros` or `upload` made it.
  Block* next_idle = nullptr;

  // Of wrapped memory.
  bool is_read_only = false;
  std::function<void()> release_to_owner = {};

  // Under the device's lock.
  Use write = {};
  SmallVector<Use, 2> reads = {};  ///< Since the write, one per stream.
};

inline void retain(Block* block) { block->references.fetch_add(1, std::memory_order_relaxed); }
void release(Block* block) noexcept;

/// For sections of a few instructions. It costs one atomic operation, where a mutex costs two.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

class Pool {
 public:
  Pool(DeviceState& device, std::int64_t limit) : device_(device), limit_(limit) {}

  /// With one reference. Gives idle blocks back before it throws `out_of_memory`.
  Block* allocate(std::int64_t bytes, Location where);
  Block* wrap(void* address, std::int64_t bytes);
  /// Takes a block that has no reference left.
  void give_back(Block* block) noexcept;

  /// Gives memory back to the libraries that own it, where the work that used it has ended since its last buffer went.
  void release_retired() {
    if (has_retired_.load(std::memory_order_relaxed)) poll_retired();
  }

  void trim();
  void set_limit(std::int64_t bytes);
  void add_to(DeviceStats& stats);
  /// Blocks that are allocated from now on have a higher one.
  std::uint64_t last_serial();

 private:
  static constexpr int class_count = 8 * 56;

  Block* find_room(std::int64_t bytes, Location where);
  Block* allocate_new(std::int64_t bytes, int size_class);
  /// Under the lock.
  Block* hand_out(Block* block);
  /// Waits for the work that uses it first.
  void destroy(Block* block) noexcept;
  /// Keeps a block until its queued work is done, so that the host need not wait. False if there is none.
  bool retire(Block* block) noexcept;
  void poll_retired();

  struct Retired {
    std::unique_ptr<Block> block;
    std::vector<std::unique_ptr<backend::Event>> ends;
  };

  DeviceState& device_;
  std::mutex trimming_;  ///< So that when `trim` returns, what another thread was giving back is free too.
  SpinLock lock_;
  std::int64_t limit_, in_use_ = 0, peak_ = 0, reserved_ = 0, driver_allocations_ = 0;
  std::uint64_t serial_ = 0;
  Block* idle_[class_count] = {};
  std::mutex retiring_;
  std::list<Retired> retired_;
  std::atomic<bool> has_retired_ = false;
};

}  // namespace cubelet::detail
