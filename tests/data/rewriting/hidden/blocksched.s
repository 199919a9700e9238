.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
.text
.globl k
.p2align 8
.type k,@function
k:
s_mov_b32 m0,1
v_mov_b32 v1,1.0
v_mov_b32 v2,1.0
v_mov_b32 v3,1.0
v_mov_b32 v4,1.0
v_mov_b32 v5,1.0
v_mov_b32 v6,1.0
v_mov_b32 v7,1.0
v_mov_b32 v8,1.0
v_mov_b32 v9,1.0
v_mov_b32 v10,1.0
v_mov_b32 v11,1.0
v_mov_b32 v12,1.0
v_mov_b32 v13,1.0
v_mov_b32 v14,1.0
v_mov_b32 v15,1.0
v_mov_b32 v16,1.0
v_mov_b32 v17,1.0
v_mov_b32 v18,1.0
v_mov_b32 v19,1.0
v_mov_b32 v20,1.0
v_mov_b32 v21,1.0
v_mov_b32 v22,1.0
v_mov_b32 v23,1.0
v_mov_b32 v24,1.0
v_mov_b32 v25,1.0
v_mov_b32 v26,1.0
v_mov_b32 v27,1.0
v_mov_b32 v28,1.0
v_mov_b32 v29,1.0
v_mov_b32 v30,1.0
v_mov_b32 v31,1.0
v_mov_b32 v32,1.0
v_mov_b32 v33,1.0
v_mov_b32 v34,1.0
v_mov_b32 v35,1.0
v_mov_b32 v36,1.0
v_mov_b32 v37,1.0
v_mov_b32 v38,1.0
v_mov_b32 v39,1.0
.L1:
v_exp_f32 v3,v1
v_nop
v_mul_f32 v1,v3,v3
v_exp_f32 v4,v1
v_nop
v_mul_f32 v1,v4,v4
v_add_f32 v3,v1,v1
s_wait_xcnt 0
global_load_block v[2:33],v0,s[0:1]
s_wait_loadcnt 0
v_add_f32 v34,v2,v34
v_add_f32 v34,v3,v34
s_sub_co_u32 s4,s4,1
s_cbranch_scc0 .L1
global_store_b32 v0,v34,s[0:1]
s_endpgm
.Lend:
.size k,.Lend-k
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 40
.amdhsa_next_free_sgpr 48
.end_amdhsa_kernel
