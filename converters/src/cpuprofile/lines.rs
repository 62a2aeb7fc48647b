//! Deals a node's samples out to its lines.
//!
//! A `.cpuprofile` says how many ticks each line of a node had, but not which samples those were.

use super::tree::Node;

/// Gives each sample of a node a line, so that the lines get samples in the proportion of their
/// ticks, and evenly over time.
pub(super) struct LineDealer {
    /// The lines, each with the number of samples that it and the lines before it get.
    lines: Vec<(u32, u64)>,
    samples: u64,
    /// The samples are numbered in steps of this, modulo their number.
    stride: u64,
    next: u64,
}

impl LineDealer {
    /// A dealer for the `samples` of `node`, of which there is at least one.
    pub(super) fn new(node: &Node, samples: u64) -> Self {
        let ticks = ticks_by_line(node);
        let all_ticks: u128 = ticks.iter().map(|&(_, ticks)| u128::from(ticks)).sum();
        let mut ticks_so_far = 0;
        let lines = ticks.into_iter().map(|(line, ticks)| {
            ticks_so_far += u128::from(ticks);
            (line, (u128::from(samples) * ticks_so_far / all_ticks) as u64)
        });
        Self { lines: lines.collect(), samples, stride: even_stride(samples), next: 0 }
    }

    /// The line of the next sample.
    pub(super) fn deal(&mut self) -> u32 {
        let index = self.lines.partition_point(|&(_, end)| end <= self.next);
        self.next = (self.next + self.stride) % self.samples;
        self.lines[index].0
    }

    /// Each line that gets any samples, with their number.
    pub(super) fn shares(&self) -> impl Iterator<Item = (u32, u64)> {
        let starts = [0].into_iter().chain(self.lines.iter().map(|&(_, end)| end));
        let shares = self.lines.iter().zip(starts).map(|(&(line, end), start)| (line, end - start));
        shares.filter(|&(_, samples)| samples > 0)
    }
}

/// The lines of a node with their ticks, of which there is at least one in all. Ticks that have no
/// line are under 0.
fn ticks_by_line(node: &Node) -> Vec<(u32, u64)> {
    let placed = node.position_ticks.iter();
    let mut lines: Vec<(u32, u64)> =
        placed.map(|at| (at.line.try_into().unwrap_or(0), at.ticks.into())).collect();
    let placed_ticks = lines.iter().map(|&(_, ticks)| ticks).sum();
    lines.push((0, u64::from(node.hit_count.max(1)).saturating_sub(placed_ticks)));
    lines
}

/// A step that visits each number below `count` once, and spreads its visits evenly as it goes.
/// The golden ratio spreads them best.
fn even_stride(count: u64) -> u64 {
    let mut stride = (count * 618 / 1000).max(1);
    while greatest_common_divisor(stride, count) != 1 {
        stride += 1;
    }
    stride
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
