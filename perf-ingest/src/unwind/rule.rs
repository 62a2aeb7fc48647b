//! How to get from one frame to its caller, and doing so.

use gimli::{EndianSlice, EvaluationResult, Location, RunTimeEndian, Value};

use super::arch::{AARCH64_VG, Arch, PC, Registers};
use crate::cursor::Cursor;
use crate::data::sample::UserState;

/// Real unwind expressions take a dozen steps.
const MOST_EXPRESSION_STEPS: u32 = 256;

/// Where AArch64 Linux saves `x0` in a signal frame: after the `siginfo`, the head of the
/// `ucontext` and the fault address. `x1` to `x30`, `sp` and `pc` follow.
const AARCH64_SIGNAL_REGISTERS: u64 = 128 + 176 + 8;

/// One row of an unwind table.
pub(super) enum Rule {
    /// The frame is a register plus an offset, and saved registers are at offsets from that.
    /// Nearly all code is like this.
    Offsets {
        base: u8,
        offset: i32,
        saved: [Option<i16>; 3],
    },
    General(Box<General>),
    /// The outermost frame.
    End,
    /// No table covers the code, though its file was found: it is a stub, such as a PLT entry.
    Uncovered,
    /// The code has no file, or it was not found.
    Unknown,
}

pub(super) struct General {
    /// The canonical frame address, which is the caller's stack pointer.
    pub(super) frame: Formula,
    pub(super) registers: Vec<(usize, Recovery)>,
    pub(super) is_signal_frame: bool,
}

pub(super) enum Recovery {
    Is(Formula),
    SavedAt(Formula),
}

pub(super) enum Formula {
    Register(usize, i64),
    Frame(i64),
    Expression(Box<[u8]>, gimli::Encoding),
}

/// Why there is no next frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// There is none: the stack is whole.
    Outermost,
    /// It is beyond the copy of the stack.
    PastCopy,
    /// The rule for this frame is missing, or gives nonsense.
    Other,
}

