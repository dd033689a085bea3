#include <cmath>

#include "host.hpp"

namespace cubelet::suite {
namespace {

Host attention_of(const Host& q, const Host& k, const Host& v, const ops::AttentionOptions& options) {
  const auto or_else = [](const auto& buffer, double value) {
    return buffer.rank() > 0 ? Host(buffer) : Host({}, [&](const Shape& /*at*/) { return value; });
  };
  const Host mask = or_else(options.mask, 1), bias = or_else(options.bias, 0);
  const Host lengths = or_else(options.lengths, static_cast<double>(k.shape[2]));
  std::vector<double> weights;
  return {
      with(q.shape, 3, v.shape[3]), [&](const Shape& at) {
        const std::int64_t head = at[1] / (q.shape[1] / k.shape[1]), length = std::llround(lengths[at[0]]);
        if (at[3] == 0) {
          weights = table<double>(length, [&](int key) {
            double score = 0;
            for (int i = 0; i < q.shape[3]; ++i) score += q[with(at, 3, i)] * k[{at[0], head, key, i}];
            const bool is_seen = mask[with(at, 3, key)] != 0 && (!options.causal || key <= at[2] + length - q.shape[2]);
            return is_seen
                       ? std::exp(score * options.scale.value_or(1 / std::sqrt(q.shape[3])) + bias[with(at, 3, key)])
                       : 0;
          });
        }
        double sum = 0, total = 0;
        for (int key = 0; key < length; ++key) {
          sum += weights[key] * v[{at[0], head, key, at[3]}];
          total += weights[key];
        }
        return total == 0 ? 0 : sum / total;
      }};
}

template <class T>
testing::AssertionResult attends(const Buffer<T>& q, const Buffer<T>& k, const Buffer<T>& v,
                                 const ops::AttentionOptions& options, double tolerance = 2e-6) {
  return is_near(ops::attention(q, k, v, options), attention_of(q, k, v, options), tolerance);
}

TEST(Attention, CausalHeadsShareTheirKeys) {
  const Buffer<float> q = noisy({1, 70, 4, 12}, 3).permuted({0, 2, 1, 3});
  EXPECT_TRUE(attends(q, noisy({1, 2, 90, 12}), noisy({1, 2, 90, 5}), {.causal = true}));
}

TEST(Attention, MasksAndBiasesBroadcastAndAHiddenRowIsZero) {
  for (const int queries : {2, 20}) {
    std::vector<double> seen = noise(queries * 75, 1, 1);
    std::fill_n(seen.begin(), 75 + 66, 0);
    EXPECT_TRUE(attends(noisy({2, 1, queries, 8}), noisy({2, 1, 75, 8}), noisy({2, 1, 75, 8}),
                        {.scale = 2, .mask = upload<bool>({queries, 75}, seen), .bias = noisy({2, 1, 1, 75}, 3)}));
  }
}

TEST(Attention, DecodesAgainstACacheWhoseRestIsNeverRead) {
  const Buffer<float> keys = device().empty<float>({3, 1, 600, 40}), values = device().empty<float>({3, 1, 600, 40});
  const Buffer<float> k = noisy({3, 1, 530, 40}), v = noisy({3, 1, 530, 40}), q = noisy({3, 2, 1, 40}, 2);
  ops::copy(k, keys.sliced(2, 0, 530));
  ops::copy(v, values.sliced(2, 0, 530));
  const ops::AttentionOptions options{.causal = true, .lengths = upload<int>({3}, {530, 0, 3})};
  EXPECT_TRUE(is_near(ops::attention(q, keys, values, options), attention_of(q, k, v, options), 2e-6));
}

TEST(Attention, ManyQueriesGoThroughSeveralBlocksOfKeys) {
  const Buffer<float> q = noisy({1, 1, 139, 3}, 3), k = noisy({1, 1, 211, 3}), v = noisy({1, 1, 211, 17});
  EXPECT_TRUE(attends(q, k, v, {.scale = -1.5}));
  // The first queries see no key.
  EXPECT_TRUE(attends(q, k, v, {.causal = true, .lengths = upload<int>({1}, {101})}));
  EXPECT_EQ(ops::attention(q.sliced(2, 0, 0), k, v).shape(), Shape(1, 1, 0, 17));
  EXPECT_TRUE(is_near(ops::attention(q, k.sliced(2, 0, 0), v.sliced(2, 0, 0)), filled<float>({1, 1, 139, 17}, 0)));
}

TEST(Attention, ANanInAQuerySpoilsOnlyItsRow) {
  std::vector<double> queries(9, 1), want(9, 5);
  queries[4] = want[4] = std::nan("");
  EXPECT_TRUE(
      is_near(ops::attention(upload({1, 1, 9, 1}, queries), noisy({1, 1, 30, 1}), filled<float>({1, 1, 30, 1}, 5)),
              upload({1, 1, 9, 1}, want), 1e-6));
}

TEST(Attention, DoublesKeepTheirPrecision) {
  SKIP_IF_UNSUPPORTED(use_doubles());
  EXPECT_TRUE(
      attends(noisy<double>({1, 2, 13, 5}), noisy<double>({1, 1, 27, 5}), noisy<double>({1, 1, 27, 9}), {}, 1e-14));
}

TEST(Attention, HugeScoresDoNotOverflow) {
  const Buffer<float> out = ops::attention(filled<float>({1, 1, 8, 1}, 1000), upload({1, 1, 3, 1}, {1, 2, -3}),
                                           upload({1, 1, 3, 1}, {5, 6, 7}));
  EXPECT_TRUE(is_near(out, filled<float>({1, 1, 8, 1}, 6), 1e-6));
}

TEST(Attention, HalvesAccumulateInFloat) {
  EXPECT_TRUE(attends(noisy<f16>({1, 1, 17, 16}), noisy<f16>({1, 1, 33, 16}), noisy<f16>({1, 1, 33, 16}), {}, 0x1p-11));
}

TEST(Pipelined, AttentionGoesThroughBlocksOfKeys) {
  const Buffer<f16> q = noisy<f16>({1, 75, 2, 24}, 3).permuted({0, 2, 1, 3});
  EXPECT_TRUE(attends(q, noisy<f16>({1, 1, 150, 24}), noisy<f16>({1, 1, 150, 72}), {.causal = true}, 0x1p-10));
  // The first queries see no key.
  EXPECT_TRUE(attends(noisy<bf16>({2, 1, 50, 72}), noisy<bf16>({2, 1, 30, 72}), noisy<bf16>({2, 1, 30, 8}),
                      {.causal = true, .scale = -0.5}, 0x1p-7));
}

TEST(Pipelined, AttentionTakesTileAfterTile) {
  EXPECT_TRUE(
      attends(noisy<bf16>({1, 3, 130, 16}, 3), noisy<bf16>({1, 1, 270, 16}), noisy<bf16>({1, 1, 270, 8}), {}, 0x1p-7));
}

TEST(Pipelined, LongCausalAttentionGoesRoundItsStages) {
  const Buffer<f16> q = noisy<f16>({1, 1, 100, 16}, 3);
  EXPECT_TRUE(attends(q, noisy<f16>({1, 1, 660, 16}), noisy<f16>({1, 1, 660, 8}), {.causal = true}, 0x1p-10));
}

TEST(Pipelined, AttentionTakesHugeScoresAndWideHeads) {
  // The last key's score is by far the greatest.
  const Buffer<f16> k = upload<f16>({1, 1, 72, 16}, table<double>(72 * 16, [](int i) { return 800 * (i / 16); }));
  const Buffer<f16> v = noisy<f16>({1, 1, 72, 136}), q = filled<f16>({1, 1, 16, 16}, f16(60000));
  const Host values = v;
  EXPECT_TRUE(is_near(ops::attention(q, k, v),
                      Host({1, 1, 16, 136}, [&](const Shape& at) { return values[with(at, 2, 71)]; })));
}

TEST(Attention, HeadsThatShareALongCacheDecodeTogether) {
  const Buffer<f16> k = noisy<f16>({1, 2, 790, 24}), v = noisy<f16>({1, 2, 790, 8}), q = noisy<f16>({1, 6, 3, 24}, 4);
  EXPECT_TRUE(attends(q, k, v, {.causal = true}, 0x1p-11));
}

TEST(Attention, RefusesShapesThatDoNotMatch) {
  EXPECT_TRUE(fails(ErrorKind::argument, {"attention", "(1, 3, 2, 4)", "(1, 2, 5, 4)", "multiple"},
                    [] { ops::attention(whole({1, 3, 2, 4}), whole({1, 2, 5, 4}), whole({1, 2, 5, 4})); }));
  EXPECT_TRUE(is_near(ops::attention(whole({1, 1, 2, 4}), whole({1, 1, 0, 4}), whole({1, 1, 0, 4})),
                      filled<float>({1, 1, 2, 4}, 0)));
}

}  // namespace
}  // namespace cubelet::suite
