//! Differences in words.

use gfxlens_analysis::verify::{self as analysis, Resource};
use gfxlens_isa::{InstId, NonCode};
use gfxlens_machine::{Machine, Silicon};
use gfxlens_target::Gpu;

use super::{Difference, DifferenceKind};
use crate::check::{Code, Rule};

pub(super) fn non_code(before: &[NonCode], after: &[NonCode]) -> Option<String> {
    let is_same =
        |(old, new): &(&NonCode, &NonCode)| (&old.name, &old.content) == (&new.name, &new.content);
    let at = before.iter().zip(after).take_while(is_same).count();
    let spell = |each: &NonCode| match each.line {
        Some(line) => format!("`{}` (line {line})", each.name),
        None => each.name.clone(),
    };
    Some(match (before.get(at), after.get(at)) {
        (None, None) => return None,
        (Some(old), Some(new)) if old.name == new.name => {
            let offset =
                old.content.iter().zip(&new.content).take_while(|(old, new)| old == new).count();
            format!("{} differs at byte {offset}", spell(old))
        }
        (Some(old), Some(new)) => format!("{} has become {}", spell(old), spell(new)),
        (Some(old), None) => format!("{} is missing", spell(old)),
        (None, Some(new)) => format!("{} is new", spell(new)),
    })
}

/// The first place where code that no function reaches is not the same.
pub(super) fn unreached(before: &[NonCode], after: &[NonCode]) -> Option<String> {
    // A code object's is named by its address, which may move.
    let key = |each: &NonCode| (each.line.map(|_| each.name.clone()), each.content.clone());
    let at = before.iter().zip(after).take_while(|(old, new)| key(old) == key(new)).count();
    let place = after.get(at).or(before.get(at))?;
    let place = place.line.map_or(place.name.clone(), |line| format!("line {line}"));
    Some(format!(
        "the code at {place} differs. No function is known to reach it, so it cannot be compared"
    ))
}

