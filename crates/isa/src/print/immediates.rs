//! The 16-bit immediates of scalar instructions, by the names of their fields where those say all.

use super::Printer;
use crate::opcode::Opcode;
use crate::operand::Name;
use crate::syntax::{
    ALU_WAIT_FIELDS, DELAY_CAUSES, DELAY_FIELDS, DELAY_SKIPS, Field, HWREG_FIELDS,
};

impl Printer<'_> {
    pub(super) fn immediate(&mut self, opcode: &Opcode, bits: u16) {
        let spelt = match opcode.mnemonic {
            "s_waitcnt" => self.wait(&self.isa.dialect.waitcnt.all(), bits),
            // gfx10.1 has no `hold_cnt`, so there the same words mean other bits.
            "s_waitcnt_depctr" | "s_wait_alu" if self.isa.dialect.major > 10 => {
                self.wait(&ALU_WAIT_FIELDS.all(), bits)
            }
            "s_delay_alu" => self.delay(bits),
            "s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32" => {
                return self.hardware_register(bits);
            }
            "s_sendmsg" | "s_sendmsghalt" | "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => {
                self.message(bits)
            }
            _ => None,
        };
        match spelt {
            Some(()) => {}
            None if bits <= 64 && !opcode.has(Name::Dst) && !opcode.has(Name::Src0) => {
                self.decimal(bits);
            }
            None => self.hex(bits.into()),
        }
    }

    /// A field that is left out has all ones, and the other bits are 0.
    fn wait(&mut self, fields: &[Field], bits: u16) -> Option<()> {
        let known: u16 = fields.iter().map(|field| field.mask).sum();
        if bits & !known != 0 || bits == known {
            return None;
        }
        let waiting = fields.iter().filter(|field| bits & field.mask != field.mask);
        for (index, field) in waiting.enumerate() {
            self.push(if index == 0 { "" } else { " " });
            self.push(field.name);
            self.push("(");
            self.decimal(field.extract(bits));
            self.push(")");
        }
        Some(())
    }

    fn delay(&mut self, bits: u16) -> Option<()> {
        let known: u16 = DELAY_FIELDS.iter().map(|field| field.mask).sum();
        let [first, skip, second] = DELAY_FIELDS.map(|field| usize::from(field.extract(bits)));
        let names = [DELAY_CAUSES.get(first)?, DELAY_SKIPS.get(skip)?, DELAY_CAUSES.get(second)?];
        if bits & !known != 0 || bits == 0 {
            return None;
        }
        let set = DELAY_FIELDS.iter().zip(names).filter(|(field, _)| bits & field.mask != 0);
        for (index, (field, name)) in set.enumerate() {
            for text in [if index == 0 { "" } else { " | " }, field.name, "(", name, ")"] {
                self.push(text);
            }
        }
        Some(())
    }

    fn hardware_register(&mut self, bits: u16) {
        let [id, offset, size_less_one] = HWREG_FIELDS.map(|field| field.extract(bits));
        self.push("hwreg(");
        match self.isa.name_of("HW_REG_", id) {
            Some(name) => self.push(name),
            None => self.decimal(id),
        }
        if (offset, size_less_one) != (0, 31) {
            for number in [offset, size_less_one + 1] {
                self.push(", ");
                self.decimal(number);
            }
        }
        self.push(")");
    }

    fn message(&mut self, bits: u16) -> Option<()> {
        // The messages of geometry shaders and of the system need an operation as well.
        let needs_operation = |name: &&str| ["MSG_GS", "MSG_GS_DONE", "MSG_SYSMSG"].contains(name);
        let name = self.isa.name_of("MSG_", bits).filter(|name| !needs_operation(name))?;
        for text in ["sendmsg(", name, ")"] {
            self.push(text);
        }
        Some(())
    }
}
