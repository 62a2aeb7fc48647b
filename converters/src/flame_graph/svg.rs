//! Writes a flame graph as SVG. The picture is whole without its script, which adds zoom and search.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use stacks::shorten::Shortener;

use super::functions::{FunctionId, Functions};
use super::layout::{Cost, Layout, Tile};
use super::text::{Labels, SHORTEST_CUT, Wording, omissions};

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("script.js");

// Sizes are in pixels. The script stretches the picture to the width of the window.
const WIDTH: usize = 1200;
const MARGIN: usize = 10;
const HEADER_HEIGHT: usize = 68;
const FOOTER_HEIGHT: usize = 30;
const ROW_HEIGHT: usize = 16;
/// The space between each edge of a box and its label.
const PADDING: f64 = 3.0;
/// The width of a character at the style sheet's font size, in the widest of the usual fonts.
const CHARACTER_WIDTH: f64 = 7.25;

const ROOT_NAME: &str = "all";

/// Everything that is needed to write the SVG.
pub(super) struct Picture<'a> {
    layout: &'a Layout,
    functions: &'a Functions<'a>,
    wording: &'a Wording<'a>,
    /// The labels of each function that has a box. A box refers to them by their index here.
    labels: IndexMap<Option<FunctionId>, Labels, FxBuildHasher>,
}

impl<'a> Picture<'a> {
    pub(super) fn new(
        layout: &'a Layout,
        functions: &'a Functions<'a>,
        wording: &'a Wording<'a>,
    ) -> Self {
        let mut picture = Self { layout, functions, wording, labels: IndexMap::default() };
        let drawn: IndexSet<_, FxBuildHasher> =
            layout.tiles.iter().map(|tile| tile.function).collect();
        let shortener = Shortener::new(drawn.iter().map(|&function| picture.name(function)));
        for function in drawn {
            let line = function.and_then(|function| functions.line(function));
            picture.labels.insert(function, Labels::new(picture.name(function), line, &shortener));
        }
        picture
    }

    pub(super) fn write(&self, mut out: impl Write) -> io::Result<()> {
        let bottom = HEADER_HEIGHT + self.layout.rows() * ROW_HEIGHT;
        let height = bottom + FOOTER_HEIGHT;
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:fg="urn:inlinegrind:flame-graph" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">"#
        )?;
        writeln!(out, "<title>{}</title>", Escaped(&self.wording.title()))?;
        writeln!(out, "<style>\n{STYLE}</style>")?;
        writeln!(out, r#"<rect class="background" width="100%" height="100%"/>"#)?;

        writeln!(
            out,
            r#"<svg id="frames" x="{MARGIN}" width="{}" fg:padding="{PADDING}" fg:character="{CHARACTER_WIDTH}" fg:shortest="{SHORTEST_CUT}">"#,
            WIDTH - 2 * MARGIN
        )?;
        for tile in &self.layout.tiles {
            self.write_tile(&mut out, tile)?;
        }
        writeln!(out, "</svg>")?;

        if let Some(omissions) = omissions(self.layout) {
            let y = bottom + 20;
            writeln!(out, r#"<text class="note" x="{MARGIN}" y="{y}">{omissions}</text>"#)?;
        }
        self.write_header(&mut out)?;
        self.write_labels(&mut out)?;
        writeln!(out, "<script><![CDATA[\n{SCRIPT}]]></script>\n</svg>")
    }

    /// The header comes after the boxes, so that they pass under it when the page is scrolled.
    fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        let (title, legend) = (self.wording.title(), self.wording.legend());
        writeln!(
            out,
            r#"<g id="header">
<rect class="background" width="100%" height="{HEADER_HEIGHT}"/>
<text id="title" x="{MARGIN}" y="22">{}</text>
<text class="note" x="{MARGIN}" y="41">{legend}</text>
<text id="details" x="{MARGIN}" y="60"/>
</g>"#,
            Escaped(&title)
        )
    }

