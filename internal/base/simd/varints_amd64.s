//go:build !purego

#include "textflag.h"

#define BROADCAST(bits, x, y) \
	MOVL         $bits, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTD x, y

// R8 counts the values, and R9 the bytes.
TEXT ·smallVarints(SB), NOSPLIT, $0-56
	MOVQ values+0(FP), DI
	MOVQ lastValue+8(FP), R10
	MOVQ data+16(FP), SI
	MOVQ lastByte+24(FP), R11
	MOVQ windows+32(FP), BX
	XORL R8, R8
	XORL R9, R9
	BROADCAST(0x7f7f7f7f, X5, Y5)
	BROADCAST(0x80018001, X6, Y6)
	BROADCAST(0x40000001, X7, Y7)

window:
	VPBROADCASTQ (SI)(R9*1), Y0
	VPMOVMSKB    X0, AX
	MOVBLZX      AL, AX
	SHLL         $6, AX
	MOVBLZX      32(BX)(AX*1), CX
	MOVBLZX      33(BX)(AX*1), DX
	TESTL        CX, CX
	JZ           done

	// Two bytes of seven bits join to fourteen, and two of those to twenty-eight.
	VPAND      Y5, Y0, Y0
	VPSHUFB    (BX)(AX*1), Y0, Y0
	VPMADDUBSW Y0, Y6, Y0
	VPMADDWD   Y7, Y0, Y0

	// The lowest bit is the sign.
	VPSLLD $31, Y0, Y1
	VPSRAD $31, Y1, Y1
	VPSRLD $1, Y0, Y0
	VPXOR  Y1, Y0, Y0

	VPMOVSXDQ    X0, Y1
	VEXTRACTI128 $1, Y0, X0
	VPMOVSXDQ    X0, Y0
	VMOVDQU      Y1, (DI)(R8*8)
	VMOVDQU      Y0, 32(DI)(R8*8)
	ADDQ         CX, R8
	ADDQ         DX, R9
	CMPQ         R8, R10
	JGT          done
	CMPQ         R9, R11
	JLE          window

done:
	VZEROUPPER
	MOVQ R8, count+40(FP)
	MOVQ R9, used+48(FP)
	RET
