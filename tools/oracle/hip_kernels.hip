// Six gfx1250 kernels that need no header. They have never run on a GPU.
// Each takes 128 threads, sizes that are multiples of its tiles, and operands with K innermost.
// -DKERNEL=name chooses the one to compile.

#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared, aligned(16)))
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));
using half = _Float16;
using half8 = vec<half, 8>;
using half16 = vec<half, 16>;
using bfloat16 = vec<__bf16, 16>;
using float8 = vec<float, 8>;
using int4 = vec<int, 4>;
using int8 = vec<int, 8>;

struct Arguments {
  const void *a, *b, *c;
  const float *scales;
  float *out;
  int m, n, k;
};

DEVICE int thread() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE int wave() { return thread() / 32; }
DEVICE int lane_row() { return thread() % 16; }
DEVICE int lane_half() { return thread() / 16 % 2; }
DEVICE int tile_x() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE int tile_y() { return __builtin_amdgcn_workgroup_id_y(); }

DEVICE void synchronise() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// A lane's share of the 64 bytes of K that start at `row`.
template <class Fragment> DEVICE Fragment fragment(const void *row) {
  const int4 *pieces = (const int4 *)row + lane_half();
  int8 both = __builtin_shufflevector(pieces[0], pieces[2], 0, 1, 2, 3, 4, 5, 6, 7);
  return __builtin_bit_cast(Fragment, both);
}

DEVICE float8 wmma(half16 a, half16 b, float8 c) {
  return __builtin_amdgcn_wmma_f32_16x16x32_f16(false, a, false, b, 0, c, false, false);
}

DEVICE float8 wmma(bfloat16 a, bfloat16 b, float8 c) {
  return __builtin_amdgcn_wmma_f32_16x16x32_bf16(false, a, false, b, 0, c, false, false);
}

// The kernels multiply B by A, so that a lane holds eight neighbours in a row of the result.
template <int M, int N>
DEVICE void store(float8 (&sum)[M][N], float *out, int row, int column, int stride) {
  out += (row + lane_row()) * stride + column + 8 * lane_half();
  UNROLLED(i, M) UNROLLED(j, N) *(float8 *)(out + 16 * (i * stride + j)) = sum[i][j];
}

// 128x128x32. The next tile waits in registers, and LDS has two buffers.
DEVICE void staged_gemm(Arguments p) {
  static SHARED half tiles[2][2][128][40];
  const half *from[] = {(const half *)p.a + (tile_x() * 128 + thread()) * p.k,
                        (const half *)p.b + (tile_y() * 128 + thread()) * p.k};
  int row = wave() / 2 * 64, column = wave() % 2 * 64;
  float8 sum[4][4] = {};
  half8 next[2][4];
  UNROLLED(s, 2) UNROLLED(i, 4) next[s][i] = ((const half8 *)from[s])[i];
  for (int k = 0; k < p.k; k += 32) {
    auto &tile = tiles[k / 32 % 2];
    UNROLLED(s, 2) UNROLLED(i, 4) ((half8 *)tile[s][thread()])[i] = next[s][i];
    synchronise();
    int ahead = k + 32 < p.k ? k + 32 : k;
    UNROLLED(s, 2) UNROLLED(i, 4) next[s][i] = ((const half8 *)(from[s] + ahead))[i];
    half16 a[4], b[4];
    UNROLLED(i, 4) {
      a[i] = fragment<half16>(tile[0][row + 16 * i + lane_row()]);
      b[i] = fragment<half16>(tile[1][column + 16 * i + lane_row()]);
    }
    UNROLLED(i, 4) UNROLLED(j, 4) sum[i][j] = wmma(b[j], a[i], sum[i][j]);
  }
  store(sum, p.out, tile_x() * 128 + row, tile_y() * 128 + column, p.n);
}

// RMS norm fused into a projection of 32 rows. Nothing goes through LDS.
DEVICE void norm_projection(Arguments p) {
  int row = tile_x() * 32, column = (tile_y() * 4 + wave()) * 64;
  const __bf16 *x = (const __bf16 *)p.a + (row + lane_row()) * p.k;
  const __bf16 *w = (const __bf16 *)p.b + (column + lane_row()) * p.k;
  float8 sum[2][4] = {};
  float squares[2] = {};
  for (int k = 0; k < p.k; k += 64) {
    UNROLLED(step, 2) {
      int at = k + 32 * step;
      bfloat16 b[4];
      UNROLLED(j, 4) b[j] = fragment<bfloat16>(w + 16 * j * p.k + at);
      UNROLLED(i, 2) {
        bfloat16 a = fragment<bfloat16>(x + 16 * i * p.k + at);
        UNROLLED(e, 16) squares[i] += (float)a[e] * (float)a[e];
        UNROLLED(j, 4) sum[i][j] = wmma(b[j], a, sum[i][j]);
      }
    }
  }
  UNROLLED(i, 2) {
    int own = __builtin_bit_cast(int, squares[i]);
    int other = __builtin_amdgcn_ds_bpermute(4 * (thread() ^ 16), own);
    float mean = (squares[i] + __builtin_bit_cast(float, other)) / p.k;
    UNROLLED(j, 4) sum[i][j] *= __builtin_amdgcn_rsqf(mean + 1e-6f);
  }
  store(sum, p.out, row, column, p.n);
}

