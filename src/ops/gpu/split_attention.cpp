// Decoding, which only has to read the cache quickly. A cube takes a part of one head's keys, for a few of the queries
// that share them. A team of units takes a key, each unit 16 bytes of it, and has a softmax of its own. The teams'
// results are merged, and then the cubes', each in their order.
#include "ops/gpu/split_attention.hpp"

#include <algorithm>
#include <bit>

#include "ops/gpu/wide_lines.hpp"
#include "ops/lines.hpp"

namespace cubelet::library {
namespace {

using FloatHead = Head<float>;

struct SplitForm {
  bool causal;
  int value_features;
  int team, rows;
  int keys;  ///< That a team has in hand at once.

  /// A partial result is a query's sums, its greatest score and its total weight.
  int peak() const { return value_features; }
  int total() const { return value_features + 1; }
  int size() const { return value_features + 2; }

  bool operator==(const SplitForm&) const = default;
};

struct Merged {
  F32 sum, peak, total;
};

/// One feature of `count` partial results, whose numbers `at(part, i)` gives.
template <class At>
Merged merge(const SplitForm& form, const Index& count, const Index& feature, const At& at) {
  Merged all{0, FloatHead::hidden, 0};
  for (const Index& part : range(count)) all.peak = max(all.peak, at(part, form.peak()));
  for (const Index& part : range(count)) {
    const F32 worth = FloatHead::weight(at(part, form.peak()), all.peak);
    all.sum += worth * at(part, feature);
    all.total += worth * at(part, form.total());
  }
  return all;
}

/// A row is one query of one of the heads that share the cube's keys. One past the last repeats it.
struct Row {
  Index query;
  FloatHead head;
  std::vector<F32> wanted = {}, sums = {};
  F32 peak = FloatHead::hidden, total = 0;

