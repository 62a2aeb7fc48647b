//! Picks one binary out of a profile, and adds up its samples by address.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use indexmap::IndexMap;
use stacks::{FrameId, Object, StackId, Stacks};
use symbols::binary::ElfAddress;

use super::Error;
use crate::spelled::spell_out;

/// The most that all samples may add up to, so that the counts made from them cannot overflow.
const MAX_SAMPLES: f64 = 1e9;

/// What was seen of one binary.
#[derive(Debug)]
pub(super) struct Samples {
    pub(super) object: Arc<Object>,
    /// The event as perf names it.
    pub(super) event: String,
    /// The samples that fell on each instruction.
    pub(super) at: BTreeMap<ElfAddress, u64>,
    /// For each call instruction that was on a stack, the samples under each of its callees in
    /// this binary, by their first byte.
    pub(super) under: BTreeMap<ElfAddress, BTreeMap<ElfAddress, u64>>,
    /// The samples in or under each function whose caller is in another binary or not on the stack.
    pub(super) from_outside: BTreeMap<ElfAddress, u64>,
    pub(super) elsewhere: u64,
}

impl Samples {
    pub(super) fn gather(stacks: &Stacks, wanted: Option<&str>) -> Result<Self, Error> {
        let weighed = weigh(stacks)?;
        let object = choose(sampled_objects(stacks, &weighed), wanted)?;
        let event = stacks.events().first().ok_or(Error::NoSamples)?;
        let event = event.long_name.as_ref().unwrap_or(&event.name).clone();
        let place = |id: &FrameId| {
            let frame = Some(stacks.frame(*id)).filter(|f| f.object.as_ref() == Some(&object))?;
            Some((ElfAddress(frame.address?), frame.entry.map(ElfAddress)))
        };
        let (mut at, mut elsewhere) = (BTreeMap::new(), 0);
        let mut under: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        let mut from_outside = BTreeMap::new();
        for (stack, samples) in weighed {
            match stack.last().and_then(place) {
                Some((address, _)) => *at.entry(address).or_default() += samples,
                None => elsewhere += samples,
            }
            // A caller that a walk of frame pointers skipped has no address, and may have no object.
            let is_outside =
                |id: &FrameId| stacks.frame(*id).object.as_ref().is_some_and(|it| *it != object);
            let are_outside = [true].into_iter().chain(stack.iter().map(is_outside));
            for (_, frame) in are_outside.zip(&stack).filter(|&(is_outside, _)| is_outside) {
                if let Some((_, Some(entry))) = place(frame) {
                    *from_outside.entry(entry).or_default() += samples;
                }
            }
            for pair in stack.windows(2) {
                let Some((call, _)) = place(&pair[0]) else { continue };
                let callees = under.entry(call).or_default();
                if let Some((_, Some(callee))) = place(&pair[1]) {
                    *callees.entry(callee).or_default() += samples;
                }
            }
        }
        Ok(Self { object, event, at, under, from_outside, elsewhere })
    }

    /// The samples in or under each function that were taken while this binary had called it.
    pub(super) fn under_each_function(&self) -> BTreeMap<ElfAddress, u64> {
        let mut inclusive = BTreeMap::new();
        for (&callee, count) in self.under.values().flatten() {
            *inclusive.entry(callee).or_default() += count;
        }
        inclusive
    }

    pub(super) fn total(&self) -> u64 {
        self.at.values().sum()
    }
}

/// Each stack's cost in samples of the mean period, since perf varies the period as it records.
fn weigh(stacks: &Stacks) -> Result<Vec<(Vec<FrameId>, u64)>, Error> {
    let counter = stacks.events().iter().position(|event| event.name == "Samples").unwrap_or(0);
    let mut sums = IndexMap::<StackId, (f64, f64)>::new();
    for row in stacks.rows() {
        let (cost, samples) = sums.entry(row.stack.id()).or_default();
        *cost += row.values.get(0).unwrap_or(0) as f64;
        *samples += row.values.get(counter).unwrap_or(1) as f64;
    }
    sums.retain(|_, (cost, _)| *cost > 0.0);
    let (cost, samples) = sums.values().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    let period = cost / f64::clamp(samples, 1.0, MAX_SAMPLES);
    let weights = sums.values().map(|(cost, _)| (cost / period).round().max(1.0) as u64);
    Ok(spell_out(stacks.tree(), sums.keys().copied())?.into_iter().zip(weights).collect())
}

/// The files that samples fell in, costliest first. The kernel and the vDSO are no files.
fn sampled_objects(stacks: &Stacks, weighed: &[(Vec<FrameId>, u64)]) -> Vec<Arc<Object>> {
    let mut costs: IndexMap<&Arc<Object>, u64> = IndexMap::new();
    for (stack, samples) in weighed {
        let leaf = stack.last().map(|&id| stacks.frame(id)).filter(|leaf| leaf.address.is_some());
        let object = leaf.and_then(|leaf| leaf.object.as_ref());
        if let Some(object) = object.filter(|object| !object.path.starts_with('[')) {
            *costs.entry(object).or_default() += samples;
        }
    }
    costs.sort_by_cached_key(|object, &cost| (Reverse(cost), object.path.clone()));
    costs.into_keys().cloned().collect()
}

fn choose(sampled: Vec<Arc<Object>>, wanted: Option<&str>) -> Result<Arc<Object>, Error> {
    let costliest = sampled.first().ok_or(Error::NoSamples)?;
    let Some(wanted) = wanted else { return Ok(Arc::clone(costliest)) };
    let file = fs::canonicalize(wanted).ok();
    let is_that_file = |object: &Object| {
        let found = object.found.as_ref().and_then(|found| fs::canonicalize(found).ok());
        found.is_some() && found == file
    };
    let named = |o: &&Arc<Object>| o.path == wanted || o.file_name() == wanted || is_that_file(o);
    match sampled.iter().filter(named).collect::<Vec<_>>()[..] {
        [object] => Ok(Arc::clone(object)),
        _ => Err(Error::NoSuchObject {
            wanted: wanted.to_owned(),
            sampled: sampled.iter().map(|object| object.path.clone()).collect(),
        }),
    }
}

/// Why samples of the chosen binary are not in its profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Loss {
    NoSymbol,
    /// In a PLT stub, which no compiler made and which is not worth a warning.
    Stub,
    NoCode,
    NoProbes,
    NoLines,
}

/// The samples that were left out, by cause.
#[derive(Debug, Default)]
pub(super) struct Losses(BTreeMap<Loss, u64>);

impl Losses {
    pub(super) fn add(&mut self, loss: Loss, samples: u64) {
        if samples > 0 {
            *self.0.entry(loss).or_default() += samples;
        }
    }

    pub(super) fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub(super) fn causes(&self) -> Vec<String> {
        let describe = |(loss, &samples): (&Loss, &u64)| {
            let place = match loss {
                Loss::Stub => return None,
                Loss::NoSymbol => "outside every symbol",
                Loss::NoCode => "in code that cannot be decoded (only x86 and AArch64 can)",
                Loss::NoProbes => "in functions without pseudo probes",
                Loss::NoLines => "in functions without line information",
            };
            Some(format!("{samples} sample{} {place}", if samples == 1 { "" } else { "s" }))
        };
        self.0.iter().filter_map(describe).collect()
    }
}
