//! Where the functions of a listing start and end.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;

use crate::listing::{Kind, Statement, StatementId};
use crate::program::Program;

/// The functions of a listing.
pub struct Functions<'a> {
    /// Each by its name, with its statements, in order.
    pub ranges: Vec<(&'a str, Range<StatementId>)>,
    /// Whether directives say which labels are functions.
    pub is_declared: bool,
}

impl<'a> Functions<'a> {
    /// A function runs from its label to its `.size`, or else to the next function.
    pub fn new(program: &'a Program<'a>) -> Self {
        let declares = |statement: &Statement<'_>| {
            (statement.is_directive(".type") && statement.arguments.ends_with("function"))
                || statement.is_directive(".amdhsa_kernel")
                || statement.is_directive(".amdgpu_hsa_kernel")
        };
        let statements = || program.statements();
        let declared: HashSet<&str> =
            statements().filter(|(_, s)| declares(s)).map(|(_, s)| s.first_name()).collect();
        let end = program.listing().end();
        let mut functions: Vec<(&str, Range<StatementId>)> = Vec::new();
        for (at, statement) in statements() {
            let starts = statement.kind == Kind::Label && declared.contains(&*statement.name);
            if let Some((name, range)) = functions.last_mut()
                && (starts || (statement.is_directive(".size") && statement.first_name() == *name))
            {
                range.end = range.end.min(at);
            }
            functions.extend(starts.then(|| (&*statement.name, at..end)));
        }
        if declared.is_empty() {
            functions = bare_functions(program);
        }
        Self { ranges: functions, is_declared: !declared.is_empty() }
    }
}

/// Without declarations, a function starts at the top, and at each label behind an end that no
/// instruction names.
fn bare_functions<'a>(program: &'a Program<'a>) -> Vec<(&'a str, Range<StatementId>)> {
    let of_kind = |kind| program.statements().filter(move |(_, each)| each.kind == kind);
    let end = program.listing().end();
    let first = of_kind(Kind::Label).next().map_or("<listing>", |(_, label)| &label.name);
    let mut functions = vec![(first, StatementId::FIRST..end)];
    let named: OnceCell<HashSet<&str>> = OnceCell::new();
    let names = || of_kind(Kind::Instruction).flat_map(|(_, each)| crate::names(&each.arguments));
    let mut has_ended = false;
    for (at, statement) in program.statements() {
        let name = &*statement.name;
        if statement.kind == Kind::Instruction {
            has_ended = name.eq_ignore_ascii_case("s_endpgm");
        } else if statement.kind == Kind::Label
            && has_ended
            && name != first
            && !name.starts_with(|c: char| c == '.' || c.is_ascii_digit())
            && !named.get_or_init(|| names().collect()).contains(name)
        {
            has_ended = false;
            functions.push((name, at..end));
        }
    }
    functions
}
