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

use std::collections::BTreeSet;

use inlinegrind_text::names::{Component, compact, components, fingerprint, split_callers, words};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const ELLIPSIS: char = '…';
/// No name is shown with more components than this once it is shortened.
const MAX_COMPONENTS: usize = 16;
/// The function around a closure is cut to no fewer columns than this.
const MIN_CUT_WIDTH: usize = 6;
/// The digits of a fingerprint, and those of one whose start another name has too.
const SHORT_FINGERPRINT: usize = 4;
const LONG_FINGERPRINT: usize = 8;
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

/// What tells a name from the others that end in the same identifier.
#[derive(Clone, Debug, Default)]
struct Difference {
    /// How many components must be shown, counted from the end.
    components: usize,
    /// Whether another name has all the same identifiers, as overloads and instantiations do.
    has_twins: bool,
    /// The lists that tell the name from its twins even in their compact form, if there are any.
    lists: Vec<List>,
    /// A word that none of its twins has.
    word: Option<String>,
    /// How much of the name's fingerprint to show, which is the last resort.
    fingerprint_digits: usize,
}

/// The template arguments or the parameters of the component with this index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Arguments(usize),
    Parameters(usize),
}

impl List {
    fn component(self) -> usize {
        match self {
            Self::Arguments(index) | Self::Parameters(index) => index,
        }
    }

    fn text<'a>(self, components: &[Component<'a>]) -> &'a str {
        match self {
            Self::Arguments(index) => components[index].arguments,
            Self::Parameters(index) => components[index].parameters,
        }
    }
}

struct Parsed<'a> {
    name: &'a str,
    components: Vec<Component<'a>>,
}

