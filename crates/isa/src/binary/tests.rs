//! The decoder against LLVM's disassembler, whose text goes through our text reader.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use gfxlens_asm::{Listing, Program};
use gfxlens_target::{Gpu, WaveSize};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::encoding::Encoding;
use crate::instruction::{Instruction, Value};
use crate::modifier::Modifier;
use crate::opcode::{Flags, Role};
use crate::table::Isa;
use crate::table::tests::all;
use crate::text::Parser;

/// An encoding with `noise` in its fields.
#[derive(Clone, Copy)]
struct Word {
    encoding: &'static Encoding,
    noise: u128,
}

impl Word {
    /// With a literal behind it, in case an operand asks for one.
    fn bytes(self) -> Vec<u8> {
        let word = (self.encoding.base ^ self.noise).to_le_bytes();
        [
            &word[..self.encoding.layout.size_bytes.into()],
            &[0x78, 0x56, 0, 0, 0x11, 0x22, 0x33, 0x44],
        ]
        .concat()
    }
}

/// Each encoding three times, with ever fewer bits set.
fn sample(isa: &'static Isa) -> Vec<Word> {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let cases =
        isa.decoder().encodings().flat_map(|encoding| [1, 2, 3].map(|rounds| (encoding, rounds)));
    let word = |((encoding, mask), rounds): ((&'static Encoding, u128), _)| {
        let free = !mask & u128::MAX >> (128 - 8 * encoding.layout.size_bytes);
        Word { encoding, noise: (0..rounds).fold(free, |bits, _| bits & rng.random::<u128>()) }
    };
    cases.map(word).collect()
}

/// For each word, its length and text. `None` if that LLVM does not know the GPU.
fn disassemble(gpu: &Gpu, wave_size: WaveSize, words: &[Word]) -> Option<Vec<(usize, String)>> {
    let mut command = Command::new("python3");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/disassemble.py"));
    command.args([gpu.name(), &wave_size.lanes().to_string()]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let hex = |word: &Word| {
        word.bytes().iter().map(|byte| format!("{byte:02x}")).collect::<String>() + "\n"
    };
    child
        .stdin
        .take()
        .unwrap()
        .write_all(words.iter().map(hex).collect::<String>().as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{gpu}");
    let text = String::from_utf8(output.stdout).unwrap();
    let line = |line: &str| {
        line.split_once(' ').map(|(size, text)| (size.parse().unwrap(), text.to_owned())).unwrap()
    };
    (text != "unknown GPU\n").then(|| text.lines().map(line).collect())
}

fn parse(isa: &'static Isa, text: &str) -> Result<Instruction, String> {
    let listing = Listing::parse(text);
    let program = Program::new(&listing, None).unwrap();
    let evaluate = |expression: &str| program.evaluate(expression, 0).map_err(|error| error.cause);
    let statement = &listing.statements()[0];
    Parser { isa, evaluate: &evaluate }.instruction(&statement.name, &statement.arguments)
}

/// Random fields can be illegal together. LLVM then refuses, adds a comment, or prints one of these.
fn is_legal(word: Word, size: usize, text: &str) -> bool {
    let nonsense = [
        "*",
        ";",
        ",vcc_lo,",
        "vcc|",
        "vcc_lo|",
        "_fmt:5",
        "_fmt:6",
        "_fmt:7",
        "UC_VERSION",
        "GS_OP",
        "TH_ATOMIC_0x",
        "TH_ATOMIC_CASCADE",
    ];
    let flags = word.encoding.opcode.flags;
    let is_cut = size < word.encoding.layout.size_bytes.into();
    // A source happens to be the marker of an extension, which is then read from the literal.
    let is_extended = !flags.intersects(Flags::DPP | Flags::SDWA)
        && (text.contains("_dpp") || text.contains("_sdwa"));
    let has_dpp_constant =
        flags.contains(Flags::DPP) && text.split(" row_mask").next().unwrap().contains("0x");
    let Encoding { dual, has_constant, layout, .. } = word.encoding;
    let has_vopd3_literal = dual.is_some()
        && layout.size_bytes == 12
        && !has_constant
        && text.split(" bitop3").next().unwrap().contains("0x");
    let has_null_address = flags.contains(Flags::FLAT) && text.contains("null");
    // LLVM 24 has a mnemonic of its own for the signed case.
    let is_renamed = text.starts_with("v_dot") && text.contains("neg_lo:[1,1,0]");
    let hides_a_bit = text.contains("depctr_") && !text.contains("hold_cnt");
    !(is_cut
        || is_extended
        || has_dpp_constant
        || has_vopd3_literal
        || has_null_address
        || is_renamed
        || hides_a_bit)
        && !nonsense.iter().any(|part| text.contains(part))
}

/// How our decoding of `word` differs from LLVM's `text`.
fn difference(isa: &'static Isa, word: Word, size: usize, text: &str) -> Option<String> {
    let mut decoded = Instruction::unknown();
    let Some(our_size) = isa.decoder().decode(&word.bytes(), &mut decoded) else {
        return Some(format!("{text}: not decoded"));
    };
    let parsed = match parse(isa, text) {
        Ok(parsed) => parsed,
        Err(cause) => return Some(format!("{text}: {cause}")),
    };
    let opcode = decoded.opcode;
    for (ours, theirs) in decoded.operands.iter_mut().zip(&parsed.operands) {
        let is_label = ours.part == 0 && opcode.pieces[usize::from(ours.piece)].role == Role::Label;
        // In an integer operand, a float constant is printed as its bits.
        let is_bits =
            matches!((ours.value, theirs.value), (Value::Float(_), Value::Integer(..-16 | 65..)));
        if is_label || is_bits {
            ours.value = theirs.value;
        }
    }
    if text.contains("swizzle(") {
        decoded.modifiers.offset_bytes = 0;
    }
    // The reserved value is printed as 0.
    decoded.modifiers[Modifier::DstUnused] %= 3;
    (decoded != parsed || our_size != size).then(|| format!("{text} ({size} bytes)\n  read as    {parsed}\n  decoded as {decoded} ({our_size} bytes)"))
}

/// Clears the bits that LLVM's text does not show, such as `neg` on an integer operand.
fn without_hidden_bits(gpu: &Gpu, wave_size: WaveSize, cases: &mut [(Word, (usize, String))]) {
    let set_bits =
        |word: Word| (0..128).map(|bit| 1u128 << bit).filter(move |bit| word.noise & bit != 0);
    let variants = |&(word, _): &(Word, _)| {
        set_bits(word).map(move |bit| Word { noise: word.noise ^ bit, ..word })
    };
    let words: Vec<Word> = cases.iter().flat_map(variants).collect();
    let mut texts = disassemble(gpu, wave_size, &words).unwrap().into_iter();
    for (word, text) in cases {
        word.noise ^= set_bits(*word).filter(|_| texts.next().as_ref() == Some(text)).sum::<u128>();
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn each_encoding_decodes_as_llvms_disassembler_reads_it() {
    let mut differences = BTreeMap::new();
    let mut done: Vec<&Isa> = Vec::new();
    let mut compared = 0;
    for (gpu, wave_size, isa) in all() {
        let words =
            if done.iter().any(|&other| std::ptr::eq(other, isa)) { continue } else { sample(isa) };
        let Some(texts) = disassemble(gpu, wave_size, &words) else { continue };
        assert_eq!(texts.len(), words.len());
        done.push(isa);
        let mut cases: Vec<_> = words
            .into_iter()
            .zip(texts)
            .filter(|(word, (size, text))| is_legal(*word, *size, text))
            .collect();
        compared += cases.len();
        cases.retain(|(word, (size, text))| difference(isa, *word, *size, text).is_some());
        without_hidden_bits(gpu, wave_size, &mut cases);
        for (word, (size, text)) in cases {
            let found = difference(isa, word, size, &text).map(|found| format!("{gpu}: {found}"));
            differences.extend(found.map(|found| (word.encoding.opcode.mnemonic, found)));
        }
    }
    println!("{compared} instructions of {} distinct tables compared", done.len());
    assert!(differences.is_empty(), "{}", differences.into_values().collect::<Vec<_>>().join("\n"));
    assert!(done.len() >= 24 && compared > 200_000);
}
