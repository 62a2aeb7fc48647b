//! What a well-known function does.

use serde::Deserialize;

use crate::Kind;

/// A section of `known.txt`. A function can have several roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// Takes memory from an allocator.
    Allocate,
    /// Changes the size of a block.
    Reallocate,
    /// Gives memory back.
    Free,
    /// Merges the small blocks that glibc has been given back.
    Consolidate,
    /// Moves a full container to a larger block.
    Grow,
    /// Adds to the end of a vector or a string.
    Append,
    /// Makes a container of an iterator.
    Collect,
    /// Makes a vector or a string, or gives it its size.
    NewContainer,
    /// Makes room in a container beforehand.
    Reserve,
    /// Belongs to a container that allocates a node for each element.
    Node,
    /// Puts one value on the heap.
    Boxed,
    /// Belongs to `std::function`.
    Closure,
    /// Copies a container with its elements.
    CopyContainer,
    /// Copies a value of any type, which may cost nothing.
    CopyValue,
    /// Copies a part of a string.
    Substring,
    /// Moves the end of a container to a new one.
    Split,
    /// Reads or writes one Rust value, whatever its size.
    MoveValue,
    /// Makes a new string of two others.
    Concatenate,
    /// Inserts or removes in the middle of an array.
    Shift,
    /// Copies a block of memory.
    MoveMemory,
    /// Looks for a byte as fast as can be, with a plain loop for short text.
    SearchBytes,
    /// Finds the end of a C string, and copies another there.
    Strcat,
    /// Fills a block of memory.
    ClearMemory,
    /// Changes the count of a shared value.
    CountReference,
    /// Destroys a shared value after its last use.
    Dispose,
    /// Destroys a C++ value.
    Destructor,
    /// Destroys a Rust value.
    DropGlue,
    /// Belongs to a Rust trait that is often derived.
    Derivable,
    /// Finds out whether a C++ object is of some class.
    DynamicCast,
    /// Feeds a Rust value to a hasher.
    HashValue,
    /// Rust's default hasher.
    SipHash,
    /// Hashes a C++ string.
    HashBytes,
    /// Moves the entries of a full hash table to a larger one.
    Rehash,
    /// Looks up a key in a hash table of linked nodes.
    ChainedTable,
    /// Looks up a key in a search tree.
    SearchTree,
    /// Belongs to the `printf` family.
    Printf,
    /// Turns a float into text.
    PrintFloat,
    /// Belongs to the `scanf` family.
    Scanf,
    /// Turns text into a float.
    ParseFloat,
    /// Sets up or takes down a string stream.
    StringStream,
    /// Writes a value to a C++ stream.
    StreamOut,
    /// Reads a value from a C++ stream.
    StreamIn,
    /// Reads a number from a C++ stream. Strings are read by a function outside the class.
    StreamNumber,
    /// Rust's `format!`.
    FormatString,
    /// Rust's formatting machinery.
    Format,
    /// Throws, unwinds or catches.
    Throw,
    /// Takes or releases a lock.
    Lock,
    /// Runs only when another thread holds the lock.
    Contended,
    /// Waits for another thread, or wakes one.
    Wait,
    /// The system calls that move bytes.
    ReadWrite,
    /// Any other system call, or the kernel's entry for one.
    SystemCall,
    /// Empties a stream's buffer.
    Flush,
    /// Empties a buffer at the end of each line.
    LineBuffer,
    /// Locks a C `FILE` for one read or write, and has a twin that does not.
    LockFile,
    /// Reads or writes in large blocks.
    Buffered,
    /// Moves the bytes of a system call.
    KernelCopy,
    /// Gives pages back to the kernel.
    Unmap,
    /// The kernel's handler of page faults.
    PageFault,
}

impl Role {
    /// The kind of finding that cost in or below such a function is. The other roles only help a
    /// rule to name what the line did.
    pub(crate) fn kind(self) -> Option<Kind> {
        use Role::*;
        Some(match self {
            Allocate | Reallocate | Free | Grow => Kind::Allocation,
            CopyContainer | Substring | Split | Concatenate | MoveMemory | Strcat | ClearMemory => {
                Kind::Copy
            }
            CountReference => Kind::Refcount,
            SipHash | HashBytes | Rehash | ChainedTable => Kind::Hashing,
            DynamicCast => Kind::IndirectCall,
            SearchTree => Kind::PointerChase,
            Printf | Scanf | ParseFloat | StringStream | StreamOut | StreamIn | FormatString
            | Format => Kind::Formatting,
            Throw => Kind::Exception,
            Lock | Wait => Kind::Lock,
            ReadWrite | SystemCall | Flush | LineBuffer => Kind::SystemCall,
            PageFault => Kind::PageFault,
            _ => return None,
        })
    }

    /// Whether well-known work below such a function is better named for itself, as is the
    /// allocation of a node below a lookup.
    pub(crate) fn yields_to_callees(self) -> bool {
        matches!(self, Self::CountReference | Self::ChainedTable | Self::SearchTree)
    }

    /// Whether the role holds only for a real call. An inlined `memcpy` is a plain load or store.
    pub(crate) fn needs_call(self) -> bool {
        matches!(self, Self::MoveMemory | Self::ClearMemory)
    }

    /// Whether a function with this role is a system call.
    pub(crate) fn enters_kernel(self) -> bool {
        matches!(self, Self::ReadWrite | Self::SystemCall | Self::Unmap)
    }

    /// Whether a function with this role is a part of an allocator.
    pub(crate) fn is_allocator(self) -> bool {
        matches!(self, Self::Allocate | Self::Reallocate | Self::Free)
    }
}
