// Transposes tiles of 32 x 32 floats, with a workgroup of 32 x 8. It has a race and a bank conflict.
#ifdef __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__
#include <hip/hip_runtime.h>
#else
#include "without_rocm.h"
#endif

extern "C" __global__ void __launch_bounds__(256) transpose(float *in, float *out, int tiles) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  for (int t = 0; t < tiles; t++, in += 1024, out += 1024) {
    for (int i = 0; i < 32; i += 8) tile[y + i][x] = in[(y + i) * 32 + x];
    __syncthreads();
    for (int i = 0; i < 32; i += 8) out[(y + i) * 32 + x] = tile[x][y + i];
    // The tile is free again here.
  }
}
