//! From the text of one instruction to its opcode and operands.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::fit::{fits_bits, folded};
use super::forms::{Choice, of_operand, places};
use super::modifiers::temporal_hint;
use super::operands::{Argument, Body, Number};
use super::words::{Setting, Words};
use super::{limits, symbolic};
use crate::instruction::Instruction;
use crate::modifier::{Modifier, ModifierSet, cache_policy};
use crate::opcode::{self, Flags, Opcode, OperandSpec, Role};
use crate::operand::{Access, Form, Name, Operand, Value};
use crate::refine::refine;
use crate::register::Register;
use crate::signature::{Kind, Takes};
use crate::table::Isa;

/// With a literal, or in the 96-bit encoding.
const LONG_VOPD_BYTES: u8 = 12;

const MAX_LISTED_ADDRESSES: usize = 12;

pub(crate) struct Parser<'a> {
    pub isa: &'static Isa,
    /// Its error says "is an address" of a label, and "is not defined" of an unknown name.
    pub evaluate: &'a dyn Fn(&str) -> Result<i64, String>,
}

/// One half of a VOPD pair, or all of another instruction.
pub(super) struct Written<'a> {
    pub operands: SmallVec<[Argument<'a>; 4]>,
    pub modifiers: SmallVec<[Setting<'a>; 6]>,
    /// Whether what the assembler refuses is refused.
    pub is_checked: bool,
}

impl Written<'_> {
    pub fn has(&self, names: &[&str]) -> bool {
        self.modifiers.iter().any(|(name, _)| names.contains(name))
    }

    /// Whether the operand `name` of a memory instruction is `off`.
    pub fn is_off(&self, opcode: &Opcode, name: Name) -> bool {
        let mut all = opcode.operands.iter().zip(&self.operands);
        all.any(|(spec, each)| spec.name == name && matches!(each.body, Body::Off))
    }

    /// Those without a value that can choose an opcode.
    pub fn flags(&self) -> ModifierSet {
        let mut flags = ModifierSet::EMPTY;
        for (name, _) in self.modifiers.iter().filter(|(_, value)| value.is_none()) {
            Modifier::from_name(name).into_iter().for_each(|flag| flags.insert(flag));
        }
        flags
    }

    /// On gfx10 and gfx11, each address of an image after the first has a byte behind the instruction.
    fn address_list_bytes(&self, instruction: &Instruction) -> u8 {
        match self.operands.get(1).map(|address| &address.body) {
            Some(Body::Registers(all))
                if instruction.is(Flags::MIMG)
                    && instruction.opcode.isa.is_some_and(|isa| isa.dialect.major >= 10) =>
            {
                (all.entries - 1).min(MAX_LISTED_ADDRESSES).next_multiple_of(4) as u8
            }
            _ => 0,
        }
    }

    pub fn returns(&self) -> bool {
        let hint = self.modifiers.iter().find(|each| each.0 == "th").and_then(|each| each.1);
        // A disassembly has a number where a hint has no name.
        let number = || Some(gfxlens_asm::integer(hint?)? as u16);
        let hint = hint.and_then(temporal_hint).map(|(bits, _)| bits).or_else(number).unwrap_or(0);
        self.has(&["glc", "sc0"]) || hint & cache_policy::GLC != 0
    }
}

