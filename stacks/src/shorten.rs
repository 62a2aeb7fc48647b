//! Shortens the names of functions for people.
