//! Writes traces as rocprofv3 does, from a kernel and the times that a test chooses.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::Folder;

pub const DISPATCH: &str = "ui_output_agent_7_dispatch_1";
pub const START: u64 = 0x1000;

/// An instruction's text, size in bytes and line in `/src/k.hip`. A branch names a row, as `@3`.
pub type Line = (&'static str, u64, u32);

/// An instruction that a wave runs: its row, the gap before it and its stall. It then takes 4 clocks.
pub type Run = (usize, u64, u64);

pub struct MadeTrace {
    pub lines: Vec<Line>,
    pub gfxip: u8,
    /// What the execution adds to each duration, without holding the wave.
    pub overlap_clocks: u64,
    /// By file name.
    waves: BTreeMap<String, Value>,
    /// Hits, latency, stall and idle.
    totals: Vec<[u64; 4]>,
}

impl MadeTrace {
    pub fn new(lines: &[Line]) -> Self {
        let totals = vec![[0; 4]; lines.len()];
        Self { lines: lines.into(), gfxip: 9, overlap_clocks: 0, waves: BTreeMap::new(), totals }
    }

    pub fn address(&self, row: usize) -> u64 {
        START + self.lines[..row].iter().map(|line| line.1).sum::<u64>()
    }

    pub fn wave(&mut self, simd: u32, slot: u32, begin: u64, runs: &[Run]) {
        let (mut clock, mut instructions) = (begin, Vec::new());
        for &(row, idle, stall) in runs {
            let waits =
                ["s_wait", "s_barrier"].iter().any(|name| self.lines[row].0.starts_with(name));
            let (class, stalled, duration) = match waits {
                true => (9, stall + 4, stall + 4),
                false => (6, stall, stall + 4 + self.overlap_clocks),
            };
            instructions.push(json!([clock + idle, class, stalled, duration, row + 1]));
            clock += idle + stall + 4;
            let totals = &mut self.totals[row];
            *totals = std::array::from_fn(|at| totals[at] + [1, duration, stalled, idle][at]);
        }
        let wave = json!({"begin": begin, "end": clock, "cu": 1, "simd": simd, "slot": slot, "id": 0,
            "instructions": instructions, "timeline": null, "waitcnt": null});
        let file = json!({"name": "SE0", "num_insts": runs.len(), "num_stitched": runs.len(), "wave": wave});
        self.waves.insert(format!("se0_sm{simd}_sl{slot}_wv0.json"), file);
    }

    /// Those of `code.json`, the name first.
    pub fn rows(&self) -> Vec<Value> {
        let row = |(at, &(text, _, line)): (usize, &Line)| {
            let text = text.split_once('@').map_or(text.into(), |(branch, to)| {
                let bytes = self.address(to.parse().unwrap()).wrapping_sub(self.address(at + 1));
                format!("{branch}{}", (bytes / 4) as u16)
            });
            let [hits, latency, stall, idle] = self.totals[at];
            json!([
                text,
                0,
                at + 1,
                format!("/src/k.hip:{line}"),
                3,
                self.address(at),
                hits,
                latency,
                stall,
                idle
            ])
        };
        let name = json!(["; scale", 0, 0, "", 3, START, 0, 0, 0, 0]);
        [name].into_iter().chain(self.lines.iter().enumerate().map(row)).collect()
    }

    pub fn stats(&self) -> String {
        let line =
            |row: Value| [4, 5, 0, 6, 7, 8, 9, 3].map(|at| row[at].to_string()).join(",") + "\n";
        let header = "\"CodeObj\",\"Vaddr\",\"Instruction\",\"Hitcount\",\"Latency\",\"Stall\",\"Idle\",\"Source\"\n";
        header.to_owned() + &self.rows().into_iter().map(line).collect::<String>()
    }

    /// Writes the folder `name`, and returns its path.
    pub fn write(&self, folder: &Folder, name: &str) -> String {
        let mut index = json!(null);
        for (file, content) in &self.waves {
            let wave = &content["wave"];
            index["0"][wave["simd"].to_string()][wave["slot"].to_string()]["0"] =
                json!([file, wave["begin"], wave["end"]]);
            folder.write(&format!("{name}/{file}"), content.to_string());
        }
        let index = json!({"gfxip": self.gfxip, "version": "3.0.0", "wave_filenames": index});
        folder.write(&format!("{name}/filenames.json"), index.to_string());
        folder.write(&format!("{name}/code.json"), json!({"code": self.rows()}).to_string());
        format!("{}/{name}", folder.path())
    }
}

/// A loop at 0x1008 whose multiplications can be skipped, behind a barrier that can be.
pub const KERNEL: [Line; 13] = [
    ("s_cbranch_vccz @2", 4, 1),
    ("s_barrier", 4, 2),
    ("global_load_dword v1, v[2:3], off", 8, 10),
    ("ds_read_b32 v4, v5", 8, 11),
    ("s_waitcnt vmcnt(0)", 4, 12),
    ("s_cbranch_scc0 @8", 4, 13),
    ("v_mul_f32_e32 v1, v1, v1", 4, 14),
    ("v_mul_f32_e32 v1, v1, v1", 4, 14),
    ("s_waitcnt lgkmcnt(0)", 4, 15),
    ("v_add_f32_e32 v6, v1, v4", 4, 15),
    ("s_barrier", 4, 16),
    ("s_cbranch_scc1 @2", 4, 17),
    ("s_endpgm", 4, 18),
];

/// An iteration of [`KERNEL`] takes 52 clocks besides its wait for the load, and 8 more if it multiplies.
pub fn iteration(wait_clocks: u64, multiplies: bool) -> Vec<Run> {
    let rows = (2..12).filter(|row| multiplies || !(6..8).contains(row));
    rows.map(|row| match row {
        4 => (row, 0, wait_clocks),
        8 => (row, 0, 16),
        9 => (row, 4, 0),
        _ => (row, 0, 0),
    })
    .collect()
}

/// One workgroup of 4 waves, each with these iterations.
pub fn plain(iterations: &[(u64, bool)]) -> MadeTrace {
    let mut trace = MadeTrace::new(&KERNEL);
    let body =
        iterations.iter().flat_map(|&(wait_clocks, multiplies)| iteration(wait_clocks, multiplies));
    let runs: Vec<Run> = [(0, 0, 0)].into_iter().chain(body).chain([(12, 0, 0)]).collect();
    (0..4).for_each(|simd| trace.wave(simd, 0, 1000, &runs));
    trace
}
