//! What to call a kernel in a row.

pub(super) use crate::words::label::*;
