//! Notices that a text is meant for the C preprocessor, to which `#` starts no comment.

use foldhash::HashSet;

use crate::lexer;

const ADVICE: &str = "the C preprocessor; run `clang -E -x assembler-with-cpp` on the file first";

#[derive(Default)]
pub(super) struct Preprocessor {
    defined: HashSet<String>,
    /// Whether an `#if` was seen. Without an `#endif`, `#if you change this` is a comment.
    has_conditional: bool,
}

impl Preprocessor {
    /// Takes in a line that starts with `#`.
    pub fn follow(&mut self, line: &str) -> Result<(), String> {
        let Some((word, rest)) = lexer::split_name(line[1..].trim_start()) else { return Ok(()) };
        let rest = rest.trim_start();
        match word {
            "if" | "ifdef" | "ifndef" => self.has_conditional = true,
            "endif" if self.has_conditional => {
                return Err(format!("#if and #endif are for {ADVICE}"));
            }
            // Without its operand's delimiter, `# include the bias` is prose.
            "include" if rest.starts_with(['"', '<']) => {
                return Err(format!("#include is for {ADVICE}"));
            }
            "define" => self.defined.extend(lexer::split_name(rest).map(|(name, _)| name.into())),
            _ => {}
        }
        Ok(())
    }

    /// Refuses code that a `#define` would change.
    pub fn admit(&self, code: &str) -> Result<(), String> {
        if self.defined.is_empty() {
            return Ok(());
        }
        match lexer::names(code).find(|&name| self.defined.contains(name)) {
            Some(name) => Err(format!("'{name}' has a #define, which is for {ADVICE}")),
            None => Ok(()),
        }
    }
}
