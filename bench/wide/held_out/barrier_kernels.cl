// The kernels of barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_norm_gradient
kernel void norm_gradient(Floats in, Floats gradients, Floats weights, Floats saved, global float* restrict out,
                          int rows, int n) {
  local float plains[CUBE], weighteds[CUBE];
  int t = get_local_id(0), row = get_group_id(0);
  float mean = saved[2 * row], gain = saved[2 * row + 1], plain = 0, weighted = 0;
  for (int j = t; j < n; j += CUBE) {
    float slope = gradients[row * n + j] * weights[j];
    plain += slope;
    weighted += slope * (in[row * n + j] - mean) * gain;
  }
  TREE_TOTAL(plains, plain, CUBE);
  TREE_TOTAL(weighteds, weighted, CUBE);
  plain = plains[0] / n;
  weighted = weighteds[0] / n;
  for (int j = t; j < n; j += CUBE)
    out[row * n + j] =
        gain * (gradients[row * n + j] * weights[j] - plain - (in[row * n + j] - mean) * gain * weighted);
}
#endif

#ifdef KERNEL_sinkhorn
kernel void sinkhorn(Floats costs, global float* restrict out, int count, int rounds) {
  local float affinity[SINKHORN_SIDE][SINKHORN_SIDE + 1], rows[SINKHORN_SIDE], columns[SINKHORN_SIDE];
  const int side = SINKHORN_SIDE;
  int t = get_local_id(0), first = get_group_id(0) * side * side;
  for (int y = 0; y < side; ++y) affinity[y][t] = exp(-SINKHORN_SHARPNESS * costs[first + y * side + t]);
  columns[t] = 1;
  SYNC;
  for (int round = 0; round < rounds; ++round) {
    float across = 0, down = 0;
    for (int x = 0; x < side; ++x) across += affinity[t][x] * columns[x];
    rows[t] = 1 / across;
    SYNC;
    for (int y = 0; y < side; ++y) down += affinity[y][t] * rows[y];
    columns[t] = 1 / down;
    SYNC;
  }
  for (int y = 0; y < side; ++y) out[first + y * side + t] = rows[y] * affinity[y][t] * columns[t];
}
#endif

#ifdef KERNEL_best_splits
float worth(float2 sums) { return sums.x * sums.x / (sums.y + LEAF_PENALTY); }

kernel void best_splits(global const float2* restrict histograms, global float* restrict out, int count) {
  local float2 sums[CUBE];
  local float gains[CUBE];
  local int bins[CUBE];
  int t = get_local_id(0);
  sums[t] = histograms[get_global_id(0)];
  SYNC;
  UNROLL for (int distance = 1; distance < CUBE; distance *= 2) {
    float2 earlier = 0;
    if (t >= distance) earlier = sums[t - distance];
    SYNC;
    sums[t] += earlier;
    SYNC;
  }
  float2 left = sums[t], total = sums[CUBE - 1], right = total - left;
  gains[t] = left.y >= LIGHTEST_LEAF && right.y >= LIGHTEST_LEAF ? worth(left) + worth(right) - worth(total) : 0;
  bins[t] = t;
  SYNC;
  UNROLL for (int distance = CUBE / 2; distance > 0; distance /= 2) {
    if (t < distance) {
      float other = gains[t + distance];
      if (other > gains[t] || (other == gains[t] && bins[t + distance] < bins[t])) {
        gains[t] = other;
        bins[t] = bins[t + distance];
      }
    }
    SYNC;
  }
  if (t == 0) {
    out[2 * get_group_id(0)] = gains[0];
    out[2 * get_group_id(0) + 1] = bins[0];
  }
}
#endif

