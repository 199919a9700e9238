//! `instrument`, and what `scan` shows of its work.

use std::process::Command;

use serde_json::json;

use crate::inspect::CodeObject;
use crate::{Folder, Run, check_json, compile, corpus, data, listing, pick, read, run, scan_json};

const NOPS: &str = "--amdgpu-tools-insert-nops";
const VGPRS: &str = "--amdgpu-tools-num-reserved-vgpr=8";
const SGPRS: &str = "--amdgpu-tools-num-reserved-sgpr=4";

/// Takes pairs of a listing and its GPU. Only Triton's own LLVM reads its listings.
const ASSEMBLE: &str = "
import pathlib, sys
from triton.backends.amd import compiler
for path, gpu in zip(sys.argv[1::2], sys.argv[2::2]):
    code = compiler.assemble_amdgcn(pathlib.Path(path).read_text(), gpu, '')
    pathlib.Path(path + '.o').write_bytes(code)
";

fn instrument(input: &str, output: &str, options: &[&str]) -> Run {
    run(&[&["instrument", input, "-o", output], options].concat())
}

/// The VGPRs that a kernel could still have, by the compiler's own comments.
fn spare_vgprs(set: &corpus::Set) -> u32 {
    let number = |key: &str| {
        let (_, rest) = set.listing.split_once(key)?;
        rest.split_whitespace().next()?.parse::<u32>().ok()
    };
    let (file, addressable) = match set.gpu.as_str() {
        "gfx1250" => (1024, 1024),
        "gfx942" | "gfx950" => (512, 256),
        _ => (1536, 256),
    };
    let waves = number(".max_flat_workgroup_size:").unwrap() / number(".wavefront_size:").unwrap();
    let budget = file / waves.div_ceil(4) - number("; NumAgprs:").unwrap_or(0);
    budget.min(addressable) - number("; NumVgprs:").unwrap()
}

#[test]
#[ignore = "needs Triton and LLVM's tools"]
fn the_corpus_gains_sites_and_registers_and_keeps_its_code() {
    let (folder, sets) = (Folder::new(), corpus::sets());
    let mut assemble = Command::new("python3");
    assemble.args(["-c", ASSEMBLE]);
    let mut results = Vec::new();
    for set in &sets {
        let input = folder.write(&format!("{}.amdgcn", set.name), &set.listing);
        let output = format!("{input}.s");
        let whole = instrument(&input, &output, &[NOPS, VGPRS, SGPRS]);
        let sgprs = set.listing.split_once(".numbered_sgpr, ").unwrap().1.lines().next().unwrap();
        let addressable = if set.gpu.len() == "gfx942".len() { 102 } else { 106 };
        let fits = [spare_vgprs(set) >= 8, sgprs.parse::<u32>().unwrap() + 4 <= addressable];
        if fits == [true; 2] {
            whole.complains(0, &[]);
        } else {
            whole.complains(2, &["Only compiling again can make room"]);
            assert_eq!(
                [" VGPRs", " SGPRs"].map(|file| !whole.err.contains(file)),
                fits,
                "{whole:?}"
            );
            assert!(!std::fs::exists(&output).unwrap());
            let rest = [(NOPS, true), (VGPRS, fits[0]), (SGPRS, fits[1])];
            let rest: Vec<_> = rest.iter().filter(|each| each.1).map(|each| each.0).collect();
            instrument(&input, &output, &rest).complains(0, &[]);
        }
        assemble.args([&output, &set.gpu]);
        results.push((set, input, output, fits));
    }
    assert!(assemble.status().unwrap().success());
    for (set, input, output, fits) in &results {
        println!("{} {fits:?}", set.name);
        let object = CodeObject::new(&std::fs::read(format!("{output}.o")).unwrap());
        object.assert_sound();
        object.assert_differs_by_nops_from(&CodeObject::new(&set.code_object));
        let kernel = object.kernels.keys().next().unwrap();
        assert!(object.has_sites(kernel));
        let counts = ['v', 's'].map(|file| object.reserved(kernel, file).map(|range| range.len()));
        assert_eq!(counts, [fits[0].then_some(8), fits[1].then_some(4)]);
        let checked = check_json(output, &[]);
        assert_eq!((checked.code, checked.rules()), (0, check_json(input, &[]).rules()));
    }
    println!("{} have room for both", results.iter().filter(|each| each.3 == [true; 2]).count());
}

