//go:build !purego

#include "textflag.h"

// A literal and a copy take the same path, and differ only in where their bytes come from.
//
// func expandShort(out *byte, at, outEnd int, in *byte, inEnd int, elements *[256]element) (newAt, taken int)
TEXT ·expandShort(SB), NOSPLIT, $0-64
	MOVQ    out+0(FP), R8
	MOVQ    at+8(FP), DI
	MOVQ    outEnd+16(FP), R9
	MOVQ    in+24(FP), SI
	MOVQ    inEnd+32(FP), R10
	MOVQ    elements+40(FP), R11
	ADDQ    R8, DI
	ADDQ    R8, R9
	ADDQ    SI, R10
	MOVBLZX (SI), AX
	PCALIGN $32

element:
	// AX is the tag at SI. CX becomes the length, DX the offset and BX the start of a copy.
	MOVWLZX 1(SI), DX
	MOVWLZX 4(R11)(AX*8), BX
	ANDL    BX, DX
	MOVWLZX 2(R11)(AX*8), BX
	ORL     BX, DX
	MOVWLZX (R11)(AX*8), CX
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPQ    BX, R8
	JLT     done
	CMPL    DX, CX
	JB      overlap

	// Both tags that may be next are loaded, as all else waits for that one.
	MOVL    AX, R12
	SHRL    $2, R12
	LEAQ    1(SI), R13
	ANDL    $3, AX
	MOVBLZX 2(SI)(R12*1), DX
	LEAQ    2(SI)(R12*1), R12
	LEAQ    (R13)(AX*1), SI
	MOVBLZX (R13)(AX*1), AX
	CMOVLEQ DX, AX
	CMOVQEQ R12, SI
	CMOVQEQ R13, BX
	MOVOU   (BX), X0
	MOVOU   X0, (DI)
	CMPL    CX, $16
	JA      long

next:
	ADDQ CX, DI
	CMPQ SI, R10
	JAE  done
	CMPQ DI, R9
	JB   element

done:
	SUBQ R8, DI
	SUBQ in+24(FP), SI
	MOVQ DI, newAt+48(FP)
	MOVQ SI, taken+56(FP)
	RET

long:
	MOVOU 16(BX), X0
	MOVOU 32(BX), X1
	MOVOU 48(BX), X2
	MOVOU X0, 16(DI)
	MOVOU X1, 32(DI)
	MOVOU X2, 48(DI)
	JMP   next

overlap:
	// Each move doubles the bytes that are right, which makes the next offset twice as long.
	TESTL DX, DX
	JZ    done
	ANDL  $3, AX
	LEAQ  1(SI)(AX*1), SI
	MOVBLZX (SI), AX
	MOVQ  DI, R12
	LEAQ  (DI)(CX*1), R13

repeat:
	MOVOU (BX), X0
	MOVOU X0, (R12)
	CMPQ  DX, $16
	JAE   wide
	ADDQ  DX, R12
	ADDQ  DX, DX
	JMP   moved

wide:
	ADDQ $16, BX
	ADDQ $16, R12

moved:
	CMPQ R12, R13
	JB   repeat
	JMP  next
