//! A loop for CDNA or RDNA, reduced to what its instructions ask of the compute unit. Two loops that
//! differ in nothing else have equal programs.

use gfxlens_isa::{Instruction, Name, Operand};
use gfxlens_machine::counters::Counter;
use gfxlens_machine::sequences::Delay;
use gfxlens_machine::sharing::{Port, Queues, Sharing};
use gfxlens_machine::{Demand, Described, Machine, Mode, Op, Wait};

use super::banks;
use super::turn::{Script, Turn};
use crate::timeline::op::{CounterSet, bit};
use crate::timeline::{Body, Class};

/// A bit for each of a wave's latest vector instructions, the latest lowest. Older results are ready.
pub(super) type Recent = u16;

/// The counters of memory accesses come first in [`Counter::ALL`].
pub(super) const MEMORY_COUNTERS: usize = Counter::Km as usize + 1;

/// An instruction that takes a turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PortOp {
    /// What it asks for.
    pub demand: Demand,
    /// What it keeps the vector port before it starts, to read its registers.
    pub operand_clocks: u16,
    /// What the registers that it loads take of the vector port.
    pub write_back_clocks: u16,
    pub(super) class: Class,
    /// The one that it issues through.
    pub port: Port,
    /// The results that it reads, and that may be late.
    pub(super) reads: Recent,
    /// The results for which a hint or a wait holds its wave.
    pub(super) awaits: Recent,
    /// A bit for each port for which its gap can be the one that ends last.
    pub(super) gap_ports: u16,
    pub(super) counters: CounterSet,
    pub(super) waits_for: CounterSet,
    pub(super) counts: [u8; MEMORY_COUNTERS],
}

/// The instructions of one iteration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// One for each turn of the script.
    pub ops: Vec<PortOp>,
    /// Those of the GPU.
    pub queues: Queues,
    pub(super) script: Script,
    pub(super) is_wgp_mode: bool,
}

impl Program {
    /// `body` was made from `instructions`, and `is_taken` says which of them are taken branches. `None`
    /// if it is not known how waves share the GPU.
    pub fn new(
        machine: &Machine,
        body: &Body,
        instructions: &[&Instruction],
        is_taken: impl Fn(usize) -> bool,
        mode: Mode,
    ) -> Option<Self> {
        let sharing = body.pipeline.sharing?;
        let step_clocks = body.pipeline.clocks_per_step as u16;
        let memory_counters: CounterSet = (1 << MEMORY_COUNTERS) - 1;
        let (mut ops, mut turns) = (Vec::new(), Vec::new());
        for (at, (&instruction, timed)) in instructions.iter().zip(&body.ops).enumerate() {
            let described = Described { instruction, effects: &machine.describe(instruction) };
            // These hold back the instruction behind them, and take no time of their own.
            if matches!(described.op, Op::DelayAlu | Op::Wait(Wait::Alu)) {
                continue;
            }
            let (demand, port) = (machine.demand(described, is_taken(at), mode)?, timed.port);
            let issue_clocks =
                if described.op == Op::SNop { step_clocks } else { demand.wave_clocks };
            turns.push(Turn {
                at: at as u32,
                port,
                control: timed.control,
                issue_clocks,
                nop_clocks: demand.wave_clocks - issue_clocks,
                vector_clocks: demand.vector_clocks.max(demand.matrix_clocks),
                is_v_nop: described.op == Op::VNop,
                window: body.window_of(timed),
            });
            ops.push(PortOp {
                demand,
                operand_clocks: 0,
                write_back_clocks: 0,
                class: timed.class,
                port,
                reads: 0,
                awaits: 0,
                gap_ports: 0,
                counters: timed.counters & memory_counters,
                waits_for: timed.waits_for & memory_counters,
                counts: std::array::from_fn(|counter| timed.counts[counter]),
            });
        }
        let barrier_clocks = sharing.barrier_clocks[usize::from(mode.is_wgp_mode)].into();
        let script = Script::new(body, turns, barrier_clocks);
        let mut program =
            Self { ops, queues: sharing.queues, script, is_wgp_mode: mode.is_wgp_mode };
        program.find_late_results(body, instructions);
        program.find_deciding_gaps();
        program.resolve_hints(body, instructions);
        program.charge_register_traffic(sharing, instructions);
        Some(program)
    }

    /// Slows each LDS access, as a conflict of banks does. For its place in the loop, `cycles` gives those that it
    /// takes and those that it would take without a conflict.
    pub fn assume_lds_conflicts(&mut self, cycles: impl Fn(usize) -> (u32, u32)) {
        for (op, turn) in
            self.ops.iter_mut().zip(&self.script.turns).filter(|(op, _)| op.port == Port::Lds)
        {
            let (access, (taken, ideal)) = (&mut op.demand.access, cycles(turn.at as usize));
            let slowed =
                |clocks| (u32::from(clocks) * taken / ideal.max(1)).try_into().unwrap_or(u16::MAX);
            (access.pair_clocks, access.unit_clocks) =
                (slowed(access.pair_clocks), slowed(access.unit_clocks));
        }
    }

    /// Whether any instruction waits for a global access.
    pub fn waits_for_global_memory(&self) -> bool {
        let global = self.ops.iter().filter(|op| op.port == Port::Global);
        let counters = global.fold(0, |counters, op| counters | op.counters);
        self.ops.iter().any(|op| op.waits_for & counters != 0)
    }

    /// The numbers of the turns on the vector port.
    fn vector_turns(&self) -> Vec<usize> {
        (0..self.ops.len()).filter(|&turn| self.ops[turn].port == Port::Vector).collect()
    }

