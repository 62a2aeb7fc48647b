//! The one program that holds every command, and how it chooses the one to run.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgMatches;

use crate::commands::{
    diff, export, filter, fmt, import, inline, merge, perf, report, run, view, why,
};
use crate::shell;

/// A command of the program.
pub struct Subcommand {
    /// What follows `inlinegrind` on the command line.
    pub name: &'static str,
    /// Its flags, under its own name such as `callgrind-diff`.
    pub flags: fn() -> clap::Command,
    run: fn(&ArgMatches) -> ExitCode,
}

impl Subcommand {
    const fn new<C: shell::Command>(name: &'static str) -> Self {
        Subcommand { name, flags: C::command, run: shell::run::<C> }
    }
}

/// Every command, in the order of `--help`.
pub const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand::new::<run::Args>("run"),
    Subcommand::new::<why::Args>("why"),
    Subcommand::new::<view::Args>("view"),
    Subcommand::new::<report::Args>("report"),
    Subcommand::new::<diff::Args>("diff"),
    Subcommand::new::<perf::Args>("perf"),
    Subcommand::new::<import::Args>("import"),
    Subcommand::new::<inline::Args>("inline"),
    Subcommand::new::<export::Args>("export"),
    Subcommand::new::<merge::Args>("merge"),
    Subcommand::new::<filter::Args>("filter"),
    Subcommand::new::<fmt::Args>("fmt"),
];

/// The flags of `inlinegrind` with all its commands.
pub fn flags() -> clap::Command {
    clap::Command::new("inlinegrind")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(SUBCOMMANDS.iter().map(|command| (command.flags)().name(command.name)))
}

/// Runs the command whose own name the program was started under, or else the one that its first
/// argument names.
pub fn main() -> ExitCode {
    let started_as = PathBuf::from(env::args_os().next().unwrap_or_default());
    if let Some(status) = run::act_as(&started_as) {
        return status;
    }
    for command in SUBCOMMANDS {
        let flags = (command.flags)();
        if started_as.ends_with(flags.get_name()) {
            return (command.run)(&flags.get_matches());
        }
    }

    let matches = flags().get_matches();
    let run = |command: &Subcommand| matches.subcommand_matches(command.name).map(command.run);
    SUBCOMMANDS.iter().find_map(run).unwrap_or(ExitCode::from(2))
}
