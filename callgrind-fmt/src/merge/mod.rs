//! Adds up profiles.

mod builds;
mod order;
mod sizes;

use std::collections::BTreeSet;

use self::builds::Builds;
use self::sizes::Sizes;
use crate::rewrite::{Copier, Unchanged};
use crate::{Aggregate, Builder, Error, Event, EventError, Events, Name, Part, Profile};

/// Merges any number of profiles into one with a single part, in memory that follows the result.
///
/// Neither their order nor their grouping changes a byte of the result, so a merge can be spread over
/// processes as a tree. Events are matched by name, and functions by what they are. Stacks are kept
/// if all inputs have them, and their runs are taken to start at the same time.
#[derive(Debug, Default)]
pub struct Merger {
    builder: Option<Builder>,
    /// Whether the inputs disagree on the list of events.
    events_differ: bool,
    /// The first event of each input.
    leaders: BTreeSet<String>,
    /// The derived events that could not be worked out for some input.
    incomplete: BTreeSet<String>,
    builds: Builds,
    sizes: Sizes,
    /// Whether some input had stacks, and whether some had a graph without them.
    has_stacks: bool,
    has_bare_graph: bool,
}

/// Something that makes a merged profile less than it seems.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeWarning {
    /// An object comes with several build ids.
    #[error("the inputs hold different builds of {0}, which are kept apart")]
    SeveralBuilds(Name),
    /// An object has no build id, and the inputs disagree on what is at its addresses.
    #[error("the inputs seem to hold different builds of {0}, so its addresses are mixed up")]
    MixedAddresses(Name),
    /// A derived event that holds for single lines only is missing from some inputs.
    #[error("`{0}` has values only from the inputs that define it")]
    IncompleteEvent(String),
    /// One input has the code size of this object, and no other has any cost in it.
    #[error("{0} has a size, but is not among the binaries that ran")]
    NeverRan(Name),
    /// Some inputs have stacks and others have not, so the result is a graph alone.
    #[error("some inputs have no stacks, so the result has none: no threads, time or flame graphs")]
    StacksDropped,
}

impl Merger {
    /// A merge of nothing so far.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds all parts of `profile`. Events of one name must be defined alike.
    pub fn add(&mut self, profile: &Profile) -> Result<(), Error> {
        let events = profile.events();
        let mut is_first = self.builder.is_none();
        let builder = self.builder.get_or_insert_with(|| Builder::new(events.clone()));
        let before = builder.events().clone();
        builder.set_events(before.union(events)?)?;
        self.events_differ |= !before.iter().map(|e| &e.name).eq(events.iter().map(|e| &e.name));
        // Only a sum can lead, since a file's other columns come after all of those.
        let leader = events.first().filter(|it| it.is_recorded() && it.aggregate == Aggregate::Sum);
        self.leaders.extend(leader.map(|event| event.name.clone()));
        self.incomplete
            .extend(lacking(builder.events(), &before).chain(lacking(builder.events(), events)));
        self.builds.add(profile);
        self.sizes.add(profile);

        let mut copier = Copier::new(profile, events, &Unchanged, builder);
        for part in profile.parts() {
            let (events, summary) =
                (builder.events().clone(), copier.columns.select(&summary(part)));
            let mut header = part.header().clone();
            header.call_counts = Some(part.call_counts());
            let merged = builder.header_mut();
            if std::mem::take(&mut is_first) {
                *merged = header.clone();
                merged.summary = Some(events.empty_row());
            }
            merged.merge(&header);
            merged
                .summary
                .iter_mut()
                .try_for_each(|sum| events.combine(sum, summary.iter().copied()))?;
            self.has_stacks |= part.stacks().is_some();
            self.has_bare_graph |= part.stacks().is_none() && part.record_count() > 0;
            copier.copy(part, builder)?;
            builder.compact()?;
        }
        Ok(())
    }

    /// Adds those of `definitions` that no input has, because their formulas need events from several.
    pub fn define(&mut self, definitions: &[Event]) -> Result<(), Error> {
        let Some(builder) = &mut self.builder else { return Ok(()) };
        let before = builder.events().clone();
        let new = definitions.iter().filter(|event| before.index_of(&event.name).is_err());
        if let Some(event) = new.clone().find(|event| event.is_recorded()) {
            return Err(EventError::unknown(&event.name, &before).into());
        }
        builder.set_events(Events::new(before.iter().chain(new).cloned())?)?;
        self.incomplete.extend(lacking(builder.events(), &before));
        Ok(())
    }

    /// The merged profile. It is an error if nothing was added.
    pub fn finish(self) -> Result<(Profile, Vec<MergeWarning>), Error> {
        let mut builder = self.builder.ok_or(Error::NothingLeft("no input holds a profile"))?;
        if self.events_differ {
            let mut events = builder.events().to_vec();
            order::sort(&mut events, &self.leaders);
            builder.set_events(Events::new(events)?)?;
        }
        let mut warnings = self.builds.warnings();
        if self.has_stacks && self.has_bare_graph {
            builder.flatten_stacks()?;
            warnings.push(MergeWarning::StacksDropped);
        }
        warnings.extend(self.incomplete.into_iter().map(MergeWarning::IncompleteEvent));
        let merged = self.sizes.align(builder.finish()?, &mut warnings)?;
        Ok((merged, warnings))
    }
}

fn summary(part: &Part) -> Vec<Option<i64>> {
    part.header().summary.clone().unwrap_or_else(|| part.totals().to_vec())
}

/// The derived events of `all` that `some` lacks, and that combined lines cannot give.
fn lacking<'a>(all: &'a Events, some: &'a Events) -> impl Iterator<Item = String> {
    let needs_lines = |(index, event): &(usize, &Event)| {
        !event.is_recorded() && event.aggregate != Aggregate::Ratio && !all.is_linear(*index)
    };
    let names = all.iter().enumerate().filter(needs_lines).map(|(_, event)| &event.name);
    names.filter(|name| some.index_of(name).is_err()).cloned()
}
