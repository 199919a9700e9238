//! VGPRs above 255. An operand holds eight bits; `s_set_vgpr_msb` sets two more for each of the
//! three sources and the result, until it is set again (LLVM's `AMDGPULowerVGPREncoding`).

use crate::function::{Function, Gap, GapKind};
use crate::id::{BlockId, IdVec, InstId};
use crate::instruction::Instruction;
use crate::opcode::Flags;
use crate::operand::{Name, Value};
use crate::register::File;
use crate::syntax::{HW_REG_MODE, HWREG_FIELDS};

/// The place of the fields in MODE, where the result's comes first.
const MODE_SHIFT: u32 = 12;

/// The low byte of the immediate, and which of its bits differ between paths.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    fields: u8,
    unknown: u8,
}

impl State {
    fn join(self, other: Self) -> Self {
        let unknown = self.unknown | other.unknown | (self.fields ^ other.fields);
        Self { fields: self.fields & !unknown, unknown }
    }

    fn after(self, instruction: &Instruction) -> Self {
        const UNKNOWN: State = State { fields: 0, unknown: 0xff };
        let known =
            |fields: Option<u8>| fields.map_or(UNKNOWN, |fields| Self { fields, unknown: 0 });
        if !instruction.is(Flags::SIDEFX | Flags::CALL) {
            return self;
        }
        let hwreg = instruction
            .integer(Name::Immediate)
            .map(|bits| HWREG_FIELDS.map(|field| field.extract(bits as u16)));
        let hwreg = hwreg.filter(|&[id, ..]| id == HW_REG_MODE);
        match (instruction.mnemonic(), hwreg) {
            ("s_set_vgpr_msb", _) => {
                known(instruction.integer(Name::Immediate).map(|immediate| immediate as u8))
            }
            // The immediate form overwrites the fields whatever range of bits it names.
            ("s_setreg_imm32_b32", Some(_)) => known(
                instruction
                    .integer(Name::Constant)
                    .map(|mode| ((mode >> MODE_SHIFT) as u8).rotate_right(2)),
            ),
            ("s_setreg_b32", Some([_, offset, size_less_one])) => {
                let written = ((2i64 << size_less_one) - 1) << offset;
                if (written >> MODE_SHIFT) as u8 == 0 { self } else { UNKNOWN }
            }
            // By the calling convention, a function returns with the fields at 0.
            _ if instruction.is(Flags::CALL) => Self::default(),
            _ => self,
        }
    }
}

fn at_entries(function: &Function) -> IdVec<BlockId, State> {
    let pass = |block: BlockId, state: &mut State| {
        let instructions = &function.instructions[function.blocks[block].instructions.clone()];
        *state = instructions.iter().fold(*state, State::after);
    };
    function.solve_forward(State::default(), pass, |known, &other| {
        let joined = known.join(other);
        std::mem::replace(known, joined) != joined
    })
}

impl Function {
    /// The fields of `s_set_vgpr_msb` before and after each instruction. `None` if any is not known.
    pub fn msb_states(&self) -> IdVec<InstId, [Option<u8>; 2]> {
        let mut states = Vec::with_capacity(self.instructions.len());
        for (block, mut state) in self.blocks.iter().zip(at_entries(self)) {
            for instruction in &self.instructions[block.instructions.clone()] {
                let pair = [state, state.after(instruction)];
                states.push(pair.map(|state| (state.unknown == 0).then_some(state.fields)));
                state = pair[1];
            }
        }
        states.into()
    }
}

impl Instruction {
    /// The bits of `s_set_vgpr_msb` that apply to its operands.
    pub fn msb_mask(&self) -> u8 {
        let vgprs = self.operands.iter().filter(|operand| {
            operand.register().is_some_and(|register| register.file == File::Vgpr)
        });
        let fields = vgprs.filter_map(|operand| self.spec_of(operand)?.msb_field);
        fields.fold(0, |mask, field| mask | 3 << (2 * field))
    }
}

pub(super) fn resolve(function: &mut Function) {
    let at_entry = at_entries(function);
    let Function { instructions, blocks, gaps, positions, .. } = function;
    for (block, mut state) in blocks.iter().zip(at_entry) {
        for at in block.instructions.clone() {
            if !apply(state, &mut instructions[at]) {
                let cause = "its VGPRs are not known, since the state of s_set_vgpr_msb is not the same on all paths";
                gaps.push(Gap::new(positions[at], GapKind::UnknownMsb, cause.into()));
            }
            state = state.after(&instructions[at]);
        }
    }
}

/// Returns whether every field that the instruction uses is known.
fn apply(state: State, instruction: &mut Instruction) -> bool {
    let mut is_known = true;
    for index in (0..instruction.operands.len()).take_while(|_| state != State::default()) {
        let field =
            instruction.spec_of(&instruction.operands[index]).and_then(|spec| spec.msb_field);
        if let (Some(field), Value::Register(register)) =
            (field, &mut instruction.operands[index].value)
            && register.file == File::Vgpr
        {
            register.first += 256 * u16::from(state.fields >> (2 * field) & 3);
            is_known &= state.unknown >> (2 * field) & 3 == 0;
        }
    }
    is_known
}
