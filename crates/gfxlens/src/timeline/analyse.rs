//! From a function's loops to their records.

use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::spills::SpillKind;
use gfxlens_analysis::timeline::{self, Body, Bounds, Counting, Path, Profile, advice};
use gfxlens_isa::{BlockId, Flags, Flow, Function, Gap, GapKind, InstId, Instruction, Reader};
use gfxlens_machine::hwreg::{self, Write};
use gfxlens_machine::matrix::Form;
use gfxlens_machine::{Barrier, Machine, Op, timing::Memory};

use super::stalls::Places;
use super::{
    BlockOnPath, Counters, KernelLoops, LoopRecord, LowerBounds, MemoryConstants, Slots, Stalls,
    TimedInstruction, TimelineOptions,
};
use crate::functions::{self, Refusal};
use crate::notice::NoticeKind;
use crate::sources::Sources;

/// Fills in `found`, or says why not.
pub(crate) fn analyse(
    reader: &Reader<'_>,
    function: &Function,
    entrance: Entrance,
    machine: &'static Machine,
    options: &TimelineOptions,
    found: &mut KernelLoops,
) -> Result<(), Refusal> {
    let is_bare = entrance == Entrance::Unknown;
    // What people cut out of a listing has branches to what they left behind.
    let matters = |gap: &&Gap| !is_bare || gap.kind != GapKind::UndefinedLabel;
    functions::require_whole(function.gaps.iter().filter(matters))?;
    found.is_analysed = true;

    let is_whole_input = is_bare && is_loop_body(function);
    let paths = if is_whole_input {
        vec![timeline::whole(function)]
    } else {
        let outside = function.blocks.iter().filter(|block| block.innermost_loop.is_none());
        let instructions =
            outside.flat_map(|block| &function.instructions[block.instructions.clone()]);
        found.matrix_instructions_outside_loops =
            instructions.filter(|each| each.opcode.is_matrix()).count();
        timeline::paths(function)
    };
    if paths.is_empty() {
        return Ok(());
    }

    let sets_mode = |bits| {
        let mut writes = function.instructions.iter().filter_map(Write::of);
        let is_known = machine.timing.is_some_and(|timing| timing.has_simulator)
            && entrance == Entrance::Launch;
        is_known.then(|| writes.any(|write| write.may_set(hwreg::SCHED_MODE, bits)))
    };
    let blank = LoopRecord {
        kernel: found.kernel.clone(),
        is_function: entrance == Entrance::Call,
        is_whole_input,
        expert_scheduling: sets_mode(hwreg::EXPERT_MODE_BITS),
        sets_xdl_arbitration: sets_mode(hwreg::XDL_ARBITRATION_BITS),
        ..LoopRecord::default()
    };
    let sources = Sources::new(reader, function, options.frames);
    let spills = functions::spill_code(function, &found.kernel);
    let context = Context { reader, function, sources: &sources, machine, options, spills };
    found.loops = paths.iter().filter_map(|path| context.record(path, &blank)).collect();
    if function.has_subroutines {
        // Each call has its own copy of a subroutine, but a reader sees one.
        let mut seen = std::collections::HashSet::new();
        found.loops.retain(|record| seen.insert(record.label.clone()));
    }

    // Without its matrix loop, a kernel's other figures are no answer.
    let is_refused =
        |record: &&LoopRecord| record.matrix_instructions > 0 && record.lower_bounds.is_none();
    if let Some(LoopRecord { label, not_modelled: Some(cause), .. }) =
        found.loops.iter().find(is_refused)
    {
        return Err((
            NoticeKind::Unsupported,
            format!("the loop at {label} is not modelled: {cause}"),
        ));
    }
    sources.finish()
}

/// Instructions that have no loop and no end are what people cut out of a loop.
fn is_loop_body(function: &Function) -> bool {
    let ends = |each: &Instruction| each.is(Flags::RETURN | Flags::INDIRECT);
    let goes_back = |(at, flow): (InstId, &Flow)| matches!(*flow, Flow::Jump(to) | Flow::Branch(to) if to <= at);
    !function.instructions.is_empty()
        && !function.instructions.iter().any(ends)
        && !function.flows.entries().any(goes_back)
}

struct Context<'a> {
    reader: &'a Reader<'a>,
    function: &'a Function,
    sources: &'a Sources<'a>,
    machine: &'static Machine,
    options: &'a TimelineOptions,
    spills: Vec<(InstId, SpillKind)>,
}

