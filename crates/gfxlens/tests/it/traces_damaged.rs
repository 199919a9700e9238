//! Traces that are damaged, cut, empty, or saved by other programs.

use serde_json::{Value, json};

use crate::made_trace::{DISPATCH, KERNEL, MadeTrace};
use crate::traces::{sample, timeline};
use crate::{Folder, Run, run};

const WAVE: &str = "se0_sm1_sl0_wv0.json";

/// `change` gets the text of the file `name`. If it returns `None`, the file goes.
fn with_file(name: &str, change: impl FnOnce(String) -> Option<String>) -> Run {
    let folder = Folder::new();
    let path = sample().write(&folder, DISPATCH);
    let file = format!("{path}/{name}");
    match change(std::fs::read_to_string(&file).unwrap()) {
        Some(text) => std::fs::write(file, text).unwrap(),
        None => std::fs::remove_file(file).unwrap(),
    }
    timeline(&path, &[])
}

fn with_value(name: &str, pointer: &str, value: Value) -> Run {
    with_file(name, |text| {
        let mut content: Value = serde_json::from_str(&text).unwrap();
        *content.pointer_mut(pointer).unwrap() = value;
        Some(content.to_string())
    })
}

fn iterations(found: &Run) -> Value {
    found.loops()[0]["measured"]["iterations"].clone()
}

#[test]
fn a_cut_or_empty_file_is_named() {
    for name in ["code.json", "filenames.json", WAVE] {
        with_file(name, |text| Some(text[..text.len() / 2].into()))
            .complains(2, &[name, "cut short"]);
        with_file(name, |_| Some(String::new())).complains(2, &[name, "it is empty"]);
        with_file(name, |_| Some("[1, 2, 3, 4]".into())).complains(2, &[name, "line 1"]);
    }
}

#[test]
fn a_missing_file_is_named_and_the_rest_is_read() {
    with_file("code.json", |_| None)
        .complains(2, &["code.json: this file of the trace is missing"]);
    let without_wave = with_file(WAVE, |_| None);
    without_wave.complains(2, &[WAVE, "missing"]);
    assert_eq!(iterations(&without_wave), 12);
    // The three that are left are no workgroup.
    assert_eq!(without_wave.json()["traces"][0]["waves_per_workgroup"], Value::Null);
    let without_index = with_file("filenames.json", |_| None);
    without_index.complains(0, &["warning", "filenames.json: it is missing"]);
    assert_eq!(iterations(&without_index), 16);
}

#[test]
fn a_trace_of_nothing_says_so() {
    with_value("code.json", "/code", Value::Null).complains(2, &["code.json: nothing was traced"]);
    let folder = Folder::new();
    let idle = folder.write("a.csv", MadeTrace::new(&KERNEL).stats());
    timeline(&idle, &[]).complains(2, &["a.csv: nothing was traced"]);
    let empty = folder.write(&format!("stats_{DISPATCH}.csv"), "");
    timeline(&empty, &[]).complains(2, &["dispatch_1.csv: it is empty"]);
}

#[test]
fn what_no_run_can_give_is_refused() {
    for (name, pointer, value, cause) in [
        (
            WAVE,
            "/wave/instructions/3/4",
            json!(14),
            "instruction 3 is of row 14, but code.json has 14 rows",
        ),
        (WAVE, "/wave/instructions/3/4", json!(-1), "invalid value"),
        (WAVE, "/wave/instructions/3/0", json!(u64::MAX), "instruction 3 runs from clock"),
        (WAVE, "/wave/instructions/3/3", json!(u32::MAX), "instruction 3 runs from clock"),
        (WAVE, "/wave/end", json!(u64::MAX), "no wave can run"),
        ("code.json", "/code/3/7", json!(u64::MAX), "too large"),
        ("code.json", "/code/3/6", json!(1e300), "invalid type"),
        ("code.json", "/code/3/5", json!(0x1000), "two instructions have the address 4096"),
        ("code.json", "/code/3", json!(["s_nop 0", 0, 3]), "a row ends before its Source"),
        ("filenames.json", "/wave_filenames/0/1/0/0/0", json!("../x.json"), "outside the folder"),
        ("filenames.json", "/wave_filenames/0/2/0/0/0", json!(WAVE), "listed twice"),
    ] {
        with_value(name, pointer, value).complains(2, &[name, cause]);
    }
}

