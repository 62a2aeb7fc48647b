//! Puts what the rules for machine code find in Go's terms.

use crate::{Finding, Kind};

const ONE_LENGTH: &str =
    "where a loop walks several slices, cut them to one length before it: b = b[:len(a)]";
const CONCRETE: &str = "call it on its concrete type, in place of an interface or a func value";

/// Adapts the `findings` on lines of Go. Those of the `runtime` say more than its instructions do.
pub(in crate::runtimes) fn adapt_machine_code(findings: &mut Vec<Finding>, runtime: &[Finding]) {
    findings.retain_mut(|finding| {
        if !finding.place.file.ends_with(".go") || finding.instructions.is_empty() {
            return true;
        }
        let place = &finding.place;
        let is_beside =
            |other: &Finding| (&other.place.file, other.place.line) == (&place.file, place.line);
        match finding.kind {
            Kind::BoundsCheck => finding.remedy = Some(ONE_LENGTH.to_owned()),
            Kind::IndirectCall => {
                finding.summary =
                    finding.summary.replace("a pointer", "an interface or a func value");
                let has_one_target = finding.reason.contains("only seen to call");
                finding.remedy = has_one_target.then(|| CONCRETE.to_owned());
            }
            // Go's compiler neither vectorises nor has levels of optimisation to choose from.
            Kind::ScalarLoop | Kind::Unoptimized => return false,
            _ => return !runtime.iter().any(is_beside),
        }
        true
    });
}
