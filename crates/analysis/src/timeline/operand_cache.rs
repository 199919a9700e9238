//! The steps that an ALU instruction loses because several of its sources lie in one register bank.
//!
//! A VGPR that was read lately in the same place comes from a cache, and not from its bank. What the
//! cache holds follows from the order of the instructions alone, so the losses are found once for a body.

use gfxlens_isa::{File, Half, Instruction, Modifier, Name, Operand, Register};
use gfxlens_machine::timing::OperandCache;

use super::op::{Class, TimedOp};

/// Sets `bank_steps` to what each instruction loses once the loop has been round.
pub(super) fn charge(rules: OperandCache, instructions: &[&Instruction], ops: &mut [TimedOp]) {
    let mut cache = Cache::new(rules);
    for _round in 0..2 {
        for (instruction, op) in instructions.iter().zip(&mut *ops) {
            if op.class.is_alu() {
                let steps = cache.read(instruction, op.class == Class::Matrix);
                op.bank_steps = if op.class == Class::Matrix { 0 } else { steps };
            }
            let results = instruction.named_accesses().filter(|(_, access)| access.writes());
            results.for_each(|(register, _)| cache.forget(register));
        }
    }
}

/// Whether a VOPD pair breaks a rule of the short encoding. Its size does not say so in a listing.
fn needs_long_pair(pair: &Instruction) -> bool {
    let register = |name, half| {
        let is_meant = |each: &&Operand| each.name == name && each.vopd_half == half;
        pair.operands.iter().find(is_meant).and_then(Operand::register)
    };
    let clashes = |name, banks| {
        let both = register(name, 0).zip(register(name, 1));
        both.is_some_and(|(x, y)| {
            x.is_vector() && y.is_vector() && x != y && x.first % banks == y.first % banks
        })
    };
    pair.modifiers[Modifier::Neg] != 0
        || pair.operands.iter().any(|operand| operand.name == Name::Src2)
        || [(Name::Dst, 2), (Name::Src0, 4), (Name::Src1, 4)]
            .iter()
            .any(|&(name, banks)| clashes(name, banks))
}

/// Each source with its place among LLVM's operands, by which AMD's simulator chooses the port. There
/// the field for a source's `neg` has a place too, and the addend of `v_fmac` comes last.
fn sources(instruction: &Instruction, is_matrix: bool) -> impl Iterator<Item = (usize, &Operand)> {
    let is_long = !is_matrix && (instruction.dual.is_none() || needs_long_pair(instruction));
    let is_source = move |operand: &&Operand| match operand.name {
        name if is_matrix => matches!(name, Name::MatrixA | Name::MatrixB),
        Name::CarryOut => false,
        Name::Dst => operand.access.reads(),
        _ => true,
    };
    let part = move |(half, is_result)| {
        let is_in_part =
            move |each: &&Operand| each.vopd_half == half && (each.name == Name::Dst) == is_result;
        instruction.operands.iter().filter(is_in_part).filter(is_source)
    };
    let parts = [(0, false), (0, true), (1, false), (1, true)];
    parts.into_iter().flat_map(part).scan(0, move |next, operand| {
        let opcode =
            instruction.dual.filter(|_| operand.vopd_half == 1).unwrap_or(instruction.opcode);
        let is_mask =
            operand.name == Name::Src2 && operand.register().is_some_and(|it| !it.is_vector());
        let has_field =
            is_long && opcode.takes(Modifier::Neg) && operand.name != Name::Dst && !is_mask;
        *next += usize::from(has_field) + 1;
        Some((*next - 1, operand))
    })
}

struct Cache {
    rules: OperandCache,
    /// For each bank and port, its VGPRs, the one that was read last at the end.
    lines: Vec<Vec<u16>>,
    /// The distinct registers that the present instruction reads from their banks.
    from_banks: Vec<(File, u16)>,
}

impl Cache {
    fn new(rules: OperandCache) -> Self {
        Self {
            rules,
            lines: vec![Vec::new(); rules.vgpr_banks * rules.ports],
            from_banks: Vec::new(),
        }
    }

    fn lines_of(&mut self, vgpr: u16) -> &mut [Vec<u16>] {
        let bank = usize::from(vgpr) % self.rules.vgpr_banks;
        &mut self.lines[bank * self.rules.ports..][..self.rules.ports]
    }

    /// Whether the port had `vgpr`, as it has from now on.
    fn touch(&mut self, vgpr: u16, place: usize) -> bool {
        let OperandCache { ports, depth, .. } = self.rules;
        let line = &mut self.lines_of(vgpr)[place % ports];
        let found = line.iter().position(|&held| held == vgpr);
        if let Some(at) = found.or((line.len() == depth).then_some(0)) {
            line.remove(at);
        }
        line.push(vgpr);
        found.is_some()
    }

    fn forget(&mut self, register: Register) {
        if register.file == File::Vgpr && register.half == Half::Both {
            for vgpr in register.numbers() {
                self.lines_of(vgpr).iter_mut().for_each(|line| line.retain(|&held| held != vgpr));
            }
        }
    }

    /// The steps that the fullest bank of each file needs beyond its first.
    fn read(&mut self, instruction: &Instruction, is_matrix: bool) -> u8 {
        self.from_banks.clear();
        for (place, operand) in sources(instruction, is_matrix) {
            // The simulator counts no half of a register.
            let Some(register) = operand.register().filter(|each| each.half == Half::Both) else {
                continue;
            };
            for number in register.numbers() {
                let is_cached = register.file == File::Vgpr && self.touch(number, place);
                if !is_cached && !is_matrix && !self.from_banks.contains(&(register.file, number)) {
                    self.from_banks.push((register.file, number));
                }
            }
        }
        let lost = |file, banks: usize| {
            let bank =
                |&(of, number): &(File, u16)| (of == file).then(|| usize::from(number) % banks);
            let all = self.from_banks.iter().filter_map(bank);
            let sharing = all.clone().map(|one| all.clone().filter(|&other| other == one).count());
            sharing.max().map_or(0, |most| most as u8 - 1)
        };
        lost(File::Vgpr, self.rules.vgpr_banks) + lost(File::Sgpr, self.rules.sgpr_banks)
    }
}
