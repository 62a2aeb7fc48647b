//! Reads `/tmp/perf-PID.map`: a start, a size and a name on each line.

use std::io::BufRead;

use inlinegrind_text::names::{Piece, pieces};
use inlinegrind_text::parse_hex;
use stacks::{Function, Scope};

use super::code::Code;
use super::lines::{MAX_LINE_LENGTH, Verdict, read_lines};
use super::{Error, GeneratedCode, MAX_INLINE_DEPTH, v8};

/// perf-map-agent writes this between a method and the one that is inlined into it.
const ARROW: &str = "->";

impl GeneratedCode {
    /// Reads a perf map. It has no times, so the last entry for an address is the one that counts.
    pub fn from_perf_map(reader: impl BufRead) -> Result<Self, Error> {
        let mut generated = Self::new("[jit]");
        let warnings = read_lines(reader, MAX_LINE_LENGTH, |text, line| {
            let Some((start, size, name)) = split_entry(text) else { return Ok(Verdict::Damaged) };
            if inline_chain(name).len() > MAX_INLINE_DEPTH + 1 {
                return Err(Error::inlined_too_deeply(line.number));
            }
            generated.load(Code::of_chain(start, functions_of_name(name)), size, 0);
            Ok(Verdict::Read)
        })?;
        generated.warnings = warnings;
        Ok(generated)
    }
}

/// The real function and the inlined ones that a name from a perf map stands for.
///
/// perf copies such names into its own output, so this also serves for `perf script` text.
pub fn scopes_of_name(name: &str) -> Vec<Scope> {
    Code::of_chain(0, functions_of_name(name)).scopes(0)
}

fn split_entry(line: &str) -> Option<(u64, u64, &str)> {
    let (start, rest) = line.split_once([' ', '\t'])?;
    let (size, name) = rest.trim_ascii_start().split_once([' ', '\t'])?;
    Some((parse_hex(start)?, parse_hex(size)?, name.trim_ascii_start()))
}

fn functions_of_name(name: &str) -> Vec<Function> {
    match v8::perf_symbol(name) {
        Some(function) => vec![function],
        None => inline_chain(name).into_iter().map(Function::from_name).collect(),
    }
}

/// Splits `A->B->C` into its functions. Other arrows belong to a name: those in brackets, in
/// `operator->`, in a signature with spaces around them, or in a regular expression.
fn inline_chain(name: &str) -> Vec<&str> {
    if !name.contains(ARROW) || name.starts_with("RegExp") {
        return vec![name];
    }
    let mut chain = Vec::new();
    let mut function_start = 0;
    let mut piece_start = 0;
    for piece in pieces(name) {
        if let Piece::Text(text) = piece {
            for (offset, _) in text.match_indices(ARROW) {
                let arrow = piece_start + offset;
                let caller = &name[function_start..arrow];
                let rest = &name[arrow + ARROW.len()..];
                let is_spaced = caller.ends_with(' ') || rest.starts_with(' ');
                let is_operator = caller.ends_with("operator");
                if !caller.is_empty() && !rest.is_empty() && !is_spaced && !is_operator {
                    chain.push(caller);
                    function_start = arrow + ARROW.len();
                }
            }
        }
        piece_start += piece.as_str().len();
    }
    chain.push(&name[function_start..]);
    chain
}

#[cfg(test)]
mod tests {
    use super::inline_chain;

    #[test]
    fn only_an_arrow_between_two_functions_splits_a_name() {
        assert_eq!(
            inline_chain("La/B;::<init>->Lc/D;::f(I)V->g"),
            ["La/B;::<init>", "Lc/D;::f(I)V", "g"]
        );
        for whole in
            ["P::operator->()", "f(decltype(a->b))", "Fn() -> u8", "RegExp:a->b", "->", "a->"]
        {
            assert_eq!(inline_chain(whole), [whole]);
        }
    }
}
