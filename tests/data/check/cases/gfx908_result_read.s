; expect: A4 error
	.amdgcn_target "amdgcn-amd-amdhsa--gfx908"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
	s_nop 7
	s_nop 0
	v_accvgpr_read_b32 v4, a0
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 64
		.amdhsa_next_free_sgpr 32
	.end_amdhsa_kernel
