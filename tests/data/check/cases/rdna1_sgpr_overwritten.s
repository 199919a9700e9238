; expect: D1 error
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1010:xnack-"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	global_store_dword v0, v1, s[4:5]
	s_mov_b32 s4, 0
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 64
		.amdhsa_next_free_sgpr 32
	.end_amdhsa_kernel
