//! The scalar codes of constants and read-only sources, and which numbers need a literal.
//!
//! The codes are from the "Scalar Operands" table of AMD's ISA manuals.

use crate::operand::{Form, Value};

pub(crate) const LITERAL: u8 = 255;
pub(crate) const LITERAL_64: u8 = 254;
pub(crate) const FIRST_INLINE_FLOAT: u8 = 240;

/// Our code for `lds_direct`, whose own now means a 64-bit literal. It is unused on every GPU.
pub const LDS_DIRECT: u8 = 229;

/// The codes of `src_flat_scratch_base_lo` and `_hi`.
pub const SCRATCH_BASE_SOURCES: [u8; 2] = [230, 231];

/// The codes of the sources from which a flat address in LDS or scratch is made.
pub const APERTURE_BASE_SOURCES: [u8; 4] =
    [235, 237, SCRATCH_BASE_SOURCES[0], SCRATCH_BASE_SOURCES[1]];

pub(crate) const POPS_EXITING_WAVE_ID: u8 = 239;

/// The read-only sources, without the `src_` before their names.
pub(crate) const SOURCES: [(&str, u8); 8] = [
    ("lds_direct", LDS_DIRECT),
    ("flat_scratch_base_lo", SCRATCH_BASE_SOURCES[0]),
    ("flat_scratch_base_hi", SCRATCH_BASE_SOURCES[1]),
    ("shared_base", APERTURE_BASE_SOURCES[0]),
    ("shared_limit", 236),
    ("private_base", APERTURE_BASE_SOURCES[1]),
    ("private_limit", 238),
    ("pops_exiting_wave_id", POPS_EXITING_WAVE_ID),
];

pub(crate) const INLINE_INTEGERS: std::ops::RangeInclusive<i64> = -16..=64;

/// In the order of their codes. The last is 1/(2 pi).
pub(crate) const INLINE_FLOATS: [f32; 9] =
    [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.159_154_94];

const INVERSE_TWO_PI_F64_BITS: u64 = 0x3fc4_5f30_6dc9_c882;

/// How the bits of a constant are laid out in an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberFormat {
    /// f32, and all integers of up to 32 bits.
    B32,
    F16,
    Bf16,
    B64,
    /// A 32-bit literal is its high half.
    F64,
}

impl NumberFormat {
    /// The bits of `number`, rounded to the nearest.
    fn bits_of(self, number: f64) -> i64 {
        match self {
            Self::B32 => (number as f32).to_bits().into(),
            Self::F16 => half::f16::from_f64(number).to_bits().into(),
            Self::Bf16 => half::bf16::from_f64(number).to_bits().into(),
            Self::B64 | Self::F64 => number.to_bits().cast_signed(),
        }
    }

    /// The bits that an inline floating-point constant stands for.
    pub fn inline_bits(self, constant: f32) -> i64 {
        let is_inverse_two_pi = constant == INLINE_FLOATS[INLINE_FLOATS.len() - 1];
        match self {
            Self::B64 | Self::F64 if is_inverse_two_pi => INVERSE_TWO_PI_F64_BITS.cast_signed(),
            // The hardware truncates it.
            Self::Bf16 => (constant.to_bits() >> 16).into(),
            _ => self.bits_of(constant.into()),
        }
    }

    /// Whether `number` stays finite in it.
    pub fn holds(self, number: f64) -> bool {
        match self {
            Self::F16 => half::f16::from_f64(number).is_finite(),
            Self::B32 | Self::Bf16 => (number as f32).is_finite(),
            Self::B64 | Self::F64 => true,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::B64 | Self::F64)
    }

    /// What the assembler makes of an integer. `has_literal_64` holds from gfx1250 on.
    pub fn encode_integer(self, bits: i64, has_literal_64: bool) -> (Value, Form) {
        let narrow = Value::integer(bits);
        let signed = match narrow {
            Value::Integer(signed) if !self.is_wide() => signed,
            _ => bits,
        };
        if INLINE_INTEGERS.contains(&signed) {
            return (Value::Integer(signed), Form::Direct);
        }
        let pattern = if self.is_wide() { bits } else { bits & 0xffff_ffff };
        if let Some(&inline) = INLINE_FLOATS.iter().find(|&&each| self.inline_bits(each) == pattern)
        {
            return (Value::Float(inline), Form::Direct);
        }
        let fits_32_bits = (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&bits);
        match self {
            Self::B64 if has_literal_64 && !(0..=i64::from(i32::MAX)).contains(&bits) => {
                (Value::Integer(bits), Form::Literal64)
            }
            Self::F64 if !fits_32_bits => Self::encode_f64(bits, has_literal_64),
            _ => (narrow, Form::Literal),
        }
    }

    /// What the assembler makes of a number with a point or an exponent.
    pub fn encode_float(self, number: f64, has_literal_64: bool) -> (Value, Form) {
        // Printed with eight digits, it is not the nearest number of every format.
        if let Some(&inline) = INLINE_FLOATS.iter().find(|&&each| each == number as f32)
            && (!self.is_wide() || f64::from(inline) == number)
        {
            return (Value::Float(inline), Form::Direct);
        }
        match (self, self.encode_integer(self.bits_of(number), has_literal_64)) {
            (Self::F64, (_, Form::Literal)) => {
                Self::encode_f64(self.bits_of(number), has_literal_64)
            }
            (_, encoded) => encoded,
        }
    }

    /// The value of a literal of `form` that holds `number`.
    pub fn float_literal(self, number: f64, form: Form) -> Value {
        match form {
            Form::Literal64 if self.is_wide() => Value::Integer(self.bits_of(number)),
            _ if self.is_wide() => Value::Integer(self.bits_of(number) >> 32),
            _ => Value::integer(self.bits_of(number)),
        }
    }

    fn encode_f64(bits: i64, has_literal_64: bool) -> (Value, Form) {
        match bits as u32 {
            1.. if has_literal_64 => (Value::Integer(bits), Form::Literal64),
            _ => (Value::Integer(bits >> 32), Form::Literal),
        }
    }
}

/// The codes of the sources whose values change while a wave runs.
pub const CHANGING_SOURCES: [u8; 2] = [LDS_DIRECT, POPS_EXITING_WAVE_ID];
