// The kernels of data_kernels.hpp in OpenCL C.

#ifdef KERNEL_swiglu
kernel void swiglu(global const half* restrict in, global half* restrict out, int n, int rows) {
  int j = get_global_id(0), row = get_global_id(1);
  if (j >= n || row >= rows) return;
  float gate = vload_half(2 * row * n + j, in);
  vstore_half(gate / (1 + exp(-gate)) * vload_half(2 * row * n + n + j, in), row * n + j, out);
}
#endif

#ifdef KERNEL_quantise
kernel void quantise(Floats in, Floats gains, Integers zero_points, global uchar* restrict out, int channels, int n) {
  int i = get_global_id(0);
  if (i < n) {
    int c = i % channels;
    out[i] = clamp((int)rint(in[i] * gains[c]) + zero_points[c], 0, 255);
  }
}
#endif

#ifdef KERNEL_depthwise
kernel void depthwise(Floats in, Floats weights, global float* restrict out, int channels, int w, int h) {
  int i = get_global_id(0);
  if (i >= channels * w * h) return;
  int c = i % channels, x = i / channels % w, y = i / (channels * w);
  float sum = 0;
  UNROLL for (int ky = 0; ky < 3; ++ky) {
    UNROLL for (int kx = 0; kx < 3; ++kx) {
      int row = y + ky - 1, column = x + kx - 1;
      if (row >= 0 && row < h && column >= 0 && column < w)
        sum += in[(row * w + column) * channels + c] * weights[(3 * ky + kx) * channels + c];
    }
  }
  out[i] = clamp(sum, 0.0f, 6.0f);
}
#endif

#ifdef KERNEL_roi_align
kernel void roi_align(Floats features, Floats boxes, global float* restrict out, int channels, int side, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int column = i % POOLED, row = i / POOLED % POOLED, c = i / (POOLED * POOLED) % channels;
  int box = 4 * (i / (POOLED * POOLED * channels));
  float width = boxes[box + 2] / POOLED, height = boxes[box + 3] / POOLED, sum = 0;
  UNROLL for (int sample = 0; sample < 4; ++sample) {
    float x = clamp(boxes[box] + (column + (sample % 2 ? 0.75f : 0.25f)) * width, 0.0f, side - 1.0f);
    float y = clamp(boxes[box + 1] + (row + (sample / 2 ? 0.75f : 0.25f)) * height, 0.0f, side - 1.0f);
    int left = min((int)x, side - 2), top = min((int)y, side - 2), k = (c * side + top) * side + left;
    float s = x - left, t = y - top;
    sum += mix(mix(features[k], features[k + 1], s), mix(features[k + side], features[k + side + 1], s), t);
  }
  out[i] = sum / 4;
}
#endif

#ifdef KERNEL_pixel_shuffle
kernel void pixel_shuffle(Floats in, global float* restrict out, int w, int h, int n) {
  int i = get_global_id(0);
  if (i < n) {
    int x = i % (2 * w), y = i / (2 * w) % (2 * h), c = i / (4 * w * h);
    out[i] = in[((4 * c + y % 2 * 2 + x % 2) * h + y / 2) * w + x / 2];
  }
}
#endif

#ifdef KERNEL_decode_boxes
float sigmoid(float x) { return 1 / (1 + exp(-x)); }

kernel void decode_boxes(Floats in, Floats anchors, global float* restrict out, int side, int classes, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int anchor = i % 3, x = i / 3 % side, y = i / 3 / side % side, best = 0, own = i * (5 + classes);
  float highest = in[own + 5];
  for (int c = 1; c < classes; ++c) {
    if (in[own + 5 + c] > highest) {
      highest = in[own + 5 + c];
      best = c;
    }
  }
  out[6 * i] = x + sigmoid(in[own]);
  out[6 * i + 1] = y + sigmoid(in[own + 1]);
  out[6 * i + 2] = anchors[2 * anchor] * exp(in[own + 2]);
  out[6 * i + 3] = anchors[2 * anchor + 1] * exp(in[own + 3]);
  out[6 * i + 4] = sigmoid(in[own + 4]) * sigmoid(highest);
  out[6 * i + 5] = best;
}
#endif

#ifdef KERNEL_focal_loss
kernel void focal_loss(Floats logits, Integers labels, global float* restrict out, int classes, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  bool is_target = labels[i / classes] == i % classes;
  float margin = is_target ? logits[i] : -logits[i], tail = exp(-fabs(margin));
  float miss = (margin > 0 ? tail : 1) / (1 + tail), entropy = log(1 + tail) - min(margin, 0.0f);
  out[i] = (is_target ? TARGET_WEIGHT : 1 - TARGET_WEIGHT) * miss * miss * entropy;
}
#endif

