/* FE310-G000 on its 16 MHz crystal, wired as the HiFive1 revision A. Not yet tried on a physical board. */
#include "board.h"

#define CORE_HZ 16000000u

enum { RX_PIN = 16, TX_PIN = 17, DRIVE_PIN = 18, ALARM_PIN = 20, HEALTH_PIN = 23 };
enum { UART_IRQ = 3 };

#define MTIMECMP_LOW REG(0x02004000u)
#define MTIMECMP_HIGH REG(0x02004004u)
#define MTIME_LOW REG(0x0200BFF8u)
#define MTIME_HIGH REG(0x0200BFFCu)
#define MTIME_HZ 32768u
#define OLD_QEMU_MTIME_HZ 10000000u
#define MICROS_PER_COUNT(hz) ((uint32_t)((1000000ull << 24) / (hz))) /* with 24 fraction bits */

#define PLIC_PRIORITY(irq) REG(0x0C000000u + 4u * (irq))
#define PLIC_ENABLE(word) REG(0x0C002000u + 4u * (word))
#define PLIC_THRESHOLD REG(0x0C200000u)
#define PLIC_CLAIM REG(0x0C200004u)

#define WATCHDOG_CONFIG REG(0x10000000u)
#define WATCHDOG_FEED REG(0x10000018u)
#define WATCHDOG_KEY REG(0x1000001Cu)
#define WATCHDOG_COMPARE REG(0x10000020u)
#define PMU_CAUSE REG(0x10000144u)

#define HFROSC_CONFIG REG(0x10008000u)
#define HFXOSC_CONFIG REG(0x10008004u)
#define PLL_CONFIG REG(0x10008008u)
#define PLL_DIVIDER REG(0x1000800Cu)
enum { PLL_SELECT = 1 << 16, PLL_FROM_CRYSTAL = 1 << 17, PLL_BYPASS = 1 << 18 };
#define CLOCK_POLLS 100000u

#define GPIO_OUTPUTS REG(0x10012008u)
#define GPIO_VALUE REG(0x1001200Cu)
#define GPIO_PULL_UP REG(0x10012010u)
#define GPIO_IOF_ENABLE REG(0x10012038u)
#define GPIO_IOF_SELECT REG(0x1001203Cu)

#define UART_TXDATA REG(0x10013000u)
#define UART_RXDATA REG(0x10013004u)
#define UART_TXCTRL REG(0x10013008u)
#define UART_RXCTRL REG(0x1001300Cu)
#define UART_IE REG(0x10013010u)
#define UART_IP REG(0x10013014u)
#define UART_DIV REG(0x10013018u)

#define SPI_SCKDIV REG(0x10014000u)
#define SPI_CSMODE REG(0x10014018u)
#define SPI_FORMAT REG(0x10014040u)
#define SPI_TXDATA REG(0x10014048u)
#define SPI_RXDATA REG(0x1001404Cu)
#define SPI_MAPPED REG(0x10014060u)
enum { CS_AUTO = 0, CS_HOLD = 2 };
#define SPI_POLLS 10000u

#define FLASH_BASE 0x20000000u
enum { PAGE_PROGRAM = 0x02, READ_STATUS = 0x05, WRITE_ENABLE = 0x06, SECTOR_ERASE = 0x20 };
#define FLASH_POLLS 0x80000u /* of over 32 cycles each, so 1 s at least; an erase takes up to 0.3 s */

#define READY BIT(31) /* of an oscillator */
#define EMPTY BIT(31)

/* GCC before version 12 knows no name for the CSR instructions, and Clang needs one. */
#ifdef __clang__
#define WITH_CSR(text) ".option push\n\t.option arch, +zicsr, +zifencei\n\t" text "\n\t.option pop"
#else
#define WITH_CSR(text) text
#endif
#define MASK_INTERRUPTS() __asm__ volatile(WITH_CSR("csrci mstatus, 8") : : : "memory")
#define ALLOW_INTERRUPTS() __asm__ volatile(WITH_CSR("csrsi mstatus, 8") : : : "memory")
#define TIMER_CAUSE 0x80000007u
#define EXTERNAL_CAUSE 0x8000000Bu

static volatile bool woken;
static uint32_t micros_per_count, counts_per_tick, character_micros;

/* The boot loader jumps to the first byte of the image. */
__asm__(".pushsection .vectors, \"ax\"\n"
        ".global board_entry\n"
        "board_entry:\n\t"
        "la sp, dga_stack_top\n\t"
        "tail board_start\n"
        ".popsection");

