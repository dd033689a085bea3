#include "emit/llvm/runs.hpp"

#include <algorithm>
#include <map>

#include "emit/llvm/code.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;
using ir::Value;

constexpr int shortest_run = 4;
constexpr std::int64_t farthest = 1 << 12;

/// Lanes of one `run` differ just as their offsets do.
struct Place {
  int run = 0;
  std::int64_t offset = 0;
};
using Places = std::vector<Place>;

class RunFinder {
 public:
  RunFinder(const ir::Kernel& kernel, const passes::Uniformity& uniformity, int lanes)
      : kernel_(kernel), uniformity_(uniformity), lanes_(lanes) {}

  std::optional<Places> places_of(Value value) {
    const ir::Inst& inst = kernel_[value];
    Places places(lanes_);
    if (const passes::Spread& spread = uniformity_[value]; !spread.varying) {
      for (std::size_t lane = 0; lane < spread.offsets.size(); ++lane) places[lane].offset = spread.offsets[lane];
      return places;
    }
    if (--steps_ < 0 || !ir::is_pure(inst.op)) return std::nullopt;
    for (std::size_t i = 0; i < inst.operands.size(); ++i) {
      const std::optional<Places> own = places_of(inst.operands[i]);
      if (!own || !take_in(places, *own, factor_of(inst, i))) return std::nullopt;
    }
    return places;
  }

 private:
  /// By how much the result grows with an operand, if that is a small number.
  std::optional<std::int64_t> factor_of(const ir::Inst& inst, std::size_t operand) const {
    if (!ir::is_integer(inst.type.elem) || ir::size_of(inst.type.elem) < 4) return std::nullopt;
    if (inst.op == Op::add || inst.op == Op::sub) return inst.op == Op::sub && operand == 1 ? -1 : 1;
    const ir::Bits factor = inst.op == Op::mul ? kernel_.constant(inst.operands[1]).value_or(farthest) : farthest;
    return factor < farthest ? std::optional(static_cast<std::int64_t>(factor)) : std::nullopt;
  }

  /// False if that leaves too many runs, or lanes too far apart.
  bool take_in(Places& places, const Places& operand, std::optional<std::int64_t> factor) const {
    std::map<std::array<std::int64_t, 3>, int> runs;
    for (int lane = 0; lane < lanes_; ++lane) {
      const auto [run, offset] = operand[lane];
      Place& place = places[lane];
      place.run = runs.try_emplace({place.run, run, factor ? 0 : offset}, runs.size()).first->second;
      place.offset += factor.value_or(0) * offset;
      if (std::abs(place.offset) > farthest) return false;
    }
    return std::ssize(runs) * shortest_run <= lanes_;
  }

  const ir::Kernel& kernel_;
  const passes::Uniformity& uniformity_;
  int lanes_, steps_ = 24;
};

}  // namespace

std::vector<std::int64_t> Run::scalars(int width) const {
  return sequence(static_cast<int>(lanes.size()) * width, [&](int i) { return lanes[i / width] * width + i % width; });
}

std::vector<Run> find_runs(const ir::Kernel& kernel, const passes::Uniformity& uniformity, int lanes, Value value) {
  std::vector<Run> runs;
  const std::optional<Places> places =
      uniformity[value].varying ? RunFinder(kernel, uniformity, lanes).places_of(value) : std::nullopt;
  for (int lane = 0; places && lane < lanes; ++lane) {
    const Place place = (*places)[lane];
    Run& run = place.run < std::ssize(runs) ? runs[place.run] : runs.emplace_back();
    run.lanes.push_back(lane);
    run.offsets.push_back(place.offset - (*places)[run.lanes.front()].offset);
  }
  return runs;
}

}  // namespace cubelet::cpu
