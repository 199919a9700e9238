//! From an order to the lines of its block, with clauses and hints.

use gfxlens_analysis::counters::Counter;
use gfxlens_analysis::timeline::{Class, Hint, Item, MAX_HINT_SKIP};
use gfxlens_isa::{Flags, Function};

use super::block::{Block, SCHEME};
use super::cost::Model;
use super::fit::Fitter;
use super::graph::Traffic;
use crate::{Edit, Line};

/// The most instructions in a clause, and the furthest VALU and TRANS that a hint can name.
const MAX_CLAUSE: usize = 63;
const MAX_VALU_DEP: usize = 4;
const MAX_TRANS_DEP: usize = 3;

/// The mode whose timeline places the hints: the ISA's counters and the default constants.
const HINT_MODE: usize = 1;

pub(super) struct Renderer<'a> {
    function: &'a Function,
    block: &'a Block,
    model: &'a Model,
    items: Vec<Item>,
    /// For each item, its node.
    nodes: Vec<Option<usize>>,
}

impl<'a> Renderer<'a> {
    pub fn new(function: &'a Function, block: &'a Block, model: &'a Model, order: &[u32]) -> Self {
        let items = Fitter::settle(&model.plan, order);
        let mut order = order.iter();
        let node = |item: &Item| match item {
            Item::Op(_) | Item::Fixed(_) | Item::Mark(_) => order.next().map(|&node| node as usize),
            _ => None,
        };
        Self { function, block, model, nodes: items.iter().map(node).collect(), items }
    }

    pub fn edit(&self) -> Edit {
        let block = self.block;
        let (hints, clauses) = (self.hints(), self.clauses());
        let mut lines = block.head.clone();
        let (mut labels, mut placed) = (block.debug_labels.iter().peekable(), 0);
        let (mut location, mut msb) = (block.location, block.msb_at_entry);
        let new = |text: String| Line::New(format!("{}{text}", block.indent));
        for (at, &item) in self.items.iter().enumerate() {
            // The fillers of an instruction have its source line.
            let starts_node = at == 0 || self.nodes[at - 1].is_some();
            if let Some(node) = self.nodes[at..].iter().flatten().next().filter(|_| starts_node) {
                let due = std::iter::from_fn(|| labels.next_if(|&&(before, _)| before <= placed));
                lines.extend(due.map(|&(_, line)| Line::Old(line)));
                let own = block.nodes[*node].location;
                lines.extend(
                    own.filter(|_| std::mem::replace(&mut location, own) != own).map(Line::Old),
                );
                placed += 1;
            }
            lines.extend(hints[at].clone().map(new));
            lines.extend(clauses[at].map(|length| new(format!("s_clause {:#x}", length - 1))));
            if let Some(node) = self.nodes[at] {
                lines.extend(block.nodes[node].lines.iter().cloned());
                let extras = self.model.plan.steps[node].extras.as_ref();
                msb = extras.and_then(|extras| extras.leaves_msb).unwrap_or(msb);
                continue;
            }
            lines.push(new(match item {
                Item::Msb => {
                    let fields = self.msb_after(at);
                    format!(
                        "s_set_vgpr_msb {:#x}",
                        u16::from_be_bytes([std::mem::replace(&mut msb, fields), fields])
                    )
                }
                Item::Wait(counter, count) => format!("s_wait_{} {count:#x}", SCHEME.name(counter)),
                Item::AluWait { va_vdst, vm_vsrc } => {
                    let fields =
                        [(Counter::VaVdst, va_vdst), (Counter::VmVsrc, vm_vsrc)].into_iter();
                    let spelt = fields.filter_map(|(counter, count)| {
                        Some(format!(" depctr_{}({})", SCHEME.name(counter), count?))
                    });
                    format!("s_wait_alu{}", spelt.collect::<String>())
                }
                Item::SNop => "s_nop 0".into(),
                _ => "v_nop".into(),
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
            let instruction = &self.function.instructions
                [node.instruction.filter(|_| node.is_in_clause && !node.is_pinned)?];
            let is_load = match Traffic::of(instruction) {
                Traffic::Load(_) => true,
                Traffic::Store(_) if !instruction.is(Flags::VALU) => false,
                _ => return None,
            };
            let unit = instruction.mnemonic().split('_').next().filter(|&unit| unit != "ds")?;
            Some((unit, is_load))
        };
        let mut lengths = vec![None; self.items.len()];
        let places: Vec<usize> = (0..self.items.len()).collect();
        let runs = places.chunk_by(|a, b| kind(a).is_some() && kind(a) == kind(b));
        for run in runs.flat_map(|run| run.chunks(MAX_CLAUSE)).filter(|run| run.len() > 1) {
            lengths[run[0]] = Some(run.len());
        }
        lengths
    }

    /// For each item, the `s_delay_alu` before it.
    fn hints(&self) -> Vec<Option<String>> {
        let (body, mut player) = (self.model.body(HINT_MODE), self.model.player(HINT_MODE));
        let mut late: Vec<Hint> = Vec::new();
        for _ in 0..2 {
            late.clear();
            player.play(body, &self.items, |hint| late.push(hint));
            player.play(body, self.model.rest(), |_| {});
        }
        let mut texts = vec![None::<String>; self.items.len()];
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
                    let skip = if skip == 1 { "NEXT".into() } else { format!("SKIP_{}", skip - 1) };
                    texts[first]
                        .iter_mut()
                        .for_each(|text| *text += &format!(" | instskip({skip}) | instid1({id})"));
                }
                None => (texts[at], open) = (Some(format!("s_delay_alu instid0({id})")), Some(at)),
            }
        }
        texts
    }

    /// `None` if the producer is out of range. A WMMA counts as a TRANS.
    fn hint_id(&self, Hint { item, producer }: Hint) -> Option<String> {
        let body = self.model.body(HINT_MODE);
        let is_trans = |class| matches!(class, Class::Trans | Class::Matrix);
        let class = body.class(producer as usize);
        if !class.is_vector() {
            return Some("SALU_CYCLE_1".into());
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
        let (name, most) = if is_trans(class) {
            ("TRANS32_DEP", MAX_TRANS_DEP)
        } else {
            ("VALU_DEP", MAX_VALU_DEP)
        };
        let index = alike
            .by_ref()
            .take(most)
            .position(|&item| item == Item::Op(producer) || item == Item::Fixed(producer))?;
        Some(format!("{name}_{}", index + 1))
    }
}
