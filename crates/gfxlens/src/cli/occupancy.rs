//! The `occupancy` command.

use std::io;

use clap::Args;
use gfxlens_target::{Resources, TargetId, WaveSize};
use serde::Serialize;

use super::arguments::{Format, parse_bytes, parse_gpu, parse_workgroup_size};
use super::console::{Console, GOOD};
use super::phrases::{self, field};
use super::table::{Align, Cell, Table};
use super::{json, refuse};
use crate::{Notices, OccupancyQuery, OccupancyReport, ResourceStep, ResourceSteps};

/// HIP's occupancy query assumes no more waves per CU than this on the GPUs with 40 slots.
const PRACTICAL_GCN_WAVES_PER_CU: f64 = 32.0;

#[derive(Args)]
pub(super) struct Arguments {
    /// A target ID, legacy name or product (gfx942, fiji, MI300X)
    #[arg(long, value_parser = parse_gpu)]
    gpu: TargetId,
    /// VGPRs per lane, AGPRs included, as `scan` prints them
    #[arg(long, value_name = "N", conflicts_with_all = ["arch_vgprs", "agprs"])]
    vgprs: Option<u32>,
    /// Architectural VGPRs per lane; with --agprs, the alternative to --vgprs
    #[arg(long, value_name = "N")]
    arch_vgprs: Option<u32>,
    /// AGPRs per lane
    #[arg(long, value_name = "N")]
    agprs: Option<u32>,
    /// SGPRs per wave, with VCC, XNACK mask and flat scratch
    #[arg(long, value_name = "N")]
    sgprs: Option<u32>,
    /// LDS per workgroup, such as 49152 or 48k
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    lds: Option<u32>,
    /// Dynamic LDS per workgroup, added to --lds
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    dynamic_lds: Option<u32>,
    /// Work-items per workgroup [default: 256]
    #[arg(long, value_name = "N", value_parser = parse_workgroup_size)]
    workgroup_size: Option<u32>,
    /// 32 or 64 [default: the compiler's]
    #[arg(long, value_name = "N", value_parser = parse_wave_size)]
    wave_size: Vec<WaveSize>,
    /// Keep each workgroup within one CU of a WGP, as -mcumode does
    #[arg(long)]
    cu_mode: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn parse_wave_size(text: &str) -> Result<WaveSize, &'static str> {
    let lanes = text.trim().trim_start_matches("wave").parse().ok();
    lanes.and_then(WaveSize::from_lanes).ok_or("expected 32 or 64")
}

#[derive(Serialize)]
struct Output<'a> {
    target: String,
    #[serde(flatten)]
    report: &'a OccupancyReport,
    steps: ResourceSteps,
    best_workgroup_sizes: Vec<u32>,
    #[serde(flatten)]
    notices: Notices,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    let gpu = arguments.gpu.gpu();
    let mut query = OccupancyQuery::new(gpu);
    query.wave_size = match WaveSize::select(Some(gpu), &arguments.wave_size) {
        Ok(wave_size) => wave_size,
        Err(error) => return refuse(console, error),
    };
    query.cu_mode = arguments.cu_mode;
    query.workgroup_size = arguments.workgroup_size.unwrap_or(query.workgroup_size);
    query.vgprs = arguments.vgprs.or(arguments.arch_vgprs).unwrap_or(0);
    query.agprs = arguments.agprs.or(arguments.arch_vgprs.map(|_| 0));
    query.sgprs = arguments.sgprs.unwrap_or(0);
    query.lds_bytes = arguments.lds.unwrap_or(0).saturating_add(arguments.dynamic_lds.unwrap_or(0));
    let report = match crate::occupancy(&query) {
        Ok(report) => report,
        Err(error) => return refuse(console, error),
    };
    if query.sgprs > gpu.max_sgprs().next_multiple_of(8) {
        console
            .warning(format!("no kernel for {gpu} can have more than {} SGPRs", gpu.max_sgprs()));
    }
    if arguments.cu_mode && !gpu.has_wgp_mode() {
        console.warning(format!("--cu-mode has no effect on {gpu}, which has no WGPs"));
    }
    let output = Output {
        target: arguments.gpu.to_string(),
        report: &report,
        steps: report.steps(),
        best_workgroup_sizes: report.best_workgroup_sizes(),
        notices: Notices::default(),
    };
    match arguments.format {
        Format::Json => json::print(&mut console.out, &output),
        Format::Text => print_text(&output, arguments, console),
    }
}

