// clang++-22 -x hip --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -O3 --offload-arch=gfx942 -g1 -fdebug-compilation-dir=.
#define GLOBAL __attribute__((global))
#define DEVICE __attribute__((device))
#define ID __builtin_amdgcn_workitem_id_x()
enum Kind { Q4 = 2, Q8 = 8 };

DEVICE __attribute__((noinline)) float power(float x, unsigned n) {
  float product = 1;
#pragma nounroll
  for (unsigned j = 0; j < n; j++) product *= x;
  return product;
}

template <Kind K, int N>
GLOBAL __attribute__((amdgpu_flat_work_group_size(1, 256))) void sums(const float *in, float *out, unsigned n) {
  float s[N] = {};
#pragma nounroll
  for (unsigned j = 0; j < n; j++)
    for (int i = 0; i < N; i++) s[i] += in[(j * 256 + ID) * N + i] * K;
  for (int i = 0; i < N; i++) out[ID * N + i] = s[i];
}
template GLOBAL void sums<Q4, 64>(const float *, float *, unsigned);
template GLOBAL void sums<Q8, 1>(const float *, float *, unsigned);

extern "C" GLOBAL void powers(float *x, unsigned n) { x[ID] = power(x[ID], n); }

DEVICE const float weights[4] = {1, 3, 5, 7};
extern "C" GLOBAL void weigh(float *x) { x[ID] *= weights[ID & 3]; }
