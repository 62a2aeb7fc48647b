//! Gathers the name and the place of a function or a type, which may be spread over several entries.

use std::sync::Arc;

use stacks::{demangle, demangle_whole};

use super::lines::narrow;
use super::units::Die;

/// Real chains of origins and specifications have three links. A damaged file may have a loop.
const MAX_LINKS: usize = 16;
/// The most enclosing scopes that qualify a name.
const MAX_QUALIFIERS: usize = 64;

/// What an entry and those that it refers to say, the nearest first.
pub(super) struct Declaration<'u, 'd> {
    pub(super) name: Option<String>,
    pub(super) linkage_name: Option<String>,
    pub(super) file: Option<Arc<str>>,
    pub(super) line: Option<u32>,
    /// The end of the chain, which stands inside its namespace or class.
    pub(super) last: Die<'u, 'd>,
}

impl<'u, 'd> Declaration<'u, 'd> {
    pub(super) fn read(die: Die<'u, 'd>) -> gimli::Result<Self> {
        let mut found = Self { name: None, linkage_name: None, file: None, line: None, last: die };
        for _ in 0..MAX_LINKS {
            let (die, mut next) = (found.last, None);
            for attribute in die.read()?.attrs() {
                let text = || die.unit.text(attribute.value());
                match attribute.name() {
                    gimli::DW_AT_name if found.name.is_none() => found.name = text(),
                    gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                        found.linkage_name = found.linkage_name.or_else(text);
                    }
                    gimli::DW_AT_decl_file if found.file.is_none() => {
                        found.file = attribute.udata_value().and_then(|index| die.unit.file(index));
                    }
                    gimli::DW_AT_decl_line => {
                        found.line = found.line.or(attribute.udata_value().map(narrow));
                    }
                    gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                        next = die.follow(attribute.value());
                    }
                    _ => {}
                }
            }
            let Some(next) = next else { break };
            found.last = next;
        }
        Ok(found)
    }

    /// The demangled linkage name, unless the plain name is the better one. That is so in C, where
    /// a linkage name is an assembler label such as glibc's `__GI_memcpy`, and for the few C++
    /// symbols that cannot be demangled in full.
    pub(super) fn demangled(&self) -> Option<String> {
        let linkage_name = self.linkage_name.as_deref()?;
        match self.name {
            Some(_) => demangle_whole(linkage_name),
            None => Some(demangle(linkage_name).into_owned()),
        }
    }
}

/// Puts the enclosing scopes before `name`. GCC gives no linkage name to a function that involves
/// a local type, so that `std::sort` with a lambda would be just `sort`. A lambda's call operator
/// has no place of its own either, and takes that of the nearest scope that has one.
pub(super) fn qualified_name(
    name: String,
    declaration: &mut Declaration<'_, '_>,
) -> gimli::Result<String> {
    let is_call_operator = name.starts_with("operator()");
    let mut parts = vec![name];
    let mut inner = declaration.last;
    while parts.len() <= MAX_QUALIFIERS
        && let Some(enclosure) = inner.enclosure()?
    {
        let outer = Declaration::read(Die { offset: enclosure.offset, ..inner })?;
        if declaration.file.is_none() && enclosure.tag != gimli::DW_TAG_namespace {
            (declaration.file, declaration.line) = (outer.file.clone(), outer.line);
        }
        if let Some(whole) = outer.demangled().filter(|_| enclosure.tag == gimli::DW_TAG_subprogram)
        {
            parts.push(whole);
            break;
        }
        parts.push(outer.name.unwrap_or_else(|| match enclosure.tag {
            gimli::DW_TAG_namespace => "(anonymous namespace)".to_owned(),
            _ if is_call_operator || parts.len() > 1 => format!("{{lambda#{}}}", enclosure.ordinal),
            _ => format!("{{unnamed type#{}}}", enclosure.ordinal),
        }));
        inner = outer.last;
    }
    parts.reverse();
    Ok(parts.join("::"))
}
