//! What `check` found, in words.

use super::text::{and_list, plural, printable};
use crate::check::{CheckSummary, Finding, NotCovered, Site};
use crate::notice::{Notice, NoticeKind};

/// `v_nop (4 times)`, or `s_nop 7, s_nop 2`.
pub(crate) fn spell(fix: &[String]) -> String {
    let runs = fix.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => run[0].clone(),
        count => format!("{} ({count} times)", run[0]),
    });
    runs.collect::<Vec<_>>().join(", ")
}

/// The instructions of a finding in the order in which they run, each with a remark that may be empty. Of
/// many branches, the first and the last ones stand for all.
pub(crate) fn sites(finding: &Finding) -> Vec<(&Site, String)> {
    const MAX_BRANCHES: usize = 6;
    if let Some(race) = &finding.race {
        let barrier = race.barrier.iter().map(|site| (site, String::new()));
        let first = (&race.first, format!("  (wave {})", race.first_wave));
        let second = (&race.second, format!("  (wave {})", race.second_wave));
        return [first].into_iter().chain(barrier).chain([second]).collect();
    }
    let taken = finding.branches.as_deref().unwrap_or_default();
    let left_out = taken.len().saturating_sub(MAX_BRANCHES);
    let shown = (0..taken.len())
        .filter(|index| !(MAX_BRANCHES / 2..MAX_BRANCHES / 2 + left_out).contains(index));
    let branches = shown.map(|index| match index + 1 == MAX_BRANCHES / 2 && left_out > 0 {
        true => (&taken[index], format!("taken, and then {left_out} more")),
        false => (&taken[index], "taken".into()),
    });
    let remark = |site: &Site| if site.inline_asm { "inline asm" } else { "" }.to_owned();
    let producer = finding.producer.iter().map(|site| match finding.branches {
        Some(_) => (site, remark(site)),
        None => (site, "the branches from here on were not found".into()),
    });
    let all = producer.chain(branches).chain([(&finding.consumer, remark(&finding.consumer))]);
    let bracket = |remark: String| if remark.is_empty() { remark } else { format!("  ({remark})") };
    all.filter(|(site, _)| site.instruction.is_some())
        .map(|(site, remark)| (site, bracket(remark)))
        .collect()
}

/// The lines that an instruction was expanded from, the innermost first.
pub(crate) fn expansion(site: &Site) -> impl Iterator<Item = String> {
    site.expansion.iter().map(|step| {
        let name = step.file.rsplit(['/', '\\']).next().unwrap_or_default();
        let round = step.round.map(|round| format!(", round {round}")).unwrap_or_default();
        printable(&format!("from {name}:{}{round}: {}", step.line, step.text)).into_owned()
    })
}

/// What was found, and what was not looked at. `shown` follows the counts.
pub(crate) fn totals(summary: &CheckSummary, shown: &str) -> Vec<String> {
    let some = |counts: &[(usize, &str)]| -> Vec<String> {
        counts
            .iter()
            .filter(|count| count.0 > 0)
            .map(|&(count, noun)| plural(count, noun))
            .collect()
    };
    let mut found = some(&[(summary.warning_count, "warning"), (summary.note_count, "note")]);
    let error = if summary.known_count > 0 { "new error" } else { "error" };
    found.insert(
        0,
        if summary.error_count > 0 {
            plural(summary.error_count, error)
        } else {
            format!("No {error}")
        },
    );
    let mut checked = some(&[(summary.functions_checked, "function")]);
    checked.insert(0, plural(summary.scan.kernels_selected, "kernel"));
    let accepted = [
        (summary.known_count, "known"),
        (summary.waived_count, "waived"),
        (summary.allowed_count, "allowed"),
    ];
    let accepted: String = accepted
        .iter()
        .filter(|count| count.0 > 0)
        .map(|(count, how)| format!("; {count} {how}"))
        .collect();
    let is_whole = summary.kernels_checked == summary.scan.kernels_selected
        && !summary.scan.notices.has_failure();
    let is_unread = |notice: &&Notice| {
        use NoticeKind::{Bitcode, Graphics, MovedToKpack, PassedOver, Spirv};
        matches!(notice.kind, PassedOver | MovedToKpack | Bitcode | Spirv | Graphics)
    };
    let reading = match summary.scan.notices.skipped.iter().filter(is_unread).count() {
        _ if !is_whole => "Not all of the input could be read".into(),
        0 => "Every instruction was decoded".into(),
        unread => format!("Passed over: {} of the input", plural(unread, "part")),
    };
    let first =
        format!("{}{shown} in {}{accepted}. {reading}.", and_list(&found), and_list(&checked));
    let not_covered = |family: &[NotCovered]| {
        let gpus: Vec<String> = family.iter().map(|each| each.gpu.into()).collect();
        let count: usize = family.iter().map(|each| each.functions).sum();
        format!(
            "Not covered on {}: {} ({}).",
            and_list(&gpus),
            family[0].family.description(),
            plural(count, "function")
        )
    };
    let families = summary.not_covered.chunk_by(|a, b| a.family == b.family);
    let hidden = match summary.hidden_note_count {
        0 => None,
        1 => Some("1 note is hidden; --profile strict shows it.".into()),
        count => Some(format!("{count} notes are hidden; --profile strict shows them.")),
    };
    [first].into_iter().chain(families.map(not_covered)).chain(hidden).collect()
}
