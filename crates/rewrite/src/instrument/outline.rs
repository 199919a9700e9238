//! Where the functions, descriptors and metadata of a listing stand, and which function reaches which.

use gfxlens_machine::Op;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use gfxlens_asm::metadata::{self, Entry};
use gfxlens_asm::{Error, Kind, Program, Statement, StatementId};

pub(super) struct Function<'a> {
    pub name: &'a str,
    /// From its label on.
    pub statements: Range<StatementId>,
    pub is_kernel: bool,
    pub has_calls: bool,
    /// The symbols whose addresses it computes.
    pub references: Vec<&'a str>,
}

/// An `.amdhsa_kernel` or `.amd_kernel_code_t` block.
#[derive(Default)]
pub(super) struct DescriptorBlock<'a> {
    pub is_v2: bool,
    /// The statement of each key.
    pub keys: HashMap<&'a str, StatementId>,
    pub end_line: usize,
}

pub(super) struct Outline<'a> {
    pub program: &'a Program,
    pub functions: Vec<Function<'a>>,
    by_name: HashMap<&'a str, usize>,
    /// What each symbol is set to, where that is another symbol.
    aliases: HashMap<&'a str, &'a str>,
    /// The symbols whose addresses stand in data.
    stored: Vec<&'a str>,
    /// Every label and assigned symbol.
    pub defined: HashSet<&'a str>,
    pub descriptors: HashMap<&'a str, DescriptorBlock<'a>>,
    /// Each kernel's entries, by the symbol of its code.
    pub metadata: HashMap<String, Vec<Entry>>,
}

/// The names that stand before a relocation such as `@rel32@lo`.
fn referenced(operands: &str) -> impl Iterator<Item = &str> {
    let before = ["@rel", "@gotpcrel"]
        .into_iter()
        .flat_map(|kind| operands.match_indices(kind))
        .map(|(at, _)| &operands[..at]);
    before.filter_map(|text| match text.strip_suffix('"') {
        Some(quoted) => quoted.rsplit('"').next(),
        None => gfxlens_asm::names(text).last(),
    })
}

/// The symbol that an expression such as `table+8` starts with.
fn first_symbol(expression: &str) -> Option<&str> {
    let expression = expression.trim_start();
    match expression.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => gfxlens_asm::names(expression.split('@').next()?)
            .next()
            .filter(|name| !name.starts_with(|c: char| c.is_ascii_digit())),
    }
}

fn is_call(statement: &Statement<'_>) -> bool {
    let is_jump = matches!(statement.name, "s_setpc_b64" | "s_set_pc_i64")
        && statement.arguments != "s[30:31]";
    is_jump || Op::named(statement.name) == Some(Op::Call)
}

impl<'a> Outline<'a> {
    pub fn new(program: &'a Program) -> Result<Self, Error> {
        let mut outline = Self {
            program,
            functions: Vec::new(),
            by_name: HashMap::default(),
            aliases: HashMap::default(),
            stored: Vec::new(),
            defined: HashSet::default(),
            descriptors: HashMap::default(),
            metadata: HashMap::default(),
        };
        outline.find_descriptors()?;
        outline.find_functions();
        Ok(outline)
    }

