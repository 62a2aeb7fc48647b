//! The manual pages and completions that the Debian package installs.

use std::fs;

use inlinegrind_tests::{command, root, stdout_of};
use regex::Regex;
use tempfile::TempDir;

#[test]
fn each_flag_of_each_command_is_in_its_manual_page_and_completions() {
    let prefix = TempDir::new().unwrap();
    stdout_of(command("examples/manual").arg(prefix.path()));
    let flag = Regex::new(r"(?m)^ {2,6}(?:-\w, )?--([a-z0-9-]+)").unwrap();

    // The package installs a command for each of these files.
    for source in fs::read_dir(root().join("cli/src/bin")).unwrap() {
        let source = source.unwrap().path();
        let name = source.file_stem().unwrap().to_str().unwrap();
        let help = stdout_of(command(name).arg("--help"));
        let flags: Vec<_> = flag.captures_iter(&help).map(|found| found[1].to_owned()).collect();
        assert!(flags.iter().any(|flag| flag == "output"), "{help}");

        for (file, before_flag) in [
            (format!("man/man1/{name}.1"), "--"),
            (format!("bash-completion/completions/{name}"), "--"),
            (format!("zsh/vendor-completions/_{name}"), "--"),
            (format!("fish/vendor_completions.d/{name}.fish"), "-l "),
        ] {
            let text = fs::read_to_string(prefix.path().join("share").join(&file));
            let text = text.unwrap_or_else(|_| panic!("there is no {file}")).replace(r"\-", "-");
            for flag in &flags {
                assert!(text.contains(&format!("{before_flag}{flag}")), "{file} lacks --{flag}");
            }
        }
    }
}
