//! Labels, addresses and raw words as text. Millions of lines pass through here, so the numbers are
//! written without `format!`.

use std::fmt::Write;

/// At least `min_digits` of them, without `0x`.
#[inline]
fn push_hex(out: &mut String, value: u64, min_digits: usize) {
    for place in (0..hex_digits(value).max(min_digits)).rev() {
        out.push(char::from(hex_digit(value, place)));
    }
}

/// The last digit has the `place` 0, and the first at most 15.
#[inline]
pub(crate) fn hex_digit(value: u64, place: usize) -> u8 {
    b"0123456789abcdef"[(value >> (4 * place) & 15) as usize]
}

pub(crate) fn hex_digits(value: u64) -> usize {
    value.checked_ilog2().map_or(1, |bit| bit as usize / 4 + 1)
}

/// A code object has no labels, so each is named after its address.
pub(super) fn push_label(out: &mut String, address: u64) {
    out.push_str(".L");
    push_hex(out, address, 1);
}

pub(super) fn label(address: u64) -> String {
    let mut label = String::new();
    push_label(&mut label, address);
    label
}

/// The directive for a word that is no instruction, or for the few bytes behind the last word.
pub(super) fn push_raw(out: &mut String, bytes: &[u8]) {
    if let Some(word) = bytes.get(..4) {
        return push_words(out, word);
    }
    for (index, &byte) in bytes.iter().enumerate() {
        out.push_str(if index == 0 { ".byte 0x" } else { ", 0x" });
        push_hex(out, byte.into(), 2);
    }
}

pub(super) fn push_words(out: &mut String, bytes: &[u8]) {
    for (index, &word) in bytes.as_chunks().0.iter().enumerate() {
        out.push_str(if index == 0 { ".long 0x" } else { ", 0x" });
        push_hex(out, u32::from_le_bytes(word).into(), 8);
    }
}

pub(super) fn push_fill(out: &mut String, count: usize, word: u32) {
    let _ = write!(out, ".fill {count}, 4, {word:#010x}");
}

/// Each word of `padding` with how often it repeats.
pub(super) fn runs(padding: &[u8]) -> impl Iterator<Item = (usize, u32)> {
    let (words, _) = padding.as_chunks::<4>();
    words.chunk_by(PartialEq::eq).map(|run| (run.len(), u32::from_le_bytes(run[0])))
}
