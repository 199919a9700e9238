//! One way to read the functions of a listing or a code object.

use std::borrow::Cow;

use foldhash::HashSet;
use gfxlens_asm::{Place, Program, StatementId};
use gfxlens_object::{Body, Fault, Frame, Kernel, MachineCode, ProblemKind};
use gfxlens_target::{Gpu, WaveSize};

use crate::coverage::Reached;
use crate::disassembly::{self, Disassembled};
use crate::function::{Flow, Function, Position};
use crate::id::{IdVec, InstId};
use crate::identity::Identity;
use crate::register::Register;
use crate::table::Isa;
use crate::text::Text;
use crate::{binary, flow, identity};

/// Reads the functions of one listing or code object.
pub struct Reader<'a> {
    gpu: &'static Gpu,
    source: Source<'a>,
}

/// A line of a listing, or a part of a code object, that is no instruction which is known to run.
#[derive(Clone, Debug)]
pub struct NonCode {
    /// In a listing.
    pub line: Option<usize>,
    /// The text of the line, or else what it is in words.
    pub name: String,
    /// The bytes of a section.
    pub content: Vec<u8>,
}

/// What makes some lines of a listing read as they do there.
pub struct Excerpt {
    /// What goes before them.
    pub head: String,
    /// Counted from 1.
    pub lines: std::ops::Range<usize>,
    /// What goes behind them.
    pub tail: String,
}

/// What becomes of the nops with which an alignment directive pads code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// They are instructions, as in the code object.
    Read,
    /// They are left out, since an edit changes their number.
    Skipped,
}

enum Source<'a> {
    Text(Text<'a>),
    Binary(MachineCode<'a>),
    Disassembly(&'a [Disassembled<'a>]),
}

impl<'a> Reader<'a> {
    /// A reader of the one function that `lines` are, by rising address. It answers to any name.
    pub fn of_disassembly(lines: &'a [Disassembled<'a>], gpu: &'static Gpu) -> Self {
        Self { gpu, source: Source::Disassembly(lines) }
    }
}

