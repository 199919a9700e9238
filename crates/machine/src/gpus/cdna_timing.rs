//! How long things take on gfx9. All times are clocks.
//!
//! "Traced" figures were read off public thread traces of gfx942 and gfx950, "fitted" ones were chosen to
//! suit the loops of those traces, and "published" ones are from ROCm/gfx950-gluon-tutorials or
//! tingqli/pyhip. docs/figures.md credits the traces.

use super::gfx1250;
use crate::matrix::CLOCKS_PER_PASS;
use crate::memory::Direction;
use crate::sharing::Port::{Branch, Global, Lds, Scalar};
use crate::sharing::{
    AccessCost, After, Evidence, Gap, LoadPlacement, Pipe, Port, Queues, Sharing, Transfer, gap,
};
use crate::timing::{Costs, Memory, Pipeline, cost};

pub(super) const GFX942: Pipeline = Pipeline {
    clocks_per_step: CLOCKS_PER_PASS,
    memory: MEMORY,
    salu_waits_for_valu: false,
    has_long_nops: true,
    has_simulator: false,
    operand_cache: None,
    sharing: Some(&SHARING),
    costs: &COSTS,
};

pub(super) const GFX950: Pipeline = Pipeline {
    // Traced: with the pipe, a b128 read ends its wait after 52.
    memory: Memory { lds_latency_clocks: 40, lds_store_latency_clocks: 40, ..MEMORY },
    sharing: Some(&Sharing {
        // Traced.
        behind_matrix: (PACKED_F32, 12),
        // Traced, in one kernel.
        scaled_8_bit_clocks: 4,
        // Published.
        access_cost: access_cost::<256>,
        ..SHARING
    }),
    // Traced, but for f64, which is LLVM's.
    costs: &Costs {
        rows: &[(&["v_permlane*_swap*"], cost(2, 2)), (F64_TRANS, cost(4, 4))],
        trans: cost(2, 2),
        ..COSTS
    },
    ..GFX942
};

/// No trace of it is public.
pub(super) const GFX90A: Pipeline =
    Pipeline { sharing: Some(&Sharing { evidence: Evidence::Assumed, ..SHARING }), ..GFX942 };

/// Vega, MI50 and MI100. The rates are LLVM's, and for f64 those of the quickest among them.
pub(super) const GCN: Pipeline = Pipeline {
    sharing: Some(&Sharing { evidence: Evidence::Assumed, has_timeline: false, ..SHARING }),
    costs: &Costs {
        rows: &[
            (F64_TRANS, cost(4, 4)),
            (&["v_mul_lo_u32", "v_mul_hi_*32", "v_mad_*64_*32"], cost(4, 4)),
            (&["v_add_f64", "v_mul_f64", "v_fma_f64"], cost(2, 2)),
        ],
        ..COSTS
    },
    ..GFX942
};

const F64_TRANS: &[&str] = &["v_rcp_f64", "v_rsq_f64", "v_sqrt_f64"];
const PACKED_F32: &[&str] = &["v_pk_*_f32"];

/// Traced, 32-bit multiplies included. That f64 runs at the full rate is LLVM's.
const COSTS: Costs =
    Costs { rows: &[], salu: cost(1, 1), valu: cost(1, 1), vopd: cost(1, 1), trans: cost(4, 4) };

/// Each latency counts from the end of an access's time in its pipe.
const MEMORY: Memory = Memory {
    // Fitted. Any figure from 300 to 500 suits the compute loops as well.
    global_latency_clocks: 320,
    // Traced: with the pipe, a b64 read ends its wait after 56 or more.
    lds_latency_clocks: 48,
    lds_store_latency_clocks: 48,
    // Fitted.
    scalar_latency_clocks: 48,
    // As far as the counters count.
    global_in_flight: 63,
    lds_in_flight: 15,
    ..gfx1250::MEMORY
};

/// All traced.
const GAPS: &[Gap] = &[
    gap(After::Valu, &[Lds, Global], 12),
    gap(After::ValuWritingSgpr, &[Scalar, Branch], 20),
    gap(After::Salu, &[Branch, Global], 8),
    gap(After::TakenBranch, &Port::ALL, 20),
];

const SHARING: Sharing = Sharing {
    evidence: Evidence::Measured,
    has_timeline: true,

    queues: Queues {
        vector_places: 0,
        // Fitted.
        bus_lead_clocks: 16,
        // The places are published. Their release is the latest that leaves narrow reads their traced rate.
        lds: Pipe {
            queue_places: 8,
            has_queue_for_each_pair: true,
            release_clocks: 24,
            bytes_in_flight: u32::MAX,
        },
        // The places and their release are fitted. That the first cache bounds what is in flight is assumed.
        global: Pipe {
            queue_places: 8,
            has_queue_for_each_pair: false,
            release_clocks: 64,
            bytes_in_flight: 32 << 10,
        },
    },
    // Traced.
    barrier_clocks: [8, 8],
    write_back_tenths: 0,
    register_banks: None,
    has_dual_issue: false,
    load_placement: LoadPlacement::Spread,
    new_matrix_b_clocks: 0,
    has_trans_unit: false,
    full_rate_in_wave64: None,
    // Published.
    behind_matrix: (PACKED_F32, 8),
    matrix_result_clocks: 0,
    scaled_8_bit_clocks: 0,
    gaps: GAPS,
    // Traced.
    access_cost: access_cost::<128>,
};

/// What the unit takes from global memory in a clock. Traced and published.
const GLOBAL_BYTES_PER_CLOCK: u16 = 64;

/// The bus takes a pass for the address and one for each dword that is stored (traced). A pair of SIMDs
/// gets half of the LDS's rate (published for gfx950, and assumed for the others).
fn access_cost<const LDS_BYTES_PER_CLOCK: u16>(transfer: Transfer) -> AccessCost {
    let (pass, bytes) = (CLOCKS_PER_PASS as u16, transfer.bytes());
    let sends_data =
        matches!(transfer.direction, Direction::Store | Direction::Atomic | Direction::Permute);
    let bus_clocks = pass * (1 + if sends_data { transfer.dwords } else { 0 });
    let sent = AccessCost { bus_clocks, ..AccessCost::default() };
    match (transfer.is_lds, sends_data) {
        (false, _) => AccessCost { unit_clocks: bytes / GLOBAL_BYTES_PER_CLOCK, ..sent },
        (true, true) => AccessCost { wave_clocks: bus_clocks, unit_clocks: bus_clocks / 2, ..sent },
        (true, false) => AccessCost {
            pair_clocks: 2 * bytes / LDS_BYTES_PER_CLOCK,
            unit_clocks: (bytes / LDS_BYTES_PER_CLOCK).max(2),
            ..sent
        },
    }
}
