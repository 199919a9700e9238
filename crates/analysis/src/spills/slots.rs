//! Which values the spill code moves, and when they lie in scratch.
//!
//! A slot is a dword at a fixed place in scratch. Slots are reused, so each reload is tied to the stores
//! that reach it. EXEC is not followed: a write in some lanes counts as one in all.

use foldhash::HashMap;
use gfxlens_isa::{
    BlockId, File, Flags, Function, IdVec, InstId, Instruction, Name, Register, Worklist,
};
use gfxlens_machine::{Derivation, byte_ranges, derivations, scalar_sum};
use smallvec::SmallVec;

use super::SpillKind;

/// The analyses keep a cell for each block and each register or slot.
const MAX_CELLS: usize = 1 << 24;

/// LLVM sets up an offset that fits no instruction just before the access.
const MAX_ADDRESS_DISTANCE: usize = 64;

/// The VGPRs of the GPU that has the most, and the AGPRs.
const VGPRS: usize = 1024;
const REGISTERS: usize = VGPRS + 256;

/// A dword that is stored to a slot or reloaded from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moved {
    /// The store or reload.
    pub at: InstId,
    /// Which of the two.
    pub is_store: bool,
    /// Counted from 0.
    pub slot: usize,
    /// What made the value, behind all copies and earlier spills. Of several, that in the deepest loop.
    /// `None` for a value from the launch.
    pub maker: Option<InstId>,
}

#[derive(Clone, Copy)]
struct Access {
    register: Register,
    slot: usize,
    is_store: bool,
}

/// The slots of a function.
pub struct Slots<'a> {
    function: &'a Function,
    accesses: HashMap<InstId, SmallVec<[Access; 4]>>,
    count: usize,
}

/// The depth of an instruction's loop, and the instruction. Where paths meet, the greater wins.
type Maker = Option<(u32, InstId)>;

fn cell(register: Register) -> usize {
    let first = usize::from(register.first);
    (if register.file == File::Agpr { VGPRS + first } else { first }).min(REGISTERS - 1)
}

/// The register that the address counts from, if any, and the bytes from there.
fn address(function: &Function, at: InstId, lanes: u32) -> (Option<Register>, i64) {
    let instruction = &function.instructions[at];
    let name = if instruction.is(Flags::MUBUF) { Name::ScalarOffset } else { Name::ScalarAddress };
    let (base, constant) = match instruction.register(name) {
        None => (None, instruction.integer(name).unwrap_or(0)),
        Some(base) => {
            let before = at.saturating_sub(MAX_ADDRESS_DISTANCE).until(at).rev();
            let writer = before.map(|at| &function.instructions[at]).find(|each| each.writes(base));
            writer.and_then(scalar_sum).unwrap_or((Some(base), 0))
        }
    };
    // The scalar offset of a buffer counts the bytes of the whole wave.
    let scale = if instruction.is(Flags::MUBUF) { lanes.max(1).into() } else { 1 };
    let offset_bytes = byte_ranges(instruction).first().map_or(0, |range| range.start);
    (base, (constant / scale).saturating_add(offset_bytes))
}

fn vector_dwords(instruction: &Instruction, reads: bool) -> impl Iterator<Item = Register> {
    let is_meant =
        move |access: gfxlens_isa::Access| if reads { access.reads() } else { access.writes() };
    let named = instruction.named_accesses();
    let tuples = named.filter(move |&(register, access)| register.is_vector() && is_meant(access));
    tuples.flat_map(|(tuple, _)| {
        tuple.numbers().map(move |number| Register::new(tuple.file, number, 1))
    })
}

impl<'a> Slots<'a> {
    /// Those that `spill_code` uses, in waves of `lanes`. `None` if there are too many to follow.
    pub fn new(
        function: &'a Function,
        spill_code: &[(InstId, SpillKind)],
        lanes: u32,
    ) -> Option<Self> {
        let (mut numbers, mut accesses) = (HashMap::default(), HashMap::default());
        for &(at, kind) in spill_code {
            let is_store = match kind {
                SpillKind::Store => true,
                SpillKind::Reload => false,
                _ => continue,
            };
            let (base, bytes) = address(function, at, lanes);
            let dwords =
                vector_dwords(&function.instructions[at], is_store).zip(bytes.div_euclid(4)..);
            let access = |(register, dword)| {
                let next = numbers.len();
                Access { register, slot: *numbers.entry((base, dword)).or_insert(next), is_store }
            };
            accesses.insert(at, dwords.map(access).collect());
        }
        let count = numbers.len();
        (function.blocks.len().saturating_mul(REGISTERS + count) <= MAX_CELLS).then_some(Self {
            function,
            accesses,
            count,
        })
    }

