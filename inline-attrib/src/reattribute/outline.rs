//! Collects which functions and files a profile has, without keeping its records.

use callgrind_fmt::{
    Builder, Call, Error, FileId, Header, Jump, Position, Profile, Site, Symbols, Values,
};

use super::records::Records;

/// Builds a profile that has the symbols, headers and totals of the full one, but few records.
pub(super) struct Outline {
    builder: Builder,
    /// For each function, the file in which it was last mentioned.
    mentioned: Vec<Option<FileId>>,
    /// The totals of the current part, until they have been given to its first record.
    totals: Vec<Option<i64>>,
}

impl Outline {
    pub(super) fn new(builder: Builder) -> Self {
        Self { builder, mentioned: Vec::new(), totals: Vec::new() }
    }

    pub(super) fn finish(self) -> Result<Profile, Error> {
        self.builder.finish()
    }

    /// Adds an empty record that keeps the function and the file of `site` in use.
    fn mention(&mut self, site: Site) -> Result<(), Error> {
        let index = site.function.index();
        if self.mentioned.len() <= index {
            self.mentioned.resize(index + 1, None);
        }
        if self.mentioned[index].replace(site.file) == Some(site.file) {
            return Ok(());
        }
        self.builder.add_cost(Site { position: Position::default(), ..site }, &[])
    }
}

impl Records for Outline {
    fn symbols_mut(&mut self) -> &mut Symbols {
        self.builder.symbols_mut()
    }

    fn start_part(&mut self, header: Header, totals: Values<'_>) {
        self.builder.start_part(header);
        self.totals = totals.to_vec();
    }

    fn add_cost(&mut self, site: Site, _: &[Option<i64>]) -> Result<(), Error> {
        if !self.totals.is_empty() {
            self.builder.add_cost(site, &std::mem::take(&mut self.totals))?;
        }
        self.mention(site)
    }

    fn add_call(&mut self, call: Call, _: &[Option<i64>]) -> Result<(), Error> {
        self.mention(call.site)?;
        if self.mentioned.get(call.callee.index()).is_some_and(Option::is_some) {
            return Ok(());
        }
        let file = self.builder.symbols().routine_of(call.callee).file;
        self.mention(Site { function: call.callee, file, ..call.site })
    }

    fn add_jump(&mut self, jump: Jump) -> Result<(), Error> {
        self.mention(jump.site)?;
        self.mention(jump.target)?;
        // The writer declares in full each function that such a jump leads into.
        let symbols = self.builder.symbols();
        let [from, to] = [jump.site, jump.target].map(|site| symbols.routine_of(site.function));
        if to.file != jump.target.file || to.object != from.object {
            self.builder.add_jump(jump);
        }
        Ok(())
    }
}
