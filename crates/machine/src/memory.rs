//! What a memory instruction does.

use std::ops::Range;

use gfxlens_isa::{Flags, Instruction, Modifier, Opcode};
use smallvec::SmallVec;

/// The way by which an instruction reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// `s_load` and its kin.
    Scalar,
    /// `ds_`.
    Ds,
    /// `global_` and `cluster_`.
    Global,
    /// `scratch_`.
    Scratch,
    /// `flat_`: the address decides between LDS, scratch and global memory.
    Flat,
    /// `buffer_` and `tbuffer_`.
    Buffer,
    /// `image_`.
    Image,
    /// `tensor_`.
    Tensor,
}

/// What it does there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// It reads into registers.
    Load,
    /// It writes from registers.
    Store,
    /// It reads and writes.
    Atomic,
    /// It copies from global memory to LDS.
    ToLds,
    /// It copies from LDS to global memory.
    FromLds,
    /// It moves values between lanes, and touches no memory.
    Permute,
    /// `ds_nop`.
    Nop,
    /// It writes back, invalidates or fills a cache, or reads a clock.
    Control,
}

bitflags::bitflags! {
    /// Kinds of memory, which never alias.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Spaces: u8 {
        /// The local data share.
        const LDS = 1;
        /// Global and scratch memory.
        const GLOBAL = 2;
    }
}

/// A memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    /// How it reaches memory.
    pub path: Path,
    /// What it does there.
    pub direction: Direction,
    /// Whether it does more than its operands say, as a barrier in LDS or a monitored load does.
    pub has_side_effects: bool,
}

impl MemoryAccess {
    /// `None` if it is no memory instruction.
    pub(crate) fn of(opcode: &Opcode) -> Option<Self> {
        let (name, is) = (opcode.mnemonic, |flags| opcode.flags.intersects(flags));
        let paths = [
            (Flags::SMEM, Path::Scalar),
            (Flags::DS, Path::Ds),
            (Flags::TENSOR_CNT, Path::Tensor),
            (Flags::GLOBAL, Path::Global),
            (Flags::SCRATCH, Path::Scratch),
            (Flags::FLAT, Path::Flat),
            (Flags::MIMG | Flags::VIMAGE | Flags::VSAMPLE, Path::Image),
            (Flags::VM_CNT, Path::Buffer),
        ];
        let &(_, path) = paths.iter().find(|path| is(path.0))?;
        // LLVM gives a copy the flags of a store and of the VALU.
        let direction = match (is(Flags::LOAD), is(Flags::STORE)) {
            (_, true) if is(Flags::VALU) && name.contains("store") => Direction::FromLds,
            (_, true) if is(Flags::VALU) => Direction::ToLds,
            (true, true) if name.contains("prefetch") => Direction::Control,
            (true, true) => Direction::Atomic,
            (true, false) => Direction::Load,
            (false, true) => Direction::Store,
            (false, false) if name == "ds_nop" => Direction::Nop,
            (false, false) if path == Path::Ds => Direction::Permute,
            (false, false) => Direction::Control,
        };
        let has_side_effects = is(Flags::SIDEFX | Flags::GWS) || name.contains("monitor");
        Some(Self { path, direction, has_side_effects })
    }

    /// What a load may read, or what anything else may write.
    pub fn spaces(self) -> Spaces {
        match (self.direction, self.path) {
            (Direction::Permute | Direction::Nop, _) => Spaces::empty(),
            (Direction::ToLds, _) | (_, Path::Ds) => Spaces::LDS,
            (_, Path::Flat) => Spaces::all(),
            _ => Spaces::GLOBAL,
        }
    }
}

/// The size of one element, from the first type in a mnemonic. `None` where a format decides.
fn element_bytes(mnemonic: &str) -> Option<i64> {
    mnemonic.split('_').find_map(|word| {
        Some(match word {
            "b8" | "u8" | "i8" | "byte" | "ubyte" | "sbyte" => 1,
            "b16" | "u16" | "i16" | "short" | "ushort" | "sshort" => 2,
            "b32" | "u32" | "i32" | "f32" | "dword" | "pk" => 4,
            "b64" | "u64" | "i64" | "f64" | "dwordx2" | "x2" => 8,
            "b96" | "dwordx3" => 12,
            "b128" | "dwordx4" => 16,
            "b256" | "dwordx8" => 32,
            "b512" | "dwordx16" => 64,
            _ => return None,
        })
    })
}

/// The bytes that a lane accesses, counted from the address in its registers. A DS instruction can have two
/// ranges. There is none if the size is not known.
pub fn byte_ranges(instruction: &Instruction) -> SmallVec<[Range<i64>; 2]> {
    let (name, modifiers) = (instruction.mnemonic(), &instruction.modifiers);
    let Some(bytes) = element_bytes(name) else { return SmallVec::new() };
    if !instruction.opcode.takes(Modifier::Offset0) {
        let start = i64::from(modifiers.offset_bytes);
        return std::iter::once(start..start + bytes).collect();
    }
    let stride =
        if name.contains("st64") || name.contains("stride64") { 64 * bytes } else { bytes };
    let starts =
        [Modifier::Offset0, Modifier::Offset1].map(|field| i64::from(modifiers[field]) * stride);
    starts.into_iter().map(|start| start..start + bytes).collect()
}
