//! The cost of each row: from the wave files, one at a time, or else from the totals or the samples.

use gfxlens_trace::{Code, Launch, Problem, Residents, Row, Step, Wave, WaveFile};

use super::Basis;
use super::iterations::{Cursor, Iterations, Moment};
use super::paths;
use super::program::{Program, is_barrier, was_met};
use super::waits::{Charges, Waits};

/// Rounds of a loop that fill the counters, for loads that are issued iterations ahead.
const PRIMING_ROUNDS: usize = 4;

/// What was measured. The lists have an entry for each row.
pub(super) struct Tally {
    pub basis: Basis,
    pub hits: Vec<u64>,
    /// Cycles or samples. `None` where totals do not add up to a time.
    pub costs: Option<Vec<u64>>,
    pub stall_cycles: Option<Vec<u64>>,
    /// `None` if the waits cannot be followed.
    pub charges: Option<Charges>,
    /// For each part and each of its loops, if wave files were read.
    pub iterations: Vec<Vec<Iterations>>,
    pub waves: usize,
    pub launch: Launch,
}

impl Tally {
    /// From the rows alone.
    pub fn of_rows(code: &Code, durations_add_up: bool) -> Self {
        let column = |of: fn(&Row) -> u64| code.rows.iter().map(of).collect::<Vec<_>>();
        let (basis, costs) = match code.has_hits() {
            true => {
                let cycles = || column(|row| row.latency_clocks + row.idle_clocks);
                (Basis::Totals, durations_add_up.then(cycles))
            }
            false => (Basis::Samples, Some(column(|row| row.samples.count))),
        };
        let has_stalls = basis == Basis::Totals && code.has_stalls;
        Self {
            basis,
            hits: column(|row| row.hits),
            costs,
            stall_cycles: has_stalls.then(|| column(|row| row.stall_clocks)),
            charges: None,
            iterations: Vec::new(),
            waves: 0,
            launch: Launch::default(),
        }
    }

    /// What cannot be read of `files` goes to `problems`.
    pub fn new(program: &Program<'_>, files: &[WaveFile], problems: &mut Vec<Problem>) -> Self {
        let mut follower = Follower::new(program);
        let mut residents = Residents::default();
        for file in files {
            match file.read(program.code) {
                Ok(mut wave) => {
                    problems.extend(wave.cut.take());
                    residents.add(file, wave.span_clocks, follower.follow(&wave).into_iter());
                }
                Err(problem) => {
                    problems.push(problem);
                    residents.add_unread(file);
                }
            }
        }
        let Follower { hits, cycles, stall_cycles, iterations, mut waits, waves, .. } = follower;
        let launch = residents.launch();
        let is_understood = program.parts.iter().all(|part| part.function.gaps.is_empty());
        if hits.iter().any(|&hits| hits > 0) {
            let (costs, stall_cycles) = (Some(cycles), Some(stall_cycles));
            let charges = is_understood.then_some(waits.charges);
            return Self {
                basis: Basis::Waves,
                hits,
                costs,
                stall_cycles,
                charges,
                iterations,
                waves,
                launch,
            };
        }
        let mut tally =
            Self { waves, launch, ..Self::of_rows(program.code, program.durations_add_up()) };
        if let Some(costs) = tally.costs.as_ref().filter(|_| is_understood) {
            charge_without_waves(program, &tally, costs, &mut waits);
            tally.charges = Some(waits.charges);
        }
        tally
    }
}

/// Runs the path of each loop, and then the rest in the order of the code.
fn charge_without_waves(program: &Program<'_>, tally: &Tally, costs: &[u64], waits: &mut Waits) {
    let mut uncharged = costs.to_vec();
    let runs = |row: usize| (tally.basis != Basis::Samples).then_some(tally.hits[row]);
    for part in &program.parts {
        for path in paths::without_waves(program.code, part, tally).into_iter().flatten() {
            let rows = || path.iter().flat_map(|&block| part.rows_of(block));
            waits.restart();
            (0..PRIMING_ROUNDS).flat_map(|_| rows()).for_each(|row| waits.run(row, 0, None));
            rows().for_each(|row| waits.run(row, std::mem::take(&mut uncharged[row]), runs(row)));
        }
        waits.restart();
        // An access is rarely sampled, although it ran.
        let ran =
            |&&row: &&usize| tally.basis == Basis::Samples || was_met(&program.code.rows[row]);
        part.rows
            .iter()
            .filter(ran)
            .for_each(|&row| waits.run(row, std::mem::take(&mut uncharged[row]), runs(row)));
    }
}

/// Sums up waves.
struct Follower<'a> {
    program: &'a Program<'a>,
    is_barrier: Vec<bool>,
    hits: Vec<u64>,
    cycles: Vec<u64>,
    stall_cycles: Vec<u64>,
    iterations: Vec<Vec<Iterations>>,
    waits: Waits,
    waves: usize,
}

impl<'a> Follower<'a> {
    fn new(program: &'a Program<'a>) -> Self {
        let rows = &program.code.rows;
        let loops = program.parts.iter().map(|part| part.function.loops.len());
        Self {
            program,
            is_barrier: rows.iter().map(is_barrier).collect(),
            hits: vec![0; rows.len()],
            cycles: vec![0; rows.len()],
            stall_cycles: vec![0; rows.len()],
            iterations: loops.map(|count| vec![Iterations::default(); count]).collect(),
            waits: Waits::new(program),
            waves: 0,
        }
    }

    /// When the wave is free for the instruction after `step`.
    fn end_clock(&self, step: &Step, next: Option<&Step>) -> u64 {
        let issue_clock = |step: &Step| step.start_clock + u64::from(step.stall_clocks);
        let whole = step.start_clock + u64::from(step.duration_clocks);
        match (self.program.durations_add_up(), step.is_immediate) {
            (true, _) => whole,
            (false, true) => next.map_or(whole, |next| whole.min(issue_clock(next))),
            // The rest of its duration is execution, beside which the wave goes on.
            (false, false) => issue_clock(step) + 1,
        }
    }

    /// Returns the clocks at which the wave left its barriers.
    fn follow(&mut self, wave: &Wave) -> Vec<u64> {
        self.waves += 1;
        self.waits.restart();
        let program = self.program;
        let mut cursors: Vec<Cursor> = program.parts.iter().map(|_| Cursor::default()).collect();
        let (mut releases, mut free_clock) = (Vec::new(), wave.span_clocks.0);
        for (at, step) in wave.steps.iter().enumerate() {
            let (row, next) = (step.row as usize, wave.steps.get(at + 1));
            let end_clock = self.end_clock(step, next).max(free_clock);
            let cycles = end_clock - std::mem::replace(&mut free_clock, end_clock);
            self.hits[row] += 1;
            self.cycles[row] = self.cycles[row].saturating_add(cycles);
            self.stall_cycles[row] =
                self.stall_cycles[row].saturating_add(cycles.min(step.stall_clocks.into()));
            self.waits.run(row, cycles, Some(1));
            if let Some(site) = program.sites[row].filter(|site| !site.is_shared) {
                let barriers_passed = releases.len() as u64;
                let now = Moment { wave: self.waves, clock: step.start_clock, barriers_passed };
                let function = &program.parts[site.part].function;
                cursors[site.part].advance(function, site, now, &mut self.iterations[site.part]);
            }
            // Some decoders list a barrier twice.
            if self.is_barrier[row] && next.is_none_or(|next| next.row != step.row) {
                releases.push(end_clock);
            }
        }
        releases
    }
}
