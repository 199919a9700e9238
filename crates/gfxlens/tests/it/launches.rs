//! `--launches`, and the size that is assumed without it.

use serde_json::{Value, json};

use crate::{Folder, Run, data, listing, pick, read_text, repository, run, scan_json};

const SUMS: &str = "show/sums.co";
const TRACE: &str = "show/sums_kernel_trace.csv";
const LAUNCH: [&str; 4] =
    ["workgroup_size", "workgroup_size_source", "dynamic_lds_bytes", "measured_time_ns"];

/// A trace with these columns after the name, the time and the workgroup size.
fn trace(folder: &Folder, columns: &str, rows: &[(&str, u64, u32, &str)]) -> String {
    let sizes = "Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z";
    let header = format!("Kernel_Name,Start_Timestamp,End_Timestamp,{sizes},{columns}\n");
    let row = |(name, ns, size, rest): &(&str, u64, u32, &str)| {
        format!("\"{name}\",0,{ns},{size},1,1,{rest}\n")
    };
    folder.write("7_kernel_trace.csv", header + &rows.iter().map(row).collect::<String>())
}

/// The listing of a kernel that allows 1024 work-items.
fn kernel(gpu: &str, vgprs: u32, lds_bytes: u32) -> String {
    let directives = format!(
        ".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 1\n.amdhsa_accum_offset {}\n\
         .amdhsa_group_segment_fixed_size {lds_bytes}",
        vgprs.min(256)
    );
    listing(gpu, "k", &directives, ".max_flat_workgroup_size: 1024")
}

fn launches(run: &Run) -> Value {
    run.kernels().iter().map(|kernel| pick(kernel, &LAUNCH)).collect()
}

fn fates(run: &Run) -> Value {
    pick(&run.json()["launches"], &["matched", "unmatched", "ambiguous"])
}

#[test]
fn kernels_get_the_shape_with_the_most_time_and_are_ranked_by_time() {
    let options = ["--launches", &data(TRACE), "--workgroup-size", "8,4,2"];
    let found = scan_json(&data(SUMS), &options);
    let expected = json!([
        [128, "measured", 32768, 700_000],
        [256, "measured", 0, 200_000],
        [64, "measured", 0, 100_000],
        [64, "given", null, null]
    ]);
    assert_eq!((launches(&found), found.err.as_str()), (expected, ""));
    let fields = ["measured_launches", "measured_shapes", "measured_time_share", "waves_per_simd"];
    assert_eq!(pick(&found.kernels()[0], &fields), json!([3, 2, 0.7, 1.0]));

    let on = |command: &str, more: &[&str]| {
        run(&[&[command, &data(SUMS), "--launches", &data(TRACE), "-k", "sums<8"], more].concat())
    };
    on("scan", &[])
        .prints(0, &["128 work-items (from the trace)", "700.00 us in 3 launches, 70.0%"]);
    assert_eq!(on("regs", &["--format", "json"]).kernels()[0]["workgroup_size"], 128);
    assert_eq!(on("timeline", &["--format", "json"]).loops()[0]["dynamic_lds_bytes"], 32768);
    let groups =
        scan_json(&data(SUMS), &["--launches", &data(TRACE), "--group", "template"]).json();
    assert_eq!(groups["groups"][0]["measured_time_ns"], 900_000);
}

#[test]
fn each_version_has_its_own_meaning_of_lds() {
    let folder = Folder::new();
    let path = folder.write("k.s", kernel("gfx942", 8, 1000));
    for (columns, cells, dynamic) in [
        ("Group_Segment_Size", "5096", json!(4096)),
        ("Guid,LDS_Block_Size", "0,5096", json!(4096)),
        ("Lds_Block_Size", "5096", json!(4096)),
        ("LDS_Block_Size", "1024", Value::Null),
    ] {
        let found =
            scan_json(&path, &["--launches", &trace(&folder, columns, &[("k.kd", 5, 64, cells)])]);
        assert_eq!((launches(&found), &*found.err), (json!([[64, "measured", dynamic, 5]]), ""));
    }
    let only_static = trace(&folder, "LDS_Block_Size", &[("k", 5, 64, "1024")]);
    run(&["scan", &path, "--launches", &only_static]).prints(0, &["This trace has no dynamic LDS"]);
}