pub(super) fn difference(
    found: &analysis::Difference,
    old: &Code<'_>,
    new: &Code<'_>,
    gpu: &Gpu,
) -> Difference {
    use DifferenceKind as Kind;
    use analysis::Difference::*;
    let place = |code: &Code<'_>, at: InstId| code.function.positions[at].to_string();
    let writer =
        |code, at: Option<InstId>| at.map_or("the start of the block".into(), |at| place(code, at));
    let mut rule = None;
    let (kind, message, before, after) = match *found {
        ControlFlow { before, after } => {
            let message = "from this block on, the control flow differs. Only a reordering within blocks can be verified";
            (Kind::ControlFlow, message.into(), [before, None], [after, None])
        }
        Instruction { before, after } => {
            let message = match (before, after) {
                (Some(before), Some(after))
                    if old.site(before).instruction == new.site(after).instruction
                        && old.function.instructions[before]
                            == new.function.instructions[after] =>
                {
                    "the same instruction has other bytes, or its symbols mean another address"
                        .into()
                }
                (Some(before), Some(after))
                    if old.site(before).instruction == new.site(after).instruction =>
                {
                    let [before, after] =
                        [&old.function.instructions[before], &new.function.instructions[after]];
                    format!(
                        "the same text meant `{before}`, and now means `{after}`. Is an s_set_vgpr_msb missing?"
                    )
                }
                (Some(_), Some(_)) => "an instruction has changed".into(),
                (Some(_), None) => "an instruction is missing from its block".into(),
                (None, _) => "an instruction is new in its block".into(),
            };
            (Kind::Instruction, message, [before, None], [after, None])
        }
        Sees { before, after, resource, was, now } => {
            let (kind, message) = match resource.register() {
                Some(register) => (
                    Kind::Value,
                    format!(
                        "{} finds {register} as {} left it, and no longer as {} did",
                        place(new, after),
                        writer(new, now),
                        writer(old, was).replacen("line", "the old line", 1),
                    ),
                ),
                None => (
                    Kind::Order,
                    format!(
                        "{} has changed its order with {}",
                        place(new, after),
                        crossed(resource)
                    ),
                ),
            };
            (kind, message, [was, Some(before)], [now, Some(after)])
        }
        InSomeLanes { before, after, resource } => {
            let what =
                resource.register().map_or("its source".into(), |register| register.to_string());
            let message = format!(
                "{} may read lanes of {what} that were inactive when it was written, and those hold other values now",
                place(new, after)
            );
            (Kind::Value, message, [Some(before), None], [Some(after), None])
        }
        IllegalRegisters { before, after } => {
            let message = format!(
                "{} cannot run with these registers: a tuple is misaligned, a result overlaps a source, or a pair shares a bank",
                place(new, after)
            );
            (Kind::Instruction, message, [Some(before), None], [Some(after), None])
        }
        RepeatedLoad { after, now } => {
            let message = format!(
                "{} has changed its order with a load of the same address, and both may be volatile",
                place(new, now)
            );
            (Kind::Order, message, [None, None], [Some(after), Some(now)])
        }
        Replayed { after } => {
            let message = format!(
                "xcnt was drained at {}, and is no longer. A page fault could then repeat an atomic or volatile access",
                place(new, after)
            );
            (Kind::Wait, message, [None, None], [Some(after), None])
        }
        Leaves { resource, was, now } => {
            let what = resource.register().map_or("memory".into(), |register| register.to_string());
            (
                Kind::Value,
                format!("another instruction is the last in its block to write {what}"),
                [was, None],
                [now, None],
            )
        }
        Incomplete { after, is_exit, now, counter } => {
            let access = now.map_or("an access from before the block".into(), |at| {
                format!("the access at {}", place(new, at))
            });
            let counter = Machine::of(gpu, Silicon::B0).counters.name(counter);
            let message = match is_exit {
                true => format!(
                    "at the end of the block, {access} is awaited less than it was ({counter})"
                ),
                false => format!(
                    "{access} was complete before {}, but no wait for {counter} sees to that now",
                    place(new, after)
                ),
            };
            (Kind::Wait, message, [None, None], [now, Some(after)])
        }
        Acquire { after, now } => {
            let load = now.map_or("a load from before the block".into(), |at| {
                format!("the load at {}", place(new, at))
            });
            let message = format!(
                "{} no longer comes after {load}, and the wait for 0 between them may have been an \
                 acquire. If the code has no atomic load or fence of workgroup scope, give --no-acquires",
                place(new, after)
            );
            (Kind::Wait, message, [None, None], [now, Some(after)])
        }
        Padding { before, after } => {
            let message = format!(
                "there are fewer nops at {} or less distance before it, and code outside the function may need that distance",
                place(new, after)
            );
            (Kind::Hazard, message, [Some(before), None], [Some(after), None])
        }
        Msb { before, after } => {
            let message = format!("the state of s_set_vgpr_msb differs at {}", place(new, after));
            (Kind::Value, message, [Some(before), None], [Some(after), None])
        }
        Finding(ref finding) => {
            rule = Some(Rule::of(finding.rule));
            (
                Kind::Hazard,
                Code::message(finding, gpu, None),
                [None, None],
                [finding.producer, Some(finding.consumer)],
            )
        }
    };
    let sites = |code: &Code<'_>, places: [Option<InstId>; 2]| {
        places.into_iter().flatten().map(|at| code.site(at)).collect()
    };
    Difference {
        name: None,
        kind,
        message,
        rule,
        before: sites(old, before),
        after: sites(new, after),
    }
}

fn crossed(resource: Resource) -> &'static str {
    match resource {
        Resource::Immovable => "an instruction that nothing may cross",
        Resource::Fences => {
            "a barrier, cache operation, atomic, volatile access or wait for copies"
        }
        Resource::Stores => "a store, copy or barrier",
        Resource::Lds => "a store or copy to LDS",
        Resource::Memory | Resource::Register(..) => "a store or copy to global memory",
    }
}
