//! The kernels of one side: scanned, or from a saved scan.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read};

use gfxlens_object::{Input as Source, Place};

use crate::notice::{Notice, NoticeKind, Notices};
use crate::read::{Input, read_whole};
use crate::scan::{KernelRecord, ScanOptions, saved, scan};

/// Enough to get past a byte order mark and some blank lines.
const HEAD_BYTES: u64 = 256;

#[derive(Default)]
pub(super) struct Side {
    /// They can be read again.
    pub inputs: Vec<Input>,
    pub is_saved: bool,
    /// Whether it held machine code, selected or not.
    pub has_code: bool,
    pub kernels: Vec<KernelRecord>,
    pub notices: Notices,
    omissions: saved::Omissions,
}

fn is_json(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(HEAD_BYTES as usize)];
    gfxlens_object::text(head).trim_start().starts_with('{')
}

/// The content of `input`, if that is JSON.
fn json(input: &Input) -> io::Result<Option<Cow<'_, [u8]>>> {
    Ok(match input.source() {
        Source::Bytes(_, bytes) if is_json(bytes) => Some(bytes[..].into()),
        Source::Path(path) if path.is_file() => {
            let mut head = Vec::new();
            File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
            is_json(&head).then(|| read_whole(path)).transpose()?.map(Cow::Owned)
        }
        _ => None,
    })
}

impl Side {
    pub fn read(inputs: &[Input], options: &ScanOptions) -> Self {
        let mut side = Self { inputs: inputs.into(), ..Self::default() };
        if let Err(error) = side.fill(options) {
            side.fail(NoticeKind::Unreadable, error.to_string());
        }
        side
    }

    pub fn name(&self) -> String {
        self.inputs.iter().map(Input::name).collect::<Vec<_>>().join(", ")
    }

    fn fill(&mut self, options: &ScanOptions) -> io::Result<()> {
        self.inputs = self.inputs.iter().map(Input::repeatable).collect::<io::Result<_>>()?;
        if let [only] = &self.inputs.clone()[..]
            && let Some(bytes) = json(only)?
        {
            self.open(&bytes, options);
            return Ok(());
        }
        let Ok(summary) = scan(&self.inputs, options, |kernel| {
            self.kernels.push(kernel);
            Ok::<(), Infallible>(())
        });
        self.has_code = summary.code_objects > 0 || !summary.other_targets.is_empty();
        self.notices = summary.notices;
        Ok(())
    }

    fn open(&mut self, bytes: &[u8], options: &ScanOptions) {
        self.is_saved = true;
        match saved::open(&gfxlens_object::text(bytes), options) {
            Err(cause) => self.fail(NoticeKind::Damaged, cause),
            Ok(saved) => {
                (self.kernels, self.has_code) = (saved.kernels, saved.has_code);
                (self.omissions, self.notices.warnings) = (saved.omissions, saved.warnings);
                if let Some(failure) = saved.first_failure {
                    self.fail(NoticeKind::Damaged, format!("the scan was incomplete: {failure}"));
                }
            }
        }
    }

    fn fail(&mut self, kind: NoticeKind, reason: String) {
        let place = Place::new(0, &self.name());
        self.notices.push(Notice::new(&place, kind, reason));
    }

    /// Whether it is a saved scan whose options may have left `kernel` out.
    pub fn may_lack(&self, kernel: &KernelRecord) -> bool {
        self.omissions.has_filter
            || self.omissions.targets.iter().any(|target| **target == *kernel.target)
    }

    /// Whether it may have kernels that were not read.
    pub fn is_incomplete(&self) -> bool {
        let hides_kernels =
            |kind| !matches!(kind, NoticeKind::WaveSize | NoticeKind::DamagedMetadata);
        self.notices.skipped.iter().any(|each| each.kind.is_failure() && hides_kernels(each.kind))
    }
}
