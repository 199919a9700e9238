//! What `diff` knows of the code of one kernel. A baseline stores just this.

use flate2::Crc;
use gfxlens_analysis::timeline::HotLoop;
use gfxlens_isa::{Function, InstId};
use gfxlens_machine::{MemoryAccess, Op, Path, Work};
use gfxlens_object::{Body, Kernel};
use serde::{Deserialize, Serialize};

use super::costs::{self, Conflicts, Idioms};
use super::record::CodeFigures;
use crate::functions::{self, Visit};
use crate::memory;
use crate::regs::{self, SpillCode};
use crate::scan::ModuleScan;
use crate::sources::{Frames, Sources};
use crate::timeline::{self, Subject};

/// The names are columns of a baseline. `None` is unknown, or without a loop not applicable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Facts {
    /// Kernels with the same have the same instructions, and need no analysis.
    pub code_crc: Option<u32>,
    /// `None` if the code was not analysed.
    pub peak_live_vgprs: Option<u32>,
    /// In the order of the fields of [`SpillCode`]. `None` if there is none.
    pub spill_code_in_loops: Option<[u32; 5]>,
    pub loop_instructions: Option<usize>,
    /// As in [`HotLoop`].
    pub loop_place: Option<[usize; 3]>,
    /// In the order of the fields of [`Work`].
    pub loop_work: Option<[u64; 4]>,
    pub loop_cycles: Option<u64>,
    /// With the waves on a SIMD.
    pub loop_cycles_resident: Option<(u64, u32)>,
    /// `None` also if there is none.
    pub idioms: Option<Idioms>,
    /// This and the next are `None` also if there is none.
    pub lds_read_conflicts: Option<Conflicts>,
    pub lds_write_conflicts: Option<Conflicts>,
    /// `None` stands for `false`.
    pub has_unknown_lds_accesses: Option<bool>,
    /// The GPU that generic code was modelled on.
    pub modelled_on: Option<String>,
}

/// Gives the CRC of the code of each kernel of `module`. In a listing, all have that of the whole text.
pub(super) fn crcs<'a>(
    module: &ModuleScan<'a>,
) -> impl Fn(&Kernel) -> Option<u32> + Sync + use<'a> {
    let crc = |bytes: &[u8]| {
        let mut crc = Crc::new();
        crc.update(bytes);
        crc.sum()
    };
    let body = &module.code.body;
    let of_listing = match body {
        Body::Listing(listing) => listing.program(module.built_for).ok().map(|program| {
            let lines =
                program.statements().flat_map(|(_, each)| [each.name, " ", each.arguments, "\n"]);
            crc(lines.collect::<String>().as_bytes())
        }),
        Body::Elf(_) => None,
    };
    move |kernel| match body {
        _ if kernel.is_stub => None,
        Body::Elf(bytes) => kernel.code(bytes).map(crc),
        Body::Listing(_) => of_listing,
    }
}

