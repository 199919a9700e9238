//! The text of source lines, where the files are still there.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Location;

/// Anything larger is no source file.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(crate) struct SourceText(HashMap<Arc<str>, Vec<String>>);

impl SourceText {
    /// Without its indentation.
    pub fn line(&mut self, location: &Location) -> Option<String> {
        let text = self.as_written(location.source_file.as_ref()?, location.source_line?)?;
        Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub fn as_written(&mut self, file: &Arc<str>, line: u32) -> Option<&str> {
        let lines = self.0.entry(file.clone()).or_insert_with(|| {
            let is_source = std::fs::metadata(&**file)
                .is_ok_and(|found| found.is_file() && found.len() <= MAX_SOURCE_BYTES);
            let bytes =
                is_source.then(|| std::fs::read(&**file).ok()).flatten().unwrap_or_default();
            gfxlens_object::text(&bytes).lines().map(String::from).collect()
        });
        lines.get(usize::try_from(line).ok()?.checked_sub(1)?).map(String::as_str)
    }
}
