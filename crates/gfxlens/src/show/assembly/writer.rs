//! The text of the listing. Every reference to code goes through a label, so that it survives an edit.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Write;

use foldhash::HashMap;
use gfxlens_isa::{Decoded, PcRelative};
use gfxlens_object::directives::{DescriptorWords, Directives, ENTRY_OFFSET_WORDS};
use gfxlens_object::{Image, Kernel};
use gfxlens_target::{TargetId, WaveSize};

use super::pieces::{Content, KERNEL_ALIGNMENT_BITS, Piece, piece_at};
use crate::functions::Refusal;
use crate::notice::NoticeKind;
use crate::show::spelling::{label, push_fill, push_label, push_raw, push_words, runs};
use crate::words::text::{plural, printable};

/// The oldest version that LLVM still assembles.
const MIN_VERSION: u32 = 4;

pub(super) struct Header {
    pub origin: String,
    pub target: TargetId,
    pub version: u32,
    /// Whether no relocation is left in its code.
    pub is_linked: bool,
    pub data_symbols: usize,
    pub yaml: Option<String>,
}

pub(super) struct Written {
    pub text: String,
    /// Why the listing would not work like the code object.
    pub shortfalls: Vec<Refusal>,
}

struct Writer<'a> {
    header: &'a Header,
    pieces: &'a [Piece<'a>],
    image: &'a Image<'a>,
    text: String,
    shortfalls: Vec<Refusal>,
    labels: BTreeSet<u64>,
    /// The end of one piece is the start of the next, and gets its label once.
    last_label: Option<u64>,
}

