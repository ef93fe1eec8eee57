/* The 16-bit conversions that GPUs have as instructions. */
#include "platform/kernel.h"

float kiln_host_f16_value(uint16_t bits) {
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    const uint32_t rest = bits & 0x7fffU;
    if (rest >= 0x7c00) {
        return kiln_f32_value(sign | 0x7f800000U | rest << 13);
    }
    if (rest < 0x400) {
        return kiln_f32_value(sign | kiln_f32_bits((float)rest * 0x1p-24F));
    }
    return kiln_f32_value(sign | ((rest << 13) + (112U << 23)));
}

/* Drops the low `count` bits, rounding to nearest even. */
static uint32_t round_off(uint32_t bits, int count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

uint16_t kiln_host_f16_bits(float value) {
    const uint32_t sign = kiln_f32_bits(value) >> 16 & 0x8000;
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
    return (uint16_t)(sign | round_off(kiln_f32_bits(size) - (112U << 23), 13));
}

uint16_t kiln_host_bf16_bits(float value) {
    return isnan(value) ? 0x7fff : (uint16_t)round_off(kiln_f32_bits(value), 16);
}
