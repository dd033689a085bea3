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

/// Null if there is no room.
std::unique_ptr<TallyCopy> make_copy(const Tally& tally, std::int64_t bytes) {
  std::unique_ptr<TallyCopy> copy(new (std::nothrow) TallyCopy);
  if (copy) copy->elements.reset(operator new(bytes, alignment, std::nothrow));
  if (!copy || !copy->elements) return nullptr;
  const ir::Bits identity = identity_of(tally);
  if (ir::size_of(tally.elem) == 8) {
    std::fill_n(static_cast<std::uint64_t*>(copy->elements.get()), bytes / 8, identity);
  } else {
    std::fill_n(static_cast<std::uint32_t*>(copy->elements.get()), bytes / 4, static_cast<std::uint32_t>(identity));
  }
  return copy;
}

}  // namespace

void TallyCopy::Free::operator()(void* address) const { operator delete(address, alignment); }

Tallier::Tallier(std::span<const Tally> tallies, const backend::Launch& launch, int threads)
    : tallies_(tallies), launch_(launch), threads_(threads), own_(launch) {
  buffers_.assign(launch.buffers.data(), launch.buffers.size());
  for (std::size_t i = 0; i < tallies.size(); ++i) buffers_.push_back(threads == 1 ? nullptr : &locked_[i]);
  own_.buffers = buffers_;
  count(0);
}

// A thread finds out soon that it needs a copy, and yet runs few pieces if it does not.
std::int64_t Tallier::next_piece(std::int64_t wanted) const {
  return may_copy_ ? std::min(wanted, std::max<std::int64_t>(items_, 1)) : wanted;
}

void Tallier::count(std::int64_t items) {
  // A locked update takes about as long as one thread needs to add up so many bytes of copies.
  constexpr std::int64_t bytes_for_update = 256, free_bytes = 4096;
  items_ += items;
  may_copy_ = false;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    if (counter_of(i) == nullptr || bytes_of(i) > most_bytes_of_all_copies / threads_ / std::ssize(tallies_)) continue;
    const bool is_due = (bytes_of(i) - free_bytes) * threads_ <= locked_[i] * bytes_for_update;
    std::unique_ptr<TallyCopy> copy = is_due ? make_copy(tallies_[i], bytes_of(i)) : nullptr;
    may_copy_ = may_copy_ || !is_due;
    if (!copy) continue;
    buffers_[tallies_[i].binding] = copy->elements.get();
    counter_of(i) = nullptr;
    copy->tally = i;
    copy->next = std::move(copies_);
    copies_ = std::move(copy);
  }
}

void Tallier::finish(HandedIn& others, std::int64_t all_items) {
  if (items_ == 0) return;
  const std::lock_guard lock(others.mutex);
  while (copies_) {
    std::unique_ptr<TallyCopy> rest = std::exchange(copies_->next, std::move(others.copies));
    others.copies = std::exchange(copies_, std::move(rest));
  }
  if ((others.items += items_) < all_items) return;
  const platform::DefaultFloatMode float_mode;
  for (others.items = 0; others.copies; others.copies = std::move(others.copies->next)) {
    const std::size_t i = others.copies->tally;
    add_copy(tallies_[i], launch_.buffers[tallies_[i].binding], others.copies->elements.get(), bytes_of(i));
  }
}

}  // namespace cubelet::host
