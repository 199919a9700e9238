//! What to call a kernel in a row.

use super::text::{columns, elide, printable};
use crate::KernelRecord;
use crate::name::{demangle, plain_style, short_id};

pub(crate) fn id(record: &KernelRecord) -> String {
    short_id(&record.name, record.triton_hash.as_deref())
}

/// The C++ name without its parameters. Where that does not single the kernel out, because it had
/// to be shortened, is Triton's or `is_ambiguous`, an ID for `-k` follows.
pub(crate) fn label(record: &KernelRecord, max_columns: usize, is_ambiguous: bool) -> String {
    label_of(&record.name, record.triton_hash.as_deref(), max_columns, is_ambiguous)
}

pub(crate) fn label_of(
    mangled: &str,
    triton_hash: Option<&str>,
    max_columns: usize,
    is_ambiguous: bool,
) -> String {
    let bare = demangle(mangled, plain_style().no_params());
    label_from(&bare, mangled, triton_hash, max_columns, is_ambiguous)
}

/// For a caller that has the [`bare_name`] already.
pub(crate) fn label_from(
    bare: &str,
    mangled: &str,
    triton_hash: Option<&str>,
    max_columns: usize,
    is_ambiguous: bool,
) -> String {
    let name = printable(bare).into_owned();
    if columns(&name) <= max_columns && triton_hash.is_none() && !is_ambiguous {
        return name;
    }
    let id = format!(" ({})", printable(&short_id(mangled, triton_hash)));
    let room = max_columns.saturating_sub(columns(&id));
    let name = if columns(&name) > room { without_namespaces(&name) } else { name };
    format!("{}{id}", elide(&name, room * 2 / 3, room))
}

pub(crate) fn bare_name(record: &KernelRecord) -> String {
    demangle(&record.name, plain_style().no_params())
}

/// `a::b::f<c::T>` becomes `f<T>`.
fn without_namespaces(name: &str) -> String {
    let is_identifier = |c: char| c.is_alphanumeric() || c == '_';
    let name = name.replace("(anonymous namespace)::", "");
    let mut short = String::new();
    let mut pieces = name.split("::").peekable();
    while let Some(piece) = pieces.next() {
        let scope_free = piece.trim_end_matches(is_identifier);
        match pieces.peek() {
            Some(_) if scope_free.len() == piece.len() => short.extend([piece, "::"]),
            Some(_) => short.push_str(scope_free),
            None => short.push_str(piece),
        }
    }
    short
}

#[cfg(test)]
mod tests {
    #[test]
    fn namespaces_go_but_members_of_templates_stay() {
        let name = "a::(anonymous namespace)::f<b::c::T<int>::type, 4>";
        assert_eq!(super::without_namespaces(name), "f<T<int>::type, 4>");
    }
}
