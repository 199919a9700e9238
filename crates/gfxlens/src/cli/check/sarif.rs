//! Findings as SARIF 2.1.0, for code scanning services and editors.
//!
//! The instances of a pattern in a kernel are one result. The limits are those of GitHub's "SARIF support
//! for code scanning".

use std::io::{self, Write};
use std::sync::Arc;

use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::cli::console::Console;
use crate::cli::json::List;
use crate::cli::text::{elide, plural};
use crate::{CheckSummary, Finding, Notice, Rule, Severity, Site, Verdict};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// GitHub keeps this many, and refuses a run with five times as many.
const MAX_RESULTS: usize = 5000;
const MAX_TEXT_COLUMNS: usize = 1000;
/// These two keep the file under GitHub's 10 MB, compressed.
const MAX_FURTHER_INSTANCES: usize = 9;
const MAX_NOTIFICATIONS: usize = 1000;

/// What a path may keep in a URI.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The instances of a pattern in a kernel.
struct Group {
    first: Finding,
    further: Vec<Site>,
    count: usize,
}

/// One run. It is held until the end, since an error may come after many warnings.
#[derive(Default)]
pub(in crate::cli) struct Log {
    /// The errors, warnings, notes and waived findings.
    ranks: [Vec<Group>; 4],
    module: (Arc<str>, Option<Arc<str>>, u32),
    /// The groups of that module. `None` for one that there was no room for.
    open: HashMap<(usize, String), Option<usize>>,
    findings: usize,
}

impl Log {
    pub fn add(&mut self, finding: Finding) {
        self.findings += 1;
        let module = (finding.file.clone(), finding.member.clone(), finding.bundle);
        if std::mem::replace(&mut self.module, module) != self.module {
            self.open.clear();
        }
        let rank = match finding.severity {
            _ if finding.waiver.is_some() => 3,
            Severity::Error => 0,
            Severity::Warning => 1,
            Severity::Note => 2,
        };
        let groups = &mut self.ranks[rank];
        let place = (self.open.entry((rank, finding.fingerprint.clone())))
            .or_insert((groups.len() < MAX_RESULTS).then_some(groups.len()));
        let Some(at) = *place else { return };
        let Some(group) = groups.get_mut(at) else {
            return groups.push(Group { first: finding, further: Vec::new(), count: 1 });
        };
        group.count += 1;
        if group.further.len() < MAX_FURTHER_INSTANCES {
            group.further.push(finding.consumer);
        }
    }

    pub fn print(self, console: &mut Console<'_>, summary: &CheckSummary) -> io::Result<()> {
        let kept = || self.ranks.iter().flatten().take(MAX_RESULTS);
        let left_out = self.findings - kept().map(|group| group.count).sum::<usize>();
        let notices = &summary.scan.notices.skipped;
        let notification = |level, text: &str| json!({"level": level, "message": message(text)});
        let of_notice = |notice: &Notice| {
            notification(
                if notice.kind.is_failure() { "error" } else { "warning" },
                &notice.to_string(),
            )
        };
        let (failures, others): (Vec<_>, Vec<_>) =
            notices.iter().partition(|it| it.kind.is_failure());
        let mut notifications: Vec<_> =
            failures.into_iter().chain(others).take(MAX_NOTIFICATIONS).map(of_notice).collect();
        for (count, noun) in
            [(left_out, "finding"), (notices.len() - notifications.len(), "message")]
        {
            if count > 0 {
                let text = format!(
                    "SARIF leaves out {}, the least severe, to stay within GitHub's limits; --format json lists all",
                    plural(count, noun)
                );
                console.warning(&text);
                notifications.push(notification("warning", &text));
            }
        }

        let out = &mut console.out;
        write!(out, "{{\"version\":\"2.1.0\",\"$schema\":\"{SCHEMA}\",\"runs\":[{{\"results\":[")?;
        let (mut list, mut namesakes) = (List::new(), HashMap::<&str, usize>::default());
        for group in kept() {
            let copy = namesakes.entry(&group.first.fingerprint).or_default();
            *copy += 1;
            list.push(out, &result(group, *copy))?;
        }
        let rest = json!({
            "tool": {"driver": {"name": "gfxlens", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(Rule::all().map(rule))}},
            "invocations": [{
                "executionSuccessful": summary.verdict != Verdict::CannotTell,
                "toolExecutionNotifications": notifications,
            }],
            "properties": {"findings_left_out": left_out, "known_count": summary.known_count, "hidden_note_count": summary.hidden_note_count},
        });
        list.close(out, &rest)?;
        writeln!(out, "]}}")
    }
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule,
        "shortDescription": {"text": format!("{}: {}", rule.id(), rule.name().replace('-', " "))},
        "fullDescription": {"text": cut(rule.explanation())},
        "help": {"text": format!("{} Source: {}.", rule.explanation(), rule.source())},
        "defaultConfiguration": {"level": rule.severity()},
    })
}

