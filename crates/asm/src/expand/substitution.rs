//! Puts arguments into the body of a macro or repeat, as LLVM's `expandMacro` does.

use std::borrow::Cow;

use super::arguments::Parameter;

pub(super) struct Substitution<'a> {
    pub parameters: &'a [Parameter],
    pub values: &'a [String],
    /// `\@`: how many macros were used before. `.rept` leaves it alone.
    pub macro_uses: Option<u64>,
    /// `\+`: how often this body was expanded before.
    pub own_uses: u64,
    /// Then a parameter needs no backslash, and `&` may end it.
    pub is_altmacro: bool,
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.')
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()))
}

impl Substitution<'_> {
    /// `None` if the result would have more than `max_bytes`.
    pub fn apply<'b>(&self, body: &'b str, max_bytes: usize) -> Option<Cow<'b, str>> {
        let has_bare_names = self.is_altmacro && !self.parameters.is_empty();
        let next = |text: &str| match has_bare_names {
            true => text.find(|c| c == '\\' || is_word_char(c)),
            false => text.find('\\'),
        };
        if next(body).is_none() {
            return Some(body.into());
        }
        let (mut out, mut rest) = (String::with_capacity(body.len()), body);
        while let Some(at) = next(rest).filter(|_| out.len() <= max_bytes) {
            out.push_str(&rest[..at]);
            rest = match rest[at..].strip_prefix('\\') {
                Some(escaped) => self.escape(escaped, &mut out),
                None => self.bare_word(&rest[at..], &mut out),
            };
        }
        out.push_str(rest);
        (out.len() <= max_bytes).then_some(out.into())
    }

    fn value(&self, name: &str) -> Option<&str> {
        Some(self.values.get(self.parameters.iter().position(|each| each.name == name)?)?)
    }

    /// Writes what the backslash before `text` stands for, and returns the rest.
    fn escape<'t>(&self, text: &'t str, out: &mut String) -> &'t str {
        let counter = (text.strip_prefix('@').zip(self.macro_uses))
            .or_else(|| Some((text.strip_prefix('+')?, self.own_uses)));
        if let Some((rest, count)) = counter {
            out.push_str(&count.to_string());
            return rest;
        }
        if let Some(rest) = text.strip_prefix("()") {
            return rest;
        }
        let (name, rest) = split_word(text);
        match self.value(name) {
            Some(value) => out.push_str(value),
            None => out.extend(["\\", name]),
        }
        rest.strip_prefix('&').filter(|_| self.is_altmacro).unwrap_or(rest)
    }

    fn bare_word<'t>(&self, text: &'t str, out: &mut String) -> &'t str {
        let (word, rest) = split_word(text);
        let value = self.value(word);
        out.push_str(value.unwrap_or(word));
        rest.strip_prefix('&').filter(|_| value.is_some()).unwrap_or(rest)
    }
}
