//! Raises the counts of registers in a listing's descriptors and metadata.

use gfxlens_asm::metadata::Entry;
use gfxlens_asm::{Error, Kind, Program, StatementId};

use super::outline::{DescriptorBlock, Outline};
use crate::{Edit, Line};

impl DescriptorBlock<'_> {
    /// Raises a key, or adds it.
    pub fn raise(
        &self,
        outline: &Outline<'_>,
        key: &str,
        least: u32,
    ) -> Result<Option<Edit>, Error> {
        if self.value(outline, key)?.is_some_and(|old| old >= least) {
            return Ok(None);
        }
        let lines = match self.keys.get(key).map(|&at| outline.statement(at).origin.line) {
            Some(line) => line..line + 1,
            None => self.end_line..self.end_line,
        };
        let separator = if self.is_v2 { " = " } else { " " };
        Ok(Some(Edit {
            lines,
            replacement: vec![Line::New(format!("\t\t{key}{separator}{least}"))],
        }))
    }
}

impl Outline<'_> {
    /// What stands before a key of the metadata on its line.
    pub fn before_key(&self, entry: &Entry) -> Result<&str, String> {
        let text = self.program.line(entry.line);
        let head = text.split_once(&entry.key).map(|(head, _)| head);
        head.filter(|head| head.trim_matches([' ', '\t', '-']).is_empty() && !text.contains(','))
            .ok_or_else(|| {
                format!("line {}: its metadata must have one key on each line", entry.line)
            })
    }

    /// Raises a count among a kernel's `entries`, if that has it.
    pub fn raise_count(
        &self,
        entries: &[Entry],
        key: &str,
        least: u32,
    ) -> Result<Option<Edit>, String> {
        let is_lower = |entry: &&Entry| {
            entry.key == key && gfxlens_asm::integer(&entry.value) < Some(least.into())
        };
        let raise = |entry: &Entry| {
            let line =
                Line::New(format!("{}{:16} {least}", self.before_key(entry)?, format!("{key}:")));
            Ok(Edit { lines: entry.line..entry.line + 1, replacement: vec![line] })
        };
        entries.iter().find(is_lower).map(raise).transpose()
    }
}

/// The places where a listing counts each kernel's VGPRs.
pub struct VgprCounts<'a> {
    outline: Outline<'a>,
    /// The assignments of the symbols in which LLVM counts them.
    symbols: foldhash::HashMap<&'a str, StatementId>,
}

impl<'a> VgprCounts<'a> {
    /// # Errors
    /// If a descriptor or the metadata comes from a macro, or is damaged.
    pub fn new(program: &'a Program) -> Result<Self, Error> {
        let assignments = program.statements().filter(|(_, each)| each.kind == Kind::Assignment);
        let symbols = assignments.filter_map(|(at, each)| {
            let function = each.name.strip_suffix(".num_vgpr")?;
            Some((function.strip_prefix(".L").unwrap_or(function), at))
        });
        Ok(Self { outline: Outline::new(program)?, symbols: symbols.collect() })
    }

    /// What gives a kernel without AGPRs at least `vgprs`.
    ///
    /// # Errors
    /// With the reason, if its lines cannot be edited.
    pub fn raise(&self, kernel: &str, vgprs: u32) -> Result<Vec<Edit>, String> {
        let (outline, in_words) = (&self.outline, |error: Error| error.to_string());
        let block = outline
            .descriptors
            .get(kernel)
            .filter(|block| !block.is_v2)
            .ok_or("it has no descriptor")?;
        let mut edits = Vec::from_iter(
            block.raise(outline, ".amdhsa_next_free_vgpr", vgprs).map_err(in_words)?,
        );
        if let Some(entries) = outline.metadata.get(kernel) {
            edits.extend(outline.raise_count(entries, ".vgpr_count", vgprs)?);
        }
        if let Some(&at) = self.symbols.get(kernel)
            && outline
                .resource(kernel, "num_vgpr")
                .map_err(in_words)?
                .is_some_and(|old| old < vgprs)
        {
            outline.program.require_plain(at).map_err(in_words)?;
            let line = outline.statement(at).origin.line;
            let text = outline.program.line(line);
            let head = text.split_once(".num_vgpr");
            let (start, rest) = head.ok_or_else(|| format!("line {line} cannot be edited"))?;
            let separator = &rest[..rest.find([',', '=']).map_or(0, |at| at + 1)];
            let new = Line::New(format!("{start}.num_vgpr{separator} {vgprs}"));
            edits.push(Edit { lines: line..line + 1, replacement: vec![new] });
        }
        Ok(edits)
    }
}
