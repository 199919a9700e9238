//! One way to read the functions of a listing or a code object.

use std::borrow::Cow;

use gfxlens_asm::{Listing, Program};
use gfxlens_object::{Body, Fault, Frame, Kernel, MachineCode, ProblemKind};
use gfxlens_target::Gpu;

use crate::binary;
use crate::function::{Function, Position};
use crate::table::Isa;
use crate::text::Text;

/// Reads the functions of one listing or code object.
pub struct Reader<'a> {
    gpu: &'static Gpu,
    source: Source<'a>,
}

enum Source<'a> {
    Text(Text<'a>),
    Binary(MachineCode<'a>),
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
        if let Body::Elf(bytes) = body {
            return Ok(read(&Reader { gpu, source: Source::Binary(MachineCode::parse(bytes)?) }));
        }
        let text = body.text().unwrap_or_default();
        let listing = Listing::parse(&text);
        let program = Program::new(&listing, Some(gpu))?;
        Ok(read(&Reader { gpu, source: Source::Text(Text::new(&program)) }))
    }

    /// For a listing without a kernel descriptor, its functions as if they were kernels. If it
    /// declares none, all its instructions are one, named by its first label.
    pub fn undescribed(&self) -> Vec<Kernel> {
        match &self.source {
            Source::Text(text) => text.function_names().map(Kernel::undescribed).collect(),
            Source::Binary(_) => Vec::new(),
        }
    }

    /// The code of `kernel`. Without a descriptor, it is read in the GPU's default wave size.
    ///
    /// # Errors
    /// If the GPU's instructions are not in the tables, or the code cannot be found.
    pub fn function(&self, kernel: &Kernel) -> Result<Function, Fault> {
        let gpu = self.gpu;
        let wave_size =
            kernel.descriptor.map_or(gpu.default_wave_size(), |descriptor| descriptor.wave_size);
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
            Source::Text(text) => text.read(isa, kernel.function()).ok_or_else(|| {
                unsupported("its label is not in this file; assemble the file first".into())
            }),
        };
        let launch_vgprs = kernel.descriptor.map_or(1, |descriptor| descriptor.workitem_id_vgprs);
        Ok(Function { launch_vgprs, ..function? })
    }

    /// The source lines of an instruction: the innermost first, then those that it was inlined into.
    ///
    /// # Errors
    /// If the debug information is damaged.
    pub fn frames(&self, function: &Function, instruction: usize) -> Result<Vec<Frame>, Fault> {
        match (&self.source, function.positions.get(instruction)) {
            (Source::Text(text), Some(&Position::Line(line))) => Ok(text.frames(line)),
            (Source::Binary(code), Some(Position::Address(address))) => {
                code.frames(address.wrapping_add(function.dwarf_offset))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// What a listing calls the place of an instruction, or else its position.
    pub fn label(&self, function: &Function, instruction: usize) -> String {
        let position = function.positions[instruction];
        let label = match (&self.source, position) {
            (Source::Text(text), Position::Line(line)) => text.label_before(line),
            _ => None,
        };
        label.map_or_else(|| position.to_string(), String::from)
    }

    /// An instruction as the listing has it, or else as we print it.
    pub fn spelling(&self, function: &Function, instruction: usize) -> Cow<'_, str> {
        match (&self.source, function.positions[instruction]) {
            (Source::Text(text), Position::Line(line)) => text.line(line).into(),
            _ => crate::spelling::spell(function, instruction, self.gpu.isa_version().0).into(),
        }
    }
}
