//! A profile as one web page.
