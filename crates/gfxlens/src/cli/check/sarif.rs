//! Findings as SARIF 2.1.0, for code scanning services and editors.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::cli::json::List;
use crate::{CheckSummary, Finding, Rule, Site, Verdict};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// What a path may keep in a URI.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// One run, whose results are written as they come.
pub(super) struct Log(List);

impl Log {
    pub fn open(out: &mut impl Write) -> io::Result<Self> {
        write!(out, "{{\"version\":\"2.1.0\",\"$schema\":\"{SCHEMA}\",\"runs\":[{{\"results\":[")?;
        Ok(Self(List::new()))
    }

    pub fn add(&mut self, out: &mut impl Write, finding: &Finding) -> io::Result<()> {
        let fix = (!finding.fix.is_empty()).then(|| {
            format!(". Insert before it: {}", crate::words::findings::spell(&finding.fix))
        });
        let mut consumer = location(finding, &finding.consumer);
        if let Some(name) = &finding.name {
            consumer["logicalLocations"] = json!([{"name": name, "kind": "function"}]);
        }
        let mut result = json!({
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": message(&format!("{}: {}{}", finding.target, finding.message, fix.unwrap_or_default())),
            "locations": [consumer],
            "relatedLocations": related(finding),
            "properties": {"file": finding.file, "member": finding.member, "bundle": finding.bundle, "target": finding.target},
        });
        if let Some(reason) = &finding.waiver {
            result["suppressions"] = json!([{"kind": "external", "justification": reason}]);
        }
        self.0.push(out, &result)
    }

    pub fn close(self, out: &mut impl Write, summary: &CheckSummary) -> io::Result<()> {
        let rule = |rule: Rule| {
            json!({
                "id": rule,
                "shortDescription": {"text": format!("{}: {}", rule.id(), rule.name().replace('-', " "))},
                "fullDescription": {"text": rule.explanation()},
                "help": {"text": format!("{} Source: {}.", rule.explanation(), rule.source())},
                "defaultConfiguration": {"level": rule.severity()},
            })
        };
        let notification = |notice: &crate::Notice| json!({"level": if notice.kind.is_failure() { "error" } else { "warning" }, "message": message(&notice.to_string())});
        let rest = json!({
            "tool": {"driver": {"name": "gfxlens", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(Rule::all().map(rule))}},
            "invocations": [{
                "executionSuccessful": summary.verdict != Verdict::CannotTell,
                "toolExecutionNotifications": Vec::from_iter(summary.scan.notices.skipped.iter().map(notification)),
            }],
        });
        self.0.close(out, &rest)?;
        writeln!(out, "]}}")
    }
}

/// In SARIF, square brackets can start a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")})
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
    let mut physical = json!({"artifactLocation": {"uri": uri(file)}});
    if let Some(line) = line {
        physical["region"] = json!({"startLine": line});
    }
    if let Some(address) = place.address {
        physical["address"] = json!({"absoluteAddress": address});
    }
    let mut location = json!({"physicalLocation": physical});
    if let Some(text) = &site.instruction {
        location["message"] = message(text);
    }
    location
}

/// The producer, then the lines that the consumer was expanded from.
fn related(finding: &Finding) -> Vec<Value> {
    let steps = finding.consumer.expansion.iter().filter(|_| finding.member.is_none()).map(|step| {
        let physical = json!({"artifactLocation": {"uri": uri(&step.file)}, "region": {"startLine": step.line}});
        json!({"physicalLocation": physical, "message": message(&format!("expanded from: {}", step.text))})
    });
    let mut all: Vec<_> =
        finding.producer.iter().map(|site| location(finding, site)).chain(steps).collect();
    // The schema allows no two that are equal, as a macro that uses itself would give.
    all.dedup();
    all
}

fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), ESCAPED))
}
