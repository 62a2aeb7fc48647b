//! Where a sample was taken, apart from its stack and its time.

use std::collections::BTreeSet;
use std::fmt;

/// What triggers the samples of a row that counts calls.
const CALLS: &str = "call";
/// The label of cost that was shared out.
const SHARED: (&str, &str) = ("shared", "yes");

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

    /// These labels, for a row whose samples are calls of the stack's innermost real function. Such
    /// a row has no cost.
    #[must_use]
    pub fn counting_calls(self) -> Self {
        Self { sampled: Some(CALLS.to_owned()), ..self }
    }

    /// Whether these are labels that [`Labels::counting_calls`] gives.
    pub fn counts_calls(&self) -> bool {
        self.sampled.as_deref() == Some(CALLS)
    }

    /// These labels, for cost that was shared out.
    #[must_use]
    pub fn into_shared(self) -> Self {
        self.with_pair(SHARED.0, SHARED.1)
    }

    /// Whether the cost was measured for several call sites together, and then shared out by their
    /// totals. Its instruction is certain, and the stack that leads there is an estimate.
    pub fn is_shared(&self) -> bool {
        self.values(SHARED.0).any(|value| value == SHARED.1)
    }

    /// The values of `key`, in sorted order.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let pairs = self.pairs.iter().filter(move |(known, _)| known == key);
        pairs.map(|(_, value)| value.as_str())
    }
}
