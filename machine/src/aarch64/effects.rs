//! Says what an AArch64 instruction does, from its opcode and the forms of its operands.

use yaxpeax_arm::armv8::a64::{Instruction, Opcode, Operand, SIMDSizeCode, ShiftStyle, SizeCode};

use super::operators::{self, Transfer};
use super::{PAGE_MASK, Word};
use crate::operation::{Effect, Input, Register};
use crate::{Control, Operation, Operator};

/// Register 31 is the stack pointer in some operands, and zero in the others.
const STACK_OR_ZERO: u16 = 31;
/// Holds a result that goes to the zero register, for the sake of the flags.
const DISCARDED: Register = Register::Scratch(0);
/// Holds a product or a shifted operand.
const INTERMEDIATE: Register = Register::Scratch(1);

pub(crate) fn operation(word: Word) -> Operation {
    let instruction = super::instruction(word);
    let Some(decoded) = word.decode() else {
        let effects = Vec::new();
        return Operation {
            instruction,
            is_atomic: false,
            is_packed: false,
            integer_bytes: 0,
            effects,
        };
    };
    let first = decoded.operands[0];
    let effects = match (&instruction.control, operators::transfer_of(decoded.opcode)) {
        (Control::Next, Some(transfer)) => transfers(&decoded, transfer),
        (Control::Next, None) => computations(word, &decoded),
        (Control::Branch(_), _) => vec![branch(&decoded)],
        (Control::Call(None) | Control::Jump(None), _) => {
            Vec::from_iter(input(first).map(Effect::GoTo))
        }
        _ => Vec::new(),
    };
    // Scalar code also copies, clears and masks whole vector registers.
    let is_plumbing = matches!(
        decoded.opcode,
        Opcode::ORR | Opcode::MOVI | Opcode::BSL | Opcode::BIT | Opcode::BIF
    );
    let has_elements =
        matches!(first, Operand::SIMDRegisterElements(..) | Operand::SIMDRegisterGroup(..));
    Operation {
        instruction,
        is_atomic: operators::is_atomic(decoded.opcode),
        is_packed: has_elements && !is_plumbing,
        integer_bytes: if matches!(register(first), Some(Register::General(_))) {
            size(first)
        } else {
            0
        },
        effects,
    }
}

fn branch(decoded: &Instruction) -> Effect {
    let on = input(decoded.operands[0]).unwrap_or(Register::Flags.into());
    // The conditions 0 and 1 are "equal" and "not equal".
    let is_equality = matches!(decoded.opcode, Opcode::CBZ | Opcode::CBNZ | Opcode::Bcc(0 | 1));
    Effect::Branch { on, is_equality }
}

/// The effects of a load or a store of one register or several.
fn transfers(decoded: &Instruction, transfer: Transfer) -> Vec<Effect> {
    let memory = decoded.operands.iter().find_map(|&operand| addressing(operand));
    // What is left is a load of a constant from beside the code.
    let (address, write_back) = memory.unwrap_or((Input::constant(0), None));
    let mut effects = vec![Effect::assign(Register::Address, address)];
    effects.extend(write_back);

    let registers = decoded.operands.iter().filter(|&&operand| input(operand).is_some());
    let mut address = Input::from(Register::Address);
    for (index, &operand) in registers.enumerate() {
        let bytes = operators::bytes_moved(decoded.opcode).unwrap_or_else(|| size(operand));
        let to = register(operand).unwrap_or(DISCARDED);
        let load = Effect::Load { to, address: address.clone(), bytes };
        let from = input(operand).unwrap_or(Input::constant(0));
        let store = Effect::Store { from, address: address.clone(), bytes };
        match (transfer, index) {
            (Transfer::Store, _) | (Transfer::StoreExclusive, 1..) => effects.push(store),
            (Transfer::Load, _) => effects.push(load),
            (Transfer::StoreExclusive, 0) => {
                effects.push(Effect::Compute { to, operator: Operator::Other, inputs: Vec::new() });
                continue;
            }
            (Transfer::Exchange, 0) => continue,
            (Transfer::Exchange, 1..) => effects.extend([load, store]),
        }
        address = address.offset(bytes.into());
    }
    effects
}

/// The address that a memory operand means, and what it does to its base register.
fn addressing(operand: Operand) -> Option<(Input, Option<Effect>)> {
    let base = |number| Input::from(general_or_stack(number));
    let moved =
        |number, by: Input| Effect::assign(general_or_stack(number), base(number).plus(&by));
    Some(match operand {
        Operand::RegRegOffset(number, index, _, _, shift) => {
            (base(number).plus(&general_or_zero(index).shifted_left(shift.into())), None)
        }
        Operand::RegPreIndex(number, offset, writes_back) => {
            let offset = Input::constant(offset.into());
            (base(number).plus(&offset), writes_back.then(|| moved(number, offset)))
        }
        Operand::RegPostIndex(number, offset) => {
            (base(number), Some(moved(number, Input::constant(offset.into()))))
        }
        Operand::RegPostIndexReg(number, by) => {
            (base(number), Some(moved(number, general_or_zero(by))))
        }
        _ => return None,
    })
}

