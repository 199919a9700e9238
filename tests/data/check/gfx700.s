; A GPU whose instructions are not read, so that no rule about them is covered.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx700"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 4
		.amdhsa_next_free_sgpr 8
	.end_amdhsa_kernel
