//! Says what an x86 instruction does, from the registers and memory that the decoder lists for it.

use iced_x86::{
    ConditionCode, Instruction, InstructionInfo, InstructionInfoFactory, Mnemonic, OpAccess, OpKind,
};

use super::operators::{fused_addend, operator_of};
use crate::operation::{Effect, Input, Register};
use crate::{Code, Control, Operation, Operator};

/// Stands for the memory operand, between its load and its store.
const OPERAND: Register = Register::Scratch(0);
const PRODUCT: Register = Register::Scratch(1);

/// `instructions` are those of `code`.
pub(crate) fn operations(code: Code<'_>, instructions: Vec<crate::Instruction>) -> Vec<Operation> {
    let mut factory = InstructionInfoFactory::new();
    let describe = |(decoded, instruction): (Instruction, crate::Instruction)| {
        let decoded = Decoded { instruction: &decoded, info: factory.info(&decoded) };
        Operation {
            is_atomic: decoded.is_atomic(),
            is_packed: decoded.is_packed(),
            integer_bytes: decoded.integer_bytes(),
            effects: decoded.effects(&instruction.control),
            instruction,
        }
    };
    super::decode(code).zip(instructions).map(describe).collect()
}

struct Decoded<'a> {
    instruction: &'a Instruction,
    info: &'a InstructionInfo,
}