/// The registers of the frame that has been reached, and the copy of the stack.
pub(super) struct Walk<'a> {
    pub(super) arch: Arch,
    pub(super) registers: Registers,
    stack: Cursor<'a>,
    stack_start: u64,
    address_mask: u64,
    vector_granules: Option<u64>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(arch: Arch, user: &UserState<'a>, address_mask: u64) -> Self {
        let registers = arch.registers(user);
        Self {
            arch,
            registers,
            stack: user.stack,
            stack_start: registers[arch.stack_pointer()],
            address_mask,
            vector_granules: arch.vector_granules(user),
        }
    }

    #[inline]
    pub(super) fn sp(&self) -> u64 {
        self.registers[self.arch.stack_pointer()]
    }

    #[inline]
    pub(super) fn read(&self, address: u64) -> Result<u64, Stop> {
        let offset = address.checked_sub(self.stack_start).ok_or(Stop::Other)?;
        self.stack.at(offset).and_then(|mut word| word.u64()).ok_or(Stop::PastCopy)
    }

    /// Fetches the top of the stack, and the registers that are saved below each of `frames`.
    pub(super) fn warm(&self, frames: impl Iterator<Item = u64>) {
        let ends = frames.map(|frame| frame.wrapping_sub(self.stack_start));
        self.stack.warm((0..512).step_by(64));
        self.stack.warm(ends.flat_map(|end| [end.wrapping_sub(8), end.wrapping_sub(56)]));
    }

    #[inline]
    pub(super) fn by_offsets(
        &mut self,
        base: u8,
        offset: i32,
        saved: &[Option<i16>; 3],
    ) -> Result<(), Stop> {
        let frame = self.registers[usize::from(base)].wrapping_add_signed(offset.into());
        for (register, slot) in self.arch.followed().into_iter().zip(saved) {
            let Some(slot) = *slot else { continue };
            match self.read(frame.wrapping_add_signed(slot.into())) {
                Ok(value) => self.registers[register] = value,
                // Within an epilogue, the tables still list registers that have been popped.
                Err(Stop::Other) if register != self.arch.return_address() => {}
                Err(stop) => return Err(stop),
            }
        }
        self.return_to(frame);
        Ok(())
    }

    pub(super) fn by_general(&mut self, rule: &General) -> Result<(), Stop> {
        let frame = self.evaluate(&rule.frame, None)?;
        let mut caller = self.registers;
        for (register, recovery) in &rule.registers {
            let value = match recovery {
                Recovery::Is(formula) => self.evaluate(formula, Some(frame)),
                Recovery::SavedAt(formula) => {
                    self.evaluate(formula, Some(frame)).and_then(|at| self.read(at))
                }
            };
            match value {
                Ok(value) => caller[*register] = value,
                Err(stop) if *register == self.arch.return_address() => return Err(stop),
                Err(_) => {}
            }
        }
        self.registers = caller;
        self.return_to(frame);
        Ok(())
    }

    pub(super) fn by_frame_pointer(&mut self) -> Result<(), Stop> {
        let saved = [Some(-8), Some(-16), None];
        // The register may hold anything, so a failure says nothing about the size of the copy.
        self.by_offsets(self.arch.frame_pointer() as u8, 16, &saved).map_err(|_| Stop::Other)
    }

    /// Leaves a function that has not touched the stack.
    pub(super) fn by_plain_return(&mut self) -> Result<(), Stop> {
        let sp = self.arch.stack_pointer() as u8;
        match self.arch {
            Arch::X86_64 => self.by_offsets(sp, 8, &[Some(-8), None, None]),
            Arch::AArch64 => self.by_offsets(sp, 0, &[None; 3]),
        }
    }

    /// The registers that a signal interrupted, if this is the frame that AArch64 Linux builds
    /// for a handler. Its trampoline has no unwind table, but the frame is easy to recognise: the
    /// frame pointer leads to a second copy of the saved `x29` and `x30`.
    pub(super) fn aarch64_signal_context(&self) -> Option<Registers> {
        let start = self.sp().checked_add(AARCH64_SIGNAL_REGISTERS)?;
        let record = self.registers[self.arch.frame_pointer()];
        if self.arch != Arch::AArch64 || record <= start.checked_add(8 * PC as u64)? {
            return None;
        }
        let mut saved = self.registers;
        for (index, register) in (0..).zip(&mut saved) {
            *register = self.read(start + 8 * index).ok()?;
        }
        let copy = [self.read(record).ok()?, self.read(record.checked_add(8)?).ok()?];
        (copy == saved[29..=30] && saved[31] > record).then_some(saved)
    }

    #[inline]
    fn return_to(&mut self, frame: u64) {
        self.registers[self.arch.stack_pointer()] = frame;
        self.registers[PC] = self.registers[self.arch.return_address()] & self.address_mask;
    }

    fn register(&self, number: usize) -> Result<u64, Stop> {
        if number == AARCH64_VG {
            return self.vector_granules.ok_or(Stop::Other);
        }
        let is_pc = self.arch == Arch::X86_64 && number == self.arch.return_address();
        self.registers.get(if is_pc { PC } else { number }).copied().ok_or(Stop::Other)
    }

    fn evaluate(&self, formula: &Formula, frame: Option<u64>) -> Result<u64, Stop> {
        match formula {
            Formula::Register(number, offset) => {
                Ok(self.register(*number)?.wrapping_add_signed(*offset))
            }
            Formula::Frame(offset) => Ok(frame.ok_or(Stop::Other)?.wrapping_add_signed(*offset)),
            Formula::Expression(code, encoding) => self.run(code, *encoding, frame),
        }
    }

    fn run(&self, code: &[u8], encoding: gimli::Encoding, frame: Option<u64>) -> Result<u64, Stop> {
        let code = gimli::Expression(EndianSlice::new(code, RunTimeEndian::Little));
        let mut evaluation = code.evaluation(encoding);
        evaluation.set_max_iterations(MOST_EXPRESSION_STEPS);
        if let Some(frame) = frame {
            evaluation.set_initial_value(frame);
        }
        let mut state = evaluation.evaluate();
        loop {
            state = match state.map_err(|_| Stop::Other)? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => evaluation
                    .resume_with_register(Value::Generic(self.register(register.0.into())?)),
                EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                    evaluation.resume_with_memory(Value::Generic(self.read(address)?))
                }
                _ => return Err(Stop::Other),
            };
        }
        match evaluation.as_result().first().map(|piece| &piece.location) {
            Some(&Location::Address { address }) => Ok(address),
            _ => Err(Stop::Other),
        }
    }
}
