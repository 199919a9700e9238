.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl f
.type f,@function
f:
s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
v_mov_b32 v2,1
global_store_dword v[0:1],v2,off
s_endpgm
.Le:
.size f,.Le-f
