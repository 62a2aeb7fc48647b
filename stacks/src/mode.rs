//! Where the cost of inlined code goes.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::FxHashMap;

use crate::Scope;

/// System headers, standard libraries, and what package managers install. As in a shell, `*` stays
/// within one folder.
const LIBRARIES: [&str; 18] = [
    "/usr/include/**",
    "/usr/{local,*-linux-*}/include/**",
    "/usr/{lib,lib64,local/cuda*}/**/include/**",
    "/usr/{lib,local,share}/go{,-*,lang}/src/**",
    "**/include/c++/**",
    "**/lib/gcc*/**/include/**",
    "**/lib/clang/*/include/**",
    "**/sysroot/usr/include/**",
    "/{rustc,rust/deps}/**",
    "library/{core,alloc,std}/src/**",
    "**/lib/rustlib/src/**",
    "**/registry/src/*/*/**",
    "{java,javax,jdk,sun}/**",
    "node:*",
    "node:*/**",
    "**/node_modules/**",
    "**/pkg/mod/**",
    "**/*@v[0-9]*/**/*.go",
];

/// The folders of Go's standard library. They are in `src` below Go's own folder, and at the start
/// of the path in a build with `-trimpath`.
const GO_PACKAGES: &str = "archive,bufio,bytes,cmp,compress,container,context,crypto,database,debug,\
    encoding,errors,flag,fmt,go,hash,html,image,index,internal,io,iter,log,maps,math,mime,net,os,\
    path,reflect,regexp,runtime,slices,sort,strconv,strings,sync,syscall,testing,text,time,unicode,\
    unique,vendor";

/// The folders of the libraries that come with the system. Their debug info often has relative
/// paths, which say nothing about whose code it is.
const SYSTEM_FOLDERS: [&str; 4] = ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"];

/// Matches [`LIBRARIES`]. Most runs never need it, and it takes a few milliseconds to compile.
static LIBRARY_GLOBS: LazyLock<GlobSet> = LazyLock::new(|| {
    let glob = |glob| GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build();
    let go = ["", "**/go{,-[0-9]*,1.*,lang}/{,*/libexec/,*/x64/,*/arm64/}src/"]
        .map(|root| format!("{root}{{{GO_PACKAGES}}}/**/*.{{go,s}}"));
    let globs = LIBRARIES
        .into_iter()
        .chain(go.iter().map(String::as_str))
        .map(glob)
        .collect::<Result<Vec<_>, _>>();
    globs.and_then(GlobSet::new).expect("the built-in globs are valid")
});

/// How inlined code appears in a profile. Every mode keeps every total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InlineMode {
    /// As a callee of the function that it was written in, called from the call-site line.
    #[default]
    Frames,
    /// As `Frames`, but inlined library code folds into its caller.
    Own,
    /// As self cost of the real function, on the line of the outermost call site.
    Caller,
    /// As self cost of the real function, on the inlined code's own line.
    Off,
}

impl InlineMode {
    const ALL: [Self; 4] = [Self::Frames, Self::Own, Self::Caller, Self::Off];

    fn name(self) -> &'static str {
        match self {
            Self::Frames => "frames",
            Self::Own => "own",
            Self::Caller => "caller",
            Self::Off => "off",
        }
    }
}

impl fmt::Display for InlineMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for InlineMode {
    type Err = ModeError;

    fn from_str(name: &str) -> Result<Self, ModeError> {
        let known = Self::ALL.into_iter().find(|mode| mode.name() == name);
        known.ok_or_else(|| ModeError("expected frames, own, caller or off".to_owned()))
    }
}

/// A mode or a glob that cannot be understood.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ModeError(String);

/// An [`InlineMode`], and which source files it takes for library code.
#[derive(Clone, Debug, Default)]
pub struct Inlining {
    mode: InlineMode,
    /// The globs that the user added.
    libraries: GlobSet,
}

impl From<InlineMode> for Inlining {
    fn from(mode: InlineMode) -> Self {
        Self { mode, ..Self::default() }
    }
}

