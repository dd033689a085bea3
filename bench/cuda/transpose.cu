extern "C" __global__ void __launch_bounds__(256) transpose(const float* __restrict__ in, float* __restrict__ out,
                                                            int rows, int columns, int in_stride, int out_stride) {
  __shared__ float staged[32][33];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int k = 0; k < 32; k += 8) {
    if (top + y + k < rows && left + x < columns) staged[y + k][x] = in[(top + y + k) * in_stride + left + x];
  }
  __syncthreads();
  for (int k = 0; k < 32; k += 8) {
    if (left + y + k < columns && top + x < rows) out[(left + y + k) * out_stride + top + x] = staged[x][y + k];
  }
}
