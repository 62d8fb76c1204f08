/* STM32F405 at 168 MHz and 2.7 V or more, with a 25 MHz crystal. Not yet tried on a physical board. */
#include "cortex_m.h"

#define CRYSTAL_MHZ 25u
#define INTERNAL_MHZ 16u
#define CORE_MHZ 168u
#define USART_HZ 42000000u /* a quarter of the core, so that the divider reaches 1200 baud */

/* All on port A. */
enum { TX_PIN = 9, RX_PIN = 10, DRIVE_PIN = 8, ALARM_PIN = 6, HEALTH_PIN = 7 };
enum { USART_IRQ = 37 };

#define UNIQUE_ID 0x1FFF7A10u /* 96 bits */

#define WATCHDOG_KEY REG(0x40003000u)
#define WATCHDOG_PRESCALER REG(0x40003004u)
#define WATCHDOG_RELOAD REG(0x40003008u)

#define USART_SR REG(0x40011000u)
#define USART_DR REG(0x40011004u)
#define USART_BRR REG(0x40011008u)
#define USART_CR1 REG(0x4001100Cu)
#define USART_CR2 REG(0x40011010u)
enum { PE = 1 << 0, FE = 1 << 1, ORE = 1 << 3, RXNE = 1 << 5, TC = 1 << 6, TXE = 1 << 7 };
enum { RE = 1 << 2, TE = 1 << 3, RXNEIE = 1 << 5, PS = 1 << 9, PCE = 1 << 10, NINE_BITS = 1 << 12, UE = 1 << 13 };

#define GPIO_MODER REG(0x40020000u)
#define GPIO_PUPDR REG(0x4002000Cu)
#define GPIO_BSRR REG(0x40020018u)
#define GPIO_AFRH REG(0x40020024u)

#define RCC_CR REG(0x40023800u)
#define RCC_PLLCFGR REG(0x40023804u)
#define RCC_CFGR REG(0x40023808u)
#define RCC_AHB1ENR REG(0x40023830u)
#define RCC_APB2ENR REG(0x40023844u)
#define RCC_CSR REG(0x40023874u)
enum { HSEON = 1 << 16, HSERDY = 1 << 17, PLLON = 1 << 24, PLLRDY = 1 << 25 };
#define CLOCK_POLLS 100000u

#define FLASH_ACR REG(0x40023C00u)
#define FLASH_KEYR REG(0x40023C04u)
#define FLASH_SR REG(0x40023C0Cu)
#define FLASH_CR REG(0x40023C10u)
enum { PG = 1 << 0, SER = 1 << 1, PSIZE_32 = 2 << 8, STRT = 1 << 16, BSY = 1 << 16, FLASH_ERRORS = 0xF2 };
#define FLASH_LOCK BIT(31)
#define FLASH_TIMEOUT 4000000u /* microseconds; an erase takes up to 2 s */

/* Each page is one of the 128 KB sectors, which count from 5. The small sectors would split the image in two. */
#define FIRST_SECTOR (4u + (DGA_STORAGE_ORIGIN - 0x08000000u) / DGA_PAGE_SIZE)

static volatile bool woken;

/* Each interrupt calls this, so no wrap of the counter goes unseen. */
IN_RAM uint32_t dga_port_micros(void)
{
    static struct {
        uint32_t ticked, latest;
    } time;
    const uint32_t before = mask_interrupts();
    uint32_t left = SYSTICK_VAL;
    if (SYSTICK_CTRL & BIT(16)) {
        time.ticked += TICK_MICROS;
        left = SYSTICK_VAL;
    }
    /* Zero could be either end of a tick. */
    if (left) {
        time.latest = time.ticked + TICK_MICROS - 1u - left / CORE_MHZ;
    }
    const uint32_t now = time.latest;
    restore_interrupts(before);
    return now;
}

/* Takes any bytes that have come, and returns the time. */
IN_RAM static uint32_t listen(void)
{
    for (;;) {
        const uint32_t now = dga_port_micros(), status = USART_SR;
        if (!(status & (RXNE | ORE))) {
            return now;
        }
        const uint8_t fault = status & ORE ? DGA_BYTE_OVERRUN : status & (PE | FE) ? DGA_BYTE_DAMAGED : DGA_BYTE_GOOD;
        dga_rtu_received((uint8_t)USART_DR, fault, now);
    }
}

/* The two interrupts have one priority, so neither breaks into the other. */
static void on_interrupt(void)
{
    listen();
    woken = true;
}

VECTOR_TABLE = {CORE_VECTORS, [SYSTICK_VECTOR] = {on_interrupt}, [FIRST_IRQ_VECTOR + USART_IRQ] = {on_interrupt}};

static void set_pin(uint8_t pin, bool high)
{
    GPIO_BSRR = BIT(high ? pin : pin + 16u);
}

/* If the crystal does not start, the internal oscillator feeds the PLL instead. */
static void start_clocks(void)
{
    RCC_CFGR = 0; /* a boot loader or a debugger may have left the PLL running */
    POLL_UNTIL((RCC_CFGR >> 2 & 3u) == 0u, CLOCK_POLLS)
    RCC_CR = (RCC_CR & ~(uint32_t)PLLON) | HSEON;
    POLL_UNTIL(!(RCC_CR & PLLRDY), CLOCK_POLLS)
    POLL_UNTIL(RCC_CR & HSERDY, CLOCK_POLLS)
    const uint32_t source = RCC_CR & HSERDY ? BIT(22) | CRYSTAL_MHZ : INTERNAL_MHZ;
    /* 1 MHz in, times 336, halved. Bit 29 is reserved, and keeps its reset value. */
    RCC_PLLCFGR = BIT(29) | 7u << 24 | 2u * CORE_MHZ << 6 | source;
    RCC_CR |= PLLON;
    POLL_UNTIL(RCC_CR & PLLRDY, CLOCK_POLLS)
    /* Five wait states, prefetch and instruction cache. With no data cache, checks read what flash really holds. */
    FLASH_ACR = BIT(9) | BIT(8) | 5u;
    POLL_UNTIL((FLASH_ACR & 7u) == 5u, CLOCK_POLLS)
    RCC_CFGR = 5u << 13 | 5u << 10; /* both peripheral buses at a quarter */
    RCC_CFGR |= 2u;
    POLL_UNTIL((RCC_CFGR >> 2 & 3u) == 2u, CLOCK_POLLS)
    RCC_AHB1ENR |= BIT(0);
    RCC_APB2ENR |= BIT(4);
    (void)RCC_APB2ENR; /* a peripheral needs two cycles after its clock starts */
}

