// Emits a kernel that was cut into gangs as vector code with masks.
//
// A uniform value is a scalar, or a vector of its own width. An affine one is the scalar of lane 0. A varying one is
// one vector, with each lane's components side by side. Code runs only while some lane is on, so uniform code needs no
// mask.
#pragma once

#include "emit/llvm/access.hpp"
#include "emit/llvm/lines.hpp"
#include "emit/llvm/runs.hpp"
#include "emit/llvm/variant.hpp"

namespace cubelet::cpu {

inline Elem stored_elem(Elem elem) { return elem == Elem::boolean ? Elem::u8 : elem; }

/// What the function that is being emitted was given.
struct Frame {
  Ref launch = nullptr, scratch = nullptr;
  std::array<Ref, 3> cube_pos = {};  ///< As wide as an `Index`. Null in a called function.
  Ref mask = nullptr;
  std::vector<Ref> parameters = {};
  Ref bits_against_streaming = nullptr;  ///< If given, an i64 that is all ones where no store is to stream.
};

class Body {
 public:
  Body(Code& code, Lines& lines, Variant& variant, Frame frame);

  /// Emits a region that no jump leaves.
  void emit(ir::RegionId region) { emit_region(region, nullptr); }
  /// As the value is held.
  Ref held(ir::Value value);
  /// With every lane's components.
  Ref varying(ir::Value value);
  /// Of `held(value)`.
  static LLVMTypeRef held_type(const Code& code, const Variant& variant, ir::Value value);

 private:
  struct Loop {
    Block latch, exit;
    bool is_masked;  ///< Its jumps switch lanes off rather than branch.
    Ref going_on;    ///< A variable: the lanes that have reached a `continue`.
  };

  /// An integer in lane 0, and how much each lane adds.
  struct Progression {
    Ref first, step;
  };

  /// A position in lane 0, and how far from it each lane's is, as an i64.
  struct Distances {
    Ref first = nullptr;
    std::vector<Ref> from_first;
  };

  const passes::Spread& spread(ir::Value value) const { return variant_.uniformity[value]; }
  bool is_uniform(ir::Value value) const { return spread(value).is_uniform(); }

  // body.cpp
  void define(ir::Value value, Ref as_held);
  Ref spread_over_lanes(ir::Value value, Ref own);
  /// Null unless other parts use the value.
  Ref export_address(ir::Value value);
  Ref get(ir::Value variable);
  void set(ir::Value variable, Ref as_held);
  Ref emit_inst(ir::Value value);
  Ref emit_source(const ir::Inst& inst);
  Ref emit_map(ir::Value value);
  Ref emit_vector(ir::Value value);
  Ref emit_call(const ir::Inst& inst);
  Ref blend(ir::Value set);
  void emit_set(ir::Value value);
  void emit_report(const ir::Inst& inst);
  /// `value` as something with the spread of `like` is held.
  Ref held_like(ir::Value value, ir::Value like);
  /// A mask for each lane as one for each component.
  Ref per_component(Ref mask, int width);
  /// A value of 4 bytes as a word for each lane.
  Ref as_words(ir::Value value);
  /// A vector of lanes as `value` is held: lane 0 alone if that is uniform.
  Ref as_held(ir::Value value, Ref lanes);
  Ref to_component(Ref scalar, Elem elem);
  Ref from_component(Ref component, Elem elem);
  Ref combine(ir::Op op, Elem elem, Ref a, Ref b);
  Ref launch_field(LLVMTypeRef type, std::size_t offset);

  // control.cpp. A bool says whether the end can be reached. When no lane is left on, they go to `when_empty`.
  bool emit_region(ir::RegionId region, Block when_empty);
  bool emit_statement(ir::Value value, Block when_empty);
  void emit_part(std::span<const ir::Value> insts);
  void emit_branch(const ir::Inst& inst, Block when_empty);
  void emit_lanes_leaving(const ir::Inst& inst, Block when_empty);
  void emit_jump(ir::Op op, Block when_empty);
  std::vector<ir::Value> find_exports_of(ir::Value loop) const;
  void emit_loop(ir::Value loop);
  void emit_rounds(ir::Value loop, Ref counter, bool while_all_stay);
  Ref counter_is_short(ir::Value loop, bool in_every_lane);
  bool can_peel(ir::Value loop);
  void go_on_unless_empty(Block when_empty);

