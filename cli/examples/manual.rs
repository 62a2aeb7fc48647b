//! Writes the manual pages and shell completions of all commands below a prefix such as `/usr`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;
use inlinegrind::commands::{diff, export, filter, fmt, import, inline, merge, perf, report, why};

fn main() -> anyhow::Result<()> {
    let prefix = env::args_os().nth(1).context("usage: manual PREFIX")?;
    let share = PathBuf::from(prefix).join("share");
    for mut command in [
        diff::Args::command(),
        export::Args::command(),
        filter::Args::command(),
        fmt::Args::command(),
        import::Args::command(),
        inline::Args::command(),
        merge::Args::command(),
        perf::Args::command(),
        report::Args::command(),
        why::Args::command(),
    ] {
        let name = command.get_name().to_owned();
        let mut page = create(&share.join(format!("man/man1/{name}.1")))?;
        clap_mangen::Man::new(command.clone()).render(&mut page)?;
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

fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create(path)
}
