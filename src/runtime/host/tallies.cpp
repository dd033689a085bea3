#include "runtime/host/tallies.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <new>
#include <utility>

#include "support/platform.hpp"

namespace cubelet::host {
namespace {

using ir::Op;
using passes::Tally;

constexpr std::int64_t most_bytes_of_all_copies = std::int64_t{256} << 20;
constexpr std::int64_t block_bytes = 64 << 10;
constexpr std::align_val_t alignment{backend::allocation_alignment};

/// -0 is the float that changes no other.
ir::Bits identity_of(const Tally& tally) {
  return ir::is_float(tally.elem) ? ir::from_double(tally.elem, -0.0) : ir::identity(tally.combine, tally.elem);
}

template <class T>
using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T, class Combine>
void combine_each(const Tally& tally, T* __restrict to, const T* __restrict from, std::int64_t count, Combine combine) {
  const auto identity = static_cast<Word<T>>(identity_of(tally));
  const auto was_updated = [&](std::int64_t i) { return std::bit_cast<Word<T>>(from[i]) != identity; };
  if (tally.may_have_gaps != 0) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (was_updated(i)) to[i] = combine(to[i], from[i]);
    }
    return;
  }
  // A sum would change the bits of a signalling NaN.
  for (std::int64_t i = 0; i < count; ++i) {
    const auto old = std::bit_cast<Word<T>>(to[i]), changes = old ^ std::bit_cast<Word<T>>(combine(to[i], from[i]));
    to[i] = std::bit_cast<T>(old ^ (changes & (Word<T>{0} - was_updated(i))));
  }
}

template <class T>
void add_copy_as(const Tally& tally, void* to, const void* from, std::int64_t bytes) {
  const auto with = [&](auto combine) {
    combine_each(tally, static_cast<T*>(to), static_cast<const T*>(from), bytes / std::int64_t{sizeof(T)}, combine);
  };
  if constexpr (std::is_integral_v<T>) {
    if (tally.combine == Op::min) return with([](T a, T b) { return std::min(a, b); });
    if (tally.combine == Op::max) return with([](T a, T b) { return std::max(a, b); });
  }
  if constexpr (std::is_unsigned_v<T>) {
    if (tally.combine == Op::bit_and) return with(std::bit_and());
    if (tally.combine == Op::bit_or) return with(std::bit_or());
    if (tally.combine == Op::bit_xor) return with(std::bit_xor());
  }
  if constexpr (!std::is_integral_v<T> || std::is_unsigned_v<T>) with(std::plus());
}

void add_copy(const Tally& tally, void* to, const void* from, std::int64_t bytes) {
  const bool is_wide = ir::size_of(tally.elem) == 8;
  const bool needs_sign = ir::is_signed(tally.elem) && (tally.combine == Op::min || tally.combine == Op::max);
  const auto add = ir::is_float(tally.elem) ? (is_wide ? add_copy_as<double> : add_copy_as<float>)
                   : needs_sign             ? (is_wide ? add_copy_as<std::int64_t> : add_copy_as<std::int32_t>)
                                            : (is_wide ? add_copy_as<std::uint64_t> : add_copy_as<std::uint32_t>);
  add(tally, to, from, bytes);
}

/// Null if there is no room. Its elements are not set.
std::unique_ptr<TallyCopy> make_copy(std::size_t tally, std::int64_t bytes) {
  std::unique_ptr<TallyCopy> copy(new (std::nothrow) TallyCopy{.tally = tally, .elements = {}, .next = {}});
  if (copy) copy->elements.reset(operator new(bytes, alignment, std::nothrow));
  return copy && copy->elements ? std::move(copy) : nullptr;
}

void fill_with_identity(const Tally& tally, void* elements, std::int64_t bytes) {
  const ir::Bits identity = identity_of(tally);
  if (ir::size_of(tally.elem) == 8) {
    std::fill_n(static_cast<std::uint64_t*>(elements), bytes / 8, identity);
  } else {
    std::fill_n(static_cast<std::uint32_t*>(elements), bytes / 4, static_cast<std::uint32_t>(identity));
  }
}

}  // namespace

