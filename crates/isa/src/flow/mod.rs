//! From a list of instructions to a function: blocks, loops and true register numbers.

mod calls;
mod loops;
mod msb;
mod solve;
mod subroutines;

pub use solve::Worklist;

use smallvec::SmallVec;

use crate::function::{Block, Flow, Function, Gap, GapKind, Position};
use crate::id::{BlockId, IdVec, InstId};
use crate::instruction::Instruction;
use crate::opcode::Flags;
use crate::operand::Name;
use crate::register::{File, Register};
use crate::table::Isa;

/// How far behind an `s_getpc` its result is still taken to be worked on. It is twice LLVM's longest such
/// sequence, since hand-written code has longer ones.
pub const MAX_PC_SEQUENCE_INSTRUCTIONS: usize = 16;

/// Where the calling convention keeps the address to return to.
const RETURN_ADDRESS: Register = Register::new(File::Sgpr, 30, 2);

/// Where a branch or call goes.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// To an instruction, or with the number of instructions to the function's end.
    Inside(usize),
    Outside,
    /// To a label that is not in the function.
    Undefined,
    /// Into the middle of an instruction.
    Between,
    Unknown,
}

/// What a reader has found, dead code included. Targets and gaps carry an instruction's index.
pub(crate) struct Draft {
    pub instructions: Vec<Instruction>,
    pub positions: Vec<Position>,
    /// Empty for machine code.
    pub statements: Vec<gfxlens_asm::StatementId>,
    pub targets: Vec<(usize, Target)>,
    pub gaps: Vec<(usize, Gap)>,
}

/// The `s_getpc` from which the indirect branch or call at `at` may have computed its target.
pub(crate) fn get_pc_before(instructions: &[Instruction], at: usize) -> Option<usize> {
    let address = instructions[at].operands.last()?.register()?;
    let earlier = (at.saturating_sub(MAX_PC_SEQUENCE_INSTRUCTIONS)..at).rev();
    let is_start =
        |index: usize| instructions[index].is(Flags::GET_PC) && instructions[index].writes(address);
    let mut stops =
        earlier.filter(|&index| is_start(index) || instructions[index].is(Flags::BARRIER));
    let nearest = stops.next()?;
    if is_start(nearest) {
        return Some(nearest);
    }
    let start = stops.next().filter(|&index| is_start(index))?;
    (instructions[nearest] == instructions[at] && splits_by_sign(&instructions[start..nearest]))
        .then_some(start)
}

/// Whether a long branch tests the sign of its distance, and has one `s_setpc` that subtracts and one that
/// adds. Tensile writes them so. Both go to the same place.
pub(crate) fn splits_by_sign(sequence: &[Instruction]) -> bool {
    const NAMES: [&str; 4] = ["s_cmp_ge_i32", "s_cbranch_scc1", "s_abs_i32", "s_sub_u32"];
    sequence.windows(NAMES.len()).any(|run| run.iter().map(Instruction::mnemonic).eq(NAMES))
}

impl Draft {
    pub fn with_capacity(instructions: usize) -> Self {
        Self {
            instructions: Vec::with_capacity(instructions),
            positions: Vec::with_capacity(instructions),
            statements: Vec::new(),
            targets: Vec::new(),
            gaps: Vec::new(),
        }
    }

    pub fn finish(self, isa: &Isa) -> Function {
        self.finish_with(isa, |_, _| {})
    }

    /// `place` can add to each gap of a listing where its statement was written.
    pub fn finish_with(
        mut self,
        isa: &Isa,
        place: impl Fn(gfxlens_asm::StatementId, &mut Gap),
    ) -> Function {
        let copied = subroutines::copy_to_calls(&self);
        let has_subroutines = copied.is_some();
        self = copied.unwrap_or(self);
        let mut flows = self.flows();
        let is_reached = reached(&flows);
        self.gaps.retain(|&(at, _)| is_reached.get(at) == Some(&true));
        self.gaps.sort_by_key(|&(at, _)| at);
        let open_ends = self.open_ends(&flows, &is_reached);
        for (at, gap) in &mut self.gaps {
            self.statements.get(*at).into_iter().for_each(|&statement| place(statement, gap));
        }
        if is_reached.contains(&false) {
            self.drop_dead_code(&mut flows, &is_reached);
        }
        let mut function = Function {
            blocks: blocks(&flows),
            instructions: self.instructions.into(),
            positions: self.positions.into(),
            statements: self.statements.into(),
            flows: flows.into(),
            gaps: self.gaps.into_iter().map(|(_, gap)| gap).collect(),
            open_ends,
            has_subroutines,
            ..Function::default()
        };
        loops::find(&mut function);
        if isa.dialect.has_vgpr_msb {
            msb::resolve(&mut function);
        }
        calls::mark(&mut function);
        if isa.dialect.major < 10 {
            mark_gpr_indexing(&mut function.instructions);
        }
        debug_assert_eq!(function.order.len(), function.blocks.len(), "every block can be reached");
        debug_assert_eq!(function.positions.len(), function.instructions.len());
        function
    }

