# A message past any of these is rejected. They are part of the fold: to change one changes
# which messages a replay learns from.

cpdef enum:
    # Four times Kafka's default limit. Reading one message takes a small multiple of its size.
    MAX_MESSAGE_BYTES = 4 * 1024 * 1024

    # Keys and values, at any depth. Each takes 32 bytes while its message is read.
    MAX_VALUES = 500_000

    # Maps and lists are walked recursively, so a deep message could exhaust the stack.
    MAX_DEPTH = 32

    # A path is copied for each of its values, and stored with the model.
    MAX_PATH_BYTES = 512

    # Fields that give features. One that repeats, in a list of maps, counts each time.
    MAX_FIELDS = 50_000

    # Learning from one message can make a link for each feature and label.
    MAX_FEATURES = 100_000

    # The network keeps several dense rows of this length for each label.
    MAX_VECTOR_LENGTH = 8192

    # A label goes into predictions, snapshots and metrics.
    MAX_LABEL_BYTES = 256

    # Each target has a network and a table of waiting examples, and a bit in a message's mask.
    MAX_TARGETS = 32

    # Of one example. Each is a lesson, and is kept with the example in case it is corrected.
    MAX_TAGS = 1000

    # An id is kept for as long as its example waits for a label.
    MAX_ID_BYTES = 1024

    # Each candidate becomes a Python string.
    MAX_CANDIDATES = 10_000

    # Squares and sums of strengths must stay far from overflow.
    MAX_STRENGTH = 1_000_000_000

    # One example may count as this many.
    MAX_WEIGHT = 1_000_000

    # A token is stored as its feature's name. A longer one is shortened, not rejected.
    MAX_TOKEN_BYTES = 128

    # The most for output.top. A prediction must fit a Kafka record.
    MAX_TOP = 1000
