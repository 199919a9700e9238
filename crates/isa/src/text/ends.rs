//! Listings that stop in the middle of a function.

use gfxlens_asm::directives::has_bytes;
use gfxlens_asm::{Kind, Statement};

use super::Text;
use crate::function::{Function, Gap, GapKind, Position};

/// How the directives start that compilers put between instructions.
const AMID_CODE: [&str; 4] = [".loc", ".file", ".cfi_", ".p2align"];

impl Text<'_> {
    /// A bare run of instructions may stop anywhere. A declared function that stops where the file does,
    /// with nothing to close it, may have lost any amount of code.
    pub(super) fn judge_end(&self, index: usize, mut function: Function) -> Function {
        if !self.functions.is_declared {
            function.open_ends.clear();
            return function;
        }
        let range = self.functions.ranges[index].1.clone();
        let is_open = !function.open_ends.is_empty() || function.instructions.is_empty();
        if !is_open || range.end != self.program.end() {
            return function;
        }
        let closes = |statement: Statement<'_>| {
            statement.kind == Kind::Directive
                && !AMID_CODE.iter().any(|start| statement.name.starts_with(start))
        };
        let backwards = || self.program.between(range.clone()).rev().map(|(_, each)| each);
        let mut tail = backwards().take_while(|each| !has_bytes(each));
        if let Some(last) = backwards().next().filter(|_| !tail.any(closes)) {
            let cause = "the function has no end: the file is cut off, or s_endpgm is missing";
            function.gaps.push(Gap::new(
                Position::Line(last.origin.line),
                GapKind::CutOff,
                cause.into(),
            ));
        }
        function
    }
}