/// The code with a `<` for each nop before a statement and a `>` for each after one. A number is a `.loc`.
fn with_nops(gpu: &str, code: &str) -> String {
    let spell = |part: &str| match part.parse::<u32>() {
        Ok(line) => format!(".loc 1 {line} 0\n"),
        Err(_) => format!("{part}\n"),
    };
    let body = ".file 1 \"k.cl\"\n".to_string() + &code.split(" / ").map(spell).collect::<String>();
    let text = listing(gpu, "k", ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8", "");
    let folder = Folder::new();
    let path = folder.write("k.s", text.replace("  v_mov_b32 v0, 0\n  s_endpgm\n", &body));
    let output = format!("{path}.out");
    instrument(&path, &output, &[NOPS]).complains(0, &[]);
    let text = std::fs::read_to_string(output).unwrap();
    let lines =
        text.lines().skip_while(|&line| line != "k:").skip(1).take_while(|&line| line != ".rodata");
    let shorten = |line: &str| match line.strip_prefix("s_nop 0 ; ") {
        Some(site) => site.replace("before line ", "<").replace("after line ", ">"),
        None => line.into(),
    };
    lines
        .map(str::trim)
        .filter(|line| !line.starts_with('.'))
        .map(shorten)
        .collect::<Vec<_>>()
        .join(" / ")
}

#[test]
fn no_nop_parts_what_must_stay_together() {
    let load = "global_load_b32 v0, v1, s[0:1]";
    let (low, high) = ("s_add_u32 s0, s0, t@rel32@lo+4", "s_addc_u32 s1, s1, t@rel32@hi+12");
    let release = "s_nop 0 / s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    let hint =
        |skip| format!("s_delay_alu instid0(VALU_DEP_1) | instskip({skip}) | instid1(VALU_DEP_2)");
    for (code, wanted) in [
        (
            "1 / v_nop / 0 / v_nop / 2 / s_endpgm".into(),
            "<1 / v_nop / >1 / v_nop / <2 / >2 / s_endpgm".into(),
        ),
        (
            format!("1 / s_clause 1 / {load} / 2 / {load}"),
            format!("<1 / <2 / s_clause 1 / {load} / {load} / >1 / >2"),
        ),
        (
            format!("1 / s_getpc_b64 s[0:1] / {low} / 2 / {high}"),
            format!("<1 / <2 / s_getpc_b64 s[0:1] / {low} / {high} / >1 / >2"),
        ),
        (
            "a: / 1 / s_cbranch_scc0 a / 2 / s_branch a".into(),
            "a: / <1 / <2 / >1 / >2 / s_cbranch_scc0 a / s_branch a".into(),
        ),
        (format!("1 / {release} / s_endpgm"), format!("<1 / >1 / {release} / s_endpgm")),
        (
            "1 / ;;#ASMSTART / v_nop / 2 / v_nop / ;;#ASMEND".into(),
            "<1 / ;;#ASMSTART / v_nop / v_nop / ;;#ASMEND / >1".into(),
        ),
        (
            format!("1 / {} / v_nop / 2 / v_nop", hint("NEXT")),
            format!("<1 / {} / v_nop / >1 / <2 / v_nop / >2", hint("SKIP_2")),
        ),
        (
            format!("1 / {} / v_nop / 2 / v_nop / 3 / v_nop", hint("SKIP_1")),
            "<1 / s_delay_alu instid0(VALU_DEP_1) / v_nop / >1 / <2 / v_nop / >2 / <3 / v_nop / >3"
                .to_string(),
        ),
    ] {
        assert_eq!(with_nops("gfx1100", &code), wanted);
    }
    let preload = "1 / s_load_dword s2, s[0:1] / s_branch a / .p2align 8 / a: / v_nop";
    assert_eq!(
        with_nops("gfx900", preload),
        "s_load_dword s2, s[0:1] / s_branch a / a: / <1 / v_nop / >1"
    );
}

#[test]
fn scan_shows_the_ranges_of_a_v2_header() {
    let path = data("formats/v2-reserved.co");
    let fields = [
        "reserved_vgpr_first",
        "reserved_vgpr_count",
        "reserved_sgpr_first",
        "reserved_sgpr_count",
    ];
    assert_eq!(pick(&scan_json(&path, &[]).kernels()[0], &fields), json!([3, 1, 6, 2]));
    run(&["scan", &path]).prints(0, &["reserved v3 and s[6:7], for tools"]);
    let other = data("formats/v2-gfx803.co");
    assert_eq!(
        pick(&scan_json(&other, &[]).kernels()[0], &fields),
        json!([null, null, null, null])
    );
    let table = run(&["scan", &path, &other]);
    table.prints(0, &["TARGET KERNEL", "reserved for tools: v3 and s[6:7]"]);
    assert_eq!(table.out.matches("reserved for tools").count(), 1);
    run(&["scan", &other, "--sites"]).prints(0, &["No sites"]);
}

#[test]
fn scan_lists_the_sites_of_a_listing_and_a_second_run_is_refused() {
    let (folder, set) = (Folder::new(), corpus::sets().pop().unwrap());
    let (input, output) = (folder.write("k.s", &set.listing), format!("{}/out.s", folder.path()));
    let done = instrument(&input, &output, &[NOPS, VGPRS, "--format=json"]).json();
    let first = ["reserved_vgpr_first"];
    assert_eq!(
        pick(&scan_json(&output, &[]).kernels()[0], &first),
        pick(&done["kernels"][0], &first)
    );
    let text = std::fs::read_to_string(&output).unwrap();
    let sites = scan_json(&output, &["--sites"]).json()["sites"].as_array().unwrap().clone();
    assert!(!sites.is_empty() && done["sites"] == sites.len());
    for site in sites {
        let line = text.lines().nth(site["listing_line"].as_u64().unwrap() as usize - 1).unwrap();
        let kind = site["kind"].as_str().unwrap();
        assert_eq!(line, format!("\ts_nop 0 ; {kind} line {}", site["source_line"]));
    }
    run(&["scan", &output, "--sites"]).prints(0, &["NOP STATEMENT", "before", ".py:"]);
    instrument(&output, &input, &[NOPS]).complains(2, &["has statement nops already"]);
    instrument(&output, &input, &[SGPRS]).complains(2, &["has a reservation already"]);
    instrument(&data("reports/asm_load.s"), &input, &[NOPS]).complains(2, &["no .loc directives"]);
    assert_eq!(std::fs::read_to_string(input).unwrap(), set.listing);
}

#[test]
#[ignore = "needs clang"]
fn scan_lists_the_sites_that_llvm_finds_in_linked_objects() {
    let folder = Folder::new();
    let object = |name: &str| {
        let source = folder.write(name, read(&format!("cc/{name}")));
        let listing = compile(&source, "gfx1100", &["-S", "-w", "-gline-tables-only"]);
        instrument(&listing, &format!("{source}.s"), &[NOPS]).complains(0, &[]);
        compile(&format!("{source}.s"), "gfx1100", &["-c", "-w"])
    };
    let linked = compile(&object("flow.cl"), "gfx1100", &[&object("bare.cl")]);
    let sites = scan_json(&linked, &["--sites"]).json()["sites"].as_array().unwrap().clone();
    let theirs = CodeObject::new(&std::fs::read(linked).unwrap()).sites;
    assert!(sites.len() > 20 && sites.len() == theirs.len());
    for (ours, theirs) in sites.iter().zip(theirs) {
        let kind = if theirs.is_after { "after" } else { "before" };
        assert_eq!(
            pick(ours, &["address", "source_line", "kind"]),
            json!([theirs.address, theirs.line, kind])
        );
        let file =
            if ours["name"].as_str().unwrap().ends_with("scale") { "bare.cl" } else { "flow.cl" };
        assert!(ours["source_file"].as_str().unwrap().ends_with(file), "{ours}");
    }
}

#[test]
fn a_function_without_lines_is_named_and_a_stored_address_may_be_called() {
    let code = ".file 1 \"k.cl\"\n.loc 1 1 0\ns_swappc_b64 s[30:31], s[0:1]\ns_endpgm\n\
                .type f,@function\nf:\n.type .Lf$local,@function\n.Lf$local:\ns_setpc_b64 s[30:31]\n\
                .data\n.quad f, 0x10, far+4\n";
    let text = listing("gfx900", "k", ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8", "");
    let folder = Folder::new();
    let path = folder.write("k.s", text.replace("  v_mov_b32 v0, 0\n  s_endpgm\n", code));
    let output = format!("{path}.out");
    let run = instrument(&path, &output, &[NOPS]);
    run.complains(0, &["f has no .loc directives"]);
    assert!(!run.err.contains("$local"), "{run:?}");
    instrument(&path, &output, &[VGPRS]).complains(2, &["it may call 'far'"]);
}
