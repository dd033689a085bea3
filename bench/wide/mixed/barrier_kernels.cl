// The kernels of barrier_kernels.hpp in OpenCL C.

#ifdef KERNEL_arg_max
kernel void arg_max(Floats scores, global int* restrict out, int rows, int n) {
  local float highs[CUBE];
  local int places[CUBE];
  int t = get_local_id(0), row = get_group_id(0), place = 0;
  float high = -FLT_MAX;
  for (int j = t; j < n; j += CUBE) {
    if (scores[row * n + j] > high) {
      high = scores[row * n + j];
      place = j;
    }
  }
  highs[t] = high;
  places[t] = place;
  UNROLL for (int distance = CUBE / 2; distance > 0; distance /= 2) {
    SYNC;
    int other = t + distance;
    if (t < distance && (highs[other] > highs[t] || (highs[other] == highs[t] && places[other] < places[t]))) {
      highs[t] = highs[other];
      places[t] = places[other];
    }
  }
  if (t == 0) out[row] = places[0];
}
#endif

#ifdef KERNEL_chamfer
kernel void chamfer(Floats from, Floats to, global float* restrict out, int n, int m) {
  local float batch[3 * CUBE];
  int t = get_local_id(0), i = get_global_id(0), own = 3 * min(i, n - 1);
  float x = from[own], y = from[own + 1], z = from[own + 2], least = FLT_MAX;
  for (int first = 0; first < m; first += CUBE) {
    int count = min(m - first, CUBE);
    for (int k = t; k < 3 * count; k += CUBE) batch[k] = to[3 * first + k];
    SYNC;
    for (int k = 0; k < count; ++k) {
      float dx = batch[3 * k] - x, dy = batch[3 * k + 1] - y, dz = batch[3 * k + 2] - z;
      least = min(least, dx * dx + dy * dy + dz * dz);
    }
    SYNC;
  }
  if (i < n) out[i] = least;
}
#endif

#ifdef KERNEL_selective_scan
kernel void selective_scan(Floats in, Floats deltas, Floats rates, global float* restrict out, int rows, int n) {
  local float gains[SCAN_UNITS], sums[SCAN_UNITS];
  int t = get_local_id(0), row = get_group_id(0);
  float carried = 0;
  for (int chunk = 0; chunk < n; chunk += SCAN_UNITS * STEPS_EACH) {
    int first = row * n + chunk + t * STEPS_EACH;
    float decays[STEPS_EACH], inputs[STEPS_EACH], gain = 1, sum = 0;
    UNROLL for (int k = 0; k < STEPS_EACH; ++k) {
      decays[k] = exp(-rates[row] * deltas[first + k]);
      inputs[k] = deltas[first + k] * in[first + k];
      gain *= decays[k];
      sum = sum * decays[k] + inputs[k];
    }
    gains[t] = gain, sums[t] = sum;
    SYNC;
    UNROLL for (int distance = 1; distance < SCAN_UNITS; distance *= 2) {
      if (t >= distance) {
        sum += gain * sums[t - distance];
        gain *= gains[t - distance];
      }
      SYNC;
      gains[t] = gain, sums[t] = sum;
      SYNC;
    }
    float state = carried;
    if (t > 0) state = carried * gains[t - 1] + sums[t - 1];
    UNROLL for (int k = 0; k < STEPS_EACH; ++k) {
      state = state * decays[k] + inputs[k];
      out[first + k] = state;
    }
    carried = carried * gains[SCAN_UNITS - 1] + sums[SCAN_UNITS - 1];
    SYNC;
  }
}
#endif

#ifdef KERNEL_ctc_loss
kernel void ctc_loss(Floats scores, Integers transcripts, Integers lengths, global float* restrict out, int frames,
                     int letters, int n) {
  local float alphas[2 * CTC_STATES];
  int s = get_local_id(0), own = get_group_id(0), states = 2 * lengths[own] + 1, place = own * (CTC_STATES / 2) + s / 2;
  int letter = s < states && s % 2 == 1 ? transcripts[place] : 0;
  bool may_skip = letter != 0 && s > 1 && letter != transcripts[place - 1];
  alphas[s] = s < 2 ? scores[own * frames * letters + letter] : IMPOSSIBLE;
  SYNC;
  for (int frame = 1; frame < frames; ++frame) {
    int now = frame % 2 * CTC_STATES + s, before = (frame - 1) % 2 * CTC_STATES + s;
    if (s < states) {
      float a = alphas[before], b = s > 0 ? alphas[before - 1] : IMPOSSIBLE,
            c = may_skip ? alphas[before - 2] : IMPOSSIBLE;
      float high = max(a, max(b, c));
      alphas[now] =
          high + log(exp(a - high) + exp(b - high) + exp(c - high)) + scores[(own * frames + frame) * letters + letter];
    }
    SYNC;
  }
  if (s == 0) {
    int last = (frames - 1) % 2 * CTC_STATES + states - 1;
    float a = alphas[last], b = alphas[last - 1];
    out[own] = -max(a, b) - log(1 + exp(-fabs(a - b)));
  }
}
#endif

