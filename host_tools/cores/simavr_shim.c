/* What Python needs from simavr, whose structures are too version-bound for ctypes. */
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <simavr/avr_eeprom.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>

#define DATA_SPACE 0x10000u
#define PROGRAM_SPACE 0x1000000u
#define EECR 0x3Fu /* the EEPROM's control register, on every chip that is run */
#define EEPE 0x02u /* its bit that starts a write */

enum { RETURNED, CRASHED, TIMED_OUT, STACK_OVERFLOW };

typedef struct {
    avr_t *avr;
    int uart_full;
    avr_io_write_t control_eeprom; /* simavr's own handler of EECR, and its argument */
    void *eeprom;
    uint32_t sent_count;
    uint8_t sent[4096];
    uint32_t replaced; /* the address of a function that is skipped, or 0 */
    uint32_t offered_count;
    uint8_t offered[256];
} chip_t;

static void log_nothing(avr_t *avr, const int level, const char *format, va_list arguments)
{
}

static void never_sleep(avr_t *avr, avr_cycle_count_t cycles)
{
}

static void on_output(avr_irq_t *irq, uint32_t value, void *context)
{
    chip_t *chip = context;
    if (chip->sent_count < sizeof chip->sent) {
        chip->sent[chip->sent_count++] = (uint8_t)value;
    }
}

static void on_room(avr_irq_t *irq, uint32_t value, void *context)
{
    ((chip_t *)context)->uart_full = 0;
}

static void on_full(avr_irq_t *irq, uint32_t value, void *context)
{
    ((chip_t *)context)->uart_full = 1;
}

static avr_irq_t *uart_irq(chip_t *chip, int which)
{
    return avr_io_getirq(chip->avr, AVR_IOCTL_UART_GETIRQ('0'), which);
}

/* simavr reports a stray access and then makes it all the same, so give it the whole address space. */
static uint8_t *widen(uint8_t *memory, size_t size, size_t space)
{
    uint8_t *wide = memcpy(calloc(space, 1), memory, size);
    free(memory);
    return wide;
}

static uint16_t stack_pointer(const avr_t *avr)
{
    return (uint16_t)(avr->data[R_SPL] | avr->data[R_SPH] << 8);
}

static int stopped(int state)
{
    return state == cpu_Done || state == cpu_Crashed;
}

chip_t *chip_open(const char *mcu, uint32_t frequency)
{
    avr_global_logger_set(log_nothing);
    chip_t *chip = calloc(1, sizeof *chip);
    avr_t *avr = chip->avr = avr_make_mcu_by_name(mcu);
    avr_init(avr);
    avr->frequency = frequency;
    avr->codeend = avr->flashend;
    avr->sleep = never_sleep;
    avr->data = widen(avr->data, avr->ramend + 1u, DATA_SPACE);
    avr->flash = widen(avr->flash, avr->flashend + 1u, PROGRAM_SPACE);
    uint32_t no_console = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console);
    avr_irq_register_notify(uart_irq(chip, UART_IRQ_OUTPUT), on_output, chip);
    avr_irq_register_notify(uart_irq(chip, UART_IRQ_OUT_XON), on_room, chip);
    avr_irq_register_notify(uart_irq(chip, UART_IRQ_OUT_XOFF), on_full, chip);
    return chip;
}

void chip_close(chip_t *chip)
{
    avr_terminate(chip->avr);
    free(chip->avr);
    free(chip);
}

uint8_t *chip_flash(chip_t *chip)
{
    return chip->avr->flash;
}

uint8_t *chip_data(chip_t *chip)
{
    return chip->avr->data;
}

uint32_t chip_ram_end(chip_t *chip)
{
    return chip->avr->ramend;
}

uint32_t chip_pc(chip_t *chip)
{
    return chip->avr->pc;
}

void chip_reset(chip_t *chip, uint32_t address)
{
    chip->avr->pc = chip->avr->reset_pc = address;
    chip->uart_full = 0;
    avr_reset(chip->avr);
}

void chip_stand_in(chip_t *chip, uint32_t address)
{
    chip->replaced = address;
}

void chip_offer(chip_t *chip, const uint8_t *bytes, uint8_t count)
{
    memcpy(chip->offered, bytes, count);
    chip->offered_count = count;
}

int chip_taken(chip_t *chip)
{
    return chip->offered_count == 0;
}

static void answer_call(chip_t *chip)
{
    avr_t *avr = chip->avr;
    memcpy(&avr->data[avr->data[24] | avr->data[25] << 8], chip->offered, chip->offered_count);
    avr->data[24] = chip->offered_count != 0;
    chip->offered_count = 0;
    uint16_t sp = stack_pointer(avr);
    avr->pc = 0;
    for (int byte = 0; byte < avr->address_size; byte++) {
        avr->pc = avr->pc << 8 | avr->data[++sp] << 1;
    }
    avr->data[R_SPL] = (uint8_t)sp;
    avr->data[R_SPH] = (uint8_t)(sp >> 8);
}

