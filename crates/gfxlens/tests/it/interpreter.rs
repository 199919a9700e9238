//! Runs a function on made-up values, to judge `verify` by something that shares nothing with it.
//!
//! Each result is a hash of the opcode and of all that it reads. Only the operations on lane masks compute for real.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use gfxlens_isa::{
    Access, File, Flags, Flow, Function, InstId, Instruction, Modifier, Name, Register, Value,
};
use gfxlens_machine::{Alu, Branch, ExecForm, Op, selected_dwords};

const LANES: usize = 4;
const ALL_LANES: u64 = (1 << LANES) - 1;
const MAX_BRANCHES: usize = 12;

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

struct Wave {
    seed: u64,
    registers: HashMap<(File, u16), [u64; LANES]>,
    /// What each store and other access to memory was given.
    effects: Vec<u64>,
}

/// What a run leaves for others to see, in no particular order.
pub fn effects(function: &Function, seed: u64) -> Vec<u64> {
    let mut wave = Wave { seed, registers: HashMap::new(), effects: Vec::new() };
    wave.registers.insert((File::Special, Register::EXEC.first), [ALL_LANES; LANES]);
    let (mut at, mut branches) = (InstId::FIRST, 0);
    while at < function.instructions.end() && branches < MAX_BRANCHES {
        let instruction = &function.instructions[at];
        let parts = instruction.halves().map_or(vec![instruction.clone()], Vec::from);
        let results: Vec<_> = parts.iter().flat_map(|part| wave.results(part)).collect();
        wave.registers.extend(results);
        let is_taken = match Op::of(instruction) {
            Op::Branch(Branch::IfExec(has_lanes)) => (wave.exec() != 0) == has_lanes,
            _ => hash((seed, branches)).is_multiple_of(2),
        };
        branches += usize::from(function.flows[at] != Flow::Next);
        at = match function.flows[at] {
            Flow::Jump(target) => target,
            Flow::Branch(target) if is_taken => target,
            Flow::Exit => break,
            _ => at + 1,
        };
    }
    wave.effects.sort_unstable();
    wave.effects
}

impl Wave {
    fn get(&self, file: File, number: u16) -> [u64; LANES] {
        let is_vector = Register::new(file, number, 1).is_vector();
        let initial = |lane| hash((self.seed, file, number, if is_vector { lane } else { 0 }));
        self.registers.get(&(file, number)).copied().unwrap_or_else(|| std::array::from_fn(initial))
    }

    fn exec(&self) -> u64 {
        self.get(File::Special, Register::EXEC.first)[0] & ALL_LANES
    }

    fn results(&mut self, instruction: &Instruction) -> Vec<((File, u16), [u64; LANES])> {
        let (op, name, exec) = (Op::of(instruction), instruction.opcode.stem(), self.exec());
        if op.is_filler() {
            return Vec::new();
        }
        let named =
            instruction.operands.iter().filter(|it| it.access.reads() && it.name != Name::Target);
        let mut sources: Vec<[u64; LANES]> = Vec::new();
        for operand in named {
            match operand.register().map(|it| selected_dwords(instruction, operand, it)) {
                Some(it) => sources.extend(it.numbers().map(|number| self.get(it.file, number))),
                None => sources.push([hash(operand.value); LANES]),
            }
        }
        let is_carrier = |register: Register| {
            [Register::VCC, Register::SCC].iter().any(|it| it.overlaps(register))
        };
        for (register, _) in
            instruction.implicit_accesses().filter(|it| it.1.reads() && is_carrier(it.0))
        {
            sources.extend(register.numbers().map(|number| self.get(register.file, number)));
        }
        let crosses = instruction.is(Flags::MATRIX | Flags::DPP)
            || name.contains("lane")
            || name.contains("permute");
        let kind = (name, &instruction.modifiers);
        let value = |lane: usize| match crosses {
            true => hash((kind, lane, &sources)),
            false => hash((kind, sources.iter().map(|source| source[lane]).collect::<Vec<_>>())),
        };
        let is_active = |lane: usize| {
            exec >> lane & 1 == 1 || !instruction.is(Flags::VALU | Flags::DS | Flags::VM_CNT)
        };
        let of_active: Vec<u64> = (0..LANES).filter(|&lane| is_active(lane)).map(value).collect();
        if op.memory().is_some()
            && !instruction.is(Flags::SMEM)
            && instruction.modifiers[Modifier::Lds] == 0
        {
            self.effects.push(hash(&of_active));
        }
        let mask = self.mask(instruction).or_else(|| {
            let bits =
                (0..LANES).filter(|&lane| is_active(lane)).map(|lane| (value(lane) & 1) << lane);
            name.starts_with("v_cmp").then(|| bits.sum())
        });
        let saves = op.alu().is_some_and(|it| it.exec == ExecForm::Saves);
        let mut results = Vec::new();
        for (register, access) in instruction.accesses().filter(|it| it.1.writes()) {
            for (index, number) in register.numbers().enumerate() {
                let (old, salt) = (self.get(register.file, number), (results.len(), register.half));
                let lanes =
                    std::array::from_fn(|lane| match mask.filter(|_| register != Register::SCC) {
                        Some(_) if index > 0 => 0,
                        Some(_) if saves && !register.overlaps(Register::EXEC) => exec,
                        Some(mask) => mask,
                        None if !register.is_vector() => hash((salt, &of_active)),
                        None if !is_active(lane) => old[lane],
                        None => hash((
                            salt,
                            value(lane),
                            (access == Access::PartialWrite).then_some(old[lane]),
                        )),
                    });
                results.push(((register.file, number), lanes));
            }
        }
        results
    }

    /// The result of a scalar operation that may be on lane masks. The upper dword of a pair is left out.
    fn mask(&self, instruction: &Instruction) -> Option<u64> {
        let Op::Scalar(op) = Op::of(instruction) else { return None };
        let source = |name| match instruction.operand(name)? {
            Value::Register(register) => Some(self.get(register.file, register.first)[0]),
            Value::Integer(number) => Some(number as u64),
            _ => None,
        };
        let first = source(Name::Src0)?;
        let second =
            if op.exec == ExecForm::Plain { source(Name::Src1) } else { Some(self.exec()) };
        match op.alu {
            _ if !op.is_bitwise => None,
            Alu::Mov => Some(first),
            Alu::And => Some(first & second?),
            Alu::AndNot => Some(first & !second?),
            Alu::Or => Some(first | second?),
            Alu::Xor => Some(first ^ second?),
            _ => None,
        }
    }
}

/// Whether the two have the same effects in some runs.
pub fn agree(before: &Function, after: &Function) -> bool {
    (0..6).all(|seed| effects(before, seed) == effects(after, seed))
}
