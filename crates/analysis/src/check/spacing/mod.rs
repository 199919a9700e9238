//! Rules of the form "this consumer must keep its distance from that producer".
//!
//! Each producer leaves a watch on its registers, which lives until enough has passed. Where paths
//! meet, the shorter distance counts, so every producer in range is checked on every path.

mod mfma;
mod part;
mod table;

use gfxlens_isa::{Function, Half, IdVec, InstId, Instruction, Name, Register};
use smallvec::SmallVec;

use super::finding::{Distance, Finding, Fix, Unit};
use super::kinds::Kinds;
use super::solve::{Tracker, join_lists};
use super::{Options, Severity};
use crate::span::Span;
use part::Part;
pub(super) use table::Family;
use table::{Cure, Needed, Row};

/// Two transcendentals in between are as good as any distance (rule R2).
const TRANS_THAT_CLEAR: u8 = 2;

/// A producer and a consumer whose registers overlap.
pub(super) struct Pair<'a> {
    producer: &'a Instruction,
    consumer: &'a Instruction,
    /// The producer's.
    register: Register,
    /// The consumer's.
    touched: Register,
    found: u8,
    options: &'a Options,
}

#[derive(Clone, Copy)]
pub(super) struct Watch {
    row: u8,
    register: Register,
    producer: InstId,
    /// What has passed since.
    found: u8,
    /// The most that a consumer can need.
    reach: u8,
    trans_since: u8,
}

pub(super) struct Spacing<'a> {
    function: &'a Function,
    kinds: &'a IdVec<InstId, Kinds>,
    options: &'a Options,
    rows: Vec<&'static Row>,
    /// All that begin a watch.
    producers: Kinds,
}

impl<'a> Spacing<'a> {
    pub fn new(
        function: &'a Function,
        kinds: &'a IdVec<InstId, Kinds>,
        family: Family,
        options: &'a Options,
    ) -> Self {
        let present = kinds.iter().fold(Kinds::empty(), |all, &kinds| all | kinds);
        let can_fire = |row: &&Row| {
            [row.producer, row.consumer, row.kept_only_by]
                .iter()
                .all(|&kinds| present.intersects(kinds))
                && (options.with_notes || row.severity() > Severity::Note)
        };
        let rows: Vec<&Row> =
            table::ROWS.iter().filter(|row| row.gpus.intersects(family)).filter(can_fire).collect();
        let producers = rows.iter().fold(Kinds::empty(), |all, row| all | row.producer);
        Self { function, kinds, options, rows, producers }
    }

    fn judge(&self, watch: &Watch, at: InstId) -> Option<Finding> {
        let (row, instructions) = (self.rows[usize::from(watch.row)], &self.function.instructions);
        let consumer = &instructions[at];
        let is_whole = row.touches == Part::Whole;
        let touched =
            row.touches.find(consumer, |register| is_whole || register.overlaps(watch.register))?;
        let producer = &instructions[watch.producer];
        let pair = Pair {
            producer,
            consumer,
            register: watch.register,
            touched,
            found: watch.found,
            options: self.options,
        };
        let needed = row.needed_by.map_or(watch.reach, |needed| needed(&pair, watch.reach));
        let missing = needed.checked_sub(watch.found).filter(|&missing| missing > 0)?;
        let severity =
            row.exception.and_then(|exception| exception(&pair, needed)).unwrap_or(row.severity());
        let fix = match row.cure {
            Cure::SNop => Some(Fix::SNop(missing)),
            Cure::VNop => Some(Fix::VNop(missing)),
            Cure::Insert(fix) => Some(fix),
            Cure::Move => Some(Fix::move_before(consumer)),
            Cure::None => None,
        };
        let shared = match is_whole {
            true => watch.register,
            false if watch.register == touched && touched.count <= 2 => touched,
            false => Span::of(watch.register).first_shared(Span::of(touched)),
        };
        Some(Finding {
            severity,
            producer: Some(watch.producer),
            register: part::is_real(watch.register).then_some(shared),
            distance: row.unit.map(|unit| Distance { found: watch.found, needed, unit }),
            ..Finding::new(row.rule, at, fix)
        })
    }

    /// What the instruction at `at` adds to a distance.
    fn length(&self, unit: Unit, at: InstId) -> u8 {
        let kinds = self.kinds[at];
        let counts_copies = !self.options.is_strict && kinds.contains(Kinds::COPY);
        match unit {
            Unit::WaitStates => {
                let instruction = &self.function.instructions[at];
                let is_nop = kinds.contains(Kinds::SALU) && instruction.mnemonic() == "s_nop";
                // The field has four bits.
                1 + if is_nop {
                    (instruction.integer(Name::Immediate).unwrap_or(0) & 15) as u8
                } else {
                    0
                }
            }
            Unit::ValuSlotsWithoutNops if kinds.contains(Kinds::V_NOP) => 0,
            Unit::ValuSlots | Unit::ValuSlotsWithoutNops => {
                (kinds.intersects(Kinds::VECTOR) || counts_copies).into()
            }
            Unit::SgprWrites => kinds.contains(Kinds::WRITES_SGPR).into(),
        }
    }

