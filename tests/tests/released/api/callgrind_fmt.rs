//! What `callgrind_fmt` has released.

use std::borrow::{Borrow, Cow};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::{self, BufRead, Write};
use std::ops::{Deref, Index};
use std::path::Path;
use std::str::FromStr;

use callgrind_fmt::{
    Aggregate, Builder, Call, CallSite, Change, Diff, Entry, Error, Event, EventError, Events,
    FileId, Filter, Formula, Function, FunctionId, Grouping, Header, Inlined, Inlining, Jump,
    Limit, LimitError, Link, LookupError, MAX_LINE_LENGTH, Malformed, MergeWarning, Merger, Name,
    Object, ObjectId, Overflow, Pair, Part, PathMap, PathMapError, Pattern, PatternError, Position,
    Positions, Presence, Probe, Profile, ReadError, Reader, Rename, Routine, RoutineId, Sink, Site,
    StockChange, Summary, Symbols, Term, Value, Values, Warning,
};

released! {
    type Aggregate: Copy + Debug + Default + Display + Eq + FromStr + Hash + Send + Sync;
    enum Aggregate {
        Sum,
        Min,
        Max,
        Ratio,
        ..
    }
    impl Aggregate {
        fn combine(self, a: Option<i64>, b: Option<i64>) -> Result<Option<i64>, Overflow>;
    }
}

released! {
    type Builder: Clone + Debug + Send + Sync;
    impl Builder {
        fn new(events: Events) -> Self;
        fn with_symbols(events: Events, symbols: Symbols) -> Self;
        fn events(&self) -> &Events;
        fn symbols(&self) -> &Symbols;
        fn symbols_mut(&mut self) -> &mut Symbols;
        fn start_part(&mut self, header: Header);
        fn add_cost(&mut self, site: Site, row: &[Option<i64>]) -> Result<(), Error>;
        fn add_call(&mut self, call: Call, row: &[Option<i64>]) -> Result<(), Error>;
        fn add_jump(&mut self, jump: Jump);
        fn finish(self) -> Result<Profile, Error>;
    }
}

released! {
    type Call: Copy + Debug + Eq + Send + Sync;
    struct Call {
        site: Site,
        column: u32,
        callee: FunctionId,
        target: Position,
        count: u64,
        ..
    }
    impl Call {
        fn new(site: Site, callee: FunctionId, count: u64) -> Self;
    }
}

released! {
    type CallSite: Copy + Debug + Hash + Ord + Send + Sync;
    struct CallSite {
        file: FileId,
        line: u32,
        column: u32,
        index: Option<u32>,
        ..
    }
    impl CallSite {
        fn new(file: FileId, line: u32, column: u32) -> Self;
    }
}

released! {
    type Change: Clone + Debug + Eq + Send + Sync;
    struct Change {
        function: Entry,
        presence: Presence,
        self_cost: Pair,
        inclusive: Pair,
        ..
    }
    impl Change {
        fn is_changed(&self) -> bool;
    }
}

released! {
    type Diff<'a>: Clone + Debug + Send + Sync;
    impl Diff<'a> {
        fn to_profile(&self) -> Result<Profile, Error>;
        fn new(old: &'a Profile, new: &'a Profile) -> Result<Self, Error>;
        fn events(&self) -> &Events;
        fn unshared_events(&self) -> impl Iterator<Item = &str>;
        fn totals(&self) -> &Pair;
        fn changes(&self) -> impl Iterator<Item = &Change>;
        fn find(&self, query: &str) -> Result<&Change, LookupError>;
    }
}

released! {
    type Entry: Clone + Debug + Eq + Send + Sync;
    struct Entry {
        name: Name,
        file: Name,
        line: Option<u32>,
        object: Name,
        inlining: Inlining,
        functions: Vec<FunctionId>,
        self_cost: Vec<Option<i64>>,
        inclusive: Vec<Option<i64>>,
        ..
    }
}

