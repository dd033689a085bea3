// The kernels of kernels.hpp in OpenCL C.

#ifdef KERNEL_fold_columns
kernel void fold_columns(Floats columns, global float* restrict out, int n, int side, int taps) {
  int i = get_global_id(0);
  if (i >= n) return;
  int x = i % side + taps / 2, y = i / side % side + taps / 2, channel = i / (side * side);
  float sum = 0;
  for (int row = max(y - taps + 1, 0); row < min(y + 1, side); ++row) {
    for (int column = max(x - taps + 1, 0); column < min(x + 1, side); ++column)
      sum += columns[(((channel * taps + y - row) * taps + x - column) * side + row) * side + column];
  }
  out[i] = sum;
}
#endif

#ifdef KERNEL_winograd_input
kernel void winograd_input(Floats in, global float* restrict out, int n, int across) {
  int i = get_global_id(0);
  if (i >= n) return;
  int pitch = 2 * across + 2, plane = i / (across * across);
  int corner = (plane * pitch + i / across % across * 2) * pitch + i % across * 2;
  float down[4][4];
  UNROLL for (int x = 0; x < 4; ++x) {
    float a = in[corner + x], b = in[corner + pitch + x], c = in[corner + 2 * pitch + x],
          d = in[corner + 3 * pitch + x];
    down[0][x] = a - c;
    down[1][x] = b + c;
    down[2][x] = c - b;
    down[3][x] = b - d;
  }
  UNROLL for (int y = 0; y < 4; ++y) {
    out[4 * y * n + i] = down[y][0] - down[y][2];
    out[(4 * y + 1) * n + i] = down[y][1] + down[y][2];
    out[(4 * y + 2) * n + i] = down[y][2] - down[y][1];
    out[(4 * y + 3) * n + i] = down[y][1] - down[y][3];
  }
}
#endif

#ifdef KERNEL_embedding_gradient
DEFINE_ADD_FLOAT(global)

kernel void embedding_gradient(Integers words, Floats gradients, global int* out, int features, int tokens) {
  int feature = get_global_id(0), token = get_global_id(1);
  if (token >= tokens || feature >= features) return;
  int word = words[token];
  if (word != IGNORED_WORD) add_float(&out[word * features + feature], gradients[token * features + feature]);
}
#endif

#ifdef KERNEL_upsample_add
kernel void upsample_add(Floats coarse, Floats lateral, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (y < h && x < w) out[y * w + x] = lateral[y * w + x] + coarse[y / 2 * (w / 2) + x / 2];
}
#endif

#ifdef KERNEL_ball_query
kernel void ball_query(Floats points, Floats centres, global int* restrict out, int n, int count) {
  int i = get_global_id(0), found = 0;
  if (i >= n) return;
  float x = centres[3 * i], y = centres[3 * i + 1], z = centres[3 * i + 2];
  for (int j = 0; j < count; ++j) {
    float dx = points[3 * j] - x, dy = points[3 * j + 1] - y, dz = points[3 * j + 2] - z;
    if (dx * dx + dy * dy + dz * dz < BALL_RADIUS_SQUARED) {
      if (found == 0) {
        for (int k = 0; k < BALL_MEMBERS; ++k) out[i * BALL_MEMBERS + k] = j;
      }
      out[i * BALL_MEMBERS + found] = j;
      if (++found == BALL_MEMBERS) break;
    }
  }
}
#endif

#ifdef KERNEL_cost_volume
kernel void cost_volume(Floats first, Floats second, global float* restrict out, int w, int h, int channels) {
  int x = get_global_id(0), row = get_global_id(1);
  if (x >= w || row >= COST_SPAN * COST_SPAN * h) return;
  int y = row % h, shift = row / h;
  int u = x + shift % COST_SPAN - COST_REACH, v = y + shift / COST_SPAN - COST_REACH;
  float sum = 0;
  if (u >= 0 && u < w && v >= 0 && v < h) {
    for (int c = 0; c < channels; ++c) sum += first[(c * h + y) * w + x] * second[(c * h + v) * w + u];
  }
  out[row * w + x] = sum / channels;
}
#endif

