//! The functions that read inputs. Each releases the GIL, heeds Ctrl-C, and returns the fields of its JSON.

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;

use gfxlens::Input;
use gfxlens::extract::ExtractError;
use gfxlens::notice::{Completeness, Notices, Omission};
use pyo3::exceptions::PyFileExistsError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::keywords::{Keywords, Source};
use crate::values::{to_python, with_list};
use crate::{GfxlensError, interrupt};

/// The fields of the JSON, why they are not the whole answer, and what deserves a warning.
pub(crate) type Outcome<'py> = PyResult<(Bound<'py, PyAny>, Vec<String>, Vec<String>)>;

fn inputs(sources: &[Source]) -> Vec<Input> {
    sources.iter().map(Source::input).collect()
}

pub(crate) fn outcome<'py>(
    fields: Bound<'py, PyAny>,
    summary: &impl Completeness,
    notices: &Notices,
) -> Outcome<'py> {
    let word = |omission: &Omission| match omission {
        Omission::NotCovered(_) => format!("{omission}; allow='not-covered' accepts that"),
        _ => omission.to_string(),
    };
    let remarks = notices.remarks().map(ToString::to_string).collect();
    Ok((fields, summary.omissions().iter().map(word).collect(), remarks))
}

/// The summary of `walk`, and the records that it hands to its sink.
fn collect<T, Summary>(
    walk: impl FnOnce(&mut dyn FnMut(T) -> Result<(), Infallible>) -> Result<Summary, Infallible>,
) -> (Summary, Vec<T>) {
    let mut records = Vec::new();
    let Ok(summary) = walk(&mut |record| {
        records.push(record);
        Ok(())
    });
    (summary, records)
}

#[pyfunction]
pub(crate) fn main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| gfxlens::cli::run_on_stdio(args))
}

#[pyfunction]
pub(crate) fn scan<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let (options, inputs) = (given.scan()?, inputs(&sources));
    let (summary, kernels) = interrupt::run(py, options.read.stop.clone(), move || {
        collect(|sink| gfxlens::scan(&inputs, &options, sink))
    })?;
    outcome(with_list(py, &summary, "kernels", kernels)?, &summary, &summary.notices)
}

#[pyfunction]
pub(crate) fn show<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let (options, inputs) = (given.show()?, inputs(&sources));
    let (summary, kernels) = interrupt::run(py, options.scan.read.stop.clone(), move || {
        collect(|sink| gfxlens::show(&inputs, &options, sink))
    })?;
    outcome(with_list(py, &summary, "kernels", kernels)?, &summary, &summary.notices)
}

/// Its one field is `text`.
#[pyfunction]
pub(crate) fn assembly<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.scan()?;
    let (stop, inputs) = (options.read.stop.clone(), inputs(&sources));
    let assembly = interrupt::run(py, stop, move || gfxlens::show::assembly(&inputs, &options))?;
    let fields = pyo3::types::PyDict::new(py);
    fields.set_item("text", assembly.text)?;
    outcome(fields.into_any(), &assembly.summary, &assembly.summary.notices)
}

/// Its one field is `text`.
#[pyfunction]
pub(crate) fn baseline<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.scan()?;
    let (stop, inputs) = (options.read.stop.clone(), inputs(&sources));
    let baseline = interrupt::run(py, stop, move || gfxlens::diff::baseline(&inputs, &options))?;
    let fields = [("text", baseline.text)].into_py_dict(py)?;
    outcome(fields.into_any(), &baseline.summary, &baseline.summary.notices)
}

#[pyfunction]
pub(crate) fn extract<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    folder: PathBuf,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.extraction()?;
    let (stop, inputs) = (options.read.stop.clone(), inputs(&sources));
    let extracted = interrupt::run(py, stop, move || gfxlens::extract(&inputs, folder, &options))?;
    let report = extracted.map_err(|error| match &error {
        ExtractError::Exists(_) => {
            PyFileExistsError::new_err(format!("{error}; force=True replaces it"))
        }
        ExtractError::Unwritable { source, .. } => {
            std::io::Error::new(source.kind(), error.to_string()).into()
        }
        _ => GfxlensError::new_err(error.to_string()),
    })?;
    outcome(to_python(py, &report)?, &report, &report.summary.notices)
}

#[pyfunction]
pub(crate) fn regs<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let (options, inputs) = (given.regs()?, inputs(&sources));
    let (summary, kernels) = interrupt::run(py, options.scan.read.stop.clone(), move || {
        collect(|sink| gfxlens::regs(&inputs, &options, sink))
    })?;
    outcome(with_list(py, &summary, "kernels", kernels)?, &summary, &summary.notices)
}

