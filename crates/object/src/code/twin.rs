//! Files that builds leave beside a code object, and that hold the same kernels.

use std::path::{Path, PathBuf};

use bytes::Bytes;

/// Why code that was found among other files may not be wanted.
#[derive(Clone, Debug)]
pub enum Doubt {
    /// It is a listing of instructions alone, which says neither its GPU nor its kernels.
    Bare,
    /// It is assembly with nothing of a GPU in it, but it includes other files.
    Includes,
    /// A code object was made from it, if neither has changed since.
    Twin {
        /// The file name of the code object.
        name: String,
        /// Its content.
        bytes: Bytes,
    },
}

/// Clang names the files of `-save-temps` as in `k-hip-amdgcn-amd-amdhsa-gfx942.s`.
fn is_saved_temporary(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains("-amdgcn-amd-amdhsa-"))
}

pub(crate) fn is_saved_code_object(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "out") && is_saved_temporary(path)
}

/// The code object that Triton or clang would have made from `path`.
pub(crate) fn product_of(path: &Path) -> Option<PathBuf> {
    match path.extension()?.to_str()? {
        "amdgcn" => Some(path.with_extension("hsaco")),
        "s" | "o" if is_saved_temporary(path) => Some(path.with_extension("out")),
        _ => None,
    }
}
