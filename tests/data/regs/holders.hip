// Two buffers in LDS, and values of line 11 that are spilled on gfx942.
#define ID __builtin_amdgcn_workitem_id_x()
typedef float f4 __attribute__((ext_vector_type(4)));
__attribute__((shared)) float table[512];
extern "C" __attribute__((global)) void holders(f4 *y, const f4 *x, const f4 *z, unsigned n) {
  __attribute__((shared)) f4 tile[1024];
  f4 a[20], b[20];
  tile[ID] = x[ID];
  table[ID & 511] = n;
  __builtin_amdgcn_s_barrier();
  _Pragma("unroll") for (int j = 0; j < 20; j++) a[j] = x[j * 1024 + ID];
  _Pragma("unroll") for (int j = 0; j < 20; j++) b[j] = z[j * 1024 + ID];
  _Pragma("nounroll") for (unsigned k = 0; k < n; k++) {
    f4 v = tile[(k + ID) & 1023] * table[k & 511];
    _Pragma("unroll") for (int j = 0; j < 20; j++) v = v * a[j] + b[j];
    y[k * 1024 + ID] = v;
  }
}