impl Decoded<'_> {
    fn is_atomic(&self) -> bool {
        self.instruction.has_lock_prefix()
            || self.instruction.mnemonic() == Mnemonic::Mfence
            || (self.instruction.mnemonic() == Mnemonic::Xchg && self.memory_operand().is_some())
    }

    /// Scalar code also moves, clears and masks whole vector registers, so those do not count.
    fn is_packed(&self) -> bool {
        let operator = operator_of(self.instruction.mnemonic());
        let is_plumbing = matches!(operator, Operator::Sum | Operator::And | Operator::Logic);
        self.instruction.memory_size().is_packed() && !is_plumbing
    }

    fn integer_bytes(&self) -> u32 {
        let first = self.instruction.op0_register();
        if first.is_gpr() { first.size() as u32 } else { 0 }
    }

    fn effects(&self, control: &Control) -> Vec<Effect> {
        let mut effects = Vec::new();
        let memory = self.memory_operand().map(|operand| self.info.op_access(operand));
        let bytes = self.instruction.memory_size().size() as u32;
        if memory.is_some_and(reads) {
            effects.push(Effect::Load { to: OPERAND, address: self.address(), bytes });
        }
        match control {
            Control::Next => effects.extend(self.computations()),
            Control::Branch(_) => {
                let condition = self.instruction.condition_code();
                let is_equality = matches!(condition, ConditionCode::e | ConditionCode::ne);
                effects.push(Effect::Branch { on: Register::Flags.into(), is_equality });
            }
            Control::Call(None) | Control::Jump(None) => effects.push(Effect::GoTo(self.input(0))),
            _ => {}
        }
        if memory.is_some_and(writes) {
            effects.push(Effect::Store { from: OPERAND.into(), address: self.address(), bytes });
        }
        effects
    }

    fn computations(&self) -> Vec<Effect> {
        let growth = i64::from(self.instruction.stack_pointer_increment());
        if growth != 0 {
            return self.push_or_pop(growth);
        }
        let outputs = self.outputs();
        let (operator, inputs) = match self.sum() {
            Some(sum) => (Operator::Sum, vec![sum]),
            None => self.operator_and_inputs(),
        };
        let Some((&first, others)) = outputs.split_first() else {
            let compare = Effect::Compute { to: Register::Flags, operator, inputs };
            return Vec::from_iter((self.instruction.rflags_modified() != 0).then_some(compare));
        };

        let mut effects = match (fused_addend(self.instruction.mnemonic()), inputs) {
            (Some(addend), mut factors) if addend < factors.len() => {
                let terms = vec![factors.remove(addend), PRODUCT.into()];
                let operator = Operator::FloatMultiply;
                vec![
                    Effect::Compute { to: PRODUCT, operator, inputs: factors },
                    Effect::Compute { to: first, operator: Operator::FloatAdd, inputs: terms },
                ]
            }
            (_, inputs) => vec![Effect::Compute { to: first, operator, inputs }],
        };
        // A remainder, the high half of a product and the flags are ready with the first result.
        let derive = |to, operator| Effect::Compute { to, operator, inputs: vec![first.into()] };
        effects.extend(others.iter().map(|&to| derive(to, Operator::Other)));
        if self.instruction.rflags_modified() != 0 {
            effects.push(derive(Register::Flags, Operator::Compare));
        }
        effects
    }

    fn push_or_pop(&self, growth: i64) -> Vec<Effect> {
        let (top, bytes) = (Input::from(Register::Stack), growth.unsigned_abs() as u32);
        let moved = Effect::assign(Register::Stack, top.clone().offset(growth));
        match register(self.instruction.op0_register()) {
            _ if growth < 0 => {
                vec![moved, Effect::Store { from: self.input(0), address: top, bytes }]
            }
            Some(to) => vec![Effect::Load { to, address: top, bytes }, moved],
            None => vec![moved],
        }
    }

    /// The result, if it is a sum of the operands.
    fn sum(&self) -> Option<Input> {
        let (first, second) = (self.input(0), self.input(1));
        let last = self.input(self.instruction.op_count().saturating_sub(1));
        // The decoder knows that `xor %eax,%eax` does not read its operands.
        let is_clearing = self.instruction.op_count() > 1
            && self.instruction.op1_kind() == OpKind::Register
            && self.info.op1_access() == OpAccess::None;
        Some(match self.instruction.mnemonic() {
            _ if is_clearing => Input::constant(0),
            Mnemonic::Lea => self.address(),
            Mnemonic::Add => first.plus(&second),
            Mnemonic::Sub => first.minus(&second),
            Mnemonic::Inc => first.offset(1),
            Mnemonic::Dec => first.offset(-1),
            Mnemonic::Neg => first.times(-1),
            Mnemonic::Shl | Mnemonic::Sal => first.shifted_left(second.as_constant()? as u32),
            Mnemonic::Cdqe => Register::General(0).into(),
            Mnemonic::Movzx if self.memory_operand().is_none() => return None,
            mnemonic if operator_of(mnemonic) == Operator::Sum => last,
            _ => return None,
        })
    }

    fn operator_and_inputs(&self) -> (Operator, Vec<Input>) {
        if self.instruction.mnemonic() == Mnemonic::Movzx {
            let mask = (1 << (8 * self.instruction.op1_register().size().min(4))) - 1;
            return (Operator::And, vec![self.input(1), Input::constant(mask)]);
        }
        let operator = match operator_of(self.instruction.mnemonic()) {
            Operator::Sum => Operator::Other,
            operator => operator,
        };
        let mut inputs = Vec::new();
        // `div` and `mul` read registers that they do not name.
        if matches!(operator, Operator::Divide | Operator::Multiply)
            && self.instruction.op_count() == 1
        {
            inputs.push(Register::General(0).into());
        }
        let operands = 0..self.instruction.op_count();
        let named = operands.filter(|&operand| reads(self.info.op_access(operand)));
        inputs.extend(named.map(|operand| self.input(operand)));
        // These merge their result into a register whose old value nothing uses.
        if matches!(operator, Operator::Convert | Operator::SquareRoot) {
            inputs.drain(..inputs.len().saturating_sub(1));
        }
        if self.instruction.op_count() == 0 {
            inputs.extend(self.registers(reads).map(Input::from));
        }
        if self.instruction.rflags_read() != 0 {
            inputs.push(Register::Flags.into());
        }
        (operator, inputs)
    }

    /// What is written, apart from the flags.
    fn outputs(&self) -> Vec<Register> {
        let stores = self.memory_operand().is_some_and(|it| writes(self.info.op_access(it)));
        stores.then_some(OPERAND).into_iter().chain(self.registers(writes)).collect()
    }

    fn registers(&self, is_wanted: fn(OpAccess) -> bool) -> impl Iterator<Item = Register> {
        let used = self.info.used_registers().iter().filter(move |used| is_wanted(used.access()));
        used.filter_map(|used| register(used.register()))
    }

    fn memory_operand(&self) -> Option<u32> {
        let mut operands = 0..self.instruction.op_count();
        operands.find(|&operand| self.instruction.op_kind(operand) == OpKind::Memory)
    }

    fn input(&self, operand: u32) -> Input {
        match self.instruction.op_kind(operand) {
            OpKind::Memory => OPERAND.into(),
            OpKind::Register => input_from(self.instruction.op_register(operand)),
            // A 32-bit operation takes `0xffffff00` to mean -256.
            OpKind::Immediate32 | OpKind::Immediate8to32 => {
                Input::constant((self.instruction.immediate(operand) as i32).into())
            }
            _ => {
                Input::constant(self.instruction.try_immediate(operand).unwrap_or(0).cast_signed())
            }
        }
    }

    /// The decoder has already added the instruction's own address to a relative one.
    fn address(&self) -> Input {
        let index = input_from(self.instruction.memory_index());
        let scaled = index.times(self.instruction.memory_index_scale().into());
        let base = input_from(self.instruction.memory_base());
        base.plus(&scaled).offset(self.instruction.memory_displacement64().cast_signed())
    }
}

fn reads(access: OpAccess) -> bool {
    // What a conditional move does not write keeps its old value.
    !matches!(access, OpAccess::None | OpAccess::NoMemAccess | OpAccess::Write)
}

fn writes(access: OpAccess) -> bool {
    use OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

fn input_from(named: iced_x86::Register) -> Input {
    register(named).map_or(Input::constant(0), Input::from)
}

fn register(named: iced_x86::Register) -> Option<Register> {
    let whole = named.full_register();
    let number = whole.number() as u8;
    match whole {
        iced_x86::Register::RSP => Some(Register::Stack),
        _ if whole.is_gpr() => Some(Register::General(number)),
        _ if whole.is_vector_register() => Some(Register::Vector(number)),
        _ if whole.is_k() => Some(Register::Mask(number)),
        _ => None,
    }
}
