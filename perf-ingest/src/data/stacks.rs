//! Finds the stack of a sample, however it was recorded.

use linux_perf_data::linux_perf_event_reader::constants::*;

use super::attr::Attr;
use super::sample::{BRANCH_WORDS, RawSample, UserState};
use crate::machine::Resolver;
use crate::stack::{Built, ChainQuality, Mode, Site, StackBuilder, sites, with_branch_calls};
use crate::unwind::Unwinder;
use crate::{Binaries, Error, Recording, StackId, Warning};

pub(crate) struct Stacks<'a> {
    builder: StackBuilder,
    quality: ChainQuality,
    unwinder: Unwinder<'a>,
}

impl<'a> Stacks<'a> {
    pub(crate) fn new(binaries: &'a dyn Binaries) -> Self {
        let unwinder = Unwinder::new(binaries);
        Self { builder: StackBuilder::default(), quality: ChainQuality::default(), unwinder }
    }

    #[inline]
    pub(crate) fn of(
        &mut self,
        sample: &RawSample<'_>,
        attr: &Attr,
        resolver: &mut Resolver<'_>,
        recording: &mut Recording,
    ) -> Result<StackId, Error> {
        let built = match sample.user {
            Some(user) if attr.samples(PERF_SAMPLE_STACK_USER) => {
                self.unwound(sample, &user, resolver, recording)?
            }
            _ if attr.has_branch_call_stack() => {
                let calls = sample.branches.words().step_by(BRANCH_WORDS as usize);
                let chain = sites(sample.leaf(), sample.chain.words());
                self.build(with_branch_calls(chain, calls), resolver, recording)
            }
            _ => {
                let built = self.chained(sample, resolver, recording);
                if attr.has_user_chains() {
                    self.quality.add(built);
                }
                built
            }
        };
        Ok(built.stack)
    }

    /// Most samples repeat an earlier call chain, and cost one lookup of its bytes.
    #[inline]
    fn chained(
        &mut self,
        sample: &RawSample<'_>,
        resolver: &mut Resolver<'_>,
        recording: &mut Recording,
    ) -> Built {
        let all = || sites(sample.leaf(), sample.chain.words());
        if let Some(user) = &sample.user {
            let mut all = Vec::from_iter(all());
            self.unwinder.add_caller_of_leaf(&mut all, user, resolver, recording);
            return self.build(all.into_iter(), resolver, recording);
        }
        let starts_at_leaf =
            sample.chain.words().nth(1).is_some_and(|first| Some(first) == sample.ip);
        if !starts_at_leaf {
            return self.build(all(), resolver, recording);
        }
        resolver.known_stack(sample.chain.rest).unwrap_or_else(|| {
            let built = self.build(all(), resolver, recording);
            resolver.remember_stack(sample.chain.rest, built);
            built
        })
    }

    fn unwound(
        &mut self,
        sample: &RawSample<'_>,
        user: &UserState<'_>,
        resolver: &mut Resolver<'_>,
        recording: &mut Recording,
    ) -> Result<Built, Error> {
        for site in
            sites(sample.leaf(), sample.chain.words()).take_while(|site| site.mode != Mode::User)
        {
            let frame = resolver.frame(recording, site);
            self.builder.push(recording, site, frame);
        }
        let leaf = sample.ip.filter(|_| sample.mode == Mode::User);
        self.unwinder.unwind(user, leaf, resolver, recording, &mut self.builder)?;
        Ok(self.builder.finish(recording))
    }

    fn build(
        &mut self,
        sites: impl Iterator<Item = Site>,
        resolver: &mut Resolver<'_>,
        recording: &mut Recording,
    ) -> Built {
        for site in sites {
            let frame = resolver.frame(recording, site);
            self.builder.push(recording, site, frame);
        }
        self.builder.finish(recording)
    }

    pub(crate) fn warnings(&self, recording: &Recording) -> impl Iterator<Item = Warning> + use<> {
        self.quality.warning().into_iter().chain(self.unwinder.warnings(recording))
    }
}
