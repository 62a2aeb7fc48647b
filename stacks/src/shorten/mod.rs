//! Shortens the names of functions, and paths, for tables, flame graphs and call graphs.
//!
//! A name gives up its template arguments, then its parameters, and then its leading namespaces or
//! packages. Its last identifier is cut only if that alone does not fit. A [`Shortener`] also keeps
//! whatever tells a name from the others that it was given, so [`Summary::find`] finds the function
//! by its short name.
//!
//! ```
//! use inlinegrind_stacks::shorten::Shortener;
//!
//! let names = ["geometry::Mesh<float>::area() const", "geometry::Mesh<double>::area() const"];
//! assert_eq!(Shortener::new([names[0]]).shorten(names[0], 20), "geometry::Mesh::area");
//! assert_eq!(Shortener::new(names).shorten(names[0], 20), "Mesh<float>::area");
//! ```
//!
//! Widths are in terminal columns.
//!
//! [`Summary::find`]: callgrind_fmt::Summary::find

mod differences;
mod forms;
mod text;

use inlinegrind_text::names::{Component, components, fingerprint, split_callers};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_width::UnicodeWidthStr;

use self::differences::{Difference, Parsed, SHORT_FINGERPRINT};
use self::forms::{Form, last_named};
use self::text::ELLIPSIS;
pub use self::text::{shorten_path, shorten_text};

/// No name is shown with more components than this once it is shortened.
const MAX_COMPONENTS: usize = 16;
/// The function around a closure is cut to no fewer columns than this.
const MIN_CUT_WIDTH: usize = 6;
/// In this many columns, a name with Valgrind's callers shows its function and one of those.
const CONTEXT_WIDTH: usize = 48;

/// Shortens names so that they stay different from each other.
#[derive(Clone, Debug, Default)]
pub struct Shortener {
    /// Only the names that share their last identifier with another are here.
    differences: FxHashMap<String, Difference>,
    /// Sorted and distinct.
    last_identifiers: Vec<String>,
}

impl Shortener {
    /// A shortener that keeps `names` apart. Give it all the functions of the profile.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        // Calling contexts come in thousands, and are told apart by their fingerprints alone.
        let distinct: FxHashSet<&str> = names.into_iter().filter(|it| !has_callers(it)).collect();
        let parse = |name| Parsed { name, components: components(name) };
        let mut names: Vec<Parsed<'_>> = distinct.into_iter().map(parse).collect();
        // In this order, the names that end most like a name are its neighbours.
        names.sort_unstable_by(|a, b| a.identifiers_from_end().cmp(b.identifiers_from_end()));

