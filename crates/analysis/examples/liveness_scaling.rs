//! For the benchmark: times liveness on one large loop of inner loops and divergent branches.

use std::error::Error;
use std::hint::black_box;
use std::io::Write;
use std::time::Instant;

use gfxlens_analysis::liveness::Liveness;
use gfxlens_isa::Reader;
use gfxlens_object::{Body, Kernel};
use gfxlens_target::Gpu;

const INSTRUCTIONS_PER_PART: usize = 10;
const RUNS: usize = 15;

fn listing(instructions: usize) -> String {
    let part = |index: usize| {
        let [a, b, c] = [7, 11, 13].map(|step| index * step % 256);
        format!(
            "v_add_f32 v{a}, v{b}, v{c}\nv_cmp_lt_f32 vcc, v{a}, v{b}\n\
             s_and_saveexec_b64 s[0:1], vcc\ns_cbranch_execz 2f\n\
             1: ds_read_b32 v{b}, v{a}\nv_mul_f32 v{c}, v{b}, v{c}\n\
             s_cmp_eq_u32 s2, 0\ns_cbranch_scc1 1b\n\
             2: s_or_b64 exec, exec, s[0:1]\nds_write_b32 v{a}, v{c}\n"
        )
    };
    let body: String = (0..instructions / INSTRUCTIONS_PER_PART).map(part).collect();
    format!("k:\n{body}s_cbranch_vccz k\ns_endpgm\n")
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::from_name("gfx942").ok_or("no gfx942")?;
    for instructions in [10_000, 100_000] {
        let body = Body::Listing(gfxlens_object::Listing::new(listing(instructions)));
        let read = |reader: &Reader<'_>| reader.function(&Kernel::undescribed("k"));
        let function = Reader::with(&body, gpu, read).flatten().map_err(|fault| fault.reason)?;
        let mut times = [(); RUNS].map(|()| {
            let start = Instant::now();
            let liveness = Liveness::new(&function);
            black_box((
                liveness.counts(),
                liveness.holders(gfxlens_isa::InstId::new(instructions / 2)),
            ));
            start.elapsed()
        });
        times.sort_unstable();
        let count = function.instructions.len();
        writeln!(std::io::stdout(), "liveness of {count} instructions: {:.1?}", times[RUNS / 2])?;
    }
    Ok(())
}
