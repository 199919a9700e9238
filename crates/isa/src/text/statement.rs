//! From the text of one instruction to its opcode and operands.

use smallvec::SmallVec;

use super::modifiers::is_modifier;
use super::symbolic;
use crate::instruction::{Instruction, Operand, Value};
use crate::opcode::{self, Access, Flags, Opcode, Role};
use crate::refine::refine;
use crate::register::File;
use crate::table::Isa;

pub(crate) struct Parser<'a> {
    pub isa: &'static Isa,
    pub evaluate: &'a dyn Fn(&str) -> Result<i64, String>,
}

/// One half of a VOPD pair, or all of another instruction.
#[derive(Default)]
pub(super) struct Written<'a> {
    pub pieces: SmallVec<[&'a str; 8]>,
    pub modifiers: SmallVec<[&'a str; 8]>,
}

impl<'a> Written<'a> {
    /// Modifiers follow the last operand, after a blank or, by hand, a comma.
    fn split(mnemonic: &str, text: &'a str) -> Self {
        let mut written = Self::default();
        // A label may have the name of a modifier, such as `done`.
        let takes_label =
            mnemonic == "s_branch" || mnemonic.starts_with("s_cbranch_") && !text.contains(',');
        if takes_label || symbolic::takes_list(mnemonic) {
            written.pieces.push(text);
            return written;
        }
        for piece in split_outside_brackets(text, |c| c == ',') {
            let mut words = split_outside_brackets(piece, char::is_whitespace);
            let first_modifier =
                words.find(|word| is_modifier(word, word.as_ptr() != piece.as_ptr()));
            let end = first_modifier
                .map_or(piece.len(), |word| word.as_ptr().addr() - piece.as_ptr().addr());
            written
                .pieces
                .extend(Some(piece[..end].trim_end()).filter(|operand| !operand.is_empty()));
            written.modifiers.extend(first_modifier.into_iter().chain(words));
        }
        written
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.modifiers.iter().any(|word| names.contains(&word.split(':').next().unwrap_or(word)))
    }

    fn returns(&self) -> bool {
        self.has(&["glc", "sc0"])
            || self
                .modifiers
                .iter()
                .any(|word| word.starts_with("th:TH_ATOMIC") && word.ends_with("RETURN"))
    }
}

/// The trimmed, non-empty parts of `text` between separators that stand in no brackets.
pub(super) fn split_outside_brackets(
    text: &str,
    is_separator: impl Fn(char) -> bool,
) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let splits = move |c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth == 0 && is_separator(c)
    };
    text.split(splits).map(str::trim).filter(|part| !part.is_empty())
}

