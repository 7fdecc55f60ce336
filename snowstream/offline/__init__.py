"""Models and files, with no broker: training, testing, and SNoW's network files."""
