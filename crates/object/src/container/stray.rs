//! Files in a folder or archive that are of no format of ours, but may stand for a kernel.

use std::path::Path;

use super::sniff;
use crate::code::Doubt;
use crate::field;

/// Nothing but GPU code is called this.
const CODE_EXTENSIONS: [&str; 5] = ["hsaco", "amdgcn", "co", "hipfb", "kpack"];
const LIBRARY_EXTENSIONS: [&str; 7] = ["so", "a", "o", "dll", "lib", "pyd", "whl"];
const PACKING_EXTENSIONS: [&str; 4] = ["gz", "xz", "zst", "bz2"];

/// In lower case, and without what follows it in `libk.so.1.2` or `k.co.gz`.
fn extension(name: &Path) -> String {
    let name = name.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_suffix = |part: &&str| {
        part.bytes().all(|byte| byte.is_ascii_digit()) || PACKING_EXTENSIONS.contains(part)
    };
    let parts = name.split_once('.').unwrap_or_default().1;
    parts.rsplit('.').find(|part| !is_suffix(part)).unwrap_or_default().into()
}

/// Whether a file of this name is expected to be a library, code object or listing.
pub(crate) fn may_hold_code(name: &Path) -> bool {
    let extension = extension(name);
    CODE_EXTENSIONS.iter().chain(&LIBRARY_EXTENSIONS).any(|&known| known == extension)
        || sniff::is_assembly_name(name)
}

/// macOS keeps the attributes of `k.hsaco` in such a `._k.hsaco` on foreign file systems.
pub(super) fn is_apple_double(data: &[u8]) -> bool {
    data.starts_with(b"\x00\x05\x16\x07")
}

pub(super) fn lfs_pointer(data: &[u8]) -> Option<&'static str> {
    data.starts_with(b"version https://git-lfs.github.com/spec/")
        .then_some("it is a Git LFS pointer; `git lfs pull` fetches the file")
}

/// Why a file with this name and content, which has no format of ours, deserves a word.
pub(super) fn cause(name: &Path, data: &[u8]) -> Option<String> {
    let extension = extension(name);
    let is_code = CODE_EXTENSIONS.contains(&&*extension);
    // A library may well be a linker's script, for another system, or a manual such as `ld.so.8.gz`.
    let is_binary = is_code || LIBRARY_EXTENSIONS.contains(&&*extension);
    if let Some(cause) = lfs_pointer(data) {
        may_hold_code(name).then(|| cause.into())
    } else if !is_binary {
        None
    } else if data.is_empty() {
        Some("it is empty".into())
    } else if data.iter().take(sniff::HEAD_BYTES).all(|&byte| byte == 0) {
        Some("it starts with zeros".into())
    } else if let Some(packing) = sniff::packing(data).filter(|_| is_code) {
        Some(format!("{packing} is not read; unpack it first"))
    } else {
        is_code.then(|| "its content is not what its name says".into())
    }
}

/// What speaks for reading assembly that has no AMD GPU directive.
pub(crate) fn doubt(data: &[u8]) -> Option<Doubt> {
    let includes = || gfxlens_asm::included_names(&field::text(data)).next().is_some();
    if is_bare_listing(data) { Some(Doubt::Bare) } else { includes().then_some(Doubt::Includes) }
}

/// Whether text without an AMD GPU directive has AMD GPU instructions, other than in macros that
/// it never uses. Assembly for a CPU has labels and macros such as `v_table` too.
fn is_bare_listing(data: &[u8]) -> bool {
    let text = field::text(data);
    let (mut macros, mut depth, mut is_in_macros) = (foldhash::HashSet::default(), 0usize, false);
    for line in text.split(['\n', '\r']) {
        let is_separator = |c: char| c.is_whitespace() || c == ',';
        let mut words = line.split(is_separator).filter(|word| !word.is_empty());
        let Some(first) = words.find(|word| !word.ends_with(':')) else { continue };
        match first {
            ".macro" => {
                macros.extend(words.next());
                depth += 1;
            }
            ".endm" | ".endmacro" => depth = depth.saturating_sub(1),
            _ if is_instruction(first, words) => match depth {
                0 => return true,
                _ => is_in_macros = true,
            },
            _ if depth == 0 && is_in_macros && macros.contains(first) => return true,
            _ => {}
        }
    }
    false
}

fn is_instruction<'a>(mnemonic: &str, mut operands: impl Iterator<Item = &'a str>) -> bool {
    const UNMISTAKABLE: [&str; 4] = ["s_endpgm", "s_waitcnt", "s_barrier", "s_nop"];
    const CLASSES: [&str; 7] = ["s", "v", "ds", "global", "buffer", "flat", "scratch"];
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_type = |part: &str| {
        part.starts_with("dword") || part.strip_prefix(['b', 'i', 'u', 'f']).is_some_and(is_number)
    };
    let is_register = |operand: &str| {
        operand
            .strip_prefix(['v', 's'])
            .is_some_and(|rest| rest.starts_with('[') || is_number(rest))
    };
    let mnemonic = mnemonic.rsplit(':').next().unwrap_or_default();
    let mut parts = mnemonic.split('_');
    UNMISTAKABLE.contains(&mnemonic)
        || (parts.next().is_some_and(|class| CLASSES.contains(&class))
            && parts.any(is_type)
            && operands.any(is_register))
}
