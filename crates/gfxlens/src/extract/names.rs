//! File names that are safe on Linux, macOS and Windows, whatever the container calls its parts.

use foldhash::HashSet;
use gfxlens_object::{Body, Code, Wrapper};

/// With the target and the extension, a name stays far below the usual limit of 255 bytes.
const MAX_PART_BYTES: usize = 80;

/// A name before it is made unique.
pub(super) struct Proposal {
    stem: String,
    extension: &'static str,
}

impl Proposal {
    /// Such as `libfoo.so.3.gfx90a_xnack-.co` for bundle 3 of `libfoo.so`.
    pub fn new(code: &Code, target: &str) -> Self {
        let place = &code.place;
        let origin = place.member.as_deref().unwrap_or(&place.file);
        let last = origin.rsplit(['/', '\\', '!']).next().unwrap_or_default();
        let extensions = [".co", ".hsaco", ".s", ".amdgcn"];
        let base = extensions.iter().find_map(|extension| last.strip_suffix(extension));
        let triton_hash = code.triton.as_ref().and_then(|launch| launch.hash.as_deref()?.get(..6));
        let bundle = (place.wrapper != Wrapper::None).then(|| place.bundle.to_string());
        let parts = [Some(base.unwrap_or(last)), triton_hash, bundle.as_deref(), Some(target)];
        let stem = parts.into_iter().flatten().map(safe_part).collect::<Vec<_>>().join(".");
        Self {
            stem: if is_windows_device(&stem) { format!("_{stem}") } else { stem },
            extension: match code.body {
                Body::Elf(_) => "co",
                Body::Listing(_) => "s",
            },
        }
    }
}

/// It does not start with a dot or a dash, which would hide it or make it an option.
fn safe_part(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._+-".contains(c) { c } else { '_' };
    let part: String =
        text.trim_start_matches(['.', '-']).chars().map(safe).take(MAX_PART_BYTES).collect();
    if part.is_empty() { "_".into() } else { part }
}

/// Windows takes these for devices, with any extension.
fn is_windows_device(name: &str) -> bool {
    let base = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    matches!(
        base.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    )
}

/// The names that were given out, in lower case, since some file systems ignore case.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    /// A name that is taken gets the number of its file in the run, counted from 1.
    pub fn assign(&mut self, Proposal { stem, extension }: &Proposal) -> String {
        let (mut name, mut number) = (format!("{stem}.{extension}"), self.0.len());
        while !self.0.insert(name.to_ascii_lowercase()) {
            number += 1;
            name = format!("{stem}.{number}.{extension}");
        }
        name
    }
}
