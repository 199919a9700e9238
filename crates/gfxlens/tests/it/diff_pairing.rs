//! `diff`: renames, stubs that trap, and many variants of one name.

use serde_json::{Value, json};

use crate::diff::{JSON, between, changes, diff, plain};
use crate::{Folder, compile, data, listing, pick, repository, run, scan_json};

#[test]
fn a_new_template_parameter_is_a_rename() {
    let (old, new) = (data("diff/old.co"), data("diff/extra_parameter.co"));
    diff(&old, &new, &[])
        .prints(0, &["1 kernel: sums<2, 64> -> sums<2, 64, true>", "1 kernel matched, 1 renamed"]);
    let found = diff(&new, &old, JSON).json();
    assert_eq!(pick(&found, &["verdict", "kernels_matched", "changes"]), json!(["pass", 1, []]));
    assert_eq!(pick(&found["renames"][0], &["template", "kernels"]), json!(["sums", 1]));
}

/// `k<...>` with these arguments, mangled parameters and VGPRs.
fn instance(arguments: &[u32], parameters: &str, vgprs: u32) -> String {
    let arguments: String = arguments.iter().map(|each| format!("Li{each}E")).collect();
    plain(&format!("_Z1kI{arguments}Ev{parameters}"), vgprs)
}

#[test]
fn renamed_instances_are_paired_by_their_arguments_and_not_by_their_sizes() {
    let old = [instance(&[1, 2], "i", 24), instance(&[2, 1], "i", 120)];
    for new in [
        [instance(&[1, 2], "l", 120), instance(&[2, 1], "l", 24)],
        [instance(&[1, 7, 2], "i", 120), instance(&[2, 7, 1], "i", 24)],
        [instance(&[7, 1, 2, 9], "ii", 120), instance(&[7, 2, 1, 9], "ii", 24)],
        [instance(&[1, 8], "i", 120), instance(&[2, 8], "i", 24)],
    ] {
        between(&old, &new, &[])
            .prints(1, &["24 -> 120", "2 kernels, 1 worse", "FAIL: 1 regression"]);
    }
}

#[test]
fn an_instance_that_gives_way_to_another_beside_one_that_stays_has_vanished() {
    let [old, new] = [2, 3].map(|other| [instance(&[1], "i", 24), instance(&[other], "i", 24)]);
    between(&old, &new, &[]).prints(1, &["vanished", "1 new, 1 gone"]);
    between(&old[1..], &new[1..], &[]).prints(0, &["k<2> -> k<3>"]);
}

#[test]
fn a_kernel_that_only_traps_is_a_stub() {
    let (old, new) = (data("diff/old.co"), data("diff/no_code.co"));
    assert_eq!(scan_json(&new, &[]).kernels()[0]["stub"], true);
    diff(&old, &new, &[]).prints(1, &["now a stub"]);
    diff(&new, &old, &[]).prints(0, &["was a stub"]);
    // The first release saved it as a kernel like any other.
    let saved = scan_json(&new, &[]).out.replace("\"stub\":true", "\"stub\":false");
    diff(&Folder::new().write("saved.json", saved), &new, &[]).prints(0, &["1 kernel matched. "]);
}

#[test]
fn a_kernel_that_can_end_or_whose_callee_can_is_no_stub() {
    let call =
        "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, f@rel32@lo+4\ns_addc_u32 s1, s1, f@rel32@hi+12
        s_swappc_b64 s[30:31], s[0:1]\n.size k, .-k\n.type f,@function\nf:";
    for (code, is_stub) in [
        ("v_mov_b32 v0, 0\ns_trap 2\ns_endpgm".into(), true),
        ("s_cbranch_scc1 .L1\ns_trap 2\n.L1: s_endpgm".into(), false),
        (".L1: global_store_dword v[0:1], v2, off\ns_branch .L1".into(), false),
        (format!("{call} s_trap 2\n.size f, .-f"), true),
        (format!("{call} global_store_dword v[0:1], v2, off\ns_endpgm\n.size f, .-f"), false),
    ] {
        let directives = ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 32";
        let text =
            listing("gfx906", "k", directives, "").replace("v_mov_b32 v0, 0\n  s_endpgm", &code);
        assert_eq!(
            scan_json(&Folder::new().write("k.s", text), &[]).kernels()[0]["stub"],
            is_stub,
            "{code}"
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn traps_are_stubs_on_each_family_before_and_after_linking() {
    let folder = Folder::new();
    let source = folder.write(
        "k.cl",
        "__attribute__((noinline, noreturn)) void fail(global int *p) { *p = 1; __builtin_trap(); }
        kernel void calls(global int *p) { fail(p); }
        kernel void may_trap(global int *p) { if (*p) __builtin_trap(); }
        kernel void traps() { __builtin_trap(); }",
    );
    for gpu in ["gfx900", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        for kind in [&["-S"][..], &["-c"], &[]] {
            let kernels = scan_json(&compile(&source, gpu, kind), &[]).kernels();
            let stubs: Value = kernels.iter().map(|each| each["stub"].clone()).collect();
            assert_eq!(stubs, json!([true, false, true]), "{gpu} {kind:?}");
        }
    }
}

/// A saved scan of Triton variants that differ only in their VGPRs, in the order of their hashes.
fn variants(folder: &Folder, name: &str, vgprs: &[u32], sgprs: u32) -> String {
    let mut scan = scan_json(&repository("samples/triton-cache/1-gfx942-128x64x128"), &[]).json();
    let mut random = fastrand::Rng::with_seed(sgprs.into());
    let mut kernels: Vec<Value> = Vec::new();
    for vgprs in vgprs {
        let (mut kernel, hash) = (scan["kernels"][0].clone(), format!("{:032x}", random.u128(..)));
        let own = json!({
            "file": format!("cache/{hash}/fa.hsaco"), "triton_hash": hash, "vgprs": vgprs, "agprs": 0, "sgprs": sgprs,
            "accum_offset": vgprs.next_multiple_of(4), "vgprs_requested": vgprs.next_multiple_of(8), "dynamic_lds_bytes": 0,
        });
        kernel.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        kernels.push(kernel);
    }
    kernels.sort_by_cached_key(|kernel| kernel["file"].to_string());
    scan["kernels"] = kernels.into();
    folder.write(name, scan.to_string())
}

#[test]
fn any_number_of_variants_is_paired_rightly() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    for count in [64, 257, 2000] {
        let mut vgprs: Vec<u32> = (0..count).map(|_| random.u32(24..250)).collect();
        let old = variants(&folder, "old.json", &vgprs, 30);
        let judge = |vgprs: &[u32]| {
            run(&[
                "diff",
                &old,
                &variants(&folder, "new.json", vgprs, 29),
                "--no-config",
                "--format",
                "json",
            ])
        };
        assert_eq!(judge(&vgprs).code, 0, "{count}");
        let more = [&vgprs[..], &[24, 100, 249]].concat();
        assert!(changes(&judge(&more)).iter().all(|each| each["regression"] == false), "{count}");
        *vgprs.iter_mut().max().unwrap() = 300;
        assert_eq!(
            changes(&judge(&vgprs)).iter().filter(|each| each["regression"] == true).count(),
            1,
            "{count}"
        );
    }
}
