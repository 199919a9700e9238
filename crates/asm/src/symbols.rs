//! Symbol definitions, evaluated lazily, since a use may come before its `.set`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use gfxlens_target::Gpu;

use crate::expression::{self, Scope};
use crate::listing::{Kind, Statement};
use crate::registers::{RegisterPrefix, register_names};

/// The assembler's running counts of the registers named so far.
const RUNNING_COUNTS: [(&str, RegisterPrefix); 2] = [
    (".amdgcn.next_free_vgpr", RegisterPrefix::Vgpr),
    (".amdgcn.next_free_sgpr", RegisterPrefix::Sgpr),
];

/// After an include, a statement that starts otherwise may use a macro that we have not seen.
const INSTRUCTION_PREFIXES: [&str; 11] = [
    "s_", "v_", "ds_", "buffer_", "tbuffer_", "global_", "flat_", "scratch_", "image_", "tensor_",
    "cluster_",
];

type Value = Result<i64, String>;

/// Positions are indices into the listing's statements.
pub(crate) struct Symbols<'a> {
    statements: &'a [Statement<'a>],
    gpu: Option<&'static Gpu>,
    /// The assignments and labels of each name, in order.
    definitions: HashMap<&'a str, Vec<usize>>,
    /// Names that a statement which we cannot follow may assign, and that statement's opener.
    doubtful: HashMap<&'a str, usize>,
    /// Names that the body of a macro assigns, and that macro. `None` stands for a computed name.
    assigned_in_macros: HashMap<Option<&'a str>, usize>,
    /// The uses of macros.
    expansions: Vec<usize>,
    /// The statements that may assign any name, each with the opener that hides which.
    wild: Vec<(usize, usize)>,
    /// The first statement that brings in text which we do not see.
    first_include: Option<usize>,
    /// The statements that can change a running count, each with the opener that hides its effect.
    counted: Vec<(usize, Option<usize>)>,
    /// `None` while an assignment is being evaluated, which reveals a cycle.
    values: RefCell<HashMap<usize, Option<Value>>>,
    /// Each running count after the first n of `counted`.
    running: [RefCell<Vec<Value>>; 2],
}

