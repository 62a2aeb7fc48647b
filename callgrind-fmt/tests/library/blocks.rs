//! An outline adds up groups of lines on another thread, from its second block on. That must
//! change nothing, whatever the lines are and wherever the blocks end.

use std::io::{self, BufReader, Read};

use callgrind_fmt::{Name, Reader};
use proptest::prelude::*;

use crate::generate::seeded;

const HEADER: &str = "positions: instr line\nevents: A B\nfn=first\n0x10 50 1\n";

/// Lines that are valid anywhere. Each call shows the position that the lines before it left.
const USUAL: [&str; 16] = [
    "+2 * 3",
    "+1 +7 1 20",
    "-1 -9 0 5",
    "0x400 +1 7",
    "+3 12 1",
    "* * -4\r",
    "+1 -40 1 # A comment",
    "fn=skipped",
    "fn=wanted",
    "fi=other.h",
    "fe=main.c",
    "cfn=first\ncalls=1 +1 +1\n* * 9",
    "cfn=wanted\ncalls=2 0 0\n\n+1 +1 9 9",
    "jump=1 +4 *\n+1 *",
    "+1+2 3-5 1",
    "",
];

/// Lines that are wrong, or that change the meaning of those after them.
const UNUSUAL: [&str; 9] = [
    "+1 * 9223372036854775000",
    "+1 +4294967290 1",
    "+1 4294967296 1",
    "+1 * 1 2 3",
    "+1 * x",
    "positions: line\nevents: A B C",
    "event: B(max)\nevents: A B",
    "#: inlinegrind 1\n#: values B=70",
    "totals: 1 1",
];

/// Gives at most `step` bytes at a time, as a pipe may.
struct Trickle<'a> {
    text: &'a [u8],
    step: usize,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.step.min(buffer.len());
        self.text.read(&mut buffer[..size])
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn blocks_change_neither_the_outline_nor_its_diagnostics(
        lines in prop::collection::vec(
            prop_oneof![
                40 => prop::sample::select(&USUAL[..]),
                1 => prop::sample::select(&UNUSUAL[..]),
            ],
            0..80,
        ),
        step in 1..60_usize,
    ) {
        let text = format!("{HEADER}{}\n", lines.join("\n"));
        let outline = |step| {
            let input = BufReader::new(Trickle { text: text.as_bytes(), step });
            let wanted = |name: &Name| name.as_bytes() == b"wanted";
            Reader::new().read_outline(input, &wanted).map_err(|error| error.to_string())
        };
        prop_assert_eq!(outline(step), outline(usize::MAX));
    }
}