#ifdef KERNEL_advantages
kernel void advantages(Floats rewards, Floats values, Bytes ends, global float* restrict out, int n, int steps) {
  int i = get_global_id(0);
  if (i >= n) return;
  float advantage = 0;
  for (int t = steps - 1; t >= 0; --t) {
    float discount = REWARD_DISCOUNT * (1 - (float)ends[t * n + i]);
    float surprise = rewards[t * n + i] + discount * values[(t + 1) * n + i] - values[t * n + i];
    advantage = surprise + discount * TRACE_DECAY * advantage;
    out[t * n + i] = advantage;
  }
}
#endif

#ifdef KERNEL_join_channels
kernel void join_channels(Floats first, Floats second, global float* restrict out, int n, int left, int right) {
  int i = get_global_id(0);
  if (i >= n) return;
  int pixel = i / (left + right), channel = i % (left + right);
  if (channel < left) {
    out[i] = first[pixel * left + channel];
  } else {
    out[i] = second[pixel * right + channel - left];
  }
}
#endif

#ifdef KERNEL_mish
kernel void mish(Floats in, Floats biases, global float* restrict out, int n, int channels) {
  int i = get_global_id(0);
  if (i < n) {
    float x = in[i] + biases[i % channels];
    out[i] = x * tanh(x > SOFTPLUS_LINEAR ? x : log1p(exp(x)));
  }
}
#endif

#ifdef KERNEL_qubit_gate
kernel void qubit_gate(Doubles state, Doubles gate, global double* restrict out, int n, int qubit) {
  int i = get_global_id(0);
  if (i >= n) return;
  int stride = 1 << qubit, low = (i >> qubit << (qubit + 1)) | (i & (stride - 1)), high = low + stride;
  double a_re = state[2 * low], a_im = state[2 * low + 1], b_re = state[2 * high], b_im = state[2 * high + 1];
  out[2 * low] = gate[0] * a_re - gate[1] * a_im + gate[2] * b_re - gate[3] * b_im;
  out[2 * low + 1] = gate[0] * a_im + gate[1] * a_re + gate[2] * b_im + gate[3] * b_re;
  out[2 * high] = gate[4] * a_re - gate[5] * a_im + gate[6] * b_re - gate[7] * b_im;
  out[2 * high + 1] = gate[4] * a_im + gate[5] * a_re + gate[6] * b_im + gate[7] * b_re;
}
#endif

#ifdef KERNEL_cross_sections
kernel void cross_sections(Doubles energies, Integers materials, Integers starts, Doubles densities, Doubles table,
                           global double* restrict out, int n) {
  const int width = NUCLIDE_REACTIONS + 1;
  int i = get_global_id(0);
  if (i >= n) return;
  double energy = energies[i], sums[NUCLIDE_REACTIONS] = {0};
  int material = materials[i];
  for (int nuclide = starts[material], end = starts[material + 1]; nuclide < end; ++nuclide) {
    int low = nuclide * NUCLIDE_POINTS, high = low + NUCLIDE_POINTS - 1;
    while (high - low > 1) {
      int middle = (low + high) / 2;
      if (table[middle * width] > energy) {
        high = middle;
      } else {
        low = middle;
      }
    }
    double share = (energy - table[low * width]) / (table[high * width] - table[low * width]);
    UNROLL for (int k = 0; k < NUCLIDE_REACTIONS; ++k) {
      double below = table[low * width + 1 + k], above = table[high * width + 1 + k];
      sums[k] += densities[nuclide] * (below + share * (above - below));
    }
  }
  UNROLL for (int k = 0; k < NUCLIDE_REACTIONS; ++k) out[i * NUCLIDE_REACTIONS + k] = sums[k];
}
#endif

