// The kernels of suite_kernels.hpp as plain loops. This is a part of loops.cpp.

extern "C" {

void atax(Floats a, Floats x, float* __restrict y, int ny, int nx) {
  constexpr int strip = 1024;
  EVEN_THREADS for (int first = 0; first < ny; first += strip) {
    const int count = lesser(strip, ny - first);
    float sums[strip] = {};
    for (int i = 0; i < nx; ++i) {
      const Floats row = a + i * ny + first;
      LANES for (int j = 0; j < count; ++j) sums[j] += row[j] * x[i];
    }
    std::copy_n(sums, count, y + first);
  }
}

void gesummv(Floats a, Floats b, Floats x, float* __restrict y, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    float first = 0, second = 0;
    for (int j = 0; j < n; ++j) {
      first += a[i * n + j] * x[j];
      second += b[i * n + j] * x[j];
    }
    y[i] = GAIN_ALPHA * first + GAIN_BETA * second;
  }
}

void nine_weights(Floats a, float* __restrict b, int ni) {
  EVEN_THREADS for (int i = 1; i < ni - 1; ++i) {
    const Floats row = a + i * FIXED_WIDTH;
    LANES for (int j = 1; j < FIXED_WIDTH - 1; ++j) b[i * FIXED_WIDTH + j] = NINE_WEIGHTS(row, j);
  }
}

void doitgen(Floats a, Floats c4, float* __restrict out, int np, int n) {
  EVEN_THREADS for (int start = 0; start < n; start += np) {
    for (int first = 0; first < np; first += abreast) {
      float sums[abreast] = {};
      for (int s = 0; s < np; ++s) {
        const Floats row = c4 + s * np + first;
        LANES for (int p = 0; p < abreast; ++p) sums[p] += a[start + s] * row[p];
      }
      std::copy_n(sums, abreast, out + start + first);
    }
  }
}

void standardise(Floats data, Floats means, Floats deviations, float* __restrict out, int w, int h) {
  const float root = std::sqrt(real(h));
  EVEN_THREADS for (int i = 0; i < h; ++i) {
    LANES for (int j = 0; j < w; ++j) out[i * w + j] = (data[i * w + j] - means[j]) / (root * deviations[j]);
  }
}

void trmm(Doubles a, Doubles b, double* __restrict out, int m, int n) {
  THREADS for (int i = 0; i < m; ++i) {
    double* __restrict const line = out + i * n;
    std::copy_n(b + i * n, n, line);
    for (int k = i + 1; k < m; ++k) {
      const double factor = a[k * m + i];
      LANES for (int j = 0; j < n; ++j) line[j] += factor * b[k * n + j];
    }
    LANES for (int j = 0; j < n; ++j) line[j] *= GAIN_ALPHA;
  }
}

void heat3d(Doubles a, double* __restrict b, int n) {
  EVEN_THREADS for (int i = 1; i < n - 1; ++i) {
    for (int j = 1; j < n - 1; ++j) {
      const int start = (i * n + j) * n;
      LANES for (int cell = start + 1; cell < start + n - 1; ++cell) {
        b[cell] = DIFFUSION * SECOND_DIFFERENCE(a, cell, n * n) + DIFFUSION * SECOND_DIFFERENCE(a, cell, n) +
                  DIFFUSION * SECOND_DIFFERENCE(a, cell, 1) + a[cell];
      }
    }
  }
}

void scaled_gemm(Floats a, Floats b, Floats c, float* __restrict out, int ni, int nj, int nk) {
  EVEN_THREADS for (int i = 0; i < ni; ++i) {
    float* __restrict const line = out + i * nj;
    LANES for (int j = 0; j < nj; ++j) line[j] = GAIN_BETA * c[i * nj + j];
    for (int k = 0; k < nk; ++k) {
      const float factor = GAIN_ALPHA * a[i * nk + k];
      LANES for (int j = 0; j < nj; ++j) line[j] += factor * b[k * nj + j];
    }
  }
}

void srad_update(Integers next, Floats slopes, Floats c, Floats image, float* __restrict out, int n, int rows) {
  EVEN_THREADS for (int column = 0; column < n / rows; ++column) {
    const Floats own = c + column * rows, east = c + next[rows + column] * rows;
    LANES for (int row = 0; row < rows; ++row) {
      const int i = column * rows + row;
      out[i] = image[i] + DIFFUSION * (own[row] * slopes[i] + own[next[row]] * slopes[n + i] +
                                       own[row] * slopes[2 * n + i] + east[row] * slopes[3 * n + i]);
    }
  }
}

