//! Reads what rocprofv3 measured: decoded thread traces and PC samples. Internal to gfxlens: any
//! release may change it.
//!
//! [`find`] says which traces a path holds, and [`Trace::read`] reads the totals of one. Its wave
//! files are then read one at a time, since a folder of them can be larger than the memory. Nothing
//! here knows what an instruction means.

mod code;
mod file;
mod find;
mod launch;
mod table;
mod waves;

use std::io::Read;
use std::path::Path;

pub use code::{Code, Row, STALL_REASONS, Samples};
pub use file::{Problem, ProblemKind};
pub use find::{Found, Source, code_objects_near, find, is_saved_code_object};
pub use launch::{Launch, Residents};
pub use waves::{Step, Wave, WaveFile};

/// The totals of one traced dispatch, or of one file of samples.
#[derive(Debug)]
pub struct Trace {
    /// The instructions, with what was measured of each.
    pub code: Code,
    /// The major version of the GPU, if a file states it.
    pub gfx_major: Option<u8>,
    /// The waves that were traced. Their files may be missing.
    pub waves: Vec<WaveFile>,
    /// What is amiss without spoiling the totals.
    pub problems: Vec<Problem>,
}

impl Trace {
    /// Reads all but the wave files.
    ///
    /// # Errors
    /// If the totals are damaged, or nothing was measured.
    pub fn read(source: &Source) -> Result<Self, Problem> {
        let file = source.totals_file();
        let code = match source {
            Source::Folder(_) => code::read(&file, file::open(&file)?)?,
            Source::File(_) => read_alone(&file, file::open(&file)?)?,
            Source::Bytes(_, bytes) => read_alone(&file, &**bytes)?,
        };
        if !code.has_hits() && !code.has_samples() {
            let reason = "nothing was traced: no instruction has a hit or a sample. Check \
                          --kernel-include-regex, and that the kernel runs on the unit of --att-target-cu";
            return Err(Problem::damaged(&file, reason));
        }
        let mut trace = Self { code, gfx_major: None, waves: Vec::new(), problems: Vec::new() };
        if let Source::Folder(folder) = source {
            waves::list(folder, &mut trace);
        }
        Ok(trace)
    }
}

/// A file without a folder around it: JSON, or else CSV.
fn read_alone(path: &Path, bytes: impl Read) -> Result<Code, Problem> {
    let mut text = file::decoded(bytes);
    let head = file::head(&mut text).map_err(|error| Problem::unreadable(path, &error))?;
    let whole = head.as_slice().chain(text);
    match head.trim_ascii_start().starts_with(b"{") {
        true => code::read(path, whole),
        false => table::read(path, &head, whole),
    }
}
