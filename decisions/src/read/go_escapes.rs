//! The Go compiler's account of the values that it puts on the heap.
//!
//! ```text
//! ./cart.go:49:3: p escapes to heap in add:
//! ./cart.go:49:3:   flow: {heap} ← &p:
//! ./cart.go:49:3:     from &p (address-of) at ./cart.go:50:10
//! ./cart.go:49:3:     from last = &p (assign) at ./cart.go:50:8
//! ./cart.go:49:3: moved to heap: p
//! ```
//!
//! `-m` gives only the last of these lines.

use rustc_hash::FxHashSet;

use crate::model::{Decisions, SourcePoint};
use crate::remark::SourcePlace;
use crate::runtime::{Escape, EscapeStep, RuntimeRemark};

#[derive(Default)]
pub(super) struct Reader {
    /// The value whose flow is being listed.
    current: Option<(SourcePoint, Escape)>,
    /// The places that have had a flow, whose summaries add nothing.
    explained: FxHashSet<SourcePoint>,
}

impl Reader {
    /// Takes the `text` of any message about `point`, since another message ends a flow.
    pub(super) fn read(&mut self, point: SourcePoint, text: &str, decisions: &mut Decisions) {
        if text.starts_with(' ') {
            if let Some((_, escape)) = self.current.as_mut().filter(|(at, _)| *at == point)
                && let Some(step) = parse_step(text)
            {
                escape.exit = Some(step);
            }
            return;
        }
        self.finish(decisions);
        let escape = |value: &str| Escape {
            place: SourcePlace {
                file: decisions.text(point.file).to_owned(),
                line: point.line,
                column: point.column,
            },
            value: value.to_owned(),
            exit: None,
        };
        if let Some((value, _)) =
            text.strip_suffix(':').and_then(|it| it.rsplit_once(" escapes to heap"))
        {
            self.explained.insert(point);
            self.current = Some((point, escape(value)));
        } else if let Some(value) =
            text.strip_prefix("moved to heap: ").or(text.strip_suffix(" escapes to heap"))
            && !self.explained.contains(&point)
        {
            decisions.add_runtime_remark(RuntimeRemark::Escape(escape(value)));
        }
    }

    /// Ends the flow that is being listed.
    pub(super) fn finish(&mut self, decisions: &mut Decisions) {
        let Some((_, escape)) = self.current.take() else { return };
        // The argument of a panic is made once at most, and would hide what else its line makes.
        if !escape.exit.as_ref().is_some_and(|step| step.code.starts_with("panic(")) {
            decisions.add_runtime_remark(RuntimeRemark::Escape(escape));
        }
    }
}

/// Reads `from CODE (HOW) at PLACE`.
fn parse_step(text: &str) -> Option<EscapeStep> {
    let (step, place) = text.trim_ascii_start().strip_prefix("from ")?.rsplit_once(") at ")?;
    let (code, how) = step.rsplit_once(" (")?;
    let place = SourcePlace::parse(place)?;
    Some(EscapeStep { code: code.to_owned(), how: how.to_owned(), place })
}
