//! From the text of one instruction to its opcode and operands.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::modifiers::{is_dpp_pattern, is_modifier, temporal_hint};
use super::symbolic;
use crate::instruction::Instruction;
use crate::modifier::{Modifier, cache_policy};
use crate::opcode::{self, Flags, Opcode, OperandSpec, Role};
use crate::operand::{Access, Form, Name, Operand, Value};
use crate::refine::refine;
use crate::register::File;
use crate::table::Isa;

/// With a literal, or in the 96-bit encoding.
const LONG_VOPD_BYTES: u8 = 12;

pub(crate) struct Parser<'a> {
    pub isa: &'static Isa,
    pub evaluate: &'a dyn Fn(&str) -> Result<i64, String>,
    /// Whether the C preprocessor may replace a name in the text.
    pub may_be_preprocessed: &'a dyn Fn(&str) -> bool,
}

/// One half of a VOPD pair, or all of another instruction.
#[derive(Default)]
pub(super) struct Written<'a> {
    pub operands: SmallVec<[&'a str; 8]>,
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
            written.operands.push(text);
            return written;
        }
        for part in split_outside_brackets(text, |c| c == ',') {
            let mut words = split_outside_brackets(part, char::is_whitespace);
            let mut previous = None;
            let first_modifier = words.find(|word| is_modifier(word, previous.replace(word)));
            let end = first_modifier
                .map_or(part.len(), |word| word.as_ptr().addr() - part.as_ptr().addr());
            written
                .operands
                .extend(Some(part[..end].trim_end()).filter(|operand| !operand.is_empty()));
            written.modifiers.extend(first_modifier.into_iter().chain(words));
        }
        written
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.modifier_names().any(|name| names.contains(&name))
    }

    fn modifier_names(&self) -> impl Iterator<Item = &'a str> {
        self.modifiers.iter().map(|word| word.split(':').next().unwrap_or(word))
    }

    fn returns(&self) -> bool {
        let hint = self.modifiers.iter().find_map(|word| temporal_hint(word.strip_prefix("th:")?));
        self.has(&["glc", "sc0"]) || hint.is_some_and(|hint| hint & cache_policy::GLC != 0)
    }
}

/// The trimmed, non-empty parts of `text` between separators that stand in no brackets.
pub(super) fn split_outside_brackets(
    text: &str,
    is_separator: impl Fn(char) -> bool,
) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let splits = move |c| {
        depth += i32::from(matches!(c, '(' | '[' | '{')) - i32::from(matches!(c, ')' | ']' | '}'));
        depth == 0 && is_separator(c)
    };
    text.split(splits).map(str::trim).filter(|part| !part.is_empty())
}

/// The assembler takes `offset : 4`.
fn without_blanks_before_colons(text: &str) -> Cow<'_, str> {
    if !text.contains(" :") && !text.contains("\t:") {
        return text.into();
    }
    text.split(':').map(str::trim_end).collect::<Vec<_>>().join(":").into()
}

