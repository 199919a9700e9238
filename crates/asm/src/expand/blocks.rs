//! Macros, repeats and includes: the directives that make the expander read another text.

use std::cell::Cell;
use std::rc::Rc;

use super::arguments::{self, Parameter};
use super::lines::Lines;
use super::substitution::Substitution;
use super::{Expander, Outcome, Position, Stop};
use crate::directives::{emits, is_like_mnemonic};
use crate::expression::Scope;
use crate::files::File;
use crate::lexer;
use crate::places::Expansion;
use crate::statement::{self, Kind};

/// Macros, repeats and includes together. LLVM allows macros a depth of 20 by default.
const MAX_DEPTH: usize = 100;

/// The text of all expansions together. Each line also counts [`LINE_OVERHEAD_BYTES`].
pub(super) const MAX_EXPANDED_BYTES: usize = 128 << 20;

/// What is kept of a statement beside its text.
const LINE_OVERHEAD_BYTES: usize = 24;

const REPEATS: [&str; 4] = [".rep", ".rept", ".irp", ".irpc"];

pub(super) struct Macro {
    parameters: Vec<Parameter>,
    body: String,
    /// Where the body starts.
    file: u32,
    first_line: u32,
    uses: Cell<u64>,
}

fn cost_bytes(text: &str) -> usize {
    let lines = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).count();
    text.len() + LINE_OVERHEAD_BYTES * (lines + 1)
}

fn too_large() -> Stop {
    let limit = MAX_EXPANDED_BYTES >> 20;
    format!("macros, repeats and includes expand to over the limit of {limit} MiB").into()
}

