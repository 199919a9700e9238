//! Gives a variant its score where that was checked, or the reason for none; then compares them all.

use std::collections::HashMap;

use gfxlens_analysis::timeline::{self, Path};
use gfxlens_isa::{Function, InstId};
use gfxlens_machine::{Direction, Machine, Mix, Op, Silicon, byte_ranges, matrix};
use gfxlens_sweep::score::{
    self, GLOBAL_LATENCY_CLOCKS, Iteration, RoundClocks, Rounds, Unrolling,
};
use gfxlens_target::{AgprFile, Gpu, Unit};

use super::facts::{Examined, Found, count};
use super::{Launch, SweepOptions, SweepReport, Values, Variant};
use crate::functions::spill_code;
use crate::scan::KernelRecord;
use crate::timeline::clocks_among;
use crate::words::text::and_list;

/// What every output says of the score.
const CAVEAT: &str = "a modelled order in which to measure, not a time or a winner. Caches and bank \
                      conflicts are not modelled, and only GEMMs on gfx942 were checked";

/// A function that was wholly understood.
pub(super) struct Loops<'a> {
    pub function: &'a Function,
    pub main: Option<Path>,
}

/// Fills in what follows from the launch.
pub(super) fn score(
    variant: &mut Variant,
    loops: Option<&Loops<'_>>,
    launch: &Launch,
    names: &Values,
    options: &SweepOptions,
) {
    let Some(kernel) = &variant.kernel else { return };
    let workgroups = count("--grid", launch.grid.as_ref(), names, 1);
    variant.workgroups = workgroups.clone().unwrap_or_default();
    let units = kernel.modelled_gpu.and_then(|gpu| options.units_of(gpu));
    let resident =
        kernel.workgroups_per_unit.filter(|&fitting| fitting > 0 && kernel.is_size_known());
    let rounds = (variant.workgroups.zip(units).zip(resident)).map(
        |((workgroups, (compute_units, _)), resident)| Rounds {
            workgroups,
            compute_units,
            resident,
        },
    );
    variant.last_round_fill = rounds.map(Rounds::last_fill);

    let mut score = || {
        let subject = Subject::new(kernel, loops)?;
        let iteration = subject
            .iteration()
            .ok_or("the time of an instruction in the main loop is not known")?;
        let flops = count("--iteration-flops", launch.iteration_flops.as_ref(), names, 1)?;
        let bytes = count("--iteration-bytes", launch.iteration_bytes.as_ref(), names, 1)?;
        let trips: Option<u64> = count("--trips", launch.trips.as_ref(), names, 1)?;
        let factor = iteration.unroll_factor(flops, bytes);
        variant.main_loop.iter_mut().for_each(|main| main.unroll_factor = factor.ok());

        let needs = [
            ("--grid", workgroups.clone()?.is_none()),
            ("--trips", trips.is_none()),
            ("--iteration-flops", factor == Err(Unrolling::NeedsFlops)),
            ("--workgroup-size", !kernel.is_size_known()),
            ("--dynamic-lds", subject.lacks_lds()),
            ("--compute-units", units.is_none()),
        ];
        let missing: Vec<_> =
            needs.iter().filter(|need| need.1).map(|need| need.0.into()).collect();
        let (rounds, trips) = (rounds.zip(trips).filter(|_| missing.is_empty()))
            .ok_or_else(|| format!("it needs {}", and_list(&missing)))?;
        let trips = trips as f64 / factor.map_err(unrolling_in_words)? as f64;
        let score = rounds.score(&iteration, trips, |workgroups| subject.clocks(workgroups));
        score.ok_or_else(|| {
            String::from("the time of an instruction outside the main loop is not known")
        })
    };
    match score() {
        Ok(score) => variant.score = Some(score),
        Err(cause) => variant.not_scored = Some(cause),
    }
}

fn unrolling_in_words(doubt: Unrolling) -> &'static str {
    match doubt {
        Unrolling::NeedsFlops => "it needs --iteration-flops",
        Unrolling::NeedsBytes => {
            "it needs --iteration-bytes, to tell an unrolled loop from waves that repeat each other's work"
        }
        Unrolling::TooFewFlops => "the main loop does less than half of --iteration-flops",
        Unrolling::TooFewBytes => "the main loop loads less than half of --iteration-bytes",
    }
}

/// A kernel of the kind on which the score was checked.
struct Subject<'a> {
    kernel: &'a KernelRecord,
    gpu: &'static Gpu,
    function: &'a Function,
    main: Vec<InstId>,
}