#ifdef KERNEL_jacobi_eigenvalues
kernel void jacobi_eigenvalues(Floats matrices, global float* restrict out, int count) {
  local float a[ROTATED_SIDE][ROTATED_SIDE + 1], cosines[ROTATED_SIDE / 2], sines[ROTATED_SIDE / 2];
  const int side = ROTATED_SIDE;
  int x = get_local_id(0), pair = get_local_id(1), first = get_group_id(0) * side;
  for (int y = pair; y < side; y += side / 2) a[y][x] = matrices[(first + y) * side + x];
  SYNC;
  for (int round = 0; round < ROTATED_SWEEPS * (side - 1); ++round) {
    int p = (round + pair) % (side - 1), q = pair == 0 ? side - 1 : (round + side - 1 - pair) % (side - 1);
    if (x == 0) {
      float off = a[p][q], tangent = 0;
      if (fabs(off) > 1e-9f) {
        float ratio = (a[q][q] - a[p][p]) / (2 * off);
        tangent = copysign(1 / (fabs(ratio) + sqrt(ratio * ratio + 1)), ratio);
      }
      float cosine = rsqrt(tangent * tangent + 1);
      cosines[pair] = cosine;
      sines[pair] = tangent * cosine;
    }
    SYNC;
    float c = cosines[pair], s = sines[pair], u = a[p][x], v = a[q][x];
    a[p][x] = c * u - s * v;
    a[q][x] = s * u + c * v;
    SYNC;
    u = a[x][p], v = a[x][q];
    a[x][p] = c * u - s * v;
    a[x][q] = s * u + c * v;
    SYNC;
  }
  if (pair == 0) {
    float own = a[x][x];
    int rank = 0;
    for (int k = 0; k < side; ++k) {
      if (a[k][k] < own || (a[k][k] == own && k < x)) ++rank;
    }
    out[first + rank] = own;
  }
}
#endif

#ifdef KERNEL_residual_norm
kernel void residual_norm(Doubles u, Doubles sources, global double* restrict out, int w, int h) {
  local double sums[RESIDUAL_WIDTH * RESIDUAL_HEIGHT];
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x, t = get_local_id(1) * RESIDUAL_WIDTH + get_local_id(0);
  double residual = 0;
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1)
    residual = sources[i] - (4 * u[i] - u[i - 1] - u[i + 1] - u[i - w] - u[i + w]);
  TREE_TOTAL(sums, residual * residual, RESIDUAL_WIDTH * RESIDUAL_HEIGHT);
  if (t == 0) out[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = sums[0];
}
#endif

#ifdef KERNEL_radial_profile
DEFINE_ADD_FLOAT(local)
#define add_float add_global_float
DEFINE_ADD_FLOAT(global)
#undef add_float

kernel void radial_profile(Floats image, global int* out, int w, int h, int cubes) {
  local int sums[PROFILE_RINGS], counts[PROFILE_RINGS];
  int t = get_local_id(0);
  sums[t] = 0;
  counts[t] = 0;
  SYNC;
  for (int i = get_global_id(0); i < w * h; i += cubes * PROFILE_RINGS) {
    float value = image[i], dx = i % w - w / 2 + 0.5f, dy = i / w - h / 2 + 0.5f;
    int ring = 0.5f * sqrt(dx * dx + dy * dy);
    if (value >= 0 && ring < PROFILE_RINGS) {
      add_float(&sums[ring], value);
      atomic_inc(&counts[ring]);
    }
  }
  SYNC;
  if (counts[t] > 0) {
    add_global_float(&out[t], as_float(sums[t]));
    add_global_float(&out[PROFILE_RINGS + t], counts[t]);
  }
}
#endif

#ifdef KERNEL_distance_rows
kernel void distance_rows(Integers in, global int* restrict out, int w, int h) {
  local int squares[LONGEST_DISTANCE_ROW];
  int t = get_local_id(0), y = get_group_id(0);
  for (int x = t; x < w; x += CUBE) squares[x] = in[y * w + x] * in[y * w + x];
  SYNC;
  for (int x = t; x < w; x += CUBE) {
    int best = squares[x];
    for (int k = 1; k * k < best; ++k) {
      if (x - k >= 0) best = min(best, squares[x - k] + k * k);
      if (x + k < w) best = min(best, squares[x + k] + k * k);
    }
    out[y * w + x] = best;
  }
}
#endif

