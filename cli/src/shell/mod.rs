//! The behaviour that all commands share: input, output, messages and exit codes.

mod destination;
mod format;
mod input;
mod messages;
mod output;
mod overwrite;
mod pipe;
mod read_ahead;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgMatches;
pub(crate) use format::{Expected, Format};
pub(crate) use input::{DEFAULT_PROFILE, Input, PREVIOUS_PROFILE};
pub use messages::Messages;
pub(crate) use messages::Printable;
pub(crate) use output::Output;
pub(crate) use pipe::Batched;

/// How a command ended, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// A check that the user asked for, such as `--fail-above`, did not hold.
    CheckFailed,
    /// The program that was recorded ended with this status, which becomes ours.
    Status(u8),
}

/// The flags that every command takes.
#[derive(Debug, clap::Args)]
pub struct Common {
    #[command(flatten)]
    pub(crate) output: Output,

    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
}

impl Common {
    /// Makes the writer of messages, which start with `command`.
    pub(crate) fn messages(&self, command: &str) -> Messages {
        Messages::new(command, self.strict)
    }
}

/// A command, as its parsed flags.
pub trait Command: clap::Parser {
    fn common(&self) -> &Common;

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome>;

    /// Whether the output is an edited form of the profiles that are read, and may take their place.
    fn writes_profile(&self) -> bool {
        false
    }

    /// The files that are read although no flag of the type `PathBuf` names them, such as a default.
    fn implied_inputs(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Makes the writer of messages, which start with this command's name.
    fn messages(&self) -> Messages {
        self.common().messages(Self::command().get_name())
    }
}

/// Checks the output, runs the command and gives its exit code.
pub(crate) fn run<C: Command>(matches: &ArgMatches) -> ExitCode {
    let command = C::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let messages = command.messages();
    let result = check_output(&command, matches).and_then(|()| command.run(&messages));
    ExitCode::from(exit_code(result, &messages))
}

/// Refuses an output that cannot be opened or that would destroy an input. This must come before
/// anything is read, because a stream from `perf record` cannot be read a second time.
///
/// Every path on the command line but the output counts as an input, so a new flag is covered too.
pub fn check_output(command: &impl Command, matches: &ArgMatches) -> anyhow::Result<()> {
    let flags = matches.ids().filter(|id| *id != "output");
    let paths = flags.filter_map(|id| matches.try_get_many::<PathBuf>(id.as_str()).ok().flatten());
    let inputs: Vec<PathBuf> = paths.flatten().cloned().chain(command.implied_inputs()).collect();
    command.common().output.check(&inputs, command.writes_profile())
}

/// Says what went wrong, if anything, and gives the exit code for it.
pub fn exit_code(result: anyhow::Result<Outcome>, messages: &Messages) -> u8 {
    match result {
        Ok(Outcome::Success) => 0,
        Ok(Outcome::CheckFailed) => 1,
        Ok(Outcome::Status(status)) => status,
        Err(error) => {
            messages.error(format_args!("{error:#}"));
            2
        }
    }
}
