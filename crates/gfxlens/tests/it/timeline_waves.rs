//! The timeline of a whole compute unit: its waves, its units and its advice.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::mutation::seeded;
use crate::timeline::{ADD, MFMA, WMMA, advice, assert_adds_up, cycles, only_loop};
use crate::{Folder, corpus, pick, repository, run, run_on_code};

const RDNA_WMMA: &str = "v_wmma_f32_16x16x16_f16 v[0:7], v[64:67], v[80:83], v[0:7]";
const LOAD: &str = "global_load_dwordx4 v[20:23], v[10:11], off";

fn times(count: usize, line: &str) -> String {
    format!("{line}\n").repeat(count)
}

#[test]
fn the_waves_are_those_of_the_occupancy_unless_they_are_given() {
    let folder = Folder::new();
    for set in corpus::sets().into_iter().filter(|set| set.name.starts_with("attn_f16")) {
        let path = folder.write("k.hsaco", &set.code_object);
        let hottest = |options: &[&str]| {
            run(&[&["timeline", &path, "--format", "json"], options].concat()).loops().remove(0)
        };
        let (found, given) = (hottest(&[]), hottest(&["--waves", "3"]));
        let expected = match &*set.gpu {
            "gfx1250" => json!([1.0, "judge", "simulator", "unjudged"]),
            "gfx942" | "gfx950" => {
                json!([found["waves_per_simd"], "occupancy", "hardware", "hardware"])
            }
            _ => json!([found["waves_per_simd"], "occupancy", "experimental", "experimental"]),
        };
        let source = &found["modelled_waves"]["source"];
        assert_eq!(
            json!([found["modelled_waves_per_simd"], source, found["evidence"], given["evidence"]]),
            expected
        );
        assert_eq!(given["modelled_waves_per_simd"], 3.0);
        assert_eq!(given["unit_cycles"]["matrix"], 3 * found["matrix_cycles"].as_u64().unwrap());
        assert_adds_up(&given);
    }
    run_on_code("timeline", "gfx90a", ADD, &[])
        .prints(0, &["1 on each of 4 SIMDs, assumed (--waves)", "constants are assumed"]);
    run_on_code("timeline", "gfx1100", ADD, &[]).prints(0, &["experimental"]);
    run_on_code("timeline", "gfx1250", ADD, &["--waves", "2"]).prints(0, &["unjudged"]);
    // No more than the GPU has slots for.
    assert_eq!(only_loop("gfx942", ADD, &["--waves", "20"])["modelled_waves_per_simd"], 8.0);
}

#[test]
fn other_waves_fill_the_stalls_until_a_unit_is_full() {
    let code = format!("s_nop 14\n{MFMA}");
    let with = |waves| {
        pick(&only_loop("gfx942", &code, &["--waves", waves]), &["cycles", "matrix_efficiency"])
    };
    assert_eq!([with("1"), with("4")], [json!([64, 0.5]), json!([128, 1.0])]);

    let code = format!("ds_load_b32 v200, v1\ns_wait_dscnt 0\n{WMMA}");
    assert_eq!(
        ["1", "2", "16"].map(|waves| cycles("gfx1250", &code, &["--waves", waves])),
        [52, 52, 128]
    );
}

#[test]
fn waves_issue_different_classes_in_one_step() {
    let code = format!("{}{}", times(8, ADD), times(8, "s_add_u32 s0, s0, 1"));
    assert_eq!(
        ["1", "2", "4"].map(|waves| cycles("gfx942", &code, &["--waves", waves])),
        [64, 64, 128]
    );
}

/// Two phases of equal length, of which only one uses the matrix unit.
fn ping_pong() -> String {
    format!(
        "top: {}s_barrier\n{}s_barrier\ns_cbranch_scc1 top\n",
        times(8, "s_nop 15"),
        times(16, MFMA)
    )
}

