//! How long things take on RDNA. All times are a SIMD's clocks, in wave32.
//!
//! "Study" is j0nsh1n/rdna4-study, which read the cycle counter of a gfx1201. "Traced" figures were read
//! off tinygrad's thread traces of gfx1100 and gfx1200. What was seen on one generation is assumed for
//! the others, unless they have a figure of their own.

use super::gfx1250;
use crate::memory::Direction;
use crate::sharing::Port::{Branch, Global, Lds, Scalar, Vector};
use crate::sharing::{
    AccessCost, After, Evidence, Gap, LoadPlacement, Pipe, Port, Queues, RegisterBanks, Sharing,
    Transfer, gap,
};
use crate::timing::{Cost, Costs, Memory, Pipeline, cost};

pub(super) const RDNA4: Pipeline = Pipeline {
    clocks_per_step: 1,
    memory: MEMORY,
    salu_waits_for_valu: false,
    has_long_nops: true,
    has_simulator: false,
    operand_cache: None,
    sharing: Some(&SHARING),
    // Study.
    costs: &Costs { rows: &cost_rows(32), ..COSTS },
};

pub(super) const RDNA3: Pipeline =
    Pipeline { sharing: Some(&RDNA3_SHARING), costs: &COSTS, ..RDNA4 };

/// RDNA1 and RDNA2. No loop was measured on them.
pub(super) const RDNA2: Pipeline = Pipeline {
    sharing: Some(&Sharing {
        evidence: Evidence::Assumed,
        has_timeline: false,
        has_dual_issue: false,
        register_banks: None,
        full_rate_in_wave64: Some(&[]),
        ..RDNA3_SHARING
    }),
    ..RDNA3
};

/// Study.
const fn cost_rows(f64_clocks: u8) -> [(&'static [&'static str], Cost); 3] {
    [
        (&["v_*_f64*"], cost(f64_clocks, f64_clocks + 6)),
        (&["v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_*64_*32"], cost(4, 8)),
        (&["v_*sh*rev_*64"], cost(2, 6)),
    ]
}

/// Study. The time of f64 before RDNA4 is that of Mesa's ACO.
const COSTS: Costs = Costs {
    rows: &cost_rows(16),
    salu: cost(1, 1),
    valu: cost(1, 5),
    vopd: cost(1, 5),
    trans: cost(4, 10),
};

/// Each latency counts from the end of an access's time in its pipe.
const MEMORY: Memory = Memory {
    // Assumed, as on CDNA. A hit in the nearest cache takes 77 (Study).
    global_latency_clocks: 320,
    // Study.
    lds_latency_clocks: 31,
    lds_store_latency_clocks: 31,
    // Assumed.
    scalar_latency_clocks: 31,
    // As far as the counters count.
    global_in_flight: 63,
    lds_in_flight: 63,
    ..gfx1250::MEMORY
};

const fn gaps(sgpr_clocks: u16, taken_branch_clocks: u16) -> [Gap; 8] {
    [
        // Traced.
        gap(After::Valu, &[Lds, Global], 17),
        gap(After::Access, &[Vector], 8),
        gap(After::Salu, &[Lds, Global], 10),
        gap(After::UntakenBranch, &Port::ALL, 3),
        gap(After::TakenBranch, &Port::ALL, taken_branch_clocks),
        // Study.
        gap(After::Matrix, &[Lds, Global], 19),
        gap(After::Salu, &[Branch], 7),
        gap(After::ValuWritingSgpr, &[Scalar, Branch], sgpr_clocks),
    ]
}

/// Its length is assumed.
const PIPE: Pipe = Pipe {
    queue_places: 16,
    has_queue_for_each_pair: true,
    release_clocks: 0,
    bytes_in_flight: u32::MAX,
};

const SHARING: Sharing = Sharing {
    evidence: Evidence::Experimental,
    has_timeline: true,

    // The vector queue is that of tinygrad's tests.
    queues: Queues { vector_places: 13, bus_lead_clocks: 0, lds: PIPE, global: PIPE },
    // Study, for small workgroups.
    barrier_clocks: [27, 94],
    // Fitted on loops of WMMAs and loads.
    write_back_tenths: 6,
    // Three registers of one bank are from Study. The lead is fitted, and only a rough rule.
    register_banks: Some(RegisterBanks { count: 4, lead_clocks: 3, triple_clocks: 4 }),
    has_dual_issue: true,
    load_placement: LoadPlacement::Grouped,
    // These five are from Study.
    new_matrix_b_clocks: 1,
    has_trans_unit: true,
    full_rate_in_wave64: Some(&[
        "v_add_f32",
        "v_sub*_f32",
        "v_mul_f32",
        "v_fma_f32",
        "v_fmac_f32",
        "v_fma*k_f32",
        "v_mov_b32",
    ]),
    behind_matrix: (&["v_*"], 1),
    matrix_result_clocks: 4,
    scaled_8_bit_clocks: 0,
    gaps: &gaps(24, 10),
    // Study.
    access_cost: access_cost::<6>,
};

const RDNA3_SHARING: Sharing = Sharing {
    // The tests of AMD's trace decoder, and one traced loop.
    gaps: &gaps(18, 27),
    // Assumed.
    access_cost: access_cost::<4>,
    ..SHARING
};

/// What a pair of SIMDs gets from LDS or the nearest cache in a clock. In WGP mode, all four SIMDs share
/// that rate to LDS. Study.
const BYTES_PER_CLOCK: u16 = 128;

/// Study.
fn access_cost<const LDS_B128_CLOCKS: u16>(transfer: Transfer) -> AccessCost {
    let (clocks, halves) = (transfer.bytes() / BYTES_PER_CLOCK, transfer.lanes / 32);
    let pair_clocks = match (transfer.is_lds, transfer.direction, transfer.dwords) {
        (true, Direction::Store | Direction::Atomic, _) => clocks + halves,
        (true, _, 4) => LDS_B128_CLOCKS * halves,
        (false, _, 4) if transfer.is_transposed => 2 * clocks,
        _ => clocks,
    };
    let unit_clocks = if transfer.is_lds && transfer.is_wgp_mode { clocks } else { 0 };
    AccessCost { pair_clocks, unit_clocks, ..AccessCost::default() }
}
