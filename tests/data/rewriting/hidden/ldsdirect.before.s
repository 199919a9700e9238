.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.text
.globl k
.p2align 8
.type k,@function
k:

s_mov_b32 m0,4
s_mov_b32 m0,8
s_nop 7
v_mov_b32 v1,src_lds_direct
s_nop 7
global_store_dword v0,v1,s[0:1]
s_endpgm
.Lend:
.size k,.Lend-k
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 64
.amdhsa_next_free_sgpr 48
.end_amdhsa_kernel
