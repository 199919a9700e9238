//! The reader of text against LLVM's assembler, on valid lines and on seeded mutants of them.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;

use gfxlens_target::{Gpu, WaveSize};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::Parser;
use super::words::Words;
use crate::binary::tests::{Word, decode, disassemble, printed, sample};
use crate::instruction::Instruction;
use crate::opcode::{self, Flags};
use crate::table::Isa;

#[rustfmt::skip]
const GPUS: [&str; 12] = [
    "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1150",
    "gfx1201", "gfx1250",
];

/// For each GPU. `GFXLENS_MUTANTS` asks for another number.
const MUTANTS: usize = 5_000;

/// What no sample of the decoder's encodings is printed as. Each GPU takes some.
const SPELLINGS: &str = include_str!("spellings.txt");

const OPERANDS: &str = "v0 v3 v200 v255 v256 v1.l v1.h v200.l v[2:3] v[3:4] v[4:6] v[4:7] v[8:15] v[255:256] \
    v[n] v[n:n+1] v[3:2] [v2,v3] [v2,v4] [s2,s3] a2 acc3 a[2:3] a[3:4] acc[4:7] s0 s5 s101 s102 s106 s[2:3] s[3:4] \
    s[4:7] s[2:5] s[8:15] ttmp2 ttmp14 ttmp[4:5] ttmp[4:7] vcc vcc_lo vcc_hi [vcc_lo,vcc_hi] exec exec_lo exec_hi m0 \
    null off flat_scratch flat_scratch_lo tba scc vccz src_shared_base src_pops_exiting_wave_id lds_direct \
    0 1 -1 64 65 -17 0xffff 0x12345 0xffffffff 0x123456789 1.0 -4.0 1.5 1e10 n 0+n n*25 -n (n) \
    label@rel32@lo label@bogus banana V0 S[0:1] %0 $0 %[a] hwreg(1) vmcnt(0)";

const WRAPPERS: [(&str, &str); 7] = [
    ("-", ""),
    ("|", "|"),
    ("-|", "|"),
    ("neg(", ")"),
    ("abs(", ")"),
    ("sext(", ")"),
    ("lit(", ")"),
];

const MODIFIERS: &str = "glc slc dlc scc sc0 sc1 nt nv noglc offen idxen addr64 lds tfe gds clamp noclamp clamp:1 \
    mul:2 mul:3 div:2 offset:0 offset:0+n offset:-8 offset:2048 offset:4096 offset:65536 offset:banana offset offset0:4 \
    offset1:256 op_sel:[1,0] op_sel:[2,0] op_sel:1 op_sel_hi:[1,0,1] neg_lo:[1,0,0] neg_hi:[0,1] dst_sel:WORD_1 \
    dst_sel:WORD_2 src0_sel:BYTE_0 src1_sel:7 dst_unused:UNUSED_PAD quad_perm:[0,1,2,3] quad_perm:[0,1,2] \
    quad_perm:[0,1,2,4] row_shr:1 row_shl:16 row_mirror wave_shl:1 row_bcast:15 row_share:1 row_newbcast:1 row_xmask:1 \
    dpp8:[0,1,2,3,4,5,6,7] row_mask:0x3 bank_mask:0x1f bound_ctrl:0 bound_ctrl:2 fi:1 cbsz:1 abid:1 blgp:2 neg:[1,0,0] \
    th:TH_LOAD_NT th:TH_STORE_NT th:TH_ATOMIC_RETURN th:1 scope:SCOPE_SE scope:SCOPE_ALL scale_offset byte_sel:1 \
    byte_sel:4 index_key:1 bitop3:5 matrix_a_reuse matrix_b_fmt:MATRIX_FMT_FP4 format:22 dfmt:1 dmask:0x1 unorm done \
    high wait_exp:1 ofen banana:1";

