//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MASK sets dst to a bit for each byte of Y0 and Y1 that equals those of char.
#define MASK(char, dst) \
	VPCMPEQB  Y0, char, Y2; \
	VPCMPEQB  Y1, char, Y3; \
	VPMOVMSKB Y2, dst;      \
	VPMOVMSKB Y3, AX;       \
	SHLQ      $32, AX;      \
	ORQ       AX, dst

// POSITION stores the position of the lowest bit of R8, and clears that bit.
#define POSITION(offset) \
	TZCNTQ R8, AX;       \
	BLSRQ  R8, R8;       \
	ADDL   CX, AX;       \
	MOVL   AX, offset(DX)

// func scanAVX2(out []int32, data []byte, base int, c Chars, s *state) int
TEXT ·scanAVX2(SB), NOSPLIT, $8-80
	MOVQ out_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), AX
	ADDQ SI, AX
	MOVQ AX, end-8(SP)
	MOVQ base+48(FP), CX
	MOVQ s+64(FP), BX

	MOVBLZX      c_Delimiter+56(FP), AX
	VMOVD        AX, X4
	VPBROADCASTB X4, Y4
	MOVBLZX      c_LineEnd+57(FP), AX
	VMOVD        AX, X5
	VPBROADCASTB X5, Y5
	MOVBLZX      c_Quote+58(FP), AX
	VMOVD        AX, X6
	VPBROADCASTB X6, Y6
	MOVL         $13, AX
	VMOVD        AX, X7
	VPBROADCASTB X7, Y7
	VPCMPEQB     X8, X8, X8
	VPXOR        Y9, Y9, Y9

	// R13 is not zero while the last group left a quote or a CR to check.
	MOVQ $1, R13

group:
	CMPQ    SI, end-8(SP)
	JAE     done
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VPOR    Y0, Y9, Y9
	VPOR    Y1, Y9, Y9
	MASK(Y4, R8)
	MASK(Y5, R9)
	MASK(Y6, R10)
	MASK(Y7, R11)
	ORQ     R9, R8
	ORQ     R10, R13
	ORQ     R11, R13
	JNZ     check

extract:
	// R8 has the separators, and R9 the line ends among them.
	POPCNTQ R9, R9
	ADDQ    R9, state_records(BX)
	MOVQ    R8, AX
	SHRQ    $63, AX
	MOVQ    AX, state_afterSeparator(BX)
	MOVQ    DI, DX
	POPCNTQ R8, AX
	LEAQ    (DI)(AX*4), DI
	POSITION(0)
	POSITION(4)
	POSITION(8)
	POSITION(12)
	POSITION(16)
	POSITION(20)

more:
	POSITION(24)
	POSITION(28)
	POSITION(32)
	POSITION(36)
	POSITION(40)
	POSITION(44)
	ADDQ  $24, DX
	TESTQ R8, R8
	JNZ   more
	ADDQ  $64, SI
	ADDQ  $64, CX
	JMP   group

check:
	// Multiplying by all ones without carry is the prefix XOR. R12 is inside.
	VMOVQ      R10, X2
	VPCLMULQDQ $0, X8, X2, X2
	VMOVQ      X2, R12
	XORQ       state_inside(BX), R12
	MOVQ       R12, R13
	SARQ       $63, R13
	MOVQ       R13, state_inside(BX)
	ORQ        R10, state_quotes(BX)
	MOVQ       R9, AX
	ANDQ       R12, AX
	ORQ        AX, state_quotedLineEnds(BX)
	ANDNQ      R8, R12, R8
	ANDNQ      R11, R12, R11
	ANDNQ      R11, R9, R11

	// A CR comes only before a line end. R14 gathers what is irregular.
	MOVQ  state_afterCR(BX), AX
	LEAQ  (AX)(R11*2), AX
	ANDNQ AX, R9, R14
	MOVQ  R11, AX
	SHRQ  $63, AX
	MOVQ  AX, state_afterCR(BX)
	ORQ   AX, R13
	ANDNQ R9, R12, R9

	// DX marks the bytes after a closing quote: separators, quotes or CRs.
	ANDNQ R10, R12, AX
	MOVQ  state_afterClose(BX), DX
	LEAQ  (DX)(AX*2), DX
	SHRQ  $63, AX
	MOVQ  AX, state_afterClose(BX)
	ORQ   AX, R13
	ORQ   R8, R11
	ORQ   R10, R11
	ANDNQ DX, R11, AX
	ORQ   AX, R14

	// R10 marks the opening quotes, which follow a separator or a closing quote.
	ANDQ  R12, R10
	MOVQ  state_afterSeparator(BX), AX
	LEAQ  (AX)(R8*2), AX
	ORQ   DX, AX
	ANDNQ R10, AX, AX
	ORQ   AX, R14
	ORQ   R14, state_irregular(BX)
	ANDQ  R10, DX
	ORQ   DX, state_doubled(BX)
	JMP   extract

done:
	VPMOVMSKB Y9, AX
	ORQ       AX, state_nonASCII(BX)
	VZEROUPPER
	SUBQ      out_base+0(FP), DI
	SHRQ      $2, DI
	MOVQ      DI, ret+72(FP)
	RET
