//! What one instruction asks of the compute unit that its wave shares with others.

use gfxlens_isa::{Flags, Instruction, Name};
use gfxlens_target::WaveSize;

use crate::alu::Alu;
use crate::effects::Described;
use crate::kinds::Kinds;
use crate::machine::Machine;
use crate::matrix::{Form, Formats};
use crate::memory::{Direction, MemoryAccess, Path};
use crate::op::Op;
use crate::pattern::matches_any;
use crate::sequences::nop_wait_states;
use crate::sharing::{AccessCost, After, Port, Sharing, Transfer};
use crate::timing::Pipeline;

/// More than any load or store moves for a lane. It bounds the cost of an image instruction.
const MAX_DWORDS: u16 = 16;

/// How a kernel's waves are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// Their lanes.
    pub wave_size: WaveSize,
    /// Whether a workgroup is spread over the two CUs of a WGP.
    pub is_wgp_mode: bool,
}

/// What an instruction asks for, in clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    /// Until its wave can issue the next instruction.
    pub wave_clocks: u16,
    /// The vector port.
    pub vector_clocks: u16,
    /// The TRANS unit, or the part of `vector_clocks` that is for a TRANS.
    pub trans_clocks: u16,
    /// The matrix unit.
    pub matrix_clocks: u16,
    /// For how long no wave of the SIMD can issue an LDS or global instruction.
    pub closes_memory_clocks: u16,
    /// If it waits for the matrix unit to finish, for how much longer.
    pub behind_matrix_clocks: Option<u16>,
    /// If it waits for the TRANS unit to finish, for how much longer.
    pub behind_trans_clocks: Option<u16>,
    /// From its start until its result can be read.
    pub latency_clocks: u16,
    /// The bus and the pipes.
    pub access: AccessCost,
    /// What it has under way to or from memory.
    pub bytes: u16,
    /// The registers that it loads, each of 32 lanes.
    pub loaded_registers: u16,
    /// For each [`Port`], from its start until its wave can use that.
    pub gap_clocks: [u16; Port::ALL.len()],
}

/// What the tables of a GPU say of a vector opcode.
#[derive(Clone, Copy)]
pub(crate) struct VectorFacts {
    is_behind_matrix: bool,
    doubles_in_wave64: bool,
}

impl Port {
    /// The one that an instruction issues through.
    pub fn of(op: Op) -> Self {
        match op {
            Op::Vector(_) | Op::Matrix | Op::MatrixScale | Op::VNop => Self::Vector,
            Op::Memory(access) => match access.path {
                Path::Scalar => Self::Scalar,
                Path::Ds => Self::Lds,
                _ => Self::Global,
            },
            Op::Scalar(scalar) if scalar.alu == Alu::SetPriority => Self::Internal,
            Op::Scalar(_) | Op::GetPc | Op::GetReg | Op::SetReg => Self::Scalar,
            Op::Branch(_) => Self::Branch,
            _ => Self::Internal,
        }
    }
}

impl Machine {
    /// `None` if it is not known how waves share this GPU. `is_taken` is about a branch.
    pub fn demand(&self, described: Described<'_>, is_taken: bool, mode: Mode) -> Option<Demand> {
        let pipeline = self.timing?;
        let (sharing, step) = (pipeline.sharing?, pipeline.clocks_per_step as u16);
        let instruction = described.instruction;
        let plain = Demand { wave_clocks: step, ..Demand::default() };
        let (mut demand, after) = match (described.op, Port::of(described.op)) {
            (Op::Matrix, _) => {
                let form = self.form(instruction)?;
                (matrix(instruction, form, sharing, step), Some(After::Matrix))
            }
            (_, Port::Vector) => {
                (self.vector(described, pipeline, sharing, mode), Some(After::Valu))
            }
            (Op::Memory(access), Port::Lds | Port::Global) => {
                (transfer(instruction, access, sharing, mode, step), Some(After::Access))
            }
            (Op::Scalar(_), Port::Scalar) => (plain, Some(After::Salu)),
            (Op::Branch(_), _) if is_taken => (plain, Some(After::TakenBranch)),
            (Op::Branch(_), _) => (plain, Some(After::UntakenBranch)),
            (Op::SNop, _) => {
                let wave_clocks = step * u16::from(nop_wait_states(instruction));
                (Demand { wave_clocks, ..plain }, None)
            }
            _ => (plain, None),
        };
        let writes_sgpr = described.kinds.contains(Kinds::VALU | Kinds::WRITES_SGPR);
        let applies = |kind| Some(kind) == after || (writes_sgpr && kind == After::ValuWritingSgpr);
        let last_step = demand.vector_clocks.saturating_sub(step);
        for gap in sharing.gaps.iter().filter(|gap| applies(gap.after)) {
            for &port in gap.before {
                let clocks = &mut demand.gap_clocks[port as usize];
                *clocks = (*clocks).max(last_step + gap.clocks);
            }
        }
        Some(demand)
    }

