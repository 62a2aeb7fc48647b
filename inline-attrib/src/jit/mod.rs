//! Code that a runtime generated.
