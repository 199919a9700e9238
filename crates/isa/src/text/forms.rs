//! Chooses among the opcodes that a mnemonic may stand for, as LLVM's assembler does: the first whose
//! operands and modifiers fit, and so the shortest.

use smallvec::SmallVec;

use super::Parser;
use super::fit::{Agreed, Misfit};
use super::modifiers::is_dpp_pattern;
use super::statement::Written;
use crate::modifier::{Modifier, ModifierSet, Modifiers};
use crate::opcode::{self, Flags, Opcode};
use crate::signature::{Kind, Signature, Takes};

/// The modifiers that a signature has exactly if they are written.
const CHOOSING: [Modifier; 5] =
    [Modifier::Idxen, Modifier::Offen, Modifier::Addr64, Modifier::Lds, Modifier::Tfe];

const SDWA_SELECTS: [&str; 4] = ["dst_sel", "dst_unused", "src0_sel", "src1_sel"];

pub(super) struct Choice {
    pub opcode: &'static Opcode,
    pub signature: &'static Signature,
    pub modifiers: Modifiers,
}

/// Why no opcode fits. The one that came furthest is reported.
enum Failure {
    Unknown,
    Count(&'static Opcode),
    Choosing(&'static Opcode),
    Operand { index: usize, misfit: Misfit, kind: Kind },
    Modifier(String),
}

impl Failure {
    fn progress(&self) -> (u8, usize, Option<Misfit>) {
        match *self {
            Self::Unknown => (0, 0, None),
            Self::Count(_) => (1, 0, None),
            Self::Choosing(_) => (2, 0, None),
            Self::Operand { index, misfit, .. } => (3, index, Some(misfit)),
            Self::Modifier(_) => (4, 0, None),
        }
    }

    fn note(&mut self, mut other: Self) {
        if other.progress() < self.progress() {
            return;
        }
        // Alternatives of one width make one description.
        if let (true, Self::Operand { kind: old, .. }, Self::Operand { kind, .. }) =
            (other.progress() == self.progress(), &*self, &mut other)
            && (old.dwords == kind.dwords || old.dwords.min(kind.dwords) == 0)
        {
            *kind = Kind { takes: old.takes | kind.takes, dwords: old.dwords.max(kind.dwords) };
        }
        *self = other;
    }
}

impl Parser<'_> {
    /// People leave out the suffix of the encoding, and use the names of other generations.
    pub(super) fn choose(&self, mnemonic: &str, written: &Written<'_>) -> Result<Choice, String> {
        let stem = opcode::stem(mnemonic);
        let given = &mnemonic[stem.len()..];
        let has_selects = written.has(&SDWA_SELECTS);
        let suffixes: &[&str] = match given {
            "" if !stem.starts_with("v_") => &[""],
            "" if written.modifiers.iter().any(|each| is_dpp_pattern(each.0)) => {
                &["_dpp", "", "_e64_dpp"]
            }
            "" if matches!(stem, "v_accvgpr_read" | "v_accvgpr_write") => &["_b32"],
            "" if has_selects => &["_sdwa", ""],
            // On gfx8, a comparison's SDWA form has no suffix.
            "" => &["", "_e32", "_e64", "_sdwa", ""],
            suffix => &[suffix, ""],
        };
        let mut failure = Failure::Unknown;
        let aliases = std::iter::once_with(|| self.isa.aliases(stem)).flatten();
        for name in [stem].iter().chain(aliases) {
            for (turn, suffix) in suffixes.iter().enumerate() {
                let mut joined = SmallVec::<[u8; 64]>::from_slice(name.as_bytes());
                joined.extend_from_slice(suffix.as_bytes());
                let forms = self.isa.forms(str::from_utf8(&joined).unwrap_or_default());
                // The returning form of an atomic may have the same operands as the other.
                let returns = forms.len() > 1 && written.returns();
                let of_kind = |is_meant| {
                    forms.iter().filter(move |form| (form.returns == returns) == is_meant)
                };
                for form in of_kind(true).chain(of_kind(false)) {
                    let is_early =
                        turn == 0 && suffix.is_empty() && form.flags.contains(Flags::SDWA);
                    // As a last resort, SDWA would explain nothing.
                    let is_resort = turn >= 3 && !matches!(failure, Failure::Unknown);
                    let noted = if is_resort { &mut Failure::Unknown } else { &mut failure };
                    if (!suffix.is_empty() || has_encoding(form, given))
                        && !is_early
                        && let Some(choice) = self.try_form(form, written, noted)
                    {
                        return Ok(choice);
                    }
                }
            }
        }
        Err(self.explain(failure, mnemonic, written))
    }

    fn try_form(
        &self,
        opcode: &'static Opcode,
        written: &Written<'_>,
        failure: &mut Failure,
    ) -> Option<Choice> {
        let signatures = opcode.signatures();
        if !has_count(opcode, signatures.first()?, written.operands.len()) {
            // A plain encoding tells best how many operands there are.
            if matches!(failure, Failure::Unknown) {
                *failure = Failure::Count(opcode);
            }
            return None;
        }
        let flags = written.flags();
        let mut fits = |signature: &&Signature| {
            let fit = self.fit_signature(opcode, signature, written, flags);
            fit.map_err(|other| failure.note(other)).is_ok()
        };
        let unchecked = signatures.first().filter(|_| !written.is_checked);
        let signature = unchecked.or_else(|| signatures.iter().find(&mut fits))?;
        match self.modifiers(opcode, written) {
            Ok(modifiers) => Some(Choice { opcode, signature, modifiers }),
            Err(cause) => {
                failure.note(Failure::Modifier(cause));
                None
            }
        }
    }

    fn fit_signature(
        &self,
        opcode: &'static Opcode,
        signature: &Signature,
        written: &Written<'_>,
        flags: ModifierSet,
    ) -> Result<(), Failure> {
        let differs = |&each: &Modifier| {
            opcode.takes(each) && signature.fixed.contains(each) != flags.contains(each)
        };
        if signature.fixed != flags
            && (CHOOSING.iter().any(differs)
                || (signature.fixed.contains(Modifier::Gds) && !flags.contains(Modifier::Gds)))
        {
            return Err(Failure::Choosing(opcode));
        }
        // The 32-bit encoding with DPP8 has no bits for signs.
        let is_short = !opcode.flags.intersects(Flags::VOP3 | Flags::VOP3P);
        let lacks_signs = opcode.flags.contains(Flags::DPP) && is_short && written.has(&["dpp8"]);
        let mut agreed = Agreed::default();
        let places = places(signature, written.operands.len());
        for (index, (place, argument)) in places.zip(&written.operands).enumerate() {
            let (spec, mut kind) = (&opcode.operands[place], signature.kinds[place]);
            if lacks_signs {
                kind.takes -= Takes::NEG | Takes::ABS | Takes::SEXT;
            }
            let fit =
                self.fit(argument, opcode, spec, kind).and_then(|()| agreed.add(argument, kind));
            fit.map_err(|misfit| Failure::Operand {
                index,
                misfit,
                kind: self.narrowed(opcode, spec.name, kind),
            })?;
        }
        Ok(())
    }

    fn explain(&self, failure: Failure, mnemonic: &str, written: &Written<'_>) -> String {
        match failure {
            Failure::Unknown => {
                format!("'{mnemonic}' is no instruction that gfxlens knows for this GPU")
            }
            Failure::Count(opcode) => {
                let kinds = opcode.signatures().iter().take(1).flat_map(|each| &each.kinds);
                let count = kinds.filter(|kind| kind.takes != Takes::NOTHING).count();
                let takes = format!(
                    "{mnemonic} takes {count} operand{}",
                    if count == 1 { "" } else { "s" }
                );
                match written.operands.get(count..).and_then(<[_]>::last) {
                    Some(extra) => {
                        format!("{takes}, and '{}' is none of its modifiers", extra.text)
                    }
                    None => format!("{takes}, not {}", written.operands.len()),
                }
            }
            Failure::Choosing(opcode) => {
                let all = opcode.signatures();
                let is_needed = |&each: &Modifier| {
                    all.iter().all(|one| one.fixed.contains(each))
                        && !written.flags().contains(each)
                };
                match opcode.modifiers.iter().find(is_needed) {
                    Some(needed) => format!(
                        "with {} operands, {mnemonic} needs the modifier '{}'",
                        written.operands.len(),
                        needed.name()
                    ),
                    None => format!("{mnemonic} does not take these modifiers together"),
                }
            }
            Failure::Operand { index, misfit, kind } => {
                let argument = &written.operands[index];
                let reason = match self.value_of(argument) {
                    Err(cause) if misfit <= Misfit::Kind && argument.is_expression() => {
                        format!("{cause}; {}", misfit.reason(kind))
                    }
                    Err(cause) if misfit == Misfit::NoNumber => cause.into(),
                    _ => misfit.reason(kind),
                };
                of_operand(mnemonic, index, argument.text, &reason)
            }
            Failure::Modifier(cause) => cause,
        }
    }
}

pub(super) fn of_operand(mnemonic: &str, index: usize, text: &str, reason: &str) -> String {
    format!("operand {} of {mnemonic}, '{text}': {reason}", index + 1)
}

/// Whether an opcode that is printed without a suffix has the encoding that `suffix` asks for.
fn has_encoding(opcode: &Opcode, suffix: &str) -> bool {
    let is_long = opcode.flags.intersects(Flags::VOP3 | Flags::VOP3P);
    let is_dpp = opcode.flags.contains(Flags::DPP);
    match suffix {
        "" => true,
        "_e32" => !is_long && !opcode.flags.intersects(Flags::DPP | Flags::SDWA),
        "_e64" => is_long && !is_dpp,
        "_dpp" => is_dpp && !is_long,
        "_e64_dpp" => is_dpp && is_long,
        "_sdwa" => opcode.flags.contains(Flags::SDWA),
        _ => false,
    }
}

fn is_optional(kind: &Kind) -> bool {
    kind.takes.intersects(Takes::IMPLIED_VCC | Takes::NOTHING)
}

/// An implied `vcc` may be left out, and so may the offset of a scalar load. `s_endpgm` may have a number.
fn has_count(opcode: &Opcode, signature: &Signature, given: usize) -> bool {
    let printed = signature.kinds.len();
    let needs_vcc = opcode.flags.intersects(Flags::SDWA | Flags::DPP)
        && given > 0
        && opcode.isa.is_some_and(|isa| isa.dialect.major < 10);
    printed == given
        || (printed - signature.kinds.iter().filter(|kind| is_optional(kind)).count() == given
            && !needs_vcc)
        || (given + 1 == printed
            && opcode.flags.contains(Flags::SMEM)
            && signature.kinds[given].takes == Takes::NUMBER
            && opcode.operands[given].name == crate::Name::ScalarOffset)
}

/// The place in `signature` of each of the `given` operands.
pub(super) fn places(signature: &Signature, given: usize) -> impl Iterator<Item = usize> {
    let is_complete = signature.kinds.len() == given;
    (0..signature.kinds.len())
        .filter(move |&place| is_complete || !is_optional(&signature.kinds[place]))
}
