//! `timeline` and `report` on traces of rocprofv3.

use serde_json::{Value, json};

use crate::made_trace::{DISPATCH, KERNEL, MadeTrace, iteration, plain};
use crate::{Folder, Run, pick, read, run};

pub fn timeline(path: &str, options: &[&str]) -> Run {
    run(&[&["timeline", path, "--format", "json"], options].concat())
}

/// Its timed iterations take 152, 252, 152 and 460 clocks.
pub fn sample() -> MadeTrace {
    plain(&[(100, false), (200, false), (100, false), (400, true), (100, false)])
}

fn on(trace: &MadeTrace, options: &[&str]) -> Run {
    timeline(&trace.write(&Folder::new(), DISPATCH), options)
}

fn on_stats(trace: &MadeTrace, options: &[&str]) -> Run {
    timeline(&Folder::new().write("totals.csv", trace.stats()), options)
}

fn line(lines: &Value, number: u32) -> &Value {
    lines.as_array().unwrap().iter().find(|line| line["source_line"] == number).unwrap()
}

#[test]
fn a_loop_is_timed_from_one_visit_of_its_header_to_the_next() {
    let found = on(&sample(), &[]);
    assert_eq!((found.code, &*found.err), (0, ""));
    let [only] = &found.loops()[..] else { panic!("{found:?}") };
    assert_eq!(pick(only, &["name", "label", "address"]), json!(["scale", "0x1008", 0x1008]));
    let fields =
        ["basis", "iterations", "cycles_median", "cycles_mean", "cycles_p10", "cycles_p90"];
    assert_eq!(pick(&only["measured"], &fields), json!(["waves", 16, 202.0, 254.0, 152, 460]));
    assert_eq!(only["measured"]["cycles_from_totals"], 233.6);
    let totals =
        ["instructions", "hits", "latency_cycles", "stall_cycles", "idle_cycles", "cycles"];
    assert_eq!(
        pick(line(&found.json()["traces"][0]["lines"], 15), &totals),
        json!([2, 40, 480, 400, 80, 560])
    );
}

#[test]
fn a_wait_is_charged_to_the_access_that_it_awaits() {
    for found in [on(&sample(), &[]), on_stats(&sample(), &[])] {
        let measured = &found.loops()[0]["measured"];
        let of = |number| pick(line(&measured["lines"], number), &["cycles", "charged_cycles"]);
        assert_eq!([of(10), of(12)], [json!([4.0, 188.0]), json!([184.0, 0.0])]);
        assert_eq!([of(11), of(15)], [json!([4.0, 24.0]), json!([28.0, 8.0])]);
        assert_eq!(measured["waits"][0]["access"]["address"], 0x1008);
    }
}

#[test]
fn a_count_that_remains_spares_the_later_loads_and_lds_gets_no_more_than_its_latency() {
    let mut trace = MadeTrace::new(&[
        ("global_load_dword v1, v[2:3], off", 8, 1),
        ("global_load_dword v4, v[2:3], off", 8, 2),
        ("global_load_dword v5, v[2:3], off", 8, 3),
        ("ds_read_b32 v6, v7", 8, 4),
        ("s_waitcnt vmcnt(1) lgkmcnt(0)", 4, 5),
        ("s_endpgm", 4, 6),
    ]);
    trace.wave(0, 0, 0, &[(0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0), (4, 0, 996), (5, 0, 0)]);
    let found = on(&trace, &[]);
    let lines = &found.json()["traces"][0]["lines"];
    assert_eq!(
        [1, 2, 3, 4, 5].map(|at| line(lines, at)["charged_cycles"].clone()),
        [4, 940, 4, 68, 0]
    );
    assert_eq!((found.code, found.loops().len()), (0, 0));
    let folder = Folder::new();
    run(&["timeline", &trace.write(&folder, DISPATCH)])
        .prints(0, &["1000 98.0% 1 1000 0 k.hip:5", "936 0x1020 0x1008 k.hip:2"]);
}

