//! The bitcode among lld's inputs: in files, in archives, and in the libraries that `-l` finds.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::archive::{self, Member};
use crate::job::Job;
use crate::process::{Session, failed};
use crate::{Stop, words};

/// Without and with a wrapper.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
const ELF_MAGIC: &[u8] = b"\x7fELF";

const LIBRARY: [&str; 2] = ["-l", "--library"];
const LIBRARY_PATH: [&str; 2] = ["-L", "--library-path"];

/// After these, `-l` finds only archives, or shared objects again.
const STATIC: [&str; 4] = ["Bstatic", "static", "dn", "non_shared"];
const DYNAMIC: [&str; 3] = ["Bdynamic", "dy", "call_shared"];

enum Content {
    Bitcode(Vec<u8>),
    Archive(PathBuf, Vec<Member>),
}

pub(crate) struct Inputs<'a> {
    job: &'a Job,
    /// Those with bitcode, by the arguments that name them.
    found: Vec<(Range<usize>, Content)>,
    /// Whether some file may be a script that names more.
    has_others: bool,
}

fn is_bitcode(bytes: &[u8]) -> bool {
    BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic))
}

/// The value of the option that starts `args`, and how many of them it takes.
fn value(args: &[OsString], [short, long]: [&str; 2]) -> Option<(OsString, usize)> {
    let arg = args.first()?;
    if arg == short || arg == long {
        return Some((args.get(1)?.clone(), 2));
    }
    let strip = |prefix: &str| arg.as_encoded_bytes().strip_prefix(prefix.as_bytes());
    Some((words::os_string(strip(&format!("{long}=")).or(strip(short))?.into()), 1))
}

pub(crate) fn names_library(job: &Job) -> bool {
    (0..job.args.len()).any(|at| value(&job.args[at..], LIBRARY).is_some())
}

fn find_library(name: &OsStr, folders: &[PathBuf], is_static: bool) -> Option<PathBuf> {
    let spell = |end: &str| [OsStr::new("lib"), name, end.as_ref()].into_iter().collect();
    let names: Vec<OsString> = match name.as_encoded_bytes().strip_prefix(b":") {
        Some(exact) => vec![words::os_string(exact.into())],
        None if is_static => vec![spell(".a")],
        None => vec![spell(".so"), spell(".a")],
    };
    let mut paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.find(|path| path.exists())
}

impl<'a> Inputs<'a> {
    pub fn of(job: &'a Job) -> Self {
        let args = &job.args;
        let folders: Vec<PathBuf> = (0..args.len())
            .filter_map(|at| Some(value(&args[at..], LIBRARY_PATH)?.0.into()))
            .collect();
        let mut inputs = Self { job, found: Vec::new(), has_others: false };
        let (mut at, mut is_static) = (0, false);
        while let Some(arg) = args.get(at) {
            let flag = arg.to_str().and_then(|arg| arg.strip_prefix('-')).unwrap_or_default();
            let flag = flag.trim_start_matches('-');
            is_static = STATIC.contains(&flag) || (is_static && !DYNAMIC.contains(&flag));
            let (path, count) = match value(&args[at..], LIBRARY) {
                Some((name, count)) => (find_library(&name, &folders, is_static), count),
                None if arg == "-o" => (None, 2),
                None => (Some(arg.into()), 1),
            };
            inputs.has_others |=
                flag.starts_with('T') || flag.starts_with("script") || flag == "fat-lto-objects";
            if let Some(content) = path.and_then(|path| inputs.read(&path)) {
                inputs.found.push((at..at + count, content));
            }
            at += count;
        }
        inputs
    }

    fn read(&mut self, path: &Path) -> Option<Content> {
        let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
        let mut start = Vec::new();
        file.take(8).read_to_end(&mut start).ok()?;
        if is_bitcode(&start) {
            return std::fs::read(path).ok().map(Content::Bitcode);
        }
        let Some(members) = archive::is_archive(&start).then(|| archive::members(path)).flatten()
        else {
            self.has_others |= !start.starts_with(ELF_MAGIC);
            return None;
        };
        let has_bitcode = members.iter().any(|member| is_bitcode(&member.bytes));
        has_bitcode.then(|| Content::Archive(path.into(), members))
    }

    pub fn may_hide_bitcode(&self) -> bool {
        self.has_others
    }

    pub fn may_have_bitcode(&self) -> bool {
        self.has_others || !self.found.is_empty()
    }

    /// The link in which each module is what `change` makes of it, if anything. All else stays.
    pub fn changed(
        &self,
        session: &mut Session<'_>,
        change: impl Fn(&mut Session<'_>, &[u8]) -> Result<Option<Vec<u8>>, Stop>,
    ) -> Result<Job, Stop> {
        let mut job = self.job.clone();
        for (args, content) in self.found.iter().rev() {
            let path = match content {
                Content::Bitcode(bytes) => change(session, bytes)?
                    .map(|new| session.write_temporary("bc", &new))
                    .transpose()?,
                Content::Archive(old, members) => {
                    let mut kept = Vec::new();
                    for Member { name, bytes } in members {
                        let new = if is_bitcode(bytes) {
                            change(session, bytes)?
                        } else {
                            Some(bytes.clone())
                        };
                        kept.extend(new.map(|bytes| Member { name: name.clone(), bytes }));
                    }
                    // It keeps its name, for lld's messages and `--exclude-libs`.
                    let folder = session.temporary("lib")?;
                    let path = folder.join(old.file_name().unwrap_or_default());
                    std::fs::create_dir(&folder).map_err(failed(&folder))?;
                    std::fs::write(&path, archive::write(&kept)).map_err(failed(&path))?;
                    Some(path)
                }
            };
            job.args.splice(args.clone(), path.map(OsString::from));
        }
        Ok(job)
    }
}
