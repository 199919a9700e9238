//! A sweep of a command, and the parts from which `gfxlens.triton` makes its own.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::Duration;

use gfxlens::sweep::{
    self, Compiled, Expression, Launch, SweepError, SweepOptions, SweepReport, Value, Values,
};
use gfxlens::target::Product;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyString};

use crate::commands::{Outcome, outcome};
use crate::interrupt;
use crate::keywords::{Keywords, Source, target};
use crate::values::to_python;

fn refused(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

fn value(given: &Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(if given.is_instance_of::<PyBool>() {
        Value::Flag(given.extract()?)
    } else if given.is_instance_of::<PyFloat>() {
        Value::Real(given.extract()?)
    } else {
        given.extract().map_or_else(|_| Value::Text(given.to_string()), Value::Integer)
    })
}

impl Keywords<'_> {
    fn by_name<T>(
        &self,
        name: &str,
        convert: impl Fn(&Bound<'_, PyAny>) -> PyResult<T>,
    ) -> PyResult<Vec<(String, T)>> {
        let Some(given) = self.get(name)? else { return Ok(Vec::new()) };
        let items = given
            .call_method0("items")
            .map_err(|_| PyTypeError::new_err(format!("{name} must be a mapping from names")))?;
        let pair = |item: PyResult<Bound<'_, PyAny>>| {
            let (name, given): (String, Bound<'_, PyAny>) = item?.extract()?;
            Ok((name, convert(&given)?))
        };
        items.try_iter()?.map(pair).collect()
    }

    fn values(&self, name: &str) -> PyResult<Values> {
        Ok(self.by_name(name, value)?.into_iter().collect())
    }

    fn launch(&self) -> PyResult<Launch> {
        let expression = |name: &str| {
            let parse = |given: Bound<'_, PyAny>| {
                // A tuple of one prints with a comma at its end.
                let text = given.to_string().replace(",)", ")");
                text.parse().map_err(|cause| refused(format!("{name}: {cause}")))
            };
            self.get(name)?.map(parse).transpose()
        };
        let mut launch = Launch::default();
        launch.workgroup_size = expression("workgroup_size")?;
        launch.dynamic_lds_bytes = expression("dynamic_lds_bytes")?;
        launch.grid = expression("grid")?;
        launch.trips = expression("trips")?;
        launch.iteration_flops = expression("iteration_flops")?;
        launch.iteration_bytes = expression("iteration_bytes")?;
        Ok(launch)
    }

    fn sweep(&self) -> PyResult<SweepOptions> {
        let list = |given: &Bound<'_, PyAny>| match given.try_iter() {
            Ok(items) if !given.is_instance_of::<PyString>() => {
                items.take(sweep::MAX_PRODUCT + 1).map(|item| value(&item?)).collect()
            }
            _ => Ok(vec![value(given)?]),
        };
        let mut options = SweepOptions::default();
        options.scan.read = self.read()?;
        options.scan.kernels = self.texts("kernel")?;
        options.vary = self.by_name("vary", list)?;
        options.constants = self.values("constants")?;
        let conditions = self.texts("where")?;
        options.conditions =
            conditions.iter().map(|text| text.parse().map_err(refused)).collect::<PyResult<_>>()?;
        options.launch = self.launch()?;
        options.product = self.text("gpu")?.as_deref().and_then(Product::in_user_input);
        options.compute_units =
            self.count("compute_units", 1..=u32::MAX)?.and_then(NonZeroU32::new);
        if let Some(seconds) = self.get("timeout")? {
            let timeout =
                Duration::try_from_secs_f64(seconds.extract()?).ok().filter(|it| !it.is_zero());
            options.timeout =
                Some(timeout.ok_or_else(|| refused("timeout must be above 0 seconds"))?);
        }
        options.cache = match self.get("cache")?.map(|given| given.extract()) {
            Some(Ok(true)) => sweep::default_cache(),
            Some(Ok(false)) | None => None,
            Some(Err(_)) => self.path("cache")?,
        };
        Ok(options)
    }
}

fn conclude<'py>(
    py: Python<'py>,
    report: Result<SweepReport, SweepError>,
    given: &Keywords<'_>,
) -> Outcome<'py> {
    let report = report.map_err(refused)?;
    let fields = to_python(py, &report)?;
    let [text, csv] = gfxlens::cli::render_sweep(&report);
    fields.set_item("text", text)?;
    fields.set_item("csv", csv)?;
    let (fields, mut gaps, mut remarks) = outcome(fields, &report, &report.notices)?;
    let unsaved = given.path("shortlist")?.and_then(|path| report.save_shortlist(&path).err());
    gaps.extend(unsaved.map(|error| error.to_string()));
    remarks.extend(
        report.not_cached.first().map(|cause| format!("not every result is in the cache: {cause}")),
    );
    Ok((fields, gaps, remarks))
}

#[pyfunction]
pub(crate) fn sweep_command<'py>(
    py: Python<'py>,
    command: Vec<OsString>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.sweep()?;
    let stop = options.scan.read.stop.clone();
    conclude(py, interrupt::run(py, stop, move || gfxlens::sweep(&command, &options))?, &given)
}

/// Each of `compiled` has `values`, `constants`, `cached`, its launch, and `code` or `error`.
#[pyfunction]
pub(crate) fn sweep_compiled<'py>(
    py: Python<'py>,
    compiled: Vec<Keywords<'_>>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let convert = |each: &Keywords<'_>| {
        let code = match each.get("code")? {
            Some(code) => Ok(code.extract::<Source>()?.input()),
            None => Err(each.text("error")?.unwrap_or_default()),
        };
        let mut compiled = Compiled::new(each.values("values")?, code);
        compiled.constants = each.values("constants")?;
        (compiled.launch, compiled.cached) = (each.launch()?, each.flag("cached")?);
        Ok(compiled)
    };
    let (compiled, options) =
        (compiled.iter().map(convert).collect::<PyResult<Vec<_>>>()?, given.sweep()?);
    let stop = options.scan.read.stop.clone();
    conclude(py, interrupt::run(py, stop, move || sweep::compare(&compiled, &options))?, &given)
}

/// The combinations of `vary` that meet `where`. It also checks all other options.
#[pyfunction]
pub(crate) fn configurations<'py>(
    py: Python<'py>,
    given: Keywords<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, &given.sweep()?.configurations().map_err(refused)?)
}

/// Whether `where` holds for `constants`, which must have all names that the launch uses.
#[pyfunction]
pub(crate) fn admits(given: Keywords<'_>) -> PyResult<bool> {
    let SweepOptions { constants, conditions, launch, .. } = given.sweep()?;
    launch.require_names(&Vec::from_iter(constants.iter().map(|each| each.0))).map_err(refused)?;
    let holds =
        |all: bool, each: &Expression| Ok(all && each.evaluate(&constants).map_err(refused)? != 0);
    conditions.iter().try_fold(true, holds)
}

/// The name and the values of `NAME=A,B`.
#[pyfunction]
pub(crate) fn parse_list<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, &sweep::parse_list(text).map_err(refused)?)
}

/// The GPU that `text` names, and the lanes of its waves by default.
#[pyfunction]
pub(crate) fn device(text: &str) -> PyResult<(&'static str, u32)> {
    let gpu = target(text)?.gpu();
    Ok((gpu.name(), gpu.default_wave_size().lanes()))
}
