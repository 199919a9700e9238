//! Assembly as people keep it: with macros and includes, as words, or pasted from a disassembler.

use serde_json::{Value, json};

use crate::{Folder, Run, check_json, compile, data, pick, read_text, run, run_on_code, scan_json};

const LOAD: &str = "global_load_dword v1, v[2:3], off";
const READ: &str = "v_add_f32 v4, v1, v1";
const WAIT: &str = "s_waitcnt vmcnt(0)";

fn check_text(text: &str) -> Run {
    check_json(&Folder::new().write("k.s", text), &["--gpu", "gfx942"])
}

/// Each finding as its function, rule and line.
fn found(run: &Run) -> Value {
    run.findings().iter().map(|each| pick(each, &["name", "rule", "listing_line"])).collect()
}

#[test]
fn a_finding_names_the_line_its_expansions_and_the_symbol() {
    let path = data("assembly/macros.s");
    let checked = check_json(&path, &[]);
    assert_eq!(found(&checked), json!([["with_macros", "load-result-read", 16]]));
    let finding = &checked.findings()[0];
    assert_eq!(pick(finding, &["register", "register_name"]), json!(["v1", "v[v_in]"]));
    assert_eq!(
        finding["expansion"],
        json!([
            {"file": data("assembly/helpers.inc"), "line": 2, "text": "v_mul_f32 v[\\dst], 2.0, v[\\src]", "round": null},
            {"file": path, "line": 16, "text": "scale v_out+i, v_in", "round": null},
            {"file": path, "line": 15, "text": ".rept 2", "round": 1},
        ])
    );
    let phrases =
        ["v1 (v[v_in]) is read", "from helpers.inc:2: v_mul_f32", "from macros.s:15, round 1"];
    run(&["check", &path]).prints(1, &phrases);
}

#[test]
fn a_file_of_includes_alone_is_read_and_its_lines_are_those_of_the_included_file() {
    let finding = &check_json(&data("assembly/only_include.s"), &[]).findings()[0];
    let place = pick(finding, &["listing_line", "source_file", "source_line"]);
    assert_eq!(place, json!([1, data("assembly/macros.s"), 16]));

    let folder = Folder::new();
    folder.write("kernels/k.s", ".include \"macros.s\"\n");
    folder.write("kernels/cpu.s", ".include \"cpu.inc\"\n");
    folder.write("kernels/cpu.inc", ".text\nret\n");
    let in_folder = check_json(folder.path(), &["-I", &data("assembly")]);
    assert_eq!((in_folder.code, in_folder.findings().len(), &*in_folder.err), (1, 1, ""));
    run(&["check", folder.path()]).complains(2, &["k.s", "'macros.s' was not found", "-I"]);
}

#[test]
fn every_command_reads_expanded_code() {
    let text = ".macro step n\nv_add_f32 v[\\n], v[\\n], v0\n.endm\nloop:\n.irp n, 1, 2, 3\nstep \\n\n.endr\n\
                .if UNROLL\nstep 4\n.endif\ns_cbranch_scc1 loop\ns_endpgm";
    let with = |command, unroll| {
        run_on_code(command, "gfx942", text, &["--defsym", unroll, "--format", "json"]).json()
    };
    assert_eq!(with("timeline", "UNROLL=0")["loops"][0]["instructions"], 4);
    assert_eq!(with("timeline", "UNROLL=-0x1")["loops"][0]["instructions"], 5);
    assert_eq!(with("regs", "UNROLL=1")["kernels"][0]["peak_live_vgprs"], 5);
    run_on_code("show", "gfx942", text, &["--defsym=UNROLL=1"])
        .prints(0, &["v_add_f32 v[4], v[4], v0"]);
    run_on_code("check", "gfx942", text, &[]).complains(2, &["line 9", "--defsym UNROLL="]);
    run_on_code("check", "gfx942", text, &["--defsym", "UNROLL"]).complains(2, &["TILE=64"]);
    assert_eq!(scan_json(&data("assembly/only_include.s"), &[]).kernels()[0]["vgprs_requested"], 8);
}

