//! The names that a listing's author has given to registers.

use gfxlens_asm::{Program, RegisterPrefix, StatementId, register_names};

use crate::register::{File, Register};

/// An operand's field has eight bits. On gfx1250, `s_set_vgpr_msb` gives the others.
const FIELD_REGISTERS: i64 = 256;

/// `register` in the words of the instruction at `at`, such as `v[acc+3]`. `None` if that has only its number.
pub(crate) fn symbolic_name(
    program: &Program,
    at: StatementId,
    register: Register,
) -> Option<String> {
    let (prefix, letter) = match register.file {
        File::Vgpr => (RegisterPrefix::Vgpr, 'v'),
        File::Agpr => (RegisterPrefix::Agpr, 'a'),
        File::Sgpr => (RegisterPrefix::Sgpr, 's'),
        _ => return None,
    };
    let is_symbol = |word: &str| !word.starts_with(|c: char| c.is_ascii_digit());
    let number = i64::from(register.first) % FIELD_REGISTERS;
    register_names(program.statement(at).arguments)
        .filter(|name| name.prefix == prefix && gfxlens_asm::names(name.first).any(is_symbol))
        .find_map(|name| {
            let (first, last) =
                (program.value(name.first, at).ok()?, program.value(name.last, at).ok()?);
            let base: String = name.first.split_whitespace().collect();
            let plus = |further: i64| match further {
                0 => base.clone(),
                _ => format!("{base}+{further}"),
            };
            let further = (first..=last).contains(&number).then(|| number - first)?;
            Some(match register.count {
                0 | 1 => format!("{letter}[{}]", plus(further)),
                count => {
                    format!("{letter}[{}:{}]", plus(further), plus(further + i64::from(count) - 1))
                }
            })
        })
}
