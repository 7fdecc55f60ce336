cdef dict credit_excerpts(str path, str text, dict by_feature)