impl Context<'_> {
    /// `None` if the loop is not asked for.
    fn record(&self, path: &Path, blank: &LoopRecord) -> Option<LoopRecord> {
        let (function, options) = (self.function, self.options);
        let block = |&block: &BlockId| {
            let range = &function.blocks[block].instructions;
            BlockOnPath {
                label: self.reader.label(function, range.start),
                instructions: range.len(),
            }
        };
        let label = block(path.blocks.first()?).label;
        if !options.loops.is_empty() && !options.loops.contains(&label) {
            return None;
        }
        let places = Places::new(self.sources, path.instructions(function));
        let instructions: Vec<_> =
            places.indices.iter().map(|&at| &function.instructions[at]).collect();
        let count = |is_meant: fn(&Instruction) -> bool| {
            instructions.iter().filter(|each| is_meant(each)).count()
        };
        let (location, last_source_line) = places.span(0..instructions.len());
        let mut record = LoopRecord {
            label,
            location,
            last_source_line,
            path: path.blocks.iter().map(block).collect(),
            blocks: path.blocks_in_loop,
            inner_loops: path.inner_loops,
            instructions: instructions.len(),
            matrix_instructions: count(|each| each.opcode.is_matrix()),
            barriers: count(|each| {
                matches!(Op::of(each), Op::Barrier(Barrier::Whole | Barrier::Wait))
            }),
            ..blank.clone()
        };
        match timeline::forms(self.machine, &instructions) {
            Ok(forms) => self.model(&mut record, path, &places, &instructions, &forms),
            Err(unmodelled) => {
                let position = function.positions[places.indices[unmodelled.at]];
                let mnemonic = instructions[unmodelled.at].mnemonic();
                record.not_modelled =
                    Some(format!("the time of {mnemonic} at {position} is not known"));
                record.matrix_cycles = (record.matrix_instructions == 0).then_some(0);
            }
        }
        Some(record)
    }

    fn model(
        &self,
        record: &mut LoopRecord,
        path: &Path,
        places: &Places<'_>,
        instructions: &[&Instruction],
        forms: &[Option<Form>],
    ) {
        let machine = self.machine;
        let matrix_cycles = forms.iter().flatten().map(|form| u64::from(form.clocks)).sum();
        record.matrix_cycles = Some(matrix_cycles);
        let assumed = instructions
            .iter()
            .zip(forms)
            .filter(|(_, form)| form.is_some_and(|form| form.is_assumed));
        record.assumed_windows = assumed.map(|(each, _)| each.opcode.stem()).collect();
        record.assumed_windows.sort_unstable();
        record.assumed_windows.dedup();

        let spill_kind = |at: &InstId| {
            let index = self.spills.binary_search_by_key(at, |&(at, _)| at).ok()?;
            Some(self.spills[index].1)
        };
        let spills: Vec<_> = places.indices.iter().map(spill_kind).collect();
        let (shown, found) = match Timed::new(self, path, instructions) {
            Some(timed) => {
                timed.fill(record, places, instructions);
                let basis = timed.by_isa.as_ref().unwrap_or(&timed.shown);
                let mut found = advice::on_spills(
                    machine,
                    instructions,
                    &spills,
                    Some((&basis.1, timed.memory)),
                );
                found.extend(advice::on_stalls(
                    &basis.0,
                    instructions,
                    &spills,
                    &basis.1,
                    timed.memory,
                ));
                (Some(timed.shown.1), found)
            }
            None => {
                let issue_cycles =
                    timeline::issue_clocks_without_timeline(machine, instructions, matrix_cycles);
                record.lower_bounds =
                    Some(LowerBounds { matrix_cycles, issue_cycles, ..LowerBounds::default() });
                record.not_modelled =
                    Some("for this GPU only the time of the matrix unit is known".into());
                (None, advice::on_spills(machine, instructions, &spills, None))
            }
        };
        record.clocks_per_step = machine.timing.map(|timing| timing.clocks_per_step);
        record.advice = found
            .iter()
            .map(|advice| super::advice::word(advice, &record.kernel, places, instructions))
            .collect();
        record.advice.sort_by_key(|advice| std::cmp::Reverse(advice.cycles));
        record.annotation =
            self.options.annotate.then(|| self.annotate(places, forms, shown.as_ref()));
    }

    fn annotate(
        &self,
        places: &Places<'_>,
        forms: &[Option<Form>],
        profile: Option<&Profile>,
    ) -> Vec<TimedInstruction> {
        let timed = |(at, form): (usize, &Option<Form>)| {
            let timing = profile.map(|profile| &profile.timings[at]);
            let (stage, stage_kind) = timing.and_then(|timing| timing.stage).unzip();
            TimedInstruction {
                location: places.location(at),
                text: self.reader.spelling(self.function, places.indices[at]).into_owned(),
                cycle: timing.map(|timing| timing.issue_clock),
                stage,
                stage_kind,
                stalls: timing.map(|timing| Stalls::new(timing.stall_clocks)),
                matrix_cycles: form.map(|form| form.clocks),
                window: form.map(|form| form.window).filter(|window| !window.is_empty()),
            }
        };
        forms.iter().enumerate().map(timed).collect()
    }
}

