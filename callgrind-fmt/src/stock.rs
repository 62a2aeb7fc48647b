//! Removes what KCachegrind or callgrind_annotate would show wrongly.

use crate::filter::choose_events;
use crate::rewrite::{Copier, Edit};
use crate::{Aggregate, Builder, Call, Error, Event, Events, Merger, Position, Profile, Site};

/// Something that [`Profile::to_stock`] removed or changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field is")]
pub enum StockChange {
    #[error("removed the event {event}, since stock viewers cannot take a {aggregate}")]
    NotASum { event: String, aggregate: Aggregate },
    #[error("removed the event {event}, since KCachegrind cannot show its negative values")]
    Negative { event: String },
    #[error("renamed the event {from} to {to}, since KCachegrind garbles such names")]
    Renamed { from: String, to: String },
    #[error("added up the {0} parts, since callgrind_annotate totals only the last")]
    Parts(usize),
    #[error("removed the addresses of basic blocks, which stock viewers take for other positions")]
    BasicBlocks,
    #[error("removed the ends of ranges, which callgrind_annotate cannot read")]
    Ranges,
    #[error("raised `calls=0` to 1 ({0} in all), since callgrind_annotate takes it for self cost")]
    ZeroCalls(usize),
}

impl Profile {
    /// This profile without what stock viewers would show wrongly, and a list of what that was.
    pub fn to_stock(&self) -> Result<(Self, Vec<StockChange>), Error> {
        let mut changes = Vec::new();
        let mut merger = Merger::new();
        merger.add(self)?;
        let (profile, _) = merger.finish()?;
        changes.extend((self.parts().len() > 1).then_some(StockChange::Parts(self.parts().len())));

        let kept = sums_without_negatives(&profile, &mut changes);
        if kept.is_empty() {
            return Err(Error::NothingLeft("no event is a sum that stock viewers can show"));
        }
        let legal = legal_names(profile.events(), &kept, &mut changes)?;
        let kept = kept.iter().map(|&event| legal[event].name.clone()).collect::<Vec<_>>();
        let mut builder = Builder::new(choose_events(&legal, &kept)?);
        let mut copier = Copier::new(&profile, &legal, &Simplify, &mut builder);
        for part in profile.parts() {
            let mut header = part.header().clone();
            header.call_counts = Some(part.call_counts());
            header.summary = header.summary.map(|row| copier.columns.select(&row));
            changes.extend(
                std::mem::take(&mut header.positions.bb).then_some(StockChange::BasicBlocks),
            );
            let is_range = |at: Position| at.instr_span != 0 || at.line_span != 0;
            changes.extend(
                part.costs()
                    .any(|(site, _)| is_range(site.position))
                    .then_some(StockChange::Ranges),
            );
            let zero_calls = part.calls().filter(|(call, _)| call.count == 0).count();
            changes.extend((zero_calls > 0).then_some(StockChange::ZeroCalls(zero_calls)));
            builder.start_part(header);
            copier.copy(part, &mut builder)?;
        }
        Ok((builder.finish()?, changes))
    }
}

fn sums_without_negatives(profile: &Profile, changes: &mut Vec<StockChange>) -> Vec<usize> {
    let mut kept = Vec::new();
    for (index, Event { name, aggregate, .. }) in profile.events().iter().enumerate() {
        let mut rows = profile.parts().iter().flat_map(|part| {
            part.costs().map(|(_, values)| values).chain(part.calls().map(|(_, values)| values))
        });
        if *aggregate != Aggregate::Sum {
            changes.push(StockChange::NotASum { event: name.clone(), aggregate: *aggregate });
        } else if rows.any(|values| values.get(index) < Some(0)) {
            changes.push(StockChange::Negative { event: name.clone() });
        } else {
            kept.push(index);
        }
    }
    kept
}

/// `events` with legal names for those that are `kept`.
fn legal_names(
    events: &Events,
    kept: &[usize],
    changes: &mut Vec<StockChange>,
) -> Result<Events, Error> {
    let mut renamed = events.to_vec();
    for &index in kept {
        let from = events[index].name.clone();
        let mut to = Event::legal_name(&from);
        if to != from {
            while renamed.iter().any(|event| event.name == to) {
                to.push('_');
            }
            renamed[index].name.clone_from(&to);
            renamed[index].long_name.get_or_insert(from.clone());
            changes.push(StockChange::Renamed { from, to });
        }
    }
    let names: Vec<String> = renamed.iter().map(|event| event.name.clone()).collect();
    let new_name = |old: &str| events.index_of(old).map_or(old, |index| &names[index]).to_owned();
    for event in &mut renamed {
        event.formula = event.formula.as_ref().map(|formula| formula.renamed(new_name));
    }
    Ok(Events::new(renamed)?)
}

struct Simplify;

impl Edit for Simplify {
    fn site(&self, site: &mut Site) -> bool {
        (site.position.instr_span, site.position.line_span) = (0, 0);
        true
    }

    fn call(&self, call: &mut Call) {
        (call.target.instr_span, call.target.line_span) = (0, 0);
        call.count = call.count.max(1);
    }

    /// The graph of stacks has neither ranges nor calls without a count.
    fn keeps_stacks(&self) -> bool {
        true
    }
}
