//! Probes as the source of inline chains.

use std::fs;
use std::ops::Range;

use inlinegrind_tests::{command, piped, stdout_of};
use object::{Object, ObjectSection};
use tempfile::tempdir;

use crate::{convert, convert_with, error_of, file};

pub(crate) fn nested() -> Vec<u8> {
    fs::read(file("nested")).unwrap()
}

pub(crate) fn section(image: &[u8], name: &str) -> Range<usize> {
    let elf = object::File::parse(image).unwrap();
    let (start, size) = elf.section_by_name(name).unwrap().file_range().unwrap();
    start as usize..(start + size) as usize
}

/// `image` without a section, for all that a reader can tell.
pub(crate) fn without(mut image: Vec<u8>, name: &str) -> Vec<u8> {
    let (names, wanted) = (section(&image, ".shstrtab"), format!("{name}\0"));
    let at = image[names.clone()].windows(wanted.len()).position(|w| w == wanted.as_bytes());
    image[names.start + at.unwrap()] = b'_';
    image
}

#[test]
fn the_inline_report_shows_guids_hashes_and_call_site_probes() {
    let profile = stdout_of(convert("nested").arg("--pseudo-probes"));
    let report = piped(command("callgrind-report").arg("--inlines"), profile).stdout;
    let report = String::from_utf8(report).unwrap();
    let last_columns = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        words[words.len() - 3..].join(" ")
    };
    let copies = report.lines().filter(|line| line.contains("rounds") || line.contains("scramble"));
    // The tree of `work` in bolt22.yaml.
    let rounds = |site| format!("{site} 0x033715cdb0ee2206 0x00010018fade8ef8");
    let scramble = "5 0x1d00bc9e50e65506 0x00000010e852da94";
    assert_eq!(
        Vec::from_iter(copies.map(last_columns)),
        [&rounds(5), scramble, &rounds(7), scramble]
    );
}

#[test]
fn probes_serve_unasked_only_where_there_is_no_dwarf() {
    let folder = tempdir().unwrap();
    let asked = stdout_of(convert("nested").arg("--pseudo-probes"));
    let bare = without(nested(), ".debug_info");
    assert_eq!(stdout_of(&mut convert_with(folder.path(), &bare)), asked);
    assert!(asked.contains("guid=") && !stdout_of(&mut convert("nested")).contains("guid="));
}

#[test]
fn probes_and_dwarf_agree_on_the_cost_of_real_functions_and_on_what_is_inlined() {
    let folded = |flags: &[&str]| stdout_of(convert("nested").args(["--to", "folded"]).args(flags));
    let by_probes = folded(&["--pseudo-probes", "--inline", "caller"]);
    assert_eq!(by_probes, folded(&["--inline", "caller"]));
    let by_probes = folded(&["--pseudo-probes"]);
    let deepest = "main;work;rounds(unsigned long, int)_[i];scramble(unsigned long)_[i] ";
    assert!(by_probes.contains(deepest) && folded(&[]).contains(deepest));
    insta::assert_snapshot!(by_probes);
}

#[test]
fn a_guid_without_a_descriptor_keeps_its_cost() {
    let folder = tempdir().unwrap();
    let flags = ["--pseudo-probes", "--to", "folded"];
    let named = stdout_of(convert("nested").args(flags));
    let image = without(nested(), ".pseudo_probe_desc");
    let nameless = stdout_of(convert_with(folder.path(), &image).args(flags));
    let expected = named
        .replace("rounds(unsigned long, int)", "0x033715cdb0ee2206")
        .replace("scramble(unsigned long)", "0x1d00bc9e50e65506");
    let sorted =
        |text: &str| std::collections::BTreeSet::from_iter(text.lines().map(str::to_owned));
    assert_eq!(sorted(&nameless), sorted(&expected));
}

#[test]
fn a_damaged_section_is_an_error_wherever_probes_are_needed() {
    let folder = tempdir().unwrap();
    for name in [".pseudo_probe", ".pseudo_probe_desc"] {
        let mut image = nested();
        let bytes = section(&image, name);
        image[bytes].fill(0xff);
        for flags in [&["--pseudo-probes"][..], &["--to", "llvm-profile"]] {
            let message = error_of(convert_with(folder.path(), &image).args(flags));
            assert!(message.contains(&format!("section {name} is damaged")), "{message}");
        }
    }
}