    fn flows(&mut self) -> Vec<Flow> {
        let count = self.instructions.len();
        let plain = |instruction: &Instruction| {
            if instruction.is(Flags::RETURN) { Flow::Exit } else { Flow::Next }
        };
        let mut flows: Vec<Flow> = self.instructions.iter().map(plain).collect();
        for &(at, target) in &self.targets {
            let instruction = &self.instructions[at];
            let (is_call, falls_through) =
                (instruction.is(Flags::CALL), !instruction.is(Flags::BARRIER));
            let kind = if matches!(target, Target::Undefined) {
                GapKind::UndefinedLabel
            } else {
                GapKind::UnknownTarget
            };
            let mut gap = |cause: &str| {
                let (position, cause) =
                    (self.positions[at], format!("{} {cause}", instruction.mnemonic()));
                self.gaps.push((at, Gap::new(position, kind, cause)));
            };
            let leaves = if falls_through { Flow::Next } else { Flow::Exit };
            flows[at] = match target {
                Target::Between => {
                    gap("goes to a place that is not an instruction of this function");
                    if is_call { Flow::Call } else { leaves }
                }
                _ if is_call => Flow::Call,
                // LLVM branches to the very end for code that it knows to be unreachable.
                Target::Inside(index) if index == count => leaves,
                Target::Inside(index) if falls_through => Flow::Branch(InstId::new(index)),
                Target::Inside(index) => Flow::Jump(InstId::new(index)),
                Target::Unknown if instruction.register(Name::Src0) == Some(RETURN_ADDRESS) => {
                    Flow::Exit
                }
                Target::Undefined => {
                    gap("goes to a label that this function does not define");
                    leaves
                }
                Target::Outside | Target::Unknown => {
                    gap(
                        "goes to a place that is not an instruction of this function, or is not known",
                    );
                    leaves
                }
            };
        }
        flows
    }

    /// In order, and numbered as they will be without the dead code.
    fn open_ends(&self, flows: &[Flow], is_reached: &[bool]) -> Vec<InstId> {
        let count = flows.len();
        let to_end = self.targets.iter().filter_map(|&(at, target)| {
            (matches!(target, Target::Inside(index) if index == count) && flows[at] != Flow::Call)
                .then_some(at)
        });
        let falls = |flow: &&Flow| !matches!(flow, Flow::Jump(_) | Flow::Exit);
        let last = flows.last().filter(falls).map(|_| count - 1);
        let mut ends: Vec<usize> = to_end.chain(last).filter(|&at| is_reached[at]).collect();
        ends.sort_unstable();
        ends.dedup();
        let (mut counted, mut kept) = (0, 0);
        let renumber = |at: usize| {
            kept += is_reached[counted..at].iter().filter(|&&is_kept| is_kept).count();
            counted = at;
            InstId::new(kept)
        };
        ends.into_iter().map(renumber).collect()
    }

    fn drop_dead_code(&mut self, flows: &mut Vec<Flow>, is_reached: &[bool]) {
        fn keep<T>(items: &mut Vec<T>, is_reached: &[bool]) {
            let mut verdicts = is_reached.iter();
            items.retain(|_| verdicts.next() == Some(&true));
        }
        let count_before = |count: &mut usize, &kept: &bool| {
            Some(std::mem::replace(count, *count + usize::from(kept)))
        };
        let new_index: Vec<usize> = is_reached.iter().scan(0, count_before).collect();
        keep(&mut self.instructions, is_reached);
        keep(&mut self.positions, is_reached);
        keep(&mut self.statements, is_reached);
        keep(flows, is_reached);
        for flow in flows {
            if let Flow::Jump(target) | Flow::Branch(target) = flow {
                *target = InstId::new(new_index[target.index()]);
            }
        }
    }
}

