//! Java's names, from the JVM's.

/// `java.lang.Integer.valueOf(int)`, from `java/lang/Integer`, `valueOf` and `(I)L...;`.
pub(super) fn method(class: &str, name: &str, descriptor: &str) -> String {
    let class = without_address(class).replace('/', ".");
    format!("{class}.{name}({})", parameters(descriptor).join(", "))
}

/// Where a class's source is by convention. A recording does not say.
pub(super) fn source_file(class: &str) -> String {
    let outer = without_address(class).split('$').next().unwrap_or_default();
    format!("{}.java", outer.replace('.', "/"))
}

/// Drops the address that ends the name of a hidden class, which changes from run to run.
fn without_address(class: &str) -> &str {
    let starts = ["+0x", "/0x", ".0x"].iter().filter_map(|mark| class.find(mark));
    &class[..starts.min().unwrap_or(class.len())]
}

/// The parameter types of a method descriptor, without their packages.
fn parameters(descriptor: &str) -> Vec<String> {
    let mut rest = descriptor.trim_start_matches('(');
    let mut types = Vec::new();
    loop {
        let element = rest.trim_start_matches('[');
        let dimensions = rest.len() - element.len();
        let Some((name, after)) = element_type(element) else { return types };
        types.push(format!("{name}{}", "[]".repeat(dimensions)));
        rest = after;
    }
}

fn element_type(descriptor: &str) -> Option<(&str, &str)> {
    let (letter, rest) = descriptor.split_at_checked(1)?;
    let primitive = match letter {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        "L" => {
            let (class, rest) = rest.split_once(';')?;
            return Some((class.rsplit('/').next()?, rest));
        }
        _ => return None,
    };
    Some((primitive, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn methods_read_as_in_java() {
        assert_eq!(method("a/B", "<init>", "()V"), "a.B.<init>()");
        assert_eq!(
            method("a/B$C", "f", "(I[[JLjava/util/Map$Entry;Z)[I"),
            "a.B$C.f(int, long[][], Map$Entry, boolean)"
        );
    }

    #[test]
    fn hidden_classes_lose_their_address() {
        assert_eq!(method("B$$Lambda$1+0x00007f01.123", "run", "()V"), "B$$Lambda$1.run()");
        assert_eq!(method("B$$Lambda.0x00007f01", "run", "()V"), "B$$Lambda.run()");
        assert_eq!(source_file("a/B$$Lambda/0x00007f01"), "a/B.java");
    }
}