impl Expander<'_> {
    pub(super) fn define_macro(
        &mut self,
        text: &str,
        lines: &mut Lines<'_>,
        at: Position,
    ) -> Outcome {
        let (name, rest) = lexer::split_name(text).ok_or(".macro needs a name")?;
        let parameters = arguments::parameters(rest)?;
        let first_line = lines.next_number();
        let body =
            lines.block(&[".macro"], &[".endm", ".endmacro"]).ok_or(".macro has no end")?.into();
        let new =
            Macro { parameters, body, file: self.file_of(at), first_line, uses: Cell::new(0) };
        match self.macros.insert(name.into(), Rc::new(new)) {
            Some(_) => Err(format!("the macro '{name}' is already defined").into()),
            None => Ok(()),
        }
    }

    pub(super) fn use_macro(
        &mut self,
        used: &Macro,
        name: &str,
        text: &str,
        at: Position,
    ) -> Outcome {
        let scope = self.program.scope(self.program.end());
        let altmacro = self.is_altmacro.then_some(&scope as &dyn Scope);
        let values = arguments::of_use(&used.parameters, text, altmacro)
            .map_err(|cause| format!("in the use of '{name}', {cause}"))?;
        let substitution = Substitution {
            parameters: &used.parameters,
            values: &values,
            macro_uses: Some(self.macro_uses),
            own_uses: used.uses.replace(used.uses.get() + 1),
            is_altmacro: self.is_altmacro,
        };
        self.macro_uses += 1;
        let expansion = Expansion { file: used.file, ..Expansion::default() };
        self.until_exit(|expander| {
            expander.substitute(&used.body, &substitution, expansion, used.first_line, at)
        })
    }

    /// `directive` is one of [`REPEATS`].
    pub(super) fn repeat(
        &mut self,
        directive: &str,
        text: &str,
        lines: &mut Lines<'_>,
        at: Position,
    ) -> Outcome {
        let (parameters, values, rounds) = match directive {
            ".rep" | ".rept" => {
                let count = self.program.value(text, self.program.end())?;
                let count =
                    usize::try_from(count).map_err(|_| format!("{directive} of {count}"))?;
                (Vec::new(), Vec::new(), count)
            }
            _ => {
                let list =
                    statement::assignment(text).ok_or("it takes a name, a comma and values")?;
                let values = self.repeat_values(directive, list.arguments)?;
                let rounds = values.len();
                (vec![Parameter::named(list.name)], values, rounds)
            }
        };
        let first_line = lines.next_number();
        let body = lines.block(&REPEATS, &[".endr"]).ok_or(format!("{directive} has no end"))?;
        if cost_bytes(body).saturating_mul(rounds) > self.room_bytes {
            return Err(too_large());
        }
        // LLVM expands all rounds before it reads the first.
        let (macro_uses, is_altmacro) =
            ((!values.is_empty()).then_some(self.macro_uses), self.is_altmacro);
        self.until_exit(|expander| {
            (0..rounds).try_for_each(|round| {
                let values = values.get(round..).unwrap_or_default();
                let own_uses = round as u64;
                let substitution = Substitution {
                    parameters: &parameters,
                    values,
                    macro_uses,
                    own_uses,
                    is_altmacro,
                };
                let expansion = Expansion {
                    file: expander.file_of(at),
                    round: round as u32 + 1,
                    ..Expansion::default()
                };
                expander.substitute(body, &substitution, expansion, first_line, at)
            })
        })
    }

    fn repeat_values(&self, directive: &str, text: &str) -> Result<Vec<String>, String> {
        let scope = self.program.scope(self.program.end());
        let values = arguments::of_repeat(text, self.is_altmacro.then_some(&scope as &dyn Scope))?;
        match &values[..] {
            _ if directive == ".irp" => Ok(values),
            [characters] => Ok(characters.chars().map(String::from).collect()),
            _ => Err(".irpc takes one word or string".into()),
        }
    }

    pub(super) fn include(&mut self, text: &str, at: Position) -> Outcome {
        let name =
            lexer::strings(text).into_iter().next().ok_or(".include takes a name in quotes")?;
        let key = (self.file_of(at), name);
        let file = match self.included.get(&key) {
            Some(&file) => file,
            None => {
                let from = (key.0 > 0).then(|| &*self.program.files[key.0 as usize].name);
                let found = self.includes.read(&key.1, from, self.room_bytes)?;
                if !self.is_assembly(&found.text) {
                    return Err(format!("the included file {} is no assembly", found.path).into());
                }
                self.program.files.push(File::new(&found.path, found.text.into()));
                *self.included.entry(key).or_insert(self.program.files.len() as u32 - 1)
            }
        };
        let text = self.program.files[file as usize].text.clone();
        self.enter(&text, Expansion { file, is_include: true, ..Expansion::default() }, 1, at)
    }

    /// A listing can name any file, and messages quote what they do not understand. So a file is only read if
    /// one of its lines is clearly assembly, or if all of them assign numbers.
    fn is_assembly(&self, text: &str) -> bool {
        const OWN: [&str; 8] =
            [".set", ".equ", ".equiv", ".macro", ".include", ".rept", ".irp", ".irpc"];
        let (mut lines, mut has_only_numbers) = (Lines::new(text, 1), true);
        let mut assigned = foldhash::HashSet::<String>::default();
        while let Some(line) = lines.next() {
            for each in statement::split(&line.code).filter(|_| !line.code.starts_with('#')) {
                let is_known = match each.kind {
                    Kind::Label | Kind::Assignment => false,
                    Kind::Instruction => is_like_mnemonic(each.name),
                    Kind::Directive => {
                        emits(each.name).is_some()
                            || OWN.contains(&each.name)
                            || super::is_conditional(each.name)
                    }
                };
                if is_known || (each.kind != Kind::Label && self.macros.contains_key(each.name)) {
                    return !text.contains('\0');
                }
                let is_number = |name: &str| {
                    assigned.contains(name) || self.program.value(name, self.program.end()).is_ok()
                };
                has_only_numbers &=
                    each.kind == Kind::Assignment && lexer::names(each.arguments).all(is_number);
                if has_only_numbers {
                    assigned.insert(each.name.into());
                }
            }
        }
        has_only_numbers
    }

    /// Runs a macro or all rounds of a repeat, either of which `.exitm` ends.
    fn until_exit(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let open = self.conditionals.depth();
        match run(self) {
            Err(Stop::ExitMacro) => {
                self.conditionals.truncate(open);
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn substitute(
        &mut self,
        body: &str,
        substitution: &Substitution<'_>,
        expansion: Expansion,
        first_line: u32,
        at: Position,
    ) -> Outcome {
        let text = substitution.apply(body, self.room_bytes).ok_or_else(too_large)?;
        // A body can be long and still expand to little.
        self.room_bytes = self.room_bytes.saturating_sub(body.len().saturating_sub(text.len()));
        self.enter(&text, expansion, first_line, at)
    }

    /// Reads `text`, which the line `at` asks for.
    fn enter(
        &mut self,
        text: &str,
        expansion: Expansion,
        first_line: u32,
        at: Position,
    ) -> Outcome {
        self.room_bytes = self.room_bytes.checked_sub(cost_bytes(text)).ok_or_else(too_large)?;
        if self.depth == MAX_DEPTH {
            return Err(
                format!("macros, repeats and includes nest over the limit of {MAX_DEPTH}").into()
            );
        }
        let listing_line = self.program.listing_line(at.expansion, at.line) as u32;
        let (index, end) = (self.program.expansions.len(), self.program.end());
        self.program.expansions.push(Expansion {
            parent: at.expansion,
            line: at.line,
            listing_line,
            ..expansion
        });
        self.depth += 1;
        let outcome = self.read(text, index as u32, first_line);
        self.depth -= 1;
        // One that nothing refers to is not kept.
        let has_opened =
            self.conditionals.unclosed().is_some_and(|opener| opener.expansion as usize >= index);
        if self.program.end() == end && !has_opened {
            self.program.expansions.truncate(index);
        }
        outcome
    }

    fn file_of(&self, at: Position) -> u32 {
        self.program.expansions[at.expansion as usize].file
    }
}
