//! The entries for a compilation database, which the driver writes itself, but not under `-###`.

use std::ffi::OsString;
use std::path::Path;

use crate::Stop;
use crate::job::Job;
use crate::options::Invocation;
use crate::process::{Session, failed};

const FILE_OPTION: &str = "-MJ";
const FOLDER_OPTION: &str = "-gen-cdb-fragment-path";

/// The driver then runs no job, but it records the option too.
const DRIVER_ONLY: &str = "-fdriver-only";

pub(crate) fn write(session: &mut Session<'_>, invocation: &Invocation) -> Result<(), Stop> {
    let (file, folder) = (invocation.value(FILE_OPTION), invocation.value(FOLDER_OPTION));
    let Some(place) = file.as_ref().or(folder.as_ref()) else { return Ok(()) };
    let drafts = session.temporary("entries")?;
    std::fs::create_dir(&drafts).map_err(failed(&drafts))?;
    let ours: [OsString; 2] = match file {
        Some(_) => [FILE_OPTION.into(), drafts.join("entries.json").into()],
        None => [FOLDER_OPTION.into(), drafts.clone().into()],
    };
    // Of a repeated option the last holds, and none may follow `--`.
    let mut args = invocation.expanded.clone();
    let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    args.splice(end..end, ours.into_iter().chain([DRIVER_ONLY.into()]));
    let command = session.driver_command(&Job::new(&invocation.clang, args))?;
    let outcome = session.capture_command(command)?;
    if outcome.status != 0 {
        return session.relay(&outcome);
    }
    for draft in drafts.read_dir().map_err(failed(&drafts))?.flatten() {
        let text = std::fs::read_to_string(draft.path()).map_err(failed(draft.path()))?;
        let mut path = Path::new(place).to_owned();
        if file.is_none() {
            std::fs::create_dir_all(&path).map_err(failed(&path))?;
            path.push(draft.file_name());
        }
        let text = text.replace(&format!(", \"{DRIVER_ONLY}\""), "");
        session.deliver(path.as_os_str(), text.as_bytes())?;
    }
    Ok(())
}
