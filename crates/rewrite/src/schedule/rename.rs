//! Gives the short-lived values of a block other VGPRs, so that its order is less bound by their reuse.
//!
//! The order stays, and any assignment is right in which no two values overlap. Among those, one is better if
//! each write comes long after the last use of its register: a load can then move up, and needs no wait for
//! `va_vdst`. With few registers, that decides which values get the free ones.

use std::ops::Range;

use gfxlens_isa::{NAMEABLE_VGPRS, Value as Operand};
use gfxlens_machine::{Kinds, Machine};

use super::block::{Block, Node};
use super::values::{END, Group, Value, Values};

/// The VGPRs that a function may name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VgprBudget {
    /// Those that it has already.
    pub allocated: u16,
    /// Those that it can have without losing a wave.
    pub most: u16,
    /// Those that belong to tools.
    pub reserved: Range<u16>,
}

// The gaps are in steps without stalls. They and the weights were tuned on the corpus.

/// What a write wants behind the last use of its register, and how much that counts.
const LDS_LOAD: (f32, f32) = (100.0, 3.0);
const GLOBAL_LOAD: (f32, f32) = (300.0, 3.0);
const ALU: (f32, f32) = (16.0, 1.0);

/// What a load still wants if it stands far before its first use.
const MIN_LOAD_GAP: f32 = 48.0;

/// What any write wants behind an access that reads its register.
const GAP_BEHIND_ACCESS: f32 = 40.0;

/// For each operand that needs another state of `s_set_vgpr_msb`, and for two sources in one bank.
const MSB_COST: f32 = 0.05;
const BANK_COST: f32 = 0.15;

/// Nothing moves, and no VGPR is added, for less than this.
const MOVE_COST: f32 = 0.01;

/// How often each group is offered a better place.
const PASSES: usize = 2;

/// A value with the times that its neighbours in a register are judged by.
#[derive(Clone, Copy)]
struct Stay {
    start: u32,
    end: u32,
    start_step: f32,
    end_step: f32,
    wanted_before: f32,
    wanted_behind: f32,
    weight: f32,
}

struct Allocator<'a> {
    values: &'a Values,
    budget: &'a VgprBudget,
    stays: Vec<Stay>,
    /// The steps of one iteration.
    period: f32,
    /// For each VGPR, its values in their order.
    occupants: Vec<Vec<Stay>>,
    /// For each group, how far it has moved.
    shifts: Vec<i32>,
    /// For each group, its VGPRs that are read together with one of a group: both numbers and that group.
    fellow_sources: Vec<Vec<(u16, u16, usize)>>,
    banks: i32,
}

/// `None` if an instruction could not be written with its new registers.
pub(super) fn rename(
    block: &Block,
    values: &Values,
    budget: &VgprBudget,
    machine: &Machine,
) -> Option<Block> {
    let mut allocator = Allocator::new(block, values, budget, machine);
    allocator.place_all();
    let mut renamed = vec![None; block.nodes.len()];
    for (group, shift) in values.groups.iter().zip(allocator.shifts) {
        for &(node, place) in group.operands.iter().filter(|_| shift != 0) {
            let old = block.nodes[node].described()?.instruction;
            let new = renamed[node].get_or_insert_with(|| old.clone());
            if let Operand::Register(register) = &mut new.operands[place].value {
                register.first = u16::try_from(i32::from(register.first) + shift).ok()?;
            }
        }
    }
    let node = |(node, new): (&Node, _)| match new {
        Some(instruction) => node.with(instruction, machine, &block.indent),
        None => Some(node.clone()),
    };
    Some(block.with_nodes(block.nodes.iter().zip(renamed).map(node).collect::<Option<_>>()?))
}

/// When each node would issue if nothing but the matrix unit held it up, and then the end.
fn steps(nodes: &[Node], machine: &Machine) -> Vec<f32> {
    let (mut steps, mut now, mut matrix_free) = (Vec::new(), 0.0f32, 0.0);
    for node in nodes {
        if let Some(form) = node.described().and_then(|each| machine.form(each.instruction)) {
            now = now.max(matrix_free);
            matrix_free = now + form.clocks as f32;
        }
        steps.push(now);
        now += 1.0;
    }
    steps.push(now.max(matrix_free));
    steps
}

impl<'a> Allocator<'a> {
    fn new(block: &Block, values: &'a Values, budget: &'a VgprBudget, machine: &Machine) -> Self {
        let steps = steps(&block.nodes, machine);
        let period = steps[block.nodes.len()];
        let kinds = |node: Option<usize>| {
            node.and_then(|node| block.nodes[node].described())
                .map_or(Kinds::empty(), |it| it.kinds)
        };

        let stay = |value: &Value| {
            let start_step = value.writer.map_or(0.0, |node| steps[node]);
            let lead = value.first_user.map_or(period, |node| steps[node]) - start_step;
            let of_load = |(gap, weight): (f32, f32)| ((gap - lead).max(MIN_LOAD_GAP), weight);
            let (wanted_before, weight) = match kinds(value.writer) {
                kinds if kinds.contains(Kinds::DS) => of_load(LDS_LOAD),
                kinds if kinds.contains(Kinds::VMEM) => of_load(GLOBAL_LOAD),
                _ if value.writer.is_some() => ALU,
                _ => (ALU.0, 0.0),
            };
            let is_accessed = kinds(value.last_user).intersects(Kinds::MEMORY);
            Stay {
                start: value.start,
                end: value.end,
                start_step,
                end_step: value
                    .last_user
                    .filter(|_| value.end != END)
                    .map_or(period, |node| steps[node]),
                wanted_before,
                wanted_behind: if is_accessed { GAP_BEHIND_ACCESS } else { 0.0 },
                weight,
            }
        };

        let mut sources: Vec<Vec<(u16, usize)>> = vec![Vec::new(); block.nodes.len()];
        for (index, group) in values.groups.iter().enumerate() {
            for &(node, place) in &group.operands {
                let operand =
                    block.nodes[node].described().filter(|it| it.kinds.contains(Kinds::VALU));
                let operand =
                    operand.map(|it| it.instruction.operands[place]).filter(|it| it.access.reads());
                sources[node]
                    .extend(operand.and_then(|it| it.register()).map(|it| (it.first, index)));
            }
        }
        let mut fellow_sources = vec![Vec::new(); values.groups.len()];
        for together in &sources {
            for &(own, group) in together {
                let others = together.iter().filter(|other| other.1 != group);
                fellow_sources[group].extend(others.map(|&(vgpr, other)| (own, vgpr, other)));
            }
        }
        let highest = values.all.iter().map(|value| value.vgpr + 1).chain([budget.most]).max();
        let cache = machine.timing.and_then(|timing| timing.operand_cache);
        Self {
            values,
            budget,
            stays: values.all.iter().map(stay).collect(),
            period,
            occupants: vec![Vec::new(); highest.unwrap_or(0).into()],
            shifts: vec![0; values.groups.len()],
            fellow_sources,
            banks: cache.map_or(i32::MAX, |cache| cache.vgpr_banks as i32),
        }
    }

