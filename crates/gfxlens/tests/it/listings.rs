//! Listings as people save and write them.

use std::process::Command;

use gfxlens::target::{AgprFile, Feature, Gpu, WaveSize};
use serde_json::json;

use crate::{Folder, data, listing, pick, read_text, scan_json, without_place};

#[test]
fn a_listing_gives_the_records_of_its_code_object() {
    for (text, binary) in [
        ("formats/calls-clang22.s", "formats/calls-clang22.co"),
        ("formats/calls-clang23.s", "formats/calls-clang23.co"),
        ("formats/triton/gfx1250/tile_dot.amdgcn", "formats/triton/gfx1250/tile_dot.hsaco"),
    ] {
        let records = |path| without_place(scan_json(&data(path), &[]).kernels());
        assert_eq!(records(text), records(binary));
    }
}

#[test]
fn a_listing_reads_the_same_however_it_was_saved() {
    let clean = read_text("formats/calls-clang22.s");
    let expected = without_place(scan_json(&data("formats/calls-clang22.s"), &[]).kernels());
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 9] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{}", clean.trim_start()).into(),
        clean.trim_end().into(),
        clean.replace('\t', "    ").into(),
        clean.replace("    ", "\t").into(),
        clean.replace('\n', " \t\n\n").into(),
        [b"; caf\xe9\n", clean.as_bytes()].concat(),
        utf16,
    ];
    for (index, variant) in variants.iter().enumerate() {
        let folder = Folder::new();
        folder.write("mes noyaux/été.S", variant);
        let run = scan_json(folder.path(), &[]);
        assert_eq!((&*run.err, &without_place(run.kernels())), ("", &expected), "variant {index}");
    }
}

#[test]
fn a_listing_without_a_target_needs_the_gpu() {
    let path = data("formats-src/hand.s");
    scan_json(&path, &[]).complains(2, &["names no GPU; give one with --gpu"]);
    let fields =
        ["vgprs", "vgprs_requested", "sgprs_requested", "lds_bytes_requested", "waves_per_simd"];
    let text = pick(&scan_json(&path, &["--gpu", "MI300X"]).kernels()[0], &fields);
    assert_eq!(
        text,
        pick(&scan_json(&data("formats/hand-mismatch.co"), &[]).kernels()[0], &fields)
    );
}

#[test]
fn the_header_of_code_object_v2_is_read_from_text() {
    let text = ".hsa_code_object_isa 8,0,3,\"AMD\",\"AMDGPU\"\n.amdgpu_hsa_kernel k\nk:\n.amd_kernel_code_t\n\
                granulated_workitem_vgpr_count = 16\ngranulated_wavefront_sgpr_count = 1\n\
                workgroup_group_segment_byte_size = 1024\n.end_amd_kernel_code_t\ns_endpgm\n\
                .amd_amdgpu_hsa_metadata\n---\nKernels:\n  - Name: k\n    CodeProps:\n      NumVGPRs: 65\n...\n\
                .end_amd_amdgpu_hsa_metadata\n";
    let kernel = &scan_json(&Folder::new().write("k.s", text), &[]).kernels()[0];
    let fields = [
        "target",
        "name",
        "vgprs",
        "vgprs_requested",
        "sgprs_requested",
        "lds_bytes_requested",
        "cut_vgprs",
    ];
    assert_eq!(pick(kernel, &fields), json!(["gfx803", "k", 65, 68, 16, 1024, 1]));
}

#[test]
fn what_cannot_be_resolved_names_the_line_and_the_way_out() {
    let sgprs = ".amdhsa_next_free_sgpr 1";
    let plain = listing("gfx900", "k", &format!(".amdhsa_next_free_vgpr n\n{sgprs}"), "");
    for (text, phrase) in [
        (plain.clone(), "line 12: 'n' is not defined"),
        (
            format!(".include \"sizes.inc\"\n{plain}"),
            "line 1: the included file 'sizes.inc' was not found; give its folder with -I",
        ),
        (
            format!(".macro make\n{}.endm\nmake", plain.split_once('\n').unwrap().1),
            "line 12: 'n' is not defined (at line 12, from line 23)",
        ),
        (format!("n = -1\n{plain}"), ".amdhsa_next_free_vgpr is -1, which is out of range"),
        (listing("gfx900", "k", sgprs, ""), "line 11: .amdhsa_next_free_vgpr is missing"),
        (plain.replace(".end_amdhsa_kernel", ""), "line 11: .end_amdhsa_kernel is missing"),
        (
            format!("n = 1\n{}", plain.replace(".end_amdgpu_metadata", "")),
            ".amdgpu_metadata has no end",
        ),
        (
            format!("n = 1\n{}", plain.replace("k.kd,", "k.kd, .vgpr_count: n")),
            "line 20: .vgpr_count is 'n', not a count",
        ),
        (format!("{plain}.amdgcn_target \"amdgcn-amd-amdhsa--gfx906\""), "a second target"),
    ] {
        scan_json(&Folder::new().write("k.s", text), &["--gpu", "gfx900"])
            .complains(2, &["k.s", phrase]);
    }
}

