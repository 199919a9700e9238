//! The kernels of one side: scanned, or from a saved scan or a baseline.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read};

use gfxlens_object::{Input as Source, Kernel, Place};

use super::baseline;
use super::facts::{self, Facts};
use super::likeness::resources;
use super::loops::Coded;
use crate::notice::{Notice, NoticeKind, Notices};
use crate::read::{Input, read_whole};
use crate::scan::{KernelRecord, ModuleScan, ScanOptions, ScanSummary, saved, scan_modules};

/// Enough to get past a byte order mark and some blank lines.
const HEAD_BYTES: u64 = 256;

/// What a side was read from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Code,
    SavedScan,
    Baseline,
    /// One that another version of gfxlens wrote.
    ForeignBaseline,
}

#[derive(Default)]
pub(super) struct Side {
    /// They can be read again.
    pub inputs: Vec<Input>,
    pub kind: Kind,
    /// Whether it held machine code, selected or not.
    pub has_code: bool,
    pub kernels: Vec<KernelRecord>,
    /// For each kernel. Read from code, they start with the CRC alone.
    pub facts: Vec<Facts>,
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

    pub fn coded(&self, at: usize) -> Coded<'_> {
        (&self.kernels[at], &self.facts[at])
    }

    /// The first release did not know that a kernel which only traps is a stub. In its saved scans, such a
    /// kernel is told by its `partner`: both have the same resources, and about as much code.
    pub fn adopt_stub(&mut self, at: usize, partner: &KernelRecord) {
        let kernel = &mut self.kernels[at];
        let sizes = kernel.symbol_bytes.zip(partner.symbol_bytes);
        kernel.stub |= self.kind == Kind::SavedScan
            && partner.stub
            && (kernel.vgprs, kernel.scratch_bytes) == (partner.vgprs, partner.scratch_bytes)
            && sizes.map_or(resources(kernel) == resources(partner), |(own, other)| {
                own <= other.saturating_mul(2)
            });
    }

    fn fill(&mut self, options: &ScanOptions) -> io::Result<()> {
        self.inputs = self.inputs.iter().map(Input::repeatable).collect::<io::Result<_>>()?;
        if let [only] = &self.inputs.clone()[..]
            && let Some(bytes) = json(only)?
        {
            self.open(&bytes, options);
            return Ok(());
        }
        let read = |module: &mut ModuleScan<'_>, kernels: Vec<Kernel>| {
            let crc = facts::crcs(module);
            let with_crc = |kernel: Kernel| Some((crc(&kernel), module.record(kernel)?));
            kernels.into_iter().filter_map(with_crc).collect::<Vec<_>>()
        };
        let mut summary = ScanSummary::default();
        let Ok(()) = scan_modules(&self.inputs, options, &mut summary, read, |kernels| {
            for (code_crc, kernel) in kernels {
                self.kernels.push(kernel);
                self.facts.push(Facts { code_crc, ..Facts::default() });
            }
            Ok::<(), Infallible>(())
        });
        self.has_code = summary.code_objects > 0 || !summary.other_targets.is_empty();
        self.notices = summary.notices;
        Ok(())
    }

    fn open(&mut self, bytes: &[u8], options: &ScanOptions) {
        let text = gfxlens_object::text(bytes);
        let opened = baseline::open(&text, options)
            .unwrap_or_else(|| Ok((Kind::SavedScan, saved::open(&text, options)?)));
        match opened {
            Err(cause) => self.fail(NoticeKind::Damaged, cause),
            Ok((kind, saved)) => {
                (self.kind, self.facts) = (kind, saved.extras);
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
