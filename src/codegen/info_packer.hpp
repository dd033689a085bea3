#pragma once

#include <cubelet/codegen/info.hpp>

namespace cubelet::detail {

using InfoWords = SmallVector<std::uint64_t, 32>;

/// The largest size, stride or index that the address type `u32` takes.
inline constexpr std::int64_t max_narrow = 0x7fffffff;

/// What a launch needs of an `InfoBuilder`, without emptying it or allocating.
struct InfoPacker {
  /// Gives the word at which the shapes start. Entries that are too wide are cut.
  static std::size_t pack(const InfoBuilder& info, AddressType address_type, InfoWords& words);
  /// The `Index` scalar that is furthest from fitting in 31 bits, as a number that fits just when it does.
  static std::int64_t largest_index(const InfoBuilder& info);
  static std::int64_t largest_extent(const InfoBuilder& info);

  static std::span<const ScalarEntry> scalars(const InfoBuilder& info) { return info.scalars.entries_; }
  static std::span<ScalarEntry> scalars(InfoBuilder& info) { return info.scalars.entries_; }
};

}  // namespace cubelet::detail
