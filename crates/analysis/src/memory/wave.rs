//! Runs one wave: its branches, its calls and what it does to registers.

use foldhash::HashMap;
use gfxlens_isa::{File, Flags, Flow, Name, Register};
use gfxlens_machine::operation::{Operation, Source};
use gfxlens_machine::{Branch, Direction, LanesRead, Machine, Op, Path};

use super::Doubt;
use super::launch::CODE_ADDRESS;
use super::order::Order;
use super::program::{At, Program};
use super::registers::Registers;
use super::scratch::Scratch;
use super::value::{Origin, Scalar, Taint};
use super::workgroup::Workgroup;

/// Deeper calls are taken for endless recursion.
const MAX_CALL_DEPTH: usize = 32;
/// The largest tuple that compilers index.
const INDEXED_REGISTERS: u8 = 32;
/// A forced path ends after this many instructions that others have run.
const FORCED_STEPS_IN_KNOWN_CODE: u32 = 50;
/// What a wave may keep about its masks.
const MAX_MASK_BYTES: usize = 8 << 20;
/// With more, it is not copied for a forced path.
const MAX_COPIED_MASK_BYTES: usize = 256 << 10;

/// How a wave came to where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    /// Each condition was known.
    Followed,
    /// A condition was not known, and a side was chosen.
    Guessed,
    /// It took a side that this launch does not take.
    Forced,
}

#[derive(Clone)]
pub(super) struct Wave {
    pub number: u32,
    pub registers: Registers,
    pub scratch: Scratch,
    pub order: Order,
    pub route: Route,
    /// What its branches depended on.
    pub steering: Taint,
    pub at: Option<At>,
    returns: Vec<Option<At>>,
    visits: HashMap<At, u32>,
    skips_vectors: bool,
}

impl Wave {
    pub fn new(number: u32, registers: Registers) -> Self {
        Self {
            number,
            registers,
            scratch: Scratch::default(),
            order: Order::default(),
            route: Route::Followed,
            steering: Taint::NONE,
            at: Some(At::ENTRY),
            returns: Vec::new(),
            visits: HashMap::default(),
            skips_vectors: false,
        }
    }

    /// Returns the steps that it took.
    pub fn run(&mut self, group: &mut Workgroup<'_>, most_steps: u32) -> u32 {
        let (mut steps, mut steps_in_known_code) = (0, 0);
        while let Some(at) = self.at {
            let is_full = group.is_full() || self.registers.masks.size_bytes() > MAX_MASK_BYTES;
            if steps == most_steps || is_full {
                group.reached_budget |= self.route != Route::Forced;
                break;
            }
            let has_lanes = self.registers.active() != 0;
            let was_reached = group.reached[at.index()];
            group.reached[at.index()] |= has_lanes || self.route == Route::Forced;
            steps_in_known_code = if was_reached { steps_in_known_code + 1 } else { 0 };
            if self.route == Route::Forced && steps_in_known_code > FORCED_STEPS_IN_KNOWN_CODE {
                break;
            }
            self.at = self.step(group, at);
            steps += 1;
        }
        self.order.finish(&mut group.lifetimes);
        steps
    }

    fn execute(&mut self, group: &mut Workgroup<'_>, at: At) {
        let program = group.program;
        let described = program.described(at);
        let is_vector = match described.op {
            Op::Memory(access) => access.path != Path::Scalar,
            op => matches!(op, Op::Vector(_) | Op::Matrix),
        };
        if self.skips_vectors && is_vector {
            return;
        }
        let mut accessed = None;
        let registers = &mut self.registers;
        match program.operation(at) {
            Operation::Vector(computations) => registers.apply_vector(computations, at),
            Operation::Scalar(calculation) => registers.apply_scalar(calculation),
            Operation::Bitwise(operation) => registers.apply_logic(operation),
            Operation::Permute { copy, pattern } => registers.apply_permute(copy, *pattern, at),
            &Operation::ReadLane { result, source, lane } => {
                let value = self.read_lane(group, source, lane);
                self.registers.set_scalar(result, value);
            }
            Operation::WriteLane { result, source, lane } => {
                let (value, lane) = (registers.uniform(source), registers.uniform(lane));
                match lane.value().map(|lane| lane % u64::from(registers.lane_count)) {
                    Some(lane) => registers.write_lane(*result, lane as usize, value),
                    None => registers.forget(*result, u64::MAX, lane.origin),
                }
            }
            Operation::Transfer(transfer) => accessed = self.transfer(group, at, transfer),
            // A function's address stays unknown. Its cause later tells the call where to go.
            &Operation::GetPc(result) if program.callee(at).is_some() => {
                registers.forget(result, 0, Origin::caused_by(at));
            }
            &Operation::GetPc(result) => {
                registers.set_scalar(result, Scalar::known(CODE_ADDRESS, Taint::CODE));
            }
            Operation::SkipVectorsIf(sources) => {
                let [word, bit] = sources.map(|source| registers.uniform(&source));
                self.skips_vectors = word.bits >> (bit.bits & 31) & 1 == 1;
                self.steering |= word.origin.taint | bit.origin.taint;
                if word.unknown >> (bit.bits & 31) & 1 == 1 || bit.unknown != 0 {
                    self.guess(group);
                }
            }
            &Operation::Barrier { signals, waits } => {
                self.order.pass_barrier(at, signals, waits);
                self.forget_results(program, at);
            }
            Operation::OtherSynchronization => {
                group.doubt(Doubt::OtherSynchronization, at);
                self.forget_results(program, at);
            }
            &Operation::IndexedWrite(first) => {
                let index = registers.scalar(Register::M0).masked(0xff).value().unwrap_or(0);
                for register in
                    [Register { count: INDEXED_REGISTERS, ..first }, first.dword(index as u16)]
                {
                    registers.forget(register, u64::MAX, Origin::caused_by(at));
                }
            }
            Operation::Unmodelled if matches!(described.op, Op::Wait(_)) => {
                for (counter, count) in program.machine.waits(described) {
                    self.order.wait(counter, count.into(), &mut group.lifetimes);
                }
            }
            Operation::Unmodelled => self.forget_results(program, at),
        }
        if matches!(described.op, Op::Memory(_)) && self.route != Route::Forced {
            self.order.issue(group, described, accessed);
        }
    }