    fn accesses(&self, at: InstId) -> &[Access] {
        self.accesses.get(&at).map_or(&[], |each| each)
    }

    /// Each dword that the spill code moves, in the order of the code.
    pub fn moved(&self) -> Vec<Moved> {
        let join = |known: &mut Vec<Maker>, other: &Vec<Maker>| {
            let mut has_grown = false;
            for (known, &other) in known.iter_mut().zip(other) {
                has_grown |= other > *known;
                *known = other.max(*known);
            }
            has_grown
        };
        let start = vec![None; REGISTERS + self.count];
        let pass = |block, makers: &mut Vec<Maker>| self.follow(block, makers, |_| {});
        let mut at_entry = self.function.solve_forward(start, pass, join);
        let mut all = Vec::new();
        for block in self.function.blocks.ids() {
            self.follow(block, &mut at_entry[block], |moved| all.push(moved));
        }
        all
    }

    /// Takes the makers of all registers and slots through `block`.
    fn follow(&self, block: BlockId, makers: &mut [Maker], mut visit: impl FnMut(Moved)) {
        let (function, block) = (self.function, &self.function.blocks[block]);
        let around = std::iter::successors(block.innermost_loop, |&at| function.loops[at].parent);
        let depth = around.count() as u32;
        for at in block.instructions.clone() {
            let accesses = self.accesses(at);
            for &Access { register, slot, is_store } in accesses {
                let cells = (cell(register), REGISTERS + slot);
                let (from, to) = if is_store { cells } else { (cells.1, cells.0) };
                makers[to] = makers[from];
                visit(Moved { at, is_store, slot, maker: makers[to].map(|(_, maker)| maker) });
            }
            if accesses.is_empty() {
                let made = |(register, derivation)| match derivation {
                    Derivation::Copy(source) => (cell(register), makers[cell(source)]),
                    _ => (cell(register), Some((depth, at))),
                };
                let results: SmallVec<[_; 4]> =
                    derivations(&function.instructions[at]).into_iter().map(made).collect();
                results.into_iter().for_each(|(cell, maker)| makers[cell] = maker);
            }
        }
    }

    /// After each instruction, how many values are still needed and lie in scratch alone. That a register
    /// also holds one is seen only within a block.
    pub fn live(&self) -> IdVec<InstId, u32> {
        let function = self.function;
        let mut at_end = IdVec::filled(vec![false; self.count], function.blocks.len());
        let mut worklist = Worklist::backward(function);
        while let Some(block) = worklist.pop() {
            let mut is_live = at_end[block].clone();
            for at in function.blocks[block].instructions.clone().rev() {
                self.accesses(at).iter().for_each(|each| is_live[each.slot] = !each.is_store);
            }
            for &before in &function.blocks[block].predecessors {
                let pairs = at_end[before].iter_mut().zip(&is_live);
                if pairs
                    .filter(|(known, is)| **is && !**known)
                    .map(|(known, _)| *known = true)
                    .count()
                    > 0
                {
                    worklist.push(before);
                }
            }
        }
        let mut counts = IdVec::filled(0, function.instructions.len());
        for block in function.blocks.ids() {
            self.count_live(block, &mut at_end[block], &mut counts);
        }
        counts
    }

    fn count_live(&self, block: BlockId, is_live: &mut [bool], counts: &mut IdVec<InstId, u32>) {
        let mut count = is_live.iter().filter(|&&is| is).count() as u32;
        let mut last_reads: HashMap<Register, InstId> = HashMap::default();
        for at in self.function.blocks[block].instructions.clone().rev() {
            let instruction = &self.function.instructions[at];
            counts[at] = count;
            for access in self.accesses(at) {
                let was_live = std::mem::replace(&mut is_live[access.slot], !access.is_store);
                count = count + u32::from(!access.is_store) - u32::from(was_live);
                if let Some(&last_read) = last_reads.get(&access.register).filter(|_| was_live) {
                    counts[at..last_read]
                        .iter_mut()
                        .for_each(|each| *each = each.saturating_sub(1));
                }
            }
            for register in vector_dwords(instruction, false) {
                last_reads.remove(&register);
            }
            for register in vector_dwords(instruction, true) {
                last_reads.entry(register).or_insert(at);
            }
        }
    }
}
