//! From the rows of a trace to functions, with their blocks and loops.

use std::ops::Range;

use gfxlens_analysis::check::Entrance;
use gfxlens_isa::{BlockId, Disassembled, Frame, Function, IdVec, InstId, Position, Reader};
use gfxlens_machine::{Barrier, Op};
use gfxlens_object::Kernel;
use gfxlens_target::{Gpu, WaveSize};
use gfxlens_trace::{Code, Row};

use crate::functions::{Decoded, Entry};

/// The GPUs that a trace is tried on, the likeliest first.
const CANDIDATES: [&str; 11] = [
    "gfx942", "gfx950", "gfx90a", "gfx908", "gfx906", "gfx1100", "gfx1151", "gfx1201", "gfx1250",
    "gfx1030", "gfx1010",
];

/// How often a run of rows is taken to hold a further function that has no name.
const MAX_UNNAMED: usize = 16;

/// A function of which something was measured.
pub(super) struct Part<'a> {
    pub name: Option<&'a str>,
    pub lines: Vec<Disassembled<'a>>,
    pub function: Function,
    pub wave_size: WaveSize,
    /// For each instruction, its place in the rows.
    pub rows: IdVec<InstId, usize>,
    /// Whether it has an end of its own, and so is no callee.
    pub is_kernel: bool,
}

/// Where a row stands in the functions.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub part: usize,
    pub instruction: InstId,
    pub block: BlockId,
    /// Whether it is in a subroutine, of which each call has its own copy.
    pub is_shared: bool,
}

pub(super) struct Program<'a> {
    pub code: &'a Code,
    pub gpu: &'static Gpu,
    pub parts: Vec<Part<'a>>,
    /// For each row. `None` where control cannot go.
    pub sites: Vec<Option<Site>>,
}

pub(super) fn was_met(row: &Row) -> bool {
    row.hits > 0 || row.samples.count > 0
}

fn mnemonic(row: &Row) -> &str {
    row.text.split_whitespace().next().unwrap_or_default()
}

pub(super) fn op(row: &Row) -> Option<Op> {
    Op::named(mnemonic(row))
}

pub(super) fn is_barrier(row: &Row) -> bool {
    matches!(op(row), Some(Op::Barrier(Barrier::Whole | Barrier::Wait)))
}

impl<'a> Program<'a> {
    /// Reads `code` on the first GPU of that major version that has all its instructions, under their
    /// names. Failing that, on the one that has the most.
    pub fn assume(code: &'a Code, major: Option<u8>, wave_size: Option<WaveSize>) -> Option<Self> {
        let all = || CANDIDATES.into_iter().filter_map(Gpu::from_name);
        let major = major.filter(|&major| all().any(|gpu| gpu.isa_version().0 == major));
        let mut best: Option<((usize, usize), Self)> = None;
        for gpu in all().filter(|gpu| major.is_none_or(|major| major == gpu.isa_version().0)) {
            let program = Self::new(code, gpu, wave_size);
            let misfit = program.misfit();
            if misfit == (0, 0) {
                return Some(program);
            }
            if best.as_ref().is_none_or(|(least, _)| misfit < *least) {
                best = Some((misfit, program));
            }
        }
        best.map(|(_, program)| program)
    }

    /// The places that were not understood, and the instructions that this GPU has under another name.
    fn misfit(&self) -> (usize, usize) {
        let renamed = |part: &Part<'_>| {
            let pairs = part.function.instructions.iter().zip(part.rows.iter());
            pairs
                .filter(|&(each, &row)| !self.code.rows[row].text.starts_with(each.opcode.stem()))
                .count()
        };
        let gaps = self.parts.iter().map(|part| part.function.gaps.len());
        (gaps.sum(), self.parts.iter().map(renamed).sum())
    }

    pub fn new(code: &'a Code, gpu: &'static Gpu, wave_size: Option<WaveSize>) -> Self {
        let mut program = Self { code, gpu, parts: Vec::new(), sites: vec![None; code.rows.len()] };
        let wave_size =
            wave_size.filter(|&size| gpu.supports(size)).unwrap_or(gpu.default_wave_size());
        for (rows, name) in &code.functions {
            if code.rows[rows.clone()].iter().any(was_met) {
                program.add(rows.clone(), name.as_deref(), wave_size);
            }
            // What ran although nothing leads to it is a function whose name is left out.
            for _ in 0..MAX_UNNAMED {
                let is_stray =
                    |&row: &usize| program.sites[row].is_none() && was_met(&code.rows[row]);
                let Some(start) = rows.clone().find(is_stray) else { break };
                program.add(start..rows.end, name.as_deref(), wave_size);
            }
        }
        program
    }

    fn add(&mut self, range: Range<usize>, name: Option<&'a str>, wave_size: WaveSize) {
        let own = &self.code.rows[range.clone()];
        let line = |row: &'a Row| Disassembled {
            address: row.address,
            text: &row.text,
            frames: row
                .frames()
                .map(|(file, line)| Frame { file: file.into(), line, md5: None })
                .collect(),
        };
        let lines: Vec<_> = own.iter().map(line).collect();
        let symbol = Kernel::undescribed(name.unwrap_or_default());
        let entry = Entry { symbol, position: 0, entrance: Entrance::Launch, wave_size };
        let Ok(decoded) = entry.decode(&Reader::of_disassembly(&lines, self.gpu), self.gpu) else {
            return;
        };
        let Decoded { function, wave_size } = decoded;
        let row_of = |position: &Position| {
            range.start + own.partition_point(|row| Some(row.address) < position.address())
        };
        let rows: IdVec<InstId, usize> = function.positions.iter().map(row_of).collect();
        let part = self.parts.len();
        for (instruction, &row) in rows.entries() {
            let block = function.block_of(instruction);
            match &mut self.sites[row] {
                Some(site) => site.is_shared |= site.part == part,
                empty => *empty = Some(Site { part, instruction, block, is_shared: false }),
            }
        }
        let is_kernel = own.iter().any(|row| op(row) == Some(Op::End));
        self.parts.push(Part { name, lines, function, wave_size, rows, is_kernel });
    }

    /// Up to gfx9 an instruction's duration ends when the next one may start. Later, durations overlap.
    pub fn durations_add_up(&self) -> bool {
        self.gpu.isa_version().0 < 10
    }
}

impl Part<'_> {
    pub fn rows_of(&self, block: BlockId) -> impl Iterator<Item = usize> {
        self.function.blocks[block].instructions.clone().map(|at| self.rows[at])
    }

    /// How often `block` ran, by the `hits` of each row. Hints are not traced, and a barrier can count twice.
    pub fn visits(&self, code: &Code, block: BlockId, hits: impl Fn(usize) -> u64) -> u64 {
        let others = self.rows_of(block).filter(|&row| !is_barrier(&code.rows[row]));
        let most = others.map(&hits).max();
        most.or_else(|| self.rows_of(block).map(hits).max()).unwrap_or(0)
    }
}
