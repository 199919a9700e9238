//! What LLVM prints in a listing, but its own assembler refuses.

use gfxlens_asm::names;

const DESCRIPTOR: &str = "\t.amdhsa_kernel ";

/// For a private symbol that `llvm.used` keeps, as with coverage. It means nothing in ELF.
const KEPT_PRIVATE_SYMBOL: &[u8] = b"\t.no_dead_strip\t.L";

pub(crate) fn for_assembler(listing: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(listing.len());
    for line in listing.split_inclusive(|&byte| byte == b'\n') {
        // This alone lacks the quotes that a name such as `größe` has everywhere else.
        let kernel =
            line.strip_prefix(DESCRIPTOR.as_bytes()).and_then(|name| str::from_utf8(name).ok());
        let is_plain = |name: &str| name.is_ascii() && names(name).next() == Some(name);
        match kernel.map(str::trim_end) {
            Some(name) if !is_plain(name) && !name.starts_with('"') => {
                text.extend(format!("{DESCRIPTOR}\"{name}\"\n").bytes());
            }
            _ if line.starts_with(KEPT_PRIVATE_SYMBOL) => {}
            _ => text.extend(line),
        }
    }
    text
}
