//! Reads the samples of a CPU profile, in its present form and in the nested one of Node.js 6.

use std::io::Read;

use callgrind_fmt::Event;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use stacks::LabelsId;

use super::json::{parse, read_json};
use super::lines::LineDealer;
use super::tree::{Builder, CallFrame, LineTicks, Node, Position, Tree};
use crate::limits::check;
use crate::rewrite::{SAMPLES, described_event};
use crate::{Error, Format, Import, Options};

/// The name of the event for the time that samples lasted.
const TIME: &str = "time";

/// At V8's usual rate, this is more than two hours.
const MAX_SAMPLES: usize = 1 << 23;

/// A CPU profile, or a piece of one from a trace. Times are in microseconds.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Profile {
    pub(super) nodes: Vec<Node>,
    /// The id of each sample's node.
    pub(super) samples: Vec<u64>,
    /// The time from the start, or from the sample before, to each sample. It can be negative.
    pub(super) time_deltas: Vec<f64>,
    pub(super) start_time: Option<f64>,
    pub(super) end_time: Option<f64>,
    /// Where in its function each sample fell. Only traces say that.
    #[serde(skip)]
    pub(super) positions: Vec<Option<Position>>,
    /// In the nested form, this stands for `nodes`, and the start and the end are in seconds.
    head: Option<NestedNode>,
    /// In the nested form, the time of each sample.
    timestamps: Vec<f64>,
}

/// A node of the nested form. Its line and column are counted from 1.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NestedNode {
    id: Option<u64>,
    function_name: String,
    #[serde(default)]
    url: String,
    line_number: Option<i64>,
    column_number: Option<i64>,
    #[serde(default)]
    hit_count: u32,
    #[serde(default)]
    position_ticks: Vec<LineTicks>,
    #[serde(default)]
    children: Vec<NestedNode>,
}

/// One sample of a profile that has times.
struct Timed {
    /// An index among the profile's samples.
    index: usize,
    /// Microseconds from the start of the profile.
    time: i64,
}

/// Reads a profile as the events `time`, if its samples have times, and `Samples`.
pub fn read(reader: impl Read, options: &Options) -> Result<Import, Error> {
    let time_slices = options.time_slices;
    let (profile, was_nested) = parse(&read_json(reader)?, Format::CpuProfile, Profile::flatten)?;
    if profile.nodes.is_empty() {
        return Err(Format::CpuProfile.invalid("it has neither `nodes` nor `head`"));
    }
    let mut events = events(profile.has_times());
    // The nested form may give its end only to the second, which would distort the last sample.
    if was_nested {
        events.reverse();
    }
    let mut builder = Builder::new(events);
    builder.stacks.set_time_slices(time_slices)?;
    profile.add_to(&mut builder, LabelsId::default(), 0)?;
    builder.finish("profile a longer run")
}

pub(super) fn events(has_times: bool) -> Vec<Event> {
    let time = has_times.then(|| described_event(TIME, "time (microseconds)"));
    time.into_iter().chain([Event::new(SAMPLES)]).collect()
}

impl Profile {
    /// Turns the nested form into the present one, and says whether that was needed.
    fn flatten(mut self) -> (Self, bool) {
        let Some(head) = self.head.take() else { return (self, false) };
        let mut unvisited = vec![(head, None)];
        while let Some((nested, parent)) = unvisited.pop() {
            // The oldest profiles have neither ids nor samples that would refer to them.
            let id = nested.id.unwrap_or(u64::MAX - self.nodes.len() as u64);
            unvisited.extend(nested.children.into_iter().rev().map(|child| (child, Some(id))));
            let from_zero = |number: Option<i64>| number.map(|number| number.saturating_sub(1));
            let call_frame = CallFrame {
                function_name: nested.function_name,
                url: nested.url,
                line_number: from_zero(nested.line_number),
                column_number: from_zero(nested.column_number),
            };
            let NestedNode { hit_count, position_ticks, .. } = nested;
            let children = Vec::new();
            self.nodes.push(Node { id, call_frame, children, parent, hit_count, position_ticks });
        }
        let earlier = self.timestamps.first().into_iter().chain(&self.timestamps);
        let deltas = self.timestamps.iter().zip(earlier).map(|(time, earlier)| time - earlier);
        self.time_deltas = deltas.collect();
        self.end_time = None;
        (self, true)
    }

