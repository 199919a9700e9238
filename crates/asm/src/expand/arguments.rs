//! The parameters of a macro and the arguments of its uses, split as LLVM's `parseMacroArguments` does.
//!
//! A comma parts arguments, and so does a blank unless an operator stands beside it. Inside parentheses
//! neither does.

use crate::expression::{self, Scope};
use crate::lexer::{is_name_char, split_name};

/// Longer spellings first. LLVM does not count `%`.
const OPERATORS: [&str; 21] = [
    "==", "!=", "<=", ">=", "<<", ">>", "<>", "||", "&&", "+", "-", "~", "/", "*", "=", "|", "^",
    "&", "!", "<", ">",
];

#[derive(Debug, Default)]
pub(super) struct Parameter {
    pub name: String,
    default: Option<String>,
    is_required: bool,
    is_vararg: bool,
}

impl Parameter {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// Reads what follows a macro's name in its definition.
pub(super) fn parameters(text: &str) -> Result<Vec<Parameter>, String> {
    let mut parser = Parser { rest: text };
    let mut parameters: Vec<Parameter> = Vec::new();
    parser.eat(',');
    while !parser.is_done() {
        let mut parameter = Parameter::named(parser.name().ok_or("a parameter's name is missing")?);
        let name = &parameter.name;
        if parameters.last().is_some_and(|last| last.is_vararg) {
            return Err(format!("the parameter '{name}' follows a vararg"));
        }
        if parameters.iter().any(|other| other.name == *name) {
            return Err(format!("two parameters are named '{name}'"));
        }
        match parser.eat(':').then(|| parser.name()) {
            None => {}
            Some(Some("req")) => parameter.is_required = true,
            Some(Some("vararg")) => parameter.is_vararg = true,
            Some(_) => return Err(format!("':req' or ':vararg' must follow '{name}'")),
        }
        if parser.eat('=') {
            parameter.default = parser.argument()?;
        }
        parser.eat(',');
        parameters.push(parameter);
    }
    Ok(parameters)
}

/// The value of each of `parameters`. `altmacro` is given in that mode, which evaluates `%expression`.
pub(super) fn of_use(
    parameters: &[Parameter],
    text: &str,
    altmacro: Option<&dyn Scope>,
) -> Result<Vec<String>, String> {
    let mut parser = Parser { rest: text };
    let mut values: Vec<Option<String>> = vec![None; parameters.len()];
    let mut has_keyword = false;
    for (position, parameter) in parameters.iter().enumerate() {
        if position > 0 {
            parser.eat(',');
        }
        let keyword = parser.keyword();
        if has_keyword && keyword.is_none() {
            return Err("an argument without a name follows one with a name".into());
        }
        has_keyword = keyword.is_some();
        let index = keyword.map_or(Ok(position), |name| {
            let index = parameters.iter().position(|each| each.name == name);
            index.ok_or_else(|| format!("there is no parameter '{name}'"))
        })?;
        // LLVM takes the rest of the line for it, and then drops two of its characters.
        if parameter.is_vararg && index != position {
            return Err(format!("'{}' stands in the place of the vararg", parameters[index].name));
        }
        if let Some(value) = parser.value(parameter.is_vararg, altmacro)? {
            values[index] = Some(value);
        }
        if parser.is_done() {
            break;
        }
    }
    if !parser.is_done() {
        return Err(format!("there are more arguments than the {} parameters", parameters.len()));
    }
    let complete = |(value, parameter): (Option<String>, &Parameter)| match value {
        None if parameter.is_required => Err(format!("'{}' needs a value", parameter.name)),
        value => Ok(value.or_else(|| parameter.default.clone()).unwrap_or_default()),
    };
    values.into_iter().zip(parameters).map(complete).collect()
}

/// The values of `.irp`. Empty ones at the end do not count.
pub(super) fn of_repeat(text: &str, altmacro: Option<&dyn Scope>) -> Result<Vec<String>, String> {
    let mut parser = Parser { rest: text };
    let mut values = Vec::new();
    while !parser.is_done() {
        values.push(parser.value(false, altmacro)?);
        parser.eat(',');
    }
    while values.pop_if(|last| last.is_none()).is_some() {}
    Ok(values.into_iter().map(Option::unwrap_or_default).collect())
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// Says whether there were any.
    fn skip_blanks(&mut self) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_start();
        self.rest.len() < before
    }

