//! The cases of `tests/data/cc/cases.json`, on clang 22 or the one that `GFXLENS_CLANG` names.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use serde_json::Value;

use crate::cc::Project;
use crate::inspect::CodeObject;
use crate::read_text;

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|each| each.as_str().unwrap()).collect()
}

fn judge_kernels(case: &Value, objects: &[CodeObject]) {
    assert_eq!(objects.len() as u64, case["code_objects"].as_u64().unwrap_or(1));
    for object in objects {
        object.assert_sound();
        let kernels = case["kernels"].as_object().unwrap();
        assert_eq!(object.kernels.len(), kernels.len());
        for (name, wanted) in kernels {
            let bound = |key: &str| wanted[key].as_u64().map(|number| number as u32);
            for file in ['v', 's'] {
                let (range, gpr) = (object.reserved(name, file), format!("{file}gpr"));
                let count = range.as_ref().map(|range| range.end - range.start);
                assert_eq!(count, bound(&gpr).filter(|&count| count > 0), "{name}");
                assert!(range.map(|range| range.start) >= bound(&format!("min_{gpr}_first")));
                let stated = object.number(name, &format!("{gpr}_count")).unwrap();
                assert!(stated <= bound(&format!("max_{gpr}_count")).unwrap_or(u32::MAX));
            }
            assert_eq!(object.has_sites(name), wanted["nops"], "{name}");
        }
        for line in case["site_lines"].as_array().into_iter().flatten() {
            assert!(object.sites.iter().any(|site| *line == site.line), "line {line}");
        }
        let has_debug = object.sections.keys().any(|name| name.starts_with(".debug_"));
        assert_eq!(case["debug_sections"].as_bool().unwrap_or(has_debug), has_debug);
    }
}

fn judge_ir(case: &Value, ir: &str) {
    for (kernel, wanted) in case["ir"].as_object().into_iter().flatten() {
        let is_own =
            |line: &&str| line.starts_with("define") && line.contains(&format!("@{kernel}("));
        let group = ir.lines().find(is_own).unwrap().split(' ').find(|word| word.starts_with('#'));
        let start = format!("attributes {} =", group.unwrap());
        let words = ir.lines().find(|line| line.starts_with(&start)).unwrap().split(' ');
        let found: BTreeSet<_> = words.filter(|word| word.starts_with("\"amdgpu_tools")).collect();
        assert_eq!(found, strings(wanted).into_iter().collect(), "{kernel}");
    }
}

fn judge(case: &Value) {
    let project = Project::new();
    let commands: Vec<_> = case["commands"].as_array().unwrap().iter().map(strings).collect();
    let (args, earlier) = commands.split_last().unwrap();
    earlier.iter().for_each(|args| project.cc(args).complains(0, &[]));
    let run = project.cc(args);
    run.complains(case["exit"].as_u64().unwrap() as u8, &strings(&case["stderr_contains"]));
    assert!(case["stderr"].is_null() || run.err.is_empty(), "{}", run.err);
    if !case["errors"].is_null() {
        let errors: Vec<_> = run.err.lines().filter(|line| line.contains(": error: ")).collect();
        assert_eq!(errors, strings(&case["errors"]));
    }
    assert_eq!(project.temporary_files(), 0);
    let name = args.iter().skip_while(|&&arg| arg != "-o").nth(1).unwrap_or(&"out.o");
    if run.code != 0 {
        return assert!(!project.path(name).exists());
    }

    let output = project.read(name);
    let text = String::from_utf8_lossy(&output);
    assert!(strings(&case["output_contains"]).iter().all(|part| text.contains(part)));
    assert!(!strings(&case["output_lacks"]).iter().any(|part| text.contains(part)));
    judge_ir(case, &text);
    let objects = if case["kernels"].is_null() { Vec::new() } else { CodeObject::all_in(&output) };
    if !case["kernels"].is_null() {
        judge_kernels(case, &objects);
    }
    if ["object", "text", "depfile"].iter().all(|key| case[key].is_null()) {
        return;
    }
    let dependencies = || case["depfile"].as_str().map(|_| project.read("out.d"));
    let ours = dependencies();
    let stock: Vec<_> =
        args.iter().copied().filter(|arg| !arg.starts_with("--amdgpu-tools")).collect();
    project.stock(&[&["-w"], &stock[..]].concat()).complains(0, &[]);
    let stock = project.read(name);
    assert_eq!(ours, dependencies());
    assert!(case["object"].is_null() || output == stock);
    match case["text"].as_str() {
        Some("stock") => {
            assert!(objects[0].sections[".text"].1 == CodeObject::new(&stock).sections[".text"].1)
        }
        Some(_) => objects[0].assert_differs_by_nops_from(&CodeObject::new(&stock)),
        None => {}
    }
}

/// Judges them all, so that one run names every failure.
fn judge_all(is_chosen: impl Fn(&Value) -> bool, count: usize) {
    let cases: Vec<Value> = serde_json::from_str(&read_text("cc/cases.json")).unwrap();
    let cases: Vec<_> = cases.into_iter().filter(is_chosen).collect();
    assert_eq!(cases.len(), count);
    let fails = |case: &&Value| {
        println!("{}", case["name"]);
        catch_unwind(|| judge(case)).is_err()
    };
    let failed: Vec<_> = cases.iter().filter(fails).map(|case| &case["name"]).collect();
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
#[ignore = "needs clang"]
fn those_that_compile() {
    judge_all(|case| case["needs"].is_null(), 56);
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn those_that_link_bitcode() {
    judge_all(|case| case["needs"] == "lld", 3);
}
