//! Records as dicts and lists, under the names of the JSON output.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping, PyString};
use pythonize::{PythonizeMappingType, PythonizeTypes, PythonizeUnnamedMappingAdapter};
use serde::Serialize;

/// Dicts that share their keys, which would otherwise take most of the memory of a large scan.
struct SharedKeys;

impl PythonizeTypes for SharedKeys {
    type Map = Self;
    type NamedMap = PythonizeUnnamedMappingAdapter<Self>;
    type List = PyList;
}

impl PythonizeMappingType for SharedKeys {
    type Builder<'py> = Bound<'py, PyDict>;

    fn builder(py: Python<'_>, _: Option<usize>) -> PyResult<Self::Builder<'_>> {
        Ok(PyDict::new(py))
    }

    fn push_item<'py>(
        dict: &mut Self::Builder<'py>,
        key: Bound<'py, PyAny>,
        value: Bound<'py, PyAny>,
    ) -> PyResult<()> {
        dict.set_item(PyString::intern(dict.py(), key.cast::<PyString>()?.to_str()?), value)
    }

    fn finish<'py>(dict: Self::Builder<'py>) -> PyResult<Bound<'py, PyMapping>> {
        Ok(dict.into_mapping())
    }
}

pub(crate) fn to_python<'py>(
    py: Python<'py>,
    value: &impl Serialize,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize_custom::<SharedKeys, _>(py, value)?)
}

/// The fields of `summary`, and `records` under `name`. Each is freed once it is converted.
pub(crate) fn with_list<'py>(
    py: Python<'py>,
    summary: &impl Serialize,
    name: &str,
    records: Vec<impl Serialize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (fields, list) = (to_python(py, summary)?, PyList::empty(py));
    for record in records {
        py.check_signals()?;
        list.append(to_python(py, &record)?)?;
    }
    fields.set_item(name, list)?;
    Ok(fields)
}
