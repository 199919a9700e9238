//! The bytes that a directive among a function's instructions adds to them.

use gfxlens_asm::directives::{self, Emits};
use gfxlens_asm::{Program, StatementId};

/// More than this from one directive is a table or a buffer, and no code.
const MAX_DIRECTIVE_BYTES: i64 = 1 << 16;

/// `s_nop 0`, on every GPU.
const NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

pub(super) enum Data {
    Bytes(Vec<u8>),
    Alignment(Alignment),
}

pub(super) struct Alignment {
    pub bytes: i64,
    /// What pads. `None` for the nops that pad code.
    pattern: Option<Vec<u8>>,
    /// If more is needed, nothing is padded.
    pub max_padding_bytes: Option<i64>,
}

impl Alignment {
    /// Whether what it adds does nothing when it runs.
    pub fn pads_with_nops(&self) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern[..] == NOP)
    }

    /// What it adds at `offset`.
    pub fn padding(&self, offset: i64) -> Vec<u8> {
        let length = (self.bytes - offset % self.bytes) % self.bytes;
        let length = if self.max_padding_bytes.is_some_and(|most| length > most) {
            0
        } else {
            length as usize
        };
        match &self.pattern {
            Some(pattern) => pattern.iter().copied().cycle().take(length).collect(),
            None => [vec![0; length % NOP.len()], NOP.repeat(length / NOP.len())].concat(),
        }
    }
}

/// What the directive at `at` emits.
///
/// # Errors
/// With the cause, if that is not known.
pub(super) fn read(program: &Program, at: StatementId, emits: Emits) -> Result<Data, String> {
    let statement = program.statement(at);
    let name = statement.name;
    let arguments =
        || super::words::entries(statement.arguments).filter(|_| !statement.arguments.is_empty());
    let value = |text| program.value(text, at).map_err(|cause| format!("in {name}: {cause}"));
    let optional = |index| {
        let text = statement.arguments.split(',').nth(index).map(str::trim);
        text.filter(|text| !text.is_empty()).map(value).transpose()
    };
    let first = || optional(0)?.ok_or_else(|| format!("{name} needs a number"));
    let bytes_of = |value: i64, size: usize| value.to_le_bytes()[..size].to_vec();
    let repeated = |pattern: Vec<u8>, count: i64| match count.saturating_mul(pattern.len() as i64) {
        0..=MAX_DIRECTIVE_BYTES => {
            Ok(Data::Bytes(pattern.repeat(count.clamp(0, MAX_DIRECTIVE_BYTES) as usize)))
        }
        bytes => Err(format!("{name} of {bytes} bytes stands among the instructions")),
    };
    match emits {
        Emits::Nothing => Ok(Data::Bytes(Vec::new())),
        Emits::Integers(size) => {
            let values = arguments().map(|text| Ok(bytes_of(value(text)?, size)));
            Ok(Data::Bytes(values.collect::<Result<Vec<_>, String>>()?.concat()))
        }
        Emits::Fill => {
            let pattern = optional(2)?.unwrap_or(0) & 0xffff_ffff;
            repeated(bytes_of(pattern, optional(1)?.unwrap_or(1).clamp(0, 8) as usize), first()?)
        }
        Emits::Space => repeated(bytes_of(optional(1)?.unwrap_or(0), 1), first()?),
        Emits::Alignment { is_exponent, value_bytes } => {
            let bytes = if is_exponent { 1 << first()?.clamp(0, 32) } else { first()?.max(1) };
            if bytes > MAX_DIRECTIVE_BYTES {
                return Err(format!("{name} to {bytes} bytes stands among the instructions"));
            }
            let pattern = optional(1)?.map(|value| bytes_of(value, value_bytes));
            Ok(Data::Alignment(Alignment { bytes, pattern, max_padding_bytes: optional(2)? }))
        }
        Emits::OtherData => Err(format!("{name} stands among the instructions")),
    }
}

/// The alignment that the directives before `start` give it. The start of the text has any.
pub(super) fn alignment_before(
    program: &Program,
    start: StatementId,
    is_own: impl Fn(StatementId) -> bool,
) -> i64 {
    for (at, statement) in
        program.between(StatementId::FIRST..start).rev().filter(|&(at, _)| is_own(at))
    {
        if directives::has_bytes(&statement) {
            return 1;
        }
        if let Some(emits @ Emits::Alignment { .. }) = directives::emits(statement.name)
            && let Ok(Data::Alignment(alignment)) = read(program, at, emits)
            && alignment.max_padding_bytes.is_none()
        {
            return alignment.bytes;
        }
    }
    MAX_DIRECTIVE_BYTES
}
