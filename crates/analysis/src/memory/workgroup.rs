//! Runs each wave of a workgroup in turn, and records what they access.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gfxlens_isa::{File, Name, Register};
use gfxlens_machine::banks::AccessClass;
use gfxlens_machine::operation::{LdsSide, Operation, TensorTile, Transfer};
use gfxlens_machine::{Direction, Path};
use gfxlens_target::MAX_WORKGROUP_SIZE;

use super::conflicts::{Cycles, LaneAddresses, Sample};
use super::footprint::{Footprint, LDS_LIMIT_BYTES};
use super::launch::{self, Launch, Segments, Trial};
use super::order::{LdsAccess, Lifetime, Use};
use super::program::{At, Program};
use super::races::Races;
use super::tally::{self, GlobalSample, Space, Tally};
use super::value::{Lanes, Origin, Taint, each_lane};
use super::wave::{Route, Wave};
use super::{Doubt, Effort};

/// What the footprints and accesses of one launch may take. A launch that needs more has reached its budget.
const MAX_TRACE_BYTES: usize = 96 << 20;
/// The copies of a wave that may wait for their turn on a forced path.
const MAX_WAITING_PATHS: usize = 256;

/// How the banks serve an access, and whether its lanes take turns on one word. `None` for a copy.
type Service = Option<(AccessClass, bool)>;

pub(super) struct Workgroup<'a> {
    pub program: &'a Program<'a>,
    launch: &'a Launch,
    pub effort: Effort,
    pub segments: Segments,
    /// For each instruction, whether it ran with a lane.
    pub reached: Vec<bool>,
    pub reached_budget: bool,
    pub has_guessed: bool,
    /// What the branches of all waves depended on.
    pub steering: Taint,
    pub doubts: BTreeMap<Doubt, At>,
    pub tallies: BTreeMap<(At, Space), Tally>,
    pub footprints: Vec<Footprint>,
    pub lifetimes: Vec<Lifetime>,
    pub races: Races,
    /// Loops repeat their addresses, so each set of them is worked on once.
    known_addresses: HashMap<(LaneAddresses, Service), (u32, Cycles)>,
    known_tiles: HashMap<TensorTile, u32>,
    footprint_bytes: usize,
    waiting_paths: BTreeMap<At, Wave>,
}

impl<'a> Workgroup<'a> {
    /// Afterwards it runs the sides of branches that another launch might take.
    pub fn run(program: &'a Program<'a>, launch: &'a Launch, trial: Trial, effort: Effort) -> Self {
        let mut group = Self {
            program,
            launch,
            effort,
            segments: Segments::new(launch, trial),
            reached: vec![false; program.count()],
            reached_budget: false,
            has_guessed: false,
            steering: Taint::NONE,
            doubts: BTreeMap::new(),
            tallies: BTreeMap::new(),
            footprints: Vec::new(),
            lifetimes: Vec::new(),
            races: Races::default(),
            known_addresses: HashMap::default(),
            known_tiles: HashMap::default(),
            footprint_bytes: 0,
            waiting_paths: BTreeMap::new(),
        };
        group.list_instructions();
        let can_launch = launch.work_items() <= MAX_WORKGROUP_SIZE && program.count() > 0;
        let work_items = if can_launch { launch.work_items() } else { 0 };
        let waves = effort.waves(work_items.div_ceil(program.wave_size.lanes()));
        let mut signals = Vec::new();
        for number in 0..waves {
            let mut wave =
                Wave::new(number, launch::start(program, launch, &group.segments, number));
            wave.run(&mut group, effort.steps() / waves);
            group.steering |= wave.steering;
            signals.push(wave.order.signals);
        }
        let end_bytes = launch
            .dynamic_lds_bytes
            .map_or(LDS_LIMIT_BYTES as u32, |it| it.saturating_add(launch.static_lds_bytes));
        group.races.find(&mut group.lifetimes, &group.footprints, &signals, end_bytes);
        group.lifetimes = Vec::new();
        let mut steps = effort.steps();
        while let Some((at, mut wave)) = group.waiting_paths.pop_first() {
            if !group.reached[at.index()] {
                steps -= wave.run(&mut group, steps);
            }
        }
        group
    }

