# Reads a list without the GIL. Nothing else may change the list meanwhile.

cdef extern from "Python.h" nogil:
    void* item_of "PyList_GET_ITEM"(list items, size_t index)
    size_t length_of "PyList_GET_SIZE"(list items)
