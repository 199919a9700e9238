//! What an instruction leaves under way, and which later uses of its registers must wait for that.
//!
//! Distances and counters are one idea here. An instruction enters some *streams*, and ages with each
//! later entry of the same stream. A use is safe once it is old enough, or a wait has retired it.

use gfxlens_analysis::check::{Modes, Order, Outstanding, pipe};
use gfxlens_analysis::counters::Counter;
use gfxlens_analysis::matrix::Forms;
use gfxlens_isa::{File, Flags, Instruction, Name, Register};
use smallvec::SmallVec;

use super::block::SCHEME;

/// Their writes can be mistaken for the scratch base.
pub(super) const SCRATCH_BASE_SGPRS: Register = Register::new(File::Sgpr, 102, 2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Stream {
    /// Vector instructions. No wait retires them, but `v_nop` ages them.
    Slots,
    Load,
    Store,
    Ds,
    Km,
    VmemAddress,
    SmemAddress,
    LdsSources,
    FlatSources,
    BufferSources,
    Core,
    Xdl,
    Trans,
    F64,
}

impl Stream {
    pub const ALL: [Self; 14] = {
        use Stream::*;
        [
            Slots,
            Load,
            Store,
            Ds,
            Km,
            VmemAddress,
            SmemAddress,
            LdsSources,
            FlatSources,
            BufferSources,
            Core,
            Xdl,
            Trans,
            F64,
        ]
    };
    pub const PIPES: [Self; 4] = [Self::Core, Self::Xdl, Self::Trans, Self::F64];

    pub fn counter(self) -> Option<Counter> {
        Some(match self {
            Self::Slots => return None,
            Self::Load => Counter::Load,
            Self::Store => Counter::Store,
            Self::Ds => Counter::Ds,
            Self::Km => Counter::Km,
            Self::VmemAddress | Self::SmemAddress => Counter::X,
            Self::LdsSources | Self::FlatSources | Self::BufferSources => Counter::VmVsrc,
            Self::Core | Self::Xdl | Self::Trans | Self::F64 => Counter::VaVdst,
        })
    }

    /// Those that a wait for `counter` applies to.
    pub fn of(counter: Counter) -> &'static [Self] {
        match counter {
            Counter::Load => &[Self::Load],
            Counter::Store => &[Self::Store],
            Counter::Ds => &[Self::Ds],
            Counter::Km => &[Self::Km],
            Counter::X => &[Self::VmemAddress, Self::SmemAddress],
            Counter::VmVsrc => &[Self::LdsSources, Self::FlatSources, Self::BufferSources],
            Counter::VaVdst => &Self::PIPES,
            Counter::Async | Counter::Tensor => &[],
        }
    }

    fn within(counter: Counter, order: Order) -> Option<Self> {
        match (counter, order) {
            (Counter::X, Order::None) => Some(Self::SmemAddress),
            (_, Order::Flat) => Some(Self::FlatSources),
            (_, Order::Buffer) => Some(Self::BufferSources),
            (_, Order::Xdl) => Some(Self::Xdl),
            (_, Order::Trans) => Some(Self::Trans),
            (_, Order::F64) => Some(Self::F64),
            _ => Self::of(counter).first().copied(),
        }
    }

    /// Otherwise nothing ages in it, and only a wait for 0 retires anything.
    pub fn is_in_order(self) -> bool {
        !matches!(self, Self::Km | Self::SmemAddress)
    }

    /// Whether it tells when a memory access is complete.
    pub fn is_completion(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Ds | Self::Km)
    }

    /// The age at which its counter cannot hold an entry any more.
    pub fn capacity(self) -> i32 {
        self.counter()
            .filter(|_| self.is_in_order())
            .map_or(i32::MAX, |counter| SCHEME.largest(counter).into())
    }
}

