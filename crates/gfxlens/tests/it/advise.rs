//! `advise`, on listings that were built from `tests/data/advice/cases`.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{Folder, Run, data, listing, pick, read_text, rows, run, unzip};

fn advise(path: &str, options: &[&str]) -> Run {
    run(&[&["advise", path, "--no-config"], options].concat())
}

fn advice(path: &str, options: &[&str]) -> Vec<Value> {
    let run = advise(path, &[&["--format", "json"], options].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.json()["advice"].as_array().unwrap().clone()
}

/// A folder with those listings whose names start with one of `prefixes`.
fn cases(prefixes: &[&str]) -> Folder {
    let folder = Folder::new();
    for (name, bytes) in unzip("advice/listings.zip") {
        if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            folder.write(&name, bytes);
        }
    }
    folder
}

fn only(folder: &Folder, kernel: &str, kind: &str) -> Value {
    let found = advice(folder.path(), &["-k", &format!("^{kernel}$"), "--kind", kind]);
    assert_eq!(found.len(), 1, "{found:#?}");
    found[0].clone()
}

fn text(record: &Value, field: &str) -> String {
    record[field].as_str().unwrap().into()
}

#[test]
fn each_idiom_is_found_on_its_line_and_not_in_its_cure_or_near_miss() {
    let found = advice(&data("advice/listings.zip"), &[]);
    let key = |record: &Value| ["member", "name", "kind"].map(|field| text(record, field));
    let kinds: HashSet<_> = found.iter().map(key).collect();
    let lines: HashSet<_> =
        found.iter().map(|each| (key(each), each["source_line"].to_string())).collect();
    let mut expected = rows(&read_text("advice/expected.csv"));
    assert_eq!(expected.len(), 555);
    expected.retain(|row| {
        let key = ["file", "kernel", "idiom"].map(|field| row[field].clone());
        let line = &row["source_line"];
        kinds.contains(&key) != (row["present"] == "yes")
            || !(line.is_empty() || lines.contains(&(key, line.clone())))
    });
    assert_eq!(expected, []);
}

#[test]
fn the_cure_is_that_of_the_gpu_and_the_language() {
    let cure = |prefix, kernel, kind| {
        pick(&only(&cases(&[prefix]), kernel, kind), &["cure", "changes_results"])
    };
    let cases = [
        ("bf16-round.gfx942", "bad", "bf16-round", "take the high 16 bits", true),
        ("bf16-round.gfx942", "bad_header", "bf16-round", "rounds alike", false),
        ("bf16-round.gfx950", "bad_header", "bf16-round", "in one instruction", false),
        ("bf16-round.bad.triton.gfx942", "each", "bf16-round", "\"rtz\"", true),
        ("fp8-software.gfx942", "bad", "fp8-software", "FNUZ", true),
        ("fp8-software.gfx1100", "bad", "fp8-software", "none is known", false),
        ("ieee-div.gfx1100", "bad", "ieee-div", "before the loop", true),
        ("ieee-div.gfx1100", "bad_varying", "ieee-div", "rcpf", true),
        ("int-div.gfx1201", "bad_64", "int-div", "32-bit operands", false),
        ("cas-atomic.gfx90a", "bad", "cas-atomic", "-munsafe-fp-atomics", true),
        ("cas-atomic.gfx1030", "bad", "cas-atomic", "reduce", true),
        ("capped-spill.gfx942", "bad", "capped-spill", "__launch_bounds__; that leaves", false),
        ("capped-spill.bad.triton", "product", "capped-spill", "waves_per_eu=2", false),
    ];
    for (prefix, kernel, kind, words, changes) in cases {
        let found = cure(prefix, kernel, kind);
        assert!(
            found[0].as_str().unwrap().contains(words) && found[1] == changes,
            "{prefix}: {found}"
        );
    }
}