#ifdef KERNEL_shock_viscosity
kernel void shock_viscosity(Doubles u, Doubles v, Doubles pressure, Doubles density, global double* restrict out, int w,
                            int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (y >= h || x >= w) return;
  int a = y * (w + 1) + x, b = a + w + 1, p = (y + 1) * (w + 2) + x + 1;
  double ux = u[a + 1] + u[b + 1] - u[a] - u[b], vy = v[b] + v[b + 1] - v[a] - v[a + 1];
  double uy = u[b] + u[b + 1] - u[a] - u[a + 1], vx = v[a + 1] + v[b + 1] - v[a] - v[b];
  double px = (pressure[p + 1] - pressure[p - 1]) / 2, py = (pressure[p + w + 2] - pressure[p - w - 2]) / 2;
  double square = max(px * px + py * py, (double)FLAT_PRESSURE);
  double limiter = (ux * px * px + vy * py * py + (uy + vx) * px * py) / (2 * square);
  if (limiter > 0 || ux + vy >= 0) {
    out[y * w + x] = 0;
  } else {
    double width = sqrt(square) / max(max(fabs(px), fabs(py)), (double)FLAT_PRESSURE);
    out[y * w + x] = 2 * density[y * w + x] * width * width * limiter * limiter;
  }
}
#endif

#ifdef KERNEL_cell_volumes
double volume_part(const double p[8][3], int a, int b, int c, int d) {
  double e[3], f[3], g[3];
  UNROLL for (int k = 0; k < 3; ++k) {
    e[k] = p[a][k] - p[b][k] + p[c][k] - p[d][k];
    f[k] = p[6][k] - p[a][k];
    g[k] = p[d][k] - p[0][k];
  }
  return e[0] * (f[1] * g[2] - f[2] * g[1]) + e[1] * (f[2] * g[0] - f[0] * g[2]) + e[2] * (f[0] * g[1] - f[1] * g[0]);
}

kernel void cell_volumes(Doubles xs, Doubles ys, Doubles zs, Integers corners, global double* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  double p[8][3];
  UNROLL for (int k = 0; k < 8; ++k) {
    int node = corners[8 * i + k];
    p[k][0] = xs[node];
    p[k][1] = ys[node];
    p[k][2] = zs[node];
  }
  out[i] = (volume_part(p, 3, 1, 7, 2) + volume_part(p, 4, 3, 5, 7) + volume_part(p, 1, 4, 2, 5)) / 12;
}
#endif

#ifdef KERNEL_lorenzo_codes
int lorenzo_level(float value) { return (int)rint(value * LORENZO_GAIN); }

kernel void lorenzo_codes(Floats field, global ushort* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (y >= h || x >= w) return;
  int change = lorenzo_level(field[i]);
  if (x > 0) change -= lorenzo_level(field[i - 1]);
  if (y > 0) change -= lorenzo_level(field[i - w]);
  if (x > 0 && y > 0) change += lorenzo_level(field[i - w - 1]);
  out[i] = abs(change) < LORENZO_RADIUS ? change + LORENZO_RADIUS : 0;
}
#endif

#ifdef KERNEL_dedisperse
kernel void dedisperse(Bytes samples, Floats delays, global float* restrict out, int n, int trials, int channels,
                       int pitch) {
  int t = get_global_id(0), trial = get_global_id(1), sum = 0;
  if (trial >= trials || t >= n) return;
  for (int channel = 0; channel < channels; ++channel)
    sum += samples[channel * pitch + t + (int)(trial * delays[channel])];
  out[trial * n + t] = sum;
}
#endif

#ifdef KERNEL_chebyshev_series
kernel void chebyshev_series(Doubles times, Doubles coefficients, global double* restrict out, int n, int terms) {
  int i = get_global_id(0);
  if (i >= n) return;
  int piece = (int)times[i];
  double x = 2 * (times[i] - piece) - 1, last = 0, before = 0;
  for (int k = terms - 1; k > 0; --k) {
    double next = 2 * x * last - before + coefficients[piece * terms + k];
    before = last;
    last = next;
  }
  out[i] = x * last - before + coefficients[piece * terms];
}
#endif

#ifdef KERNEL_diagonal_spmv
kernel void diagonal_spmv(Floats diagonals, Integers offsets, Floats x, global float* restrict out, int n, int count) {
  int row = get_global_id(0);
  if (row >= n) return;
  float sum = 0;
  for (int k = 0; k < count; ++k) {
    int column = row + offsets[k];
    if (column >= 0 && column < n) sum += diagonals[k * n + row] * x[column];
  }
  out[row] = sum;
}
#endif

