//! The one printer of instructions. It writes what LLVM's assembler turns into the same bytes.

mod immediates;
mod modifiers;

use crate::constant::{INLINE_FLOATS, NumberFormat, SOURCES};
use crate::instruction::Instruction;
use crate::modifier::Modifier;
use crate::opcode::{Flags, Opcode, OperandSpec, Role, Width};
use crate::operand::{Form, Name, Operand, Value};
use crate::register::{File, Half, Register};
use crate::table::Isa;

/// The VGPRs that an operand's field can name.
pub const NAMEABLE_VGPRS: u16 = 256;

/// The modifiers that are written around an operand.
const SIGNS: [Modifier; 3] = [Modifier::Neg, Modifier::Abs, Modifier::Sext];

impl Isa {
    /// Appends `instruction` to `out`. A branch goes to `target`, or else by the number of its field.
    /// A VGPR above 255 has its true number in a comment.
    pub fn print(&self, instruction: &Instruction, target: Option<&str>, out: &mut String) {
        Printer { isa: self, instruction, target, has_true_vgprs: false, out }.instruction();
    }

    /// Whether LLVM's assembler refuses `instruction`, which hand-written code has all the same. From
    /// gfx12 on, packed FP32 may not select the high half of a scalar source (`validateOpSel` in LLVM's
    /// `AMDGPUAsmParser.cpp`).
    pub fn assembler_refuses(&self, instruction: &Instruction) -> bool {
        let selects_high_half = |(name, bit): (Name, u16)| {
            let modifiers = &instruction.modifiers;
            (modifiers[Modifier::OpSel] | modifiers[Modifier::OpSelHi]) & bit != 0
                && instruction.operand(name).is_some_and(|value| match value {
                    Value::Register(register) => !register.is_vector(),
                    _ => matches!(value, Value::Source(_)),
                })
        };
        self.dialect.major >= 12
            && matches!(instruction.mnemonic(), "v_pk_add_f32" | "v_pk_mul_f32" | "v_pk_fma_f32")
            && [(Name::Src0, 1), (Name::Src1, 2), (Name::Src2, 4)]
                .into_iter()
                .any(selects_high_half)
    }

    /// Whether `s_set_vgpr_msb` has moved a VGPR of `instruction`, so that its bytes do not tell its text.
    #[inline]
    pub fn adds_to_vgprs(&self, instruction: &Instruction) -> bool {
        let is_high = |register: Register| register.first >= NAMEABLE_VGPRS;
        self.dialect.has_vgpr_msb
            && instruction.named_accesses().any(|(register, _)| is_high(register))
    }
}

/// The same with the true numbers of the VGPRs, which no assembler takes above 255.
pub(crate) fn for_people(instruction: &Instruction, target: Option<&str>) -> String {
    let Some(isa) = instruction.opcode.isa else { return instruction.mnemonic().into() };
    let mut out = String::with_capacity(64);
    Printer { isa, instruction, target, has_true_vgprs: true, out: &mut out }.instruction();
    out
}

/// With a half only where its name has one. Elsewhere the opcode or a modifier tells the half.
fn as_named(register: Register, spec: &OperandSpec) -> Register {
    let half = if spec.width == Width::NamedHalf { register.half } else { Half::Both };
    Register { half, ..register }
}

struct Printer<'a> {
    isa: &'a Isa,
    instruction: &'a Instruction,
    target: Option<&'a str>,
    has_true_vgprs: bool,
    out: &'a mut String,
}

