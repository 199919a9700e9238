// Enough of HIP to build with -nogpuinc -nogpulib. The functions are written as ROCm's are.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
#define INLINE static __device__ __attribute__((always_inline))

struct Index { unsigned x; };
#define threadIdx (Index{__builtin_amdgcn_workitem_id_x()})
#define blockIdx (Index{__builtin_amdgcn_workgroup_id_x()})

INLINE float sqrtf(float x) { return __builtin_sqrtf(x); }
INLINE float expf(float x) { return __builtin_expf(x); }
INLINE float exp2f(float x) { return __builtin_exp2f(x); }
INLINE float logf(float x) { return __builtin_logf(x); }
INLINE float log2f(float x) { return __builtin_log2f(x); }
INLINE float __expf(float x) { return __builtin_amdgcn_exp2f(x * 0x1.715476p+0f); }
INLINE float rsqrtf(float x) {
  bool is_small = x < 0x1p-126f;
  return __builtin_amdgcn_rsqf(is_small ? x * 0x1p24f : x) * (is_small ? 0x1p12f : 1.0f);
}
INLINE int lane_id() { return __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)); }
INLINE float __shfl_xor(float v, int mask, int width) {
  int self = lane_id(), from = self ^ mask;
  from = from >= ((self + width) & ~(width - 1)) ? self : from;
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(from << 2, __builtin_bit_cast(int, v)));
}

// In place of the device library: hostcalls go through the implicit argument at offset 80, and
// buffered printf through that at 72.
INLINE volatile long *implicit_buffer(int offset) {
  typedef const __attribute__((address_space(4))) long *Arguments;
  return (volatile long *)((Arguments)__builtin_amdgcn_implicitarg_ptr())[offset / 8];
}
#define LIBRARY extern "C" __device__ __attribute__((used))
LIBRARY long __ockl_printf_begin(long) { return *implicit_buffer(80); }
LIBRARY long __ockl_printf_append_string_n(long id, const char *, long, int) { return id; }
LIBRARY long __ockl_printf_append_args(long id, int, long, long, long, long, long, long, long, int) { return id; }
LIBRARY __attribute__((address_space(1))) void *__printf_alloc(int) {
  return (__attribute__((address_space(1))) void *)*implicit_buffer(72);
}
extern "C" __device__ int printf(const char *, ...);
#ifdef NDEBUG
#define assert(condition)
#else
#define assert(condition) if (!(condition)) *implicit_buffer(80) = __LINE__, __builtin_trap()
#endif
