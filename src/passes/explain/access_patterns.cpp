// Looks at the addresses that one plane sends to memory together. It says nothing of those that it cannot work out.
//
//   x[unit_pos * 8]       the plane touches 32 sectors of 32 bytes, where 4 would do
//   tile[unit_pos * 32]   all its units meet in one bank
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/explain/explain.hpp"
#include "passes/gpu/gpu.hpp"
#include "passes/uniformity.hpp"
#include "support/fail.hpp"

namespace cubelet::passes {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;

/// As on NVIDIA's and AMD's GPUs. Where a device's planes are narrower, its memory still serves about so many units.
constexpr int sector_bytes = 32, banks = 32, bank_bytes = 4, least_lanes = 32;

/// Writes `unit_pos` in terms of `lane`, for any plane of the cube.
Kernel in_lanes(const Kernel& kernel, int lanes) {
  const std::int64_t planes = (kernel.settings.cube_dim.product() + lanes - 1) / lanes;
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (kernel[old].op != Op::unit_pos) return out.copy(old);
    // Any number that the units of a plane agree on can stand for its position.
    const Value plane = out.apply_integer(Op::rem, out.append(Op::cube_pos, kernel.index()), planes);
    const Value first = out.natural(Op::mul, plane, out.integer(kernel.index(), lanes));
    const Value unit = out.natural(Op::add, first, out.append(Op::lane, kernel.index(), {}, lanes));
    return emit_on_axis(out, unit, kernel.settings.cube_dim, static_cast<int>(kernel[old].immediate));
  };
  return clean_up(rewrite_each(kernel, change));
}

/// Where a lane's address lies. Lanes of different rows are a multiple of some run-time stride apart.
struct Place {
  std::uint64_t row = 0;
  std::int64_t offset = 0;

  auto operator<=>(const Place&) const = default;
};
using Places = std::vector<Place>;

class Addresses {
 public:
  Addresses(const Kernel& kernel, int lanes)
      : kernel_(kernel),
        lanes_(lanes),
        uniformity_(Uniformity::across_lanes(kernel, lanes)),
        is_data_(kernel.insts.size()) {
    walk(kernel, [&](Value value) {
      const Inst& inst = kernel[value];
      const bool inherits =
          ir::is_pure(inst.op) && std::ranges::any_of(inst.operands, [&](Value v) { return is_data_[v]; });
      is_data_[value] = uniformity_[value].varying && (ir::is_access(inst.op) || inherits);
      if (uniformity_[value].varying) derive(value);
    });
  }

  /// Whether it comes from what each unit has loaded for itself.
  bool is_data(Value value) const { return is_data_[value]; }

  std::optional<Places> places(Value value) const {
    const Spread& spread = uniformity_[value];
    if (spread.varying) return derived_.contains(value) ? std::optional(derived_.at(value)) : std::nullopt;
    Places result(lanes_);
    for (std::size_t lane = 0; lane < spread.offsets.size(); ++lane) result[lane].offset = spread.offsets[lane];
    return result;
  }

 private:
  /// Goes on where the affine analysis stops: at a product with a number that is known only at run time.
  void derive(Value value) {
    const Inst& inst = kernel_[value];
    const bool keeps = inst.op == Op::convert || inst.op == Op::for_;
    if (!ir::is_integer(inst.type.elem) || (!keeps && inst.op != Op::add && inst.op != Op::mul)) return;
    const bool swaps = inst.op == Op::mul && uniformity_.is_uniform(inst.operands[0]);
    const Value second = inst.operands[swaps ? 0 : inst.operands.size() - 1];
    std::optional<Places> a = places(inst.operands[swaps ? 1 : 0]);
    const std::optional<Places> b = places(second);
    if (!a || !b || (inst.op != Op::add && inst.op != Op::convert && !uniformity_.is_uniform(second))) return;
    const std::optional<ir::Bits> factor = kernel_.constant(second);
    for (int lane = 0; lane < lanes_ && !keeps; ++lane) {
      Place& place = (*a)[lane];
      const auto offset = static_cast<std::uint64_t>(place.offset);
      if (inst.op == Op::add) {
        place = {place.row + (*b)[lane].row, static_cast<std::int64_t>(offset + (*b)[lane].offset)};
      } else if (factor) {
        place = {place.row * *factor, static_cast<std::int64_t>(offset * ir::to_integer(inst.type.elem, *factor))};
      } else {
        place = {(place.row + offset) * stand_in_for(second)};
      }
    }
    derived_[value] = std::move(*a);
  }

