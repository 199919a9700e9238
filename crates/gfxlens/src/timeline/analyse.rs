//! From a function's loops to their records.

use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::spills::SpillKind;
use gfxlens_analysis::timeline::unit::Cache;
use gfxlens_analysis::timeline::{self, MAX_INNER_LEVELS, Path, Profile, Staggers};
use gfxlens_isa::{BlockId, Flags, Flow, Function, Gap, GapKind, InstId, Instruction, Reader};
use gfxlens_machine::hwreg::{self, Write};
use gfxlens_machine::matrix::Form;
use gfxlens_machine::{Barrier, Machine, Op, Silicon};
use gfxlens_target::{Gpu, WaveSize};

use super::stalls::Places;
use super::timed::Run;
use super::{
    BlockOnPath, KernelLoops, LoopRecord, ModelledWaves, Stalls, TimedInstruction, TimelineOptions,
};
use crate::functions::{self, Refusal};
use crate::memory::LdsCycles;
use crate::notice::NoticeKind;
use crate::scan::KernelRecord;
use crate::sources::Sources;

/// A decoded function whose loops are to be modelled.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub reader: &'a Reader<'a>,
    pub function: &'a Function,
    pub entrance: Entrance,
    /// That in which it was decoded.
    pub wave_size: WaveSize,
    /// The GPU that it runs on, which [`has_model`](super::has_model).
    pub gpu: &'static Gpu,
}

/// Fills in `found`, or says why not.
pub(crate) fn analyse(
    subject: Subject<'_>,
    options: &TimelineOptions,
    cache: &Cache,
    found: &mut KernelLoops,
) -> Result<(), Refusal> {
    let function = subject.function;
    let is_bare = subject.entrance == Entrance::Unknown;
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
    let outcome = analyse_paths(subject, &paths, options, cache, found);
    found.loops.iter_mut().for_each(|record| record.is_whole_input = is_whole_input);
    outcome
}

