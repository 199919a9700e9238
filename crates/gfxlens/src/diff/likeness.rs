//! What two kernels can have in common: their name, their file, their options and their resources.

use crate::name::{demangle, plain_style};
use crate::scan::KernelRecord;

/// Type names such as `bf16f32` are shorter.
const MIN_HASH_DIGITS: usize = 12;

/// Other tiles outweigh any difference in resources.
const TILE_WEIGHT: f64 = 1e4;
/// A stub is unlike any kernel with code.
const STUB_WEIGHT: f64 = 1e2;

/// All that `diff` calls the resources of a kernel.
pub(super) fn resources(kernel: &KernelRecord) -> [Option<u32>; 16] {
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
        kernel.cu_mode.map(u32::from),
        kernel.workgroups_per_unit,
        Some(kernel.workgroup_size),
    ]
}

pub(super) fn variant(kernel: &KernelRecord) -> [Option<u32>; 4] {
    kernel.triton_options().map(|(_, value)| value)
}

/// Gives a kernel's file without the folders that all of `side` have in common, and its member.
pub(super) fn places<'a>(
    side: &'a [KernelRecord],
) -> impl Fn(&'a KernelRecord) -> (&'a str, Option<&'a str>) {
    let first = side.first().map_or("", |kernel| &kernel.file);
    let others = side.iter().filter(|kernel| *kernel.file != *first);
    let shared = others
        .map(|kernel| kernel.file.bytes().zip(first.bytes()).take_while(|(a, b)| a == b).count());
    let is_separator = |byte: &u8| b"/\\".contains(byte);
    let start = shared.min().map_or(first.len(), |bytes| {
        first.as_bytes()[..bytes].iter().rposition(is_separator).map_or(0, |at| at + 1)
    });
    move |kernel| (&kernel.file[start..], kernel.member.as_deref())
}

/// The last part of the file or member. Triton's files all have the kernel's name.
pub(super) fn file_name(kernel: &KernelRecord) -> Option<&str> {
    let path = kernel.member.as_ref().unwrap_or(&kernel.file);
    path.rsplit(['/', '\\']).nth(kernel.triton_hash.is_some().into())
}

/// The C++ name without version namespaces such as `ROCPRIM_400500_NS`, and without hashes.
pub(super) fn normalised(name: &str) -> String {
    without_versions(&demangle(name, plain_style()))
}

pub(super) fn without_versions(text: &str) -> String {
    let is_hash = |part: &&str| {
        part.len() >= MIN_HASH_DIGITS
            && part.bytes().all(|c| c.is_ascii_hexdigit())
            && part.contains(|c: char| c.is_alphabetic())
    };
    let is_version = |word: &str| {
        word.strip_suffix("_NS").is_some_and(|stem| stem.ends_with(|c: char| c.is_ascii_digit()))
    };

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

/// A sum of squared logarithms: if all kernels of a name grow alike, the best pairing stays the same.
pub(super) fn distance(old: &KernelRecord, new: &KernelRecord) -> f64 {
    // Without the offset, going from 0 to a few bytes would outweigh all else.
    let size = |count: Option<u32>| (f64::from(count.unwrap_or(0)) + 16.0).ln();
    let both = resources(old).into_iter().zip(resources(new));
    let by_resources: f64 = both.map(|(old, new)| (size(old) - size(new)).powi(2)).sum();
    let lacking = |one: &str, other: &str| {
        one.split(' ').filter(|&tile| other.split(' ').all(|each| each != tile)).count() as f64
    };
    let tiles = old.triton_tiles.as_ref().zip(new.triton_tiles.as_ref());
    by_resources
        + if old.stub == new.stub { 0.0 } else { STUB_WEIGHT }
        + tiles.map_or(0.0, |(old, new)| TILE_WEIGHT * (lacking(old, new) + lacking(new, old)))
}

/// Whether two Triton kernels of one name may be the same variant.
pub(super) fn is_like_variant(one: &KernelRecord, other: &KernelRecord) -> bool {
    let tiles = one.triton_tiles.as_ref().zip(other.triton_tiles.as_ref());
    variant(one) == variant(other)
        && tiles
            .map_or(one.dynamic_lds_bytes == other.dynamic_lds_bytes, |(one, other)| one == other)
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
