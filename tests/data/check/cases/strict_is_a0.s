; expect: W2 error
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250-strict"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v40, v41
	v_nop
	v_nop
	v_nop
	v_nop
	v_add_f32 v50, v0, v1
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 64
		.amdhsa_next_free_sgpr 32
	.end_amdhsa_kernel
