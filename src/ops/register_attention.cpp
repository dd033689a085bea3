// Flash attention for a CPU. A query is a column, so that the lanes lie across the queries, and finding their greatest
// scores takes no shuffle. A cube copies a block of keys and values, and takes each of its strips of queries through
// both products, whose tiles are registers. Only the queries and the result are ever transposed.
#include "ops/register_attention.hpp"

#include <algorithm>
#include <numbers>

#include "ops/register_tile.hpp"

namespace cubelet::library {
namespace {

/// An odd number of cache lines, so that a column falls into all the sets of a cache.
int pitch_of(int features) { return static_cast<int>(divide_up(features, 16) | 1) * 16; }

/// `exp(x)` where that is at most 1. What would be subnormal is 0, which saves a third of the work, and some processors
/// a slow path in each product with it.
F32 decay(const F32& x) {
  constexpr float lowest = -88, rounder = 0x1.8p23F + 127;
  constexpr double terms[] = {0x1.c6b754p-5, 0x1.ebf9bcp-3, 0x1.62e42ap-1, 1};
  const F32 bounded = select(lowest > x, lowest, x), biased = bounded * std::numbers::log2e + rounder;
  const F32 rest = bounded * std::numbers::log2e + (rounder - biased);
  F32 power = rest * 0x1.5bba1ap-10 + 0x1.3ceab4p-7;
  for (const double term : terms) power = power * rest + term;
  return power * reinterpret<float>(reinterpret<std::uint32_t>(biased) << 23);
}
F64 decay(const F64& x) { return exp(x); }

template <class Sum>
class Attender {
  using Vars = std::vector<Var<Sum>>;

 public:
  Attender(const Head<Sum>& head, const AttentionForm& form, const Tile& tile, const Index& strips)
      : head_(head),
        form_(form),
        tile_(tile),
        across_(tile.columns / cube_dim()),
        // The last queries see most, so they start first.
        first_query_((cube_count_x() - 1 - cube_pos_x()) * strips * tile.columns),
        strips_(min(strips, divide_up(head.q.shape(2) - first_query_, tile.columns))),
        keys_(shared<Sum>(form.keys * pitch_of(form.features))),
        values_(shared<Sum>(form.keys * pitch_of(form.value_features))),
        sums_(shared<Sum>(form.queries * form.value_features)),
        totals_(shared<Sum>(form.queries)),
        queries_(local<Sum>(form.queries / cube_dim() * form.features)),
        peaks_(local<Sum>(form.queries / cube_dim())),
        scores_(local<Sum>(form.keys * across_)) {}

  void run(const Source& v, const Sink& out, const Var<Sum>& scale) const {
    for (const Index& strip : range(strips_)) start(strip, scale);
    const Index end = head_.end_for(query_of(strips_, 0, -1));
    for (const Index& first_key : range(0, end, form_.keys)) {
      const Index count = min(end - first_key, form_.keys);
      sync_cube();
      copy_block(head_.k, keys_, form_.features, first_key, count);
      copy_block(v, values_, form_.value_features, first_key, count);
      sync_cube();
      for (const Index& strip : range(strips_)) {
        const Index seen = min(count, head_.end_for(query_of(strip + 1, 0, -1)) - first_key);
        if_ (seen > 0) add_values(strip, seen, weigh(strip, seen, score(strip, first_key, seen)));
      }
    }
    sync_cube();
    for (const Index& strip : range(strips_)) finish(strip, out);
  }

 private:
  Index query_of(const Index& strip, int j, const Index& unit = unit_pos()) const {
    return first_query_ + strip * tile_.columns + j * cube_dim() + unit;
  }
  Var<Sum>& sum_at(const Index& strip, const Index& feature, int j) const {
    return sums_[(strip * form_.value_features + feature) * tile_.columns + j * cube_dim() + unit_pos()];
  }
  Var<Sum>& total_at(const Index& strip, int j) const {
    return totals_[strip * tile_.columns + j * cube_dim() + unit_pos()];
  }

