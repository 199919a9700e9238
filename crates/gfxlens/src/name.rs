//! Kernel names: demangling, short IDs and patterns.

mod canonical;
mod index;
mod pattern;
mod traced;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use foldhash::HashMap;

pub(crate) use index::PatternIndex;
use pattern::Pattern;
pub(crate) use traced::TracedNames;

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

/// The C++ name without template arguments and parameters, which all its instances share.
#[cfg(feature = "cli")]
pub(crate) fn template_of(name: &str) -> String {
    let mut depth = 0usize;
    let is_outside = |c: &char| {
        let before = depth;
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0 && depth == 0
    };
    demangle(name, plain_style().no_params()).chars().filter(is_outside).collect()
}

/// Remembers recent names, since a library repeats each one for every target, and the patterns.
#[derive(Default)]
pub(crate) struct Demangler(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    names: HashMap<Box<str>, Arc<Names>>,
    patterns: HashMap<Box<str>, Arc<Pattern>>,
    bytes: usize,
}

/// The spellings of one mangled name.
struct Names {
    demangled: Arc<str>,
    canonical: OnceLock<String>,
}

impl Names {
    fn canonical(&self) -> &str {
        self.canonical.get_or_init(|| canonical::canonical(&self.demangled))
    }
}

impl Demangler {
    pub fn demangle(&self, name: &str) -> Arc<str> {
        self.names(name).demangled.clone()
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn names(&self, name: &str) -> Arc<Names> {
        if let Some(known) = self.cache().names.get(name) {
            return known.clone();
        }
        let demangled = demangle(name, plain_style()).into();
        let names = Arc::new(Names { demangled, canonical: OnceLock::new() });
        let mut cache = self.cache();
        if cache.bytes > MAX_CACHE_BYTES {
            *cache = Cache::default();
        }
        cache.bytes += name.len() + names.demangled.len();
        cache.names.insert(name.into(), names.clone());
        names
    }

    fn pattern(&self, text: &str) -> Arc<Pattern> {
        let mut cache = self.cache();
        if let Some(known) = cache.patterns.get(text) {
            return known.clone();
        }
        cache.patterns.entry(text.into()).or_insert(Arc::new(Pattern::new(text))).clone()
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
    let selects = |pattern: &String| {
        if pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            pattern::word_selects(pattern, name, triton_hash, demangler)
        } else {
            demangler.pattern(pattern).selects(name, demangler)
        }
    };
    patterns.is_empty() || patterns.iter().any(selects)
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
    fn a_whole_name_selects_only_its_kernel() {
        let names = [
            "_Z4sumsIL4Kind2ELi64EEvPf",
            "_Z4sumsIL4Kind2ELi64EEvPfi",
            "_Z8all_sumsIL4Kind2ELi64EEvPf",
            "_Z4copyPf.intern.9b",
            "_Z4copyPf.intern.77",
            "gemm",
            "gemm_tail",
        ];
        let cases: [(&str, &[usize]); 11] = [
            ("void sums<(Kind)2, 64>(float*)", &[0]),
            ("void sums<(Kind)2, 64>(float*) (.kd)", &[0]),
            ("void sums<(Kind)2, 64>(float*) [clone .kd]", &[0]),
            ("void sums<(Kind)2, 64>(float*).kd", &[0]),
            ("_Z4sumsIL4Kind2ELi64EEvPf.kd", &[0]),
            ("void sums<(Kind)2, 64>", &[0, 1]),
            ("sums<(Kind)2, 6", &[0, 1, 2]),
            ("copy(float*) (.intern.9b.kd)", &[3]),
            ("copy(float*) [clone .intern.77] [clone .kd]", &[4]),
            ("copy(float*) (.kd)", &[3, 4]),
            ("gemm.kd", &[5]),
        ];
        let demangler = Demangler::default();
        for (pattern, expected) in cases {
            let selects = |&at: &usize| is_selected(&[pattern.into()], names[at], None, &demangler);
            assert_eq!((0..names.len()).filter(selects).collect::<Vec<_>>(), expected, "{pattern}");
        }
    }

    /// Reads the names of real libraries, and has llvm-cxxfilt print them.
    #[test]
    #[ignore = "needs a download and llvm-cxxfilt"]
    fn every_real_name_as_llvm_prints_it_selects_its_kernel_and_not_its_neighbours() {
        use std::process::Command;

        let libraries = std::env::var("GFXLENS_TEST_LIBRARIES");
        let script = "import sys, libraries\n\
            for name in sys.argv[1].split(): print(libraries.LIBRARIES[name].folder())";
        let folders = Command::new("python3")
            .args(["-c", script, libraries.as_deref().unwrap_or("cyllama-rocm librocrand1")])
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools"))
            .output();
        let folders = String::from_utf8(folders.unwrap().stdout).unwrap();
        let inputs: Vec<_> = folders.lines().map(crate::Input::path).collect();
        let mut names = std::collections::BTreeSet::new();
        let add = |kernel: crate::KernelRecord| {
            names.insert(kernel.name);
            Ok::<_, ()>(())
        };
        crate::scan(&inputs, &crate::ScanOptions::default(), add).unwrap();
        let names = Vec::from_iter(names);
        assert!(names.len() > 6000);

        let mut symbols = tempfile::NamedTempFile::new().unwrap();
        std::io::Write::write_all(&mut symbols, (names.join(".kd\n") + ".kd\n").as_bytes())
            .unwrap();
        let printed = Command::new("llvm-cxxfilt-22").stdin(symbols.reopen().unwrap()).output();
        let printed = String::from_utf8(printed.unwrap().stdout).unwrap();
        assert_eq!(printed.lines().count(), names.len());
        let demangler = Demangler::default();
        for (at, line) in printed.lines().enumerate() {
            let selects =
                |pattern: &str, name| is_selected(&[pattern.into()], name, None, &demangler);
            let without_kd = line.trim_end_matches(" (.kd)").trim_end_matches(".kd");
            assert!(selects(line, &names[at]) && selects(without_kd, &names[at]), "{line}");
            // Sorted names have their most similar siblings beside them.
            let mut neighbours = names.iter().skip(at.saturating_sub(2)).take(5);
            assert!(neighbours.all(|name| *name == names[at] || !selects(line, name)), "{line}");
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
