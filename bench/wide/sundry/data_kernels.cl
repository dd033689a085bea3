// The kernels of data_kernels.hpp in OpenCL C.

#ifdef KERNEL_gelu_gradient
kernel void gelu_gradient(Floats in, Floats upstream, global float* restrict out, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    float x = in[i], t = tanh(GELU_SCALE * (x + GELU_CUBIC * x * x * x));
    out[i] = upstream[i] * 0.5f * (1 + t + x * (1 - t * t) * GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x));
  }
}
#endif

#ifdef KERNEL_deconvolve
kernel void deconvolve(Floats in, Floats weights, global float* restrict out, int n) {
  const int side = UP_SIDE, wide_side = 2 * side;
  int i = get_global_id(0);
  if (i >= n) return;
  int x = i % wide_side, y = i / wide_side % wide_side, plane = i / (wide_side * wide_side);
  int filter = plane % UP_OUTPUTS, image = plane / UP_OUTPUTS;
  float sum = 0;
  for (int c = 0; c < UP_INPUTS; ++c) {
    for (int ky = 0; ky < 4; ++ky) {
      int v = y + 1 - ky;
      if (v < 0 || v % 2 != 0 || v / 2 >= side) continue;
      for (int kx = 0; kx < 4; ++kx) {
        int u = x + 1 - kx;
        if (u < 0 || u % 2 != 0 || u / 2 >= side) continue;
        sum += in[((image * UP_INPUTS + c) * side + v / 2) * side + u / 2] *
               weights[((c * UP_OUTPUTS + filter) * 4 + ky) * 4 + kx];
      }
    }
  }
  out[i] = sum;
}
#endif

#ifdef KERNEL_local_response
kernel void local_response(Floats in, global float* restrict out, int n, int channels, int area) {
  int i = get_global_id(0);
  if (i < n) {
    int own = i / area % channels;
    float squares = 0;
    for (int c = max(own - 2, 0); c < min(own + 3, channels); ++c) {
      float other = in[i + (c - own) * area];
      squares += other * other;
    }
    out[i] = in[i] * pow(2 + RESPONSE_GAIN * squares, -0.75f);
  }
}
#endif

#ifdef KERNEL_cross_entropy
kernel void cross_entropy(Floats logits, Integers labels, global float* restrict out, int n, int classes) {
  int row = get_global_id(0), first = row * classes;
  if (row >= n) return;
  float high = logits[first], total = 0;
  for (int c = 1; c < classes; ++c) high = max(high, logits[first + c]);
  for (int c = 0; c < classes; ++c) {
    out[first + c] = exp(logits[first + c] - high);
    total += out[first + c];
  }
  for (int c = 0; c < classes; ++c) out[first + c] = out[first + c] / total - (c == labels[row]);
}
#endif

#ifdef KERNEL_dequantise
constant float levels[] = {NORMAL_FLOATS};

kernel void dequantise(Bytes packed, Floats scales, global half* restrict out, int n) {
  int i = get_global_id(0);
  if (i < n) {
    float scale = scales[i / QUANTISED_BYTES];
    vstore_half(levels[packed[i] >> 4] * scale, 2 * i, out);
    vstore_half(levels[packed[i] & 15] * scale, 2 * i + 1, out);
  }
}
#endif

#ifdef KERNEL_split_heads
kernel void split_heads(Floats in, Floats bias, global float* restrict out, int n, int tokens, int heads, int size) {
  int i = get_global_id(0);
  if (i < n) {
    int batch = i / (heads * tokens * size), rest = i % (heads * tokens * size);
    int head = rest / (tokens * size);
    rest %= tokens * size;
    int token = rest / size, feature = rest % size;
    out[i] = in[((batch * tokens + token) * heads + head) * size + feature] + bias[head * size + feature];
  }
}
#endif

#ifdef KERNEL_shade
float3 normalised(float3 v) { return v * rsqrt(dot(v, v)); }

kernel void shade(global const float4* restrict surfaces, global const float4* restrict materials,
                  global const float4* restrict suns, global float4* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float4 surface = surfaces[y * w + x], material = materials[y * w + x];
  float3 normal = normalised(surface.xyz), view = normalised((float3)(w / 2 - x, h / 2 - y, w));
  float3 albedo = material.xyz, head_on = 0.04f + (albedo - 0.04f) * material.w, colour = 0.03f * albedo;
  float alpha = surface.w * surface.w, a2 = alpha * alpha, k = alpha / 2, nv = max(dot(normal, view), 0.0f);
  UNROLL for (int s = 0; s < SUNS; ++s) {
    float4 sun = suns[s];
    float nl = dot(normal, sun.xyz);
    if (nl > 0) {
      float3 between = normalised(sun.xyz + view);
      float nh = dot(normal, between), d = nh * nh * (a2 - 1) + 1, g = 1 - dot(view, between);
      float gloss = a2 / (4 * d * d * (nl * (1 - k) + k) * (nv * (1 - k) + k));
      float3 fresnel = head_on + (1 - head_on) * (g * g * g * g * g);
      colour += ((1 - fresnel) * albedo * (1 - material.w) + fresnel * gloss) * (ONE_OVER_PI * sun.w * nl);
    }
  }
  out[y * w + x] = (float4)(colour, 1);
}
#endif

