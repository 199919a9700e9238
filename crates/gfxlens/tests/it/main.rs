//! The commands, run as a user would run them.
#![cfg(test)]

mod advise;
mod advise_cures;
mod assembly;
mod bad_input;
mod calc;
#[cfg(unix)]
mod cc;
#[cfg(unix)]
mod cc_cases;
#[cfg(unix)]
mod cc_code;
#[cfg(unix)]
mod cc_driver;
#[cfg(unix)]
mod cc_links;
mod check;
mod check_baseline;
mod check_cases;
mod check_fix;
mod check_gfx9;
mod check_paths;
mod check_rdna;
mod check_rules;
mod check_targets;
mod choosing;
mod containers;
mod corpus;
mod diff;
mod diff_code;
mod diff_pairing;
mod docs;
mod encodings;
mod ends;
mod extract;
mod folders;
mod formats;
mod functions;
mod inspect;
mod instructions;
mod instrument;
mod interpreter;
mod launches;
mod library;
mod listings;
mod liveness;
mod made_trace;
mod memory;
mod memory_host;
mod memory_values;
mod mutation;
mod occupancy;
mod operands;
mod output;
mod overwriting;
mod padding;
mod real;
mod regs;
mod regs_memory;
mod report;
mod reports;
mod saved;
mod scan;
mod schedule;
mod schedule_random;
mod schedule_renaming;
mod show;
mod show_assembly;
mod source_text;
mod structure;
mod subroutines;
#[cfg(unix)]
mod sweep;
mod targets;
mod timeline;
mod timeline_measured;
mod timeline_model;
mod timeline_waves;
mod traces;
mod traces_damaged;
mod twins;
mod variants;
mod verify;
mod verify_faults;
mod verify_mutants;
mod verify_renaming;

use std::path::{Path, PathBuf};

use gfxlens_isa::{Function, Reader};
use gfxlens_object::{Body, Kernel};
use gfxlens_target::Gpu;
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_gfxlens");

/// `path` with this system's separators.
fn native(path: &str) -> String {
    path.replace('/', std::path::MAIN_SEPARATOR_STR)
}

/// Text with paths, as it would read on Unix.
fn with_slashes(text: &str) -> String {
    text.replace(std::path::MAIN_SEPARATOR, "/")
}

fn repository(path: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    native(root.join(path).to_str().unwrap())
}

fn data(path: &str) -> String {
    repository(&format!("tests/data/{path}"))
}

fn read(path: &str) -> Vec<u8> {
    std::fs::read(data(path)).unwrap()
}

fn read_text(path: &str) -> String {
    String::from_utf8(read(path)).unwrap()
}

fn read_compressed(path: &str) -> String {
    String::from_utf8(zstd::decode_all(read(path).as_slice()).unwrap()).unwrap()
}

/// The rows of a CSV text, by column name.
fn rows(text: &str) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// The modifiers for a condition of `timeline/mfma.csv.zst`, whose B has 4 bits in both cases.
fn mfma_formats(condition: &str) -> &'static str {
    match condition {
        _ if condition.contains("6- or 4-bit") => " cbsz:2 blgp:4",
        _ if condition.contains("8-bit") => " blgp:4",
        _ => "",
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[derive(Debug)]
struct Run {
    code: u8,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    fn kernels(&self) -> Vec<Value> {
        self.json()["kernels"].as_array().unwrap().clone()
    }

    fn loops(&self) -> Vec<Value> {
        self.json()["loops"].as_array().unwrap().clone()
    }

    fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().unwrap().clone()
    }

    /// The findings of `check` as "ID severity".
    fn rules(&self) -> Vec<String> {
        let text = |finding: &Value, field| finding[field].as_str().unwrap().to_string();
        self.findings()
            .iter()
            .map(|each| text(each, "rule_id") + " " + &text(each, "severity"))
            .collect()
    }

    /// Asserts the exit code, and that standard output has each phrase, however it is wrapped.
    #[track_caller]
    fn prints(&self, code: u8, phrases: &[&str]) {
        let words = self.out.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            self.code == code && phrases.iter().all(|p| words.contains(p)),
            "{phrases:?}\n{self:#?}\n{}",
            self.out
        );
    }

    /// Asserts the exit code, and that standard error has each phrase.
    #[track_caller]
    fn complains(&self, code: u8, phrases: &[&str]) {
        assert!(
            self.code == code && phrases.iter().all(|p| self.err.contains(p)),
            "{phrases:?}\n{self:#?}"
        );
    }
}

