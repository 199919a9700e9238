//! Runs one loop through the model that its GPU has, and fills in its record.

use std::sync::Arc;

use gfxlens_analysis::spills::SpillKind;
use gfxlens_analysis::timeline::advice::{self, Advice, Topic};
use gfxlens_analysis::timeline::unit::{Busy, Cache, Issued, Model, Program, Runs};
use gfxlens_analysis::timeline::{self, Body, Bounds, Counting, Profile};
use gfxlens_isa::{Flow, Function, InstId, Instruction};
use gfxlens_machine::sharing::{self, Port};
use gfxlens_machine::timing::Memory;
use gfxlens_machine::{Machine, Op};

use super::stalls::Places;
use super::{
    Counters, Evidence, ExecutionUnit, LoopRecord, LowerBounds, MemoryConstants, ModelledWaves,
    Slots, TimelineOptions, UnitCycles,
};
use crate::memory::LdsCycles;

/// The waves of a SIMD are followed for one iteration, but for at least so many clocks.
const MIN_FOLLOWED_CLOCKS: u64 = 256;
const MAX_FOLLOWED_INSTRUCTIONS: usize = 2000;

/// A loop depends on memory if slow memory makes it so much slower.
const MEMORY_PERCENT: u64 = 10;

/// With fewer waves on a SIMD, their stalls show, and only a timeline can tell.
const MIN_WAVES_FOR_ESTIMATE: f64 = 4.0;

/// One way round a loop, and how it is run.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub machine: &'static Machine,
    pub function: &'a Function,
    /// The instructions, in the order in which they run.
    pub indices: &'a [InstId],
    /// Those that stand before the loop.
    pub lead_in: &'a [Instruction],
    pub waves: ModelledWaves,
    /// The cycles of the DS instructions whose addresses are known.
    pub lds_cycles: &'a LdsCycles,
    pub options: &'a TimelineOptions,
    pub cache: &'a Cache,
}

/// The instructions of a [`Run`], ready to be timed.
struct Prepared {
    body: Body,
    /// `None` where the rules are those of AMD's simulator.
    program: Option<Program>,
    /// AMD's simulator reports the second iteration, which still feels what was loaded before the loop.
    lead_in: Option<Body>,
}

impl Prepared {
    fn model(&self) -> Model<'_> {
        self.program.as_ref().map_or(Model::Simulator(&self.body), Model::Measured)
    }
}

