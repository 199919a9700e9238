//! The timeline against published measurements, on re-creations of the loops that were measured.

use std::collections::HashMap;

use serde_json::Value;

use crate::{Folder, rows, run, unzip};

struct Judged {
    row: HashMap<String, String>,
    record: Value,
}

impl Judged {
    fn error_of(&self, cycles: &Value) -> f64 {
        cycles.as_f64().unwrap() / self.row["cycles_mean"].parse::<f64>().unwrap() - 1.0
    }

    fn error(&self) -> f64 {
        self.error_of(&self.record["cycles"]).abs()
    }
}

fn judge(prefix: &str) -> Vec<Judged> {
    let (folder, files) = (Folder::new(), unzip("timeline/measured.zip"));
    let judged = |row: HashMap<String, String>| {
        let path = folder.write("k.s", &files[&format!("{prefix}loops/{}.s", row["name"])]);
        let lanes = row.get("wave_size").map_or("64", String::as_str);
        let size =
            row["waves_per_workgroup"].parse::<u32>().unwrap() * lanes.parse::<u32>().unwrap();
        let size = size.to_string();
        let mut words =
            vec!["timeline", &path, "--format", "json", "--waves", &row["waves_per_simd"]];
        words.extend(["--workgroup-size", &size, "--wave-size", lanes]);
        if let Some(simds) = row.get("simds") {
            // Their global loads hit the nearest cache.
            words.extend(["--simds", simds, "--global-latency", "77"]);
            words.extend((row["mode"] == "cu").then_some("--cu-mode"));
        }
        let record = run(&words).loops().remove(0);
        Judged { row, record }
    };
    rows(str::from_utf8(&files[&format!("{prefix}loops.csv")]).unwrap())
        .into_iter()
        .map(judged)
        .collect()
}

fn sorted_errors<'a>(loops: impl Iterator<Item = &'a Judged>) -> Vec<f64> {
    let mut errors: Vec<f64> = loops.map(Judged::error).collect();
    errors.sort_by(f64::total_cmp);
    errors
}

#[test]
fn cdna_microbenchmarks_are_within_two_percent_and_interleaving_wins() {
    let loops = judge("");
    let micro = sorted_errors(loops.iter().filter(|each| each.row["family"] == "micro"));
    assert!(micro.len() == 8 && micro[7] <= 0.02, "{micro:?}");
    // The two were measured 37% apart.
    let gemms = sorted_errors(loops.iter().filter(|each| each.row["family"] == "gluon-v5"));
    assert!(gemms.len() == 2 && gemms[1] <= 0.05, "{gemms:?}");
    let advice =
        &loops.iter().find(|each| each.row["name"] == "gluon-v5").unwrap().record["advice"][0];
    assert!(advice["message"].as_str().unwrap().contains("Spread them"), "{advice}");
}

#[test]
fn rdna_microbenchmarks_are_near_and_never_below_a_bound() {
    let loops = judge("rdna/");
    let one_simd = sorted_errors(loops.iter().filter(|each| each.row["simds"] == "1"));
    assert!(one_simd.len() == 25 && one_simd[21] <= 0.03, "{one_simd:?}");
    let whole = || loops.iter().filter(|each| each.row["simds"] != "1");
    let errors = sorted_errors(whole());
    assert!(errors.len() == 20 && errors[10] <= 0.05 && errors[19] <= 0.15, "{errors:?}");
    let estimated: Vec<_> =
        whole().filter(|each| !each.record["cycles_estimate"].is_null()).collect();
    assert_eq!(estimated.len(), 12);
    for each in estimated {
        assert!(
            each.error_of(&each.record["cycles_estimate"]).abs() <= 0.12,
            "{}",
            each.row["name"]
        );
    }
    for each in &loops {
        let mut bounds = each.record["unit_cycles"].as_object().unwrap().values();
        assert!(bounds.all(|bound| each.error_of(bound) <= 0.01), "{}", each.row["name"]);
    }
}
