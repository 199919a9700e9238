.amdgcn_target "amdgcn-amd-amdhsa--gfx803"
.text
.globl k
.p2align 8
.type k,@function
k:
v_mov_b32 v5,1
v_mov_b32 v6,2
v_cvt_pkaccum_u8_f32 v6,v0,1
flat_store_dword v[0:1],v6
s_endpgm
.Lend:
.size k,.Lend-k
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 64
.amdhsa_next_free_sgpr 48
.end_amdhsa_kernel
