//! From one instruction to its nodes.

use gfxlens_isa::syntax::SDWA_DWORD;
use gfxlens_isa::{
    APERTURE_BASE_SOURCES, Access, Flags, Half, InstId, Instruction, Modifier, Name, Opcode,
    Operand, Register, Value,
};
use gfxlens_machine::Computation;
use smallvec::SmallVec;

use super::Builder;
use super::registers::call_results;
use crate::graph::{Graph, KEPT, Origin, Source, ValueId};

const POSITIONS: [Name; 3] = [Name::Src0, Name::Src1, Name::Src2];

/// A VGPR that holds spilled SGPRs has at most one for each lane.
const MAX_LANES: usize = 64;

/// What one operation reads and where its results go. A pair reads all before it writes.
struct Operation {
    computes: Computation,
    sources: SmallVec<[Source; 3]>,
    targets: SmallVec<[Register; 2]>,
}

fn is_followed(register: Register) -> bool {
    !register.overlaps(Register::EXEC) && register != Register::MODE
}

impl Builder<'_> {
    pub(super) fn visit(&mut self, at: InstId) {
        let instruction = &self.function.instructions[at];
        let first = self.read(instruction, instruction.opcode, 0);
        if let Some(dual) = instruction.dual {
            let second = self.read(instruction, dual, 1);
            self.write(at, first);
            self.write(at, second);
        } else if Computation::is_pair(instruction.opcode) {
            [0, 1]
                .into_iter()
                .for_each(|dword| self.write(at, half_of(instruction, &first, dword)));
        } else if !first.sources.is_empty() || !first.targets.is_empty() {
            self.write(at, first);
        }
    }

    fn read(&mut self, instruction: &Instruction, opcode: &Opcode, vopd_half: u8) -> Operation {
        let computes = Computation::of(instruction, opcode);
        let (sources, targets) = (SmallVec::new(), SmallVec::from_iter(call_results(instruction)));
        let mut operation = Operation { computes, sources, targets };
        let operands = || instruction.operands.iter().filter(|each| each.vopd_half == vopd_half);
        let is_positional = !matches!(
            computes,
            Computation::Opaque | Computation::CompareSwap | Computation::PermuteBackward
        );
        let mut positions = POSITIONS;
        if Computation::is_reversed(opcode) {
            positions.swap(0, 1);
        }
        let mut positions = positions.into_iter();
        let mut name_of =
            |name| if is_positional { positions.next().unwrap_or(Name::Src2) } else { name };

        // No idiom looks into a matrix instruction, whose sources are many.
        if !opcode.is_matrix() {
            // The destination of `v_fmac` and its kin is their last source.
            for access in [Access::Read, Access::ReadWrite] {
                for operand in operands().filter(|operand| operand.access == access) {
                    let is_field = !is_positional && operand.register().is_none();
                    if !is_field || operand.name == Name::ScalarOffset {
                        let name = name_of(operand.name);
                        self.read_operand(instruction, operand, name, &mut operation);
                    }
                }
            }
        }
        for operand in operands().filter(|operand| operand.access.writes()) {
            let Some(register) = operand.register() else { continue };
            operation.targets.push(register);
            if operand.access == Access::PartialWrite || register.half != Half::Both {
                let old = &self.state[self.slots.of(register)];
                operation.sources.extend(old.iter().map(|&value| Source::whole(value, KEPT)));
            }
        }
        for (register, access) in instruction.implicit_accesses() {
            // Of a pair, only a selection reads VCC.
            let is_own = instruction.dual.is_none() || computes == Computation::Select;
            if is_followed(register) && is_own {
                if access.reads() && is_positional {
                    let value = self.state[self.slots.of(register).start];
                    operation.sources.push(Source::whole(value, name_of(Name::Src2)));
                }
                operation.targets.extend(access.writes().then_some(register));
            }
        }
        operation
    }

    fn read_operand(
        &mut self,
        instruction: &Instruction,
        operand: &Operand,
        name: Name,
        operation: &mut Operation,
    ) {
        let (first_bit, bits) = part_read(instruction, operand);
        let mut push = |value| operation.sources.push(Source { value, name, first_bit, bits });
        let is_wide_copy = operation.computes == Computation::Copy
            && instruction.register(Name::Dst).is_some_and(|result| result.count == 2)
            && !Computation::is_pair(instruction.opcode);
        let number = match operand.value {
            Value::Register(register) if is_followed(register) => {
                return self.state[self.slots.of(register)].iter().copied().for_each(push);
            }
            Value::Integer(number) if operand.name == Name::Immediate => (number as i16).into(),
            Value::Integer(number) => number,
            Value::Float(number) if is_wide_copy => f64::from(number).to_bits().cast_signed(),
            Value::Float(number) => number.to_bits().into(),
            Value::Null => 0,
            Value::Source(code) if APERTURE_BASE_SOURCES.contains(&code) => {
                return push(Graph::APERTURE);
            }
            _ => return push(Graph::UNKNOWN),
        };
        push(self.constant(number as u32));
        if is_wide_copy {
            push(self.constant((number >> 32) as u32));
        }
    }

    fn write(&mut self, at: InstId, operation: Operation) {
        let Operation { computes, sources, targets } = operation;
        let known = self.known_results(computes, &sources, &targets);
        // The waterfall's matcher looks for the reads of the first lane.
        if known.is_none() || computes == Computation::FirstLane || targets.len() > 1 {
            let node = self.node(computes, at, sources);
            self.nodes[node.index()].half = targets.first().map_or(Half::Both, |first| first.half);
            for &target in &targets {
                self.slots.of(target).for_each(|slot| self.state[slot] = self.result(node));
            }
        }
        if let Some((values, &target)) = known.zip(targets.first()) {
            self.slots.of(target).zip(values).for_each(|(slot, value)| self.state[slot] = value);
        }
    }

    /// The dwords of the destination, if they are values that exist already.
    fn known_results(
        &mut self,
        computes: Computation,
        sources: &[Source],
        targets: &[Register],
    ) -> Option<[ValueId; 2]> {
        let is_plain = |source: &Source| source.bits == 32 && source.name != KEPT;
        let (first, last) = (sources.first()?.value, sources.last()?.value);
        let constant = |value: ValueId| match self.origins[value.index()] {
            Origin::Constant(bits) => Some(bits),
            _ => None,
        };
        match computes {
            _ if !sources.iter().all(is_plain) => None,
            Computation::Copy | Computation::FirstLane => Some([first, last]),
            Computation::ReadLane => self.spilled_to(first, last).map(|value| [value; 2]),
            // Large offsets into scratch are made so.
            Computation::Add if sources.len() == 2 && targets.first()?.count == 1 => {
                let sum = constant(first)?.wrapping_add(constant(last)?);
                Some([self.constant(sum); 2])
            }
            _ => None,
        }
    }

    /// What was last written to a constant `lane` of `vgpr`.
    fn spilled_to(&self, vgpr: ValueId, lane: ValueId) -> Option<ValueId> {
        let write = |value: ValueId| match self.origins[value.index()] {
            Origin::Result(node) => Some(&self.nodes[node.index()])
                .filter(|node| node.computes == Computation::WriteLane),
            _ => None,
        };
        let writes = std::iter::successors(write(vgpr), |later| write(later.value(KEPT)?));
        writes.take(MAX_LANES).find(|node| node.value(Name::Src1) == Some(lane))?.value(Name::Src0)
    }
}