fn print_text(
    output: &Output<'_>,
    arguments: &Arguments,
    console: &mut Console<'_>,
) -> io::Result<()> {
    let report = output.report;
    let (unit, kernel) = (report.unit, report.resources());
    console.heading(&format!(
        "{}: {}",
        output.target,
        phrases::verdict(unit, kernel, report.limited_by)
    ))?;
    let Resources { workgroup_size, vgprs, sgprs, lds_bytes, .. } = kernel;
    let assumed = if arguments.workgroup_size.is_none() { " (assumed)" } else { "" };
    let needs = format!("{vgprs} VGPRs, {sgprs} SGPRs, {lds_bytes} B of LDS");
    field(
        console,
        "kernel",
        &format!("{workgroup_size} work-items{assumed} in {}, {needs}", unit.wave_size()),
    )?;
    if !output.target.starts_with(report.modelled_gpu) {
        field(
            console,
            "generic",
            &format!("figures for {}, its weakest member", report.modelled_gpu),
        )?;
    }
    let cuts = [report.cut_vgprs, report.cut_sgprs, report.cut_lds_bytes];
    field(
        console,
        "next step",
        &phrases::next_step(report.next_waves_per_simd, kernel, cuts, None),
    )?;
    if let Some(runner_up) = phrases::runner_up(unit, kernel) {
        field(console, "next limit", &runner_up)?;
    }
    if let Some(room) =
        phrases::headroom([report.headroom_vgprs, report.headroom_sgprs, report.headroom_lds_bytes])
    {
        field(console, "headroom", &room)?;
    }
    if let Some(note) = phrases::agpr_note(unit, arguments.agprs) {
        field(console, "note", &note)?;
    }
    let why = report.llvm_difference.map_or(", the same".into(), |why| format!(": {why}"));
    field(console, "LLVM 24", &format!("says {}{why}", report.llvm_waves_per_simd))?;
    if let Some(&size) = output.best_workgroup_sizes.first() {
        let mut resized = kernel;
        resized.workgroup_size = size;
        let sizes: Vec<_> = output.best_workgroup_sizes.iter().map(u32::to_string).collect();
        let waves = phrases::waves(unit.occupancy(resized).waves_per_simd);
        field(
            console,
            "best sizes",
            &format!("{} work-items: {waves} per SIMD", sizes.join(", ")),
        )?;
    }
    if unit.gpu().shares_sgprs()
        && report.waves_per_simd * f64::from(unit.simds()) > PRACTICAL_GCN_WAVES_PER_CU
    {
        field(console, "note", "HIP's own query assumes at most 8 waves per SIMD on this GPU")?;
    }
    if !output.steps.vgprs.is_empty() {
        console.blank_line()?;
        print_steps(&output.steps, kernel, console)?;
    }
    console.blank_line()?;
    console.paragraph(
        0,
        "Each step is for that resource alone; * marks this kernel. Computed, not measured.",
    )
}

fn print_steps(
    steps: &ResourceSteps,
    kernel: Resources,
    console: &mut Console<'_>,
) -> io::Result<()> {
    let resources = [
        (&steps.vgprs, kernel.vgprs),
        (&steps.sgprs, kernel.sgprs),
        (&steps.lds_bytes, kernel.lds_bytes),
    ];
    let cells = |steps: &[ResourceStep], now: u32, row: usize| {
        let Some(step) = steps.get(row) else { return [Cell::default(), Cell::default()] };
        let is_here = steps.iter().position(|step| step.at_most >= now) == Some(row);
        let limit = format!("{}{}", if is_here { "* " } else { "" }, step.at_most);
        [Cell::from(limit), Cell::from(step.waves_per_simd)].map(|cell| cell.styled(GOOD, is_here))
    };
    let height = resources.iter().map(|(steps, _)| steps.len()).max().unwrap_or(0);
    let row = |row| resources.iter().flat_map(|&(steps, now)| cells(steps, now, row)).collect();
    let header = ["  MAX VGPRS", "WAVES", "    MAX SGPRS", "WAVES", "    MAX LDS BYTES", "WAVES"];
    Table::print(
        console,
        &header.map(|name| (name, Align::Right)),
        &(0..height).map(row).collect::<Vec<_>>(),
    )
}