impl Facts {
    /// All but the CRC. A kernel that is not wholly understood has none, and that is no notice.
    pub fn of(visit: &mut Visit<'_>) -> Self {
        let decoded = if visit.record.stub { None } else { visit.decode() };
        let Some(((reader, decoded), gpu)) = decoded.zip(visit.module.runs_on) else {
            return Self::default();
        };
        let (function, kernel) = (&decoded.function, &**visit.record);
        if !function.gaps.is_empty() {
            return Self::default();
        }
        let spill_code = functions::spill_code(function, kernel);
        let mut in_loops = SpillCode::default();
        spill_code
            .iter()
            .filter(|each| function.loop_of(each.0).is_some())
            .for_each(|each| in_loops.count(each.1));
        let SpillCode {
            spill_stores,
            spill_reloads,
            sgpr_spill_stores,
            sgpr_spill_reloads,
            agpr_copies,
        } = in_loops;
        let counts =
            [spill_stores, spill_reloads, sgpr_spill_stores, sgpr_spill_reloads, agpr_copies];
        let mut facts = Self {
            peak_live_vgprs: Some(regs::peak_live_vgprs(function, gpu)),
            spill_code_in_loops: Some(counts).filter(|&counts| counts != [0; 5]),
            modelled_on: visit
                .module
                .built_for
                .filter(|own| own.is_generic())
                .map(|_| gpu.name().into()),
            ..Self::default()
        };
        let hot = HotLoop::of(function);
        let mut on_path =
            hot.as_ref().map(|hot| hot.path.instructions(function)).unwrap_or_default();
        on_path.sort_unstable();
        let sources = Sources::new(reader, function, Frames::default());
        let built_for = visit.module.built_for.unwrap_or(gpu);
        facts.idioms = Some(costs::idioms(function, kernel, built_for, &on_path, &sources))
            .filter(|all| !all.is_empty());
        let addresses = || memory::Subject::of(visit, reader, &decoded).ok();
        let survey = memory::LazySurvey::new(function, &addresses, Frames::default());
        facts.add_conflicts(function, &survey);

        let Some(hot) = hot else { return facts };
        let has_matrix = on_path.iter().any(|&at| function.instructions[at].opcode.is_matrix());
        facts.loop_instructions = Some(if has_matrix { on_path.len() } else { hot.instructions });
        facts.loop_place = Some(hot.place);
        on_path.retain(|at| spill_code.binary_search_by_key(at, |each| each.0).is_err());
        facts.loop_work = Some(work(function, &on_path, decoded.wave_size.lanes()));
        // A loop around others can be compared only by its work.
        if hot.place[2] == 0 || facts.loop_work != Some([0; 4]) {
            let (entrance, wave_size) = (visit.entry.entrance, decoded.wave_size);
            let subject = Subject { reader, function, entrance, wave_size, gpu };
            let lds_cycles =
                if facts.has_conflicts() { survey.lds_cycles() } else { Default::default() };
            let cycles = |waves| timeline::cycles(subject, kernel, &hot.path, waves, &lds_cycles);
            let alone = cycles(1);
            facts.loop_cycles = alone.map(|(cycles, _)| cycles);
            facts.loop_cycles_resident =
                match kernel.waves_per_simd.map(|waves| waves.ceil() as u32) {
                    Some(waves @ 2..) => alone.and_then(|_| cycles(waves)),
                    _ => alone,
                };
        }
        facts
    }

    fn add_conflicts(&mut self, function: &Function, survey: &memory::LazySurvey<'_>) {
        let counted = function
            .blocks
            .iter()
            .filter(|block| block.innermost_loop.is_some() || function.loops.is_empty());
        let mut instructions =
            counted.flat_map(|block| &function.instructions[block.instructions.clone()]);
        let uses_lds =
            |access: MemoryAccess| access.path == Path::Ds && !access.spaces().is_empty();
        if !instructions.any(|each| Op::of(each).memory().is_some_and(uses_lds)) {
            return;
        }
        let (found, has_unknown) = survey
            .get()
            .map_or(([None, None], true), |found| costs::conflicts(function, &found.accesses));
        [self.lds_read_conflicts, self.lds_write_conflicts] = found;
        self.has_unknown_lds_accesses = has_unknown.then_some(true);
    }

    pub fn has_conflicts(&self) -> bool {
        self.lds_read_conflicts.is_some() || self.lds_write_conflicts.is_some()
    }

    /// Drops what another version of gfxlens may have worked out differently.
    pub fn forget_models(&mut self) {
        (self.loop_cycles, self.loop_cycles_resident) = (None, None);
    }

    /// `None` if the code was not analysed.
    pub fn figures(&self) -> Option<CodeFigures> {
        let [spill_stores, spill_reloads, sgpr_spill_stores, sgpr_spill_reloads, agpr_copies] =
            self.spill_code_in_loops.unwrap_or_default();
        let (loop_cycles_resident, loop_resident_waves_per_simd) =
            self.loop_cycles_resident.unzip();
        Some(CodeFigures {
            peak_live_vgprs: self.peak_live_vgprs?,
            in_loops: SpillCode {
                spill_stores,
                spill_reloads,
                sgpr_spill_stores,
                sgpr_spill_reloads,
                agpr_copies,
            },
            loop_instructions: self.loop_instructions,
            loop_cycles: self.loop_cycles,
            loop_cycles_resident,
            loop_resident_waves_per_simd,
        })
    }
}

fn work(function: &Function, instructions: &[InstId], lanes: u32) -> [u64; 4] {
    let mut work = Work::default();
    instructions.iter().for_each(|&at| work.add(&function.instructions[at], lanes));
    [work.matrix_products, work.global_bytes, work.lds_bytes, work.float_results]
}
