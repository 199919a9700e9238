//! From an order to the lines of its block, with clauses and hints.

use gfxlens_analysis::timeline::{Class, Hint, Item};
use gfxlens_machine::hazards::Cure;
use gfxlens_machine::sequences::{self, Delay, MAX_CLAUSE_INSTRUCTIONS, MAX_HINT_SKIP};
use gfxlens_machine::{Direction, Mobility, Path};

use super::block::Block;
use super::cost::Model;
use super::fit::Fitter;
use super::surroundings::Surroundings;
use crate::{Edit, Line};

/// The mode whose timeline places the hints: the ISA's counters and the default constants.
const HINT_MODE: usize = 1;

/// What the next instruction waits for, and what one does that is so many behind it.
type DelayAlu = (Delay, Option<(usize, Delay)>);

pub(super) struct Renderer<'a> {
    surroundings: &'a Surroundings<'a>,
    block: &'a Block,
    model: &'a Model,
    items: Vec<Item>,
    /// For each item, its node.
    nodes: Vec<Option<usize>>,
}

impl<'a> Renderer<'a> {
    pub fn new(
        surroundings: &'a Surroundings<'a>,
        block: &'a Block,
        model: &'a Model,
        order: &[u32],
    ) -> Self {
        let items = Fitter::settle(&model.plan, order);
        let mut order = order.iter();
        let node = |item: &Item| match item {
            Item::Op(_) | Item::Fixed(_) | Item::Mark(_) => order.next().map(|&node| node as usize),
            _ => None,
        };
        Self { surroundings, block, model, nodes: items.iter().map(node).collect(), items }
    }

    pub fn edit(&self) -> Edit {
        let (block, scheme) = (self.block, self.surroundings.code.machine.counters);
        let (hints, clauses) = (self.hints(), self.clauses());
        let mut lines = block.head.clone();
        let (mut labels, mut placed) = (block.debug_labels.iter().peekable(), 0);
        let (mut location, mut msb) = (block.location, block.msb_at_entry);
        let new = |text: String| Line::New(format!("{}{text}", block.indent));
        for (at, &item) in self.items.iter().enumerate() {
            // The fillers of an instruction have its source line.
            let starts_node = at == 0 || self.nodes[at - 1].is_some();
            if let Some(node) = self.nodes[at..].iter().flatten().next().filter(|_| starts_node) {
                let is_last = placed + 1 == block.nodes.len();
                let due = std::iter::from_fn(|| {
                    labels.next_if(|&&(before, _)| before <= placed || is_last)
                });
                lines.extend(due.map(|&(_, line)| Line::Old(line)));
                let own = block.nodes[*node].location;
                lines.extend(
                    own.filter(|_| std::mem::replace(&mut location, own) != own).map(Line::Old),
                );
                placed += 1;
            }
            lines.extend(hints[at].map(|(first, second)| new(first.spell(second))));
            lines.extend(clauses[at].map(|length| new(sequences::spell_clause(length))));
            if let Some(node) = self.nodes[at] {
                lines.extend(block.nodes[node].lines.iter().cloned());
                let extras = self.model.plan.steps[node].extras.as_ref();
                msb = extras.and_then(|extras| extras.leaves_msb).unwrap_or(msb);
                continue;
            }
            lines.push(new(match item {
                Item::Msb => {
                    let previous = std::mem::replace(&mut msb, self.msb_after(at));
                    sequences::spell_vgpr_msb(
                        if self.surroundings.states_previous_msb { previous } else { 0 },
                        msb,
                    )
                }
                Item::Wait(counter, count) => scheme.spell_wait_in_hex(counter, count),
                Item::AluWait { va_vdst, vm_vsrc } => scheme.spell_alu_counts(va_vdst, vm_vsrc),
                Item::SNop => Cure::SNop(1).spell(scheme).concat(),
                _ => Cure::VNop(1).spell(scheme).concat(),
            }));
        }
        Edit { lines: block.lines.clone(), replacement: lines }
    }

