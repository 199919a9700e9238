//! What tells apart the compilations of one Triton kernel, which all have its name.

use foldhash::HashMap;

use super::label::{bare_name, label, label_from};
use super::text::{columns, printable};
use crate::KernelRecord;

/// Its tiles and its options, such as `64x32xf16` and `num_warps=8`.
fn traits(kernel: &KernelRecord) -> Vec<String> {
    let tiles = kernel.triton_tiles.iter().flat_map(|tiles| tiles.split(' ').map(String::from));
    tiles.chain(options(kernel)).collect()
}

/// Those that Triton's JSON states, such as `num_warps=8`.
pub(crate) fn options(kernel: &KernelRecord) -> impl Iterator<Item = String> {
    let of_dots = [("matrix_instr_nonkdim", kernel.matrix_instr_nonkdim), ("kpack", kernel.kpack)];
    let all = kernel.triton_options().into_iter().chain(of_dots);
    all.filter_map(|(name, value)| Some(format!("{name}={}", value?)))
}

/// Whether `pattern` has only traits of the kernel, perhaps after its name, as a table shows them.
pub(crate) fn describes(pattern: &str, kernel: &KernelRecord) -> bool {
    let (traits, mut words) = (traits(kernel), pattern.split_whitespace().peekable());
    words.next_if_eq(&kernel.name.as_str());
    words.peek().is_some() && words.all(|word| traits.iter().any(|each| each == word))
}

/// The Triton kernels that were read, by name.
#[derive(Clone, Default)]
pub(crate) struct Variants {
    by_name: HashMap<String, Namesakes>,
    /// Whether more may follow, so that any trait may turn out to be shared.
    is_open: bool,
}

#[derive(Clone)]
struct Namesakes {
    /// The traits that all have.
    common: Vec<String>,
    /// For each set of traits, the hash of the one compilation that has it. `None` if several do.
    owners: HashMap<Vec<String>, Option<String>>,
}

impl Variants {
    pub fn of<'a>(kernels: impl IntoIterator<Item = &'a KernelRecord>) -> Self {
        let mut variants = Self::default();
        kernels.into_iter().for_each(|kernel| variants.add(kernel));
        variants
    }

    /// For a table that is printed before all kernels are read.
    pub fn left_open(self) -> Self {
        Self { is_open: true, ..self }
    }

    pub fn add(&mut self, kernel: &KernelRecord) {
        let Some(hash) = &kernel.triton_hash else { return };
        let traits = traits(kernel);
        let first = || Namesakes { common: traits.clone(), owners: HashMap::default() };
        let namesakes = self.by_name.entry(kernel.name.clone()).or_insert_with(first);
        namesakes.common.retain(|each| traits.contains(each));
        namesakes.owners.entry(traits).or_insert(Some(hash.clone())).take_if(|owner| owner != hash);
    }

    /// Those of `all` that not every namesake of the kernel has.
    pub fn rare(
        &self,
        kernel: &KernelRecord,
        all: impl IntoIterator<Item = String>,
    ) -> Vec<String> {
        let common = self.by_name.get(&kernel.name).map_or(&[][..], |each| &each.common);
        all.into_iter().filter(|each| !common.contains(each)).collect()
    }

    /// As [`label`], but a Triton kernel has what sets it apart, and its ID only if that is not enough.
    pub fn label(&self, kernel: &KernelRecord, max_columns: usize, is_ambiguous: bool) -> String {
        let Some(hash) = kernel.triton_hash.as_deref() else {
            return label(kernel, max_columns, is_ambiguous);
        };
        let traits = traits(kernel);
        let owners = self.by_name.get(&kernel.name).map(|each| &each.owners);
        let is_alone = owners.and_then(|owners| owners.get(&traits)).is_some_and(Option::is_some);
        let rare = self.rare(kernel, traits);
        let is_told = is_alone
            && !self.is_open
            && (!rare.is_empty() || owners.is_some_and(|all| all.len() == 1));
        let text = [vec![bare_name(kernel)], rare].concat().join(" ");
        let fits = columns(&printable(&text)) <= max_columns;
        label_from(
            &text,
            &kernel.name,
            Some(hash).filter(|_| !is_told || !fits),
            max_columns,
            false,
        )
    }
}
