//! Mappings and names through fork, exec, exit and remapping, and the stacks that result.

use inlinegrind_tests::recording::{Builder, CONTEXT_KERNEL, CONTEXT_USER, Event, Sample};
use perf_ingest::{ObjectKind, RuntimeAddress, Warning};

use crate::{KERNEL, app, convert, cycles, read};

#[test]
fn a_child_inherits_mappings_until_it_execs() {
    let mut builder = app(cycles());
    builder.fork(7, 8, 8).sample(&Sample::new(8, 1, &[0x1100]));
    builder.exec(8, "tool").mmap(8, 0x5000, 0x1000, 0, "/opt/example/tool");
    builder.sample(&Sample::new(8, 2, &[KERNEL, 0x1100]));
    builder.sample(&Sample::new(8, 3, &[0x5100])).sample(&Sample::new(8, 4, &[0x1100]));
    builder.sample(&Sample::new(7, 5, &[0x1100])).sample(&Sample::new(7, 6, &[0x5100]));
    let read = read(builder.file());
    assert_eq!(
        read.samples,
        [
            "cycles 1 app: app+1100",
            "cycles 2 tool: [kernel.kallsyms]@ffffffff81000000 app+1100",
            "cycles 3 tool: tool+100",
            "cycles 4 tool: ?@1100",
            "cycles 5 app: app+1100",
            "cycles 6 app: ?@5100",
        ]
    );
    assert!(read.recording.saw_exec(8) && !read.recording.saw_exec(7));
}

#[test]
fn the_same_chain_means_something_else_after_remapping() {
    let sample = Sample::new(7, 1, &[0x1500, 0x1900]);
    let mut builder = app(cycles());
    builder.sample(&sample).mmap(7, 0x1400, 0x200, 0, "/opt/example/plugin.so").sample(&sample);
    builder.mmap(7, 0x1400, 0x200, 0, "//anon").sample(&sample).fork(7, 8, 8);
    builder.sample(&Sample::new(8, 1, &[0x1500, 0x1900]));
    assert_eq!(
        read(builder.file()).samples,
        [
            "cycles 1 app: app+1500 ^app+1900",
            "cycles 1 app: plugin.so+100 ^app+1900",
            "cycles 1 app: [anon]7@1500 ^app+1900",
            "cycles 1 app: [anon]8@1500 ^app+1900",
        ]
    );
}

#[test]
fn a_mapping_from_another_cpu_can_come_a_round_late() {
    let mut builder = Builder::new(cycles());
    builder.at(100).comm(7, 7, "app").round();
    builder.at(5000).sample(&Sample::new(7, 1, &[0x1100])).round();
    builder.at(4000).mmap(7, 0x1000, 0x1000, 0, "/opt/example/app").round();
    assert_eq!(read(builder.pipe()).samples, ["cycles 1 app: app+100"]);
}

#[test]
fn records_with_equal_times_keep_their_order() {
    let mut builder = app(cycles());
    for page in 0..100 {
        builder.at(9 << 30).mmap(7, 0x1000, 0x1000, page << 12, "/opt/example/app");
        builder.at(9 << 30).sample(&Sample::new(7, 1, &[0x1000]));
    }
    let expected = (0..100).map(|page| format!("cycles 1 app: app+{:x}", page << 12));
    assert_eq!(read(builder.file()).samples, Vec::from_iter(expected));
}

#[test]
fn a_process_outlives_its_main_thread_and_thousands_of_others() {
    let mut builder = app(cycles());
    builder.fork(7, 7, 9).comm(7, 9, "worker").fork(7, 8, 8).exit(8, 8);
    builder.sample(&Sample::new(8, 1, &[0x1100]));
    builder.exit(7, 7);
    for pid in 100..10_000 {
        builder.fork(7, pid, pid).exit(pid, pid);
    }
    builder.sample(&Sample { tid: 9, ..Sample::new(7, 2, &[0x1200]) });
    assert_eq!(
        read(builder.file()).samples,
        ["cycles 1 app: app+1100", "cycles 2 worker: app+1200"]
    );
}

