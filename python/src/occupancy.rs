//! `occupancy`. Autotuners call it in loops, so no Python function wraps it, and it keeps the GIL:
//! taking that back could cost a thousand times the call.

use std::cell::RefCell;
use std::collections::HashMap;

use gfxlens::OccupancyQuery;
use gfxlens::target::{Gpu, WaveSize};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::keywords::{count, target};
use crate::values::to_python;

const MAX_NAMES_KEPT: usize = 256;

/// Matching a name against the products takes far longer than the model.
fn find_gpu(name: &str) -> PyResult<&'static Gpu> {
    thread_local! {
        static SEEN: RefCell<HashMap<String, &'static Gpu>> = RefCell::default();
    }
    if let Some(gpu) = SEEN.with_borrow(|seen| seen.get(name).copied()) {
        return Ok(gpu);
    }
    let gpu = target(name)?.gpu();
    SEEN.with_borrow_mut(|seen| {
        if seen.len() == MAX_NAMES_KEPT {
            seen.clear();
        }
        seen.insert(name.into(), gpu);
    });
    Ok(gpu)
}

type Count<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// How many waves of a kernel with these resources fit, why no more, and what would change that.
///
/// `gpu` is a target ID, legacy name or product. `vgprs` includes the AGPRs, as in `scan`;
/// `arch_vgprs` and `agprs` are the alternative. `lds_bytes` is static and dynamic LDS together.
/// The workgroup size is 256 and the wave size the compiler's, unless given. `steps` adds the keys
/// `steps` and `best_workgroup_sizes`. The figures are computed, not measured.
///
/// Raises ValueError if no kernel for that GPU could match.
#[pyfunction]
#[pyo3(signature = (
    gpu, *, vgprs=None, arch_vgprs=None, agprs=None, sgprs=None, lds_bytes=None,
    workgroup_size=None, wave_size=None, cu_mode=false, steps=false,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub(crate) fn occupancy<'py>(
    py: Python<'py>,
    gpu: &str,
    vgprs: Count<'_, 'py>,
    arch_vgprs: Count<'_, 'py>,
    agprs: Count<'_, 'py>,
    sgprs: Count<'_, 'py>,
    lds_bytes: Count<'_, 'py>,
    workgroup_size: Count<'_, 'py>,
    wave_size: Count<'_, 'py>,
    cu_mode: bool,
    steps: bool,
) -> PyResult<Bound<'py, PyAny>> {
    if vgprs.is_some() && arch_vgprs.or(agprs).is_some() {
        return Err(PyTypeError::new_err(
            "vgprs includes the AGPRs; give either that, or arch_vgprs and agprs",
        ));
    }
    let number = |name, value: Count<'_, '_>| {
        value.map(|value| count(name, value, 0..=u32::MAX)).transpose()
    };
    let lanes = |lanes| {
        WaveSize::from_lanes(lanes).ok_or_else(|| {
            PyValueError::new_err(format!("wave_size must be 32 or 64, not {lanes}"))
        })
    };
    let mut query = OccupancyQuery::new(find_gpu(gpu)?);
    query.vgprs = number("vgprs", vgprs)?.or(number("arch_vgprs", arch_vgprs)?).unwrap_or(0);
    query.agprs = number("agprs", agprs)?.or(arch_vgprs.map(|_| 0));
    query.sgprs = number("sgprs", sgprs)?.unwrap_or(0);
    query.lds_bytes = number("lds_bytes", lds_bytes)?.unwrap_or(0);
    query.workgroup_size =
        number("workgroup_size", workgroup_size)?.unwrap_or(query.workgroup_size);
    query.wave_size = number("wave_size", wave_size)?.map(lanes).transpose()?;
    query.cu_mode = cu_mode;

    let report =
        gfxlens::occupancy(&query).map_err(|error| PyValueError::new_err(error.to_string()))?;
    let fields = pythonize::pythonize(py, &report)?;
    if steps {
        fields.set_item("steps", to_python(py, &report.steps())?)?;
        fields.set_item("best_workgroup_sizes", report.best_workgroup_sizes())?;
    }
    Ok(fields)
}
