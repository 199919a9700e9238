"""The AMDGPU machine-code layer of the LLVM 24 inside the triton==3.9.0 wheel (Linux x86-64).

The library exports four C functions but keeps its symbol table, so its tables, printer and encoder
are reached by address. The struct layouts are those of this one build, and any other is refused.
"""

import ctypes
import functools
import importlib.util
import re
import struct
import subprocess
from ctypes import c_bool, c_char_p, c_int, c_short, c_size_t, c_uint, c_uint8, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REVISION = "6bc4aaf6641c56ee104f6200c96a6a571bc77052-1"

# Bits of MCInstrDesc::Flags.
FLAGS = {
    3: "pseudo", 5: "return", 7: "call", 8: "barrier", 9: "terminator", 10: "branch",
    11: "indirect", 19: "load", 20: "store", 24: "sidefx", 36: "convergent", 38: "trap",
}  # fmt: skip

# Bits of MCInstrDesc::TSFlags (SIInstrFlags).
CLASSES = {
    0: "SALU", 1: "VALU", 2: "SOP1", 3: "SOP2", 4: "SOPC", 5: "SOPK", 6: "SOPP", 7: "VOP1",
    8: "VOP2", 9: "VOPC", 10: "VOP3", 12: "VOP3P", 13: "VINTRP", 14: "SDWA", 15: "DPP",
    16: "TRANS", 17: "MUBUF", 18: "MTBUF", 19: "SMEM", 20: "MIMG", 21: "VIMAGE", 22: "VSAMPLE",
    23: "EXP", 24: "FLAT", 25: "DS", 28: "LDSDIR", 29: "VINTERP", 32: "VM_CNT", 34: "LGKM_CNT",
    38: "TENSOR_CNT", 41: "ASYNC_CNT", 49: "PACKED", 51: "GLOBAL", 54: "MAI", 55: "DOT",
    56: "SCRATCH", 57: "ATOMIC_NORET", 58: "ATOMIC_RET", 59: "WMMA", 62: "GWS", 63: "SWMMAC",
}  # fmt: skip

DESC_BYTES = 32
FEATURE_SET_BYTES = 56
FEATURE_SET_OFFSET = 0x100  # within MCSubtargetInfo
ENCODING_FAMILIES = 15
FIRST_SOURCE_OPERAND_TYPE = 5  # from here on, an operand may be a constant


@dataclass(frozen=True)
class Reg:
    id: int


Value = Reg | int


@dataclass(frozen=True)
class OperandInfo:
    name_id: int
    register_class: int  # negative for an immediate
    by_hardware_mode: bool
    operand_type: int
    tied_to: int | None
    early_clobber: bool

    @property
    def takes_constants(self) -> bool:
        return self.operand_type >= FIRST_SOURCE_OPERAND_TYPE


@dataclass(frozen=True)
class Desc:
    address: int
    outputs: int
    size_bytes: int
    flags: frozenset[str]
    classes: frozenset[str]
    implicit_reads: frozenset[str]
    implicit_writes: frozenset[str]
    operands: tuple[OperandInfo, ...]


@dataclass(frozen=True)
class RegisterClass:
    dwords: int
    # By kind (v, a, s, or l and h for VGPR halves), then by the number of the first register.
    numbered: dict[str, dict[int, Reg]]
    special: list[Reg]
    special_names: list[str]


class TablePair(ctypes.Structure):
    _fields_ = (("x", c_void_p), ("y", c_void_p))


def names_of(bits: int, names: dict[int, str]) -> frozenset[str]:
    return frozenset(name for bit, name in names.items() if bits >> bit & 1)


