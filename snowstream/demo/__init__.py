"""The whole pipeline on a throw-away broker, with a generated stream and a live view."""