/// A kernel has no caller, so what looks like a return is a jump to an unknown place.
pub(crate) fn forbid_returns(function: &mut Function) {
    for last in function.blocks.iter().map(Block::last) {
        let (jump, position) = (&function.instructions[last], function.positions[last]);
        if function.flows[last] == Flow::Exit
            && jump.register(Name::Src0) == Some(RETURN_ADDRESS)
            && jump.is(Flags::INDIRECT)
        {
            let cause = format!("{} goes to a place that is not known", jump.mnemonic());
            function.gaps.push(Gap::new(position, GapKind::UnknownTarget, cause));
        }
    }
}

fn reached(flows: &[Flow]) -> Vec<bool> {
    let mut is_reached = vec![false; flows.len()];
    let mut starts = vec![0];
    while let Some(start) = starts.pop() {
        for at in start..flows.len() {
            if std::mem::replace(&mut is_reached[at], true) {
                break;
            }
            if let Flow::Jump(target) | Flow::Branch(target) = flows[at] {
                starts.push(target.index());
            }
            if matches!(flows[at], Flow::Jump(_) | Flow::Exit) {
                break;
            }
        }
    }
    is_reached
}

fn blocks(flows: &[Flow]) -> IdVec<BlockId, Block> {
    let mut starts = vec![0, flows.len()];
    for (at, flow) in flows.iter().enumerate() {
        match *flow {
            Flow::Jump(target) | Flow::Branch(target) => starts.extend([target.index(), at + 1]),
            Flow::Exit => starts.push(at + 1),
            Flow::Next | Flow::Call => {}
        }
    }
    starts.sort_unstable();
    starts.dedup();

    let count = starts.len() - 1;
    let block = |(index, range): (usize, &[usize])| {
        let next = (index + 1 < count).then(|| BlockId::new(index + 1));
        let at = |target: InstId| {
            Some(BlockId::new(starts.partition_point(|&start| start < target.index())))
        };
        let successors = match flows[range[1] - 1] {
            Flow::Next | Flow::Call => [next, None],
            Flow::Jump(target) => [at(target), None],
            Flow::Branch(target) => [next, at(target).filter(|&block| Some(block) != next)],
            Flow::Exit => [None, None],
        };
        let successors = successors.into_iter().flatten().collect();
        Block {
            instructions: InstId::new(range[0]).until(InstId::new(range[1])),
            successors,
            predecessors: SmallVec::new(),
            innermost_loop: None,
        }
    };
    let mut blocks: IdVec<BlockId, Block> = starts.windows(2).enumerate().map(block).collect();
    for index in blocks.ids() {
        for successor in blocks[index].successors.clone() {
            blocks[successor].predecessors.push(index);
        }
    }
    blocks
}

/// Between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`, M0 is added to the numbers of VGPRs.
fn mark_gpr_indexing(instructions: &mut [Instruction]) {
    // The mode has a bit for each of three sources, and then one for the result.
    let of_mode = |mode: Option<i64>| {
        let mut flags = Flags::INDEXED;
        flags.set(Flags::INDEXES_SOURCES, mode.is_none_or(|mode| mode & 0b0111 != 0));
        flags.set(Flags::INDEXES_RESULT, mode.is_none_or(|mode| mode & 0b1000 != 0));
        flags
    };
    let mut marks = Flags::empty();
    for instruction in instructions {
        if instruction.is(Flags::PINNED) {
            marks = match instruction.mnemonic() {
                "s_set_gpr_idx_on" => of_mode(instruction.integer(Name::Src1)),
                "s_set_gpr_idx_mode" if !marks.is_empty() => {
                    of_mode(instruction.integer(Name::Immediate))
                }
                "s_set_gpr_idx_off" => Flags::empty(),
                _ => marks,
            };
        }
        if instruction.is(Flags::VALU) {
            instruction.flags |= marks;
        }
    }
}
