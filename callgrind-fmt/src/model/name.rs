//! Names and paths, which are bytes.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

const UNKNOWN: &[u8] = b"???";

/// A name, a path or the text of a header line. Cloning is cheap.
///
/// It holds any bytes that fit on a line. Conversion trims the white space around it, escapes line
/// breaks as `\n` and `\r`, and turns the empty name into `???`, which means unknown.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<[u8]>);

impl Name {
    /// `???`.
    pub fn unknown() -> Self {
        Self(UNKNOWN.into())
    }

    /// Whether this is `???`.
    pub fn is_unknown(&self) -> bool {
        self.as_bytes() == UNKNOWN
    }

    /// The bytes, which need not be UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The name as text, with U+FFFD for what is not UTF-8.
    pub fn to_str(&self) -> Cow<'_, str> {
        self.0.to_str_lossy()
    }

    /// The name as a path.
    pub fn to_path(&self) -> Cow<'_, Path> {
        self.0.to_path_lossy()
    }

    /// What follows the last `/`.
    pub fn basename(&self) -> &[u8] {
        memchr::memrchr(b'/', &self.0).map_or(&self.0, |slash| &self.0[slash + 1..])
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl From<&[u8]> for Name {
    fn from(bytes: &[u8]) -> Self {
        match bytes.trim_ascii() {
            [] => Self::unknown(),
            line if memchr::memchr2(b'\n', b'\r', line).is_none() => Self(line.into()),
            lines => Self(lines.replace("\n", "\\n").replace("\r", "\\r").into()),
        }
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}

impl From<&Path> for Name {
    fn from(path: &Path) -> Self {
        path.as_os_str().as_encoded_bytes().into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_bstr().fmt(f)
    }
}
