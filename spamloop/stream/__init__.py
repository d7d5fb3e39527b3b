"""The pipeline that decides messages, with a file for each stage."""
