//! Subroutines: code inside a function that is called, and returns through the SGPRs of that call.
//!
//! Each call gets its own copy. With one copy for all, a return would lead to every caller, and the analyses
//! would follow paths and loops that cannot run.

use foldhash::HashMap;

use super::{Draft, Target};
use crate::function::{Gap, GapKind};
use crate::opcode::Flags;
use crate::operand::Name;
use crate::register::Register;

/// Recursion ends here too.
const MAX_DEPTH: usize = 8;

/// The copies may add this many instructions to a function.
const MAX_COPIED_INSTRUCTIONS: usize = 1 << 20;

/// A call that has not returned yet.
#[derive(Clone, Copy)]
struct Call {
    /// It holds the address to return to.
    link: Register,
    /// The call's place in the new list.
    at: usize,
}

struct Copier<'a> {
    old: &'a Draft,
    targets: HashMap<usize, Target>,
    gaps: HashMap<usize, &'a Gap>,
    new: Draft,
    calls: Vec<Call>,
    /// The returns in the new list, each with its call.
    returns: Vec<(usize, usize)>,
}

/// A call of the function's own start is one of a function.
fn entry(draft: &Draft, at: usize, target: Target) -> Option<usize> {
    match target {
        Target::Inside(index) if (1..draft.instructions.len()).contains(&index) => {
            draft.instructions[at].is(Flags::CALL).then_some(index)
        }
        _ => None,
    }
}

/// `None` if there is no subroutine. In the result, its calls and returns are plain jumps.
pub(super) fn copy_to_calls(draft: &Draft) -> Option<Draft> {
    draft.targets.iter().find_map(|&(at, target)| entry(draft, at, target))?;
    let mut copier = Copier {
        old: draft,
        targets: draft.targets.iter().copied().collect(),
        gaps: draft.gaps.iter().map(|(at, gap)| (*at, gap)).collect(),
        new: Draft::with_capacity(draft.instructions.len()),
        calls: Vec::new(),
        returns: Vec::new(),
    };
    copier.copy(0);
    let end = copier.new.instructions.len();
    for (_, target) in &mut copier.new.targets {
        if let Target::Inside(index) = target {
            *index = end.min(*index);
        }
    }
    Some(copier.new)
}

impl Copier<'_> {
    /// The call that the instruction at `at` returns from.
    fn returns_from(&self, at: usize) -> Option<Call> {
        let jump = &self.old.instructions[at];
        let is_jump =
            !jump.is(Flags::CALL) && matches!(self.targets.get(&at), Some(Target::Unknown));
        let link = jump.register(Name::Src0).filter(|_| is_jump)?;
        self.calls.iter().rfind(|call| call.link == link).copied()
    }

    /// What can run from `start` on, in the order of the code. Every call is taken to return.
    fn reached(&self, start: usize) -> Vec<usize> {
        let (mut reached, mut starts) = (std::collections::BTreeSet::new(), vec![start]);
        while let Some(at) = starts.pop() {
            let Some(instruction) = self.old.instructions.get(at).filter(|_| reached.insert(at))
            else {
                continue;
            };
            if instruction.is(Flags::CALL) || !instruction.is(Flags::BARRIER | Flags::RETURN) {
                starts.push(at + 1);
            }
            if let (Some(&Target::Inside(target)), false) =
                (self.targets.get(&at), instruction.is(Flags::CALL))
            {
                starts.push(target);
            }
        }
        reached.into_iter().collect()
    }

    /// Appends the code that `start` leads to, and returns the new place of `start`.
    fn copy(&mut self, start: usize) -> usize {
        let reached = self.reached(start);
        let mut places = HashMap::default();
        for &at in &reached {
            let place = self.new.instructions.len();
            places.insert(at, place);
            self.new.instructions.push(self.old.instructions[at].clone());
            self.new.positions.push(self.old.positions[at]);
            self.new.statements.extend(self.old.statements.get(at));
            self.new.gaps.extend(self.gaps.get(&at).map(|&gap| (place, gap.clone())));
            self.follow(at, place);
        }
        for &at in &reached {
            let is_call = self.old.instructions[at].is(Flags::CALL);
            let target = match self.targets.get(&at) {
                None => continue,
                Some(&target) if entry(self.old, at, target).is_some() => continue,
                Some(_) if self.returns_from(at).is_some() => continue,
                Some(Target::Inside(_)) if is_call => Target::Outside,
                // What is not among the places is the function's end.
                Some(Target::Inside(index)) => {
                    Target::Inside(places.get(index).copied().unwrap_or(usize::MAX))
                }
                Some(&other) => other,
            };
            self.new.targets.push((places[&at], target));
        }
        places[&start]
    }

    /// Handles the call, return or write of a link at `at`, whose copy is at `place`.
    fn follow(&mut self, at: usize, place: usize) {
        let instruction = &self.old.instructions[at];
        let is_last = at + 1 == self.old.instructions.len()
            && !instruction.is(Flags::BARRIER | Flags::RETURN);
        if self.calls.iter().any(|call| instruction.writes(call.link)) {
            return self.refuse(place, "changes the address that its subroutine returns to");
        }
        if is_last && !self.calls.is_empty() {
            return self.refuse(place, "is the end of a subroutine that does not return");
        }
        if let Some(call) = self.returns_from(at) {
            return self.returns.push((place, call.at));
        }
        let start = self.targets.get(&at).and_then(|&target| entry(self.old, at, target));
        let Some((start, link)) = start.zip(instruction.register(Name::Dst)) else { return };
        if self.calls.len() == MAX_DEPTH
            || place > self.old.instructions.len() + MAX_COPIED_INSTRUCTIONS
        {
            return self.refuse(
                place,
                "calls subroutines that are recursive, too deep or too long to follow",
            );
        }
        let flags = &mut self.new.instructions[place].flags;
        *flags = (*flags - Flags::CALL) | Flags::BRANCH | Flags::BARRIER;
        self.calls.push(Call { link, at: place });
        let first = self.copy(start);
        self.calls.pop();
        let after = Target::Inside(self.new.instructions.len());
        self.new.targets.push((place, Target::Inside(first)));
        let own = self.returns.extract_if(.., |&mut (_, call)| call == place);
        self.new.targets.extend(own.map(|(jump, _)| (jump, after)));
    }

    fn refuse(&mut self, place: usize, cause: &str) {
        let cause = format!("{} {cause}", self.new.instructions[place].mnemonic());
        let position = self.new.positions[place];
        self.new.gaps.push((place, Gap::new(position, GapKind::UnknownTarget, cause)));
    }
}
