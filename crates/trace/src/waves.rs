//! The wave files: when each wave ran each instruction.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use crate::Trace;
use crate::code::Code;
use crate::file::{self, MAX_COUNT, Problem, ProblemKind};
use crate::find::INDEX;

/// The class of waits, nops and barriers, which reach no unit.
const IMMEDIATE_CLASS: i32 = 9;

/// A wave that was traced.
#[derive(Clone, Debug)]
pub struct WaveFile {
    /// Where its instructions should be.
    pub path: PathBuf,
    /// Its shader engine. Each has a clock of its own.
    pub engine: u32,
    /// Its SIMD in the traced unit.
    pub simd: u32,
    /// When it began and ended, if the index says so.
    pub span_clocks: Option<(u64, u64)>,
}

/// One execution of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The place in [`Code::rows`].
    pub row: u32,
    /// When the wave first tried to issue it.
    pub start_clock: u64,
    /// How long it then stalled.
    pub stall_clocks: u32,
    /// On gfx9 the stall and the issue. From gfx10 on also the execution, so that durations overlap.
    pub duration_clocks: u32,
    /// Whether it is a wait or the like, which holds the wave for all of its duration.
    pub is_immediate: bool,
}

/// The run of one wave.
#[derive(Debug)]
pub struct Wave {
    /// When it began and ended.
    pub span_clocks: (u64, u64),
    /// In the order in which they ran.
    pub steps: Vec<Step>,
    /// Why `steps` ends before the wave did.
    pub cut: Option<Problem>,
}

type ByNumber<T> = BTreeMap<u32, Option<T>>;

/// By slot and by the wave's number in it: the file, the begin and the end.
type Slots = ByNumber<ByNumber<(String, u64, u64)>>;

#[derive(Deserialize)]
struct Index {
    gfxip: Option<u8>,
    /// By engine and SIMD.
    wave_filenames: Option<ByNumber<ByNumber<Slots>>>,
}

fn present<T>(map: ByNumber<T>) -> impl Iterator<Item = (u32, T)> {
    map.into_iter().filter_map(|(number, value)| Some((number, value?)))
}

/// The engine and the SIMD in a name such as `se0_sm1_sl0_wv2.json`.
pub(crate) fn parse_name(name: &str) -> Option<(u32, u32)> {
    let mut parts = name.strip_suffix(".json")?.split('_');
    let mut next = |prefix| parts.next()?.strip_prefix(prefix)?.parse::<u32>().ok();
    let [engine, simd, _, _] = [next("se")?, next("sm")?, next("sl")?, next("wv")?];
    parts.next().is_none().then_some((engine, simd))
}

/// Fills in the waves and the GPU's version. Without a sound index, the names of the files serve.
pub(crate) fn list(folder: &Path, trace: &mut Trace) {
    let path = folder.join(INDEX);
    if !path.exists() {
        let reason = "it is missing, so the wave files go by their names";
        trace.problems.push(Problem::new(&path, ProblemKind::Mismatch, reason));
    } else if let Err(problem) = read_index(folder, &path, trace) {
        trace.problems.push(problem);
        trace.waves.clear();
    }
    if trace.waves.is_empty() {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        trace.waves.extend(entries.filter_map(|entry| {
            let (engine, simd) = parse_name(entry.file_name().to_str()?)?;
            Some(WaveFile { path: entry.path(), engine, simd, span_clocks: None })
        }));
        trace.waves.sort_by(|a, b| a.path.cmp(&b.path));
    }
}

fn read_index(folder: &Path, path: &Path, trace: &mut Trace) -> Result<(), Problem> {
    let index: Index = file::json(path, file::open(path)?)?;
    trace.gfx_major = index.gfxip.filter(|&major| major > 0);
    let mut names = std::collections::HashSet::new();
    for (engine, simds) in present(index.wave_filenames.unwrap_or_default()) {
        for (simd, slots) in present(simds) {
            for (_, (name, begin, end)) in present(slots).flat_map(|(_, waves)| present(waves)) {
                let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                if !Path::new(&name).components().all(is_plain) {
                    return Err(Problem::damaged(path, format!("{name} lies outside the folder")));
                }
                check_span(begin, end)
                    .map_err(|cause| Problem::damaged(path, format!("{name}: {cause}")))?;
                let span_clocks = Some((begin, end));
                trace.waves.push(WaveFile { path: folder.join(&name), engine, simd, span_clocks });
                if let Some(name) = names.replace(name) {
                    return Err(Problem::damaged(path, format!("{name} is listed twice")));
                }
            }
        }
    }
    Ok(())
}

fn check_span(begin: u64, end: u64) -> Result<(), String> {
    match begin <= end && end - begin <= MAX_COUNT && end < 1 << 62 {
        true => Ok(()),
        false => Err(format!("no wave can run from clock {begin} to {end}")),
    }
}

#[derive(Deserialize)]
struct Outer {
    num_insts: Option<usize>,
    num_stitched: Option<usize>,
    wave: Inner,
}

/// The time, the class, the stall, the duration and the row.
type Executed = (u64, i32, i32, u32, u32);

#[derive(Deserialize)]
struct Inner {
    begin: u64,
    end: u64,
    #[serde(deserialize_with = "Option::deserialize")]
    instructions: Option<Vec<Executed>>,
}

impl WaveFile {
    /// Reads the wave, whose rows are those of `code`.
    ///
    /// # Errors
    /// If the file is missing or damaged, or does not belong to `code`.
    pub fn read(&self, code: &Code) -> Result<Wave, Problem> {
        let path = &self.path;
        let Outer { num_insts, num_stitched, wave } = file::json(path, file::open(path)?)?;
        let damaged = |cause: String| Problem::damaged(path, cause);
        check_span(wave.begin, wave.end).map_err(damaged)?;
        let listed = wave.instructions.unwrap_or_default();
        let executed = num_insts.unwrap_or(0).max(listed.len());
        // A wave's first and last instruction can lie a little outside its span.
        let slack_clocks = (wave.end - wave.begin).max(1 << 16);
        let plausible = wave.begin.saturating_sub(slack_clocks)..=wave.end + slack_clocks;

        let mut steps = Vec::with_capacity(listed.len());
        let stitched = listed.into_iter().take(num_stitched.unwrap_or(usize::MAX));
        for (at, (start_clock, class, stall, duration_clocks, row)) in stitched.enumerate() {
            let rows = code.places.len();
            let place = code.places.get(row as usize).ok_or_else(|| {
                damaged(format!("instruction {at} is of row {row}, but code.json has {rows} rows"))
            })?;
            // rocprofv3 gives row 0, a name, to an instruction whose address it does not know.
            let Some(row) = *place else { break };
            let stall_clocks = stall.max(0).cast_unsigned();
            let end_clock = start_clock.saturating_add(duration_clocks.max(stall_clocks).into());
            if !plausible.contains(&start_clock) || !plausible.contains(&end_clock) {
                return Err(damaged(format!(
                    "instruction {at} runs from clock {start_clock} to {end_clock}, but its wave from {} to {}",
                    wave.begin, wave.end
                )));
            }
            let is_immediate = class == IMMEDIATE_CLASS;
            steps.push(Step { row, start_clock, stall_clocks, duration_clocks, is_immediate });
        }
        let cut = (steps.len() < executed).then(|| {
            damaged(format!(
                "the decoder placed only {} of its {executed} instructions in the code, so the rest is left out",
                steps.len()
            ))
        });
        Ok(Wave { span_clocks: (wave.begin, wave.end), steps, cut })
    }
}
