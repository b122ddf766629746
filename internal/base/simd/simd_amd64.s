//go:build !purego

#include "textflag.h"

#define CACHE_LINE 64

// NARROW and WIDEN move one register of values between SI and DI. BX is the
// narrow bytes of half of it.
#define NARROW(subtract) \
	VMOVDQU      (SI), Y0;   \
	subtract     Y2, Y0, Y0; \
	VPSHUFB      Y1, Y0, Y0; \
	VMOVDQU      X0, (DI);   \
	VEXTRACTI128 $1, Y0, (DI)(BX*1)

#define WIDEN(add) \
	VMOVDQU     (DI), X0;               \
	VINSERTI128 $1, (DI)(BX*1), Y0, Y0; \
	VPSHUFB     Y1, Y0, Y0;             \
	add         Y2, Y0, Y0;             \
	VMOVDQU     Y0, (SI)

// MOVE_ALL does that for all values, of size bytes each and lanes to a register.
// CX and DX are where the last register starts.
#define MOVE_ALL(move, size, lanes, broadcast) \
	MOVQ           values+0(FP), SI;   \
	MOVQ           packed+8(FP), DI;   \
	MOVQ           count+16(FP), DX;   \
	MOVQ           width+24(FP), BX;   \
	MOVQ           base+32(FP), AX;    \
	VMOVQ          AX, X2;             \
	broadcast      X2, Y2;             \
	MOVQ           mask+40(FP), AX;    \
	VBROADCASTI128 (AX), Y1;           \
	SUBQ           $lanes, DX;         \
	LEAQ           (SI)(DX*size), CX;  \
	IMULQ          BX, DX;             \
	ADDQ           DI, DX;             \
	IMULQ          $(lanes/2), BX;     \
step:                                  \
	move;                              \
	ADDQ           $32, SI;            \
	LEAQ           (DI)(BX*2), DI;     \
	CMPQ           SI, CX;             \
	JB             step;               \
	MOVQ           CX, SI;             \
	MOVQ           DX, DI;             \
	move;                              \
	VZEROUPPER

// func narrow64(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)
TEXT ·narrow64(SB), NOSPLIT, $0-48
	MOVE_ALL(NARROW(VPSUBQ), 8, 4, VPBROADCASTQ)
	RET

// func narrow32(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)
TEXT ·narrow32(SB), NOSPLIT, $0-48
	MOVE_ALL(NARROW(VPSUBD), 4, 8, VPBROADCASTD)
	RET

// func widen64(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)
TEXT ·widen64(SB), NOSPLIT, $0-48
	MOVE_ALL(WIDEN(VPADDQ), 8, 4, VPBROADCASTQ)
	RET

// func widen32(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)
TEXT ·widen32(SB), NOSPLIT, $0-48
	MOVE_ALL(WIDEN(VPADDD), 4, 8, VPBROADCASTD)
	RET

// func Prefetch(data []byte)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ  data_base+0(FP), SI
	MOVQ  data_len+8(FP), CX
	TESTQ CX, CX
	JZ    done
	ADDQ  SI, CX
	ANDQ  $-CACHE_LINE, SI

line:
	PREFETCHT1 (SI)
	ADDQ       $CACHE_LINE, SI
	CMPQ       SI, CX
	JB         line

done:
	RET

// AVX2 has no minimum or maximum of 64 bits. These keep the result in dst.
#define MIN64(src, dst) \
	VPCMPGTQ  src, dst, Y8; \
	VBLENDVPD Y8, src, dst, dst

#define MAX64(src, dst) \
	VPCMPGTQ  dst, src, Y9; \
	VBLENDVPD Y9, src, dst, dst

// func bounds64(lanes *[3][4]int64, values unsafe.Pointer, bytes int)
TEXT ·bounds64(SB), NOSPLIT, $0-24
	MOVQ    lanes+0(FP), DI
	MOVQ    values+8(FP), SI
	MOVQ    bytes+16(FP), CX
	ADDQ    SI, CX
	VMOVDQU (SI), Y0
	VMOVDQU Y0, Y1
	VMOVDQU Y0, Y3
	VMOVDQU Y0, Y4
	VPXOR   Y2, Y2, Y2

step:
	VMOVDQU (SI), Y6
	VMOVDQU 32(SI), Y7
	MIN64(Y6, Y0)
	MAX64(Y6, Y1)
	MIN64(Y7, Y3)
	MAX64(Y7, Y4)
	VPADDQ  Y6, Y7, Y7
	VPADDQ  Y7, Y2, Y2
	ADDQ    $64, SI
	CMPQ    SI, CX
	JB      step

	MIN64(Y3, Y0)
	MAX64(Y4, Y1)
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VMOVDQU Y2, 64(DI)
	VZEROUPPER
	RET

// FOLD joins the halves of a register, and stores its four values in 64 bits each.
#define FOLD(op, whole, half, offset) \
	VEXTRACTI128 $1, whole, X6;  \
	op           X6, half, half; \
	VPMOVSXDQ    half, whole;    \
	VMOVDQU      whole, offset(DI)

// func bounds32(lanes *[3][4]int64, values unsafe.Pointer, bytes int)
TEXT ·bounds32(SB), NOSPLIT, $0-24
	MOVQ    lanes+0(FP), DI
	MOVQ    values+8(FP), SI
	MOVQ    bytes+16(FP), CX
	ADDQ    SI, CX
	VMOVDQU (SI), Y0
	VMOVDQU Y0, Y1
	VPXOR   Y2, Y2, Y2

step:
	VMOVDQU (SI), Y6
	VPMINSD Y6, Y0, Y0
	VPMAXSD Y6, Y1, Y1
	VPADDD  Y6, Y2, Y2
	ADDQ    $32, SI
	CMPQ    SI, CX
	JB      step

	FOLD(VPMINSD, Y0, X0, 0)
	FOLD(VPMAXSD, Y1, X1, 32)
	FOLD(VPADDD, Y2, X2, 64)
	VZEROUPPER
	RET
