from snowstream.model.expired import ExpiredIds
from snowstream.model.head import Head
from snowstream.model.pending import Pending

class Joiner:
    head: Head
    pending: Pending
    expired: ExpiredIds