void TallyCopy::Free::operator()(void* address) const { operator delete(address, alignment); }

void SharedTallies::start() {
  for (std::atomic<int>& threads : stopped_) threads.store(0, std::memory_order_relaxed);
}

void SharedTallies::hand_in(std::unique_ptr<TallyCopy> copies) {
  const std::lock_guard lock(mutex_);
  while (copies) {
    std::unique_ptr<TallyCopy> rest = std::exchange(copies->next, std::move(copies_));
    copies_ = std::exchange(copies, std::move(rest));
  }
}

std::int64_t SharedTallies::count_blocks(std::span<const Tally> tallies, const backend::Launch& launch) const {
  std::int64_t longest = 0;
  for (const TallyCopy* copy = copies_.get(); copy != nullptr; copy = copy->next.get())
    longest = std::max(longest, launch.sizes[tallies[copy->tally].binding]);
  return (longest + block_bytes - 1) / block_bytes;
}

void SharedTallies::add_up(std::span<const Tally> tallies, const backend::Launch& launch, std::int64_t first_block,
                           std::int64_t end_block) const {
  const platform::DefaultFloatMode float_mode;
  for (std::int64_t start = first_block * block_bytes; start < end_block * block_bytes; start += block_bytes) {
    for (const TallyCopy* copy = copies_.get(); copy != nullptr; copy = copy->next.get()) {
      const Tally& tally = tallies[copy->tally];
      const std::int64_t bytes = std::min(block_bytes, launch.sizes[tally.binding] - start);
      if (bytes <= 0) continue;
      add_copy(tally, static_cast<char*>(launch.buffers[tally.binding]) + start,
               static_cast<const char*>(copy->elements.get()) + start, bytes);
    }
  }
}

void SharedTallies::free_copies() {
  while (copies_) copies_ = std::move(copies_->next);
}

Tallier::Tallier(std::span<const Tally> tallies, const backend::Launch& launch, int threads, SharedTallies* shared)
    : tallies_(tallies), launch_(launch), threads_(threads), shared_(shared), own_(launch) {
  buffers_.assign(launch.buffers.data(), launch.buffers.size());
  static passes::TallyUse::Lock locks[passes::TallyUse::lock_count];
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    uses_[i].locks = locks;
    buffers_.push_back(threads == 1 ? nullptr : &uses_[i]);
  }
  own_.buffers = buffers_;
  count(0);
}

// A thread finds out soon that it needs a copy, and yet runs few pieces if it does not.
std::int64_t Tallier::next_piece(std::int64_t wanted) const {
  return may_copy_ ? std::min(wanted, std::max<std::int64_t>(items_, 1)) : wanted;
}

void Tallier::count(std::int64_t items) {
  // A locked update takes about as long as to fill and add up so many bytes of copies.
  constexpr std::int64_t bytes_for_lock = 256, free_bytes = 4096;
  items_ += items;
  may_copy_ = false;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    if (use_of(i) == nullptr || bytes_of(i) > most_bytes_of_all_copies / threads_ / std::ssize(tallies_)) continue;
    const bool is_due =
        (bytes_of(i) - free_bytes) * threads_ <= uses_[i].looks * (bytes_for_lock / Tally::looks_in_lock);
    may_copy_ = may_copy_ || !is_due;
    if (is_due) stop_locking(i);
  }
}

// A thread only says that it has stopped once it is sure of a copy.
void Tallier::stop_locking(std::size_t tally) {
  std::unique_ptr<TallyCopy> copy = make_copy(tally, bytes_of(tally));
  if (!copy) return;
  use_of(tally) = nullptr;
  if (shared_->stop_locking(tally, threads_)) return;
  fill_with_identity(tallies_[tally], copy->elements.get(), bytes_of(tally));
  buffers_[tallies_[tally].binding] = copy->elements.get();
  copy->next = std::move(copies_);
  copies_ = std::move(copy);
}

void Tallier::finish() {
  if (items_ > 0 && copies_) shared_->hand_in(std::move(copies_));
}

}  // namespace cubelet::host
