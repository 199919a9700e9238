//! The drop-in for llvm-calc-occupancy.

use crate::{Run, run};

fn calc(args: &str) -> Run {
    run(&["calc-occupancy"]
        .into_iter()
        .chain(args.split(' ').filter(|arg| !arg.is_empty()))
        .collect::<Vec<_>>())
}

#[test]
fn every_golden_case_agrees_byte_for_byte() {
    let cases = crate::json_lines(&crate::read_compressed("occupancy/cli-golden.jsonl.zst"));
    assert_eq!(cases.len(), 398);
    for case in cases {
        let args = case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
        let found = run(&["calc-occupancy"].into_iter().chain(args).collect::<Vec<_>>());
        assert_eq!(found.out, case["stdout"], "{}", case["args"]);
        assert_eq!(found.err, case["stderr"], "{}", case["args"]);
        assert_eq!(found.code, case["exit"], "{}", case["args"]);
    }
}

#[test]
fn each_error_has_its_line_and_exits_with_1() {
    let try_help = "Try: 'llvm-calc-occupancy --help'";
    for (args, line) in [
        (
            "-mcpu=gfx942 --frobnicate",
            &*format!("Unknown command line argument '--frobnicate'.  {try_help}"),
        ),
        ("-mcpu=gfx942 file", &format!("Unknown command line argument 'file'.  {try_help}")),
        (
            "--vgpr=3",
            &format!(
                "Unknown command line argument '--vgpr=3'.  {try_help}\nllvm-calc-occupancy: Did you mean '--vgprs=3'?"
            ),
        ),
        ("-mcpu", "for the --mcpu option: requires a value!"),
        ("--vgprs=many", "for the --vgprs option: 'many' value invalid for integer argument!"),
        ("--sgprs=+1", "for the --sgprs option: '+1' value invalid for integer argument!"),
        (
            "--vgprs=2147483648",
            "for the --vgprs option: '2147483648' value invalid for integer argument!",
        ),
        (
            "--dynamic-vgpr-block-size=-1",
            "for the --dynamic-vgpr-block-size option: '-1' value invalid for uint argument!",
        ),
        (
            "--limits=yes",
            "for the --limits option: 'yes' is invalid value for boolean argument! Try 0 or 1",
        ),
        ("", "error: no GPU specified; pass -mcpu=<gfxNNN> (e.g. -mcpu=gfx90a)"),
        (
            "-mcpu= -mtriple=x86_64",
            "error: no GPU specified; pass -mcpu=<gfxNNN> (e.g. -mcpu=gfx90a)",
        ),
        (
            "-mcpu=gfx90a -mtriple=x86_64-linux-gnu",
            "error: this tool only supports the AMDGPU target; got triple 'x86_64-unknown-linux-gnu'",
        ),
        ("-mcpu=gfx90a --flat-workgroup-size=0 --lds=x", "error: invalid --wg-size '0'"),
        ("-mcpu=gfx90a --wg-size=128:64", "error: invalid --wg-size '128:64'"),
        ("-mcpu=gfx90a --lds=1.5k", "error: invalid --lds '1.5k'"),
        ("-mcpu=gfx90a --lds=64b", "error: invalid --lds '64b'"),
        (
            "-mcpu=GFX90A",
            "error: 'GFX90A' is not a recognized processor for this target; did you mean 'gfx90a'?",
        ),
        (
            "-mcpu=gfx90a:xnack+",
            "error: 'gfx90a:xnack+' is not a recognized processor for this target; did you mean 'gfx90a'?",
        ),
        (
            "-mcpu=gfx940",
            "error: 'gfx940' is not a recognized processor for this target; did you mean 'gfx942'?",
        ),
        (
            "-mcpu=generic-hsa",
            "error: 'generic-hsa' is not a recognized processor for this target; `gfxlens targets` lists the known ones",
        ),
        (
            "-mcpu=gfx90a -mattr=cumode",
            "error: feature 'cumode' has no sign; write '+cumode' or '-cumode'",
        ),
        (
            "-mcpu=gfx90a -mattr=+wavefrontsize32",
            "error: option 'wavefrontsize32' cannot be specified on this target",
        ),
        (
            "-mcpu=gfx1250 -mattr=+wavefrontsize64",
            "error: option 'wavefrontsize64' cannot be specified on this target",
        ),
        (
            "-mcpu=gfx90a -mattr=+wavefrontsize32,+wavefrontsize64",
            "error: invalid feature combination: 'wavefrontsize32' and 'wavefrontsize64' are mutually exclusive",
        ),
    ] {
        let found = calc(args);
        assert_eq!(
            (found.code, &*found.out, found.err),
            (1, "", format!("llvm-calc-occupancy: {line}\n"))
        );
    }
    let found = calc("-mcpu=gfx90a -mtriple=amdgpu11.00-amd-amdhsa");
    assert_eq!(
        (found.code, &*found.out, &*found.err),
        (1, "", "LLVM ERROR: invalid cpu 'gfx90a' for subarch amdgpu11.00\n")
    );
}

