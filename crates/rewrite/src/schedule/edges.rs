//! What the code around a block brings into it, and what it counts on at its end. That code stays as
//! it is, so the block has to fit.

use foldhash::HashSet;
use gfxlens_analysis::check::{self, Entrance, Options, Order, pipe};
use gfxlens_analysis::counters::Counter;
use gfxlens_isa::{BlockId, Flags, Flow, Function, Register};
use smallvec::SmallVec;

use super::block::SCHEME;
use super::guard::{Guard, Rules, Stream, Uses, is_vector, uses};

/// No distance is longer, and `va_vdst` counts no further.
const MAX_REACH: i32 = 15;

/// Beyond this many ways out of a block, everything is taken to be needed at once.
const MAX_WAYS: usize = 2_000;

/// What may be under way on entry from another block, each with its age.
pub(super) fn inherited(
    function: &Function,
    block: BlockId,
    entrance: Entrance,
    options: &Options,
    rules: Rules,
) -> Vec<(Guard, i32)> {
    let outstanding = check::outstanding_on_entry(function, block, entrance, options);
    let counted =
        outstanding.iter().filter_map(|each| Some((Guard::of_outstanding(each)?, each.age.into())));
    let mut found: Vec<(Guard, i32)> = counted.collect();

    let others = |of: BlockId| {
        function.blocks[of].predecessors.iter().copied().filter(move |&earlier| earlier != block)
    };
    let mut ways: Vec<(BlockId, i32)> = others(block).map(|earlier| (earlier, 0)).collect();
    let mut seen: HashSet<(BlockId, i32)> = ways.iter().copied().collect();
    while let Some((earlier, mut age)) = ways.pop() {
        let instructions =
            function.instructions[function.blocks[earlier].instructions.clone()].iter();
        for instruction in
            instructions.rev().filter(|each| is_vector(each)).take((MAX_REACH - age) as usize)
        {
            let guards = rules.guards(instruction).into_iter();
            found.extend(
                guards
                    .filter(|guard| guard.stream == Stream::Slots && guard.enough > age)
                    .map(|guard| (guard, age)),
            );
            age += 1;
        }
        ways.extend(
            others(earlier)
                .map(|next| (next, age))
                .filter(|&way| age < MAX_REACH && seen.insert(way)),
        );
    }
    found
}

/// Whether `counter` may hold anything on entry, from the block's own end too.
pub(super) fn may_be_busy(
    function: &Function,
    block: BlockId,
    entrance: Entrance,
    counter: Counter,
) -> bool {
    let (mut ways, mut seen) = (vec![block], HashSet::default());
    while let Some(later) = ways.pop() {
        if later == BlockId::FIRST && entrance != Entrance::Launch {
            return true;
        }
        for &earlier in
            function.blocks[later].predecessors.iter().filter(|&&earlier| seen.insert(earlier))
        {
            let instructions =
                function.instructions[function.blocks[earlier].instructions.clone()].iter();
            let last_word = instructions.rev().find_map(|each| {
                let is_drained = SCHEME.waits(each).contains(&(counter, 0));
                (is_drained || SCHEME.counters(each).contains(&counter)).then_some(!is_drained)
            });
            match last_word {
                Some(true) => return true,
                Some(false) => {}
                None => ways.push(earlier),
            }
        }
    }
    false
}

/// How far some way out of the block has come.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Way {
    /// The slots that are sure to pass, and all vector instructions.
    slots: i32,
    vectors: i32,
    /// After a change of EXEC, a vector instruction may be skipped.
    may_skip: bool,
    has_passed_xdl: bool,
    /// For each pipe, what has aged its entries, and the least age at the exit that a wait has retired.
    aged: [i32; 4],
    retired_from: [i32; 4],
}

/// Uses of registers by the code behind the block. `None` stands for any use.
struct Consumer(Option<SmallVec<[(Register, Uses); 8]>>, Way);

pub(super) struct Exits(Vec<Consumer>);

/// What the code behind a block needs of one of its vector instructions.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// Its least age at the end.
    pub age: i32,
    /// The vector instructions behind it that would do as well, for a TRANS.
    pub vectors: i32,
}

