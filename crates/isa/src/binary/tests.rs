//! The decoder against LLVM's disassembler, whose text goes through our text reader, and the printer
//! against LLVM's assembler.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use gfxlens_target::{Gpu, WaveSize};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::encoding::Encoding;
use crate::instruction::Instruction;
use crate::modifier::Modifier;
use crate::opcode::Flags;
use crate::operand::{Name, Value};
use crate::table::Isa;
use crate::table::tests::all;
use crate::text::Parser;

/// An encoding with `noise` in its fields.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    encoding: &'static Encoding,
    noise: u128,
}

impl Word {
    /// With a literal behind it, in case an operand asks for one.
    pub fn bytes(self) -> Vec<u8> {
        let word = (self.encoding.base ^ self.noise).to_le_bytes();
        [
            &word[..self.encoding.layout.size_bytes.into()],
            &[0x78, 0x56, 0, 0, 0x11, 0x22, 0x33, 0x44],
        ]
        .concat()
    }
}

/// Each encoding three times, with ever fewer bits set.
pub(crate) fn sample(isa: &'static Isa) -> Vec<Word> {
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
pub(crate) fn disassemble(
    gpu: &Gpu,
    wave_size: WaveSize,
    words: &[Word],
) -> Option<Vec<(usize, String)>> {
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
    let program = gfxlens_object::Listing::new(text.to_owned()).program(None).unwrap();
    let at = gfxlens_asm::StatementId::FIRST;
    let evaluate = |expression: &str| program.value(expression, at);
    let statement = program.statement(at);
    Parser { isa, evaluate: &evaluate }.disassembled(statement.name, statement.arguments)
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
    // LLVM takes a tuple that starts at M0 for `null`.
    let has_null_data = flags.contains(Flags::SMEM) && text.contains(" null, s[");
    // LLVM 24 has a mnemonic of its own for the signed case.
    let is_renamed = text.starts_with("v_dot") && text.contains("neg_lo:[1,1,0]");
    let hides_its_encoding = size > 4
        && ["v_nop", "v_clrexcp", "v_pipeflush", "v_cvt_pk_f16_fp8 ", "v_cvt_pk_f16_bf8 "]
            .iter()
            .any(|name| text.starts_with(name));
    let hides_a_bit = text.contains("depctr_") && !text.contains("hold_cnt");
    !(is_cut
        || is_extended
        || has_dpp_constant
        || has_vopd3_literal
        || has_null_address
        || has_null_data
        || is_renamed
        || hides_its_encoding
        || hides_a_bit)
        && !nonsense.iter().any(|part| text.contains(part))
}

/// How our decoding of `word` differs from LLVM's `text`.
fn difference(isa: &'static Isa, word: Word, size: usize, text: &str) -> Option<String> {
    let mut decoded = Instruction::unknown();
    let Some(our_size) = isa.decoder().decode(&word.bytes(), &mut decoded) else {
        return Some(format!("{text}: {:02x?} is not decoded", word.bytes()));
    };
    let parsed = match parse(isa, text) {
        Ok(parsed) => parsed,
        Err(cause) => return Some(format!("{text}: {cause}")),
    };

    for (ours, theirs) in decoded.operands.iter_mut().zip(&parsed.operands) {
        let is_label = ours.name == Name::Target;
        // In a 16-bit integer operand, LLVM 22 prints a float constant as the bits of an f16.
        let is_bits =
            matches!((ours.value, theirs.value), (Value::Float(_), Value::Integer(65..0x10000)));
        // It does not say that a narrow operand has a 64-bit literal.
        let is_long = ours.form == crate::Form::Literal64 && ours.value == theirs.value;
        if is_label || is_bits || is_long {
            (ours.value, ours.form) = (theirs.value, theirs.form);
        }
    }

    // Several masks have one such spelling.
    if text.contains("BITMASK_PERM") {
        decoded.modifiers.offset_bytes = parsed.modifiers.offset_bytes;
    }
    // The reserved value is printed as 0.
    decoded.modifiers.set(Modifier::DstUnused, decoded.modifiers[Modifier::DstUnused] % 3);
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

/// Each distinct table, with a GPU that has it.
fn distinct_tables() -> Vec<(&'static Gpu, WaveSize, &'static Isa)> {
    let mut tables: Vec<(_, _, &Isa)> = Vec::new();
    for (gpu, wave_size, isa) in all() {
        if !tables.iter().any(|other| std::ptr::eq(other.2, isa)) {
            tables.push((gpu, wave_size, isa));
        }
    }
    tables
}

pub(crate) fn decode(isa: &'static Isa, bytes: &[u8]) -> Option<Instruction> {
    isa.disassemble(bytes, 0).next()?.instruction
}

pub(crate) fn printed(isa: &'static Isa, instruction: &Instruction) -> String {
    let mut text = String::new();
    isa.print(instruction, None, &mut text);
    text
}

fn report(differences: BTreeMap<&str, String>) {
    assert!(differences.is_empty(), "{}", differences.into_values().collect::<Vec<_>>().join("\n"));
}

#[test]
fn what_is_printed_is_read_as_the_same_instruction() {
    let (mut differences, mut compared) = (BTreeMap::new(), 0);
    for (gpu, _, isa) in distinct_tables() {
        for decoded in sample(isa).into_iter().filter_map(|word| decode(isa, &word.bytes())) {
            let text = printed(isa, &decoded);
            // A reserved DPP pattern has no spelling, and nor has a part of a special register's tuple.
            let is_nameless = |(register, _): (crate::Register, _)| {
                register.file == crate::File::Special
                    && crate::Register::special(&register.to_string()) != Some(register)
            };
            let is_mask = |each: &crate::Operand| each.form == crate::Form::IsZero;
            if text.contains("dpp_ctrl")
                || (gpu.name() == "gfx90a" && text == "buffer_wbl2")
                || (decoded.named_accesses().any(is_nameless)
                    && !decoded.operands.iter().all(is_mask))
            {
                continue;
            }
            compared += 1;
            let parsed = parse(isa, &text);
            let has_size = |parsed: &Instruction| {
                parsed.size_bytes == decoded.size_bytes
                    // The text of a pair does not say which of its two encodings it has.
                    || parsed.dual.is_some()
                    || parsed.size_bytes < 16
                        && decoded.operands.iter().any(|each| each.form == crate::Form::Literal64)
            };
            if !parsed.as_ref().is_ok_and(|parsed| *parsed == decoded && has_size(parsed)) {
                let parsed = parsed.map(|parsed| format!("{parsed} ({} bytes)", parsed.size_bytes));
                differences.insert(
                    decoded.mnemonic(),
                    format!("{gpu}: {text} ({} bytes) is read as {parsed:?}", decoded.size_bytes),
                );
            }
        }
    }
    report(differences);
    assert!(compared > 200_000, "{compared}");
}

/// For each line, its bytes. They are empty where the assembler refuses it.
fn assemble(gpu: &Gpu, wave_size: WaveSize, lines: &[&str]) -> Vec<Vec<u8>> {
    let true16 = if gpu.isa_version().0 >= 11 { ",+real-true16" } else { "" };
    let mut listing = tempfile::NamedTempFile::new().unwrap();
    lines.iter().for_each(|line| writeln!(listing, "{line}\n.ident \"end\"").unwrap());
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={gpu}")])
        .arg(format!("-mattr=+wavefrontsize{}{true16}", wave_size.lanes()))
        .arg(listing.path())
        .output()
        .unwrap();
    let bytes = |text: &str| {
        let list = text.split_once("encoding: [").and_then(|(_, rest)| rest.split(']').next());
        let numbers = list.into_iter().flat_map(|list| list.split(','));
        numbers.map(|number| u8::from_str_radix(&number[2..], 16).unwrap()).collect()
    };
    let text = String::from_utf8(output.stdout).unwrap();
    let all: Vec<Vec<u8>> = text.split(".ident").take(lines.len()).map(bytes).collect();
    assert_eq!(all.len(), lines.len(), "{gpu}");
    all
}

#[test]
#[ignore = "needs libLLVM and llvm-mc"]
fn what_is_printed_assembles_to_the_bytes_that_llvms_own_text_does() {
    let (mut differences, mut compared) = (BTreeMap::new(), 0);
    for (gpu, wave_size, isa) in distinct_tables() {
        let words = sample(isa);
        let Some(texts) = disassemble(gpu, wave_size, &words) else { continue };
        let legal =
            words.iter().zip(&texts).filter(|(word, (size, text))| is_legal(**word, *size, text));
        let theirs: Vec<&str> = legal.map(|(_, (_, text))| text.as_str()).collect();
        // Whatever LLVM's assembler emits is a legal instruction.
        let mut cases = assemble(gpu, wave_size, &theirs);
        // The GPU does not use the operand of `s_endpgm`.
        cases.retain(|bytes| {
            !bytes.is_empty() && decode(isa, bytes).is_none_or(|each| each.mnemonic() != "s_endpgm")
        });
        // Since LLVM 22, their result has become half a VGPR.
        cases.retain(|bytes| {
            decode(isa, bytes).is_none_or(|each| {
                !each.mnemonic().starts_with("v_ashr_pk_") || gpu.isa_version().0 < 11
            })
        });
        let text = |bytes: &Vec<u8>| {
            decode(isa, bytes).map_or("undecoded".into(), |each| printed(isa, &each))
        };
        let ours: Vec<String> = cases.iter().map(text).collect();
        let again = assemble(gpu, wave_size, &ours.iter().map(String::as_str).collect::<Vec<_>>());
        compared += cases.len();
        for ((bytes, text), again) in
            cases.iter().zip(&ours).zip(again).filter(|((bytes, _), again)| *bytes != again)
        {
            let mnemonic = decode(isa, bytes).map_or("", |each| each.mnemonic());
            differences
                .insert(mnemonic, format!("{gpu}: {text}: {bytes:02x?} became {again:02x?}"));
        }
    }
    println!("{compared} instructions assembled again");
    report(differences);
    assert!(compared > 150_000);
}

#[test]
#[ignore = "needs libLLVM"]
fn a_bit_that_llvms_disassembler_ignores_is_ignored() {
    let (mut differences, mut ignored) = (BTreeMap::new(), 0);
    for (gpu, wave_size, isa) in distinct_tables() {
        // One encoding of each layout stands for the others.
        let mut layouts = std::collections::BTreeSet::new();
        let mut words = Vec::new();
        for (encoding, mask) in isa
            .decoder()
            .encodings()
            .filter(|(each, _)| layouts.insert(std::sync::Arc::as_ptr(&each.layout)))
        {
            let fixed = (0..128).map(|bit| 1 << bit).filter(|bit| mask & bit != 0);
            words.extend([0].into_iter().chain(fixed).map(|noise| Word { encoding, noise }));
        }
        let Some(texts) = disassemble(gpu, wave_size, &words) else { continue };
        let mut plain = &texts[0];
        for (word, text) in words.iter().zip(&texts) {
            plain = if word.noise == 0 { text } else { plain };
            if text.0 == 0 || text != plain {
                continue;
            }
            ignored += 1;
            if decode(isa, &word.bytes()).is_none() {
                let entry = differences
                    .entry(word.encoding.opcode.mnemonic)
                    .or_insert_with(|| format!("{gpu}: {}: bits", text.1));
                if entry.starts_with(&format!("{gpu}: {}:", text.1)) {
                    entry.push_str(&format!(" {}", word.noise.ilog2()));
                }
            }
        }
    }
    report(differences);
    assert!(ignored > 1_000);
}

#[test]
#[ignore = "needs libLLVM"]
fn each_encoding_decodes_as_llvms_disassembler_reads_it() {
    let mut differences = BTreeMap::new();
    let (mut tables, mut compared) = (0, 0);
    for (gpu, wave_size, isa) in distinct_tables() {
        let words = sample(isa);
        let Some(texts) = disassemble(gpu, wave_size, &words) else { continue };
        assert_eq!(texts.len(), words.len());
        tables += 1;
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
    println!("{compared} instructions of {tables} distinct tables compared");
    report(differences);
    assert!(tables >= 24 && compared > 180_000);
}
