// The kernels of kernels.hpp in OpenCL C. One is built at a time, and the constants arrive as macros.
// UNROLL is a pragma or nothing, whichever is faster.

#ifdef KERNEL_empty
kernel void empty() {}
#endif

#ifdef KERNEL_saxpy
kernel void saxpy(global const float* restrict x, global float* restrict y, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] = SAXPY_FACTOR * x[i] + y[i];
}
#endif

#ifdef KERNEL_gelu
kernel void gelu(global const float* restrict x, global float* restrict y, int n) {
  int i = get_global_id(0);
  if (i < n) {
    float v = x[i];
    y[i] = 0.5f * v * (1 + erf(v * M_SQRT1_2_F));
  }
}
#endif

#ifdef KERNEL_sum
kernel __attribute__((reqd_work_group_size(TREE_SIZE, 1, 1))) void sum(global const float* restrict x,
                                                                       global float* restrict sums, int n) {
  local float partial[TREE_SIZE];
  int unit = get_local_id(0), i = get_global_id(0);
  partial[unit] = i < n ? x[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int distance = TREE_SIZE / 2; distance > 0; distance /= 2) {
    if (unit < distance) partial[unit] += partial[unit + distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (unit == 0) sums[get_group_id(0)] = partial[0];
}
#endif

#ifdef KERNEL_matmul
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1))) void matmul(global const float* restrict a,
                                                                        global const float* restrict b,
                                                                        global float* restrict c, int n) {
  local float a_tile[TILE * TILE], b_tile[TILE * TILE];
  int x = get_local_id(0), y = get_local_id(1);
  int column = get_global_id(0), row = get_global_id(1);
  float total = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[y * TILE + x] = a[row * n + start + x];
    b_tile[y * TILE + x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int k = 0; k < TILE; ++k) total += a_tile[y * TILE + k] * b_tile[k * TILE + x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = total;
}
#endif

#ifdef KERNEL_mandelbrot
kernel void mandelbrot(global int* restrict counts, int n) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column < n && row < n) {
    float step = VIEW_SIDE / n;
    float cx = VIEW_LEFT + step * column, cy = VIEW_TOP + step * row;
    float x = 0, y = 0;
    int count = 0;
    while (count < MAX_ROUNDS && x * x + y * y <= 4) {
      float next_x = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next_x;
      ++count;
    }
    counts[row * n + column] = count;
  }
}
#endif

#ifdef KERNEL_nbody
typedef struct {
  float x, y, z, mass;
} Body;

kernel void nbody(global const Body* restrict bodies, global float* restrict accelerations, int n) {
  int i = get_global_id(0);
  if (i < n) {
    Body self = bodies[i];
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; ++j) {
      Body other = bodies[j];
      float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      float inverse = 1 / sqrt(SOFTENING + dx * dx + dy * dy + dz * dz);
      float pull = other.mass * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    accelerations[3 * i] = ax;
    accelerations[3 * i + 1] = ay;
    accelerations[3 * i + 2] = az;
  }
}
#endif