uint8_t dga_port_init(void)
{
    VTOR = (uintptr_t)board_vectors; /* after ST's boot loader, address 0 still shows its ROM */
    WATCHDOG_KEY = 0xCCCCu;
    WATCHDOG_KEY = 0x5555u;
    WATCHDOG_PRESCALER = 5; /* about 32 kHz / 128 */
    WATCHDOG_RELOAD = WATCHDOG_SECONDS * 250u;
    start_clocks();

    GPIO_AFRH |= 7u << 4 * (TX_PIN - 8) | 7u << 4 * (RX_PIN - 8);
    GPIO_PUPDR |= 1u << 2 * RX_PIN; /* a transceiver floats it while sending */
    GPIO_MODER |= 2u << 2 * TX_PIN | 2u << 2 * RX_PIN;
    GPIO_MODER |= 1u << 2 * DRIVE_PIN | 1u << 2 * ALARM_PIN | 1u << 2 * HEALTH_PIN;

    SYSTICK_LOAD = TICK_MICROS * CORE_MHZ - 1u;
    SYSTICK_VAL = 0;
    SYSTICK_CTRL = 7;

    /* Every reset also sets the pin's flag, and power-on also sets that of a brown-out. */
    const uint32_t flags = RCC_CSR;
    RCC_CSR = flags | BIT(24);
    return flags & BIT(29)   ? DGA_RESET_WATCHDOG
           : flags & BIT(28) ? DGA_RESET_SOFTWARE
           : flags & BIT(27) ? DGA_RESET_POWER_ON
           : flags & BIT(25) ? DGA_RESET_BROWN_OUT
           : flags & BIT(26) ? DGA_RESET_PIN
                             : DGA_RESET_UNKNOWN;
}

void dga_port_idle(bool may_sleep)
{
    WATCHDOG_KEY = 0xAAAAu;
    if (may_sleep) {
        sleep_unless(&woken);
    }
}

void dga_port_open(const dga_line_t *line)
{
    const bool parity = line->parity != DGA_PARITY_NONE;
    USART_CR1 = 0;
    USART_BRR = (USART_HZ + line->baud / 2u) / line->baud;
    USART_CR2 = parity ? 0u : 2u << 12; /* stop bits */
    USART_CR1 = UE | TE | RE | RXNEIE | (parity ? NINE_BITS | PCE : 0u) | (line->parity == DGA_PARITY_ODD ? PS : 0u);
    NVIC_ENABLE(USART_IRQ);
}

void dga_port_drive(bool on)
{
    WAIT_UNTIL(on || (USART_SR & TC), BYTE_TIMEOUT)
    set_pin(DRIVE_PIN, on);
}

void dga_port_send(uint8_t byte)
{
    WAIT_UNTIL(USART_SR & TXE, BYTE_TIMEOUT)
    USART_DR = byte;
}

void dga_port_signal(bool alarm, bool healthy)
{
    set_pin(ALARM_PIN, alarm);
    set_pin(HEALTH_PIN, healthy);
}

/* QEMU faults on the identifier. It has no clock controller either, while a running chip has an oscillator on. */
uint8_t dga_port_serial(uint8_t serial[DGA_SERIAL_BYTES])
{
    return RCC_CR ? copy_serial(serial, UNIQUE_ID, 12) : 0u;
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return REG(DGA_STORAGE_ORIGIN + offset);
}

/* Reading flash would stall the core until the end, so this runs from RAM and polls the USART itself. */
IN_RAM static void start_and_wait(volatile uint32_t *target, uint32_t value, uint32_t began)
{
    *target = value;
    __asm__ volatile("dsb" : : : "memory");
    while ((FLASH_SR & BSY) && listen() - began < FLASH_TIMEOUT) {
    }
}

static bool change_flash(uint32_t command, volatile uint32_t *target, uint32_t value)
{
    const uint32_t before = mask_interrupts();
    WATCHDOG_KEY = 0xAAAAu;
    if (FLASH_CR & FLASH_LOCK) { /* a debugger may have left it open, and a needless key can jam it */
        FLASH_KEYR = 0x45670123u;
        FLASH_KEYR = 0xCDEF89ABu;
    }
    FLASH_SR = FLASH_ERRORS;
    FLASH_CR = command;
    start_and_wait(target, value, dga_port_micros());
    woken = true; /* bytes may have come without an interrupt */
    FLASH_CR = FLASH_LOCK;
    restore_interrupts(before);
    return !(FLASH_SR & (BSY | FLASH_ERRORS));
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    return change_flash(PSIZE_32 | PG, &REG(DGA_STORAGE_ORIGIN + offset), word);
}

bool dga_port_storage_erase(uint8_t page)
{
    const uint32_t command = PSIZE_32 | SER | (FIRST_SECTOR + page) << 3;
    return change_flash(command, &FLASH_CR, command | STRT);
}
