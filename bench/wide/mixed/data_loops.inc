// The kernels of data_kernels.hpp as plain loops. This is a part of loops.cpp.

extern "C" {

void swiglu(const std::uint16_t* __restrict in, std::uint16_t* __restrict out, int n, int rows) {
  EVEN_THREADS for (int row = 0; row < rows; ++row) {
    LANES for (int j = 0; j < n; ++j) {
      const float gate = wide::from_half(in[2 * row * n + j]);
      out[row * n + j] = wide::to_half(gate / (1 + std::exp(-gate)) * wide::from_half(in[2 * row * n + n + j]));
    }
  }
}

/// The inner loop reads copies of the arguments, which a store of bytes could otherwise change.
void quantise(Floats in, Floats gains, Integers zero_points, std::uint8_t* __restrict out, int channels, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += channels) {
    const Floats values = in + first, factors = gains;
    const Integers offsets = zero_points;
    std::uint8_t* __restrict const pixel = out + first;
    const int count = channels;
    LANES for (int c = 0; c < count; ++c) pixel[c] =
        byte(clamped(whole(std::rint(values[c] * factors[c])) + offsets[c], 0, 255));
  }
}

/// A pixel outside the picture reads a line of zeros.
void depthwise(Floats in, Floats weights, float* __restrict out, int channels, int w, int h) {
  const std::vector<float> nothing(channels);
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    for (int x = 0; x < w; ++x) {
      const float* taps[9];
      for (int k = 0; k < 9; ++k) {
        const int row = y + k / 3 - 1, column = x + k % 3 - 1;
        taps[k] =
            row >= 0 && row < h && column >= 0 && column < w ? in + (row * w + column) * channels : nothing.data();
      }
      LANES for (int c = 0; c < channels; ++c) {
        float sum = 0;
        for (int k = 0; k < 9; ++k) sum += taps[k][c] * weights[k * channels + c];
        out[(y * w + x) * channels + c] = clamped(sum, 0.0f, 6.0f);
      }
    }
  }
}

/// All channels share the places of a box's samples.
void roi_align(Floats features, Floats boxes, float* __restrict out, int channels, int side, int n) {
  constexpr int bins = POOLED * POOLED;
  EVEN_THREADS for (int box = 0; box < n / (bins * channels); ++box) {
    const Floats own = boxes + 4 * box;
    int places[4 * bins];
    float s[4 * bins], t[4 * bins], samples[4 * bins];
    for (int k = 0; k < 4 * bins; ++k) {
      const float across = real(k % POOLED) + (k / bins % 2 == 0 ? 0.25f : 0.75f);
      const float down = real(k / POOLED % POOLED) + (k < 2 * bins ? 0.25f : 0.75f);
      const float x = clamped(own[0] + across * (own[2] / POOLED), 0.0f, real(side - 1));
      const float y = clamped(own[1] + down * (own[3] / POOLED), 0.0f, real(side - 1));
      const int left = lesser(whole(x), side - 2), top = lesser(whole(y), side - 2);
      places[k] = top * side + left, s[k] = x - real(left), t[k] = y - real(top);
    }
    for (int c = 0; c < channels; ++c) {
      const Floats plane = features + c * side * side;
      LANES for (int k = 0; k < 4 * bins; ++k) samples[k] = bilinear(plane, places[k], side, s[k], t[k]);
      LANES for (int k = 0; k < bins; ++k) out[(box * channels + c) * bins + k] =
          (samples[k] + samples[bins + k] + samples[2 * bins + k] + samples[3 * bins + k]) / 4;
    }
  }
}

void pixel_shuffle(Floats in, float* __restrict out, int w, int h, int n) {
  EVEN_THREADS for (int line = 0; line < n / (2 * w); ++line) {
    const int y = line % (2 * h), c = line / (2 * h);
    const Floats even = in + ((4 * c + y % 2 * 2) * h + y / 2) * w, odd = even + w * h;
    float* __restrict const pairs = out + 2 * line * w;
    LANES for (int x = 0; x < w; ++x) pairs[2 * x] = even[x], pairs[2 * x + 1] = odd[x];
  }
}

