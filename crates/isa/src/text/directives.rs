//! What a directive among a function's instructions may add to them.

use gfxlens_asm::Statement;

/// The directives of LLVM's assembler that emit bytes, other than alignment.
pub(super) fn emits_data(statement: &Statement<'_>) -> bool {
    #[rustfmt::skip]
    const NAMES: [&str; 31] = [
        ".byte", ".2byte", ".4byte", ".8byte", ".short", ".hword", ".value", ".word", ".long", ".int",
        ".quad", ".octa", ".single", ".float", ".double", ".sleb128", ".uleb128", ".fill", ".zero",
        ".space", ".skip", ".org", ".ascii", ".asciz", ".string", ".incbin", ".include", "#include",
        ".dc", ".dcb", ".ds",
    ];
    // The last three take a size, as in `.dc.l`.
    let name = statement.name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
    let stem = name.map_or(&*statement.name, |(stem, _)| stem);
    NAMES.iter().any(|name| stem.eq_ignore_ascii_case(name))
}

/// Whether it is one of the assembler's own that emit no instruction. Macros' names can start with a dot too.
pub(super) fn is_inert(statement: &Statement<'_>) -> bool {
    const FAMILIES: [&str; 7] =
        [".amd", ".end_amd", ".hsa", ".cfi_", ".p2align", ".balign", ".addrsig"];
    #[rustfmt::skip]
    const NAMES: [&str; 26] = [
        ".align", ".altmacro", ".file", ".global", ".globl", ".hidden", ".ident", ".internal", ".loc",
        ".local", ".noaltmacro", ".popsection", ".previous", ".print", ".protected", ".purgem",
        ".pushsection", ".section", ".size", ".subsection", ".text", ".type", ".warning", ".weak",
        ".error", "#define",
    ];
    FAMILIES.iter().any(|family| statement.name.starts_with(family))
        || NAMES.iter().any(|name| statement.is_directive(name))
}
