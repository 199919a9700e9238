//! Integer expressions over a configuration's names, with Python's precedence and chained comparisons.

use std::str::FromStr;

use crate::{Value, Values};

/// It bounds the depth of the tree, and so the stack.
const MAX_TOKENS: usize = 400;

/// Each before those that it starts with.
const SYMBOLS: [&str; 21] = [
    "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "<", ">", "+", "-", "*", "/", "%",
    "!", "(", ")", ",",
];

/// The loosest first.
const LEVELS: [&[&str]; 6] = [
    &["or", "||"],
    &["and", "&&"],
    &["<=", ">=", "==", "!=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "//", "%"],
];
const COMPARISONS: usize = 2;
const FUNCTIONS: [&str; 3] = ["cdiv", "min", "max"];

/// Such as `cdiv(M, BM) * cdiv(N, BN)`. A list such as `X, Y, Z` stands for its product.
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    root: Node,
    names: Vec<String>,
}

#[derive(Clone, Debug)]
enum Node {
    Constant(Value),
    Name(String),
    Binary(&'static str, Box<[Node; 2]>),
    /// `a < b <= c`.
    Chain(Box<Node>, Vec<(&'static str, Node)>),
}

type Lookup<'a, 'v> = &'a dyn Fn(&str) -> Option<&'v Value>;

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_in_word)
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let mut parser = Parser { tokens: &tokens(text)?, names: Vec::new() };
            let root = parser.list("*")?.0;
            match parser.tokens.first() {
                Some(token) => Err(format!("'{token}' is not expected there")),
                None => Ok(Self { text: text.into(), root, names: parser.names }),
            }
        };
        parse().map_err(|cause| format!("'{text}': {cause}"))
    }
}

impl Expression {
    /// # Errors
    /// If it uses a name that is not among `known`.
    pub fn require_names(&self, known: &[&str]) -> Result<(), String> {
        match self.names.iter().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(format!(
                "'{}': {name} has no value; the names are {}",
                self.text,
                known.join(", ")
            )),
            None => Ok(()),
        }
    }

    /// A comparison gives 0 or 1.
    ///
    /// # Errors
    /// If a name is no integer, or the arithmetic has no result.
    pub fn evaluate(&self, values: &Values) -> Result<i64, String> {
        self.evaluate_with(&|name| values.get(name))
    }

    pub(crate) fn evaluate_with(&self, lookup: Lookup<'_, '_>) -> Result<i64, String> {
        self.root.integer(lookup).map_err(|cause| format!("'{}': {cause}", self.text))
    }
}

fn tokens(text: &str) -> Result<Vec<&str>, String> {
    let (mut found, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' | '"' => rest[1..].find(first).ok_or("a quote is not closed")? + 2,
            _ if is_in_word(first) => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
            _ => (SYMBOLS.iter().find(|symbol| rest.starts_with(*symbol)))
                .ok_or_else(|| format!("'{first}' is no operator"))?
                .len(),
        };
        if found.len() == MAX_TOKENS {
            return Err(format!("it has more than {MAX_TOKENS} parts"));
        }
        found.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    Ok(found)
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    names: Vec<String>,
}

impl Parser<'_> {
    fn take(&mut self, wanted: &[&'static str]) -> Option<&'static str> {
        let found = wanted.iter().find(|each| self.tokens.first() == Some(each))?;
        self.tokens = &self.tokens[1..];
        Some(found)
    }

    /// Its items joined by `operator`, and how many they are.
    fn list(&mut self, operator: &'static str) -> Result<(Node, usize), String> {
        let (mut node, mut items) = (self.level(0)?, 1);
        while self.take(&[","]).is_some() {
            (node, items) = (Node::binary(operator, node, self.level(0)?), items + 1);
        }
        Ok((node, items))
    }

    fn level(&mut self, level: usize) -> Result<Node, String> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        if level == COMPARISONS && self.take(&["not"]).is_some() {
            return Ok(self.level(level)?.negated());
        }
        let (mut node, mut chain) = (self.level(level + 1)?, Vec::new());
        while let Some(operator) = self.take(operators) {
            match self.level(level + 1)? {
                right if level == COMPARISONS => chain.push((operator, right)),
                right => node = Node::binary(operator, node, right),
            }
        }
        Ok(if chain.is_empty() { node } else { Node::Chain(node.into(), chain) })
    }

    fn unary(&mut self) -> Result<Node, String> {
        match self.take(&["-", "!"]) {
            Some("-") => Ok(Node::binary("-", Node::ZERO, self.unary()?)),
            Some(_) => Ok(self.unary()?.negated()),
            None => match (self.atom()?, self.take(&["**"])) {
                (base, Some(power)) => Ok(Node::binary(power, base, self.unary()?)),
                (node, None) => Ok(node),
            },
        }
    }

    fn atom(&mut self) -> Result<Node, String> {
        let (&token, rest) = self.tokens.split_first().ok_or("it ends too soon")?;
        self.tokens = rest;
        if token == "(" {
            return Ok(self.bracketed("*")?.0);
        }
        if token.starts_with(['\'', '"']) {
            return Ok(Node::Constant(token[1..token.len() - 1].into()));
        }
        if !is_name(token) {
            // 1,024 must not pass as 1 by 24.
            return match Value::from(token) {
                number @ Value::Integer(_) => Ok(Node::Constant(number)),
                _ => Err(format!("expected a name or a decimal integer, not '{token}'")),
            };
        }
        if self.take(&["("]).is_none() {
            self.names.push(token.into());
            return Ok(Node::Name(token.into()));
        }
        let function = (FUNCTIONS.into_iter().find(|&function| function == token))
            .ok_or_else(|| format!("{token} is no function; there are cdiv, min and max"))?;
        match self.bracketed(function)? {
            (node, items) if items == 2 || function != "cdiv" => Ok(node),
            _ => Err("cdiv takes two arguments".into()),
        }
    }

    fn bracketed(&mut self, operator: &'static str) -> Result<(Node, usize), String> {
        let list = self.list(operator)?;
        self.take(&[")"]).map(|_| list).ok_or_else(|| "a bracket is not closed".into())
    }
}