  /// Small multiples of these do not meet by chance.
  static std::uint64_t stand_in_for(Value stride) { return (2 * std::uint64_t{stride} + 1) * 0x9e3779b97f4a7c15; }

  const Kernel& kernel_;
  int lanes_;
  Uniformity uniformity_;
  std::vector<bool> is_data_;
  std::map<Value, Places> derived_;
};

/// The blocks of `block_bytes` that the lanes touch.
std::set<Place> blocks_of(const Places& places, ir::Type type, int block_bytes) {
  const std::int64_t least = std::ranges::min(places, {}, &Place::offset).offset;
  std::set<Place> blocks;
  for (const Place place : places) {
    const std::uint64_t first = (static_cast<std::uint64_t>(place.offset) - least) * ir::size_of(type.elem);
    for (int byte = 0; byte < ir::size_of(type); ++byte) {
      blocks.insert({place.row, static_cast<std::int64_t>((first + byte) / block_bytes)});
    }
  }
  return blocks;
}

std::int64_t rounds_for(const Places& places, ir::Type type, int bytes_a_round) {
  return (std::ssize(places) * ir::size_of(type) + bytes_a_round - 1) / bytes_a_round;
}

std::optional<std::string> on_coalescing(const std::string& access, ir::Type type, const Places& places) {
  const std::int64_t touched = std::ssize(blocks_of(places, type, sector_bytes));
  // Neighbours in a row of elements of 4 bytes are the measure, so that a few short rows of narrow ones pass.
  const std::int64_t needed = rounds_for(places, type, sector_bytes),
                     usual = rounds_for(places, Elem::u32, sector_bytes);
  if (touched < 2 * std::max(needed, usual)) return std::nullopt;
  return fmt::format(
      "uncoalesced: in {}, {} units touch {} sectors of {} bytes, where {} would do. "
      "Let units that are neighbours on x use neighbouring elements.",
      access, places.size(), touched, sector_bytes, needed);
}

std::optional<std::string> on_banks(const std::string& access, ir::Type type, const Places& places) {
  if (std::ranges::any_of(places, &Place::row)) return std::nullopt;
  std::int64_t words[banks] = {};
  for (const Place word : blocks_of(places, type, bank_bytes)) ++words[word.offset % banks];
  const std::int64_t rounds = std::ranges::max(words), needed = rounds_for(places, type, banks * bank_bytes);
  if (rounds < 2 * needed) return std::nullopt;
  return fmt::format("bank conflict: {} takes {} rounds, where {} would do. Pad each row by one element, or swizzle.",
                     access, rounds, needed);
}

}  // namespace

void note_access_patterns(Remarks& remarks, const Kernel& optimised, std::size_t own_memories) {
  const int lanes = std::max(optimised.settings.device.plane_dim, least_lanes);
  const auto units = static_cast<std::size_t>(std::min<std::int64_t>(optimised.settings.cube_dim.product(), lanes));
  const Kernel kernel = in_lanes(optimised, lanes);
  const Addresses addresses(kernel, lanes);
  walk(kernel, [&](Value value) {
    const Inst& inst = kernel[value];
    if (!ir::is_access(inst.op) || inst.immediate >= own_memories || units == 1) return;
    const ir::Space space = kernel.memories[inst.immediate].space;
    const std::string access = describe_access(kernel, inst);
    std::optional<std::string> text;
    if (std::optional<Places> places = addresses.places(inst.operands[0])) {
      places->resize(units);
      if (space == ir::Space::global) text = on_coalescing(access, kernel.accessed_type(inst), *places);
      if (space == ir::Space::shared) text = on_banks(access, kernel.accessed_type(inst), *places);
    } else if (space == ir::Space::global && addresses.is_data(inst.operands[0])) {
      text = fmt::format("{}: the addresses of {} come from data, so each unit may need a sector of its own.",
                         inst.op == Op::load ? "gather" : "scatter", access);
    }
    if (text) remarks.push_back({inst.location, std::move(*text)});
  });
}

}  // namespace cubelet::passes