#[test]
fn instructions_written_as_data_are_decoded() {
    let finding = &check_json(&data("assembly/words.s"), &[]).findings()[0];
    assert_eq!(pick(finding, &["listing_line", "instruction"]), json!([8, "v_mov_b32_e32 v1, s4"]));
    for load in [
        ".long 0xDC508000\n.long 0x017F0002",
        ".quad 0x017F0002DC508000",
        "word = 0x8000\n.short word, 0xDC50\n.byte 2, 0, 0x7f, 1",
        ".fill 1, 4, 0xDC508000\n.int 0x017F0002",
    ] {
        assert_eq!(
            check_text(&format!("{load}\n{READ}\ns_endpgm")).rules(),
            ["C1 error"],
            "{load}"
        );
    }
    for (data, cause) in [
        (".long 0xDC508000", "line 2: the word 0xdc508000"),
        (".long unknown", "line 2: in .long: 'unknown' is not defined"),
        (".incbin \"code\"", "line 2: .incbin stands among the instructions"),
        (".v_clear 4", "line 2: '.v_clear' is no directive or macro"),
    ] {
        check_text(&format!("s_nop 0\n{data}\ns_endpgm")).complains(2, &[cause]);
    }
    assert_eq!(check_text("s_endpgm\ntable: .long 0xffffffff, table\n.ascii \"text\"").code, 0);
}

#[test]
fn a_branch_may_count_bytes() {
    // The wait is 4 bytes long, and the move with its literal 8.
    let code = |target: &str| {
        let body = format!("from: s_branch {target}\nwait: {WAIT}\nv_mov_b32 v5, 0x1234\n{READ}");
        check_text(&format!("skip = 1\n{LOAD}\n{body}\ns_endpgm"))
    };
    for (target, exit_code) in [
        ("0", 0),
        ("wait", 0),
        ("from+4", 0),
        (".+4", 0),
        ("1", 1),
        ("skip", 1),
        ("3", 1),
        ("wait+4", 1),
        ("wait + 12", 1),
        ("(wait-from)/4", 1),
        ("2", 2),
        ("100", 2),
        ("wait+2", 2),
        ("nowhere+4", 2),
    ] {
        let checked = code(target);
        assert_eq!(checked.code, exit_code, "{target}: {checked:?}");
    }
    for back in ["65533", "-3", "0xfffd"] {
        let body = format!("s_nop 0\n{READ}\n{READ}\ns_cbranch_scc1 {back}\ns_endpgm");
        let loops = run_on_code("timeline", "gfx942", &body, &["--format", "json"]).loops();
        assert_eq!(loops[0]["instructions"], 3, "{back}");
    }
}

#[test]
fn padding_counts_as_it_does_in_the_code_object() {
    let mfma = "v_mfma_f32_16x16x16_f16 v[16:19], v[2:3], v[4:5], v[16:19]";
    let aligned = |bytes| check_text(&format!("{READ}\n.balign {bytes}\n{mfma}\ns_endpgm"));
    assert_eq!([4, 8, 16].map(|bytes| aligned(bytes).code), [1, 1, 0]);
    assert_eq!(aligned(16).json()["instructions_checked"], 6);
}

const LONG_BRANCH: &str = "s_getpc_b64 s[8:9]\ns_add_i32 s10, far, 4\ns_cmp_ge_i32 s10, 0\n\
    s_cbranch_scc1 ahead\ns_abs_i32 s10, s10\ns_sub_u32 s8, s8, s10\ns_subb_u32 s9, s9, 0\n\
    s_setpc_b64 s[8:9]\nahead:\ns_add_u32 s8, s8, s10\ns_addc_u32 s9, s9, 0\ns_setpc_b64 s[8:9]";

#[test]
fn a_long_branch_that_tests_its_sign_is_followed() {
    let checked = check_text(&format!("{LOAD}\n{LONG_BRANCH}\n{WAIT}\nfar: {READ}\ns_endpgm"));
    assert_eq!((checked.rules(), &*checked.err), (vec!["C1 error".to_owned()], ""));
}

