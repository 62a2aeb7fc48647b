//! Profiles for compilers and for BOLT.
