//! From Python's arguments to the library's inputs and options. Every error names the argument.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use gfxlens::advise::{AdviseOptions, Kind};
use gfxlens::check::Baseline;
use gfxlens::extract::ExtractOptions;
use gfxlens::launch::Launches;
use gfxlens::show::{At, ShowOptions};
use gfxlens::target::{TargetId, TargetIdError};
use gfxlens::{
    CheckOptions, Counters, DiffOptions, Frames, Input, MemoryConstants, MemorySet, Profile,
    ReadOptions, RegsOptions, Rule, ScanOptions, ScheduleOptions, Silicon, TimelineOptions,
    VerifyOptions,
};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyList, PyMapping, PyString, PyTuple};

use crate::{GfxlensError, interrupt};

#[derive(FromPyObject)]
pub(crate) enum Source {
    Content(String, PyBackedBytes),
    Path(PathBuf),
}

impl Source {
    pub fn input(&self) -> Input {
        match self {
            Self::Content(name, bytes) => Input::bytes(name, &bytes[..]),
            Self::Path(path) => Input::path(path),
        }
    }
}

/// A `gfxlens.toml`, as it was when it was read.
#[pyclass(frozen, module = "gfxlens._native")]
pub(crate) struct Config(gfxlens::Config);

#[pymethods]
impl Config {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let config = py.detach(|| gfxlens::Config::read(path));
        config.map(Self).map_err(|error| GfxlensError::new_err(error.to_string()))
    }
}

pub(crate) fn target(text: &str) -> PyResult<TargetId> {
    TargetId::from_user_input(text).map_err(|error| {
        let is_unknown = matches!(error, TargetIdError::UnknownGpu(_));
        let hint =
            if is_unknown { "; the command `gfxlens targets` lists the known ones" } else { "" };
        PyValueError::new_err(format!("gpu: {error}{hint}"))
    })
}

fn wrong_type(name: &str, expected: &str, value: &Bound<'_, PyAny>) -> PyErr {
    let found = value.get_type().name().map(|found| found.to_string()).unwrap_or_default();
    PyTypeError::new_err(format!("{name} must be {expected}, not {found}"))
}

/// Takes whatever has `__index__`, as NumPy's integers do.
pub(crate) fn count<T: Into<u64> + TryFrom<u64>>(
    name: &str,
    value: &Bound<'_, PyAny>,
    range: RangeInclusive<T>,
) -> PyResult<T> {
    let number = match value.extract::<u64>() {
        Ok(number) => Some(number),
        Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => None,
        Err(_) => return Err(wrong_type(name, "an integer", value)),
    };
    let (least, most) = range.into_inner();
    let (least, most): (u64, u64) = (least.into(), most.into());
    let number = number.filter(|number| (least..=most).contains(number));
    number.and_then(|number| number.try_into().ok()).ok_or_else(|| {
        PyValueError::new_err(format!("{name} must be from {least} to {most}, not {value}"))
    })
}

