//! Which lanes and which bits of its vector registers an instruction uses.

use gfxlens_isa::{
    Access, Flags, Form, Half, Instruction, Modifier, Name, Operand, Register, Value,
};

use crate::alu::Alu;
use crate::effects::Described;
use crate::kinds::Kinds;
use crate::memory::{Direction, Path};
use crate::op::Op;

/// The lanes whose values an instruction's results may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LanesRead {
    /// Each active lane reads its own.
    Active,
    /// All. It makes sense only in a wave whose lanes were all launched.
    FullWave,
    /// Any, active or not.
    Any,
}

/// What a write leaves of a register's old value in the active lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// Nothing.
    Whole,
    /// Nothing of this half. The other one may be kept or cleared.
    Half(Half),
    /// Perhaps any of it.
    Part,
}

impl Described<'_> {
    /// What is not known to stay within a lane may read any.
    pub fn lanes_read(self) -> LanesRead {
        let name = self.instruction.mnemonic();
        let crossing = Kinds::DPP | Kinds::PERMLANE | Kinds::READLANE | Kinds::WRITELANE;
        match self.op {
            Op::Matrix => LanesRead::FullWave,
            // A lane can take its scale from the other half of the wave.
            Op::Vector(_) if name.starts_with("v_cvt_scale_") => LanesRead::FullWave,
            _ if self.instruction.is(Flags::GRAPHICS) => LanesRead::Any,
            Op::Vector(_) if !self.kinds.intersects(crossing) => LanesRead::Active,
            Op::Memory(_) if name.contains("_tr") => LanesRead::FullWave,
            Op::Memory(access)
                if access.direction != Direction::Permute
                    && access.path != Path::Image
                    && !self.instruction.is(Flags::GWS) =>
            {
                LanesRead::Active
            }
            _ => LanesRead::Any,
        }
    }

    /// Whether it is a vector comparison, whose mask is 0 in the inactive lanes.
    pub fn writes_lane_mask(self) -> bool {
        self.instruction.mnemonic().starts_with("v_cmp")
    }

    /// For an operand that it writes.
    pub fn overwrite(self, register: Register, access: Access) -> Overwrite {
        let instruction = self.instruction;
        // A block load writes the VGPRs that M0 selects, and that conversion inserts one byte.
        let name = instruction.mnemonic();
        let is_partial = access == Access::PartialWrite
            || name.ends_with("_load_block")
            || name.starts_with("v_cvt_pkaccum_")
            || instruction.modifiers[Modifier::Tfe] != 0
            || instruction.is(Flags::GRAPHICS);
        match register.half {
            _ if is_partial => Overwrite::Part,
            _ if !register.is_vector() => Overwrite::Whole,
            Half::Low | Half::High => Overwrite::Half(register.half),
            _ if self.kinds.contains(Kinds::PARTIAL_WRITE) => Overwrite::Part,
            _ if register.count == 1 && has_16_bit_result(instruction, self.op) => {
                Overwrite::Half(Half::Low)
            }
            Half::Both => Overwrite::Whole,
        }
    }
}

/// Before gfx11 the tables do not tell, and whether the high half is kept differs from opcode to opcode.
fn has_16_bit_result(instruction: &Instruction, op: Op) -> bool {
    let stem = instruction.opcode.stem();
    let is_type =
        |word: &&str| word.trim_start_matches(['b', 'f', 'i', 'u', 'p']).parse::<u8>().is_ok();
    // The first type in a name is that of the result.
    let result = stem.split('_').find(is_type).unwrap_or_default();
    match op {
        Op::Vector(_) if stem.contains("_pk") => {
            stem.starts_with("v_ashr_pk") || stem.starts_with("v_sat_pk")
        }
        Op::Vector(_) => result.ends_with("16"),
        _ => stem.contains("d16"),
    }
}

/// The part of a source that matters. Packed FP32 names a pair even where `op_sel` and `op_sel_hi` both pick the
/// same dword of it.
#[inline]
pub fn selected_dwords(
    instruction: &Instruction,
    operand: &Operand,
    register: Register,
) -> Register {
    if !instruction.is(Flags::OP_SEL_HI) || register.count != 2 || operand.access != Access::Read {
        return register;
    }
    let source = operand.name.modifier_bit().unwrap_or(0);
    let bit = |modifier| instruction.modifiers[modifier] >> source & 1;

    let is_single = bit(Modifier::OpSel) == bit(Modifier::OpSelHi)
        || Op::of(instruction).alu().is_some_and(|op| op.alu == Alu::PackedMov);
    if is_single && !instruction.opcode.is_matrix() {
        Register::new(register.file, register.first + bit(Modifier::OpSel), 1)
    } else {
        register
    }
}

/// A source of scalar logic. In 64 bits, the literal 0xffffffff is extended with zeros, and so is not -1.
pub fn mask_source(instruction: &Instruction, name: Name) -> Option<Value> {
    let is_wide = Op::of(instruction).alu().is_some_and(|op| op.is_64_bits);
    let operand = instruction.operands.iter().find(|operand| operand.name == name)?;
    Some(match operand.value {
        Value::Integer(bits) if is_wide && operand.form == Form::Literal => {
            Value::Integer(i64::from(bits as u32))
        }
        value => value,
    })
}