/// Descriptor blocks that lie on either side of each granule and default.
fn descriptor_blocks(gpu: &Gpu) -> Vec<String> {
    let major = gpu.isa_version().0;
    let mut options = vec!["", ".amdhsa_reserve_vcc 0"];
    if (7..10).contains(&major) && gpu.extra_sgprs(false, false, false) == 0 {
        options.extend([
            ".amdhsa_reserve_flat_scratch 0",
            ".amdhsa_reserve_flat_scratch 0\n.amdhsa_reserve_vcc 0",
        ]);
    }
    if gpu.has_wgp_mode() {
        options.push(".amdhsa_workgroup_processor_mode 0");
    }
    if major >= 10 && gpu.supports(WaveSize::Wave64) {
        options.push(".amdhsa_wavefront_size32 0");
    }
    let accum_offset =
        if gpu.agpr_file() == AgprFile::Unified { ".amdhsa_accum_offset 4" } else { "" };
    let counts = [(0, 0), (4, 2), (5, 3), (8, 4), (9, 5), (16, 6), (17, 7), (255, 8), (256, 9)];
    let block = |(option, (vgprs, sgprs))| {
        format!(
            ".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {sgprs}\n{accum_offset}\n{option}"
        )
    };
    options.iter().flat_map(|option| counts.map(|counts| (option, counts))).map(block).collect()
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn descriptors_are_what_the_assembler_makes_of_them() {
    let help = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn", "-mcpu=help", "/dev/null"])
        .output()
        .unwrap();
    let help = String::from_utf8(help.stderr).unwrap();
    let folder = Folder::new();
    let mut compared = 0;
    for gpu in Gpu::all()
        .iter()
        .filter(|gpu| help.contains(&format!("  {gpu} ")) && gpu.name() != "gfx12-5-generic")
    {
        let settings: &[&str] =
            if gpu.can_select(Feature::Xnack) { &["", "-xnack"] } else { &[""] };
        for setting in settings {
            let id = format!("{gpu}{}", setting.replace("-xnack", ":xnack-"));
            let mut text = format!(
                ".amdgcn_target \"amdgcn-amd-amdhsa--{id}\"\n.amdhsa_code_object_version 6\n"
            );
            for (index, block) in descriptor_blocks(gpu).iter().enumerate() {
                text += &format!(
                    ".text\nk{index}: s_endpgm\n.rodata\n.amdhsa_kernel k{index}\n{block}\n.end_amdhsa_kernel\n"
                );
            }
            let (source, object) = (folder.write("k.s", text), folder.write("k.o", ""));
            let flags = [format!("-mcpu={gpu}"), format!("-mattr={setting}")];
            let mut assembler = Command::new("llvm-mc-22");
            assembler
                .args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &source, "-o", &object])
                .args(flags);
            assert!(assembler.status().unwrap().success(), "{id}");
            let records = |path| without_place(scan_json(path, &[]).kernels());
            let (text, binary) = (records(&source), records(&object));
            assert_eq!(text.len(), binary.len());
            text.iter().zip(&binary).for_each(|(text, binary)| assert_eq!(text, binary));
            compared += text.len();
        }
    }
    assert!(compared > 2000, "{compared}");
}

#[test]
fn clangs_joined_listings_are_read_one_by_one() {
    let part = |id: &str, text: &str| {
        format!(
            "\n# __CLANG_OFFLOAD_BUNDLE____START__ {id}\n{text}\n# __CLANG_OFFLOAD_BUNDLE____END__ {id}\n"
        )
    };
    let kernel = |gpu| {
        listing(gpu, "k", ".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.amdhsa_lds 4", "")
    };
    let text = part("hip-amdgcn-amd-amdhsa--gfx900", &kernel("gfx900"))
        + &part("host-x86_64-unknown-linux-gnu-", "ret")
        + &part("hip-amdgcn-amd-amdhsa--gfx1100", &kernel("gfx1100"));
    let line =
        text.lines().collect::<Vec<_>>().iter().rposition(|line| line.contains("_lds")).unwrap()
            + 1;
    let run = scan_json(&Folder::new().write("k.s", text), &[]);
    run.complains(0, &[&format!("gfx1100: line {line}: .amdhsa_lds is not known")]);
    assert_eq!(
        run.kernels().iter().map(|k| k["target"].clone()).collect::<Vec<_>>(),
        ["gfx900", "gfx1100"]
    );
}
