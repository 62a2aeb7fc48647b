//! Recognises the well-known functions of C, C++ and Rust libraries and of the kernel.

mod names;
mod role;
mod work;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::LazyLock;

use callgrind_fmt::{Name, RoutineId, Symbols};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

pub(crate) use self::names::{
    by_value_parameters, dropped_type, is_constructor, plain_name, type_of, with_article,
};
pub(crate) use self::role::Role;
pub(crate) use self::work::{Language, Work, join_frees, kind_of, work_by_line};

/// The globs of `known.txt`, and the role of each.
static KNOWN: LazyLock<(GlobSet, Vec<Role>)> = LazyLock::new(|| {
    const VALID: &str = "known.txt is valid";
    let (mut globs, mut roles) = (GlobSetBuilder::new(), Vec::new());
    let mut section = None;
    for line in include_str!("known.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = Role::deserialize(StrDeserializer::<Error>::new(name)).ok();
            continue;
        }
        for glob in line.split_whitespace() {
            globs.add(GlobBuilder::new(glob).empty_alternates(true).build().expect(VALID));
            roles.push(section.expect(VALID));
        }
    }
    (globs.build().expect(VALID), roles)
});

/// The roles of a profile's functions, each worked out when it is first needed.
pub(crate) struct Library<'a> {
    symbols: &'a Symbols,
    by_routine: Vec<OnceCell<Rc<[Role]>>>,
    /// Most routines are inlined copies of a few functions.
    by_function: RefCell<FxHashMap<Declaration, Rc<[Role]>>>,
}

/// A function's name and file, and whether it is a real function.
type Declaration = (Name, Name, bool);

impl<'a> Library<'a> {
    pub(crate) fn new(symbols: &'a Symbols) -> Self {
        let by_routine = vec![OnceCell::new(); symbols.routines().len()];
        Self { symbols, by_routine, by_function: RefCell::default() }
    }

    /// The roles that a function has by its name or its file, in the order of `known.txt`.
    pub(crate) fn roles(&self, id: RoutineId) -> &[Role] {
        self.by_routine[id.index()].get_or_init(|| {
            let routine = &self.symbols[id];
            let file = &self.symbols[routine.file];
            self.roles_by_name(&routine.name, file, routine.inlined.is_none())
        })
    }

    pub(crate) fn roles_by_name(&self, name: &Name, file: &Name, is_real: bool) -> Rc<[Role]> {
        let mut by_function = self.by_function.borrow_mut();
        let roles = by_function.entry((name.clone(), file.clone(), is_real)).or_insert_with(|| {
            let (name, file) = (name.to_str(), file.to_str());
            if is_real { roles_of(&name, &file) } else { roles_when_inlined(&name, &file) }.into()
        });
        Rc::clone(roles)
    }
}

fn roles_of(name: &str, file: &str) -> Vec<Role> {
    let (globs, roles) = &*KNOWN;
    let mut found = globs.matches(plain_name(name));
    // A file without a folder could be taken for a function.
    if file.contains("/src/") {
        found.extend(globs.matches(file));
    }
    found.sort_unstable();
    let mut found: Vec<_> = found.into_iter().map(|glob| roles[glob]).collect();
    found.dedup();
    found
}

/// With line tables alone, an inlined function has only the last part of its name. The `write` of a
/// hasher must not pass for the system call, which like all of C's library is a real function.
fn roles_when_inlined(name: &str, file: &str) -> Vec<Role> {
    let is_bare = !plain_name(name).contains("::");
    let mut roles = roles_of(if is_bare && file.ends_with(".rs") { "" } else { name }, file);
    roles.retain(|role| !(role.needs_call() || is_bare && role.enters_kernel()));
    roles
}

#[cfg(test)]
mod tests {
    use super::{Role, roles_of, roles_when_inlined};

    #[test]
    fn a_function_is_known_by_each_of_its_names() {
        for (name, role) in [
            ("__GI___libc_malloc", Role::Allocate),
            ("malloc@plt", Role::Allocate),
            ("operator new[](unsigned long)", Role::Allocate),
            ("mi_malloc_aligned", Role::Allocate),
            ("_rjem_sdallocx", Role::Free),
            ("__rustc::__rust_dealloc", Role::Free),
            ("__memmove_avx_unaligned_erms", Role::MoveMemory),
            ("pthread_mutex_lock@@GLIBC_2.2.5", Role::Lock),
            ("__isoc99_sscanf", Role::Scanf),
            ("std::__1::vector<int>::vector(std::__1::vector<int> const&)", Role::CopyContainer),
            ("<alloc::sync::Arc<T, A> as core::clone::Clone>::clone", Role::CopyValue),
            ("alloc::str::<impl alloc::borrow::ToOwned for str>::to_owned", Role::CopyContainer),
            ("alloc::slice::<impl [T]>::to_vec", Role::CopyContainer),
            ("<[u8]>::to_vec", Role::CopyContainer),
            ("std::map<int, int>::operator[](int const&)", Role::Node),
        ] {
            assert_eq!(roles_of(name, "").first(), Some(&role), "{name}");
        }
    }

    #[test]
    fn an_inlined_method_is_not_the_c_function_of_its_bare_name() {
        for (name, file) in [
            ("write", "rustc-hash/src/lib.rs"),
            ("write<u8>", "core/src/ptr/mod.rs"),
            ("free", "slab/src/lib.rs"),
            ("read", "/usr/include/buffer.h"),
            ("select", "/usr/include/bits.h"),
        ] {
            assert_eq!(roles_when_inlined(name, file), [], "{name}");
        }
        assert_eq!(roles_when_inlined("_int_free", "malloc.c"), [Role::Free]);
    }

    #[test]
    fn a_name_that_only_looks_alike_is_not_known() {
        for name in ["Pool::free(void*)", "freeze", "shop::read", "memchr", "std::to_chars(char*)"]
        {
            assert_eq!(roles_of(name, "free"), [], "{name}");
        }
    }
}
