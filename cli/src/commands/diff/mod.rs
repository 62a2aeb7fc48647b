//! `callgrind-diff`.

mod args;
mod inputs;
mod markdown;
mod source;
mod table;
mod words;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use callgrind_fmt::Side;
use compare::{Benchmark, Comparison, Gate, SuiteDocument};
use symbols::binary::Finder;

pub use self::args::Args;
use self::inputs::{Inputs, Runs};
use self::markdown::Markdown;
use self::source::Listing;
use self::words::Words;
use crate::commands::why::read_logs;
use crate::shell::{Command, Common, Messages, Outcome};
use crate::toolkit::{write_json, write_profile};

impl Command for Args {
    fn common(&self) -> &Common {
        &self.common
    }

    fn implied_inputs(&self) -> Vec<PathBuf> {
        // An error here comes again, and is reported, when the command runs.
        let inputs = Inputs::find(self.paths()).unwrap_or_default();
        inputs
            .into_iter()
            .flat_map(|inputs| [inputs.paths.old, inputs.paths.new])
            .flatten()
            .collect()
    }

    fn run(&self, messages: &Messages) -> anyhow::Result<Outcome> {
        let inputs = Inputs::find(self.paths())?;
        self.check_flags(&inputs[0])?;
        let runs = inputs.iter().map(|inputs| inputs.read(self, messages));
        let runs = runs.collect::<anyhow::Result<Vec<_>>>()?;
        let benchmarks = inputs.iter().zip(&runs).map(|(inputs, runs)| self.compare(inputs, runs));
        let mut benchmarks = benchmarks.collect::<anyhow::Result<Vec<_>>>()?;

        self.explain(&mut benchmarks, messages)?;
        self.warn_of_limits(&benchmarks, messages);
        for rule in self.rules() {
            Benchmark::apply_to_all(&mut benchmarks, &rule)?;
        }
        match &benchmarks[..] {
            [Benchmark { comparison: Some(comparison), gate, .. }] if inputs[0].name.is_none() => {
                self.write_comparison(comparison, gate, &inputs[0], messages)?;
            }
            suite => self.write_suite(suite, messages)?,
        }
        Ok(self.conclude(&benchmarks, messages))
    }
}

impl Args {
    fn check_flags(&self, inputs: &Inputs) -> anyhow::Result<()> {
        let is_suite = inputs.name.is_some();
        ensure!(
            !is_suite || self.source.is_none(),
            "--source compares files: name those of one benchmark"
        );
        let is_one_pair = !is_suite && inputs.paths.old.len() == 1 && inputs.paths.new.len() == 1;
        ensure!(
            is_one_pair || !self.profile,
            "--profile takes one file a side: add up each side with callgrind-merge first"
        );
        Ok(())
    }

