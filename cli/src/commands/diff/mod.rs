//! `callgrind-diff`.

mod args;
mod inputs;
mod markdown;
mod source;
mod suite;
mod table;
mod words;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::ensure;
use callgrind_fmt::{Profile, Side};
use compare::{Blindness, BySide, Comparison, Gap, Gate};
use decisions::Decisions;
use stacks::Libraries;
use symbols::binary::Finder;

pub use self::args::Args;
use self::inputs::{Found, Inputs};
use self::markdown::Markdown;
use self::source::Listing;
pub(crate) use self::words::Words;
use crate::commands::why::read_logs;
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{TerminalStyle, write_json, write_profile};

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn implied_inputs(&self) -> Vec<PathBuf> {
        // An error here comes again, and is reported, when the command runs.
        let found = Found::among(&self.paths()).unwrap_or_default();
        found.benchmarks.iter().flat_map(Inputs::files).cloned().collect()
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let found = Found::among(&self.paths())?;
        self.check_flags(&found.benchmarks[0])?;
        found.note_passed_over(messages);
        let logs = (!self.decisions.is_empty()).then(|| read_logs(&self.decisions, messages));
        let session = Session {
            args: self,
            messages,
            style: self.table.style(&self.common.output),
            decisions: logs.transpose()?,
            finder: self.load.finder(self.paths().new.first().map(PathBuf::as_path))?,
            libraries: self.library.libraries()?,
            said: RefCell::default(),
        };
        let passes = match &found.benchmarks[..] {
            [only] if only.name.is_none() => session.run_one(only)?,
            suite => session.run_suite(suite)?,
        };
        Ok(if passes || !self.is_gated() { Outcome::Success } else { Outcome::CheckFailed })
    }
}

impl Args {
    fn check_flags(&self, inputs: &Inputs) -> anyhow::Result<()> {
        let is_suite = inputs.name.is_some();
        ensure!(
            !is_suite || self.source.is_none(),
            "--source compares files: name those of one benchmark"
        );
        let is_one_pair = !is_suite && inputs.runs.old.len() == 1 && inputs.runs.new.len() == 1;
        ensure!(
            is_one_pair || !self.profile,
            "--profile takes one file a side: add up each side with callgrind-merge first"
        );
        Ok(())
    }
}

/// What the comparisons of one command share.
struct Session<'a> {
    args: &'a Args,
    messages: &'a Messages,
    style: TerminalStyle,
    decisions: Option<Decisions>,
    finder: Finder,
    libraries: Libraries,
    /// The messages so far, which every benchmark of a suite would repeat.
    said: RefCell<BTreeSet<String>>,
}

