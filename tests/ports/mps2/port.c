/* A whole port, for Arm's MPS2 AN386 as QEMU has it. The board has no flash, so RAM stands in for storage. */
#include "cortex_m.h"

#define CORE_MHZ 25u
#define TIMER_CTRL REG(0x40000000u)
#define TIMER_VALUE REG(0x40000004u)
#define TIMER_RELOAD REG(0x40000008u)
#define UART_DATA REG(0x40004000u)
#define UART_STATE REG(0x40004004u)
#define UART_CTRL REG(0x40004008u)
#define UART_CLEAR REG(0x4000400Cu)
#define UART_DIVIDER REG(0x40004010u)
#define LEDS REG(0x40028000u)

static volatile bool woken;

static void on_receive(void)
{
    UART_CLEAR = BIT(1);
    while (UART_STATE & BIT(1)) {
        dga_rtu_received((uint8_t)UART_DATA, DGA_BYTE_GOOD, dga_port_micros());
    }
    woken = true;
}

static void on_tick(void)
{
    woken = true;
}

VECTOR_TABLE = {CORE_VECTORS, [SYSTICK_VECTOR] = {on_tick}, [FIRST_IRQ_VECTOR] = {on_receive}};

uint8_t dga_port_init(void)
{
    TIMER_RELOAD = TIMER_VALUE = UINT32_MAX;
    TIMER_CTRL = 1;
    SYSTICK_LOAD = TICK_MICROS * CORE_MHZ - 1u;
    SYSTICK_CTRL = 7;
    return DGA_RESET_UNKNOWN;
}

uint32_t dga_port_micros(void)
{
    static uint32_t micros, counted;
    const uint32_t before = mask_interrupts(), passed = (~TIMER_VALUE - counted) / CORE_MHZ;
    counted += passed * CORE_MHZ;
    const uint32_t now = micros += passed;
    restore_interrupts(before);
    return now;
}

void dga_port_idle(bool may_sleep)
{
    if (may_sleep) {
        sleep_unless(&woken);
    }
}

void dga_port_open(const dga_line_t *line)
{
    UART_DIVIDER = CORE_MHZ * 1000000u / line->baud;
    UART_CTRL = BIT(3) | BIT(1) | BIT(0);
    (void)UART_DATA; /* QEMU delivers nothing before a first read */
    NVIC_ENABLE(0);
}

void dga_port_drive(bool on)
{
    (void)on;
}

void dga_port_send(uint8_t byte)
{
    WAIT_UNTIL(!(UART_STATE & BIT(0)), BYTE_TIMEOUT)
    UART_DATA = byte;
}

void dga_port_signal(bool alarm, bool healthy)
{
    LEDS = (uint32_t)alarm << 1 | healthy;
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return REG(DGA_STORAGE_ORIGIN + offset);
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    REG(DGA_STORAGE_ORIGIN + offset) = word;
    return true;
}

bool dga_port_storage_erase(uint8_t page)
{
    for (uint32_t offset = 0; offset < DGA_PAGE_SIZE; offset += 4u) {
        dga_port_storage_program(page * DGA_PAGE_SIZE + offset, UINT32_MAX);
    }
    return true;
}