bitflags::bitflags! {
    /// The ways to use a register.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(super) struct Uses: u16 {
        const VALU_READ = 1 << 0;
        const VALU_WRITE = 1 << 1;
        /// As A, B, the index or a scale.
        const FACTOR_READ = 1 << 2;
        const ADDEND_READ = 1 << 3;
        const MATRIX_WRITE = 1 << 4;
        const MEMORY_READ = 1 << 5;
        const LDS_WRITE = 1 << 6;
        const VMEM_WRITE = 1 << 7;
        const SCALAR_READ = 1 << 8;
        const SCALAR_WRITE = 1 << 9;

        const VECTOR_WRITES = Self::VALU_WRITE.bits() | Self::MATRIX_WRITE.bits();
        const MATRIX = Self::FACTOR_READ.bits() | Self::ADDEND_READ.bits() | Self::MATRIX_WRITE.bits();
        const MEMORY_WRITES = Self::LDS_WRITE.bits() | Self::VMEM_WRITE.bits();
        const WRITES = Self::VECTOR_WRITES.bits() | Self::MEMORY_WRITES.bits() | Self::SCALAR_WRITE.bits();
    }
}

/// These uses of a register must wait until its instruction has this age in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Guard {
    pub register: Register,
    pub against: Uses,
    pub stream: Stream,
    pub enough: i32,
}

impl Guard {
    fn in_counter(register: Register, is_written: bool, stream: Stream) -> Self {
        let against = match stream.counter() {
            Some(Counter::VaVdst) if is_written => Uses::MEMORY_WRITES | Uses::MEMORY_READ,
            Some(Counter::VaVdst) => Uses::MEMORY_WRITES,
            Some(Counter::X) => Uses::WRITES - Uses::VMEM_WRITE,
            Some(Counter::VmVsrc) => Uses::WRITES,
            _ => Uses::all(),
        };
        Self { register, against, stream, enough: stream.capacity() }
    }

    pub fn of_outstanding(each: &Outstanding) -> Option<Self> {
        Some(Self::in_counter(
            each.register,
            each.is_written,
            Stream::within(each.counter, each.order)?,
        ))
    }

    pub fn is_hit_by(&self, uses: &[(Register, Uses)]) -> bool {
        uses.iter().any(|&(register, how)| {
            self.against.intersects(how) && register.overlaps(self.register)
        })
    }
}

fn is_vmem(instruction: &Instruction) -> bool {
    instruction.is(Flags::FLAT | Flags::VM_CNT)
}

pub(super) fn is_vector(instruction: &Instruction) -> bool {
    instruction.is(Flags::VALU) && !is_vmem(instruction) && !instruction.is(Flags::TENSOR_CNT)
}

pub(super) fn uses(instruction: &Instruction) -> SmallVec<[(Register, Uses); 8]> {
    let (read, write) = match () {
        () if is_vmem(instruction) => (Uses::MEMORY_READ, Uses::VMEM_WRITE),
        () if instruction.is(Flags::DS | Flags::TENSOR_CNT) => (Uses::MEMORY_READ, Uses::LDS_WRITE),
        () if instruction.is(Flags::XDL) => (Uses::FACTOR_READ, Uses::MATRIX_WRITE),
        // The f32 and f64 WMMAs run on the VALU.
        () if instruction.opcode.is_matrix() => {
            (Uses::FACTOR_READ | Uses::VALU_READ, Uses::VECTOR_WRITES)
        }
        () if instruction.is(Flags::VALU) => (Uses::VALU_READ, Uses::VALU_WRITE),
        () => (Uses::SCALAR_READ, Uses::SCALAR_WRITE),
    };
    let addend = if instruction.is(Flags::SWMMAC) { Name::Dst } else { Name::Accumulator };
    let named = instruction.operands.iter().filter_map(|operand| {
        let is_addend = instruction.opcode.is_matrix() && operand.name == addend;
        let read = if is_addend { (read - Uses::FACTOR_READ) | Uses::ADDEND_READ } else { read };
        Some((operand.register()?, operand.access, read))
    });
    let implicit =
        instruction.implicit_accesses().map(|(register, access)| (register, access, read));
    let each = named.chain(implicit).map(|(register, access, read)| {
        let mut how = if access.writes() { write } else { Uses::empty() };
        how |= if access == gfxlens_isa::Access::Write { Uses::empty() } else { read };
        (register, how)
    });
    each.collect()
}

/// The rules of one function.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub modes: Modes,
    pub forms: Forms,
    pub is_a0: bool,
}