DEVICE float from_other_half(float value) {
  int bits = __builtin_bit_cast(int, value);
  bits = __builtin_amdgcn_permlanex16(bits, bits, 0x76543210, 0xfedcba98, false, false);
  return __builtin_bit_cast(float, bits);
}

// Attention with a linear position bias: 64 queries, 64 keys a step, heads of 64. V is transposed.
DEVICE void alibi_attention(Arguments p) {
  static SHARED half keys[64][72], values[64][72];
  int row = tile_x() * 64 + wave() * 16, line = thread() / 2, part = thread() % 2 * 32;
  const half *k_from = (const half *)p.b + line * 64 + part;
  const half *v_from = (const half *)p.c + line * p.n + part;
  half16 q[2];
  UNROLLED(d, 2) q[d] = fragment<half16>((const half *)p.a + (row + lane_row()) * 64 + 32 * d);
  float scale = p.scales[0], slope = p.scales[1], top = -__builtin_inff(), total = 0;
  float8 sum[1][4] = {};
  for (int n = 0; n < p.n; n += 64) {
    synchronise();
    UNROLLED(i, 4) {
      ((half8 *)&keys[line][part])[i] = ((const half8 *)(k_from + n * 64))[i];
      ((half8 *)&values[line][part])[i] = ((const half8 *)(v_from + n))[i];
    }
    synchronise();
    float8 scores[4] = {};
    float new_top = top, distance = n + 8 * lane_half() - row - lane_row();
    UNROLLED(j, 4) {
      UNROLLED(d, 2)
        scores[j] = wmma(fragment<half16>(&keys[16 * j + lane_row()][32 * d]), q[d], scores[j]);
      UNROLLED(e, 8) {
        scores[j][e] = scores[j][e] * scale - slope * __builtin_fabsf(distance + (16 * j + e));
        new_top = __builtin_fmaxf(new_top, scores[j][e]);
      }
    }
    new_top = __builtin_fmaxf(new_top, from_other_half(new_top));
    float decay = __builtin_amdgcn_exp2f(top - new_top);
    top = new_top;
    total *= decay;
    half16 weights[2];
    UNROLLED(j, 4) UNROLLED(e, 8) {
      float weight = __builtin_amdgcn_exp2f(scores[j][e] - top);
      total += weight;
      weights[j / 2][j % 2 * 8 + e] = weight;
    }
    UNROLLED(d, 4) {
      sum[0][d] *= decay;
      UNROLLED(j, 2) {
        half16 v = fragment<half16>(&values[16 * d + lane_row()][32 * j]);
        sum[0][d] = wmma(v, weights[j], sum[0][d]);
      }
    }
  }
  total += from_other_half(total);
  UNROLLED(d, 4) sum[0][d] /= total;
  store(sum, p.out, row, 0, 64);
}

// A 3x3 convolution of an NHWC image with a border: 128 pixels of a row, 64 filters, k channels.
DEVICE void convolution(Arguments p) {
  static SHARED half pixels[130][40], filters[3][64][40];
  int width = p.m + 2, steps = p.k / 32;
  const half *image = (const half *)p.a + (tile_y() * width + tile_x() * 128) * p.k;
  float8 sum[2][4] = {};
  for (int step = 0; step < 3 * steps; ++step) {
    int dy = step % 3, channel = step / 3 * 32 + thread() % 4 * 8;
    synchronise();
    UNROLLED(i, 5) {
      int x = 32 * i + thread() / 4 < 129 ? 32 * i + thread() / 4 : 129;
      ((half8 *)pixels[x])[thread() % 4] = *(const half8 *)(image + (dy * width + x) * p.k + channel);
    }
    UNROLLED(dx, 3) UNROLLED(i, 2) {
      int filter = 32 * i + thread() / 4;
      const half *from = (const half *)p.b + (filter * 9 + dy * 3 + dx) * p.k + channel;
      ((half8 *)filters[dx][filter])[thread() % 4] = *(const half8 *)from;
    }
    synchronise();
    UNROLLED(dx, 3) UNROLLED(i, 2) {
      half16 a = fragment<half16>(pixels[wave() * 32 + 16 * i + lane_row() + dx]);
      UNROLLED(j, 4)
        sum[i][j] = wmma(fragment<half16>(filters[dx][16 * j + lane_row()]), a, sum[i][j]);
    }
  }
  store(sum, p.out, tile_y() * p.m + tile_x() * 128 + wave() * 32, 0, 64);
}

