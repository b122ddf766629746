//go:build !purego

#include "textflag.h"

// These are the constants of mix.
DATA mixers<>+0(SB)/8, $0x9e3779b97f4a7c15
DATA mixers<>+8(SB)/8, $0xc2b2ae3d27d4eb4f
DATA mixers<>+16(SB)/8, $0xff51afd7ed558ccd
GLOBL mixers<>(SB), RODATA|NOPTR, $24

// START takes the number of slots in R9 and of bytes in R11. It leaves the mask of a
// slot's offset in R9, the last start from which a slot's bytes can be read in R11, and
// the stencils in R12.
#define START \
	DECQ R9;       \
	SHLQ $5, R9;   \
	SUBQ $32, R11; \
	LEAQ ·stencils(SB), R12

// LOCATE takes the span at SI, of the data at R10. It leaves the string's start in AX, its
// stencil in BX and the offset of its first slot in DX, or jumps to skip.
#define LOCATE(skip) \
	MOVL  (SI), AX;                    \
	MOVL  4(SI), BX;                   \
	INCL  BX;                          \
	CMPL  BX, $25;                     \
	JHI   skip;                        \
	CMPQ  AX, R11;                     \
	JGT   skip;                        \
	SHLL  $6, BX;                      \
	ADDQ  R12, BX;                     \
	MOVQ  (R10)(AX*1), DX;             \
	MOVQ  8(R10)(AX*1), R13;           \
	ANDQ  (BX), DX;                    \
	ANDQ  8(BX), R13;                  \
	XORQ  mixers<>+0(SB), DX;          \
	XORQ  mixers<>+8(SB), R13;         \
	MULXQ R13, R13, R14;               \
	MOVQ  16(R10)(AX*1), DX;           \
	ANDQ  16(BX), DX;                  \
	XORQ  R13, DX;                     \
	XORQ  R14, DX;                     \
	MULXQ mixers<>+16(SB), R13, DX;    \
	XORQ  R13, DX;                     \
	SHLQ  $5, DX;                      \
	ANDQ  R9, DX

// func prefetchSlots(slots []slot, data []byte, spans []span)
TEXT ·prefetchSlots(SB), NOSPLIT, $0-72
	MOVQ slots_base+0(FP), R8
	MOVQ slots_len+8(FP), R9
	MOVQ data_base+24(FP), R10
	MOVQ data_len+32(FP), R11
	MOVQ spans_base+48(FP), SI
	MOVQ spans_len+56(FP), CX
	START
	LEAQ (SI)(CX*8), CX
	JMP  test

loop:
	LOCATE(next)
	PREFETCHT0 (R8)(DX*1)

next:
	ADDQ $8, SI

test:
	CMPQ SI, CX
	JNE  loop
	RET

// func firstLookAVX2(codes []int32, slots []slot, data []byte, spans []span) int32
TEXT ·firstLookAVX2(SB), NOSPLIT, $0-100
	MOVQ codes_base+0(FP), DI
	MOVQ slots_base+24(FP), R8
	MOVQ slots_len+32(FP), R9
	MOVQ data_base+48(FP), R10
	MOVQ data_len+56(FP), R11
	MOVQ spans_base+72(FP), SI
	MOVQ spans_len+80(FP), CX
	START
	LEAQ (SI)(CX*8), CX

	// Y1 selects all of a slot but its code, and X2 collects the codes.
	VPCMPEQD Y1, Y1, Y1
	VPXOR    Y2, Y2, Y2
	VPBLENDD $0x80, Y2, Y1, Y1
	JMP      test

loop:
	LOCATE(missed)
	VMOVDQU (R10)(AX*1), Y0
	VPAND   (BX), Y0, Y0
	VPOR    32(BX), Y0, Y0
	VPXOR   (R8)(DX*1), Y0, Y0
	MOVL    $-1, AX
	VPTEST  Y1, Y0
	CMOVLEQ 28(R8)(DX*1), AX
	ANDL    60(BX), AX

next:
	MOVL  AX, (DI)
	VMOVD AX, X0
	VPOR  X0, X2, X2
	ADDQ  $4, DI
	ADDQ  $8, SI

test:
	CMPQ  SI, CX
	JNE   loop
	VMOVD X2, AX
	MOVL  AX, ret+96(FP)
	VZEROUPPER
	RET

missed:
	MOVL $-1, AX
	JMP  next
