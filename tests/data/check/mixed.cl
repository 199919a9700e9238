// Calls, divergence, LDS, scratch, atomics, lane operations, division and 16-bit arithmetic.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__attribute__((noinline)) float callee(global float *p, int n, float x) {
  for (int i = 0; i < n; i++)
    if (p[i] > x) x = __builtin_amdgcn_exp2f(x) / p[i + 1];
  return x;
}

kernel void mixed(global float *p, global half *h, global long *q, global double *d, int n) {
  local float tile[256];
  int id = __builtin_amdgcn_workitem_id_x();
  float own[40];
  for (int i = 0; i < 40; i++) own[i] = p[id * i];
  tile[id] = callee(p, n, own[id % 40]);
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  __builtin_amdgcn_s_barrier();
  for (int i = id; i < n; i += 7) {
    int lane = __builtin_amdgcn_update_dpp(0, i * i, 0x111, 15, 15, false);
    int first = __builtin_amdgcn_readfirstlane(lane);
    if (tile[lane & 255] < 0) continue;
    h[i] = h[first] * h[i + 1] + (half)__builtin_amdgcn_sqrtf(tile[i & 255]);
    q[i] = q[first] / (q[i + 1] | 1) + __builtin_amdgcn_readlane(i, first);
    d[i] = d[i + 2] / d[first];
    generic float *either = lane & 1 ? (generic float *)tile : (generic float *)p;
    either[id] += __atomic_fetch_add(q, i, __ATOMIC_ACQ_REL);
  }
}
