//! A function: its instructions, blocks and loops.

use std::fmt;

use smallvec::SmallVec;

use crate::id::{BlockId, IdVec, Ids, InstId, LoopId};
use crate::instruction::Instruction;

/// Where an instruction stands in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Position {
    /// In a listing, counted from 1. The rounds of a repeat and the uses of a macro share their lines.
    Line(usize),
    /// In a code object, as a disassembler shows it.
    Address(u64),
}

impl Position {
    /// `None` in a code object.
    pub fn line(self) -> Option<usize> {
        match self {
            Self::Line(line) => Some(line),
            Self::Address(_) => None,
        }
    }

    /// `None` in a listing.
    pub fn address(self) -> Option<u64> {
        match self {
            Self::Line(_) => None,
            Self::Address(address) => Some(address),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Address(address) => write!(f, "{address:#x}"),
        }
    }
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next one.
    Next,
    /// To the target, also by a long branch, or into or out of a subroutine.
    Jump(InstId),
    /// To the target or to the next one.
    Branch(InstId),
    /// Into another function, and back to the next one.
    Call,
    /// Out of the function.
    Exit,
}

/// What kind of thing was not understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// A word, mnemonic, operand or directive.
    Undecoded,
    /// The target of a branch.
    UnknownTarget,
    /// The label that a branch names, which the listing lacks.
    UndefinedLabel,
    /// Which VGPRs an instruction names, since paths disagree on `s_set_vgpr_msb`.
    UnknownMsb,
    /// The rest of the function, since the listing stops in the middle of it.
    CutOff,
}

/// Something in a function's reachable code that was not understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Where.
    pub position: Position,
    /// In a listing, which of the statements at that position, if that is known.
    pub statement: Option<gfxlens_asm::StatementId>,
    /// Its kind.
    pub kind: GapKind,
    /// The cause and, if there is one, the way out.
    pub cause: String,
}

impl Gap {
    pub(crate) fn new(position: Position, kind: GapKind, cause: String) -> Self {
        Self { position, statement: None, kind, cause }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.position, self.cause)
    }
}

/// A run of instructions that is entered only at its start and left only at its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// There is at least one.
    pub instructions: Ids<InstId>,
    /// The block that control falls into comes first.
    pub successors: SmallVec<[BlockId; 2]>,
    /// In the order of the code.
    pub predecessors: SmallVec<[BlockId; 2]>,
    /// The innermost loop around it.
    pub innermost_loop: Option<LoopId>,
}

impl Block {
    /// The instruction that ends it.
    pub fn last(&self) -> InstId {
        self.instructions.end - 1
    }
}

/// Blocks that can all reach one another. A jump back from a cold block makes no loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block through which it is entered. Hand-written code may have further ways in.
    pub header: BlockId,
    /// The blocks that branch back to the header.
    pub latches: Vec<BlockId>,
    /// The loop around it.
    pub parent: Option<LoopId>,
    /// Itself and the loops inside it.
    pub nest: Ids<LoopId>,
}

/// The reachable code of a function. Padding and dead code are left out.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// In the order of the code. Each call of a subroutine is followed by its own copy of that.
    pub instructions: IdVec<InstId, Instruction>,
    /// For each instruction, where it stands.
    pub positions: IdVec<InstId, Position>,
    /// For each instruction of a listing, the statement that it was read from. Empty for machine code.
    pub statements: IdVec<InstId, gfxlens_asm::StatementId>,
    /// For each instruction, where control goes.
    pub flows: IdVec<InstId, Flow>,
    /// In the order of the code; the first is the entry.
    pub blocks: IdVec<BlockId, Block>,
    /// The blocks in reverse postorder: each before its successors, back edges aside.
    pub order: Vec<BlockId>,
    /// Each before the loops inside it.
    pub loops: IdVec<LoopId, Loop>,
    /// What was not understood.
    pub gaps: Vec<Gap>,
    /// The instructions from which control can fall or branch to the function's end, where none stands.
    /// Empty for a bare run of instructions, which may stop anywhere.
    pub open_ends: Vec<InstId>,
    /// Whether it calls subroutines, so that several instructions can have one position.
    pub has_subroutines: bool,
    /// Whether a branch of a listing counts bytes, so that no edit may change the size of the code.
    pub counts_bytes: bool,
    /// The VGPRs, from v0 on, that hold a value at its entry.
    pub launch_vgprs: u8,
    /// Whether its arguments may be preloaded. The launch then skips the first block, which loads them.
    pub has_preload_entry: bool,
    pub(crate) dwarf_offset: u64,
}

impl Function {
    /// The block of an instruction.
    pub fn block_of(&self, instruction: InstId) -> BlockId {
        BlockId::new(self.blocks.partition_point(|block| block.instructions.end <= instruction))
    }

    /// Whether an instruction stands before a gap in the code.
    pub fn precedes(&self, instruction: InstId, gap: &Gap) -> bool {
        match self.statements.get(instruction).zip(gap.statement) {
            Some((&own, statement)) => own < statement,
            None => self.positions[instruction] < gap.position,
        }
    }

    /// For each block, its place in [`Self::order`].
    pub fn ranks(&self) -> IdVec<BlockId, usize> {
        let mut ranks = IdVec::filled(0, self.blocks.len());
        for (rank, &block) in self.order.iter().enumerate() {
            ranks[block] = rank;
        }
        ranks
    }

    /// The innermost loop around an instruction.
    pub fn loop_of(&self, instruction: InstId) -> Option<LoopId> {
        self.blocks.get(self.block_of(instruction))?.innermost_loop
    }

    /// Whether a block is in a loop, or in one inside it.
    pub fn is_in_loop(&self, block: BlockId, index: LoopId) -> bool {
        self.blocks[block]
            .innermost_loop
            .is_some_and(|inner| self.loops[index].nest.contains(&inner))
    }
}
