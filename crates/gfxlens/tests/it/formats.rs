//! Every sample against what LLVM's tools read from it.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::{data, scan_json};

/// Columns of the expected table, and the fields that they correspond to.
const COLUMNS: [(&str, &str); 23] = [
    ("member", "member"),
    ("bundle", "bundle"),
    ("version", "code_object_version"),
    ("target", "target"),
    ("name", "name"),
    ("vgpr", "vgprs"),
    ("agpr", "agprs"),
    ("sgpr", "sgprs"),
    ("lds", "lds_bytes"),
    ("scratch", "scratch_bytes"),
    ("vgpr_spill", "vgpr_spills"),
    ("sgpr_spill", "sgpr_spills"),
    ("max_wg", "max_workgroup_size"),
    ("wave", "wave_size"),
    ("dynamic_stack", "dynamic_stack"),
    ("kd_vgpr", "vgprs_requested"),
    ("kd_sgpr", "sgprs_requested"),
    ("kd_accum_offset", "accum_offset"),
    ("kd_lds", "lds_bytes_requested"),
    ("kd_scratch", "scratch_bytes_requested"),
    ("kd_wave", "wave_size_requested"),
    ("kd_wgp", "cu_mode"),
    ("dynamic_lds", "dynamic_lds_bytes"),
];

fn cell(record: &Value, field: &str) -> String {
    match (field, &record[field]) {
        ("member", Value::String(offset)) if offset.starts_with('@') => String::new(),
        ("cu_mode", Value::Bool(cu_mode)) => u8::from(!cu_mode).to_string(),
        // The table has the bit, which is 0 and means nothing on a GPU without WGPs.
        ("cu_mode", Value::Null) if record["target"] == "gfx1250" => "0".into(),
        (_, Value::Null) => String::new(),
        (_, Value::Bool(flag)) => u8::from(*flag).to_string(),
        (_, Value::String(text)) => text.clone(),
        (_, value) => value.to_string(),
    }
}

#[test]
fn every_sample_gives_its_expected_rows() {
    let mut expected: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
    for row in csv::Reader::from_path(data("formats-expected.csv")).unwrap().deserialize() {
        let row: HashMap<String, String> = row.unwrap();
        let cells = COLUMNS.iter().map(|(column, _)| row[*column].clone());
        expected
            .entry(row["file"].clone())
            .or_default()
            .push([row["kind"].clone()].into_iter().chain(cells).collect());
    }
    assert_eq!(expected.values().map(Vec::len).sum::<usize>(), 210);

    for (file, mut rows) in expected {
        let options: &[&str] =
            if file == "embedded-array.o" { &["--search-embedded"] } else { &[] };
        let run = scan_json(&data(&format!("formats/{file}")), options);
        let json = run.json();
        let records =
            json["kernels"].as_array().unwrap().iter().chain(json["skipped"].as_array().unwrap());
        let row = |record: &Value| {
            let kind = record["kind"].as_str().unwrap_or("isa").to_owned();
            [kind].into_iter().chain(COLUMNS.iter().map(|(_, field)| cell(record, field))).collect()
        };
        let mut found: Vec<Vec<String>> = records.map(row).collect();
        found.sort();
        rows.sort();
        assert_eq!(found, rows, "{file}");
        assert_eq!(run.code, if file.starts_with("rdc-") { 2 } else { 0 }, "{run:?}");
    }
}

#[test]
fn the_embedded_search_finds_nothing_twice() {
    for file in
        ["libfat.so", "libfat-ccob.so", "libfat.a", "sample-1.0-py3-none-any.whl", "fat.dll"]
    {
        let path = data(&format!("formats/{file}"));
        assert_eq!(scan_json(&path, &["--search-embedded"]).out, scan_json(&path, &[]).out);
    }
    scan_json(&data("formats/embedded-array.o"), &[]).complains(2, &["--search-embedded"]);
}
