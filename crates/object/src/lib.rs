//! From files and containers to AMD GPU kernels. Internal to gfxlens: any release may change it.
//!
//! [`walk`] opens whatever nests in its inputs and hands each code object or listing to a visitor
//! as [`Code`], which reads into [`Kernel`]s. Whatever cannot be read becomes a [`Problem`], and
//! the walk goes on.

mod beside;
mod code;
mod container;
mod field;
mod folder;
mod input;
mod mapped;
mod msgpack;
mod ordered;
mod problem;

pub use code::{
    Argument, ArgumentLists, AssemblerOptions, Body, Code, CodeSection, CodeTarget, Descriptor,
    Doubt, ENTRY_ALIGNMENT_BYTES, Frame, FunctionBytes, FunctionSymbol, Image, Kernel, LdsBuffer,
    Listing, MAX_TRAP_INSTRUCTIONS, MachineCode, Md5, Metadata, Mismatch, Module, NO_DESCRIPTOR,
    Note, Reservation, Setup, StackFrame, TritonLaunch, Undefined, arguments_of_listing,
    directives, entry_alignment, sites,
};
pub use field::text;
pub use input::{Input, WalkOptions, walk};
pub use mapped::file_mapped_at;
pub use problem::{Fault, Place, Problem, ProblemKind, Wrapper};