impl Printer<'_> {
    #[inline]
    fn push(&mut self, text: &str) {
        self.out.push_str(text);
    }

    #[inline]
    fn decimal(&mut self, number: impl itoa::Integer) {
        self.out.push_str(itoa::Buffer::new().format(number));
    }

    fn hex(&mut self, number: u64) {
        self.push("0x");
        for place in (0..=number.checked_ilog2().unwrap_or(0) / 4).rev() {
            self.out.extend(char::from_digit((number >> (4 * place) & 15) as u32, 16));
        }
    }

    fn instruction(&mut self) {
        let mut operands = self.instruction.operands.as_slice();
        self.half(self.instruction.opcode, 0, &mut operands);
        if let Some(second) = self.instruction.dual {
            self.push(" :: ");
            self.half(second, 1, &mut operands);
        }
        self.modifiers();
    }

    fn half(&mut self, opcode: &Opcode, vopd_half: u8, operands: &mut &[Operand]) {
        self.push(opcode.mnemonic);
        // The table takes a modifier that stands alone, as in `ds_gws_sema_v gds`, for an operand.
        if matches!(&opcode.operands[..], [only] if only.role == Role::Other) && operands.is_empty()
        {
            return;
        }
        let modifiers = &self.instruction.modifiers;
        let is_bare = !modifiers.present().any(|each| SIGNS.contains(&each));
        for (spec, place) in opcode.operands.iter().zip(0..) {
            if place > 0 {
                self.push(", ");
            } else {
                self.push(" ");
            }
            // Most operands are a numbered register and no more.
            if let [operand, rest @ ..] = *operands
                && let Value::Register(register) = operand.value
                && (operand.vopd_half, operand.place) == (vopd_half, place)
                && rest.first().is_none_or(|next| next.place != place)
                && is_bare
                && spec.name != Name::Target
                && register.file != File::Special
                && register.first < NAMEABLE_VGPRS
            {
                as_named(register, spec).write_to(self.out);
                *operands = rest;
                continue;
            }
            let is_own =
                |operand: &&Operand| (operand.vopd_half, operand.place) == (vopd_half, place);
            let count = operands.iter().take_while(is_own).count();
            match (operands.split_off(..count).unwrap_or_default(), spec.role) {
                ([], Role::Vcc) if self.isa.mask_dwords == 1 => self.push("vcc_lo"),
                ([], Role::Vcc) => self.push("vcc"),
                // The one instruction of its kind names M0, and has no field for it.
                ([], Role::Register(_)) if spec.name == Name::Src0 => self.push("m0"),
                ([], _) => self.push("off"),
                ([only], _) => self.operand(opcode, spec, only),
                (several, _) => {
                    for (index, operand) in several.iter().enumerate() {
                        self.push(if index == 0 { "[" } else { ", " });
                        self.operand(opcode, spec, operand);
                    }
                    self.push("]");
                }
            }
        }
    }

    fn operand(&mut self, opcode: &Opcode, spec: &OperandSpec, operand: &Operand) {
        let has = |modifier| {
            let bits = self.instruction.modifiers[modifier] >> (4 * operand.vopd_half);
            bits != 0
                && opcode.list(modifier).is_none()
                && spec.name.modifier_bit().is_some_and(|bit| bit < 3 && bits >> bit & 1 == 1)
        };
        let (is_negated, is_absolute) = (has(Modifier::Neg), has(Modifier::Abs));
        // A minus before a number would be a part of it.
        let is_number = matches!(operand.value, Value::Integer(_) | Value::Float(_));
        let (before, after) = match (is_negated, is_absolute) {
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if is_number => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) if has(Modifier::Sext) => ("sext(", ")"),
            (false, false) => ("", ""),
        };
        if before.is_empty() {
            return self.value(opcode, spec, operand);
        }
        self.push(before);
        self.value(opcode, spec, operand);
        self.push(after);
    }

    fn value(&mut self, opcode: &Opcode, spec: &OperandSpec, operand: &Operand) {
        match operand.value {
            _ if spec.name == Name::Target && self.target.is_some() => {
                self.push(self.target.unwrap_or_default());
            }
            Value::Register(register) => self.register(register, spec, operand.form),
            Value::Integer(number) => self.integer(number, opcode, spec, operand.form),
            Value::Float(number) => self.float(number, spec.number_format),
            Value::Null => self.push("null"),
            Value::Source(code) => {
                self.push("src_");
                self.push(SOURCES.iter().find(|each| each.1 == code).map_or("?", |each| each.0));
            }
            Value::Symbolic => self.push("<symbol>"),
        }
    }

    fn register(&mut self, register: Register, spec: &OperandSpec, form: Form) {
        if form == Form::IsZero {
            let is_vcc = register.overlaps(Register::VCC);
            return self.push(if is_vcc { "src_vccz" } else { "src_execz" });
        }
        if register == Register::SCC {
            return self.push("src_scc");
        }
        let register = as_named(register, spec);
        if register.file != File::Vgpr || register.first < NAMEABLE_VGPRS || self.has_true_vgprs {
            return register.write_to(self.out);
        }
        Register { first: register.first % NAMEABLE_VGPRS, ..register }.write_to(self.out);
        self.push(" /*");
        register.write_to(self.out);
        self.push("*/");
    }

    fn integer(&mut self, number: i64, opcode: &Opcode, spec: &OperandSpec, form: Form) {
        let has_literal_64 = self.isa.dialect.has_long_encodings;
        let bits = if form == Form::Literal64 { number } else { number & 0xffff_ffff };
        match (spec.role, form) {
            (Role::Simm16, _) => self.immediate(opcode, number as u16),
            (Role::Label, _) => self.decimal(number as i16),
            _ if spec.name == Name::ScalarOffset && opcode.flags.contains(Flags::SMEM) => {
                self.signed_hex(number)
            }
            (Role::Immediate, _) if spec.name == Name::Constant => self.hex(bits.cast_unsigned()),
            (_, Form::Direct | Form::IsZero) => self.decimal(number),
            // The assembler refuses 32 bits for a 16-bit integer, but extends the sign of a negative one.
            (_, Form::Literal)
                if (-0x8000..-16).contains(&(number as i32))
                    && spec.number_format == NumberFormat::B32
                    && opcode.stem().ends_with("16") =>
            {
                self.decimal(number as i32)
            }
            _ if spec.number_format.encode_integer(bits, has_literal_64)
                == (Value::Integer(number), form) =>
            {
                self.hex(bits.cast_unsigned());
            }
            // The assembler would choose another encoding.
            _ => {
                self.push(if form == Form::Literal64 { "lit64(" } else { "lit(" });
                self.hex(bits.cast_unsigned());
                self.push(")");
            }
        }
    }

    fn signed_hex(&mut self, number: i64) {
        self.push(if number < 0 { "-" } else { "" });
        self.hex(number.unsigned_abs());
    }

    fn float(&mut self, number: f32, format: NumberFormat) {
        const NAMES: [&str; 8] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0"];
        let name = NAMES.iter().zip(INLINE_FLOATS).find(|each| each.1 == number);
        let inverse_two_pi = if format.is_wide() { "0.15915494309189532" } else { "0.15915494" };
        self.push(name.map_or(inverse_two_pi, |each| each.0));
    }
}