#[test]
fn a_barrier_keeps_a_workgroup_in_step_and_stagger_parts_its_halves() {
    let with = |size, stagger| {
        let options = ["--waves", "2", "--workgroup-size", size, "--stagger", stagger];
        cycles("gfx942", &ping_pong(), &options)
    };
    let (in_step, staggered, apart) = (with("512", "0"), with("512", "1"), with("256", "0"));
    assert!(
        (1500..1600).contains(&in_step) && (1024..1100).contains(&staggered),
        "{in_step} {staggered}"
    );
    assert!((1024..1100).contains(&apart), "{apart}");
    // Without a size, the workgroup is taken to be the pair that ping-pong needs.
    assert_eq!(cycles("gfx942", &ping_pong(), &["--waves", "2", "--stagger", "1"]), staggered);
    assert!(with("512", "2") > 1400);
    // Without a barrier there is nothing to be apart by.
    assert_eq!(cycles("gfx942", "s_nop 15", &["--waves", "2", "--stagger", "1"]), 64);
}

#[test]
fn stagger_is_found_where_some_waves_skip_a_barrier() {
    let stagger = |before: &str| {
        let code = format!("{before}\n{}s_endpgm", ping_pong());
        only_loop("gfx942", &code, &["--waves", "2"])["modelled_waves"]["stagger"].as_u64().unwrap()
    };
    let skip = |name: &str, condition: &str, branch: &str| {
        format!("{condition}\n{branch} {name}\ns_barrier\n{name}:\n")
    };
    let by_exec =
        skip("a", "v_cmp_gt_u32 vcc, 256, v0\ns_and_saveexec_b64 s[4:5], vcc", "s_cbranch_execz");
    let by_scc = skip("b", "v_readfirstlane_b32 s4, v0\ns_cmp_lt_u32 s4, 256", "s_cbranch_scc1");
    assert_eq!([stagger(&by_exec), stagger(&by_scc), stagger("s_barrier")], [1, 1, 0]);
    // All waves have the same argument, even in a VGPR.
    assert_eq!(stagger(&skip("c", "s_cmp_lt_u32 s4, 256", "s_cbranch_scc1")), 0);
    assert_eq!(
        stagger(&skip("d", "v_mov_b32 v0, s4\nv_cmp_gt_u32 vcc, 1, v0", "s_cbranch_vccz")),
        0
    );
    assert_eq!(stagger(&format!("{by_exec}{by_scc}")), 0);

    let folder = Folder::new();
    let staggered = corpus::sets().into_iter().filter(|set| {
        let loops =
            run(&["timeline", &folder.write("k.hsaco", &set.code_object), "--format", "json"])
                .loops();
        loops.iter().any(|found| found["modelled_waves"]["stagger"] == 1)
    });
    let names: Vec<_> = staggered.map(|set| set.name).collect();
    assert_eq!(names, ["gemm_bf16_256x256x64_w8.gfx942"]);
}

#[test]
fn the_older_wave_wins_unless_the_other_has_a_higher_priority() {
    // The older wave is in its adds when the other wants the port for its second move.
    let with = |priority| {
        let code = format!(
            "s_barrier\ns_setprio {priority}\nv_mov_b32 v1, v2\nv_mov_b32 v3, v2\ns_setprio 0\n{}",
            times(20, ADD)
        );
        let found =
            only_loop("gfx942", &code, &["--waves", "2", "--workgroup-size", "512", "--annotate"]);
        let waited = |at: usize| found["annotation"][at]["stalls"]["other_waves"].as_u64().unwrap();
        waited(2) + waited(3)
    };
    assert!(with(1) <= 8 && with(0) >= 40, "{} {}", with(1), with(0));
}

#[test]
fn the_pipes_are_shared_by_all_simds() {
    let limit = |gpu, line: &str, options: &[&str]| {
        pick(&only_loop(gpu, &times(32, line), options), &["cycles", "limiting_unit"])
    };
    for (gpu, line, each, unit) in [
        ("gfx942", "ds_read_b64 v[2:3], v0", 16, "lds"),
        ("gfx950", "ds_read_b128 v[4:7], v0", 16, "lds"),
        ("gfx942", "ds_write_b64 v0, v[2:3]", 24, "lds"),
        ("gfx950", LOAD, 64, "global"),
        ("gfx950", "buffer_load_dwordx4 v1, s[0:3], 0 offen lds", 64, "global"),
    ] {
        assert_eq!(limit(gpu, line, &[]), json!([32 * each, unit]), "{line}");
    }
    // Narrow reads fill the bus and the LDS at once, so that each stalls the other now and then.
    let narrow = only_loop("gfx950", &times(32, "ds_read_u8 v4, v0"), &[]);
    assert_eq!(narrow["unit_cycles"]["lds"], 32 * 8);
    assert!(narrow["cycles"].as_u64() < Some(32 * 9));
    let read = "ds_read_b128 v[4:7], v0";
    assert_eq!(limit("gfx950", read, &["--simds", "1"]), json!([32 * 8, "lds"]));
    assert_eq!(limit("gfx950", read, &["--lds-conflict-ways", "2"]), json!([32 * 32, "lds"]));
    // The waves that are left out of the simulation count all the same.
    assert_eq!(limit("gfx950", read, &["--waves", "8"]), json!([8 * 32 * 16, "lds"]));
}

