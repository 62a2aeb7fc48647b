//! HotSpot's logs: the trees of `-XX:+PrintInlining` and `-Xlog`, and `-XX:+LogCompilation`.

mod line;
mod placement;
mod resolution;
pub(super) mod text;
pub(super) mod xml;
