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

}  // namespace cubelet::cpu
