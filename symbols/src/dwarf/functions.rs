//! Names the function that an entry is an instance of.

use std::sync::Arc;

use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::declaration::{Declaration, qualified_name};
use super::parameters;
use super::units::Die;
use stacks::Function;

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

fn describe(die: Die<'_, '_>) -> gimli::Result<Option<Function>> {
    let mut declaration = Declaration::read(die)?;
    let name = match (declaration.demangled(), declaration.name.take()) {
        (Some(name), Some(bare_name)) => number_closure(name, &bare_name),
        (Some(name), None) => name,
        (None, Some(name)) if is_cpp(declaration.last)? => cpp_name(name, &mut declaration)?,
        (None, Some(name)) => name,
        (None, None) => return Ok(None),
    };
    let Declaration { linkage_name, file, line, .. } = declaration;
    let mut function = Function::new(name).declared_at(file, line.unwrap_or(0));
    function.linkage_name = linkage_name.filter(|linkage_name| *linkage_name != function.name);
    Ok(Some(function))
}

/// Rust's legacy symbols call every closure of a function `{{closure}}`, while DWARF's `bare_name`
/// numbers them from 0. The first keeps the name of its symbol, and the others get their numbers.
fn number_closure(name: String, bare_name: &str) -> String {
    let kind_and_number = bare_name.split_once('}').and_then(|(start, _)| start.split_once('#'));
    match (name.strip_suffix("{{closure}}"), kind_and_number) {
        (Some(path), Some((kind, number))) if number != "0" => format!("{path}{kind}#{number}}}"),
        _ => name,
    }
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
                | gimli::DW_LANG_Go
                | gimli::DW_LANG_Rust
                | gimli::DW_LANG_Mips_Assembler
        ))
    ))
}

/// Names a C++ function that has no usable linkage name. It gets its parameters only where they
/// are needed to tell it from an overload.
fn cpp_name(name: String, declaration: &mut Declaration<'_, '_>) -> gimli::Result<String> {
    let function = declaration.last;
    let is_member = function.enclosure()?.is_some_and(|enclosure| enclosure.is_class());
    // An external function without a linkage name is `extern "C"`, and its symbol is its name.
    let has_c_linkage = !is_member
        && declaration.linkage_name.is_none()
        && function.read()?.attr_value(gimli::DW_AT_external).is_some();
    // `-gline-tables-only` describes neither classes, declarations nor parameters.
    let has_parameters = is_member || declaration.line.is_some();
    let is_overloaded = has_parameters && !has_c_linkage && function.has_sibling_named(&name)?;
    let parameters = if is_overloaded { parameters::of(function)? } else { String::new() };
    Ok(qualified_name(name, declaration)? + &parameters)
}