impl Node {
    const ZERO: Self = Self::Constant(Value::Integer(0));

    fn binary(operator: &'static str, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }

    fn negated(self) -> Self {
        Self::Chain(self.into(), vec![("==", Self::ZERO)])
    }

    fn value(&self, lookup: Lookup<'_, '_>) -> Result<Value, String> {
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Name(name) => match lookup(name) {
                Some(&Value::Flag(flag)) => Ok(Value::Integer(flag.into())),
                found => found.cloned().ok_or_else(|| format!("{name} has no value")),
            },
            Self::Binary(operator, operands) => {
                let [left, right] = &**operands;
                let left = left.integer(lookup)?;
                Ok(Value::Integer(match *operator {
                    "or" | "||" => (left != 0 || right.integer(lookup)? != 0).into(),
                    "and" | "&&" => (left != 0 && right.integer(lookup)? != 0).into(),
                    _ => calculate(operator, left, right.integer(lookup)?)?,
                }))
            }
            Self::Chain(first, rest) => {
                let mut left = first.value(lookup)?;
                for (operator, right) in rest {
                    let right = right.value(lookup)?;
                    let holds = match *operator {
                        "==" => left == right,
                        "!=" => left != right,
                        "<" => integer(&left)? < integer(&right)?,
                        "<=" => integer(&left)? <= integer(&right)?,
                        ">" => integer(&left)? > integer(&right)?,
                        _ => integer(&left)? >= integer(&right)?,
                    };
                    if !holds {
                        return Ok(Value::Integer(0));
                    }
                    left = right;
                }
                Ok(Value::Integer(1))
            }
        }
    }

    fn integer(&self, lookup: Lookup<'_, '_>) -> Result<i64, String> {
        integer(&self.value(lookup)?)
    }
}

fn integer(value: &Value) -> Result<i64, String> {
    match value {
        Value::Integer(number) => Ok(*number),
        _ => Err(format!("'{value}' is no integer")),
    }
}

fn calculate(operator: &str, left: i64, right: i64) -> Result<i64, &'static str> {
    let power = |base: i64| base.checked_pow(right.try_into().ok()?);
    let result = match operator {
        "/" | "//" | "%" | "cdiv" if right == 0 => return Err("division by 0"),
        "/" | "//" => left.checked_div_euclid(right),
        "%" => left.checked_rem_euclid(right),
        "cdiv" => left.checked_neg().and_then(|it| it.checked_div_euclid(right)?.checked_neg()),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "**" => power(left),
        "<<" => power(2).and_then(|factor| left.checked_mul(factor)),
        ">>" => power(2).map(|divisor| left.div_euclid(divisor)),
        "min" => Some(left.min(right)),
        _ => Some(left.max(right)),
    };
    result.ok_or("the result is no 64-bit integer")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(text: &str) -> Result<i64, String> {
        let pairs = [("BM", "128"), ("K", "1000"), ("MODE", "a b")];
        let values = pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        text.parse::<Expression>()?.evaluate(&values)
    }

    #[test]
    fn expressions_have_their_values() {
        for (text, value) in [
            ("cdiv(K, BM)", 8),
            ("cdiv(1024,BM)", 8),
            ("K // BM + K / BM - K % BM", -90),
            ("2*(BM+1)*3", 774),
            ("10 - 3 - 2", 5),
            ("-2**2**3", -256),
            ("1 << 2 + 1 >> 1", 4),
            ("min(BM, K, 64) + max(1, 2)", 66),
            ("cdiv(K,BM), 2, 3", 48),
            ("(BM, 2)", 256),
            ("64 <= BM <= 100", 0),
            ("64 <= BM <= 128", 1),
            ("not BM > K and MODE == 'a b'", 1),
            ("MODE != \"a b\" || !BM", 0),
            ("1 or 1/0", 1),
            ("0 && 1/0", 0),
        ] {
            assert_eq!(evaluate(text), Ok(value), "{text}");
        }
    }

    #[test]
    fn a_faulty_expression_names_its_fault() {
        for (text, cause) in [
            ("", "ends too soon"),
            ("BM *", "ends too soon"),
            ("(BM", "not closed"),
            ("BM BM", "'BM' is not expected"),
            ("BM = 1", "'=' is no operator"),
            ("BM × 2", "'×' is no operator"),
            ("1,024", "not '024'"),
            ("MODE == 'a", "quote"),
            ("MODE + 1", "'a b' is no integer"),
            ("ceil(1)", "no function"),
            ("cdiv(1)", "two arguments"),
            ("cdiv(1, 0)", "division by 0"),
            ("2**63", "64-bit"),
            (&"(".repeat(MAX_TOKENS), "ends too soon"),
            (&"(".repeat(100_000), "more than 400 parts"),
        ] {
            assert!(evaluate(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