    /// A later matrix result stands for an earlier one under it if it needs the same distances, or if
    /// an MFMA accumulates on it and so must wait for it.
    fn supersede(&self, watch: &mut Watch, at: InstId) {
        let instructions = &self.function.instructions;
        let (earlier, later) = (&instructions[watch.producer], &instructions[at]);
        let Some(result) =
            later.register(Name::Dst).filter(|result| result.overlaps(watch.register))
        else {
            return;
        };
        let is_alike =
            std::ptr::eq(earlier.opcode, later.opcode) && earlier.modifiers == later.modifiers;
        let accumulates = || Part::Addend.find(later, |addend| addend.overlaps(watch.register));
        if is_alike || (self.options.family().intersects(Family::CDNA) && accumulates().is_some()) {
            watch.register = uncovered(watch.register, result);
        }
    }

    /// Whether a consumer of `row` may follow `at` within `reach`. Most watches would be in vain.
    #[inline]
    fn may_be_met(&self, row: &Row, at: InstId, reach: u8) -> bool {
        let end = self.kinds.end().min(at + 1 + usize::from(reach));
        row.unit != Some(Unit::WaitStates)
            || self.kinds[at + 1..end]
                .iter()
                .any(|kinds| kinds.intersects(row.consumer | Kinds::BRANCH))
    }

    fn begin_watches(&self, watches: &mut Vec<Watch>, at: InstId) {
        let (instruction, kinds) = (&self.function.instructions[at], self.kinds[at]);
        for (row, index) in
            self.rows.iter().zip(0..).filter(|(row, _)| kinds.intersects(row.producer))
        {
            if matches!(row.reach, Needed::Fixed(reach) if !self.may_be_met(row, at, reach)) {
                continue;
            }
            let reach = match row.reach {
                Needed::Fixed(distance) => distance,
                Needed::By(distance) => distance(instruction, self.options),
            };
            if reach == 0
                || (matches!(row.reach, Needed::By(_)) && !self.may_be_met(row, at, reach))
            {
                continue;
            }
            row.watches.find(instruction, |register| {
                let watch =
                    Watch { row: index, register, producer: at, found: 0, reach, trans_since: 0 };
                // A watch that no distance ends must not pile up.
                if row.unit.is_none() {
                    watches.retain(|other| (other.row, other.register) != (index, register));
                }
                watches.push(watch);
                false
            });
        }
    }
}

impl Tracker for Spacing<'_> {
    type State = Vec<Watch>;

    fn join(&self, watches: &mut Vec<Watch>, others: &Vec<Watch>) -> bool {
        let key = |watch: &Watch| {
            let Register { file, first, count, half } = watch.register;
            let mnemonic = self.function.instructions[watch.producer].mnemonic();
            (watch.row, file, first, count, half as u8, watch.reach, watch.trans_since, mnemonic)
        };
        join_lists(watches, others, key, |watch, other| {
            let is_nearer = other.found < watch.found;
            *watch = if is_nearer { *other } else { *watch };
            is_nearer
        })
    }

    fn step(&self, watches: &mut Vec<Watch>, at: InstId, findings: &mut Vec<Finding>) {
        let kinds = self.kinds[at];
        if kinds.contains(Kinds::OPAQUE) {
            return watches.clear();
        }
        // Nearly all watches are on registers that the instruction does not name.
        let named: SmallVec<[Span; 8]> = match watches.is_empty() {
            true => SmallVec::new(),
            false => {
                let operands = self.function.instructions[at].operands.iter();
                operands.filter_map(|operand| operand.register()).map(Span::of).collect()
            }
        };
        watches.retain_mut(|watch| {
            let row = self.rows[usize::from(watch.row)];
            let may_touch = || {
                let span = Span::of(Register { half: Half::Both, ..watch.register });
                !watch.register.is_vector()
                    || row.touches == Part::Whole
                    || named.iter().any(|other| other.overlaps(span))
            };
            if kinds.intersects(row.consumer)
                && !kinds.intersects(row.except)
                && may_touch()
                && let Some(finding) = self.judge(watch, at)
            {
                // Its fix would also serve the later consumers, unless it may be left out.
                let is_settled = finding.severity == row.severity()
                    && !self.options.tolerated.contains(row.rule);
                findings.push(finding);
                if is_settled {
                    return false;
                }
            }
            watch.found =
                watch.found.saturating_add(row.unit.map_or(0, |unit| self.length(unit, at)));
            watch.trans_since += u8::from(row.ends_after_trans && kinds.contains(Kinds::TRANS));
            if kinds.contains(Kinds::MATRIX) && row.is_on_matrix_result() {
                self.supersede(watch, at);
            }
            watch.found < watch.reach
                && watch.trans_since < TRANS_THAT_CLEAR
                && !kinds.intersects(row.ended_by)
                && kinds.intersects(row.kept_only_by)
                && watch.register.count > 0
        });
        if kinds.intersects(self.producers) {
            self.begin_watches(watches, at);
        }
    }
}

/// What `cover` leaves of `register` at either end.
fn uncovered(register: Register, cover: Register) -> Register {
    if !register.overlaps(cover) {
        return register;
    }
    let (own, cover) = (register.numbers(), cover.numbers());
    let first = if cover.start <= own.start { cover.end.min(own.end) } else { own.start };
    let end = if cover.end >= own.end { cover.start.max(first) } else { own.end };
    Register { first, count: (end - first) as _, ..register }
}