/// Gives `found` a loop for each of `paths`.
pub(crate) fn analyse_paths(
    subject: Subject<'_>,
    paths: &[Path],
    options: &TimelineOptions,
    cache: &Cache,
    found: &mut KernelLoops,
) -> Result<(), Refusal> {
    if paths.is_empty() {
        return Ok(());
    }
    let Subject { reader, function, entrance, gpu, .. } = subject;
    let machine = Machine::of(gpu, Silicon::B0);

    let sets_mode = |bits| {
        let mut writes = function.instructions.iter().filter_map(Write::of);
        let is_known = machine.timing.is_some_and(|timing| timing.has_simulator)
            && entrance == Entrance::Launch;
        is_known.then(|| writes.any(|write| write.may_set(hwreg::SCHED_MODE, bits)))
    };
    let blank = LoopRecord {
        kernel: found.kernel.clone(),
        is_function: entrance == Entrance::Call,
        expert_scheduling: sets_mode(hwreg::EXPERT_MODE_BITS),
        sets_xdl_arbitration: sets_mode(hwreg::XDL_ARBITRATION_BITS),
        ..LoopRecord::default()
    };
    let sources = Sources::new(reader, function, options.frames);
    let spills = functions::spill_code(function, &found.kernel);
    let staggers = Staggers::of(function);
    let lds_cycles = std::mem::take(&mut found.lds_cycles);
    let context = Context {
        follows_waves: found.follows_waves,
        lds_cycles,
        subject,
        sources: &sources,
        machine,
        options,
        cache,
        spills,
        staggers,
    };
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

/// The cycles of `path` with `waves_per_simd`, and the waves on a SIMD that were modelled. `None` if the
/// GPU or an instruction has no timing.
pub(crate) fn cycles(
    subject: Subject<'_>,
    kernel: &KernelRecord,
    path: &Path,
    waves_per_simd: u32,
    lds_cycles: &LdsCycles,
) -> Option<(u64, u32)> {
    let Subject { function, gpu, wave_size, .. } = subject;
    let indices = Some(path).filter(|path| !path.is_too_deep)?.instructions(function);
    let options =
        TimelineOptions { waves_per_simd: Some(waves_per_simd), ..TimelineOptions::default() };
    cycles_through(function, &indices, kernel, (gpu, wave_size), &options, lds_cycles)
}

/// The clocks of one pass through `indices`, on a compute unit that has so many `workgroups` of `kernel`.
pub(crate) fn clocks_among(
    function: &Function,
    indices: &[InstId],
    kernel: &KernelRecord,
    workgroups: u32,
    global_latency_clocks: u16,
) -> Option<u64> {
    let (gpu, mut options) = (kernel.modelled_gpu?, TimelineOptions::default());
    options.memory.global_latency_clocks = Some(global_latency_clocks);
    let kernel = KernelRecord { workgroups_per_unit: Some(workgroups), ..kernel.clone() };
    let (target, lds_cycles) = ((gpu, gpu.default_wave_size()), Default::default());
    Some(cycles_through(function, indices, &kernel, target, &options, &lds_cycles)?.0)
}

fn cycles_through(
    function: &Function,
    indices: &[InstId],
    kernel: &KernelRecord,
    (gpu, wave_size): (&'static Gpu, WaveSize),
    options: &TimelineOptions,
    lds_cycles: &LdsCycles,
) -> Option<(u64, u32)> {
    let machine = Machine::of(gpu, Silicon::B0);
    let has_barriers = indices.iter().any(|&at| is_barrier(&function.instructions[at]));
    let header = function.block_of(*indices.first()?);
    let stagger = if has_barriers { Staggers::of(function).at(header) } else { 0 };
    let waves = ModelledWaves::new(
        kernel,
        (gpu, wave_size),
        stagger,
        machine.timing?.sharing.is_none(),
        options,
    );
    let run = Run {
        lds_cycles,
        machine,
        function,
        indices,
        lead_in: &[],
        waves,
        options,
        cache: &Cache::default(),
    };
    Some((run.cycles()?, waves.count / waves.simds))
}

fn is_barrier(instruction: &Instruction) -> bool {
    matches!(Op::of(instruction), Op::Barrier(Barrier::Whole | Barrier::Wait))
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
    subject: Subject<'a>,
    follows_waves: bool,
    lds_cycles: LdsCycles,
    sources: &'a Sources<'a>,
    machine: &'static Machine,
    options: &'a TimelineOptions,
    cache: &'a Cache,
    spills: Vec<(InstId, SpillKind)>,
    staggers: Staggers,
}

impl Context<'_> {
    /// `None` if the loop is not asked for.
    fn record(&self, path: &Path, blank: &LoopRecord) -> Option<LoopRecord> {
        let (function, options) = (self.subject.function, self.options);
        let block = |&block: &BlockId| {
            let range = &function.blocks[block].instructions;
            BlockOnPath {
                label: self.subject.reader.label(function, range.start),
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
            barriers: count(is_barrier),
            ..blank.clone()
        };
        if path.is_too_deep {
            record.not_modelled =
                Some(format!("it has more than {MAX_INNER_LEVELS} levels of loops inside"));
            // Only the header was looked at, and the loops further in have their own records.
            (record.instructions, record.matrix_instructions, record.barriers) = (0, 0, 0);
            record.path.clear();
            return Some(record);
        }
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
            .filter(|(_, form)| form.is_some_and(|form| form.is_assumed) && machine.has_timeline());
        record.assumed_windows = assumed.map(|(each, _)| each.opcode.stem()).collect();
        record.assumed_windows.sort_unstable();
        record.assumed_windows.dedup();

        let spill_kind = |at: &InstId| {
            let index = self.spills.binary_search_by_key(at, |&(at, _)| at).ok()?;
            Some(self.spills[index].1)
        };
        let spills: Vec<_> = places.indices.iter().map(spill_kind).collect();
        let Subject { function, gpu, wave_size, .. } = self.subject;
        let sharing = machine.timing.and_then(|timing| timing.sharing);
        let stagger = path
            .blocks
            .first()
            .filter(|_| record.barriers > 0)
            .map_or(0, |&header| self.staggers.at(header));
        let run = Run {
            machine,
            function,
            indices: &places.indices,
            lead_in: &function.instructions[path.lead_in(function)],
            waves: ModelledWaves::new(
                &record.kernel,
                (gpu, wave_size),
                stagger,
                sharing.is_none(),
                self.options,
            ),
            lds_cycles: &self.lds_cycles,
            options: self.options,
            cache: self.cache,
        };
        let (found, runs) = run.fill(record, places, &spills);
        if let Some(cycles) = record.cycles.filter(|_| self.follows_waves) {
            record.issued = run.issued(cycles);
        }
        let placement = sharing.map(|sharing| sharing.load_placement);
        record.clocks_per_step =
            machine.timing.filter(|_| runs.is_some()).map(|timing| timing.clocks_per_step);
        record.advice = found
            .iter()
            .map(|advice| super::advice::word(advice, record, placement, places, instructions))
            .collect();
        record.advice.sort_by_key(|advice| std::cmp::Reverse(advice.cycles));
        record.annotation = self
            .options
            .annotate
            .then(|| self.annotate(places, forms, runs.as_deref().map(|runs| &runs.profile)));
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
                text: self
                    .subject
                    .reader
                    .spelling(self.subject.function, places.indices[at])
                    .into_owned(),
                cycle: timing.map(|timing| timing.issue_clock),
                issue_cycles: timing.map(|timing| timing.issue_clocks),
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