  /// The unit's vectors of some keys and their values. Key `i` is at `first + i * step`.
  void add(const SplitForm& form, std::span<const Element> keys, std::span<const Element> values, const Index& first,
           int step, const Bool& has_features) {
    std::vector<F32> scores;
    F32 next = peak;
    for (int i = 0; i < form.keys; ++i) {
      F32 product;
      for (int k = 0; k < std::ssize(wanted); ++k) product += wanted[k] * keys[i].component(k).as<float>();
      product = select(has_features, product, 0);
      for (int mask = form.team / 2; mask > 0; mask /= 2) product += plane::shuffle_xor(product, mask);
      scores.push_back(head.score(query, first + i * step, product));
      next = max(next, scores.back());
    }
    const F32 worth = FloatHead::weight(peak, next);
    peak = next;
    total *= worth;
    for (F32& sum : sums) sum *= worth;
    for (int i = 0; i < form.keys; ++i) {
      const F32 weight = FloatHead::weight(scores[i], peak);
      total += weight;
      for (int k = 0; k < std::ssize(sums); ++k) sums[k] += weight * values[i].component(k).as<float>();
    }
  }
};

/// The grid's x counts the cubes of rows and then the splits, y the heads of keys, and z the batch. It writes `parts`,
/// with the axes of the result and the splits before the last, or if there are none `out`.
void attend_to_split(const Source& q, const Source& k, const Source& v, const Source& mask, const Source& bias,
                     const Source& lengths, const Sink& parts, const Sink& out, Comptime<SplitForm> form,
                     const F32& scale) {
  const int width = k.width(), teams = cube_dim() / form->team, step = teams * form->keys;
  const Index group = q.shape(1) / k.shape(1), all_rows = group * q.shape(2), cubes = divide_up(all_rows, form->rows);
  const Index split = cube_pos_x() / cubes, first_row = (cube_pos_x() - split * cubes) * form->rows;
  const Index team = unit_pos() / form->team, member = unit_pos() % form->team;
  const Index of_key = min(member, k.shape(3) - 1), of_value = min(member, v.shape(3) - 1);
  const Position of_keys = {cube_pos_z(), cube_pos_y()};
  const auto position_of = [&](const Index& row) {
    return Position{cube_pos_z(), cube_pos_y() * group + row / q.shape(2), row % q.shape(2)};
  };
  std::vector<Row> rows;
  rows.reserve(form->rows);
  for (int i = 0; i < form->rows; ++i) {
    const Position at = position_of(min(first_row + i, all_rows - 1));
    rows.push_back({at[2], {q, k, mask, bias, lengths, form->causal, scale, {at[0], at[1]}, of_keys}});
    rows[i].sums.resize(width);
    for (int part = 0; part < width; ++part) rows[i].wanted.push_back(q(at, {of_key * width + part}).as<float>());
  }

  // A key past the end is read as the last, and is hidden.
  const Index length = rows[0].head.length, splits = cube_count_x() / cubes;
  const Index each = (divide_up(length, step) + splits - 1) / splits * step;
  for (const Index& first : range(split * each, min((split + 1) * each, length), step).unroll(1)) {
    std::vector<Element> keys, values;
    for (int i = 0; i < form->keys; ++i) {
      const Index key = min(first + team + i * teams, length - 1);
      keys.push_back(k(of_keys, {key, of_key}).copy());
      values.push_back(v(of_keys, {key, of_value}).copy());
    }
    for (Row& row : rows) row.add(*form, keys, values, first + team, teams, member < k.shape(3));
  }

  const Array<float> of_teams = shared<float>(std::int64_t{form->rows} * teams * form->size());
  const auto place = [&](const Index& row, const Index& part, const Index& i) -> F32& {
    return of_teams[(row * teams + part) * form->size() + i];
  };
  for (int i = 0; i < form->rows; ++i) {
    if_ (member < v.shape(3)) {
      for (int part = 0; part < width; ++part) place(i, team, member * width + part) = rows[i].sums[part];
    }
    if_ (member == 0) {
      place(i, team, form->peak()) = rows[i].peak;
      place(i, team, form->total()) = rows[i].total;
    }
  }
  sync_cube();
  const Index count = min(all_rows - first_row, form->rows) * form->value_features;
  for (const Index& i : range(unit_pos(), count, cube_dim()).unroll(1)) {
    const Index row = i / form->value_features, feature = i % form->value_features;
    const Merged all =
        merge(*form, teams, feature, [&](const Index& part, const Index& j) { return place(row, part, j); });
    const Position at = position_of(first_row + row);
    if (!parts.exists()) {
      out(at, {feature}).set(FloatHead::share(all.sum, all.total));
      continue;
    }
    parts(at, {split, feature}).set(all.sum);
    if_ (feature == 0) {
      parts(at, {split, form->peak()}).set(all.peak);
      parts(at, {split, form->total()}).set(all.total);
    }
  }
}

/// The grid's x counts queries, y heads, and z the batch.
void merge_splits(const Source& parts, const Sink& out, Comptime<SplitForm> form) {
  const Position at = {cube_pos_z(), cube_pos_y(), cube_pos_x()};
  for (const Index& feature : range(unit_pos(), form->value_features, cube_dim())) {
    const Merged all = merge(*form, parts.shape(3), feature,
                             [&](const Index& part, const Index& i) { return parts(at, {part, i}).as<float>(); });
    out(at, {feature}).set(FloatHead::share(all.sum, all.total));
  }
}

}  // namespace

bool attend_in_splits(const Call& call, const AttentionOperands& given, bool causal) {
  constexpr std::int64_t most_queries = 8, most_splits = 128;
  // `rows` are the most of a cube, `items` the keys that a team has in hand, and `depth` the fewest keys of a split.
  static const Strategies strategies("attention in splits", {{.units = 128, .items = 4, .rows = 4, .depth = 256},
                                                             {.units = 128, .items = 2, .rows = 4, .depth = 128},
                                                             {.units = 256, .items = 4, .rows = 2, .depth = 1024}});
  const AnyBuffer &q = given.q, &out = given.out;
  if (q.shape(2) > most_queries || q.elem == Elem::f64) return false;
  const std::optional<Buffers> wide = in_vectors(call, {transposed(given.k), transposed(given.v)});
  if (!wide) return false;
  const AnyBuffer k = transposed(wide->front()), v = transposed(wide->back());
  const DeviceProperties& device = call.properties();
  const int team = static_cast<int>(std::bit_ceil<std::uint64_t>(std::max(k.shape(3), v.shape(3))));
  if (team > device.plane_dim) return false;
  strategies.run(call, {q, given.k, given.v}, [&](const Call& on, const Plan& plan) {
    const std::int64_t rows = q.shape(1) / k.shape(1) * q.shape(2);
    SplitForm form{causal, static_cast<int>(out.shape(3)), team, 1, plan.items};
    const std::int64_t room = device.max_shared_memory / (std::int64_t{4} * plan.units / team * form.size());
    form.rows = static_cast<int>(divide_up(rows, divide_up(rows, std::min<std::int64_t>(plan.rows, room))));
    const std::int64_t cubes = divide_up(rows, form.rows),
                       wanted = enough_cubes(on) / (cubes * k.shape(1) * k.shape(0));
    const std::int64_t splits = std::clamp<std::int64_t>(std::min(wanted, k.shape(2) / plan.depth), 1, most_splits);
    const AnyBuffer parts =
        splits == 1 ? AnyBuffer() : on.empty(part_of(q.shape(), 0, 3, {splits, form.size()}), Elem::f32);
    on.launch<attend_to_split>({.cubes = {cubes * splits, k.shape(1), k.shape(0)}, .units = plan.units}, q, k, v,
                               given.mask, given.bias, given.lengths, parts, splits == 1 ? out : AnyBuffer(), form,
                               static_cast<float>(given.scale));
    if (splits == 1) return;
    on.launch<merge_splits>({.cubes = {q.shape(2), q.shape(1), q.shape(0)}, .units = plan.units}, parts, out, form);
  });
  return true;
}

}  // namespace cubelet::library