impl Session<'_> {
    /// Compares files, and returns whether the gate passes.
    fn run_one(&self, inputs: &Inputs) -> anyhow::Result<bool> {
        let profiles = inputs.read(self.args, self.messages)?;
        let comparison = self.compare(inputs, &profiles)?;
        let mut gate = self.open_gate(inputs, &comparison)?;
        for rule in self.args.rules() {
            gate.apply(&rule, &comparison)?;
        }
        self.write(&comparison, &gate, inputs)?;
        self.verdicts(Some(&comparison), &gate).iter().for_each(|it| self.messages.note(it));
        Ok(gate.passes())
    }

    /// Compares folders, and returns whether the gate passes.
    fn run_suite(&self, inputs: &[Inputs]) -> anyhow::Result<bool> {
        let Self { args, messages, style, .. } = *self;
        let benchmarks = suite::compare(self, inputs)?;
        let passes = benchmarks.iter().all(|benchmark| benchmark.passes);
        args.common.output.write(messages, |out| {
            if args.json {
                let passed = args.is_gated().then_some(passes);
                write_json(out, &suite::Document { benchmarks: &benchmarks, passed })?;
            } else if args.markdown {
                Markdown { args, notation: style.notation }.write_suite(&benchmarks, out)?;
            } else {
                table::write_suite(&benchmarks, args, style, out)?;
            }
            Ok(())
        })?;
        for benchmark in &benchmarks {
            for verdict in &benchmark.verdicts {
                messages.note(format_args!("{}: {verdict}", benchmark.name));
            }
        }
        Ok(passes)
    }

    fn compare<'p>(
        &'p self,
        inputs: &Inputs,
        profiles: &'p BySide<Vec<Profile>>,
    ) -> anyhow::Result<Comparison<'p>> {
        let mut comparison =
            Comparison::new(&profiles.old, &profiles.new, self.args.sort.as_deref())?
                .with_libraries(self.libraries.clone());
        let saved = Decisions::saved_in(&profiles.new[0]);
        let decisions = self.decisions.as_ref().unwrap_or(&saved);
        if !decisions.is_empty() && !comparison.inlining().is_empty() {
            for warning in comparison.explain(decisions, &self.finder).warnings() {
                self.once(warning.to_string(), |text| self.messages.warn(text));
            }
        }
        if comparison.may_have_findings() && !self.args.profile {
            let again = inputs.read_first_again(self.args)?;
            let whole = again.as_ref().unwrap_or(profiles);
            let runs = BySide::from_fn(|side| &whole[side][0]);
            comparison.add_findings(runs, self.decisions.as_ref(), &self.finder);
        }
        self.say_limits(&comparison);
        Ok(comparison)
    }

    /// A gate to which no rule has been applied yet.
    fn open_gate(&self, inputs: &Inputs, comparison: &Comparison<'_>) -> anyhow::Result<Gate> {
        let mut gate = Gate::default();
        gate.run_names = inputs.run_names();
        if let Some(limit) = &self.args.fail_below {
            gate.fall_limit = limit.clone();
        }
        if self.args.is_gated() && self.args.rules().is_empty() {
            gate.require(None, comparison)?;
        }
        Ok(gate)
    }

    /// Says what the profiles keep the comparison from showing.
    fn say_limits(&self, comparison: &Comparison<'_>) {
        let unshared: Vec<_> = comparison.diff().unshared_events().collect();
        if !unshared.is_empty() {
            let text = format!("only one side has these events: {}", unshared.join(", "));
            self.once(text, |text| self.messages.warn(text));
        }

        let is_raw = |side| comparison.blindness().contains(&Blindness::RawValgrind(side));
        let is_wanted = !(self.args.profile && is_raw(Side::Old) && is_raw(Side::New));
        let advice = Words::new(comparison, self.style.notation).advice_on_raw_files();
        if let Some(advice) = advice.filter(|_| is_wanted) {
            self.once(advice, |text| self.messages.note(text));
        }
    }

    fn once(&self, text: String, say: impl FnOnce(&str)) {
        if !self.said.borrow().contains(&text) {
            say(&text);
            self.said.borrow_mut().insert(text);
        }
    }

    fn write(
        &self,
        comparison: &Comparison<'_>,
        gate: &Gate,
        inputs: &Inputs,
    ) -> anyhow::Result<()> {
        let Self { args, messages, style, .. } = *self;
        let output = &args.common.output;
        if args.profile {
            return write_profile(&comparison.diff().to_profile()?, false, output, messages);
        }
        let paths = BySide::from_fn(|side| inputs.runs[side][0].clone());
        let find =
            |query| Listing::find(comparison, query, args.source_folders(), &paths, messages);
        let listing = args.source.as_deref().map(find).transpose()?;
        output.write(messages, |out| {
            if args.json {
                let mut document = args.document(comparison, gate);
                if let Some(listing) = &listing {
                    document = document.with_source(&listing.files);
                }
                write_json(out, &document)?;
            } else if args.markdown {
                Markdown { args, notation: style.notation }.write(comparison, gate, out)?;
            } else if let Some(listing) = &listing {
                listing.write(comparison, style, out)?;
            } else {
                table::write(comparison, gate, args, style, out)?;
            }
            Ok(())
        })
    }

    /// Why the gate does not pass, or passes only because of noise.
    fn verdicts(&self, comparison: Option<&Comparison<'_>>, gate: &Gate) -> Vec<String> {
        if !self.args.is_gated() {
            return Vec::new();
        }
        let gaps =
            gate.gaps.iter().map(|gap| format!("the gate cannot pass: {gap}{}", remedy(gap)));
        let checks = comparison.map(|it| Words::new(it, self.style.notation).checks(gate));
        gaps.chain(checks.into_iter().flatten()).collect()
    }
}

/// What closes a gap, if a flag does.
fn remedy(gap: &Gap) -> &'static str {
    match gap {
        Gap::Fall { .. } => "; if it really is that much faster, raise --fail-below",
        Gap::OnlyBounds(_) => {
            "; run Valgrind with --separate-callers=100, and callgrind-inline on its file"
        }
        _ => "",
    }
}
