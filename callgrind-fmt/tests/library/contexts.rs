//! The names and graphs of Valgrind's `--separate-callers`.

use std::collections::BTreeMap;

use callgrind_fmt::{Contexts, Profile, Reader};

const HEADER: &str = "creator: callgrind-3.19.0\npositions: instr line\nevents: Ir\n";

fn read(body: &str, contexts: Contexts) -> Profile {
    let text = format!("{HEADER}{body}");
    let total = Reader::new().read(text.as_bytes()).unwrap().0.totals().get(0).unwrap();
    let text = format!("{text}totals: {total}\n");
    Reader::new().contexts(contexts).read(text.as_bytes()).unwrap().0
}

/// The cost of each stack, as `name@address` from the outside in. `~` marks shared cost.
fn stacks(body: &str) -> BTreeMap<String, i64> {
    let profile = read(body, Contexts::Unfold);
    let table = profile.parts()[0].stacks().unwrap();
    let mut costs = BTreeMap::new();
    for (row, values) in table.rows().filter(|(row, _)| !table.labels(row.labels).counts_calls()) {
        let frames = table.frames_of(row.stack);
        let mut names = Vec::from_iter(
            frames.map(|it| format!("{}@{}", profile.symbols()[it.routine].name, it.address)),
        );
        names.reverse();
        let mark = if table.labels(row.labels).is_shared() { "~" } else { "" };
        costs.insert(format!("{mark}{}", names.join(" ")), values.get(0).unwrap());
    }
    costs
}

fn expected<const N: usize>(costs: [(&str, i64); N]) -> BTreeMap<String, i64> {
    costs.into_iter().map(|(stack, cost)| (stack.to_owned(), cost)).collect()
}

#[test]
fn apostrophes_within_names_stay() {
    for name in
        ["<&'a T as Debug>::fmt", "foldl'", "f::'lambda'()", "operator<", "F<fn(&'a u8) -> &'b u8>"]
    {
        let body = |[outer, deeper, leaf]: [String; 3]| {
            format!(
                "fn=main\ncfn={outer}\ncalls=1 10 1\n1 1 12\nfn={outer}\n10 1 3\n\
                 cfn={deeper}\ncalls=1 10 1\n11 1 9\nfn={deeper}\n10 1 4\n\
                 cfn={leaf}\ncalls=2 20 1\n12 1 5\nfn={leaf}\n20 1 5\n"
            )
        };
        let contexts =
            [format!("{name}'main"), format!("{name}'2'main"), format!("leaf'{name}'main")];
        let plain = [name.to_owned(), format!("{name}'2"), "leaf".to_owned()];
        assert_eq!(
            read(&body(contexts), Contexts::Join),
            read(&body(plain.clone()), Contexts::Keep)
        );
        assert_eq!(
            read(&body(plain.clone()), Contexts::Unfold),
            read(&body(plain), Contexts::Keep)
        );
    }
}

#[test]
fn sites_that_lead_to_one_context_share_it_by_their_totals() {
    let body = "fn=main\n1 1 7\ncfn=f'main\ncalls=1 10 1\n2 1 100\ncfn=f'main\ncalls=1 10 1\n3 1 300\n\
                fn=f'main\n10 1 40\n11 1 360\n";
    let shares = [
        ("main@1", 7),
        ("~main@2 f@10", 10),
        ("~main@2 f@11", 90),
        ("~main@3 f@10", 30),
        ("~main@3 f@11", 270),
    ];
    assert_eq!(stacks(body), expected(shares));
}

#[test]
fn functions_of_one_name_keep_their_own_instructions() {
    let body = "fn=main\ncfn=push'main\ncalls=1 10 1\n2 1 100\ncfn=push'main\ncalls=1 20 1\n3 1 300\n\
                fn=push'main\n10 1 100\n20 1 300\n";
    assert_eq!(stacks(body), expected([("main@2 push@10", 100), ("main@3 push@20", 300)]));
}

#[test]
fn a_cut_context_is_shared_between_its_callers() {
    let body = "fn=main\ncfn=a'main\ncalls=1 10 1\n1 1 10\ncfn=b'main\ncalls=1 20 1\n2 1 30\n\
                fn=a'main\ncfn=c'a\ncalls=1 30 1\n10 1 10\nfn=b'main\ncfn=c'b\ncalls=1 30 1\n20 1 30\n\
                fn=c'a\ncfn=d'c\ncalls=1 40 1\n30 1 10\nfn=c'b\ncfn=d'c\ncalls=1 40 1\n30 1 30\n\
                fn=d'c\n40 1 40\n";
    let shares = [("~main@1 a@10 c@30 d@40", 10), ("~main@2 b@20 c@30 d@40", 30)];
    assert_eq!(stacks(body), expected(shares));
}

#[test]
fn many_sites_at_each_depth_give_a_bounded_number_of_stacks() {
    // A hundred sites at each of four depths make 10^8 paths.
    let (mut body, mut name) = (String::new(), "f0".to_owned());
    for depth in 1..=4 {
        let callee = format!("f{depth}'{name}");
        body += &format!("fn={name}\n");
        for site in 0..100 {
            body += &format!(
                "cfn={callee}\ncalls=1 {depth}00 1\n{}{site:02} 1 {}\n",
                depth - 1,
                1u64 << 40
            );
        }
        name = callee;
    }
    body += &format!("fn={name}\n400 1 {}\n", 100u64 << 40);
    let profile = read(&body, Contexts::Unfold);
    assert!(profile.parts()[0].stacks().unwrap().rows().len() < 200_000);
    assert!(profile.parts()[0].calls().skip(100).all(|(_, cost)| cost.get(0) == Some(1 << 40)));
}

#[test]
fn other_profilers_names_are_left_alone() {
    let text = "events: Ir\nfn=a\n1 1\nfn=b'a\n1 1\n";
    let read = |contexts| Reader::new().contexts(contexts).read(text.as_bytes()).unwrap().0;
    assert_eq!(read(Contexts::Join), read(Contexts::Keep));
}

#[test]
fn the_lines_of_a_deep_context_share_its_callers() {
    // Spelled out one by one, these stacks would hold half a million frames.
    let (depth, lines) = (500, 1000);
    let (mut body, mut name) = (String::new(), "f0".to_owned());
    for level in 1..depth {
        let callee = format!("f{level}'{name}");
        body += &format!(
            "fn={name}\ncfn={callee}\ncalls=1 {level}0000 1\n{}0000 1 {lines}\n",
            level - 1
        );
        name = callee;
    }
    body += &format!("fn={name}\n{}0000 1 0\n{}", depth - 1, "+1 1 1\n".repeat(lines));
    let profile = read(&body, Contexts::Unfold);
    assert_eq!(profile.totals().get(0), Some(lines as i64));
    assert_eq!(profile.parts()[0].stacks().unwrap().tree().stack_count(), 1 + depth + lines);
}
