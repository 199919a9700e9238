//! Tells the traces among the inputs from the code.

use std::path::Path;

use gfxlens_object::Place;
use gfxlens_trace::{Found, Problem, ProblemKind, Source};

use crate::notice::{Notice, NoticeKind, Notices};
use crate::read::Input;

/// The inputs, sorted by what they hold.
#[derive(Default)]
pub(crate) struct Sorted {
    /// Those that may hold code. A folder can hold both.
    pub code: Vec<Input>,
    /// For each of `code`, whether it holds a trace too.
    holds_trace: Vec<bool>,
    pub(super) found: Found,
}

pub(super) fn notice(problem: Problem) -> Notice {
    let kind = match problem.kind {
        ProblemKind::Unreadable => NoticeKind::Unreadable,
        ProblemKind::Damaged => NoticeKind::Damaged,
        ProblemKind::OverLimit => NoticeKind::OverLimit,
        ProblemKind::Unsupported => NoticeKind::Unsupported,
        ProblemKind::Mismatch => NoticeKind::Mismatch,
    };
    Notice::new(&Place::new(0, &problem.file.to_string_lossy()), kind, problem.reason)
}

impl Sorted {
    pub fn new(inputs: &[Input]) -> Self {
        let mut sorted = Self::default();
        for input in inputs {
            let found = input.traces();
            if found.is_empty() || input.is_folder() {
                sorted.code.push(input.clone());
                sorted.holds_trace.push(!found.is_empty());
            }
            sorted.found.traces.extend(found.traces);
            sorted.found.refused.extend(found.refused);
        }
        sorted.found.deduplicate();
        sorted
    }

    /// Whether the code at `place` is only there because rocprofv3 saved it with a decoded trace.
    pub fn is_saved_with_trace(&self, place: &Place) -> bool {
        let file = Path::new(&*place.file);
        let is_copy_of_source = || {
            let is_in = |source: &Source| file.parent() == Some(source.path());
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"source_"))
                && self.found.traces.iter().any(is_in)
        };
        !self.found.traces.is_empty()
            && (gfxlens_trace::is_saved_code_object(file) || is_copy_of_source())
    }

    /// Drops what the walk over `code` has said of the traces in it.
    pub fn excuse(&self, notices: &mut Notices) {
        notices.skipped.retain(|notice| match notice.kind {
            NoticeKind::NoGpuCode => self.holds_trace.get(notice.place.input) != Some(&true),
            _ => !self.is_saved_with_trace(&notice.place),
        });
    }
}