#ifdef KERNEL_chroma_key
kernel void chroma_key(global const uint* restrict front, global const uint* restrict back, global uint* restrict out,
                       int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint own = front[i], behind = back[i], pixel = 0xff000000u;
  float rgb[3];
  UNROLL for (int k = 0; k < 3; ++k) rgb[k] = own >> 8 * k & 255;
  float blue = -0.169f * rgb[0] - 0.331f * rgb[1] + 0.5f * rgb[2] - KEY_BLUE;
  float red = 0.5f * rgb[0] - 0.419f * rgb[1] - 0.081f * rgb[2] - KEY_RED;
  float t = clamp((sqrt(blue * blue + red * red) - KEY_INNER) * KEY_SOFTNESS, 0.0f, 1.0f), alpha = t * t * (3 - 2 * t);
  UNROLL for (int k = 0; k < 3; ++k) pixel |= (uint)(mix((float)(behind >> 8 * k & 255), rgb[k], alpha) + 0.5f)
                                              << 8 * k;
  out[i] = pixel;
}
#endif

#ifdef KERNEL_skeletonise
kernel void skeletonise(Bytes in, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  uchar pixel = in[i];
  if (pixel != 0) {
    int ring[8] = {in[i - w], in[i - w + 1], in[i + 1], in[i + w + 1],
                   in[i + w], in[i + w - 1], in[i - 1], in[i - w - 1]};
    int count = 0, rises = 0;
    UNROLL for (int k = 0; k < 8; ++k) {
      count += ring[k];
      rises += ring[k] == 0 && ring[(k + 1) % 8] == 1;
    }
    if (count >= 2 && count <= 6 && rises == 1 && ring[0] * ring[2] * ring[4] == 0 && ring[2] * ring[4] * ring[6] == 0)
      pixel = 0;
  }
  out[i] = pixel;
}
#endif

#ifdef KERNEL_paeth_filter
kernel void paeth_filter(Bytes in, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x >= w || y >= h) return;
  int left = x >= PAETH_PIXEL ? in[i - PAETH_PIXEL] : 0, above = y > 0 ? in[i - w] : 0;
  int corner = x >= PAETH_PIXEL && y > 0 ? in[i - w - PAETH_PIXEL] : 0;
  int guess = left + above - corner, a = abs(guess - left), b = abs(guess - above), c = abs(guess - corner);
  out[i] = in[i] - (a <= b && a <= c ? left : b <= c ? above : corner);
}
#endif

#ifdef KERNEL_panorama_view
kernel void panorama_view(Floats panorama, Floats turn, global float* restrict out, int w, int h, int around) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float s = (float)(2 * x - w) / w, t = (float)(2 * y - h) / w, ray[3];
  UNROLL for (int k = 0; k < 3; ++k) ray[k] = turn[3 * k] * s + turn[3 * k + 1] * t + turn[3 * k + 2];
  float u = (atan2(ray[0], ray[2]) * TURNS_PER_RADIAN + 0.5f) * around;
  float v = (atan2(ray[1], sqrt(ray[0] * ray[0] + ray[2] * ray[2])) * TURNS_PER_RADIAN + 0.25f) * around;
  int left = min((int)u, around - 1), top = min((int)v, around / 2 - 2), right = left + 1 < around ? left + 1 : 0;
  float upper = mix(panorama[top * around + left], panorama[top * around + right], u - left);
  float lower = mix(panorama[(top + 1) * around + left], panorama[(top + 1) * around + right], u - left);
  out[y * w + x] = mix(upper, lower, v - top);
}
#endif

