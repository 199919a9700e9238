//! `show --format asm`: the listing assembles to the code object that it came from.

use std::process::Command;

use gfxlens_object::Image;
use gfxlens_object::directives::ENTRY_OFFSET_WORDS;
use gfxlens_target::Gpu;

use crate::{Folder, Run, compile, corpus, data, pick, read, run, scan_json};

/// Takes pairs of a listing and its GPU, and assembles them with Triton's LLVM 24.
const ASSEMBLE: &str = "
import pathlib, sys
from triton.backends.amd import compiler
for path, gpu in zip(sys.argv[1::2], sys.argv[2::2]):
    text = pathlib.Path(path).read_text()
    features = '+wavefrontsize64' if '-mwavefrontsize64' in text else ''
    pathlib.Path(path + '.o').write_bytes(compiler.assemble_amdgcn(text, gpu, features))
";

fn assembly(path: &str, options: &[&str]) -> Run {
    run(&[&["show", path, "--format", "asm"], options].concat())
}

fn listing_of(path: &str, options: &[&str]) -> String {
    let printed = assembly(path, options);
    assert_eq!(printed.code, 0, "{path}: {}", printed.err);
    printed.out
}

/// The code objects of listings, each given with its GPU.
fn assemble_with_triton(listings: &[(String, &str)]) -> Vec<Vec<u8>> {
    let folder = Folder::new();
    let paths: Vec<_> =
        (0..).zip(listings).map(|(n, each)| folder.write(&format!("{n}.s"), &each.0)).collect();
    let pairs = paths.iter().zip(listings).flat_map(|(path, (_, gpu))| [path.as_str(), gpu]);
    let output = Command::new("python3").args(["-c", ASSEMBLE]).args(pairs).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    paths.iter().map(|path| std::fs::read(format!("{path}.o")).unwrap()).collect()
}

/// Compares all code with its padding, the symbols, the descriptors and the metadata.
#[track_caller]
fn assert_same(name: &str, original: &[u8], assembled: &[u8]) {
    let [original, assembled] = [original, assembled].map(|bytes| {
        let image = Image::parse(bytes).unwrap();
        let [section] = &image.code_sections().unwrap()[..] else { panic!("{name}") };
        let symbols = section.functions.iter().map(|symbol| {
            let mut descriptor = symbol.descriptor;
            descriptor.iter_mut().for_each(|words| words[ENTRY_OFFSET_WORDS].fill(0));
            (symbol.name, symbol.address - section.address, symbol.size_bytes, descriptor)
        });
        (section.bytes, symbols.collect::<Vec<_>>(), image.note().unwrap())
    });
    let first_difference = original.0.iter().zip(assembled.0).position(|(a, b)| a != b);
    assert_eq!((first_difference, original.0.len()), (None, assembled.0.len()), "{name}");
    assert!(!original.1.is_empty());
    assert_eq!((original.1, original.2), (assembled.1, assembled.2), "{name}");
}

#[test]
#[ignore = "needs Triton"]
fn the_corpus_assembles_to_the_same_code_descriptors_and_metadata() {
    let (folder, sets) = (Folder::new(), corpus::sets());
    let listing = |set: &corpus::Set| listing_of(&folder.write("k.co", &set.code_object), &[]);
    let listings: Vec<_> = sets.iter().map(|set| (listing(set), set.gpu.as_str())).collect();
    for (set, assembled) in sets.iter().zip(assemble_with_triton(&listings)) {
        assert_same(&set.name, &set.code_object, &assembled);
    }
}

#[test]
#[ignore = "needs Triton"]
fn every_gpu_gets_directives_that_give_its_descriptor() {
    let gpus = Gpu::all().iter().filter(|gpu| gpu.isa_version().0 >= 8);
    let kernel = |gpu: &'static Gpu| {
        let is_unified = gpu.agpr_file() == gfxlens_target::AgprFile::Unified;
        let text = format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.amdhsa_code_object_version 6\n.globl k\n\
             .type k,@function\nk: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n\
             .amdhsa_next_free_vgpr 70\n.amdhsa_next_free_sgpr 70\n.amdhsa_user_sgpr_queue_ptr 1\n\
             .amdhsa_float_round_mode_32 2\n.amdhsa_exception_int_div_zero 1\n{}\n.end_amdhsa_kernel\n",
            if is_unified { ".amdhsa_accum_offset 12" } else { "" }
        );
        (text, gpu.name())
    };
    let (folder, sources) = (Folder::new(), gpus.map(kernel).collect::<Vec<_>>());
    let originals = assemble_with_triton(&sources);
    let listing = |(bytes, &(_, gpu))| (listing_of(&folder.write("k.o", bytes), &[]), gpu);
    let listings: Vec<_> = originals.iter().zip(&sources).map(listing).collect();
    assert!(listings.len() > 40 && listings.iter().all(|each| each.0.contains(".amdhsa_kernel")));
    for ((original, assembled), (_, gpu)) in
        originals.iter().zip(assemble_with_triton(&listings)).zip(sources)
    {
        assert_same(gpu, original, &assembled);
    }
}