    fn compare<'a>(&self, inputs: &Inputs, runs: &'a Runs) -> anyhow::Result<Benchmark<'a>> {
        let name = inputs.name.clone().unwrap_or_default();
        if inputs.paths.old.is_empty() {
            return Ok(Benchmark::added(name));
        }
        if inputs.paths.new.is_empty() {
            return Ok(Benchmark::missing(name));
        }
        let comparison =
            Comparison::new(&runs.profiles.old, &runs.profiles.new, self.sort.as_deref());
        let comparison = match &inputs.name {
            Some(name) => comparison.with_context(|| name.clone())?,
            None => comparison?,
        };
        let mut benchmark = Benchmark::compared(name, comparison);
        for gap in &runs.gaps {
            benchmark.gate.add_gap(gap.clone());
        }
        Ok(benchmark)
    }

    fn explain(&self, benchmarks: &mut [Benchmark<'_>], messages: &Messages) -> anyhow::Result<()> {
        if self.decisions.is_empty() {
            return Ok(());
        }
        let decisions = read_logs(&self.decisions, messages)?;
        let finder = Finder::default();
        let mut warnings = Vec::new();
        let comparisons = benchmarks.iter_mut().filter_map(|it| it.comparison.as_mut());
        for comparison in comparisons.filter(|comparison| !comparison.inlining().is_empty()) {
            for warning in comparison.explain(&decisions, &finder).warnings() {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        messages.warn_all(warnings);
        Ok(())
    }

    /// Says, once each, what the profiles keep the comparison from showing.
    fn warn_of_limits(&self, benchmarks: &[Benchmark<'_>], messages: &Messages) {
        let comparisons = || benchmarks.iter().filter_map(|it| it.comparison.as_ref());
        let mut unshared: Vec<_> =
            comparisons().flat_map(|it| it.diff().unshared_events()).collect();
        unshared.sort_unstable();
        unshared.dedup();
        if !unshared.is_empty() {
            let unshared = unshared.join(", ");
            messages
                .warn(format_args!("left out the events that only one profile has: {unshared}"));
        }

        let remedy = "record with --dump-instr=yes, and run callgrind-inline on";
        let mut raw_sides = comparisons().map(Comparison::sides_without_inlined_calls);
        match raw_sides.find(|sides| !sides.is_empty()).as_deref() {
            None => {}
            Some([side]) => messages.note(format_args!(
                "only one side shows inlined calls, so costs seem to move: {remedy} the {} profile too",
                if *side == Side::Old { "old" } else { "new" }
            )),
            Some(_) if self.profile => {}
            Some(_) => messages.note(format_args!(
                "Valgrind's files show no inlining; to see what changed in it, {remedy} each"
            )),
        }
    }

    fn write_comparison(
        &self,
        comparison: &Comparison<'_>,
        gate: &Gate,
        inputs: &Inputs,
        messages: &Messages,
    ) -> anyhow::Result<()> {
        let output = &self.common.output;
        if self.profile {
            return write_profile(&comparison.diff().to_profile()?, false, output, messages);
        }
        let find = |query| {
            Listing::find(comparison, query, self.source_folders(), &inputs.paths, messages)
        };
        let listing = self.source.as_deref().map(find).transpose()?;
        let style = self.table.style(output);
        output.write(messages, |out| {
            if self.json {
                let mut document = comparison.document(self.ranked_by(), self.top.unwrap_or(0));
                if let Some(listing) = &listing {
                    document = document.with_source(&listing.files);
                }
                if self.is_gated() {
                    document = document.with_gate(gate);
                }
                write_json(out, &document)?;
            } else if self.markdown {
                Markdown { args: self, notation: style.notation }.write(comparison, gate, out)?;
            } else if let Some(listing) = &listing {
                listing.write(comparison, style, out)?;
            } else {
                table::write(comparison, self, style, out)?;
            }
            Ok(())
        })
    }

    fn write_suite(&self, benchmarks: &[Benchmark<'_>], messages: &Messages) -> anyhow::Result<()> {
        let output = &self.common.output;
        let style = self.table.style(output);
        output.write(messages, |out| {
            if self.json {
                let top = self.top.unwrap_or(0);
                write_json(
                    out,
                    &SuiteDocument::new(benchmarks, self.ranked_by(), top, self.is_gated()),
                )?;
            } else if self.markdown {
                Markdown { args: self, notation: style.notation }.write_suite(benchmarks, out)?;
            } else {
                table::write_suite(benchmarks, self, style, out)?;
            }
            Ok(())
        })
    }

    /// Says why the gate does not pass, if there is one.
    fn conclude(&self, benchmarks: &[Benchmark<'_>], messages: &Messages) -> Outcome {
        if !self.is_gated() {
            return Outcome::Success;
        }
        let notation = self.table.style(&self.common.output).notation;
        for Benchmark { name, comparison, gate, .. } in benchmarks {
            let prefix = if name.is_empty() { String::new() } else { format!("{name}: ") };
            for gap in &gate.gaps {
                messages.note(format_args!("{prefix}the gate cannot pass: {gap}"));
            }
            for check in comparison.iter().flat_map(|it| Words::new(it, notation).checks(gate)) {
                messages.note(format_args!("{prefix}{check}"));
            }
        }
        let passes = benchmarks.iter().all(|benchmark| benchmark.gate.passes());
        if passes { Outcome::Success } else { Outcome::CheckFailed }
    }
}
