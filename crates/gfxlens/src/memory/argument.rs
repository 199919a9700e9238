//! An argument whose value the user gives.

use std::fmt;
use std::str::FromStr;

use gfxlens_analysis::memory::{self as analysis, Content};
use gfxlens_object::Argument;

/// `POSITION=VALUE` or `NAME=VALUE`, as `--arg` takes it. `POSITION+BYTES=VALUE` gives one dword of a struct.
#[derive(Clone, Debug, PartialEq)]
pub struct GivenArgument {
    text: String,
    key: String,
    field_offset_bytes: Option<u32>,
    value: Number,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Number {
    Integer(i128),
    Float(f64),
}

/// The text is no [`GivenArgument`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "'{0}' is no argument: expected POSITION=VALUE or NAME=VALUE, such as 2=1024, K=0x400, alpha=0.5 or 0+16=64"
)]
pub struct ArgumentError(String);

fn number(text: &str) -> Option<Number> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (sign, digits) = text.strip_prefix('-').map_or((1, &*text), |digits| (-1, digits));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    let integer = u64::from_str_radix(digits, radix).ok().map(i128::from);
    let flag = text.parse::<bool>().ok().map(i128::from);
    let float = || text.parse().ok().filter(|_| text.contains(['.', 'e'])).map(Number::Float);
    integer.or(flag).map(|integer| Number::Integer(sign * integer)).or_else(float)
}

impl FromStr for GivenArgument {
    type Err = ArgumentError;

    fn from_str(text: &str) -> Result<Self, ArgumentError> {
        let parse = || {
            let (key, value) = text.split_once('=')?;
            let (key, field_offset_bytes) = match key.split_once('+') {
                Some((key, offset)) => match number(offset.trim())? {
                    Number::Integer(offset) => (key, Some(offset.try_into().ok()?)),
                    Number::Float(_) => return None,
                },
                None => (key, None),
            };
            let (key, value) = (key.trim(), number(value.trim())?);
            (!key.is_empty()).then(|| Self {
                text: text.into(),
                key: key.into(),
                field_offset_bytes,
                value,
            })
        };
        parse().ok_or_else(|| ArgumentError(text.into()))
    }
}

impl fmt::Display for GivenArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl GivenArgument {
    /// `None` if the kernel has no such argument, or the value does not fit it. Without metadata, the whole
    /// segment counts as argument 0.
    pub(super) fn place(&self, arguments: Option<&[Argument]>) -> Option<analysis::Argument> {
        let (offset_bytes, size_bytes) = match arguments {
            Some(arguments) => {
                let by_name = || arguments.iter().find(|it| it.name.as_deref() == Some(&self.key));
                let argument =
                    self.key.parse().ok().map_or_else(by_name, |at: usize| arguments.get(at))?;
                (argument.offset_bytes?, argument.size_bytes?)
            }
            None => (self.key == "0").then_some((0, u32::MAX))?,
        };
        let (offset_bytes, size_bytes) = match self.field_offset_bytes {
            Some(field) if field.checked_add(4)? <= size_bytes => {
                (offset_bytes.checked_add(field)?, 4)
            }
            None if (1..=8).contains(&size_bytes) => (offset_bytes, size_bytes),
            _ => return None,
        };
        let bits = match (self.value, size_bytes) {
            (Number::Float(value), 4) => (value as f32).to_bits().into(),
            (Number::Float(value), 8) => value.to_bits(),
            (Number::Float(_), _) => return None,
            (Number::Integer(value), _) => {
                let limit = 1i128 << (8 * size_bytes);
                (-limit / 2..limit).contains(&value).then_some(value as u64)?
            }
        };
        Some(analysis::Argument { offset_bytes, size_bytes, content: Content::Known(bits) })
    }
}