void adjust_weights(Floats deltas, Floats layer, Floats weights, Floats changes, float* __restrict out, int inputs) {
  const int size = (inputs + 1) * (HIDDEN_NODES + 1);
  EVEN_THREADS for (int row = 0; row <= inputs; ++row) {
    const float input = row == 0 ? 1 : layer[row];
    LANES for (int column = 1; column <= HIDDEN_NODES; ++column) {
      const int i = row * (HIDDEN_NODES + 1) + column;
      const float change = LEARNING_RATE * (deltas[column] * input) + MOMENTUM * changes[i];
      out[i] = weights[i] + change;
      out[size + i] = change;
    }
  }
}

void cluster_gain(const Member* members, Floats coordinates, float* __restrict out, int n, int dimensions,
                  int candidate) {
  constexpr int strip = 1024;
  EVEN_THREADS for (int first = 0; first < n; first += strip) {
    const int count = lesser(strip, n - first);
    float costs[strip] = {};
    for (int d = 0; d < dimensions; ++d) {
      const Floats own = coordinates + d * n + first;
      const float other = coordinates[d * n + candidate];
      LANES for (int k = 0; k < count; ++k) costs[k] += (own[k] - other) * (own[k] - other);
    }
    for (int k = 0; k < count; ++k) {
      const Member member = members[first + k];
      const float change = costs[k] * member.weight - member.cost;
      out[(first + k) * (OPEN_CENTRES + 1) + greater(member.centre, (change < 0) * OPEN_CENTRES)] -= std::abs(change);
    }
  }
}

void likelihood(Doubles xs, Doubles ys, Integers disk, Bytes frame, double* __restrict out, int n, int side) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const int centre = static_cast<int>(std::floor(ys[i] + 0.5) * side + std::floor(xs[i] + 0.5));
    double sum = 0;
    for (int k = 0; k < DISK_POINTS; ++k) {
      const int place = std::abs(centre + disk[2 * k + 1] * side + disk[2 * k]);
      const int level = frame[place < side * side ? place : 0];
      sum += PIXEL_EVIDENCE(level) / 50.0;
    }
    out[i] = sum / DISK_POINTS;
  }
}

void step_factor(Floats variables, Floats areas, float* __restrict out, int n) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float density = variables[i], u = variables[n + i] / density, v = variables[2 * n + i] / density;
    const float w = variables[3 * n + i] / density, speed_squared = u * u + v * v + w * w;
    const float pressure = (HEAT_RATIO - 1) * (variables[4 * n + i] - 0.5f * density * speed_squared);
    out[i] = 0.5f / (std::sqrt(areas[i]) * (std::sqrt(speed_squared) + std::sqrt(HEAT_RATIO * pressure / density)));
  }
}

void swap_features(Floats in, float* __restrict out, int n, int features) {
  constexpr int strip = 128;
  EVEN_THREADS for (int first = 0; first < n; first += strip) {
    const int end = lesser(first + strip, n);
    for (int f = 0; f < features; ++f) {
      LANES for (int point = first; point < end; ++point) out[f * n + point] = in[point * features + f];
    }
  }
}

void match_template(Floats image, Floats pattern, float* __restrict out, int w, int h, int side) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    for (int first = 0; first < w; first += abreast) {
      float sums[abreast] = {}, squares[abreast] = {}, products[abreast] = {};
      for (int v = 0; v < side; ++v) {
        for (int u = 0; u < side; ++u) {
          const Floats pixels = image + (y + v) * (w + side - 1) + first + u;
          LANES for (int k = 0; k < abreast; ++k) {
            sums[k] += pixels[k];
            squares[k] += pixels[k] * pixels[k];
            products[k] += pixels[k] * pattern[v * side + u];
          }
        }
      }
      LANES for (int k = 0; k < abreast; ++k) {
        out[y * w + first + k] = products[k] / std::sqrt(squares[k] - sums[k] * sums[k] / real(side * side));
      }
    }
  }
}

void trie_walk(Integers children, Bytes reads, int* __restrict out, int n, int bases) {
  EVEN_THREADS for (int read = 0; read < n; ++read) {
    int node = 0, depth = 0;
    while (depth < bases && (node = children[4 * node + reads[read * bases + depth]]) != 0) ++depth;
    out[read] = depth;
  }
}
}
