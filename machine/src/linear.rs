//! Sums of multiples, which is what addresses and induction variables are.

/// A constant plus a multiple of each of some variables. Arithmetic wraps, as the processor's does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Linear<V> {
    /// Sorted by variable, and without zero coefficients, so that equal sums compare equal.
    terms: Vec<(V, i64)>,
    /// The part that does not vary.
    pub constant: i64,
}

impl<V: Copy + Ord> From<V> for Linear<V> {
    fn from(variable: V) -> Self {
        Self { terms: vec![(variable, 1)], constant: 0 }
    }
}

impl<V: Copy + Ord> Linear<V> {
    pub(crate) fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    /// Each variable with its coefficient.
    pub fn terms(&self) -> &[(V, i64)] {
        &self.terms
    }

    /// The variables.
    pub fn variables(&self) -> impl Iterator<Item = V> {
        self.terms.iter().map(|&(variable, _)| variable)
    }

    /// How many times the sum holds `variable`.
    pub fn coefficient(&self, variable: V) -> i64 {
        self.terms.iter().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// The value, if nothing varies.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The variable, if the sum is just that.
    pub(crate) fn as_variable(&self) -> Option<V> {
        match self.terms[..] {
            [(variable, 1)] if self.constant == 0 => Some(variable),
            _ => None,
        }
    }

    pub(crate) fn plus(mut self, other: &Self) -> Self {
        for &(variable, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(coefficient),
                Err(at) => self.terms.insert(at, (variable, coefficient)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.offset(other.constant)
    }

    pub(crate) fn minus(self, other: &Self) -> Self {
        self.plus(&other.clone().times(-1))
    }

    pub(crate) fn offset(self, distance: i64) -> Self {
        Self { constant: self.constant.wrapping_add(distance), ..self }
    }

    pub(crate) fn times(mut self, factor: i64) -> Self {
        for term in &mut self.terms {
            term.1 = term.1.wrapping_mul(factor);
        }
        self.terms.retain(|term| term.1 != 0);
        Self { constant: self.constant.wrapping_mul(factor), ..self }
    }

    pub(crate) fn shifted_left(self, bits: u32) -> Self {
        self.times(1_i64.wrapping_shl(bits))
    }
}
