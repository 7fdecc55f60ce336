from snowstream.learner.features cimport Features
from snowstream.learner.view cimport View


cdef class FeatureView(View):
    cdef Features features