#[test]
fn a_launch_goes_to_one_kernel_or_to_none() {
    let folder = Folder::new();
    let rows =
        [("sums", 1, 64, ""), ("sums", 2, 64, "80"), ("sums", 4, 512, ""), ("gone", 8, 64, "")];
    let truncated = trace(&folder, "VGPR_Count", &rows);
    let found = scan_json(&data(SUMS), &["--launches", &truncated]);
    assert_eq!(fates(&found), json!([1, 2, 1]));
    assert_eq!(pick(&found.kernels()[0], &["vgprs", "measured_time_ns"]), json!([78, 2]));
    found.complains(0, &["2 of 4 launches, with 80.0% of the time, matched no kernel: gone"]);
    // Leaving the other instance out makes no launch less ambiguous.
    let narrowed = scan_json(&data(SUMS), &["--launches", &truncated, "-k", "sums<8"]);
    assert_eq!(launches(&narrowed), json!([[256, "maximum", null, null]]));
}

#[test]
fn triton_variants_are_told_apart_by_their_lds_or_their_registers() {
    let (folder, cache) = (Folder::new(), repository("samples/triton-cache"));
    for (columns, cells, expected) in [
        ("Group_Segment_Size", "49152", json!([1, 0, 0])),
        ("LDS_Block_Size,VGPR_Count,Accum_VGPR_Count", "0,244,4", json!([1, 0, 0])),
        ("LDS_Block_Size", "0", json!([0, 0, 1])),
        ("Group_Segment_Size", "1024", json!([0, 1, 0])),
    ] {
        let found =
            scan_json(&cache, &["--launches", &trace(&folder, columns, &[("fa", 9, 256, cells)])]);
        assert_eq!(fates(&found), expected, "{cells}");
        let timed = found.kernels().into_iter().filter(|each| each["measured_time_ns"] == 9);
        let vgprs: Vec<_> = timed.map(|each| each["vgprs"].clone()).collect();
        assert_eq!(vgprs, vec![243; expected[0].as_u64().unwrap() as usize]);
    }
}

#[test]
fn only_the_gpu_that_ran_gets_the_time_and_copies_count_once() {
    let (folder, code) = (Folder::new(), Folder::new());
    for (name, gpu) in [("a.s", "gfx90a"), ("b.s", "gfx942"), ("c.s", "gfx942")] {
        code.write(name, kernel(gpu, 8, 0));
    }
    let path = trace(&folder, "Group_Segment_Size", &[("k", 5, 64, "0")]);
    scan_json(code.path(), &["--launches", &path])
        .complains(0, &["several kernels", "--gpu chooses among gfx90a and gfx942"]);
    assert_eq!(
        fates(&scan_json(code.path(), &["--launches", &path, "--gpu", "gfx90a"])),
        json!([1, 0, 0])
    );

    folder.write("7_agent_info.csv", "Node_Id,Name\n0,\"AMD EPYC\"\n2,\"gfx942\"\n");
    let expected =
        json!([[64, "measured", 0, 5], [1024, "maximum", null, null], [64, "measured", 0, null]]);
    let found = scan_json(code.path(), &["--launches", &path]);
    assert_eq!((launches(&found), &found.kernels()[0]["target"]), (expected, &json!("gfx942")));
}

#[test]
fn a_trace_of_another_build_is_used_with_a_warning() {
    let folder = Folder::new();
    let path = folder.write("k.s", kernel("gfx942", 8, 0));
    let rebuilt =
        scan_json(&path, &["--launches", &trace(&folder, "VGPR_Count", &[("k", 5, 64, "96")])]);
    rebuilt.complains(0, &["perhaps another build"]);
    assert_eq!(fates(&rebuilt), json!([1, 0, 0]));
    let both = trace(&folder, "VGPR_Count", &[("k", 5, 64, "96"), ("k", 2, 128, "8")]);
    assert_eq!(
        launches(&scan_json(&path, &["--launches", &both])),
        json!([[128, "measured", null, 2]])
    );
}

