//! Whether an operand is of a kind that its opcode takes, and what it then stands for.
//!
//! The kinds are LLVM's register classes. What those leave to `AMDGPUAsmParser.cpp` is added here.

use super::Parser;
use super::operands::{Argument, Body, Number};
use super::registers::Registers;
use crate::constant::{LDS_DIRECT, NumberFormat};
use crate::opcode::{Flags, Opcode, OperandSpec, Role};
use crate::operand::{Form, Name, Value};
use crate::register::{File, Register};
use crate::signature::{Kind, Takes};

/// Why an operand does not fit. Most are met on the way to an encoding that fits, so they cost no text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Misfit {
    Kind,
    Missing,
    Unaligned,
    High,
    Sign,
    Range,
    Halves,
    WaveSizes,
    /// The cause is that of [`Parser::value_of`].
    NoNumber,
}

impl Misfit {
    pub fn reason(self, kind: Kind) -> String {
        match self {
            Self::Kind | Self::NoNumber => format!("it must be {}", kind.description()),
            Self::Missing => "this GPU has no such register".into(),
            Self::Unaligned => "the first register of the tuple is not aligned".into(),
            Self::High => "this encoding names only the first 128 VGPRs".into(),
            Self::Sign => "it takes no such neg, abs or sext".into(),
            Self::Range => "the operand cannot hold this value".into(),
            Self::Halves => "either all 16-bit VGPRs end in .l or .h, or none".into(),
            Self::WaveSizes => "another lane mask here is of the other wave size".into(),
        }
    }
}

/// What the operands of an instruction must agree on, since the assembler is in one mode.
#[derive(Default)]
pub(super) struct Agreed {
    names_halves: Option<bool>,
    mask_dwords: Option<u8>,
}

impl Agreed {
    pub fn add(&mut self, argument: &Argument<'_>, kind: Kind) -> Result<(), Misfit> {
        let (register, names_half) = match &argument.body {
            Body::Registers(all) => (all.runs[0], all.names_half),
            &Body::Named(Value::Register(register), Form::Direct) => (register, false),
            _ => return Ok(()),
        };
        let is_half = kind.takes & (Takes::VGPR | Takes::VGPR_HALF) == Takes::VGPR_HALF;
        if is_half && register.file == File::Vgpr {
            require(*self.names_halves.get_or_insert(names_half) == names_half, Misfit::Halves)?;
        }
        if kind.takes.intersects(Takes::LANE_MASK | Takes::IMPLIED_VCC) {
            let dwords = *self.mask_dwords.get_or_insert(register.count);
            require(dwords == register.count, Misfit::WaveSizes)?;
        }
        Ok(())
    }
}

fn require(holds: bool, otherwise: Misfit) -> Result<(), Misfit> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Whether `bits` bits hold it, with or without a sign.
pub(super) fn fits_bits(number: i64, bits: u32) -> bool {
    (-1 << (bits - 1)..1 << bits).contains(&number)
}

