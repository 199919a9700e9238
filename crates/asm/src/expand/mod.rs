//! Follows a listing line by line, as LLVM's `AsmParser::parseStatement` does.

mod arguments;
mod blocks;
mod conditionals;
mod lines;
mod preprocessor;
mod substitution;

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::rc::Rc;

use bytestring::ByteString;
use foldhash::HashMap;
use gfxlens_target::Gpu;

use crate::files::File;
use crate::places::Expansion;
use crate::program::Program;
use crate::statement::{self, Kind, Statement};
use crate::symbols::Symbols;
use crate::{Error, lexer, pasted};
use blocks::{MAX_EXPANDED_BYTES, Macro};
use conditionals::{Conditionals, is_conditional};
use lines::Lines;
use preprocessor::Preprocessor;

/// Directives between which the text is YAML, not assembly.
const METADATA_BLOCKS: [(&str, &str); 3] = [
    (".amdgpu_metadata", ".end_amdgpu_metadata"),
    (".amd_amdgpu_hsa_metadata", ".end_amd_amdgpu_hsa_metadata"),
    (".amdgpu_pal_metadata", ".end_amdgpu_pal_metadata"),
];

/// Offsets into a program's text have 32 bits, and a pasted line can grow.
const MAX_TEXT_BYTES: usize = 1 << 30;

/// A file that `.include` has named.
pub struct Include {
    /// As it was opened.
    pub path: String,
    /// Its content.
    pub text: String,
}

/// Finds the files that a listing includes.
pub trait Includes {
    /// The file `name`, for an `.include` in the included file `from`, or else in the listing itself.
    ///
    /// # Errors
    /// With the cause, if there is none, or it has more than `max_bytes`.
    fn read(&self, name: &str, from: Option<&str>, max_bytes: usize) -> Result<Include, String>;
}

/// A listing, with what the assembler's command line would say.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// Its content.
    pub text: &'a ByteString,
    /// The GPU, which conditionals can test.
    pub gpu: Option<&'static Gpu>,
    /// Those of `--defsym`.
    pub symbols: &'a [(String, i64)],
    /// Its other files.
    pub includes: &'a dyn Includes,
}

/// A line of an expansion.
#[derive(Clone, Copy)]
struct Position {
    expansion: u32,
    line: u32,
}

/// Why a text is not read to its end.
enum Stop {
    ExitMacro,
    End,
    /// The present line is at fault.
    Cause(String),
    Error(Error),
}

impl<T: Into<String>> From<T> for Stop {
    fn from(cause: T) -> Self {
        Self::Cause(cause.into())
    }
}

type Outcome = Result<(), Stop>;

struct Expander<'a> {
    program: Program,
    includes: &'a dyn Includes,
    /// The file that each name means in each file.
    included: HashMap<(u32, String), u32>,
    macros: HashMap<String, Rc<Macro>>,
    macro_uses: u64,
    is_altmacro: bool,
    conditionals: Conditionals,
    preprocessor: Preprocessor,
    depth: usize,
    /// What expansions may still add.
    room_bytes: usize,
    is_inline_asm: bool,
    /// In the header of a version 2 kernel, `key = value` defines no symbol.
    is_in_kernel_header: bool,
}

impl Program {
    /// Expands `source`. A pasted disassembly is read as the assembly that it stands for.
    ///
    /// # Errors
    /// If the assembler could not follow it, or it passes a limit.
    pub fn new(source: Source<'_>) -> Result<Self, Error> {
        let pasted = pasted::translate(source.text);
        let text = pasted.as_ref().map_or(&**source.text, |pasted| &pasted.text);
        if text.len().max(source.text.len()) > MAX_TEXT_BYTES {
            return Err(Error::new(1, "the listing is too long"));
        }
        let mut program = Self {
            gpu: source.gpu,
            files: vec![File::new(source.name, source.text.clone())],
            expansions: vec![Expansion::default()],
            stored: Vec::new(),
            text: String::new(),
            symbols: Symbols::default(),
            metadata: Vec::new(),
            inline_asm: inline_asm(text),
            steering_lines: Vec::new(),
            encoded: Vec::new(),
            is_pasted: pasted.is_some(),
        };
        source.symbols.iter().for_each(|(name, value)| program.predefine(name, *value));
        let mut program = Expander::new(program, source.includes).finish(text)?;
        if let Some(pasted) = pasted {
            (program.encoded, program.files[0].markers) = (pasted.encoded, pasted.markers);
        }
        Ok(program)
    }
}

