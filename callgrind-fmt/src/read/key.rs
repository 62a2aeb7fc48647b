//! The keys of the lines in a body that are not cost lines.

/// The key of a line such as `fn=main`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    Object,
    FunctionFile,
    File,
    Function,
    CalleeObject,
    CalleeFile,
    Callee,
    Calls,
    JumpFile,
    JumpFunction,
    Jump,
    ConditionalJump,
}

impl Key {
    /// Splits a line into its key and what follows the `=`.
    #[inline]
    pub(super) fn split(line: &[u8]) -> Option<(Self, &[u8])> {
        let (key, value) = line.split_at(line.iter().take(8).position(|&byte| byte == b'=')?);
        let key = match key {
            b"ob" => Self::Object,
            b"fl" => Self::FunctionFile,
            b"fi" | b"fe" => Self::File,
            b"fn" => Self::Function,
            b"cob" => Self::CalleeObject,
            b"cfi" | b"cfl" => Self::CalleeFile,
            b"cfn" => Self::Callee,
            b"calls" | b"rcalls" => Self::Calls,
            b"jfi" => Self::JumpFile,
            b"jfn" => Self::JumpFunction,
            b"jump" => Self::Jump,
            b"jcnd" => Self::ConditionalJump,
            _ => return None,
        };
        Some((key, value[1..].trim_ascii_start()))
    }
}
