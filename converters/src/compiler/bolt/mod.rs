//! BOLT's two profile formats.

mod costs;
mod error;
mod names;
mod read;
mod schema;
mod tree;
mod write;

use std::fmt::Write;

use symbols::binary::Binary;

pub use self::error::ImportError;
use self::names::Names;
pub(crate) use self::read::is_bolt_yaml;
pub use self::read::read_bolt_yaml;
pub(super) use self::write::yaml;
use super::counts::function_at;
use super::samples::{Losses, Samples};

/// The samples as they fell. BOLT finds the blocks, and infers the edges between them.
pub(super) fn fdata(binary: &Binary, samples: &Samples, losses: &mut Losses) -> String {
    let names = Names::new(binary);
    let mut text = format!("no_lbr {}\n", event_word(&samples.event));
    for (&address, &count) in &samples.at {
        match function_at(binary, address) {
            Ok(symbol) => {
                let name = names.of(symbol).replace('\\', "\\\\").replace(' ', "\\ ");
                let _ = writeln!(text, "1 {name} {:x} {count}", address.0 - symbol.start.0);
            }
            Err(loss) => losses.add(loss, count),
        }
    }
    text
}

/// BOLT divides a block's samples by its length only if the event's name holds `cycles` or
/// `instructions`. Clock samples need that just as much.
fn event_word(event: &str) -> String {
    let suffix = if event.contains("clock") { ":as-cycles" } else { ":" };
    event.replace(|c: char| c.is_whitespace() || c == ',', "_") + suffix
}
