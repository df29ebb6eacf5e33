"""The file-to-file job. Needs pyarrow."""