/// How LLVM words a conflict between operands and modifiers that are each of the right kind. gfxlens reads such
/// an instruction as it is written.
const CONFLICTS: [&str; 8] = [
    "different VGPR banks",
    "one dst register must be even",
    "dst registers must be distinct",
    "op_sel operand conflicts",
    "invalid neg_",
    "invalid op_sel operand",
    "must not partially overlap",
    "scope and th combination",
];

/// Words of lines on which LLVM 22 differs from LLVM 24, which the tables are from.
const VERSIONS_DIFFER: &[[&str; 2]] = &[
    ["gfx1201", " nv"],
    ["gfx1250", "v_dual_dot2acc"],
    ["gfx1250", "f8_f16"],
    ["s_prefetch", " th:"],
    ["_bf16", " clamp"],
    ["_bf16", " mul:"],
    ["_bf16", " div:"],
    [": v_", "label@"],
    ["_b64", "label@"],
    ["sext(", "_mask:"],
];

/// Words of a line and of our cause, where the assembler takes what cannot be meant.
const NONSENSE: &[[&str; 2]] = &[
    // A word that is never defined, which it leaves to the linker.
    ["", "is not defined"],
    ["", "lower case"],
    ["", "placeholder"],
    ["", "'off': it must be"],
    ["clamp", "operands, not"],
    ["s_prefetch", "operands, not"],
    ["label@", "must be a label"],
    // A read-only source as a result or an address.
    [" scc", ""],
    ["null", "it must be"],
    ["vccz", "it must be"],
    ["src_", "it must be"],
    ["scratch_", "'exec_lo'"],
    ["v_dual", "'lds_direct'"],
    // It drops a part of what is written.
    ["v_div_scale", "no such neg"],
    ["lit(", "no such neg"],
    ["s_", "must be an integer"],
    ["0xffff", "an inline constant"],
    ["v_fma_mix", "an inline constant"],
    ["v_fma_mix", "does not take the modifier"],
    ["", "does not fit the 16 bits"],
    ["1e10", "cannot hold"],
    ["v_interp", "no such neg"],
    ["v_dual_fma", "no such neg"],
    ["row_", "it must be a VGPR"],
    // The bits say that the atomic returns a value, and the operands that it does not, or the reverse.
    ["_RETURN", "has a result"],
    ["noglc", "has a result"],
];

fn read(isa: &'static Isa, line: &str) -> Result<Instruction, String> {
    let program = gfxlens_object::Listing::new(PRELUDE).program(None).unwrap();
    let evaluate = |text: &str| program.value(text, program.end());
    let (mnemonic, arguments) = line.split_once(' ').unwrap_or((line, ""));
    Parser { isa, evaluate: &evaluate }.instruction(mnemonic, arguments)
}

const PRELUDE: &str = ".set n, 4\nlabel:\n";

/// For each line, its length in bytes or LLVM's complaint.
fn assemble_with(gpu: &Gpu, features: &str, lines: &[&str]) -> Vec<Result<usize, String>> {
    let mut listing = tempfile::NamedTempFile::new().unwrap();
    // After some errors, the assembler skips a line.
    let text: String = lines.iter().map(|line| format!("{line}\n\n.ident \"end\"\n")).collect();
    write!(listing, "{PRELUDE}{text}").unwrap();
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={gpu}")])
        .arg(format!("-mattr={features}"))
        .arg(listing.path())
        .output()
        .unwrap();
    let size = |text: &str| {
        let list = text.split_once("encoding: [").and_then(|(_, rest)| rest.split(']').next());
        list.map(|list| list.split(',').count()).ok_or(String::new())
    };
    let text = String::from_utf8(output.stdout).unwrap();
    let mut all: Vec<_> = text.split(".ident").map(size).collect();
    assert_eq!(
        all.len(),
        lines.len() + 1,
        "{gpu}: llvm-mc stopped at {:?}",
        lines.get(all.len() - 1)
    );
    for message in String::from_utf8(output.stderr).unwrap().lines() {
        let Some((place, complaint)) = message.split_once(": error: ") else { continue };
        let line: usize = place.rsplit(':').nth(1).unwrap().parse().unwrap();
        all[(line - 1 - PRELUDE.lines().count()) / 3] = Err(complaint.into());
    }
    all.truncate(lines.len());
    all
}

