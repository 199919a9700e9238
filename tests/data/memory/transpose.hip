#include "common.h"
// Transposes tiles of 32 x 32 with a workgroup of 32 x 8. A barrier is missing at the end of the loop.
KERNEL(256) transpose(U *in, U *out, U tiles) {
  SHARED U tile[32][32];
  for (U t = 0; t < tiles; t++, in += 1024, out += 1024) {
    for (U i = 0; i < 32; i += 8) tile[Y + i][X] = in[(Y + i) * 32 + X];
    SYNC();
    for (U i = 0; i < 32; i += 8) out[(Y + i) * 32 + X] = tile[X][Y + i];
  }
}
