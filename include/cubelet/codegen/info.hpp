// The info block: a launch's scalars, lengths, shapes and strides, packed into 64-bit words.
//
// It has three sections, each aligned to 8 bytes:
// 1. Scalars, grouped by type in the order of `Elem`, each group padded to 8 bytes.
// 2. Address-sized entries: each buffer's length, each tensor's shape offset, then each tensor's stride offset.
//    Offsets count entries from the start of section 3.
// 3. All shapes, then all strides.
#pragma once

#include <cubelet/core/shape.hpp>
#include <cubelet/core/small_vector.hpp>
#include <vector>

namespace cubelet {
namespace detail {

struct ScalarEntry {
  std::uint64_t bits;
  Elem elem;
};

struct InfoPacker;

}  // namespace detail

/// A packed info block.
struct MetadataBindingInfo {
  std::vector<std::uint64_t> data;
  std::size_t dynamic_metadata_offset = 0;  ///< The word at which the shapes start.
};

/// Collects scalars. Those of one type keep their order.
class ScalarBuilder {
 public:
  /// A number, an `index_t`, or a plain struct, which counts as its words.
  template <class T>
  void push(const T& value) {
    constexpr detail::ElementType type = detail::element_type<T>();
    constexpr std::size_t word_bytes = sizeof(T) / (type.words > 0 ? type.words : 1);
    for (std::size_t offset = 0; offset < sizeof(T); offset += word_bytes) {
      std::uint64_t bits = 0;
      __builtin_memcpy(&bits, reinterpret_cast<const char*>(&value) + offset, word_bytes);
      push_bits(type.elem, bits);
    }
  }
  /// A scalar whose type is known only at run time, as it lies in memory, with zeros above. An index has 64 bits here.
  void push_bits(Elem elem, std::uint64_t bits) { entries_.push_back({bits, elem}); }

 private:
  friend detail::InfoPacker;
  detail::SmallVector<detail::ScalarEntry, 24> entries_;
};

/// Collects what a kernel knows about its buffers, in binding order.
class CUBELET_API MetadataBuilder {
 public:
  /// `length` is in elements.
  void register_array(std::int64_t length) { lengths_.push_back(length); }
  /// `length` is from the first element to the last, gaps included.
  void register_tensor(std::int64_t length, const Shape& shape, const Shape& strides);

 private:
  friend detail::InfoPacker;
  detail::SmallVector<std::int64_t, 16> lengths_;
  detail::SmallVector<int, 16> ranks_;
  detail::SmallVector<std::int64_t, 32> shapes_, strides_;
};

/// Packs an info block.
struct CUBELET_API InfoBuilder {
  ScalarBuilder scalars;
  MetadataBuilder metadata;

  /// Leaves the builder empty. Throws if a size or an index does not fit the address type.
  MetadataBindingInfo finish(AddressType address_type);
};

}  // namespace cubelet
