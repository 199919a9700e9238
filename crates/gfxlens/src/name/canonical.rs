//! One spelling for a C++ name, whichever demangler printed it.
//!
//! LLVM's demangler, which llvm-cxxfilt and rocprofv3 use, differs from ours in what it prints
//! beside the name. The canonical spelling leaves those parts out:
//!
//! - blanks, return types, and the casts and suffixes of literals;
//! - the parameters of lambdas, and of function templates inside template arguments, because the
//!   two demanglers resolve them to different types. The template arguments imply them.
//!
//! If a function template has a local type among its arguments, the same holds for its own
//! parameters, and only their commas are kept.

const ANONYMOUS: &str = "(anonymous namespace)";

/// The comma-separated item that is being written. Positions are in the canonical text.
#[derive(Clone, Copy, Default)]
struct Item {
    start: usize,
    /// Where the name would start if the text before it were a return type.
    name_start: usize,
    /// Whether a function's parameters have ended, so that no return type can follow.
    is_after_function: bool,
}

impl Item {
    fn at(start: usize) -> Self {
        Self { start, name_start: start, is_after_function: false }
    }
}

/// A bracket that is still open.
struct Bracket {
    position: usize,
    around: Item,
    commas: usize,
}

#[derive(Default)]
struct Writer {
    text: String,
    item: Item,
    open: Vec<Bracket>,
    /// Where the parenthesis that was just closed had opened.
    cast_start: Option<usize>,
    has_local_type: bool,
}

/// `name` may be any part of a demangled name.
pub(super) fn canonical(name: &str) -> String {
    let mut writer = Writer { text: String::with_capacity(name.len()), ..Writer::default() };
    let mut rest = name;
    loop {
        let trimmed = rest.trim_start();
        let follows_blank = trimmed.len() < rest.len();
        let Some((token, after)) = split_token(trimmed) else { return writer.text };
        writer.push(token, follows_blank, after);
        rest = after;
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$' | '\'')
}

fn split_token(text: &str) -> Option<(&str, &str)> {
    let first = text.chars().next()?;
    let length = if text.starts_with(ANONYMOUS) {
        ANONYMOUS.len()
    } else if is_in_word(first) {
        text.find(|c| !is_in_word(c)).unwrap_or(text.len())
    } else {
        first.len_utf8()
    };
    Some(text.split_at(length))
}

impl Writer {
    fn push(&mut self, token: &str, follows_blank: bool, after: &str) {
        let cast_start = self.cast_start.take();
        match token {
            "<" | "(" | "[" | "{" => {
                self.open.push(Bracket { position: self.text.len(), around: self.item, commas: 0 });
                self.text.push_str(token);
                self.item = Item::at(self.text.len());
            }
            ">" | ")" | "]" | "}" => self.close(token, after),
            "," => {
                // Our demangler prints a comma before an empty parameter pack.
                if !after.trim_start().starts_with(['>', ')', ',']) {
                    if let Some(bracket) = self.open.last_mut() {
                        bracket.commas += 1;
                    }
                    self.text.push(',');
                    self.item = Item::at(self.text.len());
                }
            }
            "&" if self.text.len() == self.item.start => {
                self.text.push('&');
                self.item = Item::at(self.text.len());
            }
            _ if token == "-" || token.starts_with(|c: char| c.is_ascii_digit()) => {
                self.text.truncate(cast_start.unwrap_or(self.text.len()));
                self.text.push_str(token.trim_end_matches(['u', 'l']));
            }
            _ => {
                let is_word = token == ANONYMOUS || token.starts_with(is_in_word);
                if is_word && follows_blank && !self.item.is_after_function {
                    self.item.name_start = self.text.len();
                }
                // Our demangler prints `T::type*` as `T*::type`.
                if is_word && self.text.ends_with("*::") {
                    self.text.truncate(self.text.len() - "*::".len());
                    self.text.extend(["::", token, "*"]);
                } else {
                    self.text.push_str(token);
                }
            }
        }
    }

    fn close(&mut self, token: &str, after: &str) {
        let Some(bracket) = self.open.pop() else { return self.text.push_str(token) };
        self.item = bracket.around;
        let is_unnamed = bracket.position == self.item.name_start;
        match token {
            ")" if is_unnamed => {
                self.cast_start = Some(bracket.position);
                self.text.push(')');
            }
            ")" => self.close_parameters(&bracket, after),
            "}" => self.close_brace(bracket.position),
            _ => self.text.push_str(token),
        }
    }

    fn close_parameters(&mut self, bracket: &Bracket, after: &str) {
        let is_outermost = self.open.is_empty();
        let is_scope = after.strip_prefix(" const").unwrap_or(after).starts_with("::");
        self.has_local_type |= is_scope;
        let name = self.text.get(..bracket.position).unwrap_or_default();
        if (name.ends_with(['>', '\'']) || name.ends_with("{lambda"))
            && (!is_outermost || self.has_local_type)
        {
            self.text.truncate(name.len() + 1);
            self.text
                .extend(std::iter::repeat_n(',', if is_outermost { bracket.commas } else { 0 }));
        }
        self.text.push(')');

        let Item { start, name_start, is_after_function } = self.item;
        let is_address = self.text.get(..start).is_some_and(|before| before.ends_with('&'));
        if !is_after_function && (is_scope || is_outermost || is_address) {
            if self.text.get(start..name_start).is_some() {
                self.text.replace_range(start..name_start, "");
            }
            self.item = Item { is_after_function: true, ..Item::at(start) };
        }
    }

    /// `{lambda()#1}` and `{lambda()#2}` become LLVM's `'lambda'()` and `'lambda0'()`.
    fn close_brace(&mut self, position: usize) {
        let number = self.text.get(position..).and_then(|text| text.strip_prefix("{lambda()#"));
        let Some(number) = number.and_then(|number| number.parse::<u32>().ok()) else {
            return self.text.push('}');
        };
        let number = number.checked_sub(2).map(|number| number.to_string()).unwrap_or_default();
        self.text.truncate(position);
        self.text.extend(["'lambda", &number, "'()"]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::canonical;

    #[test]
    fn both_demanglers_give_the_same_spelling() {
        let pairs = [
            ("f<2, 64, -1>(float const*)", "void f<(n::Kind)2, 64u, (short)-1>(float const*)"),
            ("f<g<int> , >(long, )", "void f<g<int>>(long)"),
            ("f<&g<float>(char*)>(int)", "void f<&void g<float>(char*)>(int)"),
            ("f<T<int> >(T<int>*::type)", "void f<T<int>>(T<int>::type*)"),
            (
                "f<g<int>(int)::{lambda(auto:1)#2}>(long, int)",
                "void f<hipError_t g<int>(int)::'lambda0'(auto)>(char, int)",
            ),
            ("(anonymous namespace)::f<1>()", "void (anonymous namespace)::f<1ul>()"),
        ];
        for (ours, llvms) in pairs {
            assert_eq!(canonical(ours), canonical(llvms));
        }
    }

    #[test]
    fn siblings_stay_apart() {
        let names = ["f<1>(int)", "f<1>(int*)", "f<1, 2>(int)", "f<12>(int)", "f<1>(unsigned int)"];
        let spellings: std::collections::BTreeSet<_> = names.map(canonical).into();
        assert_eq!(spellings.len(), names.len());
    }

    proptest! {
        #[test]
        fn any_text_has_a_spelling_without_blanks(text in r"([<>(){},&*é1u -]|::|lambda|#2){0,24}") {
            prop_assert!(!canonical(&text).contains(' '));
        }
    }
}
