//! C++ names where symbols should be, as Compiler Explorer and `c++filt` leave them.

use crate::lexer::{self, is_name_char};

/// The name of a label that no assembler takes, such as `void scale<4>(float*):`.
pub(super) fn label(code: &str) -> Option<&str> {
    let name = code.strip_suffix(':')?;
    let is_cpp = name.contains(['(', '<']) || name.contains("::");
    (is_cpp && !name.contains(['\\', '"']) && !name.starts_with(['.', '#', '<', '-']))
        .then_some(name)
}

/// A demangler prints `f.kd` as `f() (.kd)` or `f() [clone .kd]`. This gives `f().kd`.
pub(super) fn join_suffixes(code: &str) -> String {
    let (mut out, mut rest) = (String::new(), code);
    let next = |text: &str| {
        [") (.", ") [clone ."].iter().filter_map(|mark| Some((text.find(mark)?, mark.len()))).min()
    };
    while let Some((at, length)) = next(rest) {
        let (suffix, after) =
            rest[at + length..].split_once([')', ']']).unwrap_or((&rest[at + length..], ""));
        out.extend([&rest[..at], ").", suffix]);
        rest = after;
    }
    out + rest
}

/// `code` with each of the sorted `labels` in quotes, and also each other C++ name that has a relocation.
pub(super) fn quote_names(code: &str, labels: &[&str]) -> String {
    if let Some(quoted) = quote_relocated(code) {
        return quoted;
    }
    let (mut out, mut rest) = (String::new(), code);
    while !rest.is_empty() {
        let before = &labels[..labels.partition_point(|label| *label <= rest)];
        if let Some(label) = before.last().filter(|label| rest.starts_with(**label)) {
            // Such as `.num_vgpr`.
            let tail = &rest[label.len()..];
            let length = label.len() + tail.find(|c| !is_name_char(c)).unwrap_or(tail.len());
            let prefix =
                if out.ends_with(".L") { out.split_off(out.len() - 2) } else { String::new() };
            out.extend(["\"", &prefix, &rest[..length], "\""]);
            rest = &rest[length..];
            continue;
        }
        let word = lexer::split_name(rest).map_or(0, |(_, after)| rest.len() - after.len());
        let length = match word {
            _ if rest.starts_with(".L") => 2,
            0 => rest.chars().next().map_or(1, char::len_utf8),
            _ => word,
        };
        out.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    out
}

/// `s_add_u32 s4, s4, f(int, float)@rel32@lo+4`, whose function may be in another file.
fn quote_relocated(code: &str) -> Option<String> {
    let end = code.find("@rel").or_else(|| code.find("@gotpcrel"))?;
    let mut depth = 0;
    let start = code[..end].rfind(|c| {
        depth += i32::from(matches!(c, ')' | '>')) - i32::from(matches!(c, '(' | '<'));
        c == ',' && depth == 0
    })? + 1;
    let name = code[start..end].trim();
    (!name.contains('"') && !name.chars().all(is_name_char))
        .then(|| format!("{} \"{name}\"{}", &code[..start], &code[end..]))
}
