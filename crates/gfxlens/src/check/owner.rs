//! What findings are about, and which waivers name it.

use std::sync::Arc;

use gfxlens_object::Place;

use super::{CheckOptions, Finding, Rule, Severity};
use crate::functions::Visit;
use crate::scan::ModuleScan;

/// A kernel, a function or a whole module. It outlives the walk over its module.
pub(crate) struct Owner {
    place: Place,
    target: Arc<str>,
    name: Option<Arc<str>>,
    demangled: Option<Arc<str>>,
    triton_hash: Option<Arc<str>>,
    pub(super) is_function: bool,
    /// The places of the waivers whose kernel and GPU it has.
    pub(super) waivers: Vec<usize>,
}

impl Owner {
    pub fn of(visit: &Visit<'_>, options: &CheckOptions) -> Self {
        let (name, triton_hash) = (&visit.entry.symbol.name, visit.record.triton_hash.as_deref());
        let owner = Self::new(visit.module, options, Some(name), triton_hash);
        Self { is_function: visit.entry.is_callee(), ..owner }
    }

    /// Without a `name`, it is the module.
    pub(super) fn new(
        module: &ModuleScan<'_>,
        options: &CheckOptions,
        name: Option<&str>,
        triton_hash: Option<&str>,
    ) -> Self {
        let named = options.waivers.iter().map(|waiver| (&waiver.kernel, waiver.gpu));
        Self {
            place: module.code.place.clone(),
            target: module.target.clone(),
            name: name.map(Arc::from),
            demangled: name.and_then(|name| module.demangled(name)),
            triton_hash: triton_hash.map(Arc::from),
            is_function: false,
            waivers: module.waivers_of(named, name, triton_hash),
        }
    }

    /// A finding that says nothing yet but whose it is.
    pub(super) fn blank(&self, rule: Rule, severity: Severity) -> Finding {
        Finding {
            file: self.place.file.clone(),
            member: self.place.member.clone(),
            bundle: self.place.bundle,
            target: self.target.clone(),
            name: self.name.clone(),
            demangled: self.demangled.clone(),
            triton_hash: self.triton_hash.clone(),
            is_function: self.is_function,
            ..Finding::blank(rule, severity)
        }
    }
}
