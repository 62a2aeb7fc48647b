//! Keeps output that is not meant for people off the terminal.

use std::io::Write;
use std::process;

use anyhow::Context;
use callgrind_fmt::{Entry, Grouping, Profile, Summary};
use views::Metric;

use crate::shell::{Messages, Output};
use crate::toolkit::{Cell, Column, Table, TerminalStyle};

const HOTTEST: usize = 10;

/// Writes a converter's profile. Instead of a terminal it goes to `callgrind.out.<pid>`, and the
/// terminal gets the hottest functions.
pub(crate) fn write_profile(
    profile: &Profile,
    output: &Output,
    messages: &Messages,
) -> anyhow::Result<()> {
    let name = format!("callgrind.out.{}", process::id());
    write_file(&name, output, messages, |out| Ok(profile.write(out)?))?;
    if output.defaults_to_terminal() {
        let table = hottest(profile)?;
        output.write(messages, |out| {
            writeln!(out)?;
            table.write(out, TerminalStyle::of(output, None))?;
            Ok(writeln!(out, "\nSee more with `callgrind-report {name}` or `kcachegrind {name}`.")?)
        })?;
    }
    Ok(())
}

/// Fails if the output would go to a new file in the current folder, and none can be made there.
pub(super) fn check_folder(output: &Output) -> anyhow::Result<()> {
    if !output.defaults_to_terminal() {
        return Ok(());
    }
    let file = Output::file(format!("callgrind.out.{}", process::id()).into());
    file.check(&[], false).context("the current folder cannot take the result, so give -o FILE")
}

/// Writes to the output or, instead of a terminal, to `<stem>.<pid>.<extension>`.
pub(super) fn write_bytes(
    bytes: &[u8],
    stem: &str,
    extension: &str,
    output: &Output,
    messages: &Messages,
) -> anyhow::Result<()> {
    let name = format!("{stem}.{}.{extension}", process::id());
    write_file(&name, output, messages, |out| Ok(out.write_all(bytes)?))
}

fn write_file(
    name: &str,
    output: &Output,
    messages: &Messages,
    fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    if !output.defaults_to_terminal() {
        return output.write(messages, fill);
    }
    Output::file(name.into()).write(messages, fill)?;
    messages.note(format_args!("wrote {name}"));
    Ok(())
}

fn hottest(profile: &Profile) -> anyhow::Result<Table> {
    let summary = Summary::new(profile, Grouping::Function)?;
    let metric = Metric::named(profile, None)?;
    let has_cost = |entry: &&Entry| entry.self_cost[metric.index].is_some_and(|cost| cost != 0);
    let mut entries: Vec<&Entry> = summary.entries().iter().filter(has_cost).collect();
    entries.sort_by(|a, b| metric.compare(&a.self_cost, &b.self_cost));

    let mut table = Table::default();
    table
        .column(metric.name(), Column::Number)
        .column("Self", Column::Number)
        .column("Inclusive", Column::Number)
        .column("Function", Column::Name);
    for entry in entries.into_iter().take(HOTTEST) {
        table.row([
            Cell::value(metric, &entry.self_cost),
            Cell::share(metric, &entry.self_cost),
            Cell::share(metric, &entry.inclusive),
            Cell::from(&entry.name),
        ]);
    }
    Ok(table)
}
