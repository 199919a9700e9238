//! `regs`, on compiled kernels and on what it cannot read.

use serde_json::json;

use crate::{Folder, compile, corpus, data, pick, read, regs_of, repository, run};

#[test]
fn the_sample_names_the_lines_that_hold_the_registers() {
    let found = run(&["regs", &repository("samples/triton-cache"), "-k", "090dfe"]);
    found.prints(
        0,
        &["252 VGPRs at the peak", "of 258 used", "64 attention.py:55 accumulator", "252 in all"],
    );
}

#[test]
fn every_region_over_the_budget_is_listed_within_the_page() {
    let found = run(&["regs", &repository("samples/triton-cache")]);
    found.prints(
        0,
        &["Over the budget of 512 in 3 regions", "523 34 0x2cf8 in a loop", "4 kernels analysed"],
    );
    assert!(found.out.lines().all(|line| line.chars().count() <= 100), "{}", found.out);
}

#[test]
fn spill_code_is_split_by_loop_and_missing_lines_are_explained() {
    let found = run(&["regs", &data("reports/spill.waves8.co")]);
    let spills = [
        "in loops 4 spill stores and 4 spill reloads",
        "outside 5 spill stores and 5 spill reloads",
    ];
    found.prints(0, &spills);
    found.prints(0, &["56 v_pk_fma_f32", "-gline-tables-only"]);
}

#[test]
fn annotate_marks_the_peak() {
    let found =
        regs_of("gfx942", "v_mov_b32 v1, 0\nds_write_b32 v0, v1\ns_endpgm", &["--annotate"]);
    found.prints(0, &["line 2 2* 0 v_mov_b32 v1, 0", "line 3 0 0 ds_write_b32"]);
}

#[test]
fn what_is_not_understood_gives_its_line_and_no_figure() {
    let cases = [
        (".macro zero r\nv_mov_b32 \\r, 0\n.endm\nzero w1", ["line 3", "from line 5"]),
        ("s_nop 0\nv_frobnicate_b32 v0, v1", ["line 3", "'v_frobnicate_b32' is no instruction"]),
        ("v_mov_b32 v1, one", ["line 2", "'one'"]),
        ("s_nop 0\n.long 0xffffffff", ["line 3", "the word 0xffffffff"]),
        ("s_nop 0\ns_branch elsewhere", ["line 3", "a label that this function does not define"]),
    ];
    for (code, phrases) in cases {
        let found = regs_of("gfx942", &format!("{code}\ns_endpgm"), &["--format", "json"]);
        found.complains(2, &phrases);
        assert!(found.kernels()[0]["peak_live_vgprs"].is_null());
    }
}

#[test]
fn an_unknown_word_is_counted_and_placed() {
    let mut bytes = read("reports/spill.waves8.co");
    let s_endpgm = bytes.windows(4).position(|word| word == 0xbf81_0000u32.to_le_bytes()).unwrap();
    bytes[s_endpgm..][..4].fill(0xff);
    let folder = Folder::new();
    let found = run(&["regs", &folder.write("k.co", bytes), "--format", "json"]);
    found.complains(2, &[&format!("{:#x}: the word 0xffffffff", s_endpgm + 0x1000)]);
    assert_eq!(pick(&found.kernels()[0], &["undecoded", "peak_live_vgprs"]), json!([1, null]));
}

#[test]
fn gfx6_and_gfx7_say_that_they_are_not_decoded() {
    regs_of("gfx700", "s_endpgm", &[]).complains(2, &["gfx6 and gfx7 are not decoded"]);
}

#[test]
fn a_listing_saved_on_windows_gives_the_same_answer() {
    let (folder, listing) = (Folder::new(), corpus::sets().remove(0).listing);
    let regs = |bytes: String| run(&["regs", &folder.write("k.s", bytes)]).out;
    let clean = regs(listing.clone());
    assert!(clean.contains("kernels.py:"));
    assert_eq!(regs(format!("\u{feff}{}", listing.replace('\n', "\r\n"))), clean);
}

/// Compiles OpenCL to a file beside it, and returns its path.
#[test]
#[ignore = "needs clang"]
fn clangs_listing_object_and_linked_file_agree_on_inlined_lines() {
    let folder = Folder::new();
    folder.write(
        "twice.h",
        "static inline float twice(__global float *p) {\n  return p[0] * p[1];\n}\n",
    );
    let body = "  int i = __builtin_amdgcn_workitem_id_x();\n  p[i] = twice(p + 9 * i);\n}\n";
    let source = folder.write(
        "k.cl",
        format!("#include \"twice.h\"\nkernel void k(__global float *p) {{\n{body}"),
    );
    for kind in [&["-S"][..], &["-c"], &["-c", "-gz"], &[]] {
        let output = compile(&source, "gfx942", &[&["-g"], kind].concat());
        run(&["regs", &output]).prints(0, &["3 k.cl:4 2 load in flight, 1 other p[i] = twice"]);
        run(&["regs", &output, "--frames", "innermost"])
            .prints(0, &["2 twice.h:2 load in flight return"]);
    }
}

#[test]
#[ignore = "needs clang"]
fn calls_and_long_branches_read_alike_before_and_after_linking() {
    let folder = Folder::new();
    let source = folder.write(
        "k.cl",
        "__attribute__((noinline)) float16 f(__global float16 *p) { return *p * 2; }
        kernel void k(__global float16 *p, int n) {
          for (int i = __builtin_amdgcn_workitem_id_y(); i < n; i++)
            p[i] = f(p + i) * p[i + n];
        }",
    );
    for gpu in ["gfx900", "gfx942", "gfx1030", "gfx1201", "gfx1250"] {
        let figures = [&["-S"][..], &["-c"], &[]].map(|kind| {
            let flags = ["-gline-tables-only", "-mllvm", "-amdgpu-s-branch-bits=5"];
            let output = compile(&source, gpu, &[&flags, kind].concat());
            let kernel = run(&["regs", &output, "--format", "json"]).kernels().remove(0);
            assert_eq!(kernel["loops"].as_array().unwrap().len(), 1, "{gpu} {kind:?}");
            let holders = kernel["holders"].as_array().unwrap().iter();
            holders.map(|holder| pick(holder, &["source_line", "registers"])).collect::<Vec<_>>()
        });
        assert!(figures.iter().all(|holders| *holders == figures[0]), "{gpu}: {figures:?}");
    }
}