#[test]
fn the_gpu_is_given_saved_or_assumed() {
    let gpu = |found: Run| pick(&found.json()["traces"][0], &["target", "gpu_source"]);
    let folder = Folder::new();
    let path = sample().write(&folder, DISPATCH);
    assert_eq!(gpu(timeline(&path, &[])), json!(["gfx942", "assumed"]));
    run(&["timeline", &path]).prints(0, &["gfx942 is assumed", "--gpu"]);
    assert_eq!(gpu(timeline(&path, &["--gpu", "gfx90a"])), json!(["gfx90a", "given"]));
    let wrong = timeline(&path, &["--gpu", "gfx1100"]);
    wrong.complains(2, &["traced on a gfx9 GPU, and not on gfx1100"]);
    assert_eq!(wrong.loops()[0]["cycles"], Value::Null);
    assert_eq!(wrong.loops()[0]["measured"]["cycles_median"], 202.0);

    folder.write("host/9_gfx950_code_object_id_3.out", read("formats/v6-gfx950.co"));
    folder.write("host/9_gfx942_code_object_id_4.out", read("formats/v6-gfx942.co"));
    for path in [&*path, folder.path()] {
        let found = timeline(path, &[]);
        assert_eq!(Vec::from_iter(found.loops().iter().map(|each| each["vgprs"].clone())), [2]);
        assert_eq!(gpu(found), json!(["gfx950", "code_object"]));
    }

    let mut newer = sample();
    newer.lines[3].0 = "ds_read_b64_tr_b16 v[8:9], v5";
    assert_eq!(gpu(on_stats(&newer, &[])), json!(["gfx950", "assumed"]));
}

#[test]
fn an_unknown_instruction_leaves_the_measurement() {
    let mut trace = sample();
    trace.lines[9].0 = "v_frobnicate v6, v1";
    let found = on(&trace, &[]);
    found.complains(2, &["0x102c", "v_frobnicate"]);
    let only = &found.loops()[0];
    assert_eq!(
        (&only["cycles"], &only["measured"]["cycles_median"]),
        (&Value::Null, &json!(202.0))
    );
}

fn staggered() -> MadeTrace {
    let mut trace = MadeTrace::new(&KERNEL);
    for simd in 0..4 {
        let rest = [iteration(100, false), iteration(100, false), vec![(12, 0, 0)]].concat();
        trace.wave(simd, 0, 1000, &[&[(0, 0, 0)], &rest[..]].concat());
        // It leaves its extra barrier when the other half leaves the first one in the loop.
        trace.wave(simd, 1, 1000, &[&[(0, 0, 0), (1, 0, 144)], &rest[..]].concat());
    }
    trace
}

#[test]
fn the_launch_is_read_from_the_waves() {
    let launch = |found: &Run| {
        let waves = pick(&found.json()["traces"][0], &["waves_per_simd", "waves_per_workgroup"]);
        json!([waves, found.loops()[0]["measured"]["stagger"]])
    };
    assert_eq!(launch(&on(&sample(), &[])), json!([[1, 4], 0]));
    assert_eq!(launch(&on(&staggered(), &[])), json!([[2, 8], 1]));
    assert_eq!(launch(&on_stats(&staggered(), &[])), json!([[null, null], 1]));

    let mut two_workgroups = sample();
    let runs = [vec![(0, 0, 0)], iteration(1000, false), vec![(12, 0, 0)]].concat();
    (0..4).for_each(|simd| two_workgroups.wave(simd, 1, 1000, &runs));
    assert_eq!(launch(&on(&two_workgroups, &[])), json!([[2, 4], 0]));
}

#[test]
fn from_gfx10_on_durations_are_not_added() {
    let mut trace = MadeTrace::new(&[
        ("global_load_b32 v1, v[2:3], off", 12, 1),
        ("s_wait_loadcnt 0x0", 4, 2),
        ("s_delay_alu instid0(VALU_DEP_1)", 4, 3),
        ("v_add_f32_e32 v6, v1, v6", 4, 3),
        ("s_cbranch_scc1 @0", 4, 4),
        ("s_endpgm", 4, 5),
    ]);
    (trace.gfxip, trace.overlap_clocks) = (12, 50);
    let body = [(0, 0, 0), (1, 0, 84), (3, 0, 0), (4, 0, 0)].repeat(3);
    trace.wave(0, 0, 0, &[body, vec![(5, 0, 0)]].concat());
    let found = on(&trace, &[]);
    assert_eq!((found.code, &*found.err), (0, ""));
    let measured = &found.loops()[0]["measured"];
    let fields = ["cycles_median", "cycles_mean", "cycles_from_totals"];
    assert_eq!(pick(measured, &fields), json!([100.0, 100.0, null]));
    let lines = measured["lines"].as_array().unwrap().iter();
    assert_eq!(lines.map(|line| line["cycles"].as_f64().unwrap()).sum::<f64>(), 99.0);

    let totals = on_stats(&trace, &[]);
    assert_eq!(pick(&totals.loops()[0]["measured"], &fields), json!([null, null, null]));
    assert_eq!(pick(&totals.json()["traces"][0], &["target", "cycles"]), json!(["gfx1201", null]));
}

