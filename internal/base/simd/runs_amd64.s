//go:build !purego

#include "textflag.h"

#define LOAD_ARGUMENTS \
	MOVQ values+0(FP), SI;  \
	MOVQ runs+8(FP), DI;    \
	MOVQ ends+16(FP), DX;   \
	MOVQ groups+24(FP), R8; \
	MOVQ table+32(FP), R9

// MOVE permutes a register of values by their ends, and steps past them and their runs.
#define MOVE(ends, src, dst, size) \
	VPMOVZXBD (R9)(ends*8), Y1; \
	VPERMD    (src), Y1, Y0;    \
	VMOVDQU   Y0, (dst);        \
	POPCNTL   ends, R10;        \
	ADDQ      $32, SI;          \
	LEAQ      (DI)(R10*size), DI

// FIND_ENDS compares each value of a register with the next.
#define FIND_ENDS(ends, equal, mask, all, size) \
	VMOVDQU (SI), Y0;         \
	equal   size(SI), Y0, Y0; \
	mask    Y0, ends;         \
	XORL    $all, ends

#define NEXT_GROUP \
	INCQ DX;    \
	DECQ R8;    \
	JNZ  group; \
	VZEROUPPER

// func collapse64(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation) int
TEXT ·collapse64(SB), NOSPLIT, $0-48
	LOAD_ARGUMENTS

group:
	FIND_ENDS(AX, VPCMPEQQ, VMOVMSKPD, 15, 8)
	MOVE(AX, SI, DI, 8)
	FIND_ENDS(BX, VPCMPEQQ, VMOVMSKPD, 15, 8)
	MOVE(BX, SI, DI, 8)
	SHLL $4, BX
	ORL  BX, AX
	MOVB AX, (DX)
	NEXT_GROUP
	SUBQ runs+8(FP), DI
	SHRQ $3, DI
	MOVQ DI, ret+40(FP)
	RET

// func collapse32(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation) int
TEXT ·collapse32(SB), NOSPLIT, $0-48
	LOAD_ARGUMENTS

group:
	FIND_ENDS(AX, VPCMPEQD, VMOVMSKPS, 255, 4)
	MOVE(AX, SI, DI, 4)
	MOVB AX, (DX)
	NEXT_GROUP
	SUBQ runs+8(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+40(FP)
	RET

// func expand64(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation, shift int)
TEXT ·expand64(SB), NOSPLIT, $0-48
	LOAD_ARGUMENTS
	MOVQ shift+40(FP), CX

group:
	MOVWLZX (DX), AX
	SHRL    CX, AX
	MOVBLZX AX, BX
	ANDL    $15, AX
	SHRL    $4, BX
	MOVE(AX, DI, SI, 8)
	MOVE(BX, DI, SI, 8)
	NEXT_GROUP
	RET

// func expand32(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation, shift int)
TEXT ·expand32(SB), NOSPLIT, $0-48
	LOAD_ARGUMENTS
	MOVQ shift+40(FP), CX

group:
	MOVWLZX (DX), AX
	SHRL    CX, AX
	MOVBLZX AX, AX
	MOVE(AX, DI, SI, 4)
	NEXT_GROUP
	RET