/// Along the classes first, and then all the exponentials of a group together.
void decode_boxes(Floats in, Floats anchors, float* __restrict out, int side, int classes, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float powers[6 * abreast];
    for (int k = 0; k < abreast; ++k) {
      const Floats own = in + (first + k) * (5 + classes);
      float highest = own[5];
      int best = classes;
      for (int c = 0; c < classes; ++c) highest = greater(highest, own[5 + c]);
      for (int c = 0; c < classes; ++c) best = lesser(best, own[5 + c] == highest ? c : classes);
      for (int j = 0; j < 5; ++j) powers[6 * k + j] = j == 2 || j == 3 ? own[j] : -own[j];
      powers[6 * k + 5] = -highest;
      out[6 * (first + k) + 5] = real(best);
    }
    LANES for (int k = 0; k < 6 * abreast; ++k) powers[k] = std::exp(powers[k]);
    for (int i = first; i < first + abreast; ++i) {
      const float* const own = powers + 6 * (i - first);
      out[6 * i] = real(i / 3 % side) + 1 / (1 + own[0]);
      out[6 * i + 1] = real(i / 3 / side % side) + 1 / (1 + own[1]);
      out[6 * i + 2] = anchors[2 * (i % 3)] * own[2];
      out[6 * i + 3] = anchors[2 * (i % 3) + 1] * own[3];
      out[6 * i + 4] = 1 / ((1 + own[4]) * (1 + own[5]));
    }
  }
}

void focal_loss(Floats logits, Integers labels, float* __restrict out, int classes, int n) {
  EVEN_THREADS for (int anchor = 0; anchor < n / classes; ++anchor) {
    const int label = labels[anchor];
    LANES for (int c = 0; c < classes; ++c) {
      const float logit = logits[anchor * classes + c], margin = c == label ? logit : -logit,
                  tail = std::exp(-std::abs(logit));
      const float miss = (margin > 0 ? tail : 1) / (1 + tail), entropy = std::log(1 + tail) - lesser(margin, 0.0f);
      out[anchor * classes + c] = (c == label ? TARGET_WEIGHT : 1 - TARGET_WEIGHT) * miss * miss * entropy;
    }
  }
}

void colour_graph(Integers starts, Integers neighbours, Integers ranks, Integers colours, int* __restrict out, int n) {
  EVEN_THREADS for (int node = 0; node < n; ++node) {
    out[node] = colours[node];
    if (colours[node] != 0) continue;
    std::uint32_t taken = 1;
    int edge = starts[node];
    for (; edge < starts[node + 1]; ++edge) {
      const int other = neighbours[edge], theirs = colours[other];
      if ((theirs == 0) & (ranks[other] > ranks[node])) break;
      taken |= 1u << theirs;
    }
    if (edge == starts[node + 1]) out[node] = std::countr_one(taken);
  }
}

/// Walks go side by side, so that their waits for memory overlap.
void random_walks(Integers starts, Integers neighbours, int* __restrict out, int n, int length) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    std::uint32_t states[abreast];
    int nodes[abreast];
    for (int i = 0; i < abreast; ++i) nodes[i] = first + i, states[i] = SCRAMBLE(static_cast<std::uint32_t>(first + i));
    for (int step = 0; step < length; ++step) {
      LANES for (int i = 0; i < abreast; ++i) {
        const int edge = starts[nodes[i]], degree = starts[nodes[i] + 1] - edge;
        states[i] = NEXT_RANDOM(states[i]);
        out[(first + i) * length + step] = nodes[i] = neighbours[edge + static_cast<int>(states[i] >> 8) % degree];
      }
    }
  }
}

/// The words of a group first, since an atomic keeps a loop from being vectorised.
void count_kmers(Bytes bases, int* counts, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    int words[abreast];
    LANES for (int i = 0; i < abreast; ++i) {
      int forward = 0, backward = 0, seen = 0;
      for (int k = 0; k < KMER; ++k) {
        const int base = bases[first + i + k];
        seen |= base;
        forward = forward << 2 | base;
        backward = backward >> 2 | (3 - base) << (2 * KMER - 2);
      }
      words[i] = seen < 4 ? lesser(forward, backward) : -1;
    }
    for (const int word : words) {
      if (word < 0) continue;
      ATOMIC counts[word] += 1;
    }
  }
}

