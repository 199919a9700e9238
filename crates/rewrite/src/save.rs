//! Replaces a file whole or not at all.

use std::io::{self, Write};
use std::path::Path;

/// A file that is there keeps its permissions, and a link to it stays one.
///
/// # Errors
/// Those of the system. The file is then as it was.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = path.metadata().ok();
    // A device or pipe cannot be replaced, nor can what the shell has opened.
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|start| path.starts_with(start));
    if is_descriptor || old.as_ref().is_some_and(|old| !old.is_file()) {
        return std::fs::File::options().append(true).open(path)?.write_all(bytes);
    }
    if let Some(target) = path.read_link().ok().filter(|_| matches!(path.try_exists(), Ok(false))) {
        return save(&path.with_file_name("").join(target), bytes);
    }
    // Renaming needs no right to the file itself, but a compiler or a shell would heed that.
    if let Err(error) = std::fs::File::options().append(true).open(path)
        && error.kind() == io::ErrorKind::PermissionDenied
    {
        return Err(error);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    // Unlike the default of `tempfile`, this heeds the umask.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    file.write_all(bytes)?;
    old.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
