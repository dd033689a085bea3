static __device__ float one(float v) { return v * (1 + erff(v * 0.70710678f)) * 0.5f; }

extern "C" __global__ void __launch_bounds__(256) gelu(const float4* __restrict__ x, float4* __restrict__ y, int n) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= n) return;
  const float4 v = x[i];
  y[i] = {one(v.x), one(v.y), one(v.z), one(v.w)};
}
