#include "backends/cpu/cut.hpp"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "backends/cpu/capabilities.hpp"
#include "backends/cpu/gangs.hpp"
#include "backends/cpu/gathers.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/find_dot_products.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"
#include "passes/transfers/transfers.hpp"

namespace cubelet::cpu {

using ir::Kernel;
using ir::Op;

bool is_eager() {
  static const bool is_set = std::getenv("CUBELET_TEST_CPU_EAGER") != nullptr;
  return is_set;
}

namespace {

class Version {
 public:
  Version(const Kernel& optimised, const Target& target, Role role, Fusion fusion)
      : target_(target),
        capabilities_(capabilities_of(target)),
        role_(role),
        fusion_(fusion),
        is_fused_(fusion.width > 0),
        had_barriers_(contains(optimised, passes::is_barrier)),
        cube_(optimised.settings.cube_dim) {
    if (is_fused_) cube_.x = fusion.width;
  }

  Cut in_turns(const Kernel& optimised) {
    lanes_ = count_lanes(optimised);
    return finish(passes::clean_up(passes::cut_into_turns(optimised, capabilities_)));
  }

  Cut in_gangs(const Kernel& optimised) {
    Kernel kernel = rearrange_units(optimised);
    if (is_fused_) spans_ = choose_spans(kernel, cube_);
    spans_.overlaps = fusion_.may_overlap && !ends_rows() && !contains(kernel, passes::is_barrier);
    lanes_ = count_lanes(kernel);
    if (role_ != Role::edge) kernel = passes::share_quotients(kernel, lanes_, is_fused_);
    // Which divisions are the same in all lanes only shows once there are gangs.
    const bool divides_later = role_ != Role::edge && !had_barriers_ && contains(kernel, [&](const ir::Inst& inst) {
                                 return passes::divides_by_variable(kernel, inst);
                               });
    const Kernel legal =
        passes::legalise(kernel, divides_later ? capabilities_but_for_division(target_) : capabilities_);
    const auto make_gangs = [&] {
      Kernel gangs = passes::clean_up(passes::cut_into_gangs(legal, lanes_, shape_of_span(legal)));
      if (role_ != Role::edge && !had_barriers_) gangs = passes::join_branches(gangs, lanes_);
      if (role_ != Role::edge) gangs = passes::hoist_guards(gangs, lanes_);
      if (role_ != Role::edge) gangs = passes::divide_once_per_row(gangs, lanes_);
      if (divides_later)
        gangs = passes::clean_up(passes::legalise(passes::divide_in_scalars(gangs, lanes_), capabilities_));
      if (role_ == Role::edge || role_ == Role::across) return gangs;
      return passes::load_rows_ahead(passes::keep_rows(gangs, lanes_), lanes_);
    };
    Kernel gangs = make_gangs();
    const int fewer = role_ == Role::across ? lanes_ : lanes_in_one_tile(kernel, target_, cube_, lanes_);
    const auto gathers_in = [&](const Kernel& made) {
      return count_gathers(made, passes::Uniformity::across_lanes(made, lanes_));
    };
    if (const int gathers = fewer != lanes_ ? gathers_in(gangs) : 0; gathers > 0) {
      const int before = std::exchange(lanes_, fewer);
      Kernel narrow = make_gangs();
      if (2 * gathers_in(narrow) < gathers) {
        gangs = std::move(narrow);
      } else {
        lanes_ = before;
      }
    }
    // How the lanes go through memory in loops only shows once there are gangs.
    const bool has_free_loops =
        passes::has_op(kernel, Op::for_) && !passes::needs_planes_in_turn(kernel) && role_ != Role::across;
    if (const int lanes = has_free_loops ? lanes_for_gathers(gangs, target_, lanes_, role_ == Role::jammed) : lanes_;
        lanes != lanes_) {
      lanes_ = lanes;
      gangs = make_gangs();
    }
    return finish(role_ == Role::edge ? std::move(gangs) : rearrange_lanes(std::move(gangs), has_free_loops));
  }

 private:
  bool ends_rows() const { return role_ == Role::edge || role_ == Role::border; }

  passes::SpanShape shape_of_span(const Kernel& kernel) const {
    using passes::SpanShape;
    const bool fits_cubes = fusion_.is_aligned && kernel.settings.cube_dim.x % lanes_ == 0;
    const bool is_ragged = is_fused_ && ends_rows() && !fits_cubes;
    return {spans_.longest, fusion_.is_aligned,
            spans_.overlaps ? SpanShape::overlapped
            : is_ragged     ? SpanShape::masked
                            : SpanShape::whole};
  }