    /// What is not modelled never leaves an old value.
    pub fn forget_results(&mut self, program: &Program<'_>, at: At) {
        let described = program.described(at);
        let mut origin = Origin::caused_by(at);
        // Arithmetic on loaded data would be unknown even with a model.
        if matches!(described.op, Op::Vector(_) | Op::Matrix) {
            let read = described
                .instruction
                .named_accesses()
                .filter(|(it, access)| it.is_vector() && access.reads());
            let mut sources = read.map(|(register, _)| self.registers.vector(register));
            let unknown =
                sources.find(|source| source.unknown_in(u32::MAX) & self.registers.active() != 0);
            origin.cause = unknown.and_then(|source| source.origin.cause).or(origin.cause);
        }
        let stays_in_lane =
            self.registers.active() == u64::MAX || described.lanes_read() == LanesRead::Active;
        let lanes = if stays_in_lane { self.registers.active() } else { u64::MAX };
        for (register, _) in described.instruction.accesses().filter(|(_, access)| access.writes())
        {
            if register.overlaps(Register::EXEC) && matches!(described.op, Op::Vector(_)) {
                // A comparison can only turn lanes off.
                self.registers
                    .set_scalar(register, Scalar::partly(0, self.registers.active(), origin));
            } else {
                self.registers.forget(register, lanes, origin);
            }
        }
    }

    fn read_lane(&self, group: &Workgroup<'_>, source: Register, lane: Option<Source>) -> Scalar {
        let registers = &self.registers;
        let first = registers.active().trailing_zeros() % registers.lane_count;
        let chosen =
            lane.map_or(Scalar::known(first.into(), Taint::NONE), |it| registers.uniform(&it));
        let Some(number) = chosen.value() else { return Scalar::unknown(chosen.origin) };
        let mut value =
            registers.read_lane(source, (number % u64::from(registers.lane_count)) as usize);
        value.origin.taint |= chosen.origin.taint;
        if lane.is_none() && registers.exec.unknown >> first & 1 == 1 {
            let is_uniform = registers.lanes(source).shared_by(registers.active()).is_some();
            let unknown = Scalar::unknown(registers.exec.origin);
            return if is_uniform || value.unknown != 0 { value } else { unknown };
        }
        // What was loaded from global memory and is made uniform takes a trial value, as a scalar load does.
        let loader =
            value.origin.cause.and_then(|cause| group.program.described(cause).op.memory());
        match loader {
            Some(access)
                if access.direction == Direction::Load
                    && access.path != Path::Ds
                    && access.path != Path::Scratch =>
            {
                Scalar::known(
                    group.segments.trial.load.into(),
                    value.origin.taint | Taint::TRIAL_LOAD,
                )
            }
            _ => value,
        }
    }

    fn guess(&mut self, group: &mut Workgroup<'_>) {
        group.has_guessed |= self.route != Route::Forced;
        self.route = self.route.max(Route::Guessed);
    }

