.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl k
.p2align 8
.type k,@function
k:

s_cmp_eq_u32 s2,0
s_cmp_lt_u32 s3,5
s_getreg_b32 s4,hwreg(HW_REG_STATUS,0,1)
v_mov_b32 v1,s4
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
.amdhsa_accum_offset 64
.end_amdhsa_kernel
