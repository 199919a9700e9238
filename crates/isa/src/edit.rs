//! Instructions that are made from others: the halves of a VOPD pair, a pair of two, and one with other
//! registers.

use crate::instruction::Instruction;
use crate::modifier::Modifier;
use crate::opcode::{Flags, Opcode, Role};
use crate::operand::{Access, Form, Name, Operand, Value};
use crate::print::NAMEABLE_VGPRS;
use crate::register::{File, Half, Register};
use crate::signature::Takes;
use crate::text::limits;

/// The VGPRs that `s_set_vgpr_msb` lets an operand reach.
const MAX_VGPRS: u16 = 4 * NAMEABLE_VGPRS;

/// The truth tables of `v_dual_bitop2_b32` that are instructions of their own (LLVM's `getBitOp2`).
const BIT_OPERATIONS: [(u16, &str); 4] =
    [(0x40, "v_and_b32"), (0x54, "v_or_b32"), (0x14, "v_xor_b32"), (0x41, "v_xnor_b32")];

/// The bits of `neg` that each half of a pair has.
const NEG_BITS_PER_HALF: u8 = 4;

fn implied_vcc(opcode: &Opcode) -> Option<Register> {
    opcode.implicit.iter().map(|&(register, _)| register).find(|it| it.overlaps(Register::VCC))
}

