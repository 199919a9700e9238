//! The `targets` command.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use clap::Args;
use gfxlens_target::{Feature, Gpu, Product, TargetId, Unit, WaveSize};
use serde::Serialize;

use super::arguments::{Format, ReadArguments, inputs};
use super::console::{Console, GOOD, Status};
use super::json;
use super::table::{Align, Cell, Table};
use crate::notice::{Completeness, Omission};
use crate::words::needs;
use crate::{Loads, Notices, TargetsReport};

#[derive(Args)]
pub(super) struct Arguments {
    /// Files or folders; - is standard input. Without one, the known GPUs are listed
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadArguments,
    /// The output format
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    if arguments.paths.is_empty() {
        return list_gpus(arguments, console);
    }
    let report = crate::targets(&inputs(&arguments.paths), &arguments.read.options());
    if report.answers.iter().any(|answer| matches!(answer.loads, Loads::Partly | Loads::No)) {
        console.raise(Status::No);
    }
    console.notices(&report.notices);
    for omission in report.omissions() {
        console.raise(Status::CannotTell);
        if let Omission::NoKernel(_) = omission {
            console.no_kernels(&report.notices);
        }
    }
    match arguments.format {
        Format::Json => json::print(&mut console.out, &report),
        Format::Text => print_text(&report, arguments.read.gpu, console),
    }
}

fn print_text(
    report: &TargetsReport,
    device: Option<TargetId>,
    console: &mut Console<'_>,
) -> io::Result<()> {
    for (answer, device) in report.answers.iter().zip(device.iter().cycle()) {
        let input = &answer.input;
        console.heading(&match answer.loads {
            Loads::Yes => format!("yes: {input} loads on {device}."),
            Loads::Partly => format!("partly: only some of {input} loads on {device}."),
            Loads::No => format!("no: nothing in {input} loads on {device}."),
            Loads::Unknown => format!("cannot tell whether {input} loads on {device}."),
        })?;
        answer.reasons.iter().try_for_each(|reason| console.paragraph(0, reason))?;
        console.blank_line()?;
    }
    let mut totals: BTreeMap<_, ([usize; 3], bool)> = BTreeMap::new();
    for record in &report.targets {
        let (counts, loads) = totals.entry(target_order(&record.target)).or_default();
        *counts = [counts[0] + 1, counts[1] + record.code_objects, counts[2] + record.kernels];
        *loads |= record.loads == Some(true);
    }
    let row = |((_, target), (counts, loads)): ((_, &str), ([usize; 3], bool))| {
        let verdict =
            device.map(|_| Cell::from(if loads { "yes" } else { "no" }).styled(GOOD, loads));
        [target.into()].into_iter().chain(counts.map(Cell::from)).chain(verdict).collect()
    };
    let rows: Vec<_> = totals.into_iter().map(row).collect();
    let mut header = vec![("TARGET", Align::Flexible)];
    header.extend(["FILES", "CODE OBJECTS", "KERNELS"].map(|name| (name, Align::Right)));
    header.extend(device.map(|_| ("LOADS", Align::Left)));
    if rows.is_empty() {
        return Ok(());
    }
    Table::print(console, &header, &rows)?;
    // With a GPU, the verdicts have said this.
    if device.is_none() { print_needs(report, console) } else { Ok(()) }
}

fn print_needs(report: &TargetsReport, console: &mut Console<'_>) -> io::Result<()> {
    let all = || report.targets.iter();
    let undefined: BTreeSet<_> =
        all().flat_map(|record| record.undefined_symbols.clone()).collect();
    let unlinked = (!undefined.is_empty()).then(|| {
        format!("{}, so some code does not load.", needs::undefined(&Vec::from_iter(undefined)))
    });
    let release =
        all().filter_map(|record| record.code_object_version).max().and_then(needs::rocm_release);
    let hostcall = all().any(|record| record.needs_hostcall).then_some(needs::HOSTCALL);
    let sentences: Vec<&str> =
        [unlinked.as_deref(), release, hostcall].into_iter().flatten().collect();
    if !sentences.is_empty() {
        console.blank_line()?;
    }
    sentences.iter().try_for_each(|sentence| console.paragraph(0, sentence))
}

