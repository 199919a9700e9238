//! What `show` says about one kernel or function.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::sources::Location;

/// A kernel or a called function. What was not asked for, or could not be read, is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ShowRecord {
    /// The file, starting with the path that was given.
    pub file: Arc<str>,
    /// The name inside an archive.
    pub member: Option<Arc<str>>,
    /// Which bundle of the file or member, counted from 0.
    pub bundle: u32,
    /// The target ID that it was built for.
    pub target: Arc<str>,
    /// The mangled name.
    pub name: String,
    /// The C++ name, if that was asked for.
    pub demangled: Option<Arc<str>>,
    /// The hash of Triton's compilation.
    pub triton_hash: Option<String>,
    /// Whether it is a function that kernels call.
    pub is_function: bool,
    /// The lanes per wave for which its code was read.
    pub wave_size: Option<u32>,
    /// Where its code starts, in a code object.
    pub address: Option<u64>,
    /// The size of its symbol or, where that is 0, the distance to the next function.
    pub code_bytes: Option<u64>,
    /// The instructions that can be reached.
    pub instructions: Option<usize>,
    /// The places that were not understood. With any, loops, writers and `is_reached` may be wrong.
    pub undecoded: Option<usize>,
    /// Each before the loops inside it.
    pub loops: Vec<ShownLoop>,
    /// All its instructions in order or, with an address, those near that.
    pub code: Option<Vec<ShownInstruction>>,
    /// The control flow of the whole `code`. The first block is the entry. Each call of a subroutine has
    /// its own copy of that subroutine's blocks and loops.
    pub blocks: Option<Vec<ShownBlock>>,
    /// The instruction at the address that was asked for.
    pub at: Option<Spot>,
    /// In the order of the kernarg segment, hidden ones included. `None` without metadata.
    pub arguments: Option<Vec<Argument>>,
    /// Its instructions by class.
    pub mix: Option<InstructionMix>,
}

/// An instruction, a word that is none, or a run of padding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ShownInstruction {
    /// Where it stands. Code that is not reached has no source line.
    #[serde(flatten)]
    pub location: Location,
    /// Its label, if a branch goes to it.
    pub label: Option<String>,
    /// As the listing has it, or as LLVM's assembler takes it.
    pub text: String,
    /// Its size, in a code object.
    pub size_bytes: Option<u64>,
    /// The index in `loops` of the innermost loop around it.
    pub innermost_loop: Option<usize>,
    /// Whether a path from the entry leads to it.
    pub is_reached: bool,
    /// Whether it was understood. In a code object, `text` is otherwise a `.long`.
    pub is_decoded: bool,
    /// Whether it is a `.fill` for the padding behind the last instruction.
    pub is_padding: bool,
    /// The function whose address it computes, in a code object.
    pub callee: Option<String>,
}

/// A run of instructions that is entered only at its start and left only at its end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ShownBlock {
    /// The index in `code` of its first instruction.
    pub first: usize,
    /// How many it has.
    pub instructions: usize,
    /// Indices in `blocks`. The block that control falls into comes first.
    pub successors: Vec<usize>,
}

/// A loop, with those inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ShownLoop {
    /// That of its header.
    pub label: String,
    /// The place of its header, with the lowest of its source lines.
    #[serde(flatten)]
    pub location: Location,
    /// The highest of its source lines in that file.
    pub last_source_line: Option<u32>,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// The index in `loops` of the loop around it.
    pub parent: Option<usize>,
    /// How many it has.
    pub instructions: usize,
    /// Those by class.
    pub mix: Option<InstructionMix>,
}

/// The instruction at an address, and where its operands come from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Spot {
    /// The instruction.
    #[serde(flatten)]
    pub instruction: ShownInstruction,
    /// Its index in `code`.
    pub index: usize,
    /// How far into it the address points. A program counter gives 0.
    pub inside_bytes: u64,
    /// The registers that it reads, implicit ones included. Empty unless it is reached and decoded.
    pub operands: Vec<OperandWriters>,
}

/// The instructions that may have been the last to write a register.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OperandWriters {
    /// Such as `v[4:7]` or `exec`.
    pub register: String,
    /// Over all paths, in the order of the code. Lanes that a writer had inactive keep an older value.
    pub writers: Vec<Writer>,
    /// Whether on some path a part of it still has the value that it had at the entry.
    pub from_entry: bool,
}

/// One of [`OperandWriters::writers`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Writer {
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// The instruction.
    pub text: String,
    /// False for a call, an indexed write or an unknown word, which may or may not write it.
    pub is_certain: bool,
}

/// An argument of a kernel, as the metadata states it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Argument {
    /// Its name in the source.
    pub name: Option<String>,
    /// Its type in the source.
    pub type_name: Option<String>,
    /// Where it lies in the kernarg segment.
    pub offset_bytes: Option<u32>,
    /// Its size there.
    pub size_bytes: Option<u32>,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    pub value_kind: Option<String>,
    /// What a pointer points into.
    pub address_space: Option<String>,
    /// Such as `read_only`.
    pub access: Option<String>,
}

impl From<gfxlens_object::Argument> for Argument {
    fn from(argument: gfxlens_object::Argument) -> Self {
        Self {
            name: argument.name,
            type_name: argument.type_name,
            offset_bytes: argument.offset_bytes,
            size_bytes: argument.size_bytes,
            value_kind: argument.value_kind,
            address_space: argument.address_space,
            access: argument.access,
        }
    }
}

/// Instructions by class. Each counts once, however often it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct InstructionMix {
    /// The count of each class that occurs.
    pub classes: BTreeMap<&'static str, usize>,
    /// The same for each source line, the one with the most instructions first.
    pub lines: Vec<LineMix>,
}

/// The instructions of one source line, or those without any.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LineMix {
    /// The user's source file.
    pub source_file: Option<Arc<str>>,
    /// The line in that file.
    pub source_line: Option<u32>,
    /// The sum of `classes`.
    pub instructions: usize,
    /// The count of each class that occurs.
    pub classes: BTreeMap<&'static str, usize>,
}