  // addresses.cpp
  std::size_t binding_of(std::uint64_t memory) const;
  Ref buffer_at(std::size_t binding);
  Ref base_of(std::uint64_t memory);
  Ref guard_mask(const ir::Inst& inst);
  Ref address_in_lane_0(const ir::Inst& inst, std::int64_t displacement);
  bool is_private(const ir::Inst& access) const;
  Ref address_near_memory(const ir::Inst& inst, std::int64_t displacement);
  Ref length_of_buffer(std::uint64_t memory);
  Ref readable_base_of(const ir::Inst& access);
  Ref last_position_of(const ir::Inst& load);
  std::optional<Progression> as_progression(ir::Value value, int depth);
  void describe_distances(ir::Value address, Access& access);
  void describe_windows(const ir::Inst& load, Access& access);
  Access describe_access(const ir::Inst& inst, int width);
  Access describe_run(const ir::Inst& inst, const Run& run);

  // memory.cpp
  bool moves_words(const ir::Inst& inst) const;
  Access describe_words(const ir::Inst& inst);
  bool moves_blocks(const ir::Inst& inst, bool are_components_apart) const;
  Ref emit_block_load(ir::Value load);
  void emit_block_store(const ir::Inst& inst);
  Ref to_memory(Ref value, Elem elem);
  Ref from_memory(Ref value, Elem elem);
  bool lacks_masked_load(const ir::Inst& inst) const;
  Ref kept_unmasked(Ref loaded, ir::Type type);
  Ref emit_load_if_inside(const ir::Inst& inst);
  Ref emit_load_of_runs(const ir::Inst& load, const std::vector<Run>& runs);
  Ref emit_load(ir::Value load);
  void emit_store(ir::Value store);

  // streaming.cpp
  Ref bits_against_streaming(std::uint64_t memory, const Stream& stream);

  // prefetches.cpp
  Ref in_next_round(ir::Value value, ir::Value loop, std::unordered_map<ir::Value, Ref>& known);
  void emit_prefetch(ir::Value access);

  // tables.cpp
  int reach_in_table(const ir::Inst& load) const;
  Ref emit_table_load(const ir::Inst& load, int reach);
  std::optional<ir::Value> row_of_lookup(const ir::Inst& load) const;
  Ref emit_lookup(const ir::Inst& load, ir::Value row);

  // atomics.cpp
  using ForLane = std::function<Ref(Ref lane)>;
  Ref emit_atomic(ir::Value value);
  void emit_dense_update(const ir::Inst& inst);
  Ref emit_updates(ir::Value value, bool is_own);
  void emit_sums_of_runs(const ir::Inst& inst, Ref mask, const ForLane& pointer_of, const ForLane& term_of);
  Ref emit_scalar_atomic(const ir::Inst& inst, bool is_own, Ref pointer, std::span<const Ref> operands);

  // tallies.cpp
  Ref use_of_tally(std::uint64_t memory);
  void count_for_tally(std::uint64_t memory, std::int64_t looks);
  bool locks_pages(std::uint64_t memory) const;
  void emit_under_lock(std::uint64_t memory, Ref start, std::int64_t bytes, const std::function<void()>& update);

  // planes.cpp
  Ref emit_plane(ir::Value value);
  Ref reduce(ir::Op op, ir::Type type, Ref values, Ref mask);
  Ref scan(ir::Op op, ir::Type type, Ref values, Ref mask, bool inclusive);
  Ref emit_shuffle(const ir::Inst& inst);

  Code& code_;
  Lines& lines_;
  Variant& variant_;
  const ir::Kernel& kernel_;
  const int lanes_;
  Frame frame_;
  Ref mask_;
  Loop* loop_ = nullptr;
  std::vector<std::pair<ir::Value, Block>> entries_;  ///< The loops around, outermost first, and the block before each.
  std::unordered_map<ir::Value, Ref> values_;
  std::unordered_map<ir::Value, std::vector<Ref>> components_;  ///< Of vectors that were loaded or composed that way.
  std::unordered_map<std::uint64_t, Ref> bases_;
  std::map<std::pair<Block, std::vector<ir::Value>>, Distances> distances_;  ///< By where they are, and their terms.
};

}  // namespace cubelet::cpu
