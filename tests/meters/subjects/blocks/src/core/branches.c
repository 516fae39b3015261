/* Written in assembly, so that no compiler changes the blocks. */
__asm__(
    ".text\n"
    ".globl sign\n.type sign, @function\n"
    "sign: .cfi_startproc\n"
    "  test %edi, %edi\n  js 1f\n" /* block: the entry */
    "  jz 2f\n"                    /* block: not negative */
    "  mov $1, %eax\n  jmp 3f\n"   /* block: positive */
    "1: mov $-1, %eax\n  jmp 3f\n" /* block: negative */
    "2: xor %eax, %eax\n"          /* block: zero */
    "3: lea source(%rip), %rdx\n  ret\n" /* block: the exit */
    ".cfi_endproc\n"
    ".section .rodata\nsource: .string \"" __FILE__ "\"\n.text\n");