#ifdef KERNEL_colour_graph
kernel void colour_graph(Integers starts, Integers neighbours, Integers ranks, Integers colours,
                         global int* restrict out, int n) {
  int node = get_global_id(0);
  if (node >= n) return;
  int colour = colours[node];
  if (colour == 0) {
    uint taken = 1;
    bool is_first = true;
    for (int edge = starts[node], end = starts[node + 1]; edge < end; ++edge) {
      int other = neighbours[edge], theirs = colours[other];
      if (theirs == 0 && ranks[other] > ranks[node]) {
        is_first = false;
        break;
      }
      taken |= 1u << theirs;
    }
    if (is_first) colour = popcount(taken & ~(taken + 1));
  }
  out[node] = colour;
}
#endif

#ifdef KERNEL_random_walks
kernel void random_walks(Integers starts, Integers neighbours, global int* restrict out, int n, int length) {
  int walk = get_global_id(0), node = walk;
  if (walk >= n) return;
  uint state = SCRAMBLE((uint)walk);
  for (int step = 0; step < length; ++step) {
    int first = starts[node], degree = starts[node + 1] - first;
    state = NEXT_RANDOM(state);
    node = neighbours[first + (int)(state >> 8) % degree];
    out[walk * length + step] = node;
  }
}
#endif

#ifdef KERNEL_count_kmers
kernel void count_kmers(Bytes bases, global int* restrict counts, int n) {
  int i = get_global_id(0), forward = 0, backward = 0;
  if (i >= n) return;
  for (int k = 0; k < KMER; ++k) {
    int base = bases[i + k];
    if (base > 3) return;
    forward = forward << 2 | base;
    backward = backward >> 2 | (3 - base) << (2 * KMER - 2);
  }
  atomic_inc(counts + min(forward, backward));
}
#endif

#ifdef KERNEL_parse_prices
kernel void parse_prices(Bytes text, Integers starts, global int* restrict out, int n) {
  int row = get_global_id(0);
  if (row >= n) return;
  int first = starts[row], value = 0, decimals = -1;
  bool is_negative = text[first] == '-';
  for (int k = first + is_negative, end = starts[row + 1]; k < end; ++k) {
    int letter = text[k];
    if (letter == '.' && decimals < 0) {
      decimals = 0;
    } else if (letter < '0' || letter > '9') {
      out[row] = NOT_A_PRICE;
      return;
    } else if (decimals < 2) {
      value = 10 * value + letter - '0';
      if (decimals >= 0) ++decimals;
    }
  }
  if (decimals < 2) value *= decimals == 1 ? 10 : 100;
  out[row] = is_negative ? -value : value;
}
#endif

#ifdef KERNEL_calendar
kernel void calendar(Integers times, global int* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int days = times[i] / 86400 + DAYS_TO_1970, century = (4 * days + 3) / 146097;
  days -= 146097 * century / 4;
  int year = (4 * days + 3) / 1461;
  days -= 1461 * year / 4;
  int month = (5 * days + 2) / 153, day = days - (153 * month + 2) / 5 + 1;
  if (month >= 10) {
    month -= 12;
    ++year;
  }
  out[i] = (100 * century + year) * 10000 + (month + 3) * 100 + day;
}
#endif

#ifdef KERNEL_sha256
kernel void sha256(global const uint* restrict blocks, global const uint* restrict table, global uint* restrict out,
                   int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint w[16], s[8];
  UNROLL for (int k = 0; k < 16; ++k) w[k] = blocks[16 * i + k];
  UNROLL for (int k = 0; k < 8; ++k) s[k] = table[64 + k];
  UNROLL for (int round = 0; round < 64; ++round) {
    if (round >= 16) w[round % 16] += SHA_EXTENSION(w[(round + 1) % 16], w[(round + 9) % 16], w[(round + 14) % 16]);
    uint sum = s[7] + SHA_CHOICE(s[4], s[5], s[6]) + table[round] + w[round % 16],
         top = sum + SHA_MAJORITY(s[0], s[1], s[2]);
    UNROLL for (int k = 7; k > 0; --k) s[k] = s[k - 1];
    s[4] += sum;
    s[0] = top;
  }
  UNROLL for (int k = 0; k < 8; ++k) out[8 * i + k] = s[k] + table[64 + k];
}
#endif

#ifdef KERNEL_tanimoto
kernel void tanimoto(global const ulong* restrict prints, global const ulong* restrict query,
                     global float* restrict out, int n) {
  int i = get_global_id(0), both = 0, either = 0;
  if (i >= n) return;
  for (int k = 0; k < PRINT_WORDS; ++k) {
    ulong word = prints[i * PRINT_WORDS + k];
    both += popcount(word & query[k]);
    either += popcount(word | query[k]);
  }
  out[i] = (float)both / either;
}
#endif

#ifdef KERNEL_motif_scan
kernel void motif_scan(Bytes bases, Floats weights, global float* restrict out, int n, int length) {
  int i = get_global_id(0);
  if (i >= n) return;
  float forward = 0, backward = 0;
  for (int k = 0; k < length; ++k) {
    int base = bases[i + k];
    forward += weights[4 * k + base];
    backward += weights[4 * (length - 1 - k) + 3 - base];
  }
  out[i] = max(forward, backward);
}
#endif