/// From each `;;#ASMSTART` to its `;;#ASMEND`, in lines.
fn inline_asm(text: &str) -> Vec<RangeInclusive<usize>> {
    let (mut ranges, mut start, mut last) = (Vec::new(), None, 0);
    if memchr::memmem::find(text.as_bytes(), b"#ASMSTART").is_none() {
        return ranges;
    }
    for (number, line) in (1..).zip(lexer::lines(text)) {
        match line.trim().trim_start_matches(';') {
            "#ASMSTART" => start = start.or(Some(number)),
            "#ASMEND" => ranges.extend(start.take().map(|start| start..=number)),
            _ => {}
        }
        last = number;
    }
    ranges.extend(start.map(|start| start..=last));
    ranges
}

fn lower_case(name: &str) -> Cow<'_, str> {
    match name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => name.to_ascii_lowercase().into(),
        false => name.into(),
    }
}

impl<'a> Expander<'a> {
    fn new(program: Program, includes: &'a dyn Includes) -> Self {
        Self {
            program,
            includes,
            included: HashMap::default(),
            macros: HashMap::default(),
            macro_uses: 0,
            is_altmacro: false,
            conditionals: Conditionals::default(),
            preprocessor: Preprocessor::default(),
            depth: 0,
            room_bytes: MAX_EXPANDED_BYTES,
            is_inline_asm: false,
            is_in_kernel_header: false,
        }
    }

    fn finish(mut self, text: &str) -> Result<Program, Error> {
        match (self.read(text, 0, 1), self.conditionals.unclosed()) {
            (Err(Stop::Error(error)), _) => return Err(error),
            (Err(_), _) => {}
            (_, Some(opener)) => {
                return Err(self.error(opener, "this conditional has no .endif".into()));
            }
            _ => {}
        }
        self.program.stored.shrink_to_fit();
        self.program.text.shrink_to_fit();
        Ok(self.program)
    }

    fn error(&self, at: Position, mut cause: String) -> Error {
        if let Some(name) =
            cause.strip_suffix("' is not defined").and_then(|rest| rest.rsplit('\'').next())
        {
            cause = format!("{cause}; give it a value with --defsym {name}=VALUE");
        }
        self.program.error_from(at.expansion, at.line, cause)
    }

