// Flash attention: a cube takes some queries and goes through the keys a block at a time. It keeps the greatest score
// so far, and scales down what it has summed whenever that grows.
#include <cmath>
#include <cubelet/ops/attention.hpp>

#include "ops/attention_head.hpp"
#include "ops/gpu/split_attention.hpp"
#include "ops/gpu/staged_attention.hpp"
#include "ops/lines.hpp"
#include "ops/product.hpp"
#include "ops/register_attention.hpp"

namespace cubelet {
namespace library {
namespace {

/// With fewer, each has a cube of its own.
constexpr int fewest_queries = 6;

/// A query is a column.
template <class Sum, class T>
void attend_in_tiles(const Source& q, const Source& k, const Source& v, const Source& mask, const Source& bias,
                     const Source& lengths, const Sink& out, Comptime<AttentionForm> form, const Var<Sum>& scale) {
  using Sums = cube::Matrix<Sum>;
  const Head<Sum> head{q, k, mask, bias, lengths, form->causal, scale};
  const int depth = static_cast<int>(round_up(form->features, 16)),
            height = static_cast<int>(round_up(form->value_features, 16));
  // The last queries see most, so they start first.
  const Index first_query = (cube_count_x() - 1 - cube_pos_x()) * form->queries, count = q.shape(2);
  cube::Matrix<T> queries(depth, form->queries), keys(form->keys, depth), values(height, form->keys);
  Sums sums(height, form->queries), scores(form->keys, form->queries), peaks(1, form->queries),
      totals(1, form->queries);
  load_tile(queries, 0, first_query, form->features, count,
            [&](const Index& feature, const Index& query) { return q(head.own, {query, feature}); });
  peaks.fill(head.hidden);

  for (const Index& first_key : range(0, head.end_for(first_query + form->queries - 1), form->keys)) {
    load_tile(keys, first_key, 0, head.length, form->features,
              [&](const Index& key, const Index& feature) { return k(head.of_keys, {key, feature}); });
    load_tile(values, 0, first_key, form->value_features, head.length,
              [&](const Index& feature, const Index& key) { return v(head.of_keys, {key, feature}); });
    scores.fill(0);
    scores.mma(keys, queries);
    scores.apply_at([&](const Index& key, const Index& query, const Var<Sum>& product) {
      return head.score(first_query + query, first_key + key, product);
    });
    const auto greater = [](const Var<Sum>& a, const Var<Sum>& b) { return select(b > a, b, a); };
    Sums next = scores.reduce_columns(greater);
    next.apply(greater, peaks);
    scores.apply(head.weight, next);
    peaks.apply(head.weight, next);  // For a moment, what the sums so far are worth.
    totals.apply(
        [](const Var<Sum>& total, const Var<Sum>& worth, const Var<Sum>& more) { return total * worth + more; }, peaks,
        scores.column_sums());
    sums.apply(std::multiplies(), peaks);
    peaks = next;
    if constexpr (std::is_same_v<Sum, T>) {
      sums.mma(values, scores);
    } else {
      sums.mma(values, cube::Matrix<T>(scores));
    }
  }
  sums.apply(head.share, totals);
  store_tile(
      sums, 0, first_query, form->value_features, count,
      [&](const Index& feature, const Index& query, const Var<Sum>& sum) { out(head.own, {query, feature}).set(sum); });
}

/// For decoding: a cube takes one query. Each plane scores a key at a time, and each unit sums some features.
template <class Sum>
void attend_one(const Source& q, const Source& k, const Source& v, const Source& mask, const Source& bias,
                const Source& lengths, const Sink& out, Comptime<AttentionForm> form, const Var<Sum>& scale) {
  const Head<Sum> head{q, k, mask, bias, lengths, form->causal, scale};
  const Index query = cube_pos_x(), end = head.end_for(query);
  const auto each_feature = [](int features, int units, const Index& member, const auto& body) {
    for (int i = 0; i * units < features; ++i) {
      if_ (i * units + member < features) body(i, i * units + member);
    }
  };
  std::vector<Var<Sum>> wanted(divide_up(form->features, plane_dim())),
      sums(divide_up(form->value_features, cube_dim()));
  each_feature(form->features, plane_dim(), unit_pos_plane(),
               [&](int i, const Index& feature) { wanted[i] = q(head.own, {query, feature}).template as<Sum>(); });
  const Array<Sum> scores = shared<Sum>(form->keys);
  Var<Sum> peak = head.hidden, total;

  for (const Index& first_key : range(0, end, form->keys)) {
    const Index count = min(end - first_key, form->keys);
    const auto each_key = [&](const auto& body) {
      for (const Index& first : range(0, count, cube_dim())) {
        if_ (first + unit_pos() < count) body(first + unit_pos());
      }
    };
    for (const Index& key : range(plane_pos(), count, cube_dim() / plane_dim())) {
      Var<Sum> part;
      each_feature(form->features, plane_dim(), unit_pos_plane(), [&](int i, const Index& feature) {
        part += wanted[i] * k(head.of_keys, {first_key + key, feature}).template as<Sum>();
      });
      const Var<Sum> product = plane::sum(part);
      if_ (unit_pos_plane() == 0) scores[key] = product;
    }
    sync_cube();
    Var<Sum> next = peak, more;
    each_key([&](const Index& key) {
      scores[key] = head.score(query, first_key + key, scores[key]);
      next = max(next, scores[key]);
    });
    next = cube::max(next);
    each_key([&](const Index& key) {
      scores[key] = head.weight(scores[key], next);
      more += scores[key];
    });
    const Var<Sum> worth = head.weight(peak, next);
    total = total * worth + cube::sum(more);
    peak = next;
    for (Var<Sum>& sum : sums) sum *= worth;
    for (const Index& key : range(count)) {
      each_feature(form->value_features, cube_dim(), unit_pos(), [&](int i, const Index& feature) {
        sums[i] += scores[key] * v(head.of_keys, {first_key + key, feature}).template as<Sum>();
      });
    }
    sync_cube();
  }
  each_feature(form->value_features, cube_dim(), unit_pos(),
               [&](int i, const Index& feature) { out(head.own, {query, feature}).set(head.share(sums[i], total)); });
}

/// The plan's tile, made smaller until it suits the shapes and fits the device. Nothing if none does.
std::optional<AttentionForm> fit_tiles(const Call& call, const Plan& plan, AttentionForm form, const AnyBuffer& q,
                                       const AnyBuffer& k) {
  constexpr int least_side = 16;
  if (q.shape(2) < fewest_queries) return std::nullopt;
  const auto fitted = [](int side, std::int64_t length) {
    while (side > least_side && side / 2 >= length) side /= 2;
    return side;
  };
  form.queries = fitted(plan.columns, q.shape(2));
  form.keys = fitted(plan.rows, k.shape(2));
  const std::int64_t features = round_up(form.features, 16) + round_up(form.value_features, 16);
  for (;; (form.queries > form.keys ? form.queries : form.keys) /= 2) {
    const std::int64_t elements = (features + 2 * form.keys + 4) * form.queries + features * form.keys;
    if (elements * std::max(bytes_of(q.elem), 4) <= call.properties().max_shared_memory) return form;
    if (std::max(form.queries, form.keys) == least_side) return std::nullopt;
  }
}

}  // namespace
}  // namespace library

detail::RawBuffer detail::attend(const AnyBuffer& q, const AnyBuffer& k, const AnyBuffer& v,
                                 const ops::AttentionOptions& options, const Destination& to) {
  using namespace library;
  constexpr std::int64_t most_features = 4096;
  // `rows` are keys and `columns` queries. A `depth` is the keys of a block for products in registers.
  static const Strategies strategies(
      "attention",
      {{.rows = 64, .columns = 128, .depth = 96},
       {.rows = 64, .columns = 128},
       {.rows = 64, .columns = 64, .depth = 192}},
      {{.units = 128, .rows = 64, .columns = 64}, {.units = 256, .rows = 64, .columns = 128}});
  const AnyBuffer lengths = options.lengths;
  const Call call("attention", to, {q, k, v}, {options.mask, options.bias, lengths});
  const auto refuse_unless = [&](bool holds, std::string_view rule) {
    if (!holds)
      call.refuse("the queries have the shape {}, the keys {} and the values {}, but {}.", q.shape(), k.shape(),
                  v.shape(), rule);
  };
  refuse_unless(q.rank() == 4 && k.rank() == 4 && v.rank() == 4,
                "each needs the axes batch, heads, positions and features");
  refuse_unless(part_of(k.shape(), 0, 3) == part_of(v.shape(), 0, 3),
                "keys and values may differ only in their features");
  refuse_unless(q.shape(0) == k.shape(0) && q.shape(3) == k.shape(3),
                "queries and keys need one batch and the same features");
  refuse_unless(k.shape(1) == 0 ? q.shape(1) == 0 : q.shape(1) % k.shape(1) == 0,
                "the heads of queries must be a multiple of those of keys");
  refuse_unless(q.shape(3) > 0 && std::max(q.shape(3), v.shape(3)) <= most_features, "a head has 1 to 4096 features");
  const Shape pairs = part_of(q.shape(), 0, 3, k.shape(2));
  const AnyBuffer mask = call.broadcast(options.mask, pairs, "the mask"),
                  bias = call.broadcast(options.bias, pairs, "the bias");
  const AnyBuffer each_length = call.broadcast(lengths, q.shape(0), "the buffer of lengths");
  const Result result(call, to, part_of(q.shape(), 0, 3, v.shape(3)));
  if (result.buffer.size() == 0) return result.finish();

  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(q.shape(3))));
  const bool sees_all = !mask.exists() && !bias.exists() && !lengths.exists();
  if (sees_all && attend_in_stages(call, q, k, v, result.buffer, options.causal, scale)) return result.finish();
  if (attend_in_splits(call, {q, k, v, mask, bias, each_length, result.buffer, scale}, options.causal))
    return result.finish();
  const AttentionForm single{options.causal, static_cast<int>(q.shape(3)), static_cast<int>(v.shape(3)), 1, 512};
  strategies.run(call, {q, k, v}, [&](const Call& on, const Plan& plan) {
    if (plan.depth > 0 && q.shape(2) >= fewest_queries &&
        attend_in_registers(on, {q, k, v, mask, bias, each_length, result.buffer, scale},
                            {single.causal, single.features, single.value_features, 0, plan.depth})) {
      return;
    }
    const std::optional<AttentionForm> tiles = fit_tiles(on, plan, single, q, k);
    const AttentionForm form = tiles.value_or(single);
    const Grid grid{.cubes = {divide_up(q.shape(2), form.queries), q.shape(1), q.shape(0)}, .units = plan.units};
    among<f16, bf16, float, double>(q.elem, [&]<class T>() {
      using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;
      const auto launch = [&]<auto Kernel>() {
        on.launch<Kernel>(grid, q, k, v, mask, bias, each_length, result.buffer, form, static_cast<Sum>(scale));
      };
      tiles ? launch.template operator()<attend_in_tiles<Sum, T>>() : launch.template operator()<attend_one<Sum>>();
    });
  });
  return result.finish();
}

}  // namespace cubelet
