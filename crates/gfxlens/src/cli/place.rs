//! Places in the code and in the user's source, in words.

pub(super) use crate::words::place::*;