impl<'a> Subject<'a> {
    fn new(kernel: &'a KernelRecord, loops: Option<&Loops<'a>>) -> Result<Self, &'static str> {
        if kernel.workgroups_per_unit == Some(0) {
            return Err("it cannot launch");
        }
        // Only CDNA has AGPRs.
        let gpu = kernel.modelled_gpu.filter(|gpu| gpu.agpr_file() != AgprFile::None);
        let gpu = gpu.ok_or("the score was checked on CDNA only")?;
        if !Machine::of(gpu, Silicon::B0).has_timeline() {
            return Err("there is no timing model of its GPU");
        }
        let Loops { function, main } = loops.ok_or("its code was not wholly understood")?;
        kernel.workgroups_per_unit.ok_or("its occupancy is not known")?;
        let main = main.iter().flat_map(|path| path.instructions(function)).collect::<Vec<_>>();
        if !main.iter().any(|&at| function.instructions[at].opcode.is_matrix()) {
            return Err(
                "no loop has matrix instructions, and the score was checked on such loops only",
            );
        }
        Ok(Self { kernel, gpu, function, main })
    }

    /// Whether it accesses LDS and is said to have none.
    fn lacks_lds(&self) -> bool {
        let is_access = |each| matches!(Op::of(each), Op::Memory(access) if Mix::of(each) == Mix::Lds && !access.spaces().is_empty());
        self.kernel.dynamic_lds_bytes.is_none()
            && self.kernel.total_lds_bytes() == Some(0)
            && self.function.instructions.iter().any(is_access)
    }

    fn iteration(&self) -> Option<Iteration> {
        let instructions: Vec<_> =
            self.main.iter().map(|&at| &self.function.instructions[at]).collect();
        let forms = timeline::forms(Machine::of(self.gpu, Silicon::B0), &instructions).ok()?;
        let lanes = self.gpu.default_wave_size().lanes();
        let waves = self.kernel.workgroup_size.div_ceil(lanes);
        let matrix_clocks: u32 = forms.iter().flatten().map(|form| form.clocks).sum();
        let mut sum = Iteration {
            matrix_clocks: f64::from(waves) * f64::from(matrix_clocks)
                / f64::from(Unit::new(self.gpu).simds()),
            ..Iteration::default()
        };
        let spills = spill_code(self.function, self.kernel);
        for (at, instruction) in self.main.iter().zip(instructions) {
            match (Op::of(instruction), Mix::of(instruction)) {
                (Op::Matrix, _) => {
                    sum.matrix_flops += u64::from(waves) * matrix::mfma_flops(instruction)?
                }
                (Op::Memory(access), class @ (Mix::Global | Mix::Scratch)) => {
                    let lane_bytes: i64 =
                        byte_ranges(instruction).iter().map(|it| it.end - it.start).sum();
                    let bytes = lane_bytes.unsigned_abs() * u64::from(waves * lanes);
                    sum.global_bytes += bytes;
                    if class == Mix::Global
                        && matches!(access.direction, Direction::Load | Direction::ToLds)
                        && spills.binary_search_by_key(at, |spill| spill.0).is_err()
                    {
                        sum.loaded_bytes += bytes;
                    }
                }
                _ => {}
            }
        }
        Some(sum)
    }

    fn clocks(&self, workgroups: u32) -> Option<RoundClocks> {
        let outside = self.function.blocks.iter().filter(|block| block.innermost_loop.is_none());
        let rest: Vec<_> = outside.flat_map(|block| block.instructions.clone()).collect();
        let clocks = |indices| {
            clocks_among(self.function, indices, self.kernel, workgroups, GLOBAL_LATENCY_CLOCKS)
        };
        Some(RoundClocks { iteration: clocks(&self.main)?, rest: clocks(&rest)? })
    }
}

pub(super) fn report(examined: Vec<Examined>, options: &SweepOptions) -> SweepReport {
    let mut report = SweepReport { model: CAVEAT, ..SweepReport::default() };
    let has_several_kernels = examined.iter().any(|each| each.kernels.len() > 1);
    let mut first_with_code = HashMap::new();
    for Examined { kernels, notices, not_cached } in examined {
        report.notices.skipped.extend(notices.skipped);
        report.notices.warnings.extend(notices.warnings);
        report.not_cached.extend(not_cached.filter(|cause| !report.not_cached.contains(cause)));
        for Found { mut variant, code_hash, compiler } in kernels {
            let at = report.variants.len();
            let first = code_hash.map(|hash| *first_with_code.entry(hash).or_insert(at));
            variant.same_code_as = first.filter(|&first| first != at);
            report.compilers.extend(compiler.filter(|name| !report.compilers.contains(name)));
            report.variants.push(variant);
        }
    }

    let mut gpus: Vec<_> =
        report.variants.iter().filter_map(|it| it.kernel.as_ref()?.modelled_gpu).collect();
    gpus.dedup_by_key(|gpu| gpu.name());
    if let [gpu] = gpus[..]
        && let Some((units, assumed)) = options.units_of(gpu)
    {
        (report.compute_units, report.assumed_product) = (Some(units), assumed.map(|it| it.name()));
    }
    let unlike = if gpus.len() > 1 {
        Some("the variants are for several GPUs; --gpu selects one")
    } else {
        has_several_kernels.then_some("a configuration has several kernels; -k selects one")
    };
    let lowest =
        report.variants.iter().filter_map(|variant| variant.score).fold(f64::MAX, f64::min);
    for variant in report.variants.iter_mut().filter(|variant| variant.score.is_some()) {
        variant.score = variant.score.map(|score| score / lowest).filter(|_| unlike.is_none());
        variant.not_scored = unlike.map(String::from);
    }
    report.shortlist = score::shortlist(&Vec::from_iter(report.variants.iter().map(|it| it.score)));
    report.shortlist.iter().for_each(|&at| report.variants[at].shortlisted = true);
    report
}
