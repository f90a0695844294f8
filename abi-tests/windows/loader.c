/*
 * Loads the DLL by hand, calls each export with null arguments, and unloads and loads it again.
 *
 *   loader DLL LIST    LIST has a line for each export: name, ordinal, and the bytes that a 32-bit callee pops
 *
 * It prints each fault, and then how many exports it called.
 */
#include <stdint.h>
#include <stdio.h>
#include <windows.h>

enum { DELPHI_X87 = 0x1372, DELPHI_SSE = 0x1900, SSE_CONTROL_BITS = 0xFFC0, INTERNAL_FAULT = 7000 };

#ifdef _WIN64
/* Here the caller pops, and more arguments than the callee takes do no harm. */
static unsigned call_with_nulls(FARPROC function, int bytes, int *unpopped) {
    (void)bytes;
    *unpopped = 0;
    void *null = NULL;
    return (unsigned)function(null, null, null, null, null, null, null, null, null, null, null, null, null, null, null,
                              null, null, null, null, null);
}
#else
static unsigned call_with_nulls(FARPROC function, int bytes, int *unpopped) {
    uintptr_t code = (uintptr_t)function;
    __asm__ volatile(
        "mov %%esp, %%esi\n"
        "jecxz 2f\n"
        "1: pushl $0\n"
        "sub $4, %%ecx\n"
        "jnz 1b\n"
        "2: call *%%eax\n"
        "mov %%esi, %%ecx\n"
        "sub %%esp, %%ecx\n"
        "mov %%esi, %%esp"
        : "+a"(code), "+c"(bytes)
        :
        : "edx", "esi", "memory", "cc");
    *unpopped = bytes;
    return code;
}
#endif

static void set_delphi_float_state(void) {
    uint16_t x87 = DELPHI_X87;
    __asm__ volatile("fnclex; fldcw %0; ldmxcsr %1" : : "m"(x87), "m"((uint32_t){DELPHI_SSE}));
}

static int has_delphi_float_state(void) {
    uint16_t x87 = 0;
    uint32_t sse = 0;
    __asm__ volatile("fnstcw %0; stmxcsr %1" : "=m"(x87), "=m"(sse));
    return x87 == DELPHI_X87 && (sse & SSE_CONTROL_BITS) == DELPHI_SSE;
}

static int call_all(HMODULE library, FILE *list) {
    char name[128];
    int ordinal = 0, bytes = 0, count = 0;
    rewind(list);
    for (; fscanf(list, "%127s %d %d", name, &ordinal, &bytes) == 3; count++) {
        FARPROC function = GetProcAddress(library, name);
        if (!function || function != GetProcAddress(library, MAKEINTRESOURCEA(ordinal))) {
            printf("%s is not at ordinal %d\n", name, ordinal);
            continue;
        }
        int unpopped = 0;
        set_delphi_float_state();
        if (call_with_nulls(function, bytes, &unpopped) == INTERNAL_FAULT) printf("%s had a fault\n", name);
        if (!has_delphi_float_state()) printf("%s changed the floating-point state\n", name);
        if (unpopped) printf("%s left %d bytes on the stack\n", name, unpopped);
    }
    return count;
}

int main(int argc, char **argv) {
    FILE *list = argc == 3 ? fopen(argv[2], "r") : NULL;
    if (!list) return 2;
    if (!FreeLibrary(LoadLibraryA(argv[1])) || GetModuleHandleA(argv[1])) puts("unused, it does not load and unload");
    for (int round = 0; round < 2; round++) {
        HMODULE library = LoadLibraryA(argv[1]);
        printf("%d exports called\n", call_all(library, list));
        FreeLibrary(library);
        if (!GetModuleHandleA(argv[1])) puts("once used, it does not stay loaded");
    }
    return 0;
}
