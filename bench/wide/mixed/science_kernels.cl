// The kernels of science_kernels.hpp in OpenCL C.

#ifdef KERNEL_rank_two
kernel void rank_two(Doubles a, Doubles us, Doubles vs, global double* restrict out, int n) {
  int j = get_global_id(0), i = get_global_id(1);
  if (i < n && j < n) out[i * n + j] = a[i * n + j] + us[i] * vs[j] + us[n + i] * vs[n + j];
}
#endif

#ifdef KERNEL_coulomb
kernel void coulomb(global const float4* restrict atoms, global float* restrict out, int count, int w, int h) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column >= w || row >= h) return;
  float x = column * LATTICE_STEP, y = row * LATTICE_STEP, potential = 0;
  for (int k = 0; k < count; ++k) {
    float4 atom = atoms[k];
    float dx = x - atom.x, dy = y - atom.y;
    potential += atom.w * rsqrt(dx * dx + dy * dy + atom.z * atom.z);
  }
  out[row * w + column] = potential;
}
#endif

#ifdef KERNEL_advect
kernel void advect(global const float2* restrict flow, Floats dye, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float2 velocity = flow[y * w + x];
  float u = clamp(x - FLOW_TIME * velocity.x, 0.0f, w - 1.5f), v = clamp(y - FLOW_TIME * velocity.y, 0.0f, h - 1.5f);
  int left = u, top = v, i = top * w + left;
  float s = u - left, t = v - top;
  out[y * w + x] = mix(mix(dye[i], dye[i + 1], s), mix(dye[i + w], dye[i + w + 1], s), t);
}
#endif

#ifdef KERNEL_prolong
kernel void prolong(Doubles coarse, Doubles fine, global double* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), pitch = w / 2 + 1, i = y / 2 * pitch + x / 2;
  if (x >= w || y >= h) return;
  double correction = coarse[i];
  if (x % 2 == 1 && y % 2 == 1) {
    correction = 0.25 * (correction + coarse[i + 1] + coarse[i + pitch] + coarse[i + pitch + 1]);
  } else if (x % 2 == 1) {
    correction = 0.5 * (correction + coarse[i + 1]);
  } else if (y % 2 == 1) {
    correction = 0.5 * (correction + coarse[i + pitch]);
  }
  out[y * w + x] = fine[y * w + x] + correction;
}
#endif

#ifdef KERNEL_weno
double weight(double ideal, double bend, double tilt) {
  double roughness = 1e-6 + 13.0 / 12 * bend * bend + 0.25 * tilt * tilt;
  return ideal / (roughness * roughness);
}

kernel void weno(Doubles cells, global double* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  double a = cells[i], b = cells[i + 1], c = cells[i + 2], d = cells[i + 3], e = cells[i + 4];
  double left = weight(0.1, a - 2 * b + c, a - 4 * b + 3 * c), middle = weight(0.6, b - 2 * c + d, b - d);
  double right = weight(0.3, c - 2 * d + e, 3 * c - 4 * d + e);
  out[i] = (left * (2 * a - 7 * b + 11 * c) + middle * (5 * c - b + 2 * d) + right * (2 * c + 5 * d - e)) /
           (6 * (left + middle + right));
}
#endif

#ifdef KERNEL_gray_scott
kernel void gray_scott(Floats us, Floats vs, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int i = y * w + x, left = y * w + (x + w - 1) % w, right = y * w + (x + 1) % w;
  int up = (y + h - 1) % h * w + x, down = (y + 1) % h * w + x;
  float u = us[i], v = vs[i], reaction = u * v * v;
  out[i] = u + U_SPREAD * (us[left] + us[right] + us[up] + us[down] - 4 * u) - reaction + FEED * (1 - u);
  out[w * h + i] = v + V_SPREAD * (vs[left] + vs[right] + vs[up] + vs[down] - 4 * v) + reaction - DRAIN * v;
}
#endif

#ifdef KERNEL_cloth
kernel void cloth(global const float4* restrict now, global const float4* restrict before, global float4* restrict out,
                  int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x >= w || y >= h) return;
  float4 point = now[i];
  if (y > 0) {
    float4 moved = point + (point - before[i]) * DAMPING;
    moved.y += SAG;
    UNROLL for (int dy = -1; dy <= 1; ++dy) {
      UNROLL for (int dx = -1; dx <= 1; ++dx) {
        if (dx == 0 && dy == 0) continue;
        if (x + dx >= 0 && x + dx < w && y + dy < h) {
          float4 spring = now[i + dy * w + dx] - point;
          moved += spring * (STIFFNESS * (1 - REST_LENGTH(dx, dy) * rsqrt(dot(spring, spring))));
        }
      }
    }
    point = moved;
  }
  out[i] = point;
}
#endif

#ifdef KERNEL_boris
#define SAMPLE(f) \
  (HALF_KICK * mix(mix(mesh[cell].f, mesh[cell + 1].f, s), mix(mesh[cell + side].f, mesh[cell + side + 1].f, s), t))

