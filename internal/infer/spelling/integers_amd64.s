//go:build !purego

#include "textflag.h"

// From offset n, this is the shuffle that moves n bytes to the end and zeroes the rest.
DATA rightAlign<>+0(SB)/8, $0x8080808080808080
DATA rightAlign<>+8(SB)/8, $0x8080808080808080
DATA rightAlign<>+16(SB)/8, $0x0706050403020100
DATA rightAlign<>+24(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL rightAlign<>(SB), RODATA|NOPTR, $32

// SPREAD repeats four bytes across a register.
#define SPREAD(bytes, dst) \
	MOVL    $bytes, AX; \
	VMOVD   AX, dst;    \
	VPSHUFD $0, dst, dst

// func plainIntegersAVX(out []int64, data []byte, spans []Span, most uint32) int
TEXT ·plainIntegersAVX(SB), NOSPLIT, $0-88
	MOVQ out_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R8
	SUBQ $16, R8
	MOVQ spans_base+48(FP), R9
	MOVQ spans_len+56(FP), R10
	MOVL most+72(FP), R11
	LEAQ rightAlign<>(SB), R12
	SPREAD(0x30303030, X2)
	SPREAD(0x09090909, X3)
	SPREAD(0x010a010a, X4)
	SPREAD(0x00010064, X5)
	SPREAD(0x00012710, X6)
	XORL CX, CX
	JMP  next

value:
	// AX is the span's start, and BX its length.
	MOVL (R9)(CX*8), AX
	MOVL 4(R9)(CX*8), BX
	LEAL -1(BX), DX
	CMPL DX, R11
	JAE  other
	CMPQ AX, R8
	JG   done

	// Only a zero that is alone may come first.
	MOVBLZX (SI)(AX*1), R13
	XORL    $0x30, R13
	CMPL    DX, $1
	ADCL    $0, R13
	JZ      done

	VPXOR    (SI)(AX*1), X2, X0
	VPSHUFB  (R12)(BX*1), X0, X0
	VPSUBUSB X3, X0, X1
	VPTEST   X1, X1
	JNZ      done

	// Digits become pairs, fours, and then two numbers of eight.
	VPMADDUBSW X4, X0, X0
	VPMADDWD   X5, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X6, X0, X0
	VMOVQ      X0, AX
	MOVL       AX, DX
	SHRQ       $32, AX
	IMULQ      $100000000, DX
	ADDQ       DX, AX

store:
	MOVQ AX, (DI)(CX*8)
	INCQ CX

next:
	CMPQ CX, R10
	JB   value

done:
	MOVQ CX, ret+80(FP)
	RET

other:
	XORL AX, AX
	CMPL BX, $-1
	JE   store
	JMP  done
