use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::binary::{Binding, ElfAddress, Extent, SymbolsBuilder};
use crate::source::InlineSource;
use stacks::{Index, Scope};

const BLOCK: u8 = 0x80;
const CALL: u8 = 0x82;
const SYMBOLS: [(&str, u64); 4] =
    [("host", 0x100), ("host.cold", 0x200), ("twin", 0x300), ("twin", 0x400)];

fn guid(name: &str) -> [u8; 8] {
    guid_of(name).to_le_bytes()
}

fn node(name: &str, probes: &[&[u8]], children: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = [&guid(name)[..], &[probes.len() as u8, children.len() as u8]].concat();
    bytes.extend(probes.concat());
    for (call_site, child) in children {
        bytes.push(*call_site);
        bytes.extend(child);
    }
    bytes
}

fn sentinel(symbol: &str) -> Vec<u8> {
    [&[0, 0x20], &guid(symbol)[..]].concat()
}

fn descriptors() -> Vec<u8> {
    let record = |name: &str| {
        [&guid(name)[..], &7_u64.to_le_bytes(), &[name.len() as u8], name.as_bytes()].concat()
    };
    ["host", "inner", "twin"].map(record).concat()
}

/// `host`, with `inner` and a function without a descriptor inlined, and its cold part.
fn section() -> Vec<u8> {
    let nameless = node("nameless", &[&[1, BLOCK, 0]], &[]);
    let inner = node("inner", &[&[1, BLOCK, 0x78], &[3, CALL | 0x40, 4, 9]], &[]);
    let hot = node("host", &[&[1, BLOCK, 4], &[2, BLOCK, 12]], &[(5, inner), (6, nameless)]);
    [hot, node("host", &[&sentinel("host.cold"), &[4, BLOCK, 0]], &[])].concat()
}

fn decode(section: &[u8], descriptors: &[u8]) -> Result<ProbeTable, Error> {
    ProbeTable::decode(section, descriptors, SYMBOLS.map(|(name, at)| (name, at..at + 0x20)))
}

/// The chain of each address, and then the problems.
fn chains(section: &[u8], addresses: &[u64]) -> Vec<String> {
    let mut symbols = SymbolsBuilder::default();
    for (name, start) in SYMBOLS {
        symbols.add(name, ElfAddress(start), Extent::Size(0x20), Binding::Local);
    }
    let probes =
        Probes { table: &decode(section, &descriptors()).unwrap(), symbols: &symbols.finish() };
    let chains = probes.chains(&Vec::from_iter(addresses.iter().copied().map(ElfAddress)));
    let show = |scope: &Scope| match scope.location.index {
        Some(Index::Probe(id)) => format!("{}:{id}", scope.function.name),
        _ => scope.function.name.clone(),
    };
    let texts = chains.scopes.iter().map(|chain| Vec::from_iter(chain.iter().map(show)).join(" "));
    texts.chain(chains.problems).collect()
}

fn damage(section: &[u8], descriptors: &[u8]) -> String {
    decode(section, descriptors).unwrap_err().to_string()
}

#[test]
fn a_guid_is_the_start_of_the_md5_of_the_name() {
    assert_eq!(guid_of("main"), 0xDB95_6436_E78D_D5FA);
}

#[test]
fn deltas_run_in_file_order_from_the_symbol_or_the_sentinel() {
    let table = decode(&section(), &descriptors()).unwrap();
    let probes = table.probes_in(0..u64::MAX).iter().map(|p| (p.address, p.id, p.discriminator));
    let expected =
        [(0x104, 1, 0), (0x108, 1, 0), (0x10c, 3, 9), (0x10c, 1, 0), (0x110, 2, 0), (0x200, 4, 0)];
    assert_eq!(Vec::from_iter(probes), expected);
}

#[test]
fn an_instruction_belongs_to_the_last_probe_before_it_and_a_call_to_its_own() {
    let chains = chains(&section(), &[0x100, 0x107, 0x108, 0x10f, 0x110, 0x180, 0x204, 0x300]);
    let expected =
        ["host", "host:1", "host:5 inner:1", "host:5 inner:3", "host:2", "", "host:4", ""];
    assert_eq!(chains, expected);
}

#[test]
fn a_function_without_a_descriptor_is_named_after_its_guid() {
    let section = node("host", &[], &[(6, node("main", &[&[1, BLOCK, 0]], &[]))]);
    assert_eq!(chains(&section, &[0x100]), ["host:6 0xdb956436e78dd5fa:1"]);
}

#[test]
fn an_absolute_address_is_the_origin_of_later_trees_too() {
    let absolute = [&[1, 0], &0x110_u64.to_le_bytes()[..]].concat();
    let section = [node("host", &[&absolute], &[]), node("twin", &[&[2, BLOCK, 0xf0, 0x03]], &[])];
    assert_eq!(chains(&section.concat(), &[0x110, 0x300]), ["host:1", "twin:2"]);
}

#[test]
fn same_named_functions_get_their_trees_in_order() {
    let section = [1, 2].map(|id| node("twin", &[&[id, BLOCK, 0]], &[])).concat();
    assert_eq!(chains(&section, &[0x300, 0x400]), ["twin:1", "twin:2"]);
}

#[test]
fn a_copy_whose_call_site_was_not_recorded_stays_in_its_host() {
    let inner = node("inner", &[&sentinel("host"), &[1, BLOCK, 4]], &[]);
    let section = [inner, node("host", &[&[1, BLOCK, 0]], &[])].concat();
    let advice = "its pseudo probes do not say where functions were inlined; compile with -g";
    assert_eq!(chains(&section, &[0x100, 0x104]), ["host:1", "host inner:1", advice]);
}

#[test]
fn probes_outside_their_symbol_are_counted() {
    let section = [
        node("host", &[&[1, BLOCK, 0], &[2, BLOCK, 0x30]], &[]),
        node("stripped", &[&[1, BLOCK, 0]], &[]),
    ];
    let lines = chains(&section.concat(), &[0x11f]);
    assert_eq!(lines[0], "host:1");
    assert!(lines[1].starts_with("2 of its pseudo probes lie in no symbol"), "{lines:?}");
}

#[test]
fn damage_is_named_with_its_place() {
    let (whole, names) = (section(), descriptors());
    assert_eq!(
        damage(&whole[..whole.len() - 1], &names),
        "section .pseudo_probe is damaged: the record at offset 0x30 is cut short"
    );
    assert_eq!(
        damage(&whole, &names[..30]),
        "section .pseudo_probe_desc is damaged: the record at offset 0x15 is cut short"
    );
    assert!(damage(&node("host", &[&[1, 0x87, 0]], &[]), &[]).ends_with("unknown type 7"));
    assert!(damage(&[0xff; 40], &[]).ends_with("a number that is too large"));
    assert!(damage(&[0; 40], &[]).ends_with("whose GUID is zero"));
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| (0..depth).fold(node("f", &[], &[]), |f, _| node("f", &[], &[(1, f)]));
    assert!(decode(&nested(MAX_INLINE_DEPTH), &[]).is_ok());
    assert!(damage(&nested(MAX_INLINE_DEPTH + 1), &[]).ends_with("limit of 1000 inlined calls"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn a_mutated_section_is_refused_or_gives_no_code_to_another_real_function(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = section();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        if decode(&bytes, &descriptors()).is_ok() {
            let addresses = Vec::from_iter((0x100..0x120).chain(0x200..0x220));
            for chain in &chains(&bytes, &addresses)[..addresses.len()] {
                prop_assert!(chain.is_empty() || chain.starts_with("host"), "{chain}");
            }
        }
    }
}
