.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
loop:
  ds_load_b128 v[8:11], v30
  s_wait_dscnt 0
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  v_nop
  v_nop
  v_nop
  v_add_f32 v24, v24, v0
  v_mul_f32 v25, v25, v31
  v_mul_f32 v26, v26, v31
  s_add_co_i32 s0, s0, -1
  s_cmp_lg_u32 s0, 0
  s_cbranch_scc1 loop
  s_endpgm
