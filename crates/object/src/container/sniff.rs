//! Recognises a format by its content.

use std::path::Path;

use gfxlens_asm::directives::is_like_mnemonic;
use memchr::memmem;

use crate::field;
use crate::problem::{Fault, ProblemKind};

/// Enough for every magic number.
pub(crate) const HEAD_BYTES: usize = 64;

/// A listing needs up to 12 times its size in memory. The largest real ones have a few megabytes.
const MAX_LISTING_BYTES: usize = 256 << 20;

pub(super) const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
pub(super) const OFFLOAD_MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// `EM_AMDGPU`, as it stands at offset 18 of an ELF header.
const AMDGPU_MACHINE: &[u8] = &[224, 0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    CodeObject,
    /// ELF, PE or COFF for another machine.
    Host,
    /// One or more bundles, compressed bundles or offload binaries.
    Bundles,
    Archive,
    Zip,
    Kpack,
    Bitcode,
    SpirV,
}

pub(crate) fn format(data: &[u8]) -> Option<Format> {
    // Text can start with a short magic too, but has no NUL where the version stands.
    let is_binary = || data.iter().take(HEAD_BYTES).any(|&byte| byte == 0);
    Some(match data {
        [0x7f, b'E', b'L', b'F', ..] if data.get(18..20) == Some(AMDGPU_MACHINE) => {
            Format::CodeObject
        }
        [0x7f, b'E', b'L', b'F', ..] => Format::Host,
        // PE; COFF for x86-64 and Arm64; the big-object form of COFF.
        [b'M', b'Z', ..] | [0x64, 0x86 | 0xaa, ..] | [0, 0, 0xff, 0xff, 2, 0, ..]
            if is_binary() =>
        {
            Format::Host
        }
        [b'P', b'K', 3, 4, ..] => Format::Zip,
        [b'K', b'P', b'A', b'K', ..] if is_binary() => Format::Kpack,
        [b'B', b'C', 0xc0, 0xde, ..] => Format::Bitcode,
        [0x03, 0x02, 0x23, 0x07, ..] => Format::SpirV,
        _ if data.starts_with(b"!<arch>\ndebian-binary") => return None,
        _ if data.starts_with(b"!<arch>\n") => Format::Archive,
        _ if data.starts_with(BUNDLE_MAGIC) || data.starts_with(OFFLOAD_MAGIC) => Format::Bundles,
        _ if data.starts_with(COMPRESSED_MAGIC) && is_binary() => Format::Bundles,
        _ => return None,
    })
}

/// Names a packing that could hold GPU code but is not opened.
pub(super) fn packing(data: &[u8]) -> Option<&'static str> {
    const PACKINGS: [(usize, &[u8], &str); 8] = [
        (0, b"!<arch>\ndebian-binary", "a Debian package"),
        (0, b"!<thin>\n", "a thin archive"),
        (0, b"\xed\xab\xee\xdb", "an RPM package"),
        (0, b"\x1f\x8b", "a gzip file"),
        (0, b"\xfd7zXZ", "an xz file"),
        (0, b"\x28\xb5\x2f\xfd", "a zstd file"),
        (0, b"BZh", "a bzip2 file"),
        (257, b"ustar", "a tar archive"),
    ];
    let matches = |at: usize, magic| data.get(at..).is_some_and(|rest| rest.starts_with(magic));
    PACKINGS.iter().find(|(at, magic, _)| matches(*at, magic)).map(|packing| packing.2)
}

pub(crate) fn is_assembly_name(name: &Path) -> bool {
    let extension = name.extension().unwrap_or_default();
    ["s", "asm", "amdgcn"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Nothing else is called this, so such a file is never unrelated. A full disk leaves empty ones.
pub(crate) fn is_code_object_name(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension == "hsaco")
}

/// Whether `data` is AMD GPU assembly. Among unrelated files it must have an AMD GPU directive;
/// a file that the user named may consist of instructions alone.
pub(crate) fn is_assembly(data: &[u8], named: bool) -> Result<bool, Fault> {
    const DIRECTIVES: [&str; 4] =
        [".amdhsa_kernel", ".amdgcn_target", ".amdgpu_metadata", ".amd_kernel_code_t"];

    if field::text(&data[..data.len().min(4096)]).contains('\0') {
        return Ok(false);
    }
    if data.len() > MAX_LISTING_BYTES {
        let reason =
            format!("text over the limit of {} MiB for a listing", MAX_LISTING_BYTES >> 20);
        return Err(Fault::new(ProblemKind::OverLimit, reason));
    }
    let text = field::text(data);
    let starts_with = |line: &str, words: &[&str]| words.iter().any(|word| line.starts_with(word));
    let is_instruction = |line: &str| {
        let code = line.split([';', '#']).next().unwrap_or(line).trim_start_matches("=>");
        code.split(':').any(|part| is_like_mnemonic(part.trim_start()))
            && !code.contains(['=', '{'])
    };
    let mut lines = text.split(['\n', '\r']).map(str::trim_start);
    Ok(lines.any(|line| {
        starts_with(line, &DIRECTIVES)
            || (named && (is_instruction(line) || line.starts_with(".include")))
    }))
}

/// Bitcode keeps its triple in the symbol table as plain text.
pub(super) fn mentions_amdgpu(data: &[u8]) -> bool {
    memmem::find(data, b"-amd-amdhsa").is_some()
}