IN_RAM static uint64_t read_mtime(void)
{
    const uint32_t before = MTIME_HIGH, low = MTIME_LOW, after = MTIME_HIGH;
    return (uint64_t)(low & BIT(31) ? before : after) << 32 | low;
}

IN_RAM uint32_t dga_port_micros(void)
{
    return (uint32_t)(read_mtime() * micros_per_count >> 24);
}

/* This UART has no parity and reports no errors. */
IN_RAM static void drain_uart(void)
{
    for (uint32_t data = UART_RXDATA; !(data & EMPTY); data = UART_RXDATA) {
        dga_rtu_received((uint8_t)data, DGA_BYTE_GOOD, dga_port_micros());
        woken = true;
    }
}

static void set_watchdog(volatile uint32_t *target, uint32_t value)
{
    WATCHDOG_KEY = 0x51F15Eu;
    *target = value;
}

static void feed_watchdog(void)
{
    set_watchdog(&WATCHDOG_FEED, 0x0D09F00Du);
}

static void schedule_tick(void)
{
    const uint64_t due = read_mtime() + counts_per_tick;
    MTIMECMP_HIGH = (uint32_t)(due >> 32);
    MTIMECMP_LOW = (uint32_t)due;
}

__attribute__((interrupt("machine"), aligned(4))) static void on_trap(void)
{
    uint32_t cause;
    __asm__ volatile(WITH_CSR("csrr %0, mcause") : "=r"(cause));
    if (cause == EXTERNAL_CAUSE) {
        const uint32_t source = PLIC_CLAIM;
        drain_uart();
        PLIC_CLAIM = source;
    } else if (cause == TIMER_CAUSE) {
        schedule_tick();
        woken = true;
    } else {
        set_watchdog(&WATCHDOG_COMPARE, 0); /* the only way to reset this chip */
        for (;;) {
        }
    }
}

/* The core runs from the ring oscillator while the PLL's path changes, and stays there if the crystal fails. */
static void start_clock(void)
{
    HFROSC_CONFIG |= BIT(30);
    POLL_UNTIL(HFROSC_CONFIG & READY, CLOCK_POLLS)
    PLL_CONFIG &= ~(uint32_t)PLL_SELECT;
    HFXOSC_CONFIG = BIT(30);
    POLL_UNTIL(HFXOSC_CONFIG & READY, CLOCK_POLLS)
    if (HFXOSC_CONFIG & READY) {
        PLL_CONFIG = PLL_FROM_CRYSTAL | PLL_BYPASS;
        PLL_DIVIDER = BIT(8); /* by 1 */
        PLL_CONFIG |= PLL_SELECT;
    }
    /* Constants have no cache, and are read from flash at each use. Its clock becomes half the core's, from an eighth. */
    SPI_SCKDIV = 0;
}

static void set_pin(uint8_t pin, bool high)
{
    GPIO_VALUE = high ? GPIO_VALUE | BIT(pin) : GPIO_VALUE & ~BIT(pin);
}

uint8_t dga_port_init(void)
{
    __asm__ volatile(WITH_CSR("fence.i") : : : "memory"); /* start-up copied code to RAM */
    feed_watchdog();                                      /* a reset stops the count, but need not clear it */
    set_watchdog(&WATCHDOG_COMPARE, WATCHDOG_SECONDS);
    set_watchdog(&WATCHDOG_CONFIG, BIT(12) | BIT(8) | 15u); /* always on, resets, counts seconds */
    start_clock();

    /* Versions of QEMU that lack the watchdog also run the timer 305 times too fast. */
    const bool old_qemu = WATCHDOG_CONFIG == 0u;
    micros_per_count = old_qemu ? MICROS_PER_COUNT(OLD_QEMU_MTIME_HZ) : MICROS_PER_COUNT(MTIME_HZ);
    counts_per_tick = (old_qemu ? OLD_QEMU_MTIME_HZ : MTIME_HZ) / (1000000u / TICK_MICROS);
    schedule_tick();

    GPIO_VALUE = 0;
    GPIO_OUTPUTS = BIT(DRIVE_PIN) | BIT(ALARM_PIN) | BIT(HEALTH_PIN);
    GPIO_PULL_UP = BIT(RX_PIN); /* a transceiver floats it while sending */
    GPIO_IOF_SELECT = 0;
    GPIO_IOF_ENABLE = BIT(RX_PIN) | BIT(TX_PIN);

    PLIC_ENABLE(0) = BIT(UART_IRQ);
    PLIC_ENABLE(1) = 0;
    PLIC_PRIORITY(UART_IRQ) = 1;
    PLIC_THRESHOLD = 0;
    __asm__ volatile(WITH_CSR("csrw mtvec, %0\n\tcsrw mie, %1") : : "r"(on_trap), "r"(BIT(11) | BIT(7)));
    ALLOW_INTERRUPTS();

    const uint32_t cause = PMU_CAUSE >> 8 & 3u;
    return cause == 0u ? DGA_RESET_POWER_ON : cause == 1u ? DGA_RESET_PIN : DGA_RESET_WATCHDOG;
}

