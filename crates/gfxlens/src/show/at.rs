//! The place in the code that a user asks about.

use std::fmt;
use std::str::FromStr;

use gfxlens_isa::Position;
use gfxlens_object::FunctionBytes;

/// A place in the code. It parses from `0x190e8`, `102632`, `+0x84` and `line:42`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum At {
    /// An address in a code object, as llvm-objdump prints it: the program counter less the address at
    /// which the code object was loaded.
    Address(u64),
    /// This many bytes into each selected function, as in a debugger's `<kernel+132>`.
    Offset(u64),
    /// A line of a listing, counted from 1.
    Line(usize),
}

/// A text that is no [`At`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected an address such as 0x190e8, an offset into a kernel such as +132, or line:42")]
#[non_exhaustive]
pub struct ParseAtError;

impl FromStr for At {
    type Err = ParseAtError;

    fn from_str(text: &str) -> Result<Self, ParseAtError> {
        // Disassemblers pad their hex addresses with zeros, and leave out the `0x`.
        let number = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None if text.starts_with('0') => u64::from_str_radix(text, 16).ok(),
            None => text.parse().or_else(|_| u64::from_str_radix(text, 16)).ok(),
        };
        let text = text.trim().to_ascii_lowercase();
        let at = if let Some(line) = text.strip_prefix("line") {
            line.trim_start_matches([':', ' ']).parse().ok().map(Self::Line)
        } else if let Some(offset) = text.strip_prefix('+') {
            number(offset).map(Self::Offset)
        } else if let Some((counter, load_address)) = text.split_once('-') {
            let pair = number(counter.trim()).zip(number(load_address.trim()));
            pair.and_then(|(counter, load_address)| counter.checked_sub(load_address))
                .map(Self::Address)
        } else {
            number(text.strip_prefix(".l").map_or(text.clone(), |hex| format!("0x{hex}")).as_str())
                .map(Self::Address)
        };
        at.ok_or(ParseAtError)
    }
}

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::Offset(offset) => write!(f, "+{offset:#x}"),
            Self::Line(line) => write!(f, "line {line}"),
        }
    }
}

impl At {
    /// Where to look in a function with this `code`, which is `None` in a listing. `None` if the place
    /// cannot be in it.
    pub(super) fn position_in(self, code: Option<FunctionBytes<'_>>) -> Option<Position> {
        let (offset, code) = match (self, code) {
            (Self::Line(line), None) => return Some(Position::Line(line)),
            (Self::Address(address), Some(code)) => (address.checked_sub(code.address)?, code),
            (Self::Offset(offset), Some(code)) => (offset, code),
            _ => return None,
        };
        (offset < code.bytes.len() as u64)
            .then(|| Position::Address(code.address.wrapping_add(offset)))
    }

    /// Why nothing was found there.
    pub(super) fn miss(self) -> String {
        let hint = match self {
            Self::Address(address) if address > u32::MAX.into() => {
                "For a program counter, give COUNTER-LOAD_ADDRESS, or +OFFSET into a kernel"
            }
            Self::Address(_) | Self::Offset(_) => "A listing has no addresses; there, give line:N",
            Self::Line(_) => {
                "line:N is the line of an instruction in a listing, not of the source, and dead code has none"
            }
        };
        format!("no selected function has code at {self}. {hint}")
    }
}
