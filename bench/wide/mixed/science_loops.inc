// The kernels of science_kernels.hpp as plain loops. This is a part of loops.cpp.

extern "C" {

void rank_two(Doubles a, Doubles us, Doubles vs, double* __restrict out, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    const double first = us[i], second = us[n + i];
    LANES for (int j = 0; j < n; ++j) out[i * n + j] = a[i * n + j] + first * vs[j] + second * vs[n + j];
  }
}

void coulomb(Floats atoms, float* __restrict out, int count, int w, int h) {
  EVEN_THREADS for (int row = 0; row < h; ++row) {
    float* __restrict const line = out + row * w;
    std::fill_n(line, w, 0.0f);
    for (int k = 0; k < 4 * count; k += 4) {
      const float x = atoms[k], dy = real(row) * LATTICE_STEP - atoms[k + 1], charge = atoms[k + 3];
      const float rest = dy * dy + atoms[k + 2] * atoms[k + 2];
      LANES for (int column = 0; column < w; ++column) {
        const float dx = real(column) * LATTICE_STEP - x;
        line[column] += charge / std::sqrt(dx * dx + rest);
      }
    }
  }
}

void advect(Floats flow, Floats dye, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    LANES for (int x = 0; x < w; ++x) {
      const float u = clamped(real(x) - FLOW_TIME * flow[2 * (y * w + x)], 0.0f, real(w) - 1.5f);
      const float v = clamped(real(y) - FLOW_TIME * flow[2 * (y * w + x) + 1], 0.0f, real(h) - 1.5f);
      const int left = whole(u), top = whole(v);
      out[y * w + x] = bilinear(dye, top * w + left, w, u - real(left), v - real(top));
    }
  }
}

/// An even row takes the same coarse row twice.
void prolong(Doubles coarse, Doubles fine, double* __restrict out, int w, int h) {
  const int last = w / 2;
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const Doubles above = coarse + y / 2 * (last + 1), below = coarse + (y + 1) / 2 * (last + 1), own = fine + y * w;
    double* __restrict const line = out + y * w;
    LANES for (int j = 0; j < last; ++j) {
      const double left = above[j] + below[j], right = above[j + 1] + below[j + 1];
      line[2 * j] = own[2 * j] + 0.5 * left;
      line[2 * j + 1] = own[2 * j + 1] + 0.25 * (left + right);
    }
    line[w - 1] = own[w - 1] + 0.5 * (above[last] + below[last]);
  }
}

void weno(Doubles cells, double* __restrict out, int n) {
  const auto weight = [](double ideal, double bend, double tilt) {
    const double roughness = 1e-6 + 13.0 / 12 * bend * bend + 0.25 * tilt * tilt;
    return ideal / (roughness * roughness);
  };
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const double a = cells[i], b = cells[i + 1], c = cells[i + 2], d = cells[i + 3], e = cells[i + 4];
    const double left = weight(0.1, a - 2 * b + c, a - 4 * b + 3 * c), middle = weight(0.6, b - 2 * c + d, b - d);
    const double right = weight(0.3, c - 2 * d + e, 3 * c - 4 * d + e);
    out[i] = (left * (2 * a - 7 * b + 11 * c) + middle * (5 * c - b + 2 * d) + right * (2 * c + 5 * d - e)) /
             (6 * (left + middle + right));
  }
}

void gray_scott(Floats us, Floats vs, float* __restrict out, int w, int h) {
  EVEN_THREADS for (int y = 0; y < h; ++y) {
    const int own = y * w, up = (y + h - 1) % h * w, down = (y + 1) % h * w, last = w - 1;
    const auto react = [=](int left, int x, int right) {
      const auto around = [=](Floats of) { return of[own + left] + of[own + right] + of[up + x] + of[down + x]; };
      const float u = us[own + x], v = vs[own + x], reaction = u * v * v, u_around = around(us), v_around = around(vs);
      out[own + x] = u + U_SPREAD * (u_around - 4 * u) - reaction + FEED * (1 - u);
      out[w * h + own + x] = v + V_SPREAD * (v_around - 4 * v) + reaction - DRAIN * v;
    };
    react(last, 0, 1);
    LANES for (int x = 1; x < last; ++x) react(x - 1, x, x + 1);
    react(last - 1, last, 0);
  }
}

