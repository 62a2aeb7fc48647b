//! Compilers' inlining decisions.
