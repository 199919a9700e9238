#include <hip/hip_runtime.h>

__attribute__((amdgpu_tools_insert_nops, amdgpu_tools_num_reserved_vgpr(8), amdgpu_tools_num_reserved_sgpr(4)))
__global__ void __launch_bounds__(256) block_sum(float *sums, const float4 *values) {
  __shared__ float partial[256];
  const float4 own = values[blockIdx.x * 256 + threadIdx.x];
  partial[threadIdx.x] = own.x + own.y + own.z + own.w;
  for (unsigned step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step)
      partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0)
    atomicAdd(sums, partial[0]);
}

hipError_t launch(float *sums, const float4 *values, unsigned blocks) {
  hipLaunchKernelGGL(block_sum, dim3(blocks), dim3(256), 0, 0, sums, values);
  return hipGetLastError();
}