/// A listing does not say whether it has true 16-bit names, and a bare one has no wave size. So a line is
/// valid if the assembler takes it in any of these modes.
fn assemble(gpu: &Gpu, lines: &[&str]) -> Vec<Result<usize, String>> {
    let mut sizes = vec![gpu.default_wave_size()];
    sizes.extend(
        (sizes[0] == WaveSize::Wave32 && gpu.supports(WaveSize::Wave64))
            .then_some(WaveSize::Wave64),
    );
    let names: &[&str] =
        if gpu.isa_version().0 >= 11 { &[",+real-true16", ",-real-true16"] } else { &[""] };
    let mut all: Vec<Result<usize, String>> = vec![Err(String::new()); lines.len()];
    for (size, names) in sizes.iter().flat_map(|size| names.iter().map(move |names| (size, names)))
    {
        let open: Vec<usize> = (0..lines.len()).filter(|&at| all[at].is_err()).collect();
        let texts: Vec<&str> = open.iter().map(|&at| lines[at]).collect();
        let features = format!("+wavefrontsize{}{names}", size.lanes());
        for (at, found) in open.into_iter().zip(assemble_with(gpu, &features, &texts)) {
            let is_conflict =
                |found: &Result<_, String>| found.as_ref().is_err_and(|why| is_conflict(why));
            if found.is_ok() || is_conflict(&found) || all[at] == Err(String::new()) {
                all[at] = found;
            }
        }
    }
    all
}

fn is_conflict(complaint: &str) -> bool {
    CONFLICTS.iter().any(|words| complaint.contains(words))
}

fn pick<'a, T>(rng: &mut TestRng, items: &'a [T]) -> &'a T {
    &items[rng.random_range(0..items.len())]
}

fn pick_word(rng: &mut TestRng, words: &str) -> String {
    pick(rng, &words.split_whitespace().collect::<Vec<_>>()).to_string()
}

/// `foreign` are the mnemonics of all GPUs.
fn mutant(rng: &mut TestRng, line: &str, foreign: &[String]) -> String {
    if let Some((first, second)) = line.split_once(" :: ") {
        return match rng.random() {
            true => format!("{} :: {second}", mutant(rng, first, foreign)),
            false => format!("{first} :: {}", mutant(rng, second, foreign)),
        };
    }
    let (mnemonic, rest) = line.split_once(' ').unwrap_or((line, ""));
    let Ok(words) = Words::split(mnemonic, rest) else { return line.into() };
    let mut operands: Vec<String> = words.operands.iter().map(ToString::to_string).collect();
    let spell = |&(name, value): &(&str, Option<&str>)| {
        value.map_or(name.into(), |value| format!("{name}:{value}"))
    };
    let mut modifiers: Vec<String> = words.modifiers.iter().map(spell).collect();
    let stem = opcode::stem(mnemonic);
    let mut mnemonic = if rng.random() { stem } else { mnemonic }.to_string();
    let operand = rng.random_range(0..operands.len().max(1));
    let modifier = rng.random_range(0..modifiers.len().max(1));
    let mut separator = ", ";
    match rng.random_range(0..20) {
        0..8 if !operands.is_empty() => operands[operand] = pick_word(rng, OPERANDS),
        8 | 9 if !operands.is_empty() => {
            let (before, after) = pick(rng, &WRAPPERS);
            operands[operand] = format!("{before}{}{after}", operands[operand]);
        }
        10 if !operands.is_empty() => drop(operands.remove(operand)),
        11 => operands.push(pick_word(rng, OPERANDS)),
        12 => separator = " ",
        13 if rng.random() => {
            mnemonic = stem.to_string() + *pick(rng, &["_e32", "_e64", "_dpp", "_sdwa", "_b32"])
        }
        13 => mnemonic = pick(rng, foreign).clone(),
        14 if !modifiers.is_empty() => drop(modifiers.remove(modifier)),
        15 if !modifiers.is_empty() && rng.random() => modifiers.push(modifiers[modifier].clone()),
        15 if !modifiers.is_empty() => modifiers.swap(0, modifier),
        _ => modifiers.insert(rng.random_range(0..=modifiers.len()), pick_word(rng, MODIFIERS)),
    }
    format!("{mnemonic} {} {}", operands.join(separator), modifiers.join(" ")).trim().into()
}

