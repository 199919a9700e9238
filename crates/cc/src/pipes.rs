//! Inputs that can be read only once, such as `<(command)` or a FIFO. A survey reads a source many times.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::job::Job;
use crate::process::Session;
use crate::{Stop, survey};

pub(crate) fn is_pipe(path: &Path) -> bool {
    path != "/dev/null" && path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// Makes the job read copies. Clang itself then has nothing left to read, so the job must be replayed.
pub(crate) fn replace(session: &mut Session<'_>, job: &Job) -> Result<Job, Stop> {
    let mut replaced = job.clone();
    let Some((language, input)) = job.source() else { return Ok(replaced) };
    let is_source = survey::takes_macros(job);
    let is_device_ir = language == "ir" && job.is_for_amdgpu();
    if !is_source && !is_device_ir {
        return Ok(replaced);
    }
    let inputs = [input].into_iter().chain(job.values("-include")).chain(job.values("-imacros"));
    for pipe in inputs.filter(|&path| path != "-" && is_pipe(path.as_ref())) {
        let copy = session.copy_of(pipe)?;
        if language == "hip" && pipe == input && session.read_input(pipe)?.is_empty() {
            return Err(Stop::Error(format!(
                "'{}' is empty: clang's driver drains a piped HIP source; pass it on standard input, as '-'",
                pipe.display()
            )));
        }
        let mut name = copy.as_os_str();
        if pipe != input {
            // Clang cannot include a path that has quotes.
            replaced = replaced.with([Path::new("-iquote"), &session.folder()?]);
            name = copy.file_name().unwrap_or(name);
        } else if is_source && !pipe.as_encoded_bytes().contains(&b';') {
            // Diagnostics and debug information then keep the name.
            let pair: OsString = [pipe, OsStr::new(";"), name].into_iter().collect();
            replaced = replaced.with(["-remap-file".into(), pair]);
            continue;
        }
        replaced.args.iter_mut().filter(|arg| *arg == pipe).for_each(|arg| *arg = name.into());
    }
    Ok(replaced)
}