#[pyfunction]
pub(crate) fn advise<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.advise()?;
    let (stop, inputs) = (options.scan.read.stop.clone(), inputs(&sources));
    let report = interrupt::run(py, stop, move || gfxlens::advise(&inputs, &options))?;
    let summary = report.summary;
    let fields = with_list(py, &summary, "advice", report.advice)?;
    fields.set_item("waived", to_python(py, &report.waived)?)?;
    outcome(fields, &summary, &summary.scan.notices)
}

#[pyfunction]
pub(crate) fn check<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let (options, inputs) = (given.check()?, inputs(&sources));
    let (summary, all) = interrupt::run(py, options.scan.read.stop.clone(), move || {
        collect(|sink| gfxlens::check(&inputs, &options, sink))
    })?;
    let (waived, findings): (Vec<_>, _) = all.into_iter().partition(|each| each.waiver.is_some());
    let fields = with_list(py, &summary, "findings", findings)?;
    fields.set_item("waived", to_python(py, &waived)?)?;
    save_baseline(py, &given, &summary)?;
    outcome(fields, &summary, &summary.scan.notices)
}

fn save_baseline(
    py: Python<'_>,
    given: &Keywords<'_>,
    summary: &gfxlens::check::CheckSummary,
) -> PyResult<()> {
    // There is none only if an input was not read, which raises in any case.
    let Some((path, baseline)) =
        given.path("save_baseline")?.zip(summary.recorded_baseline.clone())
    else {
        return Ok(());
    };
    py.detach(|| baseline.save(path)).map_err(|error| GfxlensError::new_err(error.to_string()))
}

#[pyfunction]
pub(crate) fn memory<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let (options, inputs) = (given.memory()?, inputs(&sources));
    let stop = options.check.scan.read.stop.clone();
    let report = interrupt::run(py, stop, move || gfxlens::memory::collect(&inputs, &options))?;
    let summary = report.summary;
    let fields = with_list(py, &summary, "kernels", report.kernels)?;
    fields.set_item("findings", to_python(py, &report.findings)?)?;
    fields.set_item("waived", to_python(py, &report.waived)?)?;
    save_baseline(py, &given, &summary.check)?;
    outcome(fields, &summary, &summary.check.scan.notices)
}

#[pyfunction]
pub(crate) fn fix<'py>(py: Python<'py>, source: Source, given: Keywords<'_>) -> Outcome<'py> {
    let options = given.check()?;
    let (stop, input) = (options.scan.read.stop.clone(), source.input());
    let fixed = interrupt::run(py, stop, move || gfxlens::check::fix(&input, &options))?
        .map_err(|error| GfxlensError::new_err(error.to_string()))?;
    let fields = to_python(py, &fixed)?;
    fields.set_item("listing", &fixed.listing)?;
    outcome(fields, &fixed, &fixed.summary.scan.notices)
}

#[pyfunction]
pub(crate) fn timeline<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.timeline()?;
    let (stop, inputs) = (options.scan.read.stop.clone(), inputs(&sources));
    let report = interrupt::run(py, stop, move || gfxlens::timeline(&inputs, &options))?;
    let summary = report.summary;
    outcome(with_list(py, &summary, "loops", report.loops)?, &summary, &summary.scan.notices)
}

#[pyfunction]
pub(crate) fn targets<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.read()?;
    let (stop, inputs) = (options.stop.clone(), inputs(&sources));
    let report = interrupt::run(py, stop, move || gfxlens::targets(&inputs, &options))?;
    outcome(to_python(py, &report)?, &report, &report.notices)
}

#[pyfunction]
pub(crate) fn diff<'py>(
    py: Python<'py>,
    old: Source,
    new: Source,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.diff()?;
    let (stop, old, new) = (options.scan.read.stop.clone(), old.input(), new.input());
    let report = interrupt::run(py, stop, move || gfxlens::diff(&old, &new, &options))?;
    outcome(to_python(py, &report)?, &report, &report.notices)
}

#[pyfunction]
pub(crate) fn verify<'py>(
    py: Python<'py>,
    before: Source,
    after: Source,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.verify()?;
    let (stop, before, after) = (options.read.stop.clone(), before.input(), after.input());
    let report = interrupt::run(py, stop, move || gfxlens::verify(&before, &after, &options))?;
    outcome(to_python(py, &report)?, &report, &Notices::default())
}

#[pyfunction]
pub(crate) fn schedule<'py>(
    py: Python<'py>,
    source: Source,
    given: Keywords<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    let options = given.schedule()?;
    let (stop, input) = (options.read.stop.clone(), source.input());
    let schedule = interrupt::run(py, stop, move || gfxlens::schedule(&input, &options))?
        .map_err(|error| GfxlensError::new_err(error.to_string()))?;
    let fields = to_python(py, &schedule)?;
    fields.set_item("listing", schedule.listing)?;
    Ok(fields)
}
