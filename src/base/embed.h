/* Files that the build puts inside the library. */
#ifndef INGOT_BASE_EMBED_H
#define INGOT_BASE_EMBED_H

/* Declares NAME_start and NAME_end. */
#define INGOT_EMBED_FILE(name, path)                                                               \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 64\n" #name "_start:\n"                                                       \
            ".incbin \"" path "\"\n" #name "_end:\n"                                               \
            ".popsection");                                                                        \
    extern __attribute__((visibility("hidden"))) const char name##_start[], name##_end[];

#endif
