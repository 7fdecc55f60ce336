"""Tags and numbers: accuracy, sorted and late labels, and speed."""
