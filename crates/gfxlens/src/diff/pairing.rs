//! Which kernel is which. A name is not unique, and not stable between builds.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::name::{demangle, plain_style};
use crate::scan::KernelRecord;

/// Beyond this many possible pairs, kernels of one name are paired in their order.
const MAX_COMPARED_PAIRS: usize = 1 << 16;

/// Type names such as `bf16f32` are shorter.
const MIN_HASH_DIGITS: usize = 12;

/// Indices into the two lists.
pub(super) struct Pairs {
    pub matched: Vec<(usize, usize)>,
    pub vanished: Vec<usize>,
    pub added: Vec<usize>,
}

/// All that `diff` calls the resources of a kernel.
pub(super) fn resources(kernel: &KernelRecord) -> [Option<u32>; 15] {
    [
        kernel.vgprs,
        kernel.agprs,
        kernel.sgprs,
        kernel.lds_bytes,
        kernel.scratch_bytes,
        kernel.vgpr_spills,
        kernel.sgpr_spills,
        kernel.dynamic_stack.map(u32::from),
        kernel.vgprs_requested,
        kernel.lds_bytes_requested,
        kernel.scratch_bytes_requested,
        kernel.dynamic_lds_bytes,
        kernel.wave_size_requested,
        kernel.workgroups_per_unit,
        Some(kernel.workgroup_size),
    ]
}

/// The options of a Triton compilation that its JSON states.
fn variant(kernel: &KernelRecord) -> [Option<u32>; 4] {
    [kernel.num_warps, kernel.num_stages, kernel.num_ctas, kernel.waves_per_eu]
}

/// The file without the folder of the build. Triton's files all have the kernel's name.
fn place(kernel: &KernelRecord) -> Option<&str> {
    let path = kernel.member.as_ref().unwrap_or(&kernel.file);
    path.rsplit(['/', '\\']).nth(kernel.triton_hash.is_some().into())
}

fn gpu(kernel: &KernelRecord) -> Option<&str> {
    kernel.target.split(':').next()
}

/// The C++ name without version namespaces such as `ROCPRIM_400500_NS`, and without hashes.
fn normalised(name: &str) -> String {
    let is_hash = |part: &&str| {
        part.len() >= MIN_HASH_DIGITS
            && part.bytes().all(|c| c.is_ascii_hexdigit())
            && part.contains(|c: char| c.is_alphabetic())
    };
    let is_version = |word: &str| {
        word.strip_suffix("_NS").is_some_and(|stem| stem.ends_with(|c: char| c.is_ascii_digit()))
    };
    let text = demangle(name, plain_style());
    // What follows a dot is the linker's, as in `.intern.HASH` and `.llvm.NUMBER`.
    let end = [".intern.", ".static.", ".llvm.", ".__uniq."]
        .iter()
        .filter_map(|mark| text.find(mark))
        .min();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut result, mut rest) = (String::new(), &text[..end.unwrap_or(text.len())]);
    while !rest.is_empty() {
        let (word, tail) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        let marks;
        (marks, rest) = tail.split_at(tail.find(is_word).unwrap_or(tail.len()));
        match marks.strip_prefix("::").filter(|_| is_version(word)) {
            Some(marks) => result.push_str(marks),
            None => {
                result.extend(
                    word.split_inclusive('_').filter(|part| !is_hash(&part.trim_end_matches('_'))),
                );
                result.push_str(marks);
            }
        }
    }
    result
}

fn distance(old: &KernelRecord, new: &KernelRecord) -> u64 {
    let both = resources(old).into_iter().zip(resources(new));
    let relative = both.map(|(old, new)| {
        let (old, new) = (u64::from(old.unwrap_or(0)), u64::from(new.unwrap_or(0)));
        1000 * old.abs_diff(new) / old.max(new).max(1)
    });
    relative.sum()
}

struct Matcher<'a> {
    sides: [&'a [KernelRecord]; 2],
    open: [Vec<usize>; 2],
    matched: Vec<(usize, usize)>,
}

