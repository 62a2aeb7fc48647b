//! What the views of a profile need from sources and binaries.
