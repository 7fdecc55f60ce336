"""SNoW's network files, which `export` writes and `import` reads."""