/// A row takes one direction of springs at a time.
void cloth(Floats now, Floats before, float* __restrict out, int w, int h) {
  std::copy_n(now, 4 * w, out);
  EVEN_THREADS for (int y = 1; y < h; ++y) {
    const Floats own = now + 4 * y * w, old = before + 4 * y * w;
    float* __restrict const moved = out + 4 * y * w;
    LANES for (int i = 0; i < 4 * w; ++i) moved[i] = own[i] + (own[i] - old[i]) * DAMPING + (i % 4 == 1 ? SAG : 0);
    for (int dy = -1; dy <= lesser(1, h - 1 - y); ++dy) {
      for (int dx = -1; dx <= 1; dx += dy == 0 ? 2 : 1) {
        const Floats other = own + 4 * (dy * w + dx);
        const int first = greater(-dx, 0), end = lesser(w - dx, w);
        const float rest = REST_LENGTH(dx, dy);
        LANES for (int x = first; x < end; ++x) {
          const int i = 4 * x;
          const float a = other[i] - own[i], b = other[i + 1] - own[i + 1], c = other[i + 2] - own[i + 2];
          const float d = other[i + 3] - own[i + 3],
                      pull = STIFFNESS * (1 - rest / std::sqrt(a * a + b * b + c * c + d * d));
          moved[i] += a * pull, moved[i + 1] += b * pull, moved[i + 2] += c * pull, moved[i + 3] += d * pull;
        }
      }
    }
  }
}

void boris(Floats particles, Floats mesh, float* __restrict out, int n, int side) {
  THREADS_AND_LANES for (int i = 0; i < n; ++i) {
    const float x = particles[i], y = particles[n + i], s = x - real(whole(x)), t = y - real(whole(y));
    const int cell = 3 * (whole(y) * side + whole(x));
    const float ex = HALF_KICK * bilinear(mesh, cell, 3 * side, s, t, 3);
    const float ey = HALF_KICK * bilinear(mesh, cell + 1, 3 * side, s, t, 3);
    const float turn = HALF_KICK * bilinear(mesh, cell + 2, 3 * side, s, t, 3);
    const float vx = particles[2 * n + i] + ex, vy = particles[3 * n + i] + ey, sine = 2 * turn / (1 + turn * turn);
    const float new_vx = vx + (vy - vx * turn) * sine + ex, new_vy = vy - (vx + vy * turn) * sine + ey;
    out[i] = x + new_vx, out[n + i] = y + new_vy, out[2 * n + i] = new_vx, out[3 * n + i] = new_vy;
  }
}

void lorenz(Floats starts, float* __restrict out, int n, int steps) {
  struct Rate {
    float x, y, z;
  };
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float p[3][abreast];
    for (int c = 0; c < 3; ++c) std::copy_n(starts + c * n + first, abreast, p[c]);
    for (int step = 0; step < steps; ++step) {
      LANES for (int i = 0; i < abreast; ++i) {
        const float x = p[0][i], y = p[1][i], z = p[2][i];
        const auto after = [=](Rate by, float time) {
          return Rate{LORENZ_RATES(x + by.x * time, y + by.y * time, z + by.z * time)};
        };
        const Rate a{LORENZ_RATES(x, y, z)}, b = after(a, ORBIT_STEP / 2), c = after(b, ORBIT_STEP / 2),
                                             d = after(c, ORBIT_STEP);
        p[0][i] = x + (a.x + 2 * (b.x + c.x) + d.x) * (ORBIT_STEP / 6);
        p[1][i] = y + (a.y + 2 * (b.y + c.y) + d.y) * (ORBIT_STEP / 6);
        p[2][i] = z + (a.z + 2 * (b.z + c.z) + d.z) * (ORBIT_STEP / 6);
      }
    }
    for (int c = 0; c < 3; ++c) std::copy_n(p[c], abreast, out + c * n + first);
  }
}

