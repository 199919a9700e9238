//! The directives of LLVM's assembler that remain after expansion, by what they emit.

use crate::statement::{Kind, Statement};

/// What a directive adds to its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emits {
    /// No bytes.
    Nothing,
    /// Each argument, in this many bytes.
    Integers(usize),
    /// `.fill count, size, value`
    Fill,
    /// `.space bytes, value`
    Space,
    /// Padding up to a multiple of its first argument, or of 2 to that power.
    Alignment {
        /// Whether the argument is the exponent.
        is_exponent: bool,
        /// The size of the value that pads.
        value_bytes: usize,
    },
    /// Strings, reals or a file: nothing that instructions are written as.
    OtherData,
}

/// `None` if LLVM has no such directive.
pub fn emits(name: &str) -> Option<Emits> {
    const FAMILIES: [&str; 8] =
        [".amd", ".end_amd", ".hsa_", ".cfi_", ".cv_", ".addrsig", ".lto_", ".bundle_"];
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return emits(&name.to_ascii_lowercase());
    }
    let alignment = |is_exponent, value_bytes| Emits::Alignment { is_exponent, value_bytes };
    Some(match name {
        ".loc" | ".loc_label" | ".file" | ".line" | ".ident" | ".version" | ".size" | ".type"
        | ".global" | ".globl" | ".hidden" | ".internal" | ".local" | ".protected" | ".weak"
        | ".weakref" | ".extern" | ".symver" | ".comm" | ".common" | ".lcomm" | ".reloc"
        | ".cg_profile" | ".pseudoprobe" | ".prefalign" | ".text" | ".data" | ".rodata"
        | ".bss" | ".tdata" | ".tbss" | ".section" | ".subsection" | ".pushsection"
        | ".popsection" | ".previous" => Emits::Nothing,
        ".byte" | ".dc.b" => Emits::Integers(1),
        ".short" | ".2byte" | ".hword" | ".value" | ".dc" | ".dc.w" => Emits::Integers(2),
        ".long" | ".int" | ".4byte" | ".dc.l" => Emits::Integers(4),
        ".quad" | ".8byte" | ".dc.a" => Emits::Integers(8),
        ".fill" => Emits::Fill,
        ".space" | ".skip" | ".zero" => Emits::Space,
        ".align" | ".balign" => alignment(false, 1),
        ".balignw" => alignment(false, 2),
        ".align32" | ".balignl" => alignment(false, 4),
        ".p2align" => alignment(true, 1),
        ".p2alignw" => alignment(true, 2),
        ".p2alignl" => alignment(true, 4),
        ".octa" | ".single" | ".float" | ".double" | ".sleb128" | ".uleb128" | ".org"
        | ".ascii" | ".asciz" | ".string" | ".base64" | ".incbin" | ".dcb" | ".ds" => {
            Emits::OtherData
        }
        _ if [".dc.", ".dcb.", ".ds."].iter().any(|stem| name.starts_with(stem)) => {
            Emits::OtherData
        }
        _ if FAMILIES.iter().any(|family| name.starts_with(family)) => Emits::Nothing,
        _ => return None,
    })
}

/// Whether it is an instruction or data, other than alignment.
pub fn has_bytes(statement: &Statement<'_>) -> bool {
    match statement.kind {
        Kind::Instruction => true,
        Kind::Directive => {
            !matches!(emits(statement.name), Some(Emits::Nothing | Emits::Alignment { .. }) | None)
        }
        Kind::Label | Kind::Assignment => false,
    }
}

/// Whether `word` starts as the mnemonics of AMD GPUs do.
pub fn is_like_mnemonic(word: &str) -> bool {
    const PREFIXES: [&str; 11] = [
        "s_", "v_", "ds_", "buffer_", "tbuffer_", "global_", "flat_", "scratch_", "image_",
        "tensor_", "cluster_",
    ];
    let start =
        |prefix: &str| word.get(..prefix.len()).is_some_and(|own| own.eq_ignore_ascii_case(prefix));
    PREFIXES.into_iter().any(start)
}