#ifdef KERNEL_deinterlace
kernel void deinterlace(Bytes field, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int above = y / 2 * w + x, below = min(y / 2 + 1, h / 2 - 1) * w + x;
  if (y % 2 == 0) {
    out[y * w + x] = field[above];
    return;
  }
  int sum = field[above] + field[below];
  if (x >= 2 && x < w - 2) {
    const int slants[] = {0, -1, 1};
    int best = 1000;
    UNROLL for (int j = 0; j < 3; ++j) {
      int slant = slants[j], score = 0;
      UNROLL for (int k = -1; k <= 1; ++k) score += abs(field[above + k + slant] - field[below + k - slant]);
      if (score < best) {
        best = score;
        sum = field[above + slant] + field[below - slant];
      }
    }
  }
  out[y * w + x] = (sum + 1) >> 1;
}
#endif

#ifdef KERNEL_brief_descriptors
int turned_offset(Floats pattern, int place, float c, float s, int w) {
  float x = pattern[2 * place], y = pattern[2 * place + 1];
  return (int)rint(x * s + y * c) * w + (int)rint(x * c - y * s);
}

kernel void brief_descriptors(Bytes image, Floats points, Floats pattern, global uint* restrict out, int n, int w) {
  int i = get_global_id(0);
  if (i >= n) return;
  int point = i / BRIEF_WORDS, first = i % BRIEF_WORDS * 32;
  int centre = (int)points[4 * point + 1] * w + (int)points[4 * point];
  float c = points[4 * point + 2], s = points[4 * point + 3];
  uint word = 0;
  for (int bit = 0; bit < 32; ++bit) {
    uchar a = image[centre + turned_offset(pattern, 2 * (first + bit), c, s, w)];
    uchar b = image[centre + turned_offset(pattern, 2 * (first + bit) + 1, c, s, w)];
    word |= (uint)(a < b) << bit;
  }
  out[i] = word;
}
#endif

#ifdef KERNEL_bezier_patches
void bernstein_weights(int place, float weights[4]) {
  float t = place * (1.0f / (BEZIER_SIDE - 1)), s = 1 - t;
  weights[0] = s * s * s;
  weights[1] = 3 * s * s * t;
  weights[2] = 3 * s * t * t;
  weights[3] = t * t * t;
}

kernel void bezier_patches(Floats controls, global float* restrict out, int n) {
  int i = get_global_id(0), patch = i / (BEZIER_SIDE * BEZIER_SIDE);
  if (i >= n) return;
  float across[4], down[4], position[3] = {0};
  bernstein_weights(i % BEZIER_SIDE, across);
  bernstein_weights(i / BEZIER_SIDE % BEZIER_SIDE, down);
  UNROLL for (int k = 0; k < 16; ++k) {
    float weight = down[k / 4] * across[k % 4];
    UNROLL for (int axis = 0; axis < 3; ++axis) position[axis] += weight * controls[48 * patch + 3 * k + axis];
  }
  UNROLL for (int axis = 0; axis < 3; ++axis) out[3 * i + axis] = position[axis];
}
#endif

#ifdef KERNEL_mel_bands
kernel void mel_bands(Floats powers, Floats filters, Integers edges, global float* restrict out, int bands, int frames,
                      int bins) {
  int band = get_global_id(0), frame = get_global_id(1);
  if (frame >= frames || band >= bands) return;
  float sum = 0;
  for (int bin = edges[band], end = edges[band + 2]; bin < end; ++bin)
    sum += powers[frame * bins + bin] * filters[band * bins + bin];
  out[frame * bands + band] = log(max(sum, MEL_FLOOR));
}
#endif

#ifdef KERNEL_goertzel
kernel void goertzel(Floats sound, Floats factors, global float* restrict out, int tones, int frames, int size) {
  int tone = get_global_id(0), frame = get_global_id(1);
  if (frame >= frames || tone >= tones) return;
  float factor = factors[tone], last = 0, before = 0;
  for (int t = 0; t < size; ++t) {
    float next = sound[frame * size + t] + factor * last - before;
    before = last;
    last = next;
  }
  out[frame * tones + tone] = last * last + before * before - factor * last * before;
}
#endif

