//! All that a launch depends on in a listing besides its instructions.

use gfxlens_asm::directives::{self, Emits};
use gfxlens_asm::{Kind, Statement, StatementId};
use gfxlens_object::{ENTRY_ALIGNMENT_BYTES, entry_alignment};

use super::Text;
use super::data::{self, Data};
use crate::reader::NonCode;

/// Whether a statement only counts a function's VGPRs. Those are compared as numbers.
fn counts_vgprs(statement: &Statement<'_>) -> bool {
    match statement.kind {
        Kind::Assignment => statement.name.ends_with(".num_vgpr"),
        _ => matches!(statement.name, ".amdhsa_next_free_vgpr" | ".amdhsa_accum_offset"),
    }
}

/// With single spaces outside its strings. `None` if it is blank.
pub(crate) fn quoted_line(line: usize, text: &str) -> Option<NonCode> {
    let (words, strings) = text.split_at(text.find('"').unwrap_or(text.len()));
    let words = words.split_whitespace().chain((!strings.is_empty()).then(|| strings.trim_end()));
    let text = words.collect::<Vec<_>>().join(" ");
    (!text.is_empty()).then(|| NonCode { line: Some(line), name: text, content: Vec::new() })
}

impl Text<'_> {
    /// The directives, assignments, data and metadata, without what only serves debuggers, aligns a loop or
    /// counts VGPRs. Then the alignment of each kernel.
    pub fn non_code(&self) -> Vec<NonCode> {
        let (mut found, mut entries) = (Vec::new(), Vec::new());
        for (at, statement) in self.program.statements() {
            let Statement { origin, kind, name, arguments } = statement;
            let section = self.sections.at(at);
            let is_data = !self.sections.is_code(section);
            let is_incidental = section.name.starts_with(".debug")
                || matches!(name, ".loc" | ".file" | ".ident" | ".size")
                || name.starts_with(".cfi_")
                || (!is_data && self.only_aligns_code(at))
                || counts_vgprs(&statement);
            if statement.is_directive(".amdgpu_metadata") {
                let line = |further| origin.line + if origin.is_expanded { 0 } else { further };
                let lines = (1..).zip(self.program.metadata_lines(at));
                let kept = lines.filter(|(_, text)| !is_vgpr_count(text));
                found.extend(kept.filter_map(|(further, text)| quoted_line(line(further), text)));
            } else if (matches!(kind, Kind::Directive | Kind::Assignment)
                || (kind == Kind::Label && is_data))
                && !is_incidental
            {
                found.extend(quoted_line(origin.line, &format!("{name} {arguments}")));
            }
            if statement.is_directive(".amdhsa_kernel") {
                entries.extend(self.entry(statement.first_name()));
            }
        }
        found.extend(entries);
        found
    }

    /// An alignment as large as that of an entry may be one: a kernel that preloads its arguments has two.
    fn only_aligns_code(&self, at: StatementId) -> bool {
        let Some(emits @ Emits::Alignment { .. }) =
            directives::emits(self.program.statement(at).name)
        else {
            return false;
        };
        matches!(data::read(self.program, at, emits),
            Ok(Data::Alignment(alignment)) if alignment.bytes.cast_unsigned() < ENTRY_ALIGNMENT_BYTES)
    }

    fn entry(&self, kernel: &str) -> Option<NonCode> {
        let label = self.program.label(kernel)?;
        let is_own = |at| self.sections.at(at) == self.sections.at(label);
        let bytes = data::alignment_before(self.program, label, is_own).cast_unsigned();
        let name = entry_alignment(kernel, bytes >= ENTRY_ALIGNMENT_BYTES);
        Some(NonCode { line: None, name, content: Vec::new() })
    }
}

fn is_vgpr_count(metadata_line: &str) -> bool {
    let value = metadata_line.trim().strip_prefix(".vgpr_count:");
    value.is_some_and(|value| gfxlens_asm::integer(value.trim()).is_some())
}
