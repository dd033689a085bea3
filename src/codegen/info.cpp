#include <algorithm>
#include <bit>
#include <cstring>

#include "codegen/info_packer.hpp"
#include "ir/type.hpp"
#include "support/fail.hpp"
#include "support/shape.hpp"

namespace cubelet {
namespace {

static_assert(std::endian::native == std::endian::little, "The info block is packed for little-endian devices.");

/// Appends values to words, each at a multiple of its own size.
class WordWriter {
 public:
  explicit WordWriter(std::uint64_t* words) : words_(words) {}

  void put(std::uint64_t bits, int bytes) {
    word_ |= (bits & (~std::uint64_t{0} >> (64 - 8 * bytes))) << used_;
    used_ += 8 * bytes;
    if (used_ == 64) pad();
  }
  void pad() {
    if (used_ > 0) words_[count_++] = word_;
    word_ = 0;
    used_ = 0;
  }
  std::size_t count() const { return count_; }

 private:
  std::uint64_t* words_;
  std::size_t count_ = 0;
  std::uint64_t word_ = 0;
  int used_ = 0;
};

}  // namespace

void MetadataBuilder::register_tensor(std::int64_t length, const Shape& shape, const Shape& strides) {
  if (shape.rank() != strides.rank()) {
    fail(ErrorKind::argument, {}, "the shape {} and the strides {} differ in rank.", describe(shape),
         describe(strides));
  }
  lengths_.push_back(length);
  ranks_.push_back(shape.rank());
  for (const std::int64_t size : shape) shapes_.push_back(size);
  for (const std::int64_t stride : strides) strides_.push_back(stride);
}

MetadataBindingInfo InfoBuilder::finish(AddressType address_type) {
  using detail::InfoPacker;
  const std::int64_t largest = std::max(InfoPacker::largest_index(*this), InfoPacker::largest_extent(*this));
  if (address_type == AddressType::u32 && largest > detail::max_narrow) {
    fail(ErrorKind::argument, {}, "a size or an index of {} does not fit the address type u32. Use u64.", largest);
  }
  detail::InfoWords words;
  const std::size_t dynamic_offset = InfoPacker::pack(*this, address_type, words);
  *this = {};
  return {{words.begin(), words.end()}, dynamic_offset};
}

namespace detail {

std::size_t InfoPacker::pack(const InfoBuilder& info, AddressType address_type, InfoWords& words) {
  const int entry_bytes = address_type == AddressType::u32 ? 4 : 8;
  const MetadataBuilder& metadata = info.metadata;
  words.resize(scalars(info).size() + metadata.lengths_.size() + 2 * metadata.ranks_.size() +
               2 * metadata.shapes_.size());
  WordWriter out(words.data());

  unsigned groups = 0;
  for (const ScalarEntry& scalar : scalars(info)) groups |= 1U << static_cast<int>(scalar.elem);
  for (; groups != 0; groups &= groups - 1) {
    const auto elem = static_cast<Elem>(std::countr_zero(groups));
    for (const ScalarEntry& scalar : scalars(info)) {
      if (scalar.elem == elem) out.put(scalar.bits, elem == Elem::index ? entry_bytes : ir::size_of(elem));
    }
    out.pad();
  }

  for (const std::int64_t length : metadata.lengths_) out.put(length, entry_bytes);
  std::int64_t offset = 0;
  for (int shapes_then_strides = 0; shapes_then_strides < 2; ++shapes_then_strides) {
    for (const int rank : metadata.ranks_) {
      out.put(offset, entry_bytes);
      offset += rank;
    }
  }
  out.pad();

  const std::size_t dynamic_offset = out.count();
  for (const std::int64_t size : metadata.shapes_) out.put(size, entry_bytes);
  for (const std::int64_t stride : metadata.strides_) out.put(stride, entry_bytes);
  out.pad();
  words.resize(out.count());
  return dynamic_offset;
}

std::int64_t InfoPacker::largest_index(const InfoBuilder& info) {
  std::int64_t largest = 0;
  for (const ScalarEntry& scalar : scalars(info)) {
    const auto value = static_cast<std::int64_t>(scalar.bits);
    if (scalar.elem == Elem::index) largest = std::max({largest, value, ~value});
  }
  return largest;
}

std::int64_t InfoPacker::largest_extent(const InfoBuilder& info) {
  std::int64_t largest = 0;
  for (const std::int64_t length : info.metadata.lengths_) largest = std::max(largest, length);
  for (const std::int64_t size : info.metadata.shapes_) largest = std::max(largest, size);
  for (const std::int64_t stride : info.metadata.strides_) largest = std::max(largest, stride);
  return largest;
}

}  // namespace detail
}  // namespace cubelet
