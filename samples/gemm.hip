// A GEMM to sweep, which needs no ROCm: see docs/sweep.md. A and B are both contiguous along K.
// Each of a workgroup's WARPS computes ROWS by COLUMNS tiles of 16 by 16.

typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef float float4 __attribute__((ext_vector_type(4)));

extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 64 * WARPS)))
void gemm(const half4 *a, const half4 *b, float *c, int n, int k) {
  unsigned lane = __builtin_amdgcn_workitem_id_x() % 64;
  unsigned wave = __builtin_amdgcn_workgroup_id_y() * WARPS + __builtin_amdgcn_workitem_id_x() / 64;
  unsigned row = 16 * ROWS * wave, column = 16 * COLUMNS * __builtin_amdgcn_workgroup_id_x();
  float4 sums[ROWS][COLUMNS] = {};
  for (unsigned depth = lane / 16; depth < k / 4; depth += 4)
    for (int i = 0; i < ROWS; i++)
      for (int j = 0; j < COLUMNS; j++)
        sums[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(
            a[(row + 16 * i + lane % 16) * (k / 4) + depth],
            b[(column + 16 * j + lane % 16) * (k / 4) + depth], sums[i][j], 0, 0, 0);
#pragma unroll
  for (int i = 0; i < ROWS; i++)
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
      for (int r = 0; r < 4; r++)
        c[(row + 16 * i + lane / 16 * 4 + r) * n + column + 16 * j + lane % 16] = sums[i][j][r];
}
