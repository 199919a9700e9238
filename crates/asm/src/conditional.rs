//! The nesting of conditionals, repeats and macro definitions.

use crate::listing::Statement;
use crate::program::Reach;
use crate::symbols::Symbols;

struct Region {
    opener: usize,
    /// The reach of the text around the region.
    outer: Reach,
    inner: Reach,
    /// Whether an earlier branch of a conditional was taken; `None` if that is not known.
    taken: Option<bool>,
}

#[derive(Default)]
pub(crate) struct Nesting(Vec<Region>);

impl Nesting {
    pub fn reach(&self) -> Reach {
        self.0.last().map_or(Reach::Assembled, |region| region.inner)
    }

    /// The opener of a region that has not been closed.
    pub fn unclosed(&self) -> Option<usize> {
        self.0.first().map(|region| region.opener)
    }

    /// Follows the directive at `at`, and says whether it belongs to the nesting.
    pub fn follow(&mut self, directive: &Statement<'_>, at: usize, symbols: &Symbols<'_>) -> bool {
        match directive.name.to_ascii_lowercase().as_str() {
            ".endif" | "#endif" | ".endm" | ".endmacro" | ".endr" => drop(self.0.pop()),
            ".macro" => self.open(at, Reach::InMacro { opener: at }),
            ".rept" | ".rep" | ".irp" | ".irpc" | "#if" | "#ifdef" | "#ifndef" => {
                self.open(at, Reach::Unknown { opener: at });
            }
            ".else" => self.branch(|| Some(true)),
            ".elseif" => self.branch(|| condition("", directive, at, symbols)),
            name => {
                let Some(test) = name.strip_prefix(".if") else { return false };
                self.open(at, Reach::Skipped);
                self.branch(|| condition(test, directive, at, symbols));
            }
        }
        true
    }

    fn open(&mut self, opener: usize, inner: Reach) {
        let outer = self.reach();
        let inner = if outer == Reach::Assembled { inner } else { outer };
        self.0.push(Region { opener, outer, inner, taken: Some(false) });
    }

    fn branch(&mut self, holds: impl FnOnce() -> Option<bool>) {
        let Some(region) = self.0.last_mut().filter(|region| region.outer == Reach::Assembled)
        else {
            return;
        };
        if region.taken == Some(true) {
            region.inner = Reach::Skipped;
            return;
        }
        region.taken = region.taken.and_then(|_| holds());
        region.inner = match region.taken {
            Some(true) => Reach::Assembled,
            Some(false) => Reach::Skipped,
            None => Reach::Unknown { opener: region.opener },
        };
    }
}

/// The outcome of `.if` followed by `test`. String comparisons only make sense in macros.
fn condition(
    test: &str,
    directive: &Statement<'_>,
    at: usize,
    symbols: &Symbols<'_>,
) -> Option<bool> {
    let value = || symbols.evaluate(&directive.arguments, at, 0).ok();
    match test {
        "def" => symbols.is_defined(directive.first_name()),
        "ndef" | "notdef" => symbols.is_defined(directive.first_name()).map(|defined| !defined),
        "" | "ne" => value().map(|value| value != 0),
        "eq" => value().map(|value| value == 0),
        "gt" => value().map(|value| value > 0),
        "ge" => value().map(|value| value >= 0),
        "lt" => value().map(|value| value < 0),
        "le" => value().map(|value| value <= 0),
        _ => None,
    }
}
