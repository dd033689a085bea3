extern "C" __global__ void __launch_bounds__(256) reduction(const float4* __restrict__ x, float* total, int n) {
  float sum = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
    const float4 v = x[i];
    sum += (v.x + v.y) + (v.z + v.w);
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(0xffffffff, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