  /// What is done for each unit, before there are gangs.
  Kernel rearrange_units(const Kernel& optimised) const {
    if (role_ == Role::edge) return passes::sweep_loops(optimised, is_fused_);
    Kernel kernel = passes::join_stores(passes::mask_short_windows(optimised));
    if (role_ != Role::border) kernel = passes::sweep_loops(kernel, is_fused_);
    if (role_ == Role::main) kernel = passes::jam_rounds(kernel);
    return passes::divide_small_numbers(passes::narrow_integers(passes::group_narrow_terms(kernel)));
  }

  int count_lanes(const Kernel& kernel) const {
    if (role_ == Role::across) return static_cast<int>(cube_.x);
    const bool is_narrow = role_ == Role::edge || (role_ == Role::border && !has_wide_border(kernel));
    const int lanes =
        is_narrow ? fewest_lanes(kernel, target_, cube_) : choose_lanes(kernel, target_, cube_, role_ == Role::jammed);
    return is_fused_ ? static_cast<int>(std::gcd(lanes, cube_.x)) : lanes;
  }

  /// Changes what each lane does when.
  Kernel rearrange_lanes(Kernel gangs, bool has_free_loops) const {
    constexpr std::int64_t shortest_row = 64;
    if (!had_barriers_) gangs = passes::lay_lanes_across_channels(gangs, lanes_);
    if (has_free_loops)
      gangs = passes::lay_lanes_along_rows(gangs, lanes_, is_eager() ? 0 : shortest_row, had_barriers_);
    if (has_free_loops) gangs = passes::search_along_rounds(gangs, lanes_, is_eager());
    // A quarter of the registers is left for the terms of a loop's sums.
    const int room = std::max(target_.register_count() * 3 / 4 * target_.register_bytes() / lanes_, 4);
    return passes::split_crowded_loops(passes::align_rounds(gangs, lanes_), lanes_, room);
  }

  /// Chooses between masks and branches, and joins accesses.
  Cut finish(Kernel gangs) const {
    const bool is_edge = role_ == Role::edge;
    gangs = passes::single_out_lanes(passes::agree_on_bounds(gangs, lanes_), lanes_);
    if (!is_edge || lanes_ == 1) gangs = passes::check_loops_once(gangs, lanes_);
    if (!is_edge) gangs = passes::branch_on_common_terms(gangs, lanes_);
    if (!ends_rows()) gangs = passes::branch_on_whole_gangs(gangs, lanes_);
    gangs = passes::flatten_short_branches(gangs, lanes_, target_.isa == Isa::avx2 || target_.isa == Isa::avx512);
    if (!is_edge) {
      gangs = passes::load_each_choice(gangs, lanes_);
      gangs = passes::check_loads_together(passes::unroll_along_rows(std::move(gangs), lanes_), lanes_);
      gangs = passes::merge_neighbours(passes::check_stores_together(gangs, lanes_), lanes_, had_barriers_);
    }
    gangs = passes::count_rounds_once(gangs, lanes_);
    if (!is_edge) gangs = passes::branch_on_checks(gangs, lanes_);
    if (!is_edge && lanes_ > 1) gangs = passes::merge_selects(gangs);
    if (capabilities_.fast_fma && gangs.settings.fuse_multiply_add) gangs = passes::fuse_shared_products(gangs);
    gangs = passes::normalise_loops(passes::unroll_in_part(gangs));
    if (target_.isa != Isa::neon) gangs = passes::find_dot_products(gangs, lanes_);
    if (!is_edge) gangs = passes::share_variables(gangs, lanes_);
    return {std::move(gangs), lanes_, spans_};
  }

  const Target& target_;
  passes::Capabilities capabilities_;
  Role role_;
  Fusion fusion_;
  bool is_fused_, had_barriers_;
  Dim3 cube_;  ///< For which the gangs are chosen.
  int lanes_ = 1;
  Spans spans_;
};

}  // namespace

Cut cut(const Kernel& optimised, const Target& target, Role role, Fusion fusion) {
  Version version(optimised, target, role, fusion);
  return passes::waits_apart(optimised) ? version.in_turns(optimised) : version.in_gangs(optimised);
}

}  // namespace cubelet::cpu
