cdef extern from "snowstream/learner/arithmetic.h" nogil:
    # Declared as a float so that Cython lets + - * / through to the C compiler.
    ctypedef float Quad

    Quad quad_of(float x)
    Quad quad_load(const float* source)
    Quad quad_column(const float* source)
    Quad quad_from_doubles(const double* source)
    void quad_store(float* target, Quad q)
    Quad quad_max(Quad a, Quad b)
    Quad quad_min(Quad a, Quad b)
    Quad quad_where_positive(Quad test, Quad q)
    Quad quad_between(Quad test, Quad low, Quad high, Quad q)
    Quad quad_exp(Quad x)
    Quad quad_log(Quad x)
    unsigned quad_at_least(Quad a, Quad b)  # One bit for each of the four.
    float quad_sum(Quad q)
    float quad_largest(Quad q)

    float float_max(float a, float b)
    float float_min(float a, float b)
    float float_log(float x)
    double double_exp(double x)
    double double_log(double x)


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)
    int lowest_bit "__builtin_ctz"(unsigned bits)

    # The score of a label that does not compete: below any real one, yet safe to subtract.
    const float ABSENT "-1e30f"
    const float UNBOUNDED "1e30f"


cdef enum:
    CACHE_LINE = 64


cdef inline size_t padded(size_t count) noexcept nogil:
    """Rounded up to whole Quads."""
    return (count + 3) & ~(<size_t>3)