/// The runs of one loop through the model.
struct Timed {
    memory: Memory,
    counters: Counters,
    /// With the counters that were asked for.
    shown: (Body, Profile),
    fast_clocks: u64,
    /// With the ISA's counters, if those were not the ones.
    by_isa: Option<(Body, Profile)>,
    simulator_clocks: Option<u64>,
}

impl Timed {
    /// `None` if the GPU has no timeline.
    fn new(context: &Context<'_>, path: &Path, instructions: &[&Instruction]) -> Option<Self> {
        let (machine, function) = (context.machine, context.function);
        let memory = context.options.resolve_memory(machine.timing?.memory);
        let body = |instructions: &[&Instruction], counting| {
            Body::new(machine, instructions, counting).ok()?
        };
        let profiled = |body: Body, lead_in| {
            let profile = Profile::new(&body, instructions, lead_in, memory);
            (body, profile)
        };
        let by_isa = profiled(body(instructions, Counting::Isa)?, None);
        let by_simulator = machine
            .timing
            .is_some_and(|timing| timing.has_simulator)
            .then(|| body(instructions, Counting::Simulator))
            .flatten();
        // The simulator's second iteration still feels what was loaded before the loop.
        let lead_in = by_simulator.as_ref().and_then(|_| {
            body(
                &function.instructions[path.lead_in(function)].iter().collect::<Vec<_>>(),
                Counting::Simulator,
            )
        });
        let lead_in = lead_in.as_ref();
        let simulator_clocks =
            by_simulator.as_ref().map(|body| timeline::clocks(body, lead_in, memory));
        let (counters, shown, by_isa, lead_in) = match by_simulator {
            Some(body) if context.options.counters == Counters::Simulator => {
                (Counters::Simulator, profiled(body, lead_in), Some(by_isa), lead_in)
            }
            _ => (Counters::Isa, by_isa, None, None),
        };
        let fast_clocks = timeline::clocks(&shown.0, lead_in, memory.fast());
        Some(Self { memory, counters, shown, fast_clocks, by_isa, simulator_clocks })
    }

    fn fill(&self, record: &mut LoopRecord, places: &Places<'_>, instructions: &[&Instruction]) {
        let (body, profile) = &self.shown;
        let matrix_cycles = record.matrix_cycles.unwrap_or(0);
        record.counters = Some(self.counters);
        record.memory = Some(MemoryConstants::of(self.memory));
        record.cycles = Some(profile.clocks);
        record.cycles_fast_memory = Some(self.fast_clocks);
        record.cycles_isa_counters = Some(self.by_isa.as_ref().unwrap_or(&self.shown).1.clocks);
        record.cycles_simulator_counters = self.simulator_clocks;
        record.matrix_efficiency = Some(matrix_cycles as f64 / profile.clocks.max(1) as f64);
        record.iterations_averaged = Some(profile.iterations);
        let stall_cycles = profile.timings.iter().map(|timing| timing.stalled_clocks()).sum();
        record.issue_cycles = Some(profile.clocks - stall_cycles);
        record.stall_cycles = Some(stall_cycles);
        record.stalls = Some(super::stalls::sum(profile.timings.iter()));
        record.stalls_by_line = places.stalls_by_line(instructions, profile);
        record.longest_matrix_gap = places.longest_matrix_gap(instructions, profile);
        let timeline::Slots { vector, v_nop, other, empty } = profile.slots;
        record.slots = Some(Slots { vector, v_nop, other, empty });
        let bounds = Bounds::new(body, self.memory);
        record.lower_bounds = Some(LowerBounds {
            matrix_cycles,
            issue_cycles: bounds.issue_clocks,
            // The simulator's second iteration may come before a queue has filled.
            queue_cycles: Some(bounds.queue_clocks)
                .filter(|&bound| self.counters == Counters::Isa || bound <= profile.clocks),
            dependence_cycles: Some(bounds.dependence_clocks),
        });
    }
}
