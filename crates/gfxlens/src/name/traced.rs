//! The names in a kernel trace, which are mangled, demangled, or truncated to one identifier.

use foldhash::HashMap;

use super::Demangler;
use super::canonical::canonical;
use super::pattern::split_suffix;

/// Each map leads to places in the list that it was made from.
#[derive(Default)]
pub(crate) struct TracedNames {
    symbols: HashMap<String, Vec<usize>>,
    /// By canonical spelling, with the symbol's suffix such as `.intern.HASH`, if that was printed.
    signatures: HashMap<String, Vec<(usize, String)>>,
    /// Whether a lone identifier may stand for a C++ kernel too. rocprofv3 truncates all or none.
    may_be_truncated: bool,
    demangler: Demangler,
}

impl TracedNames {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut traced = Self { may_be_truncated: true, ..Self::default() };
        for (at, whole) in names.enumerate() {
            let (name, suffix) = split_suffix(whole);
            traced.may_be_truncated &= suffix.is_empty() && !name.contains('(');
            let suffix = suffix.strip_suffix(".kd").unwrap_or(&suffix);
            traced.symbols.entry(format!("{name}{suffix}")).or_default().push(at);
            if name.contains('(') {
                traced
                    .signatures
                    .entry(canonical(&with_bare_addresses(name)))
                    .or_default()
                    .push((at, suffix.into()));
            }
        }
        traced
    }

    /// The names that can stand for the kernel with this symbol.
    pub fn of(&self, symbol: &str) -> Vec<usize> {
        let spelled = |name: &str| self.symbols.get(name).into_iter().flatten().copied();
        let mut found: Vec<_> = spelled(symbol).collect();
        if symbol.starts_with("_Z") && (self.may_be_truncated || !self.signatures.is_empty()) {
            let names = self.demangler.names(symbol);
            let signatures = self.signatures.get(names.canonical()).into_iter().flatten();
            found.extend(signatures.filter(|each| symbol.ends_with(&each.1)).map(|each| each.0));
            if self.may_be_truncated && *names.demangled != *symbol {
                found.extend(spelled(&own_identifier(names.canonical())));
            }
        }
        found
    }
}

/// GCC's demangler prints the address of a function as `&(f(int))`, and the others as `&f(int)`.
fn with_bare_addresses(name: &str) -> String {
    let (mut text, mut is_dropped) = (String::with_capacity(name.len()), Vec::new());
    for (at, c) in name.char_indices() {
        let drops = match c {
            '(' => {
                let is_address = text.ends_with("<&") || text.ends_with(", &");
                let wraps = is_address && !name[at..].starts_with("(anonymous namespace)");
                is_dropped.push(wraps);
                wraps
            }
            ')' => is_dropped.pop() == Some(true),
            _ => false,
        };
        text.extend((!drops).then_some(c));
    }
    text
}

/// What `rocprofv3 --truncate-kernels` leaves: no scope, template arguments or parameters.
fn own_identifier(canonical: &str) -> String {
    let mut depth = 0usize;
    let is_outside = |c: &char| {
        depth += usize::from(matches!(c, '>' | ')' | ']'));
        let was_outside = depth == 0;
        depth = depth.saturating_sub(matches!(c, '<' | '(' | '[').into());
        was_outside
    };
    let backwards: Vec<_> =
        canonical.chars().rev().filter(is_outside).take_while(|&c| c != ':').collect();
    backwards.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::TracedNames;

    #[test]
    fn each_spelling_finds_its_symbols_and_no_others() {
        let symbols = [
            "_Z4copyPf",
            "_Z4copyPi",
            "_Z9deep_copyPf",
            "copy",
            "_ZN12_GLOBAL__N_12ns4copyILj2EEEvPf.intern.9b",
            "_Z3mapIXadL_Z2opfEEEvPf",
        ];
        let cases: [(&[&str], &[usize]); 10] = [
            (&["void map<&op(float)>(float*)"], &[5]),
            (&["void map<&(op(float))>(float*)"], &[5]),
            (&["_Z4copyPf.kd"], &[0]),
            (&["_Z4copyPi"], &[1]),
            (&["copy(float*)"], &[0]),
            (&["copy.kd"], &[3]),
            (&["copy"], &[0, 1, 3, 4]),
            (&["copy", "other(int)"], &[3]),
            (&["void (anonymous namespace)::ns::copy<2u>(float*) [clone .intern.9b]"], &[4]),
            (&["void (anonymous namespace)::ns::copy<2u>(float*) (.intern.77)"], &[]),
        ];
        for (names, expected) in cases {
            let traced = TracedNames::new(names.iter().copied());
            let found = (0..symbols.len()).filter(|&at| traced.of(symbols[at]).contains(&0));
            assert_eq!(found.collect::<Vec<_>>(), expected, "{names:?}");
        }
    }
}
