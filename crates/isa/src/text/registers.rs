//! The names of registers, and which of them a GPU has.

use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::words::entries;
use crate::constant::{LDS_DIRECT, POPS_EXITING_WAVE_ID, SCRATCH_BASE_SOURCES, SOURCES};
use crate::operand::{Form, Value};
use crate::register::{File, Half, Register};

/// An operand field has eight bits.
const NAMEABLE_REGISTERS: i64 = 256;
const MAX_TUPLE_DWORDS: i64 = 32;

/// The file that `word` starts with, and its number and half. Those are empty before a bracket.
pub(super) fn numbered(word: &str) -> Option<(File, &str)> {
    let (file, rest) = match word.as_bytes() {
        [b'v', ..] => (File::Vgpr, &word[1..]),
        [b's', ..] => (File::Sgpr, &word[1..]),
        [b'a', b'c', b'c', ..] => (File::Agpr, &word[3..]),
        [b'a', ..] => (File::Agpr, &word[1..]),
        [b't', b't', b'm', b'p', ..] => (File::Ttmp, &word[4..]),
        _ => return None,
    };
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    matches!((digits, &rest[digits..]), (_, "") | (1.., ".l" | ".h")).then_some((file, rest))
}

/// Whether it is `off`, or a register or source that has no number.
pub(super) fn is_named(word: &str) -> bool {
    word == "off" || named(word).is_some()
}

/// The mask whose being zero a source tells has both its halves here.
pub(super) fn named(word: &str) -> Option<(Value, Form)> {
    if !word.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    let value = match (word, word.strip_prefix("src_").unwrap_or(word)) {
        ("null", _) => Value::Null,
        (_, "vccz") => return Some((Value::Register(Register::VCC), Form::IsZero)),
        (_, "execz") => return Some((Value::Register(Register::EXEC), Form::IsZero)),
        (_, "scc") => Value::Register(Register::SCC),
        // These are ours, and in a listing only symbols.
        ("mode" | "asynccnt" | "tensorcnt", _) => return None,
        (_, name) => match SOURCES.iter().find(|(known, _)| *known == name) {
            Some(&(_, code)) => Value::Source(code),
            None => Value::Register(Register::special(word)?),
        },
    };
    Some((value, Form::Direct))
}

/// Numbered registers as they are written.
pub(super) struct Registers {
    /// Only an image instruction's `[v1, v5, v9]` has several.
    pub runs: SmallVec<[Register; 1]>,
    /// Whether its name ends in `.l` or `.h`.
    pub names_half: bool,
    /// How many names there are.
    pub entries: usize,
}

impl Parser<'_> {
    /// `None` if `text` is neither a numbered register nor a list.
    pub(super) fn registers(&self, text: &str) -> Result<Option<Registers>, String> {
        let Some(list) = text.strip_prefix('[') else { return self.range(text) };
        let malformed = || "it is no list of registers".to_string();
        let mut runs: SmallVec<[Register; 1]> = SmallVec::new();
        let mut count = 0;
        for entry in entries(list.strip_suffix(']').ok_or_else(malformed)?) {
            count += 1;
            let next = match (self.range(entry)?, named(entry)) {
                (Some(found), _) if !found.names_half => found.runs[0],
                (_, Some((Value::Register(register), Form::Direct))) => register,
                _ => return Err(malformed()),
            };
            // `[s4, s5]` is another spelling of `s[4:5]`.
            match runs.last_mut() {
                Some(run)
                    if (next.file, next.first) == (run.file, run.numbers().end)
                        && i64::from(run.count) < MAX_TUPLE_DWORDS =>
                {
                    run.count += next.count;
                }
                _ => runs.push(next),
            }
        }
        Ok(Some(Registers { runs, names_half: false, entries: count }))
    }

    /// `v7`, `v7.h`, `s[4:5]` or `v[base+1]`.
    fn range(&self, text: &str) -> Result<Option<Registers>, String> {
        let (word, bounds) = match text.bytes().position(|byte| byte == b'[') {
            Some(at) => (text[..at].trim_end(), Some(&text[at + 1..])),
            None => (text, None),
        };
        let (file, first, last, suffix) = match (numbered(word), bounds) {
            (Some((file, "")), Some(bounds)) => {
                let (bounds, suffix) = bounds.split_once(']').ok_or("a ']' is missing")?;
                let (first, last) = match bounds.split_once(':') {
                    Some((first, last)) => (self.number(first)?, Some(self.number(last)?)),
                    None => (self.number(bounds)?, None),
                };
                (file, first, last.unwrap_or(first), suffix)
            }
            (Some((file, rest)), None) if !rest.is_empty() => {
                let (digits, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
                let number = digits.parse().unwrap_or(i64::MAX);
                (file, number, number, suffix)
            }
            _ => return Ok(None),
        };
        if !(0..NAMEABLE_REGISTERS).contains(&first)
            || !(first..first + MAX_TUPLE_DWORDS).contains(&last)
        {
            return Err("no operand can name these registers".into());
        }
        let half = match suffix {
            "" => Half::Both,
            ".l" if first == last => Half::Both,
            ".h" if first == last => Half::High,
            _ => return Err(format!("'{suffix}' is no half of it")),
        };
        let register = Register::new(file, first as u16, (last - first + 1) as u8);
        let runs = smallvec![Register { half, ..register }];
        Ok(Some(Registers { runs, names_half: !suffix.is_empty(), entries: 1 }))
    }

    /// From `subtargetHasRegister` and `ParseRegularReg` in LLVM's `AMDGPUAsmParser.cpp`.
    pub(super) fn gpu_has(&self, value: Value, form: Form) -> bool {
        let dialect = &self.isa.dialect;
        let major = dialect.major;
        match value {
            _ if form == Form::IsZero => major < 11,
            Value::Register(register) => {
                let end = register.numbers().end;
                match register.file {
                    // With `s_set_vgpr_msb`, a tuple can reach into the next 256.
                    File::Vgpr => i64::from(end) <= NAMEABLE_REGISTERS || dialect.has_vgpr_msb,
                    File::Agpr => i64::from(end) <= NAMEABLE_REGISTERS && dialect.has_agprs,
                    File::Sgpr => end <= if major < 10 { 102 } else { 106 },
                    File::Ttmp => end <= if major < 9 { 12 } else { 16 },
                    File::Special if register.overlaps(Register::TBA_TMA) => major < 9,
                    File::Special => {
                        let is_old = register.overlaps(Register::FLAT_SCRATCH)
                            || register.overlaps(Register::XNACK_MASK);
                        !is_old || major < 10
                    }
                }
            }
            Value::Null => major >= 10,
            Value::Source(LDS_DIRECT) => major < 11 && !dialect.is_from_gfx90a,
            Value::Source(code) if SCRATCH_BASE_SOURCES.contains(&code) => {
                dialect.has_long_encodings
            }
            Value::Source(POPS_EXITING_WAVE_ID) => (9..11).contains(&major),
            Value::Source(_) => major >= 9,
            Value::Integer(_) | Value::Float(_) | Value::Symbolic => true,
        }
    }
}
