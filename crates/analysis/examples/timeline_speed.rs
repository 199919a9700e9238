//! For the benchmark: runs the model on the longest loop of each gfx1250 listing that is given, and
//! counts its allocations.

use std::alloc::System;
use std::error::Error;
use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use gfxlens_analysis::timeline::{self, Body, Counting, LoneWave};
use gfxlens_isa::Reader;
use gfxlens_machine::{Machine, Silicon};
use gfxlens_target::Gpu;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ITERATIONS: usize = 5_000;

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::from_name("gfx1250").ok_or("no gfx1250")?;
    let machine = Machine::of(gpu, Silicon::B0);
    let memory = machine.timing.ok_or("no timeline")?.memory;
    let (mut issued, mut elapsed, mut allocations) = (0, Duration::ZERO, 0);
    for path in std::env::args().skip(1) {
        let listing =
            gfxlens_object::Body::Listing(gfxlens_object::Listing::new(std::fs::read(path)?));
        let read = |reader: &Reader<'_>| {
            reader.undescribed().first().map(|kernel| reader.function(kernel))
        };
        let function = Reader::with(&listing, gpu, read).and_then(Option::transpose);
        let function = function.map_err(|fault| fault.reason)?.ok_or("no function")?;
        let loops = timeline::paths(&function).into_iter().map(|path| path.instructions(&function));
        let indices = loops.max_by_key(Vec::len).ok_or("no loop")?;
        let instructions: Vec<_> = indices.iter().map(|&at| &function.instructions[at]).collect();
        let body = Body::new(machine, &instructions, Counting::Isa)
            .ok()
            .flatten()
            .ok_or("not modelled")?;
        let mut unit = LoneWave::new(&body, memory);

        let (region, start) = (Region::new(ALLOCATOR), Instant::now());
        for _ in 0..ITERATIONS {
            black_box(unit.run(black_box(&body)));
        }
        elapsed += start.elapsed();
        allocations += region.change().allocations + region.change().reallocations;
        issued += ITERATIONS * instructions.len();
    }
    let millions = issued as f64 / elapsed.as_secs_f64() / 1e6;
    writeln!(
        std::io::stdout(),
        "the model: {millions:.0} million instructions a second, {allocations} allocations"
    )?;
    Ok(())
}