#[test]
#[ignore = "needs clang"]
fn a_source_and_its_object_give_the_same_findings() {
    let folder = Folder::new();
    folder.write("helpers.inc", read_text("assembly/helpers.inc"));
    let macros = read_text("assembly/macros.s");
    let far =
        macros.replace("  .set i, 0", &format!("{LONG_BRANCH}\n{WAIT}\n.p2align 6\nfar:\ni = 0"));
    for text in [macros, far, read_text("assembly/words.s")] {
        let source = folder.write("k.s", text);
        let summary = |path: &str| {
            let checked = check_json(path, &[]);
            (checked.rules(), checked.json()["instructions_checked"].clone(), checked.err)
        };
        assert_eq!(
            summary(&source),
            summary(&compile(&source, "gfx942", &["-c", "-I", folder.path()]))
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn the_c_preprocessor_is_asked_for_and_its_markers_are_followed() {
    let text = format!(
        "#define RESULT v1\n#if 0\n{WAIT}\n#endif\n{LOAD}\nv_mov_b32 v4, RESULT\ns_endpgm\n"
    );
    let folder = Folder::new();
    let source = folder.write("k.S", text);
    check_json(&source, &["--gpu", "gfx942"]).complains(2, &["clang -E"]);
    let checked = check_json(&compile(&source, "gfx942", &["-E"]), &["--gpu", "gfx942"]);
    assert_eq!(pick(&checked.findings()[0], &["source_file", "source_line"]), json!([source, 6]));
}

#[test]
fn pasted_disassembly_is_read() {
    let load = "load-result-read";
    for (name, expected) in [
        ("explorer.s", json!([["saxpy(float*, float const*, float)", load, 3]])),
        ("second-function.s", json!([["second(float*, int)", load, 8]])),
        ("second-function-objdump.s", json!([["second", load, 8]])),
        ("objdump.s", json!([["k", "mfma-source-written", 10]])),
        ("objdump-symbolized.s", json!([["k", "mfma-source-written", 10]])),
        ("rocgdb.txt", json!([["ns::scale<4>(float*)", load, 10]])),
        ("analyzer.txt", json!([["main", load, 10]])),
    ] {
        let path = data(&format!("assembly/{name}"));
        let checked = check_json(&path, &["--gpu", "gfx942"]);
        assert_eq!((found(&checked), &*checked.err), (expected, ""), "{name}");
        scan_json(&path, &["--gpu", "gfx942"]).complains(2, &["no kernel descriptor"]);
    }
    for name in ["objdump.s", "objdump-symbolized.s"] {
        let path = data(&format!("assembly/{name}"));
        let loops = run(&["timeline", &path, "--gpu", "gfx942", "--format", "json"]).loops();
        assert_eq!(loops[0]["instructions"], 7, "{name}");
    }
    let finding = &check_json(&data("assembly/rocgdb.txt"), &["--gpu", "gfx942"]).findings()[0];
    assert_eq!(pick(finding, &["source_file", "source_line"]), json!(["scale.hip", 8]));
}

#[test]
#[ignore = "needs llvm-objdump and llvm-cxxfilt"]
fn each_form_of_a_real_disassembly_gives_the_instructions_of_its_code() {
    let output = |program: &str, arguments: &[&str], input: &str| {
        let input = std::fs::File::open(input).unwrap();
        let output =
            std::process::Command::new(program).args(arguments).stdin(input).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    let folder = Folder::new();
    let source = folder.write(
        "k.hip",
        "#define GLOBAL __attribute__((global))\n\
         __attribute__((device, noinline)) float twice(float x, int n) { while (n--) x *= x + 2; return x; }\n\
         namespace ns { template <int N> GLOBAL void scale(float *p, int n) {\n\
         for (int i = 0; i < n; i += N) p[i] = twice(p[i], i); } template GLOBAL void scale<4>(float *, int); }\n\
         GLOBAL void fill(int *p, int n) { for (int i = 0; i < n; i++) p[p[i]] = i; }\n",
    );
    for gpu in ["gfx942", "gfx1201"] {
        let build = |name: &str, flag: &str| {
            let path = format!("{}/{name}", folder.path());
            let arch = format!("--offload-arch={gpu}");
            let flags = [
                "-nogpulib",
                "-nogpuinc",
                "--offload-device-only",
                "--no-gpu-bundle-output",
                "-O2",
            ];
            output(
                "clang-22",
                &[&flags[..], &[&arch, "-gline-tables-only", flag, &source, "-o", &path]].concat(),
                &source,
            );
            path
        };
        let (listing, object) = (build("k.s", "-S"), build("k.co", "-c"));
        let summary = |path: &str| {
            let checked = check_json(path, &["--gpu", gpu]);
            let loops =
                run(&["timeline", path, "--gpu", gpu, "--format", "json", "-k", "fill"]).loops();
            (checked.code, checked.json()["instructions_checked"].clone(), loops.len(), checked.err)
        };
        let expected = summary(&object);
        for flags in [
            &["-d"][..],
            &["-D"],
            &["-dCl"],
            &["-dS"],
            &["-d", "--symbolize-operands"],
            &["-d", "--no-leading-addr", "--no-show-raw-insn"],
        ] {
            let dump = output("llvm-objdump-22", &[flags, &[&object]].concat(), &source);
            assert_eq!(summary(&folder.write("dump.txt", dump)), expected, "{gpu} {flags:?}");
        }
        let demangled = output("llvm-cxxfilt-22", &[], &listing);
        assert_eq!(summary(&folder.write("demangled.s", demangled)), expected, "{gpu}");
    }
}

#[test]
fn no_code_is_dropped() {
    let faulty = format!("{LOAD}\n{READ}\ns_endpgm");
    let declared = ".type k,@function\nk:\ns_endpgm";
    for text in [
        format!("first:\ns_endpgm\ns_nop 0\nsecond:\n{faulty}"),
        format!("first:\ns_setpc_b64 s[30:31]\nsecond:\n{faulty}"),
        format!("first:\ns_add_u32 s4, s4, second@rel32@lo+4\ns_endpgm\nsecond:\n{faulty}"),
        format!("{declared}\n.size k, 4\nsecond:\n{faulty}"),
        format!("{declared}\n.globl second\nsecond:\n{faulty}"),
        format!("second:\n{faulty}\n{declared}"),
    ] {
        let names: Vec<_> =
            check_text(&text).findings().iter().map(|each| each["name"].clone()).collect();
        assert_eq!(names, ["second"], "{text}");
    }
    check_text("s_endpgm\nand then some prose").complains(2, &["line 2", "'and'"]);
}

#[test]
fn an_expansion_is_not_edited_and_an_include_is_not_overwritten() {
    let wmma = |d| format!("v_wmma_f32_16x16x32_f16 {d}, v[8:15], v[16:23], {d}");
    let body = "v_add_f32 v40, v40, v41\n".repeat(3) + &wmma("v[24:31]") + "\n" + &wmma("v[32:39]");
    let folder = Folder::new();
    let include = folder.write("sizes.inc", ".set N, 1\n");
    let schedule = |body: &str, target: &str, output: &str| {
        let text = format!(
            ".include \"sizes.inc\"\nk:\nloop:\n{body}\ns_cbranch_scc1 {target}\ns_endpgm\n"
        );
        let scheduled =
            run(&["schedule", &folder.write("k.s", &text), "--gpu", "gfx1250", "-o", output]);
        (scheduled.out != text, scheduled)
    };
    assert!(schedule(&body, "loop", "-").0);
    for (body, target, cause) in [
        (format!(".rept N\n{body}\n.endr"), "loop", "is not edited"),
        (body.replacen('\n', "\n.if 0\ns_nop 0\n.endif\n", 1), "loop", "part of a conditional"),
        (body.clone(), "-8", "counts bytes"),
    ] {
        let (is_changed, scheduled) = schedule(&body, target, "-");
        let words = scheduled.err.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(!is_changed && words.contains(cause), "{scheduled:?}");
    }
    schedule(&body, "loop", &include).1.complains(2, &["sizes.inc: it is an input"]);
    let listing = format!("{}/k.s", folder.path());
    run(&["report", &listing, "--gpu", "gfx1250", "-o", &include])
        .complains(2, &["it is an input"]);
}
