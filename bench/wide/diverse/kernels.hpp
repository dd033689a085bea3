// The kernels of this folder without barriers, as one would write them for a GPU, with no thought for a CPU.
#pragma once

#include <array>

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// col2im, in a convolution's backward pass: each pixel sums its entries in all the windows that cover it.
inline void fold_columns(Floats columns, Array<float> out, Index n, Index side, Index taps) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index x = i % side + taps / 2, y = i / side % side + taps / 2, channel = i / (side * side);
  F32 sum = 0;
  for (Index row : range(max(y - taps + 1, 0), min(y + 1, side))) {
    for (Index column : range(max(x - taps + 1, 0), min(x + 1, side)))
      sum += columns[(((channel * taps + y - row) * taps + x - column) * side + row) * side + column];
  }
  out[i] = sum;
}

/// The input transform of Winograd's F(2x2, 3x3). A unit has a tile of a padded plane, and writes to 16 matrices.
inline void winograd_input(Floats in, Array<float> out, Index n, Index across) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index pitch = 2 * across + 2, plane = i / (across * across);
  Index corner = (plane * pitch + i / across % across * 2) * pitch + i % across * 2;
  F32 down[4][4];
  for (int x = 0; x < 4; ++x) {
    F32 a = in[corner + x], b = in[corner + pitch + x], c = in[corner + 2 * pitch + x], d = in[corner + 3 * pitch + x];
    down[0][x] = a - c;
    down[1][x] = b + c;
    down[2][x] = c - b;
    down[3][x] = b - d;
  }
  for (int y = 0; y < 4; ++y) {
    out[4 * y * n + i] = down[y][0] - down[y][2];
    out[(4 * y + 1) * n + i] = down[y][1] + down[y][2];
    out[(4 * y + 2) * n + i] = down[y][2] - down[y][1];
    out[(4 * y + 3) * n + i] = down[y][1] - down[y][3];
  }
}

/// Adds each token's gradient to its word's row of the table.
inline void embedding_gradient(Integers words, Tensor<const float> gradients, Tensor<float> out) {
  Index feature = absolute_pos_x(), token = absolute_pos_y();
  if_ (token >= gradients.shape(0) || feature >= gradients.shape(1)) return_();
  I32 word = words[token];
  if_ (word != IGNORED_WORD) atomic::add(out(word, feature), gradients(token, feature));
}

/// A step down a feature pyramid: the coarser map, doubled by its nearest pixels, plus the lateral one.
inline void upsample_add(Tensor<const float> coarse, Tensor<const float> lateral, Tensor<float> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (y < out.shape(0) && x < out.shape(1)) out(y, x) = lateral(y, x) + coarse(y / 2, x / 2);
}

/// PointNet++'s grouping: the first few points in a ball round each centre. The very first fills any spare places.
inline void ball_query(Floats points, Floats centres, Array<int> out, Index n, Index count) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 x = centres[3 * i], y = centres[3 * i + 1], z = centres[3 * i + 2];
  I32 found = 0;
  for (Index j : range(count)) {
    F32 dx = points[3 * j] - x, dy = points[3 * j + 1] - y, dz = points[3 * j + 2] - z;
    if_ (dx * dx + dy * dy + dz * dz < BALL_RADIUS_SQUARED) {
      if_ (found == 0) {
        for (Index k : range(BALL_MEMBERS)) out[i * BALL_MEMBERS + k] = I32(j);
      }
      out[i * BALL_MEMBERS + found] = I32(j);
      ++found;
      if_ (found == BALL_MEMBERS) break_();
    }
  }
}

/// A flow network's correlation layer: the mean product of two maps' channels, with a plane for each shift.
inline void cost_volume(Floats first, Floats second, Array<float> out, Index w, Index h, Index channels) {
  Index x = absolute_pos_x(), row = absolute_pos_y();
  if_ (x >= w || row >= COST_SPAN * COST_SPAN * h) return_();
  Index y = row % h, shift = row / h;
  Index u = x + shift % COST_SPAN - COST_REACH, v = y + shift / COST_SPAN - COST_REACH;
  F32 sum = 0;
  if_ (u >= 0 && u < w && v >= 0 && v < h) {
    for (Index c : range(channels)) sum += first[(c * h + y) * w + x] * second[(c * h + v) * w + u];
  }
  out[row * w + x] = sum / F32(channels);
}

