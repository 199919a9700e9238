//! A borrowing MessagePack cursor on `rmp`'s readers, for the metadata note and the kpack index.

use rmp::Marker;
use rmp::decode;

use crate::problem::Fault;

pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
    total_bytes: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { rest: data, total_bytes: data.len() }
    }

    /// Calls `entry` with each key; it must read or skip the value.
    pub fn map(
        &mut self,
        mut entry: impl FnMut(&mut Self, &'a [u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        for _ in 0..self.read("a map", decode::read_map_len)? {
            let key = self.string()?;
            entry(self, key)?;
        }
        Ok(())
    }

    /// Calls `element` once for each element; it must read or skip it.
    pub fn array(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        (0..self.read("an array", decode::read_array_len)?).try_for_each(|_| element(self))
    }

    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8], Fault> {
        self.read("a string", |rest| {
            // Nearly every key has the short form, and keys are the scanner's hottest path.
            let bytes =
                match rest.split_first().map(|(&marker, after)| (Marker::from_u8(marker), after)) {
                    Some((Marker::FixStr(bytes), after)) => {
                        *rest = after;
                        bytes.into()
                    }
                    _ => decode::read_str_len(rest).map_err(drop)?,
                };
            rest.split_off(..bytes as usize).ok_or(())
        })
    }

    pub fn unsigned<T: TryFrom<u64>>(&mut self) -> Result<T, Fault> {
        self.read("a count", |rest| {
            T::try_from(decode::read_int(rest).map_err(drop)?).map_err(drop)
        })
    }

    /// Writers differ on whether a flag is a boolean or an integer.
    pub fn flag(&mut self) -> Result<bool, Fault> {
        self.read("a flag", decode::read_bool).or_else(|_| Ok(self.unsigned::<u64>()? != 0))
    }

    pub fn skip(&mut self) -> Result<(), Fault> {
        self.read("a complete value", |rest| skip_value(rest).ok_or(()))
    }

    /// Skips a value that is likely to equal `previous`, and returns its bytes. No value is the
    /// start of another, so equal bytes need no parsing.
    pub fn skip_like(&mut self, previous: &[u8]) -> Result<&'a [u8], Fault> {
        let start = self.rest;
        match start.strip_prefix(previous).filter(|_| !previous.is_empty()) {
            Some(rest) => self.rest = rest,
            None => self.skip()?,
        }
        Ok(&start[..start.len() - self.rest.len()])
    }

    #[inline]
    fn read<T, E>(
        &mut self,
        what: &str,
        reader: impl FnOnce(&mut &'a [u8]) -> Result<T, E>,
    ) -> Result<T, Fault> {
        let mut rest = self.rest;
        let value = reader(&mut rest).map_err(|_| self.expected(what))?;
        self.rest = rest;
        Ok(value)
    }

    #[cold]
    fn expected(&self, what: &str) -> Fault {
        let offset = self.total_bytes - self.rest.len();
        Fault::damaged(format!("expected {what} at byte {offset} of the MessagePack data"))
    }
}

/// Counts the values still owed instead of recursing, so nesting costs no stack.
fn skip_value(rest: &mut &[u8]) -> Option<()> {
    fn length(rest: &mut &[u8], width: usize) -> Option<u64> {
        Some(rest.split_off(..width)?.iter().fold(0, |n, &byte| n << 8 | u64::from(byte)))
    }
    let mut owed: u64 = 1;
    while owed > 0 {
        let (values, bytes) = match Marker::from_u8(*rest.split_off_first()?) {
            Marker::FixStr(bytes) => (0, bytes.into()),
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => {
                (0, 0)
            }
            Marker::FixMap(entries) => (2 * u64::from(entries), 0),
            Marker::FixArray(elements) => (elements.into(), 0),
            Marker::U8 | Marker::I8 => (0, 1),
            Marker::U16 | Marker::I16 => (0, 2),
            Marker::U32 | Marker::I32 | Marker::F32 => (0, 4),
            Marker::U64 | Marker::I64 | Marker::F64 => (0, 8),
            Marker::Str8 | Marker::Bin8 => (0, length(rest, 1)?),
            Marker::Str16 | Marker::Bin16 => (0, length(rest, 2)?),
            Marker::Str32 | Marker::Bin32 => (0, length(rest, 4)?),
            Marker::Array16 => (length(rest, 2)?, 0),
            Marker::Array32 => (length(rest, 4)?, 0),
            Marker::Map16 => (2 * length(rest, 2)?, 0),
            Marker::Map32 => (2 * length(rest, 4)?, 0),
            // Neither format has extension types.
            _ => return None,
        };
        rest.split_off(..usize::try_from(bytes).ok()?)?;
        owed = (owed - 1).checked_add(values)?;
    }
    Some(())
}
