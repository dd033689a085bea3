// The fake driver: tensor maps. Each function refuses what cuda.h says that the real one may.
#include "descriptor.hpp"

#include <cstring>

#include "state.hpp"

namespace cubelet::cuda {
namespace {

using shim::Map;
using Sizes = const std::uint64_t*;

struct Common {
  Descriptor* out;
  int type;
  unsigned rank;
  void* address;
  Sizes sizes, strides;
  const unsigned* steps;
  int interleave, swizzle, promotion, fill;
};

const char* fill_in(Map& map, const Common& given) {
  if (reinterpret_cast<Pointer>(given.out) % 64 != 0) return "a tensor map that is not aligned";
  if (current()->architecture < (map.kind == Map::wide ? 100 : 90)) return "a tensor map that this GPU lacks";
  if (given.type < 0 || given.type > code::map_bf16 || given.interleave != code::no_interleave || given.swizzle < 0 ||
      given.swizzle > 3 || given.promotion < 0 || given.promotion > 3 || given.fill < 0 || given.fill > 1) {
    return "an option of a tensor map that the shim does not know";
  }
  if (given.fill == 1 && given.type < code::map_f16) return "integers that are filled with NaN";
  if (reinterpret_cast<Pointer>(given.address) % 16 != 0) return "a tensor that is not aligned";
  map.type = given.type, map.rank = given.rank, map.swizzle = given.swizzle, map.fills_nan = given.fill;
  map.address = static_cast<unsigned char*>(given.address);
  for (unsigned i = 0; i < given.rank; ++i) {
    map.sizes[i] = given.sizes[i];
    map.strides[i] = i == 0 ? map.element_bytes() : given.strides[i - 1];
    map.steps[i] = i == 0 ? 1 : given.steps[i];
    if (map.sizes[i] == 0 || map.sizes[i] > 1ULL << 32) return "a tensor's size out of range";
    if (i > 0 && (map.strides[i] % 16 != 0 || map.strides[i] >= 1ULL << 40)) return "a tensor's stride out of range";
    if (given.steps[i] == 0 || given.steps[i] > 8) return "an element stride out of range";
  }
  const int row = map.box[0] * map.element_bytes();
  if (row % 16 != 0 || (map.swizzle != 0 && row > 16 << map.swizzle)) return "a box whose rows have the wrong size";
  std::memcpy(given.out, &map, sizeof map);
  return nullptr;
}

int encode(Map map, const Common& given, const char* fault) {
  return in_context(nullptr, [&] {
    const char* const why = fault != nullptr ? fault : fill_in(map, given);
    return why == nullptr ? code::success : refuse(code::invalid_value, why);
  });
}

int encode_pixels(Map::Kind kind, const Common& given, const int* lower, const int* upper, unsigned channels,
                  unsigned pixels) {
  Map map{};
  map.kind = kind;
  if (given.rank < 3 || given.rank > 5) return encode(map, given, "a rank out of range");
  const char* fault =
      channels == 0 || channels > 256 || pixels == 0 || pixels > 1024 ? "a column out of range" : nullptr;
  if (kind == Map::wide && given.swizzle < 2) fault = "a swizzle that wide maps lack";
  const int reach = kind == Map::wide || given.rank == 3 ? 32768 : given.rank == 4 ? 128 : 16;
  for (unsigned i = 0; i < (kind == Map::wide ? 1 : given.rank - 2); ++i) {
    if (lower[i] < -reach || lower[i] >= reach || upper[i] < -reach || upper[i] >= reach)
      fault = "a corner out of range";
    if (static_cast<std::int64_t>(given.sizes[i + 1]) + upper[i] - lower[i] <= 0) fault = "a box of no area";
    map.lower[i + 1] = static_cast<std::int16_t>(lower[i]), map.upper[i + 1] = static_cast<std::int16_t>(upper[i]);
  }
  map.box[0] = channels, map.box[1] = pixels;
  return encode(map, given, fault);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuTensorMapEncodeTiled(Descriptor* out, int type, unsigned rank, void* address, Sizes sizes, Sizes strides,
                           const unsigned* box, const unsigned* steps, int interleave, int swizzle, int promotion,
                           int fill) {
  Map map{};
  map.kind = Map::tiled;
  const char* fault = rank == 0 || rank > 5 ? "a rank out of range" : nullptr;
  for (unsigned i = 0; i < rank && fault == nullptr; ++i) {
    if (box[i] == 0 || box[i] > 256) fault = "a box out of range";
    map.box[i] = box[i];
  }
  return encode(map, {out, type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill}, fault);
}

int cuTensorMapEncodeIm2col(Descriptor* out, int type, unsigned rank, void* address, Sizes sizes, Sizes strides,
                            const int* lower, const int* upper, unsigned channels, unsigned pixels,
                            const unsigned* steps, int interleave, int swizzle, int promotion, int fill) {
  const Common given{out, type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill};
  return encode_pixels(Map::im2col, given, lower, upper, channels, pixels);
}

int cuTensorMapEncodeIm2colWide(Descriptor* out, int type, unsigned rank, void* address, Sizes sizes, Sizes strides,
                                int lower, int upper, unsigned channels, unsigned pixels, const unsigned* steps,
                                int interleave, int mode, int swizzle, int promotion, int fill) {
  const Common given{out, type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill};
  return encode_pixels(Map::wide, given, &lower, &upper, channels, mode == code::wide_by_pixels ? pixels : 128);
}
}
#pragma GCC visibility pop

}  // namespace cubelet::cuda
