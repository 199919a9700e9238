//! The control flow as a graph for Graphviz: a node for each block, and a frame around each loop.

use std::fmt::Write;

use super::listing::{heading, loop_facts};
use crate::cli::text::printable;
use crate::show::{ShowRecord, ShownInstruction};
use crate::words::place::{place, position};

/// Graphviz limits the length of a quoted string to 16 kB, and joins several with `+`.
const NEXT_STRING: &str = "\"\n    + \"";

/// Deeper loops share the frame of the one around them.
const MAX_FRAMES: usize = 32;

/// Appends a left-aligned line to a quoted label. Graphviz acts on backslashes and on entities.
fn push_line(out: &mut String, line: &str) {
    for c in printable(line).chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '&' => out.push_str("&amp;"),
            _ => out.push(c),
        }
    }
    out.push_str("\\l");
}

pub(super) fn graph(record: &ShowRecord) -> String {
    let mut out =
        String::from("digraph {\n  fontname=monospace\n  labelloc=t\n  labeljust=l\n  label=\"");
    heading(record).lines().for_each(|line| push_line(&mut out, line));
    out.push_str("\"\n  node [shape=box, fontname=monospace]\n");
    let code = record.code.as_deref().unwrap_or_default();
    let blocks = record.blocks.as_deref().unwrap_or_default();
    let mut blocks_of_loops = vec![Vec::new(); record.loops.len()];
    for (index, block) in blocks.iter().enumerate() {
        let instructions = &code[block.first..][..block.instructions];
        push_node(&mut out, index, instructions);
        instructions[0].innermost_loop.into_iter().for_each(|own| blocks_of_loops[own].push(index));
        for &successor in &block.successors {
            let falls_through = blocks[successor].first == block.first + block.instructions;
            let style = if falls_through { "" } else { " [style=bold]" };
            let _ = writeln!(out, "  b{index} -> b{successor}{style}");
        }
    }
    // A loop comes before those inside it, so the frames open and close like brackets.
    let mut open_frames = 0;
    for (index, (found, blocks)) in record.loops.iter().zip(blocks_of_loops).enumerate() {
        if found.depth <= MAX_FRAMES {
            out.push_str(&"  }\n".repeat((open_frames + 1usize).saturating_sub(found.depth)));
            open_frames = found.depth;
            let _ = write!(out, "  subgraph cluster_{index} {{\n    label=\"");
            push_line(&mut out, &format!("loop of {}", loop_facts(found)));
            out.push_str("\"\n");
        }
        out.extend(blocks.iter().map(|block| format!("    b{block}\n")));
    }
    out + &"  }\n".repeat(open_frames) + "}\n"
}

fn push_node(out: &mut String, index: usize, instructions: &[ShownInstruction]) {
    let first = &instructions[0];
    let _ = write!(out, "  b{index} [label=\"");
    push_line(
        out,
        &format!("{}:", first.label.clone().unwrap_or_else(|| position(&first.location))),
    );
    let mut last_source = None;
    for ShownInstruction { location, text, is_decoded, .. } in instructions {
        out.push_str(NEXT_STRING);
        let source = location.source_file.as_ref().zip(location.source_line);
        if source.is_some() && std::mem::replace(&mut last_source, source) != source {
            push_line(out, &format!("  ; {}", place(location)));
        }
        push_line(out, &format!("  {text}{}", if *is_decoded { "" } else { "  ; not understood" }));
    }
    out.push_str("\"]\n");
}
