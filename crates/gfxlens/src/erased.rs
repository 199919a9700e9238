//! Lets large generic functions be compiled once.
//!
//! The walks over inputs and over functions have dozens of callers, each with its own type of result. A copy for
//! each was much of the build time. One box for each code object or function costs nothing that shows.

use std::any::Any;

/// A value whose type only its maker knows.
pub(crate) struct Erased(Box<dyn Any + Send>);

impl Erased {
    pub fn new(value: impl Any + Send) -> Self {
        Self(Box::new(value))
    }

    /// `None` if it was made of another type, which is a bug.
    pub fn restore<T: Any>(self) -> Option<T> {
        debug_assert!(self.0.is::<T>());
        self.0.downcast().ok().map(|value| *value)
    }
}

/// A sink has failed, and its error is kept elsewhere.
pub(crate) struct Stopped;

/// Lets `run` feed `sink` without knowing the type of its error.
pub(crate) fn feed<T, E>(
    mut sink: impl FnMut(T) -> Result<(), E>,
    run: impl FnOnce(&mut dyn FnMut(T) -> Result<(), Stopped>) -> Result<(), Stopped>,
) -> Result<(), E> {
    let mut outcome = Ok(());
    let _ = run(&mut |item| {
        outcome = sink(item);
        outcome.as_ref().copied().map_err(|_| Stopped)
    });
    outcome
}