impl Inlining {
    /// `libraries` are globs that [`InlineMode::Own`] folds besides the system's own. One that
    /// does not start with `/` may match from any folder down, and one that matches a folder
    /// takes all that is in it.
    pub fn new(mode: InlineMode, libraries: &[String]) -> Result<Self, ModeError> {
        let invalid = |error: globset::Error| ModeError(error.to_string());
        let mut globs = GlobSetBuilder::new();
        for glob in libraries {
            let anchor = if glob.starts_with('/') { "" } else { "**/" };
            let glob = glob.trim_start_matches("./").trim_end_matches('/');
            for glob in [format!("{anchor}{glob}"), format!("{anchor}{glob}/**")] {
                globs.add(Glob::new(&glob).map_err(invalid)?);
            }
        }
        Ok(Self { mode, libraries: globs.build().map_err(invalid)? })
    }

    /// The mode.
    pub fn mode(&self) -> InlineMode {
        self.mode
    }

    /// Whether the source file at `path` is library code, whatever the mode.
    pub fn is_library(&self, path: &str) -> bool {
        self.libraries.is_match(path) || LIBRARY_GLOBS.is_match(path)
    }

    /// Whether the object at `path` is the kernel or a library that comes with the system.
    pub fn is_system_object(path: &str) -> bool {
        SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder)) || Self::is_kernel(path)
    }

    /// Whether the object at `path` is the kernel.
    pub fn is_kernel(path: &str) -> bool {
        path.starts_with("[kernel")
    }

    /// A function that reduces inline chains to the scopes that this mode shows.
    pub fn reducer(&self) -> impl FnMut(&mut Vec<Scope>) {
        let mut verdicts = FxHashMap::<Arc<str>, bool>::default();
        let mut is_library = move |scope: &Scope| {
            let file = scope.function.file.as_ref().or(scope.location.file.as_ref());
            file.is_some_and(|file| {
                *verdicts.entry(Arc::clone(file)).or_insert_with(|| self.is_library(file))
            })
        };
        move |scopes| match self.mode {
            InlineMode::Frames => {}
            InlineMode::Own => {
                let mut is_host = true;
                scopes.retain(|scope| std::mem::take(&mut is_host) || !is_library(scope));
            }
            InlineMode::Caller => scopes.truncate(1),
            InlineMode::Off => {
                if let [host, .., innermost] = &mut scopes[..] {
                    let file = innermost.location.file.take();
                    host.location = innermost.location.clone();
                    host.location.file = file.or_else(|| innermost.function.file.clone());
                }
                scopes.truncate(1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn library_code_is_told_from_the_users_own() {
        let inlining = Inlining::default();
        for path in [
            "/usr/include/c++/12/bits/stl_algo.h",
            "/usr/local/include/fmt/core.h",
            "/usr/aarch64-linux-gnu/include/string.h",
            "/usr/lib/gcc/x86_64-linux-gnu/12/include/emmintrin.h",
            "/usr/lib/llvm-19/lib/clang/19/include/stddef.h",
            "/usr/local/go/src/sort/sort.go",
            "/usr/local/cargo/registry/src/index-1234/memchr-2.7.4/src/lib.rs",
            "node:internal/util/inspect",
            "node:fs",
            "/opt/go/src/fmt/print.go",
            "/opt/homebrew/Cellar/go/1.26.3/libexec/src/runtime/memmove_arm64.s",
            "internal/runtime/maps/map.go",
            "example.org/cache@v1.2.0/lru.go",
        ] {
            assert!(inlining.is_library(path), "{path}");
        }
        for path in [
            "/usr/src/shop/include/cart.h",
            "/usr/src/include/cart.h",
            "/home/kim/go/src/shop/internal/cart.go",
            "shop/log/log.go",
            "/usr/local/src/shop/include/cart.h",
            "/usr/home/kim/shop/include/cart.h",
            "/srv/lib/clang/tools/shop/include/cart.h",
        ] {
            assert!(!inlining.is_library(path), "{path}");
        }
    }
}
