// Kernels without barriers from linear algebra, simulation and finance, as one would write them for a GPU.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

/// Adds two outer products to a matrix. The second pair of vectors follows the first.
inline void rank_two(Tensor<const double> a, Doubles us, Doubles vs, Tensor<double> out, Index n) {
  Index j = absolute_pos_x(), i = absolute_pos_y();
  if_ (i < n && j < n) out(i, j) = a(i, j) + us[i] * vs[j] + us[n + i] * vs[n + j];
}

/// The electric potential on a slice of a lattice, summed over all atoms. An atom is x, y, z and a charge.
inline void coulomb(Vectors atoms, Array<float> out, Index count, Index w, Index h) {
  Index column = absolute_pos_x(), row = absolute_pos_y();
  if_ (column >= w || row >= h) return_();
  F32 x = F32(column) * LATTICE_STEP, y = F32(row) * LATTICE_STEP, potential = 0;
  for (Index k : range(count)) {
    Vector atom = atoms[k];
    F32 dx = x - atom[0], dy = y - atom[1];
    potential += atom[3] * rsqrt(dx * dx + dy * dy + atom[2] * atom[2]);
  }
  out[row * w + column] = potential;
}

/// Carries dye with a flow, as in Stam's stable fluids: each cell samples the place that its content came from.
inline void advect(Vectors flow, Tensor<const float> dye, Tensor<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Vector velocity = flow[y * w + x];
  F32 u = clamp(F32(x) - FLOW_TIME * velocity[0], 0, F32(w) - 1.5f);
  F32 v = clamp(F32(y) - FLOW_TIME * velocity[1], 0, F32(h) - 1.5f);
  I32 left = I32(u), top = I32(v);
  F32 s = u - F32(left), t = v - F32(top);
  out(y, x) = mix(mix(dye(top, left), dye(top, left + 1), s), mix(dye(top + 1, left), dye(top + 1, left + 1), s), t);
}

/// A step of multigrid: adds the coarse grid's correction to the fine grid, whose sides are odd.
inline void prolong(Tensor<const double> coarse, Tensor<const double> fine, Tensor<double> out) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y / 2, j = x / 2;
  if_ (x >= fine.shape(1) || y >= fine.shape(0)) return_();
  F64 correction = coarse(i, j);
  if_ (x % 2 == 1 && y % 2 == 1) {
    correction = 0.25 * (correction + coarse(i, j + 1) + coarse(i + 1, j) + coarse(i + 1, j + 1));
  } else if_ (x % 2 == 1) {
    correction = 0.5 * (correction + coarse(i, j + 1));
  } else if_ (y % 2 == 1) {
    correction = 0.5 * (correction + coarse(i + 1, j));
  }
  out(y, x) = fine(y, x) + correction;
}

/// The value at each cell's right face, by fifth-order WENO: three parabolas, weighed by how smooth they are. Two
/// ghost cells lie at each end.
inline void weno(Doubles cells, Array<double> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F64 a = cells[i], b = cells[i + 1], c = cells[i + 2], d = cells[i + 3], e = cells[i + 4];
  const auto weight = [](double ideal, F64 bend, F64 tilt) {
    F64 roughness = 1e-6 + 13.0 / 12 * bend * bend + 0.25 * tilt * tilt;
    return ideal / (roughness * roughness);
  };
  F64 left = weight(0.1, a - 2 * b + c, a - 4 * b + 3 * c), middle = weight(0.6, b - 2 * c + d, b - d);
  F64 right = weight(0.3, c - 2 * d + e, 3 * c - 4 * d + e);
  out[i] = (left * (2 * a - 7 * b + 11 * c) + middle * (5 * c - b + 2 * d) + right * (2 * c + 5 * d - e)) /
           (6 * (left + middle + right));
}

/// A step of two chemicals that react and diffuse on a torus. It gives all of the first, then all of the second.
inline void gray_scott(Floats us, Floats vs, Array<float> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  Index i = y * w + x, left = y * w + (x + w - 1) % w, right = y * w + (x + 1) % w;
  Index up = (y + h - 1) % h * w + x, down = (y + 1) % h * w + x;
  F32 u = us[i], v = vs[i], reaction = u * v * v;
  out[i] = u + U_SPREAD * (us[left] + us[right] + us[up] + us[down] - 4 * u) - reaction + FEED * (1 - u);
  out[w * h + i] = v + V_SPREAD * (vs[left] + vs[right] + vs[up] + vs[down] - 4 * v) + reaction - DRAIN * v;
}

/// A Verlet step of a cloth whose top row is pinned. Springs join each point to the eight around it. A point is x, y,
/// z and 0.
inline void cloth(Vectors now, Vectors before, Array<Vec<float>> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y * w + x;
  if_ (x >= w || y >= h) return_();
  Vector point = now[i];
  if_ (y > 0) {
    Vector moved = point + (point - before[i]) * DAMPING;
    moved[1] += SAG;
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        if (dx == 0 && dy == 0) continue;
        if_ (x + dx >= 0 && x + dx < w && y + dy < h) {
          Vector spring = now[i + dy * w + dx] - point;
          moved += spring * (STIFFNESS * (1 - REST_LENGTH(dx, dy) * rsqrt(dot(spring, spring))));
        }
      }
    }
    point = moved;
  }
  out[i] = point;
}