    fn vector(
        &self,
        described: Described<'_>,
        pipeline: &Pipeline,
        sharing: &Sharing,
        mode: Mode,
    ) -> Demand {
        let (instruction, step) = (described.instruction, pipeline.clocks_per_step as u16);
        let facts = self.vector_facts.get(instruction.opcode, || {
            let is = |patterns| matches_any(patterns, instruction.opcode.stem());
            VectorFacts {
                is_behind_matrix: is(sharing.behind_matrix.0),
                doubles_in_wave64: sharing.full_rate_in_wave64.is_some_and(|quick| !is(quick)),
            }
        });
        let cost = self.cost(instruction).unwrap_or(pipeline.valu_cost());
        let halves = 1 + u16::from(facts.doubles_in_wave64 && mode.wave_size == WaveSize::Wave64);
        let unit_clocks = halves * step * u16::from(cost.unit);
        // The TRANS unit has no f64.
        let is_trans = described.kinds & (Kinds::TRANS | Kinds::F64) == Kinds::TRANS;
        let has_own_unit = is_trans && sharing.has_trans_unit;
        let vector_clocks = if has_own_unit { halves * step } else { unit_clocks };
        Demand {
            wave_clocks: if sharing.queues.vector_places > 0 { step } else { vector_clocks },
            vector_clocks,
            trans_clocks: if is_trans { unit_clocks } else { 0 },
            behind_matrix_clocks: facts.is_behind_matrix.then_some(sharing.behind_matrix.1),
            behind_trans_clocks: has_own_unit.then_some(0),
            latency_clocks: step * u16::from(cost.latency) + unit_clocks - unit_clocks / halves,
            ..Demand::default()
        }
    }
}

fn matrix(instruction: &Instruction, form: Form, sharing: &Sharing, step: u16) -> Demand {
    let clocks = form.clocks as u16;
    // Without a window, the multiply runs on the VALU.
    let until = |letters: &[char]| form.window.find(letters).map(|stage| stage as u16 * step);
    // The scales are loaded by an instruction of their own, which stands before the multiply.
    let is_scaled = instruction.operand(Name::ScaleA).is_some();
    let scale_clocks = if is_scaled { step } else { 0 };
    let is_slower = is_scaled && Formats::of(instruction) == Formats::Any;
    Demand {
        wave_clocks: step + scale_clocks,
        vector_clocks: until(&['I']).unwrap_or(clocks) + scale_clocks,
        matrix_clocks: clocks + if is_slower { sharing.scaled_8_bit_clocks } else { 0 },
        closes_memory_clocks: until(&['E', 'I']).map_or(0, |clocks| clocks + scale_clocks),
        behind_matrix_clocks: Some(0),
        behind_trans_clocks: sharing.has_trans_unit.then_some(step),
        latency_clocks: clocks + sharing.matrix_result_clocks,
        ..Demand::default()
    }
}

fn transfer(
    instruction: &Instruction,
    access: MemoryAccess,
    sharing: &Sharing,
    mode: Mode,
    step: u16,
) -> Demand {
    let name = instruction.mnemonic();
    let registers = |name| instruction.register(name).map_or(0, |each| u16::from(each.count));
    let (loaded, stored) = (registers(Name::Dst), registers(Name::Data) + registers(Name::Data1));
    let dwords = match access.direction {
        Direction::Control | Direction::Nop => 0,
        Direction::ToLds if name.contains("dwordx4") => 4,
        Direction::ToLds if name.contains("dwordx3") => 3,
        _ => loaded.max(stored).clamp(1, MAX_DWORDS),
    };
    let transfer = Transfer {
        is_lds: instruction.is(Flags::DS),
        direction: access.direction,
        dwords,
        lanes: mode.wave_size.lanes() as u16,
        is_transposed: name.contains("_tr_"),
        is_wgp_mode: mode.is_wgp_mode,
    };
    let access = (sharing.access_cost)(transfer);
    Demand {
        wave_clocks: access.wave_clocks.max(step),
        access,
        bytes: transfer.bytes(),
        loaded_registers: loaded.min(MAX_DWORDS) * transfer.lanes / 32,
        ..Demand::default()
    }
}