    fn find_late_results(&mut self, body: &Body, instructions: &[&Instruction]) {
        let vector = self.vector_turns();
        for (rank, &turn) in vector.iter().enumerate() {
            let at = self.script.turns[turn].at as usize;
            let producers = body.producers(&body.ops[at]);
            let (mut reads, mut elapsed) = (0, 0);
            for (back, earlier) in recent(&vector, rank).take(Recent::BITS as usize).enumerate() {
                let (demand, producer) = (&self.ops[earlier].demand, self.script.turns[earlier].at);
                elapsed += demand.vector_clocks;
                let is_late = elapsed < demand.latency_clocks && producers.contains(&producer);
                if is_late && waits_for_result(instructions[at], instructions[producer as usize]) {
                    reads |= 1 << back;
                }
            }
            self.ops[turn].reads = reads;
        }
    }

    /// Instructions of one port start in order, so of equal gaps before a port's next use only the last counts.
    fn find_deciding_gaps(&mut self) {
        // For each port that is used next, the longest gap before it from each port. The loop's end has none.
        let mut longest = [[0; Port::ALL.len()]; Port::ALL.len()];
        for op in self.ops.iter_mut().rev() {
            for (later, clocks) in op.demand.gap_clocks.into_iter().enumerate() {
                let longest = &mut longest[later][op.port as usize];
                op.gap_ports |= u16::from(clocks > *longest) << later;
                *longest = clocks.max(*longest);
            }
            longest[op.port as usize] = Default::default();
        }
    }

    /// Hands what each `s_delay_alu` and each wait for `va_vdst` awaits to the instruction that it holds.
    fn resolve_hints(&mut self, body: &Body, instructions: &[&Instruction]) {
        let (vector, turns) = (self.vector_turns(), &self.script.turns);
        for (at, timed) in body.ops.iter().enumerate().filter(|_| !vector.is_empty()) {
            let next = || turns.partition_point(|turn| (turn.at as usize) < at);
            if timed.waits_for & bit(Counter::VaVdst) != 0 {
                let left = timed.counts[Counter::VaVdst as usize];
                self.ops[next() % turns.len()].awaits |= Recent::MAX.unbounded_shl(left.into());
            }
            if timed.class != Class::Delay {
                continue;
            }
            let first = Delay::first_of(instructions[at]).map(|delay| (0, delay));
            for (skip, delay) in first.into_iter().chain(Delay::second_of(instructions[at])) {
                let (is_trans, back) = match delay {
                    Delay::Valu(back) => (false, back),
                    Delay::Trans(back) => (true, back),
                    Delay::Scalar => continue,
                };
                let held = (next() + skip) % turns.len();
                let earlier = recent(&vector, vector.partition_point(|&turn| turn < held));
                let mut of_kind = (earlier.take(Recent::BITS as usize).enumerate())
                    .filter(|&(_, turn)| (self.ops[turn].class == Class::Trans) == is_trans);
                if let Some((distance, _)) = of_kind.nth(back - 1) {
                    self.ops[held].awaits |= 1 << distance;
                }
            }
        }
    }

    /// Reads from one bank, a matrix instruction's new B, and the write-back of loads.
    fn charge_register_traffic(&mut self, sharing: &Sharing, instructions: &[&Instruction]) {
        let turns = &self.script.turns;
        let instruction = |turn: usize| instructions[turns[turn].at as usize];
        let vector = self.vector_turns();
        let (matrix, valu): (Vec<usize>, Vec<usize>) =
            vector.iter().partition(|&&turn| self.ops[turn].class == Class::Matrix);
        if let Some(rules) = sharing.register_banks {
            let timed = |&turn: &usize| (instruction(turn), self.ops[turn].demand.vector_clocks);
            let lost = banks::lost_clocks(rules, &valu.iter().map(timed).collect::<Vec<_>>());
            valu.iter().zip(lost).for_each(|(&turn, lost)| self.ops[turn].operand_clocks = lost);
        }
        for (rank, &turn) in matrix.iter().enumerate() {
            let last = recent(&matrix, rank).next();
            let follows_valu =
                recent(&vector, vector.partition_point(|&other| other < turn)).next() != last;
            let b = |turn| instruction(turn).register(Name::MatrixB);
            if follows_valu && last.is_some_and(|last| b(last) != b(turn)) {
                self.ops[turn].operand_clocks = sharing.new_matrix_b_clocks;
            }
        }
        // The tenths are carried on to the next load.
        let mut tenths = 5;
        for op in &mut self.ops {
            tenths += op.demand.loaded_registers * sharing.write_back_tenths;
            (op.write_back_clocks, tenths) = (tenths / 10, tenths % 10);
        }
    }
}

/// The matrix unit accumulates at no cost, and a carry or a lane mask is forwarded at once.
fn waits_for_result(consumer: &Instruction, producer: &Instruction) -> bool {
    let is_accumulated = |operand: &Operand| {
        producer.opcode.is_matrix()
            && consumer.opcode.is_matrix()
            && matches!(operand.name, Name::Accumulator | Name::Dst)
    };
    let sources = consumer
        .operands
        .iter()
        .filter(|operand| operand.access.reads() && !is_accumulated(operand));
    sources
        .filter_map(|operand| operand.register())
        .any(|source| source.is_vector() && producer.writes(source))
}

/// The turns before the one at `rank`, the latest first, round and round the loop.
fn recent(turns: &[usize], rank: usize) -> impl Iterator<Item = usize> {
    turns[..rank].iter().rev().chain(turns.iter().rev().cycle()).copied()
}