#ifdef KERNEL_overlap_add
kernel void overlap_add(Floats frames, Floats window, global float* restrict out, int n, int count, int size, int hop) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0, energy = 0;
  for (int frame = max(i - size + hop, 0) / hop, end = min(i / hop + 1, count); frame < end; ++frame) {
    int t = i - frame * hop;
    float weight = window[t];
    sum += weight * frames[frame * size + t];
    energy += weight * weight;
  }
  out[i] = sum / energy;
}
#endif

#ifdef KERNEL_base64
kernel void base64(Bytes in, Bytes alphabet, global uchar* restrict out, int n) {
  int i = get_global_id(0);
  if (i < n) {
    uint bits = in[3 * i] << 16 | in[3 * i + 1] << 8 | in[3 * i + 2];
    UNROLL for (int k = 0; k < 4; ++k) out[4 * i + k] = alphabet[bits >> (18 - 6 * k) & 63];
  }
}
#endif

#ifdef KERNEL_crc_packets
kernel void crc_packets(Bytes packets, global const uint* restrict table, global uint* restrict out, int n, int size) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint crc = 0xffffffffu;
  for (int k = 0; k < size; ++k) crc = table[(crc ^ packets[i * size + k]) & 255] ^ crc >> 8;
  out[i] = ~crc;
}
#endif

#ifdef KERNEL_widest_paths
kernel void widest_paths(Integers starts, Integers neighbours, Integers capacities, Integers widths, global int* out,
                         int n) {
  int node = get_global_id(0);
  if (node >= n || widths[node] == 0) return;
  int own = widths[node];
  for (int edge = starts[node], end = starts[node + 1]; edge < end; ++edge) {
    int other = neighbours[edge], offer = min(own, capacities[edge]);
    if (offer > widths[other]) atomic_max(&out[other], offer);
  }
}
#endif

#ifdef KERNEL_min_hash
kernel void min_hash(global const uint* restrict shingles, Integers starts, global const uint* restrict factors,
                     global const uint* restrict addends, global uint* restrict out, int functions, int documents) {
  int function = get_global_id(0), document = get_global_id(1);
  if (document >= documents || function >= functions) return;
  uint factor = factors[function] | 1, addend = addends[function], least = 0xffffffffu;
  for (int k = starts[document], end = starts[document + 1]; k < end; ++k) {
    uint hash = shingles[k] * factor + addend;
    least = min(least, hash ^ hash >> 15);
  }
  out[document * functions + function] = least;
}
#endif

#ifdef KERNEL_price_orders
kernel void price_orders(Floats prices, Bytes discounts, Bytes modes, Integers promised, Integers delivered,
                         global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float net = prices[i] * (1 - 0.01f * discounts[i]), freight;
  switch (modes[i]) {
    case BY_AIR:
      freight = 25 + 0.04f * net;
      break;
    case BY_RAIL:
    case BY_SHIP:
      freight = max(0.01f * net, 8.0f);
      break;
    default:
      freight = net > 500 ? 0 : 12;
  }
  if (delivered[i] > promised[i]) net *= 0.9f;
  out[i] = net + freight;
}
#endif

#ifdef KERNEL_queens
kernel void queens(Integers boards, global int* restrict out, int n, int side) {
  int i = get_global_id(0);
  if (i >= n) return;
  int columns[MOST_QUEENS], lefts[MOST_QUEENS], rights[MOST_QUEENS], untried[MOST_QUEENS];
  int full = (1 << side) - 1, depth = 0, ways = 0;
  columns[0] = boards[3 * i];
  lefts[0] = boards[3 * i + 1];
  rights[0] = boards[3 * i + 2];
  untried[0] = full & ~(columns[0] | lefts[0] | rights[0]);
  while (depth >= 0) {
    int open = untried[depth];
    if (open == 0) {
      --depth;
    } else {
      int bit = open & -open, taken = columns[depth] | bit;
      int left = (lefts[depth] | bit) << 1, right = (rights[depth] | bit) >> 1;
      untried[depth] = open ^ bit;
      if (taken == full) {
        ++ways;
      } else {
        ++depth;
        columns[depth] = taken;
        lefts[depth] = left;
        rights[depth] = right;
        untried[depth] = full & ~(taken | left | right);
      }
    }
  }
  out[i] = ways;
}
#endif