        let mut shortener = Self::default();
        for alike in names.chunk_by(|a, b| a.common_end(b) > 0) {
            let last = alike[0].identifiers_from_end().take(1);
            shortener.last_identifiers.extend(last.map(str::to_owned));
            if alike.len() > 1 {
                shortener.differences.extend(differences::among(alike));
            }
        }
        shortener
    }

    /// The longest form of `name` that fits in `width` columns.
    pub fn shorten(&self, name: &str, width: usize) -> String {
        if name.width() <= width {
            return name.to_owned();
        }
        self.abbreviate(name, &components(name), width)
    }

    /// Like [`Shortener::shorten`], but a closure or lambda ends in the `line` that declares it.
    pub fn shorten_with_line(&self, name: &str, line: Option<u32>, width: usize) -> String {
        let components = components(name);
        let is_closure = components.last().is_some_and(Component::is_closure);
        match line.filter(|&line| is_closure && line > 0) {
            Some(line) => {
                let line = format!(":{line}");
                self.abbreviate(name, &components, width.saturating_sub(line.len())) + &line
            }
            None => self.shorten(name, width),
        }
    }

    /// The columns in which `name` keeps its type or namespace, and what tells it from the others.
    pub fn readable_width(&self, name: &str) -> usize {
        if has_callers(name) {
            return name.width().min(CONTEXT_WIDTH);
        }
        let components = components(name);
        let with_type = components.len().saturating_sub(2);
        let forms = Form::all(&components, self.differences.get(name));
        let widths = forms
            .iter()
            .map(|form| form.spell(&components, form.latest_start.min(with_type)).width());
        widths.min().unwrap_or(usize::MAX).min(name.width())
    }

    /// The best form that fits, or else bare identifiers with a fingerprint where that is needed.
    fn abbreviate(&self, name: &str, components: &[Component<'_>], width: usize) -> String {
        if has_callers(name) {
            return self.abbreviate_context(name, width);
        }
        let difference = self.differences.get(name);
        let forms = Form::all(components, difference);
        if let Some(text) = forms.iter().find_map(|form| longest_fitting(form, components, width)) {
            return text;
        }

        let text = bare_name(components, width);
        let digits = match difference {
            Some(difference) => difference.fingerprint_digits,
            None if self.is_ambiguous_cut(&text) => SHORT_FINGERPRINT,
            None => return text,
        };
        let mark = format!("#{}", &fingerprint(name)[..digits]);
        // A fingerprint must not take up most of the room.
        if width < 2 * mark.len() {
            return text;
        }
        bare_name(components, width - mark.len()) + &mark
    }

    /// Keeps the function of `parse'load'main`, as many of its callers as fit, and a fingerprint.
    fn abbreviate_context(&self, name: &str, width: usize) -> String {
        let (function, callers) = split_callers(name);
        let mark = format!("#{}", fingerprint(name));
        match width.checked_sub(mark.len()) {
            _ if name.width() <= width => name.to_owned(),
            Some(room) if room >= mark.len() => {
                // The parameters of a long C++ name say less than its callers do.
                let function = shorten_name(function, room.min(CONTEXT_WIDTH));
                let room = room - function.width();
                let callers = if room >= MIN_CUT_WIDTH { callers } else { "" };
                format!("{function}{}{mark}", shorten_text(callers, room))
            }
            _ => self.shorten(function, width),
        }
    }

    /// Whether `text` is the start of several last identifiers, followed by an ellipsis.
    fn is_ambiguous_cut(&self, text: &str) -> bool {
        let Some(start) = text.strip_suffix(ELLIPSIS) else { return false };
        let first = self.last_identifiers.partition_point(|identifier| identifier.as_str() < start);
        self.last_identifiers.get(first + 1).is_some_and(|second| second.starts_with(start))
    }
}

/// The name in `form`, with as many leading components as fit.
fn longest_fitting(form: &Form<'_>, components: &[Component<'_>], width: usize) -> Option<String> {
    let starts = components.len().saturating_sub(MAX_COMPONENTS)..=form.latest_start;
    starts.map(|start| form.spell(components, start)).find(|text| text.width() <= width)
}

