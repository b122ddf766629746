//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPREAD(char, half, whole) \
	MOVL         $char, AX; \
	VMOVD        AX, half;  \
	VPBROADCASTB half, whole

// POSITION stores the position of the lowest bit of R8, and clears that bit.
#define POSITION(offset) \
	TZCNTQ R8, AX; \
	BLSRQ  R8, R8; \
	ADDL   CX, AX; \
	MOVL   AX, offset(DX)

// func commasAVX2(out []int32, data []byte) int
TEXT ·commasAVX2(SB), NOSPLIT, $0-56
	MOVQ out_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), BX
	XORL CX, CX
	SPREAD(0x2c, X2, Y2)
	JMP  test

group:
	VPCMPEQB  (SI)(CX*1), Y2, Y0
	VPCMPEQB  32(SI)(CX*1), Y2, Y1
	VPMOVMSKB Y0, R8
	VPMOVMSKB Y1, AX
	SHLQ      $32, AX
	ORQ       AX, R8
	MOVQ      DI, DX
	POPCNTQ   R8, AX
	LEAQ      (DI)(AX*4), DI

more:
	POSITION(0)
	POSITION(4)
	POSITION(8)
	POSITION(12)
	POSITION(16)
	POSITION(20)
	ADDQ  $24, DX
	TESTQ R8, R8
	JNZ   more
	ADDQ  $64, CX

test:
	CMPQ CX, BX
	JB   group
	VZEROUPPER
	SUBQ out_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+48(FP)
	RET

#define BUF SI
#define LABELS DI
#define LAST BX    // the label of the previous member
#define AT CX      // where this member starts
#define COMMA R8   // points to the next comma's position
#define SPANS R9   // points to this row's span in the first column
#define FLAGS R10  // and to its flag for a string
#define STRIDE R11
#define LABEL R12
#define START R13  // of the value
#define END R14
#define CELL R15

#define CELLS(field) (Scanner_cells+field)

// NONDIGITS sets DX to a bit for each of the 32 bytes at END that is no digit.
#define NONDIGITS \
	VPADDB    (BUF)(END*1), Y11, Y2; \
	VPCMPGTB  Y12, Y2, Y2;             \
	VPMOVMSKB Y2, DX

// DIGITS moves END past one digit or more.
#define DIGITS \
	NONDIGITS;     \
	TZCNTL DX, DX; \
	JZ     stop;   \
	ADDQ   DX, END

// MATCH clears the zero flag unless the 64 bytes in Y0 and Y1 start with LABEL.
#define MATCH \
	VPCMPEQB  label_text(LABELS)(LABEL*1), Y0, Y2;    \
	VPCMPEQB  label_text+32(LABELS)(LABEL*1), Y1, Y3; \
	VPMOVMSKB Y2, AX;                                 \
	VPMOVMSKB Y3, DX;                                 \
	SHLQ      $32, DX;                                \
	ORQ       DX, AX;                                 \
	ANDNQ     label_mask(LABELS)(LABEL*1), AX, AX

// STORE sets the cell to START and the length in DX.
#define STORE \
	MOVL START, (SPANS)(CELL*8); \
	MOVL DX, 4(SPANS)(CELL*8);   \
	MOVL LABEL, LAST

// NEXT goes on to the next member, if the value ends at the next comma. Taking its position from the list, and not
// from END, is what lets the processor start on that member before this one is checked.
#define NEXT \
	MOVL (COMMA), AX; \
	CMPL AX, END;     \
	JNE  unforeseen;  \
	STORE;            \
	LEAL 1(AX), AT;   \
	ADDQ $4, COMMA;   \
	JMP  member

// func plainAVX2(s *Scanner, data *byte, end int)
TEXT ·plainAVX2(SB), NOSPLIT, $0-24
	SPREAD(0x22, X8, Y8)   // a quote
	SPREAD(0x5c, X9, Y9)   // a backslash
	SPREAD(0x1f, X10, Y10) // the last control character
	SPREAD(0x50, X11, Y11) // makes the digits the ten lowest signed bytes
	SPREAD(0x89, X12, Y12) // the highest of those
	MOVQ s+0(FP), AX
	MOVQ data+8(FP), BUF
	MOVQ (Scanner_labels+labels_list)(AX), LABELS
	MOVL Scanner_last(AX), LAST
	MOVQ Scanner_at(AX), AT
	MOVQ Scanner_commas(AX), COMMA
	MOVQ Scanner_comma(AX), DX
	LEAQ (COMMA)(DX*4), COMMA
	MOVQ CELLS(cells_stride)(AX), STRIDE
	MOVQ CELLS(cells_rows)(AX), DX
	MOVQ CELLS(cells_spans)(AX), SPANS
	LEAQ (SPANS)(DX*8), SPANS
	MOVQ CELLS(cells_strings)(AX), FLAGS
	ADDQ DX, FLAGS
	CMPB Scanner_inLine(AX), $0
	JNE  member

line:
	// AX is the scanner, and DX the row.
	MOVB $0, Scanner_inLine(AX)
	CMPQ AT, end+16(FP)
	JAE  stop
	CMPQ DX, STRIDE
	JAE  stop
	CMPB (BUF)(AT*1), $'{'
	JNE  stop
	MOVB $1, Scanner_inLine(AX)
	MOVQ CELLS(cells_starts)(AX), AX
	MOVL AT, (AX)(DX*4)
	INCQ AT
	MOVL $const_lineStart, LAST

	PCALIGN $32