#[test]
fn an_entry_says_where_what_is_at_stake_and_what_to_do() {
    let folder = cases(&["ieee-div.gfx942"]);
    let record = only(&folder, "bad", "ieee-div");
    let fields = ["source_line", "in_loop", "instructions", "of_instructions", "basis"];
    assert_eq!(pick(&record, &fields), json!([5, true, 11, 21, "computed"]));
    let run = advise(folder.path(), &["-k", "^bad$"]);
    let phrases = [
        "advice[ieee-div]",
        "--> ieee-div.hip:5",
        "11 of the loop's 21 instructions (52%)",
        "results: change: the last bits",
        "Advice on 1 of 1 kernel.",
    ];
    run.prints(0, &phrases);
    advise(folder.path(), &["-k", "^good$", "--kind", "ieee-div"])
        .prints(0, &["No advice on 1 kernel."]);
}

#[test]
fn an_inlined_idiom_has_both_its_lines() {
    let folder = Folder::new();
    let code = ".file 1 \"k.hip\"\n.file 2 \"lib.h\"\nk:\n.loc 2 30 1 ; lib.h:30:1 @[ k.hip:7:3 ]\n\
        flat_load_dword v0, v[0:1]\ns_endpgm\n";
    let path = folder.write("k.s", code);
    advise(&path, &["--gpu", "gfx942"]).prints(0, &["--> k.hip:7, inlined from lib.h:30"]);
    advise(&path, &["--gpu", "gfx942", "--frames", "innermost"])
        .prints(0, &["--> lib.h:30, called at k.hip:7"]);
}

#[test]
fn a_library_starts_with_a_summary_and_says_what_it_left_out() {
    let path = data("advice/listings.zip");
    let run = advise(&path, &[]);
    run.prints(
        0,
        &["were left out for", "all, since there are over 256", "The first 6 are shown."],
    );
    assert!(
        run.out.starts_with("KIND") && run.out.lines().all(|line| line.chars().count() <= 100),
        "{}",
        run.out
    );

    let report = advise(&path, &["--format", "json", "-j", "1"]);
    assert_eq!(report.out, advise(&path, &["--format", "json", "-j", "3"]).out);
    let report = report.json();
    assert_eq!(report["kernels_analysed"], report["left_out"].as_array().unwrap().len());
    let weights =
        report["advice"].as_array().unwrap().iter().map(|each| each["weight"].as_f64().unwrap());
    assert!(weights.rev().is_sorted());
    let entries =
        report["by_kind"].as_array().unwrap().iter().map(|each| each["entries"].as_u64().unwrap());
    assert_eq!(entries.sum::<u64>() as usize, report["advice"].as_array().unwrap().len());
}

#[test]
fn a_trace_puts_the_kernel_with_the_most_time_first() {
    let folder = cases(&["int-div.gfx942"]);
    let names = |options: &[&str]| {
        let found = advice(folder.path(), &[&["--kind", "int-div"], options].concat());
        Vec::from_iter(found.iter().map(|each| text(each, "name")))
    };
    assert_eq!(names(&[]), ["bad_64", "bad", "bad_varying"]);
    let trace = Folder::new();
    let trace = trace.write(
        "trace.csv",
        "Kernel_Name,Start_Timestamp,End_Timestamp,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z\n\
         bad,0,100,256,1,1\nbad_varying,0,900,256,1,1\n",
    );
    assert_eq!(names(&["--launches", &trace]), ["bad_varying", "bad", "bad_64"]);
    advise(folder.path(), &["--launches", &trace])
        .prints(0, &["measured 900 ns, 90.0% of the trace"]);
}

#[test]
fn a_waiver_silences_only_what_it_names_and_needs_a_reason() {
    let (folder, settings) = (cases(&["int-div.gfx942"]), Folder::new());
    let with = |toml: &str| {
        let config = settings.write("gfxlens.toml", toml);
        run(&["advise", folder.path(), "--config", &config, "--format", "json"])
    };
    let waiver = "[[advise.waiver]]\nkind = \"int-div\"\nreason = \"rare\"\n";
    let waived =
        |more: &str| with(&format!("{waiver}{more}")).json()["waived"].as_array().unwrap().len();
    assert_eq!(
        ["", "kernel = \"bad_\"", "source_line = 5", "gpu = \"MI300X\""].map(waived),
        [3, 2, 1, 3]
    );
    let report = with(waiver).json();
    assert!(report["advice"].as_array().unwrap().iter().all(|each| each["kind"] != "int-div"));
    assert_eq!(report["waived"][0]["waiver"], "rare");
    with(&format!("{waiver}gpu = \"gfx90a\""))
        .complains(0, &["the waiver of int-div silenced nothing"]);
    with(&waiver.replace("rare", " ")).complains(2, &["line 3", "needs a reason"]);
    with(&waiver.replace("int-div", "division")).complains(2, &["there is no kind 'division'"]);
}

