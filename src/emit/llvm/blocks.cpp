#include "emit/llvm/blocks.hpp"

namespace cubelet::cpu {
namespace {

/// Transposes each square that a block of every vector forms. No shuffle leaves its block, so each is one instruction.
std::vector<Ref> transposed(Code& code, const std::vector<Ref>& rows) {
  const int width = static_cast<int>(rows.size()), count = length_of(rows[0]);
  const auto mix = [&](Ref first, Ref second, std::array<int, 4> picks) {
    const auto source = [&](int i) {
      const int pick = picks[i % width];
      return i / width * width + pick % width + pick / width * count;
    };
    return code.shuffle(first, sequence(count, source), second);
  };
  if (width == 2) return {mix(rows[0], rows[1], {0, 2}), mix(rows[0], rows[1], {1, 3})};
  std::vector<Ref> columns;
  for (const std::array<int, 4> half : {std::array{0, 4, 1, 5}, std::array{2, 6, 3, 7}}) {
    Ref upper = mix(rows[0], rows[1], half), lower = mix(rows[2], rows[3], half);
    for (const std::array<int, 4> pair : {std::array{0, 1, 4, 5}, std::array{2, 3, 6, 7}})
      columns.push_back(mix(upper, lower, pair));
  }
  return columns;
}

}  // namespace

std::vector<Ref> components_of(Code& code, std::span<const Ref> blocks) {
  const int width = length_of(blocks[0]);
  std::vector<Ref> rows;
  for (int row = 0; row < width; ++row) {
    std::vector<Ref> parts;
    for (std::size_t lane = row; lane < blocks.size(); lane += width) parts.push_back(blocks[lane]);
    rows.push_back(code.concatenate(parts));
  }
  return transposed(code, rows);
}

void store_blocks(Code& code, const std::vector<Ref>& components, std::span<const Ref> places) {
  const int width = static_cast<int>(components.size());
  const std::vector<Ref> rows = transposed(code, components);
  for (int lane = 0; lane < std::ssize(places); ++lane)
    code.store(code.slice(rows[lane % width], lane / width * width, width), places[lane]);
}

// AVX-512 picks any components from two registers with one instruction.
bool sorts_whole_registers(const Target& target, ir::Type type, int lanes) {
  return target.isa == Isa::avx512 && ir::size_of(type) == block_bytes && type.width <= 4 &&
         lanes * ir::size_of(type.elem) % target.register_bytes() == 0;
}

Ref sort_out(Code& code, Ref whole, int width, int component) {
  for (; width > 1; width /= 2, component /= 2)
    whole = code.shuffle(whole, sequence(length_of(whole) / 2, [&](int i) { return 2 * i + component % 2; }));
  return whole;
}

Ref interleave(Code& code, const std::vector<Ref>& components) {
  if (components.size() == 1) return components[0];
  std::vector<Ref> halves[2];
  for (std::size_t i = 0; i < components.size(); ++i) halves[i % 2].push_back(components[i]);
  Ref even = interleave(code, halves[0]), odd = interleave(code, halves[1]);
  const int length = length_of(even);
  return code.shuffle(even, sequence(2 * length, [&](int i) { return i / 2 + i % 2 * length; }), odd);
}

}  // namespace cubelet::cpu
