//! Compiles what `advise` recommends, and idioms in other words than those of its fixtures.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use gfxlens::advise::{AdviceRecord, AdviseOptions, Example, Kind};
use gfxlens::{Frames, Input};
use serde_json::json;

use crate::{Folder, data, read_text};

/// What a loop body may use.
const PARAMETERS: &str = "float *y, const float *x, unsigned *u, long *wide, const float **rows, \
    float d, unsigned m, unsigned magic, unsigned shift, long stride, unsigned n";

/// The cures that leave a lighter form of their idiom, or move it out of the loop.
const PARTIAL: [&str; 5] = [
    "use 32-bit operands",
    "use tl.int32 operands",
    "cast to __bf16, which rounds alike",
    "reduce in registers",
    "sum in registers",
];

fn compile_hip(source: &str, gpu: &str, option: Option<&str>, output: &str) {
    let mut clang = Command::new("clang-22");
    clang.args(["-w", "-x", "hip", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-O3", "-S"]);
    clang.args(["-gline-tables-only", &format!("--offload-arch={gpu}"), "-I", &data("advice")]);
    assert!(clang.args(option).args([source, "-o", output]).status().unwrap().success());
}

fn advice_on(path: &str) -> Vec<AdviceRecord> {
    let mut options = AdviseOptions::default();
    (options.frames, options.thorough) = (Frames::Outermost, true);
    let report = gfxlens::advise(&[Input::path(path)], &options);
    assert_eq!(report.summary.scan.notices.skipped, []);
    report.advice
}

/// One cure on one GPU.
struct Trial {
    name: String,
    kind: Kind,
    cure: Example,
    gpu: &'static str,
}

/// A cure that serves only some GPUs is tried on each of those, and any other on `gpus`.
fn trials(language: &str, gpus: impl Fn(Kind) -> Vec<&'static str>) -> Vec<Trial> {
    let mut trials = Vec::new();
    for kind in Kind::all() {
        for cure in kind.explain().cures.into_iter().filter(|cure| cure.language == language) {
            for gpu in cure.gpus.clone().unwrap_or_else(|| gpus(kind)) {
                let name = format!("trial{}_", trials.len());
                trials.push(Trial { name, kind, cure: cure.clone(), gpu });
            }
        }
    }
    trials
}

/// Each trial's kernels have its name, followed by `before` and `after`.
fn judge(trials: &[Trial], folder: &Folder) {
    let advice = advice_on(folder.path());
    let fails = |trial: &&Trial| {
        let of = |side: &str| {
            let name = format!("{}{side}", trial.name);
            advice.iter().find(|each| each.kind == trial.kind && each.kernel.name.contains(&name))
        };
        let Some(before) = of("before") else { return true };
        let has_own_words =
            ["spill", "capped-spill", "occupancy", "bank-conflict", "scattered-access"];
        let is_printed =
            before.cure.contains(trial.cure.action) || has_own_words.contains(&trial.kind.name());
        let is_partial = PARTIAL.iter().any(|start| trial.cure.action.starts_with(start));
        let is_lighter =
            |after: &AdviceRecord| !after.in_loop || after.instructions < before.instructions;
        !is_printed || of("after").is_some_and(|after| !is_partial || !is_lighter(after))
    };
    let describe = |trial: &Trial| {
        let found = advice.iter().filter(|each| each.kernel.name.contains(&trial.name));
        let found: Vec<_> =
            found.map(|each| format!("{} {}", each.kernel.name, each.kind)).collect();
        format!("{} on {}: {}: {found:?}", trial.kind, trial.gpu, trial.cure.action)
    };
    let failures: Vec<_> = trials.iter().filter(fails).map(describe).collect();
    assert!(failures.is_empty() && !trials.is_empty(), "{failures:#?}");
}

fn hip_kernel(name: &str, code: &str) -> String {
    if code.contains("__global__") {
        return format!("namespace {name} {{\n{code}\n}}\n");
    }
    format!(
        "__global__ __launch_bounds__(256) void {name}({PARAMETERS}) {{\n\
         __shared__ float tile[256];\n\
         #pragma clang loop unroll(disable) vectorize(disable) interleave(disable)\n\
         for (unsigned i = threadIdx.x; i < n; i += 256) {{\n{code}\n}}\n}}\n"
    )
}

#[test]
#[ignore = "needs clang-22"]
fn each_cure_for_hip_removes_what_it_is_printed_for() {
    // The sizes in the examples about resources are those of gfx942.
    let trials = trials("HIP", |kind| match kind.name() {
        "occupancy" | "spill" => vec!["gfx942"],
        _ => vec!["gfx942", "gfx1100"],
    });
    let mut files = BTreeMap::<_, String>::new();
    for Trial { name, cure, gpu, .. } in &trials {
        for (side, code, option) in
            [("before", cure.before, None), ("after", cure.after, cure.option)]
        {
            *files.entry((gpu, option)).or_default() += &hip_kernel(&format!("{name}{side}"), code);
        }
    }
    let (sources, listings) = (Folder::new(), Folder::new());
    for (index, ((gpu, option), kernels)) in files.into_iter().enumerate() {
        let source = sources.write("k.hip", format!("#include \"prelude.h\"\n{kernels}"));
        compile_hip(&source, gpu, option, &format!("{}/{index}.s", listings.path()));
    }
    judge(&trials, &listings);
}

#[test]
#[ignore = "needs Triton"]
fn each_cure_for_triton_removes_what_it_is_printed_for() {
    let mut trials = trials("Triton", |kind| match kind.name() {
        "cas-atomic" => vec!["gfx90a"],
        // Its example is a launch. The two builds are among the fixtures of `advise`.
        "capped-spill" => Vec::new(),
        _ => vec!["gfx942"],
    });
    trials.retain(|trial| trial.gpu != "gfx1030");
    let jobs = trials.iter().flat_map(|Trial { name, cure, gpu, .. }| {
        [("before", cure.before, None), ("after", cure.after, cure.option)].map(|(side, body, option)| {
            json!({"name": format!("{name}{side}"), "gpu": gpu, "body": body, "option": option})
        })
    });
    let (folder, cache) = (Folder::new(), Folder::new());
    folder.write("jobs.json", serde_json::to_string(&Vec::from_iter(jobs)).unwrap());
    let mut python = Command::new("python3");
    python
        .args(["-B", &data("advice/cures.py"), folder.path()])
        .env("TRITON_CACHE_DIR", cache.path());
    assert!(python.status().unwrap().success());
    judge(&trials, &folder);
}

#[test]
#[ignore = "needs clang-22"]
fn a_conflict_that_rests_on_a_guess_at_the_workgroup_is_no_advice() {
    let folder = Folder::new();
    let conflicts = |index: &str| {
        let source = format!(
            "#include \"prelude.h\"\n__global__ __launch_bounds__(256) void k(float *out) {{\n\
             __shared__ float tile[8192];\n\
             unsigned x = threadIdx.x, y = __builtin_amdgcn_workitem_id_y();\n\
             tile[{index}] = x;\n__builtin_amdgcn_s_barrier();\nout[x] = tile[x];\n}}\n"
        );
        let listing = format!("{}/k.s", folder.path());
        compile_hip(&folder.write("k.hip", source), "gfx942", None, &listing);
        advice_on(&listing).iter().filter(|each| each.kind.name() == "bank-conflict").count()
    };
    assert_eq!(conflicts("x * 32 + y"), 1);
    // So the compiler places a private array in LDS. In one row of work-items, there is no conflict.
    assert_eq!(conflicts("x * __builtin_amdgcn_workgroup_size_y() + y"), 0);
}

#[test]
#[ignore = "needs clang-22"]
fn idioms_in_other_words_are_found_on_their_lines_and_nowhere_else() {
    let source = read_text("advice/otherwise.hip");
    let marked = |(line, text): (u32, &str)| Some((line, Kind::find(text.split_once("  // ")?.1)?));
    let expected: BTreeSet<_> = (1..).zip(source.lines()).filter_map(marked).collect();
    let idioms: BTreeSet<_> = expected.iter().map(|&(_, kind)| kind).collect();
    assert_eq!(idioms.len(), 16);
    let folder = Folder::new();
    let listing = format!("{}/k.s", folder.path());
    let differences = ["gfx90a", "gfx950", "gfx1100", "gfx1201"].map(|gpu| {
        compile_hip(&data("advice/otherwise.hip"), gpu, None, &listing);
        let found: BTreeSet<_> =
            (advice_on(&listing).iter().filter(|each| idioms.contains(&each.kind)))
                .map(|each| (each.location.source_line.unwrap_or(0), each.kind))
                .collect();
        let name = |(line, kind): &(u32, Kind)| format!("{gpu}, line {line}: {kind}");
        found.symmetric_difference(&expected).map(name).collect::<Vec<_>>()
    });
    assert_eq!(differences.concat(), Vec::<String>::new());
}
