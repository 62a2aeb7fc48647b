//! pprof's protocol buffer, in which inlined functions are extra lines of one location.

mod addresses;
mod header;
mod labels;
mod proto;
mod prune;
mod read;
mod sides;
mod symbolize;
mod tables;
mod wire;
mod write;

pub use read::read;
pub use write::write;

/// pprof's name for the event that is `Samples` here.
const PPROF_SAMPLES: &str = "samples";
/// The unit of an event whose long name is not `NAME (UNIT)`.
const COUNT: &str = "count";

/// Whether `head` is a run of the fields that a profile has, of which the last may be cut short.
pub(crate) fn starts(mut head: &[u8]) -> bool {
    const NUMBER: u8 = 0;
    const BYTES: u8 = 2;
    let is_binary = head.iter().any(|&byte| byte < b'\t');
    while let Some(key) = head.split_off_first() {
        let Ok(number) = prost::decode_length_delimiter(&mut head) else { break };
        match (key >> 3, key & 7) {
            (1..=6 | 11 | 13, BYTES) => head = head.get(number..).unwrap_or_default(),
            (7..=10 | 12..=15, NUMBER) => {}
            _ => return false,
        }
    }
    is_binary
}
