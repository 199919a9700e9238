//! The text of source lines, where the files are still there.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Location;

/// Anything larger is no source file.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct SourceText(HashMap<Arc<str>, Vec<String>>);

impl SourceText {
    pub fn line(&mut self, location: &Location) -> Option<&str> {
        let (file, line) = (location.source_file.as_ref()?, location.source_line?);
        let lines = self.0.entry(file.clone()).or_insert_with(|| {
            let is_source = std::fs::metadata(&**file)
                .is_ok_and(|found| found.is_file() && found.len() <= MAX_SOURCE_BYTES);
            let bytes =
                is_source.then(|| std::fs::read(&**file).ok()).flatten().unwrap_or_default();
            let squeezed = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
            String::from_utf8_lossy(&bytes).lines().map(squeezed).collect()
        });
        lines.get(usize::try_from(line).ok()?.checked_sub(1)?).map(String::as_str)
    }
}