#[test]
fn some_instructions_keep_a_gap_on_cdna() {
    let gap = |code: &str| only_loop("gfx950", code, &["--simds", "1"])["stalls"]["gap"].clone();
    assert_eq!(gap(&format!("{ADD}\nds_read_b32 v1, v0")), 8);
    assert_eq!(gap("v_cmp_eq_u32 vcc, v0, v1\ns_mov_b32 s0, 0"), 16);
    assert_eq!(gap("top: s_cmp_eq_u32 s0, 0\ns_cbranch_scc1 top\ns_endpgm"), 4 + 16);
    assert_eq!(["gfx942", "gfx950"].map(|gpu| cycles(gpu, "v_exp_f32 v0, v1", &[])), [16, 8]);
}

#[test]
fn a_loop_that_depends_on_memory_gets_a_range() {
    let code = format!("{LOAD}\ns_waitcnt vmcnt(0)\n{MFMA}");
    let found = only_loop("gfx942", &code, &["--simds", "1"]);
    assert_eq!(
        pick(&found, &["cycles", "cycles_slow_memory", "depends_on_memory"]),
        json!([348, 1528, true])
    );
    run_on_code("timeline", "gfx942", &code, &["--simds", "1"])
        .prints(0, &["348 to 1528 cycles per iteration, depending on memory"]);
    let hidden =
        only_loop("gfx942", &format!("s_waitcnt vmcnt(0)\n{LOAD}\n{}", times(64, MFMA)), &[]);
    assert_eq!(pick(&hidden, &["cycles_slow_memory", "depends_on_memory"]), json!([2048, false]));
}

#[test]
fn issue_cycles_are_charged_to_source_lines() {
    let code =
        format!(".file 1 \"a.hip\"\n.loc 1 5 0\n{}.loc 1 6 0\n{ADD}", times(3, "v_exp_f32 v0, v1"));
    let found = only_loop("gfx942", &code, &[]);
    let lines = found["cycles_by_line"].as_array().unwrap().iter();
    let lines: Vec<_> =
        lines.map(|line| pick(line, &["source_line", "instructions", "issue_cycles"])).collect();
    assert_eq!(lines, [json!([5, 3, 48]), json!([6, 1, 4])]);
    assert_eq!(pick(&found, &["limiting_unit"]), json!(["vector"]));
}

#[test]
fn cdna_is_told_to_spread_its_loads_and_rdna_to_group_them() {
    let messages = |gpu, code: &str| only_loop(gpu, code, &[])["advice"].to_string();
    let burst = format!("{}{}", times(16, LOAD), times(32, MFMA));
    let spread = times(16, &format!("{LOAD}\n{MFMA}\n{MFMA}"));
    assert!(messages("gfx942", &burst).contains("Spread them between the matrix instructions"));
    assert!(cycles("gfx942", &spread, &[]) < cycles("gfx942", &burst, &[]));

    let load = "ds_load_b64 v[100:101], v140";
    let grouped = format!("{}{}", times(8, load), times(8, RDNA_WMMA));
    let spread = times(8, &format!("{load}\n{RDNA_WMMA}"));
    assert!(messages("gfx1201", &spread).contains("Group the loads"));
    assert!(!messages("gfx1201", &grouped).contains("Group the loads"));
    assert!(cycles("gfx1201", &grouped, &[]) < cycles("gfx1201", &spread, &[]));
    assert!(!messages("gfx1201", &times(64, "ds_load_b128 v[100:103], v140")).contains("Spread"));
}

