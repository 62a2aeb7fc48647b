//! Names the function that an entry is an instance of.

use std::sync::Arc;

use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::lines::narrow;
use super::units::Die;
use stacks::Function;
use stacks::demangle;

/// Real chains of origins and specifications have three links. A damaged file may have a loop.
const MAX_LINKS: usize = 16;
/// The most enclosing scopes that qualify a name.
const MAX_QUALIFIERS: usize = 64;

/// Describes each function once, however often it was inlined.
#[derive(Default)]
pub(super) struct Functions {
    by_origin: FxHashMap<(usize, UnitOffset), Option<Arc<Function>>>,
}

impl Functions {
    /// The function of a real or inlined instance, if the DWARF names it.
    pub(super) fn of(&mut self, instance: Die<'_, '_>) -> gimli::Result<Option<Arc<Function>>> {
        let origin = instance.read()?.attr_value(gimli::DW_AT_abstract_origin);
        let origin = origin.and_then(|origin| instance.follow(origin)).unwrap_or(instance);
        if let Some(known) = self.by_origin.get(&origin.key()) {
            return Ok(known.clone());
        }
        let function = describe(origin)?.map(Arc::new);
        self.by_origin.insert(origin.key(), function.clone());
        Ok(function)
    }
}

/// What an entry and those that it refers to say, the nearest first.
struct Declaration<'u, 'd> {
    name: Option<String>,
    linkage_name: Option<String>,
    file: Option<Arc<str>>,
    line: Option<u32>,
    /// The end of the chain, which stands inside its namespace or class.
    last: Die<'u, 'd>,
}

impl<'u, 'd> Declaration<'u, 'd> {
    fn read(die: Die<'u, 'd>) -> gimli::Result<Self> {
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

    /// The linkage name demangled, if it is a mangled one. In C it is an assembler label, such
    /// as glibc's `__GI_memcpy`, and the plain name is the better one.
    fn demangled(&self) -> Option<String> {
        let linkage_name = self.linkage_name.as_deref()?;
        let is_mangled = linkage_name.starts_with("_Z") || linkage_name.starts_with("_R");
        let name = (is_mangled || self.name.is_none()).then(|| demangle(linkage_name))?;
        // The demangler gives up on a few expressions in template arguments.
        (name != linkage_name || self.name.is_none()).then(|| name.into_owned())
    }
}

fn describe(die: Die<'_, '_>) -> gimli::Result<Option<Function>> {
    let mut declaration = Declaration::read(die)?;
    let name = match (declaration.demangled(), declaration.name.take()) {
        (Some(name), _) => name,
        (None, Some(name)) if is_cpp(declaration.last)? => qualify(name, &mut declaration)?,
        (None, Some(name)) => name,
        (None, None) => return Ok(None),
    };
    let Declaration { linkage_name, file, line, .. } = declaration;
    let mut function = Function::new(name).declared_at(file, line.unwrap_or(0));
    function.linkage_name = linkage_name.filter(|linkage_name| *linkage_name != function.name);
    Ok(Some(function))
}

/// Whether the unit may be C++. The partial units that dwz makes state no language.
fn is_cpp(die: Die<'_, '_>) -> gimli::Result<bool> {
    let root = Die { offset: die.unit.gimli().header.root_offset(), ..die }.read()?;
    Ok(!matches!(
        root.attr_value(gimli::DW_AT_language),
        Some(gimli::AttributeValue::Language(
            gimli::DW_LANG_C89
                | gimli::DW_LANG_C99
                | gimli::DW_LANG_C11
                | gimli::DW_LANG_Rust
                | gimli::DW_LANG_Mips_Assembler
        ))
    ))
}

/// Puts the enclosing scopes before `name`. GCC gives no linkage name to a function that involves
/// a local type, so that `std::sort` with a lambda would be just `sort`. A lambda's call operator
/// has no place of its own either, and takes that of the nearest scope that has one.
fn qualify(name: String, declaration: &mut Declaration<'_, '_>) -> gimli::Result<String> {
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
