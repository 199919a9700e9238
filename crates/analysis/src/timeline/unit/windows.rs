//! The rules of AMD's simulator for several waves. They share a SIMD's units and its window. Each keeps
//! its own memory queues, since nothing is known of the pipes behind them.

use gfxlens_machine::sharing::Port;
use gfxlens_machine::timing::Memory;

use super::arbiter::{Attempt, Hold, Rules};
use super::residents::Sample;
use super::turn::{Script, Turn};
use crate::timeline::lone_wave::{LoneWave, Units};
use crate::timeline::op::TimedOp;
use crate::timeline::{Body, Cause, Class};

/// In these rules a step is a clock, and `s_set_vgpr_msb` takes none.
pub(super) fn script(body: &Body) -> Script {
    let turn = |(op, at): (&TimedOp, u32)| Turn {
        at,
        port: op.port,
        control: op.control,
        issue_clocks: 1,
        nop_clocks: 0,
        vector_clocks: if op.class.is_vector() { op.unit_steps.into() } else { 0 },
        is_v_nop: op.is_filler && op.class.is_vector(),
        window: body.window_of(op),
    };
    let turns = body.ops.iter().zip(0..).filter(|(op, _)| op.class != Class::Msb).map(turn);
    Script::new(body, turns.collect(), 1)
}

pub(super) struct WindowRules<'a> {
    body: &'a Body,
    script: &'a Script,
    waves: Vec<LoneWave>,
    simds: Vec<Units>,
}

impl<'a> WindowRules<'a> {
    pub fn new(body: &'a Body, script: &'a Script, sample: Sample, memory: Memory) -> Self {
        let waves = vec![LoneWave::new(body, memory); sample.waves];
        Self { body, script, waves, simds: vec![Units::default(); sample.simds] }
    }

    fn place(&self, turn: usize) -> usize {
        self.script.turns[turn].at as usize
    }
}

impl Rules for WindowRules<'_> {
    fn hold(&mut self, attempt: Attempt) -> Hold {
        let (body, at) = (self.body, self.place(attempt.turn));
        let wave = &mut self.waves[attempt.wave];
        let mut hold = Hold::NONE;
        let before = body.ops[..at].iter().rev().chain(body.ops.iter().rev());
        for op in before.take_while(|op| op.class == Class::Msb) {
            wave.issue(body, op, None, wave.step_of(op, 0));
            hold.extend(wave.now(), Cause::Msb, None);
        }
        // The units are still as this wave left them, and other waves only make them later.
        let op = &body.ops[at];
        let (cause, counter, earliest) = wave.earliest(op, wave.results_ready(body, op));
        hold.extend(earliest, cause, counter.map(|counter| counter as u8));
        hold
    }

    fn port_ready(&self, _simd: usize, _port: Port) -> u64 {
        0
    }

    fn units_ready(&mut self, attempt: Attempt, now: u64) -> u64 {
        let op = &self.body.ops[self.place(attempt.turn)];
        let wave = &mut self.waves[attempt.wave];

        wave.resume(self.simds[attempt.simd], now);

        wave.step_of(op, 0)
    }

    fn shared_cause(&self, attempt: Attempt) -> Cause {
        let has_rivals = self.waves.len() > self.simds.len();
        match self.body.class(self.place(attempt.turn)) {
            Class::Matrix => Cause::Xdl,
            _ if has_rivals => Cause::OtherWaves,
            _ => Cause::Slot,
        }
    }

    fn issue(&mut self, attempt: Attempt, now: u64) {
        let at = self.place(attempt.turn);
        let wave = &mut self.waves[attempt.wave];
        wave.issue(self.body, &self.body.ops[at], Some(at), now);
        self.simds[attempt.simd] = wave.units();
    }
}