    /// The fields that the instructions up to the next switch use.
    fn msb_after(&self, at: usize) -> u8 {
        let run = (at + 1..self.items.len()).take_while(|&later| self.items[later] != Item::Msb);
        let (mut fields, mut used) = (0, 0);
        for step in
            run.filter_map(|later| self.nodes[later]).map(|node| &self.model.plan.steps[node])
        {
            fields |= step.msb & step.msb_mask & !used;
            used |= step.msb_mask;
        }
        fields
    }

    /// Where a clause starts, its length. Loads that were in one form one again where they are adjacent.
    fn clauses(&self) -> Vec<Option<usize>> {
        let kind = |at: &usize| {
            let node = &self.block.nodes[self.nodes[*at]?];
            let described = node.described().filter(|_| node.is_in_clause && !node.is_pinned)?;
            let mobility = node.mobility(self.surroundings.code.machine);
            let is_plain = matches!(mobility, Mobility::Load(_) | Mobility::Store(_));
            let access =
                described.op.memory().filter(|access| is_plain && access.path != Path::Ds)?;
            matches!(access.direction, Direction::Load | Direction::Store).then_some(access)
        };
        let mut lengths = vec![None; self.items.len()];
        let places: Vec<usize> = (0..self.items.len()).collect();
        let runs = places.chunk_by(|a, b| kind(a).is_some() && kind(a) == kind(b));
        for run in
            runs.flat_map(|run| run.chunks(MAX_CLAUSE_INSTRUCTIONS)).filter(|run| run.len() > 1)
        {
            lengths[run[0]] = Some(run.len());
        }
        lengths
    }

    /// For each item, the `s_delay_alu` before it.
    fn hints(&self) -> Vec<Option<DelayAlu>> {
        let (body, mut simulator) = (self.model.body(HINT_MODE), self.model.simulator(HINT_MODE));
        let mut late: Vec<Hint> = Vec::new();
        for _ in 0..2 {
            late.clear();
            simulator.play(body, &self.items, |hint| late.push(hint));
            simulator.play(body, self.model.rest(), |_| {});
        }
        let mut hints = vec![None::<DelayAlu>; self.items.len()];
        let mut open: Option<usize> = None;
        let clauses = self.clauses();
        for (at, id) in late.into_iter().filter_map(|hint| Some((hint.item, self.hint_id(hint)?))) {
            let is_counted =
                |item: &&Item| !matches!(item, Item::Msb | Item::AluWait { .. } | Item::Mark(_));
            let skip = |first: usize| {
                self.items[first..at].iter().filter(is_counted).count()
                    + clauses[first..at].iter().flatten().count()
            };
            match open
                .take()
                .map(|first| (first, skip(first)))
                .filter(|&(_, skip)| skip <= MAX_HINT_SKIP.into())
            {
                Some((first, skip)) => {
                    hints[first].iter_mut().for_each(|hint| hint.1 = Some((skip, id)))
                }
                None => (hints[at], open) = (Some((id, None)), Some(at)),
            }
        }
        hints
    }

    /// `None` if the producer is out of range. A WMMA counts as a TRANS.
    fn hint_id(&self, Hint { item, producer }: Hint) -> Option<Delay> {
        let body = self.model.body(HINT_MODE);
        let is_trans = |class| matches!(class, Class::Trans | Class::Matrix);
        let class = body.class(producer as usize);
        if !class.is_vector() {
            return Some(Delay::Scalar);
        }
        let earlier =
            self.items[item..].iter().chain(self.model.rest()).chain(&self.items[..item]).rev();
        let mut alike = earlier.filter(|item| match **item {
            Item::Op(at) | Item::Fixed(at) => {
                let other = body.class(at as usize);
                other.is_vector() && is_trans(other) == is_trans(class)
            }
            Item::VNop => !is_trans(class),
            _ => false,
        });
        let most = if is_trans(class) { Delay::MAX_TRANS } else { Delay::MAX_VALU };
        let index = alike
            .by_ref()
            .take(most)
            .position(|&item| item == Item::Op(producer) || item == Item::Fixed(producer))?;
        Some(if is_trans(class) { Delay::Trans(index + 1) } else { Delay::Valu(index + 1) })
    }
}
