; A hand-written kernel without .size, with a word that is no instruction and with dead code.
; clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx942
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl k
.p2align 8
.type k,@function
k:
  v_mov_b32 v1, 1
  s_cbranch_scc0 join
  v_mov_b32 v1, 2
join:
  v_add_u32 v2, v1, v0
  .long 0xffffffff
  v_add_u32 v3, v2, v2
  s_branch done
  v_mov_b32 v4, 4
done:
  v_mov_b32 v5, 5
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 8
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 8
.end_amdhsa_kernel
