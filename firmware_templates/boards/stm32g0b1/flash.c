/* The 512 KB of flash: two banks of 2 KB pages, programmed 64 bits at a time, each with 8 bits of error correction.
   The core keeps running from one bank while the other is busy. */
#include "cortex_m.h"

#define FLASH_ORIGIN 0x08000000u
#define PAGE_BYTES 2048u
#define BANK_PAGES 128u
#define FLASH_POLLS 2000000u /* 94 ms or more at 64 MHz; an erase takes up to 40 ms */

#define FLASH_ACR REG(0x40022000u)
#define FLASH_KEYR REG(0x40022008u)
#define FLASH_SR REG(0x40022010u)
#define FLASH_CR REG(0x40022014u)
#define FLASH_ECCR(bank) REG(0x40022018u + 4u * (bank))
#define FLASH_OPTR REG(0x40022020u)
enum { ICEN = 1 << 9, ICRST = 1 << 11 };
enum { EOP = 1 << 0, ERRORS = 0xC3FA, BUSY = 7 << 16 /* BSY1, BSY2 and CFGBSY */ };
enum { PG = 1 << 0, PER = 1 << 1, PNB_SHIFT = 3, BKER = 1 << 13, STRT = 1 << 16 };
enum { NSWAP_BANK = 1 << 20 };
#define LOCK BIT(31)
#define ECCD BIT(31)

static volatile bool reading, unreadable;

/* A unit whose programming or erasure lost power can hold more errors than the chip corrects, and reading it raises
   this interrupt. Anywhere but in board_flash_read(), the program itself is damaged. */
void board_flash_nmi(void)
{
    bool detected = false;
    for (uint32_t bank = 0; bank < 2u; bank++) {
        const uint32_t report = FLASH_ECCR(bank);
        FLASH_ECCR(bank) = report; /* writing a one clears a flag */
        detected = detected || (report & ECCD);
    }
    if (!detected || !reading) {
        restart();
    }
    unreadable = true;
}

uint32_t board_flash_read(uint32_t address)
{
    unreadable = false;
    reading = true;
    const uint32_t word = REG(address);
    __asm__ volatile("dsb\n\tisb" : : : "memory"); /* the interrupt, if any, comes before this ends */
    reading = false;
    return unreadable ? 0u : word;
}

/* A write to FLASH_CR while the controller is busy would fault. */
static bool is_idle(void)
{
    __asm__ volatile("dsb" : : : "memory");
    POLL_UNTIL(!(FLASH_SR & BUSY), FLASH_POLLS)
    return !(FLASH_SR & BUSY);
}

static bool begin(uint32_t command)
{
    if (!is_idle()) {
        return false;
    }
    if (FLASH_CR & LOCK) { /* a debugger may have left it open, and a needless key can jam it */
        FLASH_KEYR = 0x45670123u;
        FLASH_KEYR = 0xCDEF89ABu;
    }
    FLASH_SR = ERRORS | EOP;
    FLASH_CR = command;
    return !(FLASH_CR & LOCK);
}

static bool finish(void)
{
    if (!is_idle()) {
        return false;
    }
    FLASH_CR = 0;
    FLASH_CR = LOCK;

    /* The cache can be emptied only while it is off. */
    const uint32_t access = FLASH_ACR, off = access & ~(uint32_t)ICEN;
    FLASH_ACR = off;
    FLASH_ACR = off | ICRST;
    FLASH_ACR = off;
    FLASH_ACR = access;
    return !(FLASH_SR & ERRORS);
}

bool board_flash_program(uint32_t address, const uint32_t *words)
{
    const uint32_t first = words[0], second = words[1];
    if (!begin(PG)) {
        return false;
    }
    REG(address) = first;
    __asm__ volatile("isb" : : : "memory");
    REG(address + 4u) = second; /* this one starts it */
    return finish();
}

/* An erase names the physical bank, and an option bit can swap the banks' addresses. */
bool board_flash_erase(uint32_t address)
{
    const uint32_t page = (address - FLASH_ORIGIN) / PAGE_BYTES;
    const bool upper = page >= BANK_PAGES, swapped = !(FLASH_OPTR & NSWAP_BANK);
    if (!begin(PER | (upper != swapped ? BKER : 0u) | page % BANK_PAGES << PNB_SHIFT)) {
        return false;
    }
    FLASH_CR |= STRT;
    return finish();
}
