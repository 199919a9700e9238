//! The instructions of one iteration, with the dependences between them.
//!
//! A dependence names its producer, not a register. If that stands later in the body, its run in the
//! iteration before is meant. Any legal reordering keeps the producers, so they are found only once.

use gfxlens_isa::{File, Instruction, Register};
use gfxlens_machine::sequences::Delay;

use super::op::{Class, TimedOp};
use super::window::Window;
use super::{Counting, Unmodelled};
use gfxlens_machine::Machine;
use gfxlens_machine::Span;
use gfxlens_machine::timing::Pipeline;

/// A run of instructions, ready to be timed.
#[derive(Clone, Debug)]
pub struct Body {
    pub(super) pipeline: &'static Pipeline,
    pub(super) counting: Counting,
    pub(super) ops: Vec<TimedOp>,
    pub(super) windows: Vec<Window>,
    producers: Vec<u32>,
}

impl Body {
    /// `None` if the GPU's costs are not known. `counting` applies only where there is a simulator.
    ///
    /// # Errors
    /// If the timing of an instruction is not known.
    pub fn new(
        machine: &Machine,
        instructions: &[&Instruction],
        counting: Counting,
    ) -> Result<Option<Self>, Unmodelled> {
        let Some(pipeline) = machine.timing else { return Ok(None) };
        let counting = if pipeline.has_simulator { counting } else { Counting::Isa };
        let ops = Vec::with_capacity(instructions.len());
        let mut body = Self { pipeline, counting, ops, windows: Vec::new(), producers: Vec::new() };
        for (at, instruction) in instructions.iter().enumerate() {
            let form = super::form_of(machine, instruction, at)?;
            let mut op = TimedOp::new(instruction, form, machine, pipeline, counting);
            if let Some(form) = form {
                let known = body.windows.iter().position(|window| window.stages == form.window);
                op.window = known.unwrap_or(body.windows.len()) as u8;
                body.windows.extend(known.is_none().then(|| Window::new(form.window)));
            }
            body.ops.push(op);
        }
        if let Some(rules) = pipeline.operand_cache {
            super::operand_cache::charge(rules, instructions, &mut body.ops);
        }
        body.find_producers(instructions);
        if pipeline.has_simulator {
            body.share_producers_with_hints(instructions);
        }
        Ok(Some(body))
    }

    /// The class of an instruction.
    pub fn class(&self, at: usize) -> Class {
        self.ops[at].class
    }

    /// The steps until an ALU instruction's result is ready.
    pub fn latency_steps(&self, at: usize) -> u8 {
        self.ops[at].latency_steps
    }

    /// The letters of the window that `op` opens, if it is a matrix instruction.
    pub(super) fn window_of(&self, op: &TimedOp) -> Option<&'static str> {
        (op.class == Class::Matrix).then(|| self.windows[usize::from(op.window)].stages)
    }

    /// The ALU instructions whose results `op` reads.
    #[inline]
    pub(super) fn producers(&self, op: &TimedOp) -> &[u32] {
        &self.producers[op.producers.start as usize..op.producers.end as usize]
    }

    fn find_producers(&mut self, instructions: &[&Instruction]) {
        // For each half of a register, its writer. The first round leaves those of the last iteration.
        let mut writers: Vec<Option<u32>> = vec![None; Span::COUNT];
        for is_second_round in [false, true] {
            for ((instruction, op), at) in instructions.iter().zip(&mut self.ops).zip(0..) {
                if is_second_round {
                    let start = self.producers.len();
                    for (register, _) in instruction.accesses().filter(|(_, access)| access.reads())
                    {
                        for &writer in writers[halves(register)].iter().flatten() {
                            if !self.producers[start..].contains(&writer) {
                                self.producers.push(writer);
                            }
                        }
                    }
                    op.producers = start as u32..self.producers.len() as u32;
                }
                for (register, _) in instruction.accesses().filter(|(_, access)| access.writes()) {
                    writers[halves(register)].fill(op.class.is_alu().then_some(at));
                }
            }
        }
    }

    /// An `s_delay_alu` takes over the stall of the next instruction, and then a cycle of its own. It
    /// only chooses the kind of producer; whether there is one, the registers decide.
    fn share_producers_with_hints(&mut self, instructions: &[&Instruction]) {
        let mut consumer = 0..0;
        for at in (0..self.ops.len()).rev() {
            let op = &self.ops[at];
            if op.class != Class::Delay {
                let is_skipped = op.is_filler && op.class != Class::Valu;
                consumer = if is_skipped { consumer } else { op.producers.clone() };
                continue;
            }
            let kinds: &[Class] = match Delay::first_of(instructions[at]) {
                Some(Delay::Valu(_)) => &[Class::Valu, Class::MultiCycleValu],
                Some(Delay::Trans(_)) => &[Class::Trans, Class::Matrix],
                // A scalar result needs no more than the cycle of the hint.
                Some(Delay::Scalar) | None => &[],
            };
            let start = self.producers.len() as u32;
            for index in consumer.clone() {
                let producer = self.producers[index as usize];
                if kinds.contains(&self.ops[producer as usize].class) {
                    self.producers.push(producer);
                }
            }
            self.ops[at].producers = start..self.producers.len() as u32;
        }
    }
}

/// The places of a register in the scoreboard. EXEC, SCC and the like have none: AMD's simulator
/// lets nothing wait for them.
fn halves(register: Register) -> std::ops::Range<usize> {
    let is_tracked = register.file != File::Special || register.overlaps(Register::VCC);
    if is_tracked { Span::of(register).halves() } else { 0..0 }
}
