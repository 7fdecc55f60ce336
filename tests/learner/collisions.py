"""Messages in which two things have one 64-bit key. The strings were solved for."""

TWO_FIELDS = {"a": ["xxxxxxxAAAAAAAA"], "f837": ['xxxxxxxI\x11"k(Svv']}

# With the bias's key: a category of the field "a", the name of a strength, and a path.
BIAS_TOKEN = (
    "lsazabajgxuvcyirlidzphuuhgtilcloxfyibxpabwfudcbomnkmlkzrqwihlbwyjmfpfyhbuimneyf"
    "/o|]\f7JDwv\u0016\rQPX="
)
BIAS_STRENGTH = (
    "exhgaejgwbljwvirlgsmstogdalrvhbmiibnlsrjbzftoatzdsoollejrwtqfawtydzioauyyedokahu"
    "/o|]\f7JDZ[{wPglZ"
)
BIAS_PATH = (
    "vljlpgqllkgaiyqdrkelwzmstqfavhdrnonfpamaogvxarxrbqbdqrapwqqfqdvgvapihpgzeorixufl"
    "/o|]\f7JD\t=z\u000fP[\nO"
)
# With the key of the strengths field.
STRENGTHS_PATH = (
    "limtmbzezihrrhrsuxcrkicyqbwuolvefkjhsppetcqdurbj\u0017<T+\u0005t\r\r\u0015US\fob1%"
)

# Two paths with one key, and two names of strengths with one key.
PATHS = ("first-name-00000xxxxxxxxAAAAAAAA", "other-name-10832xxxxxxxx[#yja{4:")
NAMES = ("first-name-00000xxxxxxxxAAAAAAAA", "other-name-00483xxxxxxxx(C;;&i;)")