impl Parser<'_> {
    /// Refuses what LLVM's assembler refuses for its mnemonic, an operand or a modifier.
    pub fn instruction(&self, mnemonic: &str, arguments: &str) -> Result<Instruction, String> {
        self.read(mnemonic, arguments, true)
    }

    /// For the text of machine code, which may hold what no assembler takes.
    pub fn disassembled(&self, mnemonic: &str, arguments: &str) -> Result<Instruction, String> {
        let checked = self.read(mnemonic, arguments, true);
        checked.or_else(|cause| self.read(mnemonic, arguments, false).map_err(|_| cause))
    }

    fn read(&self, mnemonic: &str, text: &str, is_checked: bool) -> Result<Instruction, String> {
        let mnemonic = &*lower_case(mnemonic);
        let pair = mnemonic.starts_with("v_dual_").then(|| text.split_once("::"));
        let (text, second) = match pair {
            None => (text, None),
            Some(Some((first, second))) => (first, Some(second.trim())),
            Some(None) => return Err(format!("{mnemonic} needs '::' and a second instruction")),
        };
        let written = self.written(mnemonic, text, is_checked)?;
        let mut choice = self.choose(mnemonic, &written)?;
        let mut instruction = Instruction::new(choice.opcode, None);
        instruction.modifiers = std::mem::take(&mut choice.modifiers);
        self.read_operands(&choice, &written, 0, &mut instruction)?;
        if let Some(second) = second {
            let (mnemonic, text) = second.split_once(char::is_whitespace).unwrap_or((second, ""));
            let written = self.written(mnemonic, text, is_checked)?;
            let choice = self.choose(mnemonic, &written)?;
            if !choice.opcode.flags.contains(Flags::VOPD) || opcode::stem(mnemonic) != mnemonic {
                return Err(format!("{mnemonic} cannot be the second half of a pair"));
            }
            instruction.dual = Some(choice.opcode);
            instruction.modifiers.add_bits(Modifier::Bitop3, choice.modifiers[Modifier::Bitop3]);
            self.read_operands(&choice, &written, 1, &mut instruction)?;
        }
        if is_checked {
            limits::check(&self.isa.dialect, &instruction)?;
        }
        refine(&mut instruction);
        instruction.size_bytes =
            self.size_bytes(&instruction) + written.address_list_bytes(&instruction);
        Ok(instruction)
    }

    fn written<'t>(
        &self,
        mnemonic: &str,
        text: &'t str,
        is_checked: bool,
    ) -> Result<Written<'t>, String> {
        let mut words = Words::default();
        if !symbolic::takes_list(mnemonic) {
            words = Words::split(mnemonic, text)?;
        } else if !text.trim().is_empty() {
            words.operands.push(text.trim());
        }
        // The GPU does not use this number.
        if let ("s_endpgm", [only]) = (mnemonic, &words.operands[..])
            && self.number(only).is_ok_and(|number| u16::try_from(number).is_ok())
        {
            words.operands.clear();
        }
        let mut operands = SmallVec::new();
        for (index, &text) in words.operands.iter().enumerate() {
            let argument = self.argument(text);
            operands.push(argument.map_err(|cause| of_operand(mnemonic, index, text, &cause))?);
        }
        Ok(Written { operands, modifiers: words.modifiers, is_checked })
    }

    fn size_bytes(&self, instruction: &Instruction) -> u8 {
        let literals = instruction.operands.iter().map(|operand| operand.form.literal_bytes());
        let literal_bytes = literals.max().unwrap_or(0);
        match instruction.dual {
            Some(_)
                if literal_bytes > 0 || !limits::is_short_pair(&self.isa.dialect, instruction) =>
            {
                LONG_VOPD_BYTES
            }
            // The size of the opcode counts its constant, which a literal then shares.
            None if instruction.opcode.has(Name::Constant) => instruction.opcode.size_bytes,
            _ => instruction.opcode.size_bytes + literal_bytes,
        }
    }

    fn read_operands(
        &self,
        &Choice { opcode, signature, .. }: &Choice,
        written: &Written<'_>,
        vopd_half: u8,
        instruction: &mut Instruction,
    ) -> Result<(), String> {
        let places = places(signature, written.operands.len());
        for (index, (place, argument)) in places.zip(&written.operands).enumerate() {
            let (spec, kind) = (&opcode.operands[place], signature.kinds[place]);
            let OperandSpec { name, role, .. } = *spec;
            let access = if let Role::Register(access) = role { access } else { Access::Read };
            let mut push = |(value, form)| {
                let place = place as u8;
                instruction.operands.push(Operand { value, name, access, form, vopd_half, place });
            };
            let mut signs = argument.signs;
            match &argument.body {
                _ if role == Role::Vcc || kind.takes.contains(Takes::EXPORT_TARGET) => {}
                Body::Off => {}
                Body::Registers(all) => {
                    all.runs.iter().for_each(|&run| push((Value::Register(run), Form::Direct)));
                }
                &Body::Named(Value::Register(mask), Form::IsZero) => {
                    let mask = Register { count: self.isa.mask_dwords, ..mask };
                    push((Value::Register(mask), Form::IsZero));
                }
                &Body::Named(value, form) => push((value, form)),
                Body::Expression if role == Role::Other => {}
                Body::Expression => {
                    let found = self.expression_in(opcode.mnemonic, argument, spec, kind);
                    let found = found.and_then(|found| match written.is_checked {
                        true => self.in_range(opcode, spec, found.0).map(|()| found),
                        false => Ok(found),
                    });
                    let named =
                        |cause: String| of_operand(opcode.stem(), index, argument.text, &cause);
                    push(found.map_err(named)?);
                    if !signs.is_empty()
                        && self
                            .value_of(argument)
                            .is_ok_and(|n| folded(argument, spec, kind, n).is_some())
                    {
                        signs = Takes::empty();
                    }
                }
            }
            let bit = name.modifier_bit().map_or(0, |bit| 1 << (bit + 4 * vopd_half));
            let marks = [
                (Modifier::Neg, Takes::NEG),
                (Modifier::Abs, Takes::ABS),
                (Modifier::Sext, Takes::SEXT),
            ];
            for (modifier, _) in marks.into_iter().filter(|mark| signs.contains(mark.1)) {
                instruction.modifiers.add_bits(modifier, bit);
            }
        }
        Ok(())
    }

    fn expression_in(
        &self,
        mnemonic: &str,
        argument: &Argument<'_>,
        spec: &OperandSpec,
        kind: Kind,
    ) -> Result<(Value, Form), String> {
        let value = match spec.role {
            // Whoever knows the labels says where it goes.
            Role::Label => self.target(argument)?,
            Role::Simm16 => match self.immediate(mnemonic, argument)? {
                Some(bits) if is_in_simm16(mnemonic, bits) => Value::Integer(bits & 0xffff),
                Some(_) => return Err("it does not fit the 16 bits".into()),
                None => Value::Symbolic,
            },
            // The offset of a scalar load is an SGPR or a field, and never a literal.
            _ if kind.takes == Takes::NUMBER && spec.name != Name::Constant => {
                self.immediate(mnemonic, argument)?.map_or(Value::Symbolic, Value::Integer)
            }
            _ => return Ok(self.source_constant(argument, spec, kind, self.value_of(argument)?)),
        };
        Ok((value, Form::Direct))
    }

    /// A label that is never defined is left to the control flow, which may do without it.
    fn target(&self, argument: &Argument<'_>) -> Result<Value, String> {
        let text = argument.text;
        let is_name = gfxlens_asm::names(text).next() == Some(text);
        if is_name && !text.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(Value::Symbolic);
        }
        match self.value_of(argument)? {
            Number::Integer(dwords) if fits_bits(dwords, 16) => Ok(Value::Integer(dwords & 0xffff)),
            Number::Address if !text.contains('@') && !text.starts_with('-') => Ok(Value::Symbolic),
            _ => Err("it must be a label, or a number of 16 bits".into()),
        }
    }

    fn in_range(&self, opcode: &Opcode, spec: &OperandSpec, value: Value) -> Result<(), String> {
        if opcode.mnemonic.starts_with("s_sendmsg_rtn")
            && !matches!(value, Value::Integer(0..=0xffff))
        {
            return Err("it is no message".into());
        }
        if opcode.mnemonic.starts_with("s_set_gpr_idx_")
            && spec.name != Name::Src0
            && !matches!(value, Value::Integer(0..=15))
        {
            return Err("the modes are four bits".into());
        }
        if spec.name != Name::ScalarOffset || !opcode.flags.contains(Flags::SMEM) {
            return Ok(());
        }
        let range = self.isa.dialect.offset_range(opcode);
        match value {
            Value::Integer(bytes) if range.contains(&bytes) => Ok(()),
            _ => Err(format!("it must lie from {} to {}", range.start, range.end - 1)),
        }
    }
}

/// The assembler drops the upper bits for some opcodes, but they cannot be meant.
fn is_in_simm16(mnemonic: &str, number: i64) -> bool {
    let has = |part| mnemonic.contains(part);
    let is_unsigned = || has("etreg_") || has("sendmsg") || (has("cmpk_") && has("_u32"));
    fits_bits(number, 16) && (number >= 0 || !is_unsigned())
}

fn lower_case(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => text.to_ascii_lowercase().into(),
        false => text.into(),
    }
}
