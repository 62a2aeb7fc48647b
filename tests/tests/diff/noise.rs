//! Sampled profiles: chance is not reported, and real changes are.

use std::fmt::Write;

use callgrind_fmt::{Profile, Reader};
use compare::{Comparison, CostKind};
use insta::assert_snapshot;

use crate::{Folder, significant};

const FUNCTIONS: usize = 200;
const MODULES: usize = 8;
/// The function that has 3% of the cost.
const TARGET: usize = 5;

/// Makes the profiles of a program on a busy machine, from a seed.
struct Simulation {
    state: u64,
    samples: f64,
}

impl Simulation {
    /// A number between 0 and 1, by SplitMix64.
    fn uniform(&mut self) -> f64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed ^ (mixed >> 31)) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
    }

    /// A factor around 1 whose logarithm is normal.
    fn jitter(&mut self, deviation: f64) -> f64 {
        let radius = (-2.0 * self.uniform().ln()).sqrt();
        (deviation * radius * (std::f64::consts::TAU * self.uniform()).cos()).exp()
    }

    /// Counts the arrivals of a Poisson process.
    fn poisson(&mut self, mean: f64) -> u64 {
        let (mut count, mut time) = (0, -self.uniform().ln());
        while time < mean {
            count += 1;
            time -= self.uniform().ln();
        }
        count
    }

    /// One run in which shares follow Zipf's law, the whole run varies by 8% and each function by a
    /// further 3%. `growth` gives each function's factor.
    fn run(&mut self, growth: &dyn Fn(usize) -> f64) -> Profile {
        let harmonic: f64 = (1..=FUNCTIONS).map(|rank| 1.0 / rank as f64).sum();
        let speed = self.jitter(0.08);
        let mut text = "events: cpu_clock Samples\n".to_owned();
        for function in 0..FUNCTIONS {
            let share =
                if function == TARGET { 0.03 } else { 1.0 / (function + 1) as f64 / harmonic };
            let mean = self.samples * share * growth(function) * speed * self.jitter(0.03);
            let count = self.poisson(mean);
            if count > 0 {
                let cost = format!("calls={count} 1\n1 {} {count}", count * 250_000);
                let module = function % MODULES;
                writeln!(text, "fn=main\ncfn=module{module}\n{cost}").unwrap();
                writeln!(text, "fn=module{module}\ncfn=f{function}\n{cost}").unwrap();
                writeln!(text, "fn=f{function}\n1 {} {count}", count * 250_000).unwrap();
            }
        }
        Reader::new().read(text.as_bytes()).unwrap().0
    }

    /// The functions that are flagged in a comparison of `runs` runs a side.
    fn flagged(&mut self, runs: usize, growth: &dyn Fn(usize) -> f64) -> Vec<String> {
        let old: Vec<_> = (0..runs).map(|_| self.run(&|_| 1.0)).collect();
        let new: Vec<_> = (0..runs).map(|_| self.run(growth)).collect();
        let comparison = Comparison::new(&old, &new, None).unwrap();
        let listed = comparison.listing(CostKind::Inclusive).functions;
        listed.iter().map(|change| comparison.function(change).0.name.to_string()).collect()
    }

    /// In how many of `trials` comparisons `function` is flagged, and nothing else but its callers.
    fn finds(&mut self, trials: usize, runs: usize, function: usize, factor: f64) -> usize {
        let expected =
            [format!("f{function}"), format!("module{}", function % MODULES), "main".into()];
        let is_found = |_: &usize| {
            let flagged = self.flagged(runs, &|it| if it == function { factor } else { 1.0 });
            flagged.contains(&expected[0]) && flagged.iter().all(|name| expected.contains(name))
        };
        (0..trials).filter(is_found).count()
    }
}

#[test]
fn runs_of_one_program_flag_next_to_nothing() {
    for (runs, samples) in [(1, 500.0), (1, 3_500.0), (1, 30_000.0), (2, 3_500.0), (6, 3_500.0)] {
        let mut simulation = Simulation { state: 1, samples };
        let counts: Vec<_> = (0..30).map(|_| simulation.flagged(runs, &|_| 1.0).len()).collect();
        let clean = counts.iter().filter(|&&count| count == 0).count();
        assert!(
            clean >= 24 && counts.iter().all(|&count| count <= 3),
            "{runs}, {samples}: {counts:?}"
        );
    }
}

#[test]
fn six_runs_find_a_quarter_more_in_a_small_function() {
    let found = Simulation { state: 2, samples: 6_000.0 }.finds(30, 6, TARGET, 1.25);
    assert!(found >= 24, "{found} of 30");
}

#[test]
fn the_growth_of_one_function_is_no_change_of_the_others() {
    let found = Simulation { state: 3, samples: 3_500.0 }.finds(30, 1, 0, 4.0);
    assert!(found >= 24, "{found} of 30");
}

