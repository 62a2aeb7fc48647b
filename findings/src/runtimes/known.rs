//! Recognises the well-known functions of the runtimes.

use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::run::Runtime;

/// What a function of `known.txt` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    /// Collects garbage, or tells the collector about a store.
    Collect,
    /// Takes memory from the heap.
    Allocate,
    /// Makes a Go slice.
    MakeSlice,
    /// Puts a plain value on the heap, so that it can stand for an object or an interface.
    Boxed,
    /// Moves a full container to a larger block.
    Grow,
    /// Copies between a string and a slice.
    Convert,
    /// Makes a new string of others.
    Concatenate,
    /// Copies a block of memory.
    Copy,
    /// Hashes a key and looks for it.
    LookUp,
    /// Moves the entries of a full hash table to a larger one.
    Rehash,
    /// Turns values into text by a format.
    Format,
    /// Gathers small writes into large ones.
    Buffer,
    /// The system call that writes.
    Write,
    /// Takes or releases a lock.
    Lock,
    /// Runs only when another thread holds the lock.
    Contend,
    /// Fills in an exception's stack trace.
    Trace,
    /// Reads a named property of an object of any shape.
    Load,
    /// Writes a named property of an object of any shape.
    Store,
    /// Reads a property by a computed key, from an object of any shape.
    KeyedLoad,
    /// Writes a property by a computed key, to an object of any shape.
    KeyedStore,
    /// Reads a named property through an inline cache, which may or may not be megamorphic.
    AnyLoad,
    /// Writes a named property through such a cache.
    AnyStore,
    /// Calls a function that the compiler did not know.
    Call,
}

/// Each start of a name, with its runtime and its task.
static KNOWN: LazyLock<Vec<(Runtime, Task, &str)>> = LazyLock::new(|| {
    let mut known = Vec::new();
    for line in
        include_str!("known.txt").lines().filter(|it| !it.is_empty() && !it.starts_with('#'))
    {
        let mut words = line.split_whitespace();
        let mut word = || StrDeserializer::<Error>::new(words.next().unwrap_or_default());
        let runtime = Runtime::deserialize(word()).expect("known.txt has valid runtimes");
        let task = Task::deserialize(word()).expect("known.txt has valid tasks");
        known.extend(words.map(|start| (runtime, task, start)));
    }
    known
});

pub(super) fn task_of(runtime: Runtime, name: &str) -> Option<Task> {
    let found = KNOWN.iter().find(|&&(of, _, start)| of == runtime && name.starts_with(start));
    found.map(|&(_, task, _)| task)
}
