def excerpts(text: str) -> dict[str, str]:
    """By the token of each feature of the text's start, where it comes from, as it is spelt."""