fn computations(word: Word, decoded: &Instruction) -> Vec<Effect> {
    let (opcode, operands) = (decoded.opcode, decoded.operands);
    let mut effects = Vec::new();
    let mut inputs = Vec::new();
    let only_compares = operators::only_compares(opcode);
    let reads_first = only_compares || operators::accumulates(opcode);
    for &operand in &operands[usize::from(!reads_first)..] {
        inputs.extend(match operand {
            Operand::RegShift(
                ShiftStyle::LSR | ShiftStyle::ASR | ShiftStyle::ROR,
                1..,
                _,
                number,
            ) => {
                let (operator, inputs) = (Operator::Shift, vec![general_or_zero(number)]);
                effects.push(Effect::Compute { to: INTERMEDIATE, operator, inputs });
                Some(INTERMEDIATE.into())
            }
            Operand::PCOffset(distance) => {
                let ignored = if opcode == Opcode::ADRP { PAGE_MASK } else { 0 };
                Some(Input::constant((word.address.0 & !ignored).cast_signed()).offset(distance))
            }
            _ => input(operand),
        });
    }

    let to = register(operands[0]).unwrap_or(DISCARDED);
    let to = if only_compares || (to == DISCARDED && operators::sets_flags(opcode)) {
        Register::Flags
    } else {
        to
    };
    let compute = |to, operator, inputs| Effect::Compute { to, operator, inputs };
    if to == Register::Flags {
        effects.push(compute(to, Operator::Compare, inputs));
    } else if let (Some(sign), [left, right, addend]) = (operators::fused_sign(opcode), &inputs[..])
    {
        let factors = vec![left.clone(), right.clone()];
        effects.extend(if matches!(to, Register::Vector(_)) {
            let terms = vec![addend.clone(), INTERMEDIATE.into()];
            [
                compute(INTERMEDIATE, Operator::FloatMultiply, factors),
                compute(to, Operator::FloatAdd, terms),
            ]
        } else {
            let sum = Input::from(INTERMEDIATE).times(sign).plus(addend);
            [compute(INTERMEDIATE, Operator::Multiply, factors), Effect::assign(to, sum)]
        });
    } else {
        effects.push(match sum(decoded, &inputs) {
            Some(sum) => Effect::assign(to, sum),
            None => compute(to, operators::operator_of(opcode), inputs),
        });
        if operators::sets_flags(opcode) {
            effects.push(compute(Register::Flags, Operator::Compare, vec![to.into()]));
        }
    }
    effects
}

/// The result, if it is a sum of the inputs. Moves and left shifts are aliases of other opcodes.
fn sum(decoded: &Instruction, inputs: &[Input]) -> Option<Input> {
    let bits = 8 * i64::from(size(decoded.operands[0]));
    Some(match (decoded.opcode, inputs) {
        (Opcode::ADD | Opcode::ADDS, [left, right]) => left.clone().plus(right),
        (Opcode::SUB | Opcode::SUBS, [left, right]) => left.clone().minus(right),
        (Opcode::MOVZ | Opcode::MOVI | Opcode::FMOV | Opcode::ADR | Opcode::ADRP, [only]) => {
            only.clone()
        }
        (Opcode::MOVN, [only]) => only.clone().times(-1).offset(-1),
        (Opcode::ORR, [left, right]) if left == right || left.as_constant() == Some(0) => {
            right.clone()
        }
        (Opcode::UBFM | Opcode::SBFM, [source, rotation, top_bit]) => {
            match (rotation.as_constant()?, top_bit.as_constant()?) {
                (0, 31) => source.clone(),
                (rotation, top_bit) if top_bit < rotation => {
                    source.clone().shifted_left((bits - rotation) as u32)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn input(operand: Operand) -> Option<Input> {
    Some(match operand {
        Operand::Register(_, number) | Operand::RegisterPair(_, number) => general_or_zero(number),
        Operand::RegShift(_, shift, _, number) => {
            general_or_zero(number).shifted_left(shift.into())
        }
        Operand::ConditionCode(_) => Register::Flags.into(),
        Operand::Immediate(value) => Input::constant(value.into()),
        Operand::Imm16(value) => Input::constant(value.into()),
        Operand::Imm64(value) => Input::constant(value.cast_signed()),
        Operand::ImmediateDouble(value) => Input::constant(value.to_bits().cast_signed()),
        Operand::ImmShift(value, shift) => Input::constant(value.into()).shifted_left(shift.into()),
        _ => register(operand)?.into(),
    })
}

fn register(operand: Operand) -> Option<Register> {
    match operand {
        Operand::Register(_, number) => general_or_zero(number).as_variable(),
        Operand::RegisterOrSP(_, number) => Some(general_or_stack(number)),
        Operand::SIMDRegister(_, number)
        | Operand::SIMDRegisterElements(_, number, _)
        | Operand::SIMDRegisterElementsLane(_, number, ..)
        | Operand::SIMDRegisterElementsMultipleLane(_, number, ..)
        | Operand::SIMDRegisterGroup(_, number, ..)
        | Operand::SIMDRegisterGroupLane(number, ..) => Some(Register::Vector(number as u8)),
        _ => None,
    }
}

fn general_or_zero(number: u16) -> Input {
    if number == STACK_OR_ZERO {
        Input::constant(0)
    } else {
        Register::General(number as u8).into()
    }
}

fn general_or_stack(number: u16) -> Register {
    if number == STACK_OR_ZERO { Register::Stack } else { Register::General(number as u8) }
}

/// The bytes in a register operand.
fn size(operand: Operand) -> u32 {
    let of_vector = |size| match size {
        SIMDSizeCode::B => 1,
        SIMDSizeCode::H => 2,
        SIMDSizeCode::S => 4,
        SIMDSizeCode::D => 8,
        SIMDSizeCode::Q => 16,
    };
    match operand {
        Operand::Register(SizeCode::W, _) | Operand::RegisterOrSP(SizeCode::W, _) => 4,
        Operand::SIMDRegister(size, _) => of_vector(size),
        Operand::SIMDRegisterGroup(size, _, _, count)
        | Operand::SIMDRegisterGroupLane(_, size, count, _) => of_vector(size) * u32::from(count),
        _ => 8,
    }
}
