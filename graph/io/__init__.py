"""Between files and protobufs."""