/// One line for each encoding, by turns as we and as LLVM print it, and the other spellings.
fn lines_of(gpu: &Gpu, isa: &'static Isa) -> Vec<String> {
    // The sparsest sample is the likeliest to be legal, but sets few of a memory instruction's flags.
    let is_kept = |(index, word): &(usize, Word)| {
        index % 3 == 2
            || decode(isa, &word.bytes()).is_some_and(|each| each.is(Flags::LOAD | Flags::STORE))
    };
    let words: Vec<_> =
        sample(isa).into_iter().enumerate().filter(is_kept).map(|(_, word)| word).collect();
    let theirs = disassemble(gpu, gpu.default_wave_size(), &words).unwrap();
    let mut lines: Vec<String> = SPELLINGS.lines().map(String::from).collect();
    for (index, (word, (_, text))) in words.iter().zip(theirs).enumerate() {
        // Their names of halves are what differs most between versions.
        if (index % 2 == 0 || text.contains("16")) && !text.is_empty() && !text.contains(['*', ';'])
        {
            lines.push(text);
        } else {
            lines.extend(decode(isa, &word.bytes()).map(|each| printed(isa, &each)));
        }
    }
    lines
}

/// Vector ALU opcodes are most of the tables, so lines are drawn by their encoding first.
fn by_encoding<'a>(isa: &'static Isa, lines: &[&'a str]) -> Vec<Vec<&'a str>> {
    use Flags as F;
    let shown =
        F::SALU | F::VOP3 | F::VOP3P | F::VOPD | F::SDWA | F::DPP | F::MATRIX | F::SMEM | F::DS;
    let shown = shown | F::FLAT | F::MUBUF | F::MTBUF | F::GRAPHICS;
    let mut groups: BTreeMap<u64, Vec<&str>> = BTreeMap::new();
    for &line in lines {
        let flags = read(isa, line).map_or(Flags::all(), |each| each.opcode.flags & shown);
        groups.entry(flags.bits()).or_default().push(line);
    }
    groups.into_values().collect()
}

/// How gfxlens differs from the assembler's `verdict` on `line`.
fn difference(
    gpu: &Gpu,
    isa: &'static Isa,
    line: &str,
    verdict: &Result<usize, String>,
) -> Option<String> {
    let labelled = format!("{gpu}: {line}");
    let is_disputed =
        VERSIONS_DIFFER.iter().any(|words| words.iter().all(|word| labelled.contains(word)));
    // Without true 16-bit names, LLVM 22 takes `op_sel` for fewer opcodes.
    let selects_half =
        gpu.isa_version().0 >= 11 && line.contains("op_sel:") && !line.contains(".l");
    let how = match (read(isa, line), verdict) {
        _ if is_disputed => return None,
        (Ok(read), Err(_)) if selects_half && read.opcode.has_halves => return None,
        // The assembler drops a `sext` around a literal.
        (Ok(read), &Ok(bytes))
            if usize::from(read.size_bytes) != bytes && !line.contains("sext(") =>
        {
            format!("{} bytes for {bytes}", read.size_bytes)
        }
        // `check` calls no code with images, exports or interpolation clean.
        (Ok(read), Err(complaint)) if !is_conflict(complaint) && !read.is(Flags::GRAPHICS) => {
            format!("passes: {complaint}")
        }
        (Err(cause), Ok(_))
            if !NONSENSE.iter().any(|[text, why]| line.contains(text) && cause.contains(why)) =>
        {
            format!("refused: {cause}")
        }
        _ => return None,
    };
    Some(format!("{labelled} => {how}"))
}

#[test]
#[ignore = "needs libLLVM and llvm-mc"]
fn a_line_is_read_exactly_if_the_assembler_takes_it_and_has_its_length() {
    let count = std::env::var("GFXLENS_MUTANTS").map_or(MUTANTS, |text| text.parse().unwrap());
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let gpus = GPUS.map(|name| Gpu::from_name(name).unwrap());
    let isas = gpus.map(|gpu| Isa::of(gpu, gpu.default_wave_size()).unwrap());
    let seeds: Vec<_> = gpus.iter().zip(isas).map(|(gpu, isa)| lines_of(gpu, isa)).collect();
    let mut foreign: Vec<String> = seeds
        .iter()
        .flatten()
        .map(|line| opcode::stem(line.split(' ').next().unwrap()).into())
        .collect();
    foreign.sort();
    foreign.dedup();
    let (mut differences, mut taken, mut refused, mut exempt) = (Vec::new(), 0, 0, 0);
    for ((gpu, isa), seeds) in gpus.into_iter().zip(isas).zip(&seeds) {
        let seeds: Vec<&str> = seeds.iter().map(String::as_str).collect();
        // The tables are from a later LLVM, which knows more opcodes.
        let mut cases: Vec<_> = seeds.iter().copied().zip(assemble(gpu, &seeds)).collect();
        cases.retain(|(_, verdict)| verdict.is_ok());
        let groups = by_encoding(isa, &cases.iter().map(|case| case.0).collect::<Vec<_>>());
        let mutate = |_| {
            let group = pick(&mut rng, &groups);
            let line = pick(&mut rng, group);
            mutant(&mut rng, line, &foreign)
        };
        let mut mutants: Vec<String> = (0..count).map(mutate).collect();
        // Which opcodes take these differs most between versions, so each one is asked.
        let is_long = |line: &&str| {
            !line.contains("sel:")
                && !line.contains("_mask")
                && !line.contains("dpp8")
                && read(isa, line).is_ok_and(|each| each.is(Flags::VOP3))
        };
        for line in cases.iter().map(|case| case.0).filter(is_long) {
            mutants.extend(["clamp", "op_sel:[1,0]"].map(|modifier| format!("{line} {modifier}")));
        }
        let mutants: Vec<&str> = mutants.iter().map(String::as_str).collect();
        cases.extend(mutants.iter().copied().zip(assemble(gpu, &mutants)));
        for (line, verdict) in cases {
            taken += usize::from(verdict.is_ok());
            refused += usize::from(verdict.is_err());
            exempt += usize::from(verdict.is_err() && read(isa, line).is_ok());
            differences.extend(difference(gpu, isa, line, &verdict));
        }
    }
    println!(
        "LLVM takes {taken} lines and refuses {refused}, of which {exempt} are read all the same"
    );
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(taken > 25_000 && refused > count * GPUS.len() / 2);
}

proptest! {
    #[test]
    fn no_text_makes_the_reader_panic(
        mnemonic in "v_add_f32|s_waitcnt|s_getreg_b32|ds_swizzle_b32|image_load|v_dual_mov_b32|s_sendmsg",
        arguments in r#"(v|s|a|v0|s1|é|off|hwreg|swizzle|vmcnt|offset|neg|lit|1e|255|[-+|@%$"<>(){}\[\]:,. ]){0,14}"#,
    ) {
        let isa = Isa::of(Gpu::from_name("gfx1100").unwrap(), WaveSize::Wave32).unwrap();
        let _ = read(isa, &format!("{mnemonic} {arguments}"));
    }
}