    fn read(&mut self, text: &str, expansion: u32, first_line: u32) -> Outcome {
        let mut lines = Lines::new(text, first_line);
        while let Some(line) = lines.next() {
            let at = Position { expansion, line: line.number };
            if expansion == 0 {
                self.is_inline_asm = self.program.inline_asm_around(at.line as usize).is_some();
            }
            let outcome = match lines.is_in_comment() {
                true => Err("this comment has no end".into()),
                false => self.read_line(&line.code, &mut lines, at),
            };
            match outcome {
                Ok(true) if expansion == 0 => {
                    self.program
                        .steering_lines
                        .push(at.line as usize..=lines.next_number() as usize - 1);
                }
                Ok(_) => {}
                Err(Stop::Cause(cause)) => return Err(Stop::Error(self.error(at, cause))),
                Err(Stop::ExitMacro) if expansion == 0 => {
                    return Err(Stop::Error(
                        self.error(at, "it leaves a macro, but stands in none".into()),
                    ));
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// Says whether the line steers the expansion or is skipped.
    fn read_line(&mut self, code: &str, lines: &mut Lines<'_>, at: Position) -> Result<bool, Stop> {
        if code.starts_with('#') {
            return Ok(self.preprocessor.follow(code).map(|()| false)?);
        }
        self.preprocessor.admit(code)?;
        for statement in statement::split(code) {
            let directive = (statement.kind == Kind::Directive).then(|| lower_case(statement.name));
            let conditional = directive.as_deref().filter(|name| is_conditional(name));
            if conditional.is_none() && self.conditionals.is_skipping() {
                return Ok(true);
            }
            self.program.count_registers_for(statement.arguments);
            if let Some(name) = conditional {
                self.conditionals.follow(name, statement.arguments, at, &self.program)?;
                return Ok(true);
            }
            let may_be_macro = matches!(statement.kind, Kind::Directive | Kind::Instruction);
            if may_be_macro && let Some(used) = self.macros.get(statement.name).cloned() {
                return self
                    .use_macro(&used, statement.name, statement.arguments, at)
                    .map(|()| true);
            }
            match directive {
                Some(name) => return self.directive(&name, statement, lines, at),
                None => self.add(statement, at)?,
            }
        }
        Ok(false)
    }

    /// `name` is that of `statement` in lower case. Says whether it steers the expansion.
    fn directive(
        &mut self,
        name: &str,
        statement: Statement<'_>,
        lines: &mut Lines<'_>,
        at: Position,
    ) -> Result<bool, Stop> {
        let arguments = statement.arguments;
        match name {
            ".macro" => self.define_macro(arguments, lines, at)?,
            ".purgem" => {
                let name = statement.first_name();
                self.macros.remove(name).ok_or_else(|| format!("there is no macro '{name}'"))?;
            }
            ".exitm" | ".endm" | ".endmacro" => return Err(Stop::ExitMacro),
            ".altmacro" | ".noaltmacro" => self.is_altmacro = name == ".altmacro",
            ".rep" | ".rept" | ".irp" | ".irpc" => self.repeat(name, arguments, lines, at)?,
            ".endr" => return Err(".endr follows no repeat".into()),
            ".include" => self.include(arguments, at)?,
            ".error" | ".err" | ".abort" => {
                return Err(format!("{name} {arguments}").trim_end().into());
            }
            ".print" | ".warning" => {}
            ".end" => return Err(Stop::End),
            _ => return self.add_directive(name, statement, lines, at).map(|()| false),
        }
        Ok(true)
    }

    fn add_directive(
        &mut self,
        name: &str,
        statement: Statement<'_>,
        lines: &mut Lines<'_>,
        at: Position,
    ) -> Outcome {
        if matches!(name, ".set" | ".equ" | ".equiv") {
            let assignment = statement::assignment(statement.arguments)
                .ok_or_else(|| format!("{name} takes a name, a comma and a value"))?;
            if name == ".equiv" && self.program.is_defined(assignment.name) {
                return Err(format!("'{}' is already defined", assignment.name).into());
            }
            return self.add(assignment, at);
        }
        if let Some((_, end)) = METADATA_BLOCKS.iter().find(|block| block.0 == name) {
            let yaml = lines.verbatim(end).ok_or_else(|| format!("{name} has no end"))?;
            self.program.metadata.push((self.program.end(), yaml.into()));
        }
        self.is_in_kernel_header = name == ".amd_kernel_code_t";
        self.add(statement, at)
    }

    fn add(&mut self, mut statement: Statement<'_>, at: Position) -> Outcome {
        match statement.kind {
            // A number can label several places.
            Kind::Label if statement.name.bytes().all(|byte| byte.is_ascii_digit()) => {}
            Kind::Label => self.program.define_label(statement.name)?,
            Kind::Assignment if self.is_in_kernel_header => {}
            // `. = . + 4` emits bytes, as `.org` does.
            Kind::Assignment if statement.name == "." => {
                (statement.kind, statement.name) = (Kind::Directive, ".org");
            }
            Kind::Assignment => self.program.assign(statement.name, statement.arguments)?,
            Kind::Directive | Kind::Instruction => {}
        }
        statement.origin.is_inline_asm = self.is_inline_asm;
        self.program.push(statement, at.expansion, at.line);
        Ok(())
    }
}
