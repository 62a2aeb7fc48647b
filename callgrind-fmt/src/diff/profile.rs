//! Puts two profiles side by side in one.

use super::Diff;
use crate::rewrite::{Copier, Edit};
use crate::{
    Aggregate, Builder, Call, Entry, Error, Event, Events, Header, Name, Object, Profile, Routine,
    RoutineId, Summary, Symbols,
};

impl Diff<'_> {
    /// One profile with the columns `EVENT_old` and `EVENT_new`, since KCachegrind cannot show
    /// negative costs. It has lines but no addresses, which mean nothing across builds.
    pub fn to_profile(&self) -> Result<Profile, Error> {
        let old_events = suffixed(self.old.profile().events(), "old")?;
        let new_events = suffixed(self.new.profile().events(), "new")?;
        let columns = self.events.iter().flat_map(|event| {
            [(&old_events, "old"), (&new_events, "new")].map(|(events, side)| {
                events.index_of(&column_name(&event.name, side)).map(|index| events[index].clone())
            })
        });
        let mut builder = Builder::new(Events::new(columns.flatten())?);
        builder.start_part(self.header());
        for (summary, events, rows) in
            [(&self.old, old_events, &self.old_rows), (&self.new, new_events, &self.new_rows)]
        {
            let edit = AsMatched::new(summary, |entry| &self.rows[rows[entry]].function);
            let mut copier = Copier::new(summary.profile(), &events, &edit, &mut builder);
            summary
                .profile()
                .parts()
                .iter()
                .try_for_each(|part| copier.copy(part, &mut builder))?;
        }
        builder.finish()
    }

    fn header(&self) -> Header {
        let command = |summary: &Summary<'_>| {
            summary.profile().parts().iter().find_map(|p| p.header().command.clone())
        };
        let describe = |(side, summary)| Some(Name::from(format!("{side}: {}", command(summary)?)));
        let descriptions =
            [("Old", &self.old), ("New", &self.new)].into_iter().filter_map(describe);
        Header {
            command: command(&self.new),
            descriptions: descriptions.collect(),
            ..Header::default()
        }
    }
}

fn column_name(event: &str, side: &str) -> String {
    format!("{}_{side}", Event::legal_name(event))
}

fn suffixed(events: &Events, side: &str) -> Result<Events, Error> {
    let events = events.iter().map(|event| Event {
        name: column_name(&event.name, side),
        long_name: Some(format!("{} ({side})", event.long_name.as_ref().unwrap_or(&event.name))),
        aggregate: event.aggregate,
        // Any other formula would be evaluated on the lines of the other side too.
        formula: (event.formula.as_ref())
            .filter(|_| event.aggregate == Aggregate::Ratio)
            .map(|formula| formula.renamed(|term| column_name(term, side))),
    });
    Ok(Events::new(events)?)
}

/// Gives each routine the identity of its row, which both sides share.
struct AsMatched<'a>(Vec<Option<&'a Entry>>);

impl<'a> AsMatched<'a> {
    fn new(summary: &Summary<'_>, row_of_entry: impl Fn(usize) -> &'a Entry) -> Self {
        let symbols = summary.profile().symbols();
        let mut rows = vec![None; symbols.routines().len()];
        for (index, entry) in summary.entries().iter().enumerate() {
            for &function in &entry.functions {
                rows[symbols[function].routine.index()] = Some(row_of_entry(index));
            }
        }
        Self(rows)
    }
}

impl Edit for AsMatched<'_> {
    fn routine(&self, id: RoutineId, routine: &mut Routine, symbols: &mut Symbols) {
        if let Some(entry) = self.0[id.index()] {
            routine.object = symbols.add_object(Object::new(entry.object.clone()));
            routine.file = symbols.add_file(entry.file.clone());
            (routine.name, routine.line, routine.probe) = (entry.name.clone(), entry.line, None);
        }
        // An edit above the call moves its line, so copies in one parent count as one.
        if let Some(inlined) = &mut routine.inlined {
            inlined.site = crate::CallSite::new(symbols[inlined.parent].file, 0, 0);
        }
    }

    fn call(&self, call: &mut Call) {
        call.column = 0;
    }

    fn keeps_jumps(&self) -> bool {
        false
    }
}
