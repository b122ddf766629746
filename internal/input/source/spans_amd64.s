//go:build !purego

#include "textflag.h"

// SPREAD repeats a start and a length across a register.
#define SPREAD(pair, half, whole) \
	MOVQ         $pair, AX; \
	VMOVQ        AX, half;  \
	VPBROADCASTQ half, whole

// func bareSpansAVX2(spans []spelling.Span, separators []int32, stride int) int32
TEXT ·bareSpansAVX2(SB), NOSPLIT, $0-60
	MOVQ  spans_base+0(FP), DI
	MOVQ  spans_len+8(FP), CX
	MOVQ  separators_base+24(FP), SI
	MOVQ  stride+48(FP), BX
	SHLQ  $2, BX
	LEAQ  (BX)(BX*2), DX
	SPREAD(0xffffffff00000001, X4, Y4) // adds 1 to a start, and takes 1 from a length
	SPREAD(0x00000000ffffffff, X5, Y5) // equals no start, and an empty length
	VPXOR Y6, Y6, Y6

four:
	// Each word has the separators before and after a field.
	VMOVQ       (SI), X0
	VMOVHPS     (SI)(BX*1), X0, X0
	VMOVQ       (SI)(BX*2), X1
	VMOVHPS     (SI)(DX*1), X1, X1
	VINSERTI128 $1, X1, Y0, Y0
	VPSLLQ      $32, Y0, Y1
	VPADDD      Y4, Y0, Y0
	VPSUBD      Y1, Y0, Y0
	VPCMPEQD    Y5, Y0, Y1
	VPOR        Y1, Y0, Y0
	VPOR        Y0, Y6, Y6
	VMOVDQU     Y0, (DI)
	ADDQ        $32, DI
	LEAQ        (SI)(BX*4), SI
	SUBQ        $4, CX
	JNZ         four

	VEXTRACTI128 $1, Y6, X0
	VPOR         X0, X6, X6
	VPEXTRD      $1, X6, AX
	VPEXTRD      $3, X6, BX
	ORL          BX, AX
	MOVL         AX, ret+56(FP)
	VZEROUPPER
	RET
