// The kernels of field_kernels.hpp in OpenCL C.

#ifdef KERNEL_shallow_water
typedef struct {
  float h, hu, hv;
} Water;

Water water_at(Floats state, int cells, int k) { return (Water){state[k], state[cells + k], state[2 * cells + k]}; }
float along(Water a, float flow) { return flow * flow / a.h + HALF_G * a.h * a.h; }
float across(Water a) { return a.hu * a.hv / a.h; }

kernel void shallow_water(Floats state, global float* restrict out, int nx, int ny) {
  int x = get_global_id(0), y = get_global_id(1), i = y * nx + x, cells = nx * ny;
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1) {
    Water e = water_at(state, cells, i + 1), w = water_at(state, cells, i - 1);
    Water s = water_at(state, cells, i + nx), n = water_at(state, cells, i - nx);
    out[i] = 0.25f * (e.h + w.h + s.h + n.h) - HALF_COURANT * (e.hu - w.hu + s.hv - n.hv);
    out[cells + i] =
        0.25f * (e.hu + w.hu + s.hu + n.hu) - HALF_COURANT * (along(e, e.hu) - along(w, w.hu) + across(s) - across(n));
    out[2 * cells + i] =
        0.25f * (e.hv + w.hv + s.hv + n.hv) - HALF_COURANT * (across(e) - across(w) + along(s, s.hv) - along(n, n.hv));
  }
}
#endif

#ifdef KERNEL_red_black
kernel void red_black(Floats p, Floats source, global float* restrict out, int colour, int w, int h) {
  int x = get_global_id(0) + 1, y = get_global_id(1) + 1, i = y * w + x;
  if (x >= w - 1 || y >= h - 1) return;
  if ((x + y) % 2 != colour) return;
  float balanced = 0.25f * (p[i - 1] + p[i + 1] + p[i - w] + p[i + w] - source[i]);
  out[i] = p[i] + OVERRELAXATION * (balanced - p[i]);
}
#endif

#ifdef KERNEL_deposit
DEFINE_ADD_FLOAT(global)

kernel void deposit(Floats xs, Floats ys, Floats charges, global int* mesh, int n, int side) {
  int i = get_global_id(0);
  if (i < n) {
    int column = xs[i], row = ys[i], node = row * side + column;
    float s = xs[i] - column, t = ys[i] - row, q = charges[i];
    add_float(mesh + node, q * (1 - s) * (1 - t));
    add_float(mesh + node + 1, q * s * (1 - t));
    add_float(mesh + node + side, q * (1 - s) * t);
    add_float(mesh + node + side + 1, q * s * t);
  }
}
#endif

#ifdef KERNEL_kepler
kernel void kepler(Doubles anomalies, Doubles eccentricities, global double* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  double mean = anomalies[i], e = eccentricities[i], angle = mean, change = 1;
  while (fabs(change) > CONVERGED) {
    change = (angle - e * sin(angle) - mean) / (1 - e * cos(angle));
    angle -= change;
  }
  out[i] = 1 - e * cos(angle);
}
#endif

#ifdef KERNEL_rigid_bodies
kernel void rigid_bodies(global const struct Body* restrict bodies, global float* restrict poses, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  struct Body b = bodies[i];
  UNROLL for (int c = 0; c < 3; ++c) poses[7 * i + c] = b.position[c] + BODY_STEP * b.velocity[c];
  float4 turn = (float4)(SPUN(b.turn[0], b.turn[1], b.turn[2], b.turn[3], b.spin[0], b.spin[1], b.spin[2]));
  vstore4(turn * rsqrt(dot(turn, turn)), 0, poses + 7 * i + 3);
}
#endif

#ifdef KERNEL_undistort
kernel void undistort(Bytes in, global uchar* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  float dx = x - w / 2, dy = y - h / 2, r2 = (dx * dx + dy * dy) / (w * w);
  float u = dx * LENS_GAIN(r2) + w / 2, v = dy * LENS_GAIN(r2) + h / 2, level = 0;
  if (u >= 0 && v >= 0 && u < w - 1 && v < h - 1) {
    int left = u, top = v, i = top * w + left;
    float a = in[i], b = in[i + 1], c = in[i + w], d = in[i + w + 1];
    level = mix(mix(a, b, u - left), mix(c, d, u - left), v - top);
  }
  out[y * w + x] = level + 0.5f;
}
#endif

#ifdef KERNEL_to_planes
kernel void to_planes(Bytes bgr, global float* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < w && y < h) {
    UNROLL for (int c = 0; c < 3; ++c) {
      out[(c * h + y) * w + x] = (bgr[(y * w + x) * 3 + 2 - c] / 255.0f - PLANE_MEAN(c)) / PLANE_SPREAD(c);
    }
  }
}
#endif