impl Run<'_> {
    /// Fills in the figures. Returns the advice and, if the GPU has a timeline, the runs.
    pub fn fill(
        &self,
        record: &mut LoopRecord,
        places: &Places<'_>,
        spills: &[Option<SpillKind>],
    ) -> (Vec<Advice>, Option<Arc<Runs>>) {
        let (instructions, residents) = (self.instructions(), self.waves.residents());
        record.modelled_waves_per_simd = Some(residents.waves_per_simd());
        record.modelled_waves = Some(self.waves);
        record.evidence = Some(self.evidence());
        let known = || self.indices.iter().filter_map(|at| self.lds_cycles.get(at));
        record.lds_accesses_resolved = known().count();
        record.lds_extra_cycles = known().map(|cycles| u64::from(cycles.extra)).sum();
        let (Some(by_isa), Some(memory)) = (self.prepare(Counting::Isa), self.memory()) else {
            self.fill_from_counts(record, &instructions);
            return (advice::on_spills(spills, |_| None), None);
        };
        let busy = by_isa.model().busy(residents, memory);
        self.fill_bounds(record, &by_isa.body, &busy, &instructions, memory);
        if !self.machine.has_timeline() {
            record.not_modelled = Some("for this GPU only the work of each unit is known".into());
            return (advice::on_spills(spills, |_| None), None);
        }

        let runs = self.runs(&by_isa, &instructions, memory);
        let found = self.advise(&by_isa, &runs.profile, &busy, spills, memory);
        record.cycles_isa_counters = Some(runs.profile.clocks);
        let by_simulator =
            by_isa.program.is_none().then(|| self.prepare(Counting::Simulator)).flatten();
        record.cycles_simulator_counters =
            by_simulator.as_ref().map(|each| self.clocks(each, memory));
        let (counters, runs) =
            match by_simulator.filter(|_| self.options.counters == Counters::Simulator) {
                Some(by_simulator) => {
                    let runs = self.runs(&by_simulator, &instructions, memory);
                    let busy = by_simulator.model().busy(residents, memory);
                    self.fill_bounds(record, &by_simulator.body, &busy, &instructions, memory);
                    // The simulator's second iteration may come before a queue has filled.
                    if let Some(bounds) = &mut record.lower_bounds {
                        bounds.queue_cycles.take_if(|&mut bound| bound > runs.profile.clocks);
                    }
                    (Counters::Simulator, runs)
                }
                None => (Counters::Isa, runs),
            };
        (record.counters, record.memory) = (Some(counters), Some(MemoryConstants::of(memory)));
        fill_cycles(record, places, &instructions, &runs);
        (found, Some(runs))
    }

    /// The cycles of an iteration alone, which is several times quicker than [`Self::fill`].
    pub fn cycles(&self) -> Option<u64> {
        let prepared = self.prepare(Counting::Isa).filter(|_| self.machine.has_timeline())?;
        Some(self.clocks(&prepared, self.memory()?))
    }

    /// What the waves of a SIMD issue while one does an iteration of `clocks`. Nothing if it has only one wave.
    pub fn issued(&self, clocks: u64) -> Vec<Issued> {
        let residents = self.waves.residents();
        let prepared = (residents.waves() > residents.simds()).then(|| self.prepare(Counting::Isa));
        let limits = (clocks.max(MIN_FOLLOWED_CLOCKS), MAX_FOLLOWED_INSTRUCTIONS);
        match prepared.flatten().zip(self.memory()) {
            Some((prepared, memory)) => prepared.model().issued(residents, memory, limits),
            None => Vec::new(),
        }
    }

    fn instructions(&self) -> Vec<&Instruction> {
        self.indices.iter().map(|&at| &self.function.instructions[at]).collect()
    }

    fn memory(&self) -> Option<Memory> {
        Some(self.options.resolve_memory(self.machine.timing?.memory))
    }

    fn sharing(&self) -> Option<&'static sharing::Sharing> {
        self.machine.timing?.sharing
    }

    /// Under the rules of AMD's simulator, waves on different SIMDs do not feel each other.
    fn is_alone(&self) -> bool {
        self.sharing().is_none() && self.waves.count == self.waves.simds && self.waves.stagger == 0
    }

    fn evidence(&self) -> Evidence {
        match self.sharing().map(|sharing| sharing.evidence) {
            Some(sharing::Evidence::Measured) => Evidence::Hardware,
            Some(sharing::Evidence::Experimental) => Evidence::Experimental,
            None if self.machine.has_timeline() && self.is_alone() => Evidence::Simulator,
            None if self.machine.has_timeline() => Evidence::Unjudged,
            Some(sharing::Evidence::Assumed) | None => Evidence::Assumed,
        }
    }

    /// `None` if the GPU's costs are not known.
    fn prepare(&self, counting: Counting) -> Option<Prepared> {
        let (machine, instructions) = (self.machine, self.instructions());
        let body = Body::new(machine, &instructions, counting).ok()??;
        let is_taken = |at: usize| {
            let is_last = at + 1 == self.indices.len();
            let next = self.indices[if is_last { 0 } else { at + 1 }];
            match self.function.flows[self.indices[at]] {
                Flow::Jump(_) => true,
                Flow::Branch(target) => target == next && next != self.indices[at] + 1,
                // A branch out of what was cut from a listing closes the loop if it stands last.
                _ => is_last,
            }
        };
        let mut program = Program::new(machine, &body, &instructions, is_taken, self.waves.mode());
        let cycles = |at: usize| match self.lds_cycles.get(&self.indices[at]) {
            Some(cycles) => (cycles.total, cycles.total - cycles.extra),
            None => (self.waves.lds_conflict_ways.into(), 1),
        };
        program.iter_mut().for_each(|each| each.assume_lds_conflicts(cycles));
        let lead_in = (counting == Counting::Simulator)
            .then(|| Body::new(machine, &Vec::from_iter(self.lead_in), counting).ok()?);
        Some(Prepared { body, program, lead_in: lead_in.flatten() })
    }

    fn clocks(&self, prepared: &Prepared, memory: Memory) -> u64 {
        match self.is_alone() {
            true => timeline::clocks(&prepared.body, prepared.lead_in.as_ref(), memory),
            false => prepared.model().clocks(self.waves.residents(), memory),
        }
    }

    fn runs(
        &self,
        prepared: &Prepared,
        instructions: &[&Instruction],
        memory: Memory,
    ) -> Arc<Runs> {
        if !self.is_alone() {
            return self.cache.runs(prepared.model(), self.waves.residents(), memory);
        }
        Arc::new(Runs {
            profile: Profile::new(&prepared.body, instructions, prepared.lead_in.as_ref(), memory),
            slow_clocks: self.clocks(prepared, memory.slow()),
            fast_clocks: self.clocks(prepared, memory.fast()),
        })
    }

    fn advise(
        &self,
        prepared: &Prepared,
        profile: &Profile,
        busy: &Busy,
        spills: &[Option<SpillKind>],
        memory: Memory,
    ) -> Vec<Advice> {
        let mut found = advice::on_spills(spills, |kept| {
            let indices: Vec<_> = kept.iter().map(|&at| self.indices[at]).collect();
            let without = Run { indices: &indices, ..*self };
            Some(
                profile
                    .clocks
                    .saturating_sub(without.clocks(&without.prepare(Counting::Isa)?, memory)),
            )
        });
        if let Some((program, sharing)) = prepared.program.as_ref().zip(self.sharing()) {
            let has_spills = found.iter().any(|advice| advice.topic == Topic::Spills);
            let on_units = program.advice(sharing, self.waves.residents(), profile, busy);
            // Spill code has its own cure.
            found.extend(
                on_units.into_iter().filter(|advice| !has_spills || spills[advice.at].is_none()),
            );
        }
        let busiest_clocks = match self.is_alone() {
            true => busy.of(timeline::unit::Unit::Matrix),
            false => busy.most(),
        };
        let (body, instructions) = (&prepared.body, self.instructions());
        found.extend(advice::on_stalls(
            body,
            &instructions,
            spills,
            profile,
            memory,
            busiest_clocks,
        ));
        found
    }

    fn fill_bounds(
        &self,
        record: &mut LoopRecord,
        body: &Body,
        busy: &Busy,
        instructions: &[&Instruction],
        memory: Memory,
    ) {
        let (bounds, has_timeline) = (Bounds::new(body, memory), self.machine.has_timeline());
        record.lower_bounds = Some(LowerBounds {
            matrix_cycles: record.matrix_cycles.unwrap_or(0),
            issue_cycles: bounds.issue_clocks,
            queue_cycles: has_timeline.then_some(bounds.queue_clocks),
            dependence_cycles: has_timeline.then_some(bounds.dependence_clocks),
        });
        fill_units(record, busy);
        let Some(sharing) = self.sharing() else { return };
        let has_estimate = has_timeline
            && sharing.write_back_tenths > 0
            && self.waves.residents().waves_per_simd() >= MIN_WAVES_FOR_ESTIMATE;
        record.cycles_estimate = has_estimate.then(|| busy.estimate());
        let valu = || instructions.iter().filter(|each| matches!(Op::of(each), Op::Vector(_)));
        let pairs = valu().filter(|each| each.dual.is_some()).count();
        let operations = valu().count() + pairs;
        record.dual_issue_share =
            (sharing.has_dual_issue && self.waves.wave_size == 32 && operations > 0)
                .then(|| 2.0 * pairs as f64 / operations as f64);
    }

    /// For a GPU of which only the matrix unit is known. An instruction takes at least a clock.
    fn fill_from_counts(&self, record: &mut LoopRecord, instructions: &[&Instruction]) {
        let work = instructions.iter().map(|each| Op::of(each)).filter(|op| !op.is_filler());
        let matrix_cycles = record.matrix_cycles.unwrap_or(0);
        let issue_cycles = work.clone().count() as u64;
        record.lower_bounds =
            Some(LowerBounds { matrix_cycles, issue_cycles, ..LowerBounds::default() });
        fill_units(
            record,
            &Busy::of_counts(matrix_cycles, work.map(Port::of), self.waves.residents()),
        );
        record.not_modelled = Some("for this GPU only the time of the matrix unit is known".into());
    }
}