/// Generalised advantage estimation, back through each environment's steps. `values` has one row more.
inline void advantages(Tensor<const float> rewards, Tensor<const float> values, Tensor<const std::uint8_t> ends,
                       Tensor<float> out) {
  Index i = absolute_pos();
  if_ (i >= rewards.shape(1)) return_();
  F32 advantage = 0;
  for (Index t : range(rewards.shape(0) - 1, -1, -1)) {
    F32 discount = REWARD_DISCOUNT * (1 - F32(ends(t, i)));
    F32 surprise = rewards(t, i) + discount * values(t + 1, i) - values(t, i);
    advantage = surprise + discount * TRACE_DECAY * advantage;
    out(t, i) = advantage;
  }
}

/// Concatenates two tensors along their innermost axes, which have `left` and `right` channels.
inline void join_channels(Floats first, Floats second, Array<float> out, Index n, Index left, Index right) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index pixel = i / (left + right), channel = i % (left + right);
  if_ (channel < left) {
    out[i] = first[pixel * left + channel];
  } else {
    out[i] = second[pixel * right + channel - left];
  }
}

/// A bias and the Mish activation. The channels are innermost.
inline void mish(Floats in, Floats biases, Array<float> out, Index n, Index channels) {
  Index i = absolute_pos();
  if_ (i < n) {
    F32 x = in[i] + biases[i % channels];
    out[i] = x * tanh(select(x > SOFTPLUS_LINEAR, x, log1p(exp(x))));
  }
}

/// Applies a complex 2 by 2 gate to one qubit of a state vector. A unit has a pair of amplitudes.
inline void qubit_gate(Doubles state, Doubles gate, Array<double> out, Index n, Index qubit) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index stride = Index(1) << qubit, low = (i >> qubit << (qubit + 1)) | (i & (stride - 1)), high = low + stride;
  F64 a_re = state[2 * low], a_im = state[2 * low + 1], b_re = state[2 * high], b_im = state[2 * high + 1];
  out[2 * low] = gate[0] * a_re - gate[1] * a_im + gate[2] * b_re - gate[3] * b_im;
  out[2 * low + 1] = gate[0] * a_im + gate[1] * a_re + gate[2] * b_im + gate[3] * b_re;
  out[2 * high] = gate[4] * a_re - gate[5] * a_im + gate[6] * b_re - gate[7] * b_im;
  out[2 * high + 1] = gate[4] * a_im + gate[5] * a_re + gate[6] * b_im + gate[7] * b_re;
}

/// Neutron transport: a material's cross sections at each particle's energy, summed over its nuclides. A point of a
/// nuclide's table is an energy and then its cross sections.
inline void cross_sections(Doubles energies, Integers materials, Integers starts, Doubles densities, Doubles table,
                           Array<double> out, Index n) {
  constexpr int width = NUCLIDE_REACTIONS + 1;
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F64 energy = energies[i], sums[NUCLIDE_REACTIONS];
  I32 material = materials[i];
  for (I32 nuclide : range(I32(starts[material]), I32(starts[material + 1]))) {
    I32 low = nuclide * NUCLIDE_POINTS, high = low + NUCLIDE_POINTS - 1;
    while_ (high - low > 1) {
      I32 middle = (low + high) / 2;
      if_ (table[middle * width] > energy) {
        high = middle;
      } else {
        low = middle;
      }
    }
    F64 share = (energy - table[low * width]) / (table[high * width] - table[low * width]);
    for (int k = 0; k < NUCLIDE_REACTIONS; ++k) {
      F64 below = table[low * width + 1 + k], above = table[high * width + 1 + k];
      sums[k] += densities[nuclide] * (below + share * (above - below));
    }
  }
  for (int k = 0; k < NUCLIDE_REACTIONS; ++k) out[i * NUCLIDE_REACTIONS + k] = sums[k];
}

