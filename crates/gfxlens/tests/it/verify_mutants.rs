//! Mutants of compiled code are rejected on every family of GPUs, or else are harmless for a reason that is known.

use std::collections::BTreeMap;

use gfxlens::{Input, Soundness, VerifyOptions};
use gfxlens_isa::Function;
use gfxlens_machine::Op;
use gfxlens_object::{Body, Listing};

use crate::{Folder, compile, function, interpreter};

const GPUS: [&str; 11] = [
    "gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100",
    "gfx1201", "gfx1250",
];

const SOURCE: &str = r#"
typedef float F4 __attribute__((ext_vector_type(4)));
typedef float F8 __attribute__((ext_vector_type(8)));
typedef _Float16 H4 __attribute__((ext_vector_type(4)));
typedef _Float16 H16 __attribute__((ext_vector_type(16)));
__attribute__((reqd_work_group_size(128, 1, 1)))
kernel void k(global float *out, global const H16 *in, global int *count, int n) {
  local float tile[128];
  int t = __builtin_amdgcn_workitem_id_x();
  float sum = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) {
    H16 h = in[t + 128 * i];
    float x = h.s0;
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
    x = __builtin_amdgcn_mfma_f32_16x16x16f16(h.s0123, h.s4567, (F4)sum, 0, 0, 0)[1];
#elif defined(__gfx1250__)
    x = __builtin_amdgcn_wmma_f32_16x16x32_f16(0, h, 0, h, 0, (F8)sum, 0, 0)[1];
#endif
    tile[t] = __builtin_amdgcn_exp2f(x) * x;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    sum += tile[t ^ 65] + __builtin_amdgcn_readlane((int)x, 3);
    if (sum > t) out[t + i] = sum / x;
  }
  out[t] = sum;
  __atomic_fetch_add(count + t, 1, __ATOMIC_RELAXED);
}"#;

#[derive(Default)]
struct Tally(BTreeMap<(&'static str, &'static str), usize>);

impl Tally {
    fn judge(&mut self, kind: &'static str, gpu: &str, [before, after]: [Vec<u8>; 2], what: &str) {
        let inputs = [&before, &after].map(|bytes| Input::bytes("k", bytes.clone()));
        let report = gfxlens::verify(&inputs[0], &inputs[1], &VerifyOptions::default());
        let fate = match report.verdict {
            Soundness::Unsound => "rejected",
            Soundness::CannotTell => "cannot tell",
            Soundness::Sound => {
                let [old, new] = [before, after].map(|bytes| {
                    let is_elf = bytes.starts_with(b"\x7fELF");
                    function(
                        gpu,
                        &if is_elf {
                            Body::Elf(bytes.into())
                        } else {
                            Body::Listing(Listing::new(bytes))
                        },
                        "k",
                    )
                });
                assert!(interpreter::agree(&old, &new), "{gpu}: {kind}: {what}");
                harmless(&old, &new)
            }
        };
        *self.0.entry((kind, fate)).or_default() += 1;
    }
}

/// Why a mutant whose runs agree may be accepted.
fn harmless(old: &Function, new: &Function) -> &'static str {
    let only = |function: &Function, is_meant: fn(Op) -> bool| {
        let meant = function.instructions.iter().filter(|each| is_meant(Op::of(each)));
        let mut texts: Vec<String> =
            meant.map(|each| each.to_string()).filter(|it| !it.contains("branch")).collect();
        texts.sort();
        texts
    };
    let differs = |is_meant| only(old, is_meant) != only(new, is_meant);
    if differs(|op| !op.is_filler()) {
        "another register for a value, or for a result that nothing reads"
    } else if differs(|op| matches!(op, Op::DelayAlu | Op::Clause)) {
        "a hint or clause"
    } else if differs(Op::is_filler) {
        "a nop or wait that no rule needs"
    } else {
        "independent instructions, or bits of a filler that are not used"
    }
}

