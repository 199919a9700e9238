.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl f
.type f,@function
f:
s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
v_mov_b32 v2,1
global_store_dword v[0:1],v2,off
s_endpgm
.Le:
.size f,.Le-f
.text
.globl k
.p2align 8
.type k,@function
k:
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 8
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 8
.end_amdhsa_kernel
