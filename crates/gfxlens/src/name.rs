//! Kernel names: demangling, short IDs and patterns.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use foldhash::HashMap;

/// Substitutions let a short name expand exponentially. Real ones reach 5 kB.
const MAX_DEMANGLED_BYTES: usize = 64 << 10;

/// Each level takes stack. The crate's defaults are too low for deep template libraries.
const MAX_DEMANGLE_DEPTH: u32 = 256;

const MAX_CACHE_BYTES: usize = 32 << 20;

/// The C++ name, or `name` itself if it is not mangled.
pub(crate) fn demangle(name: &str, options: DemangleOptions) -> String {
    struct Bounded(String);

    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
        }
    }

    // The new offload driver appends `.intern.HASH`, and a plain `f` would demangle to `float`.
    let mangled = name.split('.').next().filter(|stem| stem.starts_with("_Z"));
    let parse_options = ParseOptions::default().recursion_limit(MAX_DEMANGLE_DEPTH);
    let demangled = mangled.and_then(|mangled| {
        let mut text = Bounded(String::new());
        let symbol = Symbol::new_with_options(mangled, &parse_options).ok()?;
        symbol.structured_demangle(&mut text, &options.recursion_limit(MAX_DEMANGLE_DEPTH)).ok()?;
        Some(text.0)
    });
    demangled.unwrap_or_else(|| name.into())
}

/// Without the `(unsigned int)` before each literal, as people write template arguments.
pub(crate) fn plain_style() -> DemangleOptions {
    DemangleOptions::new().no_return_type().hide_expression_literal_types()
}

/// Remembers recent names, since a library repeats each one for every target.
#[derive(Default)]
pub(crate) struct Demangler(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    names: HashMap<Box<str>, Arc<str>>,
    bytes: usize,
}

impl Demangler {
    pub fn demangle(&self, name: &str) -> Arc<str> {
        let cache = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().names.get(name) {
            return known.clone();
        }
        let demangled: Arc<str> = demangle(name, plain_style()).into();
        let mut cache = cache();
        if cache.bytes > MAX_CACHE_BYTES {
            *cache = Cache::default();
        }
        cache.bytes += name.len() + demangled.len();
        cache.names.insert(name.into(), demangled.clone());
        demangled
    }
}

/// Six hex digits to call a kernel by: the start of Triton's hash, or else a hash of the name.
pub(crate) fn short_id(name: &str, triton_hash: Option<&str>) -> String {
    if let Some(start) = triton_hash.and_then(|hash| hash.get(..6)) {
        return start.into();
    }
    // FNV-1a, because an ID that a user has written down must stay the same in every release.
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:06x}", name.bytes().fold(0x811c_9dc5, step) >> 8)
}

/// Whether one of `patterns` selects the kernel. With no pattern, every kernel is selected.
pub(crate) fn is_selected(
    patterns: &[String],
    name: &str,
    triton_hash: Option<&str>,
    demangler: &Demangler,
) -> bool {
    let is_id = |pattern: &str| {
        pattern.len() == 6
            && pattern.bytes().all(|byte| byte.is_ascii_hexdigit())
            && pattern == short_id(name, triton_hash)
    };
    let selects = |pattern: &String| {
        matches(pattern, name) || is_id(pattern) || matches(pattern, &demangler.demangle(name))
    };
    patterns.is_empty() || patterns.iter().any(selects)
}

/// Whether `pattern` occurs in `name`. `*` is any text, `^` and `$` are the ends, and blanks do
/// not count. All else is literal, so that a C++ name can be pasted.
fn matches(pattern: &str, name: &str) -> bool {
    // The usual case, without copying names of several kilobytes.
    if pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return name.contains(pattern);
    }
    let pattern = pattern.replace(' ', "");
    let name = format!("^{}$", name.replace(' ', ""));
    let mut rest = name.as_str();
    pattern.split('*').all(|piece| rest.split_once(piece).map(|(_, after)| rest = after).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_either_spelling() {
        let selects = |pattern: &str| {
            is_selected(
                &[pattern.into()],
                "_Z4attnILi128ELj64EEvPf.intern.9b",
                None,
                &Demangler::default(),
            )
        };
        for pattern in ["attn", "ILi128", "attn<128,64>", "attn<128, 64>(float*)", "^attn*64", ")$"]
        {
            assert!(selects(pattern), "{pattern}");
        }
        for pattern in ["attn<64", "^ttn", "attn$", "64*128", "ATTN"] {
            assert!(!selects(pattern), "{pattern}");
        }
    }

    #[test]
    fn short_ids_never_change() {
        // FNV-1a of "foobar" is 0xbf9cf968.
        assert_eq!(short_id("foobar", None), "bf9cf9");
        assert_eq!(short_id("foobar", Some("401f39aa")), "401f39");
    }

    #[test]
    fn a_name_that_is_not_mangled_or_is_endless_stays_as_it_is() {
        for name in ["f", "_Z", &format!("_Z1f{}i", "P".repeat(100_000))] {
            assert_eq!(demangle(name, plain_style()), name);
        }
    }
}