/// The artificial viscosity of cells under compression. Velocities lie at the corners, and the pressure has a margin.
inline void shock_viscosity(Tensor<const double> u, Tensor<const double> v, Tensor<const double> pressure,
                            Tensor<const double> density, Tensor<double> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (y >= out.shape(0) || x >= out.shape(1)) return_();
  F64 ux = u(y, x + 1) + u(y + 1, x + 1) - u(y, x) - u(y + 1, x);
  F64 vy = v(y + 1, x) + v(y + 1, x + 1) - v(y, x) - v(y, x + 1);
  F64 uy = u(y + 1, x) + u(y + 1, x + 1) - u(y, x) - u(y, x + 1);
  F64 vx = v(y, x + 1) + v(y + 1, x + 1) - v(y, x) - v(y + 1, x);
  F64 px = (pressure(y + 1, x + 2) - pressure(y + 1, x)) / 2, py = (pressure(y + 2, x + 1) - pressure(y, x + 1)) / 2;
  F64 square = max(px * px + py * py, FLAT_PRESSURE);
  F64 limiter = (ux * px * px + vy * py * py + (uy + vx) * px * py) / (2 * square);
  if_ (limiter > 0 || ux + vy >= 0) {
    out(y, x) = 0.0;
  } else {
    F64 width = sqrt(square) / max(max(abs(px), abs(py)), FLAT_PRESSURE);
    out(y, x) = 2 * density(y, x) * width * width * limiter * limiter;
  }
}

/// The volume of each hexahedron of an unstructured mesh, from three triple products.
inline void cell_volumes(Doubles xs, Doubles ys, Doubles zs, Integers corners, Array<double> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F64 p[8][3];
  for (int k = 0; k < 8; ++k) {
    I32 node = corners[8 * i + k];
    p[k][0] = xs[node];
    p[k][1] = ys[node];
    p[k][2] = zs[node];
  }
  const auto part = [&](int a, int b, int c, int d) {
    F64 e[3], f[3], g[3];
    for (int k = 0; k < 3; ++k) {
      e[k] = p[a][k] - p[b][k] + p[c][k] - p[d][k];
      f[k] = p[6][k] - p[a][k];
      g[k] = p[d][k] - p[0][k];
    }
    return e[0] * (f[1] * g[2] - f[2] * g[1]) + e[1] * (f[2] * g[0] - f[0] * g[2]) + e[2] * (f[0] * g[1] - f[1] * g[0]);
  };
  out[i] = (part(3, 1, 7, 2) + part(4, 3, 5, 7) + part(1, 4, 2, 5)) / 12;
}

/// Lossy compression of a field: each rounded value less Lorenzo's prediction from three before it. 0 marks an outlier.
inline void lorenzo_codes(Tensor<const float> field, Tensor<std::uint16_t> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (y >= out.shape(0) || x >= out.shape(1)) return_();
  const auto level = [&](const Index& row, const Index& column) {
    return I32(rint(field(row, column) * LORENZO_GAIN));
  };
  I32 change = level(y, x);
  if_ (x > 0) change -= level(y, x - 1);
  if_ (y > 0) change -= level(y - 1, x);
  if_ (x > 0 && y > 0) change += level(y - 1, x - 1);
  out(y, x) = Var<std::uint16_t>(select(abs(change) < LORENZO_RADIUS, change + LORENZO_RADIUS, 0));
}

/// A search for pulsars: for each trial dispersion, the sum of a telescope's channels, each at its own delay.
inline void dedisperse(Tensor<const std::uint8_t> samples, Floats delays, Tensor<float> out) {
  Index t = absolute_pos_x(), trial = absolute_pos_y();
  if_ (trial >= out.shape(0) || t >= out.shape(1)) return_();
  I32 sum = 0;
  for (Index channel : range(samples.shape(0))) sum += I32(samples(channel, t + I32(F32(trial) * delays[channel])));
  out(trial, t) = F32(sum);
}

/// An ephemeris at each time, by Clenshaw's recurrence. Each unit of time has its own row of coefficients.
inline void chebyshev_series(Doubles times, Tensor<const double> coefficients, Array<double> out) {
  Index i = absolute_pos();
  if_ (i >= times.size()) return_();
  I32 piece = I32(times[i]);
  F64 x = 2 * (times[i] - F64(piece)) - 1, last = 0, before = 0;
  for (Index k : range(coefficients.shape(1) - 1, 0, -1)) {
    F64 next = 2 * x * last - before + coefficients(piece, k);
    before = last;
    last = next;
  }
  out[i] = x * last - before + coefficients(piece, 0);
}

/// A sparse matrix that is stored by diagonals, times a vector. A unit has a row.
inline void diagonal_spmv(Floats diagonals, Integers offsets, Floats x, Array<float> out, Index n, Index count) {
  Index row = absolute_pos();
  if_ (row >= n) return_();
  F32 sum = 0;
  for (Index k : range(count)) {
    Index column = row + offsets[k];
    if_ (column >= 0 && column < n) sum += diagonals[k * n + row] * x[column];
  }
  out[row] = sum;
}