/// The keyword arguments of a call. One that is missing or `None` keeps the library's default.
#[derive(FromPyObject)]
pub(crate) struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    pub fn get(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.0.get_item(name)?.filter(|value| !value.is_none()))
    }

    pub fn flag(&self, name: &str) -> PyResult<bool> {
        let extract = |value: Bound<'_, PyAny>| {
            value.extract().map_err(|_| wrong_type(name, "True or False", &value))
        };
        self.get(name)?.map_or(Ok(false), extract)
    }

    pub fn count<T: Into<u64> + TryFrom<u64>>(
        &self,
        name: &str,
        range: RangeInclusive<T>,
    ) -> PyResult<Option<T>> {
        self.get(name)?.map(|value| count(name, &value, range)).transpose()
    }

    pub fn text(&self, name: &str) -> PyResult<Option<String>> {
        let extract = |value: Bound<'_, PyAny>| {
            value.extract().map_err(|_| wrong_type(name, "a str", &value))
        };
        self.get(name)?.map(extract).transpose()
    }

    /// One string or several.
    pub fn texts(&self, name: &str) -> PyResult<Vec<String>> {
        let Some(value) = self.get(name)? else { return Ok(Vec::new()) };
        let texts = match value.is_instance_of::<PyString>() {
            true => value.extract().map(|text| vec![text]),
            false => value.extract(),
        };
        texts.map_err(|_| wrong_type(name, "a str or a sequence of them", &value))
    }

    pub fn path(&self, name: &str) -> PyResult<Option<PathBuf>> {
        let extract = |value: Bound<'_, PyAny>| {
            value.extract().map_err(|_| wrong_type(name, "a path", &value))
        };
        self.get(name)?.map(extract).transpose()
    }

    /// One path or several.
    fn paths(&self, name: &str) -> PyResult<Vec<PathBuf>> {
        let Some(value) = self.get(name)? else { return Ok(Vec::new()) };
        let paths = value.extract().map(|path| vec![path]).or_else(|_: PyErr| value.extract());
        paths.map_err(|_| wrong_type(name, "a path or a sequence of them", &value))
    }

    fn symbols(&self) -> PyResult<Vec<(String, i64)>> {
        let Some(value) = self.get("defsym")? else { return Ok(Vec::new()) };
        let items = || value.cast::<PyMapping>().ok()?.items().ok()?.extract().ok();
        items().ok_or_else(|| wrong_type("defsym", "a mapping from names to integers", &value))
    }

    fn choice<T: Copy + Default>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
        let Some(text) = self.text(name)? else { return Ok(T::default()) };
        let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(&text));
        found.map(|choice| choice.1).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            PyValueError::new_err(format!(
                "{name} must be '{}', not '{text}'",
                names.join("' or '")
            ))
        })
    }

    /// The rules, and whether `word` is among them.
    fn rules_or(&self, name: &str, word: &str) -> PyResult<(Vec<Rule>, bool)> {
        let (words, rules): (Vec<_>, Vec<_>) = (self.texts(name)?.into_iter())
            .partition(|text| text.replace('_', "-").eq_ignore_ascii_case(word));
        let find = |text: &String| {
            Rule::find(text).ok_or_else(|| {
                PyValueError::new_err(format!(
                    "{name}: there is no rule '{text}'; the command `gfxlens check --explain all` lists them"
                ))
            })
        };
        Ok((rules.iter().map(find).collect::<PyResult<_>>()?, !words.is_empty()))
    }

    fn config(&self) -> PyResult<gfxlens::Config> {
        match self.get("config")? {
            Some(config) => Ok(config.cast::<Config>()?.get().0.clone()),
            None => Ok(gfxlens::Config::default()),
        }
    }

    fn frames(&self) -> PyResult<Frames> {
        use Frames::{Innermost, Outermost, Own};
        self.choice("frames", &[("own", Own), ("innermost", Innermost), ("outermost", Outermost)])
    }

    fn profile(&self) -> PyResult<Profile> {
        self.choice("profile", &[("compiler", Profile::Compiler), ("strict", Profile::Strict)])
    }

    fn silicon(&self) -> PyResult<Silicon> {
        self.choice("silicon", &[("a0", Silicon::A0), ("b0", Silicon::B0)])
    }

    fn memory_constants(&self) -> PyResult<MemoryConstants> {
        let mut memory = MemoryConstants::default();
        let Some(given) = self.get("memory_constants")? else { return Ok(memory) };
        let given =
            given.cast::<PyDict>().map_err(|_| wrong_type("memory_constants", "a dict", &given))?;
        for (name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
            let name = name.to_string();
            let clocks = || count(&name, &value, 0..=u16::MAX).map(Some);
            let places = || count(&name, &value, 1..=64).map(Some);
            match name.as_str() {
                "global_latency_clocks" => memory.global_latency_clocks = clocks()?,
                "lds_latency_clocks" => memory.lds_latency_clocks = clocks()?,
                "lds_store_latency_clocks" => memory.lds_store_latency_clocks = clocks()?,
                "scalar_latency_clocks" => memory.scalar_latency_clocks = clocks()?,
                "tensor_latency_clocks" => memory.tensor_latency_clocks = clocks()?,
                "translation_latency_clocks" => memory.translation_latency_clocks = clocks()?,
                "va_vdst_multiplier" => {
                    memory.va_vdst_multiplier = Some(count(&name, &value, 0..=u8::MAX)?);
                }
                "global_in_flight" => memory.global_in_flight = places()?,
                "lds_in_flight" => memory.lds_in_flight = places()?,
                "tensor_in_flight" => memory.tensor_in_flight = places()?,
                _ => {
                    let records = given.py().import("gfxlens.records")?;
                    let keys = records.getattr("MemoryConstants")?.getattr("__annotations__")?;
                    let keys: Vec<String> = keys.cast::<PyDict>()?.keys().extract()?;
                    let message = format!(
                        "memory_constants: there is no constant '{name}'; there are {}",
                        keys.join(", ")
                    );
                    return Err(PyValueError::new_err(message));
                }
            }
        }
        Ok(memory)
    }

    pub fn read(&self) -> PyResult<ReadOptions> {
        let mut options = ReadOptions::default();
        options.gpu = self.text("gpu")?.as_deref().map(target).transpose()?;
        options.jobs =
            self.count("jobs", 1..=u16::MAX)?.and_then(|jobs| NonZeroUsize::new(jobs.into()));
        options.search_embedded = self.flag("search_embedded")?;
        options.include_dirs = self.paths("include_dirs")?;
        options.symbols = self.symbols()?;
        options.stop = Some(Arc::default());
        Ok(options)
    }

    /// A number of work-items, or up to three dimensions.
    /// One number, or up to three. The others are `least`.
    fn dimensions(&self, name: &str, least: u32) -> PyResult<Option<[u32; 3]>> {
        let Some(value) = self.get(name)? else { return Ok(None) };
        let is_sequence = value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>();
        let given: Vec<Bound<'_, PyAny>> = if is_sequence { value.extract()? } else { vec![value] };
        if !(1..=3).contains(&given.len()) {
            return Err(PyValueError::new_err(format!("{name} must have 1 to 3 dimensions")));
        }
        let mut dimensions = [least; 3];
        for (dimension, each) in dimensions.iter_mut().zip(&given) {
            *dimension = count(name, each, least..=u32::MAX)?;
        }
        Ok(Some(dimensions))
    }

    fn workgroup_size(&self) -> PyResult<Option<u32>> {
        Ok(self
            .dimensions("workgroup_size", 1)?
            .map(|shape| shape.into_iter().fold(1, u32::saturating_mul)))
    }

    fn launches(&self) -> PyResult<Option<Launches>> {
        let Some(value) = self.get("launches")? else { return Ok(None) };
        let path: PathBuf =
            value.extract().map_err(|_| wrong_type("launches", "a path", &value))?;
        let launches = interrupt::run(value.py(), None, move || Launches::read(path))?;
        launches.map(Some).map_err(|error| GfxlensError::new_err(error.to_string()))
    }

    pub fn scan(&self) -> PyResult<ScanOptions> {
        let mut options = ScanOptions::default();
        options.workgroup_shape = self.dimensions("workgroup_size", 1)?;
        options.read = self.read()?;
        options.kernels = self.texts("kernel")?;
        options.workgroup_size = self.workgroup_size()?;
        options.launches = self.launches()?;
        options.dynamic_lds_bytes = self.count("dynamic_lds_bytes", 0..=u32::MAX)?;
        options.demangle = self.flag("demangle")?;
        Ok(options)
    }

    pub fn diff(&self) -> PyResult<DiffOptions> {
        let (mut options, config) = (DiffOptions::default(), self.config()?);
        options.scan = self.scan()?;
        (options.budgets, options.waivers) = (config.budgets, config.diff_waivers);
        for name in self.texts("deny")? {
            let cause = gfxlens::Cause::deniable(&name);
            options
                .deny
                .push(cause.map_err(|error| PyValueError::new_err(format!("deny: {error}")))?);
        }
        if let Some(most) = self.count("max_code_changes", 0..=u64::MAX)? {
            options.max_code_changes = most.try_into().unwrap_or(usize::MAX);
        }
        Ok(options)
    }

    pub fn regs(&self) -> PyResult<RegsOptions> {
        let mut options = RegsOptions::default();
        options.scan = self.scan()?;
        options.frames = self.frames()?;
        options.annotate = self.flag("annotate")?;
        Ok(options)
    }

    pub fn advise(&self) -> PyResult<AdviseOptions> {
        let find = |text: &String| {
            Kind::find(text).ok_or_else(|| {
                PyValueError::new_err(format!(
                    "kind: there is no kind '{text}'; the command `gfxlens advise --explain all` lists them"
                ))
            })
        };
        let mut options = AdviseOptions::default();
        options.scan = self.scan()?;
        options.frames = self.frames()?;
        options.kinds = self.texts("kind")?.iter().map(find).collect::<PyResult<_>>()?;
        options.thorough = self.flag("thorough")?;
        options.waivers = self.config()?.advice_waivers;
        Ok(options)
    }

    /// An address as a number, or any place as the command line spells it.
    fn at(&self) -> PyResult<Option<At>> {
        let Some(value) = self.get("at")? else { return Ok(None) };
        let at = match value.extract::<String>() {
            Ok(text) => {
                text.parse().map_err(|error| PyValueError::new_err(format!("at: {error}")))?
            }
            Err(_) => At::Address(count("at", &value, 0..=u64::MAX)?),
        };
        Ok(Some(at))
    }

    pub fn show(&self) -> PyResult<ShowOptions> {
        let mut options = ShowOptions::default();
        options.scan = self.scan()?;
        options.frames = self.frames()?;
        options.at = self.at()?;
        (options.arguments, options.mix) = (self.flag("args")?, self.flag("mix")?);
        Ok(options)
    }

    pub fn extraction(&self) -> PyResult<ExtractOptions> {
        let mut options = ExtractOptions::default();
        options.read = self.read()?;
        options.kernels = self.texts("kernel")?;
        options.force = self.flag("force")?;
        Ok(options)
    }

    pub fn check(&self) -> PyResult<CheckOptions> {
        let mut options = CheckOptions::default();
        options.scan = self.scan()?;
        options.frames = self.frames()?;
        (options.profile, options.silicon) = (self.profile()?, self.silicon()?);
        (options.allow, options.allow_not_covered) = self.rules_or("allow", "not-covered")?;
        (options.deny, options.deny_warnings) = self.rules_or("deny", "warnings")?;
        options.waivers = self.config()?.waivers;
        let baseline = self.path("baseline")?;
        options.records_baseline = self.path("save_baseline")?.is_some();
        if options.records_baseline && baseline.is_some() {
            return Err(PyValueError::new_err("baseline cannot be used with save_baseline"));
        }
        if let Some(path) = baseline {
            let read = interrupt::run(self.0.py(), None, move || Baseline::read(path))?;
            options.baseline =
                Some(read.map_err(|error| GfxlensError::new_err(error.to_string()))?);
        }
        Ok(options)
    }

    pub fn memory(&self) -> PyResult<gfxlens::memory::MemoryOptions> {
        let mut options = gfxlens::memory::MemoryOptions::default();
        options.check = self.check()?;

        options.group_id = self.dimensions("group_id", 0)?.unwrap_or_default();
        options.with_lanes = self.flag("lanes")?;
        let arguments: Result<_, gfxlens::memory::ArgumentError> =
            self.texts("args")?.iter().map(|text| text.parse()).collect();
        options.arguments = arguments.map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(options)
    }

    pub fn timeline(&self) -> PyResult<TimelineOptions> {
        let mut options = TimelineOptions::default();
        options.scan = self.scan()?;
        options.loops = self.texts("loop")?;
        options.frames = self.frames()?;
        options.counters =
            self.choice("counters", &[("isa", Counters::Isa), ("simulator", Counters::Simulator)])?;
        options.memory_set =
            self.choice("memory", &[("default", MemorySet::Default), ("fast", MemorySet::Fast)])?;
        options.memory = self.memory_constants()?;
        options.annotate = self.flag("annotate")?;
        options.waves_per_simd = self.count("waves", 1..=20)?;
        options.simds = self.count("simds", 1..=4)?;
        options.stagger = self.count("stagger", 0..=gfxlens::timeline::MAX_STAGGER)?;
        options.cu_mode = self.get("cu_mode")?.map(|_| self.flag("cu_mode")).transpose()?;
        options.wave_size = self.count("wave_size", 32..=64)?;
        if let Some(lanes @ 33..64) = options.wave_size {
            return Err(PyValueError::new_err(format!("wave_size must be 32 or 64, not {lanes}")));
        }
        options.lds_conflict_ways = self.count("lds_conflict_ways", 1..=64)?;
        Ok(options)
    }

    pub fn schedule(&self) -> PyResult<ScheduleOptions> {
        let mut options = ScheduleOptions::default();
        options.read = self.read()?;
        options.kernels = self.texts("kernel")?;
        options.effort_steps = self.count("effort", 0..=u64::MAX)?.unwrap_or(options.effort_steps);
        options.cross_barriers = self.flag("cross_barriers")?;
        options.keep_memory_order = self.flag("keep_memory_order")?;
        options.no_acquires = self.flag("no_acquires")?;
        options.rename = self.flag("rename")?;
        if let Some(percent) = self.get("min_gain_percent")? {
            let number = percent
                .extract::<f64>()
                .map_err(|_| wrong_type("min_gain_percent", "a number", &percent))?;
            if !(0.0..=100.0).contains(&number) {
                return Err(PyValueError::new_err("min_gain_percent must be from 0 to 100"));
            }
            options.min_gain_percent = number;
        }
        options.workgroup_size = self.workgroup_size()?;
        options.dynamic_lds_bytes = self.count("dynamic_lds_bytes", 0..=u32::MAX)?;
        if options.keep_memory_order && options.no_acquires {
            return Err(PyValueError::new_err("no_acquires cannot be used with keep_memory_order"));
        }
        Ok(options)
    }

    pub fn verify(&self) -> PyResult<VerifyOptions> {
        let mut options = VerifyOptions::default();
        options.read = self.read()?;
        (options.profile, options.silicon) = (self.profile()?, self.silicon()?);
        options.no_acquires = self.flag("no_acquires")?;
        options.workgroup_size = self.workgroup_size()?;
        options.dynamic_lds_bytes = self.count("dynamic_lds_bytes", 0..=u32::MAX)?;
        Ok(options)
    }
}
