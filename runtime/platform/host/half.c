/* The 16-bit conversions that GPUs have as instructions. */
#include "platform/host/simulator.h"

#include <math.h>
#include <string.h>

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float value_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float kiln_host_f16_value(uint16_t bits) {
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    const uint32_t rest = bits & 0x7fffU;
    if (rest >= 0x7c00) {
        return value_of(sign | 0x7f800000U | rest << 13);
    }
    if (rest < 0x400) {
        return value_of(sign | bits_of((float)rest * 0x1p-24F));
    }
    return value_of(sign | ((rest << 13) + (112U << 23)));
}

/* Drops the low `count` bits, rounding to nearest even. */
static uint32_t round_off(uint32_t bits, int count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

uint16_t kiln_host_f16_bits(float value) {
    const uint32_t sign = bits_of(value) >> 16 & 0x8000;
    const float size = fabsf(value);
    if (isnan(value)) {
        return 0x7fff;
    }
    if (size >= 65520) {
        return (uint16_t)(sign | 0x7c00);
    }
    if (size < 0x1p-14F) {
        return (uint16_t)(sign | (uint32_t)rintf(size * 0x1p24F));
    }
    return (uint16_t)(sign | round_off(bits_of(size) - (112U << 23), 13));
}

uint16_t kiln_host_bf16_bits(float value) {
    return isnan(value) ? 0x7fff : (uint16_t)round_off(bits_of(value), 16);
}