#ifdef KERNEL_code_search
kernel void code_search(Floats query, Floats centres, Bytes codes, global float* restrict out, int n) {
  local float table[CODE_PARTS * 256];
  int t = get_local_id(0), first = get_group_id(0) * LIST_LENGTH;
  for (int k = t; k < CODE_PARTS * 256; k += CUBE) {
    float sum = 0;
    UNROLL for (int j = 0; j < PART_SIZE; ++j) {
      float gap = query[k / 256 * PART_SIZE + j] - centres[k * PART_SIZE + j];
      sum += gap * gap;
    }
    table[k] = sum;
  }
  SYNC;
  for (int i = first + t; i < min(first + LIST_LENGTH, n); i += CUBE) {
    float sum = 0;
    UNROLL for (int part = 0; part < CODE_PARTS; ++part) sum += table[256 * part + codes[i * CODE_PARTS + part]];
    out[i] = sum;
  }
}
#endif

#ifdef KERNEL_moments
kernel void moments(Floats in, global float* restrict out, int rows, int n) {
  local float counts[CUBE], means[CUBE], squares[CUBE];
  int t = get_local_id(0), row = get_group_id(0);
  float count = 0, mean = 0, square = 0;
  for (int j = t; j < n; j += CUBE) {
    float value = in[row * n + j], gap = value - mean;
    count += 1;
    mean += gap / count;
    square += gap * (value - mean);
  }
  UNROLL for (int distance = CUBE / 2; distance > 0; distance /= 2) {
    if (t >= distance && t < 2 * distance) counts[t] = count, means[t] = mean, squares[t] = square;
    SYNC;
    if (t < distance) {
      float theirs = counts[t + distance], gap = means[t + distance] - mean, share = theirs / (count + theirs);
      mean += gap * share;
      square += squares[t + distance] + gap * gap * count * share;
      count += theirs;
    }
  }
  if (t == 0) out[2 * row] = mean, out[2 * row + 1] = square / count;
}
#endif

#ifdef KERNEL_gram_schmidt
float product(local const float* a, int k, int t) {
  float sum = 0;
  for (int r = 0; r < BASIS_ROWS; ++r) sum += a[r * BASIS_COLUMNS + k] * a[r * BASIS_COLUMNS + t];
  return sum;
}

kernel void gram_schmidt(Floats in, global float* restrict out, int n) {
  local float a[BASIS_ROWS * BASIS_COLUMNS];
  int t = get_local_id(0), first = get_group_id(0) * (BASIS_ROWS * BASIS_COLUMNS);
  UNROLL for (int r = 0; r < BASIS_ROWS; ++r) a[r * BASIS_COLUMNS + t] = in[first + r * BASIS_COLUMNS + t];
  for (int k = 0; k < BASIS_COLUMNS; ++k) {
    if (t == k) {
      float scale = rsqrt(product(a, k, t));
      UNROLL for (int r = 0; r < BASIS_ROWS; ++r) a[r * BASIS_COLUMNS + t] *= scale;
    }
    SYNC;
    if (t > k) {
      float along = product(a, k, t);
      UNROLL for (int r = 0; r < BASIS_ROWS; ++r) a[r * BASIS_COLUMNS + t] -= along * a[r * BASIS_COLUMNS + k];
    }
  }
  UNROLL for (int r = 0; r < BASIS_ROWS; ++r) out[first + r * BASIS_COLUMNS + t] = a[r * BASIS_COLUMNS + t];
}
#endif

#ifdef KERNEL_conjugate
kernel void conjugate(Doubles matrices, Doubles sides, global double* restrict out, int n) {
  local double directions[UNKNOWNS], curvatures[UNKNOWNS], squares[UNKNOWNS];
  int t = get_local_id(0), first = get_group_id(0) * UNKNOWNS;
  double x = 0, residual = sides[first + t], direction = residual;
  TREE_TOTAL(squares, residual * residual, UNKNOWNS)
  double norm = squares[0];
  for (int round = 0; round < UNKNOWNS; ++round) {
    if (norm < SOLVED_BELOW) break;
    directions[t] = direction;
    SYNC;
    double image = 0;
    for (int k = 0; k < UNKNOWNS; ++k) image += matrices[(first + k) * UNKNOWNS + t] * directions[k];
    TREE_TOTAL(curvatures, direction * image, UNKNOWNS)
    double step = norm / curvatures[0];
    x += step * direction;
    residual -= step * image;
    TREE_TOTAL(squares, residual * residual, UNKNOWNS)
    direction = residual + squares[0] / norm * direction;
    norm = squares[0];
  }
  out[first + t] = x;
}
#endif