impl Parser<'_> {
    /// `kind` without what this GPU or encoding lacks.
    pub(super) fn narrowed(&self, opcode: &Opcode, name: Name, mut kind: Kind) -> Kind {
        let (dialect, flags) = (&self.isa.dialect, opcode.flags);
        let scalars = Takes::SGPR | Takes::VCC | Takes::EXEC | Takes::M0 | Takes::NULL;
        let scalars = scalars | Takes::OTHER_SPECIAL | Takes::INLINE;
        if dialect.major < 10 && flags.intersects(Flags::VOP3 | Flags::VOP3P) {
            kind.takes -= Takes::LITERAL;
        }
        // Versions of LLVM differ here.
        if dialect.major >= 10 && opcode.mnemonic.starts_with("v_fma_mix") && opcode.size_bytes == 8
        {
            kind.takes.set(Takes::LITERAL, kind.takes.contains(Takes::INLINE));
        }
        let is_vector_only = match name {
            Name::Src0 if flags.contains(Flags::INDEXED | Flags::SDWA) => {
                !opcode.mnemonic.starts_with("v_movreld")
            }
            _ if dialect.major < 9 && flags.contains(Flags::SDWA) => name != Name::Dst,
            Name::Src1 => flags.contains(Flags::DPP) && !dialect.has_scalar_dpp_source,
            _ => false,
        };
        if is_vector_only && kind.takes.intersects(Takes::VGPR | Takes::VGPR_HALF) {
            kind.takes -= scalars;
        }
        if !dialect.is_from_gfx90a && flags.contains(Flags::MAI) {
            // On gfx908, an MFMA misreads an inline constant, and `v_accvgpr_write` takes no SGPR.
            kind.takes -= if opcode.is_matrix() { scalars } else { scalars - Takes::INLINE };
        }
        if dialect.major >= 11 && name == Name::Src0 && opcode.mnemonic.starts_with("s_waitcnt_") {
            kind.takes = Takes::NULL;
        }
        if flags.contains(Flags::SCRATCH) {
            kind.takes -= Takes::EXEC;
        }
        if dialect.is_from_gfx90a
            && kind.takes.contains(Takes::AGPR)
            && kind.dwords.is_multiple_of(2)
        {
            kind.takes |= Takes::EVEN;
        }
        if !dialect.is_from_gfx90a && !flags.contains(Flags::MAI) {
            kind.takes -= Takes::AGPR;
        }
        let is_first_source = name == Name::Src0 && !opcode.mnemonic.contains("rev_");
        if !is_first_source || flags.intersects(Flags::SDWA | Flags::DPP) {
            kind.takes -= Takes::LDS_DIRECT;
        }
        kind
    }

    pub(super) fn fit(
        &self,
        argument: &Argument<'_>,
        opcode: &Opcode,
        spec: &OperandSpec,
        kind: Kind,
    ) -> Result<(), Misfit> {
        // Nearly every operand is one VGPR, which no GPU narrows.
        let is_vgpr =
            matches!(&argument.body, Body::Registers(all) if all.runs[0].file == File::Vgpr);
        let kind = if is_vgpr { kind } else { self.narrowed(opcode, spec.name, kind) };
        match &argument.body {
            _ if kind.takes.contains(Takes::EXPORT_TARGET) => {
                require(self.is_export_target(argument.text), Misfit::Kind)?;
            }
            Body::Registers(registers) => self.fit_registers(registers, kind)?,
            &Body::Named(value, form) => self.fit_named(value, form, kind)?,
            Body::Off => require(kind.takes.contains(Takes::OFF), Misfit::Kind)?,
            Body::Expression => return self.fit_expression(argument, opcode, spec, kind),
        }
        require(kind.takes.contains(argument.signs), Misfit::Sign)
    }

    fn fit_registers(&self, all: &Registers, kind: Kind) -> Result<(), Misfit> {
        // An image instruction's addresses need not lie in a row.
        let may_be_list = || self.isa.dialect.major >= 10 && kind.dwords == 0;
        require(all.runs.len() == 1 || may_be_list(), Misfit::Kind)?;
        for &register in &all.runs {
            let (files, alignment) = match register.file {
                File::Special => {
                    return self.fit_named(Value::Register(register), Form::Direct, kind);
                }
                File::Vgpr if all.names_half => (Takes::VGPR_HALF, 1),
                File::Vgpr => (Takes::VGPR | Takes::VGPR_HALF, 1),
                _ if all.names_half => return Err(Misfit::Kind),
                File::Agpr => (Takes::AGPR, 1),
                File::Sgpr | File::Ttmp => (Takes::SGPR, register.count.next_power_of_two().min(4)),
            };
            require(kind.takes.intersects(files) && self.has_width(kind, register), Misfit::Kind)?;
            require(self.gpu_has(Value::Register(register), Form::Direct), Misfit::Missing)?;
            let is_even = register.is_vector()
                && kind.takes.contains(Takes::EVEN)
                && (kind.dwords > 0 || register.count > 1);
            let alignment = if is_even { 2 } else { u16::from(alignment) };
            require(register.first % alignment == 0, Misfit::Unaligned)?;
            require(register.first < 128 || !kind.takes.contains(Takes::BELOW_128), Misfit::High)?;
        }
        Ok(())
    }

    /// Code is read before its wave size is certain, so a lane mask may have either that the GPU has.
    fn has_width(&self, kind: Kind, register: Register) -> bool {
        if !kind.takes.intersects(Takes::LANE_MASK | Takes::IMPLIED_VCC) {
            return kind.dwords == 0 || kind.dwords == register.count;
        }
        register.count == self.isa.mask_dwords
            || (register.count <= 2 && self.isa.dialect.has_both_wave_sizes)
    }

    fn fit_named(&self, value: Value, form: Form, kind: Kind) -> Result<(), Misfit> {
        let has = |takes| kind.takes.intersects(takes);
        let is_taken = match value {
            Value::Register(register) if form == Form::IsZero || register == Register::SCC => {
                has(Takes::INLINE)
            }
            Value::Register(register) => {
                let files = match register {
                    Register { first: 0, .. } => Takes::VCC | Takes::IMPLIED_VCC,
                    _ if register.overlaps(Register::VCC) => Takes::VCC,
                    _ if register.overlaps(Register::EXEC) => Takes::EXEC,
                    Register::M0 => Takes::M0,
                    _ => Takes::OTHER_SPECIAL,
                };
                let is_whole =
                    register.count == 1 || (register.count, register.first % 2) == (2, 0);
                has(files) && is_whole && self.has_width(kind, register)
            }
            Value::Null => has(Takes::NULL | Takes::INLINE),
            Value::Source(LDS_DIRECT) => has(Takes::LDS_DIRECT),
            _ => has(Takes::INLINE),
        };
        require(is_taken, Misfit::Kind)?;
        require(self.gpu_has(value, form), Misfit::Missing)
    }

    fn fit_expression(
        &self,
        argument: &Argument<'_>,
        opcode: &Opcode,
        spec: &OperandSpec,
        kind: Kind,
    ) -> Result<(), Misfit> {
        let has = |takes| kind.takes.intersects(takes);
        if has(Takes::ATTRIBUTE) {
            return require(is_attribute(argument.text), Misfit::Kind);
        } else if has(Takes::INTERPOLATION_SLOT) {
            return require(matches!(argument.text, "p0" | "p10" | "p20"), Misfit::Kind);
        } else if has(Takes::NUMBER) && spec.name != Name::Constant {
            // Its value is checked when it is read.
            return require(argument.text == argument.inner, Misfit::Sign);
        }
        require(has(Takes::INLINE | Takes::NUMBER), Misfit::Kind)?;
        let number = self.value_of(argument).map_err(|_| Misfit::NoNumber)?;
        let takes_literal = has(Takes::LITERAL | Takes::NUMBER);
        let is_short =
            opcode.flags & (Flags::VALU | Flags::VOP3 | Flags::VOP3P | Flags::VOPD) == Flags::VALU;
        let is_folded = is_short && folded(argument, spec, kind, number).is_some();
        require(is_folded || kind.takes.contains(argument.signs), Misfit::Sign)?;
        let form = self.source_constant(argument, spec, kind, number).1;
        require(form == Form::Direct || takes_literal, Misfit::Kind)?;
        let format = spec.number_format;
        let is_in_range = match number {
            Number::Integer(bits) if is_narrow(spec, kind) => fits_bits(bits, 16),
            Number::Real(real) if is_narrow(spec, kind) && format != NumberFormat::Bf16 => {
                NumberFormat::F16.holds(real)
            }
            _ if form == Form::Direct => true,
            // A relocation fills a whole literal.
            Number::Address => {
                argument.text == argument.inner
                    && !is_narrow(spec, kind)
                    && (format == NumberFormat::B32
                        || form == Form::Literal64
                        || opcode.flags.contains(Flags::SALU))
            }
            Number::Real(_) if format == NumberFormat::B64 => false,
            _ if form == Form::Literal64 => {
                self.isa.dialect.has_long_encodings
                    && !opcode.flags.intersects(Flags::VOP3 | Flags::VOP3P | Flags::VOPD)
            }
            Number::Real(real) => format.holds(real),
            Number::Integer(bits) => fits_bits(bits, 32),
        };
        require(is_in_range, Misfit::Range)
    }

    /// What `number`, which is the value of `argument`, is in a source or as an opcode's constant.
    pub(super) fn source_constant(
        &self,
        argument: &Argument<'_>,
        spec: &OperandSpec,
        kind: Kind,
        number: Number,
    ) -> (Value, Form) {
        let format = spec.number_format;
        let forced = match spec.role {
            Role::Immediate if format.is_wide() => Form::Literal64,
            Role::Immediate => Form::Literal,
            _ => argument.forced,
        };
        let number = match folded(argument, spec, kind, number).unwrap_or(number) {
            // In 16 bits of floating point, these are the negative inline integers.
            Number::Integer(bits @ 0xfff0..=0xffff)
                if forced == Form::Direct
                    && kind.takes.contains(Takes::NARROW)
                    && format != NumberFormat::B32 =>
            {
                Number::Integer(bits - 0x10000)
            }
            number => number,
        };
        self.constant(number, format, forced)
    }

    /// From LLVM's `Exp::getTgtId` and `isSupportedTgtId`.
    fn is_export_target(&self, text: &str) -> bool {
        let major = self.isa.dialect.major;
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        match (name, text[name.len()..].parse::<u8>().ok()) {
            ("mrtz", None) | ("mrt", Some(..8)) | ("pos", Some(..4)) => true,
            ("null", None) | ("param", Some(..32)) => major < 11,
            ("prim", None) | ("pos", Some(4)) => major >= 10,
            ("dual_src_blend", Some(..2)) => major >= 11,
            _ => false,
        }
    }
}

