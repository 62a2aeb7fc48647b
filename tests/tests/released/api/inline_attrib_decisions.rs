//! What `inline_attrib::decisions` has released.

use std::fmt::{Debug, Display};
use std::io::{self, BufRead};

use callgrind_fmt::Profile;
use inline_attrib::binary::Finder;
use inline_attrib::decisions::{
    Call, Cause, Cost, Coverage, Decisions, Error, Explanation, Join, Outcome, Place, Summary,
    Tree, Warning,
};

released! {
    type Call: Clone + Debug + Eq + Send + Sync;
    struct Call {
        caller: Option<String>,
        host: Option<String>,
        callee: String,
        place: Place,
        depth: usize,
        outcome: Outcome,
        messages: Vec<String>,
        cost: Option<Cost>,
        join: Option<Join>,
        source: Option<String>,
        cause: Option<Cause>,
        ..
    }
}

released! {
    type Cause: Clone + Debug + Display + Eq + Send + Sync;
    enum Cause {
        OtherObject,
        Indirect,
        Through(String),
        NoPosition,
        CallerNotLogged,
        CallerLost,
        InlinedByRustc,
        InlinedAtLinkTime,
        InlinedWithCaller,
        CallerNotCompiled,
        BeforeInlining,
        Contradicted,
        ..
    }
}

released! {
    type Cost: Copy + Debug + Default + Eq + Send + Sync;
    struct Cost {
        own: i64,
        own_is_estimate: bool,
        inclusive: i64,
        ..
    }
}

released! {
    type Coverage: Copy + Debug + Default + Eq + Send + Sync;
    struct Coverage {
        with_reason: i64,
        with_cause: i64,
        unexplained: i64,
        ..
    }
}

released! {
    type Decisions: Debug + Default + Send + Sync;
    impl Decisions {
        fn new() -> Self;
        fn is_empty(&self) -> bool;
        fn trees(&self) -> impl Iterator<Item = Tree>;
        fn read(&mut self, log: impl BufRead) -> Result<Summary, Error>;
    }
}

released! {
    type Error: From<io::Error> + std::error::Error + Send + Sync;
    enum Error {
        Io(io::Error),
        TooLong { line: u64 },
        TooDeep { line: u64 },
        TooLarge,
        ..
    }
}

released! {
    type Explanation<'a>: Send + Sync;
    impl Explanation<'a> {
        fn coverage(&self) -> Coverage;
        fn warnings(&self) -> Vec<Warning>;
        fn trees(&self) -> impl Iterator<Item = Tree>;
        fn new(
            profile: &'a Profile,
            event: usize,
            decisions: &'a Decisions,
            finder: &Finder,
        ) -> Self;
        fn calls(&self) -> impl Iterator<Item = Call>;
    }
}

released! {
    type Join: Copy + Debug + Eq + Send + Sync;
    enum Join {
        Position,
        Name,
        ..
    }
}

released! {
    type Outcome: Copy + Debug + Eq + Send + Sync;
    enum Outcome {
        Inlined,
        Late,
        Called,
    }
}

released! {
    type Place: Clone + Debug + Default + Eq + Send + Sync;
    struct Place {
        file: Option<String>,
        line: Option<u32>,
        column: Option<u32>,
        bytecode_index: Option<u32>,
        ..
    }
}

released! {
    type Summary: Debug + Send + Sync;
    struct Summary {
        sites: usize,
        warnings: Vec<Warning>,
        ..
    }
}

released! {
    type Tree: Clone + Debug + Eq + Send + Sync;
    struct Tree {
        function: Option<String>,
        compilation: Option<String>,
        cost: Option<Cost>,
        calls: Vec<Call>,
        ..
    }
    impl Tree {
        fn is_of(&self, function: &str) -> bool;
        fn has_call_to(&self, function: &str) -> bool;
    }
}

released! {
    type Warning: Clone + Debug + Display + Eq + Send + Sync;
    enum Warning {
        SkippedLines { count: u64, first: u64 },
        Unplaced { count: u64 },
        Damaged { cause: String },
        NotText,
        NothingInCommon,
        OtherBuild { file: String, differing: usize, shared: usize },
        ..
    }
}
