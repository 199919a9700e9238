; expect: M12 warning
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	v_mfma_f32_32x32x8_f16 v[24:39], v[2:3], v[4:5], 0
	s_set_gpr_idx_on s2, gpr_idx(SRC0)
	v_mov_b32 v1, v8
	s_set_gpr_idx_off
	global_store_dword v0, v1, s[0:1]
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 128
		.amdhsa_next_free_sgpr 64
		.amdhsa_accum_offset 96
	.end_amdhsa_kernel
