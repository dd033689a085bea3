// The values that the expansions give: against MPFR where they may be inexact, and against the constant folder, which
// uses the C library, where they may not.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "samples.hpp"
#include "truth.hpp"

namespace cubelet::maths {
namespace {

constexpr Elem wide_floats[] = {Elem::f32, Elem::f64}, narrow_floats[] = {Elem::f16, Elem::bf16};

/// The first two are interpreted.
const std::vector<Machine>& machines() {
  static const std::vector<Machine> all = [] {
    std::vector<Machine> list = compiled();
    list.insert(list.begin(), {interpreted(true), interpreted(false)});
    return list;
  }();
  return all;
}

/// The interpreted ones, and this processor's best instruction set.
std::span<const Machine> some_machines() {
  return std::span(machines()).first(std::min<std::size_t>(machines().size(), 3));
}

void expect_within(double ulps, std::span<const Machine> on, const Operation& operation, const Columns& inputs,
                   Rows rows) {
  std::vector<WorstError> worst(on.size());
  measure(on, operation, inputs, rows, worst);
  for (const WorstError& error : worst) EXPECT_LE(error.ulps, ulps) << error.where;
}

void expect_exact(const Operation& operation, std::size_t count = 8000) {
  const Columns inputs = samples(operation, count);
  const Elem elem = operation.result();
  const bool any_zero = operation.op == Op::min || operation.op == Op::max;
  for (const Machine& machine : machines()) {
    const std::vector<Bits> results = machine.apply(operation, inputs);
    for (std::size_t row = 0; row < results.size(); ++row) {
      const Bits expected = operation.fold(inputs, row);
      if (same(elem, results[row], expected)) continue;
      if (any_zero && ir::to_double(elem, results[row]) == ir::to_double(elem, expected)) continue;
      FAIL() << operation.describe(inputs, row) << " gives " << ir::to_string(elem, results[row]) << " rather than "
             << ir::to_string(elem, expected) << " on " << machine.name;
    }
  }
}

Columns columns_of(Elem elem, const std::vector<std::vector<double>>& numbers) {
  Columns columns;
  for (const std::vector<double>& column : numbers) {
    columns.emplace_back();
    for (const double number : column) columns.back().push_back(ir::from_double(elem, number));
  }
  return columns;
}

TEST(Maths, FloatAndDoubleFunctionsAreWithinFourUlp) {
  for (const Elem elem : wide_floats) {
    for (const Op op : approximate_ops())
      expect_within(4, machines(), {op, elem}, samples({op, elem}, 3000), Rows::all);
  }
}

TEST(Maths, NarrowFunctionsAreAlmostCorrectlyRoundedForEveryInput) {
  // Without the CPU back end, the interpreter has to do it.
  const std::span<const Machine> fastest = std::span(machines()).subspan(machines().size() > 2 ? 2 : 0, 1);
  for (const Elem elem : narrow_floats) {
    for (const Op op : approximate_ops()) {
      expect_within(0.501, fastest, {op, elem}, samples({op, elem}, 20000), Rows::suspect);
    }
  }
}

TEST(Maths, ResultsThatCPromisesOrThatProgramsRelyOnAreExact) {
  struct Case {
    Op op;
    std::vector<std::vector<double>> operands;
    std::vector<double> expected;
  };
  const double inf = HUGE_VAL;
  const Case cases[] = {
      {Op::exp, {{0, -0.0, -inf, -1e4}}, {1, 1, 0, 0}},
      {Op::exp2, {{0, 1, 10, -20, -149}}, {1, 2, 1024, 0x1p-20, 0x1p-149}},
      {Op::exp10, {{0, -inf}}, {1, 0}},
      {Op::expm1, {{0, -inf, -100}}, {0, -1, -1}},
      {Op::log, {{1}}, {0}},
      {Op::log2, {{1, 8, 0x1p-140}}, {0, 3, -140}},
      {Op::log10, {{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10}}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}},
      {Op::sin, {{0, -0.0, 1e-30}}, {0, -0.0, 1e-30}},
      {Op::cos, {{0, -0.0, 1e-30}}, {1, 1, 1}},
      {Op::acos, {{1}}, {0}},
      {Op::acosh, {{1}}, {0}},
      {Op::cosh, {{0}}, {1}},
      {Op::tanh, {{44, 100, inf, -inf}}, {1, 1, 1, -1}},
      {Op::erf, {{0, 7, inf, -inf}}, {0, 1, 1, -1}},
      {Op::erfc, {{0, inf, -inf}}, {1, 0, 2}},
      {Op::cbrt, {{1, 8, -27, 1000}}, {1, 2, -3, 10}},
      {Op::tgamma, {{1, 2, 3, 4, 5, 6, 10}}, {1, 1, 2, 6, 24, 120, 362880}},
      {Op::lgamma, {{1, 2}}, {0, 0}},
      {Op::pow, {{0.7, -2.0523988160144898e-18, 1.41}, {1, 1, 1}}, {0.7, -2.0523988160144898e-18, 1.41}},
      {Op::hypot, {{3, 0, -7}, {4, 0, 0}}, {5, 0, 7}},
      {Op::pow, {{2, -2, 3, 10, 7, 1, NAN, -1}, {10, 3, 2, 3, 1, NAN, 0, inf}}, {1024, -8, 9, 1000, 7, 1, 1, 1}},
  };
  for (const Elem elem : wide_floats) {
    for (const Case& test : cases) {
      for (const Machine& machine : machines()) {
        EXPECT_EQ(machine.apply({test.op, elem}, columns_of(elem, test.operands)), columns_of(elem, {test.expected})[0])
            << ir::info(test.op).name << " of " << elem << " on " << machine.name;
      }
    }
  }
}

TEST(Maths, BoundedFunctionsNeverExceedOne) {
  for (const Elem elem : wide_floats) {
    const double step = elem == Elem::f32 ? 0x1p-22 : 0x1p-38;
    for (const auto& [op, centre, stride] :
         {std::tuple(Op::sin, M_PI / 2, step), std::tuple(Op::cos, 0.0, step), std::tuple(Op::cos, M_PI, step),
          std::tuple(Op::erf, 5.0, 1e-3), std::tuple(Op::tanh, 15.0, 4e-3)}) {
      std::vector<double> arguments;
      for (int i = -2000; i <= 2000; ++i) arguments.push_back(centre + i * stride);
      for (const Machine& machine : machines()) {
        double largest = 0;
        for (const Bits result : machine.apply({op, elem}, columns_of(elem, {arguments}))) {
          const double size = std::abs(ir::to_double(elem, result));
          largest = std::max(largest, std::isnan(size) ? HUGE_VAL : size);
        }
        EXPECT_EQ(largest, 1) << ir::info(op).name << " of " << elem << " on " << machine.name;
      }
    }
  }
}

TEST(Maths, VectorsWhoseComponentsTakeDifferentPathsGiveWhatScalarsDo) {
  for (const Op op : {Op::log, Op::log1p, Op::sin, Op::pow, Op::hypot, Op::lgamma, Op::fmod, Op::ldexp}) {
    Operation operation(op, Elem::f32);
    const Columns inputs = samples(operation, 1000);
    for (const Machine& machine : some_machines()) {
      operation.width = 1;
      const std::vector<Bits> scalars = machine.apply(operation, inputs);
      operation.width = 3;
      const std::vector<Bits> vectors = machine.apply(operation, inputs);
      for (std::size_t row = 0; row < scalars.size(); ++row) {
        ASSERT_TRUE(same(Elem::f32, vectors[row], scalars[row])) << operation.describe(inputs, row) << machine.name;
      }
    }
  }
}

TEST(Maths, FastMathsIsAsAccurateOnModerateArguments) {
  for (const Elem elem : wide_floats) {
    for (const Op op : approximate_ops()) {
      Operation operation(op, elem);
      operation.fast_math = true;
      const Columns all = samples(operation, 2000);
      const auto is_moderate = [&](Bits bits, double limit) {
        const double size = std::abs(ir::to_double(elem, bits));
        return size == 0 || (size > 1 / limit && size < limit);
      };
      Columns moderate(all.size());
      for (std::size_t row = 0; row < all[0].size(); ++row) {
        const auto holds_moderate = [&](const std::vector<Bits>& column) { return is_moderate(column[row], 80); };
        if (!std::ranges::all_of(all, holds_moderate) || !is_moderate(operation.fold(all, row), 1e30)) continue;
        if (op == Op::log1p && all[0][row] == ir::from_double(elem, -0.0)) continue;  // This loses its sign.
        for (std::size_t column = 0; column < all.size(); ++column) moderate[column].push_back(all[column][row]);
      }
      ASSERT_GT(moderate[0].size(), 100U) << ir::info(op).name;
      expect_within(4, some_machines(), operation, moderate, Rows::suspect);
    }
  }
}

TEST(Maths, EveryFloatBesideAMultipleOfHalfPiIsReducedAccurately) {
  // Up to where the reduction for huge arguments takes over.
  std::vector<double> multiples;
  for (int n = 1; n < 65000; ++n) multiples.push_back(n * (M_PI / 2));
  for (const Op op : {Op::sin, Op::cos, Op::tan}) {
    expect_within(4, machines(), {op, Elem::f32}, columns_of(Elem::f32, {multiples}), Rows::suspect);
  }
}

TEST(Maths, ExactFunctionsAreExact) {
  for (const Elem elem : {Elem::f16, Elem::bf16, Elem::f32, Elem::f64}) {
    for (const Op op : {Op::round, Op::fmod, Op::remainder, Op::nextafter, Op::ldexp, Op::ilogb}) {
      expect_exact({op, elem}, 3000);
    }
  }
}

TEST(Maths, NarrowArithmeticRoundsOnce) {
  for (const Elem elem : narrow_floats) {
    for (const Op op : {Op::add, Op::sub, Op::mul, Op::div, Op::fma, Op::neg, Op::abs, Op::min, Op::max, Op::sqrt,
                        Op::floor, Op::ceil, Op::trunc, Op::rint, Op::copysign, Op::eq, Op::ne, Op::lt, Op::le}) {
      expect_exact({op, elem});
    }
  }
}

TEST(Maths, ConversionsOfNarrowFloatsRoundOnce) {
  for (const Elem narrow : narrow_floats) {
    for (const Elem other : {Elem::f16, Elem::f32, Elem::f64, Elem::i8, Elem::u16, Elem::i32, Elem::u32, Elem::i64,
                             Elem::u64, Elem::boolean}) {
      for (const auto& [from, to] : {std::pair(narrow, other), std::pair(other, narrow)}) {
        Operation conversion(Op::convert, from);
        conversion.converted_to = to;
        if (from != to) expect_exact(conversion, 20000);
      }
    }
  }
}

TEST(Maths, IntegerDivisionThroughFloatsIsExact) {
  for (const Elem elem : {Elem::i8, Elem::u8, Elem::i16, Elem::u16, Elem::i32, Elem::u32}) {
    for (const Op op : {Op::div, Op::rem}) expect_exact({op, elem}, 30000);
  }
}

}  // namespace
}  // namespace cubelet::maths
