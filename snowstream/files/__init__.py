"""Files: their formats, training and testing on them, and SNoW's network files."""