#[test]
fn advice_names_packed_f32_register_banks_and_wgp_mode() {
    let packed = format!("{MFMA}\nv_pk_mul_f32 v[16:17], v[40:41], v[42:43]");
    assert_eq!(advice("gfx942", &packed, &[]), json!(["packed_f32"]));
    let fmas = |b, c| {
        format!("v_fma_f32 v100, v1, v{b}, v{c}\nv_fma_f32 v101, v13, v{}, v{}\n", b + 12, c + 12)
    };
    assert_eq!(advice("gfx1201", &fmas(5, 9).repeat(8), &[]), json!(["register_banks"]));
    assert_eq!(advice("gfx1201", &fmas(6, 11).repeat(8), &[]), json!([]));

    let loads = times(32, "ds_load_b64 v[100:101], v140");
    assert_eq!(advice("gfx1201", &loads, &[]), json!(["wgp_mode"]));
    assert_eq!(advice("gfx1201", &loads, &["--cu-mode"]), json!(["limiting_unit"]));
    assert_eq!(
        [cycles("gfx1201", &loads, &[]), cycles("gfx1201", &loads, &["--cu-mode"])],
        [256, 128]
    );
}

#[test]
fn rdna_gives_the_share_of_dual_issue() {
    let code = format!("v_dual_mov_b32 v100, v1 :: v_dual_mov_b32 v103, v2\n{ADD}\n{ADD}");
    assert_eq!(only_loop("gfx1100", &code, &[])["dual_issue_share"], 0.5);
    assert_eq!(only_loop("gfx1100", ADD, &["--wave-size", "64"])["dual_issue_share"], Value::Null);
    assert_eq!(only_loop("gfx942", ADD, &[])["dual_issue_share"], Value::Null);
}

#[test]
fn a_split_barrier_waits_only_at_its_second_half() {
    let (signal, wait, work) = ("s_barrier_signal -1", "s_barrier_wait -1", times(100, ADD));
    let with = |code: String, options| cycles("gfx1201", &code, options);
    assert_eq!(with(format!("{signal}\n{work}{wait}"), &[]), 102);
    assert_eq!(with(format!("{work}{signal}\n{wait}"), &[]), 194);
    assert_eq!(with(format!("{work}{signal}\n{wait}"), &["--cu-mode"]), 127);
}

#[test]
fn older_gpus_get_the_bounds_alone() {
    for (gpu, code, unit, least) in [
        ("gfx1030", times(10, "v_exp_f32 v0, v1"), "trans", 40),
        ("gfx906", times(10, ADD), "vector", 40),
        ("gfx908", "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]".into(), "matrix", 64),
    ] {
        let found = only_loop(gpu, &code, &[]);
        assert_eq!(
            pick(&found, &["cycles", "limiting_unit", "evidence"]),
            json!([null, unit, "assumed"])
        );
        assert_eq!(found["unit_cycles"][unit], least);
        run_on_code("timeline", gpu, &code, &[])
            .prints(0, &[&format!("at least {least} cycles"), "no timeline"]);
    }
}

#[test]
fn the_outer_loops_of_a_deep_nest_are_named_and_not_modelled() {
    let depth = 200;
    let heads: String = (0..depth).map(|level| format!("l{level}: {MFMA}\n")).collect();
    let tails: String =
        (0..depth).rev().map(|level| format!("s_cbranch_scc1 l{level}\n")).collect();
    let found = run_on_code(
        "timeline",
        "gfx942",
        &format!("{heads}{tails}s_endpgm"),
        &["--format", "json"],
    )
    .loops();
    let refused =
        found.iter().filter(|each| each["not_modelled"].to_string().contains("more than 8 levels"));
    assert_eq!([found.len(), refused.count()], [depth, depth - 9]);
}

