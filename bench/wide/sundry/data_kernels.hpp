// Kernels without barriers from machine learning, graphics, finance, databases and graphs, as one would write them for
// a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// The backward pass of GELU in its form with tanh. The grid strides over the activations.
inline void gelu_gradient(Floats in, Floats upstream, Array<float> out, Index n) {
  Index i = absolute_pos();
  while_ (i < n) {
    F32 x = in[i], t = tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x));
    out[i] = upstream[i] * 0.5f * (1 + t + x * (1 - t * t) * GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x));
    i += cubelet::cube_count() * cubelet::cube_dim();
  }
}

/// A transposed convolution of 4 by 4 that doubles the sides of its planes. A unit skips the taps between the inputs.
inline void deconvolve(Floats in, Floats weights, Array<float> out) {
  constexpr int side = UP_SIDE, wide_side = 2 * side;
  Index i = absolute_pos();
  if_ (i >= out.size()) return_();
  Index x = i % wide_side, y = i / wide_side % wide_side, plane = i / (wide_side * wide_side);
  Index filter = plane % UP_OUTPUTS, image = plane / UP_OUTPUTS;
  F32 sum = 0;
  for (Index c : range(UP_INPUTS)) {
    for (Index ky : range(4)) {
      Index v = y + 1 - ky;
      if_ (v < 0 || v % 2 != 0 || v / 2 >= side) cubelet::continue_();
      for (Index kx : range(4)) {
        Index u = x + 1 - kx;
        if_ (u < 0 || u % 2 != 0 || u / 2 >= side) cubelet::continue_();
        sum += in[((image * UP_INPUTS + c) * side + v / 2) * side + u / 2] *
               weights[((c * UP_OUTPUTS + filter) * 4 + ky) * 4 + kx];
      }
    }
  }
  out[i] = sum;
}

/// AlexNet's local response normalisation: each activation shrinks by the squares of five channels around it.
inline void local_response(Floats in, Array<float> out, Index n, Index channels, Index area) {
  Index i = absolute_pos();
  if_ (i < n) {
    Index own = i / area % channels;
    F32 squares = 0;
    for (Index c : range(max(own - 2, 0), min(own + 3, channels))) {
      F32 other = in[i + (c - own) * area];
      squares += other * other;
    }
    out[i] = in[i] * pow(2 + RESPONSE_GAIN * squares, -0.75f);
  }
}

/// The gradient of a softmax's cross entropy over a few classes. A unit has a sample, and passes over it three times.
inline void cross_entropy(Tensor<const float> logits, Integers labels, Tensor<float> out) {
  Index row = absolute_pos(), classes = logits.shape(1);
  if_ (row >= logits.shape(0)) return_();
  F32 high = logits(row, 0), total = 0;
  for (Index c : range(1, classes)) high = max(high, logits(row, c));
  for (Index c : range(classes)) {
    out(row, c) = exp(logits(row, c) - high);
    total += out(row, c);
  }
  for (Index c : range(classes)) out(row, c) = out(row, c) / total - F32(c == labels[row]);
}

/// From weights of four bits, which pick one of 16 levels, to halves. A unit has a byte, and each block has a scale.
inline void dequantise(Bytes packed, Floats scales, Array<f16> out) {
  Floats levels = cubelet::constants({NORMAL_FLOATS});
  Index i = absolute_pos();
  if_ (i < packed.size()) {
    F32 scale = scales[i / QUANTISED_BYTES];
    out[2 * i] = Var<f16>(levels[packed[i] >> 4] * scale);
    out[2 * i + 1] = Var<f16>(levels[packed[i] & 15] * scale);
  }
}

/// Adds a bias, and permutes the axes of batch, token, head and feature so that each head's tokens lie together.
inline void split_heads(Floats in, Floats bias, Array<float> out, Index n, Index tokens, Index heads, Index size) {
  Index i = absolute_pos();
  if_ (i < n) {
    Index batch = i / (heads * tokens * size), rest = i % (heads * tokens * size);
    Index head = rest / (tokens * size);
    rest %= tokens * size;
    Index token = rest / size, feature = rest % size;
    out[i] = in[((batch * tokens + token) * heads + head) * size + feature] + bias[head * size + feature];
  }
}

