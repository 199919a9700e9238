//! What the tasks for the functions of one module share.

use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use gfxlens_isa::Function;
use gfxlens_object::{Body, Fault, FunctionBytes, Image, Kernel, MachineCode};

use super::lines::Lines;
use crate::sources::Frames;

/// Each part is read when a task first asks for it, since `-k` leaves most modules without a task.
pub(super) struct Shared<'a> {
    body: &'a Body,
    /// Hand-written kernels may have a symbol that is not marked as a function.
    kernel_symbols: Vec<String>,
    functions: OnceLock<Functions<'a>>,
    /// For source lines. It parses the debug information as it goes, so threads take turns.
    debug_information: OnceLock<Option<Mutex<MachineCode<'a>>>>,
}

#[derive(Default)]
pub(super) struct Functions<'a> {
    by_name: HashMap<Box<str>, FunctionBytes<'a>>,
    /// Those that are no kernels.
    callees: HashMap<u64, Box<str>>,
    pub may_have_source_lines: bool,
}

impl<'a> Functions<'a> {
    /// `None` in a listing.
    pub fn bytes_of(&self, symbol: &Kernel) -> Option<FunctionBytes<'a>> {
        let found = *self.by_name.get(symbol.function())?;
        // The symbol of an empty kernel marks the start of whatever follows.
        let is_empty = symbol.is_stub && symbol.symbol_bytes == Some(0);
        Some(if is_empty { FunctionBytes { bytes: &[], ..found } } else { found })
    }

    pub fn callee_at(&self, address: u64) -> Option<&str> {
        self.callees.get(&address).map(|name| &**name)
    }
}

impl<'a> Shared<'a> {
    pub fn new(body: &'a Body, kernels: &[Kernel]) -> Self {
        Self {
            body,
            kernel_symbols: kernels.iter().map(|kernel| kernel.function().into()).collect(),
            functions: OnceLock::new(),
            debug_information: OnceLock::new(),
        }
    }

    /// Damaged symbols give none. The reader of the instructions names that damage.
    pub fn functions(&self) -> &Functions<'a> {
        self.functions.get_or_init(|| match self.body {
            Body::Listing(_) => Functions { may_have_source_lines: true, ..Functions::default() },
            Body::Elf(bytes) => self.read_functions(bytes).unwrap_or_default(),
        })
    }

    fn read_functions(&self, bytes: &'a [u8]) -> Result<Functions<'a>, Fault> {
        let code = MachineCode::parse(bytes)?;
        let may_have_source_lines = Image::parse(bytes)?.has_debug_information();
        let mut functions = Functions { may_have_source_lines, ..Functions::default() };
        for name in &self.kernel_symbols {
            functions
                .by_name
                .extend(code.function(name).map(|found| (name.as_str().into(), found)));
        }
        for name in code.function_names().into_iter().map(String::from_utf8_lossy) {
            if !functions.by_name.contains_key(&*name)
                && let Ok(found) = code.function(&name)
            {
                functions.callees.insert(found.address, (*name).into());
                functions.by_name.insert(name.into(), found);
            }
        }
        Ok(functions)
    }

    /// `None` in a listing, or if the debug information is damaged.
    pub fn lines(
        &self,
        function: &Function,
        code: FunctionBytes<'_>,
        choice: Frames,
    ) -> Option<Lines> {
        let Body::Elf(bytes) = self.body else { return None };
        let module =
            self.debug_information.get_or_init(|| MachineCode::parse(bytes).ok().map(Mutex::new));
        let module = module.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        Lines::by_rows(function, &module, code, choice).ok()
    }
}
