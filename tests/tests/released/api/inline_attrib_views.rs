//! What `inline_attrib::views` has released.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;

use callgrind_fmt::{Entry, FileId, Name, Overflow, PathMap, Profile, RoutineId, Summary, Symbols};
use inline_attrib::Warning;
use inline_attrib::binary::Finder;
use inline_attrib::views::{
    Body, Callee, Cost, Edge, FileLines, Files, InlineNode, InlineTree, Instruction, SourcePaths,
    Step, files_named,
};

released! {
    fn files_named(symbols: &Symbols, query: &str) -> Vec<FileId>;
}

released! {
    type Body<'a>: Clone + Debug + Send + Sync;
    struct Body<'a> {
        routine: RoutineId,
        cost: Cost<'a>,
        ..
    }
    impl Body<'a> {
        fn all(summary: &'a Summary<'_>, function: &Entry) -> Result<Vec<Self>, Overflow>;
        fn disassemble(
            copies: &[Self],
            symbols: &Symbols,
            files: &mut Files<'_>,
        ) -> Vec<Vec<Instruction<'a>>>;
    }
}

released! {
    type Callee<'a>: Clone + Debug + Send + Sync;
    struct Callee<'a> {
        function: &'a Entry,
        is_inlined: bool,
        count: u64,
        cost: Vec<Option<i64>>,
        ..
    }
}

released! {
    type Cost<'a>: Clone + Debug + Send + Sync;
    struct Cost<'a> {
        own: Vec<Option<i64>>,
        inclusive: Vec<Option<i64>>,
        callees: Vec<Callee<'a>>,
        ..
    }
}

released! {
    type Edge: Clone + Debug + Send + Sync;
    struct Edge {
        from: usize,
        to: usize,
        is_inlined: bool,
        cost: Vec<Option<i64>>,
        ..
    }
    impl Edge {
        fn among(summary: &Summary<'_>, nodes: &[&Entry]) -> Result<Vec<Self>, Overflow>;
    }
}

released! {
    type FileLines<'a>: Clone + Debug + Send + Sync;
    struct FileLines<'a> {
        path: &'a Name,
        lines: BTreeMap<u32, Cost<'a>>,
        ..
    }
    impl FileLines<'a> {
        fn of_function(summary: &'a Summary<'_>, function: &Entry) -> Result<Vec<Self>, Overflow>;
        fn of_file(summary: &'a Summary<'_>, file: FileId) -> Result<Vec<Self>, Overflow>;
        fn is_named(query: &str, path: &Name) -> bool;
    }
}

released! {
    type Files<'a>: Debug + Send + Sync;
    impl Files<'a> {
        fn new(profile: &'a Profile, finder: Finder, paths: SourcePaths) -> Self;
        fn warnings(&self) -> &[Warning];
        fn source(&mut self, listing: &FileLines<'_>) -> Vec<String>;
        fn source_if_present(&mut self, path: &Name) -> Vec<String>;
    }
}

released! {
    type InlineNode: Clone + Debug + Send + Sync;
    struct InlineNode {
        routine: RoutineId,
        children: Vec<usize>,
        own: Vec<Option<i64>>,
        inclusive: Vec<Option<i64>>,
        code_bytes: Option<u64>,
        ..
    }
}

released! {
    type InlineTree: Clone + Debug + Send + Sync;
    struct InlineTree {
        nodes: Vec<InlineNode>,
        own: Vec<Option<i64>>,
        ..
    }
    impl InlineTree {
        fn all(summary: &Summary<'_>, function: Option<&Entry>) -> Result<Vec<Self>, Overflow>;
        fn measure(trees: &mut [Self], profile: &Profile, files: &mut Files<'_>);
    }
}

released! {
    type Instruction<'a>: Clone + Debug + Send + Sync;
    struct Instruction<'a> {
        address: u64,
        follows_gap: bool,
        text: String,
        target: Option<String>,
        chain: Vec<Step>,
        cost: Option<Cost<'a>>,
        ..
    }
}

released! {
    type SourcePaths: Clone + Debug + Default + Send + Sync;
    struct SourcePaths {
        maps: Vec<PathMap>,
        folders: Vec<PathBuf>,
        beside: Option<PathBuf>,
        ..
    }
}

released! {
    type Step: Clone + Debug + Eq + Send + Sync;
    struct Step {
        function: Name,
        file: Name,
        line: u32,
        ..
    }
}