    /// The widest groups choose first, since single values fit into any gap.
    fn place_all(&mut self) {
        let groups = &self.values.groups;
        (0..groups.len()).for_each(|group| self.place(group, 0));
        let mut movable: Vec<usize> =
            (0..groups.len()).filter(|&group| groups[group].limit > 0).collect();
        movable.sort_by_key(|&group| std::cmp::Reverse(groups[group].vgprs.len()));
        for &group in (0..PASSES).flat_map(|_| &movable) {
            self.remove(group);
            self.place(group, self.best_shift(group).unwrap_or(self.shifts[group]));
        }
    }

    fn vgpr(&self, value: usize, shift: i32) -> usize {
        (i32::from(self.values.all[value].vgpr) + shift) as usize
    }

    fn place(&mut self, group: usize, shift: i32) {
        for &value in &self.values.groups[group].values {
            let (vgpr, stay) = (self.vgpr(value, shift), self.stays[value]);
            let list = &mut self.occupants[vgpr];
            list.insert(list.partition_point(|other| other.start < stay.start), stay);
        }
        self.shifts[group] = shift;
    }

    fn remove(&mut self, group: usize) {
        for &value in &self.values.groups[group].values {
            let (vgpr, start) = (self.vgpr(value, self.shifts[group]), self.stays[value].start);
            self.occupants[vgpr].retain(|other| other.start != start);
        }
    }

    fn best_shift(&self, index: usize) -> Option<i32> {
        let group = &self.values.groups[index];
        let (first, width) = (group.vgprs.start, group.vgprs.len() as u16);
        let is_allowed = |&start: &u16| {
            let end = start + width;
            (!group.has_tuple || start % 2 == first % 2)
                && start / NAMEABLE_VGPRS == (end - 1) / NAMEABLE_VGPRS
                && (end <= self.budget.reserved.start || self.budget.reserved.end <= start)
        };
        let starts =
            (0..(group.limit.min(self.budget.most) + 1).saturating_sub(width)).filter(is_allowed);
        let shifts = starts.chain([first]).map(|start| i32::from(start) - i32::from(first));
        let costs = shifts.filter_map(|shift| Some((self.cost(index, group, shift)?, shift)));
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, shift)| shift)
    }

    /// What it adds if a group moves by `shift`. `None` if another value is in the way.
    fn cost(&self, index: usize, group: &Group, shift: i32) -> Option<f32> {
        let mut cost = 0.0;
        for &value in &group.values {
            let (list, own) = (&self.occupants[self.vgpr(value, shift)], &self.stays[value]);
            let at = list.partition_point(|other| other.start < own.start);
            let (earlier, later) = (list[..at].last(), list.get(at));
            if earlier.is_some_and(|it| it.end >= own.start)
                || later.is_some_and(|it| it.start <= own.end)
            {
                return None;
            }
            // The loop goes round, so the last is before the first.
            cost += match earlier.or(list.last()).zip(later.or(list.first())) {
                Some((earlier, later)) => {
                    self.crowding(earlier, own) + self.crowding(own, later)
                        - self.crowding(earlier, later)
                }
                None => self.crowding(own, own),
            };
        }
        let start = (i32::from(group.vgprs.start) + shift) as u16;
        let shares_bank = |&&(own, other, of): &&(u16, u16, usize)| {
            (i32::from(own) + shift - i32::from(other) - self.shifts[of]) % self.banks == 0
        };
        let changes_msb = start / NAMEABLE_VGPRS != group.vgprs.start / NAMEABLE_VGPRS;
        let is_added = start + group.vgprs.len() as u16 > self.budget.allocated;
        Some(
            cost + BANK_COST * self.fellow_sources[index].iter().filter(shares_bank).count() as f32
                + MSB_COST * f32::from(changes_msb) * group.operands.len() as f32
                + MOVE_COST * (f32::from(shift != 0) + f32::from(is_added)),
        )
    }

    /// How much `later` suffers from coming next in the register of `earlier`.
    fn crowding(&self, earlier: &Stay, later: &Stay) -> f32 {
        let round = if later.start <= earlier.start { self.period } else { 0.0 };
        let gap = later.start_step + round - earlier.end_step;
        let lack = (1.0 - gap / later.wanted_before.max(earlier.wanted_behind)).max(0.0);
        later.weight * lack * lack
    }
}