inline Vector first_three(const Vector& v) { return make_vec(v[0], v[1], v[2]); }
inline Vector normalised(const Vector& v) { return v * rsqrt(dot(v, v)); }

/// Cook and Torrance's shading with GGX, under distant lights. A surface is a normal and a roughness, a material is a
/// colour and how metallic it is, and a sun is a direction and a strength.
inline void shade(Vectors surfaces, Vectors materials, Vectors suns, Array<Vec<float>> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Vector surface = surfaces[y * w + x], material = materials[y * w + x];
  Vector normal = normalised(first_three(surface)), view = normalised(make_vec(F32(w / 2 - x), F32(h / 2 - y), F32(w)));
  Vector albedo = first_three(material), head_on = 0.04f + (albedo - 0.04f) * material[3], colour = 0.03f * albedo;
  F32 alpha = surface[3] * surface[3], a2 = alpha * alpha, k = alpha / 2, nv = max(dot(normal, view), 0);
  for (Index s : range(SUNS)) {
    Vector sun = suns[s], light = first_three(sun);
    F32 nl = dot(normal, light);
    if_ (nl > 0) {
      Vector between = normalised(light + view);
      F32 nh = dot(normal, between), d = nh * nh * (a2 - 1) + 1, g = 1 - dot(view, between);
      F32 gloss = a2 / (4 * d * d * (nl * (1 - k) + k) * (nv * (1 - k) + k));
      Vector fresnel = head_on + (1 - head_on) * (g * g * g * g * g);
      colour += ((1 - fresnel) * albedo * (1 - material[3]) + fresnel * gloss) * (ONE_OVER_PI * sun[3] * nl);
    }
  }
  out[y * w + x] = make_vec(colour[0], colour[1], colour[2], F32(1));
}

/// Percentage-closer filtering: how many of nine texels of a shadow map lie beyond each point, as the light sees it.
inline void soft_shadows(Floats us, Floats vs, Floats depths, Tensor<const float> map, Array<float> out) {
  Index i = absolute_pos(), side = map.shape(0);
  if_ (i >= out.size()) return_();
  Index x = Index(us[i] * F32(side)), y = Index(vs[i] * F32(side));
  F32 depth = depths[i] - SHADOW_BIAS, lit = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      if_ (depth <= map(clamp(y + dy, 0, side - 1), clamp(x + dx, 0, side - 1))) lit += 1;
    }
  }
  out[i] = lit / 9;
}

inline U32 spread_bits(F32 x) {
  U32 v = U32(clamp(x * 1024, 0, 1023));
  SPREAD_BITS(v);
  return v;
}

/// The Morton code of each point in the unit cube, by which a tree of boxes is built.
inline void morton(Tensor<const float> points, Array<std::uint32_t> codes) {
  Index i = absolute_pos();
  if_ (i < codes.size())
    codes[i] = spread_bits(points(i, 0)) * 4 + spread_bits(points(i, 1)) * 2 + spread_bits(points(i, 2));
}

/// What a call at the money pays after a year on each path of Heston's model, whose variance is random too.
inline void heston(Array<float> payoffs, Index n, Index steps) {
  Index path = absolute_pos();
  if_ (path >= n) return_();
  U32 state = SCRAMBLE(U32(path));
  const auto draw = [&] {
    state = NEXT_RANDOM(state);
    return F32((state >> 8) + 1) * 0x1p-24f;
  };
  F32 dt = 1 / F32(steps), growth = 0, variance = LONG_VARIANCE;
  for ([[maybe_unused]] Index step : range(steps)) {
    F32 radius = sqrt(-2 * log(draw())), angle = TWO_PI * draw();
    F32 first = radius * cos(angle), second = CORRELATION * first + INDEPENDENCE * radius * sin(angle);
    F32 kept = max(variance, 0), spread = sqrt(kept * dt);
    growth += (RATE - 0.5f * kept) * dt + spread * first;
    variance += REVERSION * (LONG_VARIANCE - kept) * dt + VARIANCE_NOISE * spread * second;
  }
  payoffs[path] = max(exp(growth) - 1, 0);
}

