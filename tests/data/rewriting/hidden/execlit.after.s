.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl k
.p2align 8
.type k,@function
k:
v_mov_b32 v5,1
v_mov_b32 v6,2
s_mov_b64 s[8:9],exec
s_mov_b64 exec,0xffffffff
v_mov_b32 v6,3
s_mov_b64 exec,s[8:9]
global_store_dword v0,v6,s[0:1]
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
