/* qemu's mps2-an386, a Cortex-M4. There is no .data or .bss: nothing here may need them. */
MEMORY {
    flash : ORIGIN = 0, LENGTH = 4M
    stack : ORIGIN = 0x20000000, LENGTH = 16K
    spare : ORIGIN = 0x21000000, LENGTH = 16M
}
SECTIONS {
    .board : { KEEP(*(.vectors)) */tests/firmware/*(.text .text.* .rodata .rodata.*) } > flash
    .runner : { *(.text .text.* .rodata .rodata.*) } > flash
    .writable : { *(.data .data.* .bss .bss.* COMMON) } > spare
    ASSERT(SIZEOF(.writable) == 0, "the runner has writable data")
    /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}
board_stack_start = ORIGIN(stack);
board_stack_end = ORIGIN(stack) + LENGTH(stack);
board_memory_start = ORIGIN(spare);
board_memory_end = ORIGIN(spare) + LENGTH(spare);
ENTRY(board_reset)
