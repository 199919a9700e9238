; expect: V2 error
	.amdgcn_target "amdgcn-amd-amdhsa--gfx906"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	v_add_f32 v0, v1, v2
	s_nop 0
	v_mov_b32_dpp v3, v0 row_shr:1 row_mask:0xf bank_mask:0xf
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 64
		.amdhsa_next_free_sgpr 32
	.end_amdhsa_kernel
