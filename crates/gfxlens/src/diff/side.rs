//! The kernels of one side: scanned, or from a saved scan.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read};

use gfxlens_object::{Input as Source, Place};

use crate::notice::{Notice, NoticeKind, Notices};
use crate::read::Input;
use crate::scan::{KernelRecord, ScanOptions, saved, scan};

/// Enough to get past a byte order mark and some blank lines.
const HEAD_BYTES: u64 = 256;

/// The scan of 400,000 kernels with long names has under 1 GiB.
const MAX_BYTES: u64 = 4 << 30;

pub(super) struct Side {
    /// It can be read again.
    pub input: Input,
    pub is_saved: bool,
    /// Whether it held machine code, selected or not.
    pub has_code: bool,
    pub kernels: Vec<KernelRecord>,
    pub notices: Notices,
}

fn is_json(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(HEAD_BYTES as usize)];
    gfxlens_object::text(head).trim_start().starts_with('{')
}

fn read_up_to(source: impl Read, limit: u64, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(limit) as usize);
    source.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The content of a saved scan, or of what can be read only once.
fn content(source: &Source) -> io::Result<Option<Vec<u8>>> {
    let over = || io::Error::other(format!("it is over the limit of {} GiB", MAX_BYTES >> 30));
    let bytes = match source {
        Source::Stdin => read_up_to(io::stdin(), MAX_BYTES + 1, 0)?,
        Source::Bytes(_, bytes) if is_json(bytes) => bytes.to_vec(),
        Source::Bytes(..) => return Ok(None),
        Source::Path(path) => {
            let about = path.metadata()?;
            if about.is_dir()
                || (about.is_file() && !is_json(&read_up_to(File::open(path)?, HEAD_BYTES, 0)?))
            {
                return Ok(None);
            }
            if about.len() > MAX_BYTES {
                return Err(over());
            }
            read_up_to(File::open(path)?, MAX_BYTES + 1, about.len())?
        }
    };
    if bytes.len() as u64 > MAX_BYTES { Err(over()) } else { Ok(Some(bytes)) }
}

impl Side {
    pub fn read(input: &Input, options: &ScanOptions) -> Self {
        let (kernels, notices) = Default::default();
        let mut side =
            Self { input: input.clone(), is_saved: false, has_code: false, kernels, notices };
        match content(input.source()) {
            Err(error) => side.fail(NoticeKind::Unreadable, error.to_string()),
            Ok(Some(bytes)) if is_json(&bytes) => side.open(&bytes, options),
            Ok(content) => {
                side.input = content.map_or(side.input, |bytes| Input::bytes(input.name(), bytes));
                let Ok(summary) = scan(std::slice::from_ref(&side.input), options, |kernel| {
                    side.kernels.push(kernel);
                    Ok::<(), Infallible>(())
                });
                side.has_code = summary.code_objects > 0 || !summary.other_targets.is_empty();
                side.notices = summary.notices;
            }
        }
        side
    }

    fn open(&mut self, bytes: &[u8], options: &ScanOptions) {
        self.is_saved = true;
        match saved::open(&gfxlens_object::text(bytes), options) {
            Err(cause) => self.fail(NoticeKind::Damaged, cause),
            Ok(saved) => {
                (self.kernels, self.has_code) = (saved.kernels, saved.has_code);
                if let Some(failure) = saved.first_failure {
                    self.fail(NoticeKind::Damaged, format!("the scan was incomplete: {failure}"));
                }
            }
        }
    }

    fn fail(&mut self, kind: NoticeKind, reason: String) {
        let place = Place::new(0, &self.input.name());
        self.notices.push(Notice::new(&place, kind, reason));
    }

    /// Whether it may have kernels that were not read.
    pub fn is_incomplete(&self) -> bool {
        let hides_kernels =
            |kind| !matches!(kind, NoticeKind::WaveSize | NoticeKind::DamagedMetadata);
        self.notices.skipped.iter().any(|each| each.kind.is_failure() && hides_kernels(each.kind))
    }
}
