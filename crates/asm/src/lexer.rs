//! Lines, comments, strings and names, as LLVM's lexer sees them.

use std::borrow::Cow;

/// Splits after each LF, CRLF or lone CR, keeping the terminators.
pub fn byte_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\n', b'\r', text) {
            Some(at) if text[at..].starts_with(b"\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        text.split_off(..end).filter(|line| !line.is_empty())
    })
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    byte_lines(text.as_bytes()).scan(0, move |end, line| {
        let start = std::mem::replace(end, *end + line.len());
        Some(&text[start..*end])
    })
}

/// An instruction that stands alone, without its comments.
pub fn without_comments(line: &str) -> Cow<'_, str> {
    CommentStripper::with_quotes(b"").strip(line)
}

/// Removes comments, remembering a `/*` that stays open at the end of a line.
pub(crate) struct CommentStripper {
    quotes: &'static [u8],
    in_block: bool,
}

impl CommentStripper {
    /// Between two of the same `quotes`, nothing is a comment.
    pub fn with_quotes(quotes: &'static [u8]) -> Self {
        Self { quotes, in_block: false }
    }

    pub fn is_in_block(&self) -> bool {
        self.in_block
    }

    /// The line without its comments. It is copied only if code stands on both sides of one.
    pub fn strip<'a>(&mut self, line: &'a str) -> Cow<'a, str> {
        let mut code = Cow::Borrowed("");
        let mut rest = line;
        loop {
            if self.in_block {
                let Some((_, after)) = rest.split_once("*/") else { return code };
                (rest, self.in_block) = (after, false);
            }
            let (before, comment) = rest.split_at(comment_start(rest, self.quotes));
            if code.trim().is_empty() {
                code = Cow::Borrowed(before);
            } else if !before.trim().is_empty() {
                code.to_mut().extend([" ", before]);
            }
            let Some(after) = comment.strip_prefix("/*") else { return code };
            (rest, self.in_block) = (after, true);
        }
    }
}

/// The offset of the first `;`, `//` or `/*` outside `quotes`, or else the length.
fn comment_start(text: &str, quotes: &[u8]) -> usize {
    let bytes = text.as_bytes();
    let mut open_quote = None;
    // Most lines have nothing of interest, or only near their end.
    let mut at = match quotes {
        b"\"" => memchr::memchr3(b';', b'/', b'"', bytes).unwrap_or(bytes.len()),
        _ => 0,
    };
    while let Some(&byte) = bytes.get(at) {
        match (open_quote, byte) {
            (Some(b'"'), b'\\') => at += 1,
            (Some(quote), _) if byte == quote => open_quote = None,
            // The character constants `';'` and `'"'`.
            (None, b';' | b'"')
                if at > 0
                    && bytes.get(at - 1..at + 2) == Some(&[b'\'', byte, b'\''])
                    && !quotes.contains(&b'\'') => {}
            (None, b';') => return at,
            (None, b'/') if matches!(bytes.get(at + 1), Some(b'/' | b'*')) => return at,
            (None, b'"' | b'\'') if quotes.contains(&byte) => open_quote = Some(byte),
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || matches!(c, '_' | '.' | '$' | '?')
        || (!c.is_ascii() && !c.is_whitespace())
}

/// Splits a bare or quoted name from the start of `text`. The quotes are dropped.
pub(crate) fn split_name(text: &str) -> Option<(&str, &str)> {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.split_once('"');
    }
    let end = text.find(|c| !is_name_char(c)).unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

/// The names and numbers in `text`, in order.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_name_char(c)).filter(|name| !name.is_empty())
}

/// The strings in `text`, with their escapes resolved. LLVM writes each byte beyond ASCII in octal.
pub fn strings(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut bytes = text.bytes().peekable();
    while bytes.any(|byte| byte == b'"') {
        let mut string = Vec::new();
        while let Some(byte) = bytes.next().filter(|&byte| byte != b'"') {
            if byte != b'\\' {
                string.push(byte);
                continue;
            }
            let digits =
                std::iter::from_fn(|| bytes.next_if(|digit| (b'0'..b'8').contains(digit))).take(3);
            let octal = digits.map(|digit| digit - b'0').reduce(|value, digit| value << 3 | digit);
            string.extend(octal.or_else(|| bytes.next()));
        }
        found.push(String::from_utf8_lossy(&string).into_owned());
    }
    found
}
