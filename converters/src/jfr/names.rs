//! Java's names, from the JVM's.

use std::sync::Arc;

use inlinegrind_text::names::java_primitive;
use rustc_hash::{FxHashMap, FxHashSet};
use stacks::{Function, Stacks};

use crate::rewrite::{edit_scopes_of, is_java, scopes_of};

/// `java.lang.Integer.valueOf(int)`, from `java/lang/Integer`, `valueOf` and `(I)L...;`.
///
/// Its linkage name is the JVM's: the class, the name and the descriptor.
pub(super) fn method(class: &str, name: &str, descriptor: &str) -> Function {
    let qualified = format!("{}.{name}", stable_part(class).replace('/', "."));
    let mut function = Function::new(format!("{qualified}({})", parameters(descriptor, false)));
    function.linkage_name = Some(format!("{qualified}{descriptor}"));
    function.declared_at(Some(source_file(class).into()), 0)
}

/// `java.lang.String` from `java/lang/String`, and `byte[]` from `[B`.
pub(super) fn class(name: &str) -> String {
    match first_type(name).filter(|_| name.starts_with('[')) {
        Some((array, _)) => array,
        None => stable_part(name).replace('/', "."),
    }
}

/// Gives their packages to the parameters of overloads that would otherwise have one name, such
/// as `format(java.util.Date)` and `format(java.sql.Date)`.
///
/// A bridge method differs from its target only in its return type, and stays one with it.
pub(crate) fn separate_overloads(stacks: &mut Stacks) {
    let mut long_names = FxHashMap::<String, FxHashSet<String>>::default();
    let mut names_by_linkage = FxHashMap::<String, (String, String)>::default();
    for scope in scopes_of(stacks, is_java) {
        let Some(linkage_name) = &scope.function.linkage_name else { continue };
        if !names_by_linkage.contains_key(linkage_name)
            && let Some((short, long)) = short_and_long_name(linkage_name)
        {
            long_names.entry(short.clone()).or_default().insert(long.clone());
            names_by_linkage.insert(linkage_name.clone(), (short, long));
        }
    }
    names_by_linkage.retain(|_, (short, _)| long_names[short].len() > 1);
    if names_by_linkage.is_empty() {
        return;
    }
    edit_scopes_of(stacks, is_java, |scope| {
        let linkage_name = scope.function.linkage_name.as_ref();
        if let Some((_, long)) = linkage_name.and_then(|name| names_by_linkage.get(name)) {
            Arc::make_mut(&mut scope.function).name.clone_from(long);
        }
    });
}

/// The names of a method without and with the packages of its parameters.
fn short_and_long_name(linkage_name: &str) -> Option<(String, String)> {
    let (method, descriptor) = linkage_name.rsplit_once('(')?;
    let name = |with_packages| format!("{method}({})", parameters(descriptor, with_packages));
    Some((name(false), name(true)))
}

/// Where a class's source is by convention. A recording does not say.
fn source_file(class: &str) -> String {
    let outer = stable_part(class).split('$').next().unwrap_or_default();
    format!("{}.java", outer.replace('.', "/"))
}

/// Drops what changes from run to run in the name of a hidden class: its address, and the number
/// that a lambda has up to JDK 20.
fn stable_part(class: &str) -> &str {
    const LAMBDA: &str = "$$Lambda";
    let addresses = ["+0x", "/0x", ".0x"].iter().filter_map(|mark| class.find(mark));
    let is_numbered = |&end: &usize| {
        let number = class[end..].strip_prefix('$');
        number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
    };
    let number = class.rfind(LAMBDA).map(|start| start + LAMBDA.len()).filter(is_numbered);
    &class[..addresses.chain(number).min().unwrap_or(class.len())]
}

/// The parameter types of a method descriptor, separated by commas.
fn parameters(descriptor: &str, with_packages: bool) -> String {
    let mut rest = descriptor.trim_start_matches('(');
    let mut list = String::new();
    while let Some((name, after)) = first_type(rest) {
        if !list.is_empty() {
            list.push_str(", ");
        }
        let simple_name = name.rsplit('.').next().unwrap_or(&name);
        list.push_str(if with_packages { &name } else { simple_name });
        rest = after;
    }
    list
}

/// The type that a descriptor starts with, as Java writes it, and the rest of the descriptor.
fn first_type(descriptor: &str) -> Option<(String, &str)> {
    let element = descriptor.trim_start_matches('[');
    let brackets = "[]".repeat(descriptor.len() - element.len());
    let (name, rest) = element_type(element)?;
    Some((stable_part(name).replace('/', ".") + &brackets, rest))
}

fn element_type(descriptor: &str) -> Option<(&str, &str)> {
    let (letter, rest) = descriptor.split_at_checked(1)?;
    match letter {
        "L" => rest.split_once(';'),
        _ => Some((java_primitive(letter)?, rest)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_read_as_in_java() {
        assert_eq!(method("a/B", "<init>", "()V").name, "a.B.<init>()");
        assert_eq!(
            method("a/B$C", "f", "(I[[JLjava/util/Map$Entry;Z)[I").name,
            "a.B$C.f(int, long[][], Map$Entry, boolean)"
        );
    }

    #[test]
    fn classes_and_arrays_read_as_in_java() {
        let names = ["java/lang/String", "[B", "[[Ljava/util/Map$Entry;", "B"].map(class);
        assert_eq!(names, ["java.lang.String", "byte[]", "java.util.Map$Entry[][]", "B"]);
    }

    #[test]
    fn hidden_classes_lose_their_address_and_number() {
        assert_eq!(method("B$$Lambda$1+0x00007f01.123", "run", "()V").name, "B$$Lambda.run()");
        assert_eq!(method("B$$Lambda$27/1831932724", "run", "()V").name, "B$$Lambda.run()");
        assert_eq!(method("B$$Lambda.0x00007f01", "run", "()V").name, "B$$Lambda.run()");
        assert_eq!(source_file("a/B$$Lambda/0x00007f01"), "a/B.java");
    }
}
