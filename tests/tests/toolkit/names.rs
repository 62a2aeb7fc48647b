//! Short names, and tables that fit their width.

use std::collections::BTreeSet;

use callgrind_fmt::{Grouping, Reader, Summary};
use insta::assert_snapshot;
use stacks::shorten::Shortener;

use crate::Folder;

/// Names as demanglers, GCC's debug info, JFR and Go spell them.
const NAMES: [&str; 32] = [
    "perf_event_task_tick_and_adjust_frequency",
    "perf_event_task_tick_and_adjust_period",
    "std::map<std::basic_string<char>, std::vector<shop::Order>, std::less<void> >::operator[](std::basic_string<char> const&)",
    "std::vector<shop::Order, std::allocator<shop::Order> >::push_back(shop::Order const&)",
    "std::vector<shop::Item, std::allocator<shop::Item> >::push_back(shop::Item const&)",
    "void std::__introsort_loop<__gnu_cxx::__normal_iterator<shop::Order*> >(long)",
    "void std::__introsort_loop<__gnu_cxx::__normal_iterator<shop::Item*> >(long)",
    "shop::detail::Box<std::pair<int, long>, std::tuple<char, char, char> >::heavy() const",
    "shop::physics::integrator::step(int)",
    "shop::physics::integrator::step(double)",
    "shop::physics::integrator::step(double) [clone .cold]",
    "bool shop::operator< <shop::Item>(shop::Item const&, shop::Item const&)",
    "bool shop::operator< <shop::Order>(shop::Order const&, shop::Order const&)",
    "shop::sort_orders(std::vector<shop::Order>&)::{lambda(shop::Order const&)#1}::operator()(shop::Order const&) const",
    "shop::sort_orders(std::vector<shop::Order>&)::{lambda(shop::Order const&)#2}::operator()(shop::Order const&) const",
    "<shop::cart::Cart<T> as core::fmt::Debug>::fmt",
    "<shop::cart::Cart<T> as core::fmt::Display>::fmt",
    "<store::basket::Cart<T> as core::fmt::Display>::fmt",
    "core::ops::function::impls::<impl core::ops::function::FnMut<A> for &F>::call_mut",
    "shop::cart::checkout::total::{{closure}}",
    "shop::first_module_with_a_long_name::nested::run",
    "shop::other_module_with_a_long_name::nested::run",
    "com.example.shop.json.deserializers.OrderDeserializer.readNode(JsonParser, Context)",
    "com.example.shop.json.deserializers.OrderDeserializer.<init>(Context)",
    "example.org/shop/internal/cart.(*Cart).Total",
    "handle_softirqs",
    "com.example.shop.index.Tree.binarySearch(long, Long[], int, int, int)",
    "com.example.shop.index.Tree.binarySearch(Object, Object, int, int)",
    "RegExp:^(?:[a-z0-9._%+-]+)@(?:[a-z0-9-]+\\.)+[a-z]{2,}$",
    "shop::warehouse::restock(shop::Item const&)",
    "shop::warehouse::restock(shop::Item const&)'shop::checkout::commit()'shop::serve()'main",
    "shop::warehouse::restock(shop::Item const&)'shop::checkout::commit()'shop::replay()'main",
];

/// A profile in which `main` calls each of the names from a line of its own.
fn profile_text() -> String {
    let mut text = "cmd: ./shop --orders a-rather-long-argument --items another-long-argument\n\
                    event: cpu_clock_u : cpu-clock:u\nevents: cpu_clock_u Samples\n\
                    ob=/opt/shop/libexec/shop-server\nfl=/opt/shop/src/checkout/pricing.cc\n"
        .to_owned();
    for (line, name) in (1..).zip(NAMES) {
        let cost = format!("{} {line}", line * 27_375_000);
        text += &format!(
            "fn=main\ncfn={name}\ncalls={line} 1\n{line} {cost}\nfn={name}\n{line} {cost}\n"
        );
    }
    text
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("shop.out", profile_text());
    folder
}

#[test]
fn tables() {
    assert_snapshot!(folder().transcript(&[
        "report shop.out --width 100",
        "report shop.out --width 70",
        "report shop.out --width 80 --raw --top 2",
        "report shop.out --top 4",
        "report depths.out --width 60",
        "report inlined.out --width 48",
        "report inlined.out --width 60 --inlines",
        "report shop.out --width 80 --calls push_back",
        "report shop.out --width 80 --calls std::map::operator[]",
        "report shop.out --width 80 --calls Box::heavy --sort cpu-clock:u",
    ]));
}

#[test]
fn every_short_name_differs_and_finds_its_function() {
    let (profile, _) = Reader::new().read(profile_text().as_bytes()).unwrap();
    let summary = Summary::new(&profile, Grouping::Function).unwrap();
    let shortener = Shortener::new(NAMES);
    for width in 24..130 {
        let shown = NAMES.map(|name| shortener.shorten(name, width));
        assert_eq!(BTreeSet::from_iter(&shown).len(), NAMES.len(), "{shown:#?}");
        for (short, full) in shown.iter().zip(NAMES) {
            let found = summary.find(short).map(|entry| entry.name.to_string());
            assert_eq!(found, Ok(full.to_owned()), "`{short}` at {width} columns");
        }
    }
}

#[test]
fn no_line_passes_the_width() {
    let folder = folder();
    for width in [24, 41, 60, 100] {
        for view in [
            "shop.out",
            "shop.out --by line",
            "shop.out --by file",
            "shop.out --calls main",
            "shop.out --source main",
            "depths.out --show all",
            "inlined.out --source",
            "inlined.out --asm digest",
            "inlined.out --asm mix",
            "inlined.out --inlines",
        ] {
            let text = folder.stdout(&format!("report {view} --width {width}"));
            assert!(text.lines().count() > 3);
            assert!(text.lines().all(|line| line.chars().count() <= width), "{view}:\n{text}");
        }
    }
}
