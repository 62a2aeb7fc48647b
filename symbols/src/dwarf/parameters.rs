//! Writes the parameter list of a C++ function from its DWARF, as a demangler would.
//!
//! GCC gives no linkage name to static functions, or to those that involve a local type. Only
//! their parameters tell overloads of such a function apart.

use gimli::AttributeValue;

use super::declaration::{Declaration, qualified_name};
use super::units::Die;
use super::walk::Walk;

/// How many types one list may visit. Real ones need a few dozen, and a damaged file may loop.
const MAX_TYPES: usize = 200;

/// The parameters of `function` in brackets, followed by `const` for such a method.
pub(super) fn of(function: Die<'_, '_>) -> gimli::Result<String> {
    TypeWriter { budget: MAX_TYPES }.parameters(function)
}

struct TypeWriter {
    budget: usize,
}

impl TypeWriter {
    fn parameters(&mut self, function: Die<'_, '_>) -> gimli::Result<String> {
        let mut types = Vec::new();
        let mut qualifier = "";
        for child in children(function)? {
            let entry = child.read()?;
            match entry.tag() {
                gimli::DW_TAG_formal_parameter => {
                    let name = self.type_of(child)?;
                    // A `const` on the parameter itself is no part of the function's type.
                    let name = name.trim_end_matches(" const");
                    if entry.attr_value(gimli::DW_AT_artificial).is_none() {
                        types.push(name.to_owned());
                    } else if name.ends_with(" const*") {
                        qualifier = " const";
                    }
                }
                gimli::DW_TAG_unspecified_parameters => types.push("...".to_owned()),
                _ => {}
            }
        }
        Ok(format!("({}){qualifier}", types.join(", ")))
    }

    /// The name of the type that the `DW_AT_type` of `owner` refers to.
    fn type_of(&mut self, owner: Die<'_, '_>) -> gimli::Result<String> {
        let Some(reference) = owner.read()?.attr_value(gimli::DW_AT_type) else {
            return Ok("void".to_owned());
        };
        let Some(die) = owner.follow(reference).filter(|_| self.budget > 0) else {
            return Ok("?".to_owned());
        };
        self.budget -= 1;
        Ok(match die.read()?.tag() {
            gimli::DW_TAG_typedef | gimli::DW_TAG_restrict_type => self.type_of(die)?,
            gimli::DW_TAG_const_type => self.type_of(die)? + " const",
            gimli::DW_TAG_volatile_type => self.type_of(die)? + " volatile",
            gimli::DW_TAG_pointer_type => self.type_of(die)? + "*",
            gimli::DW_TAG_ptr_to_member_type => self.type_of(die)? + " ::*",
            gimli::DW_TAG_reference_type => self.type_of(die)? + "&",
            gimli::DW_TAG_rvalue_reference_type => self.type_of(die)? + "&&",
            gimli::DW_TAG_array_type => self.type_of(die)? + " []",
            gimli::DW_TAG_subroutine_type => self.type_of(die)? + " " + &self.parameters(die)?,
            gimli::DW_TAG_base_type => match die.read()?.attr_value(gimli::DW_AT_name) {
                Some(name) => usual_spelling(die, name),
                None => "?".to_owned(),
            },
            _ => {
                let mut declaration = Declaration::read(die)?;
                let name = declaration.name.take().unwrap_or_else(|| "{unnamed type}".to_owned());
                qualified_name(name, &mut declaration)?
            }
        })
    }
}

/// GCC writes `long unsigned int` where demanglers write `unsigned long`.
fn usual_spelling<'d>(die: Die<'_, 'd>, name: AttributeValue<super::Reader<'d>>) -> String {
    let name = die.unit.text(name).unwrap_or_default();
    let name = name.strip_suffix(" int").filter(|rest| *rest != "unsigned").unwrap_or(&name);
    match name.strip_suffix(" unsigned") {
        Some(size) => format!("unsigned {size}"),
        None => name.to_owned(),
    }
}

fn children<'u, 'd>(parent: Die<'u, 'd>) -> gimli::Result<Vec<Die<'u, 'd>>> {
    let mut walk = Walk::inside(parent.unit.gimli(), parent.offset)?;
    let mut children = Vec::new();
    while let Some(child) = walk.next_below(0)? {
        let sibling = walk.skip_attributes(child)?;
        // The parameters that a pack expands to are one level further down.
        if child.abbreviation.tag() != gimli::DW_TAG_GNU_formal_parameter_pack {
            walk.skip_children(child, sibling)?;
            children.push(Die { offset: child.offset, ..parent });
        }
    }
    Ok(children)
}