impl<'a> Symbols<'a> {
    pub fn new(statements: &'a [Statement<'a>], gpu: Option<&'static Gpu>) -> Self {
        Self {
            statements,
            gpu,
            definitions: HashMap::new(),
            doubtful: HashMap::new(),
            assigned_in_macros: HashMap::new(),
            expansions: Vec::new(),
            wild: Vec::new(),
            first_include: None,
            counted: Vec::new(),
            values: RefCell::default(),
            running: [RefCell::new(vec![Ok(0)]), RefCell::new(vec![Ok(0)])],
        }
    }

    /// Takes in the next statement. `hidden_by` opens what keeps us from following it.
    pub fn record(&mut self, at: usize, hidden_by: Option<usize>) {
        let statement = &self.statements[at];
        let name = statement.name.as_ref();
        let sets_count = RUNNING_COUNTS.iter().any(|(count, _)| name == *count);
        if let Some(opener) = hidden_by.filter(|_| statement.assigns_computed_name()) {
            self.wild.push((at, opener));
        }
        match (statement.kind, hidden_by) {
            (Kind::Instruction, _) => {
                self.counted.push((at, hidden_by));
                let may_be_macro =
                    !INSTRUCTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
                self.wild.extend(
                    self.first_include.filter(|_| may_be_macro).map(|include| (at, include)),
                );
            }
            (Kind::Assignment, _) if sets_count => self.counted.push((at, hidden_by)),
            (Kind::Assignment | Kind::Label, None) => {
                self.definitions.entry(name).or_default().push(at)
            }
            (Kind::Assignment | Kind::Label, Some(opener)) => {
                self.doubtful.entry(name).or_insert(opener);
            }
            (Kind::Directive, _) if name == "#define" => {
                self.doubtful.entry(statement.first_name()).or_insert(at);
            }
            (Kind::Directive, _) if statement.is_include() => {
                self.first_include.get_or_insert(at);
                self.wild.push((at, at));
            }
            (Kind::Directive, _) => {}
        }
    }

    /// Takes in a statement of the macro that `opener` defines. It has no effect until that is used.
    pub fn record_in_macro(&mut self, at: usize, opener: usize) {
        let statement = &self.statements[at];
        if statement.assigns_computed_name() {
            self.assigned_in_macros.entry(None).or_insert(opener);
        } else if matches!(statement.kind, Kind::Assignment | Kind::Label) {
            self.assigned_in_macros.entry(Some(&statement.name)).or_insert(opener);
        }
    }

    /// Notes that the statement at `at` expands the macro that `opener` defines.
    pub fn record_expansion(&mut self, at: usize, opener: usize) {
        self.counted.push((at, Some(opener)));
        self.expansions.push(at);
    }

    /// What may assign `name` within `span` without our seeing it. Macros use one another, so the
    /// use of any of them counts for all.
    fn hidden_assignment(&self, name: &str, span: Range<usize>) -> Option<usize> {
        let wild = self.wild.get(self.wild.partition_point(|&(at, _)| at < span.start));
        let expansion = self.expansions.get(self.expansions.partition_point(|&at| at < span.start));
        let in_macro =
            || self.assigned_in_macros.get(&Some(name)).or(self.assigned_in_macros.get(&None));
        (self.doubtful.get(name))
            .or(wild.filter(|(at, _)| span.contains(at)).map(|(_, opener)| opener))
            .or_else(|| expansion.filter(|at| span.contains(at)).and(in_macro()))
            .copied()
    }

    /// Whether `name` has been defined so far; `None` if that cannot be told.
    pub fn is_defined(&self, name: &str) -> Option<bool> {
        let defined = self.definitions.contains_key(name) || self.predefined(name).is_some();
        let unsure = self.hidden_assignment(name, 0..usize::MAX).is_some();
        (defined || !unsure).then_some(defined)
    }

    /// Whether a `#define` or an `#include` may give `name` its meaning at `at`.
    pub fn may_be_preprocessed(&self, name: &str, at: usize) -> bool {
        let span = match self.definitions.get(name) {
            Some(definitions) => definition_for(definitions, at)..at,
            None => 0..usize::MAX,
        };
        let is_number = name.starts_with(|c: char| c.is_ascii_digit());
        let opener = self.hidden_assignment(name, span).filter(|_| !is_number);
        opener.is_some_and(|opener| self.statements[opener].name.starts_with('#'))
    }

    pub fn evaluate(&self, text: &str, at: usize, depth: usize) -> Value {
        expression::evaluate(text, &Position { symbols: self, at }, depth)
    }

    /// Forgets failures, which a later definition may have cured.
    pub fn forget_errors(&self) {
        self.values.borrow_mut().retain(|_, value| matches!(value, Some(Ok(_))));
        self.running.iter().for_each(|counts| counts.borrow_mut().truncate(1));
    }

    fn predefined(&self, name: &str) -> Option<i64> {
        let (major, minor, stepping) = self.gpu?.isa_version();
        match name {
            ".amdgcn.gfx_generation_number" | ".option.machine_version_major" => Some(major.into()),
            ".amdgcn.gfx_generation_minor" | ".option.machine_version_minor" => Some(minor.into()),
            ".amdgcn.gfx_generation_stepping" | ".option.machine_version_stepping" => {
                Some(stepping.into())
            }
            _ => None,
        }
    }

    fn depends_on(&self, name: &str, opener: usize) -> String {
        let Statement { name: directive, origin, .. } = &self.statements[opener];
        let line = origin.line;
        format!("'{name}' depends on the {directive} at line {line}; assemble the file first")
    }

    fn value(&self, name: &str, at: usize, depth: usize) -> Value {
        if let Some(index) = RUNNING_COUNTS.iter().position(|(count, _)| name == *count) {
            return self.running_count(index, at, depth);
        }
        let Some(definitions) = self.definitions.get(name) else {
            return self.predefined(name).ok_or_else(|| {
                match self.hidden_assignment(name, 0..usize::MAX) {
                    Some(opener) => self.depends_on(name, opener),
                    None => format!("'{name}' is not defined in this file"),
                }
            });
        };
        let defined_at = definition_for(definitions, at);
        if let Some(opener) = self.hidden_assignment(name, defined_at..at) {
            return Err(self.depends_on(name, opener));
        }
        let definition = &self.statements[defined_at];
        if definition.kind == Kind::Label {
            return Err(format!("'{name}' is an address; assemble the file first"));
        }
        if let Some(known) = self.values.borrow().get(&defined_at) {
            return known.clone().unwrap_or_else(|| Err(format!("'{name}' depends on itself")));
        }
        self.values.borrow_mut().insert(defined_at, None);
        let value = self.evaluate(&definition.arguments, defined_at, depth);
        self.values.borrow_mut().insert(defined_at, Some(value.clone()));
        value
    }

    /// Evaluates the assignment at `at` now, as the assembler does, so that a counter which is
    /// stepped a thousand times is not a chain a thousand deep.
    pub fn settle(&self, at: usize) {
        let statement = &self.statements[at];
        let is_redefinition = self.definitions.get(&*statement.name).is_some_and(|d| d.len() > 1);
        if is_redefinition && let Ok(value) = self.evaluate(&statement.arguments, at, 0) {
            self.values.borrow_mut().insert(at, Some(Ok(value)));
        }
    }

    fn running_count(&self, index: usize, at: usize, depth: usize) -> Value {
        let (name, _) = RUNNING_COUNTS[index];
        if let Some(include) = self.first_include.filter(|&include| include < at) {
            return Err(self.depends_on(name, include));
        }
        let wanted = self.counted.partition_point(|&(statement, _)| statement < at);
        let counts = &self.running[index];
        loop {
            let done = counts.borrow().len() - 1;
            let before = counts.borrow()[done.min(wanted)].clone();
            if done >= wanted {
                return before;
            }
            let after = self.count_after(index, self.counted[done], before, depth);
            let mut counts = counts.borrow_mut();
            counts.truncate(done + 1);
            counts.push(after);
        }
    }

    fn count_after(
        &self,
        index: usize,
        (at, hidden_by): (usize, Option<usize>),
        before: Value,
        depth: usize,
    ) -> Value {
        let (name, prefix) = RUNNING_COUNTS[index];
        let statement = &self.statements[at];
        match (statement.kind, hidden_by) {
            (Kind::Assignment, _) if statement.name != name => before,
            (_, Some(opener)) => Err(self.depends_on(name, opener)),
            (Kind::Assignment, None) => self.evaluate(&statement.arguments, at, depth),
            (_, None) => register_names(&statement.arguments)
                .filter(|register| register.prefix == prefix)
                .try_fold(before?, |count, register| {
                    Ok(count.max(self.evaluate(register.last, at, depth)?.saturating_add(1)))
                }),
        }
    }
}

/// The last definition before the use at `at`, or else the first after it.
fn definition_for(definitions: &[usize], at: usize) -> usize {
    definitions[definitions.partition_point(|&defined| defined < at).saturating_sub(1)]
}

struct Position<'s, 'a> {
    symbols: &'s Symbols<'a>,
    at: usize,
}

impl Scope for Position<'_, '_> {
    fn symbol(&self, name: &str, depth: usize) -> Value {
        self.symbols.value(name, self.at, depth)
    }

    fn gpu(&self) -> Option<&'static Gpu> {
        self.symbols.gpu
    }
}