/// Boris's push of charged particles through the fields of a square mesh: half a kick, a turn, and the other half.
/// The particles are four planes: x, y and the two velocities.
inline void boris(Floats particles, Array<const Fields> mesh, Array<float> out, Index n, Index side) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 x = particles[i], y = particles[n + i], s = x - floor(x), t = y - floor(y);
  Index cell = I32(y) * side + I32(x);
  const auto sample = [&](float Fields::* member) {
    const auto at = [&](Index node) { return F32(mesh[node].field(member)); };
    return HALF_KICK * mix(mix(at(cell), at(cell + 1), s), mix(at(cell + side), at(cell + side + 1), s), t);
  };
  F32 ex = sample(&Fields::ex), ey = sample(&Fields::ey), turn = sample(&Fields::bz);
  F32 vx = particles[2 * n + i] + ex, vy = particles[3 * n + i] + ey, sine = 2 * turn / (1 + turn * turn);
  F32 new_vx = vx + (vy - vx * turn) * sine + ex, new_vy = vy - (vx + vy * turn) * sine + ey;
  out[i] = x + new_vx;
  out[n + i] = y + new_vy;
  out[2 * n + i] = new_vx;
  out[3 * n + i] = new_vy;
}

/// An ensemble of Lorenz systems after some steps of the classical Runge-Kutta method. Each coordinate of all members
/// lies together.
inline void lorenz(Floats starts, Array<float> out, Index n, Index steps) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  const auto rate = [](const Vector& p) { return make_vec(LORENZ_RATES(p[0], p[1], p[2])); };
  Vector p = make_vec(starts[i], starts[n + i], starts[2 * n + i]);
  for ([[maybe_unused]] Index step : range(steps)) {
    Vector a = rate(p), b = rate(p + a * (ORBIT_STEP / 2)), c = rate(p + b * (ORBIT_STEP / 2)),
           d = rate(p + c * ORBIT_STEP);
    p += (a + 2 * (b + c) + d) * (ORBIT_STEP / 6);
  }
  for (int c = 0; c < 3; ++c) out[c * n + i] = p[c];
}

/// Each photon scatters through a slab until it leaves. It gives the weight that is left, negated if it is reflected.
inline void photons(Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  U32 state = SCRAMBLE(U32(i));
  const auto draw = [&] {
    state = NEXT_RANDOM(state);
    return F32((state >> 8) + 1) * 0x1p-24f;
  };
  F32 depth = -log(draw()), weight = 1;
  while_ (depth >= 0 && depth < SLAB_DEPTH) {
    F32 cosine = 2 * draw() - 1;
    depth -= cosine * log(draw());
    weight *= ALBEDO;
  }
  out[i] = select(depth < 0, -weight, weight);
}

/// Each unit solves a small symmetric system, such as a rigid body's, by Cholesky's factors in registers.
inline void cholesky(Floats matrices, Floats sides, Array<float> out, Index n) {
  Index i = absolute_pos();
  if_ (i >= n) return_();
  F32 lower[FREEDOMS][FREEDOMS], inverse[FREEDOMS], x[FREEDOMS];
  for (int r = 0; r < FREEDOMS; ++r) {
    x[r] = sides[i * FREEDOMS + r];
    for (int c = 0; c <= r; ++c) {
      F32 sum = matrices[(i * FREEDOMS + r) * FREEDOMS + c];
      for (int k = 0; k < c; ++k) sum -= lower[r][k] * lower[c][k];
      if (c == r) {
        inverse[r] = rsqrt(sum);
      } else {
        lower[r][c] = sum * inverse[c];
        x[r] -= lower[r][c] * x[c];
      }
    }
    x[r] *= inverse[r];
  }
  for (int r = FREEDOMS - 1; r >= 0; --r) {
    for (int k = r + 1; k < FREEDOMS; ++k) x[r] -= lower[k][r] * x[k];
    x[r] *= inverse[r];
    out[i * FREEDOMS + r] = x[r];
  }
}

/// What a swaption pays on each path of the LIBOR market model. The curve is the forward rates, then their
/// volatilities. The shocks of each period for all paths lie together.
inline void libor(Floats curve, Floats shocks, Array<float> out, Index n, Index expiry) {
  Index path = absolute_pos();
  if_ (path >= n) return_();
  Array<float> rates = local<float>(TENORS);
  for (Index k : range(TENORS)) rates[k] = curve[k];
  for (Index period : range(expiry)) {
    F32 shock = ROOT_ACCRUAL * shocks[period * n + path], drift = 0;
    for (Index k : range(period + 1, TENORS)) {
      F32 volatility = curve[TENORS + k - period - 1], accrued = ACCRUAL * rates[k];
      drift += volatility * accrued / (1 + accrued);
      rates[k] *= exp(volatility * (ACCRUAL * (drift - 0.5f * volatility) + shock));
    }
  }
  F32 discount = 1, swap = 0;
  for (Index k : range(TENORS)) {
    discount /= 1 + ACCRUAL * rates[k];
    if_ (k >= expiry) swap += discount * ACCRUAL * (rates[k] - SWAP_RATE);
  }
  out[path] = max(swap, 0);
}

/// The worst fall of each fund from its peak so far, as a share. A row holds a fund's daily returns.
inline void drawdown(Tensor<const float> returns, Array<float> out) {
  Index fund = absolute_pos();
  if_ (fund >= returns.shape(0)) return_();
  F32 wealth = 1, peak = 1, worst = 0;
  for (Index day : range(returns.shape(1))) {
    wealth *= 1 + returns(fund, day);
    peak = max(peak, wealth);
    worst = max(worst, 1 - wealth / peak);
  }
  out[fund] = worst;
}

}  // namespace wide::kernels
