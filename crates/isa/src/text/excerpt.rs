//! One function of a listing, as a listing of its own.

use std::collections::BTreeMap;

use gfxlens_asm::Kind;

use super::Text;
use crate::reader::Excerpt;

impl Text<'_> {
    /// `None` if the function is not declared, or uses macros, conditionals or includes.
    pub fn excerpt(&self, name: &str) -> Option<Excerpt> {
        let range = self.functions.ranges[*self.by_name.get(name)?].1.clone();
        let statements = || self.program.between(range.clone());
        let (first, last) = (statements().next()?.1, statements().next_back()?.1);
        let lines = first.origin.line..last.origin.line + 1;
        let stands_alone = self.functions.is_declared
            && (first.kind, first.name) == (Kind::Label, name)
            && !self.program.is_pasted()
            && self.program.first_steering_line(lines.clone()).is_none()
            && statements().all(|(_, each)| !each.origin.is_expanded);
        let used = statements().flat_map(|(_, each)| gfxlens_asm::names(each.arguments));
        let symbols: BTreeMap<&str, i64> = used
            .filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()) && *name != ".")
            .filter_map(|name| Some((name, self.program.value(name, range.start).ok()?)))
            .collect();
        let assignments = symbols.iter().map(|(name, value)| format!(".set {name}, {value}\n"));
        stands_alone.then(|| Excerpt {
            head: assignments.chain([format!(".type \"{name}\",@function\n")]).collect(),
            lines,
            tail: format!("\n.size \"{name}\", 0\n"),
        })
    }
}
