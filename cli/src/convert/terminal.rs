//! Keeps output that is not meant for people off the terminal.

use std::io::Write;
use std::process;

use callgrind_fmt::Profile;

use crate::shell::{Messages, Output};

/// Writes a converter's profile. Instead of a terminal it goes to `callgrind.out.<pid>`.
pub(crate) fn write_profile(
    profile: &Profile,
    output: &Output,
    messages: &Messages,
) -> anyhow::Result<()> {
    let fill = |out: &mut dyn Write| Ok(profile.write(out)?);
    if !output.defaults_to_terminal() {
        return output.write(messages, fill);
    }
    let name = format!("callgrind.out.{}", process::id());
    Output::file(name.clone().into()).write(messages, fill)?;
    messages.note(format_args!("wrote {name}"));
    Ok(())
}

/// Runs `fill` on the output or, instead of a terminal, on `<stem>.<pid>.<extension>`.
pub(super) fn write_file(
    stem: &str,
    extension: &str,
    output: &Output,
    messages: &Messages,
    fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    if !output.defaults_to_terminal() {
        return output.write(messages, fill);
    }
    let name = format!("{stem}.{}.{extension}", process::id());
    Output::file(name.clone().into()).write(messages, fill)?;
    messages.note(format_args!("wrote {name}"));
    Ok(())
}
