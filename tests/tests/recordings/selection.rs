//! `--pid`, `--tid`, `--comm`, `--cpu` and `--time`.

use inlinegrind_tests::recording::Sample;
use perf_ingest::{Error, Options, Selection};

use crate::{app, cycles, stream, try_read};

/// The periods of the selected samples, out of four that are a second apart.
fn periods(select: impl FnOnce(&mut Selection)) -> Result<String, Error> {
    let mut builder = app(cycles());
    builder.fork(7, 7, 9).fork(7, 8, 8).at(2_000_000_000).sample(&Sample::new(7, 1, &[0x1100]));
    builder.at(3_000_000_000).sample(&Sample { tid: 9, cpu: 2, ..Sample::new(7, 2, &[0x1100]) });
    builder
        .at(4_000_000_000)
        .sample(&Sample { cpu: 3, ..Sample::new(8, 3, &[0x1100]) })
        .exec(8, "my tool");
    builder.at(5_000_000_000).sample(&Sample::new(8, 4, &[0x1100]));
    let mut options = Options::default();
    select(&mut options.selection);
    let read = try_read(stream(&builder.file()), &options)?;
    Ok(read.samples.iter().map(|sample| sample.split(' ').nth(1).unwrap()).collect())
}

#[test]
fn each_kind_of_selection() {
    let during = |times: &str| periods(|it| it.times = Some(times.parse().unwrap())).unwrap();
    assert_eq!(periods(|it| it.pids = vec![7]).unwrap(), "12");
    assert_eq!(periods(|it| it.tids = vec![9, 8]).unwrap(), "234");
    assert_eq!(periods(|it| it.comms = vec!["my tool".into()]).unwrap(), "4");
    assert_eq!(periods(|it| it.comms = vec!["m? t*".into()]).unwrap(), "4");
    assert_eq!([during("1s,3s"), during("1500ms,"), during(",+0.5")], ["23", "34", "1"]);
    assert_eq!(periods(|it| it.cpus = vec!["1-3".parse().unwrap()]).unwrap(), "23");
    assert_eq!(periods(|it| (it.pids, it.comms) = (vec![8], vec!["app".into()])).unwrap(), "3");
    assert_eq!(
        [during("3,5"), during("4.5,"), during("50%/1"), during("50%/2")],
        ["23", "4", "12", "34"]
    );
}

#[test]
fn a_selection_that_matches_nothing_names_what_there_is() {
    insta::assert_snapshot!(periods(|it| it.pids = vec![1]).unwrap_err(), @r"
    the selection matches none of its 4 samples; it holds
      commands: app, my tool
      processes: 7, 8
      threads: 8, 7, 9
      CPUs: 0, 2, 3
      times: 2.000000000,5.000000000
    ");
}

#[test]
fn a_selection_by_what_was_not_recorded_is_refused() {
    let refusal = |select: fn(&mut Selection)| {
        let mut options = Options::default();
        select(&mut options.selection);
        try_read(stream(b"app 7 1.0: 1 cycles:\n"), &options).unwrap_err().to_string()
    };
    assert!(refusal(|it| it.cpus = vec!["0".parse().unwrap()]).contains("do not name theirs"));
    assert!(refusal(|it| it.pids = vec![7]).contains("names only threads"));
    assert!(refusal(|it| it.times = "10%/2".parse().ok()).contains("when it ends"));
}
