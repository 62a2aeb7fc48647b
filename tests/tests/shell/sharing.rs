//! What people send on holds no arguments of the program, and no character that acts on the reader.

use std::fs;
use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::read::GzDecoder;
use inlinegrind_tests::{command, piped, stdout_of};
use tempfile::TempDir;

const FOR_SENDING: [&str; 7] = [
    "callgrind-view profile",
    "callgrind-view profile --baseline profile",
    "callgrind-export profile",
    "callgrind-export profile --to folded",
    "callgrind-report profile --graph",
    "callgrind-report profile --json",
    "callgrind-diff old profile --markdown",
];

/// What `line` writes about a run of `program_and_arguments` in which `function` has cost.
fn output(line: &str, program_and_arguments: &str, function: &str) -> String {
    let folder = TempDir::new().unwrap();
    for (name, cost) in [("old", 100), ("profile", 900)] {
        let stacks = format!("main;{function} {cost}\nmain;a 500\nmain;b 500\n");
        let profile = String::from_utf8(piped(&mut command("callgrind-import"), stacks).stdout);
        let header = format!("version: 1\ncmd: {program_and_arguments}\n");
        fs::write(folder.path().join(name), profile.unwrap().replace("version: 1\n", &header))
            .unwrap();
    }
    let mut words = line.split(' ');
    let text = stdout_of(command(words.next().unwrap()).args(words).current_dir(&folder));
    // The page holds its data packed.
    let Some((_, rest)) = text.split_once(r#"id="profile">"#) else { return text };
    let packed = BASE64.decode(rest.split_once('<').unwrap().0).unwrap();
    io::read_to_string(GzDecoder::new(&packed[..])).unwrap()
}

#[test]
fn arguments_and_variables_are_left_out() {
    for line in FOR_SENDING {
        for run in ["./shop --password opensesame", "KEY='x opensesame' ./shop"] {
            assert!(!output(line, run, "work").contains("opensesame"), "{line}");
        }
    }
    for line in ["callgrind-view profile", "callgrind-export profile"] {
        assert!(output(line, "./shop --password opensesame", "work").contains("./shop"), "{line}");
    }
}

#[test]
fn marks_of_direction_are_spelled_out() {
    for line in FOR_SENDING.into_iter().chain(["callgrind-report profile"]) {
        let text = output(line, "./shop\u{200f}", "safe\u{202e}live\u{2066}d");
        assert!(!text.contains(['\u{200f}', '\u{202e}', '\u{2066}']), "{line}: {text}");
        assert!(text.contains("202e") && text.contains("2066"), "{line}: {text}");
    }
}
