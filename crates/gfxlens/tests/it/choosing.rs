//! Choosing kernels by name, and ranking them by size or template.

use serde_json::json;

use crate::{data, pick, rows, run, scan_json};

const SUMS: &str = "_Z4sumsIL4Kind2ELi64EEvPKfPfj";

#[test]
fn a_name_from_llvm_cxxfilt_or_the_metadata_selects_its_kernel() {
    let printed = "void sums<(Kind)2, 64>(float const*, float*, unsigned int)";
    let patterns = [
        printed.to_string(),
        format!("{printed} (.kd)"),
        format!("{printed} [clone .kd]"),
        format!("{SUMS}.kd"),
    ];
    for pattern in patterns {
        let kernels = scan_json(&data("show/sums.co"), &["-k", &pattern]).kernels();
        assert!(kernels.len() == 1 && kernels[0]["name"] == SUMS, "{pattern}");
    }
    let other = printed.replace("64", "6");
    scan_json(&data("show/sums.co"), &["-k", &other]).complains(2, &["no name matches"]);
}

#[test]
fn the_largest_code_comes_first() {
    let path = data("show/sums.co");
    let kernels = scan_json(&path, &["--sort", "size"]).kernels();
    assert_eq!(kernels[0]["name"], SUMS);
    assert!(kernels.iter().all(|kernel| kernel["code_bytes"] == kernel["symbol_bytes"]));
    assert!(kernels.is_sorted_by(|a, b| a["code_bytes"].as_u64() >= b["code_bytes"].as_u64()));
    let largest = kernels[0]["code_bytes"].to_string();
    assert_eq!(
        rows(&run(&["scan", &path, "--sort=size", "--format=csv"]).out)[0]["code_bytes"],
        largest
    );
    run(&["scan", &path, "--sort=size"])
        .prints(0, &["CODE", &format!("sums<2, 64> {largest} 256")]);
}

#[test]
fn code_whose_symbol_has_no_size_runs_to_the_end_of_its_section() {
    let kernel = scan_json(&data("show/unsized.co"), &["--sort", "size"]).kernels().remove(0);
    assert_eq!(pick(&kernel, &["symbol_bytes", "code_bytes"]), json!([0, 40]));
}

#[test]
fn the_instances_of_a_template_are_added_up() {
    let path = data("show/sums.co");
    let instances = scan_json(&path, &["-k", "sums"]).kernels();
    let figures = |field| instances.iter().map(move |kernel| kernel[field].as_u64().unwrap());
    let expected = json!(["sums", 2, figures("symbol_bytes").sum::<u64>(), figures("vgprs").max()]);
    let groups = scan_json(&path, &["--group", "template"]).json()["groups"].clone();
    assert_eq!(groups.as_array().unwrap().len(), 3);
    assert_eq!(pick(&groups[0], &["template", "kernels", "code_bytes", "max_vgprs"]), expected);

    let table = rows(&run(&["scan", &path, "--group=template", "--format=csv", "--sort=name"]).out);
    assert_eq!(
        table.iter().map(|row| &row["template"]).collect::<Vec<_>>(),
        ["powers", "sums", "weigh"]
    );
    assert!(table[0].keys().all(|column| groups[0].get(column).is_some()));
    run(&["scan", &path, "--group=template", "--top=1"])
        .prints(0, &["sums 2", "2 other rows (--all) 2", "4 kernels."]);
}

#[test]
fn the_log_is_silent_unless_it_is_asked_for() {
    let log = |level: Option<&str>| {
        let mut command = std::process::Command::new(crate::BINARY);
        command
            .args(["scan", &data("show/sums.co")])
            .env_remove("GFXLENS_LOG")
            .env("RUST_LOG", "debug");
        command.envs(level.map(|level| ("GFXLENS_LOG", level)));
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    assert_eq!(log(None), "");
    assert!(log(Some("debug")).contains("sums.co"));
}
