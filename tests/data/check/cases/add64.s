; expect:
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl add64
.p2align 8
.type add64,@function
add64:
  v_mov_b32 v1, 0
  v_add_co_u32 v2, vcc, v0, v0
  v_addc_co_u32 v3, vcc, 0, v1, vcc
  s_endpgm
.Ladd64_end:
.size add64, .Ladd64_end-add64
.rodata
.p2align 6
.amdhsa_kernel add64
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 0
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 24
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
