//! Where a sample was taken, apart from its stack and its time.

use std::collections::BTreeSet;
use std::fmt;

/// A process or a thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task {
    /// The process id or the thread id, if the profiler gives one.
    pub id: Option<i64>,
    /// The name at the time of the sample. It is empty if it is not known.
    pub name: String,
}

impl fmt::Display for Task {
    /// Shows `name (id)`, or as much of it as is known.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name.as_str(), self.id) {
            (name, None) => f.write_str(name),
            ("", Some(id)) => write!(f, "{id}"),
            (name, Some(id)) => write!(f, "{name} ({id})"),
        }
    }
}

/// The labels of a sample. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Labels {
    /// The process.
    pub process: Option<Task>,
    /// The thread.
    pub thread: Option<Task>,
    /// The event that triggered the sample, in a recording that samples several. It keeps their
    /// rows apart, so that samples can be counted for each event.
    pub sampled: Option<String>,
    /// Any other keys and values, such as pprof's labels. A key may have several values.
    pub pairs: BTreeSet<(String, String)>,
}

impl Labels {
    /// These labels, in the given process.
    #[must_use]
    pub fn with_process(self, id: Option<i64>, name: impl Into<String>) -> Self {
        Self { process: Some(Task { id, name: name.into() }), ..self }
    }

    /// These labels, in the given thread.
    #[must_use]
    pub fn with_thread(self, id: Option<i64>, name: impl Into<String>) -> Self {
        Self { thread: Some(Task { id, name: name.into() }), ..self }
    }

    /// These labels and one more.
    #[must_use]
    pub fn with_pair(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.pairs.insert((key.into(), value.into()));
        self
    }

    /// The values of `key`, in sorted order.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let pairs = self.pairs.iter().filter(move |(known, _)| known == key);
        pairs.map(|(_, value)| value.as_str())
    }
}
