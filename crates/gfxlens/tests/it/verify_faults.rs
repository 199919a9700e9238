//! Rewrites that are unsound or doubtful for reasons that the registers do not show.

use crate::{Folder, Run, check_json, compile, data, read_text, run};

/// Each pair with its exit code and a part of its message.
#[rustfmt::skip]
const PAIRS: [(&str, u8, &str); 35] = [
    ("replay/atomic_store.s", 1, "xcnt was drained"),
    ("replay/msb_drain.s", 1, "atomic-replayed"),
    ("replay/block_edge.s", 1, "atomic-replayed"),
    ("last-use/reload.s", 1, "changed its order"),
    ("not-compared/entry.hsaco", 1, "k+256"),
    ("not-compared/stripped.hsaco", 2, "No function is known to reach it"),
    ("not-compared/stripped.s", 1, "has changed"),
    ("not-compared/untyped.s", 1, "has changed"),
    ("not-compared/cold_tail.hsaco", 2, "No function is known to reach it"),
    ("not-compared/cold_tail.s", 1, "has changed"),
    ("not-compared/table.hsaco", 1, "the address of h"),
    ("not-compared/table.s", 1, ".quad h"),
    ("not-compared/unaligned.s", 1, ".p2align 8"),
    ("not-compared/fill.s", 2, "other than nops"),
    ("msb/old_byte.s", 1, "msb-previous-state"),
    ("indexed/mfma.s", 1, "indexed-matrix-result"),
    ("indexed/wmma.s", 1, "indexed-matrix-result"),
    ("indexed/expert.s", 2, "indexes its registers"),
    ("small/vskip.s", 1, "nothing may cross"),
    ("small/gds.s", 1, "finds m0"),
    ("small/mode_nops.s", 1, "setreg-mode-nops"),
    ("small/perm_nop.s", 1, "perm-pk16-successor"),
    ("small/barrier_wait.s", 1, "s_waitcnt_depctr"),
    ("small/pc_far.s", 1, "another address"),
    ("small/old_finding.s", 1, "touches v1"),
    ("expert/small_wmma.s", 1, "expert-valu-result"),
    ("expert/full_counter.s", 1, "expert-valu-result"),
    ("hidden/block.s", 1, "v3"),
    ("hidden/pkaccum.s", 1, "lanes of v6"),
    ("hidden/preload.s", 1, "s4"),
    ("hidden/call.s", 1, "s_swappc_b64"),
    ("hidden/execlit.s", 1, "lanes"),
    ("hidden/status.s", 1, "scc"),
    ("hidden/ldsdirect.s", 1, "m0"),
    ("hidden/noreturn.s", 1, "v200"),
];

fn sides(pair: &str) -> [String; 2] {
    ["before", "after"].map(|side| format!("rewriting/{}", pair.replace('.', &format!(".{side}."))))
}

fn says(found: &Run, code: u8, phrase: &str) {
    if code == 2 { found.complains(code, &[phrase]) } else { found.prints(code, &[phrase]) }
}