    fn write_tile(&self, out: &mut impl Write, tile: &Tile) -> io::Result<()> {
        let name = self.name(tile.function);
        let (index, _, labels) =
            self.labels.get_full(&tile.function).expect("each box's function has labels");
        let percent = |cost: u64| 100.0 * cost as f64 / self.layout.root().width() as f64;
        let (x, width) = (percent(tile.left), percent(tile.width()));
        let y = HEADER_HEIGHT + tile.row * ROW_HEIGHT;
        let pixels = width / 100.0 * (WIDTH - 2 * MARGIN) as f64;
        let label = labels.fitting(((pixels - 2.0 * PADDING) / CHARACTER_WIDTH) as usize);

        // A comparison has given its colours to the change, so it marks inlined code otherwise.
        let is_inlined = match tile.cost {
            Cost { new: 0, old } => tile.inlined.old == old,
            Cost { new, .. } => tile.inlined.new == new,
        };
        let (colour, class) = match (tile.function, self.wording.is_comparison) {
            (_, true) if is_inlined => (Colour::of_change(tile.cost), r#" class="inlined""#),
            (_, true) => (Colour::of_change(tile.cost), ""),
            (Some(_), false) => (Colour::of_function(name, is_inlined), ""),
            (None, false) => (Colour::ROOT, ""),
        };

        write!(out, "<g{class}><title>{}</title>", Escaped(&self.wording.details(name, tile)))?;
        write!(
            out,
            r#"<rect x="{x:.4}%" y="{y}" width="{width:.4}%" height="{}" fill="{colour}" fg:x="{}" fg:w="{}" fg:labels="{index}"/>"#,
            ROW_HEIGHT - 1,
            tile.left,
            tile.width(),
        )?;
        let baseline = y + ROW_HEIGHT - 4;
        writeln!(
            out,
            r#"<text x="{x:.4}%" dx="{PADDING}" y="{baseline}">{}</text></g>"#,
            Escaped(&label)
        )
    }

    /// Writes each function's name, for the search, and then its labels, one on each line.
    fn write_labels(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, r#"<metadata id="labels">"#)?;
        for (&function, labels) in &self.labels {
            write!(out, "<fg:function>{}", Escaped(self.name(function)))?;
            for label in labels.iter() {
                write!(out, "\n{}", Escaped(label))?;
            }
            writeln!(out, "</fg:function>")?;
        }
        writeln!(out, "</metadata>")
    }

    fn name(&self, function: Option<FunctionId>) -> &'a str {
        function.map_or(ROOT_NAME, |function| self.functions.name(function))
    }
}

/// Red, green and blue.
#[derive(Clone, Copy)]
struct Colour(u8, u8, u8);

impl Colour {
    const ROOT: Self = Self(200, 200, 200);
    const UNCHANGED: Self = Self(226, 226, 226);
    const GROWN: Self = Self(250, 95, 80);
    const SHRUNK: Self = Self(85, 155, 250);

    /// A shade that depends on the name alone, so that pictures can be compared.
    fn of_function(name: &str, is_inlined: bool) -> Self {
        let hash = name.bytes().fold(0_u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte));
        let shade = hash / 4;
        if is_inlined {
            Self(110 + shade, 180 + shade / 2, 240)
        } else {
            Self(245, 130 + shade, 70 + shade / 2)
        }
    }

    /// The colour is at its strongest if one cost is 0, and half as strong if one is twice the other.
    fn of_change(Cost { old, new }: Cost) -> Self {
        let strength = old.abs_diff(new) as f64 / old.max(new) as f64;
        let mix = |from: u8, to: u8| {
            (f64::from(from) + (f64::from(to) - f64::from(from)) * strength).round() as u8
        };
        let (from, to) = (Self::UNCHANGED, if new > old { Self::GROWN } else { Self::SHRUNK });
        Self(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
    }
}

impl Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rgb({},{},{})", self.0, self.1, self.2)
    }
}

/// Text from a profile, written so that it stays text, on one line, in well-formed XML.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            // XML has no way to write these, not even by number.
            c if inlinegrind_text::is_control(c) || matches!(c, '\u{fffe}' | '\u{ffff}') => {
                c.escape_default().fmt(f)
            }
            c => f.write_char(c),
        })
    }
}
