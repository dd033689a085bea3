// Kernels without barriers from machine learning, graphs, databases and biology, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// The gate of a transformer's feed-forward block, in halves. A row holds the gates, then the values.
inline void swiglu(Tensor<const f16> in, Tensor<f16> out, Index n, Index rows) {
  Index j = absolute_pos_x(), row = absolute_pos_y();
  if_ (j >= n || row >= rows) return_();
  F32 gate = F32(in(row, j));
  out(row, j) = Var<f16>(gate / (1 + exp(-gate)) * F32(in(row, n + j)));
}

/// Activations to bytes, with a gain and a zero point for each channel. The channels of a pixel lie together.
inline void quantise(Floats in, Floats gains, Integers zero_points, Array<std::uint8_t> out, Index channels, Index n) {
  Index i = absolute_pos();
  if_ (i < n) {
    Index c = i % channels;
    out[i] = Byte(clamp(I32(rint(in[i] * gains[c])) + zero_points[c], 0, 255));
  }
}

/// MobileNet's convolution of each channel with its own 3 by 3 weights, then ReLU6. The channels of a pixel lie
/// together.
inline void depthwise(Floats in, Floats weights, Array<float> out, Index channels, Index w, Index h) {
  Index i = absolute_pos();
  if_ (i >= out.size()) return_();
  Index c = i % channels, x = i / channels % w, y = i / (channels * w);
  F32 sum = 0;
  for (int ky = 0; ky < 3; ++ky) {
    for (int kx = 0; kx < 3; ++kx) {
      Index row = y + ky - 1, column = x + kx - 1;
      if_ (row >= 0 && row < h && column >= 0 && column < w)
        sum += in[(row * w + column) * channels + c] * weights[(3 * ky + kx) * channels + c];
    }
  }
  out[i] = clamp(sum, 0, 6);
}

/// Pools each box of a square feature map into a few bins, each the mean of 2 by 2 bilinear samples. A unit has one bin
/// of one channel. A box is its left, top, width and height.
inline void roi_align(Floats features, Floats boxes, Array<float> out, Index channels, Index side, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index column = i % POOLED, row = i / POOLED % POOLED, c = i / (POOLED * POOLED) % channels;
  Index box = 4 * (i / (POOLED * POOLED * channels));
  F32 width = boxes[box + 2] / POOLED, height = boxes[box + 3] / POOLED, sum = 0;
  for (float down : {0.25f, 0.75f}) {
    for (float across : {0.25f, 0.75f}) {
      F32 x = clamp(boxes[box] + (F32(column) + across) * width, 0, F32(side - 1));
      F32 y = clamp(boxes[box + 1] + (F32(row) + down) * height, 0, F32(side - 1));
      Index left = min(Index(x), side - 2), top = min(Index(y), side - 2), k = (c * side + top) * side + left;
      F32 s = x - F32(left), t = y - F32(top);
      sum += mix(mix(features[k], features[k + 1], s), mix(features[k + side], features[k + side + 1], s), t);
    }
  }
  out[i] = sum / 4;
}

/// The end of a super-resolution network: each four planes of `w` by `h` interleave into one that is twice as large.
inline void pixel_shuffle(Floats in, Array<float> out, Index w, Index h, Index n) {
  Index i = absolute_pos();
  if_ (i < n) {
    Index x = i % (2 * w), y = i / (2 * w) % (2 * h), c = i / (4 * w * h);
    out[i] = in[((4 * c + y % 2 * 2 + x % 2) * h + y / 2) * w + x / 2];
  }
}

/// Turns a YOLO detector's predictions into boxes. A prediction is a box, its confidence and the classes' scores. A
/// result is a centre, a size, a score and a class. Each cell of the square grid has three anchors.
inline void decode_boxes(Tensor<const float> in, Floats anchors, Tensor<float> out, Index side, Index classes,
                         Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  const auto sigmoid = [](F32 x) { return 1 / (1 + exp(-x)); };
  Index anchor = i % 3, x = i / 3 % side, y = i / 3 / side % side, best = 0;
  F32 highest = in(i, 5);
  for (Index c : range(1, classes)) {
    if_ (in(i, 5 + c) > highest) {
      highest = in(i, 5 + c);
      best = c;
    }
  }
  out(i, 0) = F32(x) + sigmoid(in(i, 0));
  out(i, 1) = F32(y) + sigmoid(in(i, 1));
  out(i, 2) = anchors[2 * anchor] * exp(in(i, 2));
  out(i, 3) = anchors[2 * anchor + 1] * exp(in(i, 3));
  out(i, 4) = sigmoid(in(i, 4)) * sigmoid(highest);
  out(i, 5) = F32(best);
}

/// RetinaNet's loss for each class of each anchor: a cross entropy in which the easy cases weigh little.
inline void focal_loss(Floats logits, Integers labels, Array<float> out, Index classes, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Bool is_target = labels[i / classes] == i % classes;
  F32 margin = select(is_target, logits[i], -logits[i]), tail = exp(-abs(margin));
  F32 miss = select(margin > 0, tail, 1) / (1 + tail), entropy = log(1 + tail) - min(margin, 0);
  out[i] = select(is_target, F32(TARGET_WEIGHT), 1 - TARGET_WEIGHT) * miss * miss * entropy;
}

