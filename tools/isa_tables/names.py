"""LLVM's numbers for operand names (AMDGPU::OpName) and types, and what the tables call them."""

VDST, SRC0, VDATA, VADDR, SRSRC, SOFFSET, OFFSET, CPOL = range(8)
SADDR, ADDR, DATA0, DATA1, OFFSET0, OFFSET1, VDST_IN, SRC1, SRC2 = (
    11,
    12,
    13,
    16,
    21,
    22,
    23,
    25,
    26,
)
SDST, SIMM16, SDATA, SBASE, SDST_IN, IMM, FORMAT, OLD, FI = 49, 50, 51, 52, 53, 54, 55, 61, 73

# The names of `Name` in crates/isa. opcodes.py refines them by the kind of instruction.
OPERANDS = {
    VDST: "dst", SDST: "dst", SRC0: "src0", SRC1: "src1", SRC2: "src2", VDATA: "data",
    SDATA: "data", DATA0: "data", DATA1: "data1", VADDR: "addr", ADDR: "addr", 15: "addr",
    SADDR: "saddr", SBASE: "saddr", SRSRC: "rsrc", 102: "rsrc", SOFFSET: "soffset",
    OFFSET: "soffset", SIMM16: "imm", IMM: "const", 45: "index", 85: "scale_a", 86: "scale_b",
    87: "src0", 88: "src0", 56: "addr", 120: "sampler", 122: "sampler",
    123: "dst", 124: "dst", 126: "src0", 130: "src0", 128: "src1", 132: "src1", 133: "src2",
    136: "src2", 138: "const",
}  # fmt: skip

# The names of `Modifier` in crates/isa.
MODIFIERS = {
    OFFSET: "offset", CPOL: "cache_policy", 14: "gds", 17: "wait_va_vdst", 18: "wait_vm_vsrc",
    80: "wait_exp", OFFSET0: "offset0", OFFSET1: "offset1",
    32: "clamp", 33: "omod", FORMAT: "format", 62: "dpp_ctrl", 63: "row_mask", 64: "bank_mask",
    65: "bound_ctrl", 67: "dst_sel", 68: "dst_unused", 69: "src0_sel", 70: "src1_sel", 72: "dpp8",
    FI: "fi", 74: "bitop3", 75: "byte_sel", 76: "scale_sel", 82: "cbsz", 83: "blgp", 84: "abid",
    90: "index_key", 93: "index_key", 94: "index_key", 91: "matrix_a_reuse", 92: "matrix_b_reuse",
    95: "matrix_a_fmt", 96: "matrix_b_fmt", 97: "matrix_a_scale", 98: "matrix_b_scale",
    99: "matrix_a_scale_fmt", 100: "matrix_b_scale_fmt",
}  # fmt: skip

# The operands that hold `neg`, `abs`, `op_sel` and so on, with the number of their source. Those of
# the second half of a VOPD pair count from 4.
SOURCE_MODIFIERS = {31: 0, 66: 1, 71: 2, 125: 0, 127: 1, 139: 2, 129: 4, 131: 5, 135: 6}


FIXED_MODIFIERS = {"offen", "idxen", "addr64", "lds", "tfe", "gds"}

# How a constant is written in an operand, by AMDGPU::OperandType. The others take 32-bit patterns.
NUMBER_FORMATS = {
    **dict.fromkeys((16, 27, 34), "b64"),
    **dict.fromkeys((19, 31, 38, 45, 48), "f64"),
    **dict.fromkeys((20, 23, 35, 40), "bf16"),
    **dict.fromkeys((21, 22, 24, 25, 28, 36, 39, 41, 44), "f16"),
}

# The operand types that take a literal (OPERAND_REG_IMM_*), and those that have 16 bits.
LITERAL_TYPES = range(15, 32)
NARROW_TYPES = {17, 20, 21, 32, 35, 36}
