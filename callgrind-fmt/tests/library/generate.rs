//! Random profiles from a small vocabulary, so that two of them have much in common.

use callgrind_fmt::{
    Builder, Call, CallSite, Event, Events, FileId, FunctionId, Header, Inlined, Jump, Name,
    Object, Position, Positions, Probe, Profile, Routine, Site,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRng};

const NAMES: [&[u8]; 14] = [
    b"f",
    b"g",
    b"f'g",
    b"f'2",
    b"f [2]",
    b"(all)",
    b"(1) odd",
    b"(1)",
    b"(1)'(2)",
    b"",
    b"a\nb",
    b"\xff\xfe",
    b"x name=y",
    b"<T as a::B<'_>>::c",
];
const FILES: [&str; 5] = ["a/mod.rs", "b/mod.rs", "", "(2) x.c", "with space.c"];
const RECORDED: [&str; 5] = ["n", "m : Long name", "low(min)", "high(max) : Highest", "z : Zed"];
const DERIVED: [&str; 6] = [
    "both = n + 2 * m",
    "range(max) = high - low",
    "spread = high - low",
    "most(max) = n",
    "least(min) = range - m",
    "rate(ratio) = (n + m) / both",
];

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

pub(crate) fn profile() -> impl Strategy<Value = Profile> {
    Just(()).prop_perturb(|(), rng| Dice(rng).profile())
}

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn flip(&mut self) -> bool {
        self.below(2) == 0
    }

    fn profile(&mut self) -> Profile {
        let mut builder = Builder::new(self.events());
        let (functions, files) = self.symbols(&mut builder);
        let recorded = builder.events().iter().filter(|event| event.is_recorded()).count();
        for _ in 0..=self.below(2) {
            builder.start_part(self.header());
            for _ in 0..self.below(25) {
                let (site, other) = (self.site(&functions, &files), self.site(&functions, &files));
                let values = [None, Some(0), Some(1), Some(7), Some(-3), Some(1 << 40)];
                let row: Vec<_> =
                    (0..self.below(recorded + 1)).map(|_| self.pick(&values)).collect();
                match self.below(5) {
                    0 => {
                        let mut call = Call::new(site, other.function, self.pick(&[0, 1, 9]));
                        (call.target, call.column) = (other.position, self.pick(&[0, 0, 12]));
                        builder.add_call(call, &row).unwrap();
                    }
                    1 => {
                        let mut jump = Jump::new(site, other, self.pick(&[0, 4]));
                        jump.executed = self.pick(&[None, Some(5)]);
                        builder.add_jump(jump);
                    }
                    _ => builder.add_cost(site, &row).unwrap(),
                }
            }
        }
        builder.finish().unwrap()
    }

    fn events(&mut self) -> Events {
        let mut events: Vec<Event> = RECORDED.iter().map(|text| text.parse().unwrap()).collect();
        events.rotate_left(self.pick(&[0, 0, 0, 1, 2]));
        events.truncate(self.pick(&[1, 2, 4, 5, 5]));
        for derived in DERIVED {
            let with = [events.clone(), vec![derived.parse().unwrap()]].concat();
            if self.below(4) > 0 && Events::new(with.clone()).is_ok() {
                events = with;
            }
        }
        Events::new(events).unwrap()
    }

    fn symbols(&mut self, builder: &mut Builder) -> (Vec<FunctionId>, Vec<FileId>) {
        let symbols = builder.symbols_mut();
        let files: Vec<_> = FILES.iter().map(|&path| symbols.add_file(path)).collect();
        let (mut routines, mut functions) = (Vec::new(), Vec::new());
        for _ in 0..=self.below(8) {
            let mut object = Object::new(self.pick(&["/bin/app", "/bin/app", "/opt/app", ""]));
            object.build_id = self.pick(&[vec![], vec![], vec![0, 0xab]]);
            let vocabulary = self.pick(&[2, NAMES.len()]);
            let name = self.pick(&NAMES[..vocabulary]);
            let mut routine = Routine::new(symbols.add_object(object), self.pick(&files), name);
            routine.line = self.pick(&[None, None, None, Some(4)]);
            if self.below(6) == 0 {
                routine.probe = Some(Probe { guid: u64::MAX, hash: self.pick(&[None, Some(0)]) });
            }
            if !routines.is_empty() && self.flip() {
                let mut site =
                    CallSite::new(self.pick(&files[..2]), self.pick(&[3, 8]), self.pick(&[0, 5]));
                site.index = self.pick(&[None, None, Some(0)]);
                routine.inlined = Some(Inlined { parent: self.pick(&routines), site });
            }
            let routine = symbols.add_routine(routine);
            routines.push(routine);
            functions.extend(
                [1, self.pick(&[1, 2, 3])].map(|level| symbols.add_function(routine, level)),
            );
        }
        (functions, files)
    }

    fn header(&mut self) -> Header {
        let mut header = Header::default();
        header.creator =
            self.pick(&[None, Some("callgrind-3.19.0"), Some("other")]).map(Name::from);
        header.command = self.pick(&[None, Some("./app --fast")]).map(Name::from);
        (header.pid, header.thread) =
            (self.pick(&[None, Some(7)]), self.pick(&[None, Some(1), Some(2)]));
        header.part = self.pick(&[None, Some(1)]);
        header.descriptions =
            (0..self.below(4)).map(|_| self.pick(&["B: 1", "A: 2"]).into()).collect();
        header.positions =
            Positions { instr: self.flip(), bb: self.below(4) == 0, line: self.below(4) > 0 };
        header.summary = self.pick(&[None, None, Some(vec![Some(1000)])]);
        header
    }

    fn site(&mut self, functions: &[FunctionId], files: &[FileId]) -> Site {
        let instr = self.pick(&[0, 0x1000, 0x1004, 0xffff_ffff_8100_0000]);
        let mut position = Position::new(instr, self.pick(&[0, 10, 11, u32::MAX]));
        position.bb = self.pick(&[0, 0x1000]);
        if self.below(10) == 0 {
            (position.instr_span, position.line_span) = (self.pick(&[0, 16]), self.pick(&[0, 2]));
        }
        Site { function: self.pick(functions), file: self.pick(&files[..3]), position }
    }
}
