//! The arithmetic that orders the configurations of a matrix loop on CDNA.
//!
//! The score is the geometric mean of two estimates of the busiest compute unit's clocks. In one, nothing
//! overlaps; in the other, the timing model overlaps the resident workgroups. That mean and the constants
//! here were fitted to the best configurations of a GEMM on gfx942: see docs/sweep.md.

/// The latency of global memory at which the timing model is run.
pub const GLOBAL_LATENCY_CLOCKS: u16 = 800;

/// What a compute unit gets from its vector cache in a clock.
const BYTES_PER_CLOCK: f64 = 64.0;

/// What an iteration costs a workgroup besides its matrix work and its bytes.
const ITERATION_CLOCKS: f64 = 200.0;

const SHORTLIST_DIVISOR: usize = 4;
const MIN_SHORTLIST: usize = 5;

/// What a whole workgroup does in one iteration of the compiled loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct Iteration {
    /// The time of its matrix instructions, spread over the SIMDs.
    pub matrix_clocks: f64,
    /// Their operations.
    pub matrix_flops: u64,
    /// What it loads from global memory, without scratch.
    pub loaded_bytes: u64,
    /// What it moves to and from global memory, with scratch.
    pub global_bytes: u64,
}

/// Why it is not known how far a loop is unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrolling {
    /// The source's operations are needed.
    NeedsFlops,
    /// The loop has several times the source's operations, so its bytes are needed too.
    NeedsBytes,
    /// The loop has fewer operations than the source is said to have.
    TooFewFlops,
    /// It loads fewer bytes than the source is said to.
    TooFewBytes,
}

impl Iteration {
    /// How many iterations of the source it stands for, if one of those has `flops` and `bytes`.
    ///
    /// Unrolling multiplies both. Waves that repeat each other's matrix work still share their loads, and
    /// waves that repeat each other's loads still share the matrix work.
    ///
    /// # Errors
    /// If what was given does not tell.
    pub fn unroll_factor(&self, flops: Option<u64>, bytes: Option<u64>) -> Result<u64, Unrolling> {
        let ratio = |own: u64, given: u64| (own as f64 / given as f64).round() as u64;
        let by_flops = flops.map(|flops| ratio(self.matrix_flops, flops));
        match (by_flops, bytes.map(|bytes| ratio(self.loaded_bytes, bytes))) {
            (Some(0), _) => Err(Unrolling::TooFewFlops),
            (Some(1), _) | (_, Some(1)) => Ok(1),
            (None, _) => Err(Unrolling::NeedsFlops),
            (_, None) => Err(Unrolling::NeedsBytes),
            (_, Some(0)) => Err(Unrolling::TooFewBytes),
            (Some(by_flops), Some(by_bytes)) => Ok(by_flops.min(by_bytes)),
        }
    }
}

/// How a launch's workgroups come to the compute units. No count is 0.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// Those of the whole launch.
    pub workgroups: u64,
    /// Those of the device.
    pub compute_units: u32,
    /// The workgroups that fit one unit.
    pub resident: u32,
}

/// The modelled clocks of a compute unit for the workgroups that it has at one time.
#[derive(Clone, Copy, Debug)]
pub struct RoundClocks {
    /// One iteration of the loop.
    pub iteration: u64,
    /// The code outside the loop.
    pub rest: u64,
}

impl Rounds {
    /// The share of the device's places for workgroups that the last round takes.
    pub fn last_fill(self) -> f64 {
        let places = u64::from(self.compute_units) * u64::from(self.resident);
        ((self.workgroups - 1) % places + 1) as f64 / places as f64
    }

    /// Lower is better. `trips` counts iterations of the compiled loop, and `model` gets a number of
    /// workgroups. `None` if the model has no answer.
    pub fn score(
        self,
        iteration: &Iteration,
        trips: f64,
        model: impl Fn(u32) -> Option<RoundClocks>,
    ) -> Option<f64> {
        let (per_unit, resident) =
            (self.workgroups.div_ceil(self.compute_units.into()), u64::from(self.resident));
        let alone = iteration.matrix_clocks
            + iteration.global_bytes as f64 / BYTES_PER_CLOCK
            + ITERATION_CLOCKS;
        let serial = per_unit as f64 * trips * alone;
        let mut overlapped = 0.0;
        for (rounds, workgroups) in [(per_unit / resident, resident), (1, per_unit % resident)] {
            if rounds > 0 && workgroups > 0 {
                // A pipelined loop has its last iteration outside.
                let RoundClocks { iteration, rest } = model(workgroups as u32)?;
                overlapped +=
                    rounds as f64 * ((trips - 1.0).max(0.0) * iteration as f64 + rest as f64);
            }
        }
        Some((serial * overlapped).sqrt())
    }
}

/// The places of the lowest quarter of the scores, the lowest first. Of equal ones, the earlier comes first.
pub fn shortlist(scores: &[Option<f64>]) -> Vec<usize> {
    let mut scored: Vec<_> =
        scores.iter().zip(0..).filter_map(|(score, at)| Some(((*score)?, at))).collect();
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let length = scored.len().div_ceil(SHORTLIST_DIVISOR).max(MIN_SHORTLIST);
    scored.into_iter().take(length).map(|each| each.1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unrolling_is_told_from_repeated_work() {
        let factor = |matrix_flops, loaded_bytes, flops, bytes| {
            Iteration { matrix_flops, loaded_bytes, ..Iteration::default() }
                .unroll_factor(flops, bytes)
        };
        assert_eq!(factor(200, 20, Some(100), Some(10)), Ok(2));
        assert_eq!(factor(800, 10, Some(100), Some(10)), Ok(1));
        assert_eq!(factor(800, 21, Some(100), Some(10)), Ok(2));
        assert_eq!(factor(100, 40, Some(100), None), Ok(1));
        assert_eq!(factor(200, 20, Some(100), None), Err(Unrolling::NeedsBytes));
        assert_eq!(factor(200, 20, None, Some(10)), Err(Unrolling::NeedsFlops));
        assert_eq!(factor(25, 10, Some(100), Some(10)), Err(Unrolling::TooFewFlops));
        assert_eq!(factor(200, 0, Some(100), Some(10)), Err(Unrolling::TooFewBytes));
    }

    #[test]
    fn the_score_counts_whole_rounds_and_the_last_one() {
        let rounds = Rounds { workgroups: 41, compute_units: 10, resident: 2 };
        let iteration =
            Iteration { matrix_clocks: 100.0, global_bytes: 6400, ..Iteration::default() };
        let model =
            |workgroups| Some(RoundClocks { iteration: 300 * u64::from(workgroups), rest: 50 });
        let (serial, overlapped) = (5.0 * 3.0 * 400.0, 2.0 * 1250.0 + 650.0);
        assert_eq!(rounds.score(&iteration, 3.0, model), Some(f64::sqrt(serial * overlapped)));
        assert_eq!(rounds.last_fill(), 0.05);
        assert_eq!(Rounds { workgroups: 40, ..rounds }.last_fill(), 1.0);
    }

    #[test]
    fn the_shortlist_is_a_quarter_and_at_least_five() {
        let falling = |count| Vec::from_iter((0..count).map(|at| Some(f64::from(count - at))));
        assert_eq!(shortlist(&falling(25)), [24, 23, 22, 21, 20, 19, 18]);
        assert_eq!(shortlist(&falling(8)).len(), 5);
        assert_eq!(shortlist(&[Some(2.0), None, Some(1.0), Some(1.0)]), [2, 3, 0]);
    }
}
