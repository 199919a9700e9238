//! What to change. Each cure has a before and an after, which the tests compile.

use gfxlens_machine::Abilities;

use crate::Form;

/// What a kernel was written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// HIP, or anything else that clang compiles.
    Hip,
    /// Triton or Gluon.
    Triton,
}

/// One way to get rid of an idiom.
#[derive(Clone, Copy, Debug)]
pub struct Cure {
    /// The language that it is for.
    pub language: Language,
    /// Whether it serves this form of the idiom on such a GPU.
    pub serves: fn(Form, Abilities) -> bool,
    /// What to do, as a sentence without its capital and full stop.
    pub action: &'static str,
    /// How the results change; `None` if they do not.
    pub change: Option<&'static str>,
    /// A whole kernel or, without `__global__`, the body of a loop over `i` with the idiom.
    pub before: &'static str,
    /// The same without the idiom. Empty if only the option changes.
    pub after: &'static str,
    /// The option of the compiler that `after` needs.
    pub option: Option<&'static str>,
}

impl Cure {
    /// For every form and GPU, with the same results.
    pub const fn new(
        language: Language,
        action: &'static str,
        before: &'static str,
        after: &'static str,
    ) -> Self {
        Self { language, serves: |_, _| true, action, change: None, before, after, option: None }
    }

    pub(crate) const fn when(self, serves: fn(Form, Abilities) -> bool) -> Self {
        Self { serves, ..self }
    }

    /// With a change of the results.
    #[must_use]
    pub const fn changing(self, change: &'static str) -> Self {
        Self { change: Some(change), ..self }
    }

    /// With an option of the compiler.
    #[must_use]
    pub const fn with_option(self, option: &'static str) -> Self {
        Self { option: Some(option), ..self }
    }
}