    /// Each has its tally from the start, so that one which never runs is counted.
    fn list_instructions(&mut self) {
        for at in self.program.all() {
            let Some(access) = self.program.described(at).op.memory() else { continue };
            let Operation::Transfer(transfer) = self.program.operation(at) else { continue };
            let resource = self.program.described(at).instruction.register(Name::Resource);
            let spaces: &[Space] = match (access.path, access.direction) {
                (Path::Scalar | Path::Scratch, _) => &[],
                _ if resource.is_some_and(|resource| self.is_scratch(resource)) => &[],
                (Path::Ds | Path::Tensor, _) => &[Space::Lds],
                (_, Direction::ToLds | Direction::FromLds) => &[Space::Lds, Space::Global],
                _ => &[Space::Global],
            };
            for &space in spaces {
                self.tally(at, space, transfer);
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.footprint_bytes + size_of_val(&self.lifetimes[..]) > MAX_TRACE_BYTES
    }

    /// Whether `resource` is where the launch put the descriptor of scratch, in a kernel that has scratch.
    pub fn is_scratch(&self, resource: Register) -> bool {
        let first = self
            .launch
            .setup
            .user_sgpr("private_segment_buffer")
            .filter(|_| self.launch.has_scratch);
        resource.file == File::Sgpr && first.map(u16::from) == Some(resource.first)
    }

    pub fn doubt(&mut self, doubt: Doubt, at: At) {
        self.doubts.entry(doubt).or_insert(at);
    }

    pub fn offer_path(&mut self, at: At, wave: impl FnOnce() -> Wave) {
        if self.reached[at.index()] {
            return;
        }
        if self.waiting_paths.len() >= MAX_WAITING_PATHS {
            self.waiting_paths.retain(|at, _| !self.reached[at.index()]);
        }
        if self.waiting_paths.len() < MAX_WAITING_PATHS {
            self.waiting_paths.entry(at).or_insert_with(wave);
        }
    }

    fn tally(&mut self, at: At, space: Space, transfer: &Transfer) -> &mut Tally {
        let direction = transfer.access.direction;
        let is_copy = matches!(direction, Direction::ToLds | Direction::FromLds);
        let new = || Tally::new(at, space, usage(transfer, space), is_copy);
        self.tallies.entry((at, space)).or_insert_with(new)
    }

    /// Counts a run. `None` if its addresses are not all known, or it adds nothing.
    fn count(
        &mut self,
        wave: &Wave,
        at: At,
        space: Space,
        transfer: &Transfer,
        (is_known, origin): (bool, Origin),
    ) -> Option<&mut Tally> {
        let (tally, exec) = (self.tally(at, space, transfer), wave.registers.exec);
        let is_forced = wave.route == Route::Forced;
        if is_forced && tally.runs > 0 && !tally.is_forced {
            return None;
        }
        tally.runs += 1;
        tally.is_forced = is_forced;
        tally.is_uncertain |= wave.route == Route::Guessed || exec.unknown != 0;
        tally.taint |= origin.taint | exec.origin.taint;
        if !is_known {
            tally.unknown_runs += 1;
            tally.cause = tally.cause.or(origin.cause);
        }
        is_known.then_some(tally)
    }

    /// A flat instruction is listed as a global one until it shows otherwise.
    pub fn record_scratch(&mut self, at: At) {
        if self.tallies.get(&(at, Space::Global)).is_some_and(|tally| tally.runs == 0) {
            self.tallies.remove(&(at, Space::Global));
        }
    }

    pub fn record_global(
        &mut self,
        wave: &Wave,
        at: At,
        transfer: &Transfer,
        addresses: &Lanes,
        lanes: u64,
    ) {
        let known = (addresses.unknown & lanes == 0, addresses.origin);
        let Some(tally) = self.count(wave, at, Space::Global, transfer, known) else { return };
        let (offset, size_bytes) =
            (transfer.offsets_bytes.first().copied().unwrap_or(0), transfer.size_bytes);
        tally.cost += tally::count_lines(addresses, lanes, offset, size_bytes);
        if tally.first.is_none() && lanes != 0 {
            let by_lane = each_lane(lanes)
                .map(|lane| (lane, addresses.values[lane].wrapping_add_signed(offset)));
            tally.first =
                Some(GlobalSample { wave: wave.number, by_lane: by_lane.collect(), size_bytes });
            tally.shape = Some(tally::shape_of(addresses, lanes));
        }
    }

    pub fn record_lds(
        &mut self,
        wave: &Wave,
        at: At,
        transfer: &Transfer,
        addresses: &Lanes,
        lanes: u64,
    ) -> Option<LdsAccess> {
        if transfer.access.path == Path::Flat {
            self.record_scratch(at);
        }
        let of_lanes = |lanes: u64| LaneAddresses {
            addresses: std::array::from_fn(|lane| {
                (lanes >> lane & 1) as u32 * addresses.values[lane] as u32
            }),
            lanes,
            offsets_bytes: transfer.offsets_bytes.iter().map(|&offset| offset as u32).collect(),
            // A narrow copy from M0 on fills a dword.
            size_bytes: match transfer.lds_side {
                Some(LdsSide::FromM0 { .. }) => transfer.size_bytes.max(4),
                _ => transfer.size_bytes,
            },
        };
        let take_turns = transfer.access.direction == Direction::Atomic;
        let class = transfer.lds_side.is_none().then_some((transfer.class, take_turns));
        let known_lanes = lanes & !addresses.unknown;
        let (mut footprint, cycles) = self.intern(of_lanes(known_lanes), class);
        let row =
            class.and_then(|(class, _)| self.program.banks.row(class, self.program.wave_size));
        let extent = (
            self.footprints[footprint as usize].start_bytes,
            self.footprints[footprint as usize].end_bytes,
        );
        if let Some(tally) =
            self.count(wave, at, Space::Lds, transfer, (known_lanes == lanes, addresses.origin))
        {
            tally.cost += u64::from(cycles.total);
            tally.extra_cycles += u64::from(cycles.extra);
            tally.shape.get_or_insert_with(|| tally::shape_of(addresses, lanes));
            if lanes != 0 {
                tally::widen(&mut tally.extent_bytes, extent.0, extent.1);
            }
            let is_slowest =
                tally.slowest.as_ref().is_none_or(|slowest| cycles.extra > slowest.cycles.extra);
            if let Some(row) = row.filter(|_| is_slowest) {
                tally.slowest =
                    Some(Sample { addresses: of_lanes(lanes), cycles, row, take_turns });
            }
        }
        let sure_lanes = known_lanes & !wave.registers.exec.unknown;
        if sure_lanes != known_lanes {
            footprint = self.intern(of_lanes(sure_lanes), None).0;
        }
        self.access(wave, at, transfer, footprint, addresses.origin)
    }

    pub fn record_tensor(
        &mut self,
        wave: &Wave,
        at: At,
        transfer: &Transfer,
        tile: Option<TensorTile>,
        origin: Origin,
    ) -> Option<LdsAccess> {
        self.count(wave, at, Space::Lds, transfer, (tile.is_some(), origin));
        let tile = tile?;
        let footprint = self
            .known_tiles
            .get(&tile)
            .copied()
            .unwrap_or_else(|| self.keep(Footprint::of_tile(tile)));
        self.known_tiles.insert(tile, footprint);
        self.access(wave, at, transfer, footprint, origin)
    }

    fn access(
        &mut self,
        wave: &Wave,
        at: At,
        transfer: &Transfer,
        footprint: u32,
        origin: Origin,
    ) -> Option<LdsAccess> {
        let Footprint { start_bytes, end_bytes, .. } = self.footprints[footprint as usize];
        if wave.route == Route::Forced || start_bytes >= end_bytes {
            return None;
        }
        let tally = self.tally(at, Space::Lds, transfer);
        if tally.sure_extent_bytes.as_ref().is_none_or(|extent| extent.end < end_bytes) {
            tally.highest_wave = wave.number;
        }
        tally::widen(&mut tally.sure_extent_bytes, start_bytes, end_bytes);
        Some(LdsAccess {
            at,
            wave: wave.number,
            usage: tally.usage,
            footprint,
            taint: origin.taint | wave.registers.exec.origin.taint | wave.steering,
            is_after_guess: wave.route == Route::Guessed,
        })
    }

    fn intern(&mut self, addresses: LaneAddresses, class: Service) -> (u32, Cycles) {
        let key = (addresses, class);
        if let Some(&known) = self.known_addresses.get(&key) {
            return known;
        }
        let (addresses, program) = (&key.0, self.program);
        let cycles = class.and_then(|(class, take_turns)| {
            Some(addresses.cycles(
                &program.banks.row(class, program.wave_size)?,
                take_turns,
                |same| same,
            ))
        });
        let runs = addresses.starts().map(|start| (start.into(), addresses.size_bytes.into()));
        let known = (self.keep(Footprint::of(runs)), cycles.unwrap_or_default());
        // A table is half empty after it has grown.
        self.footprint_bytes += 2 * size_of_val(&key);
        self.known_addresses.insert(key, known);
        known
    }

    fn keep(&mut self, footprint: Footprint) -> u32 {
        self.footprint_bytes += size_of_val(&footprint) + size_of_val(&footprint.cells[..]);
        self.footprints.push(footprint);
        self.footprints.len() as u32 - 1
    }
}

fn usage(transfer: &Transfer, space: Space) -> Use {
    match (transfer.access.direction, space) {
        (Direction::Atomic, _) if transfer.compares => Use::CompareAndSwap,
        (Direction::Atomic, _) => Use::Atomic,
        (Direction::Store, _)
        | (Direction::ToLds, Space::Lds)
        | (Direction::FromLds, Space::Global) => Use::Write,
        _ => Use::Read,
    }
}