fn fill_units(record: &mut LoopRecord, busy: &Busy) {
    record.unit_cycles = Some(UnitCycles::new(busy));
    record.limiting_unit = busy.busiest().map(ExecutionUnit::of);
}

fn fill_cycles(
    record: &mut LoopRecord,
    places: &Places<'_>,
    instructions: &[&Instruction],
    runs: &Runs,
) {
    let profile = &runs.profile;
    let matrix_cycles =
        record.matrix_cycles.unwrap_or(0) as f64 * record.modelled_waves_per_simd.unwrap_or(1.0);
    record.cycles = Some(profile.clocks);
    record.cycles_slow_memory = Some(runs.slow_clocks);
    record.depends_on_memory =
        Some(runs.slow_clocks * 100 > profile.clocks * (100 + MEMORY_PERCENT));
    record.cycles_fast_memory = Some(runs.fast_clocks);
    record.matrix_efficiency = Some((matrix_cycles / profile.clocks.max(1) as f64).min(1.0));
    record.iterations_averaged = Some(profile.iterations);
    let stall_cycles = profile.timings.iter().map(|timing| timing.stalled_clocks()).sum();
    record.issue_cycles = Some(profile.clocks - stall_cycles);
    record.stall_cycles = Some(stall_cycles);
    record.stalls = Some(super::stalls::sum(profile.timings.iter()));
    record.stalls_by_line = places.stalls_by_line(instructions, profile);
    record.cycles_by_line = places.cycles_by_line(instructions, profile);
    record.longest_matrix_gap = places.longest_matrix_gap(instructions, profile);
    let timeline::Slots { vector, v_nop, other, empty } = profile.slots;
    record.slots = Some(Slots { vector, v_nop, other, empty });
}