/* A masked interrupt still ends the sleep, so one that comes just after the test is not slept through. */
void dga_port_idle(bool may_sleep)
{
    feed_watchdog();
    if (may_sleep) {
        MASK_INTERRUPTS();
        if (!woken) {
            __asm__ volatile("wfi" : : : "memory");
        }
        woken = false;
        ALLOW_INTERRUPTS();
    }
}

void dga_port_open(const dga_line_t *line)
{
    character_micros = 12000000u / line->baud + 31u; /* with a bit and a step of the timer to spare */
    UART_DIV = (CORE_HZ + line->baud / 2u) / line->baud - 1u;
    UART_TXCTRL = 1u << 16 | BIT(1) | BIT(0); /* flag an empty queue; two stop bits; on */
    UART_RXCTRL = BIT(0);
    UART_IE = BIT(1);
}

/* When the queue is empty, the last character has only begun. */
void dga_port_drive(bool on)
{
    WAIT_UNTIL(on || (UART_IP & BIT(0)), BYTE_TIMEOUT)
    WAIT_UNTIL(on, character_micros)
    set_pin(DRIVE_PIN, on);
}

/* One byte at a time, so that the caller keeps pace with the line and can tell its own echo. */
void dga_port_send(uint8_t byte)
{
    WAIT_UNTIL(UART_IP & BIT(0), BYTE_TIMEOUT)
    UART_TXDATA = byte;
}

void dga_port_signal(bool alarm, bool healthy)
{
    set_pin(ALARM_PIN, alarm);
    set_pin(HEALTH_PIN, healthy);
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return REG(DGA_STORAGE_ORIGIN + offset);
}

/* Sends `count` bytes: `head` from the top, then `tail` from the bottom. Returns the last byte of the reply. */
IN_RAM static uint8_t command_flash(uint8_t count, uint32_t head, uint32_t tail)
{
    uint32_t reply = EMPTY;
    SPI_CSMODE = CS_HOLD;
    for (uint8_t i = 0; i < count; i++) {
        SPI_TXDATA = (i < 4u ? head >> (24u - 8u * i) : tail >> 8u * (i - 4u)) & 0xFFu;
        POLL_UNTIL(!((reply = SPI_RXDATA) & EMPTY), SPI_POLLS)
    }
    SPI_CSMODE = CS_AUTO;
    return (uint8_t)reply;
}

/* The program lives in the same flash chip, so this runs from RAM and polls the UART itself. */
IN_RAM static bool change_flash(uint8_t count, uint32_t head, uint32_t tail)
{
    uint32_t polls = FLASH_POLLS;
    bool busy;
    MASK_INTERRUPTS();
    SPI_MAPPED = 0;
    SPI_FORMAT = 8u << 16; /* bytes, on one wire each way */
    POLL_UNTIL(SPI_RXDATA & EMPTY, 8u)
    command_flash(1, (uint32_t)WRITE_ENABLE << 24, 0);
    command_flash(count, head, tail);
    do {
        drain_uart();
        busy = command_flash(2, (uint32_t)READ_STATUS << 24, 0) & 1u;
    } while (busy && --polls);
    SPI_FORMAT = 8u << 16 | BIT(3);
    SPI_MAPPED = 1;
    ALLOW_INTERRUPTS();
    return !busy;
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    return change_flash(8, (uint32_t)PAGE_PROGRAM << 24 | (DGA_STORAGE_ORIGIN - FLASH_BASE + offset), word);
}

bool dga_port_storage_erase(uint8_t page)
{
    return change_flash(4, (uint32_t)SECTOR_ERASE << 24 | (DGA_STORAGE_ORIGIN - FLASH_BASE + page * DGA_PAGE_SIZE), 0);
}