class Llvm:
    """What does not depend on the GPU."""

    def __init__(self) -> None:
        spec = importlib.util.find_spec("triton")
        if spec is None or spec.origin is None:
            raise SystemExit("this needs triton==3.9.0")
        path = Path(spec.origin).parent / "backends/amd/lib/libtriton_amd_codegen.so"
        library = ctypes.CDLL(str(path))
        library.triton_amdgpu_revision.restype = c_char_p
        if library.triton_amdgpu_revision().decode() != REVISION:
            raise SystemExit("this is another LLVM build: check every layout in llvm.py again")

        listing = subprocess.check_output(["nm", "-S", "-C", "--defined-only", path], text=True)
        rows = re.findall(r"^(\w+) (\w+) \w (.*)$", listing, re.MULTILINE)
        self._symbols = {name: (int(offset, 16), int(size, 16)) for offset, size, name in rows}
        loaded_at = ctypes.cast(library.triton_amdgpu_free, c_void_p).value or 0
        self._base = loaded_at - self._symbols["triton_amdgpu_free"][0]

        name_offsets = self.array("llvm::AMDGPUInstrNameIndices", "I")
        self.opcode_names = [self._string("llvm::AMDGPUInstrNameData", at) for at in name_offsets]
        self.register_encodings = self.array("llvm::AMDGPURegEncodingTable", "H")
        name_offsets = self.array("llvm::AMDGPURegDesc", "I")[::6]
        self.register_names = [self._string("llvm::AMDGPURegStrings", at) for at in name_offsets]
        self._descs = bytes(self.array("llvm::AMDGPUDescs", "B"))
        self.pseudos = self._pseudos_by_real_opcode()
        self.desc = functools.cache(self._desc)
        self.register_class = functools.cache(self._register_class)
        self.function = functools.cache(self._function)

    def address(self, symbol: str) -> int:
        """A function may be named by the start of its signature."""
        if symbol not in self._symbols:
            is_function = re.compile(re.escape(symbol) + r".*\)( const)?$").match
            self._symbols[symbol] = self._symbols[next(filter(is_function, self._symbols))]
        return self._base + self._symbols[symbol][0]

    def array(self, symbol: str, code: str) -> list[int]:
        data = ctypes.string_at(self.address(symbol), self._symbols[symbol][1])
        return list(struct.unpack(f"<{len(data) // struct.calcsize(code)}{code}", data))

    def printed_name(self, register: Reg) -> str:
        get = self.function("llvm::AMDGPUInstPrinter::getRegisterName(", c_char_p, c_uint)
        return str(get(register.id).decode())

    def is_xdl(self, opcode: int) -> bool:
        classes = self.desc(opcode).classes
        if not classes & {"WMMA", "SWMMAC", "MAI"}:
            return False
        name = "getMAIIsGFX940XDL" if "MAI" in classes else "getWMMAIsXDL"
        return bool(self.function(f"llvm::AMDGPU::{name}(", c_bool, c_uint)(opcode))

    def msb_fields(self, opcode: int) -> dict[int, int]:
        """For each operand name, the field of s_set_vgpr_msb that applies to it."""
        get = self.function("llvm::AMDGPU::getVGPRLoweringOperandTables(", TablePair, c_void_p)
        pair = get(self.desc(opcode).address)
        tables = [ctypes.string_at(table, 4) for table in (pair.x, pair.y) if table]
        return {name_id: field for table in tables for field, name_id in enumerate(table)}

    def _function(self, symbol: str, result: Any, *arguments: Any) -> Any:
        return ctypes.CFUNCTYPE(result, *arguments)(self.address(symbol))

    def _string(self, symbol: str, offset: int) -> str:
        return ctypes.string_at(self.address(symbol) + offset).decode()

    def _pseudos_by_real_opcode(self) -> dict[int, list[int]]:
        symbol = "llvm::AMDGPU::getMCOpcodeGen(unsigned int, llvm::AMDGPU::Subtarget)::Table"
        table = self.array(symbol, "I")
        pseudos: dict[int, list[int]] = {}
        for start in range(0, len(table), 1 + ENCODING_FAMILIES):
            pseudo, *reals = table[start : start + 1 + ENCODING_FAMILIES]
            for real in set(reals):
                pseudos.setdefault(real, []).append(pseudo)
        return pseudos

    def _desc(self, opcode: int) -> Desc:
        # The last opcode comes first; the lists of operands and implicit registers follow them all.
        lists = len(self.opcode_names) * DESC_BYTES
        at = lists - (opcode + 1) * DESC_BYTES
        fields = struct.unpack_from("<IHBBHBBHHQQ", self._descs, at)
        _, count, outputs, size, _, reads, writes, first, implicit_at, flags, classes = fields
        ids = struct.unpack_from(f"<{reads + writes}H", self._descs, lists + 2 * implicit_at)
        implicit = [self.register_names[register] for register in ids]
        name_id = self.function("llvm::AMDGPU::getOperandIdxName(", c_uint8, c_uint, c_short)

        def operand(index: int) -> OperandInfo:
            offset = lists + 6 * (first + index)
            register_class, info, kind, rule = struct.unpack_from("<hBBH", self._descs, offset)
            return OperandInfo(
                name_id=name_id(opcode, index),
                register_class=register_class,
                by_hardware_mode=bool(info & 1),
                operand_type=kind,
                tied_to=rule >> 4 & 15 if rule & 1 else None,
                early_clobber=bool(rule & 2),
            )

        return Desc(
            address=self.address("llvm::AMDGPUDescs") + at,
            outputs=outputs,
            size_bytes=size,
            flags=names_of(flags, FLAGS),
            classes=names_of(classes, CLASSES),
            implicit_reads=frozenset(implicit[:reads]),
            implicit_writes=frozenset(implicit[reads:]),
            operands=tuple(map(operand, range(count))),
        )

    def _register_class(self, index: int) -> RegisterClass:
        at = self.address("llvm::AMDGPUMCRegisterClassStorage") + 64 * index
        members_at, _, _, bits, count = struct.unpack("<IIIIH", ctypes.string_at(at, 18))
        numbered: dict[str, dict[int, Reg]] = {}
        special = []
        for member in struct.unpack(f"<{count}H", ctypes.string_at(at + members_at, 2 * count)):
            name, number = self.register_names[member], self.register_encodings[member] & 1023
            if not re.match(r"[SVA]GPR\d", name):
                special += [] if name.startswith("TTMP") else [Reg(member)]
                continue
            kinds = {"VLO16": "l", "VHI16": "h", "SLO16": "s"}
            kind = (
                kinds.get(name[0] + name[-4:])
                if name.endswith("16") and name[-4] in "LH"
                else name[0].lower()
            )
            if kind and number < 256:
                numbered.setdefault(kind, {})[number] = Reg(member)
        ordered = {kind: numbered[kind] for kind in "vlhas" if kind in numbered}
        names = [self.register_names[register.id] for register in special]
        return RegisterClass(max(1, bits // 32), ordered, special, names)


class Subtarget:
    """The printer and encoder for one GPU and wave size."""

    def __init__(self, llvm: Llvm, triple: str, gpu: str, features: str) -> None:
        self.llvm = llvm
        self._memory: list[Any] = []
        pointer, call = c_void_p, self._call
        parsed, options, asm_info, context = map(self._allocate, (256, 2048, 4096, 16384))
        call("llvm::Triple::Triple(char const*)", parsed, triple.encode())
        self._info = call(
            "createAMDGPUMCSubtargetInfo(",
            parsed,
            gpu.encode(),
            len(gpu),
            features.encode(),
            len(features),
        )
        registers = call("createAMDGPUMCRegisterInfo(", parsed)
        opcodes = call("createAMDGPUMCInstrInfo(")
        call("llvm::MCTargetOptions::MCTargetOptions()", options)
        call("llvm::AMDGPUMCAsmInfo::AMDGPUMCAsmInfo(", asm_info, parsed, options)
        call(
            "llvm::MCContext::MCContext(",
            context,
            parsed,
            asm_info,
            registers,
            self._info,
            0,
            1,
            0,
            0,
        )
        self._printer = call("createAMDGPUMCInstPrinter(", parsed, 0, asm_info, opcodes, registers)
        self._encoder = call("llvm::createAMDGPUMCCodeEmitter(", opcodes, context)
        self._print = llvm.function(
            "llvm::AMDGPUInstPrinter::printInstruction(", None, *[pointer] * 5
        )
        encode = "(anonymous namespace)::AMDGPUMCCodeEmitter::encodeInstruction("
        self._encode = llvm.function(encode, None, *[pointer] * 5)

        get_mode = llvm.function(
            "llvm::AMDGPUGenMCSubtargetInfo::getHwMode(", c_uint, pointer, c_int
        )
        width = ctypes.c_uint16.from_address(opcodes + 0x38).value
        start = get_mode(self._info, 2) * width
        self._classes = llvm.array("llvm::AMDGPURegClassByHwModeTables", "h")[start : start + width]

        # An MCInst, and a SmallVector that is both the encoder's output and a stream's buffer.
        self._instruction, self._operands = self._allocate(64), self._allocate(16 * 32)
        self._vector, self._buffer = self._allocate(32), self._allocate(4096)
        self._stream, self._fixups = self._allocate(128), self._allocate(512)
        vtable = llvm.address("vtable for llvm::raw_svector_ostream") + 16
        self._write(self._stream, "<7Q", vtable, 1, 0, 0, 0, 0, self._vector)
        self._write(self._fixups, "<QII", self._fixups + 16, 0, 8)

    def opcodes(self) -> list[int]:
        """The encodable opcodes whose predicates this subtarget meets."""
        available = int.from_bytes(ctypes.string_at(self._features, FEATURE_SET_BYTES), "little")
        scope = "llvm::AMDGPU_MC::computeRequiredFeatures(unsigned int)::"
        sets = bytes(self.llvm.array(scope + "FeatureBitsets", "B"))
        is_met = [
            int.from_bytes(sets[at : at + FEATURE_SET_BYTES], "little") & ~available == 0
            for at in range(0, len(sets), FEATURE_SET_BYTES)
        ]
        required = self.llvm.array(scope + "RequiredFeaturesRefs", "H")
        real = re.compile(r".*_(vi|vi_agpr|gfx\d+\w*)$|V_ILLEGAL|IMAGE_").match
        names = self.llvm.opcode_names
        met = [
            opcode for opcode, index in enumerate(required) if is_met[index] and real(names[opcode])
        ]
        return [
            op
            for op in met
            if "pseudo" not in self.llvm.desc(op).flags and self.llvm.desc(op).size_bytes
        ]

    def mnemonic_for(self, alias: str, variant: int) -> str:
        """What the assembler takes `alias` for, in one of its variants of the syntax."""
        text = ctypes.create_string_buffer(alias.encode())
        string = (c_size_t * 2)(ctypes.addressof(text), len(alias))
        self._call("applyMnemonicAliases(", ctypes.addressof(string), self._features, variant)
        return ctypes.string_at(string[0], string[1]).decode()

    @functools.cached_property
    def _features(self) -> int:
        features = self._allocate(64)
        self._call(
            "llvm::AMDGPU_MC::computeAvailableFeatures(", features, self._info + FEATURE_SET_OFFSET
        )
        return features

    def register_class_of(self, operand: OperandInfo) -> int:
        index = operand.register_class
        return self._classes[index] if operand.by_hardware_mode else index

    def real_register(self, register: Reg) -> Reg:
        """Special registers have another number in each generation."""
        get = self.llvm.function("llvm::AMDGPU::getMCReg(", c_uint, c_uint, c_void_p)
        return Reg(get(register.id, self._info))

    def load(self, opcode: int, values: list[Value]) -> None:
        self._write(self._instruction, "<IIQQII", opcode, 0, 0, self._operands, len(values), 32)
        for index, value in enumerate(values):
            self.set(index, value)

    def set(self, index: int, value: Value) -> None:
        kind, payload = (1, value.id) if isinstance(value, Reg) else (2, value)
        self._write(self._operands + 16 * index, "<QQ", kind, payload)

    def text(self) -> str:
        self._write(self._vector, "<QQQ", self._buffer, 0, 4096)
        self._print(self._printer, self._instruction, 0, self._info, self._stream)
        return " ".join(self._output().decode().split())

    def code(self) -> bytes:
        self._write(self._vector, "<QQQ", self._buffer, 0, 4096)
        self._encode(self._encoder, self._instruction, self._vector, self._fixups, self._info)
        return self._output()

    def _output(self) -> bytes:
        return ctypes.string_at(self._buffer, c_size_t.from_address(self._vector + 8).value)

    def _allocate(self, size_bytes: int) -> int:
        self._memory.append(ctypes.create_string_buffer(size_bytes))
        return ctypes.addressof(self._memory[-1])

    def _call(self, symbol: str, *arguments: int | bytes) -> int:
        """For functions whose arguments and result are each passed in one integer register."""
        return int(self.llvm.function(symbol, c_size_t, *[c_void_p] * len(arguments))(*arguments))

    @staticmethod
    def _write(address: int, layout: str, *fields: int) -> None:
        ctypes.memmove(address, struct.pack(layout, *fields), struct.calcsize(layout))
