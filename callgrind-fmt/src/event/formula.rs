//! The formulas of derived events.

use std::fmt;
use std::str::FromStr;

use super::EventError;

/// A sum of terms or, for a ratio, one such sum divided by another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula {
    terms: Vec<Term>,
    divisor: Option<Vec<Term>>,
}

/// An event times an integer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// What the event's value is multiplied by.
    pub factor: i64,
    /// The name of the event.
    pub event: String,
}

impl Formula {
    /// The terms of the sum, which for a ratio is the dividend.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The terms that a ratio divides by.
    pub fn divisor(&self) -> Option<&[Term]> {
        self.divisor.as_deref()
    }

    /// The terms on both sides of the division.
    pub fn all_terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().chain(self.divisor.iter().flatten())
    }

    /// The same formula over events with other names.
    pub fn renamed(&self, mut rename: impl FnMut(&str) -> String) -> Self {
        let mut formula = self.clone();
        for term in formula.terms.iter_mut().chain(formula.divisor.iter_mut().flatten()) {
            term.event = rename(&term.event);
        }
        formula
    }
}

impl FromStr for Formula {
    type Err = EventError;

    fn from_str(text: &str) -> Result<Self, EventError> {
        let sum = |side| parse_sum(side).ok_or_else(|| EventError::BadFormula(text.trim().into()));
        Ok(match text.split_once('/') {
            Some((terms, divisor)) => Self { terms: sum(terms)?, divisor: Some(sum(divisor)?) },
            None => Self { terms: sum(text)?, divisor: None },
        })
    }
}

fn parse_sum(text: &str) -> Option<Vec<Term>> {
    let text = text.trim();
    let mut rest = match text.strip_prefix('(') {
        Some(inner) => inner.strip_suffix(')')?.trim(),
        None => text,
    };
    let mut terms = Vec::new();
    while terms.is_empty() || !rest.is_empty() {
        let unsigned = rest.trim_start_matches(['+', '-', ' ', '\t']);
        let signs = &rest[..rest.len() - unsigned.len()];
        if signs.is_empty() && !terms.is_empty() {
            return None;
        }
        let (mut term, after) = parse_term(unsigned)?;
        if signs.matches('-').count() % 2 == 1 {
            term.factor = -term.factor;
        }
        terms.push(term);
        rest = after.trim_start();
    }
    Some(terms)
}

/// Parses `name`, `2 name` or `2 * name` from the start of `text`.
fn parse_term(text: &str) -> Option<(Term, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (factor, rest) = match (digits, rest.trim_start()) {
        ("", rest) => (1, rest),
        (digits, rest) => (digits.parse().ok()?, rest.strip_prefix('*').unwrap_or(rest)),
    };
    let rest = rest.trim_start();
    let end = rest.find(|c: char| c.is_whitespace() || "+-*/=:".contains(c));
    let (event, rest) = rest.split_at(end.unwrap_or(rest.len()));
    let is_name = event.starts_with(|c: char| c.is_alphabetic() || c == '_');
    is_name.then(|| (Term { factor, event: event.to_owned() }, rest))
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(divisor) = &self.divisor else { return f.write_str(&sum_text(&self.terms)) };
        let side = |terms: &[Term]| match terms {
            [Term { factor: 1, event }] => event.clone(),
            _ => format!("({})", sum_text(terms)),
        };
        write!(f, "{} / {}", side(&self.terms), side(divisor))
    }
}

fn sum_text(terms: &[Term]) -> String {
    let texts = terms.iter().enumerate().map(|(index, Term { factor, event })| {
        let sign = match (index, *factor < 0) {
            (0, false) => "",
            (0, true) => "-",
            (_, false) => " + ",
            (_, true) => " - ",
        };
        match factor.unsigned_abs() {
            1 => format!("{sign}{event}"),
            factor => format!("{sign}{factor} * {event}"),
        }
    });
    texts.collect()
}