impl Parser<'_> {
    pub fn instruction(&self, mnemonic: &str, arguments: &str) -> Result<Instruction, String> {
        let (first, second) =
            arguments.split_once("::").map_or((arguments, None), |(x, y)| (x, Some(y.trim())));
        let second = second.map(|text| text.split_once(char::is_whitespace).unwrap_or((text, "")));
        let mut halves = SmallVec::<[(&'static Opcode, Written<'_>); 2]>::new();
        for (mnemonic, text) in [(mnemonic, first.trim())].into_iter().chain(second) {
            let mnemonic = mnemonic.to_ascii_lowercase();
            let written = Written::split(&mnemonic, text);
            halves.push((self.opcode(&mnemonic, &written)?, written));
        }
        let mut instruction = Instruction::new(halves[0].0, halves.get(1).map(|half| half.0));
        for ((opcode, written), part) in halves.iter().zip(0..) {
            self.read_operands(opcode, written, part, &mut instruction)?;
            self.read_modifiers(opcode, written, &mut instruction.modifiers)?;
        }
        refine(&mut instruction);
        Ok(instruction)
    }

    /// People leave out the suffix of the encoding, and use the names of other generations.
    fn opcode(&self, mnemonic: &str, written: &Written<'_>) -> Result<&'static Opcode, String> {
        let stem = opcode::stem(mnemonic);
        let is_dpp = written.has(&super::modifiers::DPP_CONTROLS);
        let suffixes: &[&str] = match &mnemonic[stem.len()..] {
            "" if is_dpp => &["_dpp", "", "_e64_dpp"],
            "" if written.has(&["dst_sel", "dst_unused", "src0_sel", "src1_sel"]) => &["_sdwa", ""],
            "" => &["", "_e32", "_e64", "_b32"],
            suffix => &[suffix, ""],
        };
        let mut is_known = false;
        let mut wide_enough = None;
        let aliases = std::iter::once_with(|| self.isa.aliases(stem)).flatten();
        for name in [stem].iter().chain(aliases) {
            for suffix in suffixes {
                let forms = self.isa.forms(&[name, *suffix].concat());
                is_known |= !forms.is_empty();
                let fits = |form: &&Opcode| {
                    takes(form, written)
                        && (form.flags.contains(Flags::DPP) == is_dpp || stem != mnemonic)
                };
                let form = forms.iter().filter(fits).min_by_key(|form| {
                    (form.returns != written.returns(), form.pieces.len() != written.pieces.len())
                });
                match form {
                    Some(form) if stem != mnemonic || self.encodes(form, written) => {
                        return Ok(form);
                    }
                    form => wide_enough = wide_enough.or(form),
                }
            }
            if let Some(form) = wide_enough {
                return Ok(form);
            }
        }
        Err(match is_known {
            true => format!(
                "{mnemonic} has another number of operands on this GPU than the {} here. Are commas missing?",
                written.pieces.len()
            ),
            false if mnemonic == "file" => {
                "this looks like a disassembly; give gfxlens the code object itself".into()
            }
            false => format!(
                "'{mnemonic}' is no instruction that gfxlens knows for this GPU. If it is a macro, assemble the file first"
            ),
        })
    }

    /// Whether the operands fit a short vector encoding, which the assembler prefers.
    fn encodes(&self, form: &Opcode, written: &Written<'_>) -> bool {
        let is_short = form.mnemonic.ends_with("_e32")
            || (form.flags.contains(Flags::DPP)
                && !form.flags.intersects(Flags::VOP3 | Flags::VOP3P));
        if !is_short {
            return true;
        }
        let operand_fits = |(index, text): (usize, &str)| {
            let Ok(parsed) = self.operand(text) else { return true };
            let is_vgpr = matches!(parsed.value, Some(Value::Register(register)) if register.file == File::Vgpr);
            let has_modifier =
                (parsed.is_negated || parsed.is_absolute) && !form.flags.contains(Flags::DPP);
            match form.pieces[index].role {
                Role::Vcc => text.starts_with("vcc"),
                Role::Register(Access::Read) => {
                    !has_modifier && (is_vgpr || form.source_index(index) == 0)
                }
                _ => true,
            }
        };
        !written.has(&["clamp", "mul", "div", "op_sel", "byte_sel"])
            && paired(form, written).all(operand_fits)
    }

    fn read_operands(
        &self,
        opcode: &Opcode,
        written: &Written<'_>,
        part: u8,
        instruction: &mut Instruction,
    ) -> Result<(), String> {
        for (index, text) in paired(opcode, written) {
            let mut push = |value, access| {
                instruction.operands.push(Operand { value, access, part, piece: index as u8 })
            };
            match opcode.pieces[index].role {
                Role::Vcc => {}
                Role::Label => push(Value::Symbolic, Access::Read),
                Role::Simm16 => push(
                    self.immediate(text)
                        .map_or(Value::Symbolic, |bits| Value::Integer(bits & 0xffff)),
                    Access::Read,
                ),
                Role::Immediate => push(
                    self.immediate(text)
                        .map(Value::integer)
                        .or_else(|| self.operand(text).ok()?.value)
                        .unwrap_or(Value::Symbolic),
                    Access::Read,
                ),
                // An export's sources stand where the table sees no register.
                Role::Other => self
                    .registers_in(text)?
                    .into_iter()
                    .for_each(|register| push(Value::Register(register), Access::Read)),
                Role::Register(access) => {
                    let parsed = self.operand(text)?;
                    parsed
                        .value
                        .into_iter()
                        .chain(parsed.more.into_iter().map(Value::Register))
                        .for_each(|value| push(value, access));
                    let bit = opcode.source_index(index).min(3) + 4 * usize::from(part);
                    instruction.modifiers[crate::Modifier::Neg] |=
                        u16::from(parsed.is_negated) << bit;
                    instruction.modifiers[crate::Modifier::Abs] |=
                        u16::from(parsed.is_absolute) << bit;
                }
            }
        }
        Ok(())
    }
}

/// Whether `form` has as many operands as were written. An implicit `vcc` may be left out, and so
/// may a lone immediate; `s_endpgm` may have one too many.
fn takes(form: &Opcode, written: &Written<'_>) -> bool {
    let (printed, given) = (form.pieces.len(), written.pieces.len());
    let optional =
        form.pieces.iter().filter(|piece| matches!(piece.role, Role::Vcc | Role::Other)).count();
    let lacks_offset = form.flags.contains(Flags::SMEM) && given + 1 == printed;
    let is_bare =
        printed + given == 1 && form.pieces.iter().all(|piece| piece.role == Role::Simm16);
    printed == given || printed - optional == given || lacks_offset || is_bare
}

/// Each written operand with the index of its piece in `form`.
fn paired<'a>(form: &Opcode, written: &Written<'a>) -> impl Iterator<Item = (usize, &'a str)> {
    let is_complete = form.pieces.len() == written.pieces.len();
    let indices = (0..form.pieces.len()).filter(move |&index| {
        is_complete || !matches!(form.pieces[index].role, Role::Vcc | Role::Other)
    });
    indices.zip(written.pieces.iter().copied())
}