#[test]
fn other_spellings_give_the_same_report() {
    let plain = calc("-mcpu=gfx1100 --wg-size=64:256 --vgprs=64 --lds=2048");
    for args in [
        "--mcpu gfx900 --mcpu gfx1100 -wg-size 64-256 -vgprs 0x40 -lds 2KiB",
        "-mcpu=gfx1100 --wg-size=64:256 --vgprs=0100 --sgprs=-1 --lds=2k --limits=false",
        "-mcpu=gfx1100 --wg-size=64:256 --vgprs=0b1000000 --lds=2048 -mattr=-wavefrontsize32,+xnack",
        "-mcpu=gfx1100 --wg-size=64:256 --vgprs=0o100 --lds=2048 -mattr=+wavefrontsize64,-wavefrontsize64",
    ] {
        let found = calc(args);
        assert_eq!((&found.out, &*found.err), (&plain.out, ""), "{args}");
    }
}

#[test]
fn the_triple_is_normalised_and_decides_on_the_trap_handler() {
    for (options, triple, waves) in [
        ("-mtriple=amdgcn--amdhsa", "amdgcn-unknown-amdhsa", 7),
        ("-mtriple=amdgcn-amdhsa", "amdgcn-unknown-amdhsa", 7),
        ("-mtriple=amdgpu9.4-amd-amdhsa -mattr=-trap-handler", "amdgpu9.4-amd-amdhsa", 8),
        ("-mtriple=amdgcn", "amdgcn", 8),
        ("-mtriple=amdgcn -mattr=+trap-handler", "amdgcn", 7),
    ] {
        let found = calc(&format!("-mcpu=gfx942 --sgprs=96 {options}"));
        found.prints(0, &[&format!("Triple: {triple} GPU"), &format!("SGPRs: {waves} Result")]);
    }
}

#[test]
fn the_remaining_quirks_are_kept_or_warned_of_once() {
    let unknown = calc("-mcpu=gfx942 -mattr=+tgsplit,+tgsplit");
    assert_eq!(
        unknown.err,
        "'+tgsplit' is not a recognized feature for this target (ignoring feature)\n"
    );
    assert_eq!(unknown.out, calc("-mcpu=gfx942").out);
    calc("-mcpu=gfx1102 -mattr=+1536-physical-vgprs").complains(0, &["not modelled"]);
    calc("-mcpu=gfx942 -mattr=+cumode").prints(0, &["EUs (SIMDs) per CU: 2"]);
    calc("-mcpu=gfx1201 --vgprs=130 --dynamic-vgpr-block-size=32")
        .prints(0, &["VGPRs <= 256 (currently 130)"]);
    calc("-mcpu=gfx942 --wg-size=4096").prints(0, &["Workgroup + LDS: 1 Result"]);
    calc("-mcpu=gfx942 --lds=4294967296").prints(0, &["4294967296 bytes", "8 waves/EU"]);
    calc("--help").prints(0, &["--wg-size"]);
}

#[cfg(unix)]
#[test]
fn the_binary_is_the_tool_when_called_by_its_name() {
    let folder = crate::Folder::new();
    let link = format!("{}/llvm-calc-occupancy", folder.path());
    std::os::unix::fs::symlink(crate::BINARY, &link).unwrap();
    let output =
        std::process::Command::new(&link).args(["-mcpu=gfx942", "--vgprs=513"]).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), calc("-mcpu=gfx942 --vgprs=513").out);
    let warning = format!("{link}: warning: VGPR request (513) exceeds addressable VGPRs (512)\n");
    assert_eq!(String::from_utf8(output.stderr).unwrap(), warning);
}