/* Returns 0 if the chip has crashed or stopped for good. */
int chip_run(chip_t *chip, uint32_t cycles)
{
    const avr_cycle_count_t end = chip->avr->cycle + cycles;
    while (chip->avr->cycle < end) {
        if (chip->replaced && chip->avr->pc == chip->replaced) {
            answer_call(chip);
        }
        if (stopped(avr_run(chip->avr))) {
            return 0;
        }
    }
    return 1;
}

static avr_cycle_count_t wake(avr_t *avr, avr_cycle_count_t when, void *context)
{
    return 0;
}

/* Like chip_run, but a sleep does not overshoot by more than `cycles`. Returns 2 if it ends asleep. */
int chip_step(chip_t *chip, uint32_t cycles)
{
    avr_cycle_timer_register(chip->avr, cycles, wake, chip);
    return chip_run(chip, cycles) ? 1 + (chip->avr->state == cpu_Sleeping) : 0;
}

uint8_t *chip_eeprom(chip_t *chip)
{
    avr_eeprom_desc_t all = {NULL, 0, 1};
    avr_ioctl(chip->avr, AVR_IOCTL_EEPROM_GET, &all);
    return all.ee;
}

static void control_without_writing(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param)
{
    const chip_t *chip = param;
    chip->control_eeprom(avr, address, (uint8_t)(value & ~EEPE), chip->eeprom);
}

/* While it is broken, the EEPROM can be read but takes no write. */
void chip_break_eeprom(chip_t *chip, int broken)
{
    avr_t *avr = chip->avr;
    const int at = AVR_DATA_TO_IO(EECR);
    if (!chip->control_eeprom) {
        chip->control_eeprom = avr->io[at].w.c;
        chip->eeprom = avr->io[at].w.param;
    }
    avr->io[at].w.c = broken ? control_without_writing : chip->control_eeprom;
    avr->io[at].w.param = broken ? chip : chip->eeprom;
}

/* Returns how many bytes the UART had room for. */
uint32_t chip_receive(chip_t *chip, const uint8_t *bytes, uint32_t count)
{
    uint32_t taken = 0;
    while (taken < count && !chip->uart_full) {
        avr_raise_irq(uart_irq(chip, UART_IRQ_INPUT), bytes[taken++]);
    }
    return taken;
}

uint32_t chip_sent(chip_t *chip, const uint8_t **bytes)
{
    const uint32_t count = chip->sent_count;
    chip->sent_count = 0;
    *bytes = chip->sent;
    return count;
}

/* Calls entry(first, second). `result` receives r25:r24, the cycles, and the lowest stack address in use. */
int chip_call(chip_t *chip, uint32_t entry, uint32_t first, uint32_t second, uint32_t stack, uint32_t floor,
              uint32_t limit, uint32_t result[3])
{
    avr_t *avr = chip->avr;
    const avr_flashaddr_t return_address = avr->flashend - 1;
    const avr_cycle_count_t start = avr->cycle;
    uint16_t sp = (uint16_t)(stack - 1);
    for (int byte = 0; byte < avr->address_size; byte++) {
        avr->data[sp--] = (uint8_t)(return_address / 2 >> 8 * byte);
    }
    const uint8_t arguments[] = {second, second >> 8, first, first >> 8};
    memcpy(&avr->data[22], arguments, sizeof arguments);
    avr->data[1] = 0;
    avr->data[R_SPL] = (uint8_t)sp;
    avr->data[R_SPH] = (uint8_t)(sp >> 8);
    avr->pc = entry;

    uint16_t lowest = sp;
    int half_written = 0;
    while (avr->pc != return_address) {
        /* A new frame sets SPH and then SPL, and the stack pointer means nothing in between. */
        const uint16_t opcode = (uint16_t)(avr->flash[avr->pc] | avr->flash[avr->pc + 1] << 8) & 0xFE0Fu;
        half_written = opcode == 0xBE0Eu || (half_written && opcode != 0xBE0Du);
        if (stopped(avr_run(avr))) {
            return CRASHED;
        }
        if (!half_written && stack_pointer(avr) < lowest) {
            lowest = stack_pointer(avr);
        }
        if (lowest + 1u < floor) {
            return STACK_OVERFLOW;
        }
        if (avr->cycle - start > limit) {
            return TIMED_OUT;
        }
    }
    result[0] = (uint32_t)(avr->data[24] | avr->data[25] << 8);
    result[1] = (uint32_t)(avr->cycle - start);
    result[2] = lowest + 1u;
    return RETURNED;
}
