//! Symbols and their values. An assignment is evaluated at once if it can be, and else when it is used.

use std::cell::Cell;
use std::sync::OnceLock;

use foldhash::HashMap;
use gfxlens_target::Gpu;
use smallvec::SmallVec;

use crate::Error;
use crate::expression::{self, Scope};
use crate::program::Program;
use crate::registers::{RegisterPrefix, register_names};
use crate::statement::{Kind, StatementId};

/// The assembler's running counts of the registers named so far.
const RUNNING_COUNTS: [(&str, RegisterPrefix); 2] = [
    (".amdgcn.next_free_vgpr", RegisterPrefix::Vgpr),
    (".amdgcn.next_free_sgpr", RegisterPrefix::Sgpr),
];
const RUNNING_COUNT_PREFIX: &str = ".amdgcn.next_free_";

/// Each part of the GPU's version, by its name for HSA and by its name before that.
const VERSION_SYMBOLS: [[&str; 2]; 3] = [
    [".amdgcn.gfx_generation_number", ".option.machine_version_major"],
    [".amdgcn.gfx_generation_minor", ".option.machine_version_minor"],
    [".amdgcn.gfx_generation_stepping", ".option.machine_version_stepping"],
];

/// Values that depend on addresses are not remembered, so one expression may follow only this many.
const MAX_ADDRESS_STEPS: u32 = 1000;

#[derive(Clone, Copy, Debug)]
enum Value {
    Constant(i64),
    /// The address of the statement that defines it.
    Label,
    /// The expression of the statement that defines it, with its place in [`Symbols::deferred`].
    Deferred(u32),
}

#[derive(Clone, Copy, Debug)]
struct Definition {
    /// The first statement that sees it: the one behind that which defines it.
    from: u32,
    value: Value,
}

#[derive(Debug, Default)]
pub(crate) struct Symbols {
    /// Those of each name, in order.
    definitions: HashMap<Box<str>, SmallVec<[Definition; 1]>>,
    deferred: Vec<OnceLock<i64>>,
    /// The running counts, and the number of statements that they have taken in.
    counts: [i64; 2],
    counted: u32,
}

impl Symbols {
    fn define(&mut self, name: &str, from: u32, value: Value) {
        let definition = Definition { from, value };
        match self.definitions.get_mut(name) {
            Some(definitions) => definitions.push(definition),
            None => drop(self.definitions.insert(name.into(), [definition].into())),
        }
    }

    /// The last definition before the use at `at`, or else the first after it.
    fn definition(&self, name: &str, at: u32) -> Option<Definition> {
        let all = self.definitions.get(name)?;
        all.get(all.partition_point(|each| each.from <= at).saturating_sub(1)).copied()
    }
}

impl Program {
    /// The value of `expression` as written in the statement at `at`.
    ///
    /// # Errors
    /// If it is malformed, or names something whose value is not known.
    pub fn evaluate(&self, expression: &str, at: StatementId) -> Result<i64, Error> {
        self.value(expression, at).map_err(|cause| self.error(at, cause))
    }

    /// The same, for a caller that names the place itself.
    ///
    /// # Errors
    /// With the cause alone.
    pub fn value(&self, expression: &str, at: StatementId) -> Result<i64, String> {
        expression::evaluate(expression, &self.scope(at), 0)
    }

    /// The value of an expression that may name labels. `address_of` gives the address of a statement.
    ///
    /// # Errors
    /// With the cause, if it has none.
    pub fn address(
        &self,
        expression: &str,
        at: StatementId,
        address_of: &dyn Fn(StatementId) -> Option<i64>,
    ) -> Result<i64, String> {
        let steps = Cell::new(0);
        let scope = Use { addresses: Some((address_of, &steps)), ..self.scope(at) };
        expression::evaluate(expression, &scope, 0)
    }

    /// The statement that defines `name`, if that is a label.
    pub fn label(&self, name: &str) -> Option<StatementId> {
        let definition = self.symbols.definition(name, 0)?;
        matches!(definition.value, Value::Label).then(|| StatementId(definition.from - 1))
    }

