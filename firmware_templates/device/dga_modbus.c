#include "dga_modbus.h"

#include <stddef.h>

#include "dga_device.h"
#include "dga_live.h"

enum {
    READ_HOLDING = 3,
    READ_INPUT = 4,
    WRITE_ONE = 6,
    DIAGNOSTICS = 8,
    WRITE_MANY = 16,
    WRITE_AND_READ = 23,
    ENCAPSULATED = 43,
    EXCEPTION = 0x80
};

enum {
    ECHO = 0x00,
    RESTART = 0x01,
    DIAGNOSTIC_REGISTER = 0x02,
    LISTEN_ONLY = 0x04,
    CLEAR_COUNTERS = 0x0A,
    FIRST_COUNTER = 0x0B,
    NAK_COUNT = 0x10,
    BUSY_COUNT = 0x11,
    OVERRUN_COUNT = 0x12,
    CLEAR_OVERRUNS = 0x14
};

enum { IDENTIFICATION = 14, BASIC = 1, REGULAR = 2, ONE_OBJECT = 4, CONFORMITY = 0x83 };

/* The last object of each level: basic, regular and extended. */
enum { RELEASE = 2, UNIT_NAME = 6, SERIAL_NUMBER = 0x80 };

#define MAX_READ 125u

/* Only a master that has unlocked the device may silence it, and only until the lock closes again. */
static bool listen_only;

static bool unlocked(void)
{
    return (dga_device_status() & DGA_STATUS_UNLOCKED) != 0u;
}

static uint16_t get(const uint8_t *bytes)
{
    return (uint16_t)((uint16_t)bytes[0] << 8 | bytes[1]);
}

static void put(uint8_t *bytes, uint16_t word)
{
    bytes[0] = (uint8_t)(word >> 8);
    bytes[1] = (uint8_t)word;
}

uint16_t dga_modbus_request_size(const uint8_t *bytes, uint16_t known)
{
    switch (known < 4u ? 0u : bytes[1]) {
    case READ_HOLDING:
    case READ_INPUT:
    case WRITE_ONE:
        return 8;
    case DIAGNOSTICS:
        return get(bytes + 2) == ECHO ? 0u : 8u;
    case WRITE_MANY:
        return known > 6u ? (uint16_t)(9u + bytes[6]) : 0u;
    case WRITE_AND_READ:
        return known > 10u ? (uint16_t)(13u + bytes[10]) : 0u;
    case ENCAPSULATED:
        return bytes[2] == IDENTIFICATION ? 7u : 0u;
    default:
        return 0;
    }
}

uint16_t dga_modbus_reply_size(const uint8_t *bytes, uint16_t known)
{
    switch (known < 4u ? 0u : bytes[1]) {
    case 0:
        return 0;
    case READ_HOLDING:
    case READ_INPUT:
    case WRITE_AND_READ:
        return (uint16_t)(5u + bytes[2]);
    default:
        return bytes[1] & EXCEPTION ? 5u : 8u;
    }
}

/* The handlers below return the size of the reply, or an exception code negated. */

DGA_OWN_FRAME static int read_registers(dga_frame_t *frame, uint16_t address, uint16_t count)
{
    uint16_t *words = frame->words + 2;
    const uint8_t refusal = dga_device_read(address, count, words);
    if (refusal) {
        return -refusal;
    }
    frame->bytes[2] = (uint8_t)(2u * count);
    for (uint8_t i = 0; i < count; i++) {
        put(frame->bytes + 3 + 2 * i, words[i]);
    }
    return 3 + 2 * (int)count;
}

/* The values start at byte `first`, which is 4 or more. Bytes 0 to 3 are left as they are. */
static uint8_t write_registers(dga_frame_t *frame, uint16_t address, uint16_t count, uint8_t first)
{
    uint16_t *words = frame->words + first / 2u;
    for (uint8_t i = 0; i < count; i++) {
        words[i] = get(frame->bytes + first + 2 * i);
    }
    return dga_device_write(address, count, words, frame->bytes[0] == DGA_BROADCAST);
}

/* A frame has no room for more values than the standard allows, so the byte count bounds the quantity. */
static bool holds_values(const uint8_t *quantity)
{
    return get(quantity) != 0u && 2u * (uint32_t)get(quantity) == quantity[2];
}

static int access_registers(dga_frame_t *frame, uint16_t size)
{
    uint8_t *bytes = frame->bytes;
    const uint8_t function = bytes[1];
    const uint16_t address = get(bytes + 2), operand = get(bytes + 4);
    const bool writes = function != READ_HOLDING && function != READ_INPUT;
    const bool reads = function != WRITE_ONE && function != WRITE_MANY;

    if (size != dga_modbus_request_size(bytes, size) || (reads && (operand == 0u || operand > MAX_READ))) {
        return -DGA_EXCEPTION_VALUE;
    }
    if (writes) {
        /* An address, and then one value, or else a quantity, a count of bytes and the values. */
        const uint8_t at = reads ? 6u : 2u;
        const bool one = function == WRITE_ONE;
        const uint8_t first = (uint8_t)(at + (one ? 2u : 5u));
        if (!one && !holds_values(bytes + at + 2)) {
            return -DGA_EXCEPTION_VALUE;
        }
        uint8_t refusal = reads ? dga_device_read(address, operand, NULL) : 0u;
        if (!refusal) {
            refusal = write_registers(frame, get(bytes + at), one ? 1u : get(bytes + at + 2), first);
        }
        if (refusal) {
            return -refusal;
        }
    }
    if (reads) {
        return read_registers(frame, address, operand);
    }
    put(bytes + 4, operand);
    return 6;
}

