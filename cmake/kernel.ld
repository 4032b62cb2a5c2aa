/* One family of kernels as a single read-only image that runs at any address. Its constant tables
 * of pointers leave relative relocations, which the device applies before it seals the code. */
PHDRS { image PT_LOAD FLAGS(5); }
SECTIONS {
    .text 0 : {
        *(.text.start.*) /* a tile's program runs from address 0 */
        *(.text .text.* .rodata .rodata.* .data.rel.ro .data.rel.ro.* .got)
    } :image
    .rela.dyn : { *(.rela.*) }
    .writable : { *(.data .data.* .bss .bss.* COMMON .tdata .tdata.* .tbss .tbss.*) }
    ASSERT(SIZEOF(.writable) == 0, "a kernel has writable data")
    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}
