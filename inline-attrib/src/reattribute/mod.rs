//! Attributes a finished profile again, such as Valgrind's or one of our own in another mode.
//!
//! An instruction has one inline chain, whoever called its function. `binaries` finds the chain of
//! each address. If the profile has stacks, `frames` puts those chains into them, and the graph is
//! derived again. Otherwise `graph` moves the records of the graph itself.

mod binaries;
mod chains;
mod frames;
mod graph;
mod hosts;
mod levels;
mod names;
mod outline;
mod path;
mod records;
mod unknown;

use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;

use callgrind_fmt::{Builder, Error, Overflow, Part, Profile, Symbols};
use stacks::graph::{LoadError, describe_mode};
use stacks::{Inlining, Stacks};
use symbols::{Finder, Warning};

use self::binaries::AddressChains;
use self::chains::SiteChains;
use self::graph::Rewriter;
use self::outline::Outline;
use self::records::Records;

/// [`Reattribution::write`] rewrites about this many records of the old profile at a time.
const RECORDS_IN_PIECE: usize = 2000;

/// Gives `profile` the inlined copies that `inlining` shows, in place of any that it has.
///
/// Inline chains come from the binaries, and from the profile itself where those are not at hand.
/// Every total and the count of every real call stay as they are. Real functions keep their names, in
/// the binaries' spelling, and those that had none get the names that the binaries have for them.
///
/// To get stacks from Valgrind's `--separate-callers`, pass the result of [`Profile::unfold_contexts`].
pub fn reattribute(
    profile: &Profile,
    finder: &Finder,
    inlining: &Inlining,
) -> Result<(Profile, Vec<Warning>), Error> {
    let (reattribution, warnings) = Reattribution::new(profile.clone(), finder, inlining)?;
    Ok((reattribution.into_profile()?, warnings))
}

/// The result of [`reattribute`], before it has been spelled out.
///
/// Each instruction gets a call for each level of inlining, so the result can be ten times as large
/// as the profile. This can write it without holding it in memory.
pub struct Reattribution<'a>(Route<'a>);

enum Route<'a> {
    Stacks(Box<Stacks>),
    Graph(Box<Graph<'a>>),
}

/// A profile without stacks, and the chains that its sites are to have.
struct Graph<'a> {
    profile: Profile,
    chains: SiteChains,
    inlining: &'a Inlining,
}

impl<'a> Reattribution<'a> {
    /// Reads the binaries. The warnings say which of them could not be used.
    pub fn new(
        profile: Profile,
        finder: &Finder,
        inlining: &'a Inlining,
    ) -> Result<(Self, Vec<Warning>), Error> {
        let (found, warnings) = AddressChains::find(&profile, finder);
        let route = if profile.has_stacks() {
            let mut stacks =
                frames::with_new_chains(profile, &found).map_err(|error| match error {
                    LoadError::Overflow(overflow) => overflow.into(),
                    _ => Error::TooManyStacks,
                })?;
            stacks.apply(inlining);
            Route::Stacks(Box::new(stacks))
        } else {
            let profile = unknown::name_functions(profile, &found)?;
            let chains = SiteChains::new(&profile, found, inlining);
            Route::Graph(Box::new(Graph { profile, chains, inlining }))
        };
        Ok((Self(route), warnings))
    }

    /// The new profile.
    pub fn into_profile(self) -> Result<Profile, Error> {
        match self.0 {
            Route::Stacks(stacks) => stacks.into_profile(),
            Route::Graph(graph) => graph.rewrite_into(graph.builder(Symbols::default()))?.finish(),
        }
    }

    /// Writes the same text as [`Profile::write`] does for the new profile.
    pub fn write(self, out: impl Write) -> io::Result<()> {
        match self.0 {
            Route::Stacks(stacks) => stacks.into_profile().map_err(io::Error::other)?.write(out),
            Route::Graph(graph) => graph.write(out),
        }
    }
}

impl Graph<'_> {
    fn builder(&self, symbols: Symbols) -> Builder {
        Builder::with_symbols(self.profile.events().clone(), symbols)
    }

    /// Gives `records` every part of the new profile.
    fn rewrite_into<R: Records>(&self, records: R) -> Result<R, Error> {
        let mut rewriter = Rewriter::new(&self.profile, &self.chains, records);
        let hosts = rewriter.functions_by_host();
        for part in self.profile.parts() {
            let mut header = part.header().clone();
            describe_mode(&mut header, self.inlining.mode());
            rewriter.records.start_part(header, part.totals());
            let mut levels = self.levels(part)?;
            for functions in &hosts {
                rewriter.add_host(part, functions, &mut levels)?;
            }
        }
        Ok(rewriter.records)
    }

    /// Rewrites the graph twice. The first time only collects the new functions, since a file
    /// numbers them in sorted order. The second time runs beside the writer, a few hosts ahead.
    fn write(&self, out: impl Write) -> io::Result<()> {
        let outline = self.rewrite_into(Outline::new(self.builder(Symbols::default())));
        let outline = outline.and_then(Outline::finish).map_err(io::Error::other)?;
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(4);
            let outline = &outline;
            scope.spawn(move || {
                // Sending fails only if the writer has stopped, and it reports why.
                let send = |piece| sender.send(Ok(piece)).is_ok();
                if let Err(error) = self.make_pieces(outline, send) {
                    let _ = sender.send(Err(io::Error::other(error)));
                }
            });
            outline.write_in_pieces(receiver, out)
        })
    }

    /// Sends the records of the new profile in order, each piece with the index of its part, until
    /// `send` returns false.
    fn make_pieces(
        &self,
        outline: &Profile,
        send: impl Fn((usize, Part)) -> bool,
    ) -> Result<(), Error> {
        // With the outline's symbols, each function gets the id that it has there.
        let builder = self.builder(outline.symbols().clone());
        let mut rewriter = Rewriter::new(&self.profile, &self.chains, builder);
        let hosts = rewriter.functions_by_host();
        for (index, part) in self.profile.parts().iter().enumerate() {
            let mut levels = self.levels(part)?;
            let mut hosts = hosts.iter().peekable();
            while hosts.peek().is_some() {
                rewriter.records.start_part(part.header().clone());
                let mut count = 0;
                while let Some(functions) = hosts.next_if(|_| count < RECORDS_IN_PIECE) {
                    count += rewriter.add_host(part, functions, &mut levels)?;
                }
                if !send((index, rewriter.records.take_part()?)) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn levels(&self, part: &Part) -> Result<levels::Levels<'_>, Overflow> {
        levels::Levels::new(self.profile.symbols(), self.profile.events(), part)
    }
}
