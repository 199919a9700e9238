//! The list of the idioms. Each has a file with its matcher, its words and its cures.

mod rounding;

use gfxlens_machine::Abilities;

use crate::{Cure, Language, Match, Search};

macro_rules! idioms {
    ($($variant:ident = $name:literal in $module:ident,)*) => {
        $(mod $module;)*

        /// A costly idiom.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Idiom {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl Idiom {
            /// All. Where two have an instruction, the earlier one keeps it.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name in the output.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What the code does, as a sentence without its capital and full stop.
            pub fn describe(self, form: Form) -> &'static str {
                match self { $(Self::$variant => $module::describe(form),)* }
            }

            /// Why it costs and how it is recognised, in a few sentences.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$variant => $module::EXPLANATION,)* }
            }

            /// All its cures, the better ones first.
            pub fn all_cures(self) -> &'static [Cure] {
                match self { $(Self::$variant => $module::CURES,)* }
            }

            pub(crate) fn find(self, search: &Search<'_>) -> Vec<Match> {
                match self { $(Self::$variant => $module::find(search),)* }
            }
        }
    };
}

idioms! {
    Waterfall = "waterfall" in waterfall,
    CasAtomic = "cas-atomic" in cas_atomic,
    Bf16Round = "bf16-round" in bf16_round,
    Fp8Software = "fp8-software" in fp8_software,
    IntDiv = "int-div" in int_div,
    IeeeDiv = "ieee-div" in ieee_div,
    IeeeSqrt = "ieee-sqrt" in ieee_sqrt,
    PreciseExp = "precise-exp" in precise_exp,
    DenormScale = "denorm-scale" in denorm_scale,
    F64Detour = "f64-detour" in f64_detour,
    WideIndex = "wide-index" in wide_index,
    BytePerm = "byte-perm" in byte_perm,
    PrivateArray = "private-array" in private_array,
    NarrowAccess = "narrow-access" in narrow_access,
    FlatAccess = "flat-access" in flat_access,
    LdsShuffle = "lds-shuffle" in lds_shuffle,
}

/// What tells the instances of an idiom apart, where that changes the words or the cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    /// `ieee-div` by a value that is the same in each iteration.
    InvariantDivisor,
    /// The usual one.
    Plain,
    /// `bf16-round` with a test of the exponent, as ROCm's headers write it.
    Header,
    /// `int-div` on 64 bits.
    Wide,
    /// `precise-exp` or `denorm-scale` of a logarithm.
    Log,
    /// `denorm-scale` of a square root or its reciprocal.
    Root,

    /// `flat-access` through a pointer that can be to LDS or scratch.
    Aperture,
    /// `cas-atomic` that adds f32 in global memory.
    AddF32,
    /// `cas-atomic` that adds f64 in global memory.
    AddF64,
    /// `private-array` at an address that varies.
    Indexed,
}

impl Form {
    /// All.
    pub const ALL: [Self; 10] = {
        use Form::*;
        [InvariantDivisor, Plain, Header, Wide, Log, Root, Aperture, AddF32, AddF64, Indexed]
    };
}

impl Idiom {
    /// Whether one piece of source can give several forms, of which the greatest speaks for all.
    pub fn mixes_forms(self) -> bool {
        matches!(self, Self::IntDiv | Self::PrivateArray | Self::Bf16Round)
    }

    /// The cures for one instance. There may be none.
    pub fn cures(
        self,
        form: Form,
        language: Language,
        gpu: Abilities,
    ) -> impl Iterator<Item = &'static Cure> {
        let serves = move |cure: &&Cure| cure.language == language && (cure.serves)(form, gpu);
        self.all_cures().iter().filter(serves)
    }

    /// Whether it is a loop that the programmer did not mean as one.
    pub(crate) fn is_a_loop(self) -> bool {
        matches!(self, Self::Waterfall | Self::CasAtomic)
    }
}