/// As many identifiers as fit, or else the start of the last one.
fn bare_name(components: &[Component<'_>], width: usize) -> String {
    let named = last_named(components);
    let form = Form::bare(named);
    longest_fitting(&form, components, width).unwrap_or_else(|| {
        cut_identifier(&form.spell(components, named), &components[named].identifier, width)
    })
}

fn has_callers(name: &str) -> bool {
    !split_callers(name).1.is_empty()
}

/// Cuts the end off the `identifier` that `text` starts with. Any closures after it stay whole if
/// there is room.
fn cut_identifier(text: &str, identifier: &str, width: usize) -> String {
    let closures = &text[identifier.len()..];
    match width.checked_sub(closures.width()) {
        Some(room) if room >= MIN_CUT_WIDTH => shorten_text(identifier, room) + closures,
        _ => shorten_text(text, width),
    }
}

/// Shortens one name, with no regard to any other.
pub fn shorten_name(name: &str, width: usize) -> String {
    Shortener::default().shorten(name, width)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shortened<const N: usize>(names: [&str; N], width: usize) -> [String; N] {
        let shortener = Shortener::new(names);
        names.map(|name| shortener.shorten(name, width))
    }

    #[test]
    fn arguments_go_first_then_parameters_then_namespaces() {
        let name = "std::vector<std::pair<int, long>>::push_back(std::pair<int, long> const&)";
        let forms = [80, 70, 30, 20, 12, 6].map(|width| shorten_name(name, width));
        let with_parameters = "std::vector::push_back(pair const&)";
        assert_eq!(
            forms,
            [
                name,
                with_parameters,
                "std::vector::push_back",
                "vector::push_back",
                "push_back",
                "push_…"
            ]
        );
        assert_eq!(
            shorten_name("com.shop.json.Reader.readNode(Parser)", 20),
            "json.Reader.readNode"
        );
        assert_eq!(
            shorten_name("<a::Map<I, fn() -> u8> as b::Iterator>::next", 20),
            "a::Map::next"
        );
    }

    #[test]
    fn names_that_would_become_equal_keep_their_difference() {
        let overloads = ["physics::step(int)", "physics::step(double)"];
        assert_eq!(shortened(overloads, 14), ["step(int)", "step(double)"]);
        let traits =
            ["<shop::Cart as core::fmt::Debug>::fmt", "<shop::Cart as core::fmt::Display>::fmt"];
        assert_eq!(shortened(traits, 24), ["<Cart as Debug>::fmt", "<Cart as Display>::fmt"]);
        let nested = ["std::sort<Iter<shop::Order>>(Iter)", "std::sort<Iter<shop::Item>>(Iter)"];
        assert_eq!(shortened(nested, 16), ["sort<…Order…>", "sort<…Item…>"]);
        let java = ["a.Tree.search(long, Long[], int)", "a.Tree.search(Object, Long[], int)"];
        assert_eq!(shortened(java, 16), ["search(…long…)", "search(…Object…)"]);
        let [a, b] =
            shortened(["first::very_long_module::run", "other::very_long_module::run"], 12);
        assert!(a.starts_with("run#") && b.starts_with("run#") && a != b, "{a} {b}");
    }

    #[test]
    fn closures_show_their_function_and_line() {
        let shorten = |name| Shortener::default().shorten_with_line(name, Some(42), 20);
        assert_eq!(shorten("main::{lambda(int)#1}::operator()(int) const"), "main::{lambda#1}:42");
        assert_eq!(shorten("shop::cart::total::{{closure}}"), "total::{closure}:42");
        assert_eq!(shorten("shop::total"), "shop::total");
    }

    #[test]
    fn calling_contexts_and_regular_expressions_lose_their_ends() {
        let context = "parse'load_orders'run_the_shop'main";
        let expected = format!("parse'load_orders'ru…#{}", fingerprint(context));
        assert_eq!(shorten_name(context, 30), expected);
        assert_eq!(shorten_name("RegExp:^(?:[a-z]+)\\.(\\d+)$", 16), "RegExp:^(?:[a-z…");
    }

    #[test]
    fn paths_lose_whole_folders() {
        assert_eq!(shorten_path("/usr/include/c++/12/bits/stl_algo.h", 20), "…/12/bits/stl_algo.h");
        for width in [10, 12, 16] {
            assert_eq!(shorten_path("/usr/include/c++/12/bits/stl_algo.h", width), "stl_algo.h");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(14),
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_fits(
            names in prop::collection::vec("(a|b|名|::|\\.|<|>|\\(|\\)|\\{|\\}| |operator|impl | as |/){0,14}", 1..6),
            width in 1_usize..30,
        ) {
            let shortener = Shortener::new(names.iter().map(String::as_str));
            for name in &names {
                prop_assert!(shortener.shorten(name, width).width() <= width);
                prop_assert!(shorten_path(name, width).width() <= width);
            }
        }
    }
}
