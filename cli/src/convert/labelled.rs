//! A conversion that also selects and splits by the labels of its stacks.

use std::ops::Deref;

use stacks::select::Selection;
use stacks::{Split, Stacks};

use super::conversion::Conversion;
use super::select::TaskFlags;
use crate::compiler;
use crate::shell::{Messages, Output};

/// What to make of stacks whose samples were not tested as they were read.
#[derive(Debug, clap::Args)]
pub(crate) struct LabelledConversion {
    /// Keep processes or threads apart, each in a part or under a frame of its own
    #[arg(long, value_name = "TASK")]
    split: Option<SplitBy>,

    #[command(flatten)]
    conversion: Conversion,

    #[command(flatten)]
    tasks: TaskFlags,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SplitBy {
    Process,
    Thread,
}

impl LabelledConversion {
    /// Returns the stacks that the flags select, as they are to be shown.
    pub(crate) fn prepare(
        &self,
        mut stacks: Stacks,
        messages: &Messages,
    ) -> anyhow::Result<Stacks> {
        let mut selection = Selection::default();
        self.tasks.add_to(&mut selection);
        self.conversion.prepare(&mut stacks, selection, messages)?;
        match self.split {
            Some(SplitBy::Process) => stacks.split(Split::Process)?,
            Some(SplitBy::Thread) => stacks.split(Split::Thread)?,
            None => {}
        }
        Ok(stacks)
    }

    pub(crate) fn write(
        &self,
        stacks: Stacks,
        origin: &compiler::Origin,
        output: &Output,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        self.conversion.render(&self.prepare(stacks, messages)?, origin, output, messages)
    }
}

impl Deref for LabelledConversion {
    type Target = Conversion;

    fn deref(&self) -> &Conversion {
        &self.conversion
    }
}
