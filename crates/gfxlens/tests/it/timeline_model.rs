//! The timeline against AMD's simulator and LLVM's tables.

use std::io::{Cursor, Read};
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::mutation::seeded;
use crate::timeline::{ADD, WMMA, assert_adds_up, cycles, only_loop};
use crate::{
    BINARY, Folder, corpus, json_lines, pick, read, read_compressed, read_text, repository, rows,
    run,
};

const SIMULATOR: &[&str] = &["--counters", "simulator"];

fn loops(path: &str, options: &[&str]) -> Vec<Value> {
    run(&[&["timeline", path, "--format", "json"], options].concat()).loops()
}

#[test]
fn the_probes_agree_to_the_cycle_unless_a_dependence_has_no_hint() {
    let probes = json_lines(&read_compressed("timeline/probes.jsonl.zst"));
    assert_eq!(probes.len(), 104);
    let differs = |probe: &Value| {
        let lines: Vec<&str> =
            probe["loop"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
        let found = cycles("gfx1250", &format!("loop:\n{}", lines.join("\n")), SIMULATOR);
        (probe["cycles"] != found).then(|| json!([probe["name"], probe["cycles"], found]))
    };
    // With its own scoreboard turned on, the simulator also gives 50.
    assert_eq!(
        probes.iter().filter_map(differs).collect::<Vec<_>>(),
        [json!(["dep chain no delay", 11, 50])]
    );
}

#[test]
fn real_loops_are_within_half_a_percent_in_the_median_and_three_at_most() {
    let groups = [
        ("corpus.zip", "corpus", 34),
        ("timeline/held-out.zip", "held-out", 12),
        ("timeline/soft-cap.zip", "soft-cap", 16),
    ];
    for (archive, name, count) in groups {
        let (folder, mut zip) =
            (Folder::new(), zip::ZipArchive::new(Cursor::new(read(archive))).unwrap());
        let mut errors = Vec::new();
        for row in rows(&read_text(&format!("timeline/{name}.csv"))) {
            let mut listing = Vec::new();
            zip.by_name(&format!("{}.amdgcn", row["name"]))
                .unwrap()
                .read_to_end(&mut listing)
                .unwrap();
            let found = &loops(&folder.write("k.s", listing), SIMULATOR)[0];
            assert_eq!(found["label"], row["label"]);
            // LLVM gives no hint after inline assembly, and the simulator then sees no dependence.
            let is_inline = row["name"].starts_with("inline");
            let golden = &row[if is_inline { "cycles_with_scoreboard" } else { "cycles" }];
            let error =
                (found["cycles"].as_f64().unwrap() / golden.parse::<f64>().unwrap() - 1.0).abs();
            assert!(error <= 0.03, "{row:?}: {}", found["cycles"]);
            errors.push(error);
        }
        errors.sort_by(f64::total_cmp);
        assert!(errors.len() == count && errors[count / 2] <= 0.005, "{errors:?}");
    }
}

#[test]
fn a_listing_and_its_code_object_give_the_same_timeline() {
    let (folder, mut compared) = (Folder::new(), 0);
    for set in corpus::sets() {
        let figures = |path: String| {
            let loops = loops(&path, &[]);
            loops.iter().for_each(assert_adds_up);
            let fields = [
                "cycles",
                "cycles_fast_memory",
                "cycles_simulator_counters",
                "matrix_cycles",
                "stalls",
                "slots",
                "lower_bounds",
                "source_line",
            ];
            loops.iter().map(|found| pick(found, &fields)).collect::<Vec<_>>()
        };
        let text = figures(folder.write("k.amdgcn", &set.listing));
        assert_eq!(text, figures(folder.write("k.hsaco", &set.code_object)), "{}", set.name);
        compared += text.len();
    }
    assert!(compared >= 54, "{compared}");
}

#[test]
fn deleting_the_hints_gains_no_more_than_their_own_cycles() {
    let folder = Folder::new();
    for set in corpus::sets().iter().filter(|set| set.gpu == "gfx1250" && set.name.contains("attn"))
    {
        let bare: Vec<_> =
            set.listing.lines().filter(|line| !line.contains("s_delay_alu")).collect();
        let [with, without] = [set.listing.clone(), bare.join("\n")]
            .map(|text| loops(&folder.write("k.s", text), &[]).remove(0));
        let less = |field: &str| with[field].as_i64().unwrap() - without[field].as_i64().unwrap();
        // An instruction that moves into a window also loses its bank conflict.
        let banks = |found: &Value| found["stalls"]["bank"].as_i64().unwrap();
        let own_cycles = less("instructions") + (banks(&with) - banks(&without)).max(0);
        assert!(less("instructions") > 0 && less("cycles") <= own_cycles, "{}", set.name);
    }
    let chain = "v_add_f32 v0, v0, v1";
    assert_eq!(cycles("gfx1250", chain, &[]), 5);
    assert_eq!(cycles("gfx1250", &format!("s_delay_alu instid0(VALU_DEP_1)\n{chain}"), &[]), 6);
    assert_eq!(cycles("gfx1250", "v_cmp_eq_u32 vcc_lo, v0, v1\nv_cndmask_b32 v0, v2, v3", &[]), 10);
    // The halves of a VGPR are apart.
    assert_eq!(cycles("gfx1250", "v_add_f16 v0.l, v0.h, v1.l", &[]), 1);
}

#[test]
fn completions_stay_in_order() {
    assert_eq!(
        cycles("gfx1250", "ds_load_b32 v0, v1\nds_store_b32 v1, v2\ns_wait_dscnt 0", SIMULATOR),
        51
    );
}

#[test]
fn the_two_ways_of_counting_differ_where_the_simulator_miscounts() {
    let copy = "global_load_async_to_lds_b32 v0, v1, s[0:1]";
    for (access, wait, isa, simulator) in [
        (copy, "s_wait_asynccnt 0", 501, 2),
        ("ds_bpermute_b32 v0, v1, v2", "s_wait_dscnt 0", 51, 2),
        ("ds_load_b32 v0, v1", "s_wait_loadcnt_dscnt 0", 51, 2),
        ("tensor_store_from_lds s[0:3], s[4:11]", "s_wait_tensorcnt 0", 321, 2),
        ("global_atomic_add_f32 v0, v1, s[0:1]", "s_wait_storecnt 0", 501, 2),
        ("flat_load_b32 v0, v[2:3]", "s_wait_dscnt 0", 501, 2),
        ("global_store_b32 v0, v1, s[0:1]", "s_wait_storecnt 0", 501, 501),
        // Only the full queue holds these: 500 cycles for 16.
        (copy, "s_wait_loadcnt 0", 31, 501),
        ("global_prefetch_b8 v0, s[0:1]", "s_wait_loadcnt 0", 31, 501),
    ] {
        let found = only_loop("gfx1250", &format!("{access}\n{wait}"), &[]);
        assert_eq!(
            pick(&found, &["cycles", "cycles_simulator_counters"]),
            json!([isa, simulator]),
            "{access}"
        );
    }
}

fn tuple(first: u32, count: &str) -> String {
    format!("v[{first}:{}]", first + count.parse::<u32>().unwrap() - 1)
}

#[test]
fn every_wmma_has_the_cycles_and_window_of_llvms_table() {
    let table = rows(&read_compressed("timeline/wmma.csv.zst"));
    assert_eq!(table.len(), 68);
    for row in table {
        let name = &row["mnemonic"];
        let operands = [(0, "d_regs"), (32, "a_regs"), (64, "b_regs"), (96, "c_or_index_regs")];
        let mut text =
            format!("{name} {}", operands.map(|(first, size)| tuple(first, &row[size])).join(", "));
        text += if name.contains("scale16") {
            ", v[200:201], v[202:203]"
        } else if name.contains("scale") {
            ", v200, v201"
        } else {
            ""
        };
        let (a, b) = (&row["a_fmt"], &row["b_fmt"]);
        if !a.is_empty() {
            text += &format!(" matrix_a_fmt:MATRIX_FMT_{a} matrix_b_fmt:MATRIX_FMT_{b}");
        }
        if !row["gfx1250_cycles"].is_empty() {
            let found = only_loop("gfx1250", &text, &["--annotate"]);
            assert_eq!(found["cycles"].to_string(), row["gfx1250_cycles"], "{text}");
            assert_eq!(found["annotation"][0]["window"], row["model_pattern"], "{text}");
            assert_eq!(
                found["assumed_windows"] == json!([name]),
                row["llvm_pattern"].is_empty(),
                "{text}"
            );
        }
        let expected = match &*row["gfx1251_cycles"] {
            // LLVM's default latency, and its slip of looking at A alone.
            "5" => "null",
            "16" if a == "FP4" && b != "FP4" => "32",
            cycles => cycles,
        };
        assert_eq!(
            only_loop("gfx1251", &text, &[])["matrix_cycles"].to_string(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn every_mfma_has_the_passes_and_window_of_llvms_table() {
    let table = rows(&read_compressed("timeline/mfma.csv.zst"));
    assert_eq!(table.len(), 145);
    for row in table {
        let name = &row["mnemonic"];
        let last = if name.contains("smfmac") { "v96".into() } else { tuple(96, &row["d_regs"]) };
        let operands =
            [tuple(0, &row["d_regs"]), tuple(32, &row["a_regs"]), tuple(64, &row["b_regs"]), last];
        let scales = if name.contains("scale") { ", v200, v201" } else { "" };
        let formats = crate::mfma_formats(&row["condition"]);
        let text = format!("{name} {}{scales}{formats}", operands.join(", "));
        let found = only_loop(&row["target"], &text, &["--annotate"]);
        let number = |column: &str| row[column].parse::<usize>().ok();
        assert_eq!(found["matrix_cycles"], 4 * number("passes").unwrap(), "{text}");

        let window = found["annotation"][0]["window"].as_str().unwrap();
        assert_eq!(window.len(), number("passes").max(number("first_mfma")).unwrap(), "{text}");
        assert_eq!(found["assumed_windows"] == json!([]), number("window").is_some(), "{text}");
        let first_valu = number("first_valu").unwrap_or(match &*row["class"] {
            "SGEMM" | "DGEMM" => window.len(),
            _ => 1 + usize::from(name.contains("smfmac")),
        });
        assert_eq!(window.find('I').unwrap_or(window.len()), first_valu, "{text}");
        assert_eq!(
            window.find(['E', 'I']),
            Some(number("first_mem").unwrap_or(1).max(1)),
            "{text}"
        );
    }
}

#[test]
fn on_rdna_a_wmma_keeps_the_valu() {
    for (gpu, wmma, clocks) in [
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]", 32),
        ("gfx1151", "v_wmma_i32_16x16x16_iu4 v[0:7], v[8:9], v[16:17], v[0:7]", 17),
        ("gfx1201", "v_wmma_f32_16x16x16_bf16 v[0:7], v[8:11], v[16:19], v[0:7]", 16),
        ("gfx1201", "v_wmma_f32_16x16x16_fp8_fp8 v[0:7], v[8:9], v[16:17], v[0:7]", 8),
        ("gfx1200", "v_swmmac_f16_16x16x32_f16 v[0:3], v[8:11], v[16:23], v30", 16),
    ] {
        let found = only_loop(gpu, &format!("{wmma}\n{ADD}\ns_mov_b32 s0, 0"), &[]);
        assert_eq!(pick(&found, &["matrix_cycles", "cycles"]), json!([clocks, clocks + 2]));
        assert_eq!(found["lower_bounds"]["issue_cycles"], clocks + 1);
    }
    // The vector queue hides this chain from the first iterations.
    assert_eq!(cycles("gfx1201", "v_add_f32 v0, v0, v1", &[]), 5);
}

#[test]
fn a_wait_state_is_four_clocks_on_cdna() {
    let mfma = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";
    let with_adds =
        |count| cycles("gfx942", &format!("{mfma}\n{}", format!("{ADD}\n").repeat(count)), &[]);
    assert_eq!([0, 7, 8].map(with_adds), [32, 32, 36]);
    assert_eq!(cycles("gfx942", "s_nop 7", &[]), 32);
    // Each latency follows a pass on the bus and one in the pipe.
    let alone =
        |gpu, code, options: &[&str]| cycles(gpu, code, &[&["--simds", "1"], options].concat());
    assert_eq!(alone("gfx90a", "global_load_dword v0, v[2:3], off\ns_waitcnt vmcnt(0)", &[]), 332);
    assert_eq!(alone("gfx950", "global_load_dword v0, v[2:3], off\ns_waitcnt vmcnt(17)", &[]), 18);
    assert_eq!(
        alone("gfx942", "ds_read_b32 v0, v1\ns_waitcnt lgkmcnt(0)", &["--lds-latency", "62"]),
        76
    );
}

proptest! {
    #![proptest_config(seeded(3, 1_500))]

    #[test]
    fn any_loop_adds_up_and_keeps_above_its_bounds(lines in prop::collection::vec(select(&[
        WMMA, ADD, "v_nop", "v_exp_f32 v100, v100", "v_add_f32 v100, v101, s0", "v_mov_b32 v101, v100",
        "v_wmma_scale_f32_16x16x128_f8f6f4 v[40:47], v[0:15], v[16:31], v[40:47], v100, v91",
        "v_mul_lo_u32 v101, v101, v101", "v_dual_mov_b32 v100, v1 :: v_dual_mov_b32 v103, v100",
        "s_add_co_i32 s0, s0, 1", "s_set_vgpr_msb 0", "s_delay_alu instid0(VALU_DEP_1)",
        "ds_load_b32 v100, v101", "ds_store_b32 v101, v100", "global_load_b32 v1, v2, s[0:1]",
        "global_load_async_to_lds_b32 v0, v1, s[0:1]", "tensor_load_to_lds s[0:3], s[4:11]",
        "s_wait_dscnt 1", "s_wait_loadcnt 3", "s_wait_asynccnt 0", "s_wait_alu depctr_va_vdst(2)",
    ][..]), 1..24)) {
        let found = only_loop("gfx1250", &lines.join("\n"), &["-j1"]);
        assert_adds_up(&found);
        for bound in found["lower_bounds"].as_object().unwrap().values() {
            prop_assert!(bound.as_u64() <= found["cycles"].as_u64(), "{found}");
        }
    }
}

#[test]
#[ignore = "needs Triton"]
fn the_simulator_reproduces_its_golden_figures() {
    let mut compare = Command::new("python3");
    let output = compare
        .args([&repository("tools/compare_timeline.py"), "--rerun", "--gfxlens", BINARY])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(text.contains("reproduces 62 loops and 104 probes"), "{text}");
}
