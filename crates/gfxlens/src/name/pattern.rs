//! A pattern of `-k`.

use super::canonical::canonical;
use super::{Demangler, short_id};

pub(super) struct Pattern {
    /// Without blanks.
    text: String,
    reading: Reading,
}

/// What else the pattern may be, besides a part of a name as we print it.
enum Reading {
    Nothing,
    /// A part of a C++ name in another demangler's spelling, made canonical.
    Part(String),
    /// A whole name as llvm-cxxfilt or a profiler prints it, which selects no other.
    Whole {
        /// As it was given, without `.kd`.
        symbol: String,
        canonical: String,
        /// The function's own identifier, which the mangled name holds too.
        identifier: String,
        /// What the mangled name has from its first dot on, such as `.intern.HASH`.
        suffix: String,
    },
}

impl Pattern {
    pub fn new(pattern: &str) -> Self {
        let (name, suffix) = split_suffix(pattern.trim());
        let is_signature = name.starts_with("void ") && name.ends_with(')');
        let reading = if is_signature || !suffix.is_empty() {
            let suffix = suffix.strip_suffix(".kd").unwrap_or(&suffix);
            let canonical = canonical(name);
            Reading::Whole {
                symbol: format!("{name}{suffix}"),
                identifier: identifier(&canonical).into(),
                canonical,
                suffix: suffix.into(),
            }
        } else if name.contains(['<', '(']) {
            // Only a template has a return type in its name.
            let name = name.strip_prefix("void ").map_or(name.into(), |name| format!("^{name}"));
            Reading::Part(canonical(&name))
        } else {
            Reading::Nothing
        };
        Self { text: pattern.replace(' ', ""), reading }
    }

    /// Texts of which a name that it selects has at least one, in some spelling and without blanks.
    pub fn needles(&self) -> Vec<String> {
        let longest = |text: &str| {
            text.split(['*', '^', '$']).max_by_key(|piece| piece.len()).unwrap_or_default().into()
        };
        let others = match &self.reading {
            Reading::Nothing => Vec::new(),
            Reading::Part(part) => vec![longest(part)],
            Reading::Whole { symbol, identifier, .. } => vec![symbol.clone(), identifier.clone()],
        };
        [longest(&self.text)]
            .into_iter()
            .chain(others)
            .map(|text: String| text.replace(' ', ""))
            .collect()
    }

    pub fn selects(&self, name: &str, demangler: &Demangler) -> bool {
        let is_in = |name: &str| occurs(&self.text, &name.replace(' ', ""));
        match &self.reading {
            Reading::Nothing => is_in(name) || is_in(&demangler.demangle(name)),
            Reading::Part(part) => {
                is_in(name) || {
                    let names = demangler.names(name);
                    is_in(&names.demangled) || occurs(part, names.canonical())
                }
            }
            Reading::Whole { symbol, canonical, identifier, suffix } => {
                name == symbol
                    || is_in(name)
                    || name.contains(identifier)
                        && name.ends_with(suffix)
                        && demangler.names(name).canonical() == canonical
            }
        }
    }
}

/// Whether a pattern that is one word selects the kernel. Names of several kilobytes are not copied.
pub(super) fn word_selects(
    word: &str,
    name: &str,
    triton_hash: Option<&str>,
    demangler: &Demangler,
) -> bool {
    name.contains(word)
        || word.len() == 6
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && word == short_id(name, triton_hash)
        || demangler.demangle(name).contains(word)
}

/// Splits what follows a symbol's first dot from its name. Demanglers print that as `f() (.kd)`,
/// `f() [clone .kd]` or `f().kd`.
pub(super) fn split_suffix(pattern: &str) -> (&str, String) {
    let (mut name, mut suffix) = (pattern, String::new());
    loop {
        let bracketed = |open, close| name.strip_suffix(close)?.rsplit_once(open);
        let split = (bracketed(" (.", ')').or_else(|| bracketed(" [clone .", ']')))
            .or_else(|| Some((name.strip_suffix(".kd")?, "kd")));
        match split {
            Some((before, last)) if !before.is_empty() => {
                (name, suffix) = (before, format!(".{last}{suffix}"));
            }
            _ => return (name, suffix),
        }
    }
}

/// The last word before the first bracket.
fn identifier(canonical: &str) -> &str {
    let name = canonical.split(['<', '(']).next().unwrap_or_default();
    name.rsplit(':').next().unwrap_or_default()
}

/// Whether `pattern` occurs in `name`. `*` is any text, and `^` and `$` are the ends. All else is
/// literal, so that a C++ name can be pasted.
fn occurs(pattern: &str, name: &str) -> bool {
    let name = ["^", name, "$"].concat();
    let mut rest = name.as_str();
    pattern.split('*').all(|piece| rest.split_once(piece).map(|(_, after)| rest = after).is_some())
}