impl Parser<'_> {
    pub fn instruction(&self, mnemonic: &str, arguments: &str) -> Result<Instruction, String> {
        let arguments = &*without_blanks_before_colons(arguments);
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
        for ((opcode, written), vopd_half) in halves.iter().zip(0..) {
            self.read_operands(opcode, written, vopd_half, &mut instruction)?;
            self.read_modifiers(opcode, written, &mut instruction.modifiers)?;
        }
        refine(&mut instruction);
        instruction.size_bytes = self.size_bytes(&instruction);
        Ok(instruction)
    }

    fn size_bytes(&self, instruction: &Instruction) -> u8 {
        // The size of the opcode counts its constant, which a literal then shares.
        let has_constant = instruction.opcode.has(Name::Constant);
        let literals = instruction.operands.iter().map(|operand| operand.form.literal_bytes());
        let literal_bytes = literals.max().unwrap_or(0);
        match instruction.dual {
            Some(_) if literal_bytes > 0 || self.isa.dialect.has_long_encodings => LONG_VOPD_BYTES,
            None if has_constant => instruction.opcode.size_bytes,
            _ => instruction.opcode.size_bytes + literal_bytes,
        }
    }

    /// People leave out the suffix of the encoding, and use the names of other generations.
    fn opcode(&self, mnemonic: &str, written: &Written<'_>) -> Result<&'static Opcode, String> {
        let stem = opcode::stem(mnemonic);
        let is_dpp = written.modifier_names().any(is_dpp_pattern);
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
                    (
                        form.returns != written.returns(),
                        form.operands.len() != written.operands.len(),
                    )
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
                written.operands.len()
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
        let is_short = (form.flags.contains(Flags::VALU) && form.size_bytes == 4)
            || (form.flags.contains(Flags::DPP)
                && !form.flags.intersects(Flags::VOP3 | Flags::VOP3P));
        if !is_short {
            return true;
        }
        let operand_fits = |(index, text): (usize, &str)| {
            let spec = form.operands[index];
            let Ok(parsed) = self.operand(text, spec.number_format) else { return true };
            let is_vgpr = matches!(parsed.value, Some(Value::Register(register)) if register.file == File::Vgpr);
            let has_modifier =
                (parsed.is_negated || parsed.is_absolute) && !form.flags.contains(Flags::DPP);
            match spec.role {
                Role::Vcc => text.starts_with("vcc"),
                Role::Register(Access::Read) => {
                    !has_modifier && (is_vgpr || spec.name == Name::Src0)
                }
                _ => true,
            }
        };
        !written.has(&["clamp", "mul", "div", "op_sel", "byte_sel"])
            && (form.flags.contains(Flags::DPP) || !written.has(&["bound_ctrl", "fi"]))
            && paired(form, written).all(operand_fits)
    }

    fn read_operands(
        &self,
        opcode: &Opcode,
        written: &Written<'_>,
        vopd_half: u8,
        instruction: &mut Instruction,
    ) -> Result<(), String> {
        for (index, text) in paired(opcode, written) {
            let OperandSpec { name, role, number_format, .. } = opcode.operands[index];
            let access = if let Role::Register(access) = role { access } else { Access::Read };
            let mut push = |(value, form)| {
                let place = index as u8;
                instruction.operands.push(Operand { value, name, access, form, vopd_half, place });
            };
            let direct = |value| (value, Form::Direct);
            // It is an SGPR or a field, and never a literal.
            let is_scalar_offset = name == Name::ScalarOffset && opcode.flags.contains(Flags::SMEM);
            match role {
                Role::Vcc => {}
                Role::Label => push(direct(Value::Symbolic)),
                Role::Simm16 => push(direct(match self.immediate(text) {
                    Some(bits) => Value::Integer(bits & 0xffff),
                    // A wait that is taken for none would give false findings.
                    None if opcode.mnemonic.starts_with("s_wait") => {
                        return Err(format!("the counts in '{text}' are not understood"));
                    }
                    None => Value::Symbolic,
                })),
                Role::Immediate if name == Name::Constant => {
                    let form =
                        if number_format.is_wide() { Form::Literal64 } else { Form::Literal };
                    push(self.constant(text, number_format, form)?);
                }

                Role::Immediate => {
                    let register = || self.operand(text, number_format).ok()?.value;
                    let value = self.immediate(text).map(Value::integer).or_else(register);
                    push(direct(value.unwrap_or(Value::Symbolic)));
                }
                // An export's sources stand where the table sees no register.
                Role::Other => {
                    for register in self.registers_in(text)? {
                        push(direct(Value::Register(register)));
                    }
                }
                Role::Register(_) => {
                    let mut parsed = self.operand(text, number_format)?;
                    if is_scalar_offset {
                        parsed.form = Form::Direct;
                    }
                    let more = parsed.more.into_iter().map(Value::Register);
                    for value in parsed.value.into_iter().chain(more) {
                        push((value, parsed.form));
                    }
                    let bit = name.modifier_bit().map_or(0, |bit| 1 << (bit + 4 * vopd_half));
                    let marks = [
                        (Modifier::Neg, parsed.is_negated),
                        (Modifier::Abs, parsed.is_absolute),
                        (Modifier::Sext, parsed.is_sign_extended),
                    ];
                    for (modifier, _) in marks.into_iter().filter(|mark| mark.1) {
                        instruction.modifiers.add_bits(modifier, bit);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether `form` has as many operands as were written. An implicit `vcc` may be left out, and so
/// may a lone immediate; `s_endpgm` may have one too many.
fn takes(form: &Opcode, written: &Written<'_>) -> bool {
    let (printed, given) = (form.operands.len(), written.operands.len());
    let optional =
        form.operands.iter().filter(|spec| matches!(spec.role, Role::Vcc | Role::Other)).count();
    let lacks_offset = form.flags.contains(Flags::SMEM) && given + 1 == printed;
    let is_bare = printed + given == 1
        && form.flags.contains(Flags::SALU)
        && form.operands.iter().all(|spec| spec.role == Role::Simm16);
    printed == given || printed - optional == given || lacks_offset || is_bare
}

/// Each written operand with its place in `form`.
fn paired<'a>(form: &Opcode, written: &Written<'a>) -> impl Iterator<Item = (usize, &'a str)> {
    let is_complete = form.operands.len() == written.operands.len();
    let indices = (0..form.operands.len()).filter(move |&index| {
        is_complete || !matches!(form.operands[index].role, Role::Vcc | Role::Other)
    });
    indices.zip(written.operands.iter().copied())
}
