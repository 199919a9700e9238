//! Where a cure goes: before its consumer, or before what must stay with that.

use foldhash::HashMap;
use gfxlens_analysis::Code;
use gfxlens_analysis::check::{Cure, Finding};
use gfxlens_asm::{Kind, Program, StatementId};
use gfxlens_isa::{Ids, InstId, Name};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::{Op, sequences};

use super::pc::Ties;
use super::{NO_CURE, is_inert, text};

/// Cures, and the instruction that they go before.
pub(super) struct Placed {
    pub at: InstId,
    pub producer: Option<InstId>,
    pub cures: Vec<Cure>,
}

pub(super) struct Placer<'a> {
    pub program: &'a Program,
    pub code: &'a Code<'a>,
    pub ties: Ties,
    /// For each member of a clause, its `s_clause`.
    clauses: HashMap<InstId, InstId>,
    /// If there are subroutines, the first instruction of each statement. It stands for their copies.
    originals: HashMap<StatementId, InstId>,
}

/// Those that the `s_clause` at `at` covers.
pub(super) fn members(code: &Code<'_>, at: InstId) -> Ids<InstId> {
    let length =
        code.at(at).instruction.integer(Name::Immediate).map_or(0, sequences::clause_length);
    (at + 1).until((at + 1 + length).min(code.ids_in(code.function.block_of(at)).end))
}

impl<'a> Placer<'a> {
    pub fn new(program: &'a Program, code: &'a Code<'a>, name: &str) -> Self {
        let clauses = code.ids().filter(|&at| code.op(at) == Op::Clause);
        let copies = code.ids().rev().filter(|_| code.function.has_subroutines);
        Self {
            program,
            code,
            ties: Ties::new(program, code, name),
            clauses: clauses
                .flat_map(|at| members(code, at).map(move |member| (member, at)))
                .collect(),
            originals: copies.map(|at| (code.function.statements[at], at)).collect(),
        }
    }

    pub fn statement(&self, at: InstId) -> StatementId {
        self.code.function.statements[at]
    }

    pub fn line(&self, at: InstId) -> usize {
        self.program.statement(self.statement(at)).origin.line
    }

    pub fn clause_of(&self, at: InstId) -> Option<InstId> {
        self.clauses.get(&at).copied()
    }

    fn is_data(&self, at: InstId) -> bool {
        self.program.statement(self.statement(at)).kind != Kind::Instruction
    }

    /// Whether its operands can be written anew.
    pub fn is_editable(&self, at: InstId) -> bool {
        !self.is_data(at) && text::is_found(self.program, self.statement(at))
    }

    /// Whether both are assembled under the same conditions.
    fn is_one_stretch(&self, first: InstId, last: InstId) -> bool {
        let lines = [first, last].map(|at| self.program.outermost_line(self.statement(at)));
        self.program.first_steering_line(lines[0]..lines[1] + 1).is_none()
    }

    fn require_gap(&self, at: InstId) -> Result<(), String> {
        let statement = self.statement(at);
        let refuse = |reason: &str| Err(reason.into());
        if self.program.require_plain(statement).is_err() {
            refuse("it comes from a macro, repeat or include, which is not edited")
        } else if self.is_data(at) && at > InstId::FIRST && self.is_data(at - 1) {
            refuse("it lies among instructions that are written as data")
        } else if !text::has_start(self.program, statement) {
            refuse("a comment of several lines hides where it starts")
        } else {
            Ok(())
        }
    }

    pub fn place(&self, found: &Finding) -> Result<Placed, String> {
        if found.fixes.is_empty() {
            return Err(NO_CURE.into());
        }
        if !self.code.function.gaps.is_empty() {
            return Err("not all of its function could be read".into());
        }
        self.require_gap(found.consumer)?;
        let original = |at| self.originals.get(&self.statement(at)).copied().unwrap_or(at);
        let (at, producer) = (original(found.consumer), found.producer.map(original));
        let mut placed = Placed { at, producer, cures: found.fixes.to_vec() };
        // The other rules ask for their cure right before the consumer.
        if producer.is_some() && !found.rule.survives_reordering() {
            while let Some(earlier) = self.earlier(&placed) {
                self.count_back(&mut placed, earlier);
            }
        }

        let at = placed.at;
        if at > InstId::FIRST && self.code.op(at - 1) == Op::MatrixScale {
            return Err("it would come between a matrix instruction and its scales".into());
        }
        let clause = self.clause_of(at);
        if let Some(clause) = clause {
            let last = members(self.code, clause).next_back().unwrap_or(at);
            if !self.is_editable(clause) || !self.is_one_stretch(clause, last) {
                return Err(format!("the clause of line {} cannot be split", self.line(clause)));
            }
        }
        let has_known_size = placed.cures.iter().all(|&cure| is_inert(cure));
        for changed in clause.into_iter().chain([at]) {
            self.ties.allow(self.statement(changed), has_known_size)?;
        }
        Ok(placed)
    }

    /// The clause, hint or prefix that belongs to the place, if the cure also serves before that.
    fn earlier(&self, &Placed { at, producer, ref cures }: &Placed) -> Option<InstId> {
        let code = self.code;
        let start = code.ids_in(code.function.block_of(at)).start;
        let floor = producer.filter(|&it| start <= it && it < at).map_or(start, |it| it + 1);
        let before = || floor.until(at).rev();
        let earlier = match self.clause_of(at) {
            Some(clause) => Some(clause).filter(|&clause| clause >= floor)?,
            None if sequences::binds_fillers(code.at(at).instruction.mnemonic())
                && before().next().is_some_and(|it| sequences::is_bound_filler(code.op(it))) =>
            {
                before().take_while(|&it| sequences::is_bound_filler(code.op(it))).last()?
            }
            None => before()
                .find(|&it| sequences::counts_for_hints(code.op(it)))
                .filter(|&it| matches!(code.op(it), Op::DelayAlu | Op::MatrixScale))?,
        };
        // A cure that names a register means it as the consumer does.
        let keeps_meaning = cures.iter().all(|&cure| is_inert(cure))
            || earlier.until(at).all(|it| matches!(code.op(it), Op::DelayAlu | Op::Wait(_)));
        let is_free = self.require_gap(earlier).is_ok() && self.is_one_stretch(earlier, at);
        (keeps_meaning && is_free).then_some(earlier)
    }

    /// Before some accesses, a wait must leave that many fewer outstanding.
    fn count_back(&self, placed: &mut Placed, earlier: InstId) {
        for cure in &mut placed.cures {
            let Cure::Wait(counter, count) = cure else { continue };
            let is_counted = |&at: &InstId| match *counter {
                Counter::VaVdst => false,
                Counter::X | Counter::VmVsrc => self.code.op(at).memory().is_some(),
                own => self.code.at(at).events.completions().any(|it| it.counter() == Some(own)),
            };
            *count =
                count.saturating_sub(earlier.until(placed.at).filter(is_counted).count() as u8);
        }
        placed.at = earlier;
    }
}
