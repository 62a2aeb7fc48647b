//! Gets the compiler's remarks by compiling the hot files again, so that no build has to change.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use callgrind_fmt::{FunctionId, Profile, RoutineId};
use decisions::Decisions;
use findings::Findings;
use serde::Deserialize;

use crate::shell::Messages;

/// A function with less than this share of the total in its own code is not hot.
const MIN_HOT_SHARE: f64 = 0.005;

/// The options that would write into the build's folders, and whose file is the next argument.
const OUTPUTS: [&str; 6] = ["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"];
/// The starts of the other options that would write there, or would narrow the remarks.
const SIDE_EFFECTS: [&str; 10] = [
    "-MD",
    "-MMD",
    "-MP",
    "-Wp,-M",
    "--output=",
    "-save-temps",
    "-fopt-info",
    "-foptimization-record",
    "-fsave-optimization-record",
    "-ftime-trace",
];

/// One entry of `compile_commands.json`.
#[derive(Deserialize)]
struct Unit {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Compiles the hot files of `profile` into a temporary folder, and adds their remarks to `decisions`.
///
/// `database` is a `compile_commands.json`, or the folder that holds one.
pub(crate) fn add_remarks_of_hot_files(
    decisions: &mut Decisions,
    database: &Path,
    profile: &Profile,
    event: usize,
    findings: &Findings,
    messages: &Messages,
) -> anyhow::Result<()> {
    let path = if database.is_dir() {
        database.join("compile_commands.json")
    } else {
        database.to_owned()
    };
    let name = path.display();
    let file = File::open(&path).with_context(|| format!("cannot open {name}"))?;
    let text = BufReader::new(inlinegrind_text::decode(BufReader::new(file)));
    let mut units: Vec<Unit> = serde_json::from_reader(text)
        .with_context(|| format!("{name} is not a list of compile commands"))?;
    for unit in &mut units {
        unit.directory = path.with_file_name(&unit.directory);
    }

    let hot = hot_units(&units, profile, event, findings);
    ensure!(!hot.is_empty(), "{name} has none of the profile's hot files; is it from this build?");
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    for (number, unit) in hot.into_iter().enumerate() {
        messages.note(format_args!("compiling {}", unit.file.display()));
        if let Err(error) = unit.compile(&folder.path().join(format!("{number}.o"))) {
            messages.warn(format_args!("no remarks on {}: {error:#}", unit.file.display()));
        }
    }
    decisions.read_paths([folder.path()])?;
    Ok(())
}

/// The units that hold a finding or a hot function. A header's function is in its callers' units.
fn hot_units<'u>(
    units: &'u [Unit],
    profile: &Profile,
    event: usize,
    findings: &Findings,
) -> Vec<&'u Unit> {
    let symbols = profile.symbols();
    let host = |function: FunctionId| symbols.host(symbols[function].routine);
    let mut costs: HashMap<RoutineId, f64> = HashMap::new();
    let mut callers: HashMap<RoutineId, Vec<RoutineId>> = HashMap::new();
    for part in profile.parts() {
        for (site, values) in part.costs() {
            *costs.entry(host(site.function)).or_default() += values.get(event).unwrap_or(0) as f64;
        }
        for (call, _) in part.calls() {
            callers.entry(host(call.callee)).or_default().push(host(call.site.function));
        }
    }

    let sources =
        Vec::from_iter(units.iter().map(|unit| real_path(&unit.directory.join(&unit.file))));
    let unit_of = |file: &str| {
        let file = real_path(Path::new(file));
        sources.iter().position(|source| source.ends_with(&file))
    };
    let mut hot = Vec::from_iter(findings.list.iter().filter_map(|it| unit_of(&it.place.file)));
    costs.retain(|_, cost| *cost >= findings.total as f64 * MIN_HOT_SHARE);
    let mut pending = Vec::from_iter(costs.into_keys());
    let mut seen: HashSet<_> = pending.iter().copied().collect();
    while let Some(function) = pending.pop() {
        let object = symbols[function].object;
        match unit_of(&symbols[symbols[function].file].to_str()) {
            Some(unit) => hot.push(unit),
            None => {
                let callers = callers.get(&function).into_iter().flatten().copied();
                pending
                    .extend(callers.filter(|&it| symbols[it].object == object && seen.insert(it)));
            }
        }
    }
    hot.sort_unstable();
    hot.dedup();
    hot.into_iter().map(|unit| &units[unit]).collect()
}

/// A path without links and `..`. One that is not on this machine stays as it is.
fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Unit {
    /// Compiles to `object`. GCC and clang both write their records beside it.
    fn compile(&self, object: &Path) -> anyhow::Result<()> {
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?));
        let words = without_outputs(words.context("its entry has no command")?);
        let (compiler, arguments) = words.split_first().context("its command is empty")?;
        let optimises_late =
            arguments.iter().rfind(|it| it.starts_with("-flto") || *it == "-fno-lto");
        ensure!(
            optimises_late.is_none_or(|flag| flag == "-fno-lto"),
            "it is optimised at link time; link with -fsave-optimization-record, and pass the records \
             with --decisions"
        );
        let output = Command::new(compiler)
            .args(arguments)
            .args(["-fsave-optimization-record", "-o"])
            .arg(object)
            .current_dir(&self.directory)
            .env("CCACHE_DISABLE", "1")
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("cannot run {compiler} in {}", self.directory.display()))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let error = errors.lines().find(|line| line.contains("error")).unwrap_or_default();
        ensure!(output.status.success(), "{compiler} failed: {error}");
        Ok(())
    }
}

fn without_outputs(words: Vec<String>) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        if OUTPUTS.contains(&word.as_str()) {
            words.next();
        } else if !OUTPUTS.iter().chain(&SIDE_EFFECTS).any(|start| word.starts_with(start)) {
            kept.push(word);
        }
    }
    kept
}
