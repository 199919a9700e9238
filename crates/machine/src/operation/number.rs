//! Formulas over typed numbers, kept as functions of plain bits.

/// The bits of up to four sources.
pub type Inputs = [u64; 4];

/// From those to the bits of a result.
pub type Compute = fn(Inputs) -> u64;

/// The type of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub bits: u8,
    pub is_signed: bool,
    pub is_float: bool,
}

/// What one lane computes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Formula {
    pub sources: &'static [Type],
    pub compute: Compute,
}

pub(super) trait Number: Copy {
    const TYPE: Type;

    /// Ignores the bits that it has no room for.
    fn of(bits: u64) -> Self;

    /// Never extends a sign.
    fn into_bits(self) -> u64;
}

macro_rules! integers {
    ($($integer:ty as $unsigned:ty),*) => {$(
        impl Number for $integer {
            const TYPE: Type =
                Type { bits: Self::BITS as u8, is_signed: Self::MIN != 0, is_float: false };

            fn of(bits: u64) -> Self {
                bits as Self
            }

            fn into_bits(self) -> u64 {
                (self as $unsigned).into()
            }
        }
    )*};
}

integers!(
    u8 as u8, i8 as u8, u16 as u16, i16 as u16, u32 as u32, i32 as u32, u64 as u64, i64 as u64
);

impl Number for f32 {
    const TYPE: Type = Type { bits: 32, is_signed: true, is_float: true };

    fn of(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    fn into_bits(self) -> u64 {
        self.to_bits().into()
    }
}

impl Number for bool {
    const TYPE: Type = Type { bits: 1, is_signed: false, is_float: false };

    fn of(bits: u64) -> Self {
        bits & 1 == 1
    }

    fn into_bits(self) -> u64 {
        self.into()
    }
}

/// Makes a [`Formula`] of a closure whose parameters have types.
macro_rules! formula {
    (|$($name:ident: $type:ty),*| $body:expr) => {
        $crate::operation::number::Formula {
            sources: const { &[$(<$type as $crate::operation::number::Number>::TYPE),*] },
            compute: |[$($name,)* ..]| {
                $(let $name = <$type as $crate::operation::number::Number>::of($name);)*
                $crate::operation::number::Number::into_bits($body)
            },
        }
    };
}

pub(super) use formula;