/// The first bit and the number of bits that are read of an operand.
fn part_read(instruction: &Instruction, operand: &Operand) -> (u8, u8) {
    let selection = match operand.name {
        _ if !instruction.is(Flags::SDWA) => SDWA_DWORD,
        Name::Src0 => instruction.modifiers[Modifier::Src0Sel],
        Name::Src1 => instruction.modifiers[Modifier::Src1Sel],
        _ => SDWA_DWORD,
    };
    match (selection, operand.register().map(|register| register.half)) {
        (byte @ 0..4, _) => (8 * byte as u8, 8),
        (4, _) | (_, Some(Half::Low)) => (0, 16),
        (5, _) | (_, Some(Half::High)) => (16, 16),
        _ => (0, 32),
    }
}

/// The operation that gives one dword of a packed instruction's result.
fn half_of(instruction: &Instruction, both: &Operation, dword: u16) -> Operation {
    let is_move = both.computes == Computation::Copy;
    let field = if dword == 0 || is_move { Modifier::OpSel } else { Modifier::OpSelHi };
    let selected = |(name, position): (Name, u16)| {
        let is_high = instruction.modifiers[field] >> position & 1;
        let dwords = both.sources.iter().filter(|source| source.name == name);
        dwords.take(1 + usize::from(is_high)).last().filter(|_| !is_move || position == dword)
    };
    let target = |both: &Register| Register::new(both.file, both.first + dword, 1);
    Operation {
        computes: both.computes,
        sources: POSITIONS.into_iter().zip(0..).filter_map(selected).copied().collect(),
        targets: both
            .targets
            .first()
            .filter(|both| dword < both.count.into())
            .map(target)
            .into_iter()
            .collect(),
    }
}
