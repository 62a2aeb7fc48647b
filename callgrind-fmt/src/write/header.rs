//! Writes the lines before and after a part's body.

use super::text::Text;
use crate::{Aggregate, Event, Events, Part, Positions};

pub(super) fn header(text: &mut Text, part: &Part, events: &Events) {
    let header = part.header();
    text.put("version: 1\n");
    if let Some(creator) = &header.creator {
        text.put("creator: ").put(creator.as_bytes()).end_line();
    }
    if let Some(pid) = header.pid {
        text.put("pid: ").number(pid).end_line();
    }
    if let Some(command) = &header.command {
        text.put("cmd: ").put(command.as_bytes()).end_line();
    }
    if let Some(number) = header.part {
        text.put("part: ").number(number).end_line();
    }
    if let Some(thread) = header.thread {
        text.put("thread: ").number(thread).end_line();
    }
    for description in &header.descriptions {
        text.put("desc: ").put(description.as_bytes()).end_line();
    }
    positions(text, header.positions);
    events.iter().for_each(|event| definition(text, event));
    text.put("events:");
    for event in events.iter().filter(|event| event.is_recorded()) {
        text.put(" ").put(&event.name);
    }
    text.end_line();
    let summary = header.summary.clone().unwrap_or_else(|| part.totals().to_vec());
    row(text.put("summary:"), &summary, events);
}

pub(super) fn totals(text: &mut Text, part: &Part, events: &Events) {
    row(text.put("\ntotals:"), &part.totals().to_vec(), events);
}

fn positions(text: &mut Text, Positions { instr, bb, line }: Positions) {
    text.put("positions:");
    for (name, _) in [(" instr", instr), (" bb", bb), (" line", line)].iter().filter(|kind| kind.1)
    {
        text.put(name);
    }
    text.end_line();
}

fn definition(text: &mut Text, event: &Event) {
    if *event != Event::new(&event.name) {
        text.put("event: ").put(event.to_string()).end_line();
    }
    // KCachegrind garbles the label of `name(min)`, and a plain line restores it.
    if event.is_recorded() && event.aggregate != Aggregate::Sum {
        let label = event.long_name.as_ref().unwrap_or(&event.name);
        text.put("event: ").put(&event.name).put(" : ").put(label).end_line();
    }
}

fn row(text: &mut Text, row: &[Option<i64>], events: &Events) {
    for (value, _) in row.iter().zip(events.iter()).filter(|(_, event)| event.is_recorded()) {
        text.put(" ").number(value.unwrap_or(0));
    }
    text.end_line();
}