fn assemble_with_clang(folder: &Folder, listing: &str, gpu: &str) -> String {
    let flags = ["-Wno-unused-command-line-argument", "-mwavefrontsize64"];
    let count = if listing.contains(flags[1]) { 2 } else { 1 };
    compile(&folder.write("k.s", listing), gpu, &flags[..count])
}

#[test]
#[ignore = "needs clang"]
fn calls_dead_code_unknown_words_and_wave64_assemble_to_the_same() {
    let folder = Folder::new();
    let files = "show/sums.co show/unsized.co formats/hand-no-note.co formats/agpr-gfx908.co \
        formats/v4-gfx90a-sramecc-on-xnack-off.co formats/v6-gfx1100-wave64-cu.co formats/v6-gfx11-generic.co";
    for file in files.split(' ') {
        let target = scan_json(&data(file), &[]).kernels()[0]["target"].clone();
        let path =
            assemble_with_clang(&folder, &assembly(&data(file), &[]).out, target.as_str().unwrap());
        assert_same(file, &read(file), &std::fs::read(path).unwrap());
    }
}

#[test]
#[ignore = "needs clang"]
fn branches_and_calls_survive_an_edit() {
    let folder = Folder::new();
    let listing = listing_of(&data("show/sums.co"), &["-k", "powers"]);
    let edited = listing.replace("\tv_", "\ts_nop 1\n\tv_");
    let path = assemble_with_clang(&folder, &edited, "gfx942");
    run(&["show", &path]).prints(0, &["; the address of power", "; loop of depth 1"]);
    let without_labels = |text: &str| -> Vec<String> {
        let lines =
            text.lines().filter(|line| line.starts_with("\ts_") || line.starts_with("\tv_"));
        lines.map(|line| line.split(".L").next().unwrap().into()).collect()
    };
    assert_eq!(without_labels(&listing_of(&path, &[])), without_labels(&edited));
}

