; expect: M6 warning
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	v_mfma_f32_16x16x4_f32 v[0:3], v10, v11, v[0:3]
	v_mfma_f32_16x16x16_f16 v[2:5], v[12:13], v[14:15], v[2:5]
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 64
		.amdhsa_next_free_sgpr 32
		.amdhsa_accum_offset 64
	.end_amdhsa_kernel
