	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
	.amdhsa_code_object_version 6
	.text
	.protected	wmma_src_c              ; -- Begin function wmma_src_c
	.globl	wmma_src_c
	.p2align	8
	.type	wmma_src_c,@function
wmma_src_c:                             ; @wmma_src_c
; %bb.0:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	s_load_b128 s[4:7], s[0:1], 0x0
	v_lshlrev_b32_e32 v1, 5, v0
	s_wait_xcnt 0x0
	s_load_b64 s[0:1], s[0:1], 0x10
	s_wait_kmcnt 0x0
	s_clause 0x3
	global_load_b128 v[6:9], v1, s[4:5] offset:16
	global_load_b128 v[14:17], v1, s[6:7] offset:16
	global_load_b128 v[2:5], v1, s[4:5]
	global_load_b128 v[10:13], v1, s[6:7]
	s_wait_loadcnt 0x0
	v_wmma_bf16f32_16x16x32_bf16 v[18:21], v[2:9], v[2:9], v[10:17]
	; sched_barrier mask(0x00000000)
	v_mul_u32_u24_e32 v1, 41, v0
	v_mul_u32_u24_e32 v10, 37, v0
	v_mul_u32_u24_e32 v0, 43, v0
	s_delay_alu instid0(VALU_DEP_3)
	v_lshlrev_b32_e32 v1, 5, v1
	global_store_b128 v10, v[18:21], s[0:1] scale_offset
	s_clause 0x1
	global_store_b128 v1, v[6:9], s[4:5] offset:16
	global_store_b128 v1, v[2:5], s[4:5]
	global_store_b128 v0, v[18:21], s[0:1] scale_offset
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel wmma_src_c
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 22
		.amdhsa_next_free_sgpr 8
		.amdhsa_named_barrier_count 0
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_fp16_overflow 0
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 2
		.amdhsa_round_robin_scheduling 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	wmma_src_c, .Lfunc_end0-wmma_src_c
                                        ; -- End function
	.set wmma_src_c.num_vgpr, 22
	.set wmma_src_c.num_agpr, 0
	.set wmma_src_c.numbered_sgpr, 8
	.set wmma_src_c.num_named_barrier, 0
	.set wmma_src_c.private_seg_size, 0
	.set wmma_src_c.uses_vcc, 0
	.set wmma_src_c.uses_flat_scratch, 0
	.set wmma_src_c.has_dyn_sized_stack, 0
	.set wmma_src_c.has_recursion, 0
	.set wmma_src_c.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 176
; TotalNumSgprs: 8
; NumVgprs: 22
; ScratchSize: 0
; MemoryBound: 1
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 0 bytes/workgroup (compile time only)
; SGPRBlocks: 0
; VGPRBlocks: 1
; NumSGPRsForWavesPerEU: 8
; NumVGPRsForWavesPerEU: 22
; NamedBarCnt: 0
; Occupancy: 16
; WaveLimiterHint : 1
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 2
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 0
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 0
	.text
	.protected	__clang_ocl_kern_imp_wmma_src_c ; -- Begin function __clang_ocl_kern_imp_wmma_src_c
	.globl	__clang_ocl_kern_imp_wmma_src_c
	.p2align	2
	.type	__clang_ocl_kern_imp_wmma_src_c,@function