    pub(crate) fn scope(&self, at: StatementId) -> Use<'_> {
        Use { program: self, at: at.0, outer: None, addresses: None }
    }

    /// As `--defsym` does it.
    pub(crate) fn predefine(&mut self, name: &str, value: i64) {
        self.symbols.define(name, 0, Value::Constant(value));
    }

    /// Defines a label for the statement that comes next.
    pub(crate) fn define_label(&mut self, name: &str) -> Result<(), String> {
        if self.symbols.definitions.contains_key(name) {
            return Err(format!("'{name}' is already defined"));
        }
        self.symbols.define(name, self.end().0 + 1, Value::Label);
        Ok(())
    }

    /// Defines a symbol by the assignment that comes next.
    pub(crate) fn assign(&mut self, name: &str, expression: &str) -> Result<(), String> {
        if self.label(name).is_some() {
            return Err(format!("'{name}' is already defined as a label"));
        }
        self.count_registers_for(name);
        let (known, from) = (self.value(expression, self.end()), self.end().0 + 1);
        if let Some(index) = RUNNING_COUNTS.iter().position(|count| count.0 == name) {
            self.symbols.counts[index] = known.clone()?;
        }
        let value = known.map(Value::Constant).unwrap_or_else(|_| {
            self.symbols.deferred.push(OnceLock::new());
            Value::Deferred(self.symbols.deferred.len() as u32 - 1)
        });
        self.symbols.define(name, from, value);
        Ok(())
    }

    /// As `.ifdef` asks. A symbol that stands for an undefined one is undefined.
    pub(crate) fn is_defined(&self, name: &str) -> bool {
        self.symbols.definitions.contains_key(name)
            && self.address(&format!("\"{name}\""), self.end(), &|_| Some(1)).is_ok()
            || VERSION_SYMBOLS.iter().any(|names| names[0] == name)
    }

    /// Brings the running counts up to date if `text`, which comes next, names one. Few listings do.
    pub(crate) fn count_registers_for(&mut self, text: &str) {
        if text.len() <= RUNNING_COUNT_PREFIX.len() || !text.contains(RUNNING_COUNT_PREFIX) {
            return;
        }
        let mut counts = self.symbols.counts;
        let new = self.between(StatementId(self.symbols.counted)..self.end());
        for (at, statement) in new.filter(|(_, each)| each.kind == Kind::Instruction) {
            for register in register_names(statement.arguments) {
                let index = RUNNING_COUNTS.iter().position(|count| count.1 == register.prefix);
                // The reader of instructions reports a register that has no number.
                if let Some((index, last)) = index.zip(self.value(register.last, at).ok()) {
                    counts[index] = counts[index].max(last.saturating_add(1));
                }
            }
        }
        let end = self.end().0;
        (self.symbols.counts, self.symbols.counted) = (counts, end);
        for ((name, _), count) in RUNNING_COUNTS.into_iter().zip(counts) {
            self.symbols.define(name, end, Value::Constant(count));
        }
    }
}

/// How to find the address of a statement, and the count of the steps taken.
type Addresses<'a> = (&'a dyn Fn(StatementId) -> Option<i64>, &'a Cell<u32>);

/// The place at which an expression is evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    program: &'a Program,
    at: u32,
    /// The use that has led to this deferred assignment.
    outer: Option<&'a Use<'a>>,
    addresses: Option<Addresses<'a>>,
}

impl Use<'_> {
    fn address(&self, name: &str, statement: u32) -> Result<i64, String> {
        let address = self.addresses.and_then(|(address_of, _)| address_of(StatementId(statement)));
        address.ok_or_else(|| format!("'{name}' is an address, which is not known here"))
    }

    fn predefined(&self, name: &str) -> Result<i64, String> {
        let Some(part) = VERSION_SYMBOLS.iter().position(|names| names.contains(&name)) else {
            return match name {
                "." => self.address(name, self.at),
                _ => Err(format!("'{name}' is not defined")),
            };
        };
        let gpu = self.gpu().ok_or(format!("'{name}' depends on the GPU; give one with --gpu"))?;
        let (major, minor, stepping) = gpu.isa_version();
        Ok([major, minor, stepping][part].into())
    }

    fn deferred(&self, name: &str, at: u32, index: u32, depth: usize) -> Result<i64, String> {
        let known = &self.program.symbols.deferred[index as usize];
        if let Some(&value) = known.get() {
            return Ok(value);
        }
        let mut uses = std::iter::successors(Some(self), |each| each.outer);
        if uses.any(|each| each.outer.is_some() && each.at == at) {
            return Err(format!("'{name}' depends on itself"));
        }
        if self
            .addresses
            .is_some_and(|(_, steps)| steps.replace(steps.get() + 1) > MAX_ADDRESS_STEPS)
        {
            return Err(format!("'{name}' depends on over {MAX_ADDRESS_STEPS} other symbols"));
        }
        let text = self.program.statement(StatementId(at)).arguments;
        let value = expression::evaluate(text, &Use { at, outer: Some(self), ..*self }, depth)?;
        Ok(if self.addresses.is_none() { *known.get_or_init(|| value) } else { value })
    }
}

impl Scope for Use<'_> {
    fn symbol(&self, name: &str, depth: usize) -> Result<i64, String> {
        let Some(Definition { from, value }) = self.program.symbols.definition(name, self.at)
        else {
            return self.predefined(name);
        };
        match value {
            Value::Constant(value) => Ok(value),
            Value::Label => self.address(name, from - 1),
            Value::Deferred(index) => self.deferred(name, from - 1, index, depth),
        }
    }

    fn gpu(&self) -> Option<&'static Gpu> {
        self.program.gpu
    }
}
