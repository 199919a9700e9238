//! A listing is left to the code object beside it only if the two hold the same.

use crate::{Folder, check_json, compile, data, read, read_text, run, scan_json, zip_of};

#[test]
fn an_edited_listing_is_checked_in_spite_of_its_stale_code_object() {
    let (listing, binary) = (read("folders/twin/k.amdgcn"), read("folders/twin/k.hsaco"));
    let folder = Folder::new();
    let zip = folder.write("k.zip", zip_of(&[("k.amdgcn", &listing), ("k.hsaco", &binary)]));
    for path in [data("folders/twin"), zip] {
        let phrase =
            "k.amdgcn: it differs from k.hsaco, so both are read: k has other code at line 8";
        check_json(&path, &[]).complains(1, &[phrase]);
        let scan = scan_json(&path, &[]);
        assert_eq!((scan.code, scan.kernels().len()), (0, 2));
        assert_eq!(scan.json()["warnings"][0]["kind"], "mismatch");
    }
}

#[test]
fn no_listing_of_the_corpus_differs_from_its_code_object() {
    let scan = scan_json(&data("corpus.zip"), &[]);
    assert_eq!((scan.code, &*scan.err, scan.kernels().len()), (0, "", 60));
}

#[test]
fn each_kind_of_edit_shows() {
    let (listing, folder) = (read_text("folders/bare/good.s"), Folder::new());
    folder.write("k.hsaco", read("folders/twin/k.hsaco"));
    let scan = |old: &str, new: &str| {
        assert!(listing.contains(old));
        folder.write("k.amdgcn", listing.replace(old, new));
        scan_json(folder.path(), &[])
    };
    let respelt = scan("v_add_f32_e32 v4, v1, v1", "; a comment\nv_add_f32 v[4], v1, v1");
    assert_eq!((&*respelt.err, respelt.kernels().len()), ("", 1));
    for (old, new, phrase) in [
        ("v4, v1, v1", "v4, v1, v2", "other code at line 9"),
        ("vmcnt(0)", "vmcnt(1)", "other code at line 8"),
        (", off", ", off offset:4", "other code at line 7"),
        ("\ts_endpgm", "s_nop 0\ns_endpgm", "other code at line 10"),
        ("v_add_f32_e32", "v_typo", "line 9"),
        ("next_free_sgpr 32", "next_free_sgpr 64", "another descriptor"),
        ("workgroup_size: 256", "workgroup_size: 64", "other metadata"),
        (".name: k", ".name: other", "other kernels"),
        ("gfx942", "gfx950", "another GPU"),
    ] {
        scan(old, new).complains(0, &["differs from k.hsaco", phrase]);
    }
    let unreadable = scan("gfx942", "gfx942:nonsense");
    unreadable.complains(0, &["passed over: it cannot be compared with k.hsaco"]);
}

#[test]
fn a_damaged_code_object_does_not_hide_its_listing() {
    let folder = Folder::new();
    folder.write("k.amdgcn", read("folders/twin/k.amdgcn"));
    folder.write("k.hsaco", &read("folders/twin/k.hsaco")[..100]);
    check_json(folder.path(), &[]).complains(1, &["k.hsaco: truncated"]);
}

#[test]
#[ignore = "needs clang-22"]
fn padding_and_relocations_are_no_difference_but_a_lost_nop_or_another_target_is() {
    let code = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, k@rel32@lo+4\ns_addc_u32 s1, s1, k@rel32@hi+12\n\
        a: s_mov_b32 s2, 0\n.p2align 6\nb: s_nop 0\ns_cbranch_scc1 b\ns_nop 1\ns_endpgm";
    let listing = read_text("folders/bare/good.s").replace("s_endpgm", code);
    let listing = listing.replace(".globl k", ".globl k\n.protected k");
    let (build, folder) = (Folder::new(), Folder::new());
    let binary = compile(&build.write("k.s", &listing), "gfx942", &[]);
    folder.write("k.hsaco", std::fs::read(binary).unwrap());
    for (old, new, kernels) in
        [("", "", 1), ("scc1 b", "scc1 a", 2), ("s_nop 1", "", 2), (".p2align 6\nb", "b", 2)]
    {
        folder.write("k.amdgcn", listing.replace(old, new));
        assert_eq!(scan_json(folder.path(), &[]).kernels().len(), kernels, "{old}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_kernel_counts_once_among_the_files_of_save_temps() {
    let source = "struct dim3 { unsigned x, y, z; };
        extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
        __attribute__((device)) float table[64];
        __attribute__((device, noinline)) float f(int at) { return table[at]; }
        __attribute__((global)) void k(float *p, int n) { while (n--) p[n] = f(n); }";
    let folder = Folder::new();
    let mut clang = std::process::Command::new("clang-22");
    clang.args(["--offload-arch=gfx942,gfx1100", "-nogpulib", "-nogpuinc", "-O2", "-save-temps"]);
    clang.args(["-c", &folder.write("k.hip", source)]).current_dir(folder.path());
    assert!(clang.status().unwrap().success());
    let scan = run(&["scan", folder.path()]);
    scan.prints(0, &["2 kernels in 2 code objects"]);
    assert!(scan.err.lines().all(|line| line.contains("bitcode")), "{}", scan.err);
}