#ifdef KERNEL_intra_modes
kernel void intra_modes(Bytes frame, global int* restrict out, int w, int h) {
  local int above[8], beside[8], errors[64], sums[64];
  int x = get_local_id(0), y = get_local_id(1), t = 8 * y + x, pitch = w + 1;
  Bytes corner = frame + 8 * get_group_id(1) * pitch + 8 * get_group_id(0);
  if (y == 0) above[x] = corner[1 + x];
  if (y == 1) beside[x] = corner[(1 + x) * pitch];
  SYNC;
  int own = corner[(1 + y) * pitch + 1 + x], edges = 8, best = 1 << 30;
  UNROLL for (int k = 0; k < 8; ++k) edges += above[k] + beside[k];
  int guesses[] = {above[x], beside[y], edges >> 4,
                   ((7 - x) * beside[y] + (x + 1) * above[7] + (7 - y) * above[x] + (y + 1) * beside[7] + 8) >> 4};
  UNROLL for (int mode = 0; mode < 4; ++mode) {
    int error = own - guesses[mode];
    UNROLL for (int bit = 1; bit < 64; bit *= 2) {
      errors[t] = error;
      SYNC;
      int other = errors[t ^ bit];
      error = (t & bit) == 0 ? other + error : other - error;
      SYNC;
    }
    TREE_TOTAL(sums, abs(error), 64);
    best = min(best, 4 * sums[0] + mode);
  }
  if (t == 0) out[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = best;
}
#endif

#ifdef KERNEL_ldpc_decode
kernel void ldpc_decode(global const short* restrict received, Integers edges, global short* restrict out, int words,
                        int rounds) {
  local int beliefs[LDPC_COLUMNS * LDPC_LIFT];
  local char messages[LDPC_LAYERS * LDPC_DEGREE][LDPC_LIFT];
  const int bits = LDPC_COLUMNS * LDPC_LIFT;
  int t = get_local_id(0), first = get_group_id(0) * bits;
  for (int i = t; i < bits; i += LDPC_LIFT) beliefs[i] = received[first + i];
  for (int edge = 0; edge < LDPC_LAYERS * LDPC_DEGREE; ++edge) messages[edge][t] = 0;
  SYNC;
  for (int round = 0; round < rounds; ++round) {
    for (int layer = 0; layer < LDPC_LAYERS; ++layer) {
      int places[LDPC_DEGREE], inputs[LDPC_DEGREE], least = 127, second = 127, signs = 0;
      UNROLL for (int k = 0; k < LDPC_DEGREE; ++k) {
        int edge = layer * LDPC_DEGREE + k;
        places[k] = edges[2 * edge] * LDPC_LIFT + (t + edges[2 * edge + 1]) % LDPC_LIFT;
        inputs[k] = beliefs[places[k]] - messages[edge][t];
        second = min(second, max(least, (int)abs(inputs[k])));
        least = min(least, (int)abs(inputs[k]));
        signs ^= inputs[k];
      }
      UNROLL for (int k = 0; k < LDPC_DEGREE; ++k) {
        int size = (abs(inputs[k]) == least ? second : least) * 3 >> 2,
            message = (signs ^ inputs[k]) < 0 ? -size : size;
        messages[layer * LDPC_DEGREE + k][t] = message;
        beliefs[places[k]] = inputs[k] + message;
      }
      SYNC;
    }
  }
  for (int i = t; i < bits; i += LDPC_LIFT) out[first + i] = beliefs[i];
}
#endif

#ifdef KERNEL_fold_rna
kernel void fold_rna(Bytes strands, global int* restrict out, int count) {
  local int bases[RNA_LENGTH], table[RNA_LENGTH][RNA_LENGTH];
  int i = get_local_id(0);
  bases[i] = strands[get_global_id(0)];
  for (int row = 0; row < RNA_LENGTH; ++row) table[row][i] = 0;
  SYNC;
  for (int span = RNA_HAIRPIN + 1; span < RNA_LENGTH; ++span) {
    int j = i + span;
    if (j < RNA_LENGTH) {
      int best = table[i + 1][j - 1] + (bases[i] + bases[j] == 3);
      for (int k = i; k < j; ++k) best = max(best, table[i][k] + table[k + 1][j]);
      table[i][j] = best;
    }
    SYNC;
  }
  if (i == 0) out[get_group_id(0)] = table[0][RNA_LENGTH - 1];
}
#endif

#ifdef KERNEL_bootstrap_ratios
kernel void bootstrap_ratios(Floats revenues, Floats visits, global float* restrict out, int replicates, int n) {
  local float aboves[CUBE], belows[CUBE];
  int t = get_local_id(0);
  uint state = SCRAMBLE((uint)get_global_id(0));
  float above = 0, below = 0;
  for (int draw = t; draw < n; draw += CUBE) {
    state = NEXT_RANDOM(state);
    uint row = mul_hi(state, (uint)n);
    above += revenues[row];
    below += visits[row];
  }
  TREE_TOTAL(aboves, above, CUBE);
  TREE_TOTAL(belows, below, CUBE);
  if (t == 0) out[get_group_id(0)] = aboves[0] / belows[0];
}
#endif
