//! The rules, as a library's user sees them.

use std::fmt;

use gfxlens_analysis::check as analysis;
use serde::{Serialize, Serializer};

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// One source asks for it, and a better one does not.
    Note,
    /// It may be harmless, or some version of LLVM emits it.
    Warning,
    /// The results can be wrong.
    Error,
}

impl Severity {
    pub(crate) fn of(severity: analysis::Severity) -> Self {
        match severity {
            analysis::Severity::Note => Self::Note,
            analysis::Severity::Warning => Self::Warning,
            analysis::Severity::Error => Self::Error,
        }
    }

    /// `note`, `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// A rule of `check`. It prints and serialises as its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
pub struct Rule(pub(super) analysis::Rule);

impl Rule {
    pub(crate) fn of(rule: analysis::Rule) -> Self {
        Self(rule)
    }

    /// Every rule.
    pub fn all() -> impl Iterator<Item = Self> {
        analysis::Rule::ALL.iter().copied().map(Self)
    }

    /// By its name or ID, in any letter case.
    pub fn find(text: &str) -> Option<Self> {
        analysis::Rule::find(text).map(Self)
    }

    /// Such as `mfma-result-read`.
    pub fn name(self) -> &'static str {
        self.0.about().name
    }

    /// Such as `M1`.
    pub fn id(self) -> &'static str {
        self.0.about().id
    }

    /// That of its findings, unless its explanation names an exception.
    pub fn severity(self) -> Severity {
        Severity::of(self.0.about().severity)
    }

    /// What it asks for, and why.
    pub fn explanation(self) -> &'static str {
        self.0.about().explanation
    }

    /// What that rests on, with a URL or a section of a manual.
    pub fn source(self) -> &'static str {
        self.0.about().source
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A family of rules that cannot be applied to all code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RuleFamily {
    /// The nops between instructions.
    Spacing,
    /// The wait counters.
    Counters,
    /// What concerns images, exports and interpolation.
    Graphics,
    /// The rules that compare a descriptor with the instructions.
    Registers,
    /// Any rule, for functions that are called but have no symbol in the file.
    Callees,
    /// Anything that `memory` looks for.
    Memory,
    /// Races in LDS, where waves synchronise in a way that is not modelled.
    Races,
}

impl RuleFamily {
    pub(crate) fn of(family: analysis::Uncovered) -> Self {
        match family {
            analysis::Uncovered::Spacing => Self::Spacing,
            analysis::Uncovered::Counters => Self::Counters,
            analysis::Uncovered::Graphics => Self::Graphics,
        }
    }

    /// What it is about, as the object of "not covered".
    pub fn description(self) -> &'static str {
        match self {
            Self::Spacing => "spacing hazards",
            Self::Counters => "wait counters",
            Self::Graphics => "image, export and interpolation instructions",
            Self::Registers => "the registers and wave size of the code",
            Self::Callees => "callees that are not in the file, or were stripped",
            Self::Memory => "the addresses of memory accesses",
            Self::Races => "races, in kernels whose synchronisation is not modelled",
        }
    }
}