impl Instruction {
    /// As the assembler takes it. It must be no branch and have no symbol.
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.opcode.isa.inspect(|isa| isa.print(self, None, &mut text));
        text
    }

    /// The two instructions that a VOPD pair stands for. Each must read its sources before the other writes.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let half = |(half, opcode): (u8, &Opcode)| {
            let stem = match opcode.mnemonic.strip_prefix("v_dual_")? {
                "bitop2_b32" => {
                    let table = self.modifiers[Modifier::Bitop3];
                    BIT_OPERATIONS.iter().find(|each| each.0 == table)?.1.into()
                }
                name => format!("v_{name}"),
            };
            ["_e32", "_e64", ""]
                .iter()
                .find_map(|suffix| self.recast(half, &format!("{stem}{suffix}")))
        };
        Some([half((0, self.opcode))?, half((1, self.dual?))?]).filter(|_| {
            self.modifiers.present().all(|each| matches!(each, Modifier::Neg | Modifier::Bitop3))
        })
    }

    /// The same in 64 bits, if it has 32 and no operand is a half. A half of a VOPD pair may become either.
    pub(crate) fn in_long_encoding(&self) -> Option<Self> {
        let stem = self.mnemonic().strip_suffix("_e32").filter(|_| !self.opcode.has_halves)?;
        let writes_vcc = self.writes(Register::VCC) || self.writes(Register::EXEC);
        self.recast(0, &format!("{stem}_e64")).filter(|_| !writes_vcc && !self.is(Flags::INDEXED))
    }

    /// The VOPD pair of 64 bits that does both, if there is one. Neither may use the result of the other.
    pub fn paired_with(&self, other: &Self) -> Option<Self> {
        let half = |single: &Self| {
            let is_plain = single.dual.is_none()
                && single.modifiers == Default::default()
                && !single.is_symbolic()
                && !single.is(Flags::DPP | Flags::SDWA)
                && !single.opcode.has(Name::Constant);
            let name = single.opcode.stem().strip_prefix("v_").filter(|_| is_plain)?;
            single.recast(0, &format!("v_dual_{name}"))
        };
        let join = |x: &Self, y: &Self| {
            let mut pair = Self { dual: Some(y.opcode), ..x.clone() };
            pair.operands.extend(y.operands.iter().map(|each| Operand { vopd_half: 1, ..*each }));
            pair.size_bytes = x.size_bytes.max(y.size_bytes);
            let dialect = &x.opcode.isa?.dialect;
            let fits = limits::is_short_pair(dialect, &pair)
                && pair.operands.iter().all(|operand| operand.name != Name::Src2)
                && limits::check(dialect, &pair).is_ok()
                && pair.has_legal_registers()
                && pair.msb_fields().is_some();
            fits.then_some(pair)
        };
        let (first, second) = (half(self)?, half(other)?);
        join(&first, &second).or_else(|| join(&second, &first))
    }

    /// One half, or all of an instruction that is no pair, under another mnemonic.
    fn recast(&self, half: u8, mnemonic: &str) -> Option<Self> {
        let own_opcode = if half == 0 { self.opcode } else { self.dual? };
        let own = self.operands.iter().filter(|operand| operand.vopd_half == half).copied();
        let mask = implied_vcc(own_opcode).map(|vcc| Operand {
            value: Value::Register(vcc),
            name: Name::Src2,
            access: Access::Read,
            form: Form::Direct,
            vopd_half: half,
            place: 0,
        });
        let own: Vec<Operand> = own.chain(mask).collect();
        let negated = self.modifiers[Modifier::Neg] >> (NEG_BITS_PER_HALF * half) & 0b111;
        let in_form = |opcode: &'static Opcode| {
            let mut new = Self::new(opcode, None);
            for (spec, place) in opcode.operands.iter().zip(0..).filter(|it| it.0.role != Role::Vcc)
            {
                let operand = own.iter().find(|operand| operand.name == spec.name)?;
                let is_vgpr = operand.register().is_some_and(|it| it.file == File::Vgpr);
                let takes_only_vgprs = opcode.signatures().iter().all(|signature| {
                    !signature.kinds[usize::from(place)]
                        .takes
                        .intersects(Takes::SGPR | Takes::NUMBER)
                });
                (is_vgpr || !takes_only_vgprs).then_some(())?;
                new.operands.push(Operand { vopd_half: 0, place, ..*operand });
            }
            let is_implied = |operand: &Operand| {
                operand.name == Name::Src2
                    && implied_vcc(opcode).map(Value::Register) == Some(operand.value)
            };
            let implied = own.iter().filter(|operand| is_implied(operand)).count();
            let is_whole = new.operands.len() + implied == own.len()
                && implied == usize::from(implied_vcc(opcode).is_some())
                && (negated == 0 || opcode.takes(Modifier::Neg));
            new.modifiers.set(Modifier::Neg, negated);
            let has_room = opcode.has(Name::Constant);
            let literals = own.iter().filter(|_| !has_room).map(|each| each.form.literal_bytes());
            new.size_bytes += literals.max().unwrap_or(0);
            is_whole.then_some(new)
        };
        own_opcode.isa?.forms(mnemonic).iter().find_map(in_form)
    }

    /// The fields of `s_set_vgpr_msb` that its VGPRs need, under [`Self::msb_mask`]. `None` if none would do.
    pub fn msb_fields(&self) -> Option<u8> {
        let (mut fields, mut used) = (0, 0);
        for operand in &self.operands {
            let Some(vgpr) = operand.register().filter(|it| it.file == File::Vgpr) else {
                continue;
            };
            let high_bits = (vgpr.first / NAMEABLE_VGPRS) as u8;
            let Some(field) = self.spec_of(operand)?.msb_field else {
                (high_bits == 0).then_some(())?;
                continue;
            };
            let (mask, bits) = (3 << (2 * field), high_bits << (2 * field));
            (used & mask == 0 || fields & mask == bits).then_some(())?;
            (fields, used) = (fields | bits, used | mask);
        }
        Some(fields)
    }

    /// How many VGPRs an operand could name in place of its own, whatever the other operands are. It is 0
    /// where those have a say, and for a half.
    pub fn nameable_vgprs(&self, operand: &Operand) -> u16 {
        let field = |operand: &Operand| self.spec_of(operand).and_then(|spec| spec.msb_field);
        let sharers = self.operands.iter().filter(|other| field(other) == field(operand)).count();
        match field(operand) {
            _ if self.dual.is_some() || self.opcode.has_halves => 0,
            _ if operand.register().is_none_or(|register| register.half != Half::Both) => 0,
            Some(_) if sharers == 1 => MAX_VGPRS,
            Some(_) => 0,
            None => NAMEABLE_VGPRS,
        }
    }

    /// Whether its tuples are aligned, and the halves of a pair keep to their own banks. Machine code can
    /// break both.
    pub fn has_legal_registers(&self) -> bool {
        let is_aligned = |operand: &Operand| {
            let Some(register) = operand.register() else { return true };
            let opcode = self.dual.filter(|_| operand.vopd_half == 1).unwrap_or(self.opcode);
            let kinds = opcode
                .signatures()
                .iter()
                .filter_map(|it| it.kinds.get(usize::from(operand.place)));
            let must_be_even = kinds.into_iter().any(|kind| kind.takes.contains(Takes::EVEN));
            let alignment = match register.file {
                File::Sgpr => u16::from(register.count).next_power_of_two().min(4),
                File::Vgpr | File::Agpr if must_be_even && register.count > 1 => 2,
                _ => 1,
            };
            register.first.is_multiple_of(alignment)
        };
        self.operands.iter().all(is_aligned)
            && self.dual.is_none_or(|second| self.has_own_banks(second))
    }

    /// From `getInvalidCompOperandIndex` in LLVM's `AMDGPUBaseInfo.cpp`.
    fn has_own_banks(&self, second: &Opcode) -> bool {
        let Some(dialect) = self.opcode.isa.map(|isa| &isa.dialect) else { return false };
        let source = |half: u8, port: usize| {
            let has_addend =
                [self.opcode, second][usize::from(half)].mnemonic == "v_dual_fmamk_f32";
            let uses_port = |operand: &&Operand| match operand.name {
                Name::Src0 => port == 0,
                Name::Src1 => port == 1 + usize::from(has_addend),
                Name::Src2 | Name::Dst => port == 2 && operand.access.reads(),
                _ => false,
            };
            let own = self.operands.iter().filter(|operand| operand.vopd_half == half);
            own.filter(uses_port).filter_map(Operand::register).find(|it| it.is_vector())
        };
        let is_short = limits::is_short_pair(dialect, self);
        let are_moves = self.mnemonic() == "v_dual_mov_b32" && second.mnemonic == self.mnemonic();
        let clashes = |port: usize| {
            let banks = if port == 2 && is_short { 2 } else { 4 };
            source(0, port).zip(source(1, port)).is_some_and(|(x, y)| {
                x.first % banks == y.first % banks
                    && !(dialect.has_freer_pairs && (x == y || are_moves))
            })
        };
        let mut results = self.named_accesses().filter(|(_, access)| access.writes());
        let share_a_result =
            results.next().zip(results.next()).is_some_and(|(x, y)| x.0.overlaps(y.0));
        !share_a_result && !(0..3).any(clashes)
    }
}
