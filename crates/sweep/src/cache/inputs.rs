//! The paths that a result depends on, each with what was there.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

/// A file can change again within one tick of its file system's clock, and keep its times. The
/// content of one that is so young is therefore compared too.
const YOUNG_SECONDS: i64 = 3;

/// Python makes it beside a script while it runs, and checks what is in it against the sources.
const BYTECODE_FOLDER: &str = "__pycache__";

/// What is at a path.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct State {
    link_target: Option<PathBuf>,
    /// `None` if nothing is there.
    stamp: Option<Stamp>,
    /// Of a young file's content, or of the names in a folder that was listed.
    digest: Option<[u8; 16]>,
}

/// A folder has only its inode here, since its times change with each file in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size_bytes: u64,
    /// Seconds and nanoseconds. No program can set the time of the last change back.
    changed: (i64, i64),
    modified: (i64, i64),
}

impl Stamp {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        if !metadata.is_file() {
            return Self { inode: metadata.ino(), ..Self::default() };
        }
        Self {
            inode: metadata.ino(),
            size_bytes: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        }
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self::default()
    }

    fn is_young(self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs());
        self.changed.0 + YOUNG_SECONDS > now.cast_signed()
    }
}

impl State {
    fn of(path: &Path, wants_digest: impl FnOnce(&Metadata) -> bool) -> Self {
        let own = path.symlink_metadata().ok();
        let link_target =
            own.as_ref().filter(|it| it.is_symlink()).and_then(|_| path.read_link().ok());
        let metadata = if link_target.is_some() { path.metadata().ok() } else { own };
        let digest =
            metadata.as_ref().filter(|it| wants_digest(it)).and_then(|it| digest(path, it));
        Self { link_target, stamp: metadata.as_ref().map(Stamp::of), digest }
    }
}

fn digest(path: &Path, metadata: &Metadata) -> Option<[u8; 16]> {
    if !metadata.is_dir() {
        return Some(Md5::digest(metadata.is_file().then(|| fs::read(path).ok())??).into());
    }
    let mut names: Vec<_> = fs::read_dir(path).ok()?.flatten().map(|it| it.file_name()).collect();
    names.retain(|name| name != BYTECODE_FOLDER);
    names.sort();
    let mut digest = Md5::new();
    names.iter().for_each(|name| super::add_text(&mut digest, name));
    Some(digest.finalize().into())
}

/// All that a command has read or looked for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Inputs(Vec<(PathBuf, State)>);

impl Inputs {
    pub fn first_changed(&self) -> Option<&Path> {
        let has_changed = |(path, state): &&(PathBuf, State)| {
            State::of(path, |_| state.digest.is_some()) != *state
        };
        self.0.iter().find(has_changed).map(|input| input.0.as_path())
    }
}

/// What a program is about to do with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// It asks what is there.
    Probe,
    /// It reads the file, or lists the folder.
    Read,
    /// It makes something new, which fails if the path is taken.
    Create,
    /// It replaces whatever is there.
    Replace,
}

/// Gathers the [`Inputs`] while a command runs.
pub(super) struct Recorder {
    /// The command's own folder, as it was given and without links.
    private: [PathBuf; 2],
    /// `None` for what the command has made itself.
    seen: HashMap<PathBuf, Option<State>>,
    /// Why the inputs cannot be known.
    doubt: Option<String>,
}

impl Recorder {
    pub fn new(private: &Path) -> Self {
        let private = [private.into(), private.canonicalize().unwrap_or_else(|_| private.into())];
        Self { private, seen: HashMap::new(), doubt: None }
    }

    pub fn doubt(&mut self, cause: impl Into<String>) {
        self.doubt.get_or_insert_with(|| cause.into());
    }

    /// `path` is absolute.
    pub fn note(&mut self, path: &Path, access: Access) {
        let is_in = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
        if is_in(&["/proc", "/sys", "/dev"]) && !is_in(&["/dev/shm"]) {
            // Below these lies any file, by a name that means nothing in a later run.
            let is_door = |part: &OsStr| ["fd", "cwd", "root"].iter().any(|door| part == *door);
            if access == Access::Read && path.parent().is_some_and(|it| it.iter().any(is_door)) {
                self.doubt(format!("the command reads {}", path.display()));
            }
            return;
        }
        if path.iter().any(|part| part == BYTECODE_FOLDER) {
            return;
        }
        let known = self.seen.get(path);
        if matches!(known, Some(None)) || self.private.iter().any(|own| path.starts_with(own)) {
            // It may be a link to a file from elsewhere.
            let real = (access == Access::Read).then(|| path.canonicalize().ok()).flatten();
            real.filter(|real| real != path).into_iter().for_each(|real| self.note(&real, access));
            return;
        }
        let known = known.and_then(Option::as_ref);
        match access {
            Access::Create | Access::Replace => {
                let is_own = match known {
                    Some(state) => state.stamp.is_none(),
                    None if access == Access::Replace && path.is_file() => true,
                    None => path.symlink_metadata().is_err(),
                };
                if is_own {
                    self.seen.insert(path.into(), None);
                }
            }
            Access::Probe if known.is_some() => {}
            Access::Read if known.is_some_and(|state| state.digest.is_some()) => {}
            Access::Probe | Access::Read => self.look_at(path, access == Access::Read),
        }
    }

    fn look_at(&mut self, path: &Path, is_read: bool) {
        let mut is_stream = false;
        let state = State::of(path, |metadata| {
            is_stream = !metadata.is_file() && !metadata.is_dir();
            is_read && (metadata.is_dir() || Stamp::of(metadata).is_young())
        });
        if is_read && is_stream {
            self.doubt(format!("the command reads {}, which is no file", path.display()));
        }
        // The first sight stays, so that a change since then is found.
        let first = self.seen.entry(path.into()).or_default();
        if first.as_ref().is_none_or(|first| first.stamp == state.stamp) {
            *first = Some(state);
        }
    }

    pub fn finish(self) -> Result<Inputs, String> {
        let inputs = self.seen.into_iter().filter_map(|(path, state)| Some((path, state?)));
        self.doubt.map_or_else(|| Ok(Inputs(inputs.collect())), Err)
    }
}