DGA_OWN_FRAME static int diagnose(uint8_t *bytes, uint16_t size)
{
    const uint16_t action = get(bytes + 2), data = get(bytes + 4);
    uint16_t *counters = dga_device.counters;

    if (size < 6u) {
        return -DGA_EXCEPTION_VALUE;
    }
    if (action == ECHO) {
        return size % 2u ? -DGA_EXCEPTION_VALUE : (int)size - 2;
    }
    if (action > DIAGNOSTIC_REGISTER && action != LISTEN_ONLY && action != CLEAR_OVERRUNS &&
        (action < CLEAR_COUNTERS || action > OVERRUN_COUNT)) {
        return -DGA_EXCEPTION_FUNCTION;
    }
    if (size != 8u || (data != 0u && !(action == RESTART && data == 0xFF00u))) {
        return -DGA_EXCEPTION_VALUE;
    }
    switch (action) {
    case RESTART:
    case CLEAR_COUNTERS:
        listen_only = false;
        for (uint8_t i = 0; i < DGA_COUNTER_COUNT; i++) {
            counters[i] = 0;
        }
        break;
    case LISTEN_ONLY:
        listen_only = unlocked();
        return listen_only ? 0 : -DGA_EXCEPTION_FAILED;
    case CLEAR_OVERRUNS:
        counters[DGA_OVERRUNS] = 0;
        break;
    case DIAGNOSTIC_REGISTER:
        put(bytes + 4, dga_device_status());
        break;
    case OVERRUN_COUNT:
        put(bytes + 4, counters[DGA_OVERRUNS]);
        break;
    case NAK_COUNT:
    case BUSY_COUNT:
        break; /* this slave sends neither */
    default:
        put(bytes + 4, counters[action - FIRST_COUNTER]);
        break;
    }
    return 6;
}

/* Copies an object's text and returns its length, which is 0 if this unit has no such object. */
static uint8_t copy_object(uint8_t number, uint8_t *text)
{
    uint8_t length = 0;
    if (number == UNIT_NAME) {
        for (const char *name = dga_live_name(); name[length]; length++) {
            text[length] = (uint8_t)name[length];
        }
    } else if (number == SERIAL_NUMBER) {
        for (uint8_t i = 0; i < DGA_SERIAL_BYTES && dga_unit_read(DGA_REG_SERIAL, i); i++) {
            put(text + length, (uint16_t)dga_unit_read(DGA_REG_SERIAL, i));
            length = (uint8_t)(length + 2u);
        }
    }
    for (size_t at = 0; at < sizeof dga_objects; at += 2u + dga_objects[at + 1u]) {
        for (; dga_objects[at] == number && length < dga_objects[at + 1u]; length++) {
            text[length] = dga_objects[at + 2u + length];
        }
    }
    return length;
}

/* Lists the objects numbered from `first` to `last`, if `first` is one of them. They all fit in one reply. */
static int list_objects(uint8_t *bytes, uint8_t first, uint8_t last)
{
    int size = 8;
    bytes[4] = CONFORMITY;
    bytes[5] = bytes[6] = bytes[7] = 0;
    for (uint16_t number = first; number <= last && (number == first || bytes[7]); number++) {
        const uint8_t length = copy_object((uint8_t)number, bytes + size + 2);
        if (length) {
            bytes[size] = (uint8_t)number;
            bytes[size + 1] = length;
            size += 2 + length;
            bytes[7]++;
        }
    }
    return bytes[7] ? size : -DGA_EXCEPTION_ADDRESS;
}

static int identify(uint8_t *bytes, uint16_t size)
{
    const uint8_t code = bytes[3], object = bytes[4];
    if (size > 4u && bytes[2] != IDENTIFICATION) {
        return -DGA_EXCEPTION_FUNCTION;
    }
    if (size != 7u || code < BASIC || code > ONE_OBJECT) {
        return -DGA_EXCEPTION_VALUE;
    }
    const uint8_t last = code == ONE_OBJECT ? object
                         : code == BASIC    ? RELEASE
                         : code == REGULAR  ? UNIT_NAME
                                            : SERIAL_NUMBER;
    const int outcome = list_objects(bytes, object, last);
    return outcome > 0 || code == ONE_OBJECT ? outcome : list_objects(bytes, 0, last);
}

static int carry_out(dga_frame_t *frame, uint16_t size)
{
    switch (frame->bytes[1]) {
    case READ_HOLDING:
    case READ_INPUT:
    case WRITE_ONE:
    case WRITE_MANY:
    case WRITE_AND_READ:
        return access_registers(frame, size);
    case DIAGNOSTICS:
        return diagnose(frame->bytes, size);
    case ENCAPSULATED:
        return identify(frame->bytes, size);
    default:
        return -DGA_EXCEPTION_FUNCTION;
    }
}

uint8_t dga_modbus_serve(dga_frame_t *frame, uint16_t size)
{
    uint8_t *bytes = frame->bytes;
    const uint8_t function = bytes[1];
    const bool broadcast = bytes[0] == DGA_BROADCAST;
    listen_only = listen_only && unlocked();
    const bool silent = broadcast || listen_only;

    /* An exception is never a request. Answering one could start an endless exchange on a line that echoes. */
    if ((function & EXCEPTION) || (broadcast && function != WRITE_ONE && function != WRITE_MANY) ||
        (listen_only && (function != DIAGNOSTICS || get(bytes + 2) != RESTART))) {
        return 0;
    }
    int outcome = carry_out(frame, size);
    if (outcome < 0) {
        dga_device.counters[DGA_EXCEPTIONS]++;
        bytes[1] = (uint8_t)(function | EXCEPTION);
        bytes[2] = (uint8_t)-outcome;
        outcome = 3;
    }
    return silent ? 0u : (uint8_t)outcome;
}