/// Sorts targets as the GPU table does, gfx90a before gfx1030.
pub(super) fn target_order(target: &str) -> (usize, &str) {
    let name = target.split(':').next().unwrap_or(target);
    (Gpu::all().iter().position(|gpu| gpu.name() == name).unwrap_or(usize::MAX), target)
}

#[derive(Serialize)]
struct KnownGpu {
    name: &'static str,
    legacy_names: &'static [&'static str],
    products: Vec<&'static str>,
    generic: Option<&'static str>,
    members: Vec<&'static str>,
    features: Vec<&'static str>,
    wave_sizes: Vec<u32>,
    default_wave_size: u32,
    max_waves_per_simd: u32,
    max_vgprs: u32,
    max_lds_bytes: u32,
}

impl KnownGpu {
    fn new(gpu: &'static Gpu) -> Self {
        let products = Product::all().iter().filter(|product| product.gpu_name() == gpu.name());
        let features =
            [Feature::Sramecc, Feature::Xnack].into_iter().filter(|&f| gpu.can_select(f));
        let wave_sizes =
            [WaveSize::Wave32, WaveSize::Wave64].into_iter().filter(|&s| gpu.supports(s));
        Self {
            name: gpu.name(),
            legacy_names: gpu.legacy_names(),
            products: products.map(Product::name).collect(),
            generic: gpu.generic().map(Gpu::name),
            members: gpu.members().map(Gpu::name).collect(),
            features: features.map(Feature::name).collect(),
            wave_sizes: wave_sizes.map(WaveSize::lanes).collect(),
            default_wave_size: gpu.default_wave_size().lanes(),
            max_waves_per_simd: gpu.max_waves_per_simd(),
            max_vgprs: Unit::new(gpu).max_vgprs(),
            max_lds_bytes: Unit::new(gpu).max_lds_bytes(),
        }
    }

    fn row(&self) -> Vec<Cell> {
        let wave_sizes: Vec<_> = self.wave_sizes.iter().map(u32::to_string).collect();
        vec![
            self.name.into(),
            wave_sizes.join(", ").into(),
            self.max_waves_per_simd.into(),
            self.max_vgprs.into(),
            (self.max_lds_bytes / 1024).into(),
            [self.legacy_names, &self.products, &self.members].concat().join(", ").into(),
        ]
    }
}

fn list_gpus(arguments: &Arguments, console: &mut Console<'_>) -> io::Result<()> {
    #[derive(Serialize)]
    struct Output {
        gpus: Vec<KnownGpu>,
        #[serde(flatten)]
        notices: Notices,
    }

    let device = arguments.read.gpu;
    let loads = |gpu: &&'static Gpu| {
        device.is_none_or(|device| TargetId::new(gpu).compatibility(&device).may_load())
    };
    let gpus: Vec<_> = Gpu::all().iter().filter(loads).map(KnownGpu::new).collect();
    if arguments.format == Format::Json {
        return json::print(&mut console.out, &Output { gpus, notices: Notices::default() });
    }
    let header = [
        ("GPU", Align::Left),
        ("WAVE SIZE", Align::Right),
        ("WAVES/SIMD", Align::Right),
        ("VGPRS", Align::Right),
        ("LDS KiB", Align::Right),
        ("OTHER NAMES, OR MEMBERS", Align::Left),
    ];
    Table::print(console, &header, &gpus.iter().map(KnownGpu::row).collect::<Vec<_>>())?;
    console.blank_line()?;
    console.paragraph(
        0,
        "VGPRS is the most for one wave, AGPRs included; LDS the most for one workgroup.",
    )
}
