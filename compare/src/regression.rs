//! Names the findings that came with a regression.

use callgrind_fmt::{Name, Profile, Value, stable_name};
use decisions::{Decisions, Explanation};
use findings::{Growth, Inputs};
use symbols::Finder;

use crate::causes::{NOTABLE_SHARE, known_change, known_cost};
use crate::comparison::{Comparison, FunctionChange};
use crate::delta::BySide;
use crate::judge::CostKind;

/// A finding explains a function's growth if each is at least this share of the other.
const MIN_SHARE: f64 = 0.25;

impl Comparison<'_> {
    /// Whether some function costs notably more, so that [`Self::add_findings`] may find a cause.
    pub fn may_have_findings(&self) -> bool {
        !self.diff().events()[self.event()].describes_code() && !self.grown().is_empty()
    }

    /// Looks for the findings that are new or have grown in the functions that cost more. `runs`
    /// holds a run of each side with all its cost lines, and `logs` are those of the new build.
    pub fn add_findings(
        &mut self,
        runs: BySide<&Profile>,
        logs: Option<&Decisions>,
        finder: &Finder,
    ) {
        let event = &self.diff().events()[self.event()].name;
        let inputs = |profile| {
            let event = Profile::events(profile).index_of(event).ok()?;
            Some(Inputs::new(profile, event, finder, self.libraries()))
        };
        let Some((old, new)) = inputs(runs.old).zip(inputs(runs.new)) else { return };
        let explanation =
            logs.map(|logs| Explanation::new(runs.new, new.event, logs, finder, self.libraries()));
        let mut found = findings::growth(&old, &new.with_logs(explanation.as_ref()));

        // One run's findings are noisy, so they count only where the comparison sees a change.
        let grown = self.grown();
        found.retain(|growth| grown.iter().any(|change| self.explains(growth, change)));
        self.findings = found;
    }

    /// What [`Self::add_findings`] found, the one that has grown most first.
    pub fn findings(&self) -> &[Growth] {
        &self.findings
    }

    fn grown(&self) -> Vec<&FunctionChange> {
        let notable = NOTABLE_SHARE * self.total(self.event()).delta.old.map_or(0.0, Value::as_f64);
        let mut changes = self.ranked(CostKind::Inclusive);
        changes.retain(|it| it.cost(known_cost(it)).is_significant && known_change(it) > notable);
        changes
    }

    fn explains(&self, growth: &Growth, change: &FunctionChange) -> bool {
        let name = Name::from(growth.finding.place.function.as_str());
        let share = growth.amount() as f64 / known_change(change);
        (MIN_SHARE..=1.0 / MIN_SHARE).contains(&share)
            && stable_name(&self.function(change).0.name) == stable_name(&name)
    }
}
