//! Models a traced loop on the path and in the launch that the trace shows.

use foldhash::HashMap;
use gfxlens_analysis::check::Entrance;
use gfxlens_analysis::timeline::Path;
use gfxlens_isa::{BlockId, LoopId, Reader};

use super::loops::Traced;
use crate::functions::Refusal;
use crate::notice::NoticeKind;
use crate::sources::Sources;
use crate::timeline::analyse::{Subject, analyse_paths};
use crate::timeline::{KernelLoops, LoopRecord, TimelineOptions, has_model};

/// All that a trace tells the model of one loop.
pub(super) struct Route<'a> {
    pub index: LoopId,
    /// Those off the path included.
    pub blocks: &'a [BlockId],
    pub label: String,
    /// Or why the loop is not to be modelled.
    pub path: Result<&'a [BlockId], &'a str>,
    pub stagger: Option<u32>,
}

/// The loop's record without `measured`, and the modelled cycles at each address of its path.
pub(super) fn record(
    traced: &Traced<'_>,
    route: Route<'_>,
    refusals: &mut Vec<Refusal>,
) -> (LoopRecord, HashMap<u64, u64>) {
    let (part, gpu) = (traced.part(), traced.program.gpu);
    let reader = Reader::of_disassembly(&part.lines, gpu);
    let unmodelled = |cause: String| (blank(traced, &reader, &route, cause), HashMap::default());
    let blocks = match route.path {
        Ok(blocks) => blocks.to_vec(),
        Err(cause) => return unmodelled(cause.into()),
    };
    if !has_model(gpu) {
        let cause = format!("{gpu} has no timing model");
        refusals.push((NoticeKind::NoModel, cause.clone()));
        return unmodelled(cause);
    }
    let inner_loops = part.function.loops[route.index].nest.len() - 1;
    let path = Path { blocks, blocks_in_loop: route.blocks.len(), inner_loops, is_too_deep: false };
    let given = traced.options;
    // Ping-pong needs two waves on a SIMD, where otherwise one would be assumed.
    let is_paired =
        given.stagger.or(route.stagger) > Some(0) && traced.kernel.workgroups_per_unit.is_none();
    let options = TimelineOptions {
        waves_per_simd: given
            .waves_per_simd
            .or(traced.tally.launch.waves_per_simd)
            .or(is_paired.then_some(2)),
        stagger: given.stagger.or(route.stagger),
        annotate: true,
        ..given.clone()
    };
    let entrance = if part.is_kernel { Entrance::Launch } else { Entrance::Call };
    let subject = Subject {
        reader: &reader,
        function: &part.function,
        entrance,
        wave_size: part.wave_size,
        gpu,
    };
    let mut found = KernelLoops::new(traced.kernel.clone());
    refusals.extend(analyse_paths(subject, &[path], &options, traced.cache, &mut found).err());
    let Some(mut record) = found.loops.pop() else {
        return unmodelled("its path could not be followed".into());
    };
    let mut cycles = HashMap::default();
    for timed in record.annotation.iter().flatten() {
        if let (Some(address), Some(issue), Some(stalls)) =
            (timed.location.address, timed.issue_cycles, timed.stalls)
        {
            let stalled: u64 = stalls.ranked().iter().map(|&(_, cycles)| cycles).sum();
            *cycles.entry(address).or_default() += issue + stalled;
        }
    }
    record.annotation.take_if(|_| !traced.options.annotate);
    (record, cycles)
}

/// The record of a loop that is only measured.
fn blank(traced: &Traced<'_>, reader: &Reader<'_>, route: &Route<'_>, cause: String) -> LoopRecord {
    let (part, function) = (traced.part(), &traced.part().function);
    let own = &function.loops[route.index];
    let instructions =
        || route.blocks.iter().flat_map(|&block| function.blocks[block].instructions.clone());
    let sources = Sources::new(reader, function, traced.options.frames);
    let (lowest, last_source_line) = sources.line_range(instructions()).unzip();
    LoopRecord {
        kernel: traced.kernel.clone(),
        is_function: !part.is_kernel,
        label: route.label.clone(),
        location: sources.location(function.blocks[own.header].instructions.start, lowest),
        last_source_line,
        blocks: route.blocks.len(),
        inner_loops: own.nest.len() - 1,
        instructions: instructions().count(),
        matrix_instructions: instructions()
            .filter(|&at| function.instructions[at].opcode.is_matrix())
            .count(),
        not_modelled: Some(cause),
        ..LoopRecord::default()
    }
}