#[test]
fn diff_compares_a_loop_for_one_wave_and_for_all() {
    let folder = Folder::new();
    let set =
        corpus::sets().into_iter().find(|set| set.name == "gemm_f16_128x128x64.gfx942").unwrap();
    let grown = set.listing.replace(".vgpr_spill_count: 0", ".vgpr_spill_count: 1");
    let [old, new] =
        [("old.s", &set.listing), ("new.s", &grown)].map(|(name, text)| folder.write(name, text));
    let code = &run(&["diff", &old, &new, "--format", "json"]).json()["changes"][0]["code"]["old"];
    let with = |options: &[&str]| {
        run(&[&["timeline", &old, "--format", "json"], options].concat()).loops()[0]["cycles"]
            .clone()
    };
    assert_eq!(
        pick(code, &["loop_cycles", "loop_cycles_resident"]),
        json!([with(&["--waves", "1"]), with(&[])])
    );
    run(&["diff", &old, &new]).prints(1, &["waves that fit on a SIMD"]);
}

#[test]
fn the_result_does_not_depend_on_what_else_was_read() {
    let cache = repository("samples/triton-cache");
    let loops =
        |inputs: &[&str]| run(&[&["timeline", "--format", "json"], inputs].concat()).loops();
    let (once, twice) = (loops(&[&cache]), loops(&[&cache, &cache]));
    assert!(!once.is_empty() && once.iter().all(|found| twice.contains(found)));
}

const CDNA_LINES: &[&str] = &[
    MFMA,
    ADD,
    LOAD,
    "v_exp_f32 v100, v100",
    "v_pk_mul_f32 v[16:17], v[40:41], v[42:43]",
    "v_cmp_eq_u32 vcc, v0, v1",
    "s_add_u32 s0, s0, 1",
    "s_nop 3",
    "s_barrier",
    "s_setprio 1",
    "s_setprio 0",
    "ds_read_b128 v[4:7], v0",
    "ds_write_b32 v0, v1",
    "s_load_dword s2, s[0:1], 0",
    "global_store_dword v[10:11], v8, off",
    "flat_load_dword v8, v[10:11]",
    "s_waitcnt vmcnt(2)",
    "s_waitcnt lgkmcnt(0)",
];

const GFX12_LINES: &[&str] = &[
    ADD,
    "v_exp_f32 v100, v100",
    "v_mul_lo_u32 v101, v101, v100",
    "v_cmp_eq_u32 vcc_lo, v0, v1",
    "s_add_co_i32 s0, s0, 1",
    "s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_2) | instid1(TRANS32_DEP_1)",
    "s_wait_alu depctr_va_vdst(0)",
    "s_barrier_signal -1",
    "s_barrier_wait -1",
    "s_setprio 3",
    "ds_load_b128 v[4:7], v0",
    "global_load_b32 v1, v2, s[0:1]",
    "global_store_b32 v1, v2, s[0:1]",
    "s_wait_dscnt 1",
    "s_wait_loadcnt 3",
    "s_wait_storecnt 0",
];

proptest! {
    #![proptest_config(seeded(5, 600))]

    #[test]
    fn any_loop_with_any_waves_adds_up_and_keeps_above_its_bounds(
        (gpu, lines) in select(&[("gfx942", CDNA_LINES), ("gfx950", CDNA_LINES), ("gfx1201", GFX12_LINES), ("gfx1250", GFX12_LINES)][..])
            .prop_flat_map(|(gpu, lines)| (Just(gpu), prop::collection::vec(select(lines), 1..16))),
        launch in (1..=16_u32, 1..=4_u32, 0..=3_u32, 1..=1024_u32),
    ) {
        let numbers = <[u32; 4]>::from(launch).map(|number| number.to_string());
        let names = ["--waves", "--simds", "--stagger", "--workgroup-size"];
        let options: Vec<&str> = names.iter().zip(&numbers).flat_map(|(name, number)| [name, &**number]).collect();
        let found = only_loop(gpu, &lines.join("\n"), &[&options[..], &["-j1"]].concat());
        assert_adds_up(&found);
        let bounds = ["lower_bounds", "unit_cycles"].map(|field| found[field].as_object().unwrap().values());
        for bound in bounds.into_iter().flatten().chain([&found["cycles_fast_memory"]]) {
            prop_assert!(bound.as_u64() <= found["cycles"].as_u64(), "{found}");
        }
        prop_assert!(found["cycles"].as_u64() <= found["cycles_slow_memory"].as_u64(), "{found}");
    }
}
