//! Takes the samples of one recording, and makes stacks of them.
//!
//! Samples are only counted while they stream past. Each distinct address is resolved once, at the
//! end, so time and memory follow the distinct stacks and not the samples.

use std::sync::Arc;

use callgrind_fmt::Caveat;
use perf_ingest::{Binaries, FrameId, Options, Recording, Sample, StackId};
use stacks::{DEFAULT_TIME_SLICES, Stacks};
use symbols::{Finder, Warning};

use super::columns::Columns;
use super::command::profiled_command;
use super::counter::Counter;
use super::formulas::Formulas;
use super::frameless::Skips;
use super::generated::Generated;
use super::labels::Labeller;
use super::perf_maps::PerfMaps;
use super::settings::{Error, Settings};
use super::sources::Sources;
use super::tally::{Counted, Naming, Tally};
use super::{gaps, resolve};

/// Takes the samples of one recording, from whichever reader, and attributes them.
pub struct Attribution {
    sources: Arc<Sources>,
    generated: Generated,
    perf_maps: PerfMaps,
    formulas: Formulas,
    counter: Counter,
    /// The samples in generated code of a program that may still be running. Its jitdump is not
    /// whole before it ends, so they wait until then.
    postponed: Vec<Postponed>,
    /// How many of the recording's frames have had their objects looked for.
    frames_seen: usize,
}

struct Postponed {
    sample: Counted,
    stack: StackId,
    time: Option<u64>,
    fields: Box<[Option<i64>]>,
}

impl Attribution {
    /// Checks the settings.
    pub fn new(mut settings: Settings) -> Result<Self, Error> {
        let time_slices = settings.time_slices.unwrap_or(DEFAULT_TIME_SLICES);
        let formulas = Formulas::new(&settings.events)?;
        Ok(Self {
            generated: Generated::new(settings.v8_log.take()),
            perf_maps: PerfMaps::new(&settings.perf_maps)?,
            counter: Counter::start(Tally::new(formulas.clone(), time_slices)),
            formulas,
            sources: Arc::new(Sources::new(settings)),
            postponed: Vec::new(),
            frames_seen: 0,
        })
    }

    /// Asks the reader for all that this attribution can use, such as fields and waits.
    pub fn configure(&self, options: &mut Options) {
        options.fields = self.fields();
        options.waits = true;
        if let Some(name) = self.sources.settings.required_event.clone() {
            let formulas = self.formulas.clone();
            let check =
                move |recording: &Recording| Ok(Columns::expect(&name, recording, &formulas)?);
            options.check_events = Some(Box::new(check));
        }
    }

    /// The fields to ask the reader for, in [`perf_ingest::Options::fields`].
    pub fn fields(&self) -> Vec<String> {
        self.formulas.fields().to_vec()
    }

    /// The object finder, for the reader to unwind with.
    pub fn binaries(&self) -> Arc<dyn Binaries + Send + Sync> {
        self.sources.clone()
    }

    /// Has each binary that this attribution has opened.
    pub fn finder(&self) -> &Finder {
        &self.sources.finder
    }

    /// Counts a sample.
    pub fn add(&mut self, sample: &Sample<'_>, recording: &Recording) {
        if recording.frames().len() > self.frames_seen {
            for &frame in recording.stack(sample.stack) {
                self.sources.preload(recording, recording.frame(frame));
            }
            self.frames_seen = recording.frames().len();
        }
        let Sample { stack, time, values, .. } = *sample;
        let counted = Counted::new(sample, recording.start_time);
        let is_from_pipe = self.sources.settings.recorded_at.is_none();
        if !self.generated.may_name(stack, recording) {
            self.counter.add(counted, values);
        } else if is_from_pipe && !recording.jitdumps.is_empty() {
            self.postponed.push(Postponed { sample: counted, stack, time, fields: values.into() });
        } else {
            let code = self.generated.locate(stack, time, recording, &self.sources.finder);
            self.counter.add(counted.in_code(code), values);
        }
    }

    /// Resolves the addresses of all that was counted.
    pub fn finish(self, recording: &Recording) -> Result<(Stacks, Vec<Warning>), Error> {
        let Self {
            sources, mut generated, mut perf_maps, formulas, mut counter, postponed, ..
        } = self;
        for Postponed { sample, stack, time, fields } in postponed {
            let code = generated.locate(stack, time, recording, &sources.finder);
            counter.add(sample.in_code(code), &fields);
        }
        let tally = counter.finish()?;
        let columns = Columns::new(recording, &formulas, &tally.sampled_events(recording));
        let mut stacks = columns.empty_stacks()?;
        stacks.command = profiled_command(recording);
        stacks.caveats.extend(recording.warnings.iter().filter_map(caveat));

        let raw_stacks = tally.stacks();
        let raw_frames = frames_in(&raw_stacks, recording);
        let mapped = perf_maps.frames(recording, &raw_frames, &sources, generated.has_v8_log());
        let skips = Skips::find(recording, &raw_stacks, &raw_frames, &sources);
        let further = skips.instructions();
        let resolved =
            resolve::frames(recording, &raw_frames, &further, mapped, &sources, &mut stacks)?;
        let skipped = skips.into_callers(&resolved.further, &mut stacks);
        let labeller = Labeller::new(recording, sources.settings.needs_processes);
        let naming =
            Naming { resolved: &resolved.frames, generated: &generated, skipped: &skipped };
        tally.fill(recording, naming, &columns, labeller, &mut stacks)?;

        let mut warnings = gaps::warnings(resolved.gaps, &stacks)?;
        warnings.extend(generated.into_warnings().chain(perf_maps.into_warnings()));
        Ok((stacks, warnings))
    }
}

/// The raw frames that `stacks` hold, in the order of their ids.
fn frames_in(stacks: &[StackId], recording: &Recording) -> Vec<FrameId> {
    let mut is_used = vec![false; recording.frames().len()];
    for &stack in stacks {
        recording.stack(stack).iter().for_each(|frame| is_used[frame.index()] = true);
    }
    recording.frames().map(|(id, _)| id).filter(|id| is_used[id.index()]).collect()
}

/// What a warning of the reader says against the figures of the profile.
fn caveat(warning: &perf_ingest::Warning) -> Option<Caveat> {
    use perf_ingest::Warning::{CutOff, Lost, MaybeCutOff, Throttled};
    match *warning {
        CutOff { .. } | MaybeCutOff { .. } => Some(Caveat::CutOff),
        Lost { share, .. } | Throttled { share, .. } => Some(Caveat::SamplesLost(share)),
        _ => None,
    }
}