#[test]
fn junk_callers_make_no_new_stacks_and_bring_advice() {
    let mut builder = app(cycles());
    for junk in 0..200 {
        builder.sample(&Sample::new(
            7,
            1,
            &[0x1100, junk, junk << 40, 0x1200, u64::MAX - junk - 5000],
        ));
    }
    let read = read(builder.file());
    assert_eq!(read.samples, ["cycles 1 app: app+1100 ?@0 ^app+1200"; 200]);
    assert_eq!(read.recording.warnings, [Warning::JunkStacks { share: 1.0 }]);
    assert!(convert(builder.file(), &[]).messages.contains("record with --call-graph dwarf"));
}

#[test]
fn a_precise_address_replaces_the_start_of_the_chain() {
    let late = Sample::new(7, 1, &[0x1108, 0x1200]);
    let mut builder = app(cycles());
    builder.sample(&late).sample(&Sample { ip: Some(0x1100), ..late.clone() });
    builder.sample(&Sample { ip: Some(0x1100), ..Sample::new(7, 1, &[KERNEL, 0x1108, 0x1200]) });
    builder.sample(&Sample { ip: Some(KERNEL), ..late });
    builder.sample(&Sample { ip: Some(0x1100), ..Sample::new(7, 1, &[]) });
    assert_eq!(
        read(builder.file()).samples,
        [
            "cycles 1 app: app+1108 ^app+1200",
            "cycles 1 app: app+1100 ^app+1200",
            "cycles 1 app: app+1100 ^app+1200",
            "cycles 1 app: [kernel.kallsyms]@ffffffff81000000 app+1108 ^app+1200",
            "cycles 1 app: app+1100",
        ]
    );
}

#[test]
fn branch_records_give_the_callers() {
    let mut builder = app([Event::new("cycles").with_branch_calls()]);
    let sample = Sample::new(7, 1, &[KERNEL, 0x1100, 0x1fff]);
    builder.sample(&Sample { branch_calls: vec![0x1200, 0x1300], ..sample });
    let expected = "cycles 1 app: [kernel.kallsyms]@ffffffff81000000 app+1100 app+1200 app+1300";
    assert_eq!(read(builder.file()).samples, [expected]);
}

#[test]
fn a_deferred_user_chain_joins_its_samples() {
    let waiting = |cookie| Sample {
        chain: vec![CONTEXT_KERNEL, KERNEL, -640_i64 as u64, cookie],
        ..Sample::new(7, cookie, &[])
    };
    let mut builder = app(cycles());
    builder.sample(&waiting(1)).sample(&waiting(2)).record(22, &[2, 2, 0x1100, 0x1200]);
    builder.sample(&Sample { chain: vec![CONTEXT_USER, 0x1300], ..Sample::new(7, 3, &[]) });
    assert_eq!(
        read(builder.file()).samples,
        [
            "cycles 2 app: [kernel.kallsyms]@ffffffff81000000 app+1100 ^app+1200",
            "cycles 3 app: app+1300",
            "cycles 1 app: [kernel.kallsyms]@ffffffff81000000",
        ]
    );
}

#[test]
fn the_kernel_and_its_modules_are_told_apart() {
    let (module, path) = (0xffff_ffff_c000_0000, "/lib/modules/example/disk.ko");
    let mut builder = app(cycles());
    builder.kernel(KERNEL, 1 << 24).module(module, 0x4000, path);
    builder.build_id("[kernel.kallsyms]", &[1; 20]).build_id(path, &[2; 16]);
    builder.mmap(7, 0x9000, 0x1000, 0, "/opt/example/jit-7.dump");
    builder.sample(&Sample::new(7, 1, &[module + 8, KERNEL + 16, 0x1100, 0x1200]));
    for bytes in [builder.file(), builder.pipe()] {
        let crate::Read { samples, recording, .. } = read(bytes);
        let frames =
            "disk.ko@ffffffffc0000008 ^[kernel.kallsyms]@ffffffff81000010 app+1100 ^app+1200";
        assert_eq!(samples, [format!("cycles 1 app: {frames}")]);
        assert_eq!(recording.kernel.relocation, Some(("_text".to_owned(), RuntimeAddress(KERNEL))));
        assert_eq!(recording.kernel.build_id, Some(vec![1; 20]));
        let (_, disk) =
            recording.objects().find(|(_, object)| object.path.ends_with("disk.ko")).unwrap();
        assert_eq!(disk.kind, ObjectKind::Module { start: Some(RuntimeAddress(module)) });
        assert_eq!(disk.build_id, Some(vec![2; 16]));
        assert_eq!((recording.jitdumps[0].pid, recording.jitdumps.len()), (7, 1));
    }
}