    fn is_done(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    fn eat(&mut self, token: char) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn name(&mut self) -> Option<&'a str> {
        let name;
        (name, self.rest) = split_name(self.rest.trim_start())?;
        Some(name)
    }

    /// The name in `name=value`.
    fn keyword(&mut self) -> Option<&'a str> {
        let mut ahead = Self { rest: self.rest };
        let name = ahead.name().filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()))?;
        (ahead.eat('=') && !ahead.rest.starts_with('=')).then(|| {
            self.rest = ahead.rest;
            name
        })
    }

    fn value(
        &mut self,
        is_vararg: bool,
        altmacro: Option<&dyn Scope>,
    ) -> Result<Option<String>, String> {
        self.skip_blanks();
        if let Some(scope) = altmacro {
            if let Some(text) = self.rest.strip_prefix('%') {
                let value;
                (value, self.rest) = expression::evaluate_start(text, scope)?;
                return Ok(Some(value.to_string()));
            }
            if let Some(text) = self.angle_string() {
                return Ok(Some(text));
            }
        }
        if is_vararg {
            return Ok(
                Some(std::mem::take(&mut self.rest).to_owned()).filter(|rest| !rest.is_empty())
            );
        }
        self.argument()
    }

    /// `<text>`, in which `!` escapes the next character.
    fn angle_string(&mut self) -> Option<String> {
        let (mut characters, mut text) = (self.rest.strip_prefix('<')?.chars(), String::new());
        loop {
            match characters.next()? {
                '>' => break,
                '!' => text.push(characters.next()?),
                other => text.push(other),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }

    /// `None` if it is left out, unlike `""`. Strings lose their quotes.
    fn argument(&mut self) -> Result<Option<String>, String> {
        let (mut value, mut depth) = (None::<String>, 0u32);
        self.skip_blanks();
        loop {
            let follows_blank = depth == 0 && self.skip_blanks();
            let token = first_token(self.rest);
            let is_operator = token == "." || OPERATORS.contains(&token);
            match token {
                "" if depth > 0 => return Err("a ')' is missing in an argument".into()),
                "" => return Ok(value),
                "," if depth == 0 => return Ok(value),
                _ if follows_blank && !is_operator => return Ok(value),
                "=" if !follows_blank => return Err("an argument has a '='".into()),
                "(" => depth += 1,
                ")" => depth = depth.saturating_sub(1),
                _ => {}
            }
            let unquoted = token.strip_prefix('"').and_then(|inner| inner.strip_suffix('"'));
            value.get_or_insert_default().push_str(unquoted.unwrap_or(token));
            self.rest = &self.rest[token.len()..];
            if is_operator && depth == 0 {
                self.skip_blanks();
            }
        }
    }
}

/// A name or number, a string, a character constant, an operator, or else one character.
fn first_token(text: &str) -> &str {
    let length = match text.as_bytes() {
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            let closes = |&byte: &u8| {
                let was_escaped = is_escaped;
                is_escaped = !was_escaped && byte == b'\\';
                !was_escaped && byte == b'"'
            };
            rest.iter().position(closes).map_or(text.len(), |end| end + 2)
        }
        [b'\'', _, b'\'', ..] => 3,
        _ if text.starts_with(is_name_char) => {
            text.find(|c| !is_name_char(c)).unwrap_or(text.len())
        }
        _ => match OPERATORS.iter().find(|operator| text.starts_with(**operator)) {
            Some(operator) => operator.len(),
            None => text.chars().next().map_or(0, char::len_utf8),
        },
    };
    &text[..length]
}