__clang_ocl_kern_imp_wmma_src_c:        ; @__clang_ocl_kern_imp_wmma_src_c
; %bb.0:
	s_wait_loadcnt_dscnt 0x0
	s_wait_kmcnt 0x0
	v_and_b32_e32 v28, 0x3ff, v31
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_dual_mov_b32 v27, 0 :: v_dual_lshlrev_b32 v26, 5, v28
	v_add_nc_u64_e32 v[22:23], v[0:1], v[26:27]
	v_add_nc_u64_e32 v[2:3], v[2:3], v[26:27]
	s_clause 0x1
	global_load_b128 v[10:13], v[22:23], off offset:16
	global_load_b128 v[6:9], v[22:23], off
	s_clause 0x1
	global_load_b128 v[18:21], v[2:3], off offset:16
	global_load_b128 v[14:17], v[2:3], off
	s_wait_loadcnt 0x0
	s_wait_xcnt 0x2
	v_wmma_bf16f32_16x16x32_bf16 v[22:25], v[6:13], v[6:13], v[14:21]
	; sched_barrier mask(0x00000000)
	s_wait_xcnt 0x0
	v_mul_u32_u24_e32 v2, 37, v28
	v_mul_u32_u24_e32 v14, 41, v28
	s_delay_alu instid0(VALU_DEP_2) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_lshlrev_b32_e32 v26, 4, v2
	v_add_nc_u64_e32 v[2:3], v[4:5], v[26:27]
	s_delay_alu instid0(VALU_DEP_3) | instskip(SKIP_1) | instid1(VALU_DEP_2)
	v_lshlrev_b32_e32 v26, 5, v14
	v_mul_u32_u24_e32 v14, 43, v28
	v_add_nc_u64_e32 v[0:1], v[0:1], v[26:27]
	s_delay_alu instid0(VALU_DEP_2) | instskip(NEXT) | instid1(VALU_DEP_1)
	v_lshlrev_b32_e32 v26, 4, v14
	v_add_nc_u64_e32 v[4:5], v[4:5], v[26:27]
	global_store_b128 v[2:3], v[22:25], off
	s_clause 0x1
	global_store_b128 v[0:1], v[10:13], off offset:16
	global_store_b128 v[0:1], v[6:9], off
	global_store_b128 v[4:5], v[22:25], off
	s_set_pc_i64 s[30:31]
.Lfunc_end1:
	.size	__clang_ocl_kern_imp_wmma_src_c, .Lfunc_end1-__clang_ocl_kern_imp_wmma_src_c
                                        ; -- End function
	.set __clang_ocl_kern_imp_wmma_src_c.num_vgpr, 32
	.set __clang_ocl_kern_imp_wmma_src_c.num_agpr, 0
	.set __clang_ocl_kern_imp_wmma_src_c.numbered_sgpr, 32
	.set __clang_ocl_kern_imp_wmma_src_c.num_named_barrier, 0
	.set __clang_ocl_kern_imp_wmma_src_c.private_seg_size, 0
	.set __clang_ocl_kern_imp_wmma_src_c.uses_vcc, 0
	.set __clang_ocl_kern_imp_wmma_src_c.uses_flat_scratch, 0
	.set __clang_ocl_kern_imp_wmma_src_c.has_dyn_sized_stack, 0
	.set __clang_ocl_kern_imp_wmma_src_c.has_recursion, 0
	.set __clang_ocl_kern_imp_wmma_src_c.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Function info:
; codeLenInByte = 216
; TotalNumSgprs: 32
; NumVgprs: 32
; ScratchSize: 0
; MemoryBound: 1
	.text
	.p2alignl 7, 3214868480
	.fill 96, 4, 3214868480
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 32
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 32
	.set amdgpu.max_num_named_barrier, 0
	.text
	.ident	"Debian clang version 22.1.8 (1~deb12u1)"
	.section	".note.GNU-stack","",@progbits
	.addrsig
	.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .address_space:  global
        .offset:         0
        .size:           8
        .type_name:      'b16*'
        .value_kind:     global_buffer
      - .address_space:  global
        .offset:         8
        .size:           8
        .type_name:      'f8*'
        .value_kind:     global_buffer
      - .address_space:  global
        .offset:         16
        .size:           8
        .type_name:      'b8*'
        .value_kind:     global_buffer
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 24
    .language:       OpenCL C
    .language_version:
      - 2
      - 0
    .max_flat_workgroup_size: 256
    .name:           wmma_src_c
    .private_segment_fixed_size: 0
    .sgpr_count:     8
    .sgpr_spill_count: 0
    .symbol:         wmma_src_c.kd
    .uses_dynamic_stack: false
    .vgpr_count:     22
    .vgpr_spill_count: 0
    .wavefront_size: 32
amdhsa.target:   amdgcn-amd-amdhsa--gfx1250
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