void parse_prices(Bytes text, Integers starts, int* __restrict out, int n) {
  EVEN_THREADS for (int row = 0; row < n; ++row) {
    const bool is_negative = text[starts[row]] == '-';
    int value = 0, decimals = -1, k = starts[row] + is_negative;
    for (; k < starts[row + 1]; ++k) {
      const int letter = text[k];
      if (letter == '.' && decimals < 0) {
        decimals = 0;
      } else if (letter < '0' || letter > '9') {
        break;
      } else if (decimals < 2) {
        value = 10 * value + letter - '0';
        decimals += decimals >= 0;
      }
    }
    value *= decimals == 2 ? 1 : decimals == 1 ? 10 : 100;
    out[row] = k < starts[row + 1] ? NOT_A_PRICE : is_negative ? -value : value;
  }
}

void calendar(Integers times, int* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const int days = times[i] / 86400 + DAYS_TO_1970, century = (4 * days + 3) / 146097;
    const int of_century = days - 146097 * century / 4, year = (4 * of_century + 3) / 1461;
    const int of_year = of_century - 1461 * year / 4, month = (5 * of_year + 2) / 153;
    const int day = of_year - (153 * month + 2) / 5 + 1, carry = month >= 10;
    out[i] = (100 * century + year + carry) * 10000 + (month + 3 - 12 * carry) * 100 + day;
  }
}

/// The state slides down an array, so that no round moves it.
void sha256(Words blocks, Words table, std::uint32_t* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    std::uint32_t w[64][abreast], states[72][abreast];
    for (int k = 0; k < 16; ++k) {
      LANES for (int i = 0; i < abreast; ++i) w[k][i] = blocks[16 * (first + i) + k];
    }
    for (int k = 16; k < 64; ++k) {
      LANES for (int i = 0; i < abreast; ++i) w[k][i] =
          w[k - 16][i] + SHA_EXTENSION(w[k - 15][i], w[k - 7][i], w[k - 2][i]);
    }
    for (int k = 0; k < 8; ++k) std::fill_n(states[64 + k], abreast, table[64 + k]);
    for (int k = 0; k < 64; ++k) {
      const auto s = states + 64 - k;
      LANES for (int i = 0; i < abreast; ++i) {
        const std::uint32_t sum = s[7][i] + SHA_CHOICE(s[4][i], s[5][i], s[6][i]) + table[k] + w[k][i];
        s[-1][i] = sum + SHA_MAJORITY(s[0][i], s[1][i], s[2][i]);
        s[3][i] += sum;
      }
    }
    for (int i = 0; i < abreast; ++i) {
      for (int k = 0; k < 8; ++k) out[8 * (first + i) + k] = states[k][i] + table[64 + k];
    }
  }
}

void tanimoto(const std::uint64_t* __restrict prints, const std::uint64_t* __restrict query, float* __restrict out,
              int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    int both = 0, either = 0;
    for (int k = 0; k < PRINT_WORDS; ++k) {
      both += std::popcount(prints[i * PRINT_WORDS + k] & query[k]);
      either += std::popcount(prints[i * PRINT_WORDS + k] | query[k]);
    }
    out[i] = real(both) / real(either);
  }
}

/// Masks choose the weights, since GCC makes branches of conditions here.
void motif_scan(Bytes bases, Floats weights, float* __restrict out, int n, int length) {
  const auto one_of_four = [](int base, float a, float b, float c, float d) {
    const auto pick = [](int mask, int clear, int set) { return clear ^ ((clear ^ set) & mask); };
    const int low = pick(-(base & 1), std::bit_cast<int>(a), std::bit_cast<int>(b));
    const int high = pick(-(base & 1), std::bit_cast<int>(c), std::bit_cast<int>(d));
    return std::bit_cast<float>(pick(-(base >> 1), low, high));
  };
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float forward[abreast] = {}, backward[abreast] = {};
    for (int k = 0; k < length; ++k) {
      const Floats own = weights + 4 * k, other = weights + 4 * (length - 1 - k);
      LANES for (int i = 0; i < abreast; ++i) {
        const int base = bases[first + i + k];
        forward[i] += one_of_four(base, own[0], own[1], own[2], own[3]);
        backward[i] += one_of_four(base, other[3], other[2], other[1], other[0]);
      }
    }
    LANES for (int i = 0; i < abreast; ++i) out[first + i] = greater(forward[i], backward[i]);
  }
}
}