/// `copy` counts the results with its fingerprint, which kernels of one name share.
fn result(Group { first: finding, further, count }: &Group, copy: usize) -> Value {
    let mut text = format!("{}: {}", finding.target, finding.message);
    if !finding.fix.is_empty() {
        text += &format!(". Insert before it: {}", crate::words::findings::spell(&finding.fix));
    }
    if *count > 1 {
        text += &format!(". The kernel has {count} such places");
    }
    let mut consumer = location(finding, &finding.consumer);
    if let Some(name) = &finding.name {
        consumer["logicalLocations"] = json!([{"name": cut(name), "kind": "function"}]);
    }
    let fingerprint = format!("{}:{copy}", finding.fingerprint);
    let mut result = json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&text),
        "locations": [consumer],
        "relatedLocations": related(finding, further),
        "occurrenceCount": count,
        // GitHub reads only the second.
        "partialFingerprints": {"gfxlensPattern/v1": fingerprint, "primaryLocationLineHash": fingerprint},
        "properties": {"file": finding.file, "member": finding.member, "bundle": finding.bundle, "target": finding.target, "pattern": finding.pattern},
    });
    if let Some(reason) = &finding.waiver {
        result["suppressions"] = json!([{"kind": "external", "justification": reason}]);
    }
    result
}

fn cut(text: &str) -> String {
    elide(text, MAX_TEXT_COLUMNS * 3 / 4, MAX_TEXT_COLUMNS).into()
}

/// In SARIF, square brackets can start a link.
fn message(text: &str) -> Value {
    json!({"text": cut(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")})
}

/// In the user's source if there is line information, and else in the input.
fn location(finding: &Finding, site: &Site) -> Value {
    let place = &site.location;
    let (file, line) = match (&place.source_file, place.source_line) {
        (Some(file), Some(line)) => (file, Some(u64::from(line))),
        _ => (
            &finding.file,
            place.listing_line.filter(|_| finding.member.is_none()).map(|line| line as u64),
        ),
    };
    // GitHub needs a region even in a binary, and DWARF has a line 0.
    let region = json!({"startLine": line.unwrap_or(1).max(1)});
    let mut physical = json!({"artifactLocation": {"uri": uri(file)}, "region": region});
    if let Some(address) = place.address {
        physical["address"] = json!({"absoluteAddress": address});
    }
    let mut location = json!({"physicalLocation": physical});
    if let Some(text) = &site.instruction {
        location["message"] = message(text);
    }
    location
}

/// The producer, the lines that the consumer was expanded from, and the consumers of `further` instances.
fn related(finding: &Finding, further: &[Site]) -> Vec<Value> {
    let steps = finding.consumer.expansion.iter().filter(|_| finding.member.is_none()).map(|step| {
        let physical = json!({"artifactLocation": {"uri": uri(&step.file)}, "region": {"startLine": step.line.max(1)}});
        json!({"physicalLocation": physical, "message": message(&format!("expanded from: {}", step.text))})
    });
    let further = further.iter().map(|site| {
        let mut location = location(finding, site);
        location["message"] =
            message(&format!("also: {}", site.instruction.as_deref().unwrap_or("here")));
        location
    });
    let producer = finding.producer.iter().map(|site| location(finding, site));
    let mut all = Vec::new();
    // The schema allows no two that are equal, as a macro that uses itself would give.
    for location in producer.chain(steps).chain(further) {
        if !all.contains(&location) {
            all.push(location);
        }
    }
    all
}

fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), ESCAPED))
}