/// What a book of loans loses in each scenario. The state of the economy moves each loan's odds of default.
inline void loan_losses(Array<const Loan> loans, Floats economies, Array<float> losses) {
  Index scenario = absolute_pos();
  if_ (scenario < losses.size()) {
    U32 state = SCRAMBLE(U32(scenario));
    F32 loss = 0;
    for (Index k : range(loans.size())) {
      Var<Loan> loan = loans[k];
      F32 chance = 1 / (1 + exp(loan.field(&Loan::score) + loan.field(&Loan::loading) * economies[scenario]));
      state = NEXT_RANDOM(state);
      if_ (F32(state >> 8) * 0x1p-24f < chance) loss += loan.field(&Loan::exposure);
    }
    losses[scenario] = loss;
  }
}

/// Whether each key of 64 bits may be in a Bloom filter, whose size is a power of two. It stops at the first clear bit.
inline void bloom_probe(Array<const std::uint64_t> keys, Words filter, Array<std::uint8_t> out) {
  Index i = absolute_pos();
  if_ (i >= keys.size()) return_();
  cubelet::U64 hash = keys[i];
  hash = (hash ^ hash >> 33) * MURMUR_A;
  hash = (hash ^ hash >> 33) * MURMUR_B;
  hash ^= hash >> 33;
  Byte found = 1;
  for (Index k : range(BLOOM_PROBES)) {
    U32 bit = (U32(hash) + U32(k) * U32(hash >> 32)) & U32(32 * filter.size() - 1);
    if_ ((filter[bit / 32] >> bit % 32 & 1) == 0) {
      found = 0;
      break_();
    }
  }
  out[i] = found;
}

inline Bool contains(Bytes text, Index begin, Index end, Bytes word) {
  return cubelet::returning<bool>([&](auto give) {
    for (Index start : range(begin, end - word.size() + 1)) {
      Index k = 0;
      while_ (k < word.size() && text[start + k] == word[k]) ++k;
      if_ (k == word.size()) give(true);
    }
    give(false);
  });
}

/// SQL's LIKE '%word%' on a column of strings.
inline void like_match(Bytes text, Integers offsets, Bytes word, Array<std::uint8_t> out, Index n) {
  Index row = absolute_pos();
  if_ (row < n) out[row] = Byte(contains(text, offsets[row], offsets[row + 1], word));
}

/// Decodes a column that is stored as runs. A unit writes all of one run.
inline void expand_runs(Integers starts, Integers values, Array<int> out) {
  Index run = absolute_pos();
  if_ (run < values.size()) {
    for (I32 i : range(starts[run], starts[run + 1])) out[i] = values[run];
  }
}

/// A step of PageRank. Each page pulls a share of the rank of those that link to it.
inline void page_rank(Integers starts, Integers sources, Floats ranks, Integers degrees, Array<float> out, Index n) {
  Index page = absolute_pos();
  if_ (page >= n) return_();
  F32 sum = 0;
  for (I32 edge : range(starts[page], starts[page + 1])) {
    I32 source = sources[edge];
    sum += ranks[source] / F32(degrees[source]);
  }
  out[page] = (1 - FOLLOWS_LINK) / F32(n) + FOLLOWS_LINK * sum;
}

/// The last step of finding a graph's components: each node follows its parents to the root.
inline void find_roots(Integers parents, Array<int> roots) {
  Index i = absolute_pos();
  if_ (i < parents.size()) {
    I32 node = parents[i];
    while_ (parents[node] != node) node = parents[node];
    roots[i] = node;
  }
}

}  // namespace wide::kernels