released! {
    type Error: From<EventError> + From<Overflow> + std::error::Error + Send + Sync;
    enum Error {
        Overflow(Overflow),
        Event(EventError),
        TooLarge,
        NothingLeft(&'static str),
        ..
    }
}

released! {
    type Event: Clone + Debug + Display + Eq + FromStr + Send + Sync;
    struct Event {
        name: String,
        long_name: Option<String>,
        aggregate: Aggregate,
        formula: Option<Formula>,
        ..
    }
    impl Event {
        fn new(name: impl Into<String>) -> Self;
        fn legalized(name: &str) -> Self;
        fn legal_name(name: &str) -> String;
        fn is_recorded(&self) -> bool;
        fn counts_samples(&self) -> bool;
    }
}

released! {
    type EventError: Clone + Eq + std::error::Error + Send + Sync;
    enum EventError {
        BadName(String),
        UnknownAggregate(String),
        BadFormula(String),
        DivisionNeedsRatio(String),
        RatioNeedsDivision(String),
        UnknownTerm { event: String, term: String, known: String },
        RatioAsTerm { event: String, term: String },
        RatioOfExtreme { event: String, term: String },
        Circular(String),
        Duplicate(String),
        NoneRecorded,
        TooMany,
        Unknown { name: String, known: String },
        Conflict(String, String),
        ..
    }
}

released! {
    type Events: Clone + Debug + Deref + Eq + Send + Sync;
    impl Events {
        fn new(events: impl IntoIterator<Item = Event>) -> Result<Self, EventError>;
        fn index_of(&self, name: &str) -> Result<usize, EventError>;
        fn empty_row(&self) -> Vec<Option<i64>>;
        fn combine(
            &self,
            row: &mut [Option<i64>],
            values: impl IntoIterator<Item = Option<i64>>,
        ) -> Result<(), Overflow>;
        fn cap(&self, row: &mut [Option<i64>], bound: &[Option<i64>]);
        fn derive(&self, row: &mut [Option<i64>]) -> Result<(), Overflow>;
        fn value(&self, event: usize, row: &[Option<i64>]) -> Option<Value>;
    }
}

const _: usize = Events::MAX;

released! {
    type FileId: Copy + Debug + Hash + Ord + Send + Sync;
    impl FileId {
        fn index(self) -> usize;
    }
}

released! {
    type Filter: Clone + Debug + Default + Send + Sync;
    struct Filter {
        events: Vec<String>,
        parts: Vec<u64>,
        threads: Vec<u64>,
        pids: Vec<u64>,
        functions: Vec<Pattern>,
        excluded_functions: Vec<Pattern>,
        function_renames: Vec<Rename>,
        file_renames: Vec<Rename>,
        object_renames: Vec<Rename>,
        path_maps: Vec<PathMap>,
        drop_addresses: bool,
        drop_lines: bool,
        drop_jumps: bool,
        ..
    }
    impl Filter {
        fn apply(&self, profile: &Profile) -> Result<Profile, Error>;
    }
}

released! {
    type Formula: Clone + Debug + Display + Eq + FromStr + Send + Sync;
    impl Formula {
        fn terms(&self) -> &[Term];
        fn divisor(&self) -> Option<&[Term]>;
        fn all_terms(&self) -> impl Iterator<Item = &Term>;
        fn renamed(&self, rename: impl FnMut(&str) -> String) -> Self;
    }
}

released! {
    type Function: Copy + Debug + Hash + Ord + Send + Sync;
    struct Function {
        routine: RoutineId,
        level: u32,
        ..
    }
}

released! {
    type FunctionId: Copy + Debug + Hash + Ord + Send + Sync;
    impl FunctionId {
        fn index(self) -> usize;
    }
}

released! {
    type Grouping: Copy + Debug + Default + Eq + Send + Sync;
    enum Grouping {
        Function,
        File,
        Object,
        ..
    }
}

released! {
    type Header: Clone + Debug + Default + Eq + Send + Sync;
    struct Header {
        creator: Option<Name>,
        command: Option<Name>,
        pid: Option<u64>,
        thread: Option<u64>,
        part: Option<u64>,
        descriptions: Vec<Name>,
        positions: Positions,
        summary: Option<Vec<Option<i64>>>,
        ..
    }
}

released! {
    type Inlined: Copy + Debug + Hash + Ord + Send + Sync;
    struct Inlined {
        parent: RoutineId,
        site: CallSite,
    }
}

released! {
    type Inlining: Copy + Debug + Eq + Send + Sync;
    enum Inlining {
        Never,
        Partly,
        Always,
    }
}

released! {
    type Jump: Copy + Debug + Eq + Send + Sync;
    struct Jump {
        site: Site,
        target: Site,
        taken: u64,
        executed: Option<u64>,
        ..
    }
    impl Jump {
        fn new(site: Site, target: Site, taken: u64) -> Self;
    }
}

released! {
    type Limit: Clone + Debug + Display + FromStr + PartialEq + Send + Sync;
    struct Limit {
        function: Option<String>,
        ..
    }
    impl Limit {
        fn is_exceeded(&self, old: Value, new: Value) -> bool;
    }
}

released! {
    type LimitError: Copy + Eq + std::error::Error + Send + Sync;
}

released! {
    type Link<'a>: Clone + Debug + Eq + Send + Sync;
    struct Link<'a> {
        other: &'a Entry,
        file: FileId,
        line: u32,
        is_inlined: bool,
        is_recursive: bool,
        count: u64,
        cost: Vec<Option<i64>>,
        ..
    }
}

