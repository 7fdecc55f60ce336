cdef double* tuning()
