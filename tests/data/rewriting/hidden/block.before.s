.amdgcn_target "amdgcn-amd-amdhsa--gfx1200"
.text
.globl k
.p2align 8
.type k,@function
k:
v_mov_b32 v3,1
v_mov_b32 v37,2
s_mov_b32 m0,1
s_nop 3
global_load_block v[2:33],v0,s[0:1]
s_wait_loadcnt 0
global_store_b32 v0,v3,s[0:1]
s_endpgm
.Lend:
.size k,.Lend-k
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 96
.amdhsa_next_free_sgpr 48
.amdhsa_wavefront_size32 1
.end_amdhsa_kernel
