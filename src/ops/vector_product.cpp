// Each weight is read once, so memory sets the pace. A plane sums a few columns at a time, which share their loads of
// the vector. They lie far apart, since a CPU fetches several long runs of memory almost twice as fast as one.
#include "ops/vector_product.hpp"

#include "ops/strategies.hpp"

namespace cubelet::library {
namespace {

using detail::TracedFunction;

struct StreamsForm {
  int streams;
  bool has_rest;  ///< Whether the depth is no whole number of rounds. Its masked loads take long to compile.

  bool operator==(const StreamsForm&) const = default;
};

int numbers_in_element(const FactorForm& form) { return form.format ? 8 / bits_of(form.format->code) : 1; }

/// How many numbers a plane takes in a round. They share a scale. It is 0 if the blocks are too short for that.
int round_of(const FactorForm& form, int plane) {
  const int load = plane * numbers_in_element(form);
  if (!form.format) return load;
  return form.format->block % (2 * load) == 0 ? 2 * load : form.format->block % load == 0 ? load : 0;
}

/// Gives each unit the sum of one of the columns.
F32 sum_columns(const Source& vector, const Factor& matrix, const Position& batch, const std::vector<Index>& columns,
                const Index& depth, bool has_rest) {
  std::vector<F32> sums(columns.size());

  const int packed = numbers_in_element(matrix.form), round = round_of(matrix.form, cube_dim());
  const Index rounds = depth / round;
  for (const Index& number : range(rounds)) {
    std::vector<F32> parts(sums.size());
    for (int load = 0; load < round / packed; load += cube_dim()) {
      const Index element = number * (round / packed) + load + unit_pos();
      for (int place = 0; place < packed; ++place) {
        const F32 x = vector(batch, {0, element * packed + place}).as<float>();
        for (std::size_t i = 0; i < sums.size(); ++i) {
          if (!matrix.form.format) {
            sums[i] += x * matrix(batch, element, columns[i]).as<float>();
          } else {
            const F32 term = x * matrix.code_at(batch, columns[i], element, place);
            parts[i] = load + place == 0 ? term : parts[i] + term;
          }
        }
      }
    }
    for (std::size_t i = 0; i < sums.size() && matrix.form.format; ++i)
      sums[i] += parts[i] * matrix.scale_at(batch, columns[i], number * round);
  }
  if (has_rest) {
    for (const Index& first : range(rounds * round, depth, cube_dim())) {
      const Index k = first + unit_pos();
      if_ (k < depth) {
        for (std::size_t i = 0; i < sums.size(); ++i)
          sums[i] += vector(batch, {0, k}).as<float>() * matrix(batch, k, columns[i]).as<float>();
      }
    }
  }

  F32 total;
  for (std::size_t i = 0; i < sums.size(); ++i) total = select(unit_pos() == i, plane::sum(sums[i]), total);
  return total;
}

/// A stream has `length` columns, and a cube takes `run` of each stream's.
void multiply_streams(const Source& vector, const Factor& matrix, const Sink& out, const Sources& extras,
                      Comptime<TracedFunction> epilogue, Comptime<StreamsForm> form, const Index& depth,
                      const Index& length, const Index& run) {
  const Position batch = out.unravel(cube_pos_z(), out.rank() - 2);
  for (const Index& step : range(cube_pos_x() * run, min(cube_pos_x() * run + run, length))) {
    std::vector<Index> columns;
    for (int stream = 0; stream < form->streams; ++stream)
      columns.push_back(min(stream * length + step, out.shape(-1) - 1));
    const F32 total = sum_columns(vector, matrix, batch, columns, depth, form->has_rest);
    const Index column = unit_pos() * length + step;
    if_ ((unit_pos() < form->streams) & (column < out.shape(-1)))
      write_sum(out, extras, *epilogue, batch, 0, column, total);
  }
}

}  // namespace

bool multiply_by_streams(const Call& call, Elem factor, const Operands& given) {
  // No unit's sum has more terms than the last, which bounds its rounding error.
  constexpr std::int64_t fewest_columns = 16, least_depth = 32, most_terms = 2048;
  constexpr int cubes = 32;  // More would shorten the runs, and so many threads take all that memory gives.
  static const Strategies strategies("vector_product", {{.columns = 4}, {.columns = 2}, {.columns = 6}}, {{}});
  const FactorBuffers& right = given.right;
  const int plane = call.properties().plane_dim;
  const bool lies_in_rows = right.outline().stride(-2) == 1 && (!right.form.format || right.form.is_transposed);
  if (!is_like_cpu(call) || given.out.shape(-2) != 1 || widened(factor) != Elem::f32 || !lies_in_rows ||
      right.columns < fewest_columns || right.rows < least_depth || right.rows > most_terms * plane ||
      round_of(right.form, plane) == 0) {
    return false;
  }
  strategies.run(call, {given.left, right.numbers}, [&](const Call& on, const Plan& plan) {
    const int streams = std::min(plan.columns, plane);
    const std::int64_t length = divide_up(right.columns, streams), run = divide_up(length, cubes);
    const Grid grid{.cubes = {divide_up(length, run), 1, product_of(right.batch())}, .units = plane};
    on.launch<multiply_streams>(grid, given.left, right, given.out, given.extras, given.epilogue,
                                StreamsForm{streams, right.rows % round_of(right.form, plane) != 0}, right.rows, length,
                                run);
  });
  return true;
}

}  // namespace cubelet::library