/// A green screen on RGBA pixels: the background shows where the foreground's chroma is near the key's.
inline void chroma_key(Words front, Words back, Array<std::uint32_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  U32 own = front[i], behind = back[i], pixel = 0xff000000u;
  F32 rgb[3];
  for (int k = 0; k < 3; ++k) rgb[k] = F32(own >> 8 * k & 255);
  F32 blue = -0.169f * rgb[0] - 0.331f * rgb[1] + 0.5f * rgb[2] - KEY_BLUE;
  F32 red = 0.5f * rgb[0] - 0.419f * rgb[1] - 0.081f * rgb[2] - KEY_RED;
  F32 t = clamp((sqrt(blue * blue + red * red) - KEY_INNER) * KEY_SOFTNESS, 0.0f, 1.0f), alpha = t * t * (3 - 2 * t);
  for (int k = 0; k < 3; ++k) pixel |= U32(mix(F32(behind >> 8 * k & 255), rgb[k], alpha) + 0.5f) << 8 * k;
  out[i] = pixel;
}

/// The first half of a round of Zhang and Suen's thinning, inside the border of a picture of 0 and 1.
inline void skeletonise(Tensor<const std::uint8_t> in, Tensor<std::uint8_t> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x < 1 || y < 1 || x >= in.shape(1) - 1 || y >= in.shape(0) - 1) return_();
  Byte pixel = in(y, x);
  if_ (pixel != 0) {
    const int dx[] = {0, 1, 1, 1, 0, -1, -1, -1}, dy[] = {-1, -1, 0, 1, 1, 1, 0, -1};
    I32 ring[8], count = 0, rises = 0;
    for (int k = 0; k < 8; ++k) ring[k] = I32(in(y + dy[k], x + dx[k]));
    for (int k = 0; k < 8; ++k) {
      count += ring[k];
      rises += I32(ring[k] == 0 && ring[(k + 1) % 8] == 1);
    }
    if_ (count >= 2 && count <= 6 && rises == 1 && ring[0] * ring[2] * ring[4] == 0 && ring[2] * ring[4] * ring[6] == 0)
      pixel = 0;
  }
  out(y, x) = pixel;
}

/// PNG's Paeth filter: each byte less whichever of three neighbours is nearest to their linear prediction.
inline void paeth_filter(Bytes in, Array<std::uint8_t> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Index i = y * w + x;
  I32 left = 0, above = 0, corner = 0;
  if_ (x >= PAETH_PIXEL) left = I32(in[i - PAETH_PIXEL]);
  if_ (y > 0) above = I32(in[i - w]);
  if_ (x >= PAETH_PIXEL && y > 0) corner = I32(in[i - w - PAETH_PIXEL]);
  I32 guess = left + above - corner, a = abs(guess - left), b = abs(guess - above), c = abs(guess - corner);
  out[i] = Byte(I32(in[i]) - select(a <= b && a <= c, left, select(b <= c, above, corner)));
}

/// A turned camera's view of an equirectangular panorama, which is `around` pixels wide and half as high.
inline void panorama_view(Floats panorama, Floats turn, Array<float> out, Index w, Index h, Index around) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  F32 s = F32(2 * x - w) / F32(w), t = F32(2 * y - h) / F32(w), ray[3];
  for (int k = 0; k < 3; ++k) ray[k] = turn[3 * k] * s + turn[3 * k + 1] * t + turn[3 * k + 2];
  F32 u = (atan2(ray[0], ray[2]) * TURNS_PER_RADIAN + 0.5f) * F32(around);
  F32 v = (atan2(ray[1], sqrt(ray[0] * ray[0] + ray[2] * ray[2])) * TURNS_PER_RADIAN + 0.25f) * F32(around);
  Index left = min(Index(u), around - 1), top = min(Index(v), around / 2 - 2),
        right = select(left + 1 < around, left + 1, 0);
  F32 upper = mix(panorama[top * around + left], panorama[top * around + right], u - F32(left));
  F32 lower = mix(panorama[(top + 1) * around + left], panorama[(top + 1) * around + right], u - F32(left));
  out[y * w + x] = mix(upper, lower, v - F32(top));
}

