//! What a job leaves behind.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::Stop;
use crate::job::Job;
use crate::process::failed;

fn outputs(job: &Job) -> impl Iterator<Item = &Path> {
    let bundles = job.joined("-output=").map(OsStr::new);
    let all = job.output().into_iter().chain(bundles);
    all.filter(|&output| output != "-" && output != "/dev/null").map(Path::new)
}

/// Whether `job` reads what `earlier` writes.
pub(crate) fn feeds(earlier: &Job, job: &Job) -> bool {
    outputs(earlier).any(|output| {
        // A temporary file may be named within an argument, as in `--image=file=PATH,arch=GPU`.
        let name = output.as_os_str().as_encoded_bytes();
        job.args.iter().map(|arg| arg.as_encoded_bytes()).any(|arg| {
            arg == name || (output.is_absolute() && memchr::memmem::find(arg, name).is_some())
        })
    })
}

/// As clang does, so that no stale or half-written file passes for a result.
pub(crate) fn remove(unfinished: &[&Job], all: &[Job]) -> Result<(), Stop> {
    let inputs: Vec<_> =
        all.iter().filter_map(|job| Path::new(job.source()?.1).canonicalize().ok()).collect();
    for output in unfinished.iter().flat_map(|job| outputs(job)) {
        // It may be gone by now.
        drafts(output).for_each(|draft| drop(std::fs::remove_file(draft)));
        let is_input = output.canonicalize().is_ok_and(|output| inputs.contains(&output));
        if !is_input && output.symlink_metadata().is_ok_and(|file| file.is_file()) {
            std::fs::remove_file(output).map_err(failed(output))?;
        }
    }
    Ok(())
}

/// Clang writes `out.o` as `out-1234abcd.o.tmp`. That stays if a signal comes too early, or twice, as one
/// from a terminal does when we pass it on.
fn drafts(output: &Path) -> impl Iterator<Item = PathBuf> {
    let stem = output.file_stem().unwrap_or_default().as_encoded_bytes();
    let extension = &output.file_name().unwrap_or_default().as_encoded_bytes()[stem.len()..];
    let is_draft = move |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let middle = name
            .strip_suffix(b".tmp")
            .and_then(|name| name.strip_suffix(extension)?.strip_prefix(stem));
        matches!(middle, Some([b'-', digits @ ..]) if digits.len() == 8 && digits.iter().all(u8::is_ascii_hexdigit))
    };
    let folder = Path::new(".").join(output.parent().unwrap_or(output));
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_draft)
}
