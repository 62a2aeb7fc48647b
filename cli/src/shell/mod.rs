//! The behaviour that all commands share: input, output, messages and exit codes.

mod input;
mod messages;
mod output;
mod pipe;
mod read_ahead;

use std::io;
use std::process::ExitCode;

pub(crate) use input::Input;
pub use messages::Messages;
pub(crate) use messages::Printable;
pub(crate) use output::Output;

/// How a command ended, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// A check that the user asked for, such as `--fail-above`, did not hold.
    CheckFailed,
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

/// A command, as its parsed flags.
pub trait Command: clap::Parser {
    fn common(&self) -> &Common;

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome>;

    /// The channel to standard error, under this command's name.
    fn messages(&self) -> Messages {
        Messages::new(Self::command().get_name(), self.common().strict)
    }
}

/// The whole `main` of a command.
pub fn main<C: Command>() -> ExitCode {
    let command = C::parse();
    let messages = command.messages();
    ExitCode::from(exit_code(command.run(&messages), &messages))
}

/// Says what went wrong, if anything, and gives the exit code for it.
pub fn exit_code(result: anyhow::Result<Outcome>, messages: &Messages) -> u8 {
    match result {
        Ok(Outcome::Success) => 0,
        Ok(Outcome::CheckFailed) => 1,
        Err(error) => {
            messages.error(format_args!("{error:#}"));
            2
        }
    }
}

/// A reader that stops early, as `head` does, has all that it wanted.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
