//! The functions that read inputs. Each releases the GIL, and returns the fields of its JSON.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use gfxlens::Input;
use gfxlens::extract::ExtractError;
use gfxlens::notice::{Completeness, Notices, Omission};
use pyo3::exceptions::PyFileExistsError;
use pyo3::prelude::*;

use crate::GfxlensError;
use crate::keywords::{Keywords, Source};
use crate::values::{to_python, with_list};

/// The fields of the JSON, why they are not the whole answer, and what deserves a warning.
type Outcome<'py> = PyResult<(Bound<'py, PyAny>, Vec<String>, Vec<String>)>;

/// Taking the GIL from a busy thread costs 5 ms.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

fn inputs(sources: &[Source]) -> Vec<Input> {
    sources.iter().map(Source::input).collect()
}

fn outcome<'py>(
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

/// A sink that lets Ctrl-C end the walk.
fn push_to<T>(records: &mut Vec<T>) -> impl FnMut(T) -> PyResult<()> {
    let mut last_look = Instant::now();
    move |record| {
        records.push(record);
        if last_look.elapsed() >= SIGNAL_INTERVAL {
            // A daemon thread cannot attach once the interpreter shuts down.
            Python::try_attach(|py| py.check_signals()).transpose()?;
            last_look = Instant::now();
        }
        Ok(())
    }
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
    let (options, mut kernels) = (given.scan()?, Vec::new());
    let summary =
        py.detach(|| gfxlens::scan(&inputs(&sources), &options, push_to(&mut kernels)))?;
    outcome(with_list(py, &summary, "kernels", kernels)?, &summary, &summary.notices)
}

#[pyfunction]
pub(crate) fn show<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let (options, mut kernels) = (given.show()?, Vec::new());
    let summary =
        py.detach(|| gfxlens::show(&inputs(&sources), &options, push_to(&mut kernels)))?;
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
    let assembly = py.detach(|| gfxlens::show::assembly(&inputs(&sources), &options));
    let fields = pyo3::types::PyDict::new(py);
    fields.set_item("text", assembly.text)?;
    outcome(fields.into_any(), &assembly.summary, &assembly.summary.notices)
}

#[pyfunction]
pub(crate) fn extract<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    folder: PathBuf,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.extraction()?;
    let extracted = py.detach(|| gfxlens::extract(&inputs(&sources), folder, &options));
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
    let (options, mut kernels) = (given.regs()?, Vec::new());
    let summary =
        py.detach(|| gfxlens::regs(&inputs(&sources), &options, push_to(&mut kernels)))?;
    outcome(with_list(py, &summary, "kernels", kernels)?, &summary, &summary.notices)
}

#[pyfunction]
pub(crate) fn check<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let (options, mut all) = (given.check()?, Vec::new());
    let summary = py.detach(|| gfxlens::check(&inputs(&sources), &options, push_to(&mut all)))?;
    let (waived, findings): (Vec<_>, _) = all.into_iter().partition(|each| each.waiver.is_some());
    let fields = with_list(py, &summary, "findings", findings)?;
    fields.set_item("waived", to_python(py, &waived)?)?;
    outcome(fields, &summary, &summary.scan.notices)
}

#[pyfunction]
pub(crate) fn timeline<'py>(
    py: Python<'py>,
    sources: Vec<Source>,
    given: Keywords<'_>,
) -> Outcome<'py> {
    let options = given.timeline()?;
    let report = py.detach(|| gfxlens::timeline(&inputs(&sources), &options));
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
    let report = py.detach(|| gfxlens::targets(&inputs(&sources), &options));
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
    let report = py.detach(|| gfxlens::diff(&old.input(), &new.input(), &options));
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
    let report = py.detach(|| gfxlens::verify(&before.input(), &after.input(), &options));
    outcome(to_python(py, &report)?, &report, &Notices::default())
}

#[pyfunction]
pub(crate) fn schedule<'py>(
    py: Python<'py>,
    source: Source,
    given: Keywords<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    let options = given.schedule()?;
    let schedule = py
        .detach(|| gfxlens::schedule(&source.input(), &options))
        .map_err(|error| GfxlensError::new_err(error.to_string()))?;
    let fields = to_python(py, &schedule)?;
    fields.set_item("listing", schedule.listing)?;
    Ok(fields)
}
