//! A function's instructions, and the runs of them that no nop may part.

use gfxlens_asm::{Error, Kind, Statement};
use gfxlens_isa::MAX_PC_SEQUENCE_INSTRUCTIONS;
use gfxlens_machine::{
    Branch, Op,
    sequences::{self, MAX_PROLOGUE_INSTRUCTIONS},
};

use super::outline::{Function, Outline};

/// A line of the user's source, by the number of its `.file`.
pub(super) type SourceLine = (u16, u32);

/// An instruction, or all of an inline assembly statement.
pub(super) struct Item<'a> {
    /// `None` for inline assembly.
    pub statement: Option<Statement<'a>>,
    pub lines: [usize; 2],
    /// The labels on its own line.
    pub labels: Vec<&'a str>,
    pub follows_label: bool,
    pub source: Option<SourceLine>,
    /// No nop may come right before it.
    pub is_glued: bool,
}

impl Item<'_> {
    pub fn name(&self) -> &str {
        self.statement.map_or("", |statement| statement.name)
    }

    pub fn arguments(&self) -> &str {
        self.statement.map_or("", |statement| statement.arguments)
    }

    /// Its kind, if the name tells.
    pub fn op(&self) -> Option<Op> {
        Op::named(self.name())
    }

    /// Whether what stands behind it may never run.
    pub fn is_terminator(&self) -> bool {
        self.op().is_some_and(Op::is_terminator)
    }

    fn is_filler(&self) -> bool {
        self.op().is_some_and(sequences::is_bound_filler)
    }
}

pub(super) fn items<'a>(
    outline: &Outline<'a>,
    function: &Function<'a>,
) -> Result<Vec<Item<'a>>, Error> {
    let program = outline.program;
    let mut items: Vec<Item<'a>> = Vec::new();
    let (mut source, mut labels, mut prologue) = (None, Vec::new(), 0);

    let (mut is_in_descriptor, mut asm_end) = (false, 0);
    for (at, statement) in outline.statements_of(function) {
        let line = program.outermost_line(at);
        // A block of inline assembly is one item.
        if let Some(lines) = program.inline_asm_around(line).filter(|_| line > asm_end) {
            asm_end = *lines.end();
            let follows_label = !std::mem::take(&mut labels).is_empty();
            items.push(Item {
                statement: None,
                lines: [*lines.start(), asm_end],
                labels: Vec::new(),
                follows_label,
                source,
                is_glued: false,
            });
        }
        match statement.kind {
            _ if statement.origin.is_inline_asm => {}
            Kind::Label => labels.push(statement),
            Kind::Instruction if !is_in_descriptor => {
                program.require_plain(at)?;
                let own = labels
                    .iter()
                    .filter(|label| label.origin.line == statement.origin.line)
                    .map(|label| label.name)
                    .collect();
                let follows_label = labels.drain(..).any(|label| !label.name.starts_with(".Ltmp"));
                items.push(Item {
                    statement: Some(statement),
                    lines: [statement.origin.line; 2],
                    labels: own,
                    follows_label,
                    source,
                    is_glued: false,
                });
            }
            Kind::Directive if statement.is_directive(".loc") => {
                let mut words = statement.arguments.split_whitespace();
                let place = words
                    .next()
                    .and_then(|file| file.parse().ok())
                    .zip(words.next().and_then(|line| line.parse().ok()));
                source = place.filter(|&(_, line)| line > 0);
                prologue = if prologue == 0 && words.any(|word| word == "prologue_end") {
                    items.len()
                } else {
                    prologue
                };
            }
            // With preloaded arguments, the hardware enters 256 bytes in.
            Kind::Directive
                if statement.is_directive(".p2align")
                    && function.is_kernel
                    && statement.arguments == "8" =>
            {
                let is_entry =
                    items.last().is_some_and(|last| last.op() == Some(Op::Branch(Branch::Always)))
                        && !items.iter().skip(1).any(|item| item.follows_label);
                prologue = if is_entry { items.len() } else { prologue };
            }
            Kind::Directive => is_in_descriptor = statement.is_directive(".amd_kernel_code_t"),
            _ => {}
        }
    }
    let is_prologue = |item: &Item<'_>| sequences::may_end_prologue(item.name());
    let entry = items
        .iter()
        .take(MAX_PROLOGUE_INSTRUCTIONS)
        .rposition(is_prologue)
        .filter(|_| function.is_kernel);
    let prologue = prologue.max(entry.map_or(0, |last| last + 1));
    items[..prologue].iter_mut().for_each(|item| item.source = None);
    glue(&mut items)?;
    Ok(items)
}

fn glue(items: &mut [Item<'_>]) -> Result<(), Error> {
    for at in 0..items.len() {
        let (item, rest) = (&items[at], &items[at + 1..]);
        let names_symbol = |item: &Item<'_>| {
            ["@rel", "@gotpcrel", "post_getpc"].iter().any(|mark| item.arguments().contains(mark))
        };
        let is_offset = |item: &Item<'_>| {
            gfxlens_asm::integer(item.arguments().trim_start_matches('-')).is_some()
        };
        let fillers_before =
            || items[..at].iter().rev().take_while(|each| each.is_filler()).count();
        let (before, after) = match item.op() {
            Some(Op::Branch(_)) if is_offset(item) => return Err(counts_bytes(item)),
            Some(Op::GetPc) => {
                let is_another = |each: &Item<'_>| each.name() == item.name();
                let length = rest
                    .iter()
                    .take(MAX_PC_SEQUENCE_INSTRUCTIONS)
                    .position(|each| each.is_terminator() || is_another(each));
                let sequence = &rest[..length
                    .map_or(MAX_PC_SEQUENCE_INSTRUCTIONS.min(rest.len()), |last| last + 1)];
                let jumps = sequence.last().is_some_and(|last| {
                    last.op() == Some(Op::Branch(Branch::Computed))
                        && last.arguments() == item.arguments()
                });
                let has_label =
                    sequence.iter().any(|each| names_symbol(each) || each.follows_label);
                if jumps && !has_label {
                    return Err(counts_bytes(item));
                }
                (
                    0,
                    if jumps {
                        sequence.len()
                    } else {
                        sequence.iter().rposition(names_symbol).map_or(0, |last| last + 1)
                    },
                )
            }
            Some(Op::Clause) => (
                0,
                gfxlens_asm::integer(item.arguments())
                    .map_or(sequences::clause_length(-1), sequences::clause_length),
            ),
            Some(Op::GprIndexing(true)) => (
                0,
                rest.iter()
                    .position(|each| each.op() == Some(Op::GprIndexing(false)))
                    .map_or(0, |last| last + 1),
            ),
            Some(Op::Message) if item.arguments().contains("DEALLOC_VGPRS") => (
                usize::from(at > 0 && items[at - 1].op() == Some(Op::SNop)),
                rest.iter().take(2).position(Item::is_terminator).map_or(0, |last| last + 1),
            ),
            _ if sequences::binds_fillers(item.name()) => {
                (fillers_before(), sequences::binds_successor(item.name()).into())
            }
            _ if sequences::binds_successor(item.name()) => (0, 1),
            _ if item.is_terminator() => (
                0,
                rest.first().is_some_and(|next| next.is_terminator() && !next.follows_label).into(),
            ),
            _ => continue,
        };
        items
            .iter_mut()
            .take(at + after + 1)
            .skip(at + 1 - before)
            .for_each(|each| each.is_glued = true);
    }
    Ok(())
}

fn counts_bytes(item: &Item<'_>) -> Error {
    Error::new(
        item.lines[0],
        format!("{} counts bytes, which nops would change; use a label", item.name()),
    )
}
