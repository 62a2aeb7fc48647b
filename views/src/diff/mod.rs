//! Compares two profiles, or two sets of runs.