impl Parsed<'_> {
    fn identifiers_from_end(&self) -> impl Iterator<Item = &str> {
        self.components.iter().rev().map(|component| &*component.identifier)
    }

    /// How many identifiers the two names have in common at their ends.
    fn common_end(&self, other: &Self) -> usize {
        let pairs = self.identifiers_from_end().zip(other.identifiers_from_end());
        pairs.take_while(|(a, b)| a == b).count()
    }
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
        for namesakes in names.chunk_by(|a, b| a.common_end(b) > 0) {
            let last = namesakes[0].identifiers_from_end().take(1);
            shortener.last_identifiers.extend(last.map(str::to_owned));
            if namesakes.len() > 1 {
                shortener.add_namesakes(namesakes);
            }
        }
        shortener
    }

    /// Works out the differences among sorted names that have the same last identifier.
    fn add_namesakes(&mut self, namesakes: &[Parsed<'_>]) {
        let short_fingerprint = |name| fingerprint(name)[..SHORT_FINGERPRINT].to_owned();
        let fingerprints = count_each(namesakes.iter().map(|it| short_fingerprint(it.name)));
        let are_twins =
            |a: &Parsed<'_>, b: &Parsed<'_>| a.identifiers_from_end().eq(b.identifiers_from_end());
        let groups: Vec<&[Parsed<'_>]> = namesakes.chunk_by(are_twins).collect();
        for (index, twins) in groups.iter().enumerate() {
            let neighbours = [index.wrapping_sub(1), index + 1].map(|index| groups.get(index));
            let common = neighbours.iter().flatten().map(|other| other[0].common_end(&twins[0]));
            let components = common.max().unwrap_or(0) + 1;
            let differences = distinguishing_lists(twins).into_iter().zip(unique_words(twins));
            for (Parsed { name, .. }, (lists, word)) in twins.iter().zip(differences) {
                let has_twins = twins.len() > 1;
                let is_unique = fingerprints[&short_fingerprint(name)] == 1;
                let fingerprint_digits =
                    if is_unique { SHORT_FINGERPRINT } else { LONG_FINGERPRINT };
                let difference =
                    Difference { components, has_twins, lists, word, fingerprint_digits };
                self.differences.insert((*name).to_owned(), difference);
            }
        }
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
        let forms = self.forms(name, &components);
        let widths = forms
            .iter()
            .map(|form| form.spell(&components, form.latest_start.min(with_type)).width());
        widths.min().unwrap_or(usize::MAX).min(name.width())
    }

    fn abbreviate(&self, name: &str, components: &[Component<'_>], width: usize) -> String {
        if has_callers(name) {
            return self.abbreviate_context(name, width);
        }
        let earliest_start = components.len().saturating_sub(MAX_COMPONENTS);
        let longest_fitting = |form: &Form<'_>, width: usize| {
            let mut texts =
                (earliest_start..=form.latest_start).map(|at| form.spell(components, at));
            texts.find(|text| text.width() <= width)
        };
        let forms = self.forms(name, components);
        if let Some(text) = forms.iter().find_map(|form| longest_fitting(form, width)) {
            return text;
        }

        let named = last_named(components);
        let bare = Form { latest_start: named, lists: Vec::new(), hint: None };
        let shorten_bare = |width| {
            let cut = || {
                cut_identifier(&bare.spell(components, named), &components[named].identifier, width)
            };
            longest_fitting(&bare, width).unwrap_or_else(cut)
        };
        let text = shorten_bare(width);
        let digits = match self.differences.get(name) {
            Some(difference) => difference.fingerprint_digits,
            None if self.is_ambiguous_cut(&text) => SHORT_FINGERPRINT,
            None => return text,
        };
        // A fingerprint must not take up most of the room.
        if width < 2 * (digits + 1) {
            return text;
        }
        format!("{}#{}", shorten_bare(width - digits - 1), &fingerprint(name)[..digits])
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

    /// The ways to spell a name that tell it from the others without a fingerprint, best first.
    fn forms(&self, name: &str, components: &[Component<'_>]) -> Vec<Form<'_>> {
        let difference = self.differences.get(name);
        let last = components.len() - 1;
        let needed = difference.map_or(1, |difference| difference.components);
        let latest_start = last_named(components).min(components.len().saturating_sub(needed));

        let mut forms = Vec::new();
        let Some(Difference { lists, word, .. }) = difference.filter(|it| it.has_twins) else {
            if !components[last].is_closure() {
                forms.push(Form {
                    latest_start: 0,
                    lists: vec![List::Parameters(last)],
                    hint: None,
                });
            }
            forms.push(Form { latest_start, lists: Vec::new(), hint: None });
            return forms;
        };
        // Rust's `<Type as Trait>` has no place for the modules before the type.
        let hides_needed = |&list: &List| matches!(list, List::Arguments(at) if components[at].is_qualified_type && at > latest_start);
        if let Some(first) = lists.first().filter(|_| !lists.iter().any(hides_needed)) {
            let latest_start = latest_start.min(first.component());
            forms.push(Form { latest_start, lists: lists.clone(), hint: None });
        }
        if let Some(word) = word {
            let has_word = |it: &Component<'_>| words(it.arguments).any(|other| other == word);
            let list = match components.iter().rposition(has_word) {
                Some(component) => List::Arguments(component),
                None if words(components[last].parameters).any(|other| other == word) => {
                    List::Parameters(last)
                }
                None => List::Arguments(last),
            };
            let latest_start = latest_start.min(list.component());
            forms.push(Form { latest_start, lists: Vec::new(), hint: Some((list, word)) });
        }
        forms
    }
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

/// The index of the last component that is no closure, since a closure means nothing without the
/// function around it.
fn last_named(components: &[Component<'_>]) -> usize {
    components.iter().rposition(|component| !component.is_closure()).unwrap_or(0)
}

/// For each twin, the lists in which the twins differ, or none if these do not tell it apart.
fn distinguishing_lists(twins: &[Parsed<'_>]) -> Vec<Vec<List>> {
    let count = twins[0].components.len();
    let text = |twin: &Parsed<'_>, list: List| compact(list.text(&twin.components));
    let differs = |&list: &List| {
        let first = text(&twins[0], list);
        twins[1..].iter().any(|twin| text(twin, list) != first)
    };
    let differing = |list: fn(usize) -> List| (0..count).map(list).filter(differs).collect();
    let arguments: Vec<List> = differing(List::Arguments);
    let parameters: Vec<List> = differing(List::Parameters);
    let mut both = [arguments.clone(), parameters.clone()].concat();
    both.sort_by_key(|list| list.component());

    let mut chosen = vec![Vec::new(); twins.len()];
    for lists in [arguments, parameters, both] {
        let key = |twin| lists.iter().map(|&list| text(twin, list)).collect::<Vec<_>>();
        let keys: Vec<Vec<String>> = twins.iter().map(key).collect();
        let counts = count_each(&keys);
        for (choice, key) in chosen.iter_mut().zip(&keys) {
            // A list that is left out matches any, so an empty one tells nothing.
            let is_unique = counts[key] == 1 && key.iter().all(|list| !list.is_empty());
            if choice.is_empty() && is_unique {
                choice.clone_from(&lists);
            }
        }
    }
    chosen
}

/// For each twin, the first word in it that no other twin has.
fn unique_words(twins: &[Parsed<'_>]) -> Vec<Option<String>> {
    if twins.len() == 1 {
        return vec![None];
    }
    let distinct = twins.iter().flat_map(|twin| words(twin.name).collect::<BTreeSet<_>>());
    let counts = count_each(distinct);
    let unique =
        |twin: &Parsed<'_>| words(twin.name).find(|word| counts[word] == 1).map(Into::into);
    twins.iter().map(unique).collect()
}

fn count_each<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> FxHashMap<T, usize> {
    let mut counts = FxHashMap::default();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

/// A way to spell a name, from any component up to `latest_start` on.
struct Form<'a> {
    latest_start: usize,
    /// The lists that are shown, in their compact form.
    lists: Vec<List>,
    /// A list and a word that stands for it, as in `sort<…Order…>` or `search(…long…)`.
    hint: Option<(List, &'a str)>,
}

impl Form<'_> {
    fn spell(&self, components: &[Component<'_>], start: usize) -> String {
        let mut text = String::new();
        for (index, component) in components.iter().enumerate().skip(start) {
            let shows_arguments = self.lists.contains(&List::Arguments(index));
            if shows_arguments && component.is_qualified_type {
                text = compact(component.arguments);
                continue;
            }
            if index > start {
                text.push_str(component.separator);
            }
            text.push_str(&component.identifier);
            let mut arguments =
                if shows_arguments { compact(component.arguments) } else { String::new() };
            if let Some((list, word)) = self.hint.filter(|(list, _)| list.component() == index) {
                arguments = match list {
                    List::Arguments(_) => format!("<{ELLIPSIS}{word}{ELLIPSIS}>"),
                    List::Parameters(_) => format!("({ELLIPSIS}{word}{ELLIPSIS})"),
                };
            }
            // Without a space, `operator<` and its arguments would read as `operator<<`.
            if text.ends_with('<') && arguments.starts_with('<') {
                text.push(' ');
            }
            text.push_str(&arguments);
            if self.lists.contains(&List::Parameters(index)) {
                text.push_str(&compact(component.parameters));
            }
        }
        text
    }
}

/// Shortens one name, with no regard to any other.
pub fn shorten_name(name: &str, width: usize) -> String {
    Shortener::default().shorten(name, width)
}

/// Gives up leading folders, and then the start of the file's name.
pub fn shorten_path(path: &str, width: usize) -> String {
    if path.width() <= width {
        return path.to_owned();
    }
    let kept: usize =
        fitting(path.chars().rev(), width.saturating_sub(1)).map(char::len_utf8).sum();
    let end = &path[path.len() - kept..];
    let file_name = path.rsplit('/').next().unwrap_or(path);
    match end.find('/').filter(|&slash| end.len() - slash > file_name.len() + 1) {
        Some(slash) => format!("{ELLIPSIS}{}", &end[slash..]),
        None if file_name.width() <= width => file_name.to_owned(),
        None => format!("{ELLIPSIS}{end}"),
    }
}

/// Gives up the end of `text`.
pub fn shorten_text(text: &str, width: usize) -> String {
    match width {
        _ if text.width() <= width => text.to_owned(),
        0 => String::new(),
        _ => fitting(text.chars(), width - 1).chain([ELLIPSIS]).collect(),
    }
}

/// As many of `chars` as fit in `width` columns.
fn fitting(chars: impl Iterator<Item = char>, width: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    chars.take_while(move |c| {
        used += c.width().unwrap_or(1);
        used <= width
    })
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