/// Makes a frame of a field. A missing pixel is the mean along the direction in which the lines round it agree best.
inline void deinterlace(Tensor<const std::uint8_t> field, Tensor<std::uint8_t> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), w = out.shape(1);
  if_ (x >= w || y >= out.shape(0)) return_();
  Index above = y / 2, below = min(above + 1, field.shape(0) - 1);
  if_ (y % 2 == 0) {
    out(y, x) = field(above, x);
    return_();
  }
  I32 sum = I32(field(above, x)) + I32(field(below, x));
  if_ (x >= 2 && x < w - 2) {
    I32 best = 1000;
    for (const int slant : {0, -1, 1}) {
      I32 score = 0;
      for (int k = -1; k <= 1; ++k) score += abs(I32(field(above, x + k + slant)) - I32(field(below, x + k - slant)));
      if_ (score < best) {
        best = score;
        sum = I32(field(above, x + slant)) + I32(field(below, x - slant));
      }
    }
  }
  out(y, x) = Byte((sum + 1) >> 1);
}

/// ORB's descriptors: comparisons of pairs of pixels in a pattern that turns with each key point. A unit has a word.
/// A key point is x, y, a cosine and a sine.
inline void brief_descriptors(Bytes image, Floats points, Floats pattern, Array<std::uint32_t> out, Index n, Index w) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index point = i / BRIEF_WORDS, first = i % BRIEF_WORDS * 32;
  Index centre = Index(points[4 * point + 1]) * w + Index(points[4 * point]);
  F32 c = points[4 * point + 2], s = points[4 * point + 3];
  const auto pixel = [&](const Index& place) -> Byte {
    F32 x = pattern[2 * place], y = pattern[2 * place + 1];
    return image[centre + I32(rint(x * s + y * c)) * w + I32(rint(x * c - y * s))];
  };
  U32 word = 0;
  for (Index bit : range(32)) word |= U32(pixel(2 * (first + bit)) < pixel(2 * (first + bit) + 1)) << U32(bit);
  out[i] = word;
}

/// Tessellates bicubic patches, each of 16 points in space. A unit has a vertex.
inline void bezier_patches(Floats controls, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Index patch = i / (BEZIER_SIDE * BEZIER_SIDE);
  const auto weights = [](const Index& step) {
    F32 t = F32(step) * (1.0f / (BEZIER_SIDE - 1)), s = 1 - t;
    return std::array<F32, 4>{s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t};
  };
  const std::array<F32, 4> across = weights(i % BEZIER_SIDE), down = weights(i / BEZIER_SIDE % BEZIER_SIDE);
  F32 position[3];
  for (int k = 0; k < 16; ++k) {
    F32 weight = down[k / 4] * across[k % 4];
    for (int axis = 0; axis < 3; ++axis) position[axis] += weight * controls[48 * patch + 3 * k + axis];
  }
  for (int axis = 0; axis < 3; ++axis) out[3 * i + axis] = position[axis];
}

/// A log-mel spectrogram from frames of powers. A band's filter reaches from its own edge to the next but one.
inline void mel_bands(Tensor<const float> powers, Tensor<const float> filters, Integers edges, Tensor<float> out) {
  Index band = absolute_pos_x(), frame = absolute_pos_y();
  if_ (frame >= out.shape(0) || band >= out.shape(1)) return_();
  F32 sum = 0;
  for (I32 bin : range(I32(edges[band]), I32(edges[band + 2]))) sum += powers(frame, bin) * filters(band, bin);
  out(frame, band) = log(max(sum, MEL_FLOOR));
}

/// The power of each tone in each frame of sound, by Goertzel's recurrence. A factor is twice a tone's cosine.
inline void goertzel(Tensor<const float> sound, Floats factors, Tensor<float> out) {
  Index tone = absolute_pos_x(), frame = absolute_pos_y();
  if_ (frame >= out.shape(0) || tone >= out.shape(1)) return_();
  F32 factor = factors[tone], last = 0, before = 0;
  for (Index t : range(sound.shape(1))) {
    F32 next = sound(frame, t) + factor * last - before;
    before = last;
    last = next;
  }
  out(frame, tone) = last * last + before * before - factor * last * before;
}

