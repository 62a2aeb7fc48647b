//! Sorts AArch64's opcodes by what they do.

use yaxpeax_arm::armv8::a64::Opcode::{self, *};

use crate::Operator;

/// How an instruction moves its registers to or from memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    Load,
    Store,
    /// Its first register gets whether the others were stored.
    StoreExclusive,
    /// It changes memory atomically by its first register, and loads the old value.
    Exchange,
}

pub(super) fn transfer_of(opcode: Opcode) -> Option<Transfer> {
    Some(match opcode {
        LDR | LDRB | LDRH | LDRSB | LDRSH | LDRSW | LDUR | LDURB | LDURH | LDURSB | LDURSH
        | LDURSW | LDP | LDPSW | LDNP | LD1 | LD2 | LD3 | LD4 | LD1R | LDAR | LDARB | LDARH
        | LDAPR | LDAPRB | LDAPRH | LDXR | LDXRB | LDXRH | LDXP | LDAXR | LDAXRB | LDAXRH
        | LDAXP => Transfer::Load,
        STR | STRB | STRH | STRW | STUR | STURB | STURH | STP | STNP | ST1 | ST2 | ST3 | ST4
        | STLR | STLRB | STLRH => Transfer::Store,
        STXR | STXRB | STXRH | STXP | STLXR | STLXRB | STLXRH | STLXP => Transfer::StoreExclusive,
        CAS(_) | CASB(_) | CASH(_) | CASP(_) | SWP(_) | SWPB(_) | SWPH(_) | LDADD(_)
        | LDADDB(_) | LDADDH(_) | LDCLR(_) | LDCLRB(_) | LDCLRH(_) | LDEOR(_) | LDEORB(_)
        | LDEORH(_) | LDSET(_) | LDSETB(_) | LDSETH(_) | LDSMAX(_) | LDSMIN(_) | LDUMAX(_)
        | LDUMIN(_) => Transfer::Exchange,
        _ => return None,
    })
}

/// The bytes that go to or from each register, where that is less than the register holds.
pub(super) fn bytes_moved(opcode: Opcode) -> Option<u32> {
    match opcode {
        LDRB | LDRSB | LDURB | LDURSB | STRB | STURB => Some(1),
        LDRH | LDRSH | LDURH | LDURSH | STRH | STURH => Some(2),
        LDRSW | LDURSW | LDPSW => Some(4),
        _ => None,
    }
}

pub(super) fn is_atomic(opcode: Opcode) -> bool {
    matches!(transfer_of(opcode), Some(Transfer::Exchange | Transfer::StoreExclusive))
        || matches!(opcode, LDXR | LDXRB | LDXRH | LDXP | LDAXR | LDAXRB | LDAXRH | LDAXP | DMB(_))
}

/// The computation of an instruction that is no sum and no fused multiplication.
pub(super) fn operator_of(opcode: Opcode) -> Operator {
    match opcode {
        MUL | SMULH | UMULH => Operator::Multiply,
        SDIV | UDIV => Operator::Divide,
        AND | ANDS => Operator::And,
        ORR | ORN | EOR | EON | BIC | BICS => Operator::Logic,
        UBFM | SBFM | EXTR | LSLV | LSRV | ASRV | RORV => Operator::Shift,
        CSEL | CSINC | CSINV | CSNEG | FCSEL => Operator::Select,
        FADD | FSUB => Operator::FloatAdd,
        FMUL | FNMUL => Operator::FloatMultiply,
        FDIV => Operator::FloatDivide,
        FSQRT => Operator::SquareRoot,
        FMIN | FMAX | FMINNM | FMAXNM => Operator::FloatExtreme,
        FCVT | SCVTF | UCVTF | FCVTZS | FCVTZU => Operator::Convert,
        _ => Operator::Other,
    }
}

/// For a fused multiplication, the sign with which the product joins the last operand.
pub(super) fn fused_sign(opcode: Opcode) -> Option<i64> {
    match opcode {
        MADD | SMADDL | UMADDL | FMADD | FNMSUB => Some(1),
        MSUB | SMSUBL | UMSUBL | FMSUB | FNMADD => Some(-1),
        _ => None,
    }
}

/// Whether the first operand is read as well as written.
pub(super) fn accumulates(opcode: Opcode) -> bool {
    matches!(opcode, MOVK | BFM | INS | FMLA | FMLS | MLA | MLS | BSL | BIT | BIF)
}

/// Whether the first operand is only read, and the result is the flags.
pub(super) fn only_compares(opcode: Opcode) -> bool {
    matches!(opcode, CCMP | CCMN | FCMP | FCMPE | FCCMP | FCCMPE)
}

pub(super) fn sets_flags(opcode: Opcode) -> bool {
    matches!(opcode, ADDS | SUBS | ANDS | BICS | ADCS | SBCS)
}
