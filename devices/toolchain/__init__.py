"""The installed ttnn, its compiler, downloads and the cache."""
