#include "samples.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace cubelet::maths {
namespace {

using ir::from_double;
using ir::to_double;

std::vector<Bits> special_values(Elem elem) {
  const Bits top = Bits{1} << (ir::bits_of(elem) - 1);
  std::vector<Bits> values;
  if (!ir::is_float(elem)) {
    for (const std::int64_t value : {0, 1, 2, 3, 7, 24, 127, 128, 150, 277, 1024, 1075, 2098, 65535}) {
      values.insert(values.end(), {ir::from_integer(elem, value), ir::from_integer(elem, -value)});
    }
    values.insert(values.end(), {top, top - 1});
    return values;
  }
  const Bits infinity = from_double(elem, HUGE_VAL), smallest_normal = infinity & (0 - infinity);
  const Bits one = from_double(elem, 1), half = from_double(elem, 0.5);
  values = {0,
            1,
            3,
            smallest_normal - 1,
            smallest_normal,
            half - 1,
            half,
            one - 1,
            one,
            one + 1,
            infinity - 1,
            infinity,
            from_double(elem, NAN)};
  // The last two are the float and the double that lie nearest to a multiple of pi / 2.
  for (const double value : {1.5, 2.0, 2.5, 3.0, 5.0, 44.0, 100.0, 0x1p23 + 1, 0x1p52 + 1, std::numbers::pi / 2,
                             std::numbers::pi, 252.89820861816406, 0x1.f37c8ap+95, 0x1.6ac5b262ca1ffp+849}) {
    values.push_back(from_double(elem, value));
  }
  for (std::size_t i = values.size(); i-- > 0;) values.push_back(values[i] | top);
  return values;
}

class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : random_(seed) {}

  std::array<Bits, 3> row(const Operation& operation) {
    const Elem elem = operation.elem;
    std::array<Bits, 3> row = {any(elem), any(elem), any(elem)};
    if (operation.op == Op::ldexp) row[1] = ir::from_integer(Elem::i32, std::lround(spread(1, 2500)));
    if (below(2) == 0) return row;

    const double x = ir::is_float(elem) ? to_double(elem, row[0]) : 0;
    if (operation.op == Op::pow) {
      // Any result between the smallest and the largest number, where errors in the logarithm are magnified most.
      const double y = between(-1, 1) * (elem == Elem::f64 ? 750 : 105) / std::log(std::abs(x));
      row[1] = from_double(elem, x < 0 ? std::rint(y) : y);
    } else if (operation.op == Op::fma) {
      row[2] = beside(elem, -x * to_double(elem, row[1]) * spread(0x1p-40, 2));
    } else if (operation.op == Op::convert && ir::is_float(operation.converted_to)) {
      row[0] = beside_tie(elem, operation.converted_to);
    } else if (ir::is_integer(elem)) {
      row[0] = (row[1] * any(elem) + below(3) - 1) & ir::all_ones(elem);
    } else if (operation.op != Op::ldexp) {
      row[1] = beside(elem, x / (below(2) == 0 ? spread(0.01, 100) : std::rint(spread(1, 1e8)) / 2));
    }
    return row;
  }

 private:
  Bits below(Bits limit) { return random_() % limit; }
  double between(double low, double high) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(random_() >> 11);
  }
  /// Of either sign, and even on a logarithmic scale.
  double spread(double low, double high) {
    const double magnitude = std::exp(between(std::log(low), std::log(high)));
    return below(2) == 0 ? magnitude : -magnitude;
  }
  Bits beside(Elem elem, double value) { return (from_double(elem, value) + below(5) - 2) & ir::all_ones(elem); }

  /// At or next to the middle between two neighbouring numbers of type `to`.
  Bits beside_tie(Elem from, Elem to) {
    const Bits lower = any(to);
    const double tie = to_double(to, lower) / 2 + to_double(to, (lower + 1) & ir::all_ones(to)) / 2;
    const Bits bits = ir::info(Op::convert).fold(from, Elem::f64, from_double(Elem::f64, tie), 0, 0);
    return (bits + below(3) - 1) & ir::all_ones(from);
  }

  Bits any(Elem elem) {
    if (!ir::is_float(elem)) {
      const Bits magnitude = random_() >> (63 - below(ir::bits_of(elem)));
      return (below(4) == 0 ? 0 - magnitude : magnitude) & ir::all_ones(elem);
    }
    const bool wide = elem == Elem::f64;
    switch (below(10)) {
      case 0:
      case 1:
        return random_() & ir::all_ones(elem);
      case 2:
        return from_double(elem, between(-1.1, 1.1));
      case 3:
        return from_double(elem, between(-7, 11));
      case 4:
        return from_double(elem, between(-1, 1) * (wide ? 760 : 110));
      case 5:
        return from_double(elem, spread(1e-3, wide ? 1200 : 160));
      case 6:
        return from_double(elem, spread(wide ? 1e-18 : 1e-9, wide ? 1e14 : 1e7));
      case 7:
        return beside(elem, std::rint(spread(1, wide ? 1e13 : 1e6)) * std::numbers::pi / 2);
      case 8: {
        const double centre = std::rint(spread(0.2, 200)) / 2;
        return from_double(elem, centre + spread(wide ? 1e-16 : 1e-7, 0.5));
      }
      default:
        return beside(elem, std::abs(spread(1e-3, 1)) * (wide ? 0x1p-1018 : 0x1p-122));
    }
  }

  std::mt19937_64 random_;
};

/// Every combination of one value from each list.
Columns combinations(const Columns& choices) {
  std::size_t count = 1;
  for (const auto& values : choices) count *= values.size();
  Columns columns(choices.size());
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t column = 0, rest = row; column < choices.size(); rest /= choices[column++].size()) {
      columns[column].push_back(choices[column][rest % choices[column].size()]);
    }
  }
  return columns;
}

}  // namespace

Columns samples(const Operation& operation, std::size_t count, std::uint64_t seed) {
  const std::vector<Elem> elems = operation.operands();
  Columns choices;
  if (ir::bits_of(operation.elem) * elems.size() <= 16) {
    std::vector<Bits> all;
    for (Bits bits = 0; bits <= ir::all_ones(operation.elem); ++bits) all.push_back(bits);
    return combinations(Columns(elems.size(), all));
  }
  for (const Elem elem : elems) choices.push_back(special_values(elem));
  Columns columns = combinations(choices);
  Sampler sampler(seed);
  for (std::size_t i = 0; i < count; ++i) {
    const std::array<Bits, 3> row = sampler.row(operation);
    for (std::size_t column = 0; column < columns.size(); ++column) columns[column].push_back(row[column]);
  }
  return columns;
}

}  // namespace cubelet::maths
