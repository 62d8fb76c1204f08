/* The flash: 1 KB pages of 32-bit words. The chip halts its core while one changes, and the UART holds six bytes, so a
   request that meets an erase is lost. */
#include "board.h"

#define NVMC_READY REG(0x4001E400u)
#define NVMC_CONFIG REG(0x4001E504u)
#define NVMC_ERASE_PAGE REG(0x4001E508u)
enum { NVMC_READ, NVMC_WRITE, NVMC_ERASE };
#define NVMC_POLLS 500000u /* 94 ms or more; an erase takes 23 ms */

static bool change_flash(uint32_t mode, volatile uint32_t *target, uint32_t value)
{
    NVMC_CONFIG = mode;
    POLL_UNTIL(NVMC_READY, NVMC_POLLS)
    *target = value;
    POLL_UNTIL(NVMC_READY, NVMC_POLLS)
    NVMC_CONFIG = NVMC_READ;
    return NVMC_READY != 0u;
}

uint32_t board_flash_read(uint32_t address)
{
    return REG(address);
}

bool board_flash_program(uint32_t address, const uint32_t *words)
{
    return change_flash(NVMC_WRITE, &REG(address), words[0]);
}

bool board_flash_erase(uint32_t address)
{
    return change_flash(NVMC_ERASE, &NVMC_ERASE_PAGE, address);
}
