//! The text reader and the control flow, on hand-written code.

use gfxlens_isa::{Flow, Function, GapKind, InstId, LoopId};
use gfxlens_object::Body;

use crate::function;

fn read(gpu: &str, code: &str) -> Function {
    function(gpu, &Body::Listing(gfxlens_object::Listing::new(format!("k:\n{code}\n"))), "k")
}

#[test]
fn hand_written_spellings_mean_what_the_assembler_makes_of_them() {
    let cases = [
        ("gfx942", "v_add_f32 v0, v1, v2", "v_add_f32_e32 v0, v1, v2"),
        ("gfx942", "V_ADD_F32 v0 , v1,v2", "v_add_f32_e32 v0, v1, v2"),
        ("gfx942", "v_add_f32 v0, v1, s2", "v_add_f32_e64 v0, v1, s2"),
        ("gfx942", "v_add_f32 v0, -v1, v2", "v_add_f32_e64 v0, -v1, v2"),
        ("gfx942", ".set base, 4\nv_mov_b32 v[base+1], v[base]", "v_mov_b32_e32 v5, v4"),
        ("gfx942", "v_cmp_lt_u32 vcc, v0, v1", "v_cmp_lt_u32_e32 vcc, v0, v1"),
        ("gfx942", "v_cmp_lt_u32 s[0:1], v0, v1", "v_cmp_lt_u32_e64 s[0:1], v0, v1"),
        ("gfx942", "v_accvgpr_read v0, acc3", "v_accvgpr_read_b32 v0, a3"),
        ("gfx942", "s_waitcnt vmcnt(0) & lgkmcnt(0)", "s_waitcnt 0x70"),
        (
            "gfx942",
            "v_mov_b32 v0, v1 row_shr:1",
            "v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf",
        ),
        ("gfx1100", "global_load_dword v0, v[2:3], off", "global_load_b32 v0, v[2:3], off"),
    ];
    for (gpu, written, printed) in cases {
        let (written, printed) = (read(gpu, written), read(gpu, printed));
        assert_eq!((written.gaps, printed.gaps), (vec![], vec![]));
        assert_eq!(written.instructions, printed.instructions);
    }
}

#[test]
fn a_jump_back_from_a_cold_block_makes_no_loop() {
    let function = read(
        "gfx942",
        "s_cbranch_scc1 cold\nback: s_nop 0\ns_endpgm\ncold: s_nop 1\ns_branch back",
    );
    assert_eq!((function.blocks.len(), function.loops.len()), (3, 0));
}

#[test]
fn loops_nest() {
    let function =
        read("gfx942", "s_nop 0\n1: s_nop 0\n2: s_cbranch_scc0 2b\ns_cbranch_scc1 1b\ns_endpgm");
    let loops: Vec<_> =
        function.instructions.ids().map(|at| function.loop_of(at).map(LoopId::index)).collect();
    assert_eq!(loops, [None, Some(0), Some(1), Some(0), None]);
    assert_eq!(function.loops[LoopId::new(1)].parent, Some(LoopId::FIRST));
}

#[test]
fn a_long_branch_is_followed_and_a_call_returns() {
    let function = read(
        "gfx942",
        "top: s_swappc_b64 s[30:31], s[4:5]
         s_cbranch_scc0 done
         s_getpc_b64 s[0:1]
         after: s_add_u32 s0, s0, (top-after)&4294967295
         s_addc_u32 s1, s1, (top-after)>>32
         s_setpc_b64 s[0:1]
         done: s_endpgm",
    );
    assert_eq!(
        (function.flows[InstId::new(0)], function.flows[InstId::new(5)]),
        (Flow::Call, Flow::Jump(InstId::FIRST))
    );
    assert_eq!((function.loops.len(), function.gaps.len()), (1, 0));
}

#[test]
fn the_vgpr_msb_follows_the_branches_and_not_the_page() {
    let function = read(
        "gfx1250",
        "s_set_vgpr_msb 0x41
         s_cbranch_scc1 other
         s_set_vgpr_msb 0
         s_endpgm
         other: v_add_f32 v1, v2, v3
         s_endpgm",
    );
    assert_eq!(function.instructions[InstId::new(4)].to_string(), "v_add_f32_e32 v257, v258, v3");
}

#[test]
fn paths_that_disagree_on_a_field_in_use_are_a_gap() {
    let gaps = |last| {
        read("gfx1250", &format!("s_cbranch_scc1 join\ns_set_vgpr_msb 1\njoin: {last}")).gaps
    };
    assert_eq!(gaps("v_mov_b32 v1, v2")[0].kind, GapKind::UnknownMsb);
    assert_eq!(gaps("v_mov_b32 v1, 0"), []);
}
