"""The process that runs ttnn, and the parent's end of it."""