kernel void boris(Floats particles, global const struct Fields* restrict mesh, global float* restrict out, int n,
                  int side) {
  int i = get_global_id(0);
  if (i >= n) return;
  float x = particles[i], y = particles[n + i], s = x - floor(x), t = y - floor(y);
  int cell = (int)y * side + (int)x;
  float ex = SAMPLE(ex), ey = SAMPLE(ey), turn = SAMPLE(bz);
  float vx = particles[2 * n + i] + ex, vy = particles[3 * n + i] + ey, sine = 2 * turn / (1 + turn * turn);
  float new_vx = vx + (vy - vx * turn) * sine + ex, new_vy = vy - (vx + vy * turn) * sine + ey;
  out[i] = x + new_vx;
  out[n + i] = y + new_vy;
  out[2 * n + i] = new_vx;
  out[3 * n + i] = new_vy;
}
#endif

#ifdef KERNEL_lorenz
float3 rate(float3 p) { return (float3)(LORENZ_RATES(p.x, p.y, p.z)); }

kernel void lorenz(Floats starts, global float* restrict out, int n, int steps) {
  int i = get_global_id(0);
  if (i >= n) return;
  float3 p = (float3)(starts[i], starts[n + i], starts[2 * n + i]);
  for (int step = 0; step < steps; ++step) {
    float3 a = rate(p), b = rate(p + a * (ORBIT_STEP / 2)), c = rate(p + b * (ORBIT_STEP / 2)),
           d = rate(p + c * ORBIT_STEP);
    p += (a + 2 * (b + c) + d) * (ORBIT_STEP / 6);
  }
  out[i] = p.x, out[n + i] = p.y, out[2 * n + i] = p.z;
}
#endif

#ifdef KERNEL_photons
float draw(uint* state) {
  *state = NEXT_RANDOM(*state);
  return ((*state >> 8) + 1) * 0x1p-24f;
}

kernel void photons(global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  uint state = SCRAMBLE((uint)i);
  float depth = -log(draw(&state)), weight = 1;
  while (depth >= 0 && depth < SLAB_DEPTH) {
    float cosine = 2 * draw(&state) - 1;
    depth -= cosine * log(draw(&state));
    weight *= ALBEDO;
  }
  out[i] = depth < 0 ? -weight : weight;
}
#endif

#ifdef KERNEL_cholesky
kernel void cholesky(Floats matrices, Floats sides, global float* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float lower[FREEDOMS][FREEDOMS], inverse[FREEDOMS], x[FREEDOMS];
  UNROLL for (int r = 0; r < FREEDOMS; ++r) {
    x[r] = sides[i * FREEDOMS + r];
    UNROLL for (int c = 0; c <= r; ++c) {
      float sum = matrices[(i * FREEDOMS + r) * FREEDOMS + c];
      UNROLL for (int k = 0; k < c; ++k) sum -= lower[r][k] * lower[c][k];
      if (c == r) {
        inverse[r] = rsqrt(sum);
      } else {
        lower[r][c] = sum * inverse[c];
        x[r] -= lower[r][c] * x[c];
      }
    }
    x[r] *= inverse[r];
  }
  UNROLL for (int r = FREEDOMS - 1; r >= 0; --r) {
    UNROLL for (int k = r + 1; k < FREEDOMS; ++k) x[r] -= lower[k][r] * x[k];
    x[r] *= inverse[r];
    out[i * FREEDOMS + r] = x[r];
  }
}
#endif

#ifdef KERNEL_libor
kernel void libor(Floats curve, Floats shocks, global float* restrict out, int n, int expiry) {
  int path = get_global_id(0);
  if (path >= n) return;
  float rates[TENORS];
  for (int k = 0; k < TENORS; ++k) rates[k] = curve[k];
  for (int period = 0; period < expiry; ++period) {
    float shock = ROOT_ACCRUAL * shocks[period * n + path], drift = 0;
    for (int k = period + 1; k < TENORS; ++k) {
      float volatility = curve[TENORS + k - period - 1], accrued = ACCRUAL * rates[k];
      drift += volatility * accrued / (1 + accrued);
      rates[k] *= exp(volatility * (ACCRUAL * (drift - 0.5f * volatility) + shock));
    }
  }
  float discount = 1, swap = 0;
  for (int k = 0; k < TENORS; ++k) {
    discount /= 1 + ACCRUAL * rates[k];
    if (k >= expiry) swap += discount * ACCRUAL * (rates[k] - SWAP_RATE);
  }
  out[path] = max(swap, 0.0f);
}
#endif

#ifdef KERNEL_drawdown
kernel void drawdown(Floats returns, global float* restrict out, int n, int days) {
  int fund = get_global_id(0);
  if (fund >= n) return;
  float wealth = 1, peak = 1, worst = 0;
  for (int day = 0; day < days; ++day) {
    wealth *= 1 + returns[fund * days + day];
    peak = max(peak, wealth);
    worst = max(worst, 1 - wealth / peak);
  }
  out[fund] = worst;
}
#endif