impl<'a> Matcher<'a> {
    /// Pairs the open kernels that have the same key, the most alike first.
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a KernelRecord) -> K) {
        if self.open.iter().any(Vec::is_empty) {
            return;
        }
        let mut groups: HashMap<K, [Vec<usize>; 2]> = HashMap::default();
        for side in 0..2 {
            for at in std::mem::take(&mut self.open[side]) {
                groups.entry(key(&self.sides[side][at])).or_default()[side].push(at);
            }
        }
        let mut is_taken = self.sides.map(|side| vec![false; side.len()]);
        for [olds, news] in groups.into_values() {
            let mut candidates: Vec<(usize, usize)> = match olds.len().saturating_mul(news.len()) {
                ..=MAX_COMPARED_PAIRS => {
                    olds.iter().flat_map(|&old| news.iter().map(move |&new| (old, new))).collect()
                }
                _ => olds.iter().copied().zip(news.iter().copied()).collect(),
            };
            candidates.sort_by_cached_key(|&(old, new)| {
                distance(&self.sides[0][old], &self.sides[1][new])
            });
            for (old, new) in candidates {
                if !is_taken[0][old] && !is_taken[1][new] {
                    (is_taken[0][old], is_taken[1][new]) = (true, true);
                    self.matched.push((old, new));
                }
            }
            for (side, all) in [olds, news].into_iter().enumerate() {
                self.open[side].extend(all.into_iter().filter(|&at| !is_taken[side][at]));
            }
        }
        self.open.iter_mut().for_each(|open| open.sort_unstable());
    }
}

pub(super) fn pair(old: &[KernelRecord], new: &[KernelRecord]) -> Pairs {
    // Most of two builds is the same, and in the same order.
    let is_same = |(old, new): &(&KernelRecord, &KernelRecord)| {
        (&old.name, &old.target, variant(old), resources(old))
            == (&new.name, &new.target, variant(new), resources(new))
    };
    let same = old.iter().zip(new).take_while(is_same).count();
    let mut matcher = Matcher {
        sides: [old, new],
        open: [old, new].map(|side| (same..side.len()).collect()),
        matched: (0..same).map(|at| (at, at)).collect(),
    };
    matcher.by(|k| (&k.target, &k.name, variant(k), place(k), resources(k)));
    matcher.by(|k| (&k.target, &k.name, variant(k), place(k)));
    matcher.by(|k| (&k.target, &k.name, variant(k), resources(k)));
    matcher.by(|k| (&k.target, &k.name, variant(k), k.dynamic_lds_bytes));
    matcher.by(|k| (&k.target, &k.name, variant(k)));

    let mut names: HashMap<&str, Arc<str>> = HashMap::default();
    if matcher.open.iter().all(|open| !open.is_empty()) {
        for (side, open) in [old, new].into_iter().zip(&matcher.open) {
            for name in open.iter().map(|&at| side[at].name.as_str()) {
                names.entry(name).or_insert_with(|| normalised(name).into());
            }
        }
    }
    let name = |kernel: &KernelRecord| names.get(kernel.name.as_str());
    matcher.by(|k| (&k.target, name(k), variant(k)));
    matcher.by(|k| (gpu(k), name(k), variant(k)));
    matcher.by(|k| (gpu(k), name(k)));

    let Matcher { open: [mut vanished, added], mut matched, .. } = matcher;
    matched.sort_unstable();
    // A library has a copy of a template for each source file that uses it. One is enough.
    let copy = |at: usize| (&old[at].file, &old[at].target, &old[at].name);
    if !vanished.is_empty() {
        let kept: HashSet<_> = matched.iter().map(|&(at, _)| copy(at)).collect();
        vanished.retain(|&at| old[at].triton_hash.is_some() || !kept.contains(&copy(at)));
    }
    Pairs { matched, vanished, added }
}

#[cfg(test)]
mod tests {
    use super::normalised;

    #[test]
    fn versions_and_hashes_are_no_part_of_a_name() {
        for (one, other) in [
            ("_ZN7rocprim17ROCPRIM_400000_NS1fIiEEvT_", "_ZN7rocprim17ROCPRIM_400500_NS1fIiEEvT_"),
            ("_ZN7rocprim1fIiEEvT_", "_ZN7rocprim17ROCPRIM_400500_NS1fIiEEvT_"),
            ("_ZL1fv.intern.9b1c", "_ZL1fv.intern.77aa"),
            ("k.llvm.123", "k"),
            ("gemm_3fa94c07d1b2e6f0", "gemm_90bc11d7a2e45f38"),
        ] {
            assert_eq!(normalised(one), normalised(other));
        }
        for (one, other) in
            [("_Z1fILi1EEvv", "_Z1fILi2EEvv"), ("k_bf16f32", "k_f16f32"), ("k_1", "k_2")]
        {
            assert_ne!(normalised(one), normalised(other));
        }
    }
}
