//! Prints a loop's cycles with all rules of the model, and with each left out, as `RULE,CYCLES`.
//! `tools/bench_measured.py` runs it.
//!
//! Arguments: LISTING GPU SIMDS WAVES_PER_SIMD WAVES_PER_WORKGROUP STAGGER WAVE_SIZE wgp|cu GLOBAL_LATENCY

use std::error::Error;
use std::io::Write;

use gfxlens_analysis::timeline::unit::{Model, PortOp, Program, Residents};
use gfxlens_analysis::timeline::{self, Body, Counting};
use gfxlens_isa::{Flow, Instruction, Reader};
use gfxlens_machine::sharing::Port;
use gfxlens_machine::timing::Memory;
use gfxlens_machine::{Alu, Demand, Machine, Mode, Op, Silicon};
use gfxlens_target::{Gpu, WaveSize};

fn without_pipe(op: &mut PortOp, port: Port) {
    if op.port == port {
        (op.demand.access, op.demand.bytes) = Default::default();
    }
}

/// Each vector instruction takes one step, and a matrix instruction only its own unit.
fn without_vector_costs(op: &mut PortOp, step_clocks: u16) {
    let demand = op.demand;
    let is_matrix = demand.matrix_clocks > 0;
    if op.port == Port::Vector {
        op.demand = Demand {
            vector_clocks: step_clocks,
            trans_clocks: 0,
            closes_memory_clocks: 0,
            behind_matrix_clocks: demand.behind_matrix_clocks.filter(|_| is_matrix),
            ..demand
        };
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, gpu, simds, waves, workgroup, stagger, lanes, mode, latency] = &arguments[..] else {
        return Err("see the head of timeline_rules.rs for the arguments".into());
    };
    let gpu = Gpu::from_name(gpu).ok_or("no such GPU")?;
    let machine = Machine::of(gpu, Silicon::B0);
    let pipeline = machine.timing.ok_or("no timeline")?;
    let memory = Memory { global_latency_clocks: latency.parse()?, ..pipeline.memory };
    let wave_size = WaveSize::from_lanes(lanes.parse()?).ok_or("no such wave size")?;
    let mode = Mode { wave_size, is_wgp_mode: mode == "wgp" };
    let [simds, waves, workgroup, stagger] =
        [simds, waves, workgroup, stagger].map(|each| each.parse::<u32>());
    let (simds, waves, workgroup, stagger) = (simds?, waves?, workgroup?, stagger?);

    let listing = gfxlens_object::Body::Listing(gfxlens_object::Listing::new(std::fs::read(path)?));
    let read =
        |reader: &Reader<'_>| reader.undescribed().first().map(|kernel| reader.function(kernel));
    let function = Reader::with(&listing, gpu, read).and_then(Option::transpose);
    let function = function.map_err(|fault| fault.reason)?.ok_or("no function")?;
    let loops = timeline::paths(&function).into_iter().map(|path| path.instructions(&function));
    let indices = loops.max_by_key(Vec::len).ok_or("no loop")?;

    let program = |is_dropped: fn(Op) -> bool| {
        let mut kept = indices.clone();
        kept.retain(|&at| !is_dropped(Op::of(&function.instructions[at])));
        let instructions: Vec<&Instruction> =
            kept.iter().map(|&at| &function.instructions[at]).collect();
        let body = Body::new(machine, &instructions, Counting::Isa).ok().flatten()?;
        let is_taken =
            |at: usize| at + 1 == kept.len() || matches!(function.flows[kept[at]], Flow::Jump(_));
        Program::new(machine, &body, &instructions, is_taken, mode)
    };
    let whole = program(|_| false).ok_or("not modelled")?;
    let edited = |edit: &dyn Fn(&mut PortOp)| {
        let mut program = whole.clone();
        program.ops.iter_mut().for_each(edit);
        program
    };
    let mut unqueued = whole.clone();
    unqueued.queues.vector_places = 0;
    let is_priority = |op: Op| op.alu().is_some_and(|op| op.alu == Alu::SetPriority);
    let step_clocks = pipeline.clocks_per_step as u16;

    let all = Residents::new(simds, simds * waves, workgroup, stagger);
    let variants = [
        ("none", whole.clone(), all),
        ("other waves", whole.clone(), Residents::new(1, 1, 1, 0)),
        ("stagger", whole.clone(), Residents::new(simds, simds * waves, workgroup, 0)),
        ("barriers", whole.clone(), Residents::new(simds, simds * waves, 1, 0)),
        ("priorities", program(is_priority).ok_or("not modelled")?, all),
        ("LDS pipe", edited(&|op| without_pipe(op, Port::Lds)), all),
        ("global pipe", edited(&|op| without_pipe(op, Port::Global)), all),
        ("vector costs", edited(&|op| without_vector_costs(op, step_clocks)), all),
        ("gaps", edited(&|op| op.demand.gap_clocks = Default::default()), all),
        ("vector queue", unqueued, all),
        ("write-back", edited(&|op| op.write_back_clocks = 0), all),
        ("register banks", edited(&|op| op.operand_clocks = 0), all),
    ];
    for (rule, program, residents) in variants {
        let clocks = Model::Measured(&program).clocks(residents, memory);
        writeln!(std::io::stdout(), "{rule},{clocks}")?;
    }
    Ok(())
}