    pub(super) fn has_times(&self) -> bool {
        !self.samples.is_empty() && self.time_deltas.len() == self.samples.len()
    }

    /// Adds the samples. The profile began `delay` microseconds after the start of the run.
    pub(super) fn add_to(
        &self,
        builder: &mut Builder,
        labels: LabelsId,
        delay: i64,
    ) -> Result<(), Error> {
        check(self.samples.len(), "the profile", MAX_SAMPLES, "samples")?;
        let mut tree = Tree::new(&self.nodes, builder)?;
        if self.samples.is_empty() {
            return self.add_hit_counts(&mut tree, builder, labels);
        }
        let mut dealers = self.dealers(&tree);
        let samples = self.in_order_of_time();
        let ends = samples.iter().skip(1).map(|next| next.time).chain([self.end(&samples)]);
        let is_time: Vec<bool> =
            builder.stacks.events().iter().map(|event| event.name == TIME).collect();
        let mut values = Vec::new();

        for (&Timed { index, time }, end) in samples.iter().zip(ends) {
            let stack = match tree.index_of(self.samples[index]) {
                None => builder.unknown(),
                Some(node) => {
                    let dealt = dealers.get_mut(&node).map(|dealer| dealer.deal());
                    let dealt = dealt.map(|line| Position { line, column: 0 });
                    let known = self.positions.get(index).copied().flatten();
                    tree.stack(node, known.or(dealt), builder)?
                }
            };
            // A sample lasts until the next, as in Chrome's DevTools.
            let duration = end.saturating_sub(time).max(0);
            values.clear();
            values.extend(is_time.iter().map(|&is_time| Some(if is_time { duration } else { 1 })));
            let since_start = time.saturating_add(delay).max(0).unsigned_abs();
            let nanoseconds = self.has_times().then(|| since_start.saturating_mul(1000));
            builder.stacks.add_row(stack, labels, nanoseconds, &values)?;
        }
        Ok(())
    }

    /// Adds the cost of a profile that has only a count for each node.
    fn add_hit_counts(
        &self,
        tree: &mut Tree<'_>,
        builder: &mut Builder,
        labels: LabelsId,
    ) -> Result<(), Error> {
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.hit_count > 0) {
            for (line, samples) in LineDealer::new(node, node.hit_count.into()).shares() {
                let stack = tree.stack(index, Some(Position { line, column: 0 }), builder)?;
                let value = |event: &Event| (event.name != TIME).then_some(samples as i64);
                let values: Vec<_> = builder.stacks.events().iter().map(value).collect();
                builder.stacks.add_row(stack, labels, None, &values)?;
            }
        }
        Ok(())
    }

    /// A dealer for each node that has both samples and lines, by the node's index.
    fn dealers(&self, tree: &Tree<'_>) -> FxHashMap<usize, LineDealer> {
        let mut counts = vec![0; self.nodes.len()];
        for node in self.samples.iter().filter_map(|&id| tree.index_of(id)) {
            counts[node] += 1;
        }
        let nodes = self.nodes.iter().zip(counts).enumerate();
        nodes
            .filter(|(_, (node, count))| *count > 0 && !node.position_ticks.is_empty())
            .map(|(index, (node, count))| (index, LineDealer::new(node, count)))
            .collect()
    }

    fn in_order_of_time(&self) -> Vec<Timed> {
        let mut time = 0_i64;
        let timed = |index| {
            time =
                time.saturating_add(self.time_deltas.get(index).map_or(0, |&delta| delta as i64));
            Timed { index, time }
        };
        let mut samples: Vec<Timed> = (0..self.samples.len()).map(timed).collect();
        samples.sort_by_key(|sample| sample.time);
        samples
    }

    /// When the last of `samples` ends. If the profile does not say, it lasts as long as the
    /// others do on average.
    fn end(&self, samples: &[Timed]) -> i64 {
        match (self.start_time.zip(self.end_time), samples) {
            (Some((start, end)), _) => (end - start) as i64,
            (None, [first, .., last]) => {
                let average = last.time.saturating_sub(first.time) / (samples.len() as i64 - 1);
                last.time.saturating_add(average)
            }
            (None, _) => 0,
        }
    }
}
