//! Results that are kept for later runs.
//!
//! No list of arguments tells what a compiler reads. So the kernel reports each path that the command
//! and its children open or look for ([`watch`]), and an entry serves only while all of them are as they
//! were ([`inputs`]). Where that cannot be known, nothing is stored.

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only `watch` finds inputs"))]
mod inputs;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod seccomp;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod watch;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod watch {
    pub(super) fn observe<T>(
        _: &std::path::Path,
        work: impl FnOnce() -> T,
    ) -> (T, Result<super::Inputs, String>) {
        (work(), Err("only Linux tells which files a command reads".into()))
    }
}

use std::cmp::Reverse;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use inputs::Inputs;

/// It is part of each key, so an entry of another layout is never opened.
const LAYOUT: &str = "gfxlens sweep 1";
const EXTENSION: &str = "sweep";
const MAX_CACHE_BYTES: u64 = 1 << 30;
const MAX_ENTRY_BYTES: u64 = 64 << 20;

/// They say which terminal this is, or what the shell did last.
const IGNORED_VARIABLES: [&str; 12] = [
    "_",
    "COLUMNS",
    "LINES",
    "OLDPWD",
    "SHLVL",
    "SSH_AUTH_SOCK",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "TMUX",
    "TMUX_PANE",
    "WINDOWID",
];

pub(crate) struct Cache {
    folder: PathBuf,
    /// Of the working directory and the environment.
    surroundings: Md5,
}

/// The place for the result of one command.
pub(crate) struct Entry(PathBuf);

/// In its file, a digest of it comes first.
#[derive(Serialize, Deserialize)]
struct Stored {
    inputs: Inputs,
    files: Vec<(PathBuf, ByteBuf)>,
}

fn add_text(digest: &mut Md5, text: &std::ffi::OsStr) {
    digest.update((text.len() as u64).to_le_bytes());
    digest.update(text.as_encoded_bytes());
}

impl Cache {
    pub fn new(folder: &Path) -> Self {
        let mut variables: Vec<_> = std::env::vars_os().collect();
        variables.retain(|(name, _)| !IGNORED_VARIABLES.iter().any(|ignored| name == ignored));
        variables.sort();
        let mut surroundings = Md5::new_with_prefix(LAYOUT);
        add_text(&mut surroundings, std::env::current_dir().unwrap_or_default().as_os_str());
        surroundings.update((variables.len() as u64).to_le_bytes());
        for text in variables.iter().flat_map(|(name, value)| [name, value]) {
            add_text(&mut surroundings, text);
        }
        // Made later, it would change a folder that the first commands have listed. A failure shows
        // when a result is stored.
        let _ = fs::create_dir_all(folder);
        Self { folder: folder.into(), surroundings }
    }

    pub fn entry(&self, command: &[OsString]) -> Entry {
        let mut key = self.surroundings.clone();
        command.iter().for_each(|argument| add_text(&mut key, argument));
        let key = u128::from_be_bytes(key.finalize().into());
        Entry(self.folder.join(format!("{key:032x}.{EXTENSION}")))
    }

    /// Runs `work`, and finds what the programs that it starts read outside `private`.
    pub fn observe<T: Send>(
        &self,
        private: &Path,
        work: impl FnOnce() -> T + Send,
    ) -> (T, Result<Inputs, String>) {
        watch::observe(private, work)
    }

    pub fn trim(&self) {
        let describe = |file: io::Result<fs::DirEntry>| {
            let path = file.ok()?.path();
            let is_key = u128::from_str_radix(path.file_stem()?.to_str()?, 16).is_ok();
            let metadata = path.metadata().ok().filter(|_| is_key)?;
            (path.extension()? == EXTENSION).then_some((
                metadata.modified().ok()?,
                metadata.len(),
                path,
            ))
        };
        let files = fs::read_dir(&self.folder).into_iter().flatten();
        let mut entries: Vec<_> = files.filter_map(describe).collect();
        entries.sort_by_key(|entry| Reverse(entry.0));
        let mut total_bytes = 0;
        for (_, bytes, path) in entries {
            total_bytes += bytes;
            if total_bytes > MAX_CACHE_BYTES {
                // Another sweep may have been first.
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Entry {
    /// Whether it was whole and up to date, and is now in the empty folder `results`.
    pub fn restore(&self, results: &Path) -> bool {
        let Some(stored) = self.read() else { return false };
        if let Some(path) = stored.inputs.first_changed() {
            log::debug!("{} is out of date: {} has changed", self.0.display(), path.display());
            return false;
        }
        let write = |(name, bytes): &(PathBuf, ByteBuf)| {
            let path = results.join(name);
            fs::create_dir_all(path.parent().unwrap_or(results))?;
            fs::write(path, bytes)
        };
        if stored.files.iter().try_for_each(write).is_err() {
            // If this fails too, the command will say so.
            let _ = fs::remove_dir_all(results).and_then(|()| fs::create_dir(results));
            return false;
        }
        // The time only orders the entries for `trim`.
        let _ = File::open(&self.0).and_then(|file| file.set_modified(SystemTime::now()));
        true
    }

    fn read(&self) -> Option<Stored> {
        let bytes = fs::read(&self.0).ok()?;
        let (digest, body) = bytes.split_at_checked(Md5::output_size())?;
        let stored: Stored =
            (Md5::digest(body)[..] == *digest).then(|| rmp_serde::from_slice(body).ok())??;
        let stays_inside =
            |name: &Path| name.components().all(|it| matches!(it, Component::Normal(_)));
        stored.files.iter().all(|file| stays_inside(&file.0)).then_some(stored)
    }

    /// # Errors
    /// In words, why it was not stored.
    pub fn store(&self, inputs: Inputs, results: &Path) -> Result<(), String> {
        if let Some(path) = inputs.first_changed() {
            return Err(format!("{} changed while the command ran", path.display()));
        }
        let folder = self.0.parent().unwrap_or(&self.0);
        let write = || {
            let stored = Stored { inputs, files: files_in(results)? };
            let body = rmp_serde::to_vec(&stored).map_err(io::Error::other)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&Md5::digest(&body))?;
            file.write_all(&body)?;
            file.persist(&self.0).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error: io::Error| {
            // The message of `tempfile` goes on with a random name.
            let cause = error.to_string();
            format!("{}: {}", folder.display(), cause.split(" at path ").next().unwrap_or(&cause))
        })
    }
}

fn files_in(results: &Path) -> io::Result<Vec<(PathBuf, ByteBuf)>> {
    let (mut files, mut total_bytes) = (Vec::new(), 0);
    for file in walkdir::WalkDir::new(results) {
        let file = file?;
        total_bytes += file.metadata()?.len();
        if total_bytes > MAX_ENTRY_BYTES {
            return Err(io::Error::other(format!(
                "a result has over {} MiB",
                MAX_ENTRY_BYTES >> 20
            )));
        } else if file.file_type().is_file() {
            let name = file.path().strip_prefix(results).map_err(io::Error::other)?;
            files.push((name.into(), fs::read(file.path())?.into()));
        } else if !file.file_type().is_dir() {
            return Err(io::Error::other("a result is a link or a device"));
        }
    }
    Ok(files)
}