#[test]
fn older_rows_lack_the_gaps_and_say_so() {
    let folder = Folder::new();
    let rows = sample().rows().into_iter().map(|row| json!(row.as_array().unwrap()[..8]));
    let path = folder.write("code.json", json!({"code": Vec::from_iter(rows.skip(1))}).to_string());
    assert_eq!(timeline(&path, &[]).loops()[0]["measured"]["cycles_mean"], 229.6);
    run(&["timeline", &path]).prints(0, &["lack the gaps", "<unnamed>"]);
}

#[test]
fn totals_may_leave_out_what_never_ran() {
    let trace = plain(&[(100, false); 3]);
    let whole = trace.stats();
    let kept = whole.lines().filter(|line| !line.contains("v_mul") && !line.contains("k.hip:2\""));
    let found = timeline(&Folder::new().write("a.csv", kept.collect::<Vec<_>>().join("\n")), &[]);
    assert_eq!((found.code, &found.loops()[0]["measured"]["cycles_mean"]), (0, &json!(152.0)));
}

#[test]
fn samples_in_a_folder_give_shares_beside_the_model() {
    let folder = Folder::new();
    let mut rows = MadeTrace::new(&KERNEL).rows();
    for (at, row) in rows.iter_mut().enumerate() {
        let (issued, stalled) = match at {
            5 => (0, 30),
            10 => (10, 0),
            _ => (0, 0),
        };
        row.as_array_mut().unwrap().extend([
            json!(issued),
            json!(stalled),
            json!([0, 0, 0, stalled, 0, 0, 0, 0, 0, 0]),
        ]);
    }
    folder.write("ui_output/code.json", json!({"code": rows}).to_string());
    folder.write(
        "ui_output/filenames.json",
        r#"{"gfxip":9,"pc_sampling":true,"wave_filenames":null}"#,
    );
    let found = timeline(folder.path(), &[]);
    let only = &found.loops()[0];
    assert_eq!(
        pick(&only["measured"], &["basis", "samples", "cycles_mean"]),
        json!(["samples", 40, null])
    );
    assert!(found.code == 0 && only["cycles"].is_u64());
    assert_eq!(line(&only["measured"]["lines"], 10)["charged_samples"], 30);
    assert_eq!(
        line(&found.json()["traces"][0]["lines"], 12)["stall_reasons"],
        json!({"waitcnt": 30})
    );
}

#[test]
fn samples_without_addresses_give_totals_by_line_and_instruction() {
    let folder = Folder::new();
    let header =
        "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id";
    let reason = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";
    let samples = [
        ("s_waitcnt vmcnt(0)", "/h.h:3 -> /k.hip:7", format!("0,{reason}WAITCNT")),
        ("s_waitcnt vmcnt(0)", "/h.h:3 -> /k.hip:7", format!("0,{reason}WAITCNT")),
        ("v_mov_b32 v0, v1", "/k.hip:7", format!("1,{reason}OTHER_WAIT")),
        ("s_endpgm", "", format!("0,{reason}NONE")),
    ];
    let (mut trapped, mut stochastic) =
        (format!("{header}\n"), format!("{header},Wave_Issued_Instruction,Stall_Reason\n"));
    for (text, source, more) in samples {
        trapped += &format!("1,1,1,\"{text}\",{source},1\n");
        stochastic += &format!("1,1,1,\"{text}\",{source},1,{more}\n");
    }
    let fields = ["source_line", "instructions", "samples", "issued_samples", "stall_reasons"];
    let first = |text: &str, options| {
        let found = timeline(&folder.write("s.csv", text), options);
        assert_eq!(
            (found.code, &found.json()["traces"][0]["hottest"][0]["samples"]),
            (0, &json!(2))
        );
        pick(&found.json()["traces"][0]["lines"][0], &fields)
    };
    assert_eq!(first(&trapped, &[]), json!([7, 2, 3, null, null]));
    assert_eq!(first(&stochastic, &[]), json!([7, 2, 3, 1, {"waitcnt": 2}]));
    assert_eq!(first(&stochastic, &["--frames", "innermost"]), json!([3, 1, 2, 0, {"waitcnt": 2}]));
}