/// A round of Jones and Plassmann's colouring. A node without a colour, which is 0, takes the least that is free if it
/// outranks all its neighbours that have none.
inline void colour_graph(Integers starts, Integers neighbours, Integers ranks, Integers colours, Array<int> out,
                         Index n) {
  Index node = absolute_pos();
  if_ (node >= n) return_();
  I32 colour = colours[node];
  if_ (colour == 0) {
    U32 taken = 1;
    Bool is_first = true;
    for (I32 edge : range(starts[node], starts[node + 1])) {
      I32 other = neighbours[edge], theirs = colours[other];
      if_ (theirs == 0 && ranks[other] > ranks[node]) {
        is_first = false;
        break_();
      }
      taken |= U32(1) << U32(theirs);
    }
    if_ (is_first) colour = I32(trailing_zeros(~taken));
  }
  out[node] = colour;
}

/// DeepWalk's samples: a random walk from each node of a graph, as a row.
inline void random_walks(Integers starts, Integers neighbours, Tensor<int> out, Index n, Index length) {
  Index walk = absolute_pos();
  if_ (walk >= n) return_();
  U32 state = SCRAMBLE(U32(walk));
  I32 node = I32(walk);
  for (Index step : range(length)) {
    I32 first = starts[node], degree = starts[node + 1] - first;
    state = NEXT_RANDOM(state);
    node = neighbours[first + I32(state >> 8) % degree];
    out(walk, step) = node;
  }
}

/// Counts the words of a genome, each together with its reverse complement. A base is 0 to 3, or 4 if it is unknown.
inline void count_kmers(Bytes bases, Array<int> counts, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 forward = 0, backward = 0;
  for (Index k : range(KMER)) {
    I32 base = I32(bases[i + k]);
    if_ (base > 3) return_();
    forward = forward << 2 | base;
    backward = backward >> 2 | (3 - base) << (2 * KMER - 2);
  }
  atomic::add(counts[min(forward, backward)], 1);
}

/// Reads a column of strings such as "-12.5" as cents. Any further decimals are dropped.
inline void parse_prices(Bytes text, Integers starts, Array<int> out, Index n) {
  Index row = absolute_pos();
  if_ (row >= n) return_();
  I32 first = starts[row], value = 0, decimals = -1;
  Bool is_negative = text[first] == '-';
  for (I32 k : range(first + I32(is_negative), starts[row + 1])) {
    I32 letter = I32(text[k]);
    if_ (letter == '.' && decimals < 0) {
      decimals = 0;
    } else if_ (letter < '0' || letter > '9') {
      out[row] = NOT_A_PRICE;
      return_();
    } else if_ (decimals < 2) {
      value = 10 * value + letter - '0';
      if_ (decimals >= 0) ++decimals;
    }
  }
  if_ (decimals < 2) value *= select(decimals == 1, I32(10), 100);
  out[row] = select(is_negative, -value, value);
}

/// The date of each Unix time, as the decimal digits of its year, month and day. The sums use years that start in
/// March.
inline void calendar(Integers times, Array<int> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 days = times[i] / 86400 + DAYS_TO_1970, century = (4 * days + 3) / 146097;
  days -= 146097 * century / 4;
  I32 year = (4 * days + 3) / 1461;
  days -= 1461 * year / 4;
  I32 month = (5 * days + 2) / 153, day = days - (153 * month + 2) / 5 + 1;
  if_ (month >= 10) {
    month -= 12;
    ++year;
  }
  out[i] = (100 * century + year) * 10000 + (month + 3) * 100 + day;
}

/// SHA-256 of a padded block of 16 words for each unit. The table is the 64 round constants, then the first state.
inline void sha256(Words blocks, Words table, Array<std::uint32_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  U32 w[16], s[8];
  for (int k = 0; k < 16; ++k) w[k] = blocks[16 * i + k];
  for (int k = 0; k < 8; ++k) s[k] = table[64 + k];
  for (int round = 0; round < 64; ++round) {
    if (round >= 16) w[round % 16] += SHA_EXTENSION(w[(round + 1) % 16], w[(round + 9) % 16], w[(round + 14) % 16]);
    U32 sum = s[7] + SHA_CHOICE(s[4], s[5], s[6]) + table[round] + w[round % 16],
        top = sum + SHA_MAJORITY(s[0], s[1], s[2]);
    for (int k = 7; k > 0; --k) s[k] = s[k - 1];
    s[4] += sum;
    s[0] = top;
  }
  for (int k = 0; k < 8; ++k) out[8 * i + k] = s[k] + table[64 + k];
}

/// How alike each molecule's fingerprint is to a query's: the bits that both have, over those that either has.
inline void tanimoto(Array<const std::uint64_t> prints, Array<const std::uint64_t> query, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  I32 both = 0, either = 0;
  for (Index k : range(PRINT_WORDS)) {
    cubelet::U64 word = prints[i * PRINT_WORDS + k];
    both += I32(popcount(word & query[k]));
    either += I32(popcount(word | query[k]));
  }
  out[i] = F32(both) / F32(either);
}

/// How well a motif fits at each place of a genome, on the better strand. A row of weights has one for each base.
inline void motif_scan(Bytes bases, Tensor<const float> weights, Array<float> out, Index n, Index length) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 forward = 0, backward = 0;
  for (Index k : range(length)) {
    I32 base = I32(bases[i + k]);
    forward += weights(k, base);
    backward += weights(length - 1 - k, 3 - base);
  }
  out[i] = max(forward, backward);
}

}  // namespace wide::kernels