#[test]
fn a_wave_ends_where_the_decoder_lost_its_place() {
    for (pointer, value) in [("/num_stitched", 10), ("/wave/instructions/10/4", 0)] {
        let found = with_value(WAVE, pointer, json!(value));
        found.complains(2, &[WAVE, "placed only 10 of its 44 instructions"]);
        assert_eq!(iterations(&found), 13);
    }
}

#[test]
fn totals_that_do_not_fit_the_waves_get_a_warning() {
    with_value("code.json", "/code/3/6", json!(21))
        .complains(0, &["code.json", "0x1008 has 21 hits, and ran 20 times"]);
    with_value("code.json", "/code/3/7", json!(9000))
        .complains(0, &["code.json", "the times differ"]);
}

#[test]
fn totals_that_are_cut_anywhere_or_lack_a_row_are_named() {
    let (folder, whole) = (Folder::new(), sample().stats());
    let name = format!("stats_{DISPATCH}.csv");
    // Only within the last cell can a cut not be seen.
    for length in 0..whole.rfind(',').unwrap() {
        timeline(&folder.write(&name, &whole[..length]), &[]).complains(2, &[&name]);
    }
    let lacking: Vec<_> = whole.lines().filter(|line| !line.contains("ds_read")).collect();
    timeline(&folder.write(&name, lacking.join("\n")), &[])
        .complains(2, &["missing after the one at 0x1008"]);
    let grouped = whole.replace(",3680,", ",\"3,680\",");
    timeline(&folder.write(&name, grouped), &[]).complains(2, &["line 7: Latency is '3,680'"]);
}

#[test]
fn totals_as_other_programs_save_them_give_the_same() {
    let (folder, clean) = (Folder::new(), sample().stats());
    let of = |bytes: &[u8]| timeline(&folder.write("a.csv", bytes), &[]).out;
    let rewritten = |delimiter| {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        for record in
            csv::ReaderBuilder::new().has_headers(false).from_reader(clean.as_bytes()).records()
        {
            writer.write_record(record.unwrap().iter().rev().chain(["extra"])).unwrap();
        }
        writer.into_inner().unwrap()
    };
    let (header, rows) = clean.split_once('\n').unwrap();
    let forms = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("My trace\n\n{clean},,,,,,,\n").into_bytes(),
        [header].into_iter().chain(rows.lines().rev()).collect::<Vec<_>>().join("\n").into_bytes(),
        rewritten(b','),
        rewritten(b';'),
        rewritten(b'\t'),
    ];
    assert!(of(clean.as_bytes()).contains("233.6"));
    forms.iter().for_each(|form| assert_eq!(of(form), of(clean.as_bytes())));
    let pretty =
        |text: String| Some(format!("\u{feff}{:#}", serde_json::from_str::<Value>(&text).unwrap()));
    assert_eq!(iterations(&with_file("code.json", pretty)), 16);
}

#[test]
fn raw_traces_and_those_of_rocprofv2_are_refused_with_the_way_out() {
    let folder = Folder::new();
    let raw = folder.write("raw/9_7_shader_engine_0_1.att", [0; 8]);
    for path in [raw, format!("{}/raw", folder.path())] {
        let found = timeline(&path, &[]);
        found.complains(2, &["_0_1.att: a raw thread trace", "--att-library-path"]);
        assert_eq!(found.err.lines().count(), 1);
    }
    timeline(&sample().write(&folder, "scale_v0_ui"), &[])
        .complains(2, &["scale_v0_ui: a trace of rocprofv2"]);
}

#[test]
fn text_from_a_trace_stays_text() {
    let text =
        sample().stats().replace("k.hip", "k\u{1b}[2J.hip").replace("; scale", "; \u{1b}[2J");
    let shown = run(&["timeline", &Folder::new().write("a.csv", text), "--annotate"]);
    assert!(
        shown.code == 0 && shown.out.contains("[2J.hip") && !shown.out.contains('\u{1b}'),
        "{shown:?}"
    );
}