#[test]
fn a_trace_reads_the_same_however_it_was_saved() {
    let (folder, clean) = (Folder::new(), read_text(TRACE));
    let scan =
        |bytes: &[u8]| scan_json(&data(SUMS), &["--launches", &folder.write("t.csv", bytes)]).out;
    let rewritten = |delimiter| {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(clean.as_bytes());
        for row in reader.records() {
            writer.write_record(row.unwrap().iter().rev().chain(["note"])).unwrap();
        }
        writer.into_inner().unwrap()
    };
    let (header, rows) = clean.split_once('\n').unwrap();
    let expected = scan(clean.as_bytes());
    assert!(expected.contains("700000"));
    for variant in [
        format!("\u{feff}{}\r\n,,\r\n", clean.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("{header}\n{header}\n{}", rows.trim_end()).into_bytes(),
        rewritten(b','),
        rewritten(b';'),
        rewritten(b'\t'),
    ] {
        assert_eq!(scan(&variant), expected);
    }
}

#[test]
fn what_is_no_whole_kernel_trace_is_refused_with_the_cause() {
    let (folder, clean) = (Folder::new(), read_text(TRACE));
    let header = clean.lines().next().unwrap();
    for (text, cause) in [
        ("SQLite format 3\0", "rocpd convert -i FILE --output-format csv"),
        ("{\"rocprofiler-sdk-tool\":[]}", "it is JSON"),
        ("\"Name\",\"Calls\",\"TotalDurationNs\"\n", "statistics"),
        ("Kernel_Name,Counter_Name\n", "counters"),
        ("Domain,Function\n", "no column Kernel_Name"),
        ("", "it is empty"),
        (header, "it has no launch"),
        (&clean[..clean.len() - 20], "line 6: the row has 17 cells, and the header 23"),
        (&clean.replace("2000000", "2E+06"), "line 3: Start_Timestamp is '2E+06'"),
        (&clean.replace("2600000", "1"), "line 3: the launch ends before it starts"),
        (&format!("{header}\n{}", "x".repeat(2 << 20)), "line 2: the row is over the limit"),
    ] {
        let path = folder.write("bad.csv", text);
        run(&["scan", &data(SUMS), "--launches", &path]).complains(2, &["bad.csv: ", cause]);
    }
    run(&["scan", &data(SUMS), "--sort", "time"]).complains(2, &["--launches"]);
    for size in ["1,024", "1,2,3,4", "16,"] {
        run(&["scan", &data(SUMS), "--workgroup-size", size]).complains(2, &["16,16"]);
    }
}

fn diff(old: &str, new: &str, options: &[&str]) -> Run {
    run(&[&["diff", old, new], options].concat())
}

#[test]
fn diff_judges_at_the_traced_launch_also_from_a_saved_scan() {
    let folder = Folder::new();
    let old = folder.write("old.s", kernel("gfx942", 8, 0));
    let new = folder.write("new.s", kernel("gfx942", 8, 1024));
    let path = trace(&folder, "Group_Segment_Size", &[("k", 5, 256, "32768")]);
    let saved = folder.write("traced.json", scan_json(&old, &["--launches", &path]).out);
    let plain = folder.write("plain.json", scan_json(&old, &[]).out);
    assert_eq!(diff(&old, &new, &[]).code, 0);
    assert_eq!(diff(&saved, &old, &["--format", "json"]).json()["changes"], json!([]));
    let traced = ["--launches", &path];
    for (old, options) in [(&old, &traced[..]), (&plain, &traced), (&saved, &[])] {
        diff(old, &new, options).prints(1, &["2 -> 1", "fewer waves (LDS)"]);
    }
}

#[test]
fn a_maximum_that_does_not_fit_gives_way_to_the_largest_size_that_does() {
    let folder = Folder::new();
    let path = folder.write("k.s", kernel("gfx942", 136, 0));
    let fields = ["workgroup_size", "workgroup_size_source", "waves_per_simd"];
    let launch = |options| pick(&scan_json(&path, options).kernels()[0], &fields);
    assert_eq!(launch(&[]), json!([768, "fitting", 3.0]));
    assert_eq!(launch(&["--workgroup-size", "1024"]), json!([1024, "given", 0.0]));
    run(&["scan", &path]).prints(0, &["768 work-items (assumed: the most that fit; 1024 do not)"]);
    run(&["scan", &path, &path]).prints(0, &["<=768 3 of 8"]);
    run(&["check", &path, "--no-config", "--format", "json"])
        .prints(0, &["at most 768: 136 VGPRs"]);

    let no_size_fits = folder.write("lds.s", kernel("gfx942", 8, 70_000));
    run(&["scan", &no_size_fits]).prints(0, &["cannot launch: 70000 B of LDS"]);
}

#[test]
fn diff_fails_when_the_largest_workgroup_shrinks_whatever_the_waves() {
    let folder = Folder::new();
    let [full, less, least] = [128, 136, 176]
        .map(|vgprs| folder.write(&format!("{vgprs}.s"), kernel("gfx942", vgprs, 0)));
    let saved = folder.write("saved.json", scan_json(&less, &[]).out);
    diff(&full, &less, &[]).prints(1, &["largest workgroup 1024 -> 768"]);
    diff(&saved, &least, &[]).prints(1, &["largest workgroup 768 -> 512"]);
    diff(&less, &full, &[]).prints(0, &["more waves"]);
    assert_eq!(diff(&saved, &less, &["--format", "json"]).json()["changes"], json!([]));
    let config =
        folder.write("c.toml", "[[diff.budget]]\nmin_waves_per_simd = 2\nreason = \"r\"\n");
    assert_eq!(diff(&full, &less, &["--config", &config]).code, 1);
}
