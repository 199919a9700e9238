// Kernels that make a compiler pad and wait in many ways, on every GPU from gfx8 on.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define ID __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define DPP(x, control) __builtin_amdgcn_update_dpp(0, x, control, 15, 15, true)

typedef int int4v __attribute__((ext_vector_type(4)));
typedef half half4v __attribute__((ext_vector_type(4)));
typedef float float4v __attribute__((ext_vector_type(4)));
typedef float float16v __attribute__((ext_vector_type(16)));
typedef float float32v __attribute__((ext_vector_type(32)));

static inline __attribute__((always_inline)) void meet(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

kernel void scan_lanes(global int *p, global float *f, int n) {
  for (int i = ID; i < n; i += 64) {
    int x = p[i] * 3;
    x += DPP(x, 0x111);
    x += DPP(x, 0x112);
    x ^= DPP(x, 0x114);
    x = x > DPP(x, 0x118) ? x : i;
    float y = f[x] * f[i];
    y += __builtin_bit_cast(float, DPP(__builtin_bit_cast(int, y), 0xb1));
    y *= __builtin_bit_cast(float, DPP(__builtin_bit_cast(int, y), 0x4e));
    f[i] = y + __builtin_amdgcn_readlane(x, __builtin_amdgcn_readfirstlane(x + i) & 31);
    p[i] = __builtin_amdgcn_ds_bpermute(x, i) + __builtin_amdgcn_ds_swizzle(x, 0x41f);
  }
}

kernel void divide(global double *d, global float *f, global long *q, global half *h) {
  d[ID] = d[ID + 64] / d[ID + 128];
  bool scaled;
  float part = __builtin_amdgcn_div_scalef(f[ID], f[ID + 1], true, &scaled);
  f[ID] = __builtin_amdgcn_div_fmasf(part, part, 1, scaled);
  f[ID + 9] = __builtin_amdgcn_div_fmasf(f[ID + 2], 2, 4, f[ID + 3] > 0);
  q[ID] = q[ID + 64] % (q[ID + 128] | 1) << (ID & 63);
  h[ID] = h[ID + 64] / h[ID + 65];
}

kernel void tiles(global const float *a, global const float *b, global float *c, int n) {
  local float left[16][17], right[16][17];
  int row = ID / 16, column = ID % 16;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    left[row][column] = row < n ? a[(GROUP * 16 + row) * n + k + column] : 0;
    right[row][column] = column < n ? b[(k + row) * n + column] : 0;
    meet();
#pragma unroll
    for (int i = 0; i < 16; i++) sum += left[row][i] * right[i][column];
    meet();
  }
  c[GROUP * 256 + ID] = sum;
}

kernel void wide(global int4v *restrict out, global const int4v *restrict in, constant int *table, int n) {
  int4v rows[6];
#pragma unroll
  for (int i = 0; i < 6; i++) rows[i] = in[ID + i * n];
#pragma unroll
  for (int i = 0; i < 6; i++) {
    out[ID + i * n] = rows[i] * table[table[i]] + rows[5 - i].wzyx;
    __builtin_amdgcn_sched_barrier(0);
  }
}

kernel void uniform_addresses(global int *global *lists, global int *p, constant int *table, int n) {
  for (int i = 0; i < n; i++) {
    global int *list = p + __builtin_amdgcn_readfirstlane(p[ID + i]);
    int x = list[ID];
    if (x > table[i]) lists[i][ID] = x;
    else if (__builtin_amdgcn_uicmp(x, table[i + 1], 32)) p[i] = table[__builtin_amdgcn_readfirstlane(x)];
  }
}

kernel void histogram(global const uchar *bytes, global uint *bins, global ulong *total, int n) {
  local uint own[256];
  own[ID] = 0;
  meet();
  for (int i = ID; i < n; i += 256)
    if (bytes[i] && __atomic_fetch_add(&own[bytes[i]], 1, __ATOMIC_RELAXED) == 255) bins[256 + i] = i;
  meet();
  uint old = bins[ID];
  while (!__atomic_compare_exchange_n(&bins[ID], &old, old * 2 + own[ID], true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {}
  total[ID] = __atomic_fetch_add(total, old, __ATOMIC_SEQ_CST);
}

kernel void arrays(global float *p, global const int *order, int n) {
  float large[70];
  float16v small = *(global float16v *)p;
  for (int i = 0; i < 70; i++) large[order[i] & 63] = p[ID * i];
  for (int i = 0; i < n; i++) small[order[ID + i] & 15] += large[order[i] & 63] * small[i & 15];
  ((global float16v *)p)[ID] = small;
}

kernel void either_space(global int *p, int n) {
  local int near[256];
  near[ID] = p[ID];
  generic int *either = p[ID + 1] & 1 ? (generic int *)near : (generic int *)p;
  for (int i = 0; i < n; i++) either[ID] += either[i] * near[i & 255];
}

kernel void only_flat(global int *p) {
  local int near[256];
  generic int *either = p[ID] & 1 ? (generic int *)near : (generic int *)p;
  p[ID] = either[either[ID]];
}

kernel void modes(global float *p, global uint *state) {
  __builtin_amdgcn_s_setreg(0x0801, GROUP);
  state[0] = __builtin_amdgcn_s_getreg(0x0801);
  __builtin_amdgcn_s_setreg(0x0801, 0);
  __builtin_amdgcn_s_setreg(0x0881, 1);
  p[ID] *= 3;
  __builtin_amdgcn_s_sendmsg(1, GROUP + 1);
}

#ifdef __gfx908__
kernel void matrices(global const half4v *a, global float16v *c, global float4v *d, int n) {
  float16v large = c[ID];
  float4v small = d[ID], tiny = 0;
  for (int i = 0; i < n; i++) {
    half4v x = a[ID + i * 64], y = x * (half)i;
    large = __builtin_amdgcn_mfma_f32_32x32x8f16(x, y, large, 0, 0, 0);
    small = __builtin_amdgcn_mfma_f32_16x16x16f16(y, x, small, 0, 0, 0);
    tiny = __builtin_amdgcn_mfma_f32_4x4x1f32(small.x, large.s3, tiny * 2, 0, 0, 0);
    if (i & 1) small.y += tiny.z;
  }
  c[ID] = large;
  d[ID] = small;
  d[ID + 64] = __builtin_amdgcn_mfma_f32_16x16x4f32(tiny.x, tiny.y, large.s4567, 0, 0, 0);
}

kernel void shared_addend(global float32v *c, global float4v *d, global float *p) {
  float32v sum = __builtin_amdgcn_mfma_f32_32x32x1f32(p[ID], p[ID + 1], c[ID], 0, 0, 0);
  sum.s0 = p[ID + 2];
  c[ID] = __builtin_amdgcn_mfma_f32_32x32x1f32(p[ID + 3], 2, sum, 0, 0, 0);
  float4v addend = d[ID];
  for (int i = 0; i < 4; i++) {
    d[ID + 64 * i] = __builtin_amdgcn_mfma_f32_16x16x4f32(p[i], p[ID], addend, 0, 0, 0);
    addend[i] = p[i + 9];
  }
}
#endif
