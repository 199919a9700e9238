//! From an ALU instruction to its formula and operands.

use gfxlens_isa::{
    Access, Flags, Form, Half, Instruction, Modifier, Name, Opcode, Operand, Register, Value,
};
use smallvec::{SmallVec, smallvec};

use super::formulas::{self, Flag};
use super::number::{Formula, Number, Type};
use super::{
    Bitwise, Calculation, Condition, Crossing, Dependence, Destination, Field, LDS_APERTURE, Logic,
    Operation, Pattern, Place, SCRATCH_APERTURE, Source,
};
use crate::counters::Scheme;

/// The scalar codes of `src_shared_base` and `src_private_base`.
const APERTURES: [(u8, u64); 2] = [(235, LDS_APERTURE), (237, SCRATCH_APERTURE)];

/// An instruction, or one half of a VOPD pair.
#[derive(Clone, Copy)]
pub(super) struct Lowering<'a> {
    pub instruction: &'a Instruction,
    pub half: u8,
    pub scheme: Scheme,
    pub lanes: u8,
}

impl Lowering<'_> {
    fn opcode(&self) -> &'static Opcode {
        self.instruction.dual.filter(|_| self.half == 1).unwrap_or(self.instruction.opcode)
    }

    fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.instruction.operands.iter().filter(|operand| operand.vopd_half == self.half)
    }

    fn operand(&self, name: Name) -> Option<&Operand> {
        self.operands().find(|operand| operand.name == name)
    }

    fn register(&self, name: Name) -> Option<Register> {
        self.operand(name)?.register()
    }

    fn modifier(&self, modifier: Modifier) -> u16 {
        self.instruction.modifiers[modifier]
    }

    /// VCC or EXEC, as wide as the wave.
    fn mask(&self, pair: Register) -> Register {
        Register { count: self.lanes / 32, ..pair }
    }

    /// The mask of this name, which is VCC unless it is given. `None` for `null`.
    fn named_mask(&self, name: Name) -> Option<Register> {
        self.operand(name).map_or(Some(self.mask(Register::VCC)), Operand::register)
    }

    fn place(&self, operand: &Operand, wanted: Type) -> Place {
        let is_wide = wanted.bits == 64;
        match operand.value {
            _ if operand.form == Form::IsZero => Place::Unknown,
            Value::Register(register) if wanted.bits == 1 => Place::LaneBit(register),
            Value::Register(register) if is_wide && register.count != 2 => Place::Unknown,
            Value::Register(register) => Place::Register(register),
            Value::Integer(1.. | ..-1) if wanted.bits == 1 => Place::Unknown,
            Value::Integer(number) if operand.name == Name::Immediate => {
                let is_signed = self.opcode().stem().ends_with("_i32");
                Place::Constant(if is_signed { number as i16 as u64 } else { number as u16 as u64 })
            }
            // Only a signed operation extends the sign of a 32-bit literal.
            Value::Integer(number) if operand.form == Form::Literal && !wanted.is_signed => {
                Place::Constant((number as u32).into())
            }
            Value::Integer(number) => Place::Constant(number.cast_unsigned()),
            Value::Float(number) if wanted.bits == 32 => Place::Constant(number.into_bits()),
            Value::Null => Place::Constant(0),
            Value::Source(code) if is_wide => (APERTURES.iter().find(|each| each.0 == code))
                .map_or(Place::Unknown, |(_, aperture)| Place::Constant(aperture << 32)),
            Value::Symbolic => Place::Symbol,
            Value::Float(_) | Value::Source(_) => Place::Unknown,
        }
    }

    fn source(&self, operand: &Operand, wanted: Type) -> Source {
        let mut source = Source::plain(self.place(operand, wanted), wanted.bits);
        let Some(bit) = operand.name.modifier_bit().filter(|&bit| bit < 3 && wanted.bits > 1)
        else {
            return source;
        };
        let has = |modifier| self.modifier(modifier) >> (bit + 4 * self.half) & 1 == 1;
        let half = operand.register().map_or(Half::Both, |register| register.half);
        if self.instruction.is(Flags::SDWA) && bit < 2 {
            let selector = if bit == 0 { Modifier::Src0Sel } else { Modifier::Src1Sel };
            let field = selected(self.modifier(selector));
            source.field = Field { bits: field.bits.min(wanted.bits), ..field };
            source.extends_sign = has(Modifier::Sext);
        } else if half == Half::High || (has(Modifier::OpSel) && wanted.bits <= 16) {
            source.field = Field { shift: 16, bits: wanted.bits.min(16) };
        }
        let sign = 1 << (wanted.bits - 1);
        source.cleared = if has(Modifier::Abs) { sign } else { 0 };
        source.flipped = if has(Modifier::Neg) { sign } else { 0 };
        source
    }

    /// The operand of this name as 32 bits, without modifiers.
    pub fn dword(&self, name: Name) -> Option<Source> {
        Some(Source::plain(self.place(self.operand(name)?, u32::TYPE), 32))
    }

    /// The operands that are read, in the order of the formula, and then `implicit`.
    fn sources(&self, formula: Formula, implicit: &[Place]) -> Option<SmallVec<[Source; 3]>> {
        let mut read: SmallVec<[&Operand; 4]> =
            self.operands().filter(|operand| operand.access == Access::Read).collect();
        let name = self.opcode().stem();
        if name.contains("mac_") {
            read.push(self.operand(Name::Dst)?);
        } else if ["s_addk", "s_mulk", "s_bitset"].iter().any(|start| name.starts_with(start)) {
            read.insert(0, self.operand(Name::Dst)?);
        }
        let mut types = formula.sources.iter();
        let named = read.iter().zip(&mut types).map(|(each, &wanted)| self.source(each, wanted));
        let mut sources: SmallVec<[Source; 3]> = named.collect();
        let rest = implicit.iter().zip(types);
        sources.extend(rest.map(|(&place, wanted)| Source::plain(place, wanted.bits)));
        (sources.len() == formula.sources.len()).then_some(sources)
    }

    fn calculation(&self, formula: Formula, implicit: &[Place]) -> Option<Calculation> {
        let result = self.register(Name::Dst).map(|register| (whole(register), formula.compute));
        Some(Calculation { result, ..calculation(self.sources(formula, implicit)?) })
    }

    pub fn scalar_constant(&self, value: u64) -> Option<Operation> {
        let constant = Source::plain(Place::Constant(value), 32);
        Some(Operation::Scalar(Box::new(copy(constant, self.register(Name::Dst)?))))
    }

    pub fn scalar(&self) -> Option<Operation> {
        let name = formulas::canonical(self.opcode());
        let scc = Place::Register(Register::SCC);
        let to_scc = |compute| Some(Condition { compute, registers: smallvec![Register::SCC] });
        let compared = name.strip_prefix("cmp_").or(name.strip_prefix("cmpk_"));
        let test = compared.and_then(formulas::comparison).or_else(|| formulas::bit_test(name));
        let computed = if let Some(test) = test {
            let condition = to_scc(Some(test.compute));
            Calculation { condition, ..calculation(self.sources(test, &[])?) }
        } else if name.starts_with("cselect_") || name.starts_with("cmov") {
            let old = self.register(Name::Dst).map_or(Place::Unknown, Place::Register);
            let implicit = if name.starts_with("cmov") { &[old, scc][..] } else { &[scc] };
            let bits = if name.ends_with("64") { 64 } else { 32 };
            let mut chosen = self.calculation(formulas::select(bits), implicit)?;
            chosen.sources.swap(0, 1);
            Calculation { dependence: Dependence::Select, ..chosen }
        } else if name == "setvskip" {
            return Some(Operation::SkipVectorsIf([
                self.dword(Name::Src0)?,
                self.dword(Name::Src1)?,
            ]));
        } else if let Some((formula, flag)) = formulas::scalar(name) {
            let condition = match flag {
                Flag::Untouched => None,
                Flag::IsNonZero => to_scc(None),
                Flag::Is(test) => to_scc(Some(test.compute)),
            };
            Calculation { condition, ..self.calculation(formula, &[scc])? }
        } else {
            return self.bitwise(name);
        };
        Some(Operation::Scalar(Box::new(computed)))
    }

    fn bitwise(&self, name: &str) -> Option<Operation> {
        let plain = name.replace("_saveexec", "");
        let formula = formulas::bitwise(&plain)?;
        let logic = match plain.split_once('_')?.0 {
            "mov" => Logic::Mov,
            "and" => Logic::And,
            "andn2" => Logic::AndNot,
            "or" => Logic::Or,
            "xor" => Logic::Xor,
            _ => Logic::Other,
        };
        let exec = Register { count: formula.sources.first()?.bits / 32, ..Register::EXEC };
        let named = self.register(Name::Dst);
        let (result, saved) = if plain == name { (named, None) } else { (Some(exec), named) };
        let sources = self.sources(formula, &[Place::Register(exec)])?.into_iter().collect();
        let compute = formula.compute;
        Some(Operation::Bitwise(Box::new(Bitwise { logic, compute, sources, result, saved })))
    }

    pub fn vector(&self) -> Option<Operation> {
        let name = formulas::canonical(self.opcode());
        let (result, first) = (self.register(Name::Dst), self.register(Name::Src0));
        let all = |computations: Vec<Calculation>| Some(Operation::Vector(computations.into()));
        let read = |register| Source::plain(Place::Register(register), 32);
        match name {
            _ if self.instruction.dual.is_some() => {
                let halves = [0, 1].map(|half| Self { half, ..*self });
                all(halves.map(|half| half.per_lane().unwrap_or_else(|| half.unknown())).into())
            }
            "readlane_b32" | "readfirstlane_b32" => {
                let lane = self.dword(Name::Src1);
                Some(Operation::ReadLane { result: result?, source: first?, lane })
            }
            "writelane_b32" => {
                let (source, lane) = (self.dword(Name::Src0)?, self.dword(Name::Src1)?);
                Some(Operation::WriteLane { result: result?, source, lane })
            }
            "swap_b32" => all(vec![copy(read(first?), result?), copy(read(result?), first?)]),
            "permlane16_swap_b32" | "permlane32_swap_b32" => {
                let distance = if name.contains("16") { 16 } else { 32 };
                let exchange = |from, to, is_upper: bool| {
                    let is_enabled = |lane: u8| (lane & distance != 0) == is_upper;
                    crossed(copy(read(from), to), Crossing::exchange(distance, is_enabled))
                };
                all(vec![exchange(first?, result?, true), exchange(result?, first?, false)])
            }
            "permlane64_b32" if self.lanes == 64 => {
                all(vec![crossed(copy(read(first?), result?), Crossing::exchange(32, |_| true))])
            }
            "permlane16_b32" | "permlanex16_b32" => {
                let sources = [self.dword(Name::Src1)?, self.dword(Name::Src2)?];
                let pattern = Pattern::Selectors { sources, crosses_rows: name.contains('x') };
                Some(Operation::Permute { copy: Box::new(copy(read(first?), result?)), pattern })
            }
            "pk_mov_b32" => all(vec![self.packed_move(Name::Src0)?, self.packed_move(Name::Src1)?]),
            _ => match name.strip_prefix("pk_") {
                Some(plain) => all(vec![self.packed(plain, false)?, self.packed(plain, true)?]),
                None => all(vec![self.per_lane()?]),
            },
        }
    }

    fn unknown(&self) -> Calculation {
        Calculation { clobbered: self.register(Name::Dst), ..calculation(SmallVec::new()) }
    }

    /// The dword of the result that comes from the source of this name.
    fn packed_move(&self, name: Name) -> Option<Calculation> {
        let index = u16::from(name.modifier_bit()?);
        let is_high = self.modifier(Modifier::OpSel) >> index & 1;
        let place = match self.operand(name)?.value {
            _ if self.modifier(Modifier::Neg) | self.modifier(Modifier::Abs) != 0 => return None,
            Value::Register(pair) => Place::Register(pair.dword(is_high)),
            Value::Integer(0) => Place::Constant(0),
            _ if is_high == 0 => self.dword(name)?.place,
            _ => Place::Unknown,
        };
        Some(copy(Source::plain(place, 32), self.register(Name::Dst)?.dword(index)))
    }

    /// One half of a packed operation on 16-bit integers.
    fn packed(&self, name: &str, is_high: bool) -> Option<Calculation> {
        let others = [Modifier::Neg, Modifier::Abs, Modifier::Clamp];
        if !name.ends_with("16") || others.iter().any(|&each| self.modifier(each) != 0) {
            return None;
        }
        let formula = formulas::vector(name)?.0;
        let selectors = self.modifier(if is_high { Modifier::OpSelHi } else { Modifier::OpSel });
        let mut sources = self.sources(formula, &[])?;
        for (source, index) in sources.iter_mut().zip(0..) {
            source.field.shift = 16 * (selectors >> index & 1) as u8;
        }
        let field = Field { shift: if is_high { 16 } else { 0 }, bits: 16 };
        let result = Destination { register: self.register(Name::Dst)?, field, keeps_rest: true };
        let is_plain = !self.instruction.is(Flags::DPP);
        is_plain.then(|| Calculation {
            result: Some((result, formula.compute)),
            ..calculation(sources)
        })
    }

    fn per_lane(&self) -> Option<Calculation> {
        let name = formulas::canonical(self.opcode());
        let compared = name.strip_prefix("cmp_").or(name.strip_prefix("cmpx_"));
        let mut computed = match compared {
            Some(relation) => {
                self.comparison(formulas::comparison(relation)?, name.starts_with("cmpx"))?
            }
            None => self.arithmetic(name)?,
        };
        if self.instruction.is(Flags::DPP) {
            let is_one_dword = computed.sources.first()?.field.bits <= 32;
            let crossing = Crossing::of_dpp(&self.instruction.modifiers);
            let crossing = crossing.filter(|_| computed.condition.is_none() && is_one_dword)?;
            computed = crossed(computed, crossing);
        }
        Some(computed)
    }

    fn comparison(&self, test: Formula, writes_exec: bool) -> Option<Calculation> {
        let named = self.named_mask(Name::Dst).filter(|_| self.opcode().has(Name::Dst));
        let exec = writes_exec.then(|| self.mask(Register::EXEC));
        let registers = named.into_iter().chain(exec).collect();
        let condition = Some(Condition { compute: Some(test.compute), registers });
        Some(Calculation { condition, ..calculation(self.sources(test, &[])?) })
    }

    fn arithmetic(&self, name: &str) -> Option<Calculation> {
        let has_carry = self.opcode().has(Name::CarryOut);
        let is_select = name.starts_with("cndmask_");
        let (formula, flag) = match () {
            () if self.modifier(Modifier::Omod) != 0 => return None,
            () if self.modifier(Modifier::Clamp) != 0 => {
                (formulas::saturating(name)?, Flag::Untouched)
            }
            () if is_select => {
                (formulas::select(if name.ends_with("16") { 16 } else { 32 }), Flag::Untouched)
            }
            () => formulas::vector(name)?,
        };
        let table = Place::Constant(self.modifier(Modifier::Bitop3).into());
        let implicit = match name {
            "bitop2_b32" => &[Place::Constant(0), table][..],
            "bitop3_b32" | "bitop3_b16" => &[table],
            "mbcnt_lo_u32_b32" | "mbcnt_hi_u32_b32" => &[Place::LanesBelow],
            _ => &[Place::LaneBit(self.mask(Register::VCC))],
        };
        let mut computed = calculation(self.sources(formula, implicit)?);
        computed.result = Some((self.destination(name)?, formula.compute));
        let carry = self.named_mask(Name::CarryOut).filter(|_| has_carry);
        match (flag, carry) {
            (Flag::Is(test), Some(carry)) => {
                let registers = smallvec![carry];
                computed.condition = Some(Condition { compute: Some(test.compute), registers });
            }
            _ => computed.clobbered = carry,
        }
        if is_select {
            computed.dependence = Dependence::Select;
        } else if ["mad_u64_u32", "mad_i64_i32", "mov_b64", "add_u64", "lshl_add_u64"]
            .contains(&name)
        {
            computed.dependence = Dependence::LowOnLow;
        } else if let ("and_b32", [first, second]) = (name, &mut computed.sources[..])
            && matches!(first.place, Place::Constant(..=0xffff))
        {
            // This is how a 16-bit result is extended, whose other half is often not known.
            second.field.bits = second.field.bits.min(16);
        }
        Some(computed)
    }

    fn destination(&self, name: &str) -> Option<Destination> {
        let register = self.register(Name::Dst)?;
        let part = |field, keeps_rest| Some(Destination { register, field, keeps_rest });
        if self.instruction.is(Flags::SDWA) && self.opcode().takes(Modifier::DstSel) {
            let field = selected(self.modifier(Modifier::DstSel));
            return match self.modifier(Modifier::DstUnused) {
                _ if field.bits == 32 && name.ends_with("16") && self.scheme > Scheme::Gfx9 => None,
                unused @ (0 | 2) => part(field, unused == 2),
                _ => None,
            };
        }
        let is_high = register.half == Half::High || self.modifier(Modifier::OpSel) >> 3 & 1 == 1;
        // gfx9 clears the high half, except in the instructions that can choose a half.
        let keeps_half = self.scheme > Scheme::Gfx9 || self.opcode().takes(Modifier::OpSel);
        if name.ends_with("16") && !name.contains("32") && keeps_half {
            return part(Field { shift: if is_high { 16 } else { 0 }, bits: 16 }, true);
        }
        Some(whole(register))
    }
}

/// By the number of `dst_sel`, `src0_sel` or `src1_sel`.
fn selected(selector: u16) -> Field {
    match selector as u8 {
        byte @ 0..4 => Field { shift: 8 * byte, bits: 8 },
        word @ (4 | 5) => Field { shift: 16 * (word - 4), bits: 16 },
        _ => Field { shift: 0, bits: 32 },
    }
}

fn whole(register: Register) -> Destination {
    let field = Field { shift: 0, bits: 32 * register.count.min(2) };
    Destination { register, field, keeps_rest: false }
}

fn calculation(sources: SmallVec<[Source; 3]>) -> Calculation {
    let dependence = Dependence::Whole;
    Calculation {
        sources,
        result: None,
        condition: None,
        clobbered: None,
        dependence,
        crossing: None,
    }
}

pub(super) fn copy(source: Source, to: Register) -> Calculation {
    Calculation { result: Some((whole(to), |[value, ..]| value)), ..calculation(smallvec![source]) }
}

pub(super) fn crossed(calculation: Calculation, crossing: Crossing) -> Calculation {
    Calculation { crossing: Some(Box::new(crossing)), ..calculation }
}