#ifdef KERNEL_soft_shadows
kernel void soft_shadows(Floats us, Floats vs, Floats depths, Floats map, global float* restrict out, int n, int side) {
  int i = get_global_id(0);
  if (i >= n) return;
  int x = us[i] * side, y = vs[i] * side;
  float depth = depths[i] - SHADOW_BIAS, lit = 0;
  UNROLL for (int dy = -1; dy <= 1; ++dy) {
    UNROLL for (int dx = -1; dx <= 1; ++dx) {
      if (depth <= map[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)]) lit += 1;
    }
  }
  out[i] = lit / 9;
}
#endif

#ifdef KERNEL_morton
uint spread_bits(float x) {
  uint v = clamp(x * 1024, 0.0f, 1023.0f);
  SPREAD_BITS(v);
  return v;
}

kernel void morton(Floats points, global uint* restrict codes, int n) {
  int i = get_global_id(0);
  if (i < n)
    codes[i] = spread_bits(points[3 * i]) * 4 + spread_bits(points[3 * i + 1]) * 2 + spread_bits(points[3 * i + 2]);
}
#endif

#ifdef KERNEL_heston
kernel void heston(global float* restrict payoffs, int n, int steps) {
  int path = get_global_id(0);
  if (path >= n) return;
  uint state = SCRAMBLE((uint)path);
  float dt = 1.0f / steps, growth = 0, variance = LONG_VARIANCE;
  for (int k = 0; k < steps; ++k) {
    uint drawn = NEXT_RANDOM(state);
    state = NEXT_RANDOM(drawn);
    float radius = sqrt(-2 * log(((drawn >> 8) + 1) * 0x1p-24f)), angle = TWO_PI * (((state >> 8) + 1) * 0x1p-24f);
    float first = radius * cos(angle), second = CORRELATION * first + INDEPENDENCE * radius * sin(angle);
    float kept = max(variance, 0.0f), spread = sqrt(kept * dt);
    growth += (RATE - 0.5f * kept) * dt + spread * first;
    variance += REVERSION * (LONG_VARIANCE - kept) * dt + VARIANCE_NOISE * spread * second;
  }
  payoffs[path] = max(exp(growth) - 1, 0.0f);
}
#endif

#ifdef KERNEL_loan_losses
kernel void loan_losses(global const struct Loan* restrict loans, Floats economies, global float* restrict losses,
                        int n, int count) {
  int scenario = get_global_id(0);
  if (scenario < n) {
    uint state = SCRAMBLE((uint)scenario);
    float loss = 0;
    for (int k = 0; k < count; ++k) {
      struct Loan loan = loans[k];
      float chance = 1 / (1 + exp(loan.score + loan.loading * economies[scenario]));
      state = NEXT_RANDOM(state);
      if ((state >> 8) * 0x1p-24f < chance) loss += loan.exposure;
    }
    losses[scenario] = loss;
  }
}
#endif

#ifdef KERNEL_bloom_probe
kernel void bloom_probe(global const ulong* restrict keys, global const uint* restrict filter,
                        global uchar* restrict out, int n, int words) {
  int i = get_global_id(0);
  if (i >= n) return;
  ulong hash = keys[i];
  hash = (hash ^ hash >> 33) * MURMUR_A;
  hash = (hash ^ hash >> 33) * MURMUR_B;
  hash ^= hash >> 33;
  uchar found = 1;
  UNROLL for (int k = 0; k < BLOOM_PROBES; ++k) {
    uint bit = ((uint)hash + k * (uint)(hash >> 32)) & (32 * words - 1);
    if ((filter[bit / 32] >> bit % 32 & 1) == 0) {
      found = 0;
      break;
    }
  }
  out[i] = found;
}
#endif

#ifdef KERNEL_like_match
bool contains(Bytes text, int begin, int end, Bytes word, int letters) {
  for (int start = begin; start <= end - letters; ++start) {
    int k = 0;
    while (k < letters && text[start + k] == word[k]) ++k;
    if (k == letters) return true;
  }
  return false;
}

kernel void like_match(Bytes text, Integers offsets, Bytes word, global uchar* restrict out, int n, int letters) {
  int row = get_global_id(0);
  if (row < n) out[row] = contains(text, offsets[row], offsets[row + 1], word, letters);
}
#endif

#ifdef KERNEL_expand_runs
kernel void expand_runs(Integers starts, Integers values, global int* restrict out, int n) {
  int run = get_global_id(0);
  if (run < n) {
    for (int i = starts[run]; i < starts[run + 1]; ++i) out[i] = values[run];
  }
}
#endif

#ifdef KERNEL_page_rank
kernel void page_rank(Integers starts, Integers sources, Floats ranks, Integers degrees, global float* restrict out,
                      int n) {
  int page = get_global_id(0);
  if (page >= n) return;
  float sum = 0;
  for (int edge = starts[page]; edge < starts[page + 1]; ++edge) {
    int source = sources[edge];
    sum += ranks[source] / degrees[source];
  }
  out[page] = (1 - FOLLOWS_LINK) / n + FOLLOWS_LINK * sum;
}
#endif

#ifdef KERNEL_find_roots
kernel void find_roots(Integers parents, global int* restrict roots, int n) {
  int i = get_global_id(0);
  if (i < n) {
    int node = parents[i];
    while (parents[node] != node) node = parents[node];
    roots[i] = node;
  }
}
#endif