fn run(args: &[&str]) -> Run {
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let code = gfxlens::cli::run(["gfxlens"].iter().chain(args), &mut out, &mut err);
    Run { code, out: String::from_utf8(out).unwrap(), err: String::from_utf8(err).unwrap() }
}

fn scan_json(path: &str, options: &[&str]) -> Run {
    run(&[&["scan", path, "--format", "json"], options].concat())
}

/// The values of `fields` in `record`.
fn pick(record: &Value, fields: &[&str]) -> Value {
    fields
        .iter()
        .map(|field| record.get(field).unwrap_or_else(|| panic!("no {field}")).clone())
        .collect()
}

/// Records without what names their file.
fn without_place(mut records: Vec<Value>) -> Vec<Value> {
    for record in &mut records {
        record
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !matches!(key.as_str(), "file" | "member" | "symbol_bytes"));
    }
    records
}

/// The function `name` of a listing or code object, in the GPU's default wave size.
fn function(gpu: &str, body: &Body, name: &str) -> Function {
    let read = |reader: &Reader<'_>| reader.function(&Kernel::undescribed(name));
    Reader::with(body, Gpu::from_name(gpu).unwrap(), read).unwrap().unwrap()
}

/// A command on bare instructions.
fn run_on_code(command: &str, gpu: &str, code: &str, options: &[&str]) -> Run {
    let folder = Folder::new();
    run(&[&[command, &folder.write("k.s", format!("k:\n{code}\n")), "--gpu", gpu], options]
        .concat())
}

fn regs_of(gpu: &str, code: &str, options: &[&str]) -> Run {
    run_on_code("regs", gpu, code, options)
}

fn check_json(path: &str, options: &[&str]) -> Run {
    run(&[&["check", path, "--format", "json", "--no-config"], options].concat())
}

/// The members of a zip file in the test data.
fn unzip(path: &str) -> std::collections::BTreeMap<String, Vec<u8>> {
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(read(path))).unwrap();
    let count = zip.len();
    let member = |index| {
        let (mut member, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        std::io::Read::read_to_end(&mut member, &mut bytes).unwrap();
        (member.name().unwrap().to_string(), bytes)
    };
    (0..count).map(member).collect()
}

/// Runs clang 22 on a source or listing, and returns the path of its output.
fn compile(source: &str, gpu: &str, flags: &[&str]) -> String {
    let output = format!("{source}.out");
    let mut clang = std::process::Command::new("clang-22");
    clang.args(["-target", "amdgcn-amd-amdhsa", &format!("-mcpu={gpu}"), "-nogpulib", "-O2"]);
    assert!(clang.args(flags).args([source, "-o", &output]).status().unwrap().success());
    output
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let path: PathBuf = self.0.path().join(native(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path.to_str().unwrap().into()
    }
}

fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A hand-written kernel with extra descriptor lines and extra keys in its metadata.
fn listing(gpu: &str, name: &str, directives: &str, keys: &str) -> String {
    let symbol = serde_json::to_string(name).unwrap();
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.text\n.globl k\n.p2align 8\n.type k,@function\n\
         k:\n  v_mov_b32 v0, 0\n  s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}\n\
         .end_amdhsa_kernel\n.amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n\
         - {{ .name: {symbol}, .symbol: k.kd, {keys} }}\n...\n.end_amdgpu_metadata\n"
    )
}
