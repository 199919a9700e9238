//! A command with `{NAME}` in its arguments.

use std::ffi::{OsStr, OsString};

use crate::Values;
use crate::expression::is_name;

/// The name of the place for the compiler's output.
const OUT: &str = "out";

enum Piece {
    Literal(OsString),
    Name(String),
}

pub(crate) struct Template(Vec<Vec<Piece>>);

impl Template {
    /// Braces that hold no name stay, as does a shell's `${NAME}` if `NAME` is not among `names`.
    pub fn new(command: &[OsString], names: &[&str]) -> Result<Self, String> {
        if names.contains(&OUT) {
            return Err(format!("the name {OUT} is taken: it is where the command writes"));
        }
        let split = |argument: &OsString| match argument.to_str() {
            Some(text) => pieces(text, names),
            None => Ok(vec![Piece::Literal(argument.clone())]),
        };
        let arguments: Vec<_> = command.iter().map(split).collect::<Result<_, _>>()?;
        if !arguments.iter().flatten().any(|it| matches!(it, Piece::Name(name) if name == OUT)) {
            return Err("the command must write its code to {out}, as in `-o {out}`".into());
        }
        Ok(Self(arguments))
    }

    /// Whether the command has `{out}/`, and so expects a folder there.
    pub fn writes_into_out(&self) -> bool {
        self.0.iter().flat_map(|pieces| pieces.windows(2)).any(|pair| {
        matches!(pair, [Piece::Name(name), Piece::Literal(after)] if name == OUT && after.as_encoded_bytes().starts_with(b"/"))
    })
    }

    /// An argument that only an empty value makes up is left out, so that a flag can be on or off.
    pub fn fill(&self, values: &Values, out: &OsStr) -> Vec<OsString> {
        let fill = |pieces: &Vec<Piece>| {
            let mut argument = OsString::new();
            for piece in pieces {
                match piece {
                    Piece::Literal(text) => argument.push(text),
                    Piece::Name(name) => match values.get(name) {
                        Some(value) => argument.push(value.to_string()),
                        None => argument.push(out),
                    },
                }
            }
            (!argument.is_empty() || pieces.len() == 1).then_some(argument)
        };
        self.0.iter().filter_map(fill).collect()
    }
}

fn pieces(text: &str, names: &[&str]) -> Result<Vec<Piece>, String> {
    let (mut found, mut literal, mut rest) = (Vec::new(), String::new(), text);
    while let Some((before, after)) = rest.split_once('{') {
        literal += before;
        let enclosed = |open, close| {
            after.strip_prefix(open)?.split_once(close).filter(|(name, _)| is_name(name))
        };
        rest = match (enclosed("{", "}}"), enclosed("", "}")) {
            (Some((name, after)), _) => {
                literal.extend(["{", name, "}"]);
                after
            }
            (_, Some((name, after))) if name == OUT || names.contains(&name) => {
                found.push(Piece::Literal(std::mem::take(&mut literal).into()));
                found.push(Piece::Name(name.into()));
                after
            }
            (_, Some((name, _))) if !literal.ends_with('$') => {
                return Err(format!(
                    "the command has {{{name}}}, but {name} has no value; {{{{{name}}}}} passes it on as it is"
                ));
            }
            _ => {
                literal.push('{');
                after
            }
        };
    }
    found.push(Piece::Literal((literal + rest).into()));
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(command: &[&str]) -> Result<Vec<OsString>, String> {
        let values = [("A", "{B} 'x'"), ("B", "")].map(|(name, it)| (name.into(), it.into()));
        let command: Vec<_> = command.iter().map(OsString::from).collect();
        Ok(Template::new(&command, &["A", "B"])?.fill(&Values::from_iter(values), "o".as_ref()))
    }

    #[test]
    fn names_are_replaced_once_and_other_braces_stay() {
        let command = ["-D{A}{A}", "{B}", "", "{{A}}", "${HOME} {} {1,2} {", "{out}.s"];
        let expected = ["-D{B} 'x'{B} 'x'", "", "{A}", "${HOME} {} {1,2} {", "o.s"];
        assert_eq!(fill(&command).unwrap(), expected);
    }

    #[test]
    fn a_misspelt_name_and_a_missing_output_are_refused() {
        assert!(fill(&["{C}", "{out}"]).unwrap_err().contains("C has no value; {{C}} passes"));
        assert!(fill(&["{A}"]).unwrap_err().contains("must write its code to {out}"));
    }
}
