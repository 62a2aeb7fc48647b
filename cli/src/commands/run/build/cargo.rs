//! `cargo run`, `cargo bench` and `cargo test`.
//!
//! The build goes to `target/inlinegrind`, and its settings come from `--config` and a wrapper of
//! rustc. The user's own flags therefore still apply, and their build cache is not touched.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::json;

use super::{Built, create_folder, noted_jobs, rustc};
use crate::commands::run::job::Job;
use crate::commands::run::{Session, roles};

const SUBCOMMANDS: [&str; 5] = ["run", "r", "bench", "test", "t"];
const PROFILES: [&str; 4] = ["dev", "release", "test", "bench"];

/// Builds what `cargo` would run, if it would run something.
pub(super) fn build(cargo: &Job, session: &Session) -> anyhow::Result<Option<Built>> {
    let own_arguments = cargo.arguments.split(|it| it == "--").next().unwrap_or_default();
    let is_subcommand = |argument: &OsString| SUBCOMMANDS.iter().any(|it| argument == it);
    let Some(subcommand) = own_arguments.iter().position(is_subcommand) else { return Ok(None) };

    let mut flags: Vec<OsString> = Vec::new();
    let target = match value_of("--target-dir", own_arguments) {
        Some(folder) => create_folder(std::path::absolute(folder)?)?,
        None => {
            let folder = create_folder(target_folder(cargo, own_arguments)?.join("inlinegrind"))?;
            flags.extend(["--target-dir".into(), folder.clone().into()]);
            folder
        }
    };
    // Cargo rebuilds when the wrapper's path changes, so that link has to stay. JSON's strings are TOML's too.
    let mut settings = vec![
        format!(
            "build.rustc-workspace-wrapper={}",
            json!(roles::link(&target, roles::RUSTC_WRAPPER)?.to_string_lossy())
        ),
        format!(
            "target.'cfg(all())'.runner=[{}]",
            json!(roles::link(session.scratch, roles::RUNNER)?.to_string_lossy())
        ),
    ];
    for profile in
        PROFILES.into_iter().chain(value_of("--profile", own_arguments).and_then(OsStr::to_str))
    {
        settings.extend([
            format!("profile.{profile}.debug=true"),
            format!("profile.{profile}.strip=false"),
        ]);
    }
    flags.extend(settings.into_iter().flat_map(|setting| ["--config".into(), setting.into()]));

    let ending = cargo.with_flags_at(subcommand + 1, flags).run()?;
    if ending.is_last() {
        return Ok(Some(Built::Failed(ending)));
    }
    let mut jobs = noted_jobs(cargo, session.scratch)?;
    for job in &mut jobs {
        job.may_fail = own_arguments.iter().any(|it| it == "--no-fail-fast");
    }
    let program = jobs[0].folder.clone().unwrap_or_default().join(&jobs[0].program);
    let remarks = rustc::remarks_for(&program);
    if remarks.is_none() {
        session.messages.warn(
            "this build is not optimised, so its costs say little about a release; give cargo --release",
        );
    }
    Ok(Some(Built::Jobs { jobs, logs: Vec::from_iter(remarks) }))
}

/// Whether `job` is a test from the documentation. rustdoc removes its program at once and reports
/// the result itself, so it has to run in its turn, unrecorded.
pub(super) fn is_doctest(job: &Job) -> bool {
    job.name() == "rust_out"
}

/// The value of `--flag VALUE` or `--flag=VALUE`.
fn value_of<'a>(flag: &str, arguments: &'a [OsString]) -> Option<&'a OsStr> {
    let apart = arguments.windows(2).find(|pair| pair[0] == flag).map(|pair| &*pair[1]);
    let joined = |argument: &'a OsString| argument.to_str()?.strip_prefix(flag)?.strip_prefix('=');
    apart.or_else(|| arguments.iter().find_map(joined).map(OsStr::new))
}

/// The folder that the project builds in.
fn target_folder(cargo: &Job, arguments: &[OsString]) -> anyhow::Result<PathBuf> {
    #[derive(Deserialize)]
    struct Metadata {
        target_directory: PathBuf,
    }

    let mut command = std::process::Command::new(&cargo.program);
    command.args(arguments.first().filter(|it| it.as_encoded_bytes().starts_with(b"+")));
    command.args(["metadata", "--no-deps", "--format-version=1"]);
    if let Some(manifest) = value_of("--manifest-path", arguments) {
        command.arg("--manifest-path").arg(Path::new(manifest));
    }
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cargo cannot read the project");
    Ok(serde_json::from_slice::<Metadata>(&output.stdout)?.target_directory)
}