released! {
    type LookupError: Clone + Eq + std::error::Error + Send + Sync;
    enum LookupError {
        NotFound(String),
        Ambiguous { query: String, candidates: Vec<String> },
        ..
    }
}

const _: usize = MAX_LINE_LENGTH;

released! {
    type Malformed:
        From<Error> + From<EventError> + From<Overflow> + std::error::Error + Send + Sync;
    enum Malformed {
        UnknownLine(String),
        PerfData,
        CarriageReturns,
        Unexpected { expected: &'static str, found: String },
        Missing(&'static str),
        OutOfRange(String),
        TooManyValues(usize),
        BodyBeforeEvents,
        NoCallee,
        NoSourceLine(&'static str),
        Version(String),
        Undeclared { kind: &'static str, id: u64 },
        TooLong,
        NamesTooLarge(usize),
        Profile(Error),
        ..
    }
}

released! {
    type MergeWarning: Clone + Eq + std::error::Error + Send + Sync;
    enum MergeWarning {
        SeveralBuilds(Name),
        MixedAddresses(Name),
        IncompleteEvent(String),
        ..
    }
}

released! {
    type Merger: Debug + Default + Send + Sync;
    impl Merger {
        fn new() -> Self;
        fn add(&mut self, profile: &Profile) -> Result<(), Error>;
        fn define(&mut self, definitions: &[Event]) -> Result<(), Error>;
        fn finish(self) -> Result<(Profile, Vec<MergeWarning>), Error>;
    }
}

released! {
    type Name:
        Borrow<[u8]>
        + Clone
        + Debug
        + Display
        + for<'a> From<&'a Path>
        + for<'a> From<&'a [u8]>
        + for<'a> From<&'a str>
        + From<String>
        + Hash
        + Ord
        + Send
        + Sync;
    impl Name {
        fn unknown() -> Self;
        fn is_unknown(&self) -> bool;
        fn as_bytes(&self) -> &[u8];
        fn to_str(&self) -> Cow<'_, str>;
        fn to_path(&self) -> Cow<'_, Path>;
        fn basename(&self) -> &[u8];
    }
}

released! {
    type Object: Clone + Debug + Hash + Ord + Send + Sync;
    struct Object {
        path: Name,
        build_id: Vec<u8>,
        ..
    }
    impl Object {
        fn new(path: impl Into<Name>) -> Self;
    }
}

released! {
    type ObjectId: Copy + Debug + Hash + Ord + Send + Sync;
    impl ObjectId {
        fn index(self) -> usize;
    }
}

released! {
    type Overflow: Copy + Eq + std::error::Error + Send + Sync;
}

released! {
    type Pair: Clone + Debug + Eq + Send + Sync;
    struct Pair {
        old: Vec<Option<i64>>,
        new: Vec<Option<i64>>,
    }
}

released! {
    type Part: Clone + Debug + Eq + Send + Sync;
    impl Part {
        fn header(&self) -> &Header;
        fn totals(&self) -> Values<'_>;
        fn costs(&self) -> impl ExactSizeIterator<Item = (&Site, Values<'_>)>;
        fn calls(&self) -> impl ExactSizeIterator<Item = (&Call, Values<'_>)>;
        fn jumps(&self) -> &[Jump];
        fn costs_of(&self, of: FunctionId) -> impl ExactSizeIterator<Item = (&Site, Values<'_>)>;
        fn calls_of(&self, of: FunctionId) -> impl ExactSizeIterator<Item = (&Call, Values<'_>)>;
        fn jumps_of(&self, of: FunctionId) -> &[Jump];
    }
}

released! {
    type PathMap: Clone + Debug + Eq + FromStr + Send + Sync;
    impl PathMap {
        fn apply(maps: &[Self], path: &Name) -> Name;
    }
}

released! {
    type PathMapError: Copy + Eq + std::error::Error + Send + Sync;
}

released! {
    type Pattern: Clone + Debug + FromStr + Send + Sync;
    impl Pattern {
        fn matches(&self, name: impl AsRef<[u8]>) -> bool;
    }
}

released! {
    type PatternError: Clone + Eq + std::error::Error + Send + Sync;
}

released! {
    type Position: Copy + Debug + Default + Hash + Ord + Send + Sync;
    struct Position {
        instr: u64,
        line: u32,
        bb: u64,
        instr_span: u32,
        line_span: u32,
        ..
    }
    impl Position {
        fn new(instr: u64, line: u32) -> Self;
    }
}

released! {
    type Positions: Copy + Debug + Default + Eq + Send + Sync;
    struct Positions {
        instr: bool,
        bb: bool,
        line: bool,
    }
}

const _: Positions = Positions::LINE;

const _: Positions = Positions::INSTR_LINE;

released! {
    type Presence: Copy + Debug + Eq + Send + Sync;
    enum Presence {
        Both,
        Added,
        Removed,
    }
}

released! {
    type Probe: Copy + Debug + Hash + Ord + Send + Sync;
    struct Probe {
        guid: u64,
        hash: Option<u64>,
    }
}

released! {
    type Profile: Clone + Debug + Eq + Send + Sync;
    impl Profile {
        fn events(&self) -> &Events;
        fn symbols(&self) -> &Symbols;
        fn parts(&self) -> &[Part];
        fn totals(&self) -> Values<'_>;
        fn positions(&self) -> Positions;
        fn to_stock(&self) -> Result<(Self, Vec<StockChange>), Error>;
        fn write(&self, out: impl Write) -> io::Result<()>;
        fn write_expanded(&self, out: impl Write) -> io::Result<()>;
    }
}

released! {
    type ReadError: From<Error> + From<io::Error> + std::error::Error + Send + Sync;
    enum ReadError {
        Io(io::Error),
        Empty,
        NoEvents,
        Line { line: u64, cause: Malformed },
        Profile(Error),
        ..
    }
}

released! {
    type Reader: Clone + Debug + Default + Send + Sync;
    impl Reader {
        fn new() -> Self;
        fn define(self, events: impl IntoIterator<Item = Event>) -> Self;
        fn skip_inapplicable_definitions(self) -> Self;
        fn read(&self, input: impl BufRead) -> Result<(Profile, Vec<Warning>), ReadError>;
        fn read_outline(
            &self,
            input: impl BufRead,
            wants_lines: &dyn Fn(&Name) -> bool,
        ) -> Result<(Profile, Vec<Warning>), ReadError>;
        fn stream(
            &self,
            input: impl BufRead,
            sink: &mut impl Sink,
        ) -> Result<(Symbols, Vec<Warning>), ReadError>;
    }
}

released! {
    type Rename: Clone + Debug + FromStr + Send + Sync;
    impl Rename {
        fn apply(renames: &[Self], name: &Name) -> Name;
    }
}

released! {
    type Routine: Clone + Debug + Hash + Ord + Send + Sync;
    struct Routine {
        inlined: Option<Inlined>,
        object: ObjectId,
        file: FileId,
        name: Name,
        line: Option<u32>,
        probe: Option<Probe>,
        ..
    }
    impl Routine {
        fn new(object: ObjectId, file: FileId, name: impl Into<Name>) -> Self;
    }
}

released! {
    type RoutineId: Copy + Debug + Hash + Ord + Send + Sync;
    impl RoutineId {
        fn index(self) -> usize;
    }
}

/// A user's type, which has every method of the trait.
struct WholeSink;

impl Sink for WholeSink {
    fn start_part(&mut self, _: &Header, _: &Events) -> Result<(), Error> {
        unreachable!()
    }
    fn wants_lines(&mut self, _: &Symbols, _: FunctionId, _: FileId) -> bool {
        unreachable!()
    }
    fn cost(&mut self, _: &Symbols, _: &Site, _: Values<'_>) -> Result<(), Error> {
        unreachable!()
    }
    fn call(&mut self, _: &Symbols, _: &Call, _: Values<'_>) -> Result<(), Error> {
        unreachable!()
    }
    fn jump(&mut self, _: &Symbols, _: &Jump) -> Result<(), Error> {
        unreachable!()
    }
    fn end_part(&mut self, _: &Header) -> Result<(), Error> {
        unreachable!()
    }
}

/// A user's type, which has only the methods that it must have.
struct MinimalSink;

impl Sink for MinimalSink {}

released! {
    type Site: Copy + Debug + Hash + Ord + Send + Sync;
    struct Site {
        function: FunctionId,
        file: FileId,
        position: Position,
    }
}

released! {
    type StockChange: Clone + Eq + std::error::Error + Send + Sync;
    enum StockChange {
        NotASum { event: String, aggregate: Aggregate },
        Negative { event: String },
        Renamed { from: String, to: String },
        Parts(usize),
        BasicBlocks,
        Ranges,
        ZeroCalls(usize),
        ..
    }
}

released! {
    type Summary<'a>: Clone + Debug + Send + Sync;
    impl Summary<'a> {
        fn new(profile: &'a Profile, grouping: Grouping) -> Result<Self, Overflow>;
        fn of_first_events(
            profile: &'a Profile,
            grouping: Grouping,
            count: usize,
        ) -> Result<Self, Overflow>;
        fn profile(&self) -> &'a Profile;
        fn entries(&self) -> &[Entry];
        fn entry_of(&self, function: FunctionId) -> &Entry;
        fn find(&self, query: &str) -> Result<&Entry, LookupError>;
        fn could_name(query: &str, name: &Name) -> bool;
        fn callers(&self, entry: &Entry) -> Result<Vec<Link<'_>>, Overflow>;
        fn callees(&self, entry: &Entry) -> Result<Vec<Link<'_>>, Overflow>;
    }
}

released! {
    type Symbols:
        Clone
        + Debug
        + Default
        + Eq
        + Index<FileId>
        + Index<FunctionId>
        + Index<ObjectId>
        + Index<RoutineId>
        + Send
        + Sync;
    impl Symbols {
        fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &Object)>;
        fn files(&self) -> impl ExactSizeIterator<Item = (FileId, &Name)>;
        fn routines(&self) -> impl ExactSizeIterator<Item = (RoutineId, &Routine)>;
        fn functions(&self) -> impl ExactSizeIterator<Item = (FunctionId, &Function)>;
        fn add_object(&mut self, object: Object) -> ObjectId;
        fn add_file(&mut self, path: impl Into<Name>) -> FileId;
        fn add_routine(&mut self, routine: Routine) -> RoutineId;
        fn add_function(&mut self, routine: RoutineId, level: u32) -> FunctionId;
        fn routine_of(&self, function: FunctionId) -> &Routine;
        fn inline_chain(&self, routine: RoutineId) -> impl Iterator<Item = RoutineId>;
        fn host(&self, routine: RoutineId) -> RoutineId;
    }
}

released! {
    type Term: Clone + Debug + Eq + Send + Sync;
    struct Term {
        factor: i64,
        event: String,
    }
}

released! {
    type Value: Copy + Debug + PartialEq + Send + Sync;
    enum Value {
        Integer(i64),
        Ratio(f64),
    }
    impl Value {
        fn as_f64(self) -> f64;
    }
}

released! {
    type Values<'a>: Copy + Debug + Send + Sync;
    impl Values<'a> {
        fn get(self, event: usize) -> Option<i64>;
        fn iter(self) -> impl ExactSizeIterator<Item = Option<i64>> + 'a;
        fn to_vec(self) -> Vec<Option<i64>>;
    }
}

released! {
    type Warning: Clone + Eq + std::error::Error + Send + Sync;
    enum Warning {
        CutOff { line: u64 },
        NoTotals { line: u64 },
        TotalsDiffer { line: u64, event: String, stated: i64, found: i64 },
        UndefinedIds { line: u64, count: u64 },
        NegativeLines { line: u64, count: u64 },
        ExtensionVersion { line: u64, version: u64 },
        ..
    }
    impl Warning {
        fn line(&self) -> u64;
    }
}
