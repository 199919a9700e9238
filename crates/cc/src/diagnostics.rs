//! The errors in the use of the attributes, in the words of the review.

use std::collections::BTreeMap;

use crate::job::{Action, Job};
use crate::macros::{self, ATTRIBUTES, BORROWED, Mode};
use crate::process::Session;
use crate::{FAILURE, Stop};

/// Options that change how errors are printed, or how many.
const FORMATS: &[&str] = &[
    "-fcolor-diagnostics",
    " -fdiagnostics-format",
    "-fmessage-length*",
    "-fno-show-column",
    "-fno-show-source-location",
    " -ferror-limit",
    "-Wfatal-errors",
    "-fdiagnostics-print-source-range-info",
];

/// The file, line and column.
type Place = (String, u32, u32);

fn errors(
    session: &mut Session<'_>,
    job: &Job,
    modes: [Mode; 3],
) -> Result<Vec<(Place, String)>, Stop> {
    let check = job.quiet().without(FORMATS).making(Action::SyntaxOnly, "-");
    let check =
        check.with(["-ferror-limit", "0", "-fno-caret-diagnostics"]).with(macros::defines(modes));
    let parse = |line: &str| {
        let (place, text) = line.split_once(": error: ")?;
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(((parts.next()?.into(), line, column), text.into()))
    };
    Ok(String::from_utf8_lossy(&session.capture(&check)?.stderr)
        .lines()
        .filter_map(parse)
        .collect())
}

/// Clang speaks of `amdgpu_waves_per_eu`. `None` for what comes from `__has_attribute`.
fn translate(text: &str, attribute: &str) -> Option<String> {
    let complaint = match text {
        _ if text.contains("only applies to kernel functions") => {
            "only applies to kernel functions"
        }
        _ if text.contains("to be an integer constant") => "requires an integer constant",
        _ if text.contains("cannot be represented in a 32-bit") => return Some(text.into()),
        _ if text.contains("takes at least") || text.contains("takes no more than") => {
            "takes one argument"
        }
        "expected ')'" if attribute == ATTRIBUTES[0] => "takes no arguments",
        _ => return None,
    };
    Some(format!("'{attribute}' attribute {complaint}"))
}

/// The user's other errors are left to the real compile.
pub(crate) fn check(session: &mut Session<'_>, job: &Job) -> Result<(), Stop> {
    if errors(session, job, [Mode::Check; 3])?.is_empty() {
        return Ok(());
    }
    let others = errors(session, job, [Mode::Absent; 3])?;
    let mut found: BTreeMap<Place, String> = BTreeMap::new();
    for (index, attribute) in ATTRIBUTES.into_iter().enumerate() {
        let modes =
            std::array::from_fn(|each| if each == index { Mode::Check } else { Mode::Absent });
        let own = errors(session, job, modes)?.into_iter().filter(|error| !others.contains(error));
        let translated =
            own.filter_map(|(place, text)| Some((place, translate(&text, attribute)?)));
        // Without parentheses no macro expands, and clang sees the borrowed attribute.
        let borrowed = index.checked_sub(1).map(|index| BORROWED[index].trim_matches('_'));
        let bare =
            others.iter().filter(|(_, text)| borrowed.is_some_and(|name| text.contains(name)));
        for (place, text) in bare
            .map(|(place, _)| {
                (place.clone(), format!("'{attribute}' attribute takes one argument"))
            })
            .chain(translated)
        {
            found.entry(place).or_insert(text);
        }
    }
    for ((file, line, column), text) in &found {
        session.report(&format!("{file}:{line}:{column}: error: {text}"));
    }
    if found.is_empty() { Ok(()) } else { Err(Stop::Status(FAILURE)) }
}
