/* Start-up for the 32-bit boards, and the two functions that compilers expect of any environment. */
#include <stddef.h>

#include "board.h"

extern uint32_t board_data_load[], board_data_start[], board_data_end[], board_bss_start[], board_bss_end[];

int main(void);
void *memcpy(void *target, const void *source, size_t count);
void *memset(void *target, int value, size_t count);

/* `volatile` stops the compiler from turning these loops into calls of themselves. */
void *memcpy(void *target, const void *source, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((volatile uint8_t *)target)[i] = ((const uint8_t *)source)[i];
    }
    return target;
}

void *memset(void *target, int value, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((volatile uint8_t *)target)[i] = (uint8_t)value;
    }
    return target;
}

void board_start(void)
{
    memcpy(board_data_start, board_data_load, (uintptr_t)board_data_end - (uintptr_t)board_data_start);
    memset(board_bss_start, 0, (uintptr_t)board_bss_end - (uintptr_t)board_bss_start);
#ifdef BOARD_THREAD_LOCALS
    extern uint8_t board_locals[], board_locals_load[], board_locals_load_end[];
    memcpy(board_locals, board_locals_load, (uintptr_t)board_locals_load_end - (uintptr_t)board_locals_load);
    __asm__ volatile("mv tp, %0" : : "r"(board_locals));
#endif
    main();
}
