//! AMD GPU instructions from listings and machine code. Internal to gfxlens: any release may
//! change it.
//!
//! A [`Reader`] gives the same [`Function`] for a listing and for the code object assembled from
//! it: instructions with their registers resolved, blocks and loops. Whatever it could not
//! understand is a [`Gap`] of the function, and no analysis may call a function with gaps clean.

mod binary;
mod callees;
mod constant;
mod coverage;
mod dialect;
mod disassembly;
mod edit;
mod flow;
mod function;
mod id;
mod identity;
mod instruction;
mod layout;
mod modifier;
mod opcode;
mod operand;
mod print;
mod reader;
mod refine;
mod register;
mod signature;
pub mod syntax;
mod table;
mod text;

pub use binary::Decoded;
pub use constant::{APERTURE_BASE_SOURCES, CHANGING_SOURCES, LDS_DIRECT, SCRATCH_BASE_SOURCES};
pub use coverage::Reached;
pub use disassembly::Disassembled;
pub use flow::{MAX_PC_SEQUENCE_INSTRUCTIONS, Worklist};
pub use function::{Block, Flow, Function, Gap, GapKind, Loop, Position};
pub use gfxlens_object::{Frame, Setup};
pub use id::{BlockId, IdVec, Ids, InstId, LoopId};
pub use identity::{Identity, Shape};
pub use instruction::Instruction;
pub use layout::PcRelative;
pub use modifier::{Modifier, Modifiers, cache_policy};
pub use opcode::{Flags, Opcode};
pub use operand::{Access, Form, Name, Operand, Value};
pub use print::NAMEABLE_VGPRS;
pub use reader::{Excerpt, NonCode, Padding, Reader};
pub use register::{File, Half, Register};

pub use table::Isa;