    pub fn statement(&self, at: StatementId) -> Statement<'a> {
        self.program.statement(at)
    }

    pub fn statements_of(
        &self,
        function: &Function<'_>,
    ) -> impl Iterator<Item = (StatementId, Statement<'a>)> + use<'a> {
        self.program.between(function.statements.clone())
    }

    /// Aliases may form a circle, so the search is bounded.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        let names = std::iter::successors(Some(name), |name| self.aliases.get(name).copied());
        names.take(self.aliases.len() + 1).find_map(|name| self.by_name.get(name).copied())
    }

    /// The undefined symbols whose addresses are computed or stored anywhere, those of `first` first.
    pub fn undefined(&self, first: &[usize]) -> impl Iterator<Item = &'a str> {
        let functions = first.iter().map(|&index| &self.functions[index]).chain(&self.functions);
        let is_descriptor = |name: &str| {
            name.strip_suffix(".kd").is_some_and(|name| self.descriptors.contains_key(name))
        };
        let names = functions.flat_map(|function| &function.references).chain(&self.stored);
        names.copied().filter(move |name| !self.defined.contains(name) && !is_descriptor(name))
    }

    fn find_descriptors(&mut self) -> Result<(), Error> {
        let (mut open, mut last_label): (Option<(&str, DescriptorBlock<'_>)>, _) = (None, "");
        for (at, statement) in self.program.statements() {
            match (statement.kind, statement.name, &mut open) {
                (Kind::Directive, ".amdhsa_kernel", _) => {
                    open = Some((statement.first_name(), DescriptorBlock::default()))
                }
                (Kind::Directive, ".amd_kernel_code_t", _) => {
                    open = Some((
                        last_label,
                        DescriptorBlock { is_v2: true, ..DescriptorBlock::default() },
                    ))
                }
                (Kind::Directive, ".end_amdhsa_kernel" | ".end_amd_kernel_code_t", _) => {
                    self.program.require_plain(at)?;
                    self.descriptors.extend(open.take().map(|(name, block)| {
                        (name, DescriptorBlock { end_line: statement.origin.line, ..block })
                    }));
                }
                (_, key, Some((_, block))) => drop(block.keys.insert(key, at)),
                (Kind::Directive, ".amdgpu_metadata", _) => {
                    self.program.require_plain(at)?;
                    for entries in metadata::parse(
                        &self.program.metadata_lines(at),
                        statement.origin.line + 1,
                    )?
                    .kernels
                    {
                        let value = |key: &str| {
                            entries
                                .iter()
                                .find(|entry| entry.key == key)
                                .map(|entry| entry.value.as_str())
                        };
                        let name = value(".symbol")
                            .map(|symbol| symbol.trim_end_matches(".kd"))
                            .or(value(".name"));
                        self.metadata.insert(name.unwrap_or_default().into(), entries);
                    }
                }
                (Kind::Directive, ".quad" | ".8byte", _) => {
                    // A name with a dot is that of a section, or of a place in this listing.
                    let names = statement.arguments.split(',').filter_map(first_symbol);
                    self.stored.extend(names.filter(|name| !name.starts_with('.')));
                }
                (Kind::Directive, ".comm" | ".lcomm" | ".amdgpu_lds", _) => {
                    self.defined.insert(statement.first_name());
                }
                (Kind::Label | Kind::Assignment, name, _) => {
                    self.defined.insert(name);
                    if statement.kind == Kind::Assignment {
                        let whole = statement.arguments.trim().trim_matches('"');
                        let target =
                            first_symbol(statement.arguments).filter(|&target| target == whole);
                        self.aliases.extend(target.map(|target| (name, target)));
                    }
                    if statement.kind == Kind::Label && !name.starts_with(".L") {
                        last_label = name;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn find_functions(&mut self) {
        let is_declaration = |each: &Statement<'_>| {
            each.is_directive(".type") && each.arguments.ends_with("function")
        };
        let declared: HashSet<&str> = self
            .program
            .statements()
            .map(|(_, each)| each)
            .filter(is_declaration)
            .map(|each| each.first_name())
            .collect();
        let (end, mut is_open) = (self.program.end(), false);
        for (at, statement) in self.program.statements() {
            let name = statement.name;
            let is_kernel = self.descriptors.contains_key(name);
            let starts = statement.kind == Kind::Label && (is_kernel || declared.contains(name));
            // LLVM gives a function that may be interposed a second label, for the calls in its module.
            let own = name.strip_suffix("$local").map(|own| own.trim_start_matches(".L"));
            if let Some(own) = own.filter(|own| starts && self.by_name.contains_key(own)) {
                self.aliases.insert(name, own);
                continue;
            }
            if let Some(function) = self.functions.last_mut().filter(|_| is_open) {
                if starts
                    || (statement.is_directive(".size") && statement.first_name() == function.name)
                {
                    (function.statements.end, is_open) = (at, false);
                } else if statement.kind == Kind::Instruction {
                    function.has_calls |= is_call(&statement);
                    function.references.extend(referenced(statement.arguments));
                }
            }
            if starts {
                is_open = true;
                self.by_name.insert(name, self.functions.len());
                self.functions.push(Function {
                    name,
                    statements: at..end,
                    is_kernel,
                    has_calls: false,
                    references: Vec::new(),
                });
            }
        }
    }

    /// One of the symbols in which LLVM counts a function's resources, its callees' included.
    pub fn resource(&self, function: &str, what: &str) -> Result<Option<u32>, Error> {
        let names = [format!("{function}.{what}"), format!(".L{function}.{what}")];
        let Some(name) = names.iter().find(|name| self.defined.contains(name.as_str())) else {
            return Ok(None);
        };
        let is_plain = gfxlens_asm::names(name).next() == Some(name);
        let expression = if is_plain { name.clone() } else { format!("\"{name}\"") };
        let value = self.program.evaluate(&expression, self.program.end())?;
        Ok(Some(value.clamp(0, u32::MAX.into()) as u32))
    }

    /// Whether it may call a function that it does not name.
    pub fn calls_blindly(&self, function: &Function<'_>) -> bool {
        self.resource(function.name, "has_indirect_call")
            .ok()
            .flatten()
            .map_or(function.has_calls, |flag| flag != 0)
    }

    /// The kernel and every function that it may call.
    pub fn reached_by(&self, kernel: &str) -> Vec<usize> {
        let mut reached: Vec<usize> = self.index_of(kernel).into_iter().collect();
        let mut seen: HashSet<usize> = reached.iter().copied().collect();
        let is_blind =
            reached.first().is_some_and(|&index| self.calls_blindly(&self.functions[index]));
        let mut next = 0;
        while let Some(&index) = reached.get(next) {
            let named =
                self.functions[index].references.iter().filter_map(|name| self.index_of(name));
            let all = if is_blind && next == 0 { 0..self.functions.len() } else { 0..0 };
            reached.extend(
                named
                    .chain(all)
                    .filter(|&callee| !self.functions[callee].is_kernel && seen.insert(callee)),
            );
            next += 1;
        }
        reached
    }
}
