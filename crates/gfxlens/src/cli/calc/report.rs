//! The report of llvm-calc-occupancy, byte for byte.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::RangeInclusive;

use gfxlens_target::MAX_WORKGROUP_SIZE;

use super::{Options, Refusal, Subtarget, options};

pub(super) struct Query<'a> {
    options: &'a Options,
    subtarget: Subtarget,
    sizes: Option<(u32, u32)>,
    lds_bytes: Option<u64>,
}

impl<'a> Query<'a> {
    pub fn new(options: &'a Options, subtarget: Subtarget) -> Result<Self, Refusal> {
        fn parsed<T>(
            name: &str,
            text: &str,
            parse: fn(&str) -> Option<T>,
        ) -> Result<Option<T>, Refusal> {
            let invalid = || Refusal::Error(format!("invalid --{name} '{text}'"));
            (!text.is_empty()).then(|| parse(text).ok_or_else(invalid)).transpose()
        }
        let sizes = parsed("wg-size", &options.wg_size, options::workgroup_sizes)?;
        let lds_bytes = parsed("lds", &options.lds, options::lds_bytes)?;
        Ok(Self { options, subtarget, sizes, lds_bytes })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let model = self.subtarget.model;
        let (lds, vgprs, sgprs) =
            (model.addressable_lds_bytes(), model.addressable_vgprs(), model.addressable_sgprs());
        let size = self.sizes.map(|(_, max)| max);
        [
            (self.lds_bytes.filter(|&n| n > lds.into()))
                .map(|n| format!("LDS request ({n} bytes) exceeds addressable LDS per workgroup ({lds} bytes)")),
            (self.options.vgprs.filter(|&n| n > vgprs))
                .map(|n| format!("VGPR request ({n}) exceeds addressable VGPRs ({vgprs})")),
            (self.options.sgprs.filter(|&n| n > sgprs))
                .map(|n| format!("SGPR request ({n}) exceeds addressable SGPRs ({sgprs})")),
            (size.filter(|&n| n > MAX_WORKGROUP_SIZE))
                .map(|n| format!("workgroup size ({n}) exceeds the maximum flat workgroup size ({MAX_WORKGROUP_SIZE})")),
        ]
        .into_iter()
        .flatten()
    }

    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "llvm-calc-occupancy - AMDGPU occupancy calculator")?;
        self.print_target(out)?;
        self.print_inputs(out)?;
        self.print_result(out)?;
        if self.options.limits { self.print_limits(out) } else { Ok(()) }
    }

    fn max_waves(&self) -> u32 {
        self.subtarget.unit.gpu().max_waves_per_simd()
    }

    fn size_range(&self) -> (u32, u32) {
        self.sizes.unwrap_or((1, MAX_WORKGROUP_SIZE))
    }

    /// LLVM's arithmetic sees the low 32 bits of the LDS size.
    fn by_workgroup(&self, lds_bytes: u64, (min, max): (u32, u32)) -> RangeInclusive<u32> {
        self.subtarget.model.waves_by_workgroup(lds_bytes as u32, min..=max)
    }

    fn print_target(&self, out: &mut dyn Write) -> io::Result<()> {
        let Subtarget { triple, unit, model } = &self.subtarget;
        writeln!(out, "\nTarget")?;
        row(out, "Triple:", crate::cli::text::printable(triple))?;
        row(out, "GPU (-mcpu):", &self.options.mcpu)?;
        row(out, "Wavefront size:", unit.wave_size().lanes())?;
        row(
            out,
            "Max waves/EU:",
            format!("{} (waves per SIMD, hardware limit)", self.max_waves()),
        )?;
        row(out, "EUs (SIMDs) per CU:", model.simds())?;
        row(out, "LDS per CU:", bytes(model.lds_pool_bytes().into()))?;
        row(out, "Addressable LDS:", bytes(model.addressable_lds_bytes().into()) + " per workgroup")
    }

    fn print_inputs(&self, out: &mut dyn Write) -> io::Result<()> {
        let (min, max) = self.size_range();
        let remark = if self.sizes.is_none() { " (unspecified -> full range)" } else { "" };
        let count =
            |count: Option<u32>| count.map_or("unspecified".into(), |count| count.to_string());
        writeln!(out, "\nInputs")?;
        row(out, "Workgroup size:", range(min, max) + remark)?;
        row(out, "VGPRs per lane:", count(self.options.vgprs))?;
        row(out, "SGPRs per wave:", count(self.options.sgprs))?;
        row(out, "LDS per workgroup:", self.lds_bytes.map_or("unspecified (0)".into(), bytes))
    }

    fn print_result(&self, out: &mut dyn Write) -> io::Result<()> {
        let model = self.subtarget.model;
        let (low, high) =
            self.by_workgroup(self.lds_bytes.unwrap_or(0), self.size_range()).into_inner();
        let by_vgprs = self.options.vgprs.map(|count| model.waves_by_vgprs(count));
        let by_sgprs = self.options.sgprs.map(|count| model.waves_by_sgprs(count));
        writeln!(out, "\nPer-constraint occupancy (waves/EU)")?;
        row(out, "Workgroup + LDS:", range(low, high))?;
        by_vgprs.iter().try_for_each(|waves| row(out, "VGPRs:", waves))?;
        by_sgprs.iter().try_for_each(|waves| row(out, "SGPRs:", waves))?;

        let most = by_vgprs.into_iter().chain(by_sgprs).fold(high, u32::min);
        let least = low.min(most);
        let constraints =
            [("workgroup size / LDS", Some(high)), ("VGPRs", by_vgprs), ("SGPRs", by_sgprs)];
        let limiters: Vec<_> =
            constraints.iter().filter(|c| c.1 == Some(most)).map(|c| c.0).collect();
        let per_unit = range(least * model.simds(), most * model.simds());
        writeln!(out, "\nResult")?;
        row(out, "Occupancy:", format!("{} waves/EU ({per_unit} waves/CU)", range(least, most)))?;
        row(out, "Limited by:", limiters.join(", "))?;
        if most == self.max_waves() {
            return row(out, "Next step:", "already at the hardware maximum");
        }

        let goal = most + 1;
        let all_of = if limiters.len() > 1 { " (requires all of)" } else { "" };
        row(out, "Next step:", format!("reach {goal} waves/EU{all_of}:"))?;
        let mut hints = Vec::new();
        if let Some(vgprs) = self.options.vgprs.filter(|_| by_vgprs == Some(most)) {
            hints.push(format!("VGPRs <= {} (currently {vgprs})", model.max_vgprs(goal)));
        }
        if let Some(sgprs) = self.options.sgprs.filter(|_| by_sgprs == Some(most)) {
            hints.push(format!("SGPRs <= {} (currently {sgprs})", model.max_sgprs(goal)));
        }
        if high == most {
            hints.extend(self.workgroup_hints(goal));
        }
        hints.iter().try_for_each(|hint| writeln!(out, "      {hint}"))
    }

    fn workgroup_hints(&self, goal: u32) -> Vec<String> {
        let (lds_bytes, sizes @ (_, max)) = (self.lds_bytes.unwrap_or(0), self.size_range());
        let reaches = |lds_bytes, sizes| *self.by_workgroup(lds_bytes, sizes).end() >= goal;
        let mut hints = Vec::new();
        if lds_bytes > 0 && reaches(0, sizes) {
            let most = bisect(0, lds_bytes, |bytes| reaches(bytes, sizes));
            hints.push(format!("LDS <= {most} bytes (currently {lds_bytes})"));
        }
        if max > 1 && reaches(lds_bytes, (1, 1)) {
            let most = bisect(1, max.into(), |size| reaches(lds_bytes, (size as u32, size as u32)));
            hints.extend(
                (most < max.into()).then(|| format!("workgroup size <= {most} (currently {max})")),
            );
        }
        if hints.is_empty() {
            hints.push("reduce workgroup size and/or LDS".into());
        }
        hints
    }

    fn print_limits(&self, out: &mut dyn Write) -> io::Result<()> {
        let model = self.subtarget.model;
        writeln!(out, "\nPer-occupancy register limits (max regs to still reach each level)")?;
        writeln!(out, "  {:<14} {:<14} {:<14}", "Occupancy", "Max VGPRs", "Max SGPRs")?;
        (1..=self.max_waves()).rev().try_for_each(|waves| {
            writeln!(
                out,
                "  {waves:<14} {:<14} {:<14}",
                model.max_vgprs(waves),
                model.max_sgprs(waves)
            )
        })
    }
}

/// Occupancy is not monotonic in the workgroup size, so only this very search gives LLVM's answer.
fn bisect(mut low: u64, mut high: u64, holds: impl Fn(u64) -> bool) -> u64 {
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        if holds(middle) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    low
}

fn row(out: &mut dyn Write, label: &str, value: impl Display) -> io::Result<()> {
    writeln!(out, "  {label:<20} {value}")
}

fn range(low: u32, high: u32) -> String {
    if low == high { low.to_string() } else { format!("{low} .. {high}") }
}

fn bytes(count: u64) -> String {
    match count > 0 && count.is_multiple_of(1024) {
        true => format!("{count} bytes ({} KiB)", count / 1024),
        false => format!("{count} bytes"),
    }
}
