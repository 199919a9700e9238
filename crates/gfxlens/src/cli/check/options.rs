//! The options of `check`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::Acceptance;
use crate::cli::arguments::{FramesChoice, KernelArguments, nearest};
use crate::{CheckOptions, Profile, Rule, Silicon};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(in crate::cli) enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProfileChoice {
    /// Accept what LLVM 24 relies on
    Compiler,
    /// Rely on less, and show the notes
    Strict,
}

#[derive(Clone, Copy, ValueEnum)]
enum SiliconChoice {
    A0,
    B0,
}

/// Which rules apply.
#[derive(Args)]
pub(in crate::cli) struct RuleArguments {
    /// Which rules to apply, and which of the compiler's assumptions to accept
    #[arg(long, default_value = "compiler", ignore_case = true)]
    profile: ProfileChoice,
    /// The stepping of gfx1250. A0 needs more distance after some WMMAs
    #[arg(long, default_value = "b0", ignore_case = true)]
    silicon: SiliconChoice,
}

impl RuleArguments {
    pub fn profile(&self) -> Profile {
        match self.profile {
            ProfileChoice::Compiler => Profile::Compiler,
            ProfileChoice::Strict => Profile::Strict,
        }
    }

    pub fn silicon(&self) -> Silicon {
        match self.silicon {
            SiliconChoice::A0 => Silicon::A0,
            SiliconChoice::B0 => Silicon::B0,
        }
    }
}

/// A rule, or the one word that an option takes besides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RuleOr {
    Rule(Rule),
    Word,
}

pub(super) fn parse_rule_or(word: &'static str) -> impl Fn(&str) -> Result<RuleOr, String> + Clone {
    move |text| {
        if text.trim().replace('_', "-").eq_ignore_ascii_case(word) {
            return Ok(RuleOr::Word);
        }
        Rule::find(text).map(RuleOr::Rule).ok_or_else(|| {
            let hint = nearest(text, Rule::all().map(Rule::name).chain([word]))
                .map(|name| format!("did you mean '{name}'? "));
            format!(
                "there is no such rule; {}`gfxlens check --explain all` lists them",
                hint.unwrap_or_default()
            )
        })
    }
}

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.required(false).required_unless_present("explain")))]
pub(in crate::cli) struct Arguments {
    #[command(flatten)]
    pub(super) kernels: KernelArguments,
    #[command(flatten)]
    rules: RuleArguments,
    #[command(flatten)]
    pub(super) acceptance: Acceptance,
    /// Explain a rule, by its name or ID, or with all list the rules
    #[arg(long, value_name = "RULE", value_parser = parse_rule_or("all"))]
    pub(super) explain: Option<RuleOr>,

    /// Write the missing nops and waits into a listing, and check the result. Needs -o or --in-place
    #[arg(long, requires = "destination", conflicts_with_all = ["baseline", "save_baseline", "explain"])]
    pub(super) fix: bool,
    /// The file that --fix writes; - is standard output, and the report then goes to standard error
    #[arg(short, long, value_name = "OUT", group = "destination", requires = "fix")]
    pub(super) output: Option<PathBuf>,
    /// Let --fix overwrite the input
    #[arg(long, group = "destination", requires = "fix")]
    pub(super) in_place: bool,
    /// Show every finding and pattern in the text. JSON always does
    #[arg(long)]
    pub(super) all: bool,
    /// Which source line an inlined instruction is charged to
    #[arg(long, value_name = "WHICH", default_value = "own")]
    frames: FramesChoice,
    /// The output format
    #[arg(long, default_value = "text")]
    pub(super) format: Format,
    /// Add the C++ name to JSON records
    #[arg(long)]
    demangle: bool,
}

impl Arguments {
    pub(super) fn options(&self) -> CheckOptions {
        CheckOptions {
            scan: self.kernels.options(self.demangle),
            frames: self.frames.into(),
            profile: self.rules.profile(),
            silicon: self.rules.silicon(),
            ..CheckOptions::default()
        }
    }
}
