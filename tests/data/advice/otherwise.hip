// The idioms in other words than those of cases/. A line that should get advice says which kind.
#include "prelude.h"
#define K(name, ...) extern "C" __global__ __launch_bounds__(256) void name(__VA_ARGS__, int n)
#define LOOP _Pragma("nounroll") for (int i = threadIdx.x; i < n; i += 256)
#define STEPS _Pragma("nounroll") for (int k = 0; k < n; k++)
#define AS(T, x) __builtin_bit_cast(T, x)
#define R __restrict__
typedef unsigned short u16;
typedef unsigned char u8;
const int T = 256;
#define TID threadIdx.x

K(round_as_torch, u16 *R y, const float *R x) { LOOP {
  unsigned u = AS(unsigned, x[i] + 1.f), bias = ((u >> 16) & 1) + 0x7fff;
  y[i] = x[i] != x[i] ? 0x7fc0 : (u + bias) >> 16;  // bf16-round
} }
K(round_by_mask, u16 *R y, const unsigned *R x) { LOOP {
  y[i] = (x[i] + ((x[i] & 0x10000) >> 16) + 0x7fff) >> 16;  // bf16-round
} }
K(round_by_select, u16 *R y, const unsigned *R x) { LOOP {
  y[i] = (x[i] + (x[i] & 0x10000 ? 0x8000 : 0x7fff)) >> 16;  // bf16-round
} }
K(round_two, unsigned *R y, const unsigned *R x) { LOOP {
  unsigned a = x[2 * i], b = x[2 * i + 1];
  y[i] = (a + 0x7fff + (a >> 16 & 1)) >> 16 | (b + 0x7fff + (b >> 16 & 1)) & 0xffff0000;  // bf16-round
} }
K(round_uniform, unsigned *R y, const unsigned *R x) { STEPS {
  y[k * T + TID] = (x[k] + 0x7fff + (x[k] >> 16 & 1)) >> 16;  // bf16-round
} }
K(round_half_up, u16 *R y, const unsigned *R x) { LOOP y[i] = (x[i] + 0x8000) >> 16; }
K(e5m2, u8 *R y, const unsigned *R x) { LOOP {
  unsigned a = x[i] & 0x7fffffff, odd = a >> 21 & 1;
  a += ((15u - 127) << 23) + 0xfffff + odd;  // fp8-software
  y[i] = a >> 21;
} }
K(rows_and_columns, float *R y, const float *R x, int width) { LOOP {
  y[i] = x[i / width * 1024 + i % width];  // int-div
} }
K(divide_once, int *R y, int width) {
  y[TID] = (int)(blockIdx.x * T + TID) / width;  // int-div
}
K(divide_uniform, int *R y, const int *R x, int d) { STEPS {
  y[k * T + TID] = x[k] / d;  // int-div
} }
K(remainder_64, unsigned long *R y, const unsigned long *R x) { LOOP {
  y[i] = y[i] % x[i];  // int-div
} }
K(divide_guarded, unsigned *R y, unsigned d) { LOOP {
  if (d != 0 && y[i] > 5) y[i] /= d;  // int-div
} }
K(divide_by_constants, long *R y, const int *R x) { LOOP y[i] = y[i] / 1000 + x[i] % 13; }
K(reciprocal, float *R y) { LOOP {
  y[i] = 1.f / y[i];  // ieee-div
} }
K(third, float *R y) { LOOP {
  y[i] /= 3.f;  // ieee-div
} }
K(quarter, float *R y) { LOOP y[i] /= 4.f; }
K(length, float *R y, const float *R x) { LOOP {
  y[i] = sqrtf(x[i] * x[i] + y[i] * y[i]);  // ieee-sqrt
} }
K(root_uniform, float *R y, const float *R x) { STEPS {
  y[k * T + TID] *= sqrtf(x[k]);  // ieee-sqrt
} }
K(softmax, float *R y, const float *R x, float most) { LOOP {
  y[i] = expf(x[i] - most);  // precise-exp
} }
K(decay, float *R y, const float *R x) { LOOP {
  y[i] = expf(-x[2 * i]) + expf(-__builtin_fabsf(x[2 * i + 1]));  // precise-exp
} }
K(exp_uniform, float *R y, const float *R x) { STEPS {
  y[k * T + TID] *= expf(x[k]);  // precise-exp
} }
K(entropy, float *R y, const float *R x) { LOOP {
  y[i] = -x[i] * logf(x[i]);  // precise-exp
} }
K(decibels, float *R y) { LOOP {
  y[i] = 10.f * __builtin_log10f(y[i]);  // precise-exp
} }
K(scaled_power, float *R y, float scale, float most) { LOOP {
  y[i] = exp2f(y[i] * scale - most);  // denorm-scale
} }
K(negative_power, float *R y) { LOOP {
  y[i] = exp2f(-y[i]);  // denorm-scale
} }
K(power_uniform, float *R y, const float *R x) { STEPS {
  y[k * T + TID] *= exp2f(x[k]);  // denorm-scale
} }
K(normalise, float *R y) { LOOP {
  y[i] *= rsqrtf(y[i] + 1e-6f);  // denorm-scale
} }
K(clamped_log, float *R y) { LOOP y[i] = __builtin_amdgcn_logf(y[i] < 0x1p-126f ? 0x1p-126f : y[i]); }
K(fast_power, float *R y) { LOOP y[i] = __expf(y[i]); }
K(double_argument, float *R y, const float *R x, double alpha) { LOOP {
  y[i] = alpha * x[i] + y[i];  // f64-detour
} }
K(double_division, float *R y) { LOOP {
  y[i] = 1.0 / (1.0 + y[i]);  // f64-detour
} }
K(double_data, float *R y, const double *R x) { LOOP y[i] = x[i] * y[i]; }
K(double_uniform_data, float *R y, const double *R x) { STEPS y[k * T + TID] = x[k] * y[k * T + TID]; }
K(strided_store, float *R y, const int *R rows, long stride) { LOOP {
  y[rows[i] * stride + 3] = i;  // wide-index
} }
K(two_strides, float *R y, const float *R x, const long *R at, long a, long b) { LOOP {
  y[i] = x[at[2 * i] * a + at[2 * i + 1] * b];  // wide-index
} }
K(uniform_row, float *R y, const float *R x, const long *R rows, long stride) { STEPS {
  y[k * T + TID] = x[rows[k] * stride + TID];  // wide-index
} }
K(hashed, float *R y, const float *R x, const unsigned long *R keys) { LOOP y[i] = x[keys[i] * 0x9e3779b97f4a7c15 >> 52]; }
K(widened_product, float *R y, const float *R x, const int *R rows, int stride) { LOOP y[i] = x[(long)rows[i] * stride]; }
K(copy_bytes, u8 *y, const u8 *x) { LOOP {
  for (int j = 0; j < 8; j++) y[8l * i + j] = x[8l * i + j] + 1;  // narrow-access
} }
K(copy_halves, _Float16 *y, const _Float16 *x) {
  for (int j = 3; j >= 0; j--) y[4l * TID + j] = -x[4l * TID + j];  // narrow-access
}
K(copy_by_int, float *y, const float *x) { LOOP {
  for (int j = 0; j < 4; j++) y[4 * i + j] = x[4 * i + j] + 1;  // narrow-access
} }
K(copy_by_unsigned, float *y, const float *x) { LOOP {
  for (unsigned j = 0; j < 4; j++) y[4u * i + j] = x[4u * i + j] + 1;  // narrow-access
} }
K(volatile_words, float *R y, const volatile __attribute__((address_space(1))) float *x) { LOOP y[i] = x[4l * i] + x[4l * i + 1] + x[4l * i + 2] + x[4l * i + 3]; }
struct Node { Node *next; float value; };
K(list, float *R y, Node *const *R heads) {
  float sum = 0;
  for (Node *at = heads[TID]; at; at = at->next) sum += at->value;  // flat-access
  y[TID] = sum;
}
K(either_space, float *R y, float *R x, int wide) {
  __shared__ float tile[1024];
  float *to = wide ? x : tile;
  LOOP to[i & 1023] = y[i];  // flat-access
  y[TID] = tile[TID ^ 1];
}
K(store_by_lane, int *R y, const int *R which) { STEPS {
  auto buffer = __builtin_amdgcn_make_buffer_rsrc(y + which[TID], 0, 4096, 0x27000);
  __builtin_amdgcn_raw_buffer_store_b32(k, buffer, k * 4, 0, 0);  // waterfall
} }
K(offset_by_lane, int *R y, int *R x) {
  auto buffer = __builtin_amdgcn_make_buffer_rsrc(x, 0, 4096, 0x27000);
  y[TID] = __builtin_amdgcn_raw_buffer_load_b32(buffer, 0, TID * 4, 0);  // waterfall
}
#define CAS(p, old, new) __atomic_compare_exchange_n(p, &old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
K(atomic_product, int *y, const float *R x) {
  int old = *y;
  while (!CAS(y, old, AS(int, AS(float, old) * x[TID]))) {}  // cas-atomic
}
K(atomic_double, long *y, const double *R x) { LOOP {
  long old = *y, assumed;
  do {
    assumed = old;
    old = __sync_val_compare_and_swap(y, assumed, AS(long, AS(double, assumed) + x[i]));  // cas-atomic
  } while (assumed != old);
} }
K(atomic_in_lds, int *R y, const float *R x) {
  __shared__ int most[16];
  int old = most[TID & 15];
  while (!CAS(&most[TID & 15], old, AS(int, __builtin_fmaxf(AS(float, old), x[TID])))) {}  // cas-atomic
  y[TID] = most[TID & 15];
}
K(lock, int *y) {
  for (int open = 0; !CAS(y, open, 1); open = 0) {}
}
K(stack, int *R y, const int *R x) {
  int pending[300], top = 0;
  LOOP pending[top++] = x[i];  // private-array
  y[TID] = pending[y[TID]];
}
INLINE unsigned __byte_perm(unsigned a, unsigned b, unsigned s) {
  unsigned words[2] = {a, b}, result = 0;
  for (int j = 0; j < 4; j++) result |= ((u8 *)words)[s >> 4 * j & 7] << 8 * j;
  return result;
}
K(look_up, unsigned *R y, const unsigned *R x) { LOOP {
  y[i] = __byte_perm(x[2 * i], x[2 * i + 1], y[i]);  // byte-perm
} }
K(shared_table, u8 *R y, const unsigned *R x) {
  __shared__ unsigned table[2];
  table[0] = x[0], table[1] = x[1];
  __builtin_amdgcn_s_barrier();
  LOOP y[i] = ((u8 *)table)[y[i] & 7];
}
K(wave_maximum, float *R y) {
  float v = y[TID];
  for (int mask = 16; mask > 0; mask /= 2) v = __builtin_fmaxf(v, __shfl_xor(v, mask, 32));  // lds-shuffle
  y[TID] = v;
}
K(neighbour, int *R y) { LOOP {
  y[i] = __builtin_amdgcn_ds_bpermute((TID & 31 ^ 2) * 4, y[i]);  // lds-shuffle
} }
K(far_lane, float *R y) { LOOP y[i] = __shfl_xor(y[i], 16, 32); }