#[test]
fn a_parent_folder_gives_each_dispatch_once_and_its_other_code_too() {
    let folder = Folder::new();
    for number in 1..=3 {
        sample().write(&folder, &format!("out/ui_output_agent_7_dispatch_{number}"));
    }
    folder.write(&format!("out/stats_{DISPATCH}.csv"), sample().stats());
    folder.write("out/stats_ui_output_agent_7_dispatch_9.csv", sample().stats());
    folder.write("out/9_7_shader_engine_0_1.att", [0; 8]);
    let found = timeline(folder.path(), &[]);
    assert_eq!((found.code, &*found.err, found.loops().len()), (0, "", 4));
    run(&["timeline", folder.path()]).prints(0, &["gfx942 (assumed) 0x1008 202", "0x1008 234"]);
    let entries = std::fs::read_dir(format!("{}/out", folder.path())).unwrap();
    let starred = Vec::from_iter(entries.map(|entry| entry.unwrap().path().display().to_string()));
    let starred = timeline(&starred[0], &Vec::from_iter(starred[1..].iter().map(String::as_str)));
    assert_eq!((starred.code, starred.loops().len()), (0, 4));
    timeline(folder.path(), &["-k", "other"]).complains(2, &["no name matches 'other'"]);
    timeline(folder.path(), &["--loop", "0x4"]).complains(2, &["no loop"]);

    folder.write(
        "fa.hsaco",
        std::fs::read(crate::repository("samples/triton-cache/1-gfx942-128x64x128/fa.hsaco"))
            .unwrap(),
    );
    let is_measured = |each: &Value| !each["measured"].is_null();
    assert_eq!(
        Vec::from_iter(timeline(folder.path(), &[]).loops().iter().map(is_measured)),
        [true, true, true, true, false]
    );
}

#[test]
fn any_file_of_a_dispatch_stands_for_its_folder() {
    let folder = Folder::new();
    let path = sample().write(&folder, DISPATCH);
    let files = ["code.json", "filenames.json", "se0_sm1_sl0_wv0.json"]
        .map(|name| format!("{path}/{name}"));
    files.iter().for_each(|file| assert_eq!(timeline(file, &[]).out, timeline(&path, &[]).out));
    assert_eq!(timeline(&files[0], &[&files[1]]).loops().len(), 1);
}

#[test]
fn the_library_takes_totals_as_bytes() {
    let report = gfxlens::timeline(
        &[gfxlens::Input::bytes("totals", sample().stats())],
        &Default::default(),
    );
    assert_eq!(report.loops[0].measured.as_ref().unwrap().cycles_mean, Some(233.6));
    assert_eq!(&*report.summary.traces[0].file, "totals");
}

#[test]
fn report_takes_a_trace_and_the_other_commands_say_who_does() {
    let folder = Folder::new();
    let path = sample().write(&folder, DISPATCH);
    let page = format!("{}/page.html", folder.path());
    let written = run(&["report", &path, "--no-config", "-o", &page]);
    written.prints(0, &["page.html: 1 trace."]);
    assert!(!written.out.contains("error") && written.err.is_empty(), "{written:?}");
    assert!(std::fs::read_to_string(page).unwrap().contains("gfx942 (assumed)"));
    for command in ["scan", "check", "regs", "show"] {
        run(&[command, &path]).complains(2, &["trace, which `timeline` and `report` read"]);
    }
}

fn sum(entries: &Value, field: &str) -> u64 {
    entries.as_array().unwrap().iter().filter_map(|entry| entry[field].as_u64()).sum()
}

