//! What an instruction does to registers and memory, in terms that all processors share.
//!
//! This is a model for finding dependences, and no emulator. A register is one value whatever part
//! of it is named, and widening an integer leaves it as it is.

use crate::{Instruction, Linear};

/// A place in the processor that holds one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Register {
    /// An integer register, by the number that encodes it.
    General(u8),
    /// A register for floats and vectors.
    Vector(u8),
    /// One of AVX-512's mask registers.
    Mask(u8),
    Stack,
    Flags,
    /// It keeps an address while the instruction changes the registers that made it.
    Address,
    /// It passes a value from one effect of an instruction to the next.
    Scratch(u8),
}

/// What an effect reads: a register, a constant, or a sum of them such as an address.
pub(crate) type Input = Linear<Register>;

/// A sort of computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operator {
    /// It gives its one input, which is a sum of integers. That covers moves and constants.
    Sum,
    /// A product of integers.
    Multiply,
    /// A quotient or remainder of integers. The divisor is the last input.
    Divide,
    /// The bits that two integers share.
    And,
    /// Or, exclusive or, and their kin.
    Logic,
    /// A shift or a rotation.
    Shift,
    /// It compares its inputs, to set flags.
    Compare,
    /// It picks a value by the flags, without a branch.
    Select,
    /// A sum or difference of floats.
    FloatAdd,
    /// A product of floats.
    FloatMultiply,
    /// A quotient of floats. The divisor is the last input.
    FloatDivide,
    /// The square root of a float.
    SquareRoot,
    /// The lesser or greater of two floats.
    FloatExtreme,
    /// It changes between a float and another kind of number.
    Convert,
    /// Anything else.
    Other,
}

impl Operator {
    /// The cycles from its inputs to its result. These are typical of the large x86 and Arm cores
    /// of the last ten years, and serve only to compare one chain of operations with another.
    pub fn latency(self) -> u32 {
        match self {
            Self::Multiply => 3,
            Self::FloatAdd | Self::FloatMultiply | Self::FloatExtreme | Self::Convert => 4,
            Self::Divide | Self::FloatDivide | Self::SquareRoot => 14,
            _ => 1,
        }
    }
}

/// One of the things that an instruction does.
#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Compute {
        to: Register,
        operator: Operator,
        inputs: Vec<Input>,
    },
    Load {
        to: Register,
        address: Input,
        bytes: u32,
    },
    Store {
        from: Input,
        address: Input,
        bytes: u32,
    },
    /// A conditional branch, with whether it asks only if two things are equal.
    Branch {
        on: Input,
        is_equality: bool,
    },
    /// A call or jump to an address that is computed.
    GoTo(Input),
}

impl Effect {
    pub(crate) fn assign(to: Register, sum: Input) -> Self {
        Self::Compute { to, operator: Operator::Sum, inputs: vec![sum] }
    }

    pub(crate) fn written(&self) -> Option<Register> {
        match *self {
            Self::Compute { to, .. } | Self::Load { to, .. } => Some(to),
            _ => None,
        }
    }

    pub(crate) fn read(&self) -> Vec<Register> {
        let inputs = match self {
            Self::Compute { inputs, .. } => inputs.iter().collect(),
            Self::Store { from, address, .. } => vec![from, address],
            Self::Load { address: input, .. }
            | Self::Branch { on: input, .. }
            | Self::GoTo(input) => vec![input],
        };
        inputs.into_iter().flat_map(Linear::variables).collect()
    }
}

/// An instruction, with what it does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operation {
    /// Where it lies and where it leads.
    pub instruction: Instruction,
    /// Whether it changes memory atomically, or is a full barrier.
    pub is_atomic: bool,
    /// Whether it works on several elements of a vector at once.
    pub is_packed: bool,
    /// The width in bytes of the integer that it computes, or 0.
    pub integer_bytes: u32,
    pub(crate) effects: Vec<Effect>,
}

impl Operation {
    /// Whether any of its computations is of this sort.
    pub fn does(&self, wanted: Operator) -> bool {
        let mut effects = self.effects.iter();
        effects.any(|it| matches!(it, Effect::Compute { operator, .. } if *operator == wanted))
    }

    /// Whether it reads memory.
    pub fn loads(&self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Load { .. }))
    }

    /// Whether it writes memory.
    pub fn stores(&self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Store { .. }))
    }
}