#[test]
#[ignore = "needs clang"]
fn long_branches_and_the_calls_of_newer_gpus_go_through_labels() {
    let folder = Folder::new();
    for (gpu, get_pc, add, add_high, call) in [
        ("gfx942", "s_getpc_b64", "s_add_u32 s0, s0,", "s_addc_u32 s1, s1, 0", "s_swappc_b64"),
        (
            "gfx1201",
            "s_getpc_b64",
            "s_sext_i32_i16 s1, s1\ns_add_co_u32 s0, s0,",
            "s_add_co_ci_u32 s1, s1, 0",
            "s_swappc_b64",
        ),
        ("gfx1250", "s_get_pc_i64", "s_add_nc_u64 s[0:1], s[0:1],", "", "s_swap_pc_i64"),
    ] {
        let address =
            |n, target| format!("{get_pc} s[0:1]\n.Lpc{n}: {add} {target}-.Lpc{n}\n{add_high}");
        let jump = if gpu == "gfx1250" {
            "s_add_pc_i64 .Lfar-.Lnext\n.Lnext:".into()
        } else {
            address(1, ".Lfar") + "\ns_setpc_b64 s[0:1]"
        };
        let source = format!(
            ".type k,@function\nk: {}\n{call} s[30:31], s[0:1]\n{jump}\n.fill 40, 4, 0xbf800001\n.Lfar: s_endpgm\n\
             .size k, .-k\n.type f,@function\nf: s_setpc_b64 s[30:31]\n.size f, .-f\n",
            address(0, "f")
        );
        let path = assemble_with_clang(&folder, &source, gpu);
        let (original, listing) = (std::fs::read(&path).unwrap(), listing_of(&path, &[]));
        assert!(listing.contains(", f@rel") && listing.contains("-.L"), "{listing}");
        assert_same(
            gpu,
            &original,
            &std::fs::read(assemble_with_clang(&folder, &listing, gpu)).unwrap(),
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn an_instruction_that_llvm_refuses_keeps_its_bytes() {
    let folder = Folder::new();
    // The two differ in the bit of `op_sel_hi` for the SGPRs.
    let source = ".type k,@function\nk: .long 0xcc284000, 0x18000902, 0xcc284000, 0x08000902\n\
        s_endpgm\n.size k, .-k\n";
    let path = assemble_with_clang(&folder, source, "gfx1250");
    let (original, listing) = (std::fs::read(&path).unwrap(), listing_of(&path, &[]));
    let lines = "\t.long 0xcc284000, 0x18000902 ; LLVM refuses v_pk_mul_f32 v[0:1], v[2:3], s[4:5]\n\
        \tv_pk_mul_f32 v[0:1], v[2:3], s[4:5] op_sel_hi:[1,0]\n";
    assert!(listing.contains(lines), "{listing}");
    let assembled = std::fs::read(assemble_with_clang(&folder, &listing, "gfx1250")).unwrap();
    assert_same("refused", &original, &assembled);
}

#[test]
#[ignore = "needs clang"]
fn odd_names_and_a_descriptor_without_directives_keep_their_bytes() {
    let folder = Folder::new();
    let source = r#".amdgcn_target "amdgcn-amd-amdhsa--gfx942"
        .globl "a b", "a b.kd"
        .protected "a b"
        .type "a b",@function
        "a b": s_endpgm
        .rodata
        .p2align 6
        .type "a b.kd",@object
        "a b.kd": .long 0, 0, 0, 0
        .quad "a b"-"a b.kd"
        .long 0, 0, 0, 0, 0, 0, 0xc00, 0, 0, 0
        .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: !str 12, .symbol: "a b.kd", .kernarg_segment_size: 8, .kernarg_segment_align: 8, .sgpr_count: 0,
      .vgpr_count: 1, .wavefront_size: 64, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0,
      .max_flat_workgroup_size: 64,
      .args: [{ .name: !str n, .type_name: "a\x3bb\x2f/ \x22\xe9: '", .size: 8, .offset: 0, .value_kind: by_value }] }
        .end_amdgpu_metadata
"#;
    let path = assemble_with_clang(&folder, source, "gfx942");
    let (original, listing) = (std::fs::read(&path).unwrap(), listing_of(&path, &[]));
    assert!(listing.contains("No .amdhsa_ directives"));
    let assembled = std::fs::read(assemble_with_clang(&folder, &listing, "gfx942")).unwrap();
    assert_same("odd", &original, &assembled);
    let distance = |bytes: &[u8]| {
        let section = Image::parse(bytes).unwrap().code_sections().unwrap().remove(0);
        section.functions[0].descriptor.unwrap()[ENTRY_OFFSET_WORDS].to_vec()
    };
    assert_eq!(distance(&original), distance(&assembled));
}

#[test]
fn gfxlens_reads_its_own_listing_as_it_read_the_code_object() {
    let (folder, path) = (Folder::new(), data("show/sums.co"));
    let listing = folder.write("k.s", listing_of(&path, &["-k", "sums", "-k", "powers"]));
    let figures = |path: &str| -> Vec<_> {
        let fields = [
            "name",
            "vgprs",
            "vgprs_requested",
            "sgprs_requested",
            "waves_per_simd",
            "peak_live_vgprs",
        ];
        let kernels = run(&["regs", path, "--format=json", "-k", "sums", "-k", "powers"]).kernels();
        kernels.iter().map(|kernel| pick(kernel, &fields)).collect()
    };
    assert_eq!((figures(&listing).len(), figures(&listing)), (3, figures(&path)));
    assert!(!std::fs::read_to_string(listing).unwrap().contains("weigh"));
}

#[test]
fn what_a_listing_cannot_hold_is_said_in_it_and_beside_it() {
    let data_address = assembly(&data("show/sums.co"), &["-k", "weigh"]);
    data_address.prints(2, &["falls short", "; this is the address of data", "s_endpgm"]);
    data_address.complains(2, &["weigh", "address of data", ".rodata"]);
    for (file, cause) in [
        ("v2-gfx803", "version 2"),
        ("v3-gfx906", "version 3"),
        ("no-sections", "no section header"),
    ] {
        assembly(&data(&format!("formats/{file}.co")), &[]).complains(2, &[cause]);
    }
    assembly(&data("show/sums.co"), &["--at", "0"]).complains(2, &["text or json"]);
    assembly(&data("show/sums.co"), &["-k", "absent"]).complains(2, &["no name matches"]);
}
