//! Asks clang's driver what it would run.

use std::ffi::OsString;

use crate::job::{self, Job};
use crate::options::Invocation;
use crate::process::{Session, failed};
use crate::{Stop, words};

/// The first and last lines of the assembly that the old HIP driver writes itself, for a link.
const SCRIPT_MARKS: [&str; 2] = ["HIP Object Generator", "GNU-stack"];

#[derive(Default)]
pub(crate) struct Plan {
    pub jobs: Vec<Job>,
    /// What the driver itself had to say.
    pub warnings: Vec<String>,
    /// Whether the driver's own target is the GPU, as for OpenCL.
    pub is_for_amdgpu: bool,
}

pub(crate) fn is_save_temps(arg: &OsString) -> bool {
    arg.to_str().is_some_and(|arg| {
        arg.trim_start_matches('-').split('=').next() == Some("save-temps") && arg.starts_with('-')
    })
}

/// That would erase the attributes.
fn splits_off_preprocessing(arg: &OsString) -> bool {
    is_save_temps(arg) || arg == "-no-integrated-cpp" || arg == "--no-integrated-cpp"
}

/// Whether it assembles that script, which names the outputs of other jobs.
pub(crate) fn reads_script(job: &Job) -> bool {
    job.args.iter().any(|arg| arg.as_encoded_bytes().ends_with(b".mcin"))
}

/// No jobs if the driver fails or has none, so that it can say why itself.
pub(crate) fn plan(session: &mut Session<'_>, invocation: &Invocation) -> Result<Plan, Stop> {
    let is_split = invocation.expanded.iter().any(splits_off_preprocessing);
    let args = if is_split { &invocation.expanded } else { &invocation.args };
    // Of two contrary options the later holds, and ours must stand before any `--`.
    let ours = ["-###"].into_iter().chain(session.host.has_colors.then_some("-fcolor-diagnostics"));
    let query = Job::new(&invocation.clang, ours)
        .with(args.iter().filter(|arg| !splits_off_preprocessing(arg)));
    let mut answer = session.capture(&query)?;
    if memchr::memmem::find(&answer.stderr, b"clang version").is_none() {
        let version = session.capture(&Job::new(&invocation.clang, ["--version"]))?;
        if memchr::memmem::find(&version.stdout, b"clang version").is_none() {
            return Err(Stop::Error(format!("'{}' is not clang", invocation.clang.display())));
        }
    }
    let has_script = |text: &[u8]| memchr::memmem::find(text, b".mcin\"").is_some();
    if has_script(&answer.stderr) {
        // The temporary names are random, so the jobs and the script must be of one run.
        let mut query = query;
        query.args.insert(0, "-fhip-dump-offload-linker-script".into());
        answer = session.capture(&query)?;
    }

    let (mut plan, mut script, mut is_in_script) = (Plan::default(), String::new(), false);
    let mut text = if answer.status == 0 { answer.stderr.as_slice() } else { &[] };
    while !text.is_empty() {
        if text.starts_with(b" \"") {
            let mut words = words::take_line(&mut text).into_iter();
            plan.jobs.extend(words.next().map(|program| Job::new(program, words)));
            continue;
        }
        let end = memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        let line = String::from_utf8_lossy(text.split_off(..end).unwrap_or_default());
        is_in_script |= line.contains(SCRIPT_MARKS[0]);
        if is_in_script {
            script += &line;
            is_in_script = !line.contains(SCRIPT_MARKS[1]);
        } else if let Some(triple) = line.strip_prefix("Target: ") {
            plan.is_for_amdgpu = job::is_amdgpu(triple);
        } else if line.contains("error: ") {
            return Ok(Plan::default());
        } else if line.contains("warning: ") {
            plan.warnings.push(line.trim_end().into());
        }
    }
    let mut args = plan.jobs.iter().flat_map(|job| &job.args);
    if let Some(path) =
        args.find(|arg| arg.as_encoded_bytes().ends_with(b".mcin") && !script.is_empty())
    {
        std::fs::write(path, script).map_err(failed(path))?;
    }
    Ok(plan)
}
