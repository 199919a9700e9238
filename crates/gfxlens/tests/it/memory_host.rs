//! Random index expressions, compiled for the host and for six GPUs. The evaluator must find the host's values.

use std::process::Command;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::{Folder, run};

const EXPRESSIONS: usize = 150;
const GPUS: [&str; 6] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"];

/// P, Q and R stand for expressions, and C for a small number.
#[rustfmt::skip]
const FORMS: [&str; 33] = [
    "P + Q", "P + Q", "P - Q", "P * Q", "P & Q", "P | Q", "P ^ Q", "P ^ Q", "P << C", "P >> C", "P << (Q & 7)",
    "(int)P >> C", "P / (C + 2u)", "P % (C + 2u)", "P / (Q % 97u + 1u)", "P % (a | 1u)", "(int)P / (int)(b | 1u)",
    "P < Q ? R : x", "(int)P > (int)Q ? R : y", "least(P, Q)", "most(P, Q)", "(unsigned char)P", "(short)P",
    "(signed char)P", "(unsigned short)(P * Q)", "(L)P * Q >> (C + 20)", "(((L)P << (C + 15)) + (L)Q * b) >> 9",
    "__builtin_popcount(P)", "~P", "P >> C & 31u", "__builtin_clz(P | 1u)", "__builtin_bswap32(P)",
    "((L)P << 20 | Q) / (b | 1u)",
];
const LEAVES: [&str; 14] =
    ["x", "x", "x", "y", "y", "a", "b", "g", "1u", "7u", "33u", "255u", "0x12345u", "0xfff00u"];
const TAILS: [&str; 5] = [
    "",
    "",
    "if (R & 2) v += P; else v ^= Q;",
    "for (U i = 0; i < (x & 3) + (a & 1); i++) v = v * 3 + (P ^ i);",
    "for (U i = 0; i < (b & 3) + 1; i++) { if ((v ^ i) & 4) continue; v += P; }",
];

fn choose<'a>(random: &mut TestRng, choices: &[&'a str]) -> &'a str {
    choices[random.next_u32() as usize % choices.len()]
}

fn fill(random: &mut TestRng, form: &str, depth: u32) -> String {
    let part = |letter| match letter {
        'P' | 'Q' | 'R' if depth == 0 || random.next_u32().is_multiple_of(10) => {
            choose(random, &LEAVES).into()
        }
        'P' | 'Q' | 'R' => {
            let form = choose(random, &FORMS);
            format!("(U)({})", fill(random, form, depth - 1))
        }
        'C' => (1 + random.next_u32() % 11).to_string(),
        other => other.to_string(),
    };
    form.chars().map(part).collect()
}

fn functions() -> String {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[17; 32]);
    let mut text = "typedef unsigned U; typedef unsigned long long L;\n\
        #define F static inline __attribute__((always_inline)) DEVICE U\n\
        F least(U p, U q) { return p < q ? p : q; }\nF most(U p, U q) { return (int)p > (int)q ? p : q; }\n"
        .to_owned();
    for number in 0..EXPRESSIONS {
        let tail = choose(&mut random, &TAILS);
        let (value, tail) = (fill(&mut random, "P", 3), fill(&mut random, tail, 2));
        text += &format!(
            "F f{number}(U x, U y, U g, U a, U b) {{ U v = {value}; {tail} return v; }}\n"
        );
    }
    text
}

fn clang(source: &str, flags: &[&str]) -> String {
    let output = format!("{source}.out");
    assert!(
        Command::new("clang-22")
            .arg("-w")
            .args(flags)
            .args([source, "-o", &output])
            .status()
            .unwrap()
            .success()
    );
    output
}

#[test]
#[ignore = "needs clang"]
fn each_lane_has_the_address_that_the_host_computes() {
    let (folder, functions) = (Folder::new(), functions());
    let each = |text: &str| {
        String::from_iter((0..EXPRESSIONS).map(|number| text.replace('@', &number.to_string())))
    };
    let prints = each(
        "for (U t = 0; t < 32; t++) printf(\"%u \", f@(t % 8, t / 8, 5, 1237, 86)); puts(\"\");\n",
    );
    let host = format!(
        "int printf(const char *, ...), puts(const char *);\n#define DEVICE\n{functions}int main() {{ {prints} }}"
    );
    let printed =
        Command::new(clang(&folder.write("host.c", host), &["-O0"])).output().unwrap().stdout;
    let truth: Vec<Vec<u64>> = (String::from_utf8(printed).unwrap().lines())
        .map(|line| line.split_whitespace().map(|it| it.parse().unwrap()).collect())
        .collect();
    let kernels = each(
        "extern \"C\" __attribute__((global)) void k@(U a, U b) { *(volatile __attribute__((address_space(3))) char *)\
         f@(__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workgroup_id_x(), a, b) = 1; }\n",
    );
    let source = folder
        .write("k.hip", format!("#define DEVICE __attribute__((device))\n{functions}{kernels}"));
    let mut resolved = 0;
    for gpu in GPUS {
        let flags = [
            "-xhip",
            "--offload-device-only",
            "-nogpulib",
            "-nogpuinc",
            "-O3",
            "-S",
            &format!("--offload-arch={gpu}"),
        ];
        let launch = [
            "--workgroup-size=8,4",
            "--group-id=5",
            "--arg=0=1237",
            "--arg=1=86",
            "--lanes=1",
            "--format=json",
        ];
        let found =
            run(&[&["memory", &clang(&source, &flags), "--no-config"], &launch[..]].concat());
        assert_eq!(found.kernels().len(), EXPRESSIONS, "{found:?}");
        for kernel in found.kernels() {
            let expected = &truth[kernel["name"].as_str().unwrap()[1..].parse::<usize>().unwrap()];
            let sure = kernel["accesses"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["is_off_path"] == false && it["is_uncertain"] == false);
            let lanes: Vec<_> =
                sure.filter_map(|it| it["conflicts"]["lanes"].as_array()).flatten().collect();
            for lane in &lanes {
                assert_eq!(
                    lane["address"],
                    expected[lane["lane"].as_u64().unwrap() as usize],
                    "{gpu} {}",
                    kernel["name"]
                );
            }
            resolved += usize::from(lanes.len() == expected.len());
        }
    }
    let all = EXPRESSIONS * GPUS.len();
    eprintln!("{resolved} of {all} resolved");
    assert!(100 * resolved >= 97 * all, "{resolved} of {all}");
}
