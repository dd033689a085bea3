#include "runtime/pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/device_state.hpp"
#include "support/fail.hpp"

namespace cubelet::detail {
namespace {

constexpr std::int64_t smallest_block = 256;
/// Idle blocks of sizes that nobody asks for any more are given back once they come to this, and to the peak in use.
constexpr std::int64_t tolerated_idle_bytes = std::int64_t{256} << 20;

struct SizeClass {
  int index;
  std::int64_t bytes;
};

/// Eight to each doubling, so that at most an eighth is wasted.
SizeClass size_class_of(std::int64_t bytes) {
  const auto last = static_cast<std::uint64_t>(std::max(bytes, smallest_block) - 1);
  const int shift = static_cast<int>(std::bit_width(last)) - 4;
  const auto steps = static_cast<std::int64_t>(last >> shift);
  return {(shift - 4) * 8 + static_cast<int>(steps) - 8, (steps + 1) << shift};
}

}  // namespace

void release(Block* block) noexcept {
  // The last owner needs no atomic change, since nobody else can add a reference.
  if (block->references.load(std::memory_order_acquire) == 1 ||
      block->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    block->device->pool.give_back(block);
  }
}

Block* Pool::allocate(std::int64_t bytes, Location where) {
  Block* const block = find_room(bytes, where);
  if (!device_.capabilities.checks_kernels) return block;
  try {
    device_.backend->mark_fresh(block->address, bytes);
  } catch (...) {
    release(block);
    throw;
  }
  return block;
}

Block* Pool::find_room(std::int64_t bytes, Location where) {
  const SizeClass size = size_class_of(bytes);
  bool hoards = false;
  {
    const std::lock_guard guard(lock_);
    if (Block* const block = idle_[size.index]) {
      idle_[size.index] = block->next_idle;
      return hand_out(block);
    }
    hoards = reserved_ - in_use_ > std::max(tolerated_idle_bytes, peak_);
  }
  if (hoards) trim();
  if (Block* const block = allocate_new(size.bytes, size.index)) return block;
  trim();
  if (Block* const block = allocate_new(size.bytes, size.index)) return block;
  if (Block* const block = allocate_new(std::max<std::int64_t>(bytes, 1), Block::unpooled)) return block;

  const std::lock_guard guard(lock_);
  fail(ErrorKind::out_of_memory, where,
       "{} has no room for {} bytes. Buffers hold {} bytes, and the limit is {}.\n"
       "Drop buffers that are no longer needed, or work on smaller parts.",
       device_.title(), bytes, in_use_, limit_);
}

Block* Pool::allocate_new(std::int64_t bytes, int size_class) {
  auto block = std::make_unique<Block>();
  {
    const std::lock_guard guard(lock_);
    if (bytes > limit_ - reserved_) return nullptr;
    reserved_ += bytes;
  }
  const auto unreserve = [&] {
    const std::lock_guard guard(lock_);
    reserved_ -= bytes;
  };
  try {
    block->address = static_cast<char*>(device_.backend->allocate(bytes));
  } catch (...) {
    unreserve();
    throw;
  }
  if (block->address == nullptr) {
    unreserve();
    return nullptr;
  }
  block->device = &device_;
  block->bytes = bytes;
  block->size_class = size_class;
  const std::lock_guard guard(lock_);
  ++driver_allocations_;
  return hand_out(block.release());
}

Block* Pool::hand_out(Block* block) {
  block->references.store(1, std::memory_order_relaxed);
  block->serial = ++serial_;
  block->filled_at.reset();
  in_use_ += block->bytes;
  peak_ = std::max(peak_, in_use_);
  return block;
}

Block* Pool::wrap(void* address, std::int64_t bytes) {
  auto block = std::make_unique<Block>();
  block->device = &device_;
  block->address = static_cast<char*>(address);
  block->bytes = bytes;
  block->size_class = Block::wrapped;
  return block.release();
}

void Pool::give_back(Block* block) noexcept {
  if (block->size_class != Block::wrapped) {
    const std::lock_guard guard(lock_);
    in_use_ -= block->bytes;
    if (block->size_class != Block::unpooled && reserved_ <= limit_) {
      block->next_idle = std::exchange(idle_[block->size_class], block);
      return;
    }
  } else if (block->release_to_owner && !device_.capabilities.host_memory && retire(block)) {
    return;
  }
  destroy(block);
}

bool Pool::retire(Block* block) noexcept {
  Retired retired;
  try {
    const std::lock_guard guard(device_.mutex);
    const auto mark_end = [&](Use use) {
      if (!is_known_done(use)) retired.ends.push_back(use.stream->queue->record_event());
    };
    mark_end(block->write);
    for (const Use read : block->reads) mark_end(read);
  } catch (const Error&) {
    return false;
  }
  if (retired.ends.empty()) return false;
  retired.block.reset(block);
  const std::lock_guard guard(retiring_);
  retired_.push_back(std::move(retired));
  has_retired_ = true;
  return true;
}

void Pool::poll_retired() {
  std::list<Retired> done;
  {
    const std::lock_guard guard(retiring_);
    for (auto next = retired_.begin(); next != retired_.end();) {
      const auto entry = next++;
      if (std::ranges::all_of(entry->ends, &backend::Event::is_done)) done.splice(done.end(), retired_, entry);
    }
    has_retired_ = !retired_.empty();
  }
  // Under no lock, since an owner may take its own, or use the device.
  for (const Retired& retired : done) retired.block->release_to_owner();
}

void Pool::destroy(Block* block) noexcept {
  const std::unique_ptr<Block> owned(block);
  try {
    wait_until_done(block->write);
    for (const Use read : block->reads) wait_until_done(read);
  } catch (const Error&) {  // The device is lost, and the next call says so.
  }
  if (block->release_to_owner) block->release_to_owner();
  if (block->size_class == Block::wrapped) return;
  device_.backend->release(block->address, block->bytes);
  const std::lock_guard guard(lock_);
  reserved_ -= block->bytes;
}

void Pool::trim() {
  const std::lock_guard trimming(trimming_);
  for (Block*& list : idle_) {
    std::unique_lock guard(lock_);
    Block* block = std::exchange(list, nullptr);
    guard.unlock();
    while (block != nullptr) destroy(std::exchange(block, block->next_idle));
  }
}

void Pool::set_limit(std::int64_t bytes) {
  std::unique_lock guard(lock_);
  limit_ = bytes;
  const bool is_over = reserved_ > limit_;
  guard.unlock();
  if (is_over) trim();
}

void Pool::add_to(DeviceStats& stats) {
  const std::lock_guard guard(lock_);
  stats.bytes_in_use = in_use_;
  stats.peak_bytes_in_use = peak_;
  stats.bytes_reserved = reserved_;
  stats.driver_allocations = driver_allocations_;
}

std::uint64_t Pool::last_serial() {
  const std::lock_guard guard(lock_);
  return serial_;
}

}  // namespace cubelet::detail