pub(super) fn write(
    header: &Header,
    pieces: &[Piece<'_>],
    kernels: &[Kernel],
    image: &Image<'_>,
) -> Written {
    let (text, shortfalls, labels) = (String::new(), Vec::new(), labels(pieces));
    let mut writer = Writer { header, pieces, image, text, shortfalls, labels, last_label: None };
    let selected = || pieces.iter().enumerate().filter(|(_, piece)| piece.is_selected);
    selected().for_each(|(index, _)| writer.piece(index));

    // The descriptors keep their order, which is that in which every command lists the kernels.
    let ranks: HashMap<&str, usize> = kernels.iter().map(Kernel::function).zip(0..).collect();
    let mut described: Vec<_> = selected()
        .filter_map(|(_, piece)| {
            Some((ranks.get(&*piece.name()?).copied(), piece, piece.symbol?.descriptor?))
        })
        .collect();
    described.sort_by_key(|&(rank, ..)| rank);
    for (rank, piece, words) in described {
        writer.descriptor(piece, &words, rank.and_then(|rank| kernels[rank].metadata.sgprs));
    }
    if let Some(yaml) = &header.yaml {
        writer.text.extend(["\n\t.amdgpu_metadata\n", yaml, "\t.end_amdgpu_metadata\n"]);
    }
    let text = writer.opening() + &writer.text;
    Written { text, shortfalls: writer.shortfalls }
}

/// The addresses that something refers to, and at which a label can stand.
fn labels(pieces: &[Piece<'_>]) -> BTreeSet<u64> {
    let (mut wanted, mut starts) = (Vec::new(), Vec::new());
    for piece in pieces.iter().filter(|piece| piece.is_selected) {
        let content = piece.content();
        wanted.extend(content.words.iter().filter_map(|word| word.target));
        let sums = content.pc_relatives.iter().filter_map(|found| Some([found.base, found.sum?.1]));
        wanted.extend(sums.filter(|&[_, target]| callee_at(pieces, target).is_none()).flatten());
        starts.extend(content.words.iter().map(|word| word.address));
        starts.push(piece.end() - content.padding.len() as u64);
    }
    wanted.into_iter().filter(|address| starts.binary_search(address).is_ok()).collect()
}

/// The function that starts at `address`, unless the linker refuses to give a distance to it. It does so
/// for an exported symbol that another code object could replace.
fn callee_at(pieces: &[Piece<'_>], address: u64) -> Option<String> {
    let piece = &pieces[piece_at(pieces, address)?];
    let [binding, visibility] = piece.symbol.filter(|_| piece.address == address)?.linkage;
    piece.name().filter(|_| binding.is_none() || visibility.is_some()).map(|name| symbol(&name, ""))
}

/// A symbol as the assembler takes it, with `suffix` at its end.
fn symbol(name: &str, suffix: &str) -> String {
    let is_plain = !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    match is_plain {
        true => format!("{name}{suffix}"),
        false => {
            format!("\"{}{suffix}\"", printable(&name.replace('\\', "\\\\").replace('"', "\\\"")))
        }
    }
}

impl Writer<'_> {
    fn line(&mut self, text: std::fmt::Arguments<'_>) {
        let _ = writeln!(self.text, "{text}");
    }

    fn fall_short(&mut self, reason: String) {
        self.shortfalls.push((NoticeKind::Unsupported, reason));
    }

    /// The comments that say how to assemble the listing and what it lacks, and the target.
    fn opening(&mut self) -> String {
        let &Header { target, version, is_linked, data_symbols, .. } = self.header;
        let selected =
            || self.pieces.iter().filter(|piece| piece.is_selected && piece.symbol.is_some());
        let wave_sizes: BTreeSet<u32> = selected().map(|piece| piece.wave_size.lanes()).collect();
        let needs_flag =
            target.gpu().default_wave_size() == WaveSize::Wave32 && wave_sizes.contains(&64);
        if wave_sizes.len() > 1 {
            self.fall_short(
                "it has code for both wave sizes, and the assembler takes one; choose with -k"
                    .into(),
            );
        }
        if version < MIN_VERSION {
            self.fall_short(format!(
                "LLVM no longer assembles version {version}, so this is version {MIN_VERSION}"
            ));
        }
        if !is_linked {
            self.fall_short(
                "its code has relocations, which the listing lacks; link it first".into(),
            );
        }
        let mut text = format!("; From {}\n", printable(&self.header.origin));
        let flag = if needs_flag { " -mwavefrontsize64" } else { "" };
        let _ = writeln!(
            text,
            "; clang -target amdgcn-amd-amdhsa -mcpu={target}{flag} FILE.s -o FILE.co"
        );
        if data_symbols > 0 {
            let symbols = plural(data_symbols, "symbol");
            let _ = writeln!(
                text,
                "; The code object also has data with {symbols}, which this listing lacks."
            );
        }
        if !self.shortfalls.is_empty() {
            text.push_str("; Where this listing falls short of the code object:\n");
            text.extend(self.shortfalls.iter().map(|(_, why)| format!(";   {}\n", printable(why))));
        }
        let _ = writeln!(text, "\t.amdgcn_target \"amdgcn-amd-amdhsa--{target}\"");
        let _ =
            writeln!(text, "\t.amdhsa_code_object_version {}\n\t.text", version.max(MIN_VERSION));
        text
    }

    fn label(&mut self, address: u64) {
        if self.labels.contains(&address) && self.last_label.replace(address) != Some(address) {
            push_label(&mut self.text, address);
            self.text.push_str(":\n");
        }
    }

    fn linkage(&mut self, piece: &Piece<'_>, symbol: &str) {
        for directive in piece.symbol.into_iter().flat_map(|each| each.linkage).flatten() {
            self.line(format_args!("\t{directive} {symbol}"));
        }
    }

    fn piece(&mut self, index: usize) {
        let piece = &self.pieces[index];
        let (content, name) = (piece.content(), piece.name().map(|name| symbol(&name, "")));
        if let Some(name) = &name {
            self.text.push('\n');
            self.linkage(piece, name);
            let bits = if piece.is_kernel() { alignment_bits(piece) } else { 2 };
            self.line(format_args!("\t.p2align {bits}\n\t.type {name},@function\n{name}:"));
        }
        self.instructions(piece, &content);
        let code_end = piece.end() - content.padding.len() as u64;
        let next = self.pieces.get(index + 1).filter(|next| next.is_selected);
        // A label at the start of the next function belongs behind that function's alignment.
        if next.is_none_or(|next| next.address != code_end || next.symbol.is_none()) {
            self.label(code_end);
        }
        match (name, piece.symbol.map_or(0, |symbol| symbol.size_bytes)) {
            (None, _) | (_, 0) => {}
            (Some(name), bytes) if bytes == piece.bytes.len() as u64 => {
                self.line(format_args!("\t.size {name}, .-{name}"));
            }
            (Some(name), bytes) => self.line(format_args!("\t.size {name}, {bytes}")),
        }
        self.padding(content.padding, next);
    }

    /// Padding that aligns the next function becomes an alignment, so that it adapts to an edit.
    fn padding(&mut self, padding: &[u8], next: Option<&Piece<'_>>) {
        let mut runs = runs(padding).peekable();
        while let Some((count, word)) = runs.next() {
            let bits = next.filter(|_| runs.peek().is_none()).map_or(0, alignment_bits);
            if 4 * count < 1 << bits {
                self.line(format_args!("\t.p2alignl {bits}, {word:#010x}"));
            } else {
                self.text.push('\t');
                push_fill(&mut self.text, count, word);
                self.text.push('\n');
            }
        }
    }

    fn instructions(&mut self, piece: &Piece<'_>, content: &Content<'_>) {
        // An unlinked file has placeholders instead of distances, which one shortfall says.
        let pc_relatives = if self.header.is_linked { &content.pc_relatives[..] } else { &[] };
        let by_address: HashMap<u64, &PcRelative> = (pc_relatives.iter())
            .map(|found| (found.sum.map_or(found.address, |(carrier, _)| carrier), found))
            .collect();
        let mut problems: Vec<(NoticeKind, u64, Cow<'_, str>)> = Vec::new();
        for word in &content.words {
            self.label(word.address);
            self.text.push('\t');
            if let Some((kind, problem)) =
                self.instruction(piece, word, by_address.get(&word.address))
            {
                self.text.extend([" ; ", &printable(&problem)]);
                problems.push((kind, word.address, problem));
            }
            self.text.push('\n');
        }
        for kind in [NoticeKind::Undecoded, NoticeKind::Unsupported] {
            let mut of_kind = problems.iter().filter(|problem| problem.0 == kind);
            if let Some((_, address, problem)) = of_kind.next() {
                let name = piece.name().unwrap_or("code without a symbol".into());
                let more = match of_kind.count() {
                    0 => String::new(),
                    more => format!(" ({} marked too)", plural(more, "other line")),
                };
                self.shortfalls.push((kind, format!("{name}: {address:#x}: {problem}{more}")));
            }
        }
    }

    /// Writes `word`, and returns what is wrong with it.
    fn instruction(
        &mut self,
        piece: &Piece<'_>,
        word: &Decoded,
        pc_relative: Option<&&PcRelative>,
    ) -> Option<(NoticeKind, Cow<'static, str>)> {
        let bytes =
            &piece.bytes[(word.address - piece.address) as usize..][..word.size_bytes.into()];
        let Some(instruction) = &word.instruction else {
            push_raw(&mut self.text, bytes);
            return Some((NoticeKind::Undecoded, "this word is no known instruction".into()));
        };
        if piece.isa.assembler_refuses(instruction) {
            push_words(&mut self.text, bytes);
            self.text.push_str(" ; LLVM refuses ");
            piece.isa.print(instruction, None, &mut self.text);
            return None;
        }
        let branch_label = word.target.filter(|target| self.labels.contains(target)).map(label);
        let start = self.text.len();
        piece.isa.print(instruction, branch_label.as_deref(), &mut self.text);
        let problem = match pc_relative.map(|found| (found.base, found.sum)) {
            None if word.target.is_some() && branch_label.is_none() => {
                "this branch goes to no instruction, so it holds only while no code moves".into()
            }
            None => return None,
            Some((_, Some((_, target)))) if piece_at(self.pieces, target).is_none() => {
                let section = self.image.section_at(target).unwrap_or("no section".into());
                format!("this is the address of data ({target:#x}, in {section}), which the listing lacks")
                    .into()
            }
            Some((base, sum)) => {
                match sum.and_then(|(_, target)| self.distance(word, base, target)) {
                    Some(distance) => {
                        let last_operand =
                            self.text[start..].rfind(' ').map_or(start, |at| start + at + 1);
                        self.text.replace_range(last_operand.., &distance);
                        return None;
                    }
                    None => {
                        "an address is computed from here in a way that no label expresses".into()
                    }
                }
            }
        };
        Some((NoticeKind::Unsupported, problem))
    }

    /// The literal of `word` as an expression for the distance from `base` to `target`.
    fn distance(&self, word: &Decoded, base: u64, target: u64) -> Option<String> {
        if let Some(callee) = callee_at(self.pieces, target) {
            // As compilers write it. A relocation counts from the literal, which follows the first word.
            let relocation = if word.size_bytes > 8 { "rel64" } else { "rel32@lo" };
            let addend = (word.address + 4).wrapping_sub(base).cast_signed();
            return Some(format!("{callee}@{relocation}{addend:+}"));
        }
        self.labels.contains(&target).then(|| format!("{}-{}", label(target), label(base)))
    }

    fn descriptor(&mut self, piece: &Piece<'_>, words: &DescriptorWords, sgprs: Option<u32>) {
        let name = piece.name().unwrap_or_default();
        let (code, descriptor) = (symbol(&name, ""), symbol(&name, ".kd"));
        self.text.push_str("\n\t.rodata\n\t.p2align 6\n");
        if let Some(directives) = Directives::of(words, self.header.target.gpu(), sgprs) {
            if directives.drops_sgpr_count {
                self.text.push_str(
                    "\t; The descriptor's count of SGPRs, which this GPU ignores, becomes 0.\n",
                );
            }
            self.line(format_args!("\t.amdhsa_kernel {code}"));
            for (key, value) in directives.values {
                self.line(format_args!("\t\t.amdhsa_{key} {value}"));
            }
            return self.text.push_str("\t.end_amdhsa_kernel\n");
        }
        self.text.push_str("\t; No .amdhsa_ directives give these bytes.\n");
        self.linkage(piece, &descriptor);
        self.line(format_args!(
            "\t.type {descriptor},@object\n\t.size {descriptor}, 64\n{descriptor}:"
        ));
        for (index, word) in words.iter().enumerate() {
            if index == ENTRY_OFFSET_WORDS.start {
                self.line(format_args!("\t.quad {code}-{descriptor}"));
            } else if !ENTRY_OFFSET_WORDS.contains(&index) {
                self.line(format_args!("\t.long {word:#010x}"));
            }
        }
    }
}

fn alignment_bits(piece: &Piece<'_>) -> u32 {
    piece.address.trailing_zeros().min(KERNEL_ALIGNMENT_BITS)
}
