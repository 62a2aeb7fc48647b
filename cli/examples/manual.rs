//! Writes the manual pages and shell completions of all commands below a prefix such as `/usr`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::Context;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use inlinegrind::program::{self, SUBCOMMANDS};

const EXIT_STATUS: &str =
    "0 on success, 1 if a check that was asked for does not hold, and 2 after an error.";

fn main() -> anyhow::Result<()> {
    let prefix = env::args_os().nth(1).context("usage: manual PREFIX")?;
    let share = PathBuf::from(prefix).join("share");
    let commands: Vec<Command> =
        SUBCOMMANDS.iter().map(|command| (command.flags)()).chain([program::flags()]).collect();
    for mut command in commands.clone() {
        let name = command.get_name().to_owned();
        let mut page = create(&share.join(format!("man/man1/{name}.1")))?;
        write_page(&command, &commands, &mut page)?;
        for (shell, path) in [
            (Shell::Bash, format!("bash-completion/completions/{name}")),
            (Shell::Zsh, format!("zsh/vendor-completions/_{name}")),
            (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
        ] {
            clap_complete::generate(shell, &mut command, &name, &mut create(&share.join(path))?);
        }
    }
    Ok(())
}

/// Writes the sections that come from the flags, and then those that every manual page should have.
fn write_page(command: &Command, all: &[Command], page: &mut File) -> io::Result<()> {
    let man = Man::new(command.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_description_section(page)?;
    man.render_options_section(page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(page)?;
    }

    let mut roff = Roff::new();
    if let Some(help) = command.get_after_help().map(ToString::to_string) {
        roff.control("SH", ["EXAMPLES"]).text([roman(help.trim_start_matches("Examples:\n"))]);
    }
    roff.control("SH", ["EXIT STATUS"]).text([roman(EXIT_STATUS)]);

    let others = all.iter().map(Command::get_name).filter(|name| *name != command.get_name());
    let others: Vec<String> = others.map(|name| format!("{name}(1)")).collect();
    roff.control("SH", ["SEE ALSO"]).text([roman(others.join(", "))]);
    roff.control("PP", []).text([roman("The whole manual is in /usr/share/doc/inlinegrind.")]);
    roff.to_writer(page)
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create(path)
}
