//! The words in a flame graph: its heading, the labels of its boxes, and what hovering shows.

use callgrind_fmt::Event;
use stacks::shorten::{Shortener, shorten_text};

use super::layout::{Cost, Layout, MAX_BOXES, RESOLUTION, Tile};

/// The most columns that a label takes, however wide its box is.
const LONGEST_LABEL: usize = 72;

/// A label that is cut to fewer columns than this would say nothing.
pub(super) const SHORTEST_CUT: usize = 5;

/// Each box repeats its whole name, so an absurdly long one is cut here.
const LONGEST_NAME: usize = 4096;

const LONGEST_COMMAND: usize = 80;

/// What the picture is of.
pub(super) struct Wording<'a> {
    pub(super) command: Option<&'a str>,
    pub(super) event: &'a Event,
    pub(super) total: Cost,
    pub(super) is_comparison: bool,
    pub(super) is_inverted: bool,
}

impl Wording<'_> {
    /// Such as `./app — 657ms cpu-clock`.
    pub(super) fn title(&self) -> String {
        let program = self.command.map(inlinegrind_text::program_of).filter(|it| !it.is_empty());
        let command = shorten_text(program.unwrap_or("Flame graph"), LONGEST_COMMAND);
        let mut title = format!("{command} — {}", self.amount(self.total));
        if self.is_comparison {
            title += &format!(" ({})", change(self.total));
        }
        title
    }

    /// How to read the picture.
    pub(super) fn legend(&self) -> String {
        let direction = if self.is_inverted {
            "Inverted: the top row is self cost, and callers are below."
        } else {
            "Callers are above their callees."
        };
        let colours = if self.is_comparison {
            "Red grew and blue shrank. Width is old plus new. Inlined functions are in italics."
        } else {
            "Blue functions were inlined."
        };
        format!("{direction} {colours}")
    }

    /// What hovering over a box shows, such as `parse (120ms cpu-clock, 18.26%), inlined`.
    pub(super) fn details(&self, name: &str, tile: &Tile) -> String {
        let share = if self.is_comparison {
            change(tile.cost)
        } else {
            format!("{:.2}%", 100.0 * tile.cost.new as f64 / self.total.new as f64)
        };
        let name = shorten_text(name, LONGEST_NAME);
        format!("{name} ({}, {share}){}", self.amount(tile.cost), inlining(tile))
    }

    fn amount(&self, cost: Cost) -> String {
        let unit = self.event.unit();
        let (old, new) = (unit.format(cost.old), unit.format(cost.new));
        let event = self.event.shown_name();
        if self.is_comparison {
            format!("{old} → {new} {event}")
        } else {
            format!("{new} {event}")
        }
    }
}

fn change(cost: Cost) -> String {
    match cost {
        Cost { old: 0, .. } => "only in the new profile".to_owned(),
        Cost { new: 0, .. } => "only in the baseline".to_owned(),
        Cost { old, new } => format!("{:+.2}%", 100.0 * (new as f64 - old as f64) / old as f64),
    }
}

/// Says whether a box's function was inlined and, in a comparison, whether that has changed.
fn inlining(tile: &Tile) -> &'static str {
    let Tile { cost, inlined, .. } = tile;
    if inlined.old == 0 && inlined.new == 0 {
        ""
    } else if inlined.old == cost.old && inlined.new == cost.new {
        ", inlined"
    } else if inlined.old == cost.old && inlined.new == 0 {
        ", no longer inlined"
    } else if inlined.old == 0 && inlined.new == cost.new {
        ", now inlined"
    } else {
        ", inlined in part"
    }
}

/// Says which boxes the picture lacks, if any.
pub(super) fn omissions(layout: &Layout) -> Option<String> {
    let which = if layout.is_full {
        format!("Only the widest {MAX_BOXES} boxes are drawn")
    } else if layout.has_narrow_boxes {
        format!("Boxes of less than {}% are not drawn", 100.0 / RESOLUTION as f64)
    } else {
        return None;
    };
    Some(format!("{which}; the boxes above them include their cost."))
}

/// The ever shorter labels of one function. They are all stored in the picture, so that a box
/// which is zoomed into can take a longer one.
pub(super) struct Labels(Vec<String>);

impl Labels {
    /// `shortener` knows all the names in the picture, and `line` declares the function.
    pub(super) fn new(name: &str, line: Option<u32>, shortener: &Shortener) -> Self {
        let mut labels: Vec<String> = Vec::new();
        let mut room = LONGEST_LABEL;
        while room > 0 {
            let mut label = shortener.shorten_with_line(name, line, room);
            // A fingerprint tells twins apart in a table. Here their places do, so it is left off.
            if has_fingerprint(&label) {
                label = Shortener::default().shorten_with_line(name, line, room);
            }
            // From here on labels are only cut, which is done to fit each box.
            if is_cut(&label) && !labels.is_empty() {
                break;
            }
            room = label.chars().count().min(room).saturating_sub(1);
            labels.push(label);
        }
        Self(labels)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The longest label that fits in `room` columns. The picture's script does the same.
    pub(super) fn fitting(&self, room: usize) -> String {
        let fitting = self.iter().find(|label| label.chars().count() <= room);
        let label = fitting.or(self.iter().last().filter(|_| room >= SHORTEST_CUT));
        label.map(|label| shorten_text(label, room)).unwrap_or_default()
    }
}

/// A label without the line number that a closure's ends in.
fn without_line(label: &str) -> &str {
    label.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()).map_or(label, |it| it.0)
}

/// Whether a label lacks the end of a word, as `par_m…::{closure}` does and `vector<…>` does not.
fn is_cut(label: &str) -> bool {
    let label = without_line(label);
    let ends_in_word = |before: &str| before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
    let cuts_word = label.match_indices('…').any(|(at, _)| ends_in_word(&label[..at]));
    label.is_empty() || label.ends_with('…') || cuts_word
}

fn has_fingerprint(label: &str) -> bool {
    let end = without_line(label).rsplit_once('#').map(|(_, end)| end);
    end.is_some_and(|end| end.len() >= 4 && end.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
