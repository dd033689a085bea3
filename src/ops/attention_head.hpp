// What the kernels of `attention` share.
#pragma once

#include "ops/call.hpp"

namespace cubelet::library {

/// The mask, the bias and the lengths may be absent, and are broadcast.
struct AttentionOperands {
  AnyBuffer q, k, v, mask, bias, lengths, out;
  double scale;
};

struct AttentionForm {
  bool causal;
  int features, value_features;
  int queries, keys;  ///< Of a cube at a time.

  bool operator==(const AttentionForm&) const = default;
};

/// What a cube's head may see. The grid's y counts heads, and its z the batch.
template <class Sum>
struct Head {
  static constexpr Sum hidden = -std::numeric_limits<Sum>::infinity();

  const Source &q, &k, &mask, &bias, &lengths;
  bool causal;
  Var<Sum> scale;

  Position own = {cube_pos_z(), cube_pos_y()};
  Position of_keys = {cube_pos_z(), cube_pos_y() / (q.shape(1) / k.shape(1))};
  Index length =
      lengths.exists() ? clamp(lengths({}, {cube_pos_z()}).template as<index_t>(), 0, k.shape(2)) : k.shape(2);

  /// The first key that this query cannot see.
  Index end_for(const Index& query) const { return causal ? min(length - q.shape(2) + query + 1, length) : length; }

  Var<Sum> score(const Index& query, const Index& key, const Var<Sum>& product) const {
    Var<Sum> result = product * scale;
    Bool is_seen = key < end_for(query);
    if (mask.exists() || bias.exists()) {
      if_ (is_seen & (query < q.shape(2))) {
        if (bias.exists()) result += bias(own, {query, key}).template as<Sum>();
        if (mask.exists()) is_seen = mask(own, {query, key}).template as<bool>();
      }
    }
    return select(is_seen, result, hidden);
  }

  /// `exp(score - peak)`, or 0 if nothing has been seen.
  static Var<Sum> weight(const Var<Sum>& score, const Var<Sum>& peak) {
    return exp(score - select(peak == hidden, 0, peak));
  }
  static Var<Sum> share(const Var<Sum>& sum, const Var<Sum>& total) { return select(total == 0, 0, sum / total); }
};

}  // namespace cubelet::library
