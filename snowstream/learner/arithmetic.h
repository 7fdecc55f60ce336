/* Arithmetic that gives the same bits on every CPU: IEEE operations in a fixed order, and no libm,
 * whose exp and log round differently where the CPU has a fused multiply-add.
 *
 * A Quad is four floats in one register, which every 64-bit CPU has. */
#ifndef SNOWSTREAM_ARITHMETIC_H
#define SNOWSTREAM_ARITHMETIC_H

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef float Quad __attribute__((vector_size(16)));
typedef int32_t QuadBits __attribute__((vector_size(16)));

static inline Quad quad_of(float x) { return (Quad){x, x, x, x}; }
static inline Quad quad_load(const float* from) { Quad q; memcpy(&q, from, 16); return q; }
static inline void quad_store(float* to, Quad q) { memcpy(to, &q, 16); }
static inline float quad_sum(Quad q) { return (q[0] + q[1]) + (q[2] + q[3]); }

/* Every fourth float. */
static inline Quad quad_column(const float* from) {
    return (Quad){from[0], from[4], from[8], from[12]};
}

static inline Quad quad_from_doubles(const double* from) {
    return (Quad){(float)from[0], (float)from[1], (float)from[2], (float)from[3]};
}

static inline Quad quad_select(QuadBits mask, Quad yes, Quad no) {
    return (Quad)((mask & (QuadBits)yes) | (~mask & (QuadBits)no));
}

/* Each of q, or 0 where test is not positive. */
static inline Quad quad_where_positive(Quad test, Quad q) {
    return (Quad)((test > 0) & (QuadBits)q);
}

/* Each of q, or 0 where test is not from low to high. */
static inline Quad quad_between(Quad test, Quad low, Quad high, Quad q) {
    return (Quad)((test >= low) & (test <= high) & (QuadBits)q);
}

#ifdef __SSE2__
static inline Quad quad_max(Quad a, Quad b) { return _mm_max_ps(a, b); }
static inline Quad quad_min(Quad a, Quad b) { return _mm_min_ps(a, b); }
static inline unsigned quad_at_least(Quad a, Quad b) { return _mm_movemask_ps((Quad)(a >= b)); }
#else
static inline Quad quad_max(Quad a, Quad b) { return quad_select(a > b, a, b); }
static inline Quad quad_min(Quad a, Quad b) { return quad_select(a < b, a, b); }
static inline unsigned quad_at_least(Quad a, Quad b) {
    QuadBits bits = (a >= b) & (QuadBits){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}
#endif

static inline float float_max(float a, float b) { return a > b ? a : b; }
static inline float float_min(float a, float b) { return a < b ? a : b; }

static inline float quad_largest(Quad q) {
    return float_max(float_max(q[0], q[1]), float_max(q[2], q[3]));
}

/* For x from -87 to 0: 2^n times a Taylor series in what is left. */
static inline Quad quad_exp(Quad x) {
    QuadBits n = __builtin_convertvector(x * 1.44269504f - 0.5f, QuadBits);
    Quad whole = __builtin_convertvector(n, Quad);
    Quad r = (x - whole * 0.693359375f) + whole * 2.12194440e-4f;
    Quad r2 = r * r;
    Quad tail = (r * (1.f / 120) + 1.f / 24) + r2 * (1.f / 720);
    Quad series = ((r + 1) + r2 * (r * (1.f / 6) + 0.5f)) + (r2 * r2) * tail;
    return series * (Quad)((n + 127) << 23);
}

/* For positive, normal x = 2^n m, with m near 1: n ln 2 + 2 artanh((m - 1) / (m + 1)). */
static inline Quad quad_log(Quad x) {
    QuadBits n = ((QuadBits)x - 0x3F3504F3) >> 23;
    Quad m = (Quad)((QuadBits)x - n * (1 << 23));
    Quad t = (m - 1) / (m + 1), t2 = t * t;
    Quad series = (t2 * (2.f / 3) + 2) + (t2 * t2) * (t2 * (2.f / 7) + 2.f / 5);
    return __builtin_convertvector(n, Quad) * 0.693147181f + t * series;
}

static inline float float_log(float x) { return quad_log(quad_of(x))[0]; }

/* As quad_exp, for any x. It levels off beyond 700 either way, so it is never 0 or infinite. */
static inline double double_exp(double x) {
    x = x > 700 ? 700 : x < -700 ? -700 : x;
    int64_t n = (int64_t)(x * 1.4426950408889634 + (x < 0 ? -0.5 : 0.5));
    double r = (x - n * 0.693145751953125) - n * 1.4286068203094173e-6, series = 1, power;
    for (int k = 10; k > 0; k--) series = 1 + series * (r * (1.0 / k));
    n = (n + 1023) << 52;
    memcpy(&power, &n, 8);
    return series * power;
}

/* As quad_log. */
static inline double double_log(double x) {
    int64_t bits;
    memcpy(&bits, &x, 8);
    int64_t n = (bits - 0x3FE6A09E667F3BCDLL) >> 52;
    bits -= n * (1LL << 52);
    memcpy(&x, &bits, 8);
    double t = (x - 1) / (x + 1), series = 0;
    for (int k = 17; k > 0; k -= 2) series = series * (t * t) + 2.0 / k;
    return n * 0.6931471805599453 + t * series;
}

#endif