DEVICE void copy_async(void *to, const void *from) {
  using Global = __attribute__((address_space(1))) int4;
  using Local = __attribute__((address_space(3))) int4;
  __builtin_amdgcn_global_load_async_to_lds_b128((Global *)from, (Local *)to, 0, 0);
}

// 64x128x128 in int8, with a scale for each row and 128 of K. Async copies fill a ring of three.
DEVICE void int8_gemm(Arguments p) {
  static SHARED char tiles[3][192][144];
  int line = thread() / 8, part = thread() % 8 * 16, steps = p.k / 128;
  int row = wave() / 2 * 32, column = wave() % 2 * 64;
  const char *a_from = (const char *)p.a + (tile_x() * 64 + line) * p.k + part;
  const char *b_from = (const char *)p.b + (tile_y() * 128 + line) * p.k + part;
  auto fetch = [&](int step) {
    auto &tile = tiles[step % 3];
    int k = 128 * (step < steps ? step : steps - 1);
    UNROLLED(i, 4) copy_async(&tile[16 * i + line][part], a_from + 16 * i * p.k + k);
    UNROLLED(i, 8) copy_async(&tile[64 + 16 * i + line][part], b_from + 16 * i * p.k + k);
  };
  fetch(0);
  fetch(1);
  float8 sum[2][4] = {};
  for (int step = 0; step < steps; ++step) {
    __builtin_amdgcn_s_wait_asynccnt(12);
    synchronise();
    fetch(step + 2);
    auto &tile = tiles[step % 3];
    UNROLLED(i, 2) {
      float scale = p.scales[step * p.m + tile_x() * 64 + row + 16 * i + lane_row()];
      UNROLLED(j, 4) {
        int8 exact = {};
        UNROLLED(k, 2) {
          int8 a = fragment<int8>(&tile[row + 16 * i + lane_row()][64 * k]);
          int8 b = fragment<int8>(&tile[64 + column + 16 * j + lane_row()][64 * k]);
          exact = __builtin_amdgcn_wmma_i32_16x16x64_iu8(true, b, true, a, exact, false, false);
        }
        sum[i][j] += __builtin_convertvector(exact, float8) * scale;
      }
    }
  }
  __builtin_amdgcn_s_wait_asynccnt(0);
  store(sum, p.out, tile_x() * 64 + row, tile_y() * 128 + column, p.n);
}

// Sixteen weights of four bits, packed in the order of a fragment.
DEVICE half16 dequantise(int low, int high, half scale) {
  int8 biased;
  // A nibble in the mantissa of 1024 needs no conversion.
  UNROLLED(e, 8) biased[e] = ((e < 4 ? low : high) >> 4 * (e % 4) & 0x000f000f) | 0x64006400;
  return (__builtin_bit_cast(half16, biased) - (half)1032) * scale;
}

// 64x128x64 with weights of four bits, which go straight to registers one step ahead.
DEVICE void int4_gemm(Arguments p) {
  static SHARED half tiles[2][64][72];
  int line = thread() / 2, part = thread() % 2 * 32, steps = p.k / 64;
  int column = tile_y() * 128 + wave() * 32;
  const half *a_from = (const half *)p.a + (tile_x() * 64 + line) * p.k + part;
  const int4 *b_from = (const int4 *)p.b + (column + lane_row()) * 2 + lane_half();
  float8 sum[4][2] = {};
  int4 next[] = {b_from[0], b_from[32]};
  for (int step = 0; step < steps; ++step) {
    auto &tile = tiles[step % 2];
    UNROLLED(i, 4) ((half8 *)&tile[line][part])[i] = ((const half8 *)(a_from + 64 * step))[i];
    int4 packed[] = {next[0], next[1]};
    UNROLLED(j, 2) next[j] = b_from[(step + 1 < steps ? step + 1 : step) * 2 * p.n + 32 * j];
    synchronise();
    UNROLLED(j, 2) {
      half scale = p.scales[step * p.n + column + 16 * j + lane_row()];
      UNROLLED(k, 2) {
        half16 b = dequantise(packed[j][2 * k], packed[j][2 * k + 1], scale);
        UNROLLED(i, 4)
          sum[i][j] = wmma(b, fragment<half16>(&tile[16 * i + lane_row()][32 * k]), sum[i][j]);
      }
    }
  }
  store(sum, p.out, tile_x() * 64, column, p.n);
}

#define JOINED(a, b) a##b
#define ENTRY(name) JOINED(hip_, name)

extern "C" __attribute__((global, amdgpu_flat_work_group_size(128, 128))) void
ENTRY(KERNEL)(Arguments p) {
  KERNEL(p);
}
