//! The flags that GCC records in the debug info. Other compilers record none by default.

use super::Listing;

/// The command line of the unit that holds a function.
pub(crate) struct GccFlags(String);

impl GccFlags {
    pub(crate) fn of(listing: &Listing<'_>) -> Option<Self> {
        let entry = listing.function.operations.first()?.instruction.address;
        Self::parse(listing.symbolizer.producer(entry)?)
    }

    /// With `-gno-record-gcc-switches` there is only a version, and so nothing to go by.
    fn parse(producer: String) -> Option<Self> {
        (producer.starts_with("GNU ") && producer.contains(" -g")).then_some(Self(producer))
    }

    /// The `-O` flag that counts.
    pub(crate) fn level(&self) -> &str {
        self.0.split(' ').rfind(|flag| flag.starts_with("-O")).unwrap_or("-O0")
    }

    /// The flag that turns the vectoriser off at any level.
    pub(crate) fn against_vectors(&self) -> Option<&str> {
        let last = self.0.split(' ').rfind(|flag| {
            flag.ends_with("tree-vectorize") || flag.ends_with("tree-loop-vectorize")
        });
        last.filter(|flag| flag.starts_with("-fno-"))
    }

    /// Whether GCC vectorises all the loops that it can. At `-O2` it takes only the simplest.
    pub(crate) fn vectorizes(&self) -> bool {
        let is_asked_for = self.0.contains(" -ftree-vectorize") && self.level() == "-O2";
        self.against_vectors().is_none()
            && (is_asked_for || ["-O3", "-Ofast"].contains(&self.level()))
    }
}

#[cfg(test)]
mod tests {
    use super::GccFlags;

    #[test]
    fn the_last_flag_of_a_kind_counts() {
        for (flags, level, vectorizes) in [
            ("-g", "-O0", false),
            ("-g -O3 -O2", "-O2", false),
            ("-g -O2 -ftree-vectorize", "-O2", true),
            ("-g -O3 -fno-tree-vectorize", "-O3", false),
            ("-g -O3 -fno-tree-vectorize -ftree-vectorize", "-O3", true),
        ] {
            let parsed = GccFlags::parse(format!("GNU C17 12.2.0 {flags}")).unwrap();
            assert_eq!((parsed.level(), parsed.vectorizes()), (level, vectorizes), "{flags}");
        }
    }

    #[test]
    fn a_producer_without_flags_says_nothing() {
        assert!(GccFlags::parse("GNU C17 12.2.0".into()).is_none());
        assert!(GccFlags::parse("Debian clang version 19.1.7".into()).is_none());
    }
}
