//! Sorts x86's mnemonics by the computation that they do.

use iced_x86::Mnemonic;

use crate::Operator;

/// Moves are [`Operator::Sum`]. The other sums depend on their operands, and are not listed.
pub(super) fn operator_of(mnemonic: Mnemonic) -> Operator {
    use Mnemonic::*;

    match mnemonic {
        Mov | Movzx | Movsx | Movsxd | Movss | Vmovss | Movsd | Vmovsd | Movaps | Vmovaps
        | Movapd | Vmovapd | Movups | Vmovups | Movupd | Vmovupd | Movd | Vmovd | Movq | Vmovq
        | Movdqa | Vmovdqa | Movdqu | Vmovdqu => Operator::Sum,
        Imul | Mul | Mulx => Operator::Multiply,
        Div | Idiv => Operator::Divide,
        And | Andps | Vandps | Andpd | Vandpd | Pand | Vpand => Operator::And,
        Or | Xor | Not | Andn | Orps | Vorps | Orpd | Vorpd | Xorps | Vxorps | Xorpd | Vxorpd
        | Andnps | Vandnps | Andnpd | Vandnpd | Por | Vpor | Pxor | Vpxor => Operator::Logic,
        Shl | Sal | Shr | Sar | Rol | Ror | Shlx | Shrx | Sarx | Rorx => Operator::Shift,
        Cmp | Test | Bt | Comiss | Vcomiss | Comisd | Vcomisd | Ucomiss | Vucomiss | Ucomisd
        | Vucomisd => Operator::Compare,
        Cmova | Cmovae | Cmovb | Cmovbe | Cmove | Cmovg | Cmovge | Cmovl | Cmovle | Cmovne
        | Cmovno | Cmovnp | Cmovns | Cmovo | Cmovp | Cmovs => Operator::Select,
        Seta | Setae | Setb | Setbe | Sete | Setg | Setge | Setl | Setle | Setne | Setno
        | Setnp | Setns | Seto | Setp | Sets | Adc | Sbb => Operator::Select,
        Addss | Vaddss | Addsd | Vaddsd | Addps | Vaddps | Addpd | Vaddpd | Subss | Vsubss
        | Subsd | Vsubsd | Subps | Vsubps | Subpd | Vsubpd => Operator::FloatAdd,
        Mulss | Vmulss | Mulsd | Vmulsd | Mulps | Vmulps | Mulpd | Vmulpd => {
            Operator::FloatMultiply
        }
        Divss | Vdivss | Divsd | Vdivsd | Divps | Vdivps | Divpd | Vdivpd => Operator::FloatDivide,
        Sqrtss | Vsqrtss | Sqrtsd | Vsqrtsd | Sqrtps | Vsqrtps | Sqrtpd | Vsqrtpd => {
            Operator::SquareRoot
        }
        Minss | Vminss | Minsd | Vminsd | Minps | Vminps | Minpd | Vminpd | Maxss | Vmaxss
        | Maxsd | Vmaxsd | Maxps | Vmaxps | Maxpd | Vmaxpd => Operator::FloatExtreme,
        Cvtsi2ss | Vcvtsi2ss | Cvtsi2sd | Vcvtsi2sd | Cvtss2sd | Vcvtss2sd | Cvtsd2ss
        | Vcvtsd2ss | Cvttss2si | Vcvttss2si | Cvttsd2si | Vcvttsd2si => Operator::Convert,
        _ => Operator::Other,
    }
}

/// For a scalar fused multiply-add, which of its three operands is added to the others' product.
pub(super) fn fused_addend(mnemonic: Mnemonic) -> Option<usize> {
    use Mnemonic::*;

    match mnemonic {
        Vfmadd231ss | Vfmadd231sd | Vfmsub231ss | Vfmsub231sd | Vfnmadd231ss | Vfnmadd231sd
        | Vfnmsub231ss | Vfnmsub231sd => Some(0),
        Vfmadd132ss | Vfmadd132sd | Vfmsub132ss | Vfmsub132sd | Vfnmadd132ss | Vfnmadd132sd
        | Vfnmsub132ss | Vfnmsub132sd => Some(1),
        Vfmadd213ss | Vfmadd213sd | Vfmsub213ss | Vfmsub213sd | Vfnmadd213ss | Vfnmadd213sd
        | Vfnmsub213ss | Vfnmsub213sd => Some(2),
        _ => None,
    }
}