#[test]
fn a_factor_that_all_functions_share_takes_several_runs_to_judge() {
    let mut simulation = Simulation { state: 4, samples: 3_500.0 };
    assert_eq!(simulation.flagged(1, &|_| 2.0), [""; 0]);
    assert!(simulation.flagged(6, &|_| 2.0).contains(&"f0".to_owned()));
}

#[test]
fn the_table_lists_significant_changes_and_counts_the_rest() {
    let old = "main;scan 2000\nmain;hash 300\nmain;sort 190\nmain;rare 1\n";
    let new = "main;scan 4100\nmain;hash 310\nmain;sort 200\nmain;other 2\n";
    let folder = Folder::with_stacks(old, new);
    let document = folder.json("diff old.out new.out");
    assert_eq!(significant(&document), ["main", "scan"]);
    assert_eq!(document["functions"].as_array().unwrap().len(), 7);
    assert_snapshot!(folder.transcript(&[
        "diff old.out new.out",
        "diff old.out new.out --ignore scan",
        "diff old.out new.out --markdown",
    ]));
}

/// A profile with stacks, in which each of `samples` is a function and its value of `event`.
fn profile_of_samples(event: &str, samples: &[(&str, i64)]) -> Profile {
    use callgrind_fmt::stack_table::{Labels, Row, SavedFrame, StackId, StackTable};
    use callgrind_fmt::{Builder, CallCounts, CallSite, Events, Header, Object, Routine};

    let mut builder = Builder::new(Events::new([event.parse().unwrap()]).unwrap());
    let mut header = Header::default();
    header.call_counts = Some(CallCounts::Samples);
    builder.start_part(header);
    let mut table = StackTable::new(builder.events().to_vec());
    for &(name, value) in samples {
        let symbols = builder.symbols_mut();
        let (object, file) = (symbols.add_object(Object::new("app")), symbols.add_file("a.c"));
        let routine = symbols.add_routine(Routine::new(object, file, name));
        let frame = table.add_frame(SavedFrame::new(routine, CallSite::new(file, 1, 0)));
        let stack = table.tree_mut().add(StackId::EMPTY, frame);
        let labels = table.add_labels(Labels::default());
        table.add_row(Row::new(stack, labels), [Some(value)]).unwrap();
    }
    builder.set_stacks(table).unwrap();
    builder.finish().unwrap()
}

/// The functions that a table of the two runs lists.
fn listed(event: &str, old: &[(&str, i64)], new: &[(&str, i64)]) -> Vec<String> {
    let [old, new] = [old, new].map(|samples| [profile_of_samples(event, samples)]);
    let comparison = Comparison::new(&old, &new, None).unwrap();
    let listed = comparison.listing(CostKind::SelfCost).functions;
    listed.iter().map(|change| comparison.function(change).0.name.to_string()).collect()
}

#[test]
fn one_heavy_sample_of_allocation_is_not_taken_for_many() {
    let run = |grown: usize, heavy: i64| {
        let steady = [vec![("a", 1_000); 400], vec![("b", 1_000); 300]].concat();
        [steady, vec![("grown", 1_000); grown], vec![("heavy", heavy)]].concat()
    };
    assert_eq!(listed("allocated", &run(200, 1_000), &run(600, 900_000)), ["grown"]);
}

#[test]
fn a_few_long_waits_are_judged_by_their_length() {
    let run = |lock: i64, sleep: i64| [("lock", lock), ("lock", lock), ("sleep", sleep)];
    let (old, new) = (run(500_000_000, 300_000_000), run(1_500_000_000, 304_000_000));
    assert_eq!(listed("off_cpu", &old, &new), ["lock"]);
    // A wait that is all there is has no others to be measured against.
    let naps = |length| [("nap", length); 20];
    assert_eq!(listed("slept : slept (nanoseconds)", &naps(30_000), &naps(90_000)), ["nap"]);
    // Nothing is known of the noise in a maximum, so no difference is hidden.
    assert_eq!(listed("longest_wait(max)", &old, &new), ["lock", "sleep"]);
}

#[test]
fn a_burst_of_interrupts_in_one_run_is_no_change() {
    let old = "main;parse 600\nmain;print 400\n";
    let flagged = |stack: &str| {
        let folder = Folder::with_stacks(old, &format!("{old}main;parse;{stack} 80\n"));
        significant(&folder.json("diff old.out new.out")).len()
    };
    assert_eq!(flagged("asm_sysvec_apic_timer_interrupt;handle_softirqs"), 0);
    // The same work is the program's own when a system call does it.
    assert_eq!(flagged("do_syscall_64;handle_softirqs"), 2);
}

#[test]
fn a_function_that_stayed_has_not_fallen_because_the_others_grew() {
    let run = |others: u32| {
        format!("a {others}\nb {others}\nc {others}\nsteady {}\n", 1_000 - others / 500)
    };
    let document = Folder::with_stacks(&run(1_000), &run(2_000)).json("diff old.out new.out");
    assert_eq!(significant(&document), [""; 0]);
}
