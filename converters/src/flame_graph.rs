//! Flame graphs, as interactive SVG with inlined functions in blue and real ones in warm colours.

use std::io::Write;

use bstr::ByteSlice;
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Options, TextTruncateDirection, from_lines};
use stacks::Stacks;

use crate::Error;
use crate::folded::{Folded, INLINED, SEMICOLON_IN_NAME, fold};

/// A mark that inferno does not show. It keeps a name that ends in a number from being taken for
/// a count.
const REAL: &str = "_[j]";

/// Draws the values of the event with this index.
pub fn write(stacks: &Stacks, event: usize, mut out: impl Write) -> Result<(), Error> {
    let Folded { mut names, stacks: folded } = fold(stacks, event)?;
    let event_name = stacks.events()[event].name.clone();
    if folded.is_empty() {
        return Err(Error::NothingToDraw(event_name));
    } else if folded.iter().any(|&(_, value)| value < 0) {
        return Err(Error::Negative(event_name));
    }
    // inferno adds the values up unchecked.
    stacks.totals()?;

    let mut palette = PaletteMap::default();
    palette.insert("", Color { r: 200, g: 200, b: 200 });
    for name in &mut names {
        if !name.ends_with(INLINED) {
            name.push_str(REAL);
        }
        palette.insert(&name, colour(name));
    }
    let line = |(stack, value): &(Vec<usize>, i64)| {
        let stack: Vec<&str> = stack.iter().map(|&name| names[name].as_str()).collect();
        format!("{} {value}", stack.join(";"))
    };
    // As a flame chart, inferno draws lines from the last to the first instead of sorting them as
    // text, which would let `f1` come between `f` and `f;g`.
    let lines: Vec<String> = folded.iter().rev().map(line).collect();
    let mut options = Options::default();
    options.flame_chart = true;
    options.title = "Flame graph".to_owned();
    // The default is a little narrower than most monospace fonts, so that labels overflow.
    options.font_width = 0.62;
    options.subtitle = Some(format!("Width is {event_name}. Blue functions were inlined."));
    options.count_name = event_name;
    options.palette_map = Some(&mut palette);
    options.bgcolors = Some(BackgroundColor::Flat(Color { r: 250, g: 250, b: 250 }));
    options.text_truncate_direction = TextTruncateDirection::Right;

    let mut svg = Vec::new();
    from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
    Ok(out.write_all(&svg.replace(SEMICOLON_IN_NAME, ";"))?)
}

/// A shade that depends on the name alone, so that pictures can be compared.
fn colour(name: &str) -> Color {
    let hash = name.bytes().fold(0_u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte));
    let shade = hash / 4;
    if name.ends_with(INLINED) {
        Color { r: 110 + shade, g: 180 + shade / 2, b: 240 }
    } else {
        Color { r: 245, g: 130 + shade, b: 70 + shade / 2 }
    }
}