void photons(float* __restrict out, int n) {
  EVEN_THREADS for (int i = 0; i < n; ++i) {
    std::uint32_t state = SCRAMBLE(static_cast<std::uint32_t>(i));
    const auto draw = [&] {
      state = NEXT_RANDOM(state);
      return real(static_cast<int>(state >> 8) + 1) * 0x1p-24f;
    };
    float depth = -std::log(draw()), weight = 1;
    while (depth >= 0 && depth < SLAB_DEPTH) {
      const float cosine = 2 * draw() - 1;
      depth -= cosine * std::log(draw());
      weight *= ALBEDO;
    }
    out[i] = depth < 0 ? -weight : weight;
  }
}

void cholesky(Floats matrices, Floats sides, float* __restrict out, int n) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float lower[FREEDOMS][FREEDOMS][abreast], inverse[FREEDOMS][abreast], x[FREEDOMS][abreast];
    for (int r = 0; r < FREEDOMS; ++r) {
      LANES for (int i = 0; i < abreast; ++i) x[r][i] = sides[(first + i) * FREEDOMS + r];
      for (int c = 0; c <= r; ++c) {
        float* const sum = lower[r][c];
        LANES for (int i = 0; i < abreast; ++i) sum[i] = matrices[((first + i) * FREEDOMS + r) * FREEDOMS + c];
        for (int k = 0; k < c; ++k) {
          LANES for (int i = 0; i < abreast; ++i) sum[i] -= lower[r][k][i] * lower[c][k][i];
        }
        if (c == r) break;
        LANES for (int i = 0; i < abreast; ++i) sum[i] *= inverse[c][i], x[r][i] -= sum[i] * x[c][i];
      }
      LANES for (int i = 0; i < abreast; ++i) inverse[r][i] = 1 / std::sqrt(lower[r][r][i]), x[r][i] *= inverse[r][i];
    }
    for (int r = FREEDOMS - 1; r >= 0; --r) {
      for (int k = r + 1; k < FREEDOMS; ++k) {
        LANES for (int i = 0; i < abreast; ++i) x[r][i] -= lower[k][r][i] * x[k][i];
      }
      LANES for (int i = 0; i < abreast; ++i) out[(first + i) * FREEDOMS + r] = x[r][i] *= inverse[r][i];
    }
  }
}

void libor(Floats curve, Floats shocks, float* __restrict out, int n, int expiry) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float rates[TENORS][abreast], discounts[abreast], swaps[abreast] = {};
    for (int k = 0; k < TENORS; ++k) std::fill_n(rates[k], abreast, curve[k]);
    for (int period = 0; period < expiry; ++period) {
      const Floats own = shocks + period * n + first;
      float drifts[abreast] = {};
      for (int k = period + 1; k < TENORS; ++k) {
        const float volatility = curve[TENORS + k - period - 1];
        LANES for (int i = 0; i < abreast; ++i) {
          const float accrued = ACCRUAL * rates[k][i], shock = ROOT_ACCRUAL * own[i];
          drifts[i] += volatility * accrued / (1 + accrued);
          rates[k][i] *= std::exp(volatility * (ACCRUAL * (drifts[i] - 0.5f * volatility) + shock));
        }
      }
    }
    std::fill_n(discounts, abreast, 1.0f);
    for (int k = 0; k < TENORS; ++k) {
      const float accrual = k >= expiry ? ACCRUAL : 0;
      LANES for (int i = 0; i < abreast; ++i) {
        discounts[i] /= 1 + ACCRUAL * rates[k][i];
        swaps[i] += discounts[i] * accrual * (rates[k][i] - SWAP_RATE);
      }
    }
    LANES for (int i = 0; i < abreast; ++i) out[first + i] = greater(swaps[i], 0.0f);
  }
}

void drawdown(Floats returns, float* __restrict out, int n, int days) {
  EVEN_THREADS for (int first = 0; first < n; first += abreast) {
    float wealth[abreast], peak[abreast], worst[abreast] = {};
    for (int i = 0; i < abreast; ++i) wealth[i] = peak[i] = 1;
    for (int day = 0; day < days; ++day) {
      LANES for (int i = 0; i < abreast; ++i) {
        wealth[i] *= 1 + returns[(first + i) * days + day];
        peak[i] = greater(peak[i], wealth[i]);
        worst[i] = greater(worst[i], 1 - wealth[i] / peak[i]);
      }
    }
    std::ranges::copy(worst, out + first);
  }
}
}