impl Reader<'_> {
    /// Calls `read` with a reader of `body`, which is code for `gpu`.
    ///
    /// # Errors
    /// If the symbols are damaged, or the listing cannot be followed.
    pub fn with<T>(
        body: &Body,
        gpu: &'static Gpu,
        read: impl FnOnce(&Reader<'_>) -> T,
    ) -> Result<T, Fault> {
        Self::with_padding(body, gpu, Padding::Read, read)
    }

    /// The same, with a choice for a listing's padding.
    ///
    /// # Errors
    /// As for [`Self::with`].
    pub fn with_padding<T>(
        body: &Body,
        gpu: &'static Gpu,
        padding: Padding,
        read: impl FnOnce(&Reader<'_>) -> T,
    ) -> Result<T, Fault> {
        Ok(match body {
            Body::Elf(bytes) => {
                read(&Reader { gpu, source: Source::Binary(MachineCode::parse(bytes)?) })
            }
            Body::Listing(listing) => {
                let program = listing.program(Some(gpu))?;
                read(&Reader { gpu, source: Source::Text(Text::new(&program, padding)) })
            }
        })
    }

    /// For a listing without a kernel descriptor, its functions as if they were kernels. If it
    /// declares none, they are told apart by their ends and named by their labels.
    pub fn undescribed(&self) -> Vec<Kernel> {
        match &self.source {
            Source::Text(text) => text.function_names().map(Kernel::undescribed).collect(),
            Source::Binary(_) | Source::Disassembly(_) => Vec::new(),
        }
    }

    /// Each instruction of `function` that starts the address of a symbol from the program counter, with that symbol.
    pub fn addressed_symbols(&self, name: &str, function: &Function) -> Vec<(InstId, String)> {
        match &self.source {
            Source::Text(_) => {
                crate::callees::of_text(function, |at| self.spelling(function, at).into())
            }
            Source::Binary(code) => crate::callees::of_binary(code, name, function),
            Source::Disassembly(_) => Vec::new(),
        }
    }

    /// The functions that are declared as such and are none of `kernels`.
    pub fn callables(&self, kernels: &[Kernel]) -> Vec<Kernel> {
        let taken: HashSet<&[u8]> =
            kernels.iter().map(|kernel| kernel.function().as_bytes()).collect();
        let names = match &self.source {
            Source::Text(text) => text.declared_names().map(str::as_bytes).collect(),
            Source::Binary(code) => code.function_names(),
            Source::Disassembly(_) => Vec::new(),
        };
        let others = names.into_iter().filter(|name| !taken.contains(name));
        others.map(|name| Kernel::undescribed(&String::from_utf8_lossy(name))).collect()
    }

    /// Whether it is a listing of instructions that no compiler has declared to be without kernels.
    pub fn is_bare_listing(&self) -> bool {
        matches!(&self.source, Source::Text(text) if text.is_bare())
    }

    /// The code of `kernel`. Without a descriptor, it is read in the GPU's default wave size.
    ///
    /// # Errors
    /// If the GPU's instructions are not in the tables, or the code cannot be found.
    pub fn function(&self, kernel: &Kernel) -> Result<Function, Fault> {
        let described = kernel.descriptor.map(|descriptor| descriptor.wave_size);
        self.function_in(kernel, described.unwrap_or(self.gpu.default_wave_size()))
    }

    /// The code of `kernel` in `wave_size`, whatever its descriptor says.
    ///
    /// # Errors
    /// As for [`Self::function`].
    pub fn function_in(&self, kernel: &Kernel, wave_size: WaveSize) -> Result<Function, Fault> {
        let gpu = self.gpu;
        let unsupported = |reason| Fault { kind: ProblemKind::Unsupported, reason };
        let isa = Isa::of(gpu, wave_size).ok_or_else(|| match gpu.supports(wave_size) {
            true => unsupported("the instructions of gfx6 and gfx7 are not decoded".into()),
            false => unsupported(format!("{gpu} has no {wave_size}")),
        })?;
        let function = match &self.source {
            // Its symbol marks the start of whatever follows.
            Source::Binary(_) if kernel.is_stub && kernel.symbol_bytes == Some(0) => {
                Ok(Function::default())
            }
            Source::Binary(code) => Ok(binary::read(isa, code.function(kernel.function())?)),
            Source::Disassembly(lines) => Ok(disassembly::read(isa, lines)),
            Source::Text(text) => text
                .read(isa, kernel.function())
                .ok_or_else(|| unsupported("its label is not in this file".into())),
        };
        let launch_vgprs = kernel.descriptor.map_or(1, |descriptor| descriptor.workitem_id_vgprs);
        let has_preload_entry = kernel.descriptor.is_some_and(|it| it.setup.preloaded_dwords.1 > 0);
        let mut function = Function { launch_vgprs, has_preload_entry, ..function? };
        if kernel.descriptor.is_some() {
            flow::forbid_returns(&mut function);
        }
        Ok(function)
    }

    /// For each instruction of `kernel`, which was read as `function`, what is equal only for the
    /// same opcode, true operands and modifiers. Those of a listing and a code object differ.
    ///
    /// # Errors
    /// If the relocations are damaged.
    pub fn identities<'f>(
        &self,
        kernel: &Kernel,
        function: &'f Function,
    ) -> Result<IdVec<InstId, Identity<'f>>, Fault> {
        match &self.source {
            Source::Text(text) => Ok(function
                .instructions
                .ids()
                .map(|at| identity::of_text(text, function, at))
                .collect()),
            Source::Binary(code) if !function.instructions.is_empty() => {
                identity::of_binary(code, kernel.function(), function)
            }
            Source::Binary(_) => Ok(IdVec::default()),
            Source::Disassembly(_) => Err(Fault {
                kind: ProblemKind::Unsupported,
                reason: "a disassembly has no relocations to compare".into(),
            }),
        }
    }

    /// An instruction of `function` that works with its own address in a way that identities do not follow.
    ///
    /// # Errors
    /// If the relocations are damaged.
    pub fn unfollowed_address(
        &self,
        kernel: &Kernel,
        function: &Function,
    ) -> Result<Option<InstId>, Fault> {
        let code = match &self.source {
            Source::Binary(code) => Some((code, kernel.function())),
            Source::Text(_) | Source::Disassembly(_) => None,
        };
        identity::unfollowed_address(function, code)
    }

    /// The code outside `reached`, in runs without the padding at their ends.
    ///
    /// # Errors
    /// If a section is damaged.
    pub fn unreached(&self, reached: Reached) -> Result<Vec<NonCode>, Fault> {
        match &self.source {
            Source::Text(text) => Ok(reached.rest_of_listing(text.program)),
            Source::Binary(code) => Ok(reached.rest_of_sections(&code.executable_sections()?)),
            Source::Disassembly(_) => Ok(Vec::new()),
        }
    }

    /// The function `kernel` of a listing, if it can be read without the rest.
    pub fn excerpt(&self, kernel: &Kernel) -> Option<Excerpt> {
        match &self.source {
            Source::Text(text) => text.excerpt(kernel.function()),
            Source::Binary(_) | Source::Disassembly(_) => None,
        }
    }

    /// In a listing, the `.loc` that holds for a statement.
    pub fn location_statement(&self, at: StatementId) -> Option<StatementId> {
        match &self.source {
            Source::Text(text) => text.location_statement(at),
            Source::Binary(_) | Source::Disassembly(_) => None,
        }
    }

    /// All that a launch depends on besides the instructions and the counts of VGPRs: descriptors, metadata
    /// and data.
    ///
    /// # Errors
    /// If a section is damaged.
    pub fn non_code(&self) -> Result<Vec<NonCode>, Fault> {
        match &self.source {
            Source::Text(text) => Ok(text.non_code()),
            Source::Disassembly(_) => Ok(Vec::new()),
            Source::Binary(code) => {
                let named = |(name, content)| NonCode { line: None, name, content };
                Ok(code.surroundings(self.gpu)?.into_iter().map(named).collect())
            }
        }
    }

    /// The variables that make up the `total_bytes` of LDS of `kernel`, if a code object tells.
    pub fn lds_variables(
        &self,
        kernel: &Kernel,
        total_bytes: u32,
    ) -> Vec<gfxlens_object::LdsBuffer> {
        match &self.source {
            Source::Binary(code) => code.lds_variables(kernel.function(), total_bytes),
            Source::Text(_) | Source::Disassembly(_) => Vec::new(),
        }
    }

    /// Where a function starts, if it is in a code object.
    pub fn address(&self, function: &Kernel) -> Option<u64> {
        match &self.source {
            Source::Binary(code) => Some(code.function(function.function()).ok()?.address),
            Source::Text(_) | Source::Disassembly(_) => None,
        }
    }

    /// The listing, if it is one.
    pub fn program(&self) -> Option<&Program> {
        match &self.source {
            Source::Text(text) => Some(text.program),
            Source::Binary(_) | Source::Disassembly(_) => None,
        }
    }

    /// The source lines of an instruction: the innermost first, then those that it was inlined into.
    ///
    /// # Errors
    /// If the debug information is damaged.
    pub fn frames(&self, function: &Function, instruction: InstId) -> Result<Vec<Frame>, Fault> {
        match (&self.source, function.positions.get(instruction)) {
            (Source::Text(text), Some(_)) => Ok(text.frames(function.statements[instruction])),
            (Source::Binary(code), Some(Position::Address(address))) => {
                code.frames(address.wrapping_add(function.dwarf_offset))
            }
            (Source::Disassembly(lines), Some(&position)) => Ok(disassembly::find(lines, position)
                .map(|line| line.frames.clone())
                .unwrap_or_default()),
            _ => Ok(Vec::new()),
        }
    }

    /// Whether it is a code object without debug information, so that no instruction has a frame.
    pub fn lacks_lines(&self) -> bool {
        matches!(&self.source, Source::Binary(code) if code.lacks_lines())
    }

    /// Whether a listing marks an instruction as inline assembly. A code object cannot.
    pub fn is_inline_asm(&self, function: &Function, instruction: InstId) -> bool {
        matches!(&self.source, Source::Text(text) if text.program.statement(function.statements[instruction]).origin.is_inline_asm)
    }

    /// The lines that an instruction was expanded from, the innermost first. None for one that was not.
    pub fn expansion(
        &self,
        function: &Function,
        instruction: InstId,
    ) -> impl Iterator<Item = Place<'_>> {
        let statement = self.program().map(|program| (program, function.statements[instruction]));
        let expanded = statement.filter(|(program, at)| program.statement(*at).origin.is_expanded);
        expanded.into_iter().flat_map(|(program, at)| program.places(at))
    }

    /// How an instruction of a listing writes `register`, if it does so with a symbol.
    pub fn register_name(
        &self,
        function: &Function,
        instruction: InstId,
        register: Register,
    ) -> Option<String> {
        crate::text::symbolic_name(self.program()?, function.statements[instruction], register)
    }

    /// What a listing calls the place of an instruction, or else its position.
    pub fn label(&self, function: &Function, instruction: InstId) -> String {
        let position = function.positions[instruction];
        let label = match &self.source {
            Source::Text(text) => text.label_before(function.statements[instruction]),
            Source::Binary(_) | Source::Disassembly(_) => None,
        };
        label.map_or_else(|| position.to_string(), String::from)
    }

    /// An instruction as the listing has it, or else as we print it.
    pub fn spelling(&self, function: &Function, instruction: InstId) -> Cow<'_, str> {
        if let Source::Text(text) = &self.source
            && let Some(written) = text.spelling(function.statements[instruction])
        {
            return written;
        }
        let target = match function.flows[instruction] {
            Flow::Jump(target) | Flow::Branch(target) => {
                Some(function.positions[target].to_string())
            }
            _ => None,
        };
        crate::print::for_people(&function.instructions[instruction], target.as_deref()).into()
    }
}