#[test]
fn no_pair_is_called_sound() {
    for (pair, code, phrase) in PAIRS {
        let [before, after] = sides(pair).map(|path| data(&path));
        says(&run(&["verify", &before, &after]), code, phrase);
        // Only its branch to the cold tail keeps that listing from being read whole.
        if pair != "not-compared/cold_tail.s" {
            run(&["verify", &before, &before]).prints(0, &["are the same"]);
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn no_assembled_pair_is_called_sound() {
    let folder = Folder::new();
    for (pair, ..) in PAIRS.into_iter().filter(|each| each.0.ends_with(".s")) {
        for flags in [&["-w", "-c"][..], &["-w"]] {
            let [before, after] = sides(pair).map(|path| {
                let text = read_text(&path);
                let gpu = text.split("amdhsa--").nth(1).unwrap().split(['"', ':']).next().unwrap();
                compile(&folder.write(&path, &text), gpu, flags)
            });
            let found = run(&["verify", &before, &after]);
            assert_ne!(found.code, 0, "{pair} {flags:?}: {found:?}");
        }
    }
}

fn verify_texts(before: &str, after: &str) -> Run {
    let folder = Folder::new();
    run(&["verify", &folder.write("before.s", before), &folder.write("after.s", after)])
}

#[test]
fn each_cause_is_seen_in_its_other_forms() {
    let changed = |path: &str, edits: &[(&str, &str)], (old, new): (&str, &str)| {
        let text = read_text(&format!("rewriting/{path}.before.s"));
        let before = edits.iter().fold(text, |text, (old, new)| text.replace(old, new));
        assert!(before.contains(old), "{path}: {old}");
        verify_texts(&before, &before.replacen(old, new, 1))
    };
    // The switch between scalar and vector addresses drains, too.
    let scalar = "s_load_b32 s8, s[0:1], 0\n";
    let moved = (
        "\tglobal_store_b32 v0, v2, s[2:3]\n\ts_load_b32 s8, s[0:1], 0\n",
        "\tglobal_store_b32 v0, v2, s[2:3]\n",
    );
    assert_eq!(changed("replay/atomic_store", &[("s_wait_xcnt 0\n", scalar)], moved).code, 1);
    // An entry that something has pushed off its alignment.
    changed("not-compared/unaligned", &[], ("\nk:", "\ns_nop 0\nk:"))
        .prints(1, &["not aligned to 256"]);
    // The addition stands too far from the read of the program counter to be followed.
    let far = "s_mov_b32 s8, 0\n".repeat(20);
    changed(
        "small/pc_far",
        &[("s_mov_b32 s8, 0\n", &far)],
        ("s_mov_b32 s9, 0", "s_nop 0\ns_mov_b32 s9, 0"),
    )
    .complains(2, &["computes an address from its own"]);
    let numeric = [("table@rel32@lo+20", "0x400"), ("table@rel32@hi+28", "0")];
    changed("small/pc_far", &numeric, ("s_endpgm", "s_nop 0\ns_endpgm"))
        .complains(2, &["computes an address"]);
    // Dead code, which a computed call could reach.
    changed("small/vskip", &[("s_endpgm", "s_endpgm\nv_mov_b32 v1, 3")], ("v1, 3", "v1, 4"))
        .complains(2, &["No function is known to reach it"]);
    // Nothing here follows `expcnt`.
    let awaited = [("gds\n", "gds\ns_waitcnt expcnt(0)\nv_mov_b32 v1, 0\n")];
    changed("small/gds", &awaited, ("s_waitcnt expcnt(0)\n", ""))
        .prints(1, &["s_waitcnt expcnt(0)"]);
    // LLVM also waits for a load that 63 others have followed.
    let loads = format!(
        "ds_load_b32 v1, v0\n{}s_wait_dscnt 62\nv_mov_b32 v3, v1\n",
        "ds_store_b32 v0, v2\n".repeat(70)
    );
    changed(
        "last-use/reload",
        &[("s_wait_loadcnt 0\n", &format!("s_wait_loadcnt 0\n{loads}"))],
        ("s_wait_dscnt 62\n", ""),
    )
    .prints(1, &["load-result-read"]);
}

#[test]
fn two_loads_of_one_address_keep_their_order() {
    let text = read_text("rewriting/volatile/twice.s");
    let (first, second) = ("\tds_load_b32 v3, v2\n", "\tds_load_b32 v4, v2\n");
    let swapped = text.replace(&format!("{first}{second}"), &format!("{second}{first}"));
    let awaited = |text: &str| text.replace("s_wait_dscnt 0x1", "s_wait_dscnt 0x0");
    verify_texts(&awaited(&text), &awaited(&swapped)).prints(1, &["a load of the same address"]);
}

/// The lines of the result.
fn scheduled(name: &str, options: &[&str]) -> Vec<String> {
    let (input, folder) = (data(&format!("rewriting/{name}.s")), Folder::new());
    let output = format!("{}/out.s", folder.path());
    run(&[&["schedule", &input, "-o", &output, "--min-gain=0", "--effort=5000"], options].concat())
        .prints(0, &[]);
    run(&["verify", &input, &output]).prints(0, &["Sound"]);
    std::fs::read_to_string(output).unwrap().lines().map(|line| line.trim().to_owned()).collect()
}

#[test]
fn schedule_keeps_drains_and_the_order_of_special_loads() {
    for options in [&[][..], &["--rename"], &["--cross-barriers"]] {
        let place = |lines: &[String], start: &str, end: &str| {
            lines.iter().position(|line| line.starts_with(start) && line.ends_with(end)).unwrap()
        };
        let has_drain = |between: &[String]| {
            between
                .iter()
                .any(|line| line == "s_wait_xcnt 0x0" || line.starts_with("s_set_vgpr_msb"))
        };
        let lines = scheduled("replay/progress", options);
        let stores = place(&lines, "global_store_b32", "off")
            ..place(&lines, "global_store_b32", "offset:512");
        assert!(has_drain(&lines[stores]), "{lines:#?}");
        let lines = scheduled("replay/msb_drain_loop", options);
        assert!(
            has_drain(
                &lines[place(&lines, "global_store", "")..place(&lines, "global_atomic", "")]
            ),
            "{lines:#?}"
        );
        let lines = scheduled("last-use/loop", options);
        assert!(
            place(&lines, "scratch_load", "offset:4") < place(&lines, "scratch_load", "TH_LOAD_LU"),
            "{lines:#?}"
        );
    }
    let lines = scheduled("volatile/twice", &[]);
    let loads: Vec<_> = lines.iter().filter(|line| line.starts_with("ds_load_b32")).collect();
    assert_eq!(loads, ["ds_load_b32 v3, v2", "ds_load_b32 v4, v2"]);
}

#[test]
fn check_warns_of_an_index_that_can_reach_a_matrix_result() {
    let found = check_json(&data("rewriting/indexed/pick.s"), &[]);
    assert_eq!(found.findings()[0]["rule"], "indexed-matrix-result");
}

#[test]
fn the_unused_bits_of_a_renamed_instruction_are_compared() {
    let [before, after] = sides("hidden/bits.o").map(|path| data(&path));
    run(&["verify", &before, &after]).prints(1, &["v_add_f16"]);
}

#[test]
fn a_value_that_a_block_load_may_leave_is_not_renamed() {
    let folder = Folder::new();
    let output = format!("{}/out.s", folder.path());
    let input = data("rewriting/hidden/blocksched.s");
    assert_eq!(run(&["schedule", &input, "--rename", "--effort", "2000", "-o", &output]).code, 0);
    assert!(std::fs::read_to_string(output).unwrap().contains("v_add_f32 v3,v1,v1"));
}
