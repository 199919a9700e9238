//! `sweep` with clang, and with `cp` for code that is compiled already.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{BINARY, Folder, Run, pick, repository, rows, run};

const HIP: &str =
    "clang-22 -x hip --offload-arch=gfx942 --cuda-device-only -nogpulib -nogpuinc -O3 -c -o {out}";
const ATTENTION: &str = "--grid 1000 --trips 64 --iteration-flops 4*128*64*128";

/// `options` and `command` are split at blanks; `whole` is further options and `rest` further arguments.
fn sweep(folder: &Folder, options: &str, whole: &[&str], command: &str, rest: &[&str]) -> Run {
    let cache = format!("{}/cache", folder.path());
    let words = |text| Vec::from_iter(str::split_whitespace(text));
    run(&[
        &["sweep", "--cache", &cache],
        &words(options)[..],
        whole,
        &["--"],
        &words(command),
        rest,
    ]
    .concat())
}

fn column(run: &Run, field: &str) -> Value {
    run.json()["variants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|variant| variant[field].clone())
        .collect()
}

/// A sweep whose command copies the folders `E` of the sample cache.
fn copy(entries: &str, options: &str) -> Run {
    let source = repository("samples/triton-cache/{E}");
    sweep(
        &Folder::new(),
        &format!("--vary E={entries} {options}"),
        &[],
        "cp -r",
        &[&source, "{out}/"],
    )
}

#[test]
fn a_score_needs_a_matrix_loop_on_cdna_and_the_launch() {
    let (first, second) = ("1-gfx942-128x64x128", "2-gfx942-64x128x64");
    for (entries, options, cause) in [
        (first, "", "No score: it needs --grid, --trips and --iteration-flops."),
        (first, "--grid 1 --iteration-flops 4*128*64*128", "No score: it needs --trips."),
        (
            first,
            "--grid 1 --trips 1 --iteration-flops 128*64*128",
            "it needs --iteration-bytes, to tell",
        ),
        (
            first,
            "--grid 1 --trips 1 --iteration-flops 2**40",
            "less than half of --iteration-flops",
        ),
        (first, "--grid 1-1 --trips 1 --iteration-flops 1", "--grid cannot be 0"),
        ("4-gfx1250-128x64x128", ATTENTION, "checked on CDNA only"),
        (&format!("{first},3-gfx950-128x64x128"), ATTENTION, "for several GPUs; --gpu selects one"),
    ] {
        let found = copy(entries, options);
        found.prints(0, &[cause, "VGPRS"]);
        assert!(!found.out.contains("SCORE"), "{}", found.out);
    }
    let both = format!("{first},{second}");
    let launch = "--grid 1000 --trips 64 --iteration-flops (E=='1-gfx942-128x64x128')*2**21+2**21";
    copy(&both, launch).prints(
        0,
        &["*1.00", "The 304 compute units of an MI300X are assumed", "not a time or a winner"],
    );
    let scored = copy(&both, &format!("{launch} --gpu MI300A --format json"));
    assert_eq!(pick(&scored.json(), &["compute_units", "assumed_product"]), json!([228, null]));
    assert_eq!(column(&scored, "last_round_fill"), json!([88.0 / 228.0, 88.0 / 228.0]));
    assert_eq!(column(&scored, "main_loop")[0]["classes"]["matrix"], 64);
}

#[test]
fn a_kernel_whose_lds_is_unknown_has_no_score() {
    let code = repository("samples/triton-cache/1-gfx942-128x64x128/fa.hsaco");
    let alone = |options: &str| {
        sweep(
            &Folder::new(),
            &format!("{ATTENTION} --workgroup-size 256 {options}"),
            &[],
            "cp",
            &[&code, "{out}"],
        )
    };
    alone("").prints(0, &["No score: it needs --dynamic-lds."]);
    alone("--dynamic-lds 32k").prints(0, &["32768", "*1.00"]);
    alone("--dynamic-lds 2**17").prints(0, &["No score: it cannot launch."]);
}

#[test]
fn the_operations_of_an_mfma_count_its_blocks() {
    for (gpu, text, flops) in [
        ("gfx942", "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0", 2 * 32 * 32 * 8),
        ("gfx942", "v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], 0", 2 * 4 * 4 * 4 * 16),
        ("gfx942", "v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[2:3], 0", 2 * 16 * 16 * 4),
        ("gfx90a", "v_mfma_f32_32x32x4f16 a[0:31], v[0:1], v[2:3], 0", 2 * 32 * 32 * 4 * 2),
        ("gfx942", "v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[2:5], v6", 2 * 16 * 16 * 32),
    ] {
        let code = format!("k:\n{text}\ns_endpgm\n");
        let body = gfxlens_object::Body::Listing(gfxlens_object::Listing::new(code));
        let function = crate::function(gpu, &body, "k");
        let mfma = function.instructions.iter().next().unwrap();
        assert_eq!(gfxlens_machine::matrix::mfma_flops(mfma), Some(flops), "{text}");
    }
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let folder = Folder::new();
    let (mark, digits) = (format!("{}/ran", folder.path()), "0,1,2,3,4,5,6,7,8,9");
    let many = format!("--vary A={digits} B={digits} C={digits} D={digits} E=1,2");
    for (options, argument, cause) in [
        (many.as_str(), "{out}", "20000 combinations, and the limit is 10000"),
        ("--vary A=1 --grid A*B", "{out}", "B has no value; the names are A"),
        ("--vary A=1 --where A=1", "{out}", "'=' is no operator"),
        ("--vary A=1", "{B}{out}", "B has no value"),
        ("--vary A=1", "{A}", "must write its code to {out}"),
        ("--timeout 0", "{out}", "above 0"),
    ] {
        sweep(&folder, options, &[], "touch", &[&mark, argument]).complains(2, &[cause]);
        assert!(!std::fs::exists(&mark).unwrap());
    }
    sweep(&folder, "", &[], "no-such-compiler {out}", &[])
        .complains(2, &["cannot run 'no-such-compiler'"]);
    sweep(&folder, "", &[], "true {out}", &[]).complains(2, &["wrote nothing to {out}"]);
    copy("1-gfx942-128x64x128", &format!("--shortlist {mark}"))
        .complains(2, &["no variant has a score"]);
    assert!(!std::fs::exists(&mark).unwrap());
}

#[test]
#[ignore = "needs clang 22"]
fn a_failure_a_crash_and_a_hang_are_rows() {
    let folder = Folder::new();
    let source = folder.write(
        "k.hip",
        "#if MODE == 1\n#error too large\n#elif MODE == 2\n#pragma clang __debug crash\n#elif MODE == 3\n\
         #include \"pipe\"\n#endif\n__attribute__((global)) void k(int *p) { *p = 1; }\n",
    );
    assert!(
        Command::new("mkfifo").arg(format!("{}/pipe", folder.path())).status().unwrap().success()
    );
    let command = format!("{HIP} -fno-crash-diagnostics -DMODE={{MODE}}");
    let found = sweep(&folder, "--vary MODE=0,1,2,4 --format json", &[], &command, &[&source]);
    let errors = column(&found, "error");
    assert_eq!((found.code, &errors[0], &errors[3]), (0, &Value::Null, &Value::Null));
    assert!(errors[1].as_str().unwrap().ends_with("k.hip:2:2: error: too large"), "{errors}");
    assert!(errors[2].as_str().unwrap().contains("unable to execute command"), "{errors}");
    assert_eq!(column(&found, "same_code_as"), json!([null, null, null, 0]));
    assert_eq!(column(&found, "name"), json!(["_Z1kPi", null, null, "_Z1kPi"]));
    assert!(column(&found, "not_scored")[0].as_str().unwrap().starts_with("no loop has matrix"));

    // What is in the cache takes no time, however busy the machine is.
    let hung = sweep(&folder, "--vary MODE=3,0 --timeout 0.5", &[], &command, &[&source]);
    hung.prints(
        0,
        &["by clang 22", "1 failed, 1 from the cache", "#0 MODE=3 failed: timed out after 0.5 s"],
    );
    sweep(&folder, "", &[], "sh -c", &["kill -SEGV $$", "{out}"])
        .complains(2, &["crashed with signal 11 (SIGSEGV)"]);
}

#[test]
#[ignore = "needs clang 22"]
fn values_reach_the_compiler_and_the_csv_as_they_are() {
    let folder = Folder::new();
    let source = folder.write(
        "a b.hip",
        "__attribute__((global)) void k(volatile char *p) { __attribute__((shared)) volatile char s[sizeof(T)]; *p = s[*p]; }",
    );
    let vary = r#"name=long long,"it's $(a) \, b",+'x'"#;
    let found = sweep(&folder, "--format csv --vary", &[vary], HIP, &["-DT={name}", &source]);
    let cells: Vec<_> = rows(&found.out)
        .iter()
        .map(|row| format!("{} {}", row["values.name"], row["lds_bytes"]))
        .collect();
    assert_eq!(cells, ["long long 8", r#""it's $(a) , b" 14"#, "'+'x' 4"]);
}

#[test]
#[ignore = "needs clang 22"]
#[cfg(target_os = "linux")]
fn the_cache_serves_until_the_source_or_a_header_changes() {
    let folder = Folder::new();
    let write_source = |factor| {
        let body =
            format!("__attribute__((shared)) volatile char s[{factor} * N * SIZE]; *p = s[*p];");
        folder.write(
            "k.hip",
            format!("#include <outer.h>\n__attribute__((global)) void k(char *p) {{ {body} }}"),
        )
    };
    let source = write_source(1);
    folder.write("late/outer.h", "#include <size.h>");
    folder.write("late/size.h", "#define SIZE 10");
    let includes = ["early", "late"].map(|name| format!("-I{}/{name}", folder.path()));
    let assert_gives = |bytes: u32| {
        for is_cached in [false, true] {
            let found = sweep(
                &folder,
                "--vary N=1,2 --format json",
                &[],
                HIP,
                &["-DN={N}", &source, &includes[0], &includes[1]],
            );
            assert_eq!(column(&found, "lds_bytes"), json!([bytes, 2 * bytes]), "{found:?}");
            assert_eq!(column(&found, "cached"), json!([is_cached, is_cached]), "{found:?}");
        }
    };
    assert_gives(10);
    write_source(3);
    assert_gives(30);
    folder.write("late/size.h", "#define SIZE 20");
    assert_gives(60);
    folder.write("early/size.h", "#define SIZE 30");
    assert_gives(90);
}

#[test]
#[ignore = "needs clang 22"]
fn the_shortlist_is_the_same_for_any_number_of_jobs() {
    let folder = Folder::new();
    let list = format!("{}/list.json", folder.path());
    let options = format!(
        "--vary ROWS=1,2,4 COLUMNS=1,2 --set WARPS=4 --workgroup-size 64*WARPS --gpu MI300X --trips 256 \
         --grid 4096/(16*ROWS*WARPS),4096/(16*COLUMNS) --iteration-flops 8192*ROWS*COLUMNS*WARPS \
         --format json --shortlist {list}"
    );
    let command = format!("{HIP} -DROWS={{ROWS}} -DCOLUMNS={{COLUMNS}} -DWARPS={{WARPS}}");
    let [one, four] = ["-j1", "-j4"].map(|jobs| {
        sweep(&Folder::new(), &options, &[jobs], &command, &[&repository("samples/gemm.hip")])
    });
    assert_eq!(one.out, four.out);
    // The smallest tile loads the most for its work.
    assert_eq!(column(&one, "shortlisted"), json!([false, true, true, true, true, true]));
    let saved: Value = serde_json::from_slice(&std::fs::read(list).unwrap()).unwrap();
    assert_eq!(saved["shortlist"].as_array().unwrap().len(), 5);
    assert_eq!(saved["shortlist"][0], json!({"ROWS": 4, "COLUMNS": 2}));
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_leaves_no_process_and_no_file() {
    let wait_until = |holds: &dyn Fn() -> bool| {
        let mut looks = (0..12_000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(looks.any(|_| holds()));
    };
    for (signal, cache) in [(2, "--cache=cache"), (15, "--no-cache")] {
        let (folder, temporary) = (Folder::new(), Folder::new());
        let script = "trap '' INT TERM; sleep 600 & echo $! >>pids; wait";
        let mut sweep = Command::new(BINARY)
            .args([
                "sweep", "-j2", "--vary", "A=1,2,3", cache, "--", "sh", "-c", script, "{A}{out}",
            ])
            .current_dir(folder.path())
            .env("TMPDIR", temporary.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let pids =
            || std::fs::read_to_string(format!("{}/pids", folder.path())).unwrap_or_default();
        wait_until(&|| pids().lines().count() == 2);
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", sweep.id())])
            .status()
            .unwrap();
        assert_eq!((sweep.wait().unwrap().signal(), pids().lines().count()), (Some(signal), 2));
        for pid in pids().lines() {
            wait_until(&|| {
                std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
            });
        }
        assert_eq!(std::fs::read_dir(temporary.path()).unwrap().count(), 0);
    }
}