    /// Runs one instruction, and returns the next.
    fn step(&mut self, group: &mut Workgroup<'_>, at: At) -> Option<At> {
        let program = group.program;
        let (described, flow) = (program.described(at), program.flow(at));
        // A call may put its return address where the callee's was.
        let callee =
            matches!(flow, Flow::Call | Flow::Exit).then(|| self.callee(program, at)).flatten();
        self.execute(group, at);
        match flow {
            Flow::Next if described.op == Op::Trap => None,
            Flow::Next => program.next(at),
            Flow::Jump(target) => program.beside(at, target),
            Flow::Branch(target) => self.branch(group, at, program.beside(at, target)),
            Flow::Call => self.call(group, at, callee),
            Flow::Exit if !described.instruction.is(Flags::INDIRECT) => None,
            Flow::Exit => callee.or_else(|| self.returns.pop()?),
        }
    }

    fn callee(&self, program: &Program<'_>, at: At) -> Option<At> {
        let address = program.described(at).instruction.register(Name::Src0)?;
        program.callee(self.registers.scalar(address).origin.cause?)
    }

    fn call(&mut self, group: &mut Workgroup<'_>, at: At, entry: Option<At>) -> Option<At> {
        let next = group.program.next(at);
        if entry.is_some() && self.returns.len() < MAX_CALL_DEPTH {
            self.returns.push(next);
            return entry;
        }
        if self.route != Route::Forced {
            group.doubt(Doubt::UnknownCallee, at);
        }
        let files = [(File::Vgpr, 256), (File::Agpr, 32), (File::Sgpr, 106), (File::Special, 14)];
        let all = files
            .iter()
            .flat_map(|&(file, count)| (0..count).map(move |it| Register::new(file, it, 1)));
        for register in all.filter(|&register| !Machine::is_callee_saved(register)) {
            self.registers.forget(register, self.registers.active(), Origin::caused_by(at));
        }
        self.scratch.forget(at);

        next
    }

    fn branch(&mut self, group: &mut Workgroup<'_>, at: At, target: Option<At>) -> Option<At> {
        let (program, registers) = (group.program, &self.registers);
        let (op, next) = (program.described(at).op, program.next(at));
        let (condition, when) = match op {
            Op::Branch(Branch::IfScc(when)) => (registers.scalar(Register::SCC).masked(1), when),
            Op::Branch(Branch::IfVcc(when)) => {
                (registers.scalar(registers.mask_register(Register::VCC)), when)
            }
            Op::Branch(Branch::IfExec(when)) => (registers.exec, when),
            _ => (Scalar::default(), true),
        };
        let condition = condition.is_nonzero();
        let visits = self.visits.entry(at).or_default();
        *visits += 1;
        let leaves = |side: Option<At>| side.is_none_or(|side| program.leaves_loop(at, side));
        let exit_is_taken = (leaves(target) != leaves(next)).then(|| leaves(target));
        let is_tainted = condition.origin.taint != Taint::NONE;
        let is_on_exec = matches!(op, Op::Branch(Branch::IfExec(_)));
        let (is_taken, is_guess) = match (condition.value(), exit_is_taken) {
            (Some(value), Some(exit)) if *visits >= group.effort.most_trips(is_tainted) => {
                (exit, exit != ((value == 1) == when))
            }
            (Some(value), _) => ((value == 1) == when, false),
            // A loop is left on the second visit.
            (None, Some(exit)) => (exit == (visits.is_multiple_of(2)), true),
            (None, None) if target.is_some_and(|target| target <= at) && program.is_in_loop(at) => {
                (*visits % 2 == 1, true)
            }
            // The guarded code does nothing if no lane is active, so to enter it is no guess.
            (None, None) if is_on_exec => (when, false),
            (None, None) => (visits.is_multiple_of(2), true),
        };
        if exit_is_taken == Some(is_taken) {
            *visits = 0;
            if let Some(cause) =
                condition.origin.cause.filter(|&cause| self.order.is_polling(cause))
            {
                group.doubt(Doubt::Polling, cause);
            }
        }
        if is_guess {
            self.guess(group);
        }
        self.steering |= condition.origin.taint;
        let (chosen, other) = if is_taken { (target, next) } else { (next, target) };
        let is_small = self.registers.masks.size_bytes() <= MAX_COPIED_MASK_BYTES;
        if let Some(other) = other.filter(|_| is_small && (is_tainted || condition.unknown != 0)) {
            group.offer_path(other, || self.forced_to(other, is_on_exec));
        }
        chosen
    }

    fn forced_to(&self, at: At, needs_lanes: bool) -> Self {
        let mut forced = Self {
            returns: self.returns.clone(),
            scratch: self.scratch.clone(),
            route: Route::Forced,
            at: Some(at),
            ..Self::new(self.number, self.registers.clone())
        };
        if needs_lanes && forced.registers.active() == 0 {
            let all = Scalar::known(forced.registers.launched, Taint::NONE);
            forced.registers.set_scalar(Register::EXEC, all);
        }
        forced
    }
}
