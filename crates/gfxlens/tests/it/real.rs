//! Real libraries, which are downloaded and never committed.

use std::process::Command;

use crate::{BINARY, repository};

#[test]
#[ignore = "needs a download"]
fn librocrand_and_bitsandbytes_agree_with_llvms_tools() {
    let mut compare = Command::new("python3");
    compare.args([&repository("tools/compare_real.py"), "--gfxlens", BINARY]);
    let output = compare
        .args(["librocrand1", "bitsandbytes-linux", "bitsandbytes-windows"])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("28560 rows agree"), "{text}");
}

#[test]
#[ignore = "needs a download"]
fn real_kernels_decode_whole_and_their_peaks_fit_their_registers() {
    let mut check = Command::new("python3");
    check.args([&repository("tools/check_regs.py"), "--gfxlens", BINARY]);
    let output = check.args(["librocrand1", "bitsandbytes-windows"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("9485 kernels in all"), "{text}");
}

#[test]
#[ignore = "needs a download"]
fn real_compiled_kernels_give_no_error() {
    let mut check = Command::new("python3");
    check.args([&repository("tools/bench_check.py"), "--gfxlens", BINARY, "--findings"]);
    let output = check.args(["librocrand1", "bitsandbytes-windows"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let rows =
        ["| librocrand1 | 560 | none |", "| bitsandbytes-windows | 8,925 | 885 R8 (warning) |"];
    assert!(output.status.success() && rows.iter().all(|row| text.contains(row)), "{text}");
}

#[test]
#[ignore = "needs a download"]
fn diff_finds_the_regression_of_bitsandbytes() {
    let mut bench = Command::new("python3");
    bench.args([&repository("tools/bench_diff.py"), "--gfxlens", BINARY, "bitsandbytes-linux"]);
    let output = bench.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let rows = [
        "71 to 72: fail",
        "first: kOptimizer32bit2State 8 -> 4, kOptimizer32bit2State 8 -> 4",
        "72 to 714",
        "129 changed, 0 lost waves, 3 gained",
    ];
    assert!(output.status.success() && rows.iter().all(|row| text.contains(row)), "{text}");
}

#[test]
#[ignore = "needs a download"]
fn the_printed_instructions_of_real_kernels_assemble_to_their_bytes() {
    let mut check = Command::new("python3");
    check.args([&repository("tools/check_printing.py"), "--gfxlens", BINARY, "librocrand1"]);
    let output = check.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("instructions, 0 faults"), "{text}");
}
