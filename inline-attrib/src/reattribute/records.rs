//! Where the records of a rewritten graph go.

use callgrind_fmt::{Builder, Call, Error, Header, Jump, Site, Symbols, Values};

/// A new profile, or just its outline.
pub(super) trait Records {
    fn symbols_mut(&mut self) -> &mut Symbols;
    /// Starts a part whose self costs will add up to `totals`.
    fn start_part(&mut self, header: Header, totals: Values<'_>);
    fn add_cost(&mut self, site: Site, row: &[Option<i64>]) -> Result<(), Error>;
    fn add_call(&mut self, call: Call, row: &[Option<i64>]) -> Result<(), Error>;
    fn add_jump(&mut self, jump: Jump) -> Result<(), Error>;
}

impl Records for Builder {
    fn symbols_mut(&mut self) -> &mut Symbols {
        self.symbols_mut()
    }

    fn start_part(&mut self, header: Header, _totals: Values<'_>) {
        self.start_part(header);
    }

    fn add_cost(&mut self, site: Site, row: &[Option<i64>]) -> Result<(), Error> {
        self.add_cost(site, row)
    }

    fn add_call(&mut self, call: Call, row: &[Option<i64>]) -> Result<(), Error> {
        self.add_call(call, row)
    }

    fn add_jump(&mut self, jump: Jump) -> Result<(), Error> {
        self.add_jump(jump);
        Ok(())
    }
}