  /// Calls `body` with each unit's share of these features.
  template <class Body>
  static void each_feature(int features, const Body& body) {
    const int whole = features / cube_dim() * cube_dim();
    for (const Index& first : range(0, whole, cube_dim())) body(first + unit_pos());
    if (whole == features) return;
    if_ (unit_pos() < features - whole) body(whole + unit_pos());
  }

  /// Units beyond the last query repeat it.
  void start(const Index& strip, const Var<Sum>& scale) const {
    for (int j = 0; j < across_; ++j) {
      const Index query = min(query_of(strip, j), head_.q.shape(2) - 1);
      for (const Index& feature : range(form_.features)) {
        queries_[(strip * form_.features + feature) * across_ + j] =
            head_.q(head_.own, {query, feature}).template as<Sum>() * scale;
      }
      for (const Index& feature : range(form_.value_features)) sum_at(strip, feature, j) = 0;
      peaks_[strip * across_ + j] = head_.hidden;
      total_at(strip, j) = 0;
    }
  }

  /// The last key is repeated, to fill a tile.
  void copy_block(const Source& from, const Array<Sum>& to, int features, const Index& first,
                  const Index& count) const {
    for (const Index& key : range(divide_up(count, tile_.rows) * tile_.rows)) {
      each_feature(features, [&](const Index& feature) {
        to[key * pitch_of(features) + feature] =
            from(head_.of_keys, {first + min(key, count - 1), feature}).template as<Sum>();
      });
    }
  }

  /// Gives the greatest scores so far.
  Vars score(const Index& strip, const Index& first_key, const Index& seen) const {
    Vars peaks;
    for (int j = 0; j < across_; ++j) peaks.push_back(peaks_[strip * across_ + j]);
    for (const Index& top : range(0, seen, tile_.rows)) {
      Vars products(tile_.rows * across_);
      multiply_tile(
          products, across_, form_.features,
          [&](int i, const Index& k) -> Var<Sum> { return keys_[(top + i) * pitch_of(form_.features) + k]; },
          [&](const Index& k, int j) -> Var<Sum> { return queries_[(strip * form_.features + k) * across_ + j]; });
      const auto keep = [&](int j, const Index& key, const Var<Sum>& score) {
        scores_[key * across_ + j] = score;
        peaks[j] = select(score > peaks[j], score, peaks[j]);
      };
      const bool is_plain = !head_.mask.exists() && !head_.bias.exists();
      if_ (is_plain ? first_key + top + tile_.rows <= head_.end_for(query_of(strip, 0, 0)) : Bool(false)) {
        for (int i = 0; i < std::ssize(products); ++i) keep(i % across_, top + i / across_, products[i]);
      } else {
        for (int i = 0; i < std::ssize(products); ++i) scores_[top * across_ + i] = products[i];
        for (const Index& key : range(top, min(top + tile_.rows, seen))) {
          for (int j = 0; j < across_; ++j)
            keep(j, key, head_.score(query_of(strip, j), first_key + key, scores_[key * across_ + j]));
        }
      }
    }
    return peaks;
  }

  /// Turns the scores into weights. Gives what the sums so far are worth.
  Vars weigh(const Index& strip, const Index& seen, const Vars& peaks) const {
    Vars bases, more(across_), worths;
    for (const Var<Sum>& peak : peaks) bases.push_back(select(peak == head_.hidden, 0, peak));
    for (const Index& key : range(seen).unroll(2)) {
      for (int j = 0; j < across_; ++j) {
        const Var<Sum> weight = decay(scores_[key * across_ + j] - bases[j]);
        scores_[key * across_ + j] = weight;
        more[j] += weight;
      }
    }
    for (int j = 0; j < across_; ++j) {
      worths.push_back(decay(peaks_[strip * across_ + j] - bases[j]));
      peaks_[strip * across_ + j] = peaks[j];
      total_at(strip, j) = total_at(strip, j) * worths[j] + more[j];
    }
    return worths;
  }