#ifdef KERNEL_census
kernel void census(Bytes in, global uint* restrict out, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 2 || y < 2 || x >= w - 2 || y >= h - 2) return;
  uchar middle = in[y * w + x];
  uint bits = 0;
  UNROLL for (int dy = -2; dy <= 2; ++dy) {
    UNROLL for (int dx = -2; dx <= 2; ++dx) {
      if (dx != 0 || dy != 0) bits = bits << 1 | (in[(y + dy) * w + x + dx] < middle);
    }
  }
  out[y * w + x] = bits;
}
#endif

#ifdef KERNEL_lab_colour
float lab_curve(float t) { return t > LAB_KNEE ? cbrt(t) : LAB_TOE(t); }

kernel void lab_colour(global const float4* restrict pixels, global float4* restrict out, int n) {
  int i = get_global_id(0);
  if (i < n) {
    float4 p = pixels[i];
    float x = lab_curve(WHITE_X(p.x, p.y, p.z)), y = lab_curve(WHITE_Y(p.x, p.y, p.z)),
          z = lab_curve(WHITE_Z(p.x, p.y, p.z));
    out[i] = (float4)(116 * y - 16, 500 * (x - y), 200 * (y - z), p.w);
  }
}
#endif

#ifdef KERNEL_superpixels
kernel void superpixels(Floats planes, Floats centres, global int* restrict labels, int w, int h) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x, columns = w / SUPERPIXEL, rows = h / SUPERPIXEL;
  if (x >= w || y >= h) return;
  float3 colour = (float3)(planes[i], planes[w * h + i], planes[2 * w * h + i]);
  float least = FLT_MAX;
  int label = 0;
  for (int row = y / SUPERPIXEL - 1; row < y / SUPERPIXEL + 2; ++row) {
    for (int column = x / SUPERPIXEL - 1; column < x / SUPERPIXEL + 2; ++column) {
      if (row < 0 || row >= rows || column < 0 || column >= columns) continue;
      int k = row * columns + column;
      float dx = x - centres[5 * k], dy = y - centres[5 * k + 1];
      float3 unlike = colour - vload3(0, centres + 5 * k + 2);
      float apart = dot(unlike, unlike) + COMPACTNESS * (dx * dx + dy * dy);
      if (apart < least) {
        least = apart;
        label = k;
      }
    }
  }
  labels[i] = label;
}
#endif

#ifdef KERNEL_decimate
kernel void decimate(Floats samples, Floats taps, global float* restrict out, int n, int count) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < count; ++k) sum += taps[k] * samples[DECIMATION * i + k];
  out[i] = sum;
}
#endif

#ifdef KERNEL_biquads
kernel void biquads(Floats in, Floats terms, global float* restrict out, int channels, int frames) {
  int channel = get_global_id(0);
  if (channel >= channels) return;
  float first[SECTIONS] = {0}, second[SECTIONS] = {0};
  for (int t = 0; t < frames; ++t) {
    float x = in[t * channels + channel];
    UNROLL for (int s = 0; s < SECTIONS; ++s) {
      float y = terms[5 * s] * x + first[s];
      first[s] = terms[5 * s + 1] * x - terms[5 * s + 3] * y + second[s];
      second[s] = terms[5 * s + 2] * x - terms[5 * s + 4] * y;
      x = y;
    }
    out[t * channels + channel] = x;
  }
}
#endif

#ifdef KERNEL_beamform
kernel void beamform(Floats echoes, global float* restrict image, int w, int h, int elements) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < w && y < h) {
    float depth = NEAREST_DEPTH + y, sum = 0;
    for (int element = 0; element < elements; ++element) {
      float aside = x - element * ELEMENT_PITCH;
      if (2 * fabs(aside) < depth) {
        float delay = depth + sqrt(aside * aside + depth * depth);
        int sample = delay, k = element * ECHO_SAMPLES + sample;
        sum += mix(echoes[k], echoes[k + 1], delay - sample);
      }
    }
    image[y * w + x] = sum;
  }
}
#endif

#ifdef KERNEL_mu_law
kernel void mu_law(global const short* restrict samples, global uchar* restrict out, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  int level = samples[i], sign = 0;
  if (level < 0) {
    level = -level;
    sign = 0x80;
  }
  level = min(level, MU_CLIP) + MU_BIAS;
  int exponent = 24 - clz(level);
  out[i] = ~(sign | exponent << 4 | (level >> (exponent + 3) & 15));
}
#endif