fn is_narrow(spec: &OperandSpec, kind: Kind) -> bool {
    kind.takes.contains(Takes::NARROW)
        || (spec.name == Name::Constant && spec.number_format == NumberFormat::F16)
}

/// A short encoding has no bits for `neg` and `abs`, so the assembler applies them to a literal itself.
pub(super) fn folded(
    argument: &Argument<'_>,
    spec: &OperandSpec,
    kind: Kind,
    number: Number,
) -> Option<Number> {
    let signs = argument.signs;
    if signs.is_empty()
        || signs.contains(Takes::SEXT)
        || kind.takes.intersects(Takes::NEG | Takes::ABS)
        || !kind.takes.intersects(Takes::LITERAL)
    {
        return None;
    }
    let apply = |bits: i64, sign: i64| {
        let bits = if signs.contains(Takes::ABS) { bits & !sign } else { bits };
        if signs.contains(Takes::NEG) { bits ^ sign } else { bits }
    };
    Some(match number {
        Number::Real(real) => {
            let bits = apply(real.to_bits().cast_signed(), i64::MIN);
            Number::Real(f64::from_bits(bits.cast_unsigned()))
        }
        Number::Integer(_) if spec.number_format.is_wide() => return None,
        Number::Integer(bits) if is_narrow(spec, kind) => {
            Number::Integer(apply(bits & 0xffff, 1 << 15))
        }
        Number::Integer(bits) => Number::Integer(apply(bits & 0xffff_ffff, 1 << 31)),
        Number::Address => return None,
    })
}

/// `attr0.x` to `attr32.w`.
fn is_attribute(text: &str) -> bool {
    let parts = text.strip_prefix("attr").and_then(|rest| rest.split_once('.'));
    parts.is_some_and(|(number, channel)| {
        matches!((number.parse::<u8>(), channel), (Ok(..=32), "x" | "y" | "z" | "w"))
    })
}
