//! The paths that run off the end of a function, in words.

use gfxlens_analysis::check::{self as analysis, Overrun, Rule, Severity};
use gfxlens_isa::Function;

use super::descriptor::Fault;

pub(super) fn fault(function: &Function, is_callee: bool) -> Option<Fault> {
    let ending = if is_callee { "a return" } else { "s_endpgm" };
    let fault = |at, what: &str| Fault {
        at: Some(at),
        ..Fault::new(
            Rule::RunsOffEnd,
            format!("{what} without {ending}, so the wave runs into whatever follows"),
        )
    };
    Some(match analysis::overrun(function)? {
        Overrun::Falls(at) => fault(at, "the code ends"),
        Overrun::Branches(at) => Fault {
            severity: Severity::Warning,
            ..fault(at, "a branch goes to the end of the code")
        },
    })
}
