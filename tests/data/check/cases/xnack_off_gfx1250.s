; expect: X1 error, K6 warning
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250:xnack-"
	.text
	.globl k
	.p2align 8
	.type k,@function
k:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
	global_store_b32 v0, v1, s[0:1]
	v_mov_b32 v1, 0
	s_endpgm
.Lend:
	.size k, .Lend-k
	.rodata
	.p2align 6
	.amdhsa_kernel k
		.amdhsa_next_free_vgpr 64
		.amdhsa_next_free_sgpr 32
	.end_amdhsa_kernel
