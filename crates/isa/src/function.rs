//! A function: its instructions, blocks and loops.

use std::fmt;
use std::ops::Range;

use smallvec::SmallVec;

use crate::instruction::Instruction;

/// Where an instruction stands in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// In a listing, counted from 1.
    Line(usize),
    /// In a code object, as a disassembler shows it.
    Address(u64),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Address(address) => write!(f, "{address:#x}"),
        }
    }
}

/// Where control goes after an instruction. A target is the index of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next one.
    Next,
    /// To the target, also by a long branch.
    Jump(usize),
    /// To the target or to the next one.
    Branch(usize),
    /// Into another function, and back to the next one.
    Call,
    /// Out of the function.
    Exit,
}

/// What kind of thing was not understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// A word, mnemonic or operand, or the use of a macro.
    Undecoded,
    /// The target of a branch.
    UnknownTarget,
    /// The label that a branch names, which the listing lacks.
    UndefinedLabel,
    /// Which VGPRs an instruction names, since paths disagree on `s_set_vgpr_msb`.
    UnknownMsb,
}

/// Something in a function's reachable code that was not understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Where.
    pub position: Position,
    /// Its kind.
    pub kind: GapKind,
    /// The cause and, if there is one, the way out.
    pub cause: String,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.position, self.cause)
    }
}

/// A run of instructions that is entered only at its start and left only at its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Indices into [`Function::instructions`].
    pub instructions: Range<usize>,
    /// The block that control falls into comes first.
    pub successors: SmallVec<[usize; 2]>,
    /// In the order of the code.
    pub predecessors: SmallVec<[usize; 2]>,
    /// The innermost loop around it.
    pub innermost_loop: Option<usize>,
}

/// A natural loop: its header dominates it. A jump back from a cold block makes none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block through which it is entered.
    pub header: usize,
    /// The blocks that branch back to the header.
    pub latches: Vec<usize>,
    /// The loop around it.
    pub parent: Option<usize>,
    /// The loops inside it, and itself, have the indices in this range.
    pub nest: Range<usize>,
}

/// The reachable code of a function. Padding and dead code are left out.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// In the order of the code.
    pub instructions: Vec<Instruction>,
    /// For each instruction, where it stands.
    pub positions: Vec<Position>,
    /// For each instruction, where control goes.
    pub flows: Vec<Flow>,
    /// In the order of the code; the first is the entry.
    pub blocks: Vec<Block>,
    /// The blocks in reverse postorder: each before its successors, back edges aside.
    pub order: Vec<usize>,
    /// Each before the loops inside it.
    pub loops: Vec<Loop>,
    /// What was not understood.
    pub gaps: Vec<Gap>,
    /// The VGPRs, from v0 on, that hold a value at its entry.
    pub launch_vgprs: u8,
    pub(crate) dwarf_offset: u64,
}

impl Function {
    /// The block of an instruction.
    pub fn block_of(&self, instruction: usize) -> usize {
        self.blocks.partition_point(|block| block.instructions.end <= instruction)
    }

    /// The innermost loop around an instruction.
    pub fn loop_of(&self, instruction: usize) -> Option<usize> {
        self.blocks.get(self.block_of(instruction))?.innermost_loop
    }

    /// Whether a block is in a loop, or in one inside it.
    pub fn is_in_loop(&self, block: usize, index: usize) -> bool {
        self.blocks[block]
            .innermost_loop
            .is_some_and(|inner| self.loops[index].nest.contains(&inner))
    }
}