impl Rules {
    /// The streams that an instruction enters, each with the entries that it makes.
    pub fn streams(&self, instruction: &Instruction) -> SmallVec<[(Stream, i32); 4]> {
        let mut streams = SmallVec::new();
        if is_vector(instruction) {
            streams.push((Stream::Slots, 1));
            // A scaled WMMA is two operations. The sequencer may discard a `v_nop`.
            let count = 1 + i32::from(instruction.mnemonic().starts_with("v_wmma_scale"));
            let is_counted = self.modes.is_expert && instruction.opcode.stem() != "v_nop";
            streams.extend(
                Stream::within(Counter::VaVdst, pipe(instruction))
                    .filter(|_| is_counted)
                    .map(|pipe| (pipe, count)),
            );
            return streams;
        }
        let has_scalar_result =
            ["s_sendmsg_rtn", "s_get_barrier_state", "s_barrier_signal_isfirst", "s_barrier_leave"]
                .iter()
                .any(|start| instruction.mnemonic().starts_with(start));
        let counters = SCHEME
            .counters(instruction)
            .into_iter()
            .chain(has_scalar_result.then_some(Counter::Km));
        streams.extend(counters.flat_map(Stream::of).map(|&stream| (stream, 1)));
        let is_translated = instruction.is(Flags::VM_CNT | Flags::LGKM_CNT)
            && instruction.is(Flags::LOAD | Flags::STORE);
        let address = match () {
            () if !self.modes.replays || !is_translated || instruction.is(Flags::DS) => None,
            () if instruction.is(Flags::SMEM) => Some(Stream::SmemAddress),
            () => is_vmem(instruction).then_some(Stream::VmemAddress),
        };
        let sources = match () {
            () if !self.modes.is_expert => None,
            () if instruction.is(Flags::DS) => Some(Stream::LdsSources),
            () if instruction.is(Flags::FLAT) => Some(Stream::FlatSources),
            () => is_vmem(instruction).then_some(Stream::BufferSources),
        };
        streams.extend(address.into_iter().chain(sources).map(|stream| (stream, 1)));
        streams
    }

    pub fn guards(&self, instruction: &Instruction) -> Vec<Guard> {
        let mut guards = Vec::new();
        for (stream, _) in self.streams(instruction) {
            for (register, access) in instruction.accesses() {
                let is_state = register.file == File::Special && !register.overlaps(Register::VCC);
                let is_meant = match stream.counter() {
                    None => {
                        guards.extend(
                            self.distances(instruction, register, access.writes())
                                .filter(|_| !is_state),
                        );
                        continue;
                    }
                    Some(Counter::X) => access.reads(),
                    Some(Counter::VmVsrc) => access.reads() && register.is_vector(),
                    Some(Counter::VaVdst) => register.is_vector(),
                    Some(_) => access.writes(),
                };
                guards
                    .extend(is_meant.then(|| Guard::in_counter(register, access.writes(), stream)));
            }
        }
        guards
    }

    /// The W and T rules, with their notes.
    fn distances(
        &self,
        instruction: &Instruction,
        register: Register,
        is_written: bool,
    ) -> impl Iterator<Item = Guard> {
        let form = instruction.is(Flags::XDL).then(|| self.forms.form(instruction)).flatten();
        let k = form.map(|form| {
            i32::from(if self.is_a0 { form.hazard_slots_a0 } else { form.hazard_slots })
        });
        let valu = Uses::VALU_READ | Uses::VALU_WRITE;
        // AMD's optimiser also parts a WMMA from an f32 WMMA or f64 operation that it depends on.
        let is_slow = instruction.opcode.is_matrix() || instruction.mnemonic().contains("_f64");
        let rows = match (k, is_written) {
            (Some(k), true) => [(valu, k), (Uses::FACTOR_READ, k + 1)],
            (Some(k), false) => [(Uses::VALU_WRITE, k); 2],
            (None, true) if instruction.is(Flags::TRANS) => [(valu | Uses::MATRIX, 1); 2],
            (None, false) if instruction.is(Flags::TRANS) => [(Uses::VECTOR_WRITES, 1); 2],
            (None, _) => [(Uses::MATRIX, i32::from(is_slow && is_written)); 2],
        };
        let distinct = rows.into_iter().take(1 + usize::from(rows[0] != rows[1]));
        distinct.filter(|&(_, enough)| enough > 0).map(move |(against, enough)| Guard {
            register,
            against,
            stream: Stream::Slots,
            enough,
        })
    }
}