/// The end of an inverse short-time Fourier transform: each sample sums the windowed frames that cover it.
inline void overlap_add(Floats frames, Floats window, Array<float> out, Index n, Index count, Index size, Index hop) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 sum = 0, energy = 0;
  for (Index frame : range(max(i - size + hop, 0) / hop, min(i / hop + 1, count))) {
    Index t = i - frame * hop;
    F32 weight = window[t];
    sum += weight * frames[frame * size + t];
    energy += weight * weight;
  }
  out[i] = sum / energy;
}

/// Base64. A unit turns three bytes into four letters.
inline void base64(Bytes in, Bytes alphabet, Array<std::uint8_t> out, Index n) {
  Index i = absolute_pos();
  if_ (i < n) {
    U32 bits = U32(in[3 * i]) << 16 | U32(in[3 * i + 1]) << 8 | U32(in[3 * i + 2]);
    for (int k = 0; k < 4; ++k) out[4 * i + k] = alphabet[bits >> (18 - 6 * k) & 63];
  }
}

/// The CRC-32 of each packet, a byte at a time through a table.
inline void crc_packets(Bytes packets, Words table, Array<std::uint32_t> out, Index n, Index length) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  U32 crc = 0xffffffffu;
  for (Index k : range(length)) crc = table[(crc ^ U32(packets[i * length + k])) & 255] ^ crc >> 8;
  out[i] = ~crc;
}

/// A round of the search for widest paths: each node that is reached offers its neighbours any wider path.
inline void widest_paths(Integers starts, Integers neighbours, Integers capacities, Integers widths, Array<int> out,
                         Index n) {
  Index node = absolute_pos();
  if_ (node >= n || widths[node] == 0) return_();
  I32 own = widths[node];
  for (I32 edge : range(I32(starts[node]), I32(starts[node + 1]))) {
    I32 other = neighbours[edge], offer = min(own, capacities[edge]);
    if_ (offer > widths[other]) atomic::max(out[other], offer);
  }
}

/// MinHash signatures: the least hash of a document's shingles, under each of many hash functions.
inline void min_hash(Words shingles, Integers starts, Words factors, Words addends, Tensor<std::uint32_t> out) {
  Index function = absolute_pos_x(), document = absolute_pos_y();
  if_ (document >= out.shape(0) || function >= out.shape(1)) return_();
  U32 factor = factors[function] | 1, addend = addends[function], least = 0xffffffffu;
  for (I32 k : range(I32(starts[document]), I32(starts[document + 1]))) {
    U32 hash = shingles[k] * factor + addend;
    least = min(least, hash ^ hash >> 15);
  }
  out(document, function) = least;
}

/// A projection with SQL's CASE: the discounted price, plus freight by the mode of shipping, less a tenth if late.
inline void price_orders(Floats prices, Bytes discounts, Bytes modes, Integers promised, Integers delivered,
                         Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 net = prices[i] * (1 - 0.01f * F32(discounts[i])), freight;
  switch_ (I32(modes[i])) {
    case_ (BY_AIR) {
      freight = 25 + 0.04f * net;
    }
    case_ (BY_RAIL, BY_SHIP) {
      freight = max(0.01f * net, 8.0f);
    }
    default_ { freight = select(net > 500, F32(0), 12); }
  }
  if_ (delivered[i] > promised[i]) net *= 0.9f;
  out[i] = net + freight;
}

/// In how many ways each board of queens can be finished. A board is the masks of its columns and both diagonals.
inline void queens(Integers boards, Array<int> out, Index n, Index side) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  Array<int> columns = local<int>(MOST_QUEENS), lefts = local<int>(MOST_QUEENS), rights = local<int>(MOST_QUEENS);
  Array<int> untried = local<int>(MOST_QUEENS);
  I32 full = (I32(1) << I32(side)) - 1, depth = 0, ways = 0;
  columns[0] = boards[3 * i];
  lefts[0] = boards[3 * i + 1];
  rights[0] = boards[3 * i + 2];
  untried[0] = full & ~(columns[0] | lefts[0] | rights[0]);
  while_ (depth >= 0) {
    I32 open = untried[depth];
    if_ (open == 0) {
      --depth;
    } else {
      I32 bit = open & -open, taken = columns[depth] | bit;
      I32 left = (lefts[depth] | bit) << 1, right = (rights[depth] | bit) >> 1;
      untried[depth] = open ^ bit;
      if_ (taken == full) {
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

}  // namespace wide::kernels
