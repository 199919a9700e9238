//! The sentences that the terminal and the report share. Nothing here prints.

pub(crate) mod change;
pub(crate) mod diff;
pub(crate) mod findings;
pub(crate) mod kernel;
pub(crate) mod label;
pub(crate) mod launches;
pub(crate) mod measured;
pub(crate) mod memory;
pub(crate) mod needs;
pub(crate) mod occupancy;
pub(crate) mod place;
pub(crate) mod pressure;
pub(crate) mod sheets;
pub(crate) mod source_text;
pub(crate) mod spills;
pub(crate) mod text;
pub(crate) mod timing;
pub(crate) mod units;
pub(crate) mod variants;

/// Labels with their texts.
pub(crate) type Facts = Vec<(&'static str, String)>;

/// The labels that have a text.
pub(crate) fn facts(all: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Facts {
    all.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}