member:
	MOVL      label_next(LABELS)(LAST*1), LABEL
	VMOVDQU   (BUF)(AT*1), Y0
	VPCMPEQB  label_text(LABELS)(LABEL*1), Y0, Y2
	VPMOVMSKB Y2, AX
	ANDNQ     label_mask(LABELS)(LABEL*1), AX, AX
	JNZ       search

value:
	MOVL    label_length(LABELS)(LABEL*1), START
	ADDQ    AT, START
	MOVL    label_column(LABELS)(LABEL*1), CELL
	IMULQ   STRIDE, CELL
	CMPL    (SPANS)(CELL*8), $0
	JNE     stop
	MOVBLZX (BUF)(START*1), AX
	CMPL    AX, $'"'
	JNE     bare
	INCQ    START
	MOVQ    START, END

text:
	// The line's end is a control character, so this stops there at the latest.
	VMOVDQU   (BUF)(END*1), Y1
	VPCMPEQB  Y1, Y8, Y2
	VPCMPEQB  Y1, Y9, Y3
	VPMINUB   Y1, Y10, Y4
	VPCMPEQB  Y1, Y4, Y4
	VPOR      Y2, Y3, Y3
	VPOR      Y3, Y4, Y4
	VPMOVMSKB Y4, DX
	TZCNTL    DX, DX
	LEAQ      (END)(DX*1), END
	JCS       text
	CMPB      (BUF)(END*1), $'"'
	JNE       stop
	MOVB      $1, (FLAGS)(CELL*1)
	MOVL      END, DX
	SUBL      START, DX
	INCQ      END
	NEXT

bare:
	CMPL  AX, $'9'
	JA    word
	XORL  END, END
	CMPL  AX, $'-'
	SETEQ END
	ADDQ  START, END

	// A zero comes first only if it is the only digit.
	NONDIGITS
	MOVBLZX (BUF)(END*1), AX
	XORL    $'0', AX
	BTL     $1, DX
	ADCL    $0, AX
	JZ      stop
	TZCNTL  DX, DX
	JZ      stop
	ADDQ    DX, END
	CMPL    END, (COMMA)
	JNE     fraction

number:
	MOVL END, DX
	SUBL START, DX
	NEXT

fraction:
	CMPB (BUF)(END*1), $'.'
	JNE  exponent
	INCQ END
	DIGITS

exponent:
	MOVBLZX (BUF)(END*1), AX
	ORL     $0x20, AX
	CMPL    AX, $'e'
	JNE     number
	INCQ    END
	MOVBLZX (BUF)(END*1), AX
	SUBL    $'+', AX
	TESTL   $~2, AX // Only + and - leave no other bit.
	JNZ     power
	INCQ    END

power:
	DIGITS
	JMP number

word:
	LEAQ 4(START), END
	MOVL $-1, DX
	CMPL (BUF)(START*1), $0x6c6c756e // null
	JEQ  known

	// The last four letters are those of true or of false, and no branch asks which.
	XORL    DX, DX
	CMPL    AX, $'f'
	SETEQ   DX
	LEAQ    (END)(DX*1), END
	IMUL3L  $(0x65736c61-0x65757274), DX, AX
	ADDL    $0x65757274, AX
	ADDL    $4, DX
	CMPL    AX, -4(BUF)(END*1)
	JNE     stop

known:
	NEXT

unforeseen:
	// The value ends its line, or some commas were within values.
	CMPB (BUF)(END*1), $','
	JNE  brace
	STORE
	LEAQ 1(END), AT

pass:
	CMPL (COMMA), AT
	JAE  member
	ADDQ $4, COMMA
	JMP  pass

brace:
	MOVL (BUF)(END*1), AX
	ADDQ $2, END
	CMPW AX, $0x0a7d // }\n
	JEQ  ended
	ANDL $0xffffff, AX
	INCQ END
	CMPL AX, $0x0a0d7d // }\r\n
	JNE  stop
	CMPQ END, end+16(FP)
	JA   stop

ended:
	STORE
	MOVQ END, AT
	ADDQ $8, SPANS
	INCQ FLAGS
	MOVQ s+0(FP), AX
	MOVQ CELLS(cells_rows)(AX), DX
	INCQ DX
	MOVQ DX, CELLS(cells_rows)(AX)
	JMP  line

search:
	// The label is long, or is another one. After an omitted member, it is among those that were learned next.
	VMOVDQU 32(BUF)(AT*1), Y1
	MATCH
	JZ      value
	MOVQ    s+0(FP), AX
	IMUL3Q  $const_labelSize, (Scanner_labels+labels_list+8)(AX), END
	MOVL    $const_maxTries, CELL
	MOVL    LAST, LABEL

try:
	DECL CELL
	JS   stop
	ADDL $const_labelSize, LABEL
	CMPL LABEL, END
	JB   compare
	MOVL $const_firstLabel, LABEL

compare:
	MATCH
	JNZ  try
	MOVL LABEL, label_next(LABELS)(LAST*1)
	JMP  value

stop:
	MOVQ s+0(FP), AX
	MOVQ AT, Scanner_at(AX)
	MOVL LAST, Scanner_last(AX)
	SUBQ Scanner_commas(AX), COMMA
	SHRQ $2, COMMA
	MOVQ COMMA, Scanner_comma(AX)
	VZEROUPPER
	RET
