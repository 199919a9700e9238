//! A block as operations, each with the writer of everything that it touches.

use std::borrow::Cow;

use foldhash::HashMap;
use gfxlens_isa::{Access, BlockId, File, Half, InstId, Instruction, Register};
use gfxlens_machine::{Described, Mobility, Overwrite, Spaces, Span, selected_dwords};

use super::{Classified, Resource};

/// Half of a register, or a resource that only stands for an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell(u16);

const ORDERS: [Resource; 5] =
    [Resource::Immovable, Resource::Fences, Resource::Stores, Resource::Lds, Resource::Memory];

impl Cell {
    pub fn all_of(register: Register) -> impl Iterator<Item = Self> {
        Span::of(register).halves().map(|half| Self(half as u16))
    }

    fn of_order(order: Resource) -> Self {
        Self((Span::COUNT + ORDERS.iter().take_while(|&&each| each != order).count()) as u16)
    }

    pub fn register(self) -> Option<Register> {
        let span = Span { start: self.0, end: self.0 + 1 };
        (usize::from(self.0) < Span::COUNT).then(|| span.first_shared(span))
    }

    pub fn resource(self) -> Resource {
        match self.register() {
            Some(register) => Resource::Register(register.file, register.first),
            None => ORDERS[usize::from(self.0) - Span::COUNT],
        }
    }

    /// Whether it has a value for each lane. Those come first.
    pub fn is_vector(self) -> bool {
        self.0 < Span::of(Register::new(File::Sgpr, 0, 1)).start
    }

    /// For a vector register, a number below [`Self::VECTORS`].
    pub fn vector_number(self) -> usize {
        usize::from(self.0) / 2
    }

    /// The VGPRs and AGPRs.
    pub const VECTORS: usize = 1024 + 256;
}

/// One of the results of an operation of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Writer {
    pub operation: usize,
    pub result: usize,
}

/// A cell with what it holds. Without a writer, that is what the block found there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Content {
    pub cell: Cell,
    pub writer: Option<Writer>,
}

/// An instruction, or a half of a VOPD pair.
pub(super) struct Operation<'a> {
    pub at: InstId,
    pub instruction: Cow<'a, Instruction>,
    pub reads: Vec<Content>,
    /// What it writes over, each with whether nothing is left of that in the active lanes.
    pub writes: Vec<(Content, bool)>,
}

impl Operation<'_> {
    /// `operation` is its own number.
    fn results(&self, operation: usize) -> impl Iterator<Item = (Cell, Writer)> {
        let results = self.writes.iter().enumerate();
        results.map(move |(result, (content, _))| (content.cell, Writer { operation, result }))
    }
}

/// The operations of a block, without its fillers.
pub(super) struct Run<'a> {
    pub operations: Vec<Operation<'a>>,
    /// At the end.
    pub writers: HashMap<Cell, Writer>,
}

impl<'a> Run<'a> {
    /// Where the registers are kept, a pair stays whole, and a write also reads what it leaves in the inactive
    /// lanes.
    pub fn of(side: &Classified<'a>, block: BlockId, are_registers_kept: bool) -> Self {
        let mut run = Self { operations: Vec::new(), writers: HashMap::default() };
        for at in side.work(block) {
            let whole = &side.function.instructions[at];
            let parts = match (!are_registers_kept).then(|| whole.halves()).flatten() {
                Some(halves) => halves.map(Cow::Owned).into(),
                None => vec![Cow::Borrowed(whole)],
            };
            let first = run.operations.len();
            for instruction in parts {
                let mut operation =
                    Operation { at, instruction, reads: Vec::new(), writes: Vec::new() };
                run.find_uses(&mut operation, side, are_registers_kept);
                run.operations.push(operation);
            }
            // A pair reads all its sources before it writes.
            for (operation, each) in (first..).zip(&run.operations[first..]) {
                run.writers.extend(each.results(operation));
            }
        }
        run
    }

    pub fn content(&self, cell: Cell) -> Content {
        Content { cell, writer: self.writers.get(&cell).copied() }
    }

    /// What [`Self::writers`] was when `count` operations had run.
    pub fn writers_before(&self, count: usize) -> HashMap<Cell, Writer> {
        let all = self.operations[..count].iter().enumerate();
        all.flat_map(|(operation, each)| each.results(operation)).collect()
    }

    /// The instruction of a writer.
    pub fn place(&self, writer: Option<Writer>) -> Option<InstId> {
        writer.map(|writer| self.operations[writer.operation].at)
    }

    fn find_uses(
        &self,
        operation: &mut Operation<'_>,
        side: &Classified<'_>,
        are_registers_kept: bool,
    ) {
        let Operation { at, instruction, reads, writes } = operation;
        for (order, access) in orders(side.mobilities[*at]) {
            reads.push(self.content(Cell::of_order(order)));
            writes.extend(access.writes().then(|| (self.content(Cell::of_order(order)), true)));
        }
        let machine = side.code.machine;
        let described = Described { instruction, effects: &machine.describe(instruction) };
        let named = instruction.operands.iter().filter_map(|operand| {
            Some((selected_dwords(instruction, operand, operand.register()?), operand.access))
        });
        let mut unnamed: Vec<_> =
            instruction.implicit_accesses().chain(machine.hidden_reads(described)).collect();
        // One encoding names VCC and the other implies it, so it must stand in the same place for both.
        unnamed.sort_by_key(|(register, _)| !register.overlaps(Register::VCC));
        for (register, access) in named.chain(unnamed) {
            let overwrite = access.writes().then(|| described.overwrite(register, access));
            let merges = overwrite.is_some_and(|it| it == Overwrite::Part || register.is_vector());
            if access.reads() || (merges && are_registers_kept) {
                reads.extend(Cell::all_of(register).map(|cell| self.content(cell)));
            }
            let Some(overwrite) = overwrite else { continue };
            let halves = [Half::Low, Half::High].into_iter().cycle();
            for (cell, half) in Cell::all_of(Register { half: Half::Both, ..register }).zip(halves)
            {
                let is_replaced =
                    overwrite == Overwrite::Whole || overwrite == Overwrite::Half(half);
                writes.push((self.content(cell), is_replaced));
            }
        }
    }
}

/// The orders that an instruction keeps to, or takes part in.
fn orders(mobility: Mobility) -> Vec<(Resource, Access)> {
    use Access::{Read, ReadWrite};
    let contents = |spaces: Spaces, access| {
        let kinds = [(Spaces::LDS, Resource::Lds), (Spaces::GLOBAL, Resource::Memory)];
        kinds.into_iter().filter(move |it| spaces.contains(it.0)).map(move |it| (it.1, access))
    };
    let mut all =
        vec![(Resource::Immovable, if mobility == Mobility::Immovable { ReadWrite } else { Read })];
    match mobility {
        Mobility::Load(spaces) => {
            all.push((Resource::Fences, Read));
            all.extend(contents(spaces, Read));
        }
        Mobility::Store(spaces) => {
            all.extend([(Resource::Fences, Read), (Resource::Stores, ReadWrite)]);
            all.extend(contents(spaces, ReadWrite));
        }
        Mobility::Fence | Mobility::Barrier => {
            all.extend([(Resource::Fences, ReadWrite), (Resource::Stores, ReadWrite)]);
        }
        Mobility::Filler | Mobility::Alu | Mobility::Immovable => {}
    }
    all
}
