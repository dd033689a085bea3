typedef unsigned char u8;
typedef unsigned long long u64;
typedef unsigned u32;
static __device__ int add_i32(int a, int b) { return int(u32(a) + u32(b)); }
static __device__ int mul_i32(int a, int b) { return int(u32(a) * u32(b)); }
static __device__ u32 div_u32(u32 a, u32 b) { return u32(b == 0 ? 0 : a / b); }
static __device__ int sub_i32(int a, int b) { return int(u32(a) - u32(b)); }
static __device__ int abs_i32(int a) { return int(a > 0 ? u32(a) : 0 - u32(a)); }

struct alignas(8) Info {
  int scalar_2;
  u8 unused4[4];
  float scalar;
  u8 unused12[8];
  int buffer1_size;
  u8 unused24[8];
  int buffer0_shape0;
  int buffer0_shape1;
  int buffer0_stride0;
  u8 unused44[4];
};

extern __shared__ __align__(16) u8 shared_memory[];

extern "C" __global__ void __launch_bounds__(64) row_sums(
    const float* __restrict__ buffer0,
    float* buffer1,
    u64* report_counts,
    u64* reports,
    const __grid_constant__ Info info) {
  float* const plane_totals = (float*)(shared_memory + 0);
  const int v1 = int(threadIdx.x);
  const int v2 = int(blockIdx.z);
  const int v3 = int(gridDim.y);
  const int v4 = int(blockIdx.y);
  const int v5 = int(gridDim.x);
  const int v6 = int(blockIdx.x);
  while (true) {
    if (info.scalar_2 < 0) {
      const u64 v7 = atomicAdd(&report_counts[0], 1ull);
      if (v7 < 1ull) {
        const u32 v8 = u32(v7) * 2u;
        reports[v8] = 0ull;
        reports[v8 + 1u] = u64(u32(info.scalar_2));
      }
      break;
    }
    const int v9 = add_i32(info.scalar_2, v1);
    const int v10 = (((v2 * v3) + v4) * v5) + v6;
    const int v11 = mul_i32(info.buffer0_stride0, v10);
    const bool v12 = u32(v10) < u32(info.buffer0_shape0);
    float v13 = 0.0f;
    const bool v14 = 64 < 0;
    const int v15 = v14 ? info.buffer0_shape1 : v9;
    const int v16 = v14 ? v9 : info.buffer0_shape1;
    const u32 v17 = div_u32(u32(sub_i32(v16, v15)) - 1u, u32(abs_i32(64)));
    const u32 v18 = ((v15 < v16) && (64 != 0)) ? (v17 + 1u) : 0u;
    for (u32 i1 = 0u; i1 < v18; i1 += 1u) {
      const int v19 = add_i32(v9, mul_i32(int(i1), 64));
      const float v20 = v13;
      const float v21 = (v12 && (u32(v19) < u32(info.buffer0_shape1))) ? buffer0[add_i32(v11, v19)] : 0.0f;
      v13 = v20 + v21;
    }
    const float v22 = v13;
    const float v23 = __shfl_xor_sync(0xffffffffu, v22, 16);
    const float v24 = v22 + v23;
    const float v25 = __shfl_xor_sync(0xffffffffu, v24, 8);
    const float v26 = v24 + v25;
    const float v27 = __shfl_xor_sync(0xffffffffu, v26, 4);
    const float v28 = v26 + v27;
    const float v29 = __shfl_xor_sync(0xffffffffu, v28, 2);
    const float v30 = v28 + v29;
    const float v31 = __shfl_xor_sync(0xffffffffu, v30, 1);
    if ((v1 & 31) == 0) { plane_totals[v1 >> 5] = v30 + v31; }
    __syncthreads();
    const float v32 = plane_totals[0];
    float v33 = v32;
    const float v34 = plane_totals[1];
    for (int i2 = 1; i2 < 2; i2 += 1) {
      const float v35 = v33;
      v33 = v35 + v34;
    }
    const float v36 = v33;
    __syncthreads();
    if (v1 == 0) {
      if (u32(v10) < u32(info.buffer1_size)) { buffer1[v10] = info.scalar * v36; }
    }
    break;
  }
}