fn mutate_listing(tally: &mut Tally, gpu: &str, text: &str) {
    let lines: Vec<&str> = text.lines().collect();
    let is_code = |at: usize| {
        lines[at].starts_with('\t') && lines[at].trim().starts_with(char::is_alphabetic)
    };
    let end = lines.iter().position(|line| line.contains(".amdhsa_kernel")).unwrap();
    let mut judge = |kind, at: usize, replaced: usize, new: &[&str]| {
        let mutant = [&lines[..at], new, &lines[at + replaced..]].concat().join("\n");
        tally.judge(
            kind,
            gpu,
            [text.into(), mutant.into()],
            &format!("{:?} to {new:?}", &lines[at..at + replaced]),
        );
    };
    for at in (0..end).filter(|&at| is_code(at)) {
        let line = lines[at];
        let is_filler =
            Op::named(line.split_whitespace().next().unwrap()).is_some_and(Op::is_filler);
        judge(if is_filler { "deleted filler" } else { "deleted instruction" }, at, 1, &[]);
        if is_code(at + 1) && lines[at + 1] != line {
            judge("swap", at, 2, &[lines[at + 1], line]);
        }
        // The last digit of each number in the operands.
        let operands = line.find(' ').unwrap_or(line.len());
        let digits = line.char_indices().skip(operands).filter(|(_, c)| c.is_ascii_digit());
        for (place, digit) in
            digits.filter(|it| !line[it.0 + 1..].starts_with(|c: char| c.is_alphanumeric()))
        {
            let other = (digit.to_digit(10).unwrap() + 1) % 10;
            judge("field", at, 1, &[&format!("{}{other}{}", &line[..place], &line[place + 1..])]);
        }
        // One register under another name, from here on for some lines.
        if let Some(old) = line
            .split([' ', ','])
            .nth(1)
            .filter(|it| it.starts_with('v') && it[1..].parse::<u8>().is_ok())
        {
            let count = (2 + at % 9).min(end - at);
            let rename = |line: &&str| {
                format!("{line},")
                    .replace(&format!("{old},"), &format!("v{},", at % 7))
                    .trim_end_matches(',')
                    .to_owned()
            };
            let new: Vec<String> = lines[at..at + count].iter().map(rename).collect();
            if new != lines[at..at + count] {
                judge("renaming", at, count, &new.iter().map(String::as_str).collect::<Vec<_>>());
            }
        }
    }
}

fn mutate_binary(tally: &mut Tally, gpu: &str, bytes: &[u8]) {
    let image = gfxlens_object::Image::parse(bytes).unwrap();
    let section = &image.code_sections().unwrap()[0];
    let start = section.bytes.as_ptr().addr() - bytes.as_ptr().addr();
    for bit in (0..8 * section.functions[0].size_bytes as usize).step_by(13) {
        let mut mutant = bytes.to_vec();
        mutant[start + bit / 8] ^= 1 << (bit % 8);
        tally.judge(
            "bit",
            gpu,
            [bytes.into(), mutant],
            &format!("bit {} of {:#x}", bit % 32, section.address as usize + bit / 32 * 4),
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn what_is_accepted_computes_the_same() {
    let (folder, mut tally) = (Folder::new(), Tally::default());
    for gpu in GPUS {
        let built = |name: &str, flags: &[&str]| {
            std::fs::read(compile(&folder.write(name, SOURCE), gpu, flags)).unwrap()
        };
        mutate_listing(
            &mut tally,
            gpu,
            &String::from_utf8(built("listing.cl", &["-w", "-S"])).unwrap(),
        );
        mutate_binary(&mut tally, gpu, &built("binary.cl", &["-w"]));
    }
    tally.0.iter().for_each(|((kind, fate), count)| println!("{kind}: {count}: {fate}"));
    for kind in ["deleted filler", "deleted instruction", "swap", "field", "renaming", "bit"] {
        assert!(tally.0[&(kind, "rejected")] > 50, "{kind}");
    }
    let accepted = tally.0.keys().filter(|(kind, fate)| {
        *kind == "deleted instruction" && !matches!(*fate, "rejected" | "cannot tell")
    });
    assert_eq!(accepted.count(), 0);
}