#[test]
fn hostcall_is_said_once_for_a_file_and_not_of_what_only_traps() {
    let folder = Folder::new();
    let keys = ".args: [{ .offset: 80, .size: 8, .value_kind: hidden_hostcall_buffer }]";
    let directives = ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8";
    let kernel = listing("gfx1100", "k", directives, keys);
    let working =
        folder.write("a.s", kernel.replace("v_mov_b32 v0, 0", "global_store_b32 v[0:1], v2, off"));
    assert_eq!(advice(&working, &[]).len(), 1);
    let twice = run(&["advise", &working, &working, "--no-config"]);
    assert_eq!(twice.out.matches("advice[hostcall]").count(), 1, "{}", twice.out);
    // Triton declares the argument for kernels that cannot use it.
    assert_eq!(
        advice(&crate::repository("samples/triton-cache"), &["--kind", "hostcall"]).len(),
        0
    );
    let trapping = folder.write(
        "b.s",
        kernel.replace("s_endpgm", "global_store_b32 v[0:1], v2, off\ns_trap 2\ns_endpgm"),
    );
    advise(&trapping, &[]).prints(0, &["No advice on 0 kernels; 1 stub passed over."]);
}

#[test]
fn occupancy_is_advice_only_for_a_near_step_of_a_known_launch() {
    let folder = Folder::new();
    let kinds = |vgprs: u32, size: u32, options: &[&str]| {
        let directives = format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 8");
        let keys =
            format!(".vgpr_count: {vgprs}, .sgpr_count: 8, .max_flat_workgroup_size: {size}");
        let kernel = listing("gfx900", "k", &directives, &keys);
        advice(&folder.write("k.s", kernel), options).len()
    };
    assert_eq!([kinds(66, 256, &[]), kinds(80, 256, &[]), kinds(33, 256, &[])], [1, 0, 0]);
    assert_eq!([kinds(34, 1024, &[]), kinds(34, 1024, &["--workgroup-size", "1024"])], [0, 1]);
}

#[test]
fn the_conflict_of_the_paged_kernel_is_among_its_first_three_entries() {
    let folder = Folder::new();
    let is_wanted = |(name, _): &(String, _)| name.starts_with("paged_bf16_h16_p64_d128.gfx942");
    for (name, bytes) in unzip("corpus.zip").into_iter().filter(is_wanted) {
        folder.write(&name, bytes);
    }
    let found = advice(folder.path(), &[]);
    let conflict = found.iter().take(3).find(|each| each["kind"] == "bank-conflict");
    let conflict = conflict.unwrap_or_else(|| panic!("{found:#?}"));
    assert!(text(conflict, "message").starts_with("ds_read2_b64 has a 16-way bank conflict"));
    assert_eq!(pick(conflict, &["source_line", "instructions", "cycles"]), json!([244, 16, 1920]));
}

#[test]
fn code_that_is_not_understood_is_not_called_free_of_advice() {
    let folder = Folder::new();
    let path = folder.write("k.s", "k:\nv_unheard_of v0\ns_endpgm\n");
    advise(&path, &["--gpu", "gfx942"]).prints(2, &["1 kernel not analysed"]);
}

#[test]
fn every_kind_is_explained_within_the_page() {
    for kind in gfxlens::advise::Kind::all() {
        let run = run(&["advise", "--explain", kind.name()]);
        run.prints(
            0,
            if kind.explain().cures.is_empty() {
                &["timing model"]
            } else {
                &["before:", "after:", "results:"]
            },
        );
        assert_eq!(run.out.lines().find(|line| line.len() > 100), None);
        assert!(read_text("../../docs/advise.md").contains(&format!("`{kind}`")), "{kind}");
    }
    run(&["advise", "--explain", "all"]).prints(0, &["bf16-round", "memory-latency"]);
    run(&["advise", "--explain", "int_dv"]).complains(2, &["did you mean 'int-div'?"]);
}
