//! Rules of the form "this consumer must keep its distance from that producer".

use gfxlens_isa::{Name, Register};

use super::cure::Cure;
use super::operands::{Operands, is_real};
use super::{Pace, Reason, Requirement, Rule, Severity};
use crate::effects::Described;
use crate::kinds::Kinds;
use crate::machine::Machine;
use crate::queue::Queue;
use crate::span::Span;

/// No rule asks for more. The result of a 16-pass MFMA on gfx950 needs this many.
pub const MAX_WAIT_STATES: u8 = 20;

/// A producer and a consumer whose registers overlap.
pub(crate) struct Pair<'a> {
    pub machine: &'a Machine,
    pub producer: Described<'a>,
    pub consumer: Described<'a>,
    /// The producer's.
    pub register: Register,
    /// The consumer's.
    pub touched: Register,
    /// What lies between them.
    pub found: u8,
}

/// What lies between a producer and a consumer.
#[derive(Clone, Copy, Debug)]
pub struct Passed {
    /// In the queue of the rule.
    pub found: u8,
    /// In time, where the rule `is_paced`.
    pub pace: Pace,
    /// Whether a wait for the producer's completion has, where the rule `is_excused_by_completion`.
    pub is_complete: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Needed {
    Fixed(u8),
    /// By the producer.
    By(fn(Described<'_>, &Machine) -> u8),
}

#[derive(Clone, Copy, Debug)]
enum Curing {
    /// The nops of its queue.
    Nops,
    Move,
    Insert(Cure),
    None,
}

/// A row of a GPU's table. The names and sources of the rules are in the catalogue.
#[derive(Clone, Copy, Debug)]
pub struct SpacingRule {
    /// The rule that it is a case of. `None` for a caution that only the scheduler heeds.
    pub rule: Option<Rule>,
    /// The instructions that it starts at.
    pub producer: Kinds,
    /// The operands of those.
    pub watches: Operands,
    /// The instructions that must keep their distance.
    pub consumer: Kinds,
    except: Kinds,
    /// The operands of those.
    pub touches: Operands,
    /// The distance that a consumer needs, unless `needed_by` lowers it.
    reach: Needed,
    needed_by: Option<fn(&Pair<'_>, u8) -> u8>,
    /// What the distance counts.
    pub queue: Queue,
    /// Whether no distance is enough, so that only `ended_by` ends it.
    pub is_endless: bool,
    /// The instructions after which it no longer holds.
    pub ended_by: Kinds,
    /// Further instructions that end it, where their kinds do not tell.
    ended_if: Option<fn(Described<'_>, &Machine) -> bool>,
    /// It holds only once one of these has passed.
    pub armed_by: Kinds,
    /// Any instruction but these ends it.
    pub kept_only_by: Kinds,
    /// The transcendentals that are as good as any distance, if some number is.
    pub ending_trans: Option<u8>,
    curing: Curing,
    lowered: Option<Severity>,
    /// Another severity, by the pair and the distance that it needs.
    exception: Option<fn(&Pair<'_>, u8) -> Option<Severity>>,
    /// A lower severity for the cases that LLVM pads, that AMD's guide does not ask for, and that AMD's own
    /// kernels break. Whoever reorders code still keeps those.
    excuse: Option<fn(&Pair<'_>, u8) -> Option<Severity>>,
    /// Whether it is only a warning if the distance is enough in time.
    pub is_paced: bool,
    /// Whether it is only a warning once the producer, an access, is complete.
    pub is_excused_by_completion: bool,
    /// Whether a register is wholly excused once the SALU has rewritten it.
    pub is_excused_by_rewrite: bool,
}

/// A requirement that a consumer does not meet.
#[derive(Clone, Copy, Debug)]
pub struct Unmet {
    /// The distance that it needs.
    pub needed: u8,
    /// The rule's own, or that of one of its exceptions.
    pub severity: Severity,
    /// What to insert before the consumer, if that helps.
    pub cure: Option<Cure>,
    /// The first register that the two share, if the rule is about one.
    pub register: Option<Register>,
}

/// A rule in wait states, which `s_nop` cures.
pub(crate) const fn states(
    rule: Rule,
    producer: (Kinds, Operands),
    consumer: (Kinds, Operands),
    reach: Needed,
) -> SpacingRule {
    SpacingRule {
        rule: Some(rule),
        producer: producer.0,
        watches: producer.1,
        consumer: consumer.0,
        except: Kinds::empty(),
        touches: consumer.1,
        reach,
        needed_by: None,
        queue: Queue::WaitStates,
        is_endless: false,
        ended_by: Kinds::empty(),
        ended_if: None,
        armed_by: Kinds::empty(),
        kept_only_by: Kinds::ANY,
        ending_trans: None,
        curing: Curing::Nops,
        lowered: None,
        exception: None,
        excuse: None,
        is_paced: false,
        is_excused_by_completion: false,
        is_excused_by_rewrite: false,
    }
}

/// A rule in VALU slots, which `v_nop` cures.
pub(crate) const fn slots(
    rule: Rule,
    producer: (Kinds, Operands),
    consumer: (Kinds, Operands),
    reach: Needed,
) -> SpacingRule {
    states(rule, producer, consumer, reach).counted_in(Queue::ValuSlots)
}

/// A rule that holds at any distance, until one of `ended_by`.
pub(crate) const fn until(
    rule: Rule,
    producer: (Kinds, Operands),
    consumer: (Kinds, Operands),
    ended_by: Kinds,
) -> SpacingRule {
    SpacingRule {
        is_endless: true,
        curing: Curing::None,
        ended_by,
        ..states(rule, producer, consumer, Needed::Fixed(1))
    }
}

impl SpacingRule {
    pub(crate) const fn except(self, except: Kinds) -> Self {
        Self { except, ..self }
    }

    pub(crate) const fn reaching(self, reach: Needed) -> Self {
        Self { reach, ..self }
    }

    pub(crate) const fn by(self, needed: fn(&Pair<'_>, u8) -> u8) -> Self {
        Self { needed_by: Some(needed), ..self }
    }

    pub(crate) const fn unless(self, exception: fn(&Pair<'_>, u8) -> Option<Severity>) -> Self {
        Self { exception: Some(exception), ..self }
    }

    pub(crate) const fn excused(self, excuse: fn(&Pair<'_>, u8) -> Option<Severity>) -> Self {
        Self { excuse: Some(excuse), ..self }
    }

    pub(crate) const fn excused_by_pace(self) -> Self {
        Self { is_paced: true, ..self }
    }

    pub(crate) const fn excused_by_completion(self) -> Self {
        Self { is_excused_by_completion: true, ..self }
    }

    pub(crate) const fn excused_by_rewrite(self) -> Self {
        Self { is_excused_by_rewrite: true, ..self }
    }

    pub(crate) const fn ended_if(self, ends: fn(Described<'_>, &Machine) -> bool) -> Self {
        Self { ended_if: Some(ends), ..self }
    }

    pub(crate) const fn only_across(self, armed_by: Kinds) -> Self {
        Self { armed_by, ..self }
    }

    pub(crate) const fn lowered_to(self, severity: Severity) -> Self {
        Self { lowered: Some(severity), ..self }
    }

    pub(crate) const fn counted_in(self, queue: Queue) -> Self {
        Self { queue, ..self }
    }

    pub(crate) const fn ended_by(self, ended_by: Kinds) -> Self {
        Self { ended_by, ..self }
    }

    pub(crate) const fn cured_by(self, cure: Cure) -> Self {
        Self { curing: Curing::Insert(cure), ..self }
    }

    pub(crate) const fn cured_by_a_move(self) -> Self {
        Self { curing: Curing::Move, ..self }
    }

    /// The same case without a finding.
    pub(crate) const fn as_caution(self) -> Self {
        Self { rule: None, ..self }
    }

    pub(crate) const fn kept_only_by(self, kept_only_by: Kinds) -> Self {
        Self { kept_only_by, ..self }
    }

    pub(crate) const fn ended_by_trans(self, count: u8) -> Self {
        Self { ending_trans: Some(count), ..self }
    }

    /// That of its findings, but for exceptions. `None` for a caution.
    pub fn severity(&self) -> Option<Severity> {
        self.rule.map(|rule| self.lowered.unwrap_or(rule.about().severity))
    }

    /// Whether an instruction of `kinds` is one of its consumers.
    #[inline]
    pub fn has_consumer(&self, kinds: Kinds) -> bool {
        kinds.intersects(self.consumer) && !kinds.intersects(self.except)
    }

    /// Whether it no longer holds behind `described`, whatever the distance.
    #[inline]
    pub fn ends_at(&self, machine: &Machine, described: Described<'_>) -> bool {
        described.kinds.intersects(self.ended_by)
            || !described.kinds.intersects(self.kept_only_by)
            || self.ended_if.is_some_and(|ends| ends(described, machine))
    }

    /// Whether it is about the result of a matrix instruction, which a later one can take over.
    pub fn is_on_matrix_result(&self) -> bool {
        self.producer.intersects(Kinds::MATRIX.union(Kinds::XDL))
            && self.watches == Operands::Named(Name::Dst)
    }

    /// The most that a consumer of `producer` can need. It is 0 if the rule does not apply.
    #[inline]
    pub fn reach(&self, machine: &Machine, producer: Described<'_>) -> u8 {
        match self.reach {
            Needed::Fixed(distance) => distance,
            Needed::By(distance) => distance(producer, machine),
        }
    }

    /// Calls `visit` with what it asks for each register of `producer`, which is one of its producers.
    /// `age` is its [`reach`](Self::reach).
    pub fn for_each_requirement(
        &'static self,
        age: u8,
        producer: Described<'_>,
        mut visit: impl FnMut(Requirement),
    ) {
        debug_assert!(self.queue != Queue::WaitStates || age <= MAX_WAIT_STATES);
        if age > 0 {
            self.watches.find(producer, |register| {
                visit(Requirement {
                    register,
                    queue: self.queue,
                    age,
                    reason: Reason::Spacing(self),
                });
                false
            });
        }
    }

    /// `None` if `consumer` may stand where so much has passed since `producer`, whose `requirement`
    /// this rule has made. Without `excuses`, all that LLVM pads keeps the rule's severity.
    pub fn judge(
        &self,
        machine: &Machine,
        requirement: &Requirement,
        [producer, consumer]: [Described<'_>; 2],
        Passed { found, pace, is_complete }: Passed,
        excuses: bool,
    ) -> Option<Unmet> {
        let (register, is_whole) = (requirement.register, self.touches == Operands::Whole);
        let touched =
            self.touches.find(consumer, |touched| is_whole || touched.overlaps(register))?;
        let pair = Pair { machine, producer, consumer, register, touched, found };
        let needed =
            self.needed_by.map_or(requirement.age, |needed| needed(&pair, requirement.age));
        let missing = needed.checked_sub(found).filter(|&missing| missing > 0)?;
        let exception = self.exception.and_then(|exception| exception(&pair, needed));
        let is_past = is_complete || (self.is_paced && pace.passed >= needed);
        let excuse = self.excuse.and_then(|excuse| excuse(&pair, needed));
        let excuse = excuse.or(is_past.then_some(Severity::Warning)).filter(|_| excuses);
        let cure = match self.curing {
            Curing::Nops if self.queue == Queue::WaitStates => Some(Cure::SNop(missing)),
            Curing::Nops => Some(Cure::VNop(missing)),
            Curing::Insert(cure) => Some(cure),
            Curing::Move => Some(Cure::move_before(consumer.instruction)),
            Curing::None => None,
        };
        let shared = if is_whole || (register == touched && touched.count <= 2) {
            register
        } else {
            Span::of(register).first_shared(Span::of(touched))
        };
        Some(Unmet {
            needed,
            severity: excuse.or(exception).or(self.severity())?,
            cure,
            register: is_real(register).then_some(shared),
        })
    }
}

impl Pair<'_> {
    /// Whether the consumer reads the producer's register in an operand whose name `is_meant`.
    pub fn is_read_as(&self, is_meant: impl Fn(Name) -> bool) -> bool {
        self.consumer.instruction.operands.iter().any(|operand| {
            is_meant(operand.name)
                && operand.access.reads()
                && operand.register().is_some_and(|source| source.overlaps(self.register))
        })
    }
}

/// LLVM takes the two halves of a VGPR for different registers.
pub(crate) fn other_half(pair: &Pair<'_>, _needed: u8) -> Option<Severity> {
    let is_same = |(other, _): (Register, _)| Span::of(other).overlaps(Span::of(pair.register));
    (!pair.consumer.instruction.accesses().any(is_same)).then_some(Severity::Note)
}
