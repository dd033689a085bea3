// Bounds on a kernel's integers as expressions that can be evaluated before a launch, or before a cube starts.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>
#include <unordered_map>

#include "passes/combiner.hpp"
#include "passes/passes.hpp"
#include "passes/span.hpp"

namespace cubelet::passes {

/// `term + offset`, where `term` is an i64 of the test, or `none` for 0.
struct Bound {
  ir::Value term = ir::none;
  std::int64_t offset = 0;
  /// It comes from the type of some data rather than from positions and sizes, and is probably far from the truth.
  bool loose = false;

  Bound operator+(std::int64_t number) const { return {term, offset + number, loose}; }
};

/// For pairs of terms, the `gap` in `first + gap <= second`.
using Requirements = std::map<std::pair<ir::Value, ir::Value>, std::int64_t>;

/// A value lies between the bounds if the requirements, such as that nothing wrapped on the way, hold.
struct Interval {
  Bound low, high;
  Requirements requirements = {};
};

/// Every finite bound is required to be within this, so that a sum or a difference of two fits in an i64.
inline constexpr std::int64_t bound_limit = std::int64_t{1} << 60;

inline bool is_finite(Bound bound) { return std::abs(bound.offset) <= bound_limit; }
inline bool is_finite(const Interval& interval) { return is_finite(interval.low) && is_finite(interval.high); }
inline bool is_point(const Interval& interval) {
  return interval.low.term == interval.high.term && interval.low.offset == interval.high.offset;
}
inline bool is_tight(const Interval& interval) {
  return is_finite(interval) && !interval.low.loose && !interval.high.loose;
}
inline bool is_number(const Interval& interval) { return is_point(interval) && interval.low.term == ir::none; }

inline Bound as_bound(Wide value, bool loose = false) {
  return {ir::none,
          value > bound_limit    ? 2 * bound_limit
          : value < -bound_limit ? -2 * bound_limit
                                 : static_cast<std::int64_t>(value),
          loose};
}

inline Bound lowest_of(Elem elem) { return as_bound(std::max<Wide>(Range::of_type(elem).low, -bound_limit)); }
inline Bound highest_of(Elem elem) { return as_bound(std::min<Wide>(Range::of_type(elem).high, bound_limit)); }

/// The `r = a % w` of `(r ^ w) < 0`, by which `floor_mod` compares signs, and `none` of anything else.
ir::Value remainder_in_sign_test(const Kernel& kernel, const ir::Inst& test);

/// A number of which the value is a multiple. Unless it `may_wrap`, that need not be a power of 2.
std::int64_t known_divisor(const Kernel& kernel, ir::Value value, bool may_wrap, int depth = 0);

class Bounds {
 public:
  /// Builds its terms in `test`. With no extent, nothing is known ahead, and every bound is a number.
  Bounds(const Kernel& kernel, std::optional<Extent> extent, ir::Builder& test);

  /// Whether values of this type have intervals.
  static bool covers(ir::Type type) { return type.width == 1 && ir::is_integer(type.elem) && type.elem != Elem::u64; }
  /// Whether the test can compute the value itself.
  bool is_known_ahead(ir::Value value) const { return heights_[value] <= max_height; }

  /// For the units that reach the current point.
  Interval of(ir::Value value);

  /// Adds `low <= high` to `requirements` unless it always holds. Returns false if it never does.
  bool require(Requirements& requirements, Bound low, Bound high);
  static void merge(Requirements& into, const Requirements& from);
  /// A bool of the test.
  ir::Value emit_condition(const Requirements& requirements);
  Bound cube_count(int axis);

  /// Notes that a bool has this value from here on, until `forget_since` is given an earlier `fact_count()`.
  void learn(ir::Value condition, bool value, int depth = 0);
  /// Notes that a bool has this value everywhere, or the condition of an `if` there, if the test holds.
  void settle(ir::Value bool_or_branch, bool value) { settled_[bool_or_branch] = value; }
  std::size_t fact_count() const { return facts_.size(); }
  void forget_since(std::size_t count);

 private:
  static constexpr int max_height = 24;

  /// `subject + shift` is at least `gap` below `other`, or else so far above it. The sum may have wrapped.
  struct Fact {
    ir::Value subject;
    std::int64_t shift;
    bool is_below;
    int gap;
    ir::Value other;
  };

  /// `v = var …; if (condition == side) set v, value; get v`, as `&&` and `||` leave it.
  struct Assignment {
    ir::Value branch, value;
    bool side;
  };

  /// How a value follows from the position along x: through a division, and then as the counter of a loop.
  enum class Course : std::uint8_t { other, position, quotient, round_of_quotient };

  void find_courses();
  void find_assignments();
  void add_fact(const Fact& fact);
  void learn_of_variable(ir::Value read, bool value, int depth);
  Interval from_range(ir::Value value);
  /// For the units in which a `select` takes that side.
  Interval of_side(ir::Value value, ir::Value condition, bool side);
  std::optional<Interval> derive(ir::Value value);
  std::optional<Interval> derive_variable(ir::Value read);
  std::optional<Interval> derive_regrouped(const ir::Inst& sum);
  Interval follow_counter(const ir::Inst& sum, Interval interval);
  /// Adds to the interval's requirements that `term` plus anything from `least` to `most` fits its type, if it can.
  bool require_no_wrap(Interval& interval, const Interval& term, Bound least, Bound most, Elem elem);
  std::optional<Interval> known_addend(ir::Value sum, ir::Value term);
  Interval follow_window(const ir::Inst& difference, Interval interval);
  void follow_last_tile(ir::Value position, ir::Value end, Interval& interval);
  Interval derive_choice(const ir::Inst& test, const Interval& yes, const Interval& no, Interval either);
  std::optional<Interval> derive_product(Interval a, Interval b);
  std::optional<Interval> derive_division(ir::Op op, Interval a, Interval b);
  std::optional<Interval> derive_shift(const ir::Inst& shift, Interval a, Bound bits);
  std::optional<Interval> derive_counter(const ir::Inst& loop);
  /// Adds `low <= high` to the interval's requirements, unless that is impossible or a bet on data of any size.
  bool require_of(Interval& interval, Bound low, Bound high);
  Bound round_down(Bound bound, std::int64_t multiple);
  void narrow(Interval& interval, ir::Value value);
  ir::Value copy_to_test(ir::Value value);
  Bound exactly(ir::Value value);
  ir::Value materialise(Bound bound);
  Bound bound_of(ir::Value term, bool loose);
  Bound combine(ir::Op op, Bound a, Bound b);
  Bound tighter(ir::Op op, Bound a, Bound b);

  const Kernel& kernel_;
  Ranges ranges_;
  Combiner test_;
  std::vector<int> heights_;  ///< Of the expression for each value that is known ahead.
  std::vector<Course> courses_;
  bool knows_grid_;
  std::optional<ir::Op> spanned_;  ///< The position along x of which the test is given a span.
  Span span_;
  std::unordered_map<ir::Value, ir::Value> copies_;
  std::unordered_map<ir::Value, Interval> intervals_;
  std::unordered_map<ir::Value, bool> settled_;
  std::unordered_map<ir::Value, Assignment> assignments_;  ///< By the `get`.
  std::vector<Fact> facts_;
  std::unordered_map<ir::Value, std::vector<std::size_t>> facts_about_;
  std::map<std::pair<ir::Value, ir::Value>, ir::Value> compared_sums_;  ///< By their terms.
  int depth_ = 0;
  bool is_on_side_ = false;
};

}  // namespace cubelet::passes