  void add_values(const Index& strip, const Index& seen, const Vars& worths) const {
    const auto add = [&](const Index& top, int rows) {
      Vars sums;
      for (int i = 0; i < rows * across_; ++i)
        sums.push_back(sum_at(strip, top + i / across_, i % across_) * worths[i % across_]);
      multiply_tile(
          sums, across_, seen,
          [&](int i, const Index& k) -> Var<Sum> { return values_[k * pitch_of(form_.value_features) + top + i]; },
          [&](const Index& k, int j) -> Var<Sum> { return scores_[k * across_ + j]; });
      for (int i = 0; i < rows * across_; ++i) sum_at(strip, top + i / across_, i % across_) = sums[i];
    };
    const int rest = form_.value_features % tile_.rows, whole = form_.value_features - rest;
    for (const Index& top : range(0, whole, tile_.rows)) add(top, tile_.rows);
    if (rest > 0) add(whole, rest);
  }

  /// The units now lie along the features, and each takes four queries' sums at once.
  void finish(const Index& strip, const Sink& out) const {
    const Index first = query_of(strip, 0, 0), count = min(out.shape(2) - first, tile_.columns);
    for (const Index& four : range(divide_up(count, 4))) {
      Vars totals, shares;
      for (int i = 0; i < 4; ++i) totals.push_back(totals_[strip * tile_.columns + four * 4 + i]);
      for (const Var<Sum>& total : totals) shares.push_back(1 / total);
      each_feature(form_.value_features, [&](const Index& feature) {
        const Var<Vec<Sum>> sums =
            sums_.vectorized(4)[(strip * form_.value_features + feature) * (tile_.columns / 4) + four];
        for (int i = 0; i < 4; ++i) {
          if_ (four * 4 + i < count)
            out(head_.own, {first + four * 4 + i, feature}).set(select(totals[i] == 0, 0, sums[i] * shares[i]));
        }
      });
    }
  }

  const Head<Sum>& head_;
  AttentionForm form_;
  Tile tile_;
  int across_;
  Index first_query_, strips_;
  Array<Sum> keys_, values_, sums_, totals_, queries_, peaks_, scores_;
};

template <class Sum>
void attend_strips(const Source& q, const Source& k, const Source& v, const Source& mask, const Source& bias,
                   const Source& lengths, const Sink& out, Comptime<AttentionForm> form, Comptime<Tile> tile,
                   const Index& strips, const Var<Sum>& scale) {
  const Head<Sum> head{q, k, mask, bias, lengths, form->causal, 1};
  Attender<Sum>(head, *form, *tile, strips).run(v, out, scale);
}

}  // namespace

bool attend_in_registers(const Call& call, const AttentionOperands& given, AttentionForm form) {
  // The queries and their sums stay in the second cache. Fewer than the least would not repay the copies of the keys.
  constexpr int fewest_keys = 24, least_queries = 64, bytes_of_queries = 128 << 10;
  const Processor& processor = processor_of(call);
  const Elem sum = widened(given.q.elem);
  const Shape& shape = given.q.shape();
  const Tile tile = tile_of_registers(processor, sum, fewest_keys, shape[2]);
  const int most_strips =
      std::clamp(bytes_of_queries / bytes_of(sum) / (form.features + form.value_features) / tile.columns, 1, 32);
  form.queries = most_strips * tile.columns;
  const auto fits = [&] {
    const int elements = form.keys * (pitch_of(form.features) + pitch_of(form.value_features)) +
                         form.queries * (form.value_features + 1);
    return elements * bytes_of(sum) <= call.properties().max_shared_memory;
  };
  while (!fits() && form.keys > fewest_keys) form.keys /= 2;
  if (!fits()) return false;

  const std::int64_t all_strips = divide_up(shape[2], tile.columns);
  const std::int64_t wanted =
      std::min(divide_up(std::int64_t{4} * processor.threads, shape[0] * shape[1]), divide_up(shape[2], least_queries));
  const std::int64_t strips = divide_up(all_strips, std::max(wanted, divide_up(all_strips, most_strips)));
  const Grid grid{.cubes = {divide_up(all_strips, strips), shape[1], shape[0]}, .units = processor.lanes(sum)};
  with_float(sum, [&]<class Sum>() {
    with_wide_addresses(call).launch<attend_strips<Sum>>(grid, given.q, given.k, given.v, given.mask, given.bias,
                                                         given.lengths, given.out, form, tile, strips,
                                                         static_cast<Sum>(given.scale));
  });
  return true;
}

}  // namespace cubelet::library
