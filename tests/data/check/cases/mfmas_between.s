; expect: M1 warning
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	v_mfma_f32_16x16x16_f16 v[0:3], v[20:21], v[22:23], v[0:3]
	v_mfma_f32_16x16x16_f16 v[4:7], v[20:21], v[24:25], v[4:7]
	v_mfma_f32_16x16x16_f16 v[8:11], v[20:21], v[26:27], v[8:11]
	v_add_f32 v30, v0, v1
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
