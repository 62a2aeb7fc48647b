//! Groups a turn's loads and stores by the array that they walk.

use std::collections::{BTreeMap, BTreeSet};

use super::{Stride, Turn};
use crate::Access;

/// Accesses further apart than this many bytes and than one stride are to different arrays.
const MAX_FIELD_DISTANCE: u64 = 64;

/// Accesses that move through memory together: fields of one element, or the elements of one
/// unrolled turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stream {
    /// How far they move in a turn, in bytes.
    pub stride: Stride,
    /// The accesses, by address.
    pub accesses: Vec<Access>,
    /// How many different bytes they touch in a turn.
    pub bytes: u64,
    /// The most bytes in a row that they never touch, if the stride is a constant.
    pub widest_gap: Option<u64>,
}

impl Stream {
    /// Whether the loop touches every byte that it passes.
    pub fn is_consecutive(&self) -> bool {
        self.widest_gap == Some(0)
    }
}

impl Turn<'_> {
    /// The streams of the accesses whose addresses are induction variables.
    pub fn streams(&self) -> Vec<Stream> {
        let mut by_base = BTreeMap::<_, Vec<Access>>::new();
        for &access in self.accesses().iter().filter(|it| self.stride(it.address).is_induction()) {
            by_base.entry(self[access.address].sum.terms()).or_default().push(access);
        }
        let mut streams = Vec::new();
        for mut accesses in by_base.into_values() {
            accesses.sort_by_key(|access| self.offset(access));
            let stride = self.stride(accesses[0].address);
            let reach = length(stride).unwrap_or(0).max(MAX_FIELD_DISTANCE);
            let are_near =
                |a: &Access, b: &Access| self.offset(a).abs_diff(self.offset(b)) <= reach;
            streams.extend(accesses.chunk_by(are_near).map(|near| self.stream(stride, near)));
        }
        streams
    }

    fn offset(&self, access: &Access) -> i64 {
        self[access.address].sum.constant
    }

    fn stream(&self, stride: Stride, accesses: &[Access]) -> Stream {
        let lowest = self.offset(&accesses[0]);
        let touched = accesses.iter().flat_map(|access| {
            let start = self.offset(access).abs_diff(lowest);
            start..start.saturating_add(access.bytes.into())
        });
        // A byte of the next element stands for the same byte of this one.
        let period = length(stride);
        let touched: BTreeSet<u64> = touched.map(|at| period.map_or(at, |it| at % it)).collect();
        let widest_gap = period.map(|period| {
            let next = touched.iter().copied().skip(1).chain([period]);
            touched.iter().zip(next).map(|(byte, next)| next - byte - 1).max().unwrap_or(period)
        });
        Stream { stride, accesses: accesses.to_vec(), bytes: touched.len() as u64, widest_gap }
    }
}

fn length(stride: Stride) -> Option<u64> {
    match stride {
        Stride::Constant(bytes) if bytes != 0 => Some(bytes.unsigned_abs()),
        _ => None,
    }
}
