//! pprof profiles that are put together field by field.

use std::fs;
use std::path::Path;

use inlinegrind_tests::{by_stack, command, root, stdout_of};
use object::{Object, ObjectSegment};
use stacks::{Frame, Function, Scope, Stacks};

use crate::{by_label, decompress, import, import_with_warnings, read, run};

const PROGRAM: &str = "ranking";
const TO_FOLDED: [&str; 2] = ["--to", "folded"];

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

/// A message whose fields are all numbers, each with its tag.
pub(crate) fn numbers(fields: &[(u64, u64)]) -> Vec<u8> {
    fields.iter().flat_map(|&(tag, number)| [varint(tag << 3), varint(number)].concat()).collect()
}

pub(crate) fn field(tag: u64, body: &[u8]) -> Vec<u8> {
    [&varint(tag << 3 | 2), &varint(body.len() as u64), body].concat()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A profile of `samples`. Its strings are numbered from 3.
pub(crate) struct Encoder {
    pub(crate) bytes: Vec<u8>,
    strings: u64,
}

impl Encoder {
    pub(crate) fn new() -> Self {
        let mut encoder = Self { bytes: field(6, b""), strings: 0 };
        let sample_type = numbers(&[(1, encoder.string("samples")), (2, encoder.string("count"))]);
        encoder.bytes.extend(field(1, &sample_type));
        encoder
    }

    pub(crate) fn string(&mut self, text: &str) -> u64 {
        self.bytes.extend(field(6, text.as_bytes()));
        self.strings += 1;
        self.strings
    }

    /// Adds a location with these functions, outermost first.
    pub(crate) fn location(&mut self, id: u64, names: &[&str]) {
        let mut location = numbers(&[(1, id)]);
        for name in names.iter().rev() {
            let name = self.string(name);
            self.bytes.extend(field(5, &numbers(&[(1, name), (2, name)])));
            location.extend(field(4, &numbers(&[(1, name)])));
        }
        self.bytes.extend(field(4, &location));
    }

    /// Adds a sample in these locations, outermost first.
    pub(crate) fn sample(&mut self, locations: &[u64], value: u64, labels: &[Vec<u8>]) {
        let mut sample =
            field(1, &Vec::from_iter(locations.iter().rev().flat_map(|&id| varint(id))));
        sample.extend(numbers(&[(2, value)]));
        sample.extend(labels.iter().flat_map(|label| field(3, label)));
        self.bytes.extend(field(2, &sample));
    }
}

/// `parse` went from 10 samples to 12, and `print` from 5 to 4. The total grew by only 1.
#[test]
fn a_profile_with_a_base_subtracted_shows_its_sides_and_is_written_back_whole() {
    let totals = |bytes: &[u8]| {
        let stacks = read(bytes).stacks;
        let totals = stacks.events().iter().zip(stacks.totals().unwrap());
        Vec::from_iter(totals.map(|(event, total)| format!("{} {}", event.name, total.unwrap())))
    };
    let profile = |samples: &[(u64, i64)], is_labelled: bool| {
        let mut profile = Encoder::new();
        profile.location(1, &["parse"]);
        profile.location(2, &["print"]);
        let base = [numbers(&[(1, profile.string("pprof::base")), (2, profile.string("true"))])];
        for &(location, value) in samples {
            let labels: &[_] = if is_labelled && value < 0 { &base } else { &[] };
            profile.sample(&[location], value.cast_unsigned(), labels);
        }
        profile.bytes
    };
    let diff_base = profile(&[(1, 12), (2, 4), (1, -10), (2, -5)], true);
    assert_eq!(totals(&diff_base), ["Samples_new 16", "Samples_base 15", "Samples 1"]);
    let base = profile(&[(1, 2), (2, -1)], false);
    assert_eq!(totals(&base), ["Samples_gained 2", "Samples_lost 1", "Samples 1"]);
    assert_eq!(totals(&run(&diff_base, &["--to=pprof"]).stdout), totals(&diff_base));
}

fn with_dropped_frames(drop: &str) -> Vec<u8> {
    let mut profile = Encoder::new();
    let locations: [&[&str]; 6] = [
        &["main"],
        &["malloc(unsigned long)"],
        &["mmap"],
        &["grow", "new_block"],
        &["new_kept"],
        &["remalloc"],
    ];
    for (id, names) in (1..).zip(locations) {
        profile.location(id, names);
    }
    let stacks: [&[u64]; 5] = [&[1, 2, 3], &[1, 4, 3], &[1, 5, 3], &[2, 1, 2], &[1, 6]];
    for (value, stack) in (1..).zip(stacks) {
        profile.sample(stack, value, &[]);
    }
    let patterns = numbers(&[(7, profile.string(drop)), (8, profile.string("new_kept"))]);
    [profile.bytes, patterns].concat()
}

#[test]
fn dropped_frames_take_their_callees_with_them() {
    assert_eq!(
        import(with_dropped_frames("malloc|new_.*"), &TO_FOLDED),
        "main 1\nmain;grow 2\nmain;new_kept;mmap 3\nmain;remalloc 5\nmalloc(unsigned long);main 4\n"
    );
    let (folded, warning) = import_with_warnings(with_dropped_frames("[a"), &TO_FOLDED);
    assert!(
        folded.contains("main;malloc(unsigned long);mmap 1") && warning.contains("`drop_frames`"),
        "{warning}"
    );
}

#[test]
#[ignore = "needs go"]
fn pprof_drops_the_same_frames() {
    let profile = tempfile::NamedTempFile::new().unwrap();
    fs::write(&profile, with_dropped_frames("malloc|new_.*")).unwrap();
    let traces = crate::pprof::go_pprof(profile.path(), &["-traces", "-symbolize=none"]);
    let ours = crate::import_file(profile.path(), &TO_FOLDED);
    assert_eq!(crate::parse_folded(&ours), crate::pprof::parse_traces(&traces));
}

#[test]
fn other_profilers_labels_name_the_thread_and_numbers_keep_their_unit() {
    let mut profile = Encoder::new();
    profile.location(1, &["$app@list:map/2"]);
    let labels = [
        numbers(&[(1, profile.string("thread name")), (2, profile.string("pool-1"))]),
        numbers(&[(1, profile.string("thread id")), (3, 77)]),
        numbers(&[(1, profile.string("size")), (3, 4096), (4, profile.string("bytes"))]),
    ];
    profile.sample(&[1], 3, &labels);
    assert_eq!(import(&profile.bytes, &TO_FOLDED), "$app@list:map/2 3\n");

    let describe = |labels: &stacks::Labels| {
        format!("{}, {}", labels.thread.as_ref().unwrap(), String::from_iter(labels.values("size")))
    };
    for bytes in [run(&profile.bytes, &["--to", "pprof"]).stdout, profile.bytes] {
        assert_eq!(
            by_label(&read(bytes).stacks, "Samples", describe),
            [("pool-1 (77), 4096 bytes".to_owned(), 3)].into()
        );
    }
}

#[test]
fn the_program_is_the_first_mapping() {
    let mut stacks = Stacks::new(vec![callgrind_fmt::Event::new("Samples")]);
    for (path, value) in
        [("[kernel.kallsyms]", 90), ("/lib/libc.so.6", 50), ("/bin/sh", 1), ("/srv/app", 5)]
    {
        let scopes = vec![Scope::of(Function::new("f"))];
        let frame =
            stacks.add_frame(Frame::new(Some(stacks::Object::new(path).into()), None, scopes));
        stacks.add(&[frame], &[Some(value)]).unwrap();
    }
    let mut gzipped = Vec::new();
    converters::pprof::write(&stacks, &mut gzipped).unwrap();
    // The mappings' names are written in the order of the mappings.
    let text = String::from_utf8_lossy(&decompress(&gzipped)).into_owned();
    let first = ["[kernel", "/lib/libc", "/bin/sh", "/srv/app"]
        .into_iter()
        .min_by_key(|path| text.find(path).unwrap());
    assert_eq!(first, Some("/srv/app"));
}

/// The example's stacks within its program, and the same as a profile that has only addresses.
fn example_without_names(path: &Path, build_id: impl Fn(&[u8]) -> Vec<u8>) -> (Stacks, Vec<u8>) {
    const LOAD_ADDRESS: u64 = 0x5500_0000_0000;
    let folder = tempfile::tempdir().unwrap();
    let named = folder.path().join("named.pb.gz");
    stdout_of(
        command("perf-callgrind").args(["example/perf.data", "--to", "pprof", "-o"]).arg(&named),
    );
    let mut stacks = read(fs::read(named).unwrap()).stacks;
    let in_program =
        |frame: &Frame| frame.object.as_ref().is_some_and(|object| object.file_name() == PROGRAM);
    let is_kept: Vec<bool> = stacks.frames().iter().map(in_program).collect();
    stacks.rewrite_stacks(|stack| stack.retain(|id| is_kept[id.index()])).unwrap();

    let binary = fs::read(root().join("example").join(PROGRAM)).unwrap();
    let binary = object::File::parse(&*binary).unwrap();
    let offset_of = |address: u64| {
        let segment = binary
            .segments()
            .find(|it| (it.address()..it.address() + it.size()).contains(&address))
            .unwrap();
        address - segment.address() + segment.file_range().0
    };
    let mut profile = Encoder::new();
    let id = hex(&build_id(binary.build_id().unwrap().unwrap()));
    let (file, id) = (profile.string(path.to_str().unwrap()), profile.string(&id));
    let mapping = [
        (1, 1),
        (2, LOAD_ADDRESS + 0x100),
        (3, LOAD_ADDRESS + 0x10_0000),
        (4, 0x100),
        (5, file),
        (6, id),
    ];
    profile.bytes.extend(field(3, &numbers(&mapping)));
    for (id, frame) in (1..).zip(stacks.frames()).filter(|(_, frame)| in_program(frame)) {
        let address = LOAD_ADDRESS + offset_of(frame.address.unwrap());
        profile.bytes.extend(field(4, &numbers(&[(1, id), (2, 1), (3, address)])));
    }
    for (stack, values) in by_stack(&stacks).iter().filter(|(stack, _)| !stack.is_empty()) {
        let locations = Vec::from_iter(stack.iter().map(|id| id.index() as u64 + 1));
        profile.sample(&locations, values[0].unwrap() as u64, &[]);
    }
    (stacks, profile.bytes)
}

#[test]
fn addresses_get_the_inline_chains_that_the_recording_had() {
    let (named, profile) =
        example_without_names(&root().join("example").join(PROGRAM), <[u8]>::to_vec);
    let import = read(profile);
    let mut expected = crate::chains(&named, 0);
    expected.remove("");
    assert!(expected.keys().any(|stack| stack.contains('+')), "{expected:?}");
    assert_eq!((crate::chains(&import.stacks, 0), import.warnings), (expected, vec![]));
}

#[test]
fn a_binary_is_found_by_its_build_id_and_another_build_is_not_used() {
    let (_, moved) = example_without_names(Path::new("/srv/gone/app"), <[u8]>::to_vec);
    let (folded, warning) = import_with_warnings(&moved, &TO_FOLDED);
    assert!(
        folded.starts_with("[unknown in app]") && warning.contains("--binaries DIR"),
        "{warning}"
    );
    assert!(import(&moved, &["--to=folded", "--binaries=example"]).contains("_[i]"));

    let program = root().join("example").join(PROGRAM);
    let (_, rebuilt) = example_without_names(&program, |id| vec![0x11; id.len()]);
    let (folded, warning) = import_with_warnings(rebuilt, &TO_FOLDED);
    assert!(!folded.contains("main") && warning.contains("is not the build"), "{warning}");

    let (_, without_id) = example_without_names(&program, |_| Vec::new());
    let (folded, warning) = import_with_warnings(&without_id, &TO_FOLDED);
    assert!(folded.contains("_[i]") && warning.contains("no build id"), "{warning}");
    assert_eq!(
        import(&without_id, &["--to=folded", "--binary", program.to_str().unwrap()]),
        folded
    );
}

#[test]
fn a_named_location_gets_the_address_of_its_instruction_in_the_binary() {
    const LOAD_ADDRESS: u64 = 0x5500_0000_0000;
    let path = root().join("example").join(PROGRAM);
    let bytes = fs::read(&path).unwrap();
    let binary = object::File::parse(&*bytes).unwrap();
    // The second instruction of the program is `mov %rsp,%rbp`, which takes three bytes.
    let instruction = binary.entry() + 1;
    let offset = instruction - binary.segments().next().unwrap().address();
    assert_eq!(bytes[offset as usize..][..3], [0x48, 0x89, 0xe5]);
    let last_byte = LOAD_ADDRESS + offset + 2;

    let address_with = |build_id: &[u8]| {
        let mut profile = Encoder::new();
        let file = profile.string(path.to_str().unwrap());
        let id = profile.string(&hex(build_id));
        let mapping =
            [(1, 1), (2, LOAD_ADDRESS), (3, LOAD_ADDRESS + 0x10_0000), (5, file), (6, id)];
        profile.bytes.extend(field(3, &numbers(&mapping)));
        let name = profile.string("_start");
        profile.bytes.extend(field(5, &numbers(&[(1, 1), (2, name)])));
        let place = numbers(&[(1, 1), (2, 1), (3, last_byte)]);
        profile.bytes.extend(field(4, &[place, field(4, &numbers(&[(1, 1)]))].concat()));
        profile.sample(&[1], 1, &[]);
        let import = read(profile.bytes);
        assert_eq!((import.stacks.command.as_deref(), import.warnings), (path.to_str(), vec![]));
        import.stacks.frames()[0].address
    };
    assert_eq!(address_with(binary.build_id().unwrap().unwrap()), Some(instruction));
    assert_eq!(address_with(&[0x11; 20]), Some(last_byte));
}