#[test]
fn the_model_takes_the_hottest_path_and_no_measured_time() {
    let multiplying = plain(&[(100, true), (100, false), (100, true), (100, true), (100, true)]);
    let slower = plain(&[(9000, false); 5]);
    for read in [on, on_stats] {
        let [short, long, slow] = [&sample(), &multiplying, &slower]
            .map(|trace| read(trace, &["--annotate"]).loops().remove(0));
        assert_eq!([&short["instructions"], &long["instructions"]], [8, 10]);
        assert_eq!(pick(&short, &["cycles", "annotation"]), pick(&slow, &["cycles", "annotation"]));
        assert_eq!(line(&short["measured"]["lines"], 14)["modelled_cycles"], Value::Null);
        for list in ["lines", "annotation"] {
            assert_eq!(long["cycles"], sum(&long["measured"][list], "modelled_cycles"));
        }
    }
    assert_eq!(on(&sample(), &[]).loops()[0]["measured"]["path_share"], 0.75);
}

#[test]
fn the_model_takes_the_launch_of_the_trace_unless_one_is_given() {
    let launch = |found: Run| {
        pick(&found.loops()[0]["modelled_waves"], &["count", "per_workgroup", "stagger"])
    };
    assert_eq!(launch(on(&sample(), &[])), json!([4, 4, 0]));
    assert_eq!(launch(on(&staggered(), &[])), json!([8, 8, 1]));
    assert_eq!(launch(on_stats(&staggered(), &[])), json!([8, 8, 1]));
    let given = ["--waves", "3", "--stagger", "0", "--workgroup-size", "128"];
    assert_eq!(launch(on(&staggered(), &given)), json!([12, 2, 0]));
}

#[test]
fn an_outer_loop_is_modelled_with_the_trips_of_its_inner_one() {
    let mut trace = MadeTrace::new(&[
        ("s_mov_b32 s0, 0", 4, 1),
        ("v_add_f32_e32 v0, v0, v0", 4, 2),
        ("s_cbranch_scc1 @1", 4, 2),
        ("s_cbranch_vccz @0", 4, 3),
        ("s_endpgm", 4, 4),
    ]);
    let rows = [[0, 1, 2, 1, 2, 1, 2, 3].repeat(4), vec![4]].concat();
    trace.wave(0, 0, 0, &Vec::from_iter(rows.into_iter().map(|row| (row, 0, 0))));
    let figures = |each: &Value| {
        json!([each["instructions"], pick(&each["measured"], &["iterations", "cycles_mean"])])
    };
    // The way from the inner loop's last trip to its next first is no iteration.
    assert_eq!(
        Vec::from_iter(on(&trace, &[]).loops().iter().map(figures)),
        [json!([2, [8, 8.0]]), json!([8, [3, 32.0]])]
    );
    let outer = &on_stats(&trace, &[]).loops()[1];
    assert_eq!((&outer["cycles"], &outer["measured"]["cycles_mean"]), (&Value::Null, &json!(32.0)));
}

#[test]
fn high_registers_are_read_as_llvm_prints_them_and_a_missing_hint_is_named() {
    let mut trace = MadeTrace::new(&[
        ("v_mov_b32_e32 v0, v1", 4, 1),
        ("s_set_vgpr_msb 64", 4, 1),
        ("v_mov_b32_e32 v0 /*v256*/, v1", 4, 1),
        ("s_set_vgpr_msb 0x4000", 4, 1),
        ("s_cbranch_scc1 @0", 4, 1),
        ("s_endpgm", 4, 2),
    ]);
    trace.gfxip = 12;
    trace.wave(0, 0, 0, &[0, 2, 4, 0, 2, 4, 5].map(|row| (row, 0, 0)));
    let found = on(&trace, &[]);
    assert_eq!(
        (&*found.err, pick(&found.loops()[0], &["target", "instructions"])),
        ("", json!(["gfx1250", 5]))
    );
    let whole = trace.stats();
    let kept: Vec<_> = whole.lines().filter(|line| !line.contains("msb")).collect();
    let path = Folder::new();
    timeline(&path.write("a.csv", kept.join("\n")), &["--gpu", "gfx1250"])
        .complains(0, &["missing after the one at 0x1000, so the model lacks them"]);
}