#ifdef KERNEL_two_opt
float apart(local const float2* stops, int a, int b) {
  float2 gap = stops[a] - stops[b];
  return sqrt(dot(gap, gap));
}

kernel void two_opt(global const float2* restrict cities, Integers tours, global float* restrict out, int n) {
  local float2 stops[CITIES + 1];
  local float gains[CITIES];
  int t = get_local_id(0);
  stops[t] = cities[tours[get_global_id(0)]];
  if (t == 0) stops[CITIES] = stops[0];
  SYNC;
  float own = apart(stops, t, t + 1), best = 0;
  for (int j = t + 2; j < CITIES; ++j)
    best = max(best, own + apart(stops, j, j + 1) - apart(stops, t, j) - apart(stops, t + 1, j + 1));
  gains[t] = best;
  UNROLL for (int distance = CITIES / 2; distance > 0; distance /= 2) {
    SYNC;
    if (t < distance) gains[t] = max(gains[t], gains[t + distance]);
  }
  if (t == 0) out[get_group_id(0)] = gains[0];
}
#endif

#ifdef KERNEL_quantile
kernel void quantile(global const uint* restrict keys, global uint* restrict out, int wanted, int rows, int n) {
  local int counts[256], found;
  int t = get_local_id(0), row = get_group_id(0);
  uint known = 0, mask = 0;
  UNROLL for (int shift = 24; shift >= 0; shift -= 8) {
    counts[t] = 0;
    SYNC;
    for (int j = t; j < n; j += 256) {
      uint key = keys[row * n + j];
      if ((key & mask) == known) atomic_inc(counts + (key >> shift & 255));
    }
    SYNC;
    if (t == 0) {
      int digit = 0;
      while (wanted >= counts[digit]) wanted -= counts[digit++];
      found = digit;
    }
    SYNC;
    known |= (uint)found << shift;
    mask |= 255u << shift;
  }
  if (t == 0) out[row] = known;
}
#endif

#ifdef KERNEL_group_by
kernel void group_by(Integers keys, Integers values, global int* restrict out, int n) {
  local int owners[GROUP_SLOTS], sums[GROUP_SLOTS];
  for (int k = get_local_id(0); k < GROUP_SLOTS; k += CUBE) owners[k] = 0, sums[k] = 0;
  SYNC;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    int key = keys[i];
    uint slot = SCRAMBLE((uint)key) >> 16;
    while (true) {
      slot %= GROUP_SLOTS;
      int owner = atomic_cmpxchg(owners + slot, 0, key);
      if (owner == 0 || owner == key) break;
      ++slot;
    }
    atomic_add(sums + slot, values[i]);
  }
  SYNC;
  for (int k = get_local_id(0); k < GROUP_SLOTS; k += CUBE) {
    if (owners[k] != 0) atomic_add(out + owners[k], sums[k]);
  }
}
#endif

#ifdef KERNEL_ntt
kernel void ntt(global const ushort* restrict in, Integers roots, global ushort* restrict out, int n) {
  local int terms[DEGREE];
  int t = get_local_id(0), first = get_group_id(0) * DEGREE;
  UNROLL for (int k = 0; k < DEGREE; k += DEGREE / 2) terms[k + t] = in[first + k + t];
  SYNC;
  UNROLL for (int span = DEGREE / 2; span > 0; span /= 2) {
    int group = t / span, low = group * span + t;
    int a = terms[low], b = roots[DEGREE / 2 / span + group] * terms[low + span] % MODULUS;
    terms[low] = a + b >= MODULUS ? a + b - MODULUS : a + b;
    terms[low + span] = a < b ? a - b + MODULUS : a - b;
    SYNC;
  }
  UNROLL for (int k = 0; k < DEGREE; k += DEGREE / 2) out[first + k + t] = terms[k + t];
}
#endif

#ifdef KERNEL_knapsack
kernel void knapsack(Integers weights, Integers values, global int* restrict out, int items, int n) {
  local int rows[2 * CAPACITIES];
  int t = get_local_id(0), own = get_group_id(0);
  for (int room = t; room < CAPACITIES; room += CUBE) rows[room] = 0;
  SYNC;
  for (int item = 0; item < items; ++item) {
    int before = item % 2 * CAPACITIES, now = CAPACITIES - before;
    int weight = weights[own * items + item], value = values[own * items + item];
    for (int room = t; room < CAPACITIES; room += CUBE) {
      int best = rows[before + room];
      if (room >= weight) best = max(best, rows[before + room - weight] + value);
      rows[now + room] = best;
    }
    SYNC;
  }
  for (int room = t; room < CAPACITIES; room += CUBE)
    out[own * CAPACITIES + room] = rows[items % 2 * CAPACITIES + room];
}
#endif