impl Way {
    /// Later code was compiled with the orders that LLVM 24 assumes, and is judged by those.
    fn pass_vector(&mut self, instruction: &gfxlens_isa::Instruction) {
        self.slots += i32::from(!self.may_skip || instruction.opcode.stem() == "v_nop");
        self.vectors += 1;
        let count = 1 + i32::from(instruction.mnemonic().starts_with("v_wmma_scale"));
        let aged: &[usize] = match pipe(instruction) {
            Order::Xdl if std::mem::replace(&mut self.has_passed_xdl, true) => &[0, 1],
            Order::Xdl => &[1],
            Order::Trans => &[2],
            Order::F64 => &[3],
            _ => &[0, 1],
        };
        aged.iter().for_each(|&pipe| self.aged[pipe] = MAX_REACH.min(self.aged[pipe] + count));
        self.retire(MAX_REACH);
        if self.vectors >= MAX_REACH {
            (self.vectors, self.retired_from[2]) = (MAX_REACH, 0);
        }
        self.slots = self.slots.min(MAX_REACH);
    }

    fn retire(&mut self, count: i32) {
        for (from, aged) in self.retired_from.iter_mut().zip(self.aged) {
            *from = (*from).min(count - aged).max(0);
        }
    }
}

impl Exits {
    /// `pipes` are those that anything is outstanding in.
    pub fn new(function: &Function, block: BlockId, pipes: &[Stream]) -> Self {
        let retired_from =
            Stream::PIPES.map(|pipe| if pipes.contains(&pipe) { MAX_REACH } else { 0 });
        let start = Way { retired_from, ..Way::default() };
        let is_over = |way: &Way| way.slots >= MAX_REACH && way.retired_from == [0; 4];
        let (mut ways, mut seen) = (vec![(block, start)], HashSet::default());
        let mut consumers = Vec::new();
        if function.blocks[block].successors.is_empty() {
            consumers.push(Consumer(None, start));
        }
        while let Some((earlier, way)) = ways.pop() {
            for &next in function.blocks[earlier].successors.iter().filter(|&&next| next != block) {
                let mut way = way;
                if seen.len() > MAX_WAYS {
                    consumers.push(Consumer(None, way));
                    continue;
                }
                if !seen.insert((next, way)) {
                    continue;
                }
                for at in function.blocks[next].instructions.clone() {
                    let instruction = &function.instructions[at];
                    if is_over(&way) {
                        break;
                    }
                    let leaves =
                        function.flows[at] == Flow::Call || instruction.is(Flags::INDIRECT);
                    consumers.push(Consumer((!leaves).then(|| uses(instruction)), way));
                    if is_vector(instruction) {
                        way.pass_vector(instruction);
                    }
                    way.may_skip |= instruction.writes(Register::EXEC);
                    // Beyond the reach of `va_vdst`, some other instruction has surely passed.
                    way.slots = if way.vectors >= MAX_REACH { MAX_REACH } else { way.slots };
                    let waits = SCHEME
                        .waits(instruction)
                        .into_iter()
                        .filter(|wait| wait.0 == Counter::VaVdst);
                    waits.for_each(|(_, count)| way.retire(count.into()));
                }
                ways.extend((!is_over(&way)).then_some((next, way)));
            }
        }
        Self(consumers)
    }

    /// For a guard in the slots or in a pipe.
    pub fn demand(&self, guard: &Guard) -> Demand {
        let pipe = Stream::PIPES.iter().position(|&pipe| pipe == guard.stream);
        let mut demand = Demand::default();
        for Consumer(uses, way) in &self.0 {
            let age = pipe.map_or(guard.enough - way.slots, |pipe| way.retired_from[pipe]);
            if age > 0 && uses.as_ref().is_none_or(|uses| guard.is_hit_by(uses)) {
                demand = Demand {
                    age: demand.age.max(age),
                    vectors: demand.vectors.max(MAX_REACH - way.vectors),
                };
            }
        }
        demand
    }
}
