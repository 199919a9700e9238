//! A nop before the first instruction of each source line and one after its last, and their table.

use gfxlens_isa::syntax::DELAY_SKIPS;
use gfxlens_machine::{Op, sequences};
use std::collections::BTreeMap;

use gfxlens_asm::Error;
use gfxlens_object::sites::{FILES_SECTION, SITES_SECTION};

use super::outline::{Function, Outline};
use super::runs::{self, Item, SourceLine};
use crate::{Edit, Line};

/// How the names of the device libraries' functions and of generated kernels start.
const COMPILER_PREFIXES: [&str; 2] = ["__", "amdgcn.device."];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    /// The item that it comes before.
    gap: usize,
    /// It stands behind the item before that, and so before any label.
    is_early: std::cmp::Reverse<bool>,
    is_after: bool,
    source: SourceLine,
}

fn sites(items: &[Item<'_>]) -> Vec<Site> {
    let mut extents: BTreeMap<SourceLine, [usize; 2]> = BTreeMap::new();
    for (at, source) in items.iter().enumerate().filter_map(|(at, item)| Some((at, item.source?))) {
        extents.entry(source).or_insert([at; 2])[1] = at;
    }
    let run_start = |at: usize| (0..=at).rfind(|&each| !items[each].is_glued).unwrap_or(0);
    let run_end = |at: usize| {
        (at + 1..items.len()).find(|&each| !items[each].is_glued).unwrap_or(items.len())
    };
    let pair = |(source, [first, last]): (SourceLine, [usize; 2])| {
        let end = run_end(last);
        // Behind a terminator, it would not run.
        let is_early = !items[end - 1].is_terminator();
        let site = |gap, is_early, is_after| Site {
            gap,
            is_early: std::cmp::Reverse(is_early),
            is_after,
            source,
        };
        [
            site(run_start(first), false, false),
            site(if is_early { end } else { run_start(last) }, is_early, true),
        ]
    };
    let mut sites: Vec<Site> = extents.into_iter().flat_map(pair).collect();
    sites.sort_unstable();
    sites
}

/// An `s_delay_alu` counts the instructions up to its second, nops included.
fn adjusted_hint(items: &[Item<'_>], at: usize, sites: &[Site]) -> Option<String> {
    let (head, rest) = items[at]
        .arguments()
        .split_once("instskip(")
        .filter(|_| items[at].op() == Some(Op::DelayAlu))?;
    let (skip, tail) = rest.split_once(')')?;
    let skip = DELAY_SKIPS.iter().position(|&known| known == skip)?;
    let mut counted = (at + 1..items.len())
        .filter(|&each| items[each].op().is_none_or(sequences::counts_for_hints));
    let upto = |gap: usize| sites.partition_point(|site| site.gap <= gap);
    let (first, second) = (counted.clone().next()?, counted.nth(skip)?);
    let nops = Some(upto(second) - upto(first)).filter(|&nops| nops > 0)?;
    Some(match DELAY_SKIPS.get(skip + nops) {
        Some(skip) => format!("\ts_delay_alu {head}instskip({skip}){tail}"),
        None => format!(
            "\ts_delay_alu {}",
            Some(head.trim_end_matches([' ', '|']))
                .filter(|first| !first.is_empty())
                .unwrap_or("0")
        ),
    })
}

/// Whether it is the user's, and its statements are not known.
pub(super) fn lacks_lines(outline: &Outline<'_>, function: &Function<'_>) -> bool {
    !COMPILER_PREFIXES.iter().any(|prefix| function.name.starts_with(prefix))
        && !outline.statements_of(function).any(|(_, each)| each.is_directive(".loc"))
}

/// Adds the edits for the functions that `has_nops`, and returns the number of sites in each.
pub(super) fn insert(
    outline: &Outline<'_>,
    has_nops: &[bool],
    strips_lines: bool,
    edits: &mut Vec<Edit>,
) -> Result<Vec<usize>, Error> {
    let is_table = |(_, each): &(_, gfxlens_asm::Statement<'_>)| each.first_name() == SITES_SECTION;
    if let Some((at, _)) =
        outline.program.statements().find(is_table).filter(|_| has_nops.contains(&true))
    {
        return Err(outline.program.error(at, "the listing has statement nops already"));
    }
    let (mut counts, mut table) = (vec![0; has_nops.len()], Vec::new());
    for (index, function) in
        outline.functions.iter().enumerate().filter(|&(index, _)| has_nops[index])
    {
        let items = runs::items(outline, function)?;
        let sites = sites(&items);
        counts[index] = sites.len();
        let mut rest = sites.as_slice();
        for (at, item) in items.iter().enumerate() {
            let mut take = |gap, is_early| {
                let own = rest.split_off(
                    ..rest.partition_point(|site| (site.gap, site.is_early.0) == (gap, is_early)),
                );
                let lines = own.unwrap_or_default().iter().flat_map(|&site| {
                    let (label, side) = (
                        format!(".Lamdgpu_tools_site{}", table.len()),
                        if site.is_after { "after" } else { "before" },
                    );
                    let lines =
                        [format!("{label}:"), format!("\ts_nop 0 ; {side} line {}", site.source.1)];
                    table.push((label, site));
                    lines.map(Line::New)
                });
                lines.collect::<Vec<_>>()
            };
            let (before, after, hint) =
                (take(at, false), take(at + 1, true), adjusted_hint(&items, at, &sites));
            if before.is_empty() && after.is_empty() && hint.is_none() {
                continue;
            }
            let lines = item.lines[0]..item.lines[1] + 1;
            let labels = item.labels.iter().map(|label| Line::New(format!("{label}:")));
            let respelt = hint.or_else(|| {
                (!item.labels.is_empty()).then(|| format!("\t{} {}", item.name(), item.arguments()))
            });
            let own = respelt.map_or_else(
                || lines.clone().map(Line::Old).collect(),
                |text| vec![Line::New(text)],
            );
            edits.push(Edit {
                lines,
                replacement: labels.chain(before).chain(own).chain(after).collect(),
            });
        }
    }
    if let Some((at, last)) = outline.program.statements().next_back().filter(|_| !table.is_empty())
    {
        outline.program.require_plain(at)?;
        let lines = table_lines(outline, &table).into_iter().map(Line::New);
        edits.push(Edit {
            lines: last.origin.line + 1..last.origin.line + 1,
            replacement: lines.collect(),
        });
    }
    if strips_lines {
        strip_lines(outline, edits);
    }
    Ok(counts)
}

fn table_lines(outline: &Outline<'_>, table: &[(String, Site)]) -> Vec<String> {
    let mut lines = vec![format!("\t.pushsection {SITES_SECTION},\"\",@progbits")];
    for (label, Site { source: (file, line), is_after, .. }) in table {
        lines.extend([
            format!("\t.quad {label}"),
            format!("\t.long {line}"),
            format!("\t.short {file}, {}", u8::from(*is_after)),
        ]);
    }
    let files: BTreeMap<u16, String> = outline
        .program
        .statements()
        .filter_map(|(_, each)| gfxlens_asm::numbered_file(&each))
        .filter_map(|(number, path)| Some((number.try_into().ok()?, path)))
        .collect();
    lines.extend([
        format!("\t.section {FILES_SECTION},\"\",@progbits"),
        format!("\t.long {}, {}", table.len(), files.len()),
    ]);
    for (number, path) in files {
        let escape = |byte: u8| {
            if byte.is_ascii_graphic() && !b"\"\\".contains(&byte) {
                char::from(byte).into()
            } else {
                format!("\\{byte:03o}")
            }
        };
        lines.extend([
            format!("\t.short {number}"),
            format!("\t.asciz \"{}\"", path.bytes().map(escape).collect::<String>()),
        ]);
    }
    lines.push("\t.popsection".into());
    lines
}

/// The frame directives came with the lines if they are for the debugger's section alone.
fn strip_lines(outline: &Outline<'_>, edits: &mut Vec<Edit>) {
    let statements = || outline.program.statements().map(|(_, statement)| statement);
    let has_debug_frames = statements()
        .any(|each| each.is_directive(".cfi_sections") && each.arguments == ".debug_frame");
    let mut taken: Vec<_> =
        edits.iter().map(|edit| edit.lines.clone()).filter(|lines| !lines.is_empty()).collect();
    taken.sort_unstable_by_key(|lines| lines.start);
    for statement in statements() {
        let line = statement.origin.line;
        let is_debug = statement.is_directive(".loc")
            || gfxlens_asm::numbered_file(&statement).is_some()
            || (has_debug_frames && statement.name.starts_with(".cfi_"));
        let is_taken = taken
            .get(taken.partition_point(|lines| lines.end <= line))
            .is_some_and(|lines| lines.contains(&line));
        edits.extend(
            (is_debug && !is_taken && !statement.origin.is_expanded)
                .then(|| Edit { lines: line..line + 1, replacement: Vec::new() }),
        );
    }
}
